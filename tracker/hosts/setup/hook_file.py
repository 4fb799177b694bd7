"""Adds, finds and removes our entries in the `hooks` object of a host's JSON file.

A host may tie the user's approval to an entry's content and position. So an entry is appended, and is then
changed only where it would not work.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tracker.base import events
from tracker.hosts.json_text import JsonText, Route, dig
from tracker.hosts.setup.commands import program_in
from tracker.hosts.setup.holders import empty_holders, remove_with_holders

GUARD_EVENTS = (events.SESSION_START, events.BEFORE_TOOL)
_TOOL_EVENTS = (events.BEFORE_TOOL, events.AFTER_TOOL)
_TOOL_SECONDS = 30
# Any other event may make a task commit, which runs the user's commit hooks.
_TASK_SECONDS = 120


class Hooks(NamedTuple):
    """What a host's entries look like."""

    # The neutral event for each of the host's.
    events: Mapping[str, str]
    # The tools that the guard has to see. The first is a shell.
    tools: tuple[str, ...]
    # The unit of `timeout`.
    units_per_second: int = 1
    # The events for which the host allows less time than we would ask for.
    most_seconds: Mapping[str, int] = {}
    comments: bool = False
    can_fail_closed: bool = False


class InstalledHook(NamedTuple):
    """An entry that runs our hook: the one at `position` in the event's `group`."""

    event: str
    group: int
    position: int
    command: str
    program: str
    matcher: object

    @property
    def route(self) -> Route:
        return ("hooks", self.event, self.group, "hooks", self.position)


def entries_in(document: JsonText, host: str) -> list[InstalledHook]:
    listed = document.get(("hooks",))
    return [
        InstalledHook(event, number, position, handler["command"], program, group.get("matcher"))
        for event, groups in (listed.items() if isinstance(listed, dict) else ())
        for number, group in _numbered(groups)
        for position, handler in _numbered(dig(group, "hooks"))
        if (program := program_in(dig(handler, "command"), host))
    ]


def missed_tools(entry: InstalledHook, hooks: Hooks) -> list[str]:
    """The shell and file tools that the entry's matcher lets by."""
    if entry.matcher in (None, "", "*"):
        return []
    try:
        return [tool for tool in hooks.tools if not re.fullmatch(str(entry.matcher), tool)]
    except re.error:
        return list(hooks.tools)


def checkpoint_gaps(entries: list[InstalledHook], hooks: Hooks) -> list[str]:
    """The events that checkpoints need beyond the guard's, and that no entry covers in full."""
    covered = {
        entry.event
        for entry in entries
        if hooks.events.get(entry.event) not in _TOOL_EVENTS or not missed_tools(entry, hooks)
    }
    return [
        event for event, kind in hooks.events.items() if kind not in GUARD_EVENTS and event not in covered
    ]


def empty_parts(document: JsonText, hooks: Hooks) -> dict[str, str]:
    """The text of each empty object and list that an entry may go into, so that it can be put back."""
    routes: list[Route] = [(), ("hooks",), *(("hooks", event) for event in hooks.events)]
    return empty_holders(document, routes)


def add_entries(
    document: JsonText,
    host: str,
    hooks: Hooks,
    command_at: Callable[[str], str],
    *,
    guard_only: bool,
    empty: dict[str, str],
) -> None:
    """Leaves one entry for each event that is wanted, and none for any other.

    `command_at` gives the command for a neutral event.
    """
    wanted = {event: kind for event, kind in hooks.events.items() if kind in GUARD_EVENTS or not guard_only}
    document.expect(("hooks",), dict)
    for event, kind in wanted.items():
        document.expect(("hooks", event), list)
        seconds = _TOOL_SECONDS if kind in _TOOL_EVENTS else _TASK_SECONDS
        timeout = hooks.most_seconds.get(event, seconds) * hooks.units_per_second
        handler = {"type": "command", "command": command_at(kind), "timeout": timeout}
        if kind == events.BEFORE_TOOL and hooks.can_fail_closed:
            handler["onFailure"] = "block"
        matcher = {"matcher": "|".join(hooks.tools)} if kind in _TOOL_EVENTS else {}
        entry = next((entry for entry in entries_in(document, host) if entry.event == event), None)
        is_too_narrow = entry is not None and bool(matcher and missed_tools(entry, hooks))
        if entry is None or (is_too_narrow and len(document.get(entry.route[:-1])) > 1):
            document.append(("hooks", event), {**matcher, "hooks": [handler]})
            if entry is not None:
                # A wider matcher would apply to the user's hooks in that group too.
                document.remove(entry.route)
            continue
        if is_too_narrow:
            document.set((*entry.route[:3], "matcher"), matcher["matcher"])
        for key, value in handler.items():
            if key == "command" or key not in document.get(entry.route):
                document.set((*entry.route, key), value)
        # Earlier installs gave every event a tool's time. Any other value is the user's choice.
        if document.get((*entry.route, "timeout")) == _TOOL_SECONDS * hooks.units_per_second:
            document.set((*entry.route, "timeout"), timeout)
    entries = entries_in(document, host)
    kept = {entry.event: entry for entry in reversed(entries) if entry.event in wanted}
    remove_entries(document, [entry for entry in entries if entry not in kept.values()], empty)


def remove_entries(document: JsonText, entries: list[InstalledHook], empty: dict[str, str]) -> None:
    """Removes with each entry whatever was there only to hold it. `empty` is from `empty_parts`."""
    for entry in reversed(entries):
        is_alone = len(document.get(entry.route[:-1])) == 1
        remove_with_holders(document, entry.route[:3] if is_alone else entry.route, empty)


def _numbered(items: object) -> list[tuple[int, Any]]:
    return list(enumerate(items)) if isinstance(items, list) else []
