"""Keeps the store within its age and size."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

from tracker.base.storage import state_folder, write_atomically
from tracker.checkpoints.store import copies

_DAY = 24 * 3600
KEPT_DAYS = 30
_HOUR = 3600


def prune_if_due() -> None:
    """Once a day, or once an hour while the store is more than half full."""
    stamp = state_folder("checkpoints", "pruned")
    if not os.path.isdir(state_folder("checkpoints")):
        return
    if os.path.exists(stamp):
        age = time.time() - os.stat(stamp).st_mtime
        if age < _HOUR or (age < _DAY and copies.used_bytes() <= copies.MAX_STORE_BYTES / 2):
            return
    write_atomically(stamp, b"", durable=False)
    prune()


def prune() -> None:
    now = time.time()
    for name in ("projects", "prompts", "tasks"):
        for path, status in _files(state_folder("checkpoints", name)):
            if status.st_mtime < now - KEPT_DAYS * _DAY and os.path.basename(path) != "project.json":
                _remove(path)
    # Writing an entry renews its copies, so no copy is older than an entry that needs it.
    found = sorted(_files(copies.copies_folder()), key=lambda file: file[1].st_mtime)
    used = sum(status.st_size for _, status in found)
    for path, status in found:
        age = now - status.st_mtime
        is_surplus = used > copies.MAX_STORE_BYTES / 2 or os.path.basename(os.path.dirname(path)) == "drafts"
        if age > (KEPT_DAYS + 1) * _DAY or (age > _DAY and is_surplus):
            _remove(path)
            used -= status.st_size
    write_atomically(copies.ledger_path(), b"%d\n" % used, durable=False)


def _files(top: str) -> Iterator[tuple[str, os.stat_result]]:
    for folder, _, names in os.walk(top):
        for name in names:
            try:
                yield os.path.join(folder, name), os.stat(os.path.join(folder, name))
            except FileNotFoundError:
                continue


def _remove(path: str) -> None:
    try:
        os.unlink(path)
        if os.path.dirname(os.path.dirname(path)) == state_folder("checkpoints", "tasks"):
            os.rmdir(os.path.dirname(path))
    except OSError:
        pass
