"""Edits our `[[hooks]]` in Kimi Code's settings. All else in the file stays byte for byte."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from grammar.text import text_of
from guard.settings import SettingsError
from tracker.hosts.json_text import dig
from tracker.hosts.setup.commands import program_in
from tracker.hosts.setup.hook_file import Hooks, InstalledHook, entry_command, wanted_entries
from tracker.hosts.setup.receipts import Receipt
from tracker.hosts.setup.toml_text import TomlText

_HOST = "kimi"
# This matches one table, with one blank line before it, and without the comments after it.
_TABLE = re.compile(r"(?m)^(?:\r?\n)?[ \t]*\[\[[ \t]*hooks[ \t]*\]\].*\n(?:[ \t]*[^\s#\[].*\n)*")


def entries_in(content: bytes) -> list[InstalledHook]:
    """Returns the `[[hooks]]` tables in Kimi Code's settings that run our hook."""
    return [
        InstalledHook(table.get("event"), ("hooks", number), table["command"], program, table.get("matcher"))
        for number, table in enumerate(_tables(content))
        if (program := program_in(dig(table, "command"), _HOST))
    ]


class HookTables:
    """HookTables is the `InstallPart` of an install that consists of our hooks in Kimi Code's settings.

    A table gets no key beyond the four, since Kimi Code refuses the whole file for one that it does not know.
    """

    portable = False

    def __init__(self, path: str, hooks: Hooks, windows_shell: str) -> None:
        self.path = path
        self._hooks = hooks
        self._windows_shell = windows_shell

    def is_wanted(self, features: Sequence[str]) -> bool:
        return True

    def is_in(self, content: bytes) -> bool:
        return bool(entries_in(content))

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        """Returns the settings with one table of ours for each event that the features need."""
        hooks = self._hooks
        ours = []
        for event, matcher, seconds in wanted_entries(hooks, guard_only=not features):
            command = entry_command(_HOST, hooks, hooks.events[event], self.path, self._windows_shell)
            ours.append({"event": event, **matcher, "command": command, "timeout": seconds})
        return _with_only(content or b"", ours)

    def removed(self, content: bytes, receipt: Receipt) -> bytes:
        return _with_only(content, [])


def _tables(content: bytes) -> list[Any]:
    """Returns the parsed `hooks` of Kimi Code's settings. Raises a SettingsError if they are no list."""
    tables = TomlText(content, "hooks", "").value.get("hooks", [])
    if not isinstance(tables, list):
        raise SettingsError("hooks: expected a list of tables")
    return tables


def _is_ours(table: object) -> bool:
    return program_in(dig(table, "command"), _HOST) is not None


def _with_only(content: bytes, ours: list[dict[str, Any]]) -> bytes:
    """Returns the settings with our hook tables replaced by `ours`. The user's own tables stay.

    It tries each way of writing them, and takes the first that changes nothing else. If none does, it raises
    a SettingsError.
    """
    tables = _tables(content)
    if list(filter(_is_ours, tables)) == ours:
        return content
    text = text_of(content)
    wanted = tomllib.loads(text) | {"hooks": [table for table in tables if not _is_ours(table)] + ours}
    for edit in (_as_tables, _in_a_list):
        with suppress(TOMLKitError, ValueError, KeyError):
            edited = edit(text, ours)
            if {"hooks": []} | tomllib.loads(edited) == wanted:
                byte_order_mark = content.removesuffix(text.encode())
                return byte_order_mark + edited.encode()
    raise SettingsError("hooks is written in a form that cannot be edited safely")


def _as_tables(text: str, ours: list[dict[str, Any]]) -> str:
    """Returns the TOML text with our old `[[hooks]]` tables cut out, and `ours` added at its end."""

    def unless_ours(match: re.Match[str]) -> str:
        table = tomllib.loads(match[0])["hooks"][0]
        return "" if _is_ours(table) else match[0]

    newline = "\r\n" if "\r\n" in text else "\n"
    # A file that does not end its last line gets a line break for the edit, and loses it afterwards.
    ending = newline if text and not text.endswith("\n") else ""
    rest = _TABLE.sub(unless_ours, text + ending)
    added = "".join(f"\n[[hooks]]\n{tomlkit.dumps(table)}" for table in ours)
    return (rest + added.replace("\n", newline)).removesuffix(ending)


def _in_a_list(text: str, ours: list[dict[str, Any]]) -> str:
    """Returns the TOML text with our hooks replaced by `ours`, where it has the form `hooks = [...]`."""
    document: Any = tomlkit.parse(text)
    for index in reversed(range(len(document["hooks"]))):
        if _is_ours(document["hooks"][index]):
            del document["hooks"][index]
    for table in ours:
        inline = tomlkit.inline_table()
        inline.update(table)
        document["hooks"].append(inline)
    return str(document.as_string())
