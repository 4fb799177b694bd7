"""The store's folder for one git folder. It keeps objects alive with no ref, whatever gc does."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from tracker.base.storage import make_state_folder, state_folder
from tracker.checkpoints.store import copies, saver
from tracker.checkpoints.store.reading import open_file
from tracker.checkpoints.store.writing import write_copy

_SPARE_DISK_BYTES = 256 * saver.MIB
# A slow disk's speed. A copy that has begun is not given up.
_BYTES_A_SECOND = 50 * saver.MIB


class Held(NamedTuple):
    """Objects have the same names as in git's folder. Each other file is in `files/`, by its digest."""

    key: str

    @classmethod
    def of(cls, git_folder: str) -> Held:
        return cls(sha256(os.fsencode(git_folder)).hexdigest()[:24])

    def path(self, *names: str) -> str:
        return state_folder("checkpoints", "repositories", self.key, *names)

    def make(self, name: str) -> str:
        return make_state_folder("checkpoints", "repositories", self.key, *name.split("/"))


class Keeper:
    """Puts files in a held folder, within one call's limits. It raises TimeoutError where time ran out."""

    def __init__(self, held: Held, deadline: float) -> None:
        self._held = held
        self._deadline = deadline

    def keep_object(self, source: str, target: str) -> None:
        """Objects never change, so a hard link is as good as a copy."""
        self._check_time(0)
        try:
            os.link(source, target)
        except OSError:
            if not os.path.exists(target):
                size = os.path.getsize(source)
                if copies.used_bytes() + size > saver.MAX_STORE_BYTES / 2:
                    raise
                self._copy(source, size, target)
                copies.count_usage(size)

    def keep_file(self, source: str, size: int) -> str:
        """Returns its digest."""
        return self._copy(source, size, None)

    def _copy(self, source: str, size: int, target: str | None) -> str:
        if size > _BYTES_A_SECOND * saver.SAVING_SECONDS / 2:
            raise OSError("it is too large")
        self._check_time(size)
        if size > saver.MIB:
            from shutil import disk_usage

            if disk_usage(make_state_folder()).free < size + _SPARE_DISK_BYTES:
                raise OSError("the disk is nearly full")
        draft = os.path.join(self._held.make("files"), f"draft-{os.urandom(8).hex()}")
        try:
            with open_file(source) as file:
                digest = write_copy(file, draft)
            os.replace(draft, target or self._held.path("files", digest))
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
        return digest

    def _check_time(self, size: int) -> None:
        if time.monotonic() + size / _BYTES_A_SECOND > self._deadline:
            raise TimeoutError
