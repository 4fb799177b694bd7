"""Describes, for checkpoints, a push that only `--force-with-lease` forces."""

from __future__ import annotations

from typing import NamedTuple


class Lease(NamedTuple):
    """A lease describes one `git push --force-with-lease`, so that a hook can look at what it would
    replace.
    """

    # This is the folder in which git runs.
    folder: str
    # These two are as the command gives them, so either may be empty.
    remote: str
    refspecs: tuple[str, ...]
    # This says whether the command changes no repository before the push.
    is_first: bool
