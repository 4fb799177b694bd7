"""`/rollback [REF]` takes the files and the conversation back to a checkpoint."""

from __future__ import annotations

from grammar.errors import RingfenceError
from guard.display import printable
from tracker import checkpoints
from tracker.checkpoints import Project
from tracker.features import describe_plan
from tracker.hosts.pi.channel import PiError
from tracker.hosts.pi.commands import CommandUse
from tracker.hosts.pi.controls import Controls, Marker
from tracker.hosts.pi.rewind import Rewind, rewind_for

_PAGE = 50
_OLDER = "Older checkpoints..."
_NO_REWIND = "The conversation stays as it is, since no turn of this session matches that checkpoint."


def run(invocation: CommandUse) -> None:
    """Runs `/rollback`: goes back to the checkpoint that the user has named, or picks from a list.

    It refuses while the agent works, and where pi cannot ask.
    """
    pi = invocation.pi
    if not pi.has_ui:
        raise RingfenceError("/rollback cannot ask in print and JSON mode. Use `ringfence rollback`.")
    if len(invocation.text.split()) > 1:
        raise RingfenceError(
            "/rollback takes one commit or entry of the log, or nothing to pick from a list."
        )
    position = pi.position()
    if position.busy:
        raise RingfenceError("The agent is working. Wait for it or stop it, then run /rollback again.")
    project = Project.for_root(invocation.session.root)
    ref = invocation.text or _picked(pi, project)
    if ref is None or not _roll_back(invocation, project, ref, position.leaf):
        pi.notify("Rollback cancelled.")


def _picked(pi: Controls, project: Project) -> str | None:
    """Lets the user pick a checkpoint, a page at a time. Returns its ref, or None if they cancel."""
    skipped = 0
    while True:
        # One more than a page is fetched, to tell whether there is another page.
        targets = checkpoints.targets(project, skipped + _PAGE + 1)[skipped:]
        refs = {target.label: target.ref for target in targets[:_PAGE]}
        if not refs:
            raise RingfenceError("There is no checkpoint to roll back to yet.")
        options = list(refs)
        if len(targets) > _PAGE:
            options.append(_OLDER)
        label = pi.select("Roll back to which checkpoint?", options)
        if label != _OLDER:
            return None if label is None else refs[label]
        skipped += _PAGE


def _roll_back(invocation: CommandUse, project: Project, ref: str, leaf: str) -> bool:
    """Asks the user, and then takes the files and the conversation back to `ref`. Returns False at a no.

    `leaf` is the conversation's last entry. It raises a RingfenceError if that or the files have changed
    during the question.
    """
    pi = invocation.pi
    plan = checkpoints.plan_rollback(project, ref)
    rewind = rewind_for(plan.target, plan.taken_back, invocation.session, pi.branch)
    if plan.is_empty and not plan.obstacles and rewind is None:
        pi.notify(f"The files are already as at that checkpoint. {_NO_REWIND}")
        return True
    shown = describe_plan(plan)
    conversation = f"The conversation goes to {rewind.place}." if rewind else _NO_REWIND
    title = "Roll back only what can be restored?" if plan.obstacles else "Roll back?"
    if not pi.confirm(title, "\n".join([*shown, conversation])):
        return False
    with invocation.exclusive:
        if not pi.is_at(leaf):
            raise RingfenceError(
                "Nothing was rolled back, since the conversation went on during the question."
            )
        # The user agreed to what was shown, and may have taken long over it.
        plan = checkpoints.plan_rollback(project, ref)
        if describe_plan(plan) != shown:
            raise RingfenceError("Nothing was rolled back, since files changed during the question.")
        done = checkpoints.carry_out(plan, partial=bool(plan.obstacles))
    files = "No file changed."
    if done:
        files = checkpoints.outcome(plan, "Rolled back", f"`{done.undo_command}` brings the files back.")
    if rewind is None:
        pi.notify(f"{files} {_NO_REWIND}")
    elif fault := _go_to(pi, rewind):
        pi.notify(f"{files} The conversation was not rewound: {fault}", "warning")
    else:
        pi.notify(f"{files} /tree still has the other turns.")
    return True


def _go_to(pi: Controls, rewind: Rewind) -> str:
    """Moves pi's conversation to the rewind's entry. Returns "" if that worked, and otherwise why not."""
    try:
        has_moved = pi.navigate(rewind.entry_id, Marker("rollback", f"Went to {rewind.place}"))
    except PiError as error:
        return printable(str(error))
    return "" if has_moved else "another extension cancelled that."
