"""Saves what a touch would change, and notes that in the open recordings."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from tracker.base.database_files import database_of, holds_commits
from tracker.base.files import ABSENT, SPECIAL, FileState, is_untouched, look
from tracker.checkpoints import Coverage, Recording, Saver, ends_of, is_database
from tracker.checkpoints import has as has_copy
from tracker.recorder.hard_links import HardLinkSearch
from tracker.recorder.touches import (
    APPENDS,
    DELETES,
    DESTROYING,
    IN_PLACE,
    LINKS,
    MOVES,
    OVERWRITES,
    REPLACES,
    Touch,
)
from tracker.recorder.views import UNLINKED, is_at, status_of

# For all the files of a move, which need no copy to come back.
_SPARE_SECONDS = 5.0
_SAVES_BETWEEN_COUNTS = 200
_MAX_OPEN_FILES = 100


class Keeper:
    """The keeper copies a file into the store just before a system call changes it."""

    def __init__(self) -> None:
        self._saver = Saver()
        self._search = HardLinkSearch()
        self._saves = 0
        self._deadline = 0.0
        # The state last saved of each file that is open for appending.
        self._open_files: dict[str, FileState] = {}

    def begin_move(self) -> None:
        """Starts the time limit for copying the files of one move, which could come back without a copy."""
        self._deadline = time.monotonic() + _SPARE_SECONDS

    def count_up(self) -> None:
        """Enters what has been saved since the last count in the store's index and its recorded size."""
        self._saver.count_up()

    def keep(
        self, touch: Touch, recordings: list[Recording], coverage: Coverage, object_to: Callable[[str], None]
    ) -> None:
        """Saves what is at the touched path, and notes that state in each recording that lacks it.

        The first recording is the one whose process makes the touch. If the touch would destroy content that
        cannot be saved, `object_to` gets the reason first, and may raise.
        """
        if touch.path.endswith(UNLINKED) and touch.status and not is_at(touch.path, touch.status):
            # The open file has lost this name, so it is kept under another, if it has one.
            other_names = self._search.other_names(touch.path, touch.status)
            if other_names:
                self.keep(touch._replace(path=other_names[0]), recordings, coverage, object_to)
            return
        database = database_of(touch.path)
        is_companion = bool(database) and is_database(database)
        if is_companion:
            # A database's log or journal is saved as part of it. A mere reader opens these for writing too.
            takes_log = holds_commits(touch.path) and touch.how in (DELETES, REPLACES)
            touch = Touch(touch.how if takes_log else APPENDS, database, status_of(database))
        if touch.status is None:
            _note(touch.path, ABSENT, recordings)
            return

        own = recordings[0]
        file_id = touch.status.st_dev, touch.status.st_ino
        destroys = touch.how in DESTROYING
        is_shared = touch.is_file and touch.status.st_nlink > 1
        # These recordings have no state of the path yet.
        lacking = [recording for recording in recordings if touch.path not in recording.journal.states]
        # These have a state of the file with no copy, and this is the last chance to make one.
        waiting = [recording for recording in recordings if destroys and file_id in recording.unsaved]
        # These do not know yet of the file's other names, under which it changes too.
        unsearched = []
        if is_shared and touch.how in IN_PLACE:
            unsearched = [recording for recording in recordings if file_id not in recording.shared]

        state, reason = self._saved(touch, coverage) if lacking or waiting or unsearched else (ABSENT, "")
        if reason:
            if is_companion and touch.how == APPENDS:
                return
            if destroys and own in (*lacking, *waiting) and _is_missed(touch, own, coverage):
                object_to(reason)
            for recording in lacking:
                recording.unsaved.setdefault(file_id, []).append(touch.path)
        if state.copy:
            for recording in waiting:
                _add_copy(recording, recording.unsaved.pop(file_id), state)
        for recording in recordings:
            # It may have been changed under another name already.
            first = recording.shared.get(file_id, state) if is_shared else state
            recording.note(touch.path, recording.journal.states.get(touch.path, first), recording is own)
        if unsearched:
            for recording in unsearched:
                recording.shared[file_id] = state
            for other in self._search.other_names(touch.path, touch.status):
                _note(other, state, recordings)
        if touch.how == LINKS or (is_shared and touch.how == MOVES):
            own.has_moved_shared = True

    def _saved(self, touch: Touch, coverage: Coverage) -> tuple[FileState, str]:
        """Copies the touched file into the store.

        Returns its state, and why it has no copy, or "" if all is well.
        """
        path = touch.path
        at_stake = touch.how in DESTROYING
        state = look(path, touch.status)
        if state.is_saved:
            return ABSENT if state.kind == SPECIAL else state, ""
        # A file that stays open comes up at every step.
        known = self._open_files.get(path, ABSENT)
        if touch.how == APPENDS and is_untouched(known, state) and has_copy(known.copy):
            return known, ""
        saver = self._saver
        reason = "the setting `skip` leaves it out"
        if not coverage.is_skipped(path):
            saver.deadline = self._deadline if touch.how == MOVES else float("inf")
            state = saver.save(path, state, at_stake=at_stake, any_size=coverage.is_kept(path))
            reason = saver.failures.pop(path, "")
            self._saves += 1
            saver.late.clear()
            if not self._saves % _SAVES_BETWEEN_COUNTS:
                saver.count_up()
        if not state.copy:
            return state._replace(ends=ends_of(path, state.size)), reason
        if touch.how == APPENDS:
            if len(self._open_files) > _MAX_OPEN_FILES:
                self._open_files = {}
            self._open_files[path] = state
        # A write through a mapping may leave the file's times as they are.
        return state.distrusted() if touch.how == OVERWRITES else state, ""


def _note(path: str, state: FileState, recordings: list[Recording]) -> None:
    """Notes the path in each recording, with this state unless it has an earlier one.

    It is the first one's own.
    """
    for recording in recordings:
        recording.note(path, recording.journal.states.get(path, state), recording is recordings[0])


def _add_copy(recording: Recording, paths: list[str], now: FileState) -> None:
    """Adds the copy in `now` to the earlier states of those paths, whose file had none when it was moved."""
    for path in paths:
        earlier = recording.journal.states[path]
        # A new file may have got the inode of one that is gone.
        if earlier.stamp.has_size_and_time_of(now.stamp):
            recording.note(path, earlier._replace(copy=now.copy, attributes=now.attributes), False)


def _is_missed(touch: Touch, own: Recording, coverage: Coverage) -> bool:
    """Tells whether an undo would want the content that the touch destroys.

    It would not if the touch must fail anyway, or if the file is a build's output or was made by this task.
    """
    is_bound_to_fail = touch.how == OVERWRITES and not os.access(touch.path, os.W_OK)
    if is_bound_to_fail or not (touch.status and os.path.lexists(touch.path)):
        return False
    return not (coverage.output_among([touch.path]) or own.is_new_in_task(touch.status.st_ino))
