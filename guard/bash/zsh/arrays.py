"""Models zsh's arrays. A variable is either one or a scalar, and subscripts count from 1.

An associative array is kept as the list of its keys and values, in turns.
"""

from __future__ import annotations

from guard.analysis.values import (
    BELOW,
    NAME,
    UNKNOWN,
    Values,
    has_anything,
    is_exact,
    is_known,
    union,
)
from guard.analysis.variables import ARRAY, ASSOCIATIVE, Variable, scalar
from guard.bash.assignments import assign_numbers
from guard.bash.expansion import TEXT
from guard.bash.parameters import joined_items

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from grammar.bash.nodes import Word
    from guard.analysis.state import ShellState
    from guard.bash.expansion import Expander


def is_array(variable: Variable) -> bool:
    return ARRAY in variable.flags or ASSOCIATIVE in variable.flags or len(variable.items) > 1


def array(items: Iterable[Values], ordered: bool = True) -> Variable:
    return Variable(tuple(items), ordered, ARRAY)


def map_values(variable: Variable, change: Callable[[str], Values]) -> Variable:
    """Returns the scalar or array with `change` applied to each possible value of each item."""
    items = variable.items if is_array(variable) else (variable.at(0),)
    changed = (union(result for value in item for result in change(value)) for item in items)
    return array(changed, variable.ordered) if is_array(variable) else scalar(*next(changed))


def joined(variable: Variable, separator: str) -> Values:
    """Returns the possible texts of an array's items joined by `separator`, or the values of a scalar.

    Items in no known order give any text, if joining them may make a path.
    """
    if not is_array(variable) or not variable.items:
        return variable.at(0)
    if not variable.ordered:
        values = variable.at(None)
        makes_a_path = not separator or "/" in separator
        return (UNKNOWN,) if makes_a_path else union((*values, separator.join(values)))
    return joined_items(variable.items, separator)


def split(values: Values, cut: Callable[[str], list[str]]) -> Variable:
    """Returns an array of the pieces that `cut` makes of the values, or a scalar if there is just one.

    Text that is not known may hold separators, and so any number of pieces.
    """
    rows = [cut(value) for value in values]
    if len({len(row) for row in rows}) == 1 and all(map(is_exact, values)):
        columns = [union(column) for column in zip(*rows, strict=True)]
        return array(columns) if len(columns) > 1 else scalar(*(columns[0] if columns else ("",)))
    return array(((piece,) for piece in union(piece for row in rows for piece in row)), False)


def without_empty_items(variable: Variable) -> Variable:
    """Returns an array less its empty items. If one only may be empty, the positions are no longer known."""
    if not is_array(variable):
        return variable
    items = [item for item in variable.items if item != ("",)]
    return array(items, variable.ordered and not any("" in item for item in items))


def contents(variable: Variable, flags: Iterable[str]) -> Variable:
    """Returns the values of an associative array, or with the flag `k` its keys, in no known order.

    With both `k` and `v` it returns both. Any other variable is returned as it is.
    """
    if ASSOCIATIVE not in variable.flags:
        return variable
    wanted = {"k", "v"}.intersection(flags)
    if not variable.ordered or wanted == {"k", "v"}:
        return array(variable.items, variable.ordered and len(variable.items) <= 2)
    items = variable.items[0::2] if "k" in wanted else variable.items[1::2]
    return array(items, len(items) <= 1)


def subscript_text(expander: Expander, index: Word) -> Values:
    """Returns the possible texts of a subscript, and follows what its arithmetic assigns."""
    texts = expander.parts(index.parts, TEXT)
    expander.state = assign_numbers(expander.state, " ".join(texts))
    return texts


def positions(state: ShellState, text: str, count: int) -> range | None:
    """Returns the offsets that a subscript such as `2` or `2,-1` picks among `count` items,
    if it is known.
    """
    numbers = [_number(state, bound.strip()) for bound in text.split(",")]
    offsets = []
    for number in numbers:
        if number is None:
            return None
        counts_from_zero = "ksharrays" in state.options or (
            number == 0 and "kshzerosubscript" in state.options
        )
        if number < 0:
            offsets.append(count + number)
        else:
            offsets.append(number if counts_from_zero else number - 1)
    return range(max(offsets[0], 0), offsets[-1] + 1)


def subscripted(state: ShellState, variable: Variable, text: str) -> Variable:
    """Returns what `$variable[text]` picks: an item, a slice, a key's value, or a part of a scalar.

    A subscript that starts with flags, such as `(r)` or `(i)`, searches.
    """
    search = text[1:].partition(")")[0] if text.startswith("(") else ""
    if ASSOCIATIVE in variable.flags:
        if not search or search == "e":
            return scalar(*_looked_up(variable, text.removeprefix("(e)")))
        return array(contents(variable, "k" if "i" in search.lower() else "").items, False)
    if "i" in search.lower():
        return scalar(NAME)
    if not is_array(variable):
        return map_values(variable, lambda value: (_substring(state, value, text),))
    counter = state.variable(text).at(None)
    if len(counter) > 1 and "0" in counter:
        return subscripted(state, variable, "0").join(subscripted(state, variable, NAME))
    picked = positions(state, text, len(variable.items)) if variable.ordered else None
    if picked is None and "," in text:
        return array(variable.items, False)
    if picked is None:
        # An index that is worked out is taken to be in range, as in bash. So is either end of the array.
        may_miss = bool(search) or _number(state, text.strip()) not in (None, 1, -1)
        return scalar(*union((*variable.at(None), *([""] if may_miss else []))))
    items = variable.items[picked.start : max(picked.stop, 0)]
    return array(items) if "," in text else scalar(*(items[0] if items else ("",)))


def _looked_up(table: Variable, key: str) -> Values:
    """Returns the values that an associative array may have for a key. A later pair hides an earlier one."""
    if not table.ordered:
        return table.at(None)
    possible: list[str] = []
    for keys, values in reversed(list(zip(table.items[0::2], table.items[1::2], strict=False))):
        if key in keys or not all(map(is_known, (key, *keys))):
            possible += values
        if keys == (key,) and is_known(key):
            break
    return union(possible) or ("",)


def _substring(state: ShellState, value: str, text: str) -> str:
    """Returns the characters that the subscript `text` picks, or a mark for unknown text."""
    picked = positions(state, text, len(value))
    if picked is not None and is_known(value):
        return value[picked.start : max(picked.stop, 0)]
    return UNKNOWN if "/" in value or BELOW in value or has_anything(value) else NAME


def _number(state: ShellState, text: str) -> int | None:
    """Returns the integer that `text` is, or that the variable of that name holds. None means not known."""
    if text.isidentifier():
        values = state.variable(text).at(None)
        text = values[0] if len(values) == 1 else ""
    digits = text.removeprefix("-")
    return int(text) if digits.isascii() and digits.isdigit() and len(digits) < 9 else None
