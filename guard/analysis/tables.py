"""A table is a mapping that is never changed in place, and yet is cheap to extend and to compare.

It is a tuple of dicts, oldest and largest first. Copying one dict for each assignment would make a long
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
    """Returns the value of a key in the newest layer of the table that has it, or None."""
    for layer in reversed(table):
        if key in layer:
            return layer[key]
    return None


def extend(table: Table[Item], top: dict[str, Item]) -> Table[Item]:
    """Returns the table with `top` as its newest layer.

    Small layers are merged into that, so that few pile up.
    """
    while table and len(table[-1]) <= max(len(top), _SMALL):
        top = table[-1] | top
        table = table[:-1]
    return (*table, top)


def flatten(table: Table[Item]) -> dict[str, Item]:
    """Returns the table's layers as one dict, in which newer values win."""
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
    """Returns `left` with each entry in which `right` differs replaced by `combine`'s answer.

    That is `left` itself if none changes. If `left` already allows for the table `covered`, only the entries
    in which `right` differs from that one count.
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
    """Returns the keys whose values may differ between two tables, without reading the layers that they
    share.
    """
    shared = 0
    while shared < len(left) and shared < len(right) and left[shared] is right[shared]:
        shared += 1
    ours, theirs = flatten(left[shared:]), flatten(right[shared:])
    return [key for key in ours | theirs if ours.get(key) is not theirs.get(key)]
