"""Finds the files that may be transcripts, and the host that wrote each."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tracker.hosts import registry
from tracker.hosts.transcript import TranscriptError, opening_rows


def usual_folders() -> list[str]:
    """Where the hosts keep their transcripts, whether or not those folders exist."""
    return list(
        dict.fromkeys(folder for reader in registry.readers().values() for folder in reader.folders())
    )


def files_in(paths: Iterable[str], on_error: Callable[[OSError], object] | None = None) -> Iterator[str]:
    """The files among `paths` and the `.jsonl` files below them, each once."""
    places = {Path(os.path.realpath(path)): os.path.abspath(path) for path in paths}
    for real, path in places.items():
        is_folder = os.path.isdir(path)
        if (is_folder or real.suffix == ".jsonl") and any(parent in places for parent in real.parents):
            continue
        if not is_folder:
            yield path
            continue
        for folder, folders, names in os.walk(path, onerror=on_error):
            folders.sort()
            yield from (os.path.join(folder, name) for name in sorted(names) if name.endswith(".jsonl"))


def host_of(path: str) -> str:
    readers = registry.readers()
    for row in opening_rows(path):
        for host, reader in readers.items():
            if reader.recognises(row):
                return host
    raise TranscriptError("not an agent's transcript, in UTF-8 JSON Lines")


def size_of(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0
