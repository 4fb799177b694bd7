"""Follows the user's request to park, from `/park` until the handoff is saved.

The request is pending for as long as the extension lends the model `save_park`. So it outlasts this process,
and ends with its run whatever becomes of this process.
"""

from __future__ import annotations

import threading
from collections.abc import Callable

from tracker.hosts.pi.calls import SAVE_TOOL
from tracker.hosts.pi.channel import Message, RequestCancelled
from tracker.hosts.pi.controls import Controls
from tracker.hosts.pi.own_tools import result_of

LAPSED = "The user's request to park has lapsed. Do not act on it."
_NOT_REQUESTED = "No request to park is pending. Each /park from the user allows one save."
_NOT_SAVED = "Ringfence: nothing was parked, since the agent stopped without saving. Run /park again."


class Parking:
    """Parking allows one save for each `/park`, and tells the user if the run ends without one."""

    def __init__(self) -> None:
        self._saving = threading.Lock()
        self._saved_amid_abort = False

    def save(self, pi: Controls, run: Callable[[], Message]) -> Message:
        """Calls `run` to save a park if the user has asked for one, and returns the tool's result.

        The calls of one message run side by side, and only the first good one may succeed.
        """
        with self._saving:
            if pi.lent_tool() != SAVE_TOOL:
                return result_of(_NOT_REQUESTED, failed=True)
            result = run()
            if not result["isError"]:
                try:
                    pi.end_loan()
                except RequestCancelled:
                    self._saved_amid_abort = True
            return result

    def settled(self, pi: Controls, fields: Message) -> None:
        """Tells the user at a run's end of a park that was saved during an abort, or was never saved."""
        with self._saving:
            was_saved = self._saved_amid_abort
            self._saved_amid_abort = False
        if was_saved:
            pi.notify("Ringfence: the park was saved before the agent stopped. /get-parks lists it.")
        elif fields.get("lentTool") == SAVE_TOOL:
            # After an abort the request would stand unanswered, for the next run to act on.
            pi.tell_model(LAPSED)
            pi.notify(_NOT_SAVED, "warning")
