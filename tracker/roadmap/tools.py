"""Provides the model's tools to list, show and plan roadmaps, pick the next task, and mark one done."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from grammar.errors import RingfenceError
from tracker.base.tools import Tool, Use, schema_of
from tracker.roadmap import changes, files, messages, queries
from tracker.secrets.remembered import remembered_secrets


def _list(use: Use) -> str:
    """Runs the tool `roadmap_list`: returns an overview of each roadmap with the given status and tag."""
    warnings: list[str] = []
    status, tag = _text_argument(use, "status"), _text_argument(use, "tag")
    text = "\n\n".join(map(messages.overview, queries.listed(status, tag, warnings)))
    return messages.warned(
        text or ("No roadmap fits." if status or tag else "There are no roadmaps."), warnings
    )


def _show(use: Use) -> str:
    """Runs the tool `roadmap_show`: returns one whole roadmap as text."""
    return messages.in_full(queries.shown(_required_argument(use, "roadmapId")))


def _plan(use: Use) -> str:
    """Runs the tool `roadmap_plan`: creates or updates a roadmap from a plan, with the project's secrets
    masked.
    """
    roadmap_id, action = _required_argument(use, "roadmapId"), _required_argument(use, "action")
    if action not in ("create", "update"):
        raise RingfenceError(f"action must be create or update, not {action[:60]!r}.")
    change = changes.create if action == "create" else changes.update
    content = use.arguments.get("content")
    if isinstance(content, str | bytes):
        # JSON may spell a secret with escapes. What is wrong with it is told when it is read again.
        with suppress(ValueError):
            parsed = files.parse(content)
            content = parsed if isinstance(parsed, dict) else content
    content = _without_secrets(use, content)
    return messages.planned(change(use.session, roadmap_id, content), f"{action}d")


def _next(use: Use) -> str:
    """Runs the tool `roadmap_next`: returns the tasks that can be worked on now, as text."""
    warnings: list[str] = []
    chosen = queries.upcoming(_text_argument(use, "roadmapId"), _limit(use), warnings)
    return messages.warned(messages.choices(chosen), warnings)


def _done(use: Use) -> str:
    """Runs the tool `roadmap_done`: marks a task as done, with a note in which the project's secrets are
    masked.
    """
    roadmap_id, task_id = _required_argument(use, "roadmapId"), _required_argument(use, "taskId").strip()
    note = _without_secrets(use, _text_argument(use, "note"))
    return messages.changed(changes.finish(use.session, roadmap_id, task_id, note))


def _without_secrets(use: Use, given: Any) -> Any:
    """Returns a JSON value with the project's secrets masked, since a roadmap lasts and is read to other
    models.
    """
    return remembered_secrets(use.session.root).without_values_in(given)


def _text_argument(use: Use, name: str) -> str:
    """Returns a tool's argument that has to be text, or "" if it is missing. `taskId` may be a number too."""
    value = use.arguments.get(name)
    if name == "taskId" and type(value) is int:
        return str(value)
    if value is not None and not isinstance(value, str):
        raise RingfenceError(f"{name} must be text, not {repr(value)[:60]}.")
    return value or ""


def _required_argument(use: Use, name: str) -> str:
    """Returns a tool's argument that has to be text, or raises an error if it is missing or empty."""
    if value := _text_argument(use, name):
        return value
    raise RingfenceError(f"{name} is missing.")


def _limit(use: Use) -> int:
    """Returns the argument `limit` as a whole number from 1, or the default if it is missing."""
    value = use.arguments.get("limit")
    if value is None:
        return queries.DEFAULT_LIMIT
    digits = str(value).strip().removesuffix(".0")
    if digits.isdecimal() and len(digits) < 20 and int(digits):
        return int(digits)
    raise RingfenceError(f"limit must be a whole number from 1, not {repr(value)[:60]}.")


_TEXT = {"type": "string"}
_ID = {"type": "string", "description": "A slug, such as my-project."}
_CONTENT = (
    "{meta: {title, status?: active|paused|completed|archived, tags?}, epics: [{title, project: its folder,"
    " stories: [{title, tasks: [{title}]}]}]}. Any item may have id (E0.S1.T2; assigned if left out),"
    " description, status (todo|doing|done|blocked|dropped), priority (high|medium|low, else its parent's)"
    " and dependsOn (ids or eids)."
)

TOOLS = [
    Tool(
        "roadmap_list",
        "List the roadmaps, which outlast this conversation, with each epic's progress.",
        schema_of(
            {}, {"status": {**_TEXT, "description": "active, paused, completed or archived."}, "tag": _TEXT}
        ),
        _list,
        read_only=True,
    ),
    Tool(
        "roadmap_show",
        "Show one roadmap's epics, stories and tasks, with their ids.",
        schema_of({"roadmapId": _ID}, {}),
        _show,
        read_only=True,
    ),
    Tool(
        "roadmap_plan",
        "Create or update a roadmap, once the user agrees to the plan. An epic is a goal in one project, a"
        " story a result that can be checked, and a task at most two hours' work. To update, read it with"
        " roadmap_show and pass its revision as meta.ringfence.revision. An item left out of a list is"
        " removed, so name each at least by id; a key left out keeps its value. Done tasks never change."
        " Set a task to doing when you start it.",
        schema_of(
            {
                "roadmapId": _ID,
                "action": {**_TEXT, "description": "create or update."},
                "content": {
                    "anyOf": [{"type": "object", "additionalProperties": True}, _TEXT],
                    "description": _CONTENT,
                },
            },
            {},
        ),
        _plan,
    ),
    Tool(
        "roadmap_next",
        "The tasks that can be worked on now, in one roadmap or all active ones: those in progress, then by"
        " priority.",
        schema_of({}, {"roadmapId": _ID, "limit": {"type": "number", "description": "5 by default."}}),
        _next,
        read_only=True,
    ),
    Tool(
        "roadmap_done",
        "Mark a task as done, after its work is finished and checked. Only the user can reopen it.",
        schema_of(
            {"roadmapId": _ID, "taskId": {**_TEXT, "description": "Such as E0.S1.T2."}},
            {"note": {**_TEXT, "description": "The result, or a link to it."}},
        ),
        _done,
    ),
]
