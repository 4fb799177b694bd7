"""Draws a project's files as a tree of bounded size, and recognises such a drawing."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from itertools import islice

from guard.display import printable

MAX_LINES = 120
MAX_FOLDER_ENTRIES = 40

# Every other name is quoted, so that anything else on a line is known to be the user's comment.
_BARE = r"(?!\.+(?![^/]))[\w.+@=,~$%&!'()\[\]{}-]+"
_BARE_NAME = re.compile(_BARE)
_NAME = rf'(?:{_BARE}|"(?:[^"\\]|\\.)*")'
_ROOT_LINE = re.compile(f"{_NAME}/")
_ENTRY_LINE = re.compile(rf"(?:│   |    )*[├└]── (?:{_NAME}(?:/(?: \(\d+ files?\))?)?|… \(\d+ more files?\))")


class _Node:
    """A node is a file or, if `path` ends in a slash, a folder.

    Its files are `start:stop` of the sorted paths.
    """

    __slots__ = ("name", "path", "start", "stop", "children")

    def __init__(self, name: str, path: str, start: int, stop: int) -> None:
        self.name, self.path, self.start, self.stop = name, path, start, stop
        self.children: list[_Node] = []

    @property
    def is_folder(self) -> bool:
        return self.path.endswith("/")


def root_line(name: str) -> str:
    """Returns the first line of a tree: the project's name, quoted if need be, and a slash."""
    return f"{_shown(name)}/"


def draw(paths: list[str]) -> list[str]:
    """Returns the lines of a tree of the sorted `paths`, without the root's line.

    Upper folders are opened first, while there is room. A folder that stays closed shows its number of files.
    """
    top = _in_order(list(_children(paths, _Node("", "", 0, len(paths)))))
    shown = top if len(top) <= MAX_LINES else top[: MAX_LINES - 1]
    left_out = sum(entry.stop - entry.start for entry in top[len(shown) :])
    room = MAX_LINES - len(top)
    waiting = deque(shown)
    while waiting and room > 0:
        entry = waiting.popleft()
        limit = min(room, MAX_FOLDER_ENTRIES)
        children = list(islice(_children(paths, entry), limit + 1)) if entry.is_folder else []
        if len(children) <= limit:
            entry.children = _in_order(children)
            waiting += entry.children
            room -= len(children)
    if left_out:
        return [*_lines(shown, "", is_whole=False), f"└── … ({left_out} more files)"]
    return list(_lines(shown, ""))


def is_drawing(lines: list[str]) -> bool:
    """Tells whether the lines are a root line and what `draw` gives, with no word added."""
    return bool(lines and _ROOT_LINE.fullmatch(lines[0])) and all(map(_ENTRY_LINE.fullmatch, lines[1:]))


def is_bare(name: str) -> bool:
    """Tells whether the file name is shown in a tree without quotes."""
    return bool(_BARE_NAME.fullmatch(name))


def _children(paths: list[str], folder: _Node) -> Iterator[_Node]:
    """Yields a node for each file and folder that lies directly in the folder. `paths` must be sorted."""
    start = folder.start
    while start < folder.stop:
        name, slash, _ = paths[start][len(folder.path) :].partition("/")
        # "0" is the character after "/", so the search passes over all that lies in the folder.
        stop = bisect_left(paths, f"{folder.path}{name}0", start, folder.stop) if slash else start + 1
        if name:
            yield _Node(name, folder.path + name + slash, start, stop)
        start = stop


def _in_order(entries: list[_Node]) -> list[_Node]:
    """Returns the entries with folders first, and otherwise by name without regard to case."""
    return sorted(entries, key=lambda entry: (not entry.is_folder, entry.name.lower()))


def _lines(entries: list[_Node], indent: str, *, is_whole: bool = True) -> Iterator[str]:
    """Yields the tree's lines for the entries and all below them. Unless `is_whole`, a line is to follow."""
    for entry in entries:
        branch, trunk = ("└── ", "    ") if is_whole and entry is entries[-1] else ("├── ", "│   ")
        label = _shown(entry.name)
        if entry.is_folder:
            label += "/"
            if not entry.children:
                count = entry.stop - entry.start
                label += " (1 file)" if count == 1 else f" ({count} files)"
        yield indent + branch + label
        yield from _lines(entry.children, indent + trunk)


def _shown(name: str) -> str:
    """Returns the name as a tree shows it: unchanged if it is ordinary, or else escaped and in quotes."""
    if is_bare(name):
        return name
    return '"' + printable(name.replace("\\", r"\\").replace('"', r"\"")) + '"'
