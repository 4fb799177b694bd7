"""Follows calls of shell functions."""

from __future__ import annotations

from grammar.bash.nodes import Function
from guard.analysis.origins import file_of
from guard.analysis.state import ZSH, ShellState
from guard.bash.builtins import ShellInvocation
from guard.bash.interpreter import join_flows
from guard.bash.simple import restore

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.interpreter import Flow


def call_function(invocation: ShellInvocation, function: Function) -> Flow:
    """Follows a call of a shell function. One that a sourced file has defined counts as that file's code."""
    analysis = invocation.shell.analysis
    file = file_of(function.span) if analysis.has_read_files and not analysis.in_file else None
    if analysis.in_file:
        return _call_in_file(invocation, function)
    return invocation.shell.run_file(file, invocation.state, _run_body, invocation, function)


def _call_in_file(invocation: ShellInvocation, function: Function) -> Flow:
    """Follows a call of a function from within a script file.

    A function that calls itself is followed into itself once, and is then opaque, so that the rest of its
    file is read.
    """
    running: list[Function] = invocation.shell.analysis.memo.setdefault(Function, [])
    if running.count(function) > 1:
        invocation.calls()[0].mark_opaque()
        return invocation.state, invocation.state
    running.append(function)
    try:
        return _run_body(invocation.state, invocation, function)
    finally:
        running.pop()


def _run_body(state: ShellState, invocation: ShellInvocation, function: Function) -> Flow:
    """Runs a function's body with the call's arguments, then puts back the variables that it has hidden."""
    shell = invocation.shell
    outer_returns, outer_loops = shell.returns, shell.loops
    returns: list[Flow] = []
    shell.returns, shell.loops = returns, []
    shell.frames.append({"@": state.variable("@")})
    shell.analysis.descend()
    shell.analysis.spend(8)
    start = state.with_variable("@", invocation.as_variable(invocation.argv[1:]))
    is_zsh = ZSH in state.options
    if is_zsh:
        from guard.bash.zsh import control

        start = control.enter_function(shell, function.name, start)
    flow = shell.run(function.body, start, invocation.tested)
    shell.analysis.depth -= 1
    shell.returns, shell.loops = outer_returns, outer_loops
    hidden = shell.frames.pop()
    flow = restore(join_flows([flow, *returns]), hidden)
    if is_zsh:
        succeeded, failed = (control.leave_function(shell, ended, state, hidden) for ended in flow)
        return succeeded, failed
    return flow
