"""Reads JSON Lines of commands, one line in memory at a time."""

from __future__ import annotations

import json
from collections.abc import Iterator
from string import whitespace
from typing import Any, BinaryIO

from grammar.text import text_of

SHELLS = ("bash", "zsh", "bash-or-zsh", "powershell")
CONTEXT_KEYS = ("shell", "root", "cwd", "home")

# A command of 1 MiB, the most that is analysed, takes up to six times that as JSON.
_MAX_LINE_BYTES = 8 * 1024 * 1024


def numbered_lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yields each line that is not blank, with its number.

    One that is too long is cut to a length that `parse_row` refuses.
    """
    number = 0
    while line := file.readline(_MAX_LINE_BYTES + 1):
        number += 1
        rest = line
        while len(rest) > _MAX_LINE_BYTES and not rest.endswith(b"\n"):
            rest = file.readline(_MAX_LINE_BYTES + 1)
        if len(line) > _MAX_LINE_BYTES or text_of(line, "replace").strip(whitespace):
            yield number, line


def parse_row(line: bytes) -> dict[str, Any]:
    """Returns the JSON object on a line.

    Raises ValueError, with the fault, unless that is a command or an MCP call.
    """
    if len(line) > _MAX_LINE_BYTES:
        raise ValueError("longer than 8 MiB")
    try:
        row = json.loads(text_of(line).rstrip("\r\n"))
    except UnicodeDecodeError as error:
        raise ValueError("not UTF-8 text") from error
    except json.JSONDecodeError as error:
        raise ValueError(
            f"not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}"
        ) from error
    except (RecursionError, ValueError) as error:
        raise ValueError("JSON that is nested too deeply or has a number that is too long") from error
    if not isinstance(row, dict):
        raise ValueError('not a JSON object, such as {"command": "ls"}')
    subject = "tool_name" if is_tool_call(row) else "command"
    if subject not in row:
        raise ValueError('"command" is missing')
    if not isinstance(row[subject], str):
        raise ValueError(f'"{subject}" must be a string')
    if is_tool_call(row) and not row["tool_name"].startswith("mcp__"):
        raise ValueError('"tool_name" must have the form mcp__SERVER__TOOL')
    for key in CONTEXT_KEYS:
        if not isinstance(row.get(key), str | None):
            raise ValueError(f'"{key}" must be a string')
    if row.get("shell") not in (None, *SHELLS):
        raise ValueError(f'"shell" must be one of {", ".join(SHELLS)}, not "{row["shell"][:60]}"')
    return row


def is_tool_call(row: dict[str, Any]) -> bool:
    """Says whether a row has an MCP call, in `tool_name` and `tool_input`, in place of a command."""
    return "tool_name" in row and "command" not in row


def context_of(row: dict[str, Any]) -> dict[str, str]:
    """Returns the shell and the folders that a row gives. A null is as good as no key."""
    return {key: row[key] for key in CONTEXT_KEYS if row.get(key) is not None}
