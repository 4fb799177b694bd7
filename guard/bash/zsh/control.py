"""Follows the compound commands that only zsh has, and what else happens around a function there."""

from __future__ import annotations

import re

from grammar.bash import nodes
from guard.analysis.origins import Origin
from guard.analysis.state import ShellState, join, join_all
from guard.analysis.values import BELOW, NAME, UNKNOWN, has_anything
from guard.analysis.variables import FROM_ENVIRONMENT, UNSET, Variable, scalar
from guard.bash.builtins import ShellInvocation
from guard.bash.expansion import Expander
from guard.bash.functions import call_function
from guard.bash.interpreter import join_flows
from guard.bash.shells import Trap
from guard.bash.zsh.arrays import array
from guard.bash.zsh.options import restored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.interpreter import BashInterpreter, Flow


def run_always(shell: BashInterpreter, node: nodes.Always, state: ShellState, tested: bool) -> Flow:
    """Follows `{ ... } always { ... }`: the cleanup runs however the block is left, except by `exit`."""

    def cleaned(left: ShellState | None) -> ShellState | None:
        return join(*shell.run_block(node.cleanup, left))

    jumps = [states for loop in shell.loops for states in (loop.breaks, loop.continues)]
    counts = [len(states) for states in jumps]
    returns_before = len(shell.returns or ())
    flow: Flow = state, None
    on_the_way = []
    for command in node.body:
        on_the_way.append(join(*flow))
        flow = shell.run_block([command], join(*flow), tested and command is node.body[-1])
    # An error, such as a glob with no match, runs the cleanup and then ends the shell.
    cleaned(join_all(on_the_way[1:]))
    for states, count in zip(jumps, counts, strict=True):
        states[count:] = map(cleaned, states[count:])
    if shell.returns is not None:
        returns = shell.returns[returns_before:]
        shell.returns[returns_before:] = [(cleaned(good), cleaned(bad)) for good, bad in returns]
    succeeded = cleaned(flow[0])
    return succeeded, succeeded if flow[1] is flow[0] else cleaned(flow[1])


def run_anonymous(
    shell: BashInterpreter, node: nodes.AnonymousFunction, state: ShellState, tested: bool
) -> Flow:
    """Follows `() { ... } ARGS`, a function with no name that is called at once."""
    expander = Expander(shell, state)
    function = shell.analysis.memo.setdefault(
        (nodes.AnonymousFunction, node.span), nodes.Function(node.span, "(anon)", node.body)
    )
    flows = []
    for args, _ in expander.arguments(list(node.arguments)):
        invocation = ShellInvocation(
            shell, Origin(node), expander.state, ["(anon)", *args], tested, expander.plural
        )
        flows.append(call_function(invocation, function))
    return join_flows(flows)


def with_counters_from_zero(state: ShellState, header: nodes.Word) -> ShellState:
    """Returns the state in which each counter that a `for ((i = 0; ...))` starts at 0 is 0 or any number.

    The 0 is kept apart because, as an index, it picks no item in zsh.
    """
    for name in re.findall(r"\b(\w++)\s*=\s*0\b", header.spelling.partition(";")[0]):
        state = state.with_variable(name, scalar("0", NAME))
    return state


def note_matches(expander: Expander, test: nodes.Word | nodes.TestOperation) -> None:
    """Sets `MATCH` and `match` to what `=~` may leave there: any pieces of the text that it searches."""
    if isinstance(test, nodes.Word):
        return
    subject = test.operands[0]
    if test.operator == "=~" and isinstance(subject, nodes.Word):
        may_be_path = any(
            "/" in text or BELOW in text or has_anything(text) for text in expander.text(subject)
        )
        pieces = (UNKNOWN if may_be_path else NAME,)
        expander.state = expander.state.with_variable("MATCH", scalar(*pieces))
        expander.state = expander.state.with_variable("match", array([pieces], ordered=False))
    for operand in test.operands:
        note_matches(expander, operand)


def with_exit_hook(shell: BashInterpreter, node: nodes.Function, state: ShellState) -> ShellState:
    """Returns the state with a trap for a function that zsh calls by itself, such as `TRAPEXIT`."""
    handler = shell.analysis.memo.setdefault((Trap, node.span), Trap([node.body], state))
    if handler not in state.deferred:
        state = state.copy()
        state.deferred += (handler,)
    return state


def enter_function(shell: BashInterpreter, name: str, state: ShellState) -> ShellState:
    """Returns the state with a function's name in `$0`, and notes the old value in the function's frame."""
    if "nofunctionargzero" in state.options:
        return state
    shell.frames[-1]["0"] = state.variable("0")
    return state.with_variable("0", scalar(name))


def leave_function(
    shell: BashInterpreter, state: ShellState | None, outer: ShellState, hidden: dict[str, Variable]
) -> ShellState | None:
    """Returns the state in which a zsh function's caller goes on. `outer` is the state before the call.

    The variables that the function had `hidden` are back already. With `localoptions` the caller's options
    come back too. The traps that the function has set run now, and what they assign lasts.
    """
    if state is None:
        return None
    new_traps = [handler for handler in state.deferred if handler not in outer.deferred]
    choices = (
        restored(settled, outer) if "localoptions" in settled.options else settled
        for settled in state.by_modes()
    )
    left = (join_all(choices) or state).copy()
    left.deferred = outer.deferred
    start = left
    for name, variable in hidden.items():
        # A trap that names one of the function's own variables finds it unset.
        if variable is FROM_ENVIRONMENT:
            start = start.with_variable(name, UNSET)
    shell.analysis.descend()
    trapped = [shell.run_block(handler.body, start) for handler in new_traps if isinstance(handler, Trap)]
    shell.analysis.depth -= 1
    return join_all([left, *(ended for flow in trapped for ended in flow)])
