"""Lists the shell's builtins, and follows those that steer it. Those like programs are in the catalog."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.state import UNCOUNTED, ShellState
from guard.analysis.streams import UNKNOWN_TEXT, one_line
from guard.analysis.values import NAME
from guard.analysis.variables import Variable
from guard.lookup import on_demand
from guard.programs.options import VALUE, parse_arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from guard.analysis.origins import Origin
    from guard.bash.interpreter import BashInterpreter, Flow


class ShellInvocation:
    """An invocation is a simple command whose words have been expanded into `argv`.

    `tested` says that something handles its failure. If `plural`, an argument may stand for several, as a
    glob does.
    """

    __slots__ = ("shell", "origin", "state", "argv", "tested", "plural")

    def __init__(
        self,
        shell: BashInterpreter,
        origin: Origin,
        state: ShellState,
        argv: list[str],
        tested: bool,
        plural: bool,
    ) -> None:
        self.shell = shell
        self.origin = origin
        self.state = state
        self.argv = argv
        self.tested = tested
        self.plural = plural

    def calls(self) -> list[ProgramCall]:
        """Returns this command as a program's call, once for each folder that the shell may be in."""
        name, *args = self.argv
        stdin = self.shell.inputs["0"]
        return [
            ProgramCall(self.shell.analysis, self.origin, state, name, args, stdin)
            for state in self.state.by_folder()
        ]

    def as_variable(self, args: list[str]) -> Variable:
        """Returns an array of some of the arguments. Their positions are not known if one may be several."""
        return Variable(tuple((arg,) for arg in args), not self.plural)

    def continued(self, argv: list[str]) -> ShellInvocation:
        """Returns an invocation of `argv` in the same place and state, as for the command after `exec`."""
        return ShellInvocation(self.shell, self.origin, self.state, argv, self.tested, self.plural)


def _exit(invocation: ShellInvocation) -> Flow:
    """Follows `exit`: the shell ends, so the command neither succeeds nor fails."""
    invocation.shell.end(invocation.state)
    return None, None


def _return(invocation: ShellInvocation) -> Flow:
    """Follows `return`: notes how the running function ends. Outside a function the command fails."""
    state = invocation.state
    if invocation.shell.returns is None:
        return None, state
    status = "".join(invocation.argv[1:2])
    is_failure = status.isdigit() and status.strip("0") != ""
    succeeded = None if is_failure else state
    failed = None if status == "0" else state
    invocation.shell.returns.append((succeeded, failed))
    return None, None


def _leave_loop(invocation: ShellInvocation) -> Flow:
    """Follows `break` or `continue`: hands the state to the loop that is meant, or to all if not known."""
    name, count = invocation.argv[0], "".join(invocation.argv[1:2]) or "1"
    loops = invocation.shell.loops
    if not loops:
        return invocation.state, None
    is_number = count.isascii() and count.isdigit() and len(count) < 9 and int(count) > 0
    for loop in [loops[-min(int(count), len(loops))]] if is_number else loops:
        (loop.breaks if name == "break" else loop.continues).append(invocation.state)
    return None, None


def _command(invocation: ShellInvocation) -> Flow:
    """Follows `command`, `builtin`, and zsh's `noglob` and `nocorrect`, which run the command after them.

    With `-v` or `-V`, the names are only looked up. Only zsh's two words still find functions.
    """
    from guard.bash.simple import dispatch

    argv = invocation.argv[1:]
    while argv and argv[0].startswith("-"):
        if "v" in argv.pop(0).lower():
            from guard.programs.printing import found_on_path

            state = invocation.state.printing(one_line(map(found_on_path, argv or [""])))
            return state, state
    if not argv:
        return invocation.state, None
    return dispatch(invocation.continued(argv), functions=invocation.argv[0].startswith("no"))


def _exec(invocation: ShellInvocation) -> Flow:
    """Follows `exec`: runs the command, if there is one, and ends the shell with it."""
    from guard.bash.simple import dispatch

    argv = parse_arguments(invocation.argv[1:], {"-a": VALUE}, "exact", 0).operands
    if not argv:
        return invocation.state, None
    ended = dispatch(invocation.continued(argv), functions=False)
    invocation.shell.exits += [state for state in ended if state is not None]
    return (None, invocation.state) if "execfail" in invocation.state.options else (None, None)


def _only_prints(invocation: ShellInvocation) -> Flow:
    """Follows a builtin that changes nothing, prints some text, and may succeed or fail."""
    state = invocation.state.printing(UNKNOWN_TEXT)
    return state, state


