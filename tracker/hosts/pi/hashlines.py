"""Finds the file that an edit of the extension pi-hashline-edit-pro lands on.

Its tools show each line as `anchor│text`, and an edit names only anchors. An anchor belongs to one file, so
the results that pass by tell where a later edit will go.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from tracker.hosts.pi.paths import resolved

_RANGE = ("remove_from", "remove_to", "replace_from", "replace_to")
# For each tool, the arguments that hold an anchor in a file that it changes.
_EDITING_FIELDS = {
    "replace": _RANGE,
    "replace_match": _RANGE,
    "insert": ("anchor",),
    "copy": ("insert_after",),
    "move": ("source_from", "source_to", "insert_after"),
}
_ROW = re.compile(r"(?:\s*\d+\s*:?\s*│\s*)?[+ ]?(\w{3,8})│")
_HEADING = re.compile(r"=== (.+?)(?: \(.*\) — .*)? ===")
_ARGUMENT = re.compile(r"(?:\s*\d+\s*:?\s*│)?[-+\s]*(\w+)")


def anchors_in(tool: str, arguments: Mapping[str, Any]) -> list[str]:
    """Returns the line anchors by which a tool's arguments name places in the files that it changes."""
    values = (arguments.get(field) for field in _EDITING_FIELDS.get(tool, ()))
    # The model may paste a whole row, which the tools accept.
    return [match[1] for value in values if isinstance(value, str) and (match := _ARGUMENT.match(value))]


class Anchors:
    """Anchors remembers the file of each line anchor that a tool's result has shown."""

    def __init__(self) -> None:
        self._files: dict[str, str] = {}

    def learn(self, text: str, file: str | None, cwd: str) -> None:
        """Notes the file of each `anchor│text` row in a tool's result.

        The rows are from `file`, until a heading names another. If the file is not known, their anchors are
        forgotten.
        """
        if "│" not in text:
            return
        for line in text.split("\n"):
            if heading := _HEADING.fullmatch(line):
                file = resolved(heading[1], cwd)
            elif row := _ROW.match(line):
                if file is None:
                    self._files.pop(row[1], None)
                else:
                    self._files[row[1]] = file

    def files_of(self, anchors: list[str]) -> list[str] | None:
        """Returns the files that the anchors belong to, or None if any of them has not been seen."""
        if not all(anchor in self._files for anchor in anchors):
            return None
        return list(dict.fromkeys(self._files[anchor] for anchor in anchors))
