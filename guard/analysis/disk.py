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

MAX_TEXT_BYTES = 256 * 1024
# This is SF_DATALESS, from macOS's sys/stat.h. It marks a file or folder whose content is only in iCloud.
DATALESS_FLAG = 0x40000000
# This is Windows's IO_REPARSE_TAG_MOUNT_POINT. It marks a junction, which is a link to a folder.
JUNCTION_TAG = 0xA0000003
# Builds remake these, so a repository or link in one is nobody's work, and they are the largest folders.
REMADE = frozenset(
    "node_modules bower_components .venv venv .tox .nox .eggs target __pycache__ .cache .pytest_cache"
    " .mypy_cache .ruff_cache .hypothesis .gradle .next .nuxt .svelte-kit .turbo .parcel-cache .angular"
    " .dart_tool .stack-work .zig-cache".split()
)


class Disk:
    """A Disk answers questions about the real files for one check, and remembers the answers.

    It only reads.
    """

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
        """Returns an absolute, normal path with its links followed, and spelled as the disk spells it."""
        if path not in self._real_paths:
            folder, _, name = path.rpartition("/")
            place = child(self.real(folder), name) if folder and name else path
            if os.path.islink(place):
                place = os.path.realpath(place).replace(os.sep, "/")
            self._real_paths[path] = self.spellings.of(place)
        return self._real_paths[path]

    def look(self, path: str) -> tuple[Entry, bool]:
        """Returns what is at `path`, and whether that is the project's root, in whatever spelling."""
        if path not in self._entries:
            self._entries[path] = self._look(path)
        return self._entries[path]

    def is_plain(self, path: str) -> bool:
        """Tells whether a path is in the root and needs no resolving, as most do not.

        Such a path has no link, `.` or `..` in it, and is spelled as on the disk.
        """
        if path not in self._plain:
            folder, _, name = path.rpartition("/")
            is_simple = len(path) < _MAX_PLAIN_LENGTH and name not in ("", ".", "..")
            is_no_link = is_simple and self.is_plain(folder) and self.look(path)[0][0] != LINK
            self._plain[path] = is_no_link and self.spellings.name_in(folder, name) == name
        return self._plain[path]

    def is_closed(self, folder: str) -> bool:
        """Tells whether a folder exists that this user may not enter."""
        return self.look(folder)[0] is FOLDER and not os.access(folder, os.X_OK)

    def text_of(self, path: str) -> str | None:
        """Returns the text of the file at a resolved path, with LF line ends.

        Returns None unless that is a regular file which is small and holds text.
        """
        if path not in self._texts:
            self._texts[path] = _read_text(path)
        return self._texts[path]

    def start_of(self, path: str, size: int) -> str | None:
        """Returns the text in the first `size` bytes of a regular file of any size, or None if it has no
        text.
        """
        return _read_text(self.real(path), size)

    def listing(self, folder: str) -> list[os.DirEntry[str]]:
        if folder not in self._listings:
            self._listings[folder] = _scan(folder)
        return self._listings[folder]

    def names_in(self, folder: str, folders_too: bool) -> list[str]:
        """Returns the names of a folder's links and, if asked, its folders: all that can lead a path
        elsewhere.
        """
        entries = self.listing(folder)
        links = [entry.name for entry in entries if entry.is_symlink()]
        folders = [entry.name for entry in entries if folders_too and entry.is_dir(follow_symlinks=False)]
        return sorted(map(without_marks, links + folders[:_MAX_FOLDERS]))

    def survey(self, folder: str) -> tuple[list[str], list[str]]:
        """Returns the paths of the `.git`s and those of the symbolic links below a folder, each nearest
        first.

        The search is bounded, and leaves out the folders that builds remake.
        """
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
        """Returns the nearest files below a folder, up to a limit, without git's own and those that builds
        remake.
        """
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
        """Returns the first existing paths that a shell would find for an absolute path with globs."""
        from guard.analysis.patterns import matches_name

        anchor, *parts = pattern.split("/")
        paths = [anchor]
        for part in parts:
            if has_glob(part):
                listed = [(folder, entry.name) for folder in paths for entry in _scan(f"{folder}/")]
                paths = [f"{folder}/{name}" for folder, name in listed if matches_name(part, name)]
            else:
                paths = [f"{folder}/{part}" for folder in paths]
            del paths[_MAX_MATCHES:]
        return [without_marks(path) for path in paths if os.path.lexists(path)]

    def work_tree(self, folder: str) -> str | None:
        """Returns the top of the git work tree that `folder` is in, or None if it is in none."""
        return top_of(folder, lambda above: self.look(child(above, ".git"))[0] is not GONE)

    def _look(self, path: str) -> tuple[Entry, bool]:
        """Asks the system what is at `path`, and returns that and whether it is the project's root."""
        try:
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == JUNCTION_TAG:
                return (LINK, without_marks(os.readlink(path))), False
        except (OSError, ValueError):
            return GONE, False
        if stat.S_ISDIR(status.st_mode):
            return FOLDER, (status.st_dev, status.st_ino) == self._root_identity
        return (FILE, INHERITED_TEXT), False


def _read_text(path: str, cut_at: int = 0) -> str | None:
    """Returns a regular file's text with LF line ends, or None if it is binary, unreadable or too large.

    With `cut_at`, the file may have any size, and only that many bytes are read.
    """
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
    """Tells whether iCloud has taken a folder's content off the disk, so that listing it would
    download it.
    """
    try:
        return bool(getattr(os.lstat(folder), "st_flags", 0) & DATALESS_FLAG)
    except (OSError, ValueError):
        return False


def _scan(folder: str) -> list[os.DirEntry[str]]:
    """Returns the entries of a folder, or none if it cannot be listed."""
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (OSError, ValueError):
        return []
