"""Finds the versions of files in a JSON record, and tells the intermediate ones from the rest."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

# A `FileState` or a `FileChange`, as a record has it.
Json = dict[str, Any]


def saved_states(value: Any, path: str = "") -> Iterator[tuple[str, Json]]:
    """Yields each file state that has a copy anywhere in a JSON value, with the path that it is under.

    A dump has its database's label in that place. It goes by the shape of a state alone, so a new key or kind
    of record can never be overlooked, which would cost a user their copy.
    """
    if isinstance(value, dict):
        if "kind" in value and "copy" in value:
            yield value.get("database", path), value
            return
        for key, inner in value.items():
            if isinstance(inner, dict | list):
                is_path = os.sep in key and os.path.isabs(key)
                yield from saved_states(inner, key if is_path else path)
    elif isinstance(value, list) and value:
        if isinstance(value[0], str) and os.path.isabs(value[0]):
            path = value[0]
        for inner in value:
            if isinstance(inner, dict | list):
                yield from saved_states(inner, path)


def intermediate_steps(steps: Iterable[Json]) -> dict[int, int]:
    """Returns when each intermediate version in one task's `steps` came about, by the `id` of its JSON
    object.

    A version is intermediate if one change left it and the next one began from it. An undo of the whole task
    needs none of those. Where no time is recorded it is 1, since 0 would mean that it is not intermediate.
    """
    histories: dict[str, list[tuple[int, Json]]] = {}
    times = {}
    for step in steps:
        for change in step.get("databases", ()):
            # The entry's own `databases` has the first dump and the last once more, which keeps those.
            times[id(change["before"])] = times[id(change["after"])] = step.get("ended") or 1
        for path, change in step.get("changes", {}).items():
            for piece in change.get("pieces") or (change,):
                histories.setdefault(path, []).append((piece.get("seen") or step.get("ended") or 1, piece))
            if change.get("pieces"):
                # These repeat the ends of the pieces, which decide.
                times[id(change["before"])] = times[id(change["after"])] = change.get("seen") or 1
    for history in histories.values():
        history.sort(key=lambda seen_and_piece: seen_and_piece[0])
        for (seen, old), (_, new) in pairwise(history):
            if old["after"].get("copy") == new["before"].get("copy") and old.get("by") == new.get("by"):
                times[id(old["after"])] = times[id(new["before"])] = seen
    return times
