"""The events that `plugin.js` sends. It cannot ask: one version never does, and one may approve by itself."""

from __future__ import annotations

import os

from tracker.base import events
from tracker.hosts.dialects.copies import Copy
from tracker.hosts.dialects.tools import Tools
from tracker.hosts.transcript_fields import integer_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.hosts.payloads import Payload


class Plugin(Copy):
    tools = Tools(
        shells="bash shell", monitors="background_process", edits="write edit multiedit patch apply_patch"
    )
    answers_prompts = False
    deaf_at = (events.SETTLED,)

    def __init__(self, name: str) -> None:
        self.name = name

    def exit_status_in(self, payload: Payload) -> int | None:
        return integer_at(payload, "exit_status")

    def own_folders(self, payload: Payload, session_id: str) -> list[str]:
        return [os.path.join(self.data_folder(), "plans")]

    def folder(self) -> str:
        return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.join(_home(), ".config"), self.name)

    def data_folder(self) -> str:
        return os.path.join(
            os.environ.get("XDG_DATA_HOME") or os.path.join(_home(), ".local", "share"), self.name
        )


def _home() -> str:
    return os.path.expanduser("~")
