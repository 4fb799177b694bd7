"""Masks the lines of a patch that goes to a model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import BinaryIO

from guard.secret_files import kind_of_secret
from tracker.base.files import FileState
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.env_versions import all_secrets
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.reading import digest_of
from tracker.checkpoints.store.saver import MIB
from tracker.secrets.contents import masked_content, without_any_value


class PatchMask:
    """A PatchMask hides the secrets in one patch.

    It is told of each file before it gets that file's lines.
    """

    def __init__(self, project: Project, changes: dict[str, FileChange]) -> None:
        versions = [
            (path, state) for path, change in changes.items() for state in (change.before, change.after)
        ]
        self._secrets = all_secrets(project, versions)
        # A secret file stays one under another name.
        copies = [(path, state.copy) for path, state in versions if state.copy and state.size]
        copies += [(file, digest_of(file)) for file in {secret.file for secret in self._secrets}]
        self._kinds = {copy: kind for path, copy in copies if copy and (kind := kind_of_secret(path))}
        self._kind: str | None = None
        self._has_key = False
        self.has_masked = False

    def begin(self, paths: Iterable[str], states: Iterable[FileState], texts: Iterable[BinaryIO]) -> None:
        """Prepares for the next file, given its paths, versions and open texts.

        It notes whether that is a secret file, by name or by content, and whether it has a private key.
        """
        by_content = next((self._kinds[state.copy] for state in states if state.copy in self._kinds), None)
        self._kind = next(filter(None, map(kind_of_secret, paths)), by_content)
        self._has_key = False
        for text in texts:
            self._has_key |= b"PRIVATE KEY" in text.read(4 * MIB)
            text.seek(0)

    def masked(self, lines: list[bytes]) -> list[bytes]:
        """Returns as many lines as it is given of the current file, with secrets masked and line ends
        kept.
        """
        text = b"".join(lines).decode(errors="surrogateescape")
        if self._kind:
            bare = (without_any_value(line, self._kind) for line in text.split("\n"))
            shown = self._secrets.without_values("\n".join(bare))
        else:
            shown = masked_content(text, self._secrets, is_within_key=self._has_key)
        if shown == text:
            return lines
        self.has_masked = True
        *whole, last = shown.encode(errors="surrogateescape").split(b"\n")
        return [line + b"\n" for line in whole] + ([last] if last else [])
