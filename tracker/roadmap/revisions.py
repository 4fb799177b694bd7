"""Keeps a roadmap's latest revisions, so that an update made from an older one changes only what it
meant to.
"""

from __future__ import annotations

import os
from contextlib import suppress

from grammar.errors import RingfenceError
from tracker.base.storage import make_state_folder, read_record, state_folder, write_record
from tracker.roadmap.items import OURS, Item
from tracker.roadmap.store import Roadmap

_KEPT = 50


def revision_of(document: Item) -> int:
    return int(document["meta"][OURS]["revision"])


def keep(roadmap: Roadmap) -> None:
    """Stores a copy of the roadmap under its revision, and removes the copy that is now too old.

    A fault is ignored. Without the copy a late update is refused, so nothing is lost.
    """
    revision = revision_of(roadmap.document)
    with suppress(OSError):
        make_state_folder("roadmap", roadmap.id)
        write_record(_path(roadmap, revision), {"document": roadmap.document}, durable=False)
        os.unlink(_path(roadmap, revision - _KEPT))


def earlier(roadmap: Roadmap, revision: int | None) -> Item:
    """Returns the roadmap's document as it was at a revision, or as it is for None.

    It raises an error if none is kept.
    """
    latest = revision_of(roadmap.document)
    if revision is None or revision == latest:
        return roadmap.document
    record = read_record(_path(roadmap, revision), document=dict) if revision < latest else None
    if record is None:
        raise RingfenceError(
            f"$.meta.{OURS}.revision: the roadmap is at revision {latest}, and {revision} is not kept."
            " Nothing was changed. Read it again, and repeat the update."
        )
    return dict(record["document"])


def _path(roadmap: Roadmap, revision: int) -> str:
    return state_folder("roadmap", roadmap.id, f"{revision}.json")
