"""Applies the operators of zsh's parameter expansion. Those that bash has too are left to `editing`."""

from __future__ import annotations

from grammar.bash.nodes import Parameter
from grammar.bash.zsh.parameters import MODIFIERS
from guard.analysis.patterns import matches
from guard.analysis.values import ANYTHING, GLOBS, MARKS, NAME, UNKNOWN, Values, is_known
from guard.analysis.variables import Variable, scalar
from guard.bash.assignments import store
from guard.bash.editing import edited
from guard.bash.expansion import PATTERN, TEXT, Expander
from guard.bash.parameters import look_up
from guard.bash.zsh.arrays import array, is_array, map_values
from guard.bash.zsh.modifiers import modified
from guard.bash.zsh.parameters import evaluate
from guard.bash.zsh.words import NESTED

# With one of these flags, a pattern's match is looked for, or used, in another way.
_MATCHING_FLAGS = frozenset("SIMBENR*")
_MAX_MATCHED = 1000


def operated(
    expander: Expander, node: Parameter, variable: Variable, flags: dict[str, list[str]], mode: int
) -> Variable:
    """Returns the variable as an expansion's operator, such as `:-`, `:#` or `//`, leaves it in zsh."""
    operator = node.operator
    if operator.lstrip(":") in ("-", "=", "?", "+"):
        return _conditional(expander, node, variable, "A" in flags, mode)
    if operator == MODIFIERS:
        texts = expander.parts(node.operands[0].parts, TEXT)
        return map_values(
            variable, lambda value: sum((modified(expander, value, text) for text in texts), ())
        )
    if operator == ":#":
        patterns = expander.parts(node.operands[0].parts, PATTERN)
        return _filtered(expander, variable, patterns, keeps_matches="M" in flags)
    if operator in (":|", ":*"):
        return _filtered(expander, variable, (UNKNOWN,), keeps_matches=False)
    if operator in (":^", ":^^"):
        others = [look_up(expander.state, name) for name in expander.text(node.operands[0])]
        return array((item for source in (variable, *others) for item in source.items), False)
    if operator in (":/", "/#%", "//#%"):
        return _wholly_replaced(expander, node, variable)
    if operator in ("//#", "//%"):
        node = Parameter(node.span, node.name, operator=operator[1:], operands=node.operands)
    if operator == ":" and node.name == "argv":
        node = Parameter(node.span, "@", operator=operator, operands=node.operands)
    result = edited(expander, node, variable, is_array(variable))
    result = array(result.items, result.ordered) if is_array(variable) else result
    return result if _MATCHING_FLAGS.isdisjoint(flags) else map_values(result, lambda _: (UNKNOWN,))


def _conditional(
    expander: Expander, node: Parameter, variable: Variable, as_array: bool, mode: int
) -> Variable:
    """Returns the result of zsh's `${name:-word}` and its kin with `=`, `?` and `+`.

    If the variable may or may not be empty, the result covers both. `as_array` is the flag `A`, with which
    `=` assigns an array.
    """
    kind, values = node.operator[-1], variable.at(None)
    may_be_empty = any(not value.strip("".join(ANYTHING)) for value in values)
    if is_array(variable):
        may_be_empty = not variable.ordered or (len(variable.items) <= 1 and may_be_empty)
    # Empty and unset are not told apart, so without the colon an empty value may count as set.
    present = tuple(value for value in values if value or not node.operator.startswith(":"))
    kept = variable if is_array(variable) else scalar(*present)
    if node.operator == "::=":
        may_be_empty, present = True, ()
    uses_operand = bool(present) if kind == "+" else may_be_empty
    if not uses_operand:
        return scalar("") if kind == "+" else kept
    before = expander.state
    operand = _operand(expander, node, TEXT if kind in "=?" else mode)
    if present:
        expander.state = before.join(expander.state)
    if kind == "+":
        return operand.join(scalar("")) if may_be_empty else operand
    if kind == "?":
        # With no value the command does not run, so what it would get does not matter.
        return kept if present else scalar(NAME)
    result = kept.join(operand) if present else operand
    if kind == "=":
        assigned = array(((UNKNOWN,),), False) if as_array or node.index else result
        expander.state = store(expander.state, node.name, assigned)
    return result


def _operand(expander: Expander, node: Parameter, mode: int) -> Variable:
    """Returns the value of `word` in `${name:-word}`. Inside another expansion, an array stays one."""
    parts = node.operands[0].parts
    if mode == NESTED and len(parts) == 1 and isinstance(parts[0], Parameter):
        return evaluate(expander, parts[0], NESTED)
    return scalar(*expander.parts(parts, TEXT if mode == NESTED else mode))


def _outcomes(expander: Expander, value: str, patterns: Values) -> set[bool]:
    """Tells whether a value matches, with both answers where that is not known."""
    texts = (value, *patterns)
    if not is_known(value) or max(map(len, texts)) > _MAX_MATCHED:
        return {True, False}
    if not all((MARKS - GLOBS).isdisjoint(pattern) for pattern in patterns):
        return {True, False}
    expander.shell.analysis.spend(1 + len(value) * sum(map(len, patterns)) // 100)
    return {matches(pattern, value) for pattern in patterns}


def _filtered(expander: Expander, variable: Variable, patterns: Values, *, keeps_matches: bool) -> Variable:
    """Returns `${name:#pattern}`: the items that match are dropped, or with `keeps_matches` the others.

    A scalar that is dropped becomes empty.
    """
    if not is_array(variable):
        return map_values(
            variable,
            lambda value: tuple(
                value if outcome == keeps_matches else "" for outcome in _outcomes(expander, value, patterns)
            ),
        )
    items, is_certain = [], True
    for item in variable.items:
        outcomes = {value: _outcomes(expander, value, patterns) for value in item}
        kept = tuple(value for value in item if keeps_matches in outcomes[value])
        is_certain = is_certain and len(set().union(*outcomes.values())) == 1
        if kept:
            items.append(kept)
    return array(items, variable.ordered and is_certain)


def _wholly_replaced(expander: Expander, node: Parameter, variable: Variable) -> Variable:
    """Returns `${name:/pattern/new}`, which replaces each item that the pattern matches as a whole."""
    patterns = expander.parts(node.operands[0].parts, PATTERN)
    replacements = expander.text(node.operands[1]) if node.operands[1:] else ("",)

    def replace(value: str) -> Values:
        outcomes = _outcomes(expander, value, patterns)
        return (replacements if True in outcomes else ()) + ((value,) if False in outcomes else ())

    return map_values(variable, replace)
