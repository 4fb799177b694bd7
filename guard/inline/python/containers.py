"""Follows the methods of lists, sets and dicts, and the built-in functions that rearrange them."""

from __future__ import annotations

from guard.analysis.values import COMPUTED, is_known
from guard.inline.objects import (
    FILE,
    LIBRARY,
    LOST,
    NUMBER,
    OUTPUT,
    Items,
    Thing,
    Value,
    either,
    row,
    some,
    texts,
)
from guard.inline.process import InlineProcess

_REORDERING = frozenset(("sort", "reverse", "remove", "discard", "clear"))
_SUBSETS = frozenset(("copy", "difference", "intersection"))


def listed(process: InlineProcess, value: Value) -> Items:
    """Returns what a loop over `value` gets, as a new list. A file or a program's output gives its lines."""
    possible: list[Value] = []
    for option in value:
        if isinstance(option, Items):
            possible += option.members()
        elif isinstance(option, Thing) and option.kind in (FILE, OUTPUT):
            possible.append(lines_of(process.content(option.text) if option.kind == FILE else (option.text,)))
        elif option is not None:
            possible.append(LOST)
    process.call.analysis.spend(len(possible) // 8)
    return Items(possible, ordered=len(value) == 1 and isinstance(value[0], Items) and value[0].ordered)


def lines_of(contents: tuple[str, ...]) -> Value:
    """Returns a value that may be any line of these texts, with its line end."""
    return either(tuple(text.splitlines(keepends=True)) for text in contents) or LOST


def call_method(process: InlineProcess, items: Items, method: str, arguments: Items) -> Value | None:
    """Follows a method of a list, a set or a dict, and returns its value, or None if it is not followed.

    A list that is changed no longer has a known order.
    """
    first = arguments.get(0)
    is_cheap = method in ("append", "add", "get", "setdefault")
    process.call.analysis.spend(0 if is_cheap else (len(items.values) + len(items.named)) // 32)
    if method in ("append", "add", "appendleft", "insert", "extend"):
        added = listed(process, first).values if method == "extend" else [arguments.get(-1)]
        position = (
            0 if method == "appendleft" or (method == "insert" and first == (0,)) else len(items.values)
        )
        items.values[position:position] = added
        items.ordered = False
    elif method == "update":
        update(process, items, arguments)
    elif method in _REORDERING:
        items.ordered = False
    elif method in ("pop", "popleft") and items.values:
        items.ordered = False
        return either(items.values)
    elif method in ("get", "pop", "setdefault"):
        process.call.analysis.spend(items.cost_of(first) // 32)
        is_there = all(key in items.named for key in texts(first))
        possible = either([items.at(first), () if is_there else arguments.get(1)])
        for key in texts(first) if method == "setdefault" else ():
            items.named[key if is_known(key) else COMPUTED] = possible
        return possible
    elif method == "keys":
        return (Items([(key,) for key in items.named], ordered=items.ordered),)
    elif method == "values":
        return (Items(list(items.named.values()), ordered=items.ordered),)
    elif method == "items":
        return (Items([row((key,), value) for key, value in items.named.items()], ordered=items.ordered),)
    elif method in _SUBSETS:
        return (Items(items.values[:], dict(items.named), ordered=items.ordered and method == "copy"),)
    else:
        return None
    return (None,)


def update(process: InlineProcess, items: Items, arguments: Items) -> None:
    """Adds the arguments to `items`, as `dict.update` or `set.update` does. A key keeps its old value too."""
    pairs = list(arguments.named.items())
    for option in arguments.get(0):
        if not isinstance(option, Items):
            pairs.append((COMPUTED, LOST))
        elif items.values:
            items.values += option.values
        else:
            pairs += option.named.items()
            for pair in (listed(process, value) for value in option.values):
                pairs += [(key, pair.at((1,))) for key in texts(pair.at((0,)))]
    process.call.analysis.spend(len(pairs) // 16)
    for key, value in pairs:
        items.named[key] = either([items.named.get(key, ()), value])


def call_built_in(process: InlineProcess, name: str, arguments: Items) -> Value | None:
    """Returns the value of a function that makes or rearranges lists, or None if it is not followed."""
    if name in ("dict", "collections.OrderedDict"):
        mapping = Items([])
        update(process, mapping, arguments)
        return (mapping,)
    if name == "range":
        return some(NUMBER)
    if name in ("list", "tuple", "iter"):
        return (listed(process, arguments.get(0)),) if arguments.values else row()
    if name in (
        "sorted",
        "reversed",
        "set",
        "frozenset",
        "collections.deque",
        "tqdm.tqdm",
        "itertools.islice",
    ):
        return some(*listed(process, arguments.get(0)).values)
    if name == "filter":
        return some(*listed(process, arguments.get(1)).values)
    if name == "itertools.chain":
        return some(*(item for value in arguments.values for item in listed(process, value).values))
    if name in ("next", "min", "max", "random.choice"):
        others = [*arguments.values[1:], arguments.get(None, "default")]
        return either([*listed(process, arguments.get(0)).values, *others]) or LOST
    if name == "enumerate":
        source = listed(process, arguments.get(0))
        return (Items([row(NUMBER, item) for item in source.values], ordered=source.ordered),)
    if name == "zip":
        columns = [listed(process, value) for value in arguments.values]
        if all(column.ordered for column in columns):
            return row(*(row(*cells) for cells in zip(*(column.values for column in columns), strict=False)))
        return some(row(*(either(column.values) or LOST for column in columns)))
    return None


def is_environment(option: object) -> bool:
    return option == Thing(LIBRARY, "os.environ")
