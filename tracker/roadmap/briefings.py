"""Follows a session's events, to brief the model on the roadmap and remind the user of open tasks."""

from __future__ import annotations

from grammar.errors import RingfenceError
from guard.display import printable, shortened
from tracker.base import events
from tracker.base.events import Answer, Event, Session
from tracker.roadmap import memory, projects, started_tasks, store
from tracker.roadmap.choices import next_tasks
from tracker.roadmap.items import ACTIVE, progress_of

_MAX_NAMED = 3
_MAX_TITLE = 80


def follow(session: Session, event: Event, answer: Answer) -> None:
    """Adds to the answer to an event: a briefing on roadmaps at the first prompt, and reminders of open tasks
    later.

    It comes after checkpoints, which by then have closed the turn's entry.
    """
    warnings: list[str] = []
    try:
        if event.joins:
            if event.kind == events.SESSION_START:
                # A compaction may have lost the briefing.
                memory.forget(session, memory.BRIEFED)
            return
        if event.kind == events.PROMPT and memory.recall(session, memory.BRIEFED) is None:
            memory.keep(session, memory.BRIEFED, [])
            answer.context = "\n\n".join(filter(None, (answer.context, _briefing(session, warnings))))
        if event.kind == events.SETTLED:
            warnings += _unless_told(session, _reminders(session))
        if event.kind == events.SESSION_END:
            warnings += _reminders(session)
        if memory.recall(session, memory.AWAITING):
            from tracker.roadmap.changes import add_late_checkpoints

            add_late_checkpoints(session)
    except (OSError, RingfenceError) as error:
        warnings.append(str(error))
    answer.notices += map(printable, warnings)


def _briefing(session: Session, warnings: list[str]) -> str:
    """Returns text for the model on the progress and next task of this project's active roadmaps, or ""."""
    lines = []
    for roadmap in store.active(warnings):
        epics = [
            epic
            for epic in roadmap.document["epics"]
            if not epic.get("archived") and projects.concerns(epic, session.root)
        ]
        if not epics:
            continue
        done, total = progress_of(epics)
        line = f'- {roadmap.id} "{_short(roadmap.title)}": {done} of {total} tasks done here.'
        for choice in next_tasks([roadmap], 1, among=epics):
            task = choice.place.item
            line += f' Next: {_short(task["id"])} "{_short(task["title"])}" ({task["status"]}).'
        lines.append(printable(line))
    if not lines:
        return ""
    more = [f"- and {len(lines) - _MAX_NAMED} more"] if len(lines) > _MAX_NAMED else []
    closing = "When the user turns to them, use roadmap_next, and record finished work with roadmap_done."
    return "\n".join(["Active roadmaps for this project:", *lines[:_MAX_NAMED], *more, closing])


def _reminders(session: Session) -> list[str]:
    """Returns a line on the tasks in progress that this session has started or that are in its project.

    A line for each file that cannot be read follows it.
    """
    try:
        entries = started_tasks.read()
    except RingfenceError as error:
        return [str(error)]
    names, faults = [], []
    for roadmap_id in dict.fromkeys(entry["roadmapId"] for entry in entries):
        if not store.existing_path(roadmap_id):
            continue
        try:
            roadmap = store.load(roadmap_id)
        except RingfenceError as error:
            faults.append(str(error))
            continue
        listed = {entry["taskId"]: entry for entry in entries if entry["roadmapId"] == roadmap_id}
        started_here = {task_id for task_id, entry in listed.items() if entry.get("sessionId") == session.id}
        names += [
            f'{roadmap_id} {task["id"]} "{_short(task["title"])}"'
            for task, (epic, _) in started_tasks.in_progress(roadmap, listed)
            if roadmap.status == ACTIVE
            and (task["id"] in started_here or projects.concerns(epic, session.root))
        ]
    if not names:
        return faults
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return [f"Roadmap tasks still in progress: {', '.join(names[:_MAX_NAMED])}{more}.", *faults]


def _unless_told(session: Session, lines: list[str]) -> list[str]:
    """Returns the lines and remembers them, or returns [] if they are what the user was last reminded of."""
    if lines == (memory.recall(session, memory.REMINDED) or []):
        return []
    memory.keep(session, memory.REMINDED, lines)
    return lines


def _short(text: str) -> str:
    return shortened(text, _MAX_TITLE)
