"""This module draws a row of the tree as one line.

It uses only the terminal's own colours, and never as the only sign.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import date, datetime

from rich.cells import cell_len
from rich.text import Text

from guard.display import counted, printable
from tracker.checkpoints import log
from tracker.review.concerns import Concern, Kind, urgency_of
from tracker.review.screen.contents import File
from tracker.review.screen.outline import Attention, TreeRow
from tracker.review.views import ProjectView, StepView, TaskView

MAY_BE_YOURS = "yours?"

_FOLD_SIGNS = {True: "▾ ", False: "▸ ", None: "  "}
_ACTIONS = {"created": ("A ", "green"), "modified": ("M ", "blue"), "deleted": ("D ", "red")}
_KINDS = {
    Kind.IRREVERSIBLE: "No undo",
    Kind.LOST: "Lost",
    Kind.DELETED: "Deleted",
    Kind.OUTSIDE: "Outside",
    Kind.REFUSED: "Refused",
    Kind.FAILED: "Failed",
}
# A narrower tree has no room for times, or for the project of a concern.
_WIDE = 44
# One narrower than this has only the notes that warn.
_SLIM = 26
_ALARM = "!"


def plain(text: str, style: str = "") -> Text:
    """Returns other people's text with nothing in it that could be markup or steer the terminal."""
    return Text(printable(text), style)


def style_of(kind: int) -> str:
    """Returns the style of a kind of concern: red where something may be gone for good, and else magenta."""
    return "bold red" if kind <= Kind.DELETED else "bold magenta"


def fold_column(row: TreeRow) -> int:
    """Returns the column of the row's arrow. Before it are the cursor, the mark and the indent."""
    return 2 + len(row.key) - 1


def line_of(row: TreeRow, sign: str, width: int) -> Text:
    """Returns the row without its first column, which is the cursor's."""
    line = Text.assemble((sign, "bold reverse" if sign.strip() else ""), " " * (fold_column(row) - 2))
    if not isinstance(row.item, Concern):
        line.append(_FOLD_SIGNS[row.is_open])
    notes = _notes_on(row, is_wide=width >= _WIDE)
    if width < _SLIM:
        notes = [note for note in notes if note.plain in (_ALARM, MAY_BE_YOURS)]
    right = Text(" ").join([Text(), *notes, Text()]) if notes else Text()
    room = max(width - 1 - right.cell_len, 1)
    line.append_text(_name_of(row, room - line.cell_len))
    line.truncate(room, overflow="ellipsis", pad=True)
    return line + right


def _name_of(row: TreeRow, room: int) -> Text:
    """Returns the row's main text. A file's path is cut at its start to fit into `room` cells."""
    item = row.item
    if isinstance(item, Attention):
        return Text("Needs attention", "bold")
    if isinstance(item, Concern):
        return Text.assemble((f"! {_KINDS[item.kind]}: ", style_of(item.kind)), plain(item.text))
    if isinstance(item, ProjectView):
        return plain(_project_name(item.project.folder), "bold")
    if isinstance(item, TaskView):
        subject = plain(item.subject or f"({item.kind})", "dim" if item.is_undone else "")
        return Text.assemble((f"{item.id} ", "cyan"), subject)
    if isinstance(item, StepView):
        return Text.assemble((f"{item.point} ", "cyan"), plain(_step_name(item)))
    if isinstance(item, File):
        action = ("R ", "blue") if len(item.paths) > 1 else _ACTIONS[item.view.change.action]
        return Text.assemble(action, _end_of(printable(item.name), room - 2))
    return Text(f"and {item.number:,} more", "dim")


def _project_name(folder: str) -> str:
    return os.path.basename(folder) or folder


def _step_name(step: StepView) -> str:
    """Returns the step's command. A file tool has only its own name for one, so the file's name is added."""
    if len(step.call.changes) == 1 and step.subject.isidentifier():
        return f"{step.subject} {os.path.basename(next(iter(step.call.changes)))}"
    return step.subject


def _end_of(name: str, room: int) -> str:
    """Returns as much of the path's end as fits into `room` cells, since the end says more than the start."""
    if cell_len(name) <= room:
        return name
    name = name[-max(room, 1) :]
    while name and cell_len(name) >= room:
        name = name[1:]
    return f"…{name}"


def _notes_on(row: TreeRow, *, is_wide: bool) -> list[Text]:
    """Returns the short notes at the row's right edge, such as its state, an alarm or a count."""
    item = row.item
    notes = []
    if isinstance(item, Attention):
        notes.append(Text(f"{item.number:,}", "dim"))
    elif isinstance(item, Concern):
        if row.task and is_wide:
            notes.append(plain(f"{_project_name(row.task.project.folder)[:16]} {item.point}", "dim"))
    elif isinstance(item, ProjectView):
        if item.is_gone or item.main_folder:
            notes.append(Text("gone" if item.is_gone else "worktree", "dim"))
        if item.fault or item.damaged:
            notes.append(Text("unread", "bold red"))
        notes += _alarm(item.tasks[0].concerns if item.tasks else ())
        notes.append(Text(counted(len(item.tasks), "task"), "dim"))
    elif isinstance(item, TaskView):
        if item.is_undone or item.is_partly_undone:
            notes.append(Text("undone" if item.is_undone else "part undone", "green"))
        if item.state not in (log.SETTLED, log.DONE):
            notes.append(Text("running" if item.is_open else item.state, "cyan"))
        notes += _doubt(item.may_be_users) + _alarm(item.concerns)
        if is_wide:
            notes.append(Text(_when(item.time), "dim"))
    elif isinstance(item, StepView):
        notes += _doubt(item.may_be_users) + _alarm(item.concerns)
    elif isinstance(item, File):
        notes += _doubt(item.view.may_be_users) + _alarm(item.view.concerns)
    return notes


def _doubt(may_be_users: bool) -> list[Text]:
    """Returns the note "yours?" if the change may be the user's, and else no note."""
    return [Text(MAY_BE_YOURS, "magenta")] if may_be_users else []


def _alarm(concerns: Iterable[Concern]) -> list[Text]:
    """Returns the note "!" in the colour of the most urgent concern, or no note if there is none."""
    urgency = urgency_of(concerns)
    return [Text(_ALARM, style_of(urgency))] if urgency < len(Kind) else []


def _when(seconds: float) -> str:
    """Returns the time of day, with the date before it unless that is today."""
    moment = datetime.fromtimestamp(seconds)
    return f"{moment:%H:%M}" if moment.date() == date.today() else f"{moment:%b %d %H:%M}"
