"""Asks about the parts of an undo that need a yes of their own, and gives the plan without them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from guard.display import printable
from tracker.base.files import Blockers, is_untouched
from tracker.checkpoints.restore.plans import Plan, listing

_MAX_NAMED = 10


def sure_part(plan: Plan) -> Plan:
    """Returns the plan without its databases, what is only likely the agent's, and what conflicts."""
    return chosen_part(plan, doubts=False, databases=False)


def chosen_part(plan: Plan, *, doubts: bool, databases: bool) -> Plan:
    """Returns the plan for those answers to `question_on_doubts` and `question_on_databases`."""
    has_doubts = bool(plan.likely or plan.conflicts)
    if plan.replan and ((has_doubts and not doubts) or (plan.databases and not databases)):
        files = doubts or not has_doubts
        return plan.replan(likely=files, conflicts=files, databases=databases)
    return plan


def _question_on_likely(plan: Plan) -> str:
    names = listing(plan.likely, plan.project.root, _MAX_NAMED)
    return printable(f"Take back what is only likely the agent's ({names})?") if plan.likely else ""


def _question_on_conflicts(plan: Plan) -> str:
    names = listing(plan.conflicts, plan.project.root, _MAX_NAMED)
    return printable(f"Overwrite the later changes that conflict ({names})?") if plan.conflicts else ""


def question_on_databases(plan: Plan) -> str:
    """Returns the question whether to put the plan's databases back, or "" if it has none."""
    if not plan.databases:
        return ""
    noun = "database" if len(plan.databases) == 1 else "databases"
    return printable(f"Put the {noun} back ({', '.join(undo.label for undo in plan.databases)})?")


def question_on_doubts(plan: Plan) -> str:
    """Returns both questions on files as one, for where each costs the user a prompt. It may be empty."""
    return " ".join(filter(None, (_question_on_likely(plan), _question_on_conflicts(plan))))


def changed_since(plan: Plan) -> list[str]:
    """Returns the paths that the plan would write, and that have changed on the disk since it was made."""
    blockers = Blockers()
    return [step.path for step in plan.steps if not is_untouched(step.now, blockers.look(step.path))]


def agreed_part(plan: Plan, go_ahead: Callable[[], bool], agrees: Callable[[str], bool]) -> Plan | None:
    """Asks the user about a plan, and returns the part that they have said yes to, or None if nothing is
    left.

    `go_ahead` asks about the sure part. `agrees` asks each further question that applies: on what is only
    likely the agent's, on conflicts, and on databases. A conflict that arises meanwhile is never overwritten.
    """
    if not sure_part(plan).is_empty and not go_ahead():
        return None
    if (replan := plan.replan) is None:
        return plan
    likely = not plan.likely or agrees(_question_on_likely(plan))
    if not likely:
        plan = replan(likely=False, conflicts=True)
    agreed_conflicts = (
        plan.conflicts if plan.conflicts and agrees(_question_on_conflicts(plan)) else frozenset()
    )
    if plan.databases and not agrees(question_on_databases(plan)):
        replan = partial(replan, databases=False)
        plan = replan(likely=likely and bool(plan.likely), conflicts=True)
    # The user may have gone on working while the questions were open.
    if changed_since(plan):
        plan = replan(likely=likely and bool(plan.likely), conflicts=True)
    if not plan.conflicts <= agreed_conflicts:
        plan = replan(likely=likely and bool(plan.likely), conflicts=False)
    return None if plan.is_empty else plan
