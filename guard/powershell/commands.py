"""Decides what a command's name stands for: an alias, a function, a cmdlet, a script or a program."""

from __future__ import annotations

from grammar.powershell import nodes
from guard.analysis import changes, tables
from guard.analysis.origins import Origin
from guard.analysis.values import ANYTHING, OBJECT, ONLY_OPAQUE, UNKNOWN, is_known, shown
from guard.analysis.variables import EMPTY_LIST, Variable, scalar
from guard.powershell import blocks
from guard.powershell.binding import Argument, Bound, bind, evaluate_arguments
from guard.powershell.cmdlets import run_cmdlet
from guard.powershell.expressions import evaluate
from guard.powershell.models import cmdlet_model
from guard.powershell.objects import UNKNOWN_VALUE, as_stream, either, several, texts
from guard.powershell.providers import file_paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.powershell.interpreter import PowerShellInterpreter

# Windows PowerShell has these as aliases, and PowerShell 7 leaves them to the programs.
_PROGRAMS_SINCE_7 = ("curl", "wget")
_CLOUD_REMOVERS = tuple(f"remove-{module}" for module in "az s3 ec2 rds ddb cfn lm ecr eks".split())
_SERVICE_VERBS = ("query", "queryex", "qc", "start", "stop", "create", "delete", "config")


def run_command(
    shell: PowerShellInterpreter, node: nodes.Command, piped: Variable | None, wanted: bool
) -> Variable:
    """Follows a command under each name that it may have, and returns its possible output.

    `wanted` says that something reads the output.
    """
    # What `Get-Command` gives can be run too.
    named = texts(evaluate(shell, node.name))
    names = [
        name
        for text in named
        for name in texts((shell.heap.fields_of(text) or {}).get("name") or scalar(text))
    ]
    arguments = evaluate_arguments(shell, node)
    start, outputs, ends = shell.state, [], []
    for name in names:
        shell.state, shell.where = start, node
        outputs.append(_run_by_name(shell, node, name, arguments, piped, wanted))
        ends.append(shell.state)
    shell.go_on(*ends or [start])
    return either(outputs)


def _run_by_name(
    shell: PowerShellInterpreter,
    node: nodes.Command,
    name: str,
    arguments: list[Argument],
    piped: Variable | None,
    wanted: bool,
) -> Variable:
    """Follows a command as what `name` stands for, and returns its output.

    That is tried in this order: an alias, a block or function, a cmdlet, a drive such as `D:`, a script, and
    a program. A name that is not known, or a cmdlet with no model, is opaque.
    """
    aliased = tables.get(shell.state.variables, f"$alias {name.lower()}")
    if aliased is not None and aliased.items:
        name = aliased.at(0)[0] if len(aliased.at(0)) == 1 else UNKNOWN
    key = (
        name.lower().rpartition("\\")[2] if name.lower().startswith("microsoft.powershell.") else name.lower()
    )
    model = cmdlet_model(key)
    # An alias comes before a function, and a function before a cmdlet.
    definitions = tables.get(shell.state.functions, f"${model['name'].lower() if model else key}") or ()
    functions = [each for each in definitions if isinstance(each, nodes.Function)]
    block = shell.heap.code_of(name)
    code = [block] if block else [function.block for function in functions]
    if functions and functions[0].keyword == "filter":
        return blocks.run_for_each(shell, code, piped or UNKNOWN_VALUE)
    outputs = [blocks.invoke(shell, each, arguments, piped, new_scope=node.invoker != ".") for each in code]
    if code and (model is None or len(functions) == len(definitions)):
        return either(outputs)
    if model is not None:
        bound = bind(Bound(shell, node, model, piped, wanted), arguments)
        if not model.get("also_a_program") or _means_the_cmdlet(shell, key, bound, arguments):
            return run_cmdlet(bound)
    if len(name) == 2 and name[1] == ":" and not arguments:
        return _run_by_name(shell, node, "Set-Location", [Argument(node, "", scalar(name))], None, False)
    if key.endswith(".ps1"):
        from guard.powershell.shells import run_script

        return run_script(shell, node, name, arguments, piped)
    if name.startswith(ANYTHING) and not node.invoker:
        if not name.startswith(ONLY_OPAQUE):
            reason = "runs text that is not in the command"
            shell.analysis.record(
                changes.PredictedChange(changes.HIDDEN_CODE, None, "PowerShell", node.span, reason=reason)
            )
        shell.mark_opaque(node.name.spelling if is_known(node.name.spelling) else "Invoke-Expression")
        return UNKNOWN_VALUE
    if name.startswith(OBJECT) or _is_cmdlet_name(name):
        shell.mark_opaque(node.name.spelling if name.startswith(OBJECT) else shown(name))
        if key.startswith(_CLOUD_REMOVERS):
            from guard.powershell.losses import remove_from_cloud

            remove_from_cloud(shell, node, shown(name), arguments)
        for argument in arguments:
            blocks.run_blocks_in(shell, argument.value or EMPTY_LIST, piped or several([UNKNOWN]))
        return UNKNOWN_VALUE
    from guard.powershell.natives import run_native

    return run_native(shell, node, name, arguments, piped, wanted)


def _is_cmdlet_name(name: str) -> bool:
    """Tells whether a name is spelled like a cmdlet's, as `Verb-Noun`."""
    verb, _, noun = name.partition("-")
    return verb.istitle() and noun.isalnum() and noun[0].isupper()


def _means_the_cmdlet(
    shell: PowerShellInterpreter, name: str, bound: Bound, arguments: list[Argument]
) -> bool:
    """Tells whether a name such as `rm`, which is both an alias and a program, means the cmdlet here.

    It is the alias on Windows and the program elsewhere, unless its options show that the other was meant.
    """
    has_long_option = any(
        isinstance(each.node, nodes.String) and each.node.text[:2] == "--" for each in arguments
    )
    if bound.unknown_parameters or has_long_option or (name == "sc" and bound.word("path") in _SERVICE_VERBS):
        return False
    if shell.analysis.site.paths.windows and name not in _PROGRAMS_SINCE_7:
        return True
    return any(len(argument.name) > 2 for argument in arguments)


def redirect(shell: PowerShellInterpreter, redirects: list[nodes.Redirect], value: Variable) -> Variable:
    """Records the writes of a command's redirects, and returns what is left of its output, `value`."""
    for node in redirects:
        takes_output = node.stream in ("1", "*") and node.target is not None
        targets = texts(evaluate(shell, node.target)) if node.target else ()
        if targets and node.target:
            origin = Origin(node.target)
            content = as_stream(value if takes_output else UNKNOWN_VALUE)
            for call in shell.calls_at(origin, ""):
                for path in file_paths(shell, call, targets):
                    call.write(path, content, append=node.operator == ">>")
        value = EMPTY_LIST if takes_output else value
    return value
