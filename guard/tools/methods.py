"""Analyses the calls that a tool's Python makes to its own server, each as the tool that it stands for."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.values import COMPUTED
from guard.inline.objects import choose, texts
from guard.tools.request import ToolRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from guard.inline.objects import Items
    from guard.inline.process import InlineProcess


class _ComputedRequest(ToolRequest):
    """This request's arguments come from the analysis of code, so it keeps the marks for their
    unknown parts.
    """

    __slots__ = ()

    def texts(self, name: str) -> list[str]:
        return [value for value in self.values(name) if isinstance(value, str) and value]


class ServerMethods:
    """These are the methods through which the Python that an MCP tool runs can call the tools of its own
    server.

    `methods` is that key of the tool's entry, and `run` analyses a call of one of the server's tools.
    """

    __slots__ = ("server", "methods", "run")

    def __init__(
        self, server: str, methods: Mapping[str, str], run: Callable[[ProgramCall, ToolRequest], None]
    ) -> None:
        self.server = server
        self.methods = methods
        self.run = run

    def offer(self, process: InlineProcess, name: str, arguments: Items) -> bool:
        """Analyses a call of the function `name` as a tool's request if it is one of the methods, and tells
        whether it is.

        The end of its name decides, since an earlier call may have set `sh = s.shell`.
        """
        signature = next((each for end, each in self.methods.items() if f".{name}".endswith(f".{end}")), "")
        if not signature.strip():
            return False
        tool, *parameters = signature.split()
        named = dict(zip(parameters, arguments.values, strict=False)) | arguments.named
        given = {key: texts(named[key]) for key in parameters if texts(named.get(key, ()))}
        process.mark_opaque()
        for choice in choose(given.values()):
            chosen = dict(zip(given, choice, strict=True))
            # As with `os.system`, a command of which nothing is known is only opaque.
            command = chosen.get("command", "")
            if not command.startswith(COMPUTED) or " " in command:
                process.perform(self._play, _ComputedRequest(self.server, tool, chosen))
        return True

    def _play(self, call: ProgramCall, request: ToolRequest) -> None:
        """Analyses the request as a call of its own, and carries what it does to files back to `call`."""
        inner = ProgramCall(call.analysis, call.origin, call.state, request.tool)
        self.run(inner, request)
        call.state = call.state.with_files_of(inner.state)
