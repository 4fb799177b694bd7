"""Defines an edit, which is a change to one file that can be shown before it is made."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterator
from typing import NamedTuple

from grammar.text import text_of
from guard.display import printable
from guard.settings import SettingsError
from guard.settings.files import read_content
from tracker.base.removals import remove_file
from tracker.base.storage import write_atomically


class Edit(NamedTuple):
    """An edit has a file's content before and after a change. None stands for no file."""

    path: str
    before: bytes | None
    after: bytes | None

    @property
    def is_change(self) -> bool:
        return self.before != self.after

    def apply(self) -> None:
        """Writes the new content, or deletes the file if there is none.

        It raises a SettingsError if the file is read-only, has changed since it was read, or cannot be
        written.
        """
        if not self.is_change:
            return
        # Replacing a file needs no right to write to it, but its owner has said no.
        if self.before is not None and not os.access(self.path, os.W_OK):
            raise SettingsError("is read-only")
        # A host that is running writes to its files too.
        if read_host_file(self.path) != self.before:
            raise SettingsError("has just been changed by another program, so run this again")
        try:
            if self.after is None:
                remove_file(self.path)
            else:
                write_atomically(self.path, self.after)
        except OSError as error:
            raise SettingsError(f"cannot be written: {error.strerror}") from error

    def diff(self) -> Iterator[str]:
        """Yields the change as the lines of a unified diff, made safe to print in a terminal."""
        old, new = [os.devnull if content is None else self.path for content in (self.before, self.after)]
        for line in difflib.unified_diff(_lines(self.before), _lines(self.after), old, new, lineterm=""):
            yield "\t".join(map(printable, line.split("\t")))


def read_host_file(path: str) -> bytes | None:
    """Returns a file's content, or None if it is missing. One that cannot be read raises a SettingsError.

    Unlike `read_content` it takes any size, since a host may list its servers in a file that grows with use.
    """
    if not os.path.isfile(path):
        return read_content(path)
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise SettingsError(f"cannot be read: {error.strerror}") from error


def _lines(content: bytes | None) -> list[str]:
    return [text_of(line, "replace") for line in (content or b"").splitlines()]
