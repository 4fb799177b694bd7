"""PowerShell's values, in the terms that all interpreters share.

A value is a `Variable`: a list of items, each with its possible texts. `$null` has no items. A file or folder
is its full path. Any other object is a mark and a number, under which the analysis keeps its fields or its
code.
"""

from __future__ import annotations

from guard.analysis.streams import EMPTY, Stream, one_line, some_lines
from guard.analysis.values import NAME, OBJECT, UNKNOWN, Values, concatenate, union
from guard.analysis.variables import EMPTY_LIST, Variable, scalar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import TypeAlias

    from grammar.powershell.nodes import ScriptBlock
    from guard.analysis.changes import Analysis

    Fields: TypeAlias = dict[str, Variable]

# The flag of an array, which tells one with a single item from that item.
ARRAY = "a"
UNKNOWN_VALUE = scalar(UNKNOWN)
SOME_NAME = scalar(NAME)
TRUE, FALSE = scalar("True"), scalar("False")
# An object of which nothing is known but that it is no path.
SOME_OBJECT = scalar(OBJECT)
EMPTY_ARRAY = Variable((), False, ARRAY)


class Heap:
    """Objects never change, and equal ones share a number, so that a loop which makes them comes to rest."""

    __slots__ = ("_marks", "_objects")

    def __init__(self) -> None:
        self._marks: dict[object, str] = {}
        self._objects: dict[str, Fields | ScriptBlock] = {}

    def record(self, fields: Fields) -> str:
        return self._add(tuple((name, value.items, value.ordered) for name, value in fields.items()), fields)

    def block(self, node: ScriptBlock) -> str:
        return self._add(node.span, node)

    def fields_of(self, text: str) -> Fields | None:
        found = self._objects.get(text)
        return found if isinstance(found, dict) else None

    def records_in(self, value: Variable) -> list[Fields]:
        """The fields of each hashtable or other record that a value may be."""
        return [fields for text in texts(value) if (fields := self.fields_of(text)) is not None]

    def code_of(self, text: str) -> ScriptBlock | None:
        found = self._objects.get(text)
        return None if isinstance(found, dict) else found

    def _add(self, key: object, content: Fields | ScriptBlock) -> str:
        mark = self._marks.setdefault(key, f"{OBJECT}{len(self._marks)}")
        self._objects[mark] = content
        return mark


def heap_of(analysis: Analysis) -> Heap:
    heap: Heap = analysis.memo.get(Heap) or analysis.memo.setdefault(Heap, Heap())
    return heap


def is_array(value: Variable) -> bool:
    return ARRAY in value.flags or len(value.items) > 1 or not value.ordered


def array(values: Iterable[Variable]) -> Variable:
    """All the items of the values, in a row."""
    values = [value for value in values if value.items]
    items = tuple(item for value in values for item in value.items)
    return EMPTY_ARRAY.extended(Variable(items, all(value.ordered for value in values)))


def unwrapped(value: Variable) -> Variable:
    """What comes out of a pipeline: one item is no array."""
    return Variable(value.items, value.ordered) if value.flags else value


def several(texts: Iterable[str]) -> Variable:
    """Any number of items, each one of `texts`."""
    return Variable(tuple((text,) for text in union(texts)), False)


def either(values: Iterable[Variable]) -> Variable:
    joined = None
    for value in values:
        joined = value if joined is None else joined.join(value)
    return joined or EMPTY_LIST


def texts(value: Variable) -> Values:
    """Every text that any item may be."""
    return value.at(None) if value.items else ()


def each(value: Variable, change: Callable[[str], Iterable[str]]) -> Variable:
    """The value with each text of each item changed."""
    items = [union(new for text in item for new in change(text)) for item in value.items]
    return Variable(tuple(item for item in items if item), value.ordered, ARRAY * (ARRAY in value.flags))


def as_string(value: Variable, separator: str = " ") -> Values:
    if not value.ordered or len(value.items) <= 1:
        return tuple(UNKNOWN if text.startswith(OBJECT) else text for text in value.at(None))
    joined = value.items[0]
    for item in value.items[1:]:
        joined = concatenate(concatenate(joined, (separator,)), item)
    return joined


def as_stream(value: Variable) -> Stream:
    if not value.items:
        return EMPTY
    return one_line(as_string(value, "\n")) if value.ordered else some_lines(as_string(value))


def from_stream(text: Stream) -> Variable:
    if text.exact and all(whole.count("\n") <= whole.endswith("\n") for whole in text.texts):
        return scalar(*text.trimmed()) if any(text.texts) else EMPTY_LIST
    if text.exact and len(text.texts) == 1:
        return array(scalar(line) for line in text.texts[0].splitlines())
    return several(text.lines())
