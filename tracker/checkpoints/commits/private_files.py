"""Finds the files that would bring a secret or a database into a commit. Its reasons never quote a secret."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping
from contextlib import suppress

from guard.secret_files import CREDENTIALS, PRIVATE_KEY, kind_of_secret
from tracker.base.files import ABSENT, FILE, look
from tracker.base.paths import relative, shown
from tracker.checkpoints.commits.dumps import is_dump, is_part_of_dump
from tracker.checkpoints.store.likeness import is_blob
from tracker.checkpoints.store.reading import open_file
from tracker.checkpoints.store.saver import MIB
from tracker.git import commands as git
from tracker.git.outgoing import published_commits
from tracker.git.status import Dirty
from tracker.secrets.holdings import holdings_of
from tracker.secrets.known import Secrets, decoded

_BLOCK = 4 * MIB
_SEARCH_SECONDS = 10
# A new file is compared with the deleted ones only if there are no more of them than this.
_MAX_COMPARED = 100
# These hold passwords that have no name beside them.
_BARE_CREDENTIALS = ("netrc", "pgpass", "pgpass.conf", ".git-credentials", ".vault-token")


class PrivateFiles:
    """Tells which files of the work tree `top` must stay out of a commit. Messages show paths from `root`."""

    def __init__(self, top: str, root: str, secrets: Secrets) -> None:
        self._top = top
        self._root = root
        self._secrets = secrets

    def among(self, dirty: Mapping[str, Dirty], sources: Mapping[str, str]) -> dict[str, str]:
        """Returns the files that are a database or a key or hold a new secret, each with words that say so.

        The words start with "is" or "holds". `sources` has each moved file's first name.
        """
        deleted = {path: file.committed.blob for path, file in dirty.items() if not os.path.lexists(path)}
        reasons = {}
        secrets_by_path = {}
        for path, file in dirty.items():
            if look(path).kind != FILE:
                continue
            source = sources.get(path, "")
            with suppress(OSError):
                kind = self._kind_of(path) if file.committed == ABSENT else ""
                if kind and not _is_renamed(path, source, deleted):
                    reasons[path] = f"is {kind}"
                elif secrets := self._new_secrets_in(path, file.committed.blob or deleted.get(source, "")):
                    secrets_by_path[path] = secrets
        shared = self._shared({text for secrets in secrets_by_path.values() for text in secrets})
        for path, secrets in secrets_by_path.items():
            if news := [what for text, what in secrets.items() if text not in shared]:
                reasons[path] = f"holds {_listed(list(dict.fromkeys(news)))}"
        return reasons

    def _kind_of(self, path: str) -> str:
        """Returns what a new file is, if that alone keeps it out: a database, a key or credentials.

        Otherwise "".
        """
        name = relative(path, self._top)
        with open_file(path) as file:
            start = file.read(_BLOCK)
        if is_dump(name, start) or is_part_of_dump(path):
            return "a database or a dump of one"
        kind = kind_of_secret(name) if start.strip() else None
        # A PEM file says itself whether it is a key, and all Android projects share one key for debugging.
        if kind == PRIVATE_KEY and b"-----BEGIN" not in start and not name.endswith("debug.keystore"):
            return kind
        return kind if kind == CREDENTIALS and name.endswith(_BARE_CREDENTIALS) else ""

    def _new_secrets_in(self, path: str, blob: str) -> dict[str, str]:
        """Returns each secret text in the file that its committed version, `blob`, lacks, with what it is."""
        name = relative(path, self._top)
        secrets = {}
        with open_file(path) as file:
            for holding in holdings_of(name, file, self._secrets):
                origin = "" if holding.origin in ("", path) else f" from {shown(holding.origin, self._root)}"
                secrets[holding.trace] = holding.what + origin
        if secrets and blob:
            earlier = io.BytesIO(git.run(self._top, "cat-file", "blob", blob))
            for holding in holdings_of(name, earlier, self._secrets):
                secrets.pop(holding.trace, None)
        return secrets

    def _shared(self, texts: set[str]) -> set[str]:
        """Returns those of the secret texts of which another copy gives nothing more away.

        They are the ones that a remote has already, and the ones that look like defaults and that HEAD has.
        """
        if not texts:
            return set()
        from tracker.secrets.values import is_like_default

        defaults = set(filter(is_like_default, texts))
        return self._in_commits(defaults, ["HEAD"]) | self._in_commits(texts, published_commits(self._top))

    def _in_commits(self, texts: set[str], commits: list[str]) -> set[str]:
        """Returns those of the texts that some file of the commits has, or none if git cannot tell."""
        lines = [text for text in texts if text.isprintable()]
        if not lines or not commits:
            return set()
        # git gets them on its input, since other users of the machine can read a command line.
        given = "".join(f"{line}\n" for line in lines).encode()
        search = "grep", "-I", "-h", "-o", "-F", "--no-color", "--no-line-number", "--no-column", "-f", "-"
        try:
            printed = git.run(
                self._top, *search, *commits, "--", given=given, seconds=_SEARCH_SECONDS, fine=(0, 1)
            )
        except git.GitError:
            return set()
        return set(decoded(printed).splitlines())


def _is_renamed(path: str, source: str, deleted: Mapping[str, str]) -> bool:
    """Tells whether HEAD has the file under a name that is gone.

    `deleted` has HEAD's blob for each such name, and `source` is the file's first name if it is known to have
    moved.
    """
    blobs = set(filter(None, deleted.values()))
    if deleted.get(source):
        return True
    return len(blobs) <= _MAX_COMPARED and any(is_blob(path, blob) for blob in blobs)


def _listed(things: list[str]) -> str:
    """Joins descriptions of secrets with "and". Of more than three, it names two and counts the rest."""
    if len(things) > 3:
        things = [*things[:2], f"{len(things) - 2} more secrets"]
    return " and ".join(things)
