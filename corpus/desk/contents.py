"""The text of the simulator's files, which is laid out so that a conflict is a plain fact.

A line is `SLOT WRITER NUMBER`, and no two are alike. Unchanging gaps keep the slots apart, so a three-way
merge conflicts just where two changes touch the same slot.
"""

from __future__ import annotations

import hashlib

# A file's lines. No file is ever empty, so no lines stand for no file.
Content = tuple[str, ...]
ABSENT: Content = ()

EDITABLE_SLOTS = ("one", "two", "three", "four")
GAP = "gap"
# The slot of all appended lines.
END = "end"


def slot_of(line: str) -> str:
    return line.partition(" ")[0]


def by_slot(content: Content) -> dict[str, Content]:
    slots: dict[str, Content] = {}
    for line in content:
        slots[slot_of(line)] = (*slots.get(slot_of(line), ()), line)
    return slots


def with_line(content: Content, line: str) -> Content:
    """The line takes the place of the one in its slot, or is appended if that slot is the end."""
    if slot_of(line) == END:
        return (*content, line)
    return tuple(line if slot_of(old) == slot_of(line) else old for old in content)


def is_well_formed(content: Content) -> bool:
    """A file is well formed if no line is doubled, and its slots are in order."""
    order = [*EDITABLE_SLOTS, END]
    places = [order.index(slot_of(line)) for line in content if slot_of(line) in order]
    return len(set(content)) == len(content) and places == sorted(places)


def text_of(content: Content) -> str:
    return "".join(f"{line}\n" for line in content)


def version_id(content: Content) -> str:
    """The id under which `ringfence log PATH` lists this content."""
    return hashlib.sha256(text_of(content).encode()).hexdigest()[:10]
