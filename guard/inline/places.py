"""Provides the path functions that every language's library has, for texts with unknown parts in them."""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.analysis.paths import base_name, child, parent_folders
from guard.analysis.values import (
    ANYTHING,
    BELOW,
    COMPUTED,
    INHERITED,
    MARKS,
    NAME,
    NEVER_SET,
    Values,
    as_glob,
    is_known,
)
from guard.inline.objects import combine

_TOP_FOLDERS = frozenset("tmp var etc opt srv mnt usr root Users Volumes private".split())


class PathFunctions:
    """This works out paths for inline code, with the variables, folders and system of the call that
    runs it.
    """

    __slots__ = ("call", "windows")

    def __init__(self, call: ProgramCall) -> None:
        self.call = call
        self.windows = call.analysis.site.paths.windows

    def environment(self, name: str) -> Values:
        """Returns the possible values of an environment variable, or a mark if the command has not set it."""
        if not name.isidentifier():
            return (COMPUTED,)
        if name == "PWD":
            return self.call.state.cwds
        unset = NEVER_SET if self.call.analysis.in_file else INHERITED
        return self.call.environment(name.upper() if self.windows else name) or (unset,)

    def home(self) -> Values:
        """Returns the possible paths of the user's home folder."""
        homes = self.call.environment("USERPROFILE" if self.windows else "HOME")
        return homes or (self.call.analysis.site.home,)

    def temp(self) -> Values:
        """Returns the possible paths of the temp folder, by `TMPDIR`, `TEMP` or `TMP`, or else the
        system's.
        """
        settings = (self.call.environment(name) for name in ("TMPDIR", "TEMP", "TMP"))
        return next(filter(None, settings), (self.call.analysis.site.temp,))

    def expand_user(self, paths: Values) -> Values:
        """Returns the paths with a leading `~` or `~user` replaced by that home folder."""

        def expand(path: str, home: str) -> str:
            if not path.startswith("~"):
                return path
            user, slash, rest = self._slashed(path[1:]).partition("/")
            return (child(self.parent(home), user) if user else home) + slash + rest

        return combine(expand, paths, self.home())

    def expand_variables(self, path: str) -> str:
        """Returns the path with `$NAME` and `${NAME}`, and on Windows `%NAME%`, replaced by their values."""

        def value(match: re.Match[str]) -> str:
            values = self.environment(match[0].strip("${}%"))
            return values[0] if len(values) == 1 else COMPUTED

        pattern = r"\$\w+|\$\{\w+\}"
        if self.windows:
            pattern += r"|%\w+%"
        return re.sub(pattern, value, path)

    def absolute(self, paths: Values) -> Values:
        """Returns the absolute, normalised form of each path, from each possible working folder."""
        rules = self.call.analysis.site.paths
        return combine(
            lambda path, cwd: rules.normalise(rules.absolute(path, cwd)), paths, self.call.state.cwds
        )

    def join(self, *parts: str) -> str:
        """Joins the parts of a path as `os.path.join` does, where an absolute part replaces those
        before it.
        """
        start = max((index for index, part in enumerate(parts) if self._is_absolute(part)), default=0)
        return self.chain(*parts[start:])

    def chain(self, *parts: str) -> str:
        """Joins the parts of a path, each below the one before it, even if it starts with a slash."""
        path = ""
        for part in map(self._slashed, parts):
            path = child(path, part.lstrip("/")) if path else part
        return path

    def tidy(self, path: str) -> str:
        """Returns the spelling that a path object has: with no slash at the end, and `.` for the
        empty path.
        """
        path = self._slashed(path)
        return path if path in ("/", path[:1] + ":/") else path.rstrip("/") or "."

    def parent(self, path: str) -> str:
        """Returns the folder that a path is in."""
        # Of what is below a folder, the parent is taken to be below it too: a walk is usually filtered.
        folder = parent_folders(self._slashed(path))[-1]
        is_drive = self.windows and folder[1:] == ":"
        return folder + "/" if is_drive else folder

    def name(self, path: str) -> str:
        """Returns the last name in a path."""
        return base_name(self._slashed(path))

    def without_suffix(self, path: str) -> str:
        """Returns the whole path without the extension of its last name."""
        path = self._slashed(path)
        stem, _, suffix = path.rpartition(".")
        return stem if stem and not stem.endswith(("/", ".")) and "/" not in suffix else path

    def stem(self, path: str) -> str:
        """Returns the last name in a path, without its extension."""
        return self.without_suffix(self.name(path))

    def suffix(self, path: str) -> str:
        """Returns a path's extension with its dot.

        If the path's end is not known, that is an unknown name.
        """
        extension = path[len(self.without_suffix(path)) :]
        if not extension and path[-1:] in MARKS:
            return NAME
        return extension

    def relative(self, path: str, start: str) -> str:
        """Returns a path relative to the folder `start`, or computed text if it is not plainly below that."""
        path, start = self._slashed(path), child(self.tidy(start), "")
        if path.startswith(start):
            return path[len(start) :] or "."
        return path if start == "./" and not path.startswith(ANYTHING) else COMPUTED

    def matches(self, pattern: str) -> str:
        """Returns a pattern for the paths that a glob finds, where `**` is any depth."""
        names = self._slashed(pattern).split("/")
        return "/".join(BELOW if name == "**" else as_glob(name) for name in names)

    def looks_real(self, text: str) -> bool:
        """Tells whether a text is a path on this machine, and not a route such as `/api/users` or a
        sentence.
        """
        site, path = self.call.analysis.site, self._slashed(text)
        if not is_known(path) or "\n" in path or not (self._is_absolute(path) or path.startswith("../")):
            return False
        has_drive = self.windows and (not text.startswith("/") or re.match("/[A-Za-z]?/", text))
        if path.startswith("../") or site.paths.is_within(path, site.home) or has_drive:
            return True
        top, _, rest = path[1:].partition("/")
        is_there = site.disk is not None and bool(rest) and self.call.is_folder(f"/{top}")
        return bool(is_there or (top in _TOP_FOLDERS and rest))

    def _is_absolute(self, path: str) -> bool:
        return path.startswith("/") or (self.windows and (path.startswith("\\") or path[1:2] == ":"))

    def _slashed(self, path: str) -> str:
        return path.replace("\\", "/") if self.windows else path
