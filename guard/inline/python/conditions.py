"""Decides the tests that a script file makes of its known arguments, so that they rule branches out."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterable

from guard.analysis.values import is_known
from guard.inline.objects import GivenNumber, Items, Value, given_words, is_given
from guard.inline.python.scopes import ParsedArguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from guard.inline.python.expressions import PythonEvaluator

_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    **dict.fromkeys((ast.Eq, ast.Is), operator.eq),
    **dict.fromkeys((ast.NotEq, ast.IsNot), operator.ne),
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def truth_of(evaluator: PythonEvaluator, node: ast.expr) -> bool | None:
    """Evaluates a Python test and returns its outcome, or None unless a script's known arguments
    decide it.
    """
    if not evaluator.process.is_file:
        evaluator.evaluate(node)
        return None
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        truth = truth_of(evaluator, node.operand)
        return None if truth is None else not truth
    if isinstance(node, ast.BoolOp):
        decisive, truths = isinstance(node.op, ast.Or), []
        for operand in node.values:
            truths.append(truth_of(evaluator, operand))
            if truths[-1] is decisive:
                return decisive
        return None if None in truths else not decisive
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        return _compared(evaluator, node)
    value, is_argument = _operand(evaluator, node)
    if (words := given_words(value)) is not None:
        return bool(words)
    return _agreed(map(bool, value)) if is_argument and _is_plain(value) else None


def may_match(pattern: ast.pattern, subject: Value) -> bool:
    """Tells whether a pattern of `case` may match.

    Only a literal that differs from a known argument cannot.
    """
    if isinstance(pattern, ast.MatchOr):
        return any(may_match(alternative, subject) for alternative in pattern.patterns)
    if isinstance(pattern, ast.MatchValue) and isinstance(pattern.value, ast.Constant) and is_given(subject):
        return pattern.value.value in subject
    return True


def _compared(evaluator: PythonEvaluator, node: ast.Compare) -> bool | None:
    """Returns the outcome of a comparison or an `in` test, or None unless known arguments decide it."""
    left, is_left_given = _operand(evaluator, node.left)
    right, is_right_given = _operand(evaluator, node.comparators[0])
    kind = type(node.ops[0])
    if not _is_plain(left):
        return None
    if kind in _COMPARISONS:
        if not ((is_left_given or is_right_given) and _is_plain(right)):
            return None
        try:
            return _agreed(_COMPARISONS[kind](first, second) for first in left for second in right)
        except TypeError:
            return None
    words = given_words(right)
    if words is None and is_left_given and isinstance(node.comparators[0], ast.Tuple | ast.List | ast.Set):
        items = right[0].values if isinstance(right[0], Items) and right[0].ordered else [()]
        words = (
            [item[0] for item in items] if all(len(item) == 1 and _is_plain(item) for item in items) else None
        )
    return None if words is None else _agreed((option in words) == (kind is ast.In) for option in left)


def _operand(evaluator: PythonEvaluator, node: ast.expr) -> tuple[Value, bool]:
    """Returns the value of an operand of a test, and whether that follows from the script's arguments."""
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "len" and len(node.args) == 1:
        words = given_words(evaluator.evaluate(node.args[0]))
        return ((), False) if words is None else ((GivenNumber(len(words)),), True)
    value = evaluator.evaluate(node)
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        owners = evaluator.refer(node.value)
        return value, is_given(value) or all(isinstance(owner, ParsedArguments) for owner in owners)
    return value, is_given(value)


def _is_plain(value: Value) -> bool:
    """Tells whether every option of a value is a known text, a number or None."""
    return bool(value) and all(
        is_known(option) if isinstance(option, str) else isinstance(option, int | None) for option in value
    )


def _agreed(outcomes: Iterable[bool]) -> bool | None:
    """Returns the outcome if all the outcomes are the same, and otherwise None."""
    distinct = set(outcomes)
    return distinct.pop() if len(distinct) == 1 else None
