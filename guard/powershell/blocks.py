"""Follows script blocks and functions."""

from __future__ import annotations

from grammar.powershell import nodes
from guard.analysis import tables
from guard.analysis.values import OBJECT, UNKNOWN
from guard.analysis.variables import UNSET, Variable, scalar
from guard.powershell import variables
from guard.powershell.binding import Argument, Bound, bind
from guard.powershell.expressions import evaluate
from guard.powershell.objects import FALSE, array, either, several, texts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.state import ShellState
    from guard.powershell.interpreter import PowerShellInterpreter


def invoke(
    shell: PowerShellInterpreter,
    block: nodes.ScriptBlock | nodes.Script,
    arguments: list[Argument],
    piped: Variable | None = None,
    *,
    new_scope: bool = True,
) -> Variable:
    """Follows a block with its parameters bound to the arguments, and returns its output.

    With `new_scope`, the variables that it assigns are put back afterwards.
    """
    shell.analysis.spend(10)
    hidden: dict[str, Variable] = {}
    if new_scope:
        shell.frames.append(hidden)
    outer_returns, outer_operator, where = shell.returns, shell.operator, shell.where
    returns: list[ShellState | None] = []
    shell.returns, shell.operator = returns, ""

    def run() -> None:
        if block.parameters or new_scope or arguments:
            _set_parameters(shell, block, arguments, piped)
        shell.go_on(shell.block(block.body, shell.state), *returns)

    try:
        output = shell.captured(run)
    finally:
        shell.returns, shell.operator, shell.where, shell.failure = outer_returns, outer_operator, where, None
        if new_scope:
            del shell.frames[-1:]
    if hidden:
        shell.state = shell.state.copy()
        shell.state.variables = tables.extend(shell.state.variables, hidden)
    return output


def _set_parameters(
    shell: PowerShellInterpreter,
    block: nodes.ScriptBlock | nodes.Script,
    arguments: list[Argument],
    piped: Variable | None,
) -> None:
    """Binds a call's arguments, and sets the block's parameters, `$args`, `$input` and
    `$PSBoundParameters`.
    """
    switches = {
        each.name.lower() for each in block.parameters if any("switch" in kind.lower() for kind in each.types)
    }
    names = [parameter.name.lower() for parameter in block.parameters]
    piped_to = [
        each.name.lower() for each in block.parameters if "valuefrompipeline" in "".join(each.types).lower()
    ]
    model = {
        "parameters": {name: (name, name in switches) for name in names},
        "positions": [name for name in names if name not in switches],
        "pipeline": "".join(piped_to[:1]),
    }
    bound = bind(Bound(shell, shell.where, model, piped, True), arguments)
    for name, parameter in zip(names, block.parameters, strict=True):
        value = bound.values.get(name) or (evaluate(shell, parameter.default) if parameter.default else None)
        variables.write(shell, name, value or (FALSE if name in switches else UNSET))
        run_attributes(shell, parameter.attribute_arguments, value or UNSET)
    run_attributes(shell, block.attribute_arguments, UNSET)
    variables.write(shell, "args", array(bound.rest))
    variables.write(shell, "input", scalar("") if piped is None else piped)
    variables.write(shell, "psboundparameters", scalar(shell.heap.record(bound.values)))


def run_attributes(shell: PowerShellInterpreter, arguments: list[nodes.Expression], value: Variable) -> None:
    """Follows the code in attributes such as `[ValidateScript({ ... })]`."""
    for argument in arguments:
        run_blocks_in(shell, evaluate(shell, argument), value if value.items else scalar(UNKNOWN))


def blocks_in(shell: PowerShellInterpreter, value: Variable) -> list[nodes.ScriptBlock]:
    """Returns the script blocks in a value, and in its hashtables, as in `@{ Expression = { ... } }`."""
    blocks = []
    for mark in (text for item in value.items for text in item if text.startswith(OBJECT)):
        candidates = [mark]
        for field in (shell.heap.fields_of(mark) or {}).values():
            candidates += texts(field)
        for candidate in candidates:
            block = shell.heap.code_of(candidate)
            if block is not None:
                blocks.append(block)
    return blocks


def run_for_each(shell: PowerShellInterpreter, blocks: list[nodes.ScriptBlock], items: Variable) -> Variable:
    """Follows blocks in the current scope, with each item as `$_`, and returns all their output."""
    outer = variables.read(shell, "_")
    outputs: list[Variable] = []

    def run_with(item: Variable) -> None:
        variables.write(shell, "_", item)
        outputs.extend(invoke(shell, block, [], new_scope=False) for block in blocks)

    shell.for_each(items, run_with)
    variables.write(shell, "_", outer)
    return array(outputs) if items.ordered else several(texts(array(outputs)))


def run_blocks_in(shell: PowerShellInterpreter, value: Variable, items: Variable) -> Variable | None:
    """Follows the blocks in `value` for each of `items`. Returns their output, or None if it has none."""
    blocks = blocks_in(shell, value)
    return run_for_each(shell, blocks, items) if blocks else None


def run_blocks_of(shell: PowerShellInterpreter, value: Variable, arguments: list[Variable]) -> Variable:
    """Calls each block that a value may be, and returns the possible output. Anything else is opaque."""
    start, outputs, ends = shell.state, [], []
    for text in texts(value):
        block = shell.heap.code_of(text)
        shell.state = start
        if block is not None:
            outputs.append(
                invoke(shell, block, [Argument(shell.where, "", argument) for argument in arguments])
            )
        else:
            shell.mark_opaque("a script block")
            outputs.append(scalar(UNKNOWN))
        ends.append(shell.state)
    shell.go_on(*ends or [start])
    return either(outputs)
