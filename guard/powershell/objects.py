"""Models PowerShell's values, in the terms that all interpreters share.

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
    """The heap keeps records and script blocks, each under a mark that stands for it in a value.

    Objects never change, and equal ones share a mark, so that a loop which makes them comes to rest.
    """

    __slots__ = ("_marks", "_objects")

    def __init__(self) -> None:
        self._marks: dict[object, str] = {}
        self._objects: dict[str, Fields | ScriptBlock] = {}

    def record(self, fields: Fields) -> str:
        """Keeps a hashtable or other record with these fields, and returns its mark."""
        return self._add(tuple((name, value.items, value.ordered) for name, value in fields.items()), fields)

    def block(self, node: ScriptBlock) -> str:
        """Keeps a script block, and returns its mark."""
        return self._add(node.span, node)

    def fields_of(self, text: str) -> Fields | None:
        """Returns the fields of the record whose mark is `text`, or None if it is no record's."""
        content = self._objects.get(text)
        return content if isinstance(content, dict) else None

    def records_in(self, value: Variable) -> list[Fields]:
        """Returns the fields of each hashtable or other record that a value may be."""
        return [fields for text in texts(value) if (fields := self.fields_of(text)) is not None]

    def code_of(self, text: str) -> ScriptBlock | None:
        """Returns the script block whose mark is `text`, or None if it is no block's."""
        content = self._objects.get(text)
        return None if isinstance(content, dict) else content

    def _add(self, key: object, content: Fields | ScriptBlock) -> str:
        """Keeps an object, and returns its mark, which is the same for all objects with this `key`."""
        mark = self._marks.setdefault(key, f"{OBJECT}{len(self._marks)}")
        self._objects[mark] = content
        return mark


def heap_of(analysis: Analysis) -> Heap:
    """Returns the one heap that all PowerShell processes of an analysis share."""
    heap: Heap = analysis.memo.get(Heap) or analysis.memo.setdefault(Heap, Heap())
    return heap


def is_array(value: Variable) -> bool:
    return ARRAY in value.flags or len(value.items) > 1 or not value.ordered


def array(values: Iterable[Variable]) -> Variable:
    """Returns an array of all the items of the values, in a row."""
    values = [value for value in values if value.items]
    items = tuple(item for value in values for item in value.items)
    return EMPTY_ARRAY.extended(Variable(items, all(value.ordered for value in values)))


def unwrapped(value: Variable) -> Variable:
    """Returns a value as it comes out of a pipeline, where a single item is no array."""
    return Variable(value.items, value.ordered) if value.flags else value


def several(texts: Iterable[str]) -> Variable:
    """Returns a value with any number of items in no known order, each of which is one of `texts`."""
    return Variable(tuple((text,) for text in union(texts)), False)


def either(values: Iterable[Variable]) -> Variable:
    """Returns a value that may be any one of the values, or an empty list if there are none."""
    joined = None
    for value in values:
        joined = value if joined is None else joined.join(value)
    return joined or EMPTY_LIST


def texts(value: Variable) -> Values:
    """Returns every text that any item of a value may be."""
    return value.at(None) if value.items else ()


def map_texts(value: Variable, change: Callable[[str], Iterable[str]]) -> Variable:
    """Returns the value with `change` applied to each text of each item. An item left with no text goes."""
    items = [union(new for text in item for new in change(text)) for item in value.items]
    flags = ARRAY if ARRAY in value.flags else ""
    return Variable(tuple(item for item in items if item), value.ordered, flags)


def as_string(value: Variable, separator: str = " ") -> Values:
    """Returns the possible texts of a value as a string. Items in a known order are joined by `separator`."""
    if not value.ordered or len(value.items) <= 1:
        return tuple(UNKNOWN if text.startswith(OBJECT) else text for text in value.at(None))
    joined = value.items[0]
    for item in value.items[1:]:
        joined = concatenate(concatenate(joined, (separator,)), item)
    return joined


def as_stream(value: Variable) -> Stream:
    """Returns the text that a value gives when it is written or piped to a program: a line for each item."""
    if not value.items:
        return EMPTY
    return one_line(as_string(value, "\n")) if value.ordered else some_lines(as_string(value))


def from_stream(text: Stream) -> Variable:
    """Returns a program's output as a value: a string for one line, or else a list of the lines."""
    if text.exact and all("\n" not in whole.removesuffix("\n") for whole in text.texts):
        return scalar(*text.trimmed()) if any(text.texts) else EMPTY_LIST
    if text.exact and len(text.texts) == 1:
        return array(scalar(line) for line in text.texts[0].splitlines())
    return several(text.lines())
