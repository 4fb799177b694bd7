"""Lists, sets and dicts: their methods, and the built-in functions that rearrange them."""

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

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.inline.process import Process

_REORDERING = frozenset(("sort", "reverse", "remove", "discard", "clear"))
_SUBSETS = frozenset(("copy", "difference", "intersection"))


def listed(process: Process, value: Value) -> Items:
    """What a loop over `value` gets, as a new list."""
    found: list[Value] = []
    for option in value:
        if isinstance(option, Items):
            found += option.members()
        elif isinstance(option, Thing) and option.kind in (FILE, OUTPUT):
            found.append(lines_of(process.content(option.text) if option.kind == FILE else (option.text,)))
        elif option is not None:
            found.append(LOST)
    process.call.analysis.spend(len(found) // 8)
    return Items(found, ordered=len(value) == 1 and isinstance(value[0], Items) and value[0].ordered)


def lines_of(contents: tuple[str, ...]) -> Value:
    return either(tuple(text.splitlines(keepends=True)) for text in contents) or LOST


def call_method(process: Process, items: Items, method: str, arguments: Items) -> Value | None:
    """None if the method is not one that is followed. A list that is changed no longer has a known order."""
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
        found = either([items.at(first), () if is_there else arguments.get(1)])
        for key in texts(first) if method == "setdefault" else ():
            items.named[key if is_known(key) else COMPUTED] = found
        return found
    elif method in ("keys", "values", "items"):
        pairs = items.named.items()
        views = (
            (key,) if method == "keys" else value if method == "values" else row((key,), value)
            for key, value in pairs
        )
        return (Items(list(views), ordered=items.ordered),)
    elif method in _SUBSETS:
        return (Items(items.values[:], dict(items.named), ordered=items.ordered and method == "copy"),)
    else:
        return None
    return (None,)


def update(process: Process, items: Items, arguments: Items) -> None:
    """As `dict.update`, or `set.update`."""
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


def call_built_in(process: Process, name: str, arguments: Items) -> Value | None:
    """None if the function is not one that is followed."""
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
