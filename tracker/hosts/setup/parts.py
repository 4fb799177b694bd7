"""One thing that an install puts into one of a host's files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from tracker.hosts.setup.receipts import Receipt


class Part(Protocol):
    """Something of ours in the file at `path`. A content of None stands for no file.

    A file that cannot be used raises a SettingsError.
    """

    path: str
    # Whether it is written so that it can be committed, with none of this machine's paths.
    portable: bool

    def is_wanted(self, features: Sequence[str]) -> bool: ...

    def is_in(self, content: bytes) -> bool: ...

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        """Also brings up to date what is there."""

    def removed(self, content: bytes, receipt: Receipt) -> bytes | None:
        """Called only if it `is_in` the content."""
