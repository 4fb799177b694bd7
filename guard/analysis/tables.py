"""A mapping that is never changed in place, and yet is cheap to extend and to compare with its relatives.

A table is a tuple of dicts, oldest and largest first. Copying one dict for each assignment would make a long
script quadratic.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeAlias, TypeVar

    Item = TypeVar("Item")
    Table: TypeAlias = tuple[dict[str, Item], ...]

_SMALL = 16


def get(table: Table[Item], key: str) -> Item | None:
    for layer in reversed(table):
        if key in layer:
            return layer[key]
    return None


def extend(table: Table[Item], top: dict[str, Item]) -> Table[Item]:
    while table and len(table[-1]) <= max(len(top), _SMALL):
        top = table[-1] | top
        table = table[:-1]
    return (*table, top)


def flatten(table: Table[Item]) -> dict[str, Item]:
    whole: dict[str, Item] = {}
    for layer in table:
        whole |= layer
    return whole


def join(
    left: Table[Item],
    right: Table[Item],
    combine: Callable[[str, Item | None, Item | None], Item | None],
    covered: Table[Item] | None = None,
) -> Table[Item]:
    """`left` with each entry that differs replaced by `combine`'s answer, or `left` itself if none changes.

    If `left` already covers the table `covered`, only the entries in which `right` differs from that count.
    """
    base = left if covered is None else covered
    if base is right:
        return left
    changed = {}
    for key in _differences(base, right):
        ours, theirs = get(left, key), get(right, key)
        if ours is not theirs:
            item = combine(key, ours, theirs)
            if item is not ours and item is not None:
                changed[key] = item
    return extend(left, changed) if changed else left


def _differences(left: Table[Item], right: Table[Item]) -> list[str]:
    shared = 0
    while shared < len(left) and shared < len(right) and left[shared] is right[shared]:
        shared += 1
    ours, theirs = flatten(left[shared:]), flatten(right[shared:])
    return [key for key in ours | theirs if ours.get(key) is not theirs.get(key)]
