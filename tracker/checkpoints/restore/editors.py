"""Reads the local history of VS Code and the editors made from it, which shows what a person saved there.

A history has one folder for each file, named by a hash of the file's URI. It holds a copy for each save, and
`entries.json`, which lists the copies with their times and has the URI. A save within ten seconds of the last
one replaces that one's copy. On the desktop the list is written only every five minutes, so the latest copies
are often missing from it, and a file that was first saved lately has no list at all.
"""

from __future__ import annotations

import json
import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from tracker.base import system


class Editor(NamedTuple):
    """An editor is known here by the names of the folders in which it keeps its data."""

    # Its folder among the settings of the user's programs.
    desktop: str
    # The folder in the home folder where it keeps its data, when it works on this machine from another one.
    server: str


EDITORS = (
    Editor("Code", ".vscode-server"),
    Editor("Code - Insiders", ".vscode-server-insiders"),
    Editor("VSCodium", ".vscodium-server"),
    Editor("Cursor", ".cursor-server"),
    Editor("Windsurf", ".windsurf-server"),
)
# An entry's `source` is the label of the last edit before the save. These are the labels of agents' edits.
_BY_AN_AGENT = re.compile(r"Chat Edit\b|Cascade Edit\b|Undo (Create|Accept|Reject)\b.* Diffs?$")
_LIST = "entries.json"
_COPY_NAME = re.compile(r"[A-Za-z0-9]{4}(\.[^.]*)?")
# The URI comes before the entries, and has no character that JSON would escape.
_RESOURCE = re.compile(rb'"resource":\s*"([a-z-]+)://([^/"]*)(/[^"]*)"')
_HEAD_BYTES = 8192
_HASH_SEED = 149417
_MILLISECOND_NS = 1_000_000


class Save(NamedTuple):
    """A save is one time that a person saved a file in an editor."""

    time_ns: int
    # The editor's copy of what was saved then.
    file: str


class _EditorHistory(NamedTuple):
    """This is the folder in which one editor keeps its local history."""

    folder: str
    # The scheme of the URIs in it that name this machine's files.
    scheme: str


def saves_of(paths: Collection[str]) -> dict[str, list[Save]]:
    """Returns the saves of each of the paths that has any, oldest first."""
    wanted = _Paths(paths)
    saves: dict[str, list[Save]] = {}
    for history in _histories() if paths else ():
        for path, folder in _folders_of(wanted, history):
            if file_saves := _saves_in(folder):
                saves.setdefault(path, []).extend(file_saves)
    return {path: sorted(file_saves) for path, file_saves in saves.items()}


def _histories() -> Iterator[_EditorHistory]:
    """Yields each place where a known editor may keep its local history, as a desktop program or as a
    server.
    """
    home = os.path.expanduser("~")
    if system.NAME == "win32":
        settings = os.environ.get("APPDATA") or os.path.join(home, "AppData", "Roaming")
    elif system.NAME == "darwin":
        settings = os.path.join(home, "Library", "Application Support")
    else:
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")
    for editor in EDITORS:
        yield _EditorHistory(os.path.join(settings, editor.desktop, "User", "History"), "file")
        yield _EditorHistory(os.path.join(home, editor.server, "data", "User", "History"), "vscode-remote")


class _Paths:
    """Looks up the paths that were asked for, by an editor's spelling or hash.

    Each table is made when first needed.
    """

    def __init__(self, paths: Collection[str]) -> None:
        self._paths = paths
        self._by_spelling: dict[str, str] = {}
        self._names: set[str] = set()
        self._by_hash: dict[str, list[str]] = {}

    def spelled(self, spelling: str) -> str | None:
        """Returns the wanted path that an editor's spelling means, or None.

        The editor may have opened the project through a link.
        """
        if not self._by_spelling:
            self._by_spelling = {_comparable(path): path for path in self._paths}
            self._names = {known.rpartition("/")[2] for known in self._by_spelling}
        comparable = _comparable(spelling)
        if comparable.rpartition("/")[2] not in self._names:
            return None
        return self._by_spelling.get(comparable) or self._by_spelling.get(_comparable(_real_path(spelling)))

    def hashed_to(self, folder_name: str) -> list[str]:
        """Returns the wanted paths whose folder in an editor's history would have that name."""
        if not self._by_hash:
            for path in self._paths:
                self._by_hash.setdefault(folder_name_for(path), []).append(path)
        return self._by_hash.get(folder_name, [])


