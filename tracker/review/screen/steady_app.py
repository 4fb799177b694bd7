"""This module has an app that acts on keys one at a time, and that ends quietly if it has a bug."""

from __future__ import annotations

import asyncio

from textual import events
from textual.app import App
from textual.widgets import Input
from textual.worker import WorkerFailed

# After these keys, a message has to reach the app before the next key makes sense.
_KEYS_WITH_MESSAGES = ("space", "enter", "escape")
_MESSAGE_SECONDS = 0.05


class SteadyApp(App[str]):
    """A steady app lets each key wait until the one before it has had its effect, while the screen goes on
    being drawn.

    Textual hands all keys of a burst to the widget that has the focus when they arrive. Over a slow link, the
    letters after a `/` would then be taken for commands.
    """

    def __init__(self) -> None:
        super().__init__(ansi_color=True)
        # Should a later Textual no longer call `_handle_exception`, its own report still prints nothing.
        self.error_console.quiet = True
        # The error that has closed the screen, if one has.
        self.failure: BaseException | None = None
        self.waiting_keys: asyncio.Queue[events.Key] = asyncio.Queue()

    def on_mount(self) -> None:
        self.run_worker(self._act_on_keys(), group="keys")

    async def on_event(self, event: events.Event) -> None:
        """Queues each new key, and passes every other event on to Textual."""
        if isinstance(event, events.Key) and not event.is_forwarded:
            self.waiting_keys.put_nowait(event)
        else:
            await super().on_event(event)

    async def _act_on_keys(self) -> None:
        """Takes the queued keys one by one for ever. Each goes to the open field or dialog, or else runs its
        action.
        """
        while True:
            event = await self.waiting_keys.get()
            is_for_widget = isinstance(self.focused, Input) or self.screen.is_modal
            if not is_for_widget and (active := self.active_bindings.get(event.key)):
                await self.run_action(active.binding.action, active.node)
            elif is_for_widget:
                await super().on_event(event)
            if event.key in _KEYS_WITH_MESSAGES and not self.waiting_keys.empty():
                await asyncio.sleep(_MESSAGE_SECONDS)
            self.waiting_keys.task_done()

    def _handle_exception(self, error: Exception) -> None:
        """Keeps an unhandled error in `failure`, and closes the screen.

        Textual would print each frame's variables, and with them the content of files. It has no public hook
        for this.
        """
        self.failure = self.failure or (error.error if isinstance(error, WorkerFailed) else error)
        self.exit()
