"""Text that becomes code: child shells, `eval`, `source`, traps and aliases."""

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
from guard.bash.builtins import Invocation
from guard.bash.interpreter import Interpreter, join_flows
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
    """Code that runs later, and the state in which it was set."""

    __slots__ = ("body", "set_in")

    def __init__(self, body: list[Command], set_in: ShellState) -> None:
        self.body = body
        self.set_in = set_in


def parse_code(analysis: Analysis, code: str, span: Span, runner: str, *, is_zsh: bool) -> list[Command]:
    """The commands in text that `runner` runs. If it is not valid, that is recorded, and there are none."""
    script = analysis.parsed(
        code,
        span,
        runner,
        parse_zsh if is_zsh else lambda text, depth: parse_bash(text, analysis.parser, depth),
    )
    return script.body if script else []


def _parse_own_code(invocation: Invocation, code: str, span: Span, runner: str) -> list[Command]:
    return parse_code(invocation.shell.analysis, code, span, runner, is_zsh=ZSH in invocation.state.options)


def run_child_shell(
    call: ProgramCall, code: str, args: list[str], stdin: Stream, options: frozenset[str] = frozenset()
) -> Stream:
    with call.analysis.following(code):
        return _run_child_shell(call, code, args, stdin, options)
    return UNKNOWN_TEXT


def _run_child_shell(
    call: ProgramCall, code: str, args: list[str], stdin: Stream, options: frozenset[str]
) -> Stream:
    analysis = call.analysis
    body = parse_code(analysis, code, call.origin.span_of(code), call.name, is_zsh=ZSH in options)
    analysis.spend(sum(map(len, call.state.variables)) // 8)
    state = call.state.inherited().with_output(EMPTY if call.captured else None)
    arguments = Variable(tuple((arg,) for arg in args[1:]))
    own = {"0": scalar(args[0]), "BASH_SOURCE": scalar(args[0]), "@": arguments, "PPID": scalar(NAME)}
    if analysis.in_file and state.variable("SHELL").at(0) == (USUAL_SHELL,):
        # A set-up script branches on it.
        own["SHELL"] = scalar(USUAL_SHELL, "/bin/zsh", flags=EXPORTED)
    state.variables = tables.extend(state.variables, own)
    state.options |= options
    analysis.descend()
    ended = Interpreter(analysis, {"0": stdin}).run_to_end(body, state)
    analysis.depth -= 1
    call.state = call.state.with_files_of(ended)
    return ended.output or UNKNOWN_TEXT


def evaluate(invocation: Invocation) -> Flow:
    args = invocation.argv[1:]
    code = " ".join(args[args[:1] == ["--"] :])
    body = _parse_own_code(invocation, code, invocation.origin.span_of(code), "eval")
    return invocation.shell.run_block(body, invocation.state, invocation.tested)


def source(invocation: Invocation) -> Flow:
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
            hidden["0"], start = state.variable("0"), start.with_variable("0", scalar(path))
        for code in codes:
            file = code.source if isinstance(code, FileText) else None
            flows.append(restore(shell.run_file(file, start, _run_sourced, invocation, code, path), hidden))
    return join_flows(flows)


def _run_sourced(start: ShellState, invocation: Invocation, code: str, path: str) -> Flow:
    shell = invocation.shell
    body = _parse_own_code(invocation, code, invocation.origin.span_of(path), "source")
    outer, returns = shell.returns, list[tuple[ShellState | None, ShellState | None]]()
    shell.returns = returns
    flow = join_flows([shell.run_block(body, start, invocation.tested), *returns])
    shell.returns = outer
    return flow


def trap(invocation: Invocation) -> Flow:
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


def run_traps(shell: Interpreter, state: ShellState) -> ShellState | None:
    """Every trap runs as the shell ends, whatever its signal: by then, what it needs has been set."""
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
    """On a path where a variable had not been set yet, neither had the trap."""
    if now is None or then is None or len(then.items) != 1 or not then.ordered:
        return now
    values = [value for value in now.at(None) if value not in ("", INHERITED) or value in then.items[0]]
    return scalar(*values, flags=now.flags) if values and len(values) < len(now.at(None)) else now


def alias(invocation: Invocation) -> Flow:
    """An alias is a function that may not be defined: bash expands none unless told to, and zsh does."""
    state, analysis = invocation.state, invocation.shell.analysis
    for arg in invocation.argv[1:]:
        name, equals, value = arg.partition("=")
        if equals and not has_anything(value):
            span = invocation.origin.span_of(arg)
            code = f'{"command " * (value.split()[:1] == [name])}{value} "$@"'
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
