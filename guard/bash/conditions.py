"""Decides the tests of a script file whose operands are known, so that its arguments rule branches out.

A command's own tests are never decided: both sides of each count.
"""

from __future__ import annotations

import operator

from grammar.bash import nodes
from guard.analysis.patterns import matches
from guard.analysis.values import ANYTHING, BELOW, GLOBS, MARKS, NAME, Values, is_known
from guard.bash.expansion import PATTERN, Expander

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.builtins import ShellInvocation
    from guard.bash.interpreter import Flow

    # The results that a test may have: true, false, or both where that is not known.
    Outcomes = frozenset[bool]

_EITHER = frozenset((True, False))
_NUMERIC = {f"-{name}": getattr(operator, name) for name in "eq ne lt le gt ge".split()}
_MAY_BE_EMPTY = "".join((*ANYTHING, NAME, BELOW))
_NO_PATTERN = MARKS - GLOBS
_MAX_MATCHED = 1000


def run_test_command(invocation: ShellInvocation) -> Flow:
    """Follows `test` or `[`. Returns the states if it holds and if not, with None for what cannot happen."""
    name, *args = invocation.argv
    outcomes = _EITHER if invocation.plural else _outcomes_of_arguments(args[:-1] if name == "[" else args)
    return invocation.state if True in outcomes else None, invocation.state if False in outcomes else None


def run_test(expander: Expander, node: nodes.Test) -> Flow:
    """Follows `[[ ]]`. Returns the states if it holds and if not, with None for what cannot happen."""
    outcomes = _outcomes_of_expression(expander, node.expression)
    return expander.state if True in outcomes else None, expander.state if False in outcomes else None


def case_outcome(expander: Expander, item: nodes.CaseItem, subjects: Values) -> tuple[bool, Values]:
    """Returns whether any subject of a `case` may match this item, and the subjects left for the next."""
    # The caller has expanded the patterns already, so what that assigns is dropped this time.
    scratch = Expander(expander.shell, expander.state)
    patterns = [scratch.parts(pattern.parts, PATTERN) for pattern in item.patterns]
    may_match = False
    unmatched = []
    for subject in dict.fromkeys(subjects):
        results = [_outcomes_of_match(scratch, (subject,), pattern) for pattern in patterns]
        if any(True in outcomes for outcomes in results):
            may_match = True
        if all(False in outcomes for outcomes in results):
            unmatched.append(subject)
    return may_match, subjects if item.terminator == ";;&" else tuple(unmatched)


def _outcomes_of_arguments(args: list[str]) -> Outcomes:
    """Returns the results that `test` may give for these arguments: true, false, or both if not known."""
    for joiner, combine in (("-o", operator.or_), ("-a", operator.and_)) if len(args) > 3 else ():
        if joiner in args[1:-1] and "(" not in args:
            position = args.index(joiner, 1)
            first, second = (
                _outcomes_of_arguments(args[:position]),
                _outcomes_of_arguments(args[position + 1 :]),
            )
            return frozenset(combine(one, other) for one in first for other in second)
    if len(args) == 3 and (args[1] in ("=", "==", "!=") or args[1] in _NUMERIC):
        return _outcomes_of_comparison(args[1], (args[0],), (args[2],))
    if len(args) > 1 and args[0] == "!":
        return _negated(_outcomes_of_arguments(args[1:]))
    if len(args) == 2:
        return _outcomes_of_unary(args[0], (args[1],))
    return _outcomes_of_unary("-n", tuple(args) or ("",)) if len(args) < 2 else _EITHER


def _outcomes_of_expression(expander: Expander, node: nodes.Word | nodes.TestOperation) -> Outcomes:
    """Returns the results that an expression in `[[ ]]` may have: true, false, or both if not known."""
    if isinstance(node, nodes.Word):
        return _outcomes_of_unary("-n", expander.text(node))
    words = [each for each in node.operands if isinstance(each, nodes.Word)]
    if node.operator in ("&&", "||", "!", "()") or len(words) < len(node.operands):
        parts = [_outcomes_of_expression(expander, operand) for operand in node.operands]
        if node.operator not in ("&&", "||"):
            return _negated(parts[0]) if node.operator == "!" else parts[0]
        # One true operand decides `||`, and one false operand decides `&&`.
        decisive = node.operator == "||"
        possible = set()
        if any(decisive in part for part in parts):
            possible.add(decisive)
        if all((not decisive) in part for part in parts):
            possible.add(not decisive)
        return frozenset(possible)
    left = expander.text(words[0])
    if len(words) == 1:
        return _outcomes_of_unary(node.operator, left)
    if node.operator in ("=", "==", "!="):
        outcomes = _outcomes_of_match(expander, left, expander.parts(words[1].parts, PATTERN))
        return _negated(outcomes) if node.operator == "!=" else outcomes
    return _outcomes_of_comparison(node.operator, left, expander.text(words[1]))


def _outcomes_of_unary(name: str, values: Values) -> Outcomes:
    """Returns the results that a test such as `-n` or `-f` may have, going by whether its
    operand is empty.
    """
    # A value that is nothing but unknown text may be empty or not, and so adds both answers.
    is_set = {bool(value.strip(_MAY_BE_EMPTY)) for value in values} | {True for value in values if value}
    if name in ("-n", "-z"):
        return frozenset(each == (name == "-n") for each in is_set)
    # No test of a file holds for an empty name.
    return frozenset((False,)) if is_set == {False} and name != "-t" else _EITHER


def _outcomes_of_comparison(name: str, left: Values, right: Values) -> Outcomes:
    """Returns the results that a comparison such as `-lt` or `=` may have. Unknown operands give both."""
    texts = (*left, *right)
    if name in _NUMERIC and all(text.isascii() and text.isdigit() and len(text) < 19 for text in texts):
        return frozenset(_NUMERIC[name](int(one), int(other)) for one in left for other in right)
    if name in ("=", "==", "!=") and all(map(is_known, texts)):
        return frozenset((one == other) != (name == "!=") for one in left for other in right)
    return _EITHER


def _outcomes_of_match(expander: Expander, texts: Values, patterns: Values) -> Outcomes:
    """Returns the results of matching each text against each glob. An unknown or long one gives both."""
    if not all(is_known(text) and len(text) < _MAX_MATCHED for text in texts):
        return _EITHER
    if not all(_NO_PATTERN.isdisjoint(pattern) and len(pattern) < _MAX_MATCHED for pattern in patterns):
        return _EITHER
    expander.shell.analysis.spend(sum(map(len, texts)) * sum(map(len, patterns)) // 100)
    return frozenset(matches(pattern, text) for text in texts for pattern in patterns)


def _negated(outcomes: Outcomes) -> Outcomes:
    return frozenset(not each for each in outcomes)
