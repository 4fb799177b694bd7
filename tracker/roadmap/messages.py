"""Roadmaps as text, for the model."""

from __future__ import annotations

from itertools import groupby

from tracker.roadmap.changes import Outcome
from tracker.roadmap.choices import Choice
from tracker.roadmap.details import ICONS, details_of, names_in
from tracker.roadmap.items import DONE, DROPPED, EPIC, STORY, Place, places_in, progress_of, tags_of
from tracker.roadmap.revisions import revision_of
from tracker.roadmap.store import Roadmap


def overview(roadmap: Roadmap) -> str:
    lines = [f"### {roadmap.title} ({roadmap.status}) {_bar(roadmap)}", f"ID: {roadmap.id}{_tags(roadmap)}"]
    for epic in roadmap.document["epics"]:
        done, total = progress_of([epic])
        state = f"[{epic['status']}/{Place(epic, ()).priority}]"
        lines.append(f"  {epic['id']} {state} {epic['title']}{' (archived)' * bool(epic.get('archived'))}")
        lines.append(f"    Stories: {len(epic['stories'])} | Tasks: {done}/{total}")
    return _as_lines(lines)


def in_full(roadmap: Roadmap) -> str:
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
    """A heading comes again where the order goes back to its roadmap."""
    lines = []
    for (roadmap_id, title), own in groupby(chosen, lambda each: (each.roadmap_id, each.roadmap_title)):
        lines.append(f"## {title} ({roadmap_id})")
        for _, _, place in own:
            task, epic = place.item, place.above[0]
            name = f"{task['id']}: {task['title']}"
            lines.append(f"- [{task['status']}] {name} (Epic: {epic['title']}) [{place.priority}]")
    return (
        _as_lines(lines) or "No task is ready: any that are left are blocked, archived or waiting for others."
    )


def planned(outcome: Outcome, verb: str) -> str:
    roadmap = outcome.roadmap
    heading = f'Roadmap "{roadmap.id}" {verb}, at revision {revision_of(roadmap.document)}.'
    return "\n".join(filter(None, (heading, overview(roadmap), changed(outcome))))


def changed(outcome: Outcome) -> str:
    lines, roadmap = list(outcome.remarks), outcome.roadmap
    statuses = {epic["status"] for epic in roadmap.document["epics"]} - {DROPPED}
    if statuses == {DONE} and not roadmap.is_finished:
        lines.append('Every epic is done. An update of meta.status to "completed" archives the roadmap.')
    if outcome.synced:
        lines.append(f"Synced to projects: {', '.join(outcome.synced)}")
    return warned("\n".join(lines), outcome.warnings)


def warned(text: str, warnings: list[str]) -> str:
    return "\n".join(filter(None, (text, *(f"Warning: {warning}" for warning in warnings))))


def _as_lines(lines: list[str]) -> str:
    """A title with a line break in it must not pass for another item."""
    return "\n".join(" ".join(line.splitlines()) for line in lines)


def _bar(roadmap: Roadmap) -> str:
    progress = progress_of(roadmap.document["epics"])
    return f"{progress.bar()} {progress.percent}%"


def _tags(roadmap: Roadmap) -> str:
    return f" | Tags: {', '.join(tags)}" if (tags := tags_of(roadmap.document)) else ""
