"""What is known of a value in inline code: a tuple of options, each a text, number, None, Thing or Items."""

from __future__ import annotations

from itertools import product

from guard.analysis.values import ANYTHING, COMPUTED, FETCHED, INHERITED, NAME, UNKNOWN, Values, is_known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

Value = tuple[object, ...]

LOST: Values = (COMPUTED,)
NUMBER: Values = (NAME,)

# The kinds of Thing, and what the text of each is.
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
    __slots__ = ("kind", "text")

    def __init__(self, kind: str, text: str) -> None:
        self.kind = kind
        self.text = text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Thing) and self.text == other.text and self.kind == other.kind

    def __hash__(self) -> int:
        return hash(self.text)


class Given(str):
    """One of a script file's known arguments. Only tests of those are decided: the rest is too rough."""

    __slots__ = ()


class GivenNumber(int):
    """A switch or a count that follows from them."""

    __slots__ = ()


class Items:
    """A list, a mapping, or the arguments of a call. Unless `ordered`, each value is any number of items."""

    __slots__ = ("values", "named", "ordered")

    def __init__(
        self, values: list[Value], named: dict[str, Value] | None = None, *, ordered: bool = True
    ) -> None:
        self.values = values
        self.named = {} if named is None else named
        self.ordered = ordered

    def get(self, index: int | None, name: str = "") -> Value:
        """An argument by its name or position. It is empty if there is none."""
        if name in self.named:
            return self.named[name]
        return (
            self.values[index] if index is not None and -len(self.values) <= index < len(self.values) else ()
        )

    def at(self, key: Value) -> Value:
        """What a subscript gives."""
        found: list[Value] = []
        for option in key:
            if self.values:
                found += [self.get(option)] if isinstance(option, int) and self.ordered else self.values
            elif is_known(name := text_of(option)):
                found.append(self.named.get(name) or self.named.get(COMPUTED, ()))
            else:
                found += self.named.values()
        return either(found) or LOST

    def cost_of(self, key: Value) -> int:
        """Roughly how many options `at` has to look at."""
        if self.values:
            is_exact = self.ordered and all(isinstance(option, int) for option in key)
            return 0 if is_exact else len(key) * sum(map(len, self.values))
        return 0 if all(map(is_known, texts(key))) else len(key) * sum(map(len, self.named.values()))

    def members(self) -> list[Value]:
        """What a loop goes over."""
        return self.values or [(name,) for name in self.named]


class ArgumentList(Items):
    """A script file's arguments, or a slice of them."""

    __slots__ = ()

    def at(self, key: Value) -> Value:
        is_past_the_end = self.ordered and all(isinstance(at, int) and at >= len(self.values) for at in key)
        return (Given(""),) if is_past_the_end and given_words((self,)) is not None else super().at(key)


def some(*values: Value) -> Value:
    """A list of any length, whose items are among `values`."""
    return (Items(list(values), ordered=False),)


def row(*values: Value) -> Value:
    return (Items(list(values)),)


def things(kind: str, texts: Iterable[str]) -> Value:
    return union([Thing(kind, text) for text in texts])


def texts_of_kind(value: Value, kind: str) -> Values:
    return tuple(option.text for option in value if isinstance(option, Thing) and option.kind == kind)


def union(options: Iterable[object]) -> Value:
    distinct = tuple(dict.fromkeys(options))
    if len(distinct) <= _MAX_OPTIONS:
        return distinct
    lists = [option for option in distinct if isinstance(option, Items)]
    plain = _cover([text_of(option) for option in distinct if isinstance(option, str | int)])
    paths = [Thing(PATH, text) for text in _cover(texts_of_kind(distinct, PATH))]
    return tuple(dict.fromkeys([*plain, *paths, *([_merge(lists)] if lists else []), COMPUTED]))


def either(values: Iterable[Value]) -> Value:
    return union([option for value in values for option in value])


def text_of(option: object) -> str:
    """What an option turns into when it is put in a string."""
    if isinstance(option, str):
        return option
    if isinstance(option, Thing) and option.kind == PATH:
        return option.text
    return str(option) if isinstance(option, int) and option.bit_length() < 64 else COMPUTED


