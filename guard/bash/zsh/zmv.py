"""Follows `zmv`, `zcp` and `zln`, which move, copy or link each match of a pattern to a name made from it."""

from __future__ import annotations

import re
from itertools import count

from guard.analysis.state import ShellState
from guard.analysis.values import Values
from guard.analysis.variables import Variable, scalar
from guard.bash.expansion import ARGUMENT, Expander
from guard.bash.interpreter import join_flows
from guard.bash.simple import run_as_program
from guard.bash.zsh import globs
from guard.bash.zsh.options import restored
from guard.programs.options import VALUE, Arguments, parse_arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.builtins import ShellInvocation
    from guard.bash.interpreter import Flow

_WILDCARD = r"\*{2,3}/|(?:[*?]|<[0-9]*-[0-9]*>|\[(?:\[:\w+:\]|[^]])+\])#{0,2}"
_PROGRAM_OF_OPTION = {"-M": "mv", "-C": "cp", "-L": "ln"}


def run(invocation: ShellInvocation) -> Flow:
    """Follows `zmv PATTERN TEMPLATE` or its kin, as one `mv`, `cp` or `ln` for each file and target.

    In the template, `$1` and so on are the pattern's groups, and `$f` is the file.
    """
    state = invocation.state
    arguments = parse_arguments(invocation.argv[1:], dict.fromkeys(("-o", "-p", "-P"), VALUE), "exact", 0)
    if len(arguments.operands) != 2:
        return None, state
    pattern, template = map(globs.as_typed_text, arguments.operands)
    if arguments.has("-w", "-W"):
        pattern = re.sub(_WILDCARD, r"(\g<0>)", pattern)
    if arguments.has("-W"):
        numbers = count(1)
        template = re.sub(_WILDCARD, lambda _: f"${{{next(numbers)}}}", template)

    expander = Expander(invocation.shell, _with_own_options(state, arguments))
    expander.span = invocation.origin.command.span
    patterns = globs.as_pattern(expander, pattern, ARGUMENT)
    files = globs.finished(expander, patterns, is_last=False)
    groups = Variable(tuple(globs.alternatives(expander, group) for group in _groups_in(patterns[0])))
    expander.state = expander.state.with_variable("@", groups).with_variable("f", scalar(*files))
    targets: Values = expander.expanded_again(template, expander.span)
    invocation.state = state = state.with_files_of(expander.state)

    # The pattern may match nothing.
    flows: list[Flow] = [(state, state)]
    if not arguments.has("-n"):
        program = _program(invocation.argv[0], arguments)
        invocation.shell.analysis.spend(4 * len(files) * len(targets))
        flows += [
            run_as_program(invocation.continued([*program, file, to])) for file in files for to in targets
        ]
    return join_flows(flows)


def _with_own_options(state: ShellState, arguments: Arguments) -> ShellState:
    """Returns the state with the options under which `zmv` reads its pattern. `-Q` allows qualifiers."""
    options = {"extendedglob"} if arguments.has("-Q") else {"extendedglob", "nobareglobqual"}
    return restored(state, state.with_options(frozenset(options)))


def _groups_in(pattern: str) -> list[str]:
    """Returns the text of each group, in the order in which they open."""
    starts, groups = [], {}
    for parenthesis in re.finditer(f"{re.escape(globs.OPEN)}|{re.escape(globs.CLOSE)}", pattern):
        if parenthesis[0] == globs.OPEN:
            starts.append(parenthesis.start())
        elif starts:
            start = starts.pop()
            groups[start] = pattern[start : parenthesis.end()]
    return [group for _, group in sorted(groups.items()) if not group.startswith(globs.OPEN + globs.REPEATED)]


def _program(name: str, arguments: Arguments) -> list[str]:
    """Returns the words of the command that `zmv`, `zcp` or `zln` runs, up to the two file names."""
    chosen = [program for option, program in _PROGRAM_OF_OPTION.items() if arguments.has(option)]
    words = (arguments.value("-p", "-P") or "").split() or chosen[:1] or [name[1:]]
    words += ["-s"] if arguments.has("-s") else []
    words += (arguments.value("-o") or "").split()
    return words if arguments.has("-P") else [*words, "--"]
