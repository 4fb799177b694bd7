"""Reads a cloud's access policy, to tell whether it lets everyone in."""

from __future__ import annotations

import json
import re

from guard.analysis.streams import INHERITED_TEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from guard.analysis.call import ProgramCall

_MAX_BYTES = 256 * 1024
_EVERYONE_AT_GOOGLE = r"\ball(?:Authenticated)?Users\b"


def is_public(call: ProgramCall, policy: str) -> bool:
    """`policy` is the policy's text, or names a file with it."""
    texts = [policy] if policy.lstrip().startswith("{") else _texts_in(call, policy.removeprefix("file://"))
    return any(re.search(_EVERYONE_AT_GOOGLE, text) or _allows_everyone_at_aws(text) for text in texts)


def _texts_in(call: ProgramCall, path: str) -> list[str]:
    written, disk = call.read(path), call.analysis.site.disk
    if written is not INHERITED_TEXT or disk is None:
        return list(written.texts)
    return [disk.start_of(call.absolute(path), _MAX_BYTES) or ""]


def _allows_everyone_at_aws(text: str) -> bool:
    try:
        policy = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    if not isinstance(policy, dict):
        return False
    return any(map(_is_open, _as_list(policy.get("Statement"))))


def _is_open(statement: Any) -> bool:
    """A condition narrows a statement, as to one network or one distribution."""
    if not isinstance(statement, dict) or statement.get("Effect") != "Allow" or statement.get("Condition"):
        return False
    principal = statement.get("Principal")
    if isinstance(principal, dict):
        principal = principal.get("AWS")
    return "*" in _as_list(principal)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
