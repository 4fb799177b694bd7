"""States what a host's adapter and its transcript reader have to offer. For its set-up, see `setup.host`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tracker.base.events import Answer, CallEnd, Event, Session, ToolCall
from tracker.hosts.transcript import Row, Transcript

if TYPE_CHECKING:
    from tracker.hosts.payloads import Payload


class AwaitedCall(Protocol):
    """An awaited call is one whose end Ringfence has not heard of. `checkpoints.open_calls` lists them."""

    @property
    def session(self) -> str: ...

    @property
    def id(self) -> str: ...

    @property
    def transcript(self) -> str: ...

    @property
    def started(self) -> int:
        """Returns when the call was announced, in nanoseconds since the epoch."""

    @property
    def is_background(self) -> bool:
        """Tells whether the call has returned, and left a program running."""

    @property
    def is_served(self) -> bool:
        """Tells whether this is the call of an MCP server's tool."""


class Adapter(Protocol):
    """Translates for a host that runs `ringfence-hook` for each event. A payload is one JSON object."""

    # Whether it may decline a form of the MCP server without having shown it.
    declines_unseen: bool
    # Whether it also runs the hooks that are installed for other hosts.
    runs_other_hooks: bool
    # Whether it drops a prompt that the hook has answered, and shows the answer.
    answers_prompts: bool
    # Whether it shows its user what a hook says at the start of a session.
    greets_user: bool

    def normalised(self, payload: Payload) -> Payload:
        """Returns the event with Claude Code's names for its keys. The other methods get this form."""

    def read(self, payload: Payload) -> tuple[Session, Event] | None:
        """Returns the session and the neutral event for a payload, or None if it is of no interest.

        A payload that cannot be read raises a PayloadError.
        """

    def ends_of(self, calls: Sequence[AwaitedCall], payload: Payload) -> list[CallEnd]:
        """Returns the ends of those of a session's calls that are over.

        `payload` is the current event, or {}.
        """

    def can_ask(self, payload: Payload) -> bool:
        """Tells whether a question would reach a person, and hold the call up meanwhile."""

    def is_attended(self) -> bool:
        """Tells whether a person may be there. It is False only if the host says that nobody is."""

    def reply(self, payload: Payload, answer: Answer, notices: Sequence[str]) -> Payload:
        """Returns the answer in the host's format, or {} if there is nothing to say.

        `notices` are more lines for the user.
        """

    def failure(self, payload: Payload, received: bytes, reason: str) -> Payload:
        """Returns the reply of a hook that has failed. It stops a tool, and is empty at any other event.

        `received` is the raw input, and `payload` is empty if that was unreadable.
        """

    def session_keys(self, payload: Payload) -> dict[str, str]:
        """Returns the part of an event from which the MCP server can make the session again."""

    def session_of(self, payload: Payload) -> Session:
        """Returns the session that an event belongs to.

        It also has to accept the result of `session_keys`, or a bare `session_id`, together with a `cwd`.
        """

    def session_in_request(self, meta: Payload) -> str:
        """Returns the id of the session that the `_meta` of an MCP request names, or ""."""

    def session_in_environment(self) -> str:
        """Returns the id of the session for which the host has started the MCP server, or "" if it is not
        told.
        """

    def call_limit(self, root: str) -> float:
        """Returns the seconds for which the host waits on an MCP call that is silent."""


class Reader(NamedTuple):
    """Reads a host's transcripts. No host documents its format, so none may trust a row's shape."""

    # Where the host keeps the user's transcripts.
    folders: Callable[[], list[str]]
    # Whether only this host writes such a row.
    recognises: Callable[[Row], bool]
    # The agent's shell, file and MCP calls. One whose arguments are lost has no command and no path.
    calls: Callable[[Transcript], Iterator[tuple[Session, ToolCall]]]
    # The names of its transcripts, among all else that is in those folders.
    pattern: str = "*.jsonl"
