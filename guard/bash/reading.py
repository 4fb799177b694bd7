"""Follows the builtins that fill variables from input or from a format."""

from __future__ import annotations

from itertools import pairwise

from guard.analysis import tables
from guard.analysis.state import ShellState
from guard.analysis.streams import UNKNOWN_TEXT, Stream
from guard.analysis.values import ANYTHING, LISTED, NAME, SECRET, UNKNOWN, has_anything, is_exact, union
from guard.analysis.variables import Variable, scalar
from guard.bash.assignments import assign, store
from guard.bash.builtins import ShellInvocation
from guard.bash.expansion import Expander
from guard.bash.loops import OPTIONS_TAKEN
from guard.programs.options import VALUE, Arguments, parse_arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.interpreter import Flow


def read(invocation: ShellInvocation) -> Flow:
    """Follows `read`: the named variables get the fields of any one line of the input."""
    arguments, text = _options_and_input(invocation, "-a -d -i -n -N -p -t -u")
    state = invocation.state
    lines = text.lines() or ("",)
    if arguments.has("-n", "-N") or arguments.value("-d") not in (None, "", "\n"):
        lines = (UNKNOWN,)
    elif arguments.has("-d") and text.exact and not any("\0" in whole for whole in text.texts):
        lines = text.texts
    if not arguments.has("-r"):
        lines = tuple(line.replace("\\", "") for line in lines)
    separators = Expander(invocation.shell, state).separators()
    array = arguments.value("-a")
    if array:
        rows = [_split(line, separators, len(line)) for line in lines]
        is_ordered = len(rows) == 1 and is_exact(lines[0])
        state = store(
            state, array, Variable(tuple((field,) for row in rows for field in row if field), is_ordered)
        )
        return state, state
    names = arguments.operands or ["REPLY"]
    lines = Expander(invocation.shell, state).or_missing(lines, text.exact)
    rows = [_split(line, separators if arguments.operands else "", len(names)) for line in lines]
    for name, values in zip(names, zip(*rows, strict=True), strict=True):
        state = assign(state, name, union(values))
    return state, state


def mapfile(invocation: ShellInvocation) -> Flow:
    """Follows `mapfile`: an array gets the lines of the input, in no known order. A callback is opaque."""
    arguments, text = _options_and_input(invocation, "-d -n -O -s -u -C -c")
    if arguments.has("-C"):
        invocation.calls()[0].mark_opaque()
    lines = text.lines() if arguments.value("-d") in (None, "") else (UNKNOWN,)
    name = (arguments.operands or ["MAPFILE"])[0]
    kept = invocation.state.variable(name).items if arguments.has("-O") else ()
    return store(invocation.state, name, Variable((*kept, *((line,) for line in lines)), False)), None


def getopts(invocation: ShellInvocation) -> Flow:
    """Follows `getopts`. Unless the next option is known, `OPTARG` may be any argument, or its end."""
    state = invocation.state
    if invocation.shell.analysis.in_file and (flow := _next_known_option(invocation)):
        return flow
    given = tuple(invocation.argv[3:]) or state.variable("@").at(None)
    values = union([*given, *(arg[2:] for arg in given if arg.startswith("-"))])
    for name in invocation.argv[2:3]:
        state = assign(assign(state, name, (NAME,)), "OPTARG", values)
    return state, state


def _next_known_option(invocation: ShellInvocation) -> Flow | None:
    """Follows one call of `getopts` exactly: it sets the next option, or fails if there are no more.

    Returns None unless a script's arguments, and its place in them, are known.
    """
    state = invocation.state
    arguments, taken = state.variable("@"), tables.get(state.variables, OPTIONS_TAKEN) or scalar("0")
    args = [item[0] for item in arguments.items if len(item) == 1]
    if len(invocation.argv) != 3 or not arguments.ordered or len(args) < len(arguments.items):
        return None
    if len(taken.at(0)) > 1 or not taken.at(0)[0].isdigit() or any(arg.startswith(ANYTHING) for arg in args):
        return None
    _, letters, name = invocation.argv
    kinds = {f"-{letter}": VALUE for letter, after in pairwise(letters) if after == ":"}
    parsed, count = parse_arguments(args, kinds, "exact", 0), int(taken.at(0)[0])
    if count >= len(parsed.options):
        state = assign(state, OPTIONS_TAKEN, ("0",))
        return None, assign(state, "OPTIND", (str(len(args) - len(parsed.operands) + 1),))
    option, value = parsed.options[count]
    state = assign(state, name, (option[1] if len(option) == 2 and option[1] in letters else "?",))
    return assign(assign(state, "OPTARG", (value or "",)), OPTIONS_TAKEN, (str(count + 1),)), None


def printf(invocation: ShellInvocation) -> Flow:
    """Follows `printf`, which prints its text, or with `-v` puts it in a variable."""
    state, args = invocation.state, invocation.argv[1:]
    name = ""
    if args and args[0].startswith("-v"):
        name = args.pop(0)[2:] or (args.pop(0) if args else "")
    if name or state.output is not None:
        from guard.programs.formats import formatted

        text = formatted(invocation.shell.analysis, args)
        state = _with_text_assigned(state, name, text) if name else state.printing(Stream((text,)))
    return state, None


def _with_text_assigned(state: ShellState, name: str, text: str) -> ShellState:
    """Returns the state with `text` in a variable. For `name[index]` it is added anywhere in the array."""
    name, bracket, _ = name.partition("[")
    if bracket:
        return store(state, name, Variable((*state.variable(name).items, (text,)), False))
    return assign(state, name, (text,))


def _options_and_input(invocation: ShellInvocation, with_values: str) -> tuple[Arguments, Stream]:
    """Returns a builtin's parsed arguments, and the text that it reads. `with_values` lists options.

    Those are the ones that take a value. `-u` names a descriptor to read in place of the standard input.
    """
    arguments = parse_arguments(invocation.argv[1:], dict.fromkeys(with_values.split(), VALUE), "exact", 0)
    return arguments, invocation.shell.inputs.get(arguments.value("-u") or "0", UNKNOWN_TEXT)


def _split(line: str, separators: str, count: int) -> list[str]:
    """Splits a line as `read` does, into `count` fields, of which the last has the rest of the line."""
    if LISTED in line and line.startswith(UNKNOWN):
        # Any field of a row may be the process's id.
        return [line] * count
    if count > 1:
        # A field of a secret file's line is a name, or a token that is taken out to be used.
        line = line.replace(SECRET, "")
    blanks = "".join(char for char in separators if char.isspace())
    fields: list[str] = []
    rest = line.strip(blanks) if blanks else line
    while len(fields) < count - 1 and rest:
        end = min((rest.find(char) for char in separators if char in rest), default=len(rest))
        fields.append(rest[:end])
        if has_anything(fields[-1]):
            # The fields that follow may be anywhere in it.
            return fields + [UNKNOWN] * (count - len(fields))
        rest = rest[end + 1 :].lstrip(blanks) if blanks else rest[end + 1 :]
    return [*fields, rest] + [""] * (count - len(fields) - 1)
