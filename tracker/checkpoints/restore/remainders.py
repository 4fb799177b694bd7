"""A remainder is something that a task did and an undo leaves. They are listed under "Not undone"."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from guard.display import printable
from tracker.base import events
from tracker.base.files import ABSENT, FileState
from tracker.base.paths import shown
from tracker.checkpoints.restore.dependencies import reinstall_command
from tracker.checkpoints.store import authors, copies, log
from tracker.checkpoints.store.changes import lost_among
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.repository_changes import ReplacedBranch
from tracker.checkpoints.store.results import UNREPORTED, Act, Result

UNKNOWN_AUTHOR = "it is not known who changed it. --all takes it back too"
CONFLICTS = "later work conflicts with the undo, so it stays"

_WORDING = {
    "push": ("the push", "to"),
    "request": ("the request", "to"),
    "database": ("the write to a database", "at"),
    "database-file": ("any write to a database file outside the project", "through"),
    "service": ("the change to a service", "at"),
    "system": ("the change to this system", "at"),
}


class Remainder(NamedTuple):
    """A remainder is one line under "Not undone": something that an undo leaves as it is, and why."""

    text: str
    # The dependency folder that it is about, if a command is known that installs it anew.
    dependencies: str = ""


def not_undone_lines(remainders: Sequence[Remainder], limit: int | None) -> list[str]:
    """Returns the printable section "Not undone", with up to `limit` remainders, or no lines if there are
    none.
    """
    if not remainders:
        return []
    lines = ["Not undone:", *(printable(f"  {remainder.text}") for remainder in remainders[:limit])]
    if limit is not None and len(remainders) > limit:
        lines.append(f"  and {len(remainders) - limit} more")
    return lines


def remainders_of(entry: LogEntry, root: str) -> list[Remainder]:
    """Returns what a plain undo of the entry would leave, as far as the entry alone tells."""
    lost = [
        about(path, root, "it is lost, since its content was not saved") for path in lost_among(entry.changes)
    ]
    unknown = [
        about(path, root, UNKNOWN_AUTHOR)
        for path, change in entry.changes.items()
        if change.author == authors.UNKNOWN_AUTHOR and change.action != "deleted"
    ]
    lost += lost_dumps(entry)
    return [*outward_acts(entry.steps), *unscanned_folders(entry.steps, root), *lost, *unknown]


def lost_dumps(entry: LogEntry) -> list[Remainder]:
    """Returns a remainder for each database of the entry whose earlier dump is no longer in the store."""
    return [
        Remainder(f"the database {change.address.label}: the store no longer has its dump")
        for change in entry.databases
        if change.before.copy and not copies.has(change.before.copy)
    ]


def about(path: str, root: str, reason: str) -> Remainder:
    """Returns the remainder that says why a path is not undone."""
    return Remainder(f"{shown(path, root)}: {reason}")


def outward_acts(steps: Iterable[Result]) -> list[Remainder]:
    """Returns a remainder for each push, and each write to a database or a service, which no undo takes back.

    A failed command counts, since it may have got that far. A forced push also gets the command that reverses
    it.
    """
    texts = []
    replaced: dict[tuple[str, str], ReplacedBranch] = {}
    for step in steps:
        if step.outcome != events.REFUSED:
            texts += [_describe(act, step) for act in step.outward]
        for branch in (branch for change in step.repositories.values() for branch in change.replaced):
            first = replaced.get((branch.remote, branch.branch), branch)
            replaced[branch.remote, branch.branch] = first._replace(after=branch.after)
    texts += map(_way_back, replaced.values())
    return [Remainder(text) for text in dict.fromkeys(texts)]


def _way_back(replaced: ReplacedBranch) -> str:
    """Returns the advice on how to put back a remote's branch that a forced push has replaced."""
    remote, branch, before, after = replaced
    # The lease names the task's own commit, so the push fails if somebody has pushed since.
    lease = f"--force-with-lease=refs/heads/{branch}:{after}"
    command = shlex.join(["git", "push", lease, remote, f"{before}:refs/heads/{branch}"])
    if_collected = "If git no longer has that commit, undo --git brings it back first"
    return f"{remote}/{branch} was at {before[:7]}. To put it back, run `{command}`. {if_collected}"


def _describe(act: Act, step: Result) -> str:
    """Returns the words for a push, a request or a like act of a step, with its command and any doubt that it
    ran.
    """
    what, preposition = _WORDING.get(act.kind, _WORDING["service"])
    where = f" {preposition} {act.target}" if act.target else ""
    if step.outcome == UNREPORTED:
        doubt = ", if that ran"
    else:
        doubt = f", which exited with {step.exit_status}" if step.exit_status else ""
    why = f". It was not saved, since {act.reason}" if act.reason else ""
    return f"{what}{where}, by `{log.subject_of(step.command)}`{doubt}{why}"


def unscanned_folders(
    steps: Iterable[Result], root: str, wanted: Mapping[str, FileState] = {}
) -> Iterator[Remainder]:
    """Yields a remainder for each folder that the steps changed and that is not saved, such as
    `node_modules`.

    It names the command that fills the folder anew, if one is known. That depends on the lock files that are
    `wanted` after the undo.
    """

    def exists(path: str) -> bool:
        return wanted[path] != ABSENT if path in wanted else os.path.exists(path)

    for folder in sorted({folder for step in steps for folder in step.unscanned}):
        reinstall = reinstall_command(folder, exists)
        name = f"{shown(folder, root)}/"
        if reinstall is None:
            yield Remainder(
                f"{name} has changed, and is not saved. If the task has made it, delete it yourself"
            )
            continue
        where = "" if os.path.realpath(reinstall.folder) == root else f" in {shown(reinstall.folder, root)}"
        advice = f"To match the project's files again, run `{shlex.join(reinstall.words)}`{where}"
        yield Remainder(f"{name} has changed. {advice}", folder)
