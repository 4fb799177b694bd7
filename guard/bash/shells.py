"""Follows text that becomes code: child shells, `eval`, `source`, traps and aliases."""

from __future__ import annotations

from grammar.bash.nodes import Command, Function, Group
from grammar.errors import ParseError
from grammar.parsing import parse_bash, parse_zsh
from guard.analysis import tables
from guard.analysis.origins import FileText, nested_source
from guard.analysis.site import USUAL_SHELL
from guard.analysis.state import ZSH, ShellState, join, join_all
from guard.analysis.streams import EMPTY, UNKNOWN_TEXT, Stream
from guard.analysis.values import INHERITED, NAME, has_anything
from guard.analysis.variables import EXPORTED, Variable, scalar
from guard.bash.builtins import ShellInvocation
from guard.bash.interpreter import BashInterpreter, join_flows
from guard.bash.parameters import UNREAD_SETTINGS
from guard.bash.simple import restore
from guard.programs.dispatch import enter_python_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.node import Span
    from guard.analysis.call import ProgramCall
    from guard.analysis.changes import Analysis
    from guard.bash.interpreter import Flow


class Trap:
    """A trap is code that runs later (`body`), with the state in which it was set (`set_in`)."""

    __slots__ = ("body", "set_in")

    def __init__(self, body: list[Command], set_in: ShellState) -> None:
        self.body = body
        self.set_in = set_in


def parse_code(analysis: Analysis, code: str, span: Span, runner: str, *, is_zsh: bool) -> list[Command]:
    """Returns the commands in text that `runner` runs. Invalid text is recorded as such, and has none."""
    script = analysis.parsed(
        code,
        span,
        runner,
        parse_zsh if is_zsh else lambda text, depth: parse_bash(text, analysis.parser, depth),
    )
    return script.body if script else []


def _parse_own_code(invocation: ShellInvocation, code: str, span: Span, runner: str) -> list[Command]:
    """Returns the commands in text that the running shell itself runs, read as bash or zsh to match."""
    return parse_code(invocation.shell.analysis, code, span, runner, is_zsh=ZSH in invocation.state.options)


def run_child_shell(
    call: ProgramCall, code: str, args: list[str], stdin: Stream, options: frozenset[str] = frozenset()
) -> Stream:
    """Follows code in a new shell, as for `bash -c`, and returns what it prints. `args` starts with `$0`.

    If the code is a file's and the analysis gives up on it, the output is unknown.
    """
    with call.analysis.following(code):
        return _run_child_shell(call, code, args, stdin, options)
    return UNKNOWN_TEXT


