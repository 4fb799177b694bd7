"""An undo in two halves, with the user's yes between them. How that is asked for is up to the host."""

from __future__ import annotations

from hashlib import sha256
from typing import NamedTuple

from grammar.errors import RingfenceError
from guard.display import printable
from tracker import checkpoints
from tracker.checkpoints import Plan, Point
from tracker.features import describe_plan
from tracker.hosts.chat import UNDO_ARGUMENTS
from tracker.hosts.chat.arguments import read_arguments
from tracker.hosts.chat.diffs import first_lines, patch_lines


class Offer(NamedTuple):
    """`message` has the plan. The `fingerprint` is empty if there is nothing to agree to."""

    message: str
    point: str
    fingerprint: str


def offer_undo(root: str, text: str) -> Offer:
    plan, point, options = _plan(root, text, None)
    lines = describe_plan(plan)
    if "--diff" in options:
        rest = "See all of it in a terminal: ringfence undo --dry-run --diff"
        lines += first_lines(patch_lines(plan.project, plan.changes), rest)
    lines += [printable(f"Hint: {hint}") for hint in plan.hints]
    if plan.obstacles and "--partial" not in options:
        lines.append("Not every file can be restored, so nothing was changed.")
        lines += ["Hint: To restore the other files all the same, add --partial."] * bool(plan.steps)
    elif plan.is_empty or "--dry-run" in options:
        lines.append("Nothing was changed.")
    else:
        return Offer("\n".join(lines), str(point), _fingerprint(plan))
    return Offer("\n".join(lines), str(point), "")


def carry_out_undo(root: str, text: str, offer: Offer, spelling: str) -> str:
    """Does what was offered or nothing, and says how it went. `spelling` is the command's, in this host."""
    plan, _, options = _plan(root, text, Point.parse(offer.point))
    if _fingerprint(plan) != offer.fingerprint:
        raise RingfenceError("Nothing was undone, since files have changed after the plan was shown.")
    entry = checkpoints.carry_out(plan, "--partial" in options)
    assert entry is not None
    back = entry.undo_command.replace("ringfence undo", spelling)
    return f"{checkpoints.outcome(plan, 'Done')} To take this back: {back}"


def _plan(root: str, text: str, offered: Point | None) -> tuple[Plan, Point, set[str]]:
    project = checkpoints.project_with_log(root)
    words, options = read_arguments(text, UNDO_ARGUMENTS, project, root)
    point, paths = checkpoints.point_and_paths(project, words, root)
    # Another entry may have become the latest since the offer.
    point = offered or point or checkpoints.latest(project, "undo")
    plan = checkpoints.plan_undo(project, point, paths, git="--git" in options, merge="--merge" in options)
    return plan, point, options


def _fingerprint(plan: Plan) -> str:
    """The words alone would miss a second edit to a file that they already warn of."""
    found = [(step.path, step.now) for step in sorted(plan.steps)]
    return sha256(ascii((checkpoints.describe(plan, None), found)).encode()).hexdigest()
