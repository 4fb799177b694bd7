"""Follows the builtins that only zsh has, or that take other options there."""

from __future__ import annotations

import itertools

from grammar.bash.escapes import decode_escapes
from guard.analysis import tables
from guard.analysis.streams import UNKNOWN_TEXT, Stream, some_lines
from guard.analysis.values import UNKNOWN, as_typed, has_anything
from guard.analysis.variables import Variable, scalar
from guard.bash import reading, settings
from guard.bash.assignments import assign, store
from guard.bash.builtins import BUILTINS, ShellInvocation
from guard.bash.expansion import Expander
from guard.bash.simple import dispatch, run_as_program
from guard.bash.tildes import NAMED_FOLDER
from guard.bash.zsh.arrays import array, is_array
from guard.programs.options import ATTACHED, VALUE, parse_arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.interpreter import Flow

# The builtins and variables of these modules change no file, or are followed here.
_KNOWN_MODULES = frozenset(
    f"zsh/{name}"
    for name in "datetime files mapfile mathfunc parameter pcre regex stat system terminfo zutil".split()
)
_ANY_LIST = array(((UNKNOWN,),), False)


def command(invocation: ShellInvocation) -> Flow:
    """Follows `command`, which in zsh passes over builtins as well as functions."""
    argv = invocation.argv[1:]
    if not argv or argv[0].startswith("-") or "posixbuiltins" in invocation.state.options:
        return BUILTINS["command"](invocation)
    return run_as_program(invocation.continued(argv))


def only_in_bash(invocation: ShellInvocation) -> Flow:
    """Fails as zsh does for a builtin that only bash has.

    The array that `mapfile` was to fill stays empty.
    """
    state, name = invocation.state, invocation.argv[-1]
    is_unfilled = invocation.argv[0] != "shopt" and name.isidentifier()
    if is_unfilled and tables.get(state.variables, name) is None:
        state = state.with_variable(name, array(()))
    return None, state


def precommand(invocation: ShellInvocation) -> Flow:
    """Follows the command after `-`."""
    return dispatch(invocation.continued(invocation.argv[1:] or [":"]))


def file_builtin(invocation: ShellInvocation) -> Flow:
    """Follows `zf_rm` or another builtin of the module zsh/files, which is like the program of its name."""
    name, *args = invocation.argv
    # `-s` has them refuse to go through links, which makes no change more likely.
    args = args if name == "zf_ln" else [arg for arg in args if arg != "-s"]
    return run_as_program(invocation.continued([name.removeprefix("zf_"), *args]))


def print_(invocation: ShellInvocation) -> Flow:
    """Follows zsh's `print`, which prints its words, or with `-v` puts them in a variable."""

    kinds = dict.fromkeys("-u -f -C -v -x -X".split(), VALUE)
    arguments = parse_arguments(invocation.argv[1:], kinds, "exact", 0)
    words = arguments.operands[1:] if arguments.operands[:1] == ["-"] else arguments.operands
    name = arguments.value("-v")
    if (template := arguments.value("-f")) is not None:
        return reading.printf(
            invocation.continued(["printf", *(["-v", name] if name else []), template, *words])
        )
    if not arguments.has("-r", "-R"):
        words = [decode_escapes(word) for word in words]
    if arguments.has("-P"):
        # With `promptsubst`, which most start-up files set, a prompt's substitutions are run.
        expander = Expander(invocation.shell, invocation.state)
        for word in words:
            if "$(" in word or "`" in word:
                expander.expanded_again(word, invocation.origin.span_of(word))
        invocation.state = expander.state
    if arguments.has("-P", "-D", "-b", "-c", "-C", "-x", "-X") and any(words):
        words = [UNKNOWN]
    if arguments.has("-l"):
        separator = "\n"
    elif arguments.has("-N"):
        separator = "\0"
    else:
        separator = " "
    if name:
        return assign(invocation.state, name, (separator.join(words),)), None
    if arguments.has("-s", "-S", "-z", "-p") or arguments.value("-u") not in (None, "1"):
        return invocation.state, None
    text = Stream((separator.join(words) + ("" if arguments.has("-n") else separator.replace(" ", "\n")),))
    is_rearranged = arguments.has("-o", "-O", "-m") or invocation.plural
    return invocation.state.printing(text.shuffled() if is_rearranged else text), None


def read(invocation: ShellInvocation) -> Flow:
    """Follows zsh's `read`, by turning its options into those of bash's."""
    kinds = dict.fromkeys(("-d", "-u"), VALUE) | dict.fromkeys(("-k", "-t"), ATTACHED)
    arguments = parse_arguments(invocation.argv[1:], kinds, "exact", 0)
    names = [name.partition("?")[0] for name in arguments.operands if not name[:1].isdigit()]
    names = [name for name in names if name]
    argv = ["read"]
    for option, value in arguments.options:
        if option in ("-r", "-d", "-u"):
            argv += [option] if value is None else [option, value]
        elif option in ("-k", "-q", "-z", "-p"):
            argv += ["-n", "1"]
    fills_array = arguments.has("-A")
    if fills_array:
        names = ["-a", *(names[:1] or ["reply"])]
    state = reading.read(invocation.continued([*argv, *names]))[0] or invocation.state
    if fills_array:
        filled = state.variable(names[1])
        state = store(state, names[1], array(filled.items, filled.ordered))
    if arguments.has("-e", "-E"):
        state = state.join(invocation.state).printing(UNKNOWN_TEXT)
    return state, state


