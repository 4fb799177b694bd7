"""Remembers the versions that a project's env files have had. A key stays secret after it has been replaced.

The record has only the names of their copies.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from tracker.base.files import FileState
from tracker.checkpoints.store.copies import open_copy
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.reading import digest_of
from tracker.secrets.env_files import MAX_BYTES, is_env_file
from tracker.secrets.known import Secrets, decoded
from tracker.secrets.remembered import remembered_secrets

_RECORD = "env_versions.json"
_MAX_VERSIONS = 100


def all_secrets(project: Project, versions: Iterable[tuple[str, FileState]] = ()) -> Secrets:
    """Returns the secrets that the project has or had, also in any env file among `versions`."""
    present = remembered_secrets(project.root, max_age=0)
    return _with_earlier(present, _noted(project) + _env_copies(versions))


def note_secrets(project: Project, versions: Iterable[tuple[str, FileState]]) -> Secrets:
    """Returns the secrets that the project has or had, and remembers the env files' versions for later.

    Those are the present ones, and any among `versions`. The caller holds the project's lock.
    """
    present, noted = remembered_secrets(project.root, max_age=0), _noted(project)
    copies = list(dict.fromkeys([*_copies_of(present), *_env_copies(versions), *noted]))
    if not set(copies) <= set(noted):
        project.write(_RECORD, {"copies": copies[:_MAX_VERSIONS]})
    return _with_earlier(present, copies)


def _copies_of(present: Secrets) -> list[tuple[str, str]]:
    """Returns each file that has one of the `present` secrets, with its digest, which is its copy's name."""
    return [(file, digest_of(file)) for file in sorted({secret.file for secret in present})]


def _env_copies(versions: Iterable[tuple[str, FileState]]) -> list[tuple[str, str]]:
    """Returns the path and the copy's name of each saved env file among the versions."""
    return [(path, state.copy) for path, state in versions if state.copy and is_env_file(path)]


def _noted(project: Project) -> list[tuple[str, str]]:
    """Returns the path and the copy's name of each remembered version, or none if the record is damaged."""
    try:
        return [(str(path), str(copy)) for path, copy in project.read(_RECORD).get("copies", ())]
    except (TypeError, ValueError):
        return []


def _with_earlier(present: Secrets, copies: list[tuple[str, str]]) -> Secrets:
    """Returns the `present` secrets together with those in earlier versions of env files.

    `copies` has each version's path and the name of its copy in the store.
    """
    current = _copies_of(present)
    earlier = [(path, name) for path, name in dict.fromkeys(copies) if name and (path, name) not in current]
    if not earlier:
        return present
    from tracker.secrets.project import secrets_in

    texts = []
    for path, name in earlier:
        # The store may have given up an old copy for its room.
        with suppress(OSError), open_copy(name) as copy:
            texts.append((path, decoded(copy.read(MAX_BYTES))))
    return Secrets([*present, *secrets_in(texts)], present.former)
