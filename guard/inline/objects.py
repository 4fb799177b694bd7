"""Describes what is known of a value in inline code.

A `Value` is a tuple of *options*, which are all that it may be. Each is a text, a number, None, a `Thing` or
an `Items`. Marks in a text stand for its unknown parts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import product

from guard.analysis.values import ANYTHING, COMPUTED, FETCHED, INHERITED, NAME, UNKNOWN, Values, is_known

Value = tuple[object, ...]

# The analysis has lost track of such a value: it may be anything that the code computes.
LOST: Values = (COMPUTED,)
# This is any number, which in a path is a plain name.
NUMBER: Values = (NAME,)

# These are the kinds of Thing, each with what its text is.
LIBRARY = "library"  # a dotted name
PATH = "path"  # the path
PARENTS = "parents"  # the path that has them
FILE = "file"  # the path that was opened
DATABASE = "database"  # the path or URI that was opened
OUTPUT = "output"  # what a program printed, or a server answered
TEMP_FOLDER = "temporary folder"  # its path
WAY_BACK = "way back"  # the working folder to return to

_MAX_OPTIONS = 64
_MAX_COLUMNS = 12
_MAX_TEXT = 64 * 1024
_LONGEST_START = 256
_AS_COMPUTED = str.maketrans(UNKNOWN + INHERITED, COMPUTED * 2)


class Thing:
    """A thing is an object of a library that is followed, such as a path or an open file.

    Its `kind` says what its `text` means.
    """

    __slots__ = ("kind", "text")

    def __init__(self, kind: str, text: str) -> None:
        self.kind = kind
        self.text = text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Thing) and self.text == other.text and self.kind == other.kind

    def __hash__(self) -> int:
        return hash(self.text)


class Given(str):
    """This text is one of a script file's known arguments.

    Only tests of such values are decided, since what is known of any other is too rough.
    """

    __slots__ = ()


class GivenNumber(int):
    """This number is a switch or a count that follows from a script file's known arguments."""

    __slots__ = ()


class Items:
    """This is a list, a mapping, or the arguments of a call.

    `values` has the items by position, and `named` has them by key. Unless it is `ordered`, each value stands
    for any number of items.
    """

    __slots__ = ("values", "named", "ordered")

    def __init__(
        self, values: list[Value], named: dict[str, Value] | None = None, *, ordered: bool = True
    ) -> None:
        self.values = values
        self.named = {} if named is None else named
        self.ordered = ordered

    def get(self, index: int | None, name: str = "") -> Value:
        """Returns an item by its name, or else by its position. The value is empty if there is none."""
        if name in self.named:
            return self.named[name]
        if index is not None and -len(self.values) <= index < len(self.values):
            return self.values[index]
        return ()

    def at(self, key: Value) -> Value:
        """Returns what the subscript `[key]` may give. A key that is not known may give any item."""
        candidates: list[Value] = []
        for option in key:
            if self.values:
                candidates += [self.get(option)] if isinstance(option, int) and self.ordered else self.values
            elif is_known(name := text_of(option)):
                candidates.append(self.named.get(name) or self.named.get(COMPUTED, ()))
            else:
                candidates += self.named.values()
        return either(candidates) or LOST

    def cost_of(self, key: Value) -> int:
        """Returns roughly how many options `at` has to look at for this key, for the analysis's budget."""
        if self.values:
            is_exact = self.ordered and all(isinstance(option, int) for option in key)
            return 0 if is_exact else len(key) * sum(map(len, self.values))
        return 0 if all(map(is_known, texts(key))) else len(key) * sum(map(len, self.named.values()))

    def members(self) -> list[Value]:
        """Returns what a loop goes over: the items of a list, or the keys of a mapping."""
        return self.values or [(name,) for name in self.named]


class ArgumentList(Items):
    """This list is a script file's arguments, or a slice of them."""

    __slots__ = ()

    def at(self, key: Value) -> Value:
        """Returns what `[key]` may give. Past the end of known arguments, that is known to be empty text."""
        is_past_the_end = self.ordered and all(
            isinstance(index, int) and index >= len(self.values) for index in key
        )
        if is_past_the_end and given_words((self,)) is not None:
            return (Given(""),)
        return super().at(key)


def some(*values: Value) -> Value:
    """Returns a list of unknown length and order, whose items are among `values`."""
    return (Items(list(values), ordered=False),)


def row(*values: Value) -> Value:
    """Returns a list of exactly these values, in this order."""
    return (Items(list(values)),)


def things(kind: str, texts: Iterable[str]) -> Value:
    """Returns a value that may be a thing of this kind with any of these texts."""
    return union([Thing(kind, text) for text in texts])


def texts_of_kind(value: Value, kind: str) -> Values:
    """Returns the text of each option of the value that is a thing of this kind."""
    return tuple(option.text for option in value if isinstance(option, Thing) and option.kind == kind)


def union(options: Iterable[object]) -> Value:
    """Returns a value with each of these options once. Too many are replaced by a few that cover them."""
    distinct = tuple(dict.fromkeys(options))
    if len(distinct) <= _MAX_OPTIONS:
        return distinct
    lists = [option for option in distinct if isinstance(option, Items)]
    plain = _cover([text_of(option) for option in distinct if isinstance(option, str | int)])
    paths = [Thing(PATH, text) for text in _cover(texts_of_kind(distinct, PATH))]
    return tuple(dict.fromkeys([*plain, *paths, *([_merge(lists)] if lists else []), COMPUTED]))


def either(values: Iterable[Value]) -> Value:
    """Returns a value that may be any of these values."""
    return union([option for value in values for option in value])


