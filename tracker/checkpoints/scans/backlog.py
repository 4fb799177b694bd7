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
    """Returns False if one is at work already, or none can be started."""
    import subprocess

    order = json.dumps([project.folder, project.root, scope, coverage.packed()])
    try:
        with locked(_subject(project, scope), 0):
            subprocess.Popen(
                [sys.executable, "-I", "-m", __name__, order],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=os.sep,
                **system.apart(),
            )
    except (Busy, OSError):
        return False
    return True


def finish(project: Project, scope: str, coverage: Coverage) -> None:
    """It reads and saves without the survey's lock, and takes that only to add what it has found."""
    with locked(_subject(project, scope), 1):
        own = Baseline.latest(project, scope)
        for number in range(_ROUNDS):
            rescan = own.rescanned(coverage, float("inf"))
            own, files = rescan.baseline, rescan.unsaved
            saver = _Saver(project, _FIRST_ROUND_SECONDS * 2**number)
            saver.left_out = set(own.too_large)
            with in_use():
                with saver:
                    save_files(files, coverage, saver, ignored=set(own.ignored))
                own.settle(files, saver.failures)
                own.note_too_large(saver.too_large)
                with survey_lock(project, _LOCK_SECONDS):
                    saver.check_is_wanted()
                    latest = Baseline.latest(project, scope)
                    latest.fill_from(own, files)
                    latest.note_too_large(saver.too_large)
                    latest.keep(project)
            if not saver.late:
                return


class _Saver(Saver):
    """Begins no file after the round's time is up, but finishes one that it has begun, however large.

    It ends the process if the user deletes the store or the project, and does not make either again.
    """

    def __init__(self, project: Project, seconds: float) -> None:
        super().__init__(in_bulk=True)
        self.deadline = float("inf")
        self._end_of_round = time.monotonic() + seconds
        self._needed = project.path("log"), project.folder

    def save(self, path: str, state: FileState | None = None, **options: bool) -> FileState:
        self.check_is_wanted()
        self.deadline = float("inf") if time.monotonic() < self._end_of_round else 0
        return super().save(path, state, **options)

    def check_is_wanted(self) -> None:
        if not all(map(os.path.isdir, self._needed)):
            sys.exit()


def _subject(project: Project, scope: str) -> str:
    return project.path("backlog", scope.replace(os.sep, "-"))


if __name__ == "__main__":
    folder, root, scope, packed_coverage = json.loads(sys.argv[1])
    finish(Project(folder, root), scope, Coverage.unpack(packed_coverage))
