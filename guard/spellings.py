"""Gives each path one spelling, on disks that take several for one name.

APFS and NTFS keep the letter case of a name, and ignore it when they look one up. APFS does the same with the
Unicode form, in which `é` is one character or two. Nothing is assumed of a system here: each folder is asked,
since a Mac may have a disk that tells case apart, and Linux one that does not.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def folded(text: str) -> str:
    """Returns the same text for all the spellings that any disk takes for one."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    return normalize("NFD", normalize("NFD", text).casefold())


def real_path(path: str | os.PathLike[str]) -> str:
    """Returns the path with its links followed, and its names spelled as the disk spells them.

    `os.path.realpath` alone keeps the caller's spelling on every system but Windows.
    """
    return Spellings().of(os.path.realpath(path))


class Spellings:
    """This is one view of how the disk spells names. It remembers every answer, so a rename outdates it.

    A name that is on the disk is spelled as its folder lists it. Any other is spelled as it was first asked
    for. So two paths are one file exactly if `of` gives both the same text.
    """

    __slots__ = ("_paths", "_folders")

    def __init__(self) -> None:
        self._paths: dict[str, str] = {}
        self._folders: dict[str, _FolderNames] = {}

    def of(self, path: str) -> str:
        """Returns an absolute, normal path with each name spelled as on the disk.

        Its links and separators stay.
        """
        if path not in self._paths:
            folder, name = os.path.split(path)
            if name:
                spelled = self.of(folder)
                separator = path[len(folder) : -len(name)]
                self._paths[path] = spelled + separator + self.name_in(spelled, name)
            else:
                self._paths[path] = path
        return self._paths[path]

    def name_in(self, folder: str, name: str) -> str:
        """Returns a name as its folder spells it. The folder's own path has been respelled already."""
        if folder not in self._folders:
            self._folders[folder] = _FolderNames(folder)
        return self._folders[folder].spelling_of(name)


class PathSet:
    """This is a set of paths that also holds each of them in any spelling that its disk accepts."""

    __slots__ = ("_paths", "_by_folded", "_spellings")

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set(paths)
        self._by_folded: dict[str, list[str]] = {}
        for path in self._paths:
            self._by_folded.setdefault(folded(path), []).append(path)
        self._spellings = Spellings()

    def __len__(self) -> int:
        return len(self._paths)

    def __contains__(self, path: object) -> bool:
        if path in self._paths:
            return True
        if not self._paths or not isinstance(path, str):
            return False
        # The disk is asked only about a path that looks like one of the set.
        alike = self._by_folded.get(folded(path))
        return alike is not None and self._spellings.of(path) in map(self._spellings.of, alike)


def ignores_case(folder: str) -> bool:
    """Tells whether a folder ignores letter case, by looking one of its names up in the other case.

    A folder with no name to try is taken to be like the one above it.
    """
    while True:
        names = _names_in(folder)
        for name in names:
            if (other := _in_other_case(name)) != name:
                return other not in names and os.path.lexists(os.path.join(folder, other))
        parent = os.path.dirname(folder)
        if parent == folder:
            return False
        folder = parent


class _FolderNames:
    """This finds and remembers how one folder spells its names, with as few looks at the disk as it can."""

    __slots__ = ("_path", "_heeds_case", "_listing", "_missing")

    def __init__(self, path: str) -> None:
        self._path = path
        # Once this is known, a name in ASCII needs no look at the disk.
        self._heeds_case = False
        # The names on the disk, and those that were asked for and are not there, by their folded text.
        self._listing: dict[str, list[str]] | None = None
        self._missing: dict[str, list[str]] = {}

    def spelling_of(self, name: str) -> str:
        """Returns a name as the folder lists it or, if there is no such file, as it was first asked for."""
        if self._heeds_case and name.isascii():
            return name
        if self._listing is not None and name in self._listing.get(folded(name), ()):
            return name
        if not self._has(name):
            return self._first_asked(name)
        # On most disks of Linux this fails at once, which spares the listing.
        if any(map(self._has, _other_spellings(name))):
            return self._listed(name)
        self._heeds_case |= _in_other_case(name) != name
        return name

    def _has(self, name: str) -> bool:
        return os.path.lexists(os.path.join(self._path, name))

    def _listed(self, name: str) -> str:
        """Returns the entry of the folder's listing that `name` is a spelling of, or `name` itself if there
        is none.
        """
        if self._listing is None:
            self._listing = {}
            for listed in _names_in(self._path):
                self._listing.setdefault(folded(listed), []).append(listed)
        alike = self._listing.get(folded(name), [])
        if not alike or name in alike:
            return name
        # There are several where a disk ignores only the case, or only the form.
        for candidate in alike:
            if candidate.lower() == name.lower():
                return candidate
        return next((candidate for candidate in alike if _is_same_but_for_form(candidate, name)), alike[0])

    def _first_asked(self, name: str) -> str:
        """Returns the first spelling that was asked for of a name which is not on the disk, and notes a new
        one.
        """
        alike = self._missing.setdefault(folded(name), [])
        for earlier in alike:
            if earlier == name or self._would_be_one(earlier, name):
                return earlier
        alike.append(name)
        return name

    def _would_be_one(self, one: str, other: str) -> bool:
        """Tells whether two spellings of a name would be the same file in this folder, if it were made.

        With neither on the disk, the folder's way with the Unicode form has to be told from the system.
        """
        if sys.platform == "darwin" and _is_same_but_for_form(one, other):
            return True
        if sys.platform == "win32" and one.lower() != other.lower():
            return False
        return ignores_case(self._path)


def _other_spellings(name: str) -> set[str]:
    """Returns other spellings to try for a name: with its case swapped, and in its other Unicode forms."""
    others = {_in_other_case(name)}
    if not name.isascii():
        from unicodedata import normalize

        others |= {normalize("NFC", name), normalize("NFD", name)}
    return others - {name}


def _in_other_case(name: str) -> str:
    """Returns the name with the case of its letters swapped.

    Disks disagree on whether `ß` is `ss`, so only the letters change that can change back.
    """
    if name.isascii():
        return name.swapcase()
    return "".join(char.swapcase() if char.swapcase().swapcase() == char else char for char in name)


def _is_same_but_for_form(one: str, other: str) -> bool:
    """Tells whether two names differ at most in Unicode form, as when `é` is one character or two."""
    from unicodedata import normalize

    return normalize("NFD", one) == normalize("NFD", other)


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []
