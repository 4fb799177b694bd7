"""Follows simple commands: assignments, and calls of functions, builtins and programs."""

from __future__ import annotations

from grammar.bash.nodes import Command, Function, Literal, Quoted, SimpleCommand
from guard.analysis import changes, tables
from guard.analysis.call import ProgramCall
from guard.analysis.origins import Origin
from guard.analysis.state import ZSH, ShellState, join_all
from guard.analysis.values import ANYTHING, ONLY_OPAQUE
from guard.analysis.variables import EXPORTED, Variable
from guard.bash.builtins import BUILTINS, ZSH_BUILTINS, ShellInvocation
from guard.bash.expansion import Expander, plain_text
from guard.programs.dispatch import run_program
from guard.programs.models import model_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.interpreter import BashInterpreter, Flow


def run_simple(shell: BashInterpreter, node: SimpleCommand, state: ShellState, tested: bool) -> Flow:
    """Follows a simple command: expands its words, makes its assignments and redirects, and runs it.

    Returns the states if it succeeds and if it fails, over all the arguments that it may have.
    """
    shell.analysis.spend(4 + len(node.words) // 4)
    expander = Expander(shell, state)
    choices = expander.arguments(node.words)
    if not node.words and expander.is_zsh and not node.assignments:
        # zsh runs `cat` for redirects that have no command.
        choices = [(["cat"], [node])]
    has_program = any(argv for argv, _ in choices) if len(choices) > 1 else bool(choices[0][0])
    hidden = _assign(expander, node, temporarily=has_program) if node.assignments else None
    state = expander.state
    redirection = None
    if node.redirects:
        from guard.bash.redirects import Redirection

        redirection = Redirection(shell, node.redirects, state)
        state = redirection.state
    flows = []
    for argv, words in choices:
        if argv:
            origin = Origin(node, argv, words)
            flows.append(dispatch(ShellInvocation(shell, origin, state, argv, tested, expander.plural)))
        else:
            flows.append((state, state if expander.substituted or node.redirects else None))
    flow = flows[0] if len(flows) == 1 else (join_all(f[0] for f in flows), join_all(f[1] for f in flows))
    if redirection is not None:
        inputs = shell.inputs
        flow = redirection.undo(flow, tested)
        if choices[0][0] == ["exec"]:
            # A bare `exec` keeps its descriptors open for the commands that follow.
            shell.inputs = inputs
    if hidden:
        return restore(flow, hidden)
    return flow


def dispatch(invocation: ShellInvocation, *, functions: bool = True) -> Flow:
    """Follows a command as what its name is: a function (if `functions`), a builtin, or else a program."""
    name, state = invocation.argv[0], invocation.state
    definitions = tables.get(state.functions, name) if functions and state.functions else None
    if definitions:
        from guard.bash.functions import call_function

        flows = [
            call_function(invocation, definition)
            if isinstance(definition, Function)
            else dispatch(invocation, functions=False)
            for definition in definitions
        ]
        return join_all(flow[0] for flow in flows), join_all(flow[1] for flow in flows)
    builtin = (ZSH_BUILTINS if ZSH in state.options else BUILTINS).get(name)
    if builtin is not None:
        return builtin(invocation)
    if not name.isascii() and name.startswith(ANYTHING) and _is_generated_code(invocation):
        return state, state
    if invocation.shell.analysis.in_file and name in ("[", "test"):
        from guard.bash.conditions import run_test_command

        return run_test_command(invocation)
    return run_as_program(invocation)


def run_as_program(invocation: ShellInvocation) -> Flow:
    """Follows a command as a program, in each folder that the shell may be in. It may succeed or fail."""
    name, state, shell = invocation.argv[0], invocation.state, invocation.shell
    ended = []
    for start in state.by_folder():
        call = ProgramCall(
            shell.analysis, invocation.origin, start, name, invocation.argv[1:], shell.inputs["0"]
        )
        run_program(call)
        ended.append(state.with_files_of(call.state).printing(call.stdout))
    after = ended[0] if len(ended) == 1 else join_all(ended)
    return after, after


def restore(flow: Flow, variables: dict[str, Variable]) -> Flow:
    """Returns the flow with `variables` put back in both of its states, as after a function's locals."""

    def restored(state: ShellState | None) -> ShellState | None:
        if state is not None:
            state = state.copy()
            state.variables = tables.extend(state.variables, variables)
        return state

    succeeded = restored(flow[0])
    return succeeded, succeeded if flow[1] is flow[0] else restored(flow[1])


def ignores_input(shell: BashInterpreter, stage: Command, state: ShellState) -> bool:
    """Tells whether what a pipeline's stage reads can matter to nothing but what it prints."""
    if not isinstance(stage, SimpleCommand) or not stage.words or state.functions:
        return False
    name = plain_text(stage.words[0])
    model = model_of(shell.analysis, name) if name else None
    if model is None or any(redirect.descriptor != "2" for redirect in stage.redirects):
        return False
    return bool(model["only_reads"] or model.get("prints") == "lines")


def _assign(expander: Expander, node: SimpleCommand, *, temporarily: bool) -> dict[str, Variable]:
    """Carries out the assignments. Returns the variables to put back after the command."""
    from guard.bash.assignments import perform

    hidden: dict[str, Variable] = {}
    plural = expander.plural
    for assignment in node.assignments:
        name = assignment.name
        if temporarily:
            hidden.setdefault(name, expander.state.variable(name))
        perform(expander, assignment)
        if temporarily:
            new = expander.state.variable(name)
            expander.state = expander.state.with_variable(name, Variable(new.items, new.ordered, EXPORTED))
    expander.plural = plural
    return hidden


def _is_generated_code(invocation: ShellInvocation) -> bool:
    """Tells whether a command's name is unknown text in the code given to `eval` or to a shell.

    A variable's value does not count. Such a command is recorded as hidden code, unless the text is of a kind
    that is only opaque.
    """
    origin, name = invocation.origin, invocation.argv[0]
    first = next(origin.nodes[0].children(), None) if origin.nodes else None
    if not isinstance(first, Literal | Quoted) or not first.text.startswith(ANYTHING) or "/" in name:
        return False
    analysis, span = invocation.shell.analysis, origin.command.span
    if not name.startswith(ONLY_OPAQUE):
        reason = "runs text that is not in the command"
        analysis.record(changes.PredictedChange(changes.HIDDEN_CODE, None, "the shell", span, reason=reason))
    return True
