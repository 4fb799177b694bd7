"""Applies `# ringfence: disable=RULE` comments, which only a script file may use."""

from __future__ import annotations

import re
from bisect import bisect_left
from typing import TypeAlias

from grammar.bash import nodes as bash
from grammar.node import Node
from grammar.powershell import nodes as powershell
from guard.report import Finding, Report

Script: TypeAlias = bash.Script | powershell.Script

_DIRECTIVE = re.compile(r"#\s*ringfence:\s*disable\s*=\s*([\w-]+(?:\s*,\s*[\w-]+)*)")


def without_disabled(report: Report, tree: Script) -> Report:
    """Returns the report without the findings that the script's own comments disable."""
    disabled = _disabled_lines(tree)

    def is_disabled(finding: Finding) -> bool:
        return any(finding.rule in rules and first <= finding.line <= last for rules, first, last in disabled)

    findings = [finding for finding in report.findings if not is_disabled(finding)]
    return Report(
        report.parsed,
        report.read_only,
        report.opaque,
        report.effects,
        findings,
        report.detaches,
        report.traits,
        report.outward,
        report.databases,
    )


def _disabled_lines(tree: Script) -> list[tuple[list[str], int, int]]:
    """Returns, for each `disable` comment, its rules and the first and last line that it covers.

    A comment covers the file if no command precedes it, and otherwise the command beside or below it.
    """
    commands = [node for node in tree.walk() if isinstance(node, bash.Command | powershell.Statement)]
    starts = sorted({command.start: command for command in reversed(commands)}.items())
    by_first_line = {command.line: command for _, command in reversed(starts)}
    by_last_line = {_last_line(command): command for _, command in reversed(starts)}
    disabled: list[tuple[list[str], int, int]] = []
    for comment in tree.comments:
        match = _DIRECTIVE.match(comment.text)
        if not match or not starts:
            continue
        source, offset, _ = comment.span
        code_before = source.text[offset - comment.column + 1 : offset]
        following = bisect_left(starts, comment.start, key=lambda item: item[0])
        if following == 0:
            covered: Node | None = tree
        elif code_before.strip():
            covered = by_first_line.get(comment.line) or by_last_line.get(comment.line)
        else:
            covered = starts[following][1] if following < len(starts) else None
        if covered is not None:
            last_line = max(map(_last_line, covered.walk()))
            disabled.append(([rule.strip() for rule in match[1].split(",")], covered.line, last_line))
    return disabled


def _last_line(node: Node) -> int:
    """Returns the number of the line on which a node's text ends."""
    source, start, end = node.span
    return source.locate(max(start, end - 1))[0]