def texts(value: Value) -> Values:
    return tuple(dict.fromkeys([text_of(option) for option in value if option is not None]))


def paths_in(value: Value) -> Values:
    """The paths that an argument may name. A file that is already open, or its number, names none."""
    return tuple(
        text_of(option)
        for option in value
        if not isinstance(option, int | None) and not (isinstance(option, Thing) and option.kind == FILE)
    )


def members_of(value: Value) -> list[Value]:
    """The items of each list in `value`, and each other option as it is."""
    return [
        item for option in value for item in (option.members() if isinstance(option, Items) else [(option,)])
    ]


def combine(function: Callable[..., str], *operands: Values) -> Values:
    """`function` of each choice of operands."""
    choices = choose(operands)
    results = dict.fromkeys(_bounded(function(*choice)) for choice in choices)
    # Many texts of several lines are a report being built, whose options would double at each `if`.
    return LOST if len(results) > 8 and all("\n" in text for text in results) else tuple(results)


def choose(operands: Iterable[Values]) -> Iterable[Values]:
    """Each way to pick one text of each operand. Operands that would make too many are generalised."""
    narrowed, count = [], 1
    for operand in operands:
        if count * len(operand) > _MAX_OPTIONS:
            operand = _cover(operand)
            operand = operand if count * len(operand) <= 4 * _MAX_OPTIONS else LOST
        count *= len(operand)
        narrowed.append(operand)
    return product(*narrowed)


def concatenate(parts: Iterable[Values]) -> Values:
    return combine(_glue, *(part or LOST for part in parts))


def as_data(text: str) -> str:
    """Text that the code reads in. What is unknown in it is the code's business, and not the command's."""
    return text if text.isascii() else text.translate(_AS_COMPUTED)


def is_given(value: Value) -> bool:
    return bool(value) and all(isinstance(option, Given | GivenNumber) for option in value)


def given_words(value: Value) -> list[object] | None:
    """The items of a list that is a script's arguments, or a part of them."""
    items = value[0] if len(value) == 1 else None
    if isinstance(items, ArgumentList) and items.ordered and all(map(is_given, items.values)):
        return [option for each in items.values for option in each]
    return None


def is_download(code: str) -> bool:
    return code.lstrip().startswith(FETCHED)


def _glue(*parts: str) -> str:
    if sum(map(len, parts)) > _MAX_TEXT:
        return next(part for part in parts if part)[:_LONGEST_START] + COMPUTED
    # A sum that grows in a loop has to come to rest.
    return "".join(parts).replace(COMPUTED * 2, COMPUTED).replace(NAME * 2, NAME)


def _bounded(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else text[:_LONGEST_START] + COMPUTED


def _cover(options: Iterable[str]) -> Values:
    """A few texts for many. Those that may lead out of the working folder are kept apart from the rest."""
    groups: dict[str, list[str]] = {}
    for text in options:
        leaves = text.startswith(("/", "\\", "..", *ANYTHING))
        groups.setdefault(text[0] if leaves else ":" * (text[1:2] == ":"), []).append(text)
    covers = [group[0] if len(group) == 1 else _shared_start(group) + COMPUTED for group in groups.values()]
    return tuple(dict.fromkeys(covers))


def _shared_start(group: list[str]) -> str:
    first, last = min(group)[:_LONGEST_START], max(group)
    return first[: next((index for index, char in enumerate(first) if char != last[index]), len(first))]


def _merge(lists: list[Items]) -> Items:
    """One list for many. Only small ones, such as the rows of a table, keep their items."""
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
    return Items(values, {name: _flat(found) for name, found in named.items()}, ordered=alike)


def _flat(values: Iterable[Value]) -> Value:
    """Without the lists in them, which may hold the very lists that are being merged."""
    return union([COMPUTED if isinstance(option, Items) else option for value in values for option in value])


def table(entries: dict[str, str]) -> dict[str, str]:
    """An entry for each of the names in a key."""
    return {name: entry for names, entry in entries.items() for name in names.split()}
