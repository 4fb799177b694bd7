"""Defines what a host tells Ringfence, and what it is told, in a form that is the same for all hosts."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from guard.report import Finding
    from guard.settings import Settings
    from tracker.base.stakes import Stake

SESSION_START = "session start"
PROMPT = "prompt"
BEFORE_TOOL = "before tool"
AFTER_TOOL = "after tool"
# A call that was announced will not run, because the user or the guard said no.
TOOL_REFUSED = "tool refused"
# The host tells of its own background work, outside any call. That is no new task.
HOST_NOTICE = "host notice"
# The agent has finished its turn, and waits for the user.
SETTLED = "settled"
# The user has given the session one more folder to work in.
FOLDER_ADDED = "folder added"
# Not every host can still show its user something at the end of a session.
SESSION_END = "session end"

# Each message about jobs starts so. A host may send one back as a prompt, which is then no new task.
NEWS_HEADING = "[Background tasks]"

# The ways in which a call can end, which `CallEnd` explains.
REFUSED = "refused"
INTERRUPTED = "interrupted"
ENDED = "ended"

_TITLE_ARGUMENTS = ("command", "path", "file_path", "relative_path", "source", "destination")


class Session:
    """A session is one conversation with an agent. `root` is the folder that the host was started in.

    `host_files` and `tracking` are as for `load_settings`. `own_folders` lists the host's folders for plans,
    memory and scratch files, and `added_folders` those that the user has given it to work in. Each is called
    at most once, when something outside the root is at stake. `transcript` is the path of the file in which
    the host records the conversation, or "" if it names none.
    """

    __slots__ = (
        "host",
        "id",
        "root",
        "host_files",
        "tracking",
        "transcript",
        "_list_own",
        "_list_added",
        "_own",
        "_added",
        "_settings",
    )

    def __init__(
        self,
        host: str,
        id: str,
        root: str,
        *,
        host_files: Iterable[str] = (),
        tracking: bool = False,
        own_folders: Callable[[], Iterable[str]] = tuple,
        added_folders: Callable[[], Iterable[str]] = tuple,
        transcript: str = "",
    ) -> None:
        self.host = host
        self.id = id
        self.root = root
        self.host_files = tuple(host_files)
        self.tracking = tracking
        self.transcript = transcript
        self._list_own = own_folders
        self._list_added = added_folders
        self._own: list[str] | None = None
        self._added: list[str] | None = None
        self._settings: Settings | None = None

    @property
    def settings(self) -> Settings:
        """Returns the settings for the session's root.

        They are read once for each Session object, so a process that lives on makes a new one for each event.
        """
        if self._settings is None:
            from guard.settings import load_settings

            self._settings = load_settings(self.root, host_files=self.host_files, tracking=self.tracking)
        return self._settings

    def own_folders(self) -> list[str]:
        """Returns the host's own folders for plans, memory and scratch files. They are listed only once."""
        if self._own is None:
            self._own = list(self._list_own())
        return self._own

    def added_folders(self) -> list[str]:
        """Returns the further folders that the user has given the session to work in.

        They are listed only once.
        """
        if self._added is None:
            self._added = list(self._list_added())
        return self._added

    def free_folders(self) -> list[str]:
        """Returns the folders in which a write needs no question.

        Only the added ones hold the user's work.
        """
        return self.own_folders() + self.added_folders()


class Terminal:
    """A Terminal is the shell of a call, where the host keeps that for later calls and hides its folder.

    `name` tells it from the session's other terminals. A call that `is_placed` starts in its own `cwd` all
    the same. If the host `restarts` a shell that has ended or was cut short, the new one is in the root.
    One that `is_rebuilt` is a new process for each call, with the last one's environment and settings.
    """

    __slots__ = ("name", "is_placed", "restarts", "is_rebuilt", "has_finished", "new_name", "is_given_up")

    def __init__(
        self, name: str, *, is_placed: bool = False, restarts: bool = False, is_rebuilt: bool = False
    ) -> None:
        self.name = name
        self.is_placed = is_placed
        self.restarts = restarts
        self.is_rebuilt = is_rebuilt
        # After the call: whether this shell is known to have run the whole command.
        self.has_finished = True
        # After the call: another name by which later calls may reach this shell.
        self.new_name = ""
        # After the call: whether the next call for `name` gets a new shell.
        self.is_given_up = False


class ServerTool:
    """A ServerTool is a tool of an MCP server or of a host's extension, with the arguments of one call.

    `server` is empty where the host does not name it. `settings_of` takes the host, the root and an alias,
    and returns the options and variables with which the host starts that server.
    """

    __slots__ = ("server", "tool", "arguments", "settings_of")

    def __init__(self, server: str, tool: str, arguments: dict[str, object]) -> None:
        self.server = server
        self.tool = tool
        self.arguments = arguments
        self.settings_of: Callable[[str, str, str], list[tuple[str, str]]] = lambda *_: []

    def title(self) -> str:
        """Returns a title for the log: the tool's name, and the first line of each path or command that it is
        given.

        The other arguments are left out, since they may hold anything.
        """
        words = [f"{self.server}: {self.tool}" if self.server else self.tool]
        for key in _TITLE_ARGUMENTS:
            if isinstance(value := self.arguments.get(key), str) and value.strip():
                words.append(value.strip().partition("\n")[0])
        return " ".join(words)


