"""Provides the tool that saves a park."""

from __future__ import annotations

from typing import Any

from guard.display import printable
from tracker.base.tools import Tool, Use, schema_of
from tracker.parks.handoff import SECTIONS, Section, handoff_in

SAVE = "save_park"


def _save(use: Use) -> str:
    """Runs the tool `save_park`: saves the handoff in its arguments, and returns the file's path for the
    model.
    """
    # Every session lists its tools, and few of them park.
    from tracker.parks.store import Shelf

    path = Shelf(use.session.root).save(handoff_in(use.arguments))
    return f"Parked in {printable(path)}\nTell the user this path, and stop."


def _schema(section: Section) -> dict[str, Any]:
    """Returns the JSON Schema of the argument for one section of a handoff."""
    kind = {"type": "array", "items": {"type": "string"}} if section.is_list else {"type": "string"}
    return {**kind, "description": section.purpose}


TOOLS = [
    Tool(
        SAVE,
        "Save a handoff from which a new conversation can resume this work. Call it once, and only when the"
        " user asks to park.",
        schema_of(
            {"title": {"type": "string", "description": "A short name for the work."}}
            | {section.key: _schema(section) for section in SECTIONS if section.is_required},
            {section.key: _schema(section) for section in SECTIONS if not section.is_required},
        ),
        _save,
    )
]
