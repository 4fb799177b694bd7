"""Lets git's blob stand in for a copy, for a file of which git provably has the very bytes."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from tracker.base.attributes import attributes_of
from tracker.base.files import DISTRUSTED, FILE, IN_CLOUD, FileState, Stamp
from tracker.base.paths import ancestors, relative
from tracker.checkpoints.repository.notes import RepositoryNote
from tracker.checkpoints.repository.replicas import lend_if_lacking, replica
from tracker.checkpoints.repository.snapshots import Snapshot
from tracker.checkpoints.store.copies import Batch
from tracker.checkpoints.store.saver import MIB
from tracker.git import index, objects
from tracker.git.commands import GitError
from tracker.git.folders import GitFolder

_LOW_BITS = 2**32 - 1


def vouched(note: RepositoryNote, states: dict[str, FileState]) -> set[str]:
    """Returns the paths among `states` that have no copy, but whose very bytes git provably has."""
    return {path for _, blobs in _proven(note, states) for path in blobs}


def with_copies(note: RepositoryNote, states: dict[str, FileState]) -> dict[str, FileState]:
    """Returns the states, with a copy made from git's blob for each file whose very bytes git provably
    has.
    """
    saved = dict(states)
    for folder, blobs in _proven(note, states):
        digests = _export(folder, set(blobs.values()))
        for path, blob in blobs.items():
            if blob in digests:
                # Nobody read the attributes in time. Those that the file has now are the best guess.
                saved[path] = states[path]._replace(copy=digests[blob], attributes=attributes_of(path))
    return saved


def _proven(note: RepositoryNote, states: dict[str, FileState]) -> Iterator[tuple[GitFolder, dict[str, str]]]:
    """Finds the files with no copy whose very bytes git had when the note was taken.

    For each work tree, it yields a git folder in which the blobs can be read, and the blob of each such path.
    """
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
        own = relative(own, shared)
        snapshot = Snapshot.load(note.snapshots[shared])
        if snapshot and (written := snapshot.files.get(f"{own}/index".removeprefix("/"))) and written.copy:
            with suppress(GitError, OSError), replica(snapshot, own) as folder:
                stamps = {name: states[path].stamp for name, path in paths.items()}
                blobs = _unchanged_blobs(folder, stamps, written.stamp.modified)
                lend_if_lacking(snapshot, folder, set(blobs.values()))
                blobs = _unconverted(folder._replace(top=top if os.path.isdir(top) else ""), blobs, stamps)
                yield folder, {paths[name]: blob for name, blob in blobs.items()}


def _unchanged_blobs(folder: GitFolder, stamps: dict[str, Stamp], written: int) -> dict[str, str]:
    """Returns the blob of each named file whose stamp is the one that git's index has for it.

    `written` is the index's own time. A file from the same tick is left out, since it may have changed after
    git read it.
    """
    indexed = index.stamped_blobs(folder)
    blobs = {}
    for name in stamps.keys() & indexed.keys():
        blob, numbers = indexed[name]
        stamp, known = stamps[name], Stamp.unpack(numbers)
        as_git_keeps_it = stamp._replace(size=stamp.size & _LOW_BITS, inode=stamp.inode & _LOW_BITS)
        if os.name == "nt":
            # Git for Windows has no use for a file's number, and notes zero.
            as_git_keeps_it = as_git_keeps_it._replace(inode=0)
        if stamp.changed in (DISTRUSTED, IN_CLOUD):
            as_git_keeps_it = as_git_keeps_it._replace(changed=known.changed)
        if as_git_keeps_it == known and stamp.modified < written:
            blobs[name] = blob
    return blobs


def _unconverted(folder: GitFolder, blobs: dict[str, str], stamps: dict[str, Stamp]) -> dict[str, str]:
    """Returns those of the blobs, by file name, that git has not converted from what the file has.

    The attributes tell of filters. Converting line ends always changes the size, so the sizes tell of that.
    """
    sizes, converted = objects.sizes_of(folder, set(blobs.values())), index.converted_among(folder, blobs)
    return {
        name: blob
        for name, blob in blobs.items()
        if sizes.get(blob) == stamps[name].size and name not in converted
    }


def _export(folder: GitFolder, blobs: set[str]) -> dict[str, str]:
    """Copies git's blobs into the store, and returns the digest of each one's copy, by blob.

    After a fault, as on a full disk, it returns those that were done by then.
    """
    digests = {}
    with (
        Batch(in_bulk=True) as batch,
        suppress(GitError, OSError, ValueError),
        tempfile.TemporaryFile(dir=folder.path) as printed,
    ):
        given = objects.as_lines(blobs)
        folder.run("cat-file", "--buffer", "--batch", given=given, output=printed.fileno(), seconds=600)
        printed.seek(0)
        while header := printed.readline():
            blob, _, size = header.decode().split()
            digests[blob] = batch.put_chunks(_checked_chunks(printed, blob, int(size)))
            printed.read(1)
    return digests


def _checked_chunks(source: IO[bytes], blob: str, size: int) -> Iterator[bytes]:
    """Yields the next `size` bytes, and then raises ValueError if they are not that blob."""
    blob_hash = hashlib.new(
        "sha1" if len(blob) == 40 else "sha256", b"blob %d\0" % size, usedforsecurity=False
    )
    while size and (chunk := source.read(min(size, MIB))):
        blob_hash.update(chunk)
        yield chunk
        size -= len(chunk)
    if blob_hash.hexdigest() != blob:
        raise ValueError(f"the blob {blob} is damaged")