class ToolCall:
    """A tool call is one use of a tool by the agent.

    A shell tool has a `command`, and a file tool paths that it `writes` or `deletes`. A tool may be both, or
    neither. `cwd` is where it starts. `parent` is the id of a call that this one is part of. An `opaque` tool
    may change files that its call does not name, and a `background` one goes on after its result. Only the
    event after the call is sure of that, since a host may move a running command to the background. The end
    of a `job` is reported by the process `supervisor`.
    """

    __slots__ = (
        "name",
        "cwd",
        "id",
        "parent",
        "command",
        "shell",
        "writes",
        "deletes",
        "opaque",
        "background",
        "job",
        "stamp",
        "reports_yes",
        "supervisor",
        "found",
        "exit_status",
        "seconds",
        "transcript",
        "terminal",
        "unread",
        "served",
    )

    def __init__(
        self,
        name: str,
        cwd: str,
        *,
        id: str = "",
        parent: str = "",
        command: str | None = None,
        shell: str = "bash",
        writes: Iterable[str] = (),
        deletes: Iterable[str] = (),
        opaque: bool = False,
        background: bool = False,
    ) -> None:
        self.name = name
        self.cwd = cwd
        self.id = id
        self.parent = parent
        self.command = command
        self.shell = shell
        self.writes = tuple(writes)
        self.deletes = tuple(deletes)
        self.opaque = opaque
        self.background = background
        self.job = ""
        # Only for a call that came to a hook, and so may come twice: when the host says it sent it, or "".
        self.stamp: str | None = None
        # Whether a question goes to a dialog of the host's own, and the call's end then proves a yes.
        self.reports_yes = False
        self.supervisor: list[float] = []
        # After a file tool has run: the text that the file had just before, where the host says.
        self.found = ""
        # After a command has run: its exit status, where the host gives one.
        self.exit_status: int | None = None
        # After a tool has run: how long it took, where the host leaves the time in a dialog out of that.
        self.seconds: float | None = None
        # The file that will hold this call's result, if that is not the session's transcript.
        self.transcript = ""
        # The shell that outlives the call. Its folder then counts instead of `cwd`.
        self.terminal: Terminal | None = None
        # For a tool that runs a command which could not be read: the reason.
        self.unread = ""
        # For a tool that is not the host's own. What it does is told from its name and its arguments.
        self.served: ServerTool | None = None

    @property
    def runs_program(self) -> bool:
        """Tells whether a command or a server does the work, which may change more than a host's file tool
        does.
        """
        return self.command is not None or self.served is not None

    def title(self) -> str:
        """Returns what the call is known by in the log. Its secrets are still to be masked."""
        if self.served:
            return self.served.title()
        return self.command or self.name

    def served_text(self) -> str:
        """Returns the name and the arguments of a server's tool as canonical JSON, or "" for a host's own
        tool.

        The text is the same only for the same server's tool with the same arguments.
        """
        if self.served is None:
            return ""
        import json

        return json.dumps([self.name, self.served.arguments], sort_keys=True)


class CallEnd:
    """A CallEnd says how a call ended, when the host has sent no event for that.

    `how` is REFUSED, INTERRUPTED or ENDED. `time` is in nanoseconds since the epoch, or 0 if it is not known.
    """

    # The call never ran. A wrong REFUSED costs the user an undo, so a case in doubt is INTERRUPTED.
    REFUSED = REFUSED
    # The call ran, or may have run, and was cut short.
    INTERRUPTED = INTERRUPTED
    # The call ran to its own end.
    ENDED = ENDED

    __slots__ = ("call_id", "how", "time", "exit_status")

    def __init__(self, call_id: str, how: str, time: int = 0, exit_status: int | None = None) -> None:
        self.call_id = call_id
        self.how = how
        self.time = time
        self.exit_status = exit_status


class Event:
    """An event is one thing that a host reports, such as a prompt or the start of a tool call.

    `call` comes with the tool events, `prompt` with PROMPT, and `folder` with FOLDER_ADDED. A turn that has
    settled may be `aborted`. A prompt or a session start that `joins` comes in the middle of a task, and one
    that `replaces` ends the session that its process was in. `mark` is the host's name for this place in the
    conversation, if it can go back there. An event that `carries_news` is the host's only way to tell the
    model of background jobs.
    """

    __slots__ = ("kind", "call", "prompt", "aborted", "joins", "replaces", "mark", "carries_news", "folder")

    def __init__(
        self,
        kind: str,
        *,
        call: ToolCall | None = None,
        prompt: str = "",
        aborted: bool = False,
        joins: bool = False,
        mark: str = "",
    ) -> None:
        self.kind = kind
        self.call = call
        self.prompt = prompt
        self.aborted = aborted
        self.joins = joins
        self.replaces = False
        self.mark = mark
        self.carries_news = False
        self.folder = ""


class Answer:
    """An answer is Ringfence's reply to an event. Its `verdict` is the strictest among its `findings`.

    `notices` are printable lines for the user alone, and `context` is text for the model. `hold`, in answer
    to SETTLED, is text with which the turn has to go on. `response`, in answer to PROMPT, is text for the
    user. The model then never gets the prompt. `stakes` tell what could be undone of the findings that ask.
    """

    __slots__ = ("verdict", "findings", "notices", "context", "hold", "response", "stakes")

    def __init__(self, findings: Iterable[Finding] = (), notices: Iterable[str] = ()) -> None:
        self.findings = list(findings)
        self.notices = list(notices)
        self.stakes: list[Stake] = []
        self.context = self.hold = self.response = ""
        verdicts = {finding.verdict for finding in self.findings}
        self.verdict = next((verdict for verdict in ("block", "ask", "warn") if verdict in verdicts), "allow")
