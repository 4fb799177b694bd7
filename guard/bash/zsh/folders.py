"""Follows a change of folder in zsh."""

from __future__ import annotations

import re

from guard.analysis import tables
from guard.analysis.values import UNKNOWN, is_known
from guard.analysis.variables import UNSET, Variable, scalar
from guard.bash import folders
from guard.bash.interpreter import join_flows
from guard.bash.simple import dispatch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.builtins import ShellInvocation
    from guard.bash.interpreter import Flow


def change_folder(invocation: ShellInvocation) -> Flow:
    """Follows `cd`, `pushd` or `popd`, and then the function `chpwd`."""
    name, *args = invocation.argv
    flags = []
    while args and re.fullmatch("-[qsLP]+|--", args[0]):
        flags.append(args.pop(0))
    flow = join_flows(
        [
            _run_as_in_bash(invocation, name, flags, operands)
            for operands in _destinations(invocation, name, args)
        ]
    )
    succeeded, failed = flow
    if succeeded is None or "q" in "".join(flags) or not tables.get(succeeded.functions, "chpwd"):
        return flow
    hook = invocation.continued(["chpwd"])
    hook.state = succeeded
    after = join_flows([(state, None) for state in dispatch(hook)])[0]
    return after, failed


def _destinations(invocation: ShellInvocation, name: str, args: list[str]) -> list[list[str]]:
    """Returns lists of arguments that take bash's `cd`, `pushd` or `popd` to each place
    where zsh's may go.
    """
    state = invocation.state
    stack = tables.get(state.variables, folders.STACK) or UNSET
    if len(args) == 2 and name != "popd":
        # `cd old new` replaces text in the path of the working folder. Where that is not in it, zsh stays.
        old, new = args
        return [[cwd.replace(old, new, 1) if is_known(cwd + old) else UNKNOWN] for cwd in state.cwds]
    # An empty value is a path on which the stack is empty.
    may_be_empty = not stack.ordered or "" in stack.at(0)
    if name == "pushd" and not args and may_be_empty:
        return [[], *([home] for home in state.variable("HOME").at(0))]
    if name == "pushd" and args == ["-"]:
        return [[folder] for folder in state.variable("OLDPWD").at(0)]
    if name in ("cd", "chdir") and args and re.fullmatch("[-+][0-9]+", args[0]):
        return [[folder] for folder in (*state.cwds, *stack.at(None)) if folder]
    if args and "cdablevars" in state.options:
        start, slash, rest = args[0].partition("/")
        named = (tables.get(state.variables, start) or UNSET).at(0)
        return [args, *([folder + slash + rest] for folder in named if folder.startswith("/"))]
    return [args]


def _run_as_in_bash(invocation: ShellInvocation, name: str, flags: list[str], args: list[str]) -> Flow:
    """Follows bash's builtin `name`, with zsh's `cdpath`. Under `autopushd`, `cd` adds to the stack."""
    state = invocation.state
    if name in ("pushd", "popd"):
        builtin = folders.pushd if name == "pushd" else folders.popd
        return builtin(_with_search_path(invocation.continued([name, *args])))
    succeeded, failed = folders.cd(_with_search_path(invocation.continued([name, *flags, *args])))
    if succeeded is not None and "autopushd" in state.options:
        stack = tables.get(state.variables, folders.STACK) or UNSET
        succeeded = succeeded.with_variable(
            folders.STACK, Variable((state.cwds, *stack.items), stack.ordered)
        )
    return succeeded, failed


def _with_search_path(invocation: ShellInvocation) -> ShellInvocation:
    """Sets `CDPATH` from the array `cdpath`, to which zsh ties it."""
    search_path = tables.get(invocation.state.variables, "cdpath")
    if search_path is not None:
        invocation.state = invocation.state.with_variable("CDPATH", scalar(":".join(search_path.at(None))))
    return invocation
