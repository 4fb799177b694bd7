"""Keeps the store within its age and size."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tracker.base.storage import state_folder, write_atomically
from tracker.checkpoints.store import copies, saver

_DAY = 24 * 3600
KEPT_DAYS = 30
_HOUR = 3600
_DIGEST = re.compile(rb"(?<![0-9a-f])[0-9a-f]{64}")

_File = tuple[str, os.stat_result]


def prune_if_due() -> bool:
    """Once a day, or once an hour while the store is more than half full. Returns whether it was."""
    stamp = state_folder("checkpoints", "pruned")
    if not os.path.isdir(state_folder("checkpoints")):
        return False
    if os.path.exists(stamp):
        age = abs(time.time() - os.stat(stamp).st_mtime)
        if age < _HOUR or (age < _DAY and copies.used_bytes() <= saver.MAX_STORE_BYTES / 2):
            return False
    write_atomically(stamp, b"", durable=False)
    prune()
    return True


def prune() -> None:
    """A copy that is less than a day old always stays, since a running call may be about to name it."""
    now = time.time()
    for name in ("projects", "prompts", "restores", "tasks"):
        for path, status in _files(state_folder("checkpoints", name)):
            if status.st_mtime < now - KEPT_DAYS * _DAY and os.path.basename(path) != "project.json":
                _remove(path)
    copies.clear_scratch(older_than=_DAY)
    found = sorted(copies.listing(), key=lambda copy: copy.renewed)
    used = sum(copy.size for copy in found)
    old = [copy for copy in found if now - copy.renewed > _DAY]
    if old:
        in_use = _named_in(_in_use(now, is_crowded=used > saver.MAX_STORE_BYTES / 2))
        logged = _named_in(
            path for path, _ in _files(state_folder("checkpoints", "projects")) if _is_record(path)
        )
        idle = [copy for copy in old if copy.digest not in in_use]
        used -= _sweep([copy for copy in idle if copy.digest not in logged], used)
        # Of the room that the baselines leave, half is for the log and half for what is to come.
        held = sum(copy.size for copy in found if copy.digest in in_use)
        surplus = used - (saver.MAX_STORE_BYTES + held) // 2
        used -= _sweep([copy for copy in idle if copy.digest in logged], surplus)
    copies.reset_usage(used)


def copies_named_in(*folders: str) -> set[str]:
    return _named_in(path for folder in folders for path, _ in _files(folder))


def drop_copies(released: set[str], *, grace: float) -> None:
    """Removes each copy that no record names, if it is among the `released` or older than `grace` seconds."""
    named = copies_named_in(state_folder("checkpoints", "projects"), state_folder("checkpoints", "tasks"))
    used, now = 0, time.time()
    copies.clear_scratch(older_than=grace)
    for copy in copies.listing():
        may_go = copy.digest in released or abs(now - copy.renewed) >= grace
        if copy.digest in named or not may_go or not copies.remove(copy):
            used += copy.size
    copies.reset_usage(used)


def _in_use(now: float, *, is_crowded: bool) -> Iterator[str]:
    """The baselines and the open tasks. An idle project's baseline can be made again, so it gives way."""
    for path, status in _files(state_folder("checkpoints", "projects")):
        if not _is_record(path):
            if is_crowded and now - status.st_mtime > _DAY:
                _remove(path)
            yield path
    yield from (path for path, _ in _files(state_folder("checkpoints", "tasks")))


def _is_record(path: str) -> bool:
    return not os.path.basename(path).startswith("baseline")


def _named_in(paths: Iterable[str]) -> set[str]:
    """Returns the digests of the copies that these files refer to."""
    digests = set()
    for path in paths:
        with suppress(FileNotFoundError), open(path, "rb") as file:
            digests.update(_DIGEST.findall(file.read()))
    return set(map(bytes.decode, digests))


def _sweep(candidates: list[copies.Listed], wanted: int) -> int:
    """Removes the first of them until that many bytes are free. Returns how many are."""
    freed = 0
    for copy in candidates:
        if freed >= wanted:
            break
        with suppress(OSError):
            if copies.remove(copy):
                freed += copy.size
    return freed


def _files(top: str) -> Iterator[_File]:
    for folder, _, names in os.walk(top):
        for name in names:
            try:
                yield os.path.join(folder, name), os.stat(os.path.join(folder, name))
            except FileNotFoundError:
                continue


def _remove(path: str) -> None:
    try:
        os.unlink(path)
        if os.path.dirname(os.path.dirname(path)) == state_folder("checkpoints", "tasks"):
            os.rmdir(os.path.dirname(path))
    except OSError:
        pass
