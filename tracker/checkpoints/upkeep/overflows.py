"""Remembers the projects whose latest tasks alone do not fit in the store.

Nothing of those tasks goes until the user has been told.
"""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress

from tracker.base.removals import remove_file
from tracker.base.storage import read_record, state_folder, write_record


def told_of() -> set[str]:
    """Returns the folders of the projects that the user has been told do not fit in the store."""
    return {folder for folder, is_told in _read().items() if is_told}


def note(folders: Collection[str]) -> None:
    """Records that those projects do not fit in the store, so that the user will be told."""
    known = _read()
    if not known.keys() >= set(folders):
        _write(dict.fromkeys(folders, False) | known)


def clear() -> None:
    """Forgets which projects did not fit, so that the user is told again when one next does not."""
    with suppress(FileNotFoundError):
        remove_file(_path())


def take_notices() -> list[str]:
    """Returns a message for each overflowing project that the user has not heard of, and marks it told."""
    known = _read()
    new = [folder for folder, is_told in known.items() if not is_told]
    if new:
        _write(dict.fromkeys(known, True))
    return [
        f"The store is full, and the latest tasks in {folder} alone take more than its share. From now on"
        " their older versions go as new ones come, those of large files first. To keep them, raise the"
        " setting `storeSize` or add files to `skip`. `ringfence status` shows the largest."
        for folder in new
    ]


def _read() -> dict[str, bool]:
    """Returns the folder of each project that does not fit, with whether the user has been told."""
    record = read_record(_path(), told=dict)
    return record["told"] if record else {}


def _write(told: dict[str, bool]) -> None:
    write_record(_path(), {"told": told}, durable=False)


def _path() -> str:
    return state_folder("checkpoints", "overflows.json")
