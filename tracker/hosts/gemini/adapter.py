"""Translates Gemini CLI's hook events, and knows the folders that are its own."""

from __future__ import annotations

import os

from guard.analysis.paths import is_windows_path
from tracker.base import events
from tracker.base.events import Session, ToolCall
from tracker.hosts.dialects.call_ids import id_from_content
from tracker.hosts.dialects.claude_code import Dialect
from tracker.hosts.payloads import SERVER_NAME, in_response, optional, required, tool_input
from tracker.hosts.transcript_fields import text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tracker.base.events import CallEnd
    from tracker.hosts.dialects.server_tools import Names
    from tracker.hosts.payloads import Payload
    from tracker.hosts.protocols import Adapter, AwaitedCall

EVENTS = {
    "SessionStart": events.SESSION_START,
    "BeforeAgent": events.PROMPT,
    "BeforeTool": events.BEFORE_TOOL,
    "AfterTool": events.AFTER_TOOL,
    "AfterAgent": events.SETTLED,
}
SHELL_TOOL = "run_shell_command"
FILE_TOOLS = ("write_file", "replace")
_HEADLESS_OPTIONS = ("-p", "--prompt", "--acp", "--experimental-acp")


class GeminiCli(Dialect):
    """This is the `Adapter` for Gemini CLI."""

    kinds = EVENTS
    reports_yes = True

    def session_of(self, payload: Payload) -> Session:
        """Returns the session of an event. Its free folders are worked out only if they are asked for."""
        root = os.environ.get("GEMINI_PROJECT_DIR") or optional(payload, "cwd") or os.getcwd()

        def hosts_folders() -> list[str]:
            plans = os.environ.get("GEMINI_PLANS_DIR", "")
            return own_folders(optional(payload, "transcript_path")) + ([plans] if plans else [])

        def added_folders() -> list[str]:
            from tracker.hosts.configuration import option_values

            added = [
                name
                for names in option_values("gemini", "--include-directories")
                for name in names.split(",")
            ]
            return folders_in_settings() + list(filter(None, added))

        return Session(
            "gemini",
            optional(payload, "session_id"),
            root,
            own_folders=hosts_folders,
            added_folders=added_folders,
        )

    def call_of(self, payload: Payload, session: Session) -> ToolCall:
        """Returns the call that an event is about: an MCP tool's, a file's edit, or a command.

        The event has no id for it, so one is made from its content.
        """
        name = required(payload, "tool_name")
        call = ToolCall(name, optional(payload, "cwd") or session.root)
        call.id = id_from_content(name, payload.get("tool_input"))
        told = text_at(payload, "mcp_context", "server_name"), text_at(payload, "mcp_context", "tool_name")
        if names := server_names(name, told):
            from tracker.hosts.dialects.server_tools import server_call

            return server_call(name, names, payload.get("tool_input"), session.root, call.id)
        if name in FILE_TOOLS:
            from tracker.hosts.gemini.paths import files_meant

            given = required(tool_input(payload), "file_path")
            call.writes = files_meant(given, session, searches=name == "replace")
            call.found = in_response(payload, "returnDisplay", "originalContent")
        elif name == SHELL_TOOL:
            call.command = required(tool_input(payload), "command")
            call.shell = "powershell" if is_windows_path(session.root) else "bash"
            call.background = tool_input(payload).get("is_background") is True
            below = optional(tool_input(payload), "dir_path")
            call.cwd = below if below.startswith("/") or is_windows_path(below) else f"{call.cwd}/{below}"
        return call

    def exit_status_in(self, payload: Payload) -> int | None:
        from tracker.hosts.gemini.results import exit_status_in

        return exit_status_in(in_response(payload, "llmContent"))

    def has_left_running(self, payload: Payload, call: ToolCall) -> bool:
        """Tells from its result whether a command goes on in the background.

        Ctrl-B also moves a command there, and one that was meant for the background may end at once.
        """
        from tracker.hosts.gemini.results import exit_status_in, is_in_background

        result = in_response(payload, "llmContent")
        return is_in_background(result) or (call.background and exit_status_in(result) is None)

    def ends_of(self, calls: Sequence[AwaitedCall], payload: Payload) -> list[CallEnd]:
        from tracker.hosts.gemini.ends import ends_of

        return ends_of(calls)

    def task_in(self, prompt: str) -> str | None:
        """Returns the user's prompt without the text that other hooks have put in front of it."""
        while prompt.startswith("<hook_context>") and "</hook_context>" in prompt:
            prompt = prompt.partition("</hook_context>")[2].lstrip()
        return prompt

    def can_ask(self, payload: Payload) -> bool:
        """Tells whether there is proof that a person would see a question.

        Headless, Gemini CLI would wait for ever on one, and no event says whether it is headless. The proof
        is a terminal that a full-screen program has taken over, and no option that means headless.
        """
        if os.name == "nt" or os.environ.get("CI") == "true" or os.environ.get("GITHUB_ACTIONS") == "true":
            return False
        import termios

        from tracker.hosts.configuration import host_arguments

        try:
            with open("/dev/tty", "rb", buffering=0) as terminal:
                _, _, _, local_modes, *_ = termios.tcgetattr(terminal)
        except (OSError, termios.error):
            return False
        if local_modes & termios.ICANON:
            return False  # The terminal still reads whole lines, so no program has taken it over.
        arguments = host_arguments("gemini")
        return arguments is not None and not any(map(_means_headless, arguments))

    def ask(self, question: str) -> Payload:
        # It shows `systemMessage` with a question, and not `reason`.
        return {"decision": "ask", "reason": question, "systemMessage": question}

    def deny(self, reason: str) -> Payload:
        return {"decision": "deny", "reason": reason}

    def verbatim(self, text: str) -> str:
        """Returns the text with its lines protected, so that Gemini CLI shows them as they are.

        It takes a message for Markdown and LaTeX, and would drop signs from a diff or a file's name.
        """
        return "\n".join(map(_as_code, text.split("\n")))

    def call_limit(self, root: str) -> float:
        """Returns the seconds that Gemini CLI waits for our MCP server, by its settings or its default."""
        from tracker.hosts.configuration import limit_in

        files = [os.path.join(base, "settings.json") for base in (folder(), os.path.join(root, ".gemini"))]
        return (limit_in(files, "mcpServers", SERVER_NAME, "timeout") or 600_000) / 1000


