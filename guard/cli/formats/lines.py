"""Writes the formats with one record a line: `json` and `gcc`."""

from __future__ import annotations

import json
from collections.abc import Iterator

from guard.cli.checker import Result
from guard.display import printable

# The severities that compilers and SARIF share. What fails the check is an error.
LEVELS = {"warn": "warning", "ask": "error", "block": "error"}


def json_lines(result: Result) -> Iterator[str]:
    named = {} if result.file is None else {"file": result.file}
    yield json.dumps(named | result.report.to_dict())


def gcc_lines(result: Result) -> Iterator[str]:
    """Yields a line for each finding in the form of a compiler's messages, which editors can jump to."""
    for finding in result.report.findings:
        if level := LEVELS.get(finding.verdict):
            place = f"{result.file or '-'}:{finding.line}:{finding.column}"
            yield printable(f"{place}: {level}: {finding.message} [{finding.rule}]")
