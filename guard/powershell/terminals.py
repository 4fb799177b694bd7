"""Turns PowerShell's functions into text and back, for a shell that lives on."""

from __future__ import annotations

from grammar.errors import ParseError
from grammar.parsing import parse_powershell
from grammar.powershell.nodes import Function
from guard.analysis.origins import nested_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.source import Source


class PowerShellLanguage:
    """Turns PowerShell's functions into text at the end of one call, and back at the start of the next.

    What a function from an earlier call does is blamed on the whole of the `command`.
    """

    __slots__ = ("_span",)

    def __init__(self, command: Source) -> None:
        self._span = command, 0, len(command.text)

    def text_of(self, function: Function) -> str:
        """Returns the source text of a function's whole definition."""
        source, start, end = function.span
        return source.text[start:end]

    def function_from(self, name: str, text: str) -> Function | None:
        """Returns the function that `text` defines, or None if it does not parse or defines none."""
        try:
            script = parse_powershell(nested_source(text, self._span))
        except ParseError:
            return None
        return next((statement for statement in script.body if isinstance(statement, Function)), None)
