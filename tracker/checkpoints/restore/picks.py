"""Plans the reverse of any mix of entries, steps, files and blocks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from tracker.checkpoints.history.hunks import is_divisible, without_blocks
from tracker.checkpoints.history.points import Point, entry_at
from tracker.checkpoints.history.reversals import Choices
from tracker.checkpoints.restore.file_undos import FileUndo
from tracker.checkpoints.restore.plans import Plan
from tracker.checkpoints.restore.undo import plan_undo
from tracker.checkpoints.store import log
from tracker.checkpoints.store.identities import pieces_of
from tracker.checkpoints.store.net_changes import sums_with_pieces
from tracker.checkpoints.store.project import Project


class Pick(NamedTuple):
    """A pick is something to take back: an entry or a step, one of its files, or some blocks of that file.

    The `blocks` are those of `entry_at(project, point).changes[path]`. A moved file is picked whole by
    either of its names. Its blocks are picked under its new name, are those between its old and its new
    content, and leave it where it is.
    """

    point: Point
    path: str | None = None
    blocks: frozenset[int] | None = None


def plan_picks(project: Project, picks: Iterable[Pick], choices: Choices = Choices()) -> Plan:  # noqa: B008
    """Returns one plan for all the picks."""
    picks = sorted(picks, key=lambda pick: pick.point.order)
    if len(picks) == 1 and picks[0].blocks is None:
        return plan_undo(project, picks[0].point, [picks[0].path] if picks[0].path else (), choices)
    pieces = []
    for pick in picks:
        entry = entry_at(project, pick.point)
        for path in [pick.path] if pick.path else entry.changes:
            change = entry.changes[path]
            if pick.blocks is not None and is_divisible(change):
                change = change._replace(before=without_blocks(path, change, pick.blocks), pieces=())
            pieces += pieces_of({path: change})
    changes = sums_with_pieces(pieces)
    steps = tuple(step._replace(changes=changes) for step in entry.steps[:1])
    undo = FileUndo(project, entry._replace(changes=changes, steps=steps), changes, choices)
    plan = Plan(project, log.UNDO, "Undo the chosen changes", undo.steps, undo.obstacles, undo.warnings)
    return plan._replace(
        likely=undo.likely,
        conflicts=undo.conflicts,
        not_undone=tuple(undo.not_undone),
        replan=lambda **answers: plan_picks(project, picks, choices._replace(**answers)),
    )
