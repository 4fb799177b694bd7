"""Follows `cd`, `pushd` and `popd`."""

from __future__ import annotations

from guard.analysis import tables
from guard.analysis.folders import destinations, may_fail
from guard.analysis.paths import climbed_folders
from guard.analysis.state import ShellState
from guard.analysis.streams import UNKNOWN_TEXT, one_line
from guard.analysis.values import UNKNOWN, Values, union
from guard.analysis.variables import EXPORTED, UNSET, Variable, scalar
from guard.bash.builtins import ShellInvocation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.interpreter import Flow

# The folders of `pushd` are kept in a variable of this name, which no script can spell.
STACK = "folder stack"


def cd(invocation: ShellInvocation) -> Flow:
    """Follows `cd`. Returns the state in the new folder, and the state in the old one if it may fail."""
    state, args = invocation.state, invocation.argv[1:]
    physical = "physical" in state.options
    while args and args[0].startswith("-") and args[0] != "-":
        option = args.pop(0)
        if option == "--":
            break
        physical = "P" in option or (physical and "L" not in option)
    if args == ["-"]:
        previous = tables.get(state.variables, "OLDPWD")
        # Whether a new shell knows a previous folder depends on its environment.
        succeeded, failed = _try_to_enter(invocation, previous.at(0) if previous else (UNKNOWN,), physical)
        return succeeded and succeeded.printing(one_line(succeeded.cwds)), failed
    flow = _try_to_enter(invocation, tuple(args[:1]) or state.variable("HOME").at(0), physical)
    return (flow[0], state) if len(args) > 1 else flow


def pushd(invocation: ShellInvocation) -> Flow:
    """Follows `pushd`, which changes the folder and puts the old one on the stack."""
    state = invocation.state
    stack = tables.get(state.variables, STACK) or UNSET
    args = [arg for arg in invocation.argv[1:] if arg != "--"]
    if len(args) == 1 and not args[0].startswith(("+", "-")):
        succeeded, failed = _try_to_enter(invocation, (args[0],), False)
        stack = Variable((state.cwds, *stack.items), stack.ordered)
    else:
        # A swap or a rotation: any folder of the stack may be on top.
        added = tuple((arg,) if arg.startswith("/") else (UNKNOWN,) for arg in args if arg[:1] not in "+-")
        stack = Variable((state.cwds, *stack.items, *added), False)
        succeeded, failed = _state_in_folders(invocation, stack.at(None)), state
    return succeeded and succeeded.with_variable(STACK, stack).printing(UNKNOWN_TEXT), failed


def popd(invocation: ShellInvocation) -> Flow:
    """Follows `popd`, which takes the top folder off the stack and goes there."""
    state = invocation.state
    stack = tables.get(state.variables, STACK) or UNSET
    if not stack.items:
        return None, state
    if invocation.argv[1:] or not stack.ordered:
        moved = _state_in_folders(invocation, tuple(filter(None, stack.at(None))) or state.cwds)
        return moved.with_variable(STACK, Variable(stack.items, False)), state
    moved = _state_in_folders(invocation, tuple(filter(None, stack.items[0])) or state.cwds)
    # An empty value is a path on which the stack is empty.
    failed = state if "" in stack.items[0] else None
    return moved.with_variable(STACK, Variable(stack.items[1:])).printing(UNKNOWN_TEXT), failed


def _try_to_enter(invocation: ShellInvocation, folders: Values, physical: bool) -> Flow:
    """Returns the state after a change to any of `folders`, and the state if that fails, or None.

    `CDPATH` is searched too. If `physical`, links are resolved, as by `cd -P`. A failure that ends the shell
    under `set -e` counts as none.
    """
    state, shell = invocation.state, invocation.shell
    search_path = tables.get(state.variables, "CDPATH")
    if search_path and not folders[0].startswith(("/", ".")):
        folders += tuple(
            f"{start or '.'}/{folders[0]}" for path in search_path.at(0) for start in path.split(":")
        )
    reached, stuck = [], []
    for call in invocation.calls():
        for folder in folders:
            for place in destinations(call, folder or ".", physical=physical):
                reached.append(place)
                on_the_way = (place, *climbed_folders(folder))
                if any(may_fail(call, step, tested=invocation.tested) for step in on_the_way):
                    stuck.append(call.cwd)
    if not stuck or ("errexit" in state.options and not shell.conditions):
        return _state_in_folders(invocation, union(reached)), None
    return _state_in_folders(invocation, union(reached)), state.with_cwds(union(stuck))


def _state_in_folders(invocation: ShellInvocation, cwds: Values) -> ShellState:
    """Returns the state with `cwds` as its possible working folders, and the old ones in `OLDPWD`."""
    state = invocation.state
    if state.deferred and "errexit" in state.options:
        # Any failure from here on ends the shell, and its traps run in the folder that it is in.
        invocation.shell.end(state)
    moved = state.with_variable("OLDPWD", scalar(*state.cwds, flags=EXPORTED))
    moved.cwds = cwds
    return moved
