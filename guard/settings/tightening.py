"""Decides what a project's file may not do until the user trusts it."""

from __future__ import annotations

from guard.report import VERDICTS
from guard.settings.merged import DEFAULT_FEATURES, build_policy
from guard.settings.schema import DATABASES, PATTERN_KEYS, TRACKING_KEYS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from guard.policy import Policy


def needing_trust(project: Mapping[str, Any], user: Mapping[str, Any]) -> dict[str, str]:
    """Returns the keys of `project` that do anything but tighten the `user`'s settings, and
    what each does.
    """
    # With the guard off every verdict is allow, and a project that switches it on could undercut the user's.
    policy = build_policy({**user, "guard": True})
    changes = {key: _why_trust_is_needed(key, value, user, policy) for key, value in project.items()}
    return {key: change for key, change in changes.items() if change}


def _why_trust_is_needed(key: str, value: Any, user: Mapping[str, Any], policy: Policy) -> str | None:
    """Returns words for what a project's setting does, or None if it only tightens or repeats the user's."""
    # Patterns add up, so a list that equals the user's is used too.
    if key in PATTERN_KEYS:
        return "changes what checkpoints save" if value else None
    if key in user and user[key] == value:
        return None
    group, _, name = key.partition(".")
    if group == "allowWrite":
        return "makes a folder writable"
    if group == "programs":
        return "tells the guard what a program does"
    if group == "tools":
        return "tells the guard what a server's tools do"
    if group == "rules":
        return _lowering(policy.verdict_for(name)[0], value)
    if key == "externalWrite":
        return _lowering(policy.external_write, value)
    if key == "opaque":
        return _lowering(policy.opaque, value)
    if key == "undoable":
        return _lowering(user.get(key, "ask"), value)
    if key == DATABASES:
        if value is False:
            return "switches the saving of databases off"
        return "changes which databases are saved" if value or user.get(key) is False else None
    if key == "guard":
        return None if value else "switches the guard off"
    if key == "parser":
        return None if value in (policy.parser, "both") else f"changes the parser from {policy.parser}"
    if key in TRACKING_KEYS:
        return "lets Ringfence write to the repository" if value else None
    return None if value == user.get(key, DEFAULT_FEATURES) else "changes which features are on"


def _lowering(before: str, after: str) -> str | None:
    """Returns words for a change of verdict if the new one is less strict, and otherwise None."""
    return f"lowers {before} to {after}" if _strictness(after) < _strictness(before) else None


def _strictness(verdict: str) -> int:
    """Returns a verdict's rank, which is higher for a stricter one. "off" ranks with "allow"."""
    return 0 if verdict == "off" else VERDICTS.index(verdict)