def shift(invocation: ShellInvocation) -> Flow:
    """Follows `shift`, which can take items from either end of any array."""
    state, args = invocation.state, invocation.argv[1:]
    names = [arg for arg in args if arg.isidentifier() and is_array(state.variable(arg))]
    if not names and "-p" not in args:
        return settings.shift(invocation)
    counts = [arg for arg in args if arg not in (*names, "-p")] or ["1"]
    for name in names or ["@"]:
        old = state.variable(name)
        if not (old.ordered and counts[0].isascii() and counts[0].isdigit() and len(counts[0]) < 9):
            state = store(state, name, array(old.items, False))
        elif (count := int(counts[0])) <= len(old.items):
            state = store(
                state, name, array(old.items[: len(old.items) - count] if "-p" in args else old.items[count:])
            )
    return state, state


def hash_(invocation: ShellInvocation) -> Flow:
    """Follows `hash`, whose `-d name=folder` gives `~name` its meaning."""
    state, args = invocation.state, invocation.argv[1:]
    for name, equals, value in (arg.partition("=") for arg in args):
        if equals and "-d" in args:
            state = state.with_variable(NAMED_FOLDER + name, scalar(value))
        elif equals:
            invocation.calls()[0].mark_opaque()
    state = state.printing(UNKNOWN_TEXT)
    return state, state


def seq(invocation: ShellInvocation) -> Flow:
    """Follows `seq`. If it starts at 0, that is kept as a line of its own, since index 0 picks no item."""
    if invocation.argv[1:2] == ["0"] and invocation.argv[2:]:
        invocation.state = invocation.state.printing(some_lines(["0"]))
    return run_as_program(invocation)


def alias(invocation: ShellInvocation) -> Flow:
    """Follows `alias`. A global alias may stand for any word of later code, which is not followed."""
    if "-g" in invocation.argv or "-s" in invocation.argv:
        invocation.calls()[0].mark_opaque()
    return BUILTINS["alias"](invocation)


def unset(invocation: ShellInvocation) -> Flow:
    """Follows `unset`, which deletes a file if it is given an item of `mapfile`."""
    for arg in map(as_typed, invocation.argv[1:]):
        for call in invocation.calls() if arg.startswith("mapfile[") else ():
            call.delete(arg.removeprefix("mapfile[").removesuffix("]"), sure=False)
    return BUILTINS["unset"](invocation)


def unfunction(invocation: ShellInvocation) -> Flow:
    """Follows `unfunction`, which is `unset -f`."""
    return BUILTINS["unset"](invocation.continued(["unset", "-f", *invocation.argv[1:]]))


def zmodload(invocation: ShellInvocation) -> Flow:
    """Follows `zmodload`, which is opaque if it loads a module that is not known."""
    if any(has_anything(arg) or ("/" in arg and arg not in _KNOWN_MODULES) for arg in invocation.argv[1:]):
        invocation.calls()[0].mark_opaque()
    return invocation.state, invocation.state


def zparseopts(invocation: ShellInvocation) -> Flow:
    """Follows `zparseopts`, which sorts some of the shell's arguments into the arrays that it names."""
    state, args = invocation.state, invocation.argv[1:]
    arguments = state.variable("@")
    given = arguments.at(None)
    # An option's value may be joined to its name.
    values = (
        *given,
        *(arg[2:] for arg in given if arg.startswith("-")),
        *(arg.partition("=")[2] for arg in given),
    )
    options_array = array(((value,) for value in dict.fromkeys(values) if value), False)
    names = [arg.rpartition("=")[2] for arg in args if "=" in arg]
    names += [name for option, name in itertools.pairwise(args) if option in ("-a", "-A")]
    for name in names:
        state = state.with_variable(
            name, options_array.join(state.variable(name)) if "-K" in args else options_array
        )
    if "-D" in args:
        state = state.with_variable("@", Variable(arguments.items, False))
    return state, state


def fills_variables(invocation: ShellInvocation) -> Flow:
    """Follows a builtin that changes no file, and may put any text in a variable that it names."""
    state = invocation.state.printing(UNKNOWN_TEXT)
    for name in invocation.argv[1:]:
        if name.isidentifier():
            state = state.with_variable(name, state.variable(name).join(_ANY_LIST))
    return state, state


def zargs(invocation: ShellInvocation) -> Flow:
    """Follows `zargs [options --] inputs [-- command]` as `xargs` with those inputs."""
    groups: list[list[str]] = [[]]
    for arg in invocation.argv[1:]:
        if arg == "--" and len(groups) < 3:
            groups.append([])
        else:
            groups[-1].append(arg)
    has_options = len(groups) == 3 or not groups[0] or groups[0][0].startswith("-")
    if not has_options:
        groups.insert(0, [])
    # The groups that are left out at the end are empty.
    options, inputs, argv = [*groups, [], []][:3]
    shell = invocation.shell
    outer, shell.inputs = shell.inputs, shell.inputs | {"0": some_lines(inputs)}
    flow = run_as_program(invocation.continued(["xargs", "-0", *options, *argv]))
    shell.inputs = outer
    return flow
