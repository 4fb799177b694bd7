"""Lets git read a snapshot's index and objects, even when the repository itself is gone."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from tracker.checkpoints.repository.backups import GitBackup
from tracker.checkpoints.repository.snapshots import Snapshot
from tracker.git import objects
from tracker.git.folders import GitFolder, shared_by, text_of

_SHA256 = "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"


@contextmanager
def replica(snapshot: Snapshot, own: str = "") -> Iterator[GitFolder]:
    """Yields a temporary git folder in which git can read a snapshot's objects and one work tree's index.

    It has no refs. `own` is the name of that work tree's folder in the git folder, or "" for the main one.
    """
    backup = snapshot.backup
    prefix = f"{own}/" if own else ""
    copies = {name: backup.path("files", state.copy) for name, state in snapshot.files.items() if state.copy}
    texts = {"HEAD": "ref: refs/heads/none\n", "config": _replica_config(text_of(copies.get("config", "")))}
    with tempfile.TemporaryDirectory(dir=backup.make("replicas")) as folder:
        for name in ("refs", "objects", "info"):
            os.mkdir(os.path.join(folder, name))
        for name, text in texts.items():
            with open(os.path.join(folder, name), "wb") as file:
                file.write(os.fsencode(text))
        for name, copy in copies.items():
            if name in ("shallow", "info/attributes", f"{prefix}index") or name.startswith(
                f"{prefix}sharedindex."
            ):
                shutil.copyfile(copy, os.path.join(folder, name.removeprefix(prefix)))
        git_folder = backup.git_folder()
        own_objects = (os.path.join(git_folder, "objects"),) if git_folder else ()
        yield GitFolder(folder, borrowed=(backup.path("objects"), *own_objects))


def _replica_config(config: str) -> str:
    """Returns a git config with only those of a repository's settings that bear on what a replica reads."""
    uses_sha256 = re.search(r"(?im)^\s*objectformat\s*=\s*sha256", config)
    core_settings = re.findall(r"(?im)^\s*(?:attributesfile|ignorecase)\s*=.*", config)
    core = "\n".join(["[core]", *core_settings, ""])
    return _SHA256 + core if uses_sha256 else core


def lend_if_lacking(snapshot: Snapshot, folder: GitFolder, ids: Collection[str]) -> None:
    """Gives a replica the objects that the repository has lost, if it needs them. That may take long."""
    if not objects.sizes_of(folder, ids).keys() >= set(ids):
        snapshot.backup.write_lost_objects(snapshot.backup.git_folder(), folder.path)


@contextmanager
def with_lost_objects(backup: GitBackup, folder: GitFolder) -> Iterator[GitFolder]:
    """Yields the git folder, set up so that git also finds the objects that only its backup still has."""
    with tempfile.TemporaryDirectory(dir=backup.make("replicas")) as lent:
        backup.write_lost_objects(shared_by(folder.path), lent)
        yield folder._replace(borrowed=(backup.path("objects"), os.path.join(lent, "objects")))
