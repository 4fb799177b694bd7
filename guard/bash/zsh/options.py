"""Follows zsh's options. The state holds each that is not at its default, such as `noglob`."""

from __future__ import annotations

from guard.analysis.state import ZSH, ZSH_MODES, ShellState
from guard.analysis.streams import UNKNOWN_TEXT
from guard.analysis.values import is_known
from guard.analysis.variables import ARRAY, Variable
from guard.bash.assignments import store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.bash.builtins import ShellInvocation
    from guard.bash.interpreter import Flow

_FOLLOWED = ZSH_MODES | frozenset(
    "allexport autopushd cdablevars dotglob errexit globstarshort magicequalsubst markdirs nocaseglob noglob "
    "nomultios nullglob physical".split()
)
_SYNONYMS = {
    "globdots": "dotglob",
    "chaselinks": "physical",
    "chasedots": "physical",
    "cshnullglob": "nullglob",
}
_LETTERS = {
    "a": "allexport",
    "e": "errexit",
    "w": "physical",
    "y": "shwordsplit",
    "F": "noglob",
    "G": "nullglob",
    "N": "autopushd",
    "P": "rcexpandparam",
    "T": "cdablevars",
    "4": "dotglob",
    "8": "markdirs",
}
_LIKE_SH = frozenset("shwordsplit ksharrays globsubst posixbuiltins nobareglobqual noequals".split())
_LIKE_SH |= {"nomultios"}
_EMULATIONS = {
    "s": _LIKE_SH | {"nofunctionargzero"},
    "b": _LIKE_SH | {"nofunctionargzero"},
    "k": _LIKE_SH | {"kshglob", "localoptions"},
    "c": frozenset(("globsubst", "nobareglobqual", "nullglob")),
}


def switched(state: ShellState, spelling: str, *, on: bool) -> ShellState:
    """Returns the state with one option set on or off, if it is one that the analysis follows.

    Letter case and underscores do not count, and `no` before a name inverts it.
    """
    name = spelling.lower().replace("_", "").replace("-", "")
    if name.startswith("no"):
        name, on = name[2:], not on
    name = _SYNONYMS.get(name, name)
    if f"no{name}" in _FOLLOWED:
        name, on = f"no{name}", not on
    if name not in _FOLLOWED:
        return state
    return state.with_options(state.options | {name} if on else state.options - {name})


def with_flags(state: ShellState, args: list[str]) -> tuple[ShellState, list[str]]:
    """Applies the leading flags of `zsh`, `set` or `setopt`. Returns the state, and the other arguments."""
    args = list(args)
    while args and args[0].startswith(("-", "+")) and args[0] not in ("-", "--", "-A", "+A"):
        flag = args.pop(0)
        on = flag[0] == "-"
        if flag[1:2] == "-":
            state = switched(state, flag[2:], on=on)
            continue
        letters, has_name, name = flag[1:].partition("o")
        for letter in letters:
            state = switched(state, _LETTERS.get(letter, ""), on=on)
        if has_name and (name or args):
            state = switched(state, name or args.pop(0), on=on)
    return state, args


def options_at_start(call: ProgramCall) -> frozenset[str]:
    """Returns the options of a new zsh.

    It imitates the shell that `--emulate` or the variable `ARGV0` names.
    """
    name, args = "".join(call.environment("ARGV0")[:1]).rpartition("/")[2], call.args
    if args[:1] == ["--emulate"]:
        name, args = "".join(args[1:2]), args[2:]
    return with_flags(call.state.with_options(_emulation_of(name) | {ZSH}), args)[0].options


def _emulation_of(shell: str) -> frozenset[str]:
    """Returns the options with which zsh imitates the named shell.

    zsh goes by the first letter of the name, after the `r` of a restricted shell.
    """
    return _EMULATIONS.get(shell.removeprefix("r")[:1], frozenset())


def restored(state: ShellState, outer: ShellState) -> ShellState:
    """Returns `state` with the zsh options that `outer` had."""
    return state.with_options((state.options - _FOLLOWED) | (outer.options & _FOLLOWED))


def setopt(invocation: ShellInvocation) -> Flow:
    """Follows `setopt` or `unsetopt`. It is opaque if a name is not known, or is a pattern (`-m`)."""
    builtin, *args = invocation.argv
    on = builtin == "setopt"
    if not on:
        args = [f"+{arg[1:]}" if arg.startswith("-") else arg for arg in args]
    state, names = with_flags(invocation.state, args)
    for name in names:
        state = switched(state, name, on=on)
    if not all(map(is_known, names)) or {"-m", "+m"}.intersection(args):
        invocation.calls()[0].mark_opaque()
    return state if args else state.printing(UNKNOWN_TEXT), None


def set_(invocation: ShellInvocation) -> Flow:
    """Follows zsh's `set`, which switches options, and fills the shell's arguments or with `-A` an array."""

    state, args = with_flags(invocation.state, invocation.argv[1:])
    if args[:1] in (["-A"], ["+A"]) and args[1:]:
        flag, name, *items = args
        new = invocation.as_variable(items[1:] if items[:1] == ["--"] else items)
        if flag == "+A":
            new = new.join(state.variable(name))
        return store(state, name, Variable(new.items, new.ordered, ARRAY)), None
    if args:
        operands = args[1:] if args[0] in ("-", "--") else args
        state = state.with_variable("@", invocation.as_variable(operands))
    return state if invocation.argv[1:] else state.printing(invocation.calls()[0].environment_text()), None


def emulate(invocation: ShellInvocation) -> Flow:
    """Follows `emulate`, which sets the options of another shell: from now on, or for the code after `-c`."""
    from guard.bash.shells import evaluate

    outer, args = invocation.state, invocation.argv[1:]
    flags = ""
    while args and args[0].startswith("-"):
        flags += args.pop(0)
    if not args or "l" in flags:
        return outer.printing(UNKNOWN_TEXT), None
    options = _emulation_of(args[0])
    if "L" in flags:
        options |= {"localoptions"}
    state = outer.with_options((outer.options - _FOLLOWED) | options)
    state, rest = with_flags(state, args[1:])
    if "-c" not in args or not rest:
        return state, None
    inner = invocation.continued(["eval", rest[0]])
    inner.state = state
    succeeded, failed = evaluate(inner)
    return succeeded and restored(succeeded, outer), failed and restored(failed, outer)
