"""Adapts an agent that we do not know, and that has sent a command to another host's hook.

The command is judged as both bash and zsh. Since nothing says that a question would be put, each is a denial.
"""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from tracker.base import events
from tracker.base.shells import BASH_OR_ZSH
from tracker.hosts.dialects.copies import CopiedDialect
from tracker.hosts.dialects.tools import Tools

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tracker.base.events import Answer
    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import Adapter

_TOOL = "shell"
_NOTICE = "Ringfence does not know this agent or its tool. It checks the command, but may miss file edits."


class Unknown(CopiedDialect):
    """This adapter takes every event for one before a shell command."""

    name = "unknown"
    tools = Tools(shells=_TOOL, edits="", shell=BASH_OR_ZSH)
    kinds = {"PreToolUse": events.BEFORE_TOOL}  # noqa: RUF012

    def normalised(self, payload: Payload) -> Payload:
        """Returns the event as a `PreToolUse` of a shell tool. A list of words becomes one command."""
        arguments = payload.get("tool_input")
        given = dict(arguments if isinstance(arguments, dict) else payload)
        if isinstance(words := given.get("command"), list):
            given["command"] = shlex.join(map(str, words))
        return payload | {"hook_event_name": "PreToolUse", "tool_name": _TOOL, "tool_input": given}

    def deny(self, reason: str) -> Payload:
        return super().deny(reason) | self.block(reason)

    def reply(self, payload: Payload, answer: Answer, notices: Sequence[str]) -> Payload:
        return super().reply(payload, answer, [*notices, _NOTICE])


ADAPTER: Adapter = Unknown()
