"""Saves what a touch would change, and notes that in the open recordings."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from tracker.base.files import ABSENT, SHM, SPECIAL, WAL, FileState, is_untouched, look
from tracker.base.modes import despite_modes
from tracker.base.paths import ancestors
from tracker.checkpoints import Coverage, Recording, Saver, ends_of, is_database, renew
from tracker.git.repositories import is_top, top_of
from tracker.recorder.callers import Caller
from tracker.recorder.touches import (
    APPENDS,
    CREATES,
    DELETES,
    DESTROYING,
    IN_PLACE,
    LINKS,
    MOVES,
    OVERWRITES,
    Touch,
)
from tracker.recorder.views import is_at, status_of

# For all the files of a move, which need no copy to come back.
_SPARE_SECONDS = 5.0
_SEARCHING_SECONDS = 0.2
_SAVES_BETWEEN_COUNTS = 200
_MAX_OPEN_FILES = 100


class Keeper:
    def __init__(self) -> None:
        self._saver = Saver()
        self._saves = 0
        self._deadline = 0.0
        self._open_files: dict[str, FileState] = {}

    def begin_move(self) -> None:
        self._deadline = time.monotonic() + _SPARE_SECONDS

    def count_up(self) -> None:
        self._saver.count_up()

    def keep(self, touch: Touch, recordings: list[Recording], coverage: Coverage) -> str:
        """Returns why the touch would lose something, if it would."""
        if touch.path.endswith((WAL, SHM)) and is_database(database := touch.path[: -len(WAL)]):
            touch = Touch(touch.how, database, status_of(database))
        path, status, own, state = touch.path, touch.status, recordings[0], ABSENT
        lacking = [each for each in recordings if path not in each.journal.states] if status else []
        if status and lacking:
            state = look(path, status)
            state = ABSENT if state.kind == SPECIAL else state
            state = self._saved(touch, state, coverage)[0]
            for recording in lacking if not state.is_saved else ():
                recording.unsaved.setdefault((status.st_dev, status.st_ino), []).append(path)
        for recording in recordings:
            recording.note(path, recording.journal.states.get(path, state), recording is own)
        if status and touch.is_file and (status.st_nlink > 1 or touch.how == LINKS):
            if touch.how in IN_PLACE:
                self._keep_other_names(touch, status, recordings, coverage)
            own.has_moved_shared |= touch.how in (MOVES, LINKS)
        if status and touch.how in DESTROYING:
            return self._keep_content(touch, status, recordings, coverage)
        return ""

    def _keep_other_names(
        self, touch: Touch, status: os.stat_result, recordings: list[Recording], coverage: Coverage
    ) -> None:
        key = status.st_dev, status.st_ino
        if lacking := [recording for recording in recordings if key not in recording.shared]:
            state, others = (
                self._saved(touch, look(touch.path, status), coverage)[0],
                [*_other_names(touch.path, status)],
            )
            for recording in lacking:
                recording.shared.add(key)
                for other in others:
                    recording.note(
                        other, recording.journal.states.get(other, state), recording is recordings[0]
                    )

    def _keep_content(
        self, touch: Touch, status: os.stat_result, recordings: list[Recording], coverage: Coverage
    ) -> str:
        """Gives a copy to each earlier state that this very file still stands for."""
        key = status.st_dev, status.st_ino
        waiting = [recording for recording in recordings if key in recording.unsaved]
        if not waiting:
            return ""
        now, reason = self._saved(touch, look(touch.path, status), coverage)
        for recording in waiting if now.copy else ():
            for path in recording.unsaved.pop(key):
                earlier = recording.journal.states.get(path, now)
                # A new file may have got the inode of one that is gone.
                if earlier.stamp[:2] == now.stamp[:2]:
                    recording.note(path, earlier._replace(copy=now.copy), False)
        is_missed = reason and recordings[0] in waiting and os.path.lexists(touch.path)
        if (
            not is_missed
            or coverage.output_among([touch.path])
            or recordings[0].is_new_in_task(status.st_ino)
        ):
            return ""
        return reason

    def _saved(self, touch: Touch, state: FileState, coverage: Coverage) -> tuple[FileState, str]:
        path, at_stake = touch.path, touch.how in DESTROYING
        if state.is_saved:
            return state, ""
        # A file that stays open comes up at every step.
        known = self._open_files.get(path, ABSENT)
        if touch.how == APPENDS and is_untouched(known, state) and renew(known.copy):
            return known, ""
        saver, reason = self._saver, "the setting `skip` leaves it out"
        if not coverage.is_skipped(path):
            saver.deadline = self._deadline if touch.how == MOVES else float("inf")
            state = saver.save(path, state, at_stake=at_stake, any_size=coverage.is_kept(path))
            reason, self._saves = saver.failures.pop(path, ""), self._saves + 1
            saver.late.clear()
            if not self._saves % _SAVES_BETWEEN_COUNTS:
                saver.count_up()
        if not state.copy:
            return state._replace(ends=ends_of(path, state.size)), reason
        if touch.how == APPENDS:
            self._open_files = (self._open_files if len(self._open_files) < _MAX_OPEN_FILES else {}) | {
                path: state
            }
        # A write through a mapping may leave the file's times as they are.
        return state.distrusted() if touch.how == OVERWRITES else state, ""


def is_kept_as_repository(touch: Touch, caller: Caller, recordings: list[Recording]) -> bool:
    """For a touch in a git folder: whether the snapshot that this takes for `undo --git` covers it."""
    top, _, inner = touch.path.rpartition("/.git/")
    folder, own = f"{top}/.git", recordings[0]
    if own.journal.states.get(folder) is ABSENT:
        return caller.is_git
    is_gits = caller.is_git or inner.endswith(".lock")
    tops = [each for each in (top, caller.is_git and top_of(caller.folder)) if each and is_top(each)]
    for recording in recordings:
        recording.note_repositories(tops)
    if is_gits and (touch.how == CREATES or inner.endswith(".lock")):
        return True
    # The snapshot has a hard link to each object, which a write in place would spoil.
    is_held = touch.how == DELETES and own.watch.repositories.holds(touch.path, folder)
    return is_held or (is_gits and own.has_whole(folder))


def _other_names(path: str, status: os.stat_result) -> Iterator[str]:
    """Its hard links, as far as a short search outwards from its folder finds them."""
    deadline, missing, searched = time.monotonic() + _SEARCHING_SECONDS, status.st_nlink - 1, ""
    for top in ancestors(path):
        pending = [top]
        for folder in pending:
            if not missing or time.monotonic() > deadline:
                return
            for entry in _entries_of(folder):
                if entry.is_dir(follow_symlinks=False):
                    pending += [entry.path] * (entry.path != searched)
                elif entry.inode() == status.st_ino and entry.path != path and is_at(entry.path, status):
                    missing -= 1
                    yield entry.path
        searched = top


def _entries_of(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError):
        return despite_modes(lambda each: list(os.scandir(each)), folder, 0o400)
    return []
