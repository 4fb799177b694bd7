"""Receipts: notes on how a host's file was before an install, so that an uninstall can put it back.

Was there no file, or `{}`? Without a receipt an uninstall still works, and only tidies by guess. A receipt
holds none of the user's settings, which may include keys.
"""

from __future__ import annotations

import contextlib
import os
from hashlib import sha256
from typing import NamedTuple

from tracker.base.storage import read_record, records_in, state_folder, write_record


class Receipt(NamedTuple):
    """`made` is the file and the folders above it that were missing, innermost first.

    `blank` is the text of a file that held only white space, and `empty` is from `hook_file.empty_parts`.
    """

    made: list[str]
    blank: str | None
    empty: dict[str, str]


def missing_paths(path: str) -> list[str]:
    is_there = os.path.lexists(path) or os.path.dirname(path) == path
    return [] if is_there else [path, *missing_paths(os.path.dirname(path))]


def receipt_for(path: str) -> Receipt:
    match read_record(_record(path), Receipt([], None, {})._asdict()):
        case {"made": list(made), "blank": str() | None as blank, "empty": dict(empty)} if all(
            isinstance(text, str) for text in (*made, *empty.values())
        ):
            return Receipt(made, blank, empty)
    return Receipt([], None, {})


def keep(path: str, receipt: Receipt) -> None:
    with contextlib.suppress(OSError):
        write_record(_record(path), receipt._asdict())


def discard(path: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(_record(path))


def hand_on(folders: list[str]) -> None:
    """Leaves folders that an install made, innermost first, to the other files that it has made in them."""
    for _, record in records_in("installs", made=list):
        path = str(record["made"][0]) if record["made"] else ""
        receipt = receipt_for(path)
        if receipt.made and (above := os.path.dirname(receipt.made[-1])) in folders:
            keep(path, receipt._replace(made=receipt.made + folders[folders.index(above) :]))


def _record(path: str) -> str:
    return state_folder("installs", f"{sha256(os.fsencode(path)).hexdigest()[:32]}.json")
