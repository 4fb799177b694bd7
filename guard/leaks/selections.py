"""Tells which of a folder's files a program takes along, going by its excludes."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase

from guard.analysis.call import ProgramCall
from guard.analysis.values import UNKNOWN, has_anything, shown


class FileSelection:
    """A selection says which of a folder's files a program copies or packs.

    A file is taken unless it matches `excluded` and not `included`. With `only`, it has to match that too.
    Programs differ in where a pattern is anchored. Here it may match anywhere, since whoever wrote `--exclude
    .env` has thought of the secret. An unknown pattern matches everything.
    """

    __slots__ = ("excluded", "included", "only")

    def __init__(
        self, excluded: Iterable[str] = (), included: Iterable[str] = (), only: Iterable[str] = ()
    ) -> None:
        self.excluded = list(excluded)
        self.included = list(included)
        self.only = list(only)

    def takes(self, path: str, top: str) -> bool:
        """Tells whether the program takes the file at `path`, which is `top` or lies below it.

        `top` is what the program was given. The patterns are tried on each tail of the path, and the excludes
        also on its folders.
        """
        start = top.rpartition("/")[0]
        names = path[len(start) :].strip("/").split("/")
        ways_to_file = [path, *("/".join(names[first:]) for first in range(len(names)))]
        ways_to_folders = []
        for end in range(2, len(names)):
            ways_to_folders += ["/".join(names[first:end]) for first in range(end)]
        if self.only and not _matches_any(self.only, ways_to_file):
            return False
        if _matches_any([each for each in self.included if not each.endswith("/")], ways_to_file):
            return True
        return not _matches_any(self.excluded, ways_to_file + ways_to_folders)


def patterns_in(call: ProgramCall, path: str) -> list[str]:
    """Returns the lines of a file of excludes, or one unknown pattern if it cannot be read."""
    disk = call.analysis.site.disk
    texts = [text for text in call.read(path).texts if not has_anything(text)]
    if not texts and disk is not None:
        texts = [text for place in call.resolve(path) if (text := disk.text_of(place)) is not None]
    if not texts:
        return [UNKNOWN]
    lines = [line.strip() for text in texts for line in text.splitlines()]
    return [line.removeprefix("- ") for line in lines if line and not line.startswith(("#", "!", "+ "))]


def patterns_of_rule(call: ProgramCall, rule: str) -> list[str]:
    """Returns what a filter rule of rsync or rclone excludes, such as `- .env` or `:- .gitignore`."""
    kind, _, rest = rule.partition(" ")
    if kind.startswith(("-", "exclude", "H", "hide")):
        return [rest or UNKNOWN]
    if kind.startswith((":", ".", "merge", "dir-merge")):
        return patterns_in(call, rest)
    return [UNKNOWN] if has_anything(kind) else []


def _matches_any(patterns: list[str], ways: list[str]) -> bool:
    """Tells whether any of the exclude or include patterns matches any of the `ways` to spell a path."""
    for pattern in patterns:
        text = shown(pattern).removeprefix("./").removeprefix("**/").rstrip("/")
        # rclone has `*.{js,css}`, and rsync gets one such word if the shell has not expanded it.
        start, _, rest = text.partition("{")
        choices, _, end = rest.partition("}")
        for choice in choices.split(","):
            whole = start + choice + end
            if any(fnmatchcase(way, whole) or fnmatchcase(f"/{way}", whole) for way in ways):
                return True
    return False
