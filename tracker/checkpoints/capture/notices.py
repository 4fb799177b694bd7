"""Tells the user what an undo will not bring back: once before it matters, and again when it is lost."""

from __future__ import annotations

from collections.abc import Collection

from tracker.base.paths import is_within, shown
from tracker.checkpoints.capture import scan
from tracker.checkpoints.capture.baseline import Baseline
from tracker.checkpoints.capture.coverage import Coverage
from tracker.checkpoints.store.copies import Saver
from tracker.checkpoints.store.project import Project
from tracker.gate.messages import first_few

_LIMITS = (scan.TOO_MANY, scan.UNREADABLE, scan.PROGRAMS)


def note_gaps(baseline: Baseline, project: Project, coverage: Coverage, saver: Saver) -> list[str]:
    """Notes in the baseline what could not be saved. Returns the news of that."""
    unsaved = {path: reason for path, reason in baseline.left_out.items() if reason in _LIMITS}
    unsaved |= {
        path: reason
        for path, reason in saver.failures.items()
        if path not in saver.late and is_within(path, baseline.scope) and baseline.covers(path)
    }
    new, baseline.unsaved = unsaved.keys() - baseline.unsaved.keys(), unsaved
    # git's blob
    if new := new and new - coverage.output_among(new):
        which = _listed(new, project.root, unsaved[min(new)])
        return [f"Not saved, so an undo cannot bring it back: {which}. `ringfence doctor` lists all such."]
    return []


def hand_over_backlog(baseline: Baseline, project: Project, coverage: Coverage, saver: Saver) -> list[str]:
    late = [path for path in saver.late if is_within(path, baseline.scope)]
    if not late and scan.LATE not in baseline.left_out.values():
        return []
    from tracker.checkpoints.capture import backlog

    if not backlog.start(project, baseline.scope, coverage):
        return []
    return [
        f"Saving the rest of {baseline.scope} in the background. Until that is done, an undo may not bring"
        " back every file that git does not have."
    ]


def gaps_in(folder: str) -> dict[str, list[str]]:
    """What the latest baseline around that folder leaves out, by the reason."""
    gaps: dict[str, list[str]] = {}
    project = Project.around(folder)
    baseline = Baseline.latest(project, project.root)
    for path, reason in sorted((baseline.left_out | baseline.unsaved).items()):
        gaps.setdefault(reason, []).append(shown(path, project.root))
    return gaps


def _listed(paths: Collection[str], root: str, reason: str) -> str:
    first, *others = (shown(path, root) for path in sorted(paths))
    return first_few([f"{first} ({reason})", *others], 3)