def _wait(invocation: ShellInvocation) -> Flow:
    """Follows `wait`: lowers the count of the background jobs that the shell has not waited for."""
    state, args = invocation.state.printing(UNKNOWN_TEXT), invocation.argv[1:]
    if not args:
        state = state.with_jobs(0)
    elif state.jobs != UNCOUNTED:
        # The value of `$!` is a NAME. Each one, and each `%job`, is taken to be another of the shell's jobs.
        named = sum(arg == NAME or arg.startswith("%") for arg in args)
        state = state.with_jobs(max(0, state.jobs - (1 if "-n" in args else named)))
    return state, state


def _disown(invocation: ShellInvocation) -> Flow:
    """Follows `disown`: notes that a job may outlive the command, since no later `wait` collects it."""
    if invocation.state.jobs:
        invocation.shell.analysis.detaches = True
    return _only_prints(invocation)


_BASH_HANDLERS: dict[str, Callable[[ShellInvocation], Flow]] = {
    ": true": lambda invocation: (invocation.state, None),
    "false": lambda invocation: (None, invocation.state),
    "exit logout": _exit,
    "return": _return,
    "break continue": _leave_loop,
    "command builtin noglob nocorrect": _command,
    "exec": _exec,
    "wait": _wait,
    "disown": _disown,
    "type hash help jobs fg bg umask ulimit times dirs caller bind complete compopt unalias "
    "whence rehash autoload": _only_prints,
    "cd chdir": on_demand("guard.bash", "folders.cd"),
    "pushd": on_demand("guard.bash", "folders.pushd"),
    "popd": on_demand("guard.bash", "folders.popd"),
    "declare typeset local export readonly": on_demand("guard.bash", "declarations.declare"),
    "unset": on_demand("guard.bash", "declarations.unset"),
    "let": on_demand("guard.bash", "declarations.let"),
    "set": on_demand("guard.bash", "settings.set_options"),
    "shopt setopt unsetopt": on_demand("guard.bash", "settings.shopt"),
    "shift": on_demand("guard.bash", "settings.shift"),
    "read": on_demand("guard.bash", "reading.read"),
    "mapfile readarray": on_demand("guard.bash", "reading.mapfile"),
    "getopts": on_demand("guard.bash", "reading.getopts"),
    "printf": on_demand("guard.bash", "reading.printf"),
    "eval": on_demand("guard.bash", "shells.evaluate"),
    "source .": on_demand("guard.bash", "shells.source"),
    "trap": on_demand("guard.bash", "shells.trap"),
    "alias": on_demand("guard.bash", "shells.alias"),
}
_ZSH_HANDLERS: dict[str, Callable[[ShellInvocation], Flow]] = {
    "bye": _exit,
    "where functions bindkey limit unlimit unhash ttyctl echoti echotc": _only_prints,
    "integer float private": on_demand("guard.bash", "declarations.declare"),
    "cd chdir pushd popd": on_demand("guard.bash.zsh", "folders.change_folder"),
    "setopt unsetopt": on_demand("guard.bash.zsh", "options.setopt"),
    "set": on_demand("guard.bash.zsh", "options.set_"),
    "emulate": on_demand("guard.bash.zsh", "options.emulate"),
    "command": on_demand("guard.bash.zsh", "builtins.command"),
    "shopt mapfile readarray": on_demand("guard.bash.zsh", "builtins.only_in_bash"),
    "-": on_demand("guard.bash.zsh", "builtins.precommand"),
    "print": on_demand("guard.bash.zsh", "builtins.print_"),
    "read": on_demand("guard.bash.zsh", "builtins.read"),
    "shift": on_demand("guard.bash.zsh", "builtins.shift"),
    "hash": on_demand("guard.bash.zsh", "builtins.hash_"),
    "seq": on_demand("guard.bash.zsh", "builtins.seq"),
    "alias": on_demand("guard.bash.zsh", "builtins.alias"),
    "unset": on_demand("guard.bash.zsh", "builtins.unset"),
    "unfunction": on_demand("guard.bash.zsh", "builtins.unfunction"),
    "zmodload": on_demand("guard.bash.zsh", "builtins.zmodload"),
    "zparseopts": on_demand("guard.bash.zsh", "builtins.zparseopts"),
    "zstat strftime zformat zstyle getln vared": on_demand("guard.bash.zsh", "builtins.fills_variables"),
    "zf_rm zf_rmdir zf_mv zf_ln zf_mkdir zf_chmod zf_chown zf_chgrp": on_demand(
        "guard.bash.zsh", "builtins.file_builtin"
    ),
    "zargs": on_demand("guard.bash.zsh", "builtins.zargs"),
    "zmv zcp zln": on_demand("guard.bash.zsh", "zmv.run"),
}
BUILTINS = {name: builtin for names, builtin in _BASH_HANDLERS.items() for name in names.split()}
ZSH_BUILTINS = BUILTINS | {
    name: builtin for names, builtin in _ZSH_HANDLERS.items() for name in names.split()
}
