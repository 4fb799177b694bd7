"""Writes an audit's result as text for a terminal."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import NamedTuple

from guard.display import printable, shortened
from guard.rules import RULES
from guard.settings.files import user_file
from tracker.audit.groups import CallGroup
from tracker.audit.tally import Tally
from tracker.hosts import registry
from tracker.hosts.transcript import MAX_LINE_BYTES

_MAX_FOLDERS = 10
_MAX_FILES = 3
_INDENT = " " * 10


class AuditLine(NamedTuple):
    """A line of the audit's text has a `tone`, which is `plain`, `strong` or `faint`."""

    text: str = ""
    tone: str = "plain"


def lines(tally: Tally, searched: list[str], width: int) -> Iterator[AuditLine]:
    """Yields the audit's result as printable lines, with a blank one between its sections.

    `searched` has the paths that were looked in. Only examples and lists are cut to `width`.
    """
    if tally.calls:
        sections = [_scope(tally), _folders(tally, width), _rules(tally, width), _questions(tally)]
    else:
        sections = [_nothing_found(tally, searched)]
    sections += [_skipped(tally), _next_step()]
    for index, section in enumerate(filter(None, map(list, sections))):
        if index:
            yield AuditLine()
        yield from (AuditLine(printable(line.text), line.tone) for line in section)


def _nothing_found(tally: Tally, searched: list[str]) -> Iterator[AuditLine]:
    """Yields the lines that say that the audit has found no call, and where it looked."""
    # Transcripts without calls are not called harmless, since their host may have changed its format.
    read = tally.transcripts.total()
    found = f"No command or file edit in {_count(read, 'transcript')}" if read else "No transcripts to audit"
    yield AuditLine(f"{found}. Ringfence looked in:", "strong")
    yield from (AuditLine(f"  {_from_home(path)}") for path in searched)
    yield AuditLine("If yours are elsewhere, name a file or a folder: ringfence audit PATH")


def _scope(tally: Tally) -> Iterator[AuditLine]:
    """Yields the lines that say how many calls were replayed, and from which hosts' transcripts."""
    commands, edits = _count(tally.commands, "command"), _count(tally.edits, "file edit")
    calls = f"{commands} and {edits}"
    if tally.served_calls:
        calls = f"{commands}, {edits} and {_count(tally.served_calls, 'MCP call')}"
    known = registry.hosts()
    hosts = ", ".join(f"{known[host].title} {count:,}" for host, count in tally.transcripts.most_common())
    yield AuditLine(f"Replayed {calls}, without running any.", "strong")
    yield AuditLine(f"They come from {_count(tally.transcripts.total(), 'transcript')}: {hosts}.")
    yield AuditLine("This is what the calls would change. Some may have been denied, or have failed.")


def _folders(tally: Tally, width: int) -> Iterator[AuditLine]:
    """Yields the section on changes outside the project: the busiest folders, each with an example."""
    if not tally.outside:
        yield AuditLine("No call names a change outside its project and the allowed folders.", "strong")
        return
    yield AuditLine(f"Outside the project: {_count(tally.outside, 'call')}, by folder", "strong")
    groups = tally.folders.largest_first()
    for group in groups[:_MAX_FOLDERS]:
        yield from _group(group, "", width)
    if rest := groups[_MAX_FOLDERS:]:
        more = _count(len(rest), "more folder")
        if tally.folders.unlisted:
            more = f"over {more}"
        yield AuditLine(f"{_INDENT}and {more}: see --json")
    # A single change to keys or settings matters more than its place in the list says.
    hidden = [group.name for group in rest if group.name.startswith("~/.") and "/.cache" not in group.name]
    if hidden:
        yield AuditLine(shortened(f"{_INDENT}Among them: {', '.join(hidden)}", width))


def _rules(tally: Tally, width: int) -> Iterator[AuditLine]:
    """Yields the section that lists the rules which have fired, commonest first, each with an example."""
    for index, group in enumerate(tally.rules.largest_first()):
        if not index:
            yield AuditLine("What the guard noticed, by rule", "strong")
        yield from _group(group, f": {RULES[group.name].summary}", width)


def _group(group: CallGroup, note: str, width: int) -> Iterator[AuditLine]:
    """Yields two lines for a group: its count, its name and the `note`, and then its example."""
    yield AuditLine(f"{group.calls:8,}  {group.name}{note}")
    yield AuditLine(shortened(printable(f"{_INDENT}  {group.example.call}"), width), "faint")


def _questions(tally: Tally) -> Iterator[AuditLine]:
    """Yields the section on how often the guard would have asked, and which settings would ask less."""
    asked, calls = tally.verdicts["ask"], tally.calls.total()
    how_often = f"would have asked about {_share(asked, calls)}" if asked else "would never have asked"
    yield AuditLine(f"The guard {how_often}.", "strong")
    for verdict, done in (("block", "blocked"), ("warn", "only warned about")):
        if tally.verdicts[verdict]:
            yield AuditLine(f"It would have {done} {_count(tally.verdicts[verdict], 'call')}.")
    if tally.undoable:
        left = _count(asked - tally.undoable, "question")
        yield AuditLine(
            f"The setting `undoable: allow` would have spared {tally.undoable:,} and left {left},"
        )
        yield AuditLine("if all could have been saved first. To have it: ringfence install --allow-undoable")
    if folders := tally.suggestion.folders():
        quieted = tally.suggestion.questions_quieted()
        left = _count(asked - quieted, "question")
        yield AuditLine(
            f"Temp and cache folders alone account for {quieted:,}. Allowing them would leave {left}."
        )
        yield AuditLine(f"To do that, add this to {_from_home(user_file())}:")
        yield AuditLine()
        yield AuditLine(f"  {json.dumps({'taskTracker': {'allowWrite': folders}})}")


def _skipped(tally: Tally) -> Iterator[AuditLine]:
    """Yields the section on the lines, calls and files that the audit could not use, if there are any."""
    counts = (
        (tally.damaged_lines, "damaged line", ""),
        (tally.long_lines, "line", f" over {MAX_LINE_BYTES >> 20} MiB"),
        (tally.incomplete_calls, "call", " with no usable command or path"),
        (tally.unreadable_files, "unreadable file", ""),
    )
    if parts := [_count(number, noun) + rest for number, noun, rest in counts if number]:
        yield AuditLine(f"Skipped {', '.join(parts)}.")
    for path, reason in tally.first_unreadable[:_MAX_FILES]:
        yield AuditLine(f"  {_from_home(path)}: {reason}", "faint")


def _next_step() -> Iterator[AuditLine]:
    yield AuditLine("To guard your agents from now on, run: ringfence install", "strong")


def _count(number: int, noun: str) -> str:
    """Returns the number with its noun, as in "1 call" or "2,000 calls"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _share(part: int, whole: int) -> str:
    """Returns a share of the calls in words, as in "3 of 200 calls (1.5%)"."""
    percent = f"{part / whole:.1%}" if part * 1000 >= whole else "under 0.1%"
    return f"{part:,} of {_count(whole, 'call')} ({percent})"


def _from_home(path: str) -> str:
    """Returns the path with `~` for the home folder, if it lies in there."""
    home = os.path.expanduser("~")
    if not path.startswith(home + os.sep):
        return path
    return "~" + path.removeprefix(home).replace(os.sep, "/")
