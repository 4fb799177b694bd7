"""Decides the tests that a script file makes of its own parameters, so that they rule branches out."""

from __future__ import annotations

from grammar.node import Node
from grammar.powershell import nodes
from guard.analysis.origins import file_of
from guard.analysis.values import is_known
from guard.powershell import variables
from guard.powershell.expressions import evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.powershell.interpreter import PowerShellInterpreter


def truth_of(shell: PowerShellInterpreter, node: Node) -> bool | None:
    """Returns whether a script's condition holds, or None if that is not known.

    It evaluates nothing that has an effect.
    """
    node = _without_parentheses(node)
    if isinstance(node, nodes.Unary) and node.operator in ("-not", "!"):
        truth = truth_of(shell, node.operand)
        return None if truth is None else not truth
    if isinstance(node, nodes.Binary) and set(node.operators) in ({"-and"}, {"-or"}):
        truths = [truth_of(shell, operand) for operand in node.operands]
        # One true operand decides `-or`, and one false operand decides `-and`.
        decisive = node.operators[0] == "-or"
        if decisive in truths:
            return decisive
        return None if None in truths else not decisive
    if isinstance(node, nodes.Binary) and list(node.operators) in (["-eq"], ["-ne"]):
        left, right = (given_text(shell, each) for each in node.operands)
        if left is None or right is None or ({left, right} & {"true", "false"} and "" in (left, right)):
            return None
        return (left == right) == (node.operators[0] == "-eq")
    text = given_text(shell, node) if isinstance(node, nodes.Variable) else None
    return None if text is None or text == "0" else text not in ("", "false")


def may_match(shell: PowerShellInterpreter, switch: nodes.Switch, pattern: Node) -> bool:
    """Tells whether the clause of a `switch` that has this pattern may run. It may, unless all is known."""
    subject = None if switch.options else given_text(shell, switch.subject)
    texts = [given_text(shell, clause.pattern) for clause in switch.clauses]
    if subject is None or None in texts:
        return True
    return (
        subject not in texts
        if pattern.spelling.lower() == "default"
        else given_text(shell, pattern) == subject
    )


def given_text(shell: PowerShellInterpreter, node: Node) -> str | None:
    """Returns a literal, or the one known value of a script's parameter, in small letters. Otherwise None."""
    node = _without_parentheses(node)
    if isinstance(node, nodes.String):
        return node.text.lower()
    subject = node.target if isinstance(node, nodes.Index) and isinstance(node.index, nodes.Number) else node
    script = shell.analysis.memo.get((nodes.Script, file_of(node.span)))
    if script is None or not isinstance(subject, nodes.Variable):
        return None
    names = {"args", "true", "false", *(each.name.lower() for each in script.parameters)}
    if subject.name.lower() not in names:
        return None
    value = evaluate(shell, node) if isinstance(node, nodes.Index) else variables.read(shell, subject.name)
    texts = value.at(0)
    is_one = len(value.items) <= 1 and value.ordered and len(texts) == 1 and is_known(texts[0])
    return texts[0].lower() if is_one else None


def _without_parentheses(node: Node) -> Node:
    while isinstance(node, nodes.Parenthesis | nodes.ExpressionStatement):
        node = node.statement if isinstance(node, nodes.Parenthesis) else node.expression
    return node
