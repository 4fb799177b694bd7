"""Keeps upkeep from removing a content between its saving and the writing of the record that names it.

Whoever saves holds one of a few locks, the slots, and upkeep takes them all. That makes a lock which many can
share, on any system. Whoever lets go before writing the record leaves a lease: a file with the content's
name, which protects it for a few minutes.
"""

from __future__ import annotations

import os
import time
from _thread import get_ident
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from tracker.base.lock_files import Busy
from tracker.base.locks import locked
from tracker.base.removals import remove_file
from tracker.checkpoints.store.copies import layout

LEASE_SECONDS = 600.0
_SLOTS = 16
_WAITING_SECONDS = 10
_POLL_SECONDS = 0.02

# The threads that are inside `in_use`.
_using: set[int] = set()


@contextmanager
def in_use() -> Iterator[None]:
    """Keeps upkeep from removing any content until the block ends. It may be nested.

    By then, records must name all that was put in the store within it.
    """
    thread = get_ident()
    if thread in _using:
        yield
        return
    with holding_a_slot():
        _using.add(thread)
        try:
            yield
        finally:
            _using.discard(thread)


def is_in_use() -> bool:
    """Tells whether this thread is inside an `in_use` block, which keeps upkeep away."""
    return get_ident() in _using


def holding_a_slot() -> ExitStack:
    """Takes any free one of the locks that keep upkeep away, and returns a stack that holds it until it is
    closed.

    It raises TimeoutError if none becomes free.
    """
    stack, deadline = ExitStack(), time.monotonic() + _WAITING_SECONDS
    while time.monotonic() < deadline:
        for number in range(_SLOTS):
            with suppress(Busy):
                stack.enter_context(locked(_slot(number), 0))
                return stack
        time.sleep(_POLL_SECONDS)
    raise TimeoutError("the store is being tidied")


@contextmanager
def alone(seconds: float) -> Iterator[None]:
    """Holds all the savers' locks during the block, so that nobody is saving to the store meanwhile.

    It raises Busy if it cannot get them within that many `seconds`.
    """
    deadline = time.monotonic() + seconds
    while True:
        with ExitStack() as stack:
            try:
                for number in range(_SLOTS):
                    stack.enter_context(locked(_slot(number), 0))
            except Busy:
                if time.monotonic() > deadline:
                    raise Busy(f"another Ringfence process has been saving for {seconds:g} seconds") from None
            else:
                yield
                return
        time.sleep(_POLL_SECONDS)


def lease(names: Iterable[str]) -> None:
    """Protects those contents from upkeep for a few minutes, by listing their names in a file.

    The caller holds one of the savers' locks. A process begins a new file each minute, so that its old leases
    can end.
    """
    # A full disk must not stop an undo for this, which guards only against a rare coincidence.
    with suppress(OSError):
        path = os.path.join(layout.made(layout.LEASES), f"{os.getpid()}-{int(time.time()) // 60}")
        with open(path, "a", encoding="ascii") as file:
            file.writelines(f"{name}\n" for name in names)


def leased() -> set[str]:
    """Returns the names of the contents that were saved too lately to be removed, and deletes the expired
    lists.
    """
    names = set[str]()
    for file in layout.names_in(layout.LEASES):
        path = layout.path_of(layout.LEASES, file)
        with suppress(FileNotFoundError):
            if abs(time.time() - os.stat(path).st_mtime) >= LEASE_SECONDS:
                remove_file(path)
                continue
            with open(path, encoding="ascii", errors="replace") as lines:
                names.update(name for name in lines.read().split() if layout.is_name(name))
    return names


def _slot(number: int) -> str:
    return layout.path_of(layout.LEASES, f"slot-{number}")
