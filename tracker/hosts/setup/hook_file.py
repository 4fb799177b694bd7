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
from tracker.hosts.setup.commands import hook_command, notice_of_absence, own_program, program_in
from tracker.hosts.setup.holders import empty_holders, remove_with_holders

GUARD_EVENTS = (events.SESSION_START, events.BEFORE_TOOL)
# Where a shell keeps its folder between calls, the guard also has to hear which calls ran.
EVENTS_FOR_TERMINALS = (*GUARD_EVENTS, events.AFTER_TOOL, events.PROMPT)
_TOOL_EVENTS = (events.BEFORE_TOOL, events.AFTER_TOOL)
_TOOL_SECONDS = 30
# Any other event may make a task commit, which runs the user's commit hooks.
_TASK_SECONDS = 120
_VERSION = "version"
# In a receipt, this says that the install has added the version.
_OUR_VERSION = "+version"


class Hooks(NamedTuple):
    """Hooks describes the events that a host has, and what our entries look like in its file."""

    # The neutral event for each of the host's.
    events: Mapping[str, str]
    # The tools that the guard has to see. The first is a shell.
    tools: tuple[str, ...]
    # The pattern for the names of its MCP tools. An install without it does less, and is not broken.
    server_tools: str = ""
    # The unit of `timeout`.
    units_per_second: int = 1
    # The events for which the host allows less time than we would ask for.
    most_seconds: Mapping[str, int] = {}
    comments: bool = False
    # The neutral events that the guard needs, even with no feature on.
    guard_events: tuple[str, ...] = GUARD_EVENTS
    # The keys with which the guard's entry has the host stop a call when the hook fails.
    fail_closed: Mapping[str, object] = {}
    # The events and tools without which an install does less, and is not broken.
    optional: tuple[str, ...] = ()
    # What lets a call go on, where the host would take silence for a failure.
    consent: Mapping[str, object] = {}
    # The key of an answer that holds a line for the user.
    notice_key: str = "systemMessage"
    # The object that has the events.
    holder: Route = ("hooks",)
    # Whether an entry stands right in its event's list, in a file that has a version, and not in a group.
    is_flat: bool = False
    has_matchers: bool = True
    command_key: str = "command"
    timeout_key: str = "timeout"

    @property
    def matched(self) -> tuple[str, ...]:
        """Returns the alternatives of an entry's matcher: the tools' names, and the pattern for MCP tools.

        The pattern also serves as a sample of the names that it matches.
        """
        return (*self.tools, self.server_tools) if self.server_tools else self.tools


class InstalledHook(NamedTuple):
    """An installed hook is an entry in a host's file that runs our hook. `route` leads to it in the JSON."""

    event: str
    route: Route
    command: str
    program: str
    matcher: object

    @property
    def group(self) -> Route:
        """Returns the route to the item in the event's list: the group that holds this entry, or the entry
        itself.
        """
        return self.route[:-2] if self.route[-2] == "hooks" else self.route


def entries_in(document: JsonText, host: str, hooks: Hooks) -> list[InstalledHook]:
    """Returns the entries in a host's JSON file that run our hook, in the order of the file."""
    groups_by_event = document.get(hooks.holder)
    if not isinstance(groups_by_event, dict):
        return []
    entries = []
    for event, groups in groups_by_event.items():
        for number, group in _numbered(groups):
            for inner in _routes_in_group(group, hooks):
                command = dig(group, *inner, hooks.command_key)
                if program := program_in(command, host):
                    route = (*hooks.holder, event, number, *inner)
                    entries.append(InstalledHook(event, route, command, program, group.get("matcher")))
    return entries


def _routes_in_group(group: object, hooks: Hooks) -> list[Route]:
    """Returns the route from an item of an event's list to each entry in it. A flat item is its own entry."""
    if hooks.is_flat:
        return [()]
    return [("hooks", index) for index, _ in _numbered(dig(group, "hooks"))]


def wanted_entries(hooks: Hooks, *, guard_only: bool) -> list[tuple[str, dict[str, str], int]]:
    """Returns the entries that an install should have, each as its event, its matcher and its timeout.

    The matcher is `{"matcher": PATTERN}`, or {} for an entry without one. The timeout is in the host's unit.
    """
    entries = []
    for event, kind in hooks.events.items():
        if guard_only and kind not in hooks.guard_events:
            continue
        is_about_tool = kind in _TOOL_EVENTS
        matcher = {"matcher": "|".join(hooks.matched)} if is_about_tool and hooks.has_matchers else {}
        seconds = hooks.most_seconds.get(event, _TOOL_SECONDS if is_about_tool else _TASK_SECONDS)
        entries.append((event, matcher, seconds * hooks.units_per_second))
    return entries


def entry_command(host: str, hooks: Hooks, kind: str, file: str, windows_shell: str) -> str:
    """Returns this install's command for a neutral event, in the host's `file`.

    Once the hook is gone, it says so before each call too, since the session may have begun with a guard.
    """
    answer: dict[str, object] = {}
    if kind == events.BEFORE_TOOL:
        answer |= hooks.consent
    if kind in GUARD_EVENTS:
        answer[hooks.notice_key] = notice_of_absence(own_program("ringfence-hook"), file)
    return hook_command(host, windows_shell, answer)


