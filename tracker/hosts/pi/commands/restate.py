"""`/restate` takes the last prompt and its turn back."""

from __future__ import annotations

from grammar.errors import RingfenceError
from guard import check
from guard.display import printable
from tracker import checkpoints
from tracker.checkpoints import Project, log
from tracker.features import describe_plan
from tracker.hosts.pi.calls import standing_tools
from tracker.hosts.pi.commands import CommandUse
from tracker.hosts.pi.controls import Controls, Marker
from tracker.hosts.pi.entries import records_of
from tracker.restate import messages
from tracker.restate.records import ConversationRecord
from tracker.restate.retractions import Retraction, plan_retraction
from tracker.restate.tasks import TurnTask, tasks_of_last_turn

_RPC_PATIENCE_SECONDS = 60
_KEEP = "Keep the files as they are"
_QUEUED = "Queued steering or follow-up messages could not be cleared, and go out with the next prompt."


def run(invocation: CommandUse) -> None:
    """Runs `/restate`: takes the last prompt and its turn out of the model's context.

    It stops the agent, and asks first if the turn may have changed anything. Then it hands the prompt back to
    the user, and offers to undo the turn's changes.
    """
    pi, session = invocation.pi, invocation.session
    if not pi.has_ui:
        raise RingfenceError("/restate does nothing in print and JSON mode.")
    if invocation.text:
        raise RingfenceError("/restate takes no arguments: it always means the last prompt.")

    def is_read_only(command: str, shell: str) -> bool:
        language = invocation.shell.language if shell == "bash" else shell
        return check(command, root=session.root, shell=language, policy=session.settings.policy).read_only

    reading = [tool.name for tool in standing_tools(session) if tool.read_only]
    # Over RPC a prompt can arrive during the question. The plan is then made anew, for that prompt.
    while True:
        pi.stop()
        records = records_of(pi.branch(), invocation.shell.prefix, reading)
        retraction = plan_retraction(records, is_read_only)
        tasks = _tasks_to_offer(invocation, records) if retraction.modifying else []
        warning = messages.warning(retraction, can_undo=bool(tasks))
        if retraction.modifying and not pi.confirm(
            "Restate the last prompt?", warning, seconds=_dialog_seconds(pi)
        ):
            pi.notify("Restate cancelled.")
            return
        if pi.omit(retraction.ids, Marker("restate", messages.summary(retraction)), leaf=records[-1].id):
            break
    _hand_back(pi, retraction)
    for task in tasks:
        if not _offer_undo(invocation, task):
            break


def _dialog_seconds(pi: Controls) -> int | None:
    """Returns how long a dialog waits: for ever in a terminal, but not for an RPC client.

    Such a client may never answer.
    """
    return None if pi.has_editor else _RPC_PATIENCE_SECONDS


def _hand_back(pi: Controls, retraction: Retraction) -> None:
    """Gives the retracted prompt back to the user: in pi's editor or, without one, in a notice."""
    warnings = messages.leftovers(retraction) + ([_QUEUED] if pi.position().queued else [])
    if pi.has_editor:
        pi.prepend_to_editor(messages.recovered_text(retraction))
        lines = ["The prompt is back in the editor.", *warnings]
    else:
        lines = [f"{messages.summary(retraction)}.", *warnings, "The prompt was:"]
        lines.append(messages.recovered_text(retraction))
    pi.notify("\n".join(lines), "warning" if warnings else "info")


def _tasks_to_offer(invocation: CommandUse, records: list[ConversationRecord]) -> list[TurnTask]:
    """Returns the logged tasks of the last turn, to offer for an undo, if checkpoints are on."""
    session = invocation.session
    if "checkpoints" not in session.settings.features:
        return []

    try:
        return list(tasks_of_last_turn(log.entries(Project.for_root(session.root)), session, records))
    except (RingfenceError, OSError) as error:
        # The retraction needs no checkpoint.
        invocation.pi.notify(printable(f"No undo can be offered: {error}"), "warning")
        return []


def _offer_undo(invocation: CommandUse, task: TurnTask) -> bool:
    """Asks the user whether to undo a task of the retracted turn, and does so. Returns False at a no.

    Doubtful files and databases get a question each. It raises a RingfenceError if the conversation or the
    files have changed during the questions.
    """
    pi = invocation.pi
    leaf = pi.position().leaf
    project = Project.for_root(invocation.session.root)
    plan = checkpoints.plan_undo(project, checkpoints.Point(task.entry.id))
    if plan.is_empty and not plan.obstacles:
        return True
    shown = describe_plan(plan)
    what = "changes" if plan.databases else "file changes"
    lines = [f"Undo the turn's {what} too?", *shown]
    if task.began_earlier:
        lines.append("The prompt joined a run, so this also undoes the work for that run's earlier prompts.")
    agree = "Undo what can be undone" if plan.obstacles else "Undo the changes"
    later = f"`ringfence undo {task.entry.id}` can still undo them."
    if pi.select("\n".join(lines), [_KEEP, agree], seconds=_dialog_seconds(pi)) != agree:
        pi.notify(f"The file changes stay. {later}")
        return False
    doubt, database_doubt = checkpoints.question_on_doubts(plan), checkpoints.question_on_databases(plan)
    if checkpoints.sure_part(plan).is_empty and not (doubt and database_doubt):
        # The user has just said yes to the only part that there is.
        doubt = database_doubt = ""
    is_whole = not doubt or pi.confirm("Undo that too?", doubt, seconds=_dialog_seconds(pi))
    databases = not database_doubt or pi.confirm(
        "Undo that too?", database_doubt, seconds=_dialog_seconds(pi)
    )
    with invocation.exclusive:
        if not pi.is_at(leaf):
            raise RingfenceError(f"The file changes stay, since the conversation has gone on. {later}")
        plan = checkpoints.plan_undo(project, checkpoints.Point(task.entry.id))
        if describe_plan(plan) != shown:
            raise RingfenceError(f"The file changes stay, since files changed during the question. {later}")
        plan = checkpoints.chosen_part(plan, doubts=is_whole, databases=databases)
        # The model has lost the turn too, so it has nothing to unlearn.
        done = checkpoints.carry_out(
            plan, partial=bool(plan.obstacles), known_to=None if task.began_earlier else invocation.session
        )
    if done is not None:
        way_back = f"`{done.undo_command}` brings them back."
        pi.notify(checkpoints.outcome(plan, f"The {what} are undone", way_back))
    return True
