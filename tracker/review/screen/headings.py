"""This module words what the pane says of a row, above its diff."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime

from rich.text import Text

from guard.display import counted
from tracker.base.paths import shown
from tracker.checkpoints import authors, database_lines, log, repository_lines
from tracker.review.concerns import Concern, may_be_users
from tracker.review.screen.contents import Level, TaskContent
from tracker.review.screen.labels import MAY_BE_YOURS, plain, style_of
from tracker.review.screen.outline import urgent_concerns
from tracker.review.summary import project_heading, task_remarks
from tracker.review.views import ProjectView

_MAX_CONCERNS = 200
_MAX_NAMED = 10
# A long prompt or command would push the diff out of sight, so the tree's row for a file shows neither.
_MAX_TEXT_LINES = 200


def attention_lines(projects: Sequence[ProjectView]) -> list[Text]:
    """Returns the most urgent concerns of all projects, each with its step and its project."""
    concerns, number = urgent_concerns(projects, _MAX_CONCERNS)
    lines = []
    for task, concern in concerns:
        lines += [_concern_line(concern), plain(f"  {concern.point} in {task.project.folder}", "dim")]
    if number > len(concerns):
        lines.append(Text(f"and {number - len(concerns):,} more", "dim"))
    return lines


def project_lines(view: ProjectView) -> list[Text]:
    """Returns what the pane says of a project: its folder, count of tasks, faults and concerns."""
    lines = [plain(project_heading(view), "bold"), Text(counted(len(view.tasks), "task"), "dim"), Text()]
    if view.fault:
        lines.append(plain(view.fault, "bold red"))
    for path in view.damaged[:_MAX_NAMED]:
        lines.append(plain(f"{path} is damaged, or from a later release, and is left out.", "bold red"))
    concerns, _ = urgent_concerns([view], _MAX_CONCERNS)
    return lines + [_concern_line(concern, with_point=True) for _, concern in concerns]


def heading_of(content: TaskContent, level: Level, paths: tuple[str, ...]) -> list[Text]:
    """Returns the lines on a task, on one of its steps, or with `paths` on one file of either."""
    task, entry, folder = content.task, content.entry_at(level), content.task.project.folder
    step = content.steps[level - 1] if level else None
    facts = [f"{datetime.fromtimestamp(entry.time):%Y-%m-%d %H:%M}"]
    concerns: Iterable[Concern]
    if step is None:
        facts += [task.host if task.kind == log.TASK else task.kind, *task_remarks(task)]
        lines, concerns = _text_lines(entry.prompt), task.concerns
    else:
        if step.call.exit_status is not None:
            facts.append(f"exit status {step.call.exit_status}")
        if step.call.outcome != "ended":
            facts.append(step.call.outcome)
        lines, concerns = _text_lines(step.call.command), step.concerns
    if paths:
        lines = [plain(step.subject if step else task.subject, "bold")]
        concerns = [concern for concern in concerns if concern.path in paths]
    lines.append(plain(", ".join(filter(None, facts)), "dim"))
    if step and task.subject:
        lines.append(plain(f"For: {task.subject}", "dim"))
    lines += [_concern_line(concern, with_point=step is None) for concern in concerns]
    if step and step.question and step.question.ran:
        lines += [plain(f"Asked, and run: {message}") for _, message in step.question.reasons]
    lines += _author_lines(content, level, paths or entry.changes)
    if not paths:
        others = [
            *repository_lines(entry.repositories, folder),
            *database_lines(entry.databases, _MAX_NAMED),
        ]
        lines += [plain(line.removeprefix("  ")) for line in others]
        if not entry.changes:
            lines.append(Text("No file was changed.", "dim"))
    return [*lines, Text()]


def _text_lines(text: str) -> list[Text]:
    """Returns the first lines of a prompt or a command in bold, and a count of the rest."""
    lines = text.strip().expandtabs(4).splitlines()
    shown_lines = [plain(line, "bold") for line in lines[:_MAX_TEXT_LINES]]
    if rest := lines[_MAX_TEXT_LINES:]:
        shown_lines.append(Text(f"and {counted(len(rest), 'more line')}", "dim"))
    return shown_lines


def _concern_line(concern: Concern, *, with_point: bool = False) -> Text:
    line = Text.assemble((f"! {concern.kind.label}: ", style_of(concern.kind)), plain(concern.text))
    if with_point:
        line.append(f" ({concern.point})", "dim")
    return line


def _author_lines(content: TaskContent, level: Level, paths: Iterable[str]) -> list[Text]:
    """Returns the lines on those of the files in which somebody other than the agent may have had a hand."""
    entry, folder = content.entry_at(level), content.task.project.folder
    edited = {path for path, _ in entry.overwritten}
    left_out, doubtful, intertwined = [], [], []
    for path in paths:
        if content.leaves_out_lines(level, path):
            left_out.append(path)
            own_steps = [level] if level else content.levels_of(path)
            if any(content.changes(step)[path].author != authors.AGENT for step in own_steps):
                doubtful.append(path)
        elif may_be_users(entry.changes[path]):
            doubtful.append(path)
        if path in edited and not content.leaves_out_lines(level, path):
            intertwined.append(path)
    lines = []
    if doubtful:
        text = f"Not proven to be the agent's: {_names(doubtful, folder)}"
        lines.append(Text.assemble((f"{MAY_BE_YOURS} ", "magenta"), plain(text)))
    if left_out:
        lines.append(plain(f"Others' edits in between are left out: {_names(left_out, folder)}"))
    if intertwined:
        lines.append(
            plain(f"Edited between the steps, whose own diffs lack that: {_names(intertwined, folder)}")
        )
    return lines


def _names(paths: list[str], folder: str) -> str:
    """Returns the first few paths as they are shown from `folder`, and how many more there are."""
    names = ", ".join(shown(path, folder) for path in paths[:_MAX_NAMED])
    if rest := paths[_MAX_NAMED:]:
        names += f" and {len(rest):,} more"
    return names
