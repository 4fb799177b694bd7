"""Reads a project's tests and migrations as they will be when a call runs, and no more than a few of them."""

from __future__ import annotations

import ast
import posixpath
import re

from guard.analysis import changes
from guard.analysis.state import FILE
from guard.analysis.values import INHERITED, is_exact, without_marks
from guard.inline.python.parsing import ParsedPython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.analysis.disk import Disk

_MAX_READ_CHARACTERS = 2_000_000
_MAX_PARSED_CHARACTERS = 250_000
_STRINGS = r""""(?>(?:[^"\\\n]++|\\.)*)"|'(?>(?:[^'\\\n]++|\\.)*)'"""
_COMMENTS = {
    "javascript": rf"{_STRINGS}|`(?>(?:[^`\\]++|\\.)*)`|(//[^\n]*|/\*.*?(?:\*/|\Z))",
    "php": rf"{_STRINGS}|((?://|#(?!\[))[^\n]*|/\*.*?(?:\*/|\Z))",
    "ruby": rf"{_STRINGS}|(#[^\n]*)",
    "xml": r"(<!--.*?(?:-->|\Z))",
}


class SourceFiles:
    """This reads a project's files as they will be when the call runs, up to a limit on their total size.

    Paths are absolute and have slashes. A file that is missing, or past a limit, reads as empty.
    """

    def __init__(self, call: ProgramCall, disk: Disk) -> None:
        self.call = call
        self.disk = disk
        self._texts: dict[str, str] = {}
        self._code: dict[str, str] = {}
        self._read_left = _MAX_READ_CHARACTERS
        self._characters_left = _MAX_PARSED_CHARACTERS
        # These are the files that the command has written before this call.
        self.written = [
            change.path
            for change in call.analysis.changes.values()
            if change.action == changes.WRITE and change.path and is_exact(change.path)
        ]

    def text(self, path: str) -> str:
        """Returns a file's text, which is read only once.

        It is empty if the file is missing, or if too much has been read.
        """
        if path not in self._texts:
            self._texts[path] = self._read(path) if self._read_left > 0 else ""
            self._read_left -= len(self._texts[path])
        return self._texts[path]

    def provide(self, path: str, text: str) -> None:
        """Takes the text of code that has been read already, or that is in no file."""
        self._texts[path] = text

    def code(self, path: str, language: str) -> str:
        """Returns a file's text with blanks for its comments."""
        if path not in self._code:
            self._code[path] = re.sub(_COMMENTS[language], _blanked, self.text(path), flags=re.DOTALL)
        return self._code[path]

    def tree(self, path: str) -> ast.Module:
        """Returns a Python file's syntax tree.

        It is empty if the file is not valid, or if too much has been parsed.
        """
        text = self.text(path)
        self._characters_left -= len(text)
        body = ParsedPython(text, dedent=False).body if self._characters_left > 0 else None
        return ast.Module(list(body or []), [])

    def first(self, folder: str, *names: str) -> str:
        """Returns the path of the first of these files that has any text, or nothing."""
        return next(filter(self.text, (joined(folder, name) for name in names)), "")

    def below(self, path: str) -> list[str]:
        """Returns the files in a folder at any depth, or else the file itself."""
        written = [each for each in self.written if each.startswith(f"{path}/")]
        found = [*written, *self.disk.files_below(path)]
        return list(dict.fromkeys(found)) or ([path] if self.text(path) else [])

    def folders_up(self, folder: str) -> list[str]:
        """Returns a folder and those above it in the project, the nearest first."""
        folders = [folder]
        while folders[-1].startswith(f"{self.disk.root}/"):
            folders.append(posixpath.dirname(folders[-1]))
        return folders

    def place(self, path: str, line: int) -> str:
        """Returns a line of a file as messages name it, such as `tests/conftest.py:12`."""
        return f"{self.call.analysis.site.name_of(path)}:{line}"

    def _read(self, path: str) -> str:
        """Returns a file's text as the command has left it by the time of the call, or empty text if there is
        no such file.
        """
        if not self.call.state.files:
            return self.disk.text_of(self.disk.real(path)) or ""
        if all(kind != FILE for kind, _ in self.call.entries(path)):
            return ""
        text = self.call.read(path).texts[-1:]
        before = self.disk.text_of(self.disk.real(path)) or ""
        # A file that the command has edited in some unknown way is mostly what it was.
        if not text or not without_marks(text[0]).strip("\ufffd\n"):
            return before
        return without_marks(text[0].replace(INHERITED, before, 1))


def joined(folder: str, name: str) -> str:
    """Returns the normalised path of `name` within a folder.

    A name with a Windows drive is absolute already.
    """
    is_absolute = name[1:3] == ":/"
    return posixpath.normpath(name if is_absolute else posixpath.join(folder, name))


def line_at(text: str, offset: int) -> int:
    """Returns the number, from 1, of the line in which an offset lies."""
    return text.count("\n", 0, offset) + 1


def block_end(code: str, start: int) -> int:
    """Returns the offset after the brace that closes the first one from `start` on."""
    depth = 0
    for match in re.compile(rf"{_STRINGS}|[{{}}]").finditer(code, start):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if match[0] == "}" and depth <= 0:
            return match.end()
    return len(code)


def _blanked(match: re.Match[str]) -> str:
    """Returns spaces for a match that is a comment, which its first group has, and any other match
    as it is.
    """
    return re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0]
