"""Follows the builtins that change the shell's options and its arguments."""

from __future__ import annotations

from guard.analysis.state import ShellState
from guard.analysis.streams import UNKNOWN_TEXT
from guard.analysis.variables import Variable
from guard.bash.builtins import ShellInvocation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.interpreter import Flow

_LETTERS = {"e": "errexit", "f": "noglob", "a": "allexport", "P": "physical"}


def set_options(invocation: ShellInvocation) -> Flow:
    """Follows `set`, which switches options, replaces the shell's arguments, or prints the variables."""
    state, args = invocation.state, invocation.argv[1:]
    if not args:
        return state.printing(invocation.calls()[0].environment_text()), None
    while args and args[0].startswith(("-", "+")) and args[0] not in ("-", "--"):
        option = args.pop(0)
        names = [_LETTERS[letter] for letter in option if letter in _LETTERS]
        if "o" in option and args:
            names.append(args.pop(0))
        state = _switched(state, names, on=option[0] == "-")
    if args and args != ["-"]:
        operands = args[1:] if args[0] in ("-", "--") else args
        state = state.with_variable("@", invocation.as_variable(operands))
    return state, None


def shopt(invocation: ShellInvocation) -> Flow:
    """Follows `shopt`, and zsh's `setopt` and `unsetopt` in a command that is read as bash."""
    builtin, *args = invocation.argv
    letters = {"setopt": "s", "unsetopt": "u"}.get(builtin) or "".join(
        arg for arg in args if arg.startswith("-")
    )
    names = [
        arg.lower().replace("_", "").replace("globdots", "dotglob") for arg in args if not arg.startswith("-")
    ]
    state = invocation.state
    if "s" in letters or "u" in letters:
        return _switched(state, names, on="s" in letters), None
    state = state.printing(UNKNOWN_TEXT)
    return state, state


def shift(invocation: ShellInvocation) -> Flow:
    """Follows `shift`. If the count or the arguments are not known, all stay, in no known order."""
    state, count = invocation.state, "".join(invocation.argv[1:2]) or "1"
    arguments = state.variable("@")
    if not arguments.ordered or not (count.isascii() and count.isdigit() and len(count) < 9):
        state = state.with_variable("@", Variable(arguments.items, False))
        return state, state
    if int(count) > len(arguments.items):
        return None, state
    return state.with_variable("@", Variable(arguments.items[int(count) :])), None


def _switched(state: ShellState, names: list[str], *, on: bool) -> ShellState:
    """Returns the state with the named shell options turned on or off."""
    state = state.copy()
    state.options = state.options.union(names) if on else state.options.difference(names)
    return state
