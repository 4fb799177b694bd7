"""Turns the functions and aliases of bash and zsh into text and back, for a shell that lives on."""

from __future__ import annotations

from grammar.bash.nodes import Function, Group
from grammar.errors import ParseError
from grammar.parsing import parse_bash, parse_zsh
from guard.analysis.origins import nested_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.source import Source


class ShellLanguage:
    """Turns a shell's functions into text at the end of one call, and back at the start of the next.

    What a function from an earlier call does is blamed on the whole of the `command`.
    """

    __slots__ = ("_parse", "_span")

    def __init__(self, command: Source, name: str) -> None:
        self._parse = parse_zsh if name == "zsh" else parse_bash
        self._span = command, 0, len(command.text)

    def text_of(self, function: Function) -> str:
        """Returns the source text of a function's body."""
        source, start, end = function.body.span
        return source.text[start:end]

    def function_from(self, name: str, text: str) -> Function | None:
        """Returns the function whose body is `text`, or None if that does not parse."""
        source = nested_source(text, self._span)
        try:
            script = self._parse(source)
        except ParseError:
            return None
        return Function(self._span, name, Group((source, 0, len(text)), script.body))