def essentials_of(hooks: Hooks) -> Hooks:
    """Returns the hooks that an install cannot do without."""
    return hooks._replace(
        events={event: kind for event, kind in hooks.events.items() if event not in hooks.optional},
        tools=tuple(tool for tool in hooks.tools if tool not in hooks.optional),
        server_tools="",
        guard_events=GUARD_EVENTS,
        fail_closed={},
    )


def missed_tools(entry: InstalledHook, hooks: Hooks) -> list[str]:
    """Returns the tools that the guard has to see, and that the entry's matcher does not match."""
    if entry.matcher in (None, "", "*"):
        return []
    try:
        return [tool for tool in hooks.matched if not re.fullmatch(str(entry.matcher), tool)]
    except re.error:
        return list(hooks.matched)


def checkpoint_gaps(entries: list[InstalledHook], hooks: Hooks) -> list[str]:
    """Returns the events that checkpoints need beyond the guard's, and that no entry covers in full."""
    covered = {
        entry.event
        for entry in entries
        if hooks.events.get(entry.event) not in _TOOL_EVENTS or not missed_tools(entry, hooks)
    }
    return [
        event
        for event, kind in hooks.events.items()
        if kind not in hooks.guard_events and event not in covered
    ]


def empty_parts(document: JsonText, hooks: Hooks) -> dict[str, str]:
    """Returns the text of each empty object and list that an entry may go into, to put it back later."""
    routes: list[Route] = [(), hooks.holder, *((*hooks.holder, event) for event in hooks.events)]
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
    """Edits a host's file so that it has one entry of ours for each wanted event, and none for any other.

    `command_at` gives the command for a neutral event. `empty` is from `empty_parts`, and also gets a note
    if the file's version has to be added.
    """
    wanted = wanted_entries(hooks, guard_only=guard_only)
    if hooks.is_flat and _VERSION not in document.value:
        document.set((_VERSION,), 1)
        empty[_OUR_VERSION] = ""
    if hooks.holder:
        document.expect(hooks.holder, dict)
    for event, matcher, timeout in wanted:
        document.expect((*hooks.holder, event), list)
        kind = hooks.events[event]
        handler = {"type": "command", hooks.command_key: command_at(kind), hooks.timeout_key: timeout}
        if kind == events.BEFORE_TOOL:
            handler |= hooks.fail_closed
        _put_entry(document, host, hooks, event, matcher, handler)
    _remove(document, _surplus(entries_in(document, host, hooks), {event for event, _, _ in wanted}), empty)


def _put_entry(
    document: JsonText,
    host: str,
    hooks: Hooks,
    event: str,
    matcher: Mapping[str, object],
    handler: Mapping[str, object],
) -> None:
    """Adds our entry for one event to a host's file, or brings the one that is there up to date.

    `handler` has the entry's keys. An existing entry gets the new command, the keys that it lacks, and a
    wider matcher if it needs one. Its other values may be the user's choice, and stay.
    """
    entry = next((entry for entry in entries_in(document, host, hooks) if entry.event == event), None)
    is_too_narrow = entry is not None and bool(matcher and missed_tools(entry, hooks))
    if entry is None or (is_too_narrow and not _is_alone(document, entry)):
        item = {**matcher, **handler} if hooks.is_flat else {**matcher, "hooks": [handler]}
        document.append((*hooks.holder, event), item)
        if entry is not None:
            # The entry has moved, since a wider matcher would apply to the user's hooks in its group too.
            document.remove(entry.route)
        return
    if is_too_narrow:
        document.set((*entry.group, "matcher"), matcher["matcher"])
    for key, value in handler.items():
        if key == hooks.command_key or key not in document.get(entry.route):
            document.set((*entry.route, key), value)


def _surplus(entries: list[InstalledHook], wanted_events: set[str]) -> list[InstalledHook]:
    """Returns all the entries but the first one of each wanted event."""
    first = {entry.event: entry for entry in reversed(entries) if entry.event in wanted_events}
    return [entry for entry in entries if entry not in first.values()]


def remove_entries(document: JsonText, host: str, hooks: Hooks, empty: dict[str, str]) -> None:
    """Removes all our entries from a host's file, and its version if only our install needed that.

    `empty` is from `empty_parts`, as it was before the install.
    """
    _remove(document, entries_in(document, host, hooks), empty)
    if _OUR_VERSION in empty and _VERSION in document.value and not document.get(hooks.holder):
        remove_with_holders(document, (_VERSION,), empty)


def _remove(document: JsonText, entries: list[InstalledHook], empty: dict[str, str]) -> None:
    """Removes the entries, each with the objects and lists that were there only to hold it."""
    for entry in reversed(entries):
        remove_with_holders(document, entry.group if _is_alone(document, entry) else entry.route, empty)


def _is_alone(document: JsonText, entry: InstalledHook) -> bool:
    """Tells whether the entry shares its group, and so its matcher, with no other hook."""
    return entry.group == entry.route or len(document.get(entry.route[:-1])) == 1


def _numbered(items: object) -> list[tuple[int, Any]]:
    """Returns a list's items with their indexes, or nothing for a value that is not a list."""
    return list(enumerate(items)) if isinstance(items, list) else []
