"""Droid's hook events. It cannot ask: headless, it would run the call."""

from __future__ import annotations

import os

from tracker.hosts.dialects.copies import Copy
from tracker.hosts.dialects.tools import Tools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.hosts.payloads import Payload


class Droid(Copy):
    name = "droid"
    tools = Tools(shells="Execute", edits="Create Edit MultiEdit ApplyPatch")
    root_variable = "FACTORY_PROJECT_DIR"

    def own_folders(self, payload: Payload, session_id: str) -> list[str]:
        return [os.path.join(folder(), name) for name in ("specs", "missions")]


ADAPTER = Droid()


def folder() -> str:
    return os.path.join(os.environ.get("FACTORY_HOME_OVERRIDE") or os.path.expanduser("~"), ".factory")
