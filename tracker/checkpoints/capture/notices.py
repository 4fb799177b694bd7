"""Tells the user what an undo will not bring back: once before it matters, and again when it is lost."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from tracker.base.paths import is_within, shown
from tracker.checkpoints.capture import scan
from tracker.checkpoints.capture.baseline import Baseline
from tracker.checkpoints.capture.coverage import Coverage
from tracker.checkpoints.repository.notes import Note
from tracker.checkpoints.store.changes import lost_among
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.results import Result
from tracker.checkpoints.store.saver import Saver
from tracker.gate.messages import first_few

_LIMITS = (scan.TOO_MANY, scan.UNREADABLE, scan.PROGRAMS)


def note_gaps(baseline: Baseline, repositories: Note, coverage: Coverage, saver: Saver) -> list[str]:
    """Notes in the baseline what could not be saved. Returns the news of that."""
    unsaved = {path: reason for path, reason in baseline.left_out.items() if reason in _LIMITS}
    unsaved |= {
        path: reason
        for path, reason in saver.failures.items()
        if path not in saver.late and is_within(path, baseline.scope) and baseline.covers(path)
    }
    if new := unsaved.keys() - baseline.unsaved.keys():
        in_git = repositories.vouched({path: baseline.state_of(path) for path in new})
        unsaved = {path: reason for path, reason in unsaved.items() if path not in in_git}
        new -= in_git | coverage.output_among(new)
    baseline.unsaved = unsaved
    if new:
        which = _listed(new, coverage.root, unsaved[min(new)])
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


def loss_notices(results: Iterable[Result | LogEntry], root: str) -> list[str]:
    lost = sorted({shown(path, root) for result in results for path in lost_among(result.changes)})
    told = f"Lost: {first_few(lost, 5)}. The agent deleted or overwrote this, and no checkpoint has a copy."
    return [told] if lost else []


def gaps_in(project: Project) -> dict[str, list[str]]:
    """What the latest baseline leaves out, by the reason."""
    gaps: dict[str, list[str]] = {}
    baseline = Baseline.latest(project, project.root)
    for path, reason in sorted((baseline.left_out | baseline.unsaved).items()):
        gaps.setdefault(reason, []).append(shown(path, project.root))
    return gaps


def saved_in(project: Project) -> tuple[int, int]:
    """How many files the latest baseline has a copy of, and their bytes."""
    baseline = Baseline.latest(project, project.root)
    return baseline.count_saved(), baseline.saved_bytes


def _listed(paths: Collection[str], root: str, reason: str) -> str:
    first, *others = (shown(path, root) for path in sorted(paths))
    return first_few([f"{first} ({reason})", *others], 3)
