"""Looks at this machine's files, where the root is among them. Every look is remembered, and bounded."""

from __future__ import annotations

import os
import stat

from guard.analysis.paths import child
from guard.analysis.state import FILE, FOLDER, GONE, LINK, Entry
from guard.analysis.streams import INHERITED_TEXT
from guard.analysis.values import has_glob, without_marks
from guard.spellings import Spellings
from guard.worktrees import top_of

_MAX_VISITED = 5000
_MAX_FOLDERS = 1000
_MAX_MATCHES = 200
_MAX_PLAIN_LENGTH = 200
# SF_DATALESS, from macOS's sys/stat.h.
_DATALESS = 0x40000000
MAX_TEXT_BYTES = 256 * 1024
# Builds remake these, so a repository or link in one is nobody's work, and they are the largest folders.
REMADE = frozenset(
    "node_modules bower_components .venv venv .tox .nox .eggs target __pycache__ .cache .pytest_cache"
    " .mypy_cache .ruff_cache .hypothesis .gradle .next .nuxt .svelte-kit .turbo .parcel-cache .angular"
    " .dart_tool .stack-work .zig-cache".split()
)


class Disk:
    __slots__ = (
        "root",
        "spellings",
        "_root_identity",
        "_entries",
        "_listings",
        "_surveys",
        "_real_paths",
        "_texts",
        "_plain",
    )

    def __init__(self, root: str) -> None:
        self.spellings = Spellings()
        self._real_paths: dict[str, str] = {}
        self.root = self.real(root)
        status = os.stat(root)
        self._root_identity = status.st_dev, status.st_ino
        self._entries: dict[str, tuple[Entry, bool]] = {}
        self._listings: dict[str, list[os.DirEntry[str]]] = {}
        self._plain = {self.root: os.name != "nt", "": False}
        self._texts: dict[str, str | None] = {}
        self._surveys: dict[str, tuple[list[str], list[str]]] = {}

    def real(self, path: str) -> str:
        """An absolute, normal path with its links followed, as the disk spells it."""
        if path not in self._real_paths:
            folder, _, name = path.rpartition("/")
            place = child(self.real(folder), name) if folder and name else path
            if os.path.islink(place):
                place = os.path.realpath(place).replace(os.sep, "/")
            self._real_paths[path] = self.spellings.of(place)
        return self._real_paths[path]

    def look(self, path: str) -> tuple[Entry, bool]:
        """What is at `path`, and whether that is the root, in whatever spelling."""
        if path not in self._entries:
            self._entries[path] = self._look(path)
        return self._entries[path]

    def is_plain(self, path: str) -> bool:
        """Whether a path is in the root and resolved as it stands, as most are."""
        if path not in self._plain:
            folder, _, name = path.rpartition("/")
            is_short = len(path) < _MAX_PLAIN_LENGTH and name not in ("", ".", "..")
            is_no_link = is_short and self.is_plain(folder) and self.look(path)[0][0] != LINK
            self._plain[path] = is_no_link and self.spellings.name_in(folder, name) == name
        return self._plain[path]

    def is_closed(self, folder: str) -> bool:
        """Whether a folder is there, and this user may not enter it."""
        return self.look(folder)[0] is FOLDER and not os.access(folder, os.X_OK)

    def text_of(self, path: str) -> str | None:
        """With LF line ends. None unless a resolved path is a regular file that is small and holds text."""
        if path not in self._texts:
            self._texts[path] = _read_text(path)
        return self._texts[path]

    def start_of(self, path: str, size: int) -> str | None:
        """The same for the first `size` bytes of a file of any size."""
        return _read_text(self.real(path), size)

    def listing(self, folder: str) -> list[os.DirEntry[str]]:
        if folder not in self._listings:
            self._listings[folder] = _scan(folder)
        return self._listings[folder]

    def names_in(self, folder: str, folders_too: bool) -> list[str]:
        """The links in a folder, and if asked its folders: all that can lead a path elsewhere."""
        entries = self.listing(folder)
        links = [entry.name for entry in entries if entry.is_symlink()]
        folders = [entry.name for entry in entries if folders_too and entry.is_dir(follow_symlinks=False)]
        return sorted(map(without_marks, links + folders[:_MAX_FOLDERS]))

    def survey(self, folder: str) -> tuple[list[str], list[str]]:
        """The `.git`s and the symbolic links below a folder, nearest first."""
        if folder not in self._surveys:
            repositories, links = self._surveys[folder] = [], []
            pending, visited = [folder], 0
            for current in pending:
                for entry in [] if _is_only_in_cloud(current) else _scan(current):
                    visited += 1
                    if entry.name == ".git":
                        repositories.append(child(current, entry.name))
                    elif entry.is_symlink():
                        links.append(child(current, entry.name))
                    elif entry.is_dir() and entry.name not in REMADE:
                        pending.append(child(current, entry.name))
                if visited > _MAX_VISITED:
                    break
        return self._surveys[folder]

    def files_below(self, folder: str) -> list[str]:
        """The nearest files below a folder, without git's own and those that builds remake."""
        files, pending = [], [folder]
        for current in pending:
            for entry in [] if _is_only_in_cloud(current) else _scan(current):
                if entry.is_file(follow_symlinks=False):
                    files.append(child(current, without_marks(entry.name)))
                elif entry.is_dir(follow_symlinks=False) and entry.name not in (".git", *REMADE):
                    pending.append(child(current, without_marks(entry.name)))
            if len(files) + len(pending) > _MAX_VISITED:
                break
        return files

    def matches(self, pattern: str) -> list[str]:
        """The first paths that a shell would find for an absolute path with globs."""
        from guard.analysis.patterns import matches_name

        anchor, *names = pattern.split("/")
        found = [anchor]
        for name in names:
            if has_glob(name):
                listed = [(folder, entry.name) for folder in found for entry in _scan(f"{folder}/")]
                found = [f"{folder}/{each}" for folder, each in listed if matches_name(name, each)]
            else:
                found = [f"{folder}/{name}" for folder in found]
            del found[_MAX_MATCHES:]
        return [without_marks(path) for path in found if os.path.lexists(path)]

    def work_tree(self, folder: str) -> str | None:
        """The top of the git work tree that `folder` is in."""
        return top_of(folder, lambda above: self.look(child(above, ".git"))[0] is not GONE)

    def _look(self, path: str) -> tuple[Entry, bool]:
        try:
            status = os.lstat(path)
            if (
                stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == 0xA0000003
            ):  # a junction
                return (LINK, without_marks(os.readlink(path))), False
        except (OSError, ValueError):
            return GONE, False
        if stat.S_ISDIR(status.st_mode):
            return FOLDER, (status.st_dev, status.st_ino) == self._root_identity
        return (FILE, INHERITED_TEXT), False


def _read_text(path: str, cut_at: int = 0) -> str | None:
    from json import detect_encoding

    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode) or (status.st_size > MAX_TEXT_BYTES and not cut_at):
            return None
        # A pipe may have taken its place since, and a file of the kernel's may never end.
        at_once = getattr(os, "O_NONBLOCK", 0)
        with open(path, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | at_once)) as file:
            content = file.read(min(status.st_size, cut_at or MAX_TEXT_BYTES)) or b""
    except (OSError, ValueError):
        return None
    text = content.decode(detect_encoding(content), "replace")
    return None if "\0" in text else without_marks(text.replace("\r\n", "\n"))


def _is_only_in_cloud(folder: str) -> bool:
    """To list such a folder would download it."""
    try:
        return bool(getattr(os.lstat(folder), "st_flags", 0) & _DATALESS)
    except (OSError, ValueError):
        return False


def _scan(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (OSError, ValueError):
        return []
