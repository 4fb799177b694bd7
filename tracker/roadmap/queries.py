"""Reads the data for `roadmap_list`, `roadmap_show` and `roadmap_next`. A damaged file adds to `warnings`."""

from __future__ import annotations

from grammar.errors import RingfenceError
from tracker.roadmap import store
from tracker.roadmap.choices import Choice, next_tasks
from tracker.roadmap.identifiers import assign_eids
from tracker.roadmap.items import ROADMAP_STATUSES, tags_of
from tracker.roadmap.store import Roadmap

DEFAULT_LIMIT = 5


def listed(status: str, tag: str, warnings: list[str]) -> list[Roadmap]:
    """Returns the roadmaps with that status and that tag. An empty status or tag matches all."""
    if status and status not in ROADMAP_STATUSES:
        raise RingfenceError(f"status must be one of {', '.join(ROADMAP_STATUSES)}, not {status[:60]!r}.")
    return [
        roadmap
        for roadmap in store.every(warnings)
        if status in ("", roadmap.status) and (not tag or tag in tags_of(roadmap.document))
    ]


def shown(roadmap_id: str) -> Roadmap:
    """Returns a roadmap for display, in which items that lack an eid have the one that its next change will
    store.
    """
    roadmap = store.load(roadmap_id)
    assign_eids(roadmap.document)
    return roadmap


def upcoming(roadmap_id: str, limit: int, warnings: list[str]) -> list[Choice]:
    """Returns up to `limit` tasks that come next in the named roadmap, or with no id, in all active ones.

    A roadmap that is asked for by name need not be active.
    """
    return next_tasks([store.load(roadmap_id)] if roadmap_id else store.active(warnings), limit)
