"""Writes the diff as a chat message, which has to be short, since a chat has no pager."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

from guard.display import printable, shortened
from tracker import checkpoints
from tracker.base.events import Session
from tracker.checkpoints import FileChange, Point, Project, log, patches
from tracker.hosts.chat import DIFF_ARGUMENTS
from tracker.hosts.chat.arguments import read_arguments

_MAX_LINES = 200
_MAX_CHARACTERS = 8000
_MAX_WIDTH = 300
_MAX_STEPS = 10
_MAX_TABLES = 20


def diff_message(session: Session, text: str) -> str:
    """Returns the answer to `/ringfence-diff` with the arguments in `text`: a heading and a short diff."""
    root = session.root
    project = checkpoints.project_with_log(root)
    words, options = read_arguments(text, DIFF_ARGUMENTS, project, root)
    name, point, changes, notes, databases = checkpoints.changes_named(project, words, root, session)
    heading = _heading(project, point, session) if point else [f"Changes {name}"]
    body = checkpoints.stat_lines(project, changes) if "--stat" in options else patch_lines(project, changes)
    rest = f"Name a PATH for less, or see all of it in a terminal: ringfence diff {name}"
    tables = checkpoints.database_lines(databases, _MAX_TABLES)
    lines = first_lines(chain(tables, body), rest)
    if not lines and not notes:
        lines = ["No file's content changed."]
    message = [printable(line) for line in heading + notes]
    if lines:
        message += ["", *lines]
    return "\n".join(message)


def patch_lines(project: Project, changes: dict[str, FileChange]) -> Iterator[str]:
    """Yields the lines of the changes as a patch, made safe to show.

    No secret is masked, since the user has typed the command and the model is not sent its answer.
    """
    for _, text in patches.patch_of(changes, project.folder):
        yield from checkpoints.visible_lines(text)


def first_lines(lines: Iterable[str], rest: str) -> list[str]:
    """Returns as many of the lines as fit in a chat message, each cut to a width.

    If some are left out, a last line says so, with `rest` on where to find them. It reads no further than
    that.
    """
    kept: list[str] = []
    size = 0
    for line in lines:
        if len(kept) == _MAX_LINES or size > _MAX_CHARACTERS:
            return [*kept, f"[Cut short. {rest}]"]
        kept.append(shortened(line, _MAX_WIDTH))
        size += len(kept[-1]) + 1
    return kept


def _heading(project: Project, point: Point, session: Session) -> list[str]:
    """Returns the lines above a diff: the step's command, or the entry's subject and its first steps.

    The steps are listed since their numbers are what the user types next.
    """
    entry = checkpoints.entry_at(project, point)
    if point.step:
        return [f"Step {point}: {log.subject_of(entry.steps[0].command)}"]
    steps = [
        f"  {point}.{number}  {log.subject_of(step.command)}" for number, step in enumerate(entry.steps, 1)
    ]
    if len(steps) > _MAX_STEPS:
        steps[_MAX_STEPS:] = [f"  and {len(steps) - _MAX_STEPS} more: ringfence show {point}"]
    is_anothers = entry.kind == log.TASK and not checkpoints.is_of_session(entry, session)
    whose = ", of another session" if is_anothers else ""
    return [f"{entry.kind.capitalize()} {point}{whose}: {entry.subject}".removesuffix(": "), *steps]
