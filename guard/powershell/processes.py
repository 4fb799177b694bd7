"""Follows the cmdlets that list, filter and stop processes.

A process object is a value that holds its selection, which is the tests that pick the processes.
"""

from __future__ import annotations

from grammar.powershell import nodes
from guard.analysis.values import LISTED, UNKNOWN
from guard.analysis.variables import EMPTY_LIST, Variable
from guard.powershell.blocks import blocks_in
from guard.powershell.expressions import evaluate
from guard.powershell.objects import UNKNOWN_VALUE, several, texts
from guard.processes import selections as steps
from guard.processes.queries import comparison, conditions_in, from_wql
from guard.processes.selections import Selection, Step, step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.node import Node
    from guard.powershell.binding import Bound
    from guard.powershell.interpreter import PowerShellInterpreter


def get_process(bound: Bound) -> Variable:
    """Follows `Get-Process`: returns a value that stands for the processes that it lists."""
    if "computername" in bound.values or not bound.wanted:
        return UNKNOWN_VALUE
    is_all = not any(name in bound.values for name in ("name", "id", "inputobject"))
    return _listing([()] if is_all else _processes_named_by(bound))


def stop_process(bound: Bound) -> Variable:
    _kill(bound.shell, bound.model["name"], _processes_named_by(bound))
    return EMPTY_LIST


def _processes_named_by(bound: Bound) -> list[Selection]:
    """Returns the selections of processes that a cmdlet's `-Name`, `-Id` and input give."""
    chosen: list[Selection] = []
    for name in bound.texts("name"):
        chosen += steps.selections_in(name) or [(steps.windows_name(name),)]
    for word in bound.texts("id") + bound.texts("inputobject"):
        from guard.processes.victims import by_id

        for call in bound.shell.calls_at(None, ""):
            chosen += by_id(call, word)
    return chosen


def get_connection(bound: Bound) -> Variable:
    """Follows `Get-NetTCPConnection`: returns a value that stands for the processes with such sockets."""
    names = [name for name in ("localport", "remoteport", "state", "owningprocess") if name in bound.values]
    tests = [comparison(name, "eq", bound.texts(name)) for name in names]
    return _listing([(step(steps.SOCKET_ROWS), step(steps.PROTOCOL, "TCP"), *tests)])


def get_instance(bound: Bound) -> Variable:
    """Follows `Get-CimInstance` and its kin: returns the local processes that it asks for, or any value."""
    if "computername" in bound.values or "cimsession" in bound.values:
        return UNKNOWN_VALUE
    if bound.word("classname") == "win32_process":
        conditions = bound.texts("filter") or ("",)
    else:
        conditions = conditions_in(bound.texts("query"))
    if not conditions:
        return UNKNOWN_VALUE
    return _listing([selection for condition in conditions for selection in from_wql(condition)])


def end_instance(bound: Bound) -> Variable:
    """Records the processes that end as their CIM or WMI objects are removed, or told to `Terminate`."""
    if bound.model["name"].startswith("Remove") or bound.word("methodname") == "terminate":
        given = (
            get_instance(bound) if "query" in bound.values else bound.values.get("inputobject", EMPTY_LIST)
        )
        kill_listed(bound.shell, bound.model["name"], given)
    return UNKNOWN_VALUE


def kill_listed(shell: PowerShellInterpreter, program: str, value: Variable) -> None:
    """Records that `program` ends the processes that a value lists."""
    _kill(shell, program, [selection for text in texts(value) for selection in steps.selections_in(text)])


def where(bound: Bound, given: Variable) -> Variable:
    """Returns the listed processes that pass a `Where-Object`.

    That has a block, or else a property, an operator as a parameter, and a value. Any other form keeps some
    of them.
    """
    blocks = [block for value in bound.rest for block in blocks_in(bound.shell, value)]
    operators = [name for name in bound.unknown_parameters if name not in ("property", "value")]
    if len(blocks) == 1 and len(blocks[0].body) == 1:
        alternatives = _alternatives_of(bound.shell, blocks[0].body[0])
    elif len(bound.rest) == 2 and len(operators) == 1:
        alternatives = [[comparison("".join(texts(bound.rest[0])), operators[0], texts(bound.rest[1]))]]
    else:
        alternatives = [[step(steps.SOME)]]
    return _narrowed(given, alternatives)


def select_string(bound: Bound, given: Variable) -> Variable:
    """Returns the listed processes whose rows `Select-String` lets through."""
    patterns = bound.texts("pattern")
    if bound.may_be_on("simplematch"):
        patterns = tuple(map(steps.literal, patterns))
    test = step(steps.ROW, "|".join(patterns), inverted=bound.may_be_on("notmatch"), any_case=True)
    return _narrowed(given, [[test]])


def _alternatives_of(shell: PowerShellInterpreter, node: Node) -> list[list[Step]]:
    """Returns the steps of each alternative that a condition on `$_` has."""
    while isinstance(node, nodes.Parenthesis | nodes.ExpressionStatement):
        node = node.statement if isinstance(node, nodes.Parenthesis) else node.expression
    if not isinstance(node, nodes.Binary):
        return [[step(steps.SOME)]]
    if set(node.operators) == {"-or"}:
        return [selection for operand in node.operands for selection in _alternatives_of(shell, operand)]
    if set(node.operators) == {"-and"}:
        alternatives: list[list[Step]] = [[]]
        for operand in node.operands:
            choices = _alternatives_of(shell, operand)
            shell.analysis.spend(len(alternatives) * len(choices))
            alternatives = [first + second for first in alternatives for second in choices]
        return alternatives
    subject, _, name = node.operands[0].spelling.partition(".")
    if len(node.operands) != 2 or subject.lower() not in ("$_", "$psitem"):
        return [[step(steps.SOME)]]
    return [[comparison(name, node.operators[0][1:], texts(evaluate(shell, node.operands[1])))]]


def _narrowed(given: Variable, alternatives: list[list[Step]]) -> Variable:
    """Returns the value with each listing of processes narrowed by any one of the lists of tests."""
    kept = [text for text in texts(given) if LISTED not in text]
    for listing in (text for text in texts(given) if LISTED in text):
        for tests in alternatives:
            kept += steps.narrowed(listing, tests)
    return several(kept)


def _listing(selections: list[Selection]) -> Variable:
    """Returns a value that stands for the selected processes, or an unknown one if there is no selection."""
    return (
        several(steps.as_value(selection, UNKNOWN) for selection in selections)
        if selections
        else UNKNOWN_VALUE
    )


def _kill(shell: PowerShellInterpreter, program: str, selections: list[Selection]) -> None:
    """Records that `program` ends the selected processes."""
    from guard.processes.victims import kill

    for call in shell.calls_at(None, program):
        kill(call, selections)
