"""Reads the files in which a project names its packages and registries."""

from __future__ import annotations

import tomllib
from typing import Any

from guard.analysis.call import ProgramCall
from guard.analysis.script_files import text_at
from guard.analysis.streams import INHERITED_TEXT
from guard.analysis.values import INHERITED, without_marks
from guard.lookup import value_at


def text_in(call: ProgramCall, path: str) -> str:
    """Returns what is on the disk, followed by what the command itself has written there."""
    found = text_at(call, path)
    text = without_marks(found[1]) if found else ""
    written = call.read(path)
    if written is not INHERITED_TEXT and len(written.texts) == 1:
        text += "\n" + written.texts[0].removeprefix(INHERITED)
    return text


def toml_in(call: ProgramCall, path: str) -> dict[str, Any]:
    """Returns the content of a TOML file, or an empty table if it is missing or broken."""
    text = text_in(call, path)
    if not text:
        return {}
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}


def text_field(table: object, *keys: str) -> str:
    """Returns the text below those keys of nested tables, or "" if there is none."""
    value = value_at(table, *keys)
    return without_marks(value) if isinstance(value, str) else ""
