"""Reads a cloud's access policy, to tell whether it lets everyone in."""

from __future__ import annotations

import json
import re
from typing import Any

from guard.analysis.call import ProgramCall
from guard.analysis.streams import INHERITED_TEXT

_MAX_BYTES = 256 * 1024
_EVERYONE_AT_GOOGLE = r"\ball(?:Authenticated)?Users\b"


def is_public(call: ProgramCall, policy: str) -> bool:
    """Tells whether an access policy of AWS or Google lets everyone in.

    `policy` is its text or names its file.
    """
    texts = [policy] if policy.lstrip().startswith("{") else _texts_in(call, policy.removeprefix("file://"))
    return any(re.search(_EVERYONE_AT_GOOGLE, text) or _allows_everyone_at_aws(text) for text in texts)


def _texts_in(call: ProgramCall, path: str) -> list[str]:
    """Returns what a file may hold: what the command has written there, or else its start on the disk."""
    written, disk = call.read(path), call.analysis.site.disk
    if written is not INHERITED_TEXT or disk is None:
        return list(written.texts)
    return [disk.start_of(call.absolute(path), _MAX_BYTES) or ""]


def _allows_everyone_at_aws(text: str) -> bool:
    """Tells whether the text is an AWS policy with a statement that allows access to everyone."""
    try:
        policy = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    if not isinstance(policy, dict):
        return False
    return any(map(_is_open, _as_list(policy.get("Statement"))))


def _is_open(statement: Any) -> bool:
    """Tells whether a statement of an AWS policy allows access to everyone.

    One with a condition does not, since that narrows it, as to one network or one distribution.
    """
    if not isinstance(statement, dict) or statement.get("Effect") != "Allow" or statement.get("Condition"):
        return False
    principal = statement.get("Principal")
    if isinstance(principal, dict):
        principal = principal.get("AWS")
    return "*" in _as_list(principal)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
