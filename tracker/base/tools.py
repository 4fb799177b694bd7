"""Tools for the model. A feature declares each once, and every way in offers it from that declaration."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from tracker.base.events import Answer, Session

# Each has a list named TOOLS. The guard and checkpoints have none, so that they cost no tokens.
_MODULES = {
    "jobs": "tracker.jobs.tools",
    "roadmap": "tracker.roadmap.tools",
    "parks": "tracker.parks.tools",
}


class Shell(NamedTuple):
    """How the host would run bash: its program, a line before each command, and folders before PATH."""

    path: str = ""
    prefix: str = ""
    folders: tuple[str, ...] = ()


class Use(NamedTuple):
    """One call of a tool, with what its way in can do for it.

    `ask` puts the guard's question to the user, and returns None if nobody can be asked. `tell` shows the
    user a notice. The host gives up on the call after `seconds`.
    """

    session: Session
    arguments: Mapping[str, Any]
    ask: Callable[[Answer], bool | None] = lambda _: None
    tell: Callable[[str], None] = lambda _: None
    is_cancelled: Callable[[], bool] = lambda: False
    seconds: float = float("inf")
    shell: Shell = Shell()


class Tool(NamedTuple):
    """`parameters` is a JSON Schema.

    `run` returns text for the model, or raises a RingfenceError with such text. It checks its own arguments,
    and may be called from several threads at once.
    """

    name: str
    description: str
    parameters: Mapping[str, Any]
    run: Callable[[Use], str]
    read_only: bool = False


def tools_of(feature: str) -> list[Tool]:
    return list(import_module(_MODULES[feature]).TOOLS) if feature in _MODULES else []


def tools_for(session: Session) -> list[Tool]:
    """The tools of the features that are on."""
    return [tool for feature in session.settings.features for tool in tools_of(feature)]


def schema_of(required: Mapping[str, Any], optional: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": {**required, **optional}, "required": list(required)}
