"""The lines of a task commit that say at which commit each nested repository stood."""

from __future__ import annotations

import json
import re

from tracker.base.paths import joined, relative

_LINE = re.compile(r"Nested: (.+)@([0-9a-f]{7,64})")


def with_anchors(message: str, top: str, heads: dict[str, str]) -> str:
    lines = [f"Nested: {_spelled(relative(nested, top))}@{head}" for nested, head in sorted(heads.items())]
    return "\n".join([message, "", *lines]) if lines else message


def anchors_in(message: str, top: str) -> dict[str, str]:
    found = filter(None, map(_LINE.fullmatch, message.split("\n")[1:]))
    return {joined(top, _meant(line[1])): line[2] for line in found}


def _spelled(name: str) -> str:
    return name if name.isprintable() and not name.startswith('"') else json.dumps(name)


def _meant(name: str) -> str:
    try:
        return str(json.loads(name)) if name.startswith('"') else name
    except ValueError:
        return name
