"""Keeps receipts, which note how a host's file was before an install, so that an uninstall can put it back.

A receipt tells, for example, whether there was no file or one with `{}`. Without it an uninstall still works,
and only tidies by guess. It holds none of the user's settings, which may include keys.
"""

from __future__ import annotations

import contextlib
import os
from hashlib import sha256
from typing import NamedTuple

from tracker.base.storage import read_record, records_in, state_folder, write_record


class Receipt(NamedTuple):
    """A receipt is the stored note of how one file was before an install."""

    # The file and the folders above it that were missing, innermost first.
    made: list[str]
    # The text of a file that held only white space, and otherwise None.
    blank: str | None
    # The text of each object and list that was there and empty. See `holders.empty_holders`.
    empty: dict[str, str]


def missing_paths(path: str) -> list[str]:
    """Returns those of `path` and the folders above it that do not exist, innermost first."""
    is_there = os.path.lexists(path) or os.path.dirname(path) == path
    return [] if is_there else [path, *missing_paths(os.path.dirname(path))]


def receipt_for(path: str) -> Receipt:
    """Returns the stored receipt for a host's file, or an empty one if it is missing or damaged."""
    match read_record(_record_path(path), Receipt([], None, {})._asdict()):
        case {"made": list(made), "blank": str() | None as blank, "empty": dict(empty)} if all(
            isinstance(text, str) for text in (*made, *empty.values())
        ):
            return Receipt(made, blank, empty)
    return Receipt([], None, {})


def keep(path: str, receipt: Receipt) -> None:
    """Stores the receipt for the host's file at `path`.

    An uninstall can do without it, so a failure is ignored.
    """
    with contextlib.suppress(OSError):
        write_record(_record_path(path), receipt._asdict())


def discard(path: str) -> None:
    """Deletes the receipt for the host's file at `path`, if there is one."""
    with contextlib.suppress(OSError):
        os.remove(_record_path(path))


def hand_on(folders: list[str]) -> None:
    """Adds folders that an install has made to the receipts of the other files that it has made in them.

    `folders` come innermost first, from the receipt of a file that has just been removed. This way the
    uninstall of the last file removes them.
    """
    for _, record in records_in("installs", made=list):
        path = str(record["made"][0]) if record["made"] else ""
        receipt = receipt_for(path)
        if receipt.made and (above := os.path.dirname(receipt.made[-1])) in folders:
            keep(path, receipt._replace(made=receipt.made + folders[folders.index(above) :]))


def _record_path(path: str) -> str:
    return state_folder("installs", f"{sha256(os.fsencode(path)).hexdigest()[:32]}.json")