ADAPTER: Adapter = GeminiCli()


def server_names(name: str, told: Names) -> Names | None:
    """Returns the MCP server and the tool that a name stands for, or None for a tool of Gemini CLI's own.

    The names that it has `told` come first, since `mcp_SERVER_TOOL` does not show where the server's ends.
    """
    if all(told):
        return told
    if not name.startswith("mcp_"):
        return None
    from tracker.hosts.dialects.server_tools import usual_names

    return usual_names(name) or ("", name.removeprefix("mcp_"))


def _means_headless(argument: str) -> bool:
    """Tells whether an argument makes Gemini CLI run headless. `-p` may stand in a group, as in `-yp`."""
    is_short_options = argument.startswith("-") and argument[1:].isalpha()
    return argument.partition("=")[0] in _HEADLESS_OPTIONS or (is_short_options and "p" in argument)


def _as_code(line: str) -> str:
    """Returns the line as a Markdown code span if it has a sign that Markdown or LaTeX would take."""
    if not any(sign in line for sign in "*_~`<[$\\"):
        return line
    fence = "`"
    while fence in line:
        fence += "`"
    return f"{fence} {line} {fence}"


def folder() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")


def own_folders(transcript: str) -> list[str]:
    """Returns Gemini CLI's folder for this project's memory and plans, if the transcript lies in one."""
    project, chats, _ = transcript.replace("\\", "/").partition("/chats/")
    is_in_its_folder = chats and project.rpartition("/")[0].endswith("/.gemini/tmp")
    return [project] if is_in_its_folder else []


def folders_in_settings() -> list[str]:
    """Returns the folders that the user's settings add to every session of Gemini CLI."""
    from tracker.hosts.configuration import listed_in

    return listed_in(os.path.join(folder(), "settings.json"), "context", "includeDirectories")
