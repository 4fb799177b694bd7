"""`ringfence doctor --verify`: reads the store through, and names what damage touches."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from tracker.base.paths import shown
from tracker.checkpoints import Damage, verify
from tracker.gate.messages import first_few

_STEP_BYTES = 2**20


def damage_in_store() -> list[Damage]:
    """Reads every saved copy, with a progress bar, and returns what the damaged ones belong to."""
    return verify(_progress_bar)


def is_lasting(damage: list[Damage]) -> bool:
    """Tells whether any of the damage is to a version that cannot be saved again."""
    return not all(item.is_mended for item in damage)


def damage_documents(damage: list[Damage]) -> list[dict[str, Any]]:
    return [
        {"project": item.project, "entry": item.entry, "paths": item.paths, "mended": item.is_mended}
        for item in damage
    ]


def damage_lines(damage: list[Damage]) -> Iterator[str]:
    """Yields the lines of `doctor --verify`: which files of which entries have a damaged copy, or that none
    has.
    """
    if not damage:
        yield "Store: every copy is sound."
        return
    yield "Store: some copies are damaged or missing."
    for item in damage:
        names = first_few([shown(path, item.project) for path in item.paths], 10)
        if item.is_mended:
            yield f"  In {item.project}, an agent's next command saves this again: {names}"
        else:
            where = "changes that are in no entry" if item.entry is None else f"entry {item.entry}"
            yield f"  In {item.project}, {where}: {names}"
    if is_lasting(damage):
        yield "    Next: Those versions cannot come back. `ringfence undo --partial N` restores the rest."


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[int], object]]:
    """Shows a bar for `total` bytes if there is a terminal, and gives the function that moves it on."""
    is_hidden = not sys.stderr.isatty()
    with click.progressbar(
        length=total,
        label="Reading the store",
        file=sys.stderr,
        hidden=is_hidden,
        update_min_steps=_STEP_BYTES,
    ) as bar:
        yield bar.update
