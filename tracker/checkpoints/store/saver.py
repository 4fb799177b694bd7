"""Saves files in the store, within the time that a call may wait and the room that the store may take."""

from __future__ import annotations

import time
from collections.abc import Container
from functools import partial
from typing import Self

from tracker.base.attributes import attributes_of
from tracker.base.files import FILE, FileState, is_recent, look
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.copies.room import DISK_IS_FULL
from tracker.checkpoints.store.reading import database_at, is_database, open_file

MIB = 1024 * 1024
SAVING_SECONDS = 5.0
_UNLIMITED = float("inf")


class Saver:
    """Copies files into the store within one call's limits, or with `at_any_cost` beyond all limits.

    `failures` says why a file has no copy. Those that are `late` only lacked the time, and those that are
    `too_large` the room. The copies of a saver that works `in_bulk` can be read once it has been closed.
    """

    def __init__(self, *, at_any_cost: bool = False, durable: bool = False, in_bulk: bool = False) -> None:
        self.failures: dict[str, str] = {}
        self.late: set[str] = set()
        self.too_large: set[str] = set()
        # The files for which an earlier call found no room. They are tried again only if they surely fit.
        self.left_out: Container[str] = ()
        self.deadline = _UNLIMITED if at_any_cost else time.monotonic() + SAVING_SECONDS
        self._at_any_cost = at_any_cost
        self._batch = copies.Batch(durable=durable, in_bulk=in_bulk)
        self._room = copies.Room()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.count_up()

    def count_up(self) -> None:
        """Enters the copies made so far in the store's index, and their size in its ledger.

        The saver can go on, and will then read the store's size anew.
        """
        self._room = copies.Room()
        self._batch.close()

    def start_clock_again(self, latest: float) -> None:
        """Gives the files that follow a call's whole time for saving, but no later deadline than `latest`."""
        self.deadline = min(latest, time.monotonic() + SAVING_SECONDS)

    def save(
        self,
        path: str,
        state: FileState | None = None,
        *,
        at_stake: bool = False,
        any_size: bool = False,
        is_data: bool = False,
    ) -> FileState:
        """Copies the file into the store, and returns its state, with a `copy` unless `failures` says why
        not.

        The last of the store's room is kept for files that are `at_stake`, being about to be destroyed, and
        for small ones that are no data. With `any_size`, the store's limit does not count.
        """
        state = look(path) if state is None else state
        if state.kind != FILE:
            return state
        began = time.time_ns()
        is_urgent = at_stake or not (is_data or state.size > MIB)
        try:
            name = self._clone(path, state) or self._copy(path, state, is_urgent, any_size)
        except TimeoutError:
            self.failures[path] = "saving took more than the few seconds that a call may wait"
            self.late.add(path)
            return state
        except OSError as error:
            self.failures[path] = error.strerror or str(error)
            if isinstance(error, copies.NoRoom):
                self.too_large.add(path)
            return state
        attributes = attributes_of(path)
        # A write during the copy, or one later in the same tick, must not pass for the saved version.
        if any(is_recent(moment, began) for moment in state.stamp.times) or look(path).stamp != state.stamp:
            state = state.distrusted()
        return state._replace(copy=name, ends=0, attributes=attributes)

    def _clone(self, path: str, state: FileState) -> str | None:
        """Saves a large file as a clone, which takes neither time nor room.

        It returns the copy's name, or None. A database with a journal is not cloned, since its latest changes
        would not be in the clone.
        """
        if state.size <= MIB or state.has_companion:
            return None
        with open_file(path) as source:
            return self._batch.put_clone(source, self.deadline)

    def _copy(self, path: str, state: FileState, is_urgent: bool, any_size: bool) -> str:
        """Copies a file's content into the store, and returns the copy's name.

        A database in use is read through SQLite. It raises NoRoom if the store or the disk is too full, and
        TimeoutError past the deadline.
        """
        in_store = on_disk = _UNLIMITED
        if not self._at_any_cost and not any_size:
            needed = state.size + self._batch.added
            in_store = self._room.in_store(path, needed, is_urgent=is_urgent) - self._batch.added
        if not self._at_any_cost and state.size > MIB:
            on_disk = self._room.on_disk()
        room = min(in_store, on_disk)
        disk_error = copies.NoRoom(DISK_IS_FULL) if on_disk < in_store else None
        # What a file takes is known only once it is packed. So one that seems too large is tried once.
        if state.size > room and path in self.left_out:
            raise disk_error or copies.NoRoom()
        if time.monotonic() > self.deadline:
            raise TimeoutError
        keep = partial(self._batch.put_file, deadline=self.deadline, room=room)
        try:
            if state.has_companion and is_database(path):
                return database_at(path, keep).save(self.deadline).copy
            with open_file(path) as source:
                return keep(source)
        except copies.NoRoom as error:
            raise disk_error or error from None
