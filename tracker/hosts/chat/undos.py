"""Does an undo in two halves, with the user's yes between them. The host decides how to ask for that."""

from __future__ import annotations

from hashlib import sha256
from typing import NamedTuple

from grammar.errors import RingfenceError
from guard.display import printable
from tracker import checkpoints
from tracker.base.events import Session
from tracker.base.files import Stamp
from tracker.checkpoints import Choices, Plan, Point
from tracker.features import describe_plan
from tracker.hosts.chat import UNDO_ARGUMENTS
from tracker.hosts.chat.arguments import read_arguments
from tracker.hosts.chat.diffs import first_lines, patch_lines


class Offer(NamedTuple):
    """An offer is a planned undo that waits for the user's yes.

    `message` shows the plan, and `point` names the entry or step. The `fingerprint` is a hash of what a first
    yes does, and is empty if there is nothing to do.

    If the plan has a sure part and a doubtful one, the first yes is for the sure part. `doubt` then is the
    question about the rest, and `whole_fingerprint` is that of both parts.
    """

    message: str
    point: str
    fingerprint: str = ""
    doubt: str = ""
    whole_fingerprint: str = ""
    # Whether there is no sure part. If there is one question, the message ends with it, and the first yes
    # answers that.
    is_all_doubtful: bool = False
    # The question about the databases, and the fingerprint of what is done to them.
    database_doubt: str = ""
    database_fingerprint: str = ""


def offer_undo(session: Session, text: str) -> Offer:
    """Plans the undo that the arguments in `text` ask for, and returns it as an offer. It changes nothing."""
    plan, options = _plan(session, text, None)
    lines, point = describe_plan(plan), str(plan.point)
    if "--diff" in options:
        rest = "See all of it in a terminal: ringfence undo --dry-run --diff"
        lines += first_lines(patch_lines(plan.project, plan.changes), rest)
    lines += [printable(f"Hint: {hint}") for hint in plan.hints]
    if plan.obstacles and "--partial" not in options:
        refusal, hint = checkpoints.refusal_of(plan)
        lines += [refusal, f"Hint: {hint}"] if hint else [refusal]
        return Offer("\n".join(lines), point)
    if plan.is_empty or "--dry-run" in options:
        return Offer("\n".join([*lines, "Nothing was changed."]), point)
    sure, doubt = checkpoints.sure_part(plan), checkpoints.question_on_doubts(plan)
    database_doubt = checkpoints.question_on_databases(plan)
    offer = Offer(
        "\n".join(lines), point, _fingerprint(plan), database_fingerprint=_database_fingerprint(plan)
    )
    if sure.is_empty and not (doubt and database_doubt):
        return offer._replace(message=f"{offer.message}\n\n{doubt or database_doubt}", is_all_doubtful=True)
    return offer._replace(
        fingerprint=_fingerprint(sure),
        doubt=doubt,
        whole_fingerprint=offer.fingerprint,
        is_all_doubtful=sure.is_empty,
        database_doubt=database_doubt,
    )


def carry_out_undo(
    session: Session, text: str, offer: Offer, spelling: str, *, whole: bool = False, databases: bool = False
) -> str:
    """Does the undo that was offered, and returns a message on how it went.

    It plans again from the arguments in `text`, and raises a RingfenceError if that plan differs. `spelling`
    is the command's, in this host. With `whole`, the user has said yes to the doubtful files too, and with
    `databases` to those.
    """
    plan, options = _plan(session, text, Point.parse(offer.point))
    databases = databases or not offer.database_doubt
    plan = checkpoints.chosen_part(plan, doubts=whole or not offer.doubt, databases=databases)
    if _fingerprint(plan) != (offer.whole_fingerprint if whole else offer.fingerprint):
        raise RingfenceError("Nothing was undone, since files have changed after the plan was shown.")
    if databases and _database_fingerprint(plan) != offer.database_fingerprint:
        raise RingfenceError("Nothing was undone, since a database has changed after the plan was shown.")
    if plan.is_empty:
        return "Nothing was changed."
    entry = checkpoints.carry_out(plan, "--partial" in options)
    assert entry is not None
    back = entry.undo_command.replace("ringfence undo", spelling)
    return checkpoints.outcome(plan, "Done", f"To take this back: {back}")


def _plan(session: Session, text: str, offered: Point | None) -> tuple[Plan, set[str]]:
    """Returns the plan for the undo command's arguments in `text`, and the options among them.

    `offered` is the entry or step of an earlier offer, and takes the place of the one in the arguments.
    """
    project = checkpoints.project_with_log(session.root)
    words, options = read_arguments(text, UNDO_ARGUMENTS, project, session.root)
    point, paths = checkpoints.point_and_paths(project, words, session.root)
    merge: bool | None = None
    if "--no-merge" in options:
        merge = False
    elif "--merge" in options:
        merge = True
    choices = Choices(git="--git" in options, merge=merge, unknown="--all" in options)
    # Another entry may have become the latest since the offer.
    return checkpoints.plan_undo(project, offered or point, paths, choices, session), options


def _fingerprint(plan: Plan) -> str:
    """Returns a hash of all that the plan would write, to tell later whether it is still the same plan.

    Files that stay are left out, since they may change meanwhile, as a server's log does.
    """
    # To read a database may give its log a new change time, so that time is left out.
    steps = [
        (step.path, step.now.unstamped(), _writes_to(step.now.stamp), step.wanted.unstamped())
        for step in sorted(plan.steps)
    ]
    writes = steps, plan.moves, plan.respellings, plan.repositories, plan.obstacles
    return sha256(ascii(writes).encode()).hexdigest()


def _database_fingerprint(plan: Plan) -> str:
    """Returns a hash of what the plan does to databases, or "" if it touches none.

    A dev server may write all the time, so what counts is whether the user was warned of later changes.
    """
    writes = [
        (database.change.address, database.wanted.copy, database.has_changed_since)
        for database in plan.databases
    ]
    return sha256(ascii(writes).encode()).hexdigest() if writes else ""


def _writes_to(stamp: Stamp) -> tuple[int, ...]:
    """Returns the parts of a file's stamp that a write changes, with those of its write-ahead log."""
    return (stamp.size, stamp.modified, stamp.inode, *(_writes_to(stamp.wal) if stamp.wal else ()))
