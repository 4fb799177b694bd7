"""Defines tools for the model. A feature declares each once, and MCP and the hosts' extensions offer it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from grammar.errors import RingfenceError
from tracker.base.events import Answer, Event, Session
from tracker.base.shells import BASH, one_of, shell_named


class Shell(NamedTuple):
    """A shell is how the host would run bash: its program, a line before each command, and folders before
    PATH.
    """

    path: str = ""
    prefix: str = ""
    folders: tuple[str, ...] = ()

    @property
    def language(self) -> str:
        """Returns the shell under which commands are judged.

        The user may have put zsh in the place of bash.
        """
        if not self.path:
            return BASH
        named = {shell_named(self.path), shell_named(os.path.realpath(os.path.expanduser(self.path)))}
        # A program of another name may be a wrapper around either.
        return one_of(set(filter(None, named)))


def _no_dispatch(session: Session, event: Event) -> Answer:
    """Refuses to run a command.

    It is the default for a tool's caller that cannot pass events to the guard.
    """
    raise RingfenceError("No command can be run from here, since the guard would not see it.")


class Use(NamedTuple):
    """A use is one call of a tool of ours, with the services that its caller, MCP or an extension, provides.

    `ask` puts the guard's question to the user, and returns None if nobody can be asked. `tell` shows the
    user a notice. The host gives up on the call after `seconds`. A tool that runs a command announces it
    through `dispatch`, as a host would.
    """

    session: Session
    arguments: Mapping[str, Any]
    ask: Callable[[Answer], bool | None] = lambda _: None
    tell: Callable[[str], None] = lambda _: None
    is_cancelled: Callable[[], bool] = lambda: False
    seconds: float = float("inf")
    shell: Shell = Shell()
    dispatch: Callable[[Session, Event], Answer] = _no_dispatch


class Tool(NamedTuple):
    """A tool is a function that the model can call. `parameters` is a JSON Schema of its arguments.

    `run` returns text for the model, or raises a RingfenceError with such text. It checks its own arguments,
    and may be called from several threads at once.
    """

    name: str
    description: str
    parameters: Mapping[str, Any]
    run: Callable[[Use], str]
    read_only: bool = False


def schema_of(required: Mapping[str, Any], optional: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the JSON Schema of an object with those required and optional properties."""
    return {"type": "object", "properties": {**required, **optional}, "required": list(required)}
