"""Gives a project's secrets: the values in its env files that no commit is meant to have."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable

from tracker.base.paths import relative
from tracker.git import commands as git
from tracker.git.outgoing import published_commits
from tracker.git.repositories import Owners
from tracker.secrets.env_files import env_files_of, text_of
from tracker.secrets.known import Secret, Secrets, decoded

_SECONDS = 2.0
_MAX_SAMPLES = 200


def secrets_of(root: str, *, with_shared: bool = False) -> Secrets:
    """Returns the secrets in the env files of the work tree around `root`.

    A value that a committed sample shares counts only with `with_shared`.
    """
    versions = [(path, text_of(path)) for path in env_files_of(root)]
    return Secrets(secrets_in(versions, with_shared=with_shared))


def secrets_in(versions: Iterable[tuple[str, str]], *, with_shared: bool = False) -> list[Secret]:
    """Returns the secrets of some env files, each given by its path and a text that it has or had."""
    versions = [(path, text) for path, text in versions if text]
    if not versions:
        return []
    # Most projects have no env file, and their hooks need not load the parser.
    from guard.assignments import assignments_in
    from tracker.secrets.values import secrets_among

    owners = Owners()
    by_top: dict[str | None, list[Secret]] = {}
    for path, text in versions:
        top = owners.of(path)
        project_name = os.path.basename(top or os.path.dirname(path))
        for variable, value in secrets_among(assignments_in(text), project_name):
            by_top.setdefault(top, []).append(Secret(variable, value, path))
    found = []
    for top, secrets in by_top.items():
        found += secrets if with_shared or top is None else _not_shared(top, secrets)
    return found


def _not_shared(top: str, secrets: list[Secret]) -> list[Secret]:
    """Returns the secrets without those that the repository's committed samples share on purpose.

    Any commit can share a default. A real secret in one that no remote has is a slip, and stays secret.
    """
    from tracker.secrets.values import is_like_default

    committed = _committed_settings(top, "HEAD", secrets)
    doubtful = [
        secret for secret in secrets if secret.value in committed and not is_like_default(secret.value)
    ]
    commits = published_commits(top) if doubtful else []
    published = "".join(_committed_settings(top, commit, doubtful) for commit in commits)
    unpublished = [secret for secret in doubtful if secret.value not in published]
    return [secret for secret in secrets if secret.value not in committed or secret in unpublished]


def _committed_settings(top: str, commit: str, secrets: list[Secret]) -> str:
    """Returns the text of the commit's env files and samples, beside the secrets' files or above them."""
    folders = {""}
    for secret in secrets:
        folder = posixpath.dirname(relative(secret.file, top))
        while folder:
            folders.add(f"{folder}/")
            folder = posixpath.dirname(folder)
    try:
        listing = "ls-tree", "-z", "--end-of-options", commit, *map(git.literal, sorted(folders))
        blobs = []
        for line in git.run(top, *listing, seconds=_SECONDS).split(b"\0")[:-1]:
            fields, _, name = line.partition(b"\t")
            _, kind, blob = fields.split()
            if kind == b"blob" and _is_settings_name(posixpath.basename(os.fsdecode(name))):
                blobs.append(blob + b"\n")
        if not blobs:
            return ""
        given = b"".join(blobs[:_MAX_SAMPLES])
        return decoded(git.run(top, "cat-file", "--batch", given=given, seconds=_SECONDS))
    except git.GitError:
        return ""


def _is_settings_name(name: str) -> bool:
    """Tells whether a name is like `.env.example` or that of a Compose file, where local passwords are
    shared.
    """
    words = name.lower().replace("-", ".").replace("_", ".").split(".")
    is_code = words[-1] in ("js", "mjs", "cjs", "ts", "py", "rb", "go")
    return not is_code and not {"env", "envrc", "vars", "compose"}.isdisjoint(words)
