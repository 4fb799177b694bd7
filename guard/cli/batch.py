"""Carries out `--batch`, which prints one report for each line, whatever the line holds."""

from __future__ import annotations

import json

from guard.cli.checker import Checker
from guard.cli.console import open_input, say
from guard.cli.rows import context_of, is_tool_call, numbered_lines, parse_row
from guard.report import Finding, Report


def check_batch(name: str, checker: Checker) -> None:
    """Prints a JSON report for each command or MCP call in the JSON Lines file `name`, bad lines included."""
    with open_input(name) as file:
        for number, line in numbered_lines(file):
            try:
                row = parse_row(line)
                if is_tool_call(row):
                    report = checker.tool(row["tool_name"], row.get("tool_input", {}), **context_of(row))
                else:
                    report = checker.command(row["command"], **context_of(row)).report
            except ValueError as fault:
                report = _bad_line(number, fault)
            say(json.dumps(report.to_dict()))


def _bad_line(number: int, fault: ValueError) -> Report:
    """Returns the report for a batch line that cannot be used, which asks and says what is wrong."""
    # No setting lowers this verdict: the line does not even say reliably whose settings apply.
    finding = Finding(
        "unparsed",
        "ask",
        f"batch line {number}: {fault}",
        remedy='Write one JSON object a line, with "command" and optional "shell", "root", "cwd" and "home".',
    )
    return Report(parsed=False, read_only=False, opaque=[], effects=[], findings=[finding])
