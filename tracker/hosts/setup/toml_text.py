"""Adds, changes and removes one table of a TOML file. All the rest stays byte for byte."""

from __future__ import annotations

import contextlib
import re
import tomllib
from collections.abc import Callable
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from grammar.text import split_mark
from guard.settings import SettingsError


class TomlText:
    """A TomlText edits the table `name` in the table `holder`. `value` is the parsed file after every edit.

    A table with a header is added and removed as lines, since tomlkit counts the comments that follow a
    table as part of it.
    """

    def __init__(self, content: bytes, holder: str, name: str) -> None:
        try:
            self._bom, self._text = split_mark(content.decode())
            self.value = tomllib.loads(self._text)
        except UnicodeDecodeError as error:
            raise SettingsError("not UTF-8 text") from error
        except (ValueError, RecursionError) as error:
            raise SettingsError(f"not valid TOML: {error}") from error
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        self._holder, self._name = holder, name

    def content(self) -> bytes:
        return (self._bom + self._text).encode()

    def update(self, keys: dict[str, Any]) -> None:
        """Sets the keys in our table, and makes the table if it is missing."""
        tables = self.value.get(self._holder, {})
        if not isinstance(tables, dict):
            raise SettingsError(f"{self._holder}: expected a table")
        table = tables.get(self._name, {})
        changed = {key: value for key, value in keys.items() if table.get(key) != value}
        wanted = tables | {self._name: table | changed}

        def edit(holder: Any) -> None:
            if self._name in holder:
                holder[self._name].update(changed)
            else:
                holder[self._name] = changed

        if not changed:
            return
        if self._name not in tables and self._adopt(self._with_table(keys), wanted):
            return
        self._edit(edit, wanted)

    def remove(self) -> None:
        """Removes our table by cutting out its lines or, where that would not be right, with tomlkit."""
        wanted = {name: table for name, table in self.value[self._holder].items() if name != self._name}
        if not self._adopt(self._without_table(), wanted):
            self._edit(lambda holder: holder.pop(self._name), wanted)

    def _with_table(self, keys: dict[str, Any]) -> str:
        """Returns the file's text with our table, which has those keys, appended after a blank line.

        It ends with a line break only if the file did or was empty, so that `_without_table` can undo it.
        """
        lines = f"[{self._holder}.{self._name}]\n{tomlkit.dumps(keys)}".rstrip("\n")
        if not self._text:
            added = f"{lines}\n"
        elif self._text.endswith("\n"):
            added = f"\n{lines}\n"
        else:
            added = f"\n\n{lines}"
        return self._text + added.replace("\n", self._newline)

    def _without_table(self) -> str:
        """Returns the file's text without our table, the tables inside it, and one blank line before each."""
        header = rf"""[ \t]*\[[ \t]*{self._holder}[ \t]*\.[ \t]*["']?{self._name}["']?[ \t]*[.\]].*\n"""
        setting = r"(?>(?:[ \t]*(?:#.*|\r)?\n)*)[ \t]*[^\s#\[].*\n"
        ending = "" if self._text.endswith("\n") else self._newline
        left = re.sub(rf"(?m)^(?:\r?\n)?{header}(?:{setting})*", "", self._text + ending)
        return left.removesuffix(ending)

    def _edit(self, edit: Callable[[Any], object], wanted: dict[str, Any]) -> None:
        """Applies `edit` to the holder's table with tomlkit, after which the holder should have the tables
        `wanted`.

        It raises a SettingsError if that would change anything else in the file.
        """
        with contextlib.suppress(TOMLKitError, ValueError):
            document = tomlkit.parse(self._text)
            # It gathers tables that stand apart, which would move the user's lines.
            is_faithful = document.as_string() == self._text
            edit(document[self._holder])
            if is_faithful and self._adopt(document.as_string(), wanted):
                return
        raise SettingsError(f"{self._holder} is written in a form that cannot be edited safely")

    def _adopt(self, text: str, tables: dict[str, Any]) -> bool:
        """Takes `text` as the file's new text if it is right, and tells whether it was.

        It is right if it has just these `tables` in the holder, and means what it did in all else.
        """
        try:
            value = tomllib.loads(text)
        except ValueError:
            return False
        if value.get(self._holder, {}) != tables or self._all_else(value) != self._all_else(self.value):
            return False
        self._text, self.value = text, value
        return True

    def _all_else(self, value: dict[str, Any]) -> str:
        """Returns all of a parsed file but the holder's table as text, since a NaN would equal nothing."""
        return repr([(key, item) for key, item in value.items() if key != self._holder])
