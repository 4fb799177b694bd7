"""Follows whole PowerShell scripts, and text that becomes code."""

from __future__ import annotations

from grammar.parsing import parse_powershell
from grammar.powershell import nodes
from guard.analysis import tables
from guard.analysis.origins import FileText, Origin
from guard.analysis.paths import parent_folders
from guard.analysis.state import ShellState, join_all
from guard.analysis.values import INHERITED
from guard.analysis.variables import EMPTY_LIST, Variable, scalar
from guard.lookup import on_demand
from guard.powershell import variables
from guard.powershell.binding import Argument
from guard.powershell.blocks import invoke, run_attributes
from guard.powershell.expressions import evaluate
from guard.powershell.interpreter import PowerShellInterpreter
from guard.powershell.objects import UNKNOWN_VALUE, as_stream, either
from guard.powershell.providers import provider_path
from guard.programs.dispatch import enter_python_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.node import Span
    from grammar.source import Source
    from guard.analysis.call import ProgramCall
    from guard.analysis.changes import Analysis

_LOCATION_VARIABLES = ("$pscommandpath", "$psscriptroot", "$myinvocation")


def analyse(analysis: Analysis, source: Source, script: str | None) -> nodes.Script:
    """Follows a whole command, or the text of the file `script`, and returns its tree."""
    tree = analysis.tree = parse_powershell(source)
    state = analysis.site.first_state()
    if (passage := analysis.site.passage) is not None:
        language = on_demand("guard.powershell", "terminals.PowerShellLanguage")
        state = passage.enter(state, analysis.site, "powershell", lambda: language(source))
    shell = PowerShellInterpreter(analysis, state, tree)
    if script is not None:
        _set_script_location(shell, script)
    ended = shell.attempt(shell.state, lambda: _run_whole(shell, tree, is_file=script is not None))
    if passage is not None:
        # An error that nothing catches is among the exits, and ends only the command.
        ended = join_all([ended, *shell.exits])
        passage.note_end(ended, ended, may_exit=bool(shell.exits))
    return tree


def _run_whole(shell: PowerShellInterpreter, tree: nodes.Script, *, is_file: bool) -> None:
    """Follows the script that is being checked, with its parameters at their defaults.

    A file's caller may give any parameter, so there each may also be anything else.
    """
    for parameter in tree.parameters:
        values = [scalar(INHERITED)] if is_file else []
        if parameter.default:
            values.append(evaluate(shell, parameter.default))
        variables.write(shell, parameter.name, either(values))
        run_attributes(shell, parameter.attribute_arguments, UNKNOWN_VALUE)
    shell.run_all(tree.body)


def parse_code(analysis: Analysis, code: str, span: Span, runner: str) -> nodes.Script:
    """Returns the tree of text that `runner` runs.

    Invalid text is recorded as such, and its tree is empty.
    """
    script = analysis.parsed(code, span, runner, parse_powershell) or nodes.Script(span, [], [], [])
    if isinstance(code, FileText):
        analysis.memo[nodes.Script, code.source] = script
    return script


def compiled(shell: PowerShellInterpreter, codes: tuple[str, ...], origin: Origin) -> Variable:
    """Returns the script block that `[scriptblock]::Create` makes of any of the possible texts."""
    scripts = [parse_code(shell.analysis, code, origin.span_of(code), "a script block") for code in codes]
    return scalar(
        *(shell.heap.block(nodes.ScriptBlock(each.span, each.parameters, each.body)) for each in scripts)
    )


def run_child_powershell(call: ProgramCall, code: str, args: list[str] | None = None, path: str = "") -> None:
    """Follows code in a new PowerShell, and gives `call` its changes to files and its output.

    `path` is the script file that the code is from, if any.
    """
    script = parse_code(call.analysis, code, call.origin.span_of(code), call.name)
    shell = PowerShellInterpreter(call.analysis, call.state.inherited().with_output(None), script)
    if path:
        _set_script_location(shell, call.absolute(path))
    arguments = [
        Argument(script, arg[1:], None)
        if arg.startswith("-") and arg[1:].isalpha()
        else Argument(script, "", scalar(arg))
        for arg in args or ()
    ]
    outputs: list[Variable] = []
    ended = shell.attempt(shell.state, lambda: outputs.append(invoke(shell, script, arguments)))
    call.state = call.state.with_files_of(join_all([ended, *shell.exits]) or call.state)
    if outputs and not shell.exits:
        call.stdout = as_stream(outputs[0])


def run_script_file(call: ProgramCall, path: str, args: list[str]) -> None:
    """Follows `pwsh -File PATH ARGS`, where `-` is the standard input."""
    for code in call.scripts_in(path):
        with call.analysis.following(code):
            run_child_powershell(call, code, args, "" if path == "-" else path)


def run_script(
    shell: PowerShellInterpreter,
    node: nodes.Command,
    name: str,
    arguments: list[Argument],
    piped: Variable | None,
) -> Variable:
    """Follows a `.ps1` file that is run as a command, and returns its output.

    If the analysis gives up inside the file, the shell goes on as it was before.
    """
    path = provider_path(shell, name)
    outputs = [EMPTY_LIST]
    for call in list(shell.calls_at(Origin(node, [name], [node.name]), name)):
        call.args = [each.node.spelling for each in arguments]
        codes = call.scripts_in(path, sourced=node.invoker == ".")
        if not codes:
            outputs.append(UNKNOWN_VALUE)
        if path.lower().endswith("/activate.ps1"):
            enter_python_environment(call, path)
            shell.state = shell.state.with_variable("VIRTUAL_ENV", call.state.variable("VIRTUAL_ENV"))
        for code in codes:
            before, exits, loops = shell.state, shell.exits, shell.loops[:]
            output = None
            with shell.analysis.following(code):
                script = parse_code(shell.analysis, code, node.name.span, name)
                _set_script_location(shell, call.absolute(path))
                output = _until_exit(shell, script, arguments, piped, new_scope=node.invoker != ".")
            if output is None:
                shell.state, shell.exits, shell.loops = before, exits, loops
            elif node.invoker != ".":
                # The caller goes on with its own `$PSScriptRoot`.
                own = {name: before.variable(name) for name in _LOCATION_VARIABLES}
                shell.state = shell.state.copy()
                shell.state.variables = tables.extend(shell.state.variables, own)
            outputs.append(output or UNKNOWN_VALUE)
    return either(outputs)


def _until_exit(
    shell: PowerShellInterpreter,
    script: nodes.Script,
    arguments: list[Argument],
    piped: Variable | None,
    *,
    new_scope: bool,
) -> Variable:
    """Follows a script file, in which `exit` ends only that script, and returns its output."""
    outer, outputs = shell.exits, []
    exits: list[ShellState | None] = []
    shell.exits = exits
    ended = shell.attempt(
        shell.state, lambda: outputs.append(invoke(shell, script, arguments, piped, new_scope=new_scope))
    )
    shell.exits = outer
    shell.go_on(ended, *exits)
    return UNKNOWN_VALUE if exits else either(outputs)


def _set_script_location(shell: PowerShellInterpreter, script: str) -> None:
    """Sets the variables that tell a script where it is."""
    paths = shell.analysis.site.paths
    path = paths.normalise(paths.absolute(script, shell.process_folder))
    own = scalar(shell.spelled(path))
    command = scalar(shell.heap.record({"path": own, "definition": own}))
    variables.write(shell, "pscommandpath", own)
    variables.write(shell, "psscriptroot", scalar(shell.spelled(parent_folders(path)[0])))
    variables.write(shell, "myinvocation", scalar(shell.heap.record({"mycommand": command})))
