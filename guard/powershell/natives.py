"""Follows a program that PowerShell starts, by the models that all shells share."""

from __future__ import annotations

from grammar.powershell import nodes
from guard.analysis.origins import Origin
from guard.analysis.streams import EMPTY, INHERITED_TEXT
from guard.analysis.values import OBJECT, UNKNOWN, as_glob, widen
from guard.analysis.variables import Variable
from guard.powershell.objects import as_stream, either, from_stream, texts
from guard.programs.dispatch import run_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.node import Node
    from guard.powershell.binding import Argument
    from guard.powershell.interpreter import PowerShellInterpreter

_MAX_CHOICES = 64


def run_native(
    shell: PowerShellInterpreter,
    node: Node,
    name: str,
    arguments: list[Argument],
    piped: Variable | None,
    wanted: bool,
) -> Variable:
    """Follows a program with each list of arguments that it may get, and returns its possible output."""
    choices: list[list[str]] = [[]]
    written: list[Node] = [node]
    for argument in arguments:
        for words in _words(shell, argument):
            words = words if len(words) * len(choices) <= _MAX_CHOICES else widen(words)
            shell.analysis.spend(len(words) * len(choices))
            if len(words) > 1:
                choices = [[*argv, word] for argv in choices for word in words]
            else:
                for argv in choices:
                    argv += words
            written.append(argument.node)
    outputs = []
    for argv in choices:
        for call in shell.calls_at(Origin(node, [name, *argv], written), name):
            call.args = argv
            call.stdin = INHERITED_TEXT if piped is None else as_stream(piped)
            call.state = call.state.with_output(EMPTY if wanted else None)
            run_program(call)
            call.state = call.state.with_output(None)
            outputs.append(from_stream(call.stdout))
    return either(outputs)


def _words(shell: PowerShellInterpreter, argument: Argument) -> list[tuple[str, ...]]:
    """Returns the possible texts of each word that an argument becomes on a program's command line."""
    node, value = argument.node, argument.value
    if argument.name:
        given = ("",) if value is None else tuple(f":{text}" for text in texts(value))
        return [tuple(f"-{argument.name}{text}" for text in given) or (f"-{argument.name}",)]
    if value is None:
        return []
    if (
        isinstance(node, nodes.ArrayLiteral)
        and ", " not in node.spelling
        and len(texts(value)) == len(value.items)
    ):
        return [(",".join(item[0] for item in value.items),)]
    is_bare = isinstance(node, nodes.String | nodes.ExpandableString) and node.bare
    items = value.items if value.ordered else tuple((text,) for text in texts(value))
    return [tuple(_word(shell, text, is_bare) for text in item) for item in items]


def _word(shell: PowerShellInterpreter, text: str, is_bare: bool) -> str:
    """Returns one text as a program gets it.

    A block becomes its code, and unquoted text has globs and `~`.
    """
    if text.startswith(OBJECT):
        block = shell.heap.code_of(text)
        return UNKNOWN if block is None else block.spelling[1:-1]
    if not is_bare:
        return text
    return as_glob(shell.home + text[1:] if text[:2] in ("~", "~/", "~\\") else text)
