"""Saves files in the store, within the time that a call may wait and the room that the store may take."""

from __future__ import annotations

import errno
import time
from typing import Self

from tracker.base.attributes import attributes_of
from tracker.base.files import FILE, FileState, is_recent, look
from tracker.base.storage import make_state_folder
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.reading import content_of, open_file

MIB = 1024 * 1024
MAX_FILE_BYTES = 100 * MIB
MAX_STORE_BYTES = 4096 * MIB
SAVING_SECONDS = 5.0
_SPARE_DISK_BYTES = 256 * MIB


class Saver:
    """Copies files into the store within one call's limits, or with `at_any_cost` beyond all limits.

    `failures` says why a file has no copy. Those that are `late` only lacked the time.
    """

    def __init__(self, *, at_any_cost: bool = False, durable: bool = False) -> None:
        self.failures: dict[str, str] = {}
        self.late: set[str] = set()
        self.deadline = float("inf") if at_any_cost else time.monotonic() + SAVING_SECONDS
        self._at_any_cost = at_any_cost
        self._batch = copies.Batch(durable=durable)
        self._used: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.count_up()

    def count_up(self) -> None:
        """Enters what it has added in the ledger. It will read the store's size anew."""
        self._batch.count_up()
        self._used = None

    def start_clock_again(self, latest: float) -> None:
        """Gives the files that follow a call's whole time for saving, but no later deadline than `latest`."""
        self.deadline = min(latest, time.monotonic() + SAVING_SECONDS)

    def save(
        self, path: str, state: FileState | None = None, *, at_stake: bool = False, any_size: bool = False
    ) -> FileState:
        """The path's state, with a `copy` unless `failures` says why not.

        The last quarter of the store is kept for small files, and for what is `at_stake`.
        """
        state = look(path) if state is None else state
        if state.kind != FILE:
            return state
        began = time.time_ns()
        try:
            if not self._at_any_cost:
                self._check_limits(state.size, at_stake, any_size)
            with content_of(path, state, self.deadline) as content, open_file(content) as source:
                digest = self._batch.put(source, self.deadline)
        except TimeoutError:
            self.failures[path] = "saving took more than the few seconds that a call may wait"
            self.late.add(path)
            return state
        except OSError as error:
            self.failures[path] = error.strerror or str(error)
            return state
        attributes = attributes_of(path)
        # A write during the copy, or one later in the same tick, must not pass for the saved version.
        if any(is_recent(each, began) for each in state.stamp.times) or look(path).stamp != state.stamp:
            state = state.distrusted()
        return state._replace(copy=digest, ends=0, attributes=attributes)

    def _check_limits(self, size: int, at_stake: bool, any_size: bool) -> None:
        if not any_size:
            if size > MAX_FILE_BYTES:
                raise OSError(f"it is larger than {MAX_FILE_BYTES // MIB} MiB")
            if self._used is None:
                self._used = copies.used_bytes()
            share = 1 if at_stake or size <= MIB else 0.75
            if self._used + self._batch.added + size > MAX_STORE_BYTES * share:
                raise OSError("the store is full")
        if size > MIB:
            from shutil import disk_usage

            if disk_usage(make_state_folder()).free < size + _SPARE_DISK_BYTES:
                raise OSError(errno.ENOSPC, "the disk is nearly full")
        if time.monotonic() > self.deadline:
            raise TimeoutError
