"""Keeps the store within its age and size."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tracker.base.storage import state_folder, write_atomically
from tracker.checkpoints.store import copies

_DAY = 24 * 3600
KEPT_DAYS = 30
_HOUR = 3600
_DIGEST = re.compile(rb"(?<![0-9a-f])[0-9a-f]{64}")

_File = tuple[str, os.stat_result]


def prune_if_due() -> bool:
    """Once a day, or once an hour while the store is more than half full. Returns whether it was."""
    stamp = state_folder("checkpoints", "pruned")
    if not os.path.isdir(state_folder("checkpoints")):
        return False
    if os.path.exists(stamp):
        age = abs(time.time() - os.stat(stamp).st_mtime)
        if age < _HOUR or (age < _DAY and copies.used_bytes() <= copies.MAX_STORE_BYTES / 2):
            return False
    write_atomically(stamp, b"", durable=False)
    prune()
    return True


def prune() -> None:
    """A copy that is less than a day old always stays, since a running call may be about to name it."""
    now = time.time()
    for name in ("projects", "prompts", "restores", "tasks"):
        for path, status in _files(state_folder("checkpoints", name)):
            if status.st_mtime < now - KEPT_DAYS * _DAY and os.path.basename(path) != "project.json":
                _remove(path)
    found = sorted(_files(copies.copies_folder()), key=lambda file: file[1].st_mtime)
    used = sum(status.st_size for _, status in found)
    old = [(path, status) for path, status in found if now - status.st_mtime > _DAY]
    if old:
        in_use = _named_in(_in_use(now, is_crowded=used > copies.MAX_STORE_BYTES / 2))
        logged = _named_in(
            path for path, _ in _files(state_folder("checkpoints", "projects")) if _is_record(path)
        )
        used -= _sweep([file for file in old if file[0] not in in_use and file[0] not in logged], used)
        # Of the room that the baselines leave, half is for the log and half for what is to come.
        held = sum(status.st_size for path, status in found if path in in_use)
        surplus = used - (copies.MAX_STORE_BYTES + held) // 2
        used -= _sweep([file for file in old if file[0] not in in_use and file[0] in logged], surplus)
    write_atomically(copies.ledger_path(), b"%d\n" % used, durable=False)


def copies_named_in(*folders: str) -> set[str]:
    return _named_in(path for folder in folders for path, _ in _files(folder))


def drop_copies(released: set[str], *, grace: float) -> None:
    """Removes each copy that no record names, if it is among the `released` or older than `grace` seconds."""
    named = copies_named_in(state_folder("checkpoints", "projects"), state_folder("checkpoints", "tasks"))
    used, now = 0, time.time()
    for path, status in _files(copies.copies_folder()):
        if path not in named and (path in released or abs(now - status.st_mtime) >= grace):
            os.unlink(path)
        else:
            used += status.st_size
    write_atomically(copies.ledger_path(), b"%d\n" % used, durable=False)


def _in_use(now: float, *, is_crowded: bool) -> Iterator[str]:
    """The baselines and the open tasks. An idle project's baseline can be made again, so it gives way."""
    for path, status in _files(state_folder("checkpoints", "projects")):
        if not _is_record(path):
            if is_crowded and now - status.st_mtime > _DAY:
                _remove(path)
            yield path
    yield from (path for path, _ in _files(state_folder("checkpoints", "tasks")))


def _is_record(path: str) -> bool:
    return not os.path.basename(path).startswith("baseline")


def _named_in(paths: Iterable[str]) -> set[str]:
    """The copies that these files refer to."""
    digests = set()
    for path in paths:
        with suppress(FileNotFoundError), open(path, "rb") as file:
            digests.update(_DIGEST.findall(file.read()))
    folder = copies.copies_folder()
    return {f"{folder}{os.sep}{digest[:2]}{os.sep}{digest[2:]}" for digest in map(bytes.decode, digests)}


def _sweep(files: list[_File], wanted: int) -> int:
    """Removes the first of them until that many bytes are free. Returns how many are."""
    freed = 0
    for path, status in files:
        if freed >= wanted:
            break
        with suppress(FileNotFoundError):
            # A call may have come to rely on it meanwhile.
            if os.stat(path).st_mtime == status.st_mtime:
                _remove(path)
                freed += status.st_size
    return freed


def _files(top: str) -> Iterator[_File]:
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
