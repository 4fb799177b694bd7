"""Follows PowerShell's unary and binary operators."""

from __future__ import annotations

from grammar.powershell import nodes
from guard.analysis.values import NAME, OBJECT, concatenate, is_known, union
from guard.analysis.variables import UNSET, Variable, scalar
from guard.powershell import strings, variables
from guard.powershell.blocks import run_blocks_in
from guard.powershell.expressions import assign, evaluate
from guard.powershell.objects import SOME_NAME, array, as_string, either, is_array, map_texts, several, texts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.powershell.interpreter import PowerShellInterpreter

_FILTERS = frozenset("-eq -ne -like -notlike -match -notmatch -gt -ge -lt -le".split())
_MAX_RANGE = 64


def operation(shell: PowerShellInterpreter, node: nodes.Binary | nodes.Unary) -> Variable:
    """Follows a unary operator, or a chain of binary ones from left to right, and returns the value."""
    if isinstance(node, nodes.Unary):
        value = evaluate(shell, node.operand)
        if node.operator in ("++", "--"):
            assign(shell, node.operand, "=", SOME_NAME)
            return (
                UNSET
                if isinstance(shell.where, nodes.ExpressionStatement) and shell.where.expression is node
                else SOME_NAME
            )
        if node.operator == "-" and isinstance(node.operand, nodes.Number):
            return scalar(f"-{node.operand.text}")
        if node.operator in ("-join", "-split"):
            return applied(shell, node.operator, value, scalar("" if node.operator == "-join" else " "))
        return SOME_NAME
    value = evaluate(shell, node.operands[0])
    for operator, operand in zip(node.operators, node.operands[1:], strict=True):
        before = shell.state
        value = applied(shell, operator, value, evaluate(shell, operand))
        if operator in ("-and", "-or", "??"):
            shell.state = before.join(shell.state)
    return value


def applied(shell: PowerShellInterpreter, operator: str, left: Variable, right: Variable) -> Variable:
    """Returns the value of `left operator right`. A result that can be no path is just some name."""
    shell.analysis.spend(2 + len(left.items) // 4 + sum(map(len, texts(left))) // 1000)
    if operator[:2] in ("-c", "-i") and operator not in ("-contains", "-in", "-is", "-isnot"):
        # The forms that heed or ignore letter case, such as `-creplace`, count as the plain one.
        operator = f"-{operator[2:]}"
    if operator == "+":
        return _sum(shell, left, right)
    if operator == "??":
        return either([left, right]) if left.items else right
    if operator == "-as":
        return left
    if operator == "-f":
        arguments = list(right.items) if right.ordered else [texts(right)] * 10
        return scalar(*union(text for form in as_string(left) for text in strings.formatted(form, arguments)))
    if operator == "-join":
        separator = as_string(right)[0]
        is_list = not left.ordered and separator not in (" ", "\n", "\r\n")
        return scalar(
            *(strings.altered(text, separator) if is_list else text for text in as_string(left, separator))
        )
    if operator == "-replace":
        patterns = right.at(0)
        new = right.at(1) if len(right.items) > 1 else ("",)
        if any(text.startswith(OBJECT) for text in new):
            run_blocks_in(shell, right, left)
        return map_texts(
            left, lambda text: [strings.regex_replaced(text, old, by) for old in patterns for by in new]
        )
    if operator == "-split":
        return split(left, right.at(0))
    if operator == "..":
        return _range(left.at(0), right.at(0))
    if operator in ("-match", "-notmatch"):
        variables.write(shell, "matches", several(strings.altered(text) for text in texts(left)))
    if operator in _FILTERS and is_array(left):
        return Variable(left.items, False)
    return map_texts(left, lambda text: [strings.altered(text)]) if operator == "*" else SOME_NAME


def split(value: Variable, separators: tuple[str, ...]) -> Variable:
    """Returns the pieces that `-split` or `Split()` gives. They are exact only for one plain character."""
    whole = texts(value)
    separator = separators[0].replace("\\r?", "").replace("\\n", "\n").replace("\\\\", "\\")
    is_plain = len(separators) == 1 and len(separator) == 1 and separator not in ".|"
    if is_plain and len(whole) == 1 and is_known(whole[0]) and value.ordered:
        return array(scalar(piece) for piece in whole[0].split(separator))
    if is_plain and separator == "\n":
        return several(line for text in whole for line in text.split("\n"))
    return several(
        NAME if is_plain and separator in "/\\" and is_known(text) else strings.altered(text)
        for text in whole
    )


def _sum(shell: PowerShellInterpreter, left: Variable, right: Variable) -> Variable:
    """Returns `left + right`, which extends an array, merges hashtables, adds numbers or joins strings."""
    if is_array(left) or not left.items:
        return array([left, right]) if is_array(left) else right
    ours, theirs = shell.heap.records_in(left), shell.heap.records_in(right)
    if ours and theirs:
        return scalar(*(shell.heap.record(first | second) for first in ours for second in theirs))
    if all(text == NAME or text.lstrip("-").isdigit() for text in texts(left) + texts(right)):
        return SOME_NAME
    return scalar(*concatenate(as_string(left), as_string(right)))


def _range(firsts: tuple[str, ...], lasts: tuple[str, ...]) -> Variable:
    """Returns the numbers of `first..last` if they are known, rising and few, or else any number of names."""
    ends = (*firsts, *lasts)
    if len(ends) == 2 and all(end.isascii() and end.isdigit() and len(end) < 9 for end in ends):
        first, last = int(ends[0]), int(ends[1])
        if 0 <= last - first < _MAX_RANGE:
            return array(scalar(str(number)) for number in range(first, last + 1))
    return several([NAME])
