"""`ringfence show`: one entry of the log, step by step."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import click

from guard.cli.console import say
from guard.display import printable
from tracker.checkpoints import LineCounter, LogEntry, Point, Question, entry_at, latest, only_step, total_of
from tracker.cli.checkpoints.entry_views import (
    change_document,
    change_lines,
    closing_lines,
    counted,
    entry_document,
    heading,
    time_stamp,
)
from tracker.cli.checkpoints.log_arguments import PointType, current_project

_MAX_FILES = 20
_MAX_COMMAND_LINES = 8
_INDENT = " " * 5


@click.command(short_help="Show a task step by step: each command, and the files it changed.")
@click.argument("point", metavar="[N | N.M]", required=False, type=PointType())
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with every file.")
def show(point: Point | None, as_json: bool) -> None:
    """Show the entry N, by default the latest: its prompt, its steps, and what the guard asked or refused.

    A step is one call that changed something, and N.M is the Mth step of entry N. Name one to see all of its
    command and files.
    """
    project = current_project()
    point = point or latest(project, "show")
    entry = entry_at(project, Point(point.entry))
    numbers = range(1, len(entry.steps) + 1) if point.step is None else [point.step]
    steps = {f"{entry.id}.{number}": only_step(entry, number) for number in numbers}
    questions = entry.questions if point.step is None else ()
    with LineCounter(project) as counter:
        if as_json:
            document = entry_document(entry, counter.counts(entry.changes))
            document["steps"] = [_step_document(name, step, counter) for name, step in steps.items()]
            say(json.dumps(document | {"questions": list(map(_question_document, questions))}, indent=2))
            return
        view = _View(counter, project.root, is_short=point.step is None)
        for line in view.lines(entry, steps, questions):
            say(printable(line))


class _View:
    def __init__(self, counter: LineCounter, root: str, *, is_short: bool) -> None:
        self._counter = counter
        self._root = root
        self._is_short = is_short

    def lines(
        self, entry: LogEntry, steps: dict[str, LogEntry], questions: tuple[Question, ...]
    ) -> Iterator[str]:
        counts = self._counter.counts(entry.changes)
        yield heading(entry, counts)
        yield from (f"   {line}" for line in _text_lines(entry.prompt))
        if not steps:
            yield from (f"   {line}" for line in change_lines(entry, counts, self._root, None))
        events = [(step.steps[0].ended, self._step_lines(name, step)) for name, step in steps.items()]
        events += [(question.time, self._question_lines(question)) for question in questions]
        for _, lines in sorted(events, key=lambda event: event[0]):
            yield from ("", *lines)
        if closing := closing_lines(entry, self._root):
            yield from ("", *closing)
        if steps:
            yield ""
            yield "Hint: `ringfence diff N.M` shows a step, and `ringfence undo N.M` takes it back."
            yield "      `ringfence restore PATH --from N.M` brings a file back as it was after a step."

    def _step_lines(self, name: str, step: LogEntry) -> Iterator[str]:
        counts = self._counter.counts(step.changes)
        yield f"{name}  {datetime.fromtimestamp(step.time):%H:%M:%S}  {total_of(counts.values())}"
        yield from self._command_lines(step.steps[0].command)
        limit = _MAX_FILES if self._is_short else None
        yield from (f"   {line}" for line in change_lines(step, counts, self._root, limit))
        if step.carried:
            yield f"   git brought another version of {counted(len(step.carried), 'file')}"

    def _question_lines(self, question: Question) -> Iterator[str]:
        outcome = {"refused": "Refused", "approved": "Asked, and run", "not run": "Asked, and not run"}
        yield f"{outcome[_outcome(question)]}  {datetime.fromtimestamp(question.time / 1e9):%H:%M:%S}"
        yield from self._command_lines(question.command)
        yield from (f"{_INDENT}{message} [{rule}]" for rule, message in question.reasons)

    def _command_lines(self, command: str) -> list[str]:
        lines = _text_lines(command)
        if self._is_short and len(lines) > _MAX_COMMAND_LINES + 1:
            lines[_MAX_COMMAND_LINES:] = [f"(and {len(lines) - _MAX_COMMAND_LINES} more lines)"]
        return [f"{_INDENT if at else '   > '}{line}" for at, line in enumerate(lines)]


def _text_lines(text: str) -> list[str]:
    return text.strip().expandtabs(4).splitlines()


def _outcome(question: Question) -> str:
    return "refused" if question.verdict == "block" else "approved" if question.ran else "not run"


def _step_document(name: str, step: LogEntry, counter: LineCounter) -> dict[str, Any]:
    own = {"id": name, "time": time_stamp(step.time), "command": step.steps[0].command}
    return own | change_document(step, counter.counts(step.changes))


def _question_document(question: Question) -> dict[str, Any]:
    return {
        "time": time_stamp(question.time / 1e9),
        "command": question.command,
        "verdict": question.verdict,
        "outcome": _outcome(question),
        "findings": [{"rule": rule, "message": message} for rule, message in question.reasons],
    }