def text_of(option: object) -> str:
    """Returns what an option turns into when it is put in a string, or the mark for computed text."""
    if isinstance(option, str):
        return option
    if isinstance(option, Thing) and option.kind == PATH:
        return option.text
    return str(option) if isinstance(option, int) and option.bit_length() < 64 else COMPUTED


def texts(value: Value) -> Values:
    """Returns the texts that a value may turn into in a string. The option None gives no text."""
    return tuple(dict.fromkeys([text_of(option) for option in value if option is not None]))


def paths_in(value: Value) -> Values:
    """Returns the paths that an argument may name. A file that is already open, or its number, names none."""
    return tuple(
        text_of(option)
        for option in value
        if not isinstance(option, int | None) and not (isinstance(option, Thing) and option.kind == FILE)
    )


def members_of(value: Value) -> list[Value]:
    """Returns the items of each list in `value`, and each other option as it is."""
    return [
        item for option in value for item in (option.members() if isinstance(option, Items) else [(option,)])
    ]


def combine(function: Callable[..., str], *operands: Values) -> Values:
    """Returns the results of `function` for each way to pick one text of each operand.

    Results that are too long are cut short.
    """
    choices = choose(operands)
    results = dict.fromkeys(_bounded(function(*choice)) for choice in choices)
    # Many texts of several lines are a report being built, whose options would double at each `if`.
    return LOST if len(results) > 8 and all("\n" in text for text in results) else tuple(results)


def choose(operands: Iterable[Values]) -> Iterable[Values]:
    """Returns each way to pick one text of each operand.

    Operands that would make too many are generalised.
    """
    narrowed, count = [], 1
    for operand in operands:
        if count * len(operand) > _MAX_OPTIONS:
            operand = _cover(operand)
            operand = operand if count * len(operand) <= 4 * _MAX_OPTIONS else LOST
        count *= len(operand)
        narrowed.append(operand)
    return product(*narrowed)


def concatenate(parts: Iterable[Values]) -> Values:
    """Returns the texts that joining the parts may give. A part with no text counts as computed."""
    return combine(_glue, *(part or LOST for part in parts))


def as_data(text: str) -> str:
    """Returns text that the code reads in, with its marks for unknown text turned into that for computed.

    What is unknown in it is then the code's business, and not the command's.
    """
    return text if text.isascii() else text.translate(_AS_COMPUTED)


def is_given(value: Value) -> bool:
    """Tells whether every option of a value follows from a script file's known arguments."""
    return bool(value) and all(isinstance(option, Given | GivenNumber) for option in value)


def given_words(value: Value) -> list[object] | None:
    """Returns the items of a list that is a script's known arguments, or a part of them, or else None."""
    items = value[0] if len(value) == 1 else None
    if isinstance(items, ArgumentList) and items.ordered and all(map(is_given, items.values)):
        return [option for item in items.values for option in item]
    return None


def is_download(code: str) -> bool:
    """Tells whether code starts with the mark for text from the network."""
    return code.lstrip().startswith(FETCHED)


def _glue(*parts: str) -> str:
    """Joins texts, and makes one mark of two alike in a row. A text that would be too long is cut short."""
    if sum(map(len, parts)) > _MAX_TEXT:
        return next(part for part in parts if part)[:_LONGEST_START] + COMPUTED
    # A sum that grows in a loop has to come to rest.
    return "".join(parts).replace(COMPUTED * 2, COMPUTED).replace(NAME * 2, NAME)


def _bounded(text: str) -> str:
    """Returns the text, or if that is too long, its start followed by the mark for computed text."""
    return text if len(text) <= _MAX_TEXT else text[:_LONGEST_START] + COMPUTED


def _cover(options: Iterable[str]) -> Values:
    """Returns a few texts that stand for many: the shared start of each group, and then a computed rest.

    Those that may lead out of the working folder are kept apart from the others.
    """
    groups: dict[str, list[str]] = {}
    for text in options:
        if text.startswith(("/", "\\", "..", *ANYTHING)):
            kind = text[0]
        elif text[1:2] == ":":
            kind = "drive"
        else:
            kind = "relative"
        groups.setdefault(kind, []).append(text)
    covers = [group[0] if len(group) == 1 else _shared_start(group) + COMPUTED for group in groups.values()]
    return tuple(dict.fromkeys(covers))


def _shared_start(group: list[str]) -> str:
    """Returns the start that all these texts have in common, up to a limit on its length."""
    first, last = min(group)[:_LONGEST_START], max(group)
    return first[: next((index for index, char in enumerate(first) if char != last[index]), len(first))]


def _merge(lists: list[Items]) -> Items:
    """Returns one list that stands for many.

    Only small ones, such as the rows of a table, keep their items.
    """
    if any(len(items.values) + len(items.named) > _MAX_COLUMNS for items in lists):
        return Items([LOST], ordered=False)
    named: dict[str, list[Value]] = {}
    for items in lists:
        for name, value in items.named.items():
            named.setdefault(name, []).append(value)
    alike = all(items.ordered and len(items.values) == len(lists[0].values) for items in lists)
    if alike:
        values = [_flat(column) for column in zip(*(items.values for items in lists), strict=True)]
    else:
        values = [_flat(value for items in lists for value in items.values) or LOST]
    return Items(values, {name: _flat(column) for name, column in named.items()}, ordered=alike)


def _flat(values: Iterable[Value]) -> Value:
    """Returns the union of the values, with each list among their options turned into computed text.

    Such a list may hold the very lists that are being merged.
    """
    return union([COMPUTED if isinstance(option, Items) else option for value in values for option in value])


def table(entries: dict[str, str]) -> dict[str, str]:
    """Returns a table with one key for each of the names that blanks part in a key of `entries`."""
    return {name: entry for names, entry in entries.items() for name in names.split()}
