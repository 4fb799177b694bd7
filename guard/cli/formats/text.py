"""Writes the format for people."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import click

from guard.cli.checker import Result
from guard.cli.excerpt import excerpt
from guard.display import printable
from guard.masking import starred
from guard.report import Effect, Finding, Report
from guard.rules import RULES_WITH_TARGETS

_COLOURS = {"allow": "green", "warn": "yellow", "ask": "red", "block": "magenta"}
_OPAQUE_IN_SUMMARY = 5


class TextFormat(NamedTuple):
    """This format shows each finding under its line of source, `width` cells wide, and then a summary."""

    explain: bool
    colour: bool
    width: int
    encoding: str

    def lines(self, result: Result) -> Iterator[str]:
        """Yields the lines for one result: its findings, the explanation if asked for, and last the
        verdict.
        """
        source = [] if result.text is None else result.text.split("\n")
        shown = [finding for finding in result.report.findings if self.explain or finding.verdict != "allow"]
        for finding in sorted(shown, key=lambda finding: (finding.line, finding.column)):
            yield from self._finding(finding, source, result)
            yield ""
        if self.explain:
            yield from self._explanation(result)
        verdict = result.report.verdict
        name = "" if result.file is None else self._paint(f"{result.file}: ", bold=True)
        summary = printable(_summary(result))
        yield f"{name}{self._paint(verdict, fg=_COLOURS[verdict], bold=True)}: {summary}"

    def _finding(self, finding: Finding, source: list[str], result: Result) -> Iterator[str]:
        """Yields the lines for one finding: its message, the source with the place marked, and the hint."""
        colour = _COLOURS[finding.verdict]
        place = "" if result.file is None else f"{result.file}:{finding.line}:{finding.column}: "
        title = self._paint(f"{finding.verdict}[{finding.rule}]", fg=colour, bold=True)
        yield f"{self._paint(place, bold=True)}{title}: {printable(finding.message)}"
        if 1 <= finding.line <= len(source):
            line = source[finding.line - 1]
            line = _without_secrets(line) if finding.rule in RULES_WITH_TARGETS else line
            end = finding.end_column - 1 if finding.end_line <= finding.line else len(line)
            gutter = f"{finding.line:>4} | "
            shown = excerpt(line, finding.column - 1, end, self.width - len(gutter), self.encoding)
            mark = f"{'^' * shown.length} {finding.path or ''}".rstrip()
            yield self._paint(gutter, dim=True) + shown.text
            margin = self._paint("| ".rjust(len(gutter)), dim=True)
            yield margin + " " * shown.indent + self._paint(mark, fg=colour)
        for script_line in finding.via:
            label = self._paint(f"{script_line.file}:{script_line.line}:", bold=True)
            yield f"  {label} {printable(script_line.code)}"
        if finding.remedy:
            yield f"  {self._paint('Hint:', fg='cyan')} {printable(finding.remedy)}"
        if self.explain:
            yield f"  {self._paint('Setting:', fg='cyan')} {printable(_setting(finding, result))}"

    def _explanation(self, result: Result) -> Iterator[str]:
        """Yields the tables of `--explain`: the effects, outward acts, opaque programs and settings."""
        sections = {
            "Effects": [_effect(effect) for effect in result.report.effects],
            "Outward": [[act.program, act.kind, act.target or "?"] for act in result.report.outward],
            "Opaque": [[program] for program in result.report.opaque],
            "Settings": [[key, f"from {file}"] for key, file in result.settings.sources.items()],
        }
        for title, rows in sections.items():
            if rows:
                yield self._paint(f"{title}:", bold=True)
                yield from _table(rows)
                yield ""

    def _paint(self, text: str, **style: Any) -> str:
        """Returns the text made printable, and in the given style if colours are on."""
        return click.style(printable(text), **style) if self.colour and text else printable(text)


@lru_cache(maxsize=1)
def _without_secrets(line: str) -> str:
    """Returns the line with stars over its secrets. It is cached, as one long line can have many findings."""
    return starred(line)


def _summary(result: Result) -> str:
    """Returns the words after the verdict on the last line: the outcome, and the programs that are opaque."""
    report = result.report
    if not result.settings.policy.guard:
        return f"the guard is switched off in {result.settings.sources['guard']}"
    if not report.opaque:
        return _outcome(report)
    names = ", ".join(report.opaque[:_OPAQUE_IN_SUMMARY])
    more = len(report.opaque) - _OPAQUE_IN_SUMMARY
    return f"{_outcome(report)}; cannot see into {names}" + (f" and {more} more" if more > 0 else "")


def _outcome(report: Report) -> str:
    """Returns a few words for a report, such as `2 findings` or `read-only`."""
    count = sum(finding.verdict != "allow" for finding in report.findings)
    if count:
        return "1 finding" if count == 1 else f"{count} findings"
    if not report.parsed:
        return "not analysed"
    return "read-only" if report.read_only else "no findings"


def _setting(finding: Finding, result: Result) -> str:
    """Returns the name of the setting that gave a finding its verdict, and where that was set."""
    if finding.setting == "default":
        return f"rules.{finding.rule} (default)"
    source = result.settings.sources.get(finding.setting)
    return f"{finding.setting} (default)" if source is None else f"{finding.setting} from {source}"


def _effect(effect: Effect) -> list[str]:
    """Returns the cells of an effect's row in a table: position, program, action, scope and target."""
    notes = ["recursive" if effect.recursive else "", f"free: {effect.freed_by}" if effect.freed_by else ""]
    remark = ", ".join(filter(None, notes))
    target = (effect.path or effect.target or "?") + (f" ({remark})" if remark else "")
    return [
        f"{effect.line}:{effect.column}",
        effect.program or "(shell)",
        effect.action,
        effect.scope,
        target,
    ]


def _table(rows: list[list[str]]) -> Iterator[str]:
    """Yields the rows as indented lines with their columns lined up."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  " + "  ".join([*map(str.ljust, row[:-1], widths), row[-1]])