def _run_child_shell(
    call: ProgramCall, code: str, args: list[str], stdin: Stream, options: frozenset[str]
) -> Stream:
    """Follows code in a new shell that inherits the exported variables, and returns what it prints.

    Its changes to files are put in the state of `call`.
    """
    analysis = call.analysis
    body = parse_code(analysis, code, call.origin.span_of(code), call.name, is_zsh=ZSH in options)
    analysis.spend(sum(map(len, call.state.variables)) // 8)
    state = call.state.inherited().with_output(EMPTY if call.captured else None)
    arguments = Variable(tuple((arg,) for arg in args[1:]))
    shell_variables = {
        "0": scalar(args[0]),
        "BASH_SOURCE": scalar(args[0]),
        "@": arguments,
        "PPID": scalar(NAME),
    }
    if analysis.in_file and state.variable("SHELL").at(0) == (USUAL_SHELL,):
        # A set-up script branches on it.
        shell_variables["SHELL"] = scalar(USUAL_SHELL, "/bin/zsh", flags=EXPORTED)
    state.variables = tables.extend(state.variables, shell_variables)
    state.options |= options
    analysis.descend()
    ended = BashInterpreter(analysis, {"0": stdin}).run_to_end(body, state)
    analysis.depth -= 1
    call.state = call.state.with_files_of(ended)
    return ended.output or UNKNOWN_TEXT


def evaluate(invocation: ShellInvocation) -> Flow:
    """Follows `eval`, which joins its arguments and runs them as code in the same shell."""
    args = invocation.argv[1:]
    code = " ".join(args[1:] if args[:1] == ["--"] else args)
    body = _parse_own_code(invocation, code, invocation.origin.span_of(code), "eval")
    return invocation.shell.run_block(body, invocation.state, invocation.tested)


def source(invocation: ShellInvocation) -> Flow:
    """Follows `source FILE ARGS`, which runs the file's code in the same shell.

    If the file cannot be read, the state notes that it may have set any variable.
    """
    shell, state = invocation.shell, invocation.state
    path, *args = [arg for arg in invocation.argv[1:] if arg != "--"] or [""]
    flows: list[Flow] = []
    for call in invocation.calls():
        codes = call.scripts_in(path, sourced=True)
        call.analysis.loaded_files[call.absolute(path)] = None
        if path.endswith("/activate"):
            enter_python_environment(call, path)
            state = state.with_variable("VIRTUAL_ENV", call.state.variable("VIRTUAL_ENV"))
        if not codes:
            unread = call.state.copy()
            unread.options |= {UNREAD_SETTINGS}
            flows.append((unread, unread))
        hidden = {"BASH_SOURCE": state.variable("BASH_SOURCE")} | ({"@": state.variable("@")} if args else {})
        start = state.with_variable("BASH_SOURCE", scalar(path))
        start = start.with_variable("@", invocation.as_variable(args)) if args else start
        if ZSH in state.options:
            hidden["0"] = state.variable("0")
            start = start.with_variable("0", scalar(path))
        for code in codes:
            file = code.source if isinstance(code, FileText) else None
            flows.append(restore(shell.run_file(file, start, _run_sourced, invocation, code, path), hidden))
    return join_flows(flows)


def _run_sourced(start: ShellState, invocation: ShellInvocation, code: str, path: str) -> Flow:
    """Follows the code of a sourced file, which a `return` may end early."""
    shell = invocation.shell
    body = _parse_own_code(invocation, code, invocation.origin.span_of(path), "source")
    outer = shell.returns
    returns: list[Flow] = []
    shell.returns = returns
    flow = join_flows([shell.run_block(body, start, invocation.tested), *returns])
    shell.returns = outer
    return flow


def trap(invocation: ShellInvocation) -> Flow:
    """Follows `trap`: keeps its code to be followed when the shell ends. A reset removes no earlier trap."""
    state, analysis = invocation.state, invocation.shell.analysis
    code, *signals = [arg for arg in invocation.argv[1:] if arg != "--"] or [""]
    if not signals or (code.startswith("-") and " " not in code):
        return state.printing(UNKNOWN_TEXT) if code != "-" else state, None
    span = invocation.origin.span_of(code)
    handler = analysis.memo.setdefault(
        ("trap", code, span), Trap(_parse_own_code(invocation, code, span, "trap"), state)
    )
    if handler not in state.deferred:
        state = state.copy()
        state.deferred += (handler,)
    return state, None


def run_traps(shell: BashInterpreter, state: ShellState) -> ShellState | None:
    """Follows every trap as the shell ends, and returns the state with what they may do to files.

    The signal does not matter: by the end, what a trap needs has been set.
    """
    ended: list[ShellState | None] = []
    for handler in state.deferred:
        assert isinstance(handler, Trap)
        start = state.copy()
        start.deferred = ()
        start.variables = tables.join(state.variables, handler.set_in.variables, _set_for_certain)
        shell.analysis.descend()
        ended.append(state.with_files_of(shell.run_subshell(handler.body, start)))
        shell.analysis.depth -= 1
    return join(state, join_all(ended))


def _set_for_certain(_: str, now: Variable | None, then: Variable | None) -> Variable | None:
    """Returns a variable as a trap sees it: its values `now`, less the unset ones that it lacked `then`.

    `then` is when the trap was set. On a path where a variable had not been set yet, neither had the trap.
    """
    if now is None or then is None or len(then.items) != 1 or not then.ordered:
        return now
    values = [value for value in now.at(None) if value not in ("", INHERITED) or value in then.items[0]]
    return scalar(*values, flags=now.flags) if values and len(values) < len(now.at(None)) else now


def alias(invocation: ShellInvocation) -> Flow:
    """Follows `alias`, by making each alias a function that may or may not be defined.

    Bash expands no alias unless told to, and zsh does.
    """
    state, analysis = invocation.state, invocation.shell.analysis
    for arg in invocation.argv[1:]:
        name, equals, value = arg.partition("=")
        if equals and not has_anything(value):
            span = invocation.origin.span_of(arg)
            code = f'{value} "$@"'
            if value.split()[:1] == [name]:
                # An alias such as `ls='ls -l'` does not call itself.
                code = f"command {code}"
            if ("alias", code, span) not in analysis.memo:
                text = nested_source(code, span)
                try:
                    if ZSH in state.options:
                        body = parse_zsh(text, analysis.depth).body
                    else:
                        body = parse_bash(text, "lark", analysis.depth).body
                except ParseError:
                    continue
                analysis.memo["alias", code, span] = Function(span, name, Group((text, 0, len(code)), body))
            state = state.join(state.with_function(name, analysis.memo["alias", code, span]))
    return state.printing(UNKNOWN_TEXT), None
