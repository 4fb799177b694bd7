"""Defines a part, which is one thing that an install puts into one of a host's files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from tracker.hosts.setup.receipts import Receipt


class InstallPart(Protocol):
    """A part is something of ours in the file at `path`. A content of None stands for no file.

    A file that cannot be used raises a SettingsError.
    """

    path: str
    # Whether it is written so that it can be committed, with none of this machine's paths.
    portable: bool

    def is_wanted(self, features: Sequence[str]) -> bool:
        """Tells whether an install with those features needs this part."""

    def is_in(self, content: bytes) -> bool:
        """Tells whether the file's content has this part."""

    def added(self, content: bytes | None, features: Sequence[str], receipt: Receipt) -> bytes:
        """Returns the content with this part added, or brought up to date if it is there."""

    def removed(self, content: bytes, receipt: Receipt) -> bytes | None:
        """Returns the content without this part. It is called only if the part `is_in` the content."""
