"""The path functions that every language's library has, on texts with marks in them."""

from __future__ import annotations

import re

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

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall

_TOP_FOLDERS = frozenset("tmp var etc opt srv mnt usr root Users Volumes private".split())


class Places:
    __slots__ = ("call", "windows")

    def __init__(self, call: ProgramCall) -> None:
        self.call = call
        self.windows = call.analysis.site.paths.windows

    def environment(self, name: str) -> Values:
        if not name.isidentifier():
            return (COMPUTED,)
        if name == "PWD":
            return self.call.state.cwds
        unset = NEVER_SET if self.call.analysis.in_file else INHERITED
        return self.call.environment(name.upper() if self.windows else name) or (unset,)

    def home(self) -> Values:
        homes = self.call.environment("USERPROFILE" if self.windows else "HOME")
        return homes or (self.call.analysis.site.home,)

    def temp(self) -> Values:
        found = (self.call.environment(name) for name in ("TMPDIR", "TEMP", "TMP"))
        return next(filter(None, found), (self.call.analysis.site.temp,))

    def expand_user(self, paths: Values) -> Values:
        def expand(path: str, home: str) -> str:
            if not path.startswith("~"):
                return path
            user, slash, rest = self._slashed(path[1:]).partition("/")
            return (child(self.parent(home), user) if user else home) + slash + rest

        return combine(expand, paths, self.home())

    def expand_variables(self, path: str) -> str:
        def value(match: re.Match[str]) -> str:
            values = self.environment(match[0].strip("${}%"))
            return values[0] if len(values) == 1 else COMPUTED

        return re.sub(r"\$\w+|\$\{\w+\}" + r"|%\w+%" * self.windows, value, path)

    def absolute(self, paths: Values) -> Values:
        rules = self.call.analysis.site.paths
        return combine(
            lambda path, cwd: rules.normalise(rules.absolute(path, cwd)), paths, self.call.state.cwds
        )

    def join(self, *parts: str) -> str:
        """An absolute part replaces those before it."""
        start = max((index for index, part in enumerate(parts) if self._is_absolute(part)), default=0)
        return self.chain(*parts[start:])

    def chain(self, *parts: str) -> str:
        """Each part goes below the one before it, even if it starts with a slash."""
        path = ""
        for part in map(self._slashed, parts):
            path = child(path, part.lstrip("/")) if path else part
        return path

    def tidy(self, path: str) -> str:
        """The spelling that a path object has."""
        path = self._slashed(path)
        return path if path in ("/", path[:1] + ":/") else path.rstrip("/") or "."

    def parent(self, path: str) -> str:
        # Of what is below a folder, the parent is taken to be below it too: a walk is usually filtered.
        folder = parent_folders(self._slashed(path))[-1]
        return folder + "/" * (self.windows and folder[1:] == ":")

    def name(self, path: str) -> str:
        return base_name(self._slashed(path))

    def without_suffix(self, path: str) -> str:
        path = self._slashed(path)
        stem, _, suffix = path.rpartition(".")
        return stem if stem and not stem.endswith(("/", ".")) and "/" not in suffix else path

    def stem(self, path: str) -> str:
        return self.without_suffix(self.name(path))

    def suffix(self, path: str) -> str:
        return path[len(self.without_suffix(path)) :] or NAME * (path[-1:] in MARKS)

    def relative(self, path: str, start: str) -> str:
        path, start = self._slashed(path), child(self.tidy(start), "")
        if path.startswith(start):
            return path[len(start) :] or "."
        return path if start == "./" and not path.startswith(ANYTHING) else COMPUTED

    def matches(self, pattern: str) -> str:
        """The paths that a glob finds."""
        names = self._slashed(pattern).split("/")
        return "/".join(BELOW if name == "**" else as_glob(name) for name in names)

    def looks_real(self, text: str) -> bool:
        """Whether a text is a path on this machine, and not a route such as `/api/users` or a sentence."""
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
