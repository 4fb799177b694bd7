"""Gives shell variables their values."""

from __future__ import annotations

import re

from grammar.bash.nodes import Array, Assignment
from guard.analysis import tables
from guard.analysis.state import ZSH, ShellState
from guard.analysis.values import KEEP, NAME, UNKNOWN, Values, concatenate, has_glob, union
from guard.analysis.variables import (
    ARRAY,
    ASSOCIATIVE,
    EMPTY_LIST,
    EXPORTED,
    INTEGER,
    MAY_BE_EMPTY,
    READ_ONLY,
    REFERENCE,
    SHAPES,
    UNIQUE,
    UNSET,
    Variable,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.expansion import Expander

_MAX_ITEMS = 256
_ASSIGNED_NUMBER = r"(?:\+\+|--)\s*+(\w+)|\b(\w++)(?:\[[^][]*+\])?\s*+(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))"


def store(state: ShellState, name: str, variable: Variable) -> ShellState:
    """Returns the state with a variable's items replaced, as far as its attributes allow.

    A reference passes the items on to its target, and a read-only variable keeps its own.
    """
    old = tables.get(state.variables, name) or UNSET
    if REFERENCE in old.flags and old.items:
        for target in old.at(0):
            known = state.variable(target)
            state = state.with_variable(target, variable if len(old.at(0)) == 1 else known.join(variable))
        return state
    if READ_ONLY in old.flags:
        return state
    flags = old.flags + (EXPORTED if "allexport" in state.options and EXPORTED not in old.flags else "")
    flags = "".join(flag for flag in flags if flag not in SHAPES)
    if ZSH in state.options:
        flags += _zsh_shape_flag(old, variable)
    if MAY_BE_EMPTY in variable.flags:
        flags += MAY_BE_EMPTY
    if UNIQUE in flags and len(variable.items) > 1:
        variable = Variable(variable.items, False)
    items = ((NAME,),) if INTEGER in flags else variable.items
    if len(items) > _MAX_ITEMS:
        return state.with_variable(name, Variable((variable.at(None),), False, flags))
    return state.with_variable(name, Variable(items, variable.ordered, flags))


def _zsh_shape_flag(old: Variable, new: Variable) -> str:
    """Returns the flag for the kind of zsh variable that an assignment leaves, or "" for a scalar.

    An associative array stays one when a list is assigned to it.
    """
    if ASSOCIATIVE in new.flags or (ASSOCIATIVE in old.flags and ARRAY in new.flags):
        return ASSOCIATIVE
    return ARRAY if ARRAY in new.flags else ""


def assign(state: ShellState, name: str, values: Values) -> ShellState:
    """Returns the state after `name=value`, which in bash sets only the first item of an array."""
    old = tables.get(state.variables, name)
    if old is None or len(old.items) <= 1 or REFERENCE in old.flags or ZSH in state.options:
        return store(state, name, Variable((values,)))
    # If the order is not known, any of the old items may be among those that stay.
    kept = old.items[1:] if old.ordered else old.items
    return store(state, name, Variable((values, *kept), old.ordered))


def assign_numbers(state: ShellState, expression: str) -> ShellState:
    """Returns the state in which each variable that an arithmetic expression assigns holds some number."""
    if "=" in expression or "++" in expression or "--" in expression:
        for before, after in re.findall(_ASSIGNED_NUMBER, expression):
            if state.variable(before or after).items != ((NAME,),):
                state = assign(state, before or after, (NAME,))
    return state


def perform(expander: Expander, node: Assignment) -> None:
    """Carries out an assignment in the expander's state."""
    new = evaluate(expander, node)
    name = node.name
    if expander.is_zsh:
        from guard.bash.zsh.assignments import variable_of

        name = variable_of(name)
    expander.state = store(expander.state, name, new)


def evaluate(expander: Expander, node: Assignment) -> Variable:
    """Returns what the variable holds after an assignment such as `a=x`, `a+=x`, `a[1]=x` or `a=(x y)`."""
    from guard.bash.parameters import known_index, look_up

    if expander.is_zsh:
        from guard.bash.zsh import assignments

        return assignments.evaluate(expander, node)
    if isinstance(node.value, Array):
        new = array_items(expander, node.value)
        old = tables.get(expander.state.variables, node.name) or UNSET
        return old.extended(new) if node.append else new
    values = expander.text(node.value)
    index = known_index(expander, node.index) if node.index else 0
    old = look_up(expander.state, node.name)
    if node.append:
        values = concatenate(old.at(index), values)
    if tables.get(expander.state.variables, node.name) is None or (not node.index and len(old.items) <= 1):
        old = UNSET
    if index is None or not old.ordered or not 0 <= index <= len(old.items):
        return Variable(tuple(dict.fromkeys((*old.items, values))), False)
    return Variable((*old.items[:index], values, *old.items[index + 1 :]))


def as_argument(expander: Expander, node: Assignment, *, evaluated: bool) -> Values:
    """Returns the possible texts of an assignment that stands among a builtin's arguments.

    Unless it is to be `evaluated` here, the value is left out: `declare` and its kin evaluate the node
    themselves.
    """
    if not evaluated:
        return (f"{node.name}=",)
    if isinstance(node.value, Array) or node.index:
        return (node.spelling,)
    operator = "+=" if node.append else "="
    return concatenate((f"{KEEP}{node.name}{operator}",), expander.text(node.value))


def array_items(expander: Expander, array: Array) -> Variable:
    """Expands the elements of an array literal, `(a b *.txt)`, and returns the variable that holds them."""
    items: list[Values] = []
    ordered = may_be_empty = True
    drops_globs = "nullglob" in expander.state.options
    expander.plural = False
    for element in array.elements:
        if isinstance(element, Assignment):
            if element.index:
                expander.text(element.index)
            items.append((UNKNOWN,) if isinstance(element.value, Array) else expander.text(element.value))
            ordered = may_be_empty = False
            continue
        choices = [fields for fields, _ in expander.arguments([element])]
        may_be_empty &= any(not fields or (drops_globs and all(map(has_glob, fields))) for fields in choices)
        if all(len(fields) == 1 for fields in choices):
            items.append(union(fields[0] for fields in choices))
        else:
            items += [(field,) for fields in choices for field in fields]
            ordered = ordered and len(choices) == 1
    if not items:
        return EMPTY_LIST
    has_globs = any(has_glob(value) for item in items for value in item)
    flags = MAY_BE_EMPTY if may_be_empty and has_globs else ""
    return Variable(tuple(items), ordered and not expander.plural, flags)
