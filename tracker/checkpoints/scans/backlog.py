"""Saves in the background what a call had no time for, such as a large file. The process then ends."""

from __future__ import annotations

import json
import os
import sys
import time

from tracker.base import system
from tracker.base.files import FileState
from tracker.base.lock_files import Busy
from tracker.base.locks import locked
from tracker.checkpoints.scans.baseline import Baseline
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.scans.saving import save_files
from tracker.checkpoints.scans.survey import survey_lock
from tracker.checkpoints.store.copies import in_use
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.saver import Saver

# After each round, the calls that come meanwhile can use what it has saved.
_FIRST_ROUND_SECONDS = 5.0
_ROUNDS = 9
_LOCK_SECONDS = 600


def start(project: Project, scope: str, coverage: Coverage) -> bool:
    """Starts a background process that finishes the baseline of the folder `scope`.

    It returns False if one is at work already, or none can be started.
    """
    order = json.dumps([project.folder, project.root, scope, coverage.packed()])
    try:
        with locked(_lock_path(project, scope), 0):
            system.start_in_background(__name__, order)
    except (Busy, OSError):
        return False
    return True


def finish(project: Project, scope: str, coverage: Coverage) -> None:
    """Scans the folder `scope` and saves the files that lack a copy, in rounds that each last twice as long.

    It reads and saves without the survey's lock, and takes that only to add a round's results to the
    project's latest baseline. It ends after the first round that had time for every file.
    """
    with locked(_lock_path(project, scope), 1):
        scanned = Baseline.latest(project, scope)
        for number in range(_ROUNDS):
            rescan = scanned.rescanned(coverage, float("inf"))
            scanned, files = rescan.baseline, rescan.unsaved
            saver = _RoundSaver(project, _FIRST_ROUND_SECONDS * 2**number)
            saver.left_out = set(scanned.too_large)
            with in_use():
                with saver:
                    save_files(files, coverage, saver, ignored=set(scanned.ignored))
                scanned.settle(files, saver.failures)
                scanned.note_too_large(saver.too_large)
                with survey_lock(project, _LOCK_SECONDS):
                    saver.exit_if_unwanted()
                    latest = Baseline.latest(project, scope)
                    latest.fill_from(scanned, files)
                    latest.note_too_large(saver.too_large)
                    latest.keep(project)
            if not saver.late:
                return


class _RoundSaver(Saver):
    """This saver begins no file after its round's time is up, but finishes one that it has begun.

    It ends the process if the user deletes the store or the project, and does not make either again.
    """

    def __init__(self, project: Project, seconds: float) -> None:
        super().__init__(in_bulk=True)
        self.deadline = float("inf")
        self._end_of_round = time.monotonic() + seconds
        self._needed_folders = project.path("log"), project.folder

    def save(self, path: str, state: FileState | None = None, **options: bool) -> FileState:
        """Saves the file with no time limit, unless the round is over. Then it is only noted as late."""
        self.exit_if_unwanted()
        self.deadline = float("inf") if time.monotonic() < self._end_of_round else 0
        return super().save(path, state, **options)

    def exit_if_unwanted(self) -> None:
        """Ends the process if the project's folder or its log has been deleted."""
        if not all(map(os.path.isdir, self._needed_folders)):
            sys.exit()


def _lock_path(project: Project, scope: str) -> str:
    """Returns the path that is locked while a background process works on that scope."""
    return project.path("backlog", scope.replace(os.sep, "-"))


if __name__ == "__main__":
    folder, root, scope, packed_coverage = json.loads(sys.argv[1])
    finish(Project(folder, root), scope, Coverage.unpack(packed_coverage))
