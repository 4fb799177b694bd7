"""Lets one process at a time change a file or a folder."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from hashlib import sha256

from tracker.base.lock_files import holding
from tracker.base.storage import make_state_folder


def locked(subject: str, seconds: float = 30) -> AbstractContextManager[None]:
    """Returns the lock for the path `subject`. The lock's own file lies in the state folder."""
    name = sha256(os.fsencode(os.path.realpath(subject))).hexdigest()[:32]
    return holding(os.path.join(make_state_folder("locks"), name), seconds, subject)
