"""Defines what Python can have pi do. `extension/controls.js` is the other end."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from tracker.hosts.pi.channel import Message, PiRequest

Level = Literal["info", "warning", "error"]
# The outcome of `steer_with_loan`.
# Nothing is sent if a tool is already lent ("occupied"), or if pi's options rule the tool out ("excluded").
Steering = Literal["started", "queued", "occupied", "excluded"]


class ConversationState(NamedTuple):
    """This is the state of pi's conversation.

    `leaf` is the id of its last entry. Prompts are `queued` until a run takes them.
    """

    leaf: str
    busy: bool
    queued: bool


class Marker(NamedTuple):
    """A marker is the line `[command] text` in pi's transcript, which the model never sees."""

    command: str
    text: str


class ModelNote(NamedTuple):
    """A note is a message for the model. The transcript shows the lines of its `summary`."""

    text: str
    summary: list[str]


class Prompt(NamedTuple):
    """A prompt is a note that stands for what the user `typed`. A run that it starts is named `task`."""

    text: str
    summary: list[str]
    typed: str
    task: str = ""


class FooterState(NamedTuple):
    """This has the frames of the footer's `badge`, and the `seconds` between ticks, or 0 for none."""

    badge: list[str]
    seconds: float


class Window(NamedTuple):
    """A window has the `keys` that a panel has got since it was drawn, and the terminal's size."""

    keys: list[str]
    columns: int
    rows: int
    hides_question: bool


class Controls:
    """Controls has pi do things while one of its requests is being answered.

    Text is shown as it is given, so the caller makes it printable. What pi refuses raises `PiError`.
    """

    def __init__(self, request: PiRequest) -> None:
        self._request = request
        context = request.params["context"]
        self.has_ui: bool = context.get("hasUI") is True
        self.has_editor: bool = context.get("mode") == "tui"

    def is_cancelled(self) -> bool:
        return self._request.is_cancelled

    def notify(self, text: str, level: Level = "info") -> None:
        self._request.call_back("notify", text=text, level=level)

    def select(self, title: str, options: list[str], *, seconds: int | None = None) -> str | None:
        """Lets the user pick an option. Returns it, or None if they cancel or take more than `seconds`."""
        choice = self._request.call_back("select", title=title, options=options, **_timeout(seconds))
        # Over RPC, pi does not check the reply against the options.
        return next((option for option in options if option == choice), None)

    def confirm(self, title: str, message: str, *, seconds: int | None = None) -> bool:
        """Asks the user a question, and tells whether they said yes within `seconds`."""
        return self._request.call_back("confirm", title=title, message=message, **_timeout(seconds)) is True

    def prepend_to_editor(self, text: str) -> None:
        self._request.demand("prependToEditor", text=text)

    def position(self) -> ConversationState:
        """Returns the conversation's last entry, and whether pi is busy or has prompts queued."""
        return ConversationState(**self._request.demand("position"))

    def is_at(self, leaf: str) -> bool:
        """Tells whether pi is idle, and the conversation still ends with the entry `leaf`."""
        position = self.position()
        return position.leaf == leaf and not position.busy

    def branch(self, leaf: str = "") -> list[Message]:
        """Returns the conversation's entries up to `leaf`, by default the current one, or [] if it is
        unknown.
        """
        entries: list[Message] = self._request.demand("branch", **({"leaf": leaf} if leaf else {}))
        return entries

    def watch(self, watch: FooterState) -> None:
        """Sets the badge in pi's footer, and how often the extension sends a `tick` request."""
        self._request.call_back("watch", badge=watch.badge, everyMs=watch.seconds * 1000)

    def can_wake(self) -> bool:
        """Tells whether pi is idle, with no prompt on its way, so that we may start a run."""
        return self._request.call_back("canWake") is True

    def wake(self, note: ModelNote | Prompt) -> bool:
        """Starts a run of the agent with the note, if pi `can_wake`. Tells whether it did."""
        return self._request.call_back("wake", **note._asdict()) is True

    def steer_with_loan(self, prompt: Prompt, tool: Message, *, lapsed: str) -> Steering:
        """Sends the prompt, and gives the model the tool until `end_loan` or the end of the run.

        The model reads `lapsed` in its place if the run ends before it gets the prompt.
        """
        outcome: Steering = self._request.demand(
            "steerWithLoan", prompt=prompt._asdict(), tool=tool, lapsed=lapsed
        )
        return outcome

    def tell_model(self, text: str) -> None:
        """Adds text to the conversation, unseen by the user and without starting a run."""
        self._request.call_back("tellModel", text=text)

    def lent_tool(self) -> str:
        """Returns the name of the tool that `steer_with_loan` has lent to the model, or ""."""
        return str(self._request.demand("lentTool") or "")

    def end_loan(self) -> None:
        """Takes the lent tool away from the model."""
        self._request.demand("endLoan")

    def await_idle(self) -> None:
        self._request.demand("awaitIdle")

    def panel(self, lines: list[str]) -> Window | None:
        """Shows lines in place of pi's editor until the request ends, and waits for a key, a resize or a
        tick.

        Returns the keys and the terminal's size, or None if pi has closed the panel.
        """
        window = self._request.demand("panel", lines=lines)
        return Window(**window) if window else None

    def stop(self) -> None:
        """Aborts the run, if there is one, and waits until it has settled."""
        self._request.demand("stop")

    def omit(self, ids: list[str], marker: Marker, *, leaf: str) -> bool:
        """Takes entries out of the model's context, if pi still `is_at` the leaf. Tells whether it did."""
        return self._request.demand("omit", ids=ids, marker=marker._asdict(), leaf=leaf) is True

    def navigate(self, entry_id: str, marker: Marker) -> bool:
        """Moves the conversation to an entry, or to just before it if it is a prompt.

        Returns False if another extension has cancelled that.
        """
        return self._request.demand("navigate", id=entry_id, marker=marker._asdict()) is True


def _timeout(seconds: int | None) -> dict[str, Any]:
    """Returns a dialog's `timeout` parameter in milliseconds, or {} for no limit."""
    return {} if seconds is None else {"timeout": seconds * 1000}
