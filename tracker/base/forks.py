"""Shares work among the machine's cores. Threads would spend longer waiting for each other than they save."""

from __future__ import annotations

import marshal
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from tracker.base import system

_MAX_PROCESSES = 4
_Value = TypeVar("_Value")


def shared_out(work: Callable[[list[str]], dict[str, _Value]], items: list[str]) -> dict[str, _Value]:
    """Splits the items among forked processes, runs `work` on each share, and returns the merged results.

    The results of a share whose process fails are missing. `work` must change nothing, and return only what
    `marshal` can write.
    """
    can_fork = system.can_fork() and threading.active_count() == 1
    shares = min(os.cpu_count() or 1, _MAX_PROCESSES) if can_fork else 1
    children = []
    with suppress(OSError):
        for number in range(1, shares):
            children.append(_fork_worker(work, items[number::shares]))
    results = work(items[::shares])
    for child, pipe in children:
        with open(pipe, "rb") as file, suppress(EOFError, ValueError):
            results |= marshal.loads(file.read())
        with suppress(ChildProcessError):
            os.waitpid(child, 0)
    return results


def _fork_worker(work: Callable[[list[str]], dict[str, _Value]], items: list[str]) -> tuple[int, int]:
    """Forks a child that runs `work` on the items.

    Returns its process id, and the pipe that has its result.
    """
    reading, writing = os.pipe()
    with open(writing, "wb") as file:
        if child := os.fork():
            return child, reading
        try:
            os.close(reading)
            file.write(marshal.dumps(work(items)))
            file.flush()
        finally:
            os._exit(0)