def _comparable(path: str) -> str:
    """Returns one form for all spellings of a path, since the disks of macOS and Windows take several for
    one.
    """
    if system.NAME == "win32":
        return path.replace("\\", "/").lower()
    return unicodedata.normalize("NFC", path).lower() if system.NAME == "darwin" else path


def _real_path(path: str) -> str:
    try:
        return os.path.realpath(path)
    except (OSError, ValueError):
        return path


def _folders_of(wanted: _Paths, history: _EditorHistory) -> Iterator[tuple[str, str]]:
    """Yields each wanted path that has a folder in the history, with that folder."""
    for name in _names_in(history.folder):
        folder = f"{history.folder}{os.sep}{name}"
        resource = _RESOURCE.search(_head_of(f"{folder}{os.sep}{_LIST}"))
        if resource is None:
            yield from ((path, folder) for path in wanted.hashed_to(name))
            continue
        scheme, authority, spelling = (unquote(part.decode(errors="replace")) for part in resource.groups())
        if scheme == history.scheme and (path := wanted.spelled(_path_in_uri(scheme, authority, spelling))):
            yield path, folder


def _path_in_uri(scheme: str, authority: str, path: str) -> str:
    """Returns the path on this machine that the parts of an editor's URI stand for.

    A remote URI's authority names this machine. That of a file URI names a server of shared folders.
    """
    if scheme == "file" and authority:
        return f"//{authority}{path}"
    return path.removeprefix("/") if system.NAME == "win32" else path


def folder_name_for(path: str) -> str:
    """Returns the name of a file's folder in VS Code's local history.

    It is the hash of the file's URI, as a signed number of 32 bits in hexadecimal.
    """
    if system.NAME == "win32":
        path = path.replace("\\", "/")
    folder, _, name = path.rpartition("/")
    number = _hashed(_hash_of_folder(folder, system.NAME), _encoded(name))
    return f"{number - 2**32 if number >= 2**31 else number:x}"


@cache
def _hash_of_folder(folder: str, system_name: str) -> int:
    """Returns VS Code's hash of a folder's URI with a closing slash, from which its files' hashes go on."""
    if system_name != "win32":
        uri = f"file://{_encoded(folder)}/"
    elif folder.startswith("//"):
        server, _, rest = folder[2:].partition("/")
        uri = f"file://{server.lower()}/{_encoded(rest)}/"
    else:
        drive, rest = folder[:2], folder[2:]
        uri = f"file:///{_encoded(drive.lower() + rest)}/"
    return _hashed(_HASH_SEED, uri)


def _encoded(text: str) -> str:
    return quote(text, errors="surrogatepass")


def _hashed(number: int, text: str) -> int:
    """Continues VS Code's 32-bit string hash from `number` over the text."""
    for code in text.encode():
        number = number * 31 + code
    return number % 2**32


def _saves_in(folder: str) -> list[Save]:
    """Returns a person's saves in one file's folder of an editor's history. An agent's edits are left out.

    As for the editor itself, the copies count, and the list only adds what it knows of them.
    """
    entries, listed_at = _entries_in(folder)
    saves = []
    for name in filter(_COPY_NAME.fullmatch, _names_in(folder)):
        file, entry = os.path.join(folder, name), entries.get(name, {})
        try:
            copied_at = os.stat(file).st_mtime_ns
        except OSError:
            continue
        source, timestamp = entry.get("source"), entry.get("timestamp")
        if isinstance(source, str) and _BY_AN_AGENT.match(source):
            continue
        # A copy that is newer than the list has been replaced by a later save, which had the same source.
        if isinstance(timestamp, int) and copied_at <= listed_at:
            saves.append(Save(timestamp * _MILLISECOND_NS, file))
        else:
            saves.append(Save(copied_at, file))
    return saves


def _entries_in(folder: str) -> tuple[dict[str, dict[str, Any]], int]:
    """Returns the listed entries by the names of their copies, and the time at which the list was written."""
    with (
        suppress(OSError, ValueError, LookupError, TypeError),
        open(os.path.join(folder, _LIST), "rb") as file,
    ):
        entries = [entry for entry in json.load(file)["entries"] if isinstance(entry, dict)]
        return {str(entry.get("id")): entry for entry in entries}, os.fstat(file.fileno()).st_mtime_ns
    return {}, 0


def _head_of(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(_HEAD_BYTES)
    except OSError:
        return b""


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
