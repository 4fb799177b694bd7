"""git's blob in the place of a copy, for a file of which it provably has the very bytes."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from tracker.base.files import FILE, FileState
from tracker.base.paths import ancestors, relative
from tracker.base.storage import make_state_folder
from tracker.checkpoints.repository.held import count_usage
from tracker.checkpoints.repository.notes import Note
from tracker.checkpoints.repository.replicas import replica
from tracker.checkpoints.repository.snapshots import Snapshot
from tracker.checkpoints.store.copies import MIB
from tracker.git import index, objects
from tracker.git.commands import GitError
from tracker.git.folders import GitFolder

_LOW_BITS = 2**32 - 1


def vouched(note: Note, states: dict[str, FileState]) -> set[str]:
    return {path for _, blobs in _proven(note, states) for path in blobs}


def with_copies(note: Note, states: dict[str, FileState]) -> dict[str, FileState]:
    saved = dict(states)
    for folder, blobs in _proven(note, states):
        digests = _export(folder, set(blobs.values()))
        saved |= {
            path: states[path]._replace(copy=digests[blob]) for path, blob in blobs.items() if blob in digests
        }
    return saved


def _proven(note: Note, states: dict[str, FileState]) -> Iterator[tuple[GitFolder, dict[str, str]]]:
    """For each work tree, the blobs by path, and where they can be read."""
    owners: dict[str, str] = {}
    groups: dict[str, dict[str, str]] = {}
    for path, state in states.items():
        if state.kind == FILE and state.stamp and not state.copy:
            if (parent := path.rpartition(os.sep)[0]) not in owners:
                owners[parent] = next(filter(note.trees.__contains__, ancestors(path)), "")
            if top := owners[parent]:
                groups.setdefault(top, {})[relative(path, top)] = path
    for top, paths in groups.items():
        own, shared = note.trees[top]
        snapshot, own = Snapshot.load(note.snapshots[shared]), relative(own, shared)
        if snapshot and (written := snapshot.files.get(f"{own}/index".removeprefix("/"))) and written.copy:
            with suppress(GitError, OSError), replica(snapshot, own) as folder:
                stamps = {name: states[path].stamp for name, path in paths.items()}
                blobs = _blobs(folder._replace(top=top * os.path.isdir(top)), stamps, written.stamp[1])
                yield folder, {paths[name]: blob for name, blob in blobs.items()}


def _blobs(folder: GitFolder, stamps: dict[str, tuple[int, ...]], written: int) -> dict[str, str]:
    """`written` is the index's own time. A file from the same tick may have changed after git read it."""
    indexed, blobs = index.stamped_blobs(folder), {}
    for name in stamps.keys() & indexed.keys():
        (size, modified, changed, inode), (blob, known) = stamps[name], indexed[name]
        stamp = size & _LOW_BITS, modified, known[2] if changed == -1 else changed, inode & _LOW_BITS
        if stamp == known and modified < written:
            blobs[name] = blob
    # Converting line ends always changes the size.
    sizes, converted = objects.sizes_of(folder, set(blobs.values())), index.converted_among(folder, blobs)
    return {
        name: blob
        for name, blob in blobs.items()
        if sizes.get(blob) == stamps[name][0] and name not in converted
    }


def _export(folder: GitFolder, blobs: set[str]) -> dict[str, str]:
    """The digest of each one's copy. After a fault, as on a full disk, of those that were done by then."""
    digests, total = {}, 0
    with suppress(GitError, OSError, ValueError), tempfile.TemporaryFile(dir=folder.path) as printed:
        given = objects.as_lines(blobs)
        folder.run("cat-file", "--buffer", "--batch", given=given, output=printed.fileno(), seconds=600)
        printed.seek(0)
        draft, store = os.path.join(folder.path, "draft"), make_state_folder("checkpoints", "copies")
        while header := printed.readline():
            blob, _, size = header.decode().split()
            digest = _copy_blob(printed, blob, int(size), draft)
            target = f"{store}/{digest[:2]}/{digest[2:]}"
            try:
                os.replace(draft, target)
            except FileNotFoundError:
                make_state_folder("checkpoints", "copies", digest[:2])
                os.replace(draft, target)
            digests[blob], total = digest, total + int(size)
            printed.read(1)
    count_usage(total)
    return digests


def _copy_blob(source: IO[bytes], blob: str, size: int, target: str) -> str:
    digest = hashlib.sha256()
    gits = hashlib.new("sha1" if len(blob) == 40 else "sha256", b"blob %d\0" % size, usedforsecurity=False)
    with open(target, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        while size and (chunk := source.read(min(size, MIB))):
            for consume in (digest.update, gits.update, file.write):
                consume(chunk)
            size -= len(chunk)
    if gits.hexdigest() != blob:
        raise ValueError(f"the blob {blob} is damaged")
    return digest.hexdigest()
