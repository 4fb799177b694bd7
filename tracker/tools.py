"""Tools for the model. A feature declares each once, and every way in offers it from that declaration."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from tracker.events import Session


class Tool:
    """`parameters` is a JSON Schema.

    `run` returns text for the model, or raises a RingfenceError with such text.
    """

    __slots__ = ("name", "feature", "description", "parameters", "run")

    def __init__(
        self,
        name: str,
        feature: str,
        description: str,
        parameters: Mapping[str, Any],
        run: Callable[[Session, Mapping[str, Any]], str],
    ) -> None:
        self.name = name
        self.feature = feature
        self.description = description
        self.parameters = parameters
        self.run = run


# The guard has none, so that it costs no tokens.
TOOLS: list[Tool] = []


def tools_for(session: Session) -> list[Tool]:
    """The tools of the features that are on."""
    return [tool for tool in TOOLS if tool.feature in session.settings.features]
