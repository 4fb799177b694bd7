"""Tells the user what an undo will not bring back: once before it matters, and again when it is lost."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from tracker.base.cloud import ONLY_IN_CLOUD
from tracker.base.paths import is_within, shown
from tracker.checkpoints.scans import scan
from tracker.checkpoints.scans.baseline import Baseline
from tracker.checkpoints.scans.surveyor import Surveyor
from tracker.checkpoints.store.changes import lost_among
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.results import Result
from tracker.gate.messages import first_few

_LIMITS = (scan.TOO_MANY, scan.UNREADABLE, scan.DENIED, ONLY_IN_CLOUD, scan.PROGRAMS)


def note_gaps(surveyor: Surveyor) -> list[str]:
    """Notes in each baseline what could not be saved, and returns notices about the paths that are new to
    that.

    What git has, and what a build makes, is no news.
    """
    coverage, saver = surveyor.now.coverage, surveyor.saver
    notices = []
    for baseline in surveyor.now.baselines:
        unsaved = {path: reason for path, reason in baseline.left_out.items() if reason in _LIMITS}
        unsaved |= {
            path: reason
            for path, reason in saver.failures.items()
            if path not in saver.late and baseline.knows(path)
        }
        unsaved |= {
            folder: reason
            for folder, reason in surveyor.repositories.gaps().items()
            if is_within(folder, baseline.scope)
        }
        if new := unsaved.keys() - baseline.unsaved.keys():
            in_git = surveyor.repositories.vouched({path: baseline.state_of(path) for path in new})
            unsaved = {path: reason for path, reason in unsaved.items() if path not in in_git}
            new -= in_git | coverage.output_among(new)
        baseline.note_unsaved(unsaved)
        if new:
            which = _listed(new, coverage.root, unsaved[min(new)])
            notices.append(
                f"Not saved, so an undo cannot bring it back: {which}. `ringfence doctor` lists all such."
            )
    return notices


def hand_over_backlog(surveyor: Surveyor, project: Project) -> list[str]:
    """Starts a background process to finish each baseline that ran out of time, and returns notices."""
    notices = []
    for baseline in surveyor.now.baselines:
        has_late_files = any(is_within(path, baseline.scope) for path in surveyor.saver.late)
        if has_late_files or scan.LATE in baseline.left_out.values():
            from tracker.checkpoints.scans import backlog

            if backlog.start(project, baseline.scope, surveyor.now.coverage):
                notices.append(
                    f"Saving the rest of {baseline.scope} in the background. Until that is done, an undo may"
                    " not bring back every file that git does not have."
                )
    return notices


def loss_notices(results: Iterable[Result | LogEntry], root: str) -> list[str]:
    """Returns a notice of the files that these steps or entries destroyed with no copy, if any."""
    lost = sorted({shown(path, root) for result in results for path in lost_among(result.changes)})
    told = f"Lost: {first_few(lost, 5)}. The agent deleted or overwrote this, and no checkpoint has a copy."
    return [told] if lost else []


def gaps_in(project: Project) -> dict[str, list[str]]:
    """Returns the paths that the project's latest baseline has not saved, grouped by the reason."""
    gaps: dict[str, list[str]] = {}
    baseline = Baseline.latest(project, project.scope)
    for path, reason in sorted((baseline.left_out | baseline.unsaved).items()):
        gaps.setdefault(reason, []).append(shown(path, project.root))
    return gaps


def saved_in(project: Project) -> tuple[int, int]:
    """Returns how many files the project's latest baseline has a copy of, and their size in bytes."""
    baseline = Baseline.latest(project, project.scope)
    return baseline.count_saved(), baseline.saved_bytes


def _listed(paths: Collection[str], root: str, reason: str) -> str:
    """Returns the first three paths as text for a notice, with the reason in brackets after the first."""
    first, *others = (shown(path, root) for path in sorted(paths))
    return first_few([f"{first} ({reason})", *others], 3)
