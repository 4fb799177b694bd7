"""Describes what is known of one variable."""

from __future__ import annotations

from guard.analysis.values import INHERITED, MAX_VALUES, Values, union, widen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXPORTED = "x"
READ_ONLY = "r"
REFERENCE = "n"
INTEGER = "i"
# In zsh, an array with one item is not the same as a scalar.
ARRAY = "a"
ASSOCIATIVE = "A"
# An array that a glob has filled which is allowed to match nothing.
MAY_BE_EMPTY = "0"
# These flags describe the value, so an assignment sets them anew.
SHAPES = ARRAY + ASSOCIATIVE + MAY_BE_EMPTY
# zsh drops the repeats in such an array, so its items move up.
UNIQUE = "U"

_MAX_ITEMS = 256


class Variable:
    """A variable has the possible values of each of its items.

    A scalar has one item, and an unset variable none.

    Unless `ordered`, the number and order of the items are not known. `flags` are those of `declare`.
    """

    __slots__ = ("items", "ordered", "flags")

    def __init__(self, items: tuple[Values, ...], ordered: bool = True, flags: str = "") -> None:
        self.items = items
        self.ordered = ordered
        self.flags = flags

    def at(self, index: int | None) -> Values:
        """Returns the possible values of one item.

        If the index is None or the order is unknown, any item counts.
        """
        if self.ordered and index is not None:
            return self.items[index] if -len(self.items) <= index < len(self.items) else ("",)
        return union([value for item in self.items for value in item]) or ("",)

    def join(self, other: Variable, widening: int = 0) -> Variable:
        """Returns a variable that may be either of the two. That is `self`, if `other` adds nothing."""
        # An attribute that holds on one path only must not hide an assignment, or a value, on the other.
        flags = "".join(flag for flag in self.flags if flag in other.flags or flag in SHAPES)
        if other.flags:
            flags += "".join(flag for flag in SHAPES if flag in other.flags and flag not in flags)
        ordered = self.ordered and other.ordered
        count = max(len(self.items), len(other.items))
        is_list = not (self.items or self.ordered) or not (other.items or other.ordered)
        if (count == 1 and not is_list) or (ordered and len(self.items) == len(other.items)):
            items = tuple(_joined(self.at(index), other.at(index), widening) for index in range(count))
        else:
            ordered = False
            values = _joined(self._distinct(), other._distinct(), 0 if self.ordered else widening)
            items = tuple((value,) for value in values)
        unchanged = (items, ordered, flags) == (self.items, self.ordered, self.flags)
        return self if unchanged else Variable(items, ordered, flags)

    def extended(self, more: Variable) -> Variable:
        """Returns this array with the items of `more` appended.

        If it gets too long, its order is given up.
        """
        ordered = (self.ordered or not self.items) and (more.ordered or not more.items)
        items = self.items + more.items
        if len(items) > _MAX_ITEMS or (not ordered and len(items) > 1):
            return Variable(tuple((value,) for value in Variable(items)._distinct()), False, self.flags)
        return Variable(items, ordered and bool(items), self.flags)

    def _distinct(self) -> Values:
        """Returns the possible values of all items together, each once."""
        return union([value for item in self.items for value in item], MAX_VALUES * 4)


def scalar(*values: str, flags: str = "") -> Variable:
    """Returns a variable with one item, which may have any of these values."""
    return Variable((values,), True, flags)


def variables_to_dict(variables: dict[str, Variable]) -> dict[str, Any]:
    return {
        name: {"items": list(map(list, variable.items)), "ordered": variable.ordered, "flags": variable.flags}
        for name, variable in variables.items()
    }


def variables_from_dict(given: Any) -> dict[str, Variable]:
    return {
        name: Variable(
            tuple(map(texts_from, variable["items"])),
            bool(variable["ordered"]),
            str(variable.get("flags", "")),
        )
        for name, variable in given.items()
    }


def texts_from(given: Any) -> Values:
    """Returns a stored list of texts as a tuple. Raises a TypeError if it is empty or is anything else."""
    if not (given and isinstance(given, list) and all(isinstance(text, str) for text in given)):
        raise TypeError("not a list of texts")
    return tuple(given)


def _joined(ours: Values, theirs: Values, widening: int) -> Values:
    """Returns the possible values of both, made vaguer if `widening`. That is `ours`, if nothing is added."""
    if set(theirs) <= set(ours):
        return ours
    values = widen(ours + theirs, widening) if widening else union(ours + theirs)
    return ours if set(values) <= set(ours) else values


UNSET = Variable(())
# Where a join meets UNSET it adds an empty value, as a scalar would have. This adds nothing.
EMPTY_LIST = Variable((), False)
FROM_ENVIRONMENT = Variable(((INHERITED,),), False)
