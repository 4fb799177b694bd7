"""Writes and reads anchors: the lines of a task commit that say where each nested repository stood."""

from __future__ import annotations

import json
import re

from tracker.base.paths import joined, relative

_LINE = re.compile(r"Nested: (.+)@([0-9a-f]{7,64})")


def with_anchors(message: str, top: str, heads: dict[str, str]) -> str:
    """Returns the message with a line `Nested: PATH@COMMIT` added for each nested repository in `heads`."""
    lines = [f"Nested: {_quoted(relative(nested, top))}@{head}" for nested, head in sorted(heads.items())]
    return "\n".join([message, "", *lines]) if lines else message


def anchors_in(message: str, top: str) -> dict[str, str]:
    """Returns the commit of each nested repository that the message's `Nested:` lines name, by its path."""
    lines_after_subject = message.split("\n")[1:]
    anchors = filter(None, map(_LINE.fullmatch, lines_after_subject))
    return {joined(top, _unquoted(anchor[1])): anchor[2] for anchor in anchors}


def _quoted(name: str) -> str:
    """Returns the name as it is, or as a JSON string if it is not printable or starts with a quote."""
    return name if name.isprintable() and not name.startswith('"') else json.dumps(name)


def _unquoted(name: str) -> str:
    """Returns the name with its JSON quoting removed, if it has any that is valid."""
    try:
        return str(json.loads(name)) if name.startswith('"') else name
    except ValueError:
        return name
