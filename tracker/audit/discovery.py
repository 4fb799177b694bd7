"""Finds the files that may be transcripts, and the host that wrote each."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from tracker.base.paths import is_within
from tracker.hosts import registry
from tracker.hosts.transcript import TranscriptError, opening_rows


def usual_folders() -> list[str]:
    """Returns the folders in which the hosts keep their transcripts, whether or not those exist."""
    return list(
        dict.fromkeys(folder for reader in registry.readers().values() for folder in reader.folders())
    )


def files_in(paths: Iterable[str], on_error: Callable[[OSError], object] | None = None) -> Iterator[str]:
    """Yields the files among `paths`, and the transcripts below the folders among them, each once."""
    readers = registry.readers().values()
    patterns = {os.path.abspath(folder): reader.pattern for reader in readers for folder in reader.folders()}
    anywhere = {reader.pattern for reader in readers}
    places = {Path(os.path.realpath(path)): os.path.abspath(path) for path in paths}
    for real, path in places.items():
        is_folder = os.path.isdir(path)
        # The walk of another given folder will come to this one.
        if (is_folder or real.suffix == ".jsonl") and any(parent in places for parent in real.parents):
            continue
        if not is_folder:
            yield path
            continue
        for folder, folders, names in os.walk(path, onerror=on_error):
            folders.sort()
            # In a host's own folder, only what that host calls a transcript is one.
            wanted = {pattern for start, pattern in patterns.items() if is_within(folder, start)} or anywhere
            fitting = (name for name in sorted(names) if any(fnmatch(name, pattern) for pattern in wanted))
            yield from (os.path.join(folder, name) for name in fitting)


def host_of(path: str) -> str:
    """Returns the name of the host that wrote a transcript. Raises a TranscriptError if none did."""
    readers = registry.readers()
    for host, reader in readers.items():
        if path.endswith(".db") and os.path.basename(path) == reader.pattern:
            return host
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
