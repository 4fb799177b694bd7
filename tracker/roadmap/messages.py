"""Writes roadmaps as text, for the model."""

from __future__ import annotations

from itertools import groupby

from tracker.roadmap.changes import Outcome
from tracker.roadmap.choices import Choice
from tracker.roadmap.details import ICONS, details_of, names_in
from tracker.roadmap.items import DONE, DROPPED, EPIC, STORY, PlacedItem, places_in, progress_of, tags_of
from tracker.roadmap.revisions import revision_of
from tracker.roadmap.store import Roadmap


def overview(roadmap: Roadmap) -> str:
    """Returns a short text on a roadmap, with its progress and two lines for each epic."""
    lines = [f"### {roadmap.title} ({roadmap.status}) {_bar(roadmap)}", f"ID: {roadmap.id}{_tags(roadmap)}"]
    for epic in roadmap.document["epics"]:
        done, total = progress_of([epic])
        state = f"[{epic['status']}/{PlacedItem(epic, ()).priority}]"
        archived = " (archived)" if epic.get("archived") else ""
        lines.append(f"  {epic['id']} {state} {epic['title']}{archived}")
        lines.append(f"    Stories: {len(epic['stories'])} | Tasks: {done}/{total}")
    return _as_lines(lines)


def in_full(roadmap: Roadmap) -> str:
    """Returns a whole roadmap as Markdown, with every epic, story and task and their details."""
    lines = [
        f"# {roadmap.title} {_bar(roadmap)}",
        f"Status: {roadmap.status}{_tags(roadmap)} | Revision: {revision_of(roadmap.document)}",
    ]
    names = names_in(roadmap.document)
    for place in places_in(roadmap.document):
        item = place.item
        details = f" ({details})" if (details := "; ".join(details_of(place, names))) else ""
        name, state = f"{item['id']}: {item['title']}", f"[{item['status']}/{place.priority}]"
        if place.level in (EPIC, STORY):
            lines.append(f"{'### Story' if place.level else '## Epic'} {name} {state}{details}")
        else:
            lines.append(f"  {ICONS[item['status']]} {name} {state}{details}")
        lines += [f"    {key.capitalize()}: {item[key]}" for key in ("description", "note") if item.get(key)]
    return "\n".join(lines)


def choices(chosen: list[Choice]) -> str:
    """Returns the tasks that come next as a Markdown list, under the headings of their roadmaps.

    A heading comes again where the order goes back to its roadmap.
    """
    lines = []
    for (roadmap_id, title), of_roadmap in groupby(
        chosen, lambda choice: (choice.roadmap_id, choice.roadmap_title)
    ):
        lines.append(f"## {title} ({roadmap_id})")
        for _, _, place in of_roadmap:
            task, epic = place.item, place.above[0]
            name = f"{task['id']}: {task['title']}"
            lines.append(f"- [{task['status']}] {name} (Epic: {epic['title']}) [{place.priority}]")
    return (
        _as_lines(lines) or "No task is ready: any that are left are blocked, archived or waiting for others."
    )


def planned(outcome: Outcome, verb: str) -> str:
    """Returns the reply to a plan: that the roadmap was created or updated, as `verb` says, and how it stands
    now.
    """
    roadmap = outcome.roadmap
    heading = f'Roadmap "{roadmap.id}" {verb}, at revision {revision_of(roadmap.document)}.'
    return "\n".join(filter(None, (heading, overview(roadmap), changed(outcome))))


def changed(outcome: Outcome) -> str:
    """Returns the remarks and warnings on a change to a roadmap, with a hint once every epic is done."""
    lines, roadmap = list(outcome.remarks), outcome.roadmap
    statuses = {epic["status"] for epic in roadmap.document["epics"]} - {DROPPED}
    if statuses == {DONE} and not roadmap.is_finished:
        lines.append('Every epic is done. An update of meta.status to "completed" archives the roadmap.')
    if outcome.synced:
        lines.append(f"Synced to projects: {', '.join(outcome.synced)}")
    return warned("\n".join(lines), outcome.warnings)


def warned(text: str, warnings: list[str]) -> str:
    """Returns the text with a line after it for each warning."""
    return "\n".join(filter(None, (text, *(f"Warning: {warning}" for warning in warnings))))


def _as_lines(lines: list[str]) -> str:
    """Joins the lines, with spaces for the line breaks within each, so that a title cannot pass for another
    item.
    """
    return "\n".join(" ".join(line.splitlines()) for line in lines)


def _bar(roadmap: Roadmap) -> str:
    """Returns a roadmap's progress as a bar and a percentage."""
    progress = progress_of(roadmap.document["epics"])
    return f"{progress.bar()} {progress.percent}%"


def _tags(roadmap: Roadmap) -> str:
    """Returns the roadmap's tags as the last part of a line, or "" if it has none."""
    return f" | Tags: {', '.join(tags)}" if (tags := tags_of(roadmap.document)) else ""
