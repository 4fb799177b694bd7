"""Calls of shell functions."""

from __future__ import annotations

from grammar.bash.nodes import Function
from guard.bash.builtins import Invocation
from guard.bash.interpreter import join_flows
from guard.bash.simple import restore

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.interpreter import Flow


def call_function(invocation: Invocation, function: Function) -> Flow:
    shell, state = invocation.shell, invocation.state
    outer_returns, outer_loops = shell.returns, shell.loops
    returns: list[Flow] = []
    shell.returns, shell.loops = returns, []
    shell.frames.append({"@": state.variable("@")})
    shell.analysis.descend()
    shell.analysis.spend(8)
    start = state.with_variable("@", invocation.as_variable(invocation.argv[1:]))
    flow = shell.run(function.body, start, invocation.tested)
    shell.analysis.depth -= 1
    shell.returns, shell.loops = outer_returns, outer_loops
    return restore(join_flows([flow, *returns]), shell.frames.pop())
