"""Asks which objects a repository has, and packs them."""

from __future__ import annotations

import hashlib
import os
import zlib
from collections.abc import Collection, Iterable
from glob import glob

from tracker.git.commands import Refusal
from tracker.git.folders import GitFolder, shared_by


def sizes_of(folder: GitFolder, ids: Iterable[str]) -> dict[str, int]:
    """Returns the size of each git object by its id, without those that the repository lacks."""
    printed = folder.text(
        "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)", given=as_lines(ids)
    )
    pairs = (line.partition(" ") for line in printed.split("\n"))
    return {name: int(size) for name, _, size in pairs if size.isdecimal()}


def is_whole(folder: GitFolder, seconds: float) -> bool:
    """Tells whether git can read the repository, and finds all that its refs and its index lead to."""
    return _can_walk(folder, ("--all", "--indexed-objects"), b"", seconds)


def has_all(folder: GitFolder, ids: Collection[str]) -> bool:
    """Tells whether the repository has those objects, and all that they lead to."""
    has_tips = sizes_of(folder, ids).keys() >= set(ids)
    return has_tips and _can_walk(folder, ("--stdin", "--not", "--all"), as_lines(ids), 600)


def pack(folder: GitFolder, ids: Iterable[str], known: Iterable[str], into: str) -> str:
    """Packs what `ids` lead to and `known` do not. Returns the name that the pack's files begin with."""
    given = as_lines([*ids, *(f"^{object_id}" for object_id in known)])
    command = (
        "pack-objects",
        "--quiet",
        "--revs",
        *_partial_clone_options(folder),
        os.path.join(into, "pack"),
    )
    os.makedirs(into, exist_ok=True)
    return "pack-" + folder.text("-c", "pack.packSizeLimit=0", *command, given=given, seconds=600)


def is_loose_object(path: str) -> bool:
    """Tells whether a file in `.git/objects` is intact: its content has the hash that its path spells."""
    name = "".join(path.split(os.sep)[-2:])
    digest = hashlib.new("sha1" if len(name) == 40 else "sha256", usedforsecurity=False)
    inflater = zlib.decompressobj()
    try:
        with open(path, "rb") as file:
            while block := file.read(4096):
                digest.update(inflater.decompress(block))
    except (OSError, zlib.error):
        return False
    return digest.hexdigest() == name


def as_lines(ids: Iterable[str]) -> bytes:
    """Returns object ids as input for git, one to a line."""
    return "".join(f"{object_id}\n" for object_id in ids).encode()


def _partial_clone_options(folder: GitFolder) -> tuple[str, ...]:
    """Returns the option that lets git pass over the objects that a partial clone lacks, and none for other
    clones.

    Only a partial clone gets it, since a newer git then also passes over a missing start.
    """
    packs = os.path.join(shared_by(folder.path), "objects", "pack")
    return ("--missing=allow-promisor",) if glob("*.promisor", root_dir=packs) else ()


def _can_walk(folder: GitFolder, starts: tuple[str, ...], given: bytes, seconds: float) -> bool:
    """Tells whether `git rev-list` finds all objects that `starts` lead to. `given` is its input."""
    try:
        folder.run(
            "rev-list",
            "--quiet",
            "--objects",
            *_partial_clone_options(folder),
            *starts,
            given=given,
            seconds=seconds,
        )
    except Refusal:
        return False
    return True
