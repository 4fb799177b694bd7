"""`ringfence show`: prints one entry of the log, step by step."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import click

from guard.cli.console import say
from guard.display import counted, printable
from tracker.checkpoints import (
    LineCounter,
    LogEntry,
    Point,
    Question,
    Result,
    all_secrets,
    entry_at,
    latest,
    not_undone_lines,
    only_step,
    own_changes,
    remainders_of,
    total_of,
)
from tracker.cli.checkpoints.entry_views import (
    change_document,
    change_lines,
    closing_lines,
    entry_document,
    heading,
    project_document,
    time_stamp,
)
from tracker.cli.checkpoints.log_arguments import (
    PointType,
    aimed,
    current_project,
    project_option,
)
from tracker.cli.checkpoints.other_logs import note_other_logs

_MAX_FILES = 20
_MAX_COMMAND_LINES = 8
_INDENT = " " * 5
_QUESTION_OUTCOMES = {"refused": "Refused", "approved": "Asked, and run", "not run": "Asked, and not run"}
_CALL_OUTCOMES = {
    "refused": "Refused",
    "interrupted": "Interrupted",
    "background": "In the background",
    "unreported": "No end was reported",
}


@click.command(short_help="Show a task step by step: each command, and the files it changed.")
@click.argument("point", metavar="[N | N.M]", required=False, type=PointType())
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with every file.")
@project_option
def show(point: Point | None, as_json: bool) -> None:
    """Show the entry N, by default the latest: its prompt, its steps, and what the guard asked or refused.

    A step is one call that may have changed something, and N.M is the Mth step of entry N. Name one to see
    all of its command and files.
    """
    project = current_project()
    note_other_logs(project, point)
    point = point or latest(project, "show")
    entry = entry_at(project, Point(point.entry))
    entry = entry.masked(all_secrets(project, entry.versions()))
    numbers = range(1, len(entry.steps) + 1) if point.step is None else [point.step]
    steps = {f"{entry.id}.{number}": only_step(entry, number) for number in numbers}
    questions = entry.questions if point.step is None else ()
    remainders = remainders_of(entry_at(project, point), project.root)
    with LineCounter(project) as counter:
        if as_json:
            document = entry_document(entry, counter.counts(own_changes(entry))) | project_document(project)
            document["steps"] = [_step_document(name, step, counter) for name, step in steps.items()]
            document["not_undone"] = [remainder.text for remainder in remainders]
            say(json.dumps(document | {"questions": list(map(_question_document, questions))}, indent=2))
            return
        view = _EntryText(counter, project.root, is_short=point.step is None)
        for line in view.lines(entry, steps, questions):
            say(printable(line))
    if remainders:
        say("\n".join(["", *not_undone_lines(remainders, _MAX_FILES if point.step is None else None)]))


class _EntryText:
    """This lays an entry out as the lines of `ringfence show`.

    `is_short` cuts long commands and lists of files.
    """

    def __init__(self, counter: LineCounter, root: str, *, is_short: bool) -> None:
        self._counter = counter
        self._root = root
        self._is_short = is_short

    def lines(
        self, entry: LogEntry, steps: dict[str, LogEntry], questions: tuple[Question, ...]
    ) -> Iterator[str]:
        """Yields the entry's heading and prompt, and then its steps and the guard's questions in the order of
        time.

        `steps` has each step to show, by its name such as "3.2".
        """
        counts = self._counter.counts(own_changes(entry))
        yield heading(entry, counts)
        yield from (f"   {line}" for line in _text_lines(entry.prompt))
        if not steps:
            changed = change_lines(entry, counts, self._root, None, with_tables=True)
            yield from (f"   {line}" for line in changed)
        asked = {question.call: question for question in questions}
        events = [(step.steps[0].ended, self._step_lines(name, step, asked)) for name, step in steps.items()]
        # A call that the guard has stopped may have no step.
        with_step = {step.call for step in entry.steps if step.call}
        for question in questions:
            if question.call not in with_step:
                events.append((question.time, self._question_lines(question)))
        for _, lines in sorted(events, key=lambda event: event[0]):
            yield from ("", *lines)
        if closing := closing_lines(entry, self._root):
            yield from ("", *closing)
        if steps:
            yield ""
            yield aimed("Hint: `ringfence diff N.M` shows a step, and `ringfence undo N.M` takes it back.")
            advice = "`ringfence restore PATH --from N.M` brings a file back as it was after a step."
            yield aimed(f"      {advice}")

    def _step_lines(self, name: str, step: LogEntry, asked: dict[str, Question]) -> Iterator[str]:
        """Yields one step's heading, its command, what the guard asked about it, and its files.

        `asked` is by call.
        """
        counts = self._counter.counts(step.changes)
        call = step.steps[0]
        question = asked.get(call.call) if call.call else None
        facts = [name, f"{datetime.fromtimestamp(step.time):%H:%M:%S}", str(total_of(counts.values()))]
        yield "  ".join(filter(None, (*facts, _ending_of(call, question))))
        yield from self._command_lines(call.command)
        if question:
            yield from (f"{_INDENT}{message} [{rule}]" for rule, message in question.reasons)
        limit = _MAX_FILES if self._is_short else None
        changed = change_lines(step, counts, self._root, limit, with_tables=True)
        yield from (f"   {line}" for line in changed)
        if step.carried:
            yield f"   git brought another version of {counted(len(step.carried), 'file')}"

    def _question_lines(self, question: Question) -> Iterator[str]:
        """Yields the lines on a call that the guard stopped, and that has no step: its outcome, command and
        reasons.
        """
        when = datetime.fromtimestamp(question.time / 1e9)
        yield f"{_QUESTION_OUTCOMES[_outcome(question)]}  {when:%H:%M:%S}"
        yield from self._command_lines(question.command)
        yield from (f"{_INDENT}{message} [{rule}]" for rule, message in question.reasons)

    def _command_lines(self, command: str) -> list[str]:
        """Returns the command's lines, indented, with `>` before the first.

        In the short form, a long one is cut.
        """
        lines = _text_lines(command)
        if self._is_short and len(lines) > _MAX_COMMAND_LINES + 1:
            lines[_MAX_COMMAND_LINES:] = [f"(and {len(lines) - _MAX_COMMAND_LINES} more lines)"]
        return [f"{'   > ' if index == 0 else _INDENT}{line}" for index, line in enumerate(lines)]


def _text_lines(text: str) -> list[str]:
    return text.strip().expandtabs(4).splitlines()


def _ending_of(call: Result, question: Question | None) -> str:
    """Returns how the call ended: its exit status, and whether it was asked about, refused or cut short.

    It may be empty.
    """
    status = f"exit status {call.exit_status}" if call.exit_status is not None else ""
    remark = _QUESTION_OUTCOMES[_outcome(question)] if question else _CALL_OUTCOMES.get(call.outcome, "")
    return "  ".join(filter(None, (status, remark)))


def _outcome(question: Question) -> str:
    """Returns what became of a call that the guard stopped: "refused", "approved" or "not run"."""
    if question.verdict == "block":
        return "refused"
    return "approved" if question.ran else "not run"


def _step_document(name: str, step: LogEntry, counter: LineCounter) -> dict[str, Any]:
    """Returns one step as `show --json` prints it. `step` is the entry as if that step were all of it."""
    call = step.steps[0]
    facts = {
        "id": name,
        "time": time_stamp(step.time),
        "command": call.command,
        "outcome": call.outcome,
        "exit_status": call.exit_status,
        "outward": [act._asdict() for act in call.outward],
    }
    return facts | change_document(step, counter.counts(step.changes))


def _question_document(question: Question) -> dict[str, Any]:
    """Returns a call that the guard stopped, as `show --json` prints it."""
    return {
        "time": time_stamp(question.time / 1e9),
        "command": question.command,
        "verdict": question.verdict,
        "outcome": _outcome(question),
        "findings": [{"rule": rule, "message": message} for rule, message in question.reasons],
    }
