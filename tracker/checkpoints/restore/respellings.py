"""Takes back renames by case or Unicode form, where the disk takes both spellings for one name.

All else that a plan does is under the spellings that the disk has now. These renames come last, and each
takes a folder whole, with whatever else is in it by then.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from guard.spellings import Spellings
from tracker.base.files import ABSENT, Blockers, FileState
from tracker.base.paths import is_covered, parent_of
from tracker.base.removals import rename
from tracker.checkpoints.store.changes import FileChange, made_by
from tracker.checkpoints.store.identities import Piece

_DETOUR = ".ringfence-renaming"


class Respelling(NamedTuple):
    """A respelling is a rename by case or Unicode form: the file or folder at `path` is to be called
    `name`.
    """

    path: str
    name: str


def respellings_back(pieces: Iterable[Piece], spellings: Spellings) -> tuple[Respelling, ...]:
    """Returns the renames that reverse those differences, which come oldest first.

    A spelling that they did not bring about is somebody else's, and stays.
    """
    return tuple(
        respelling
        for respelling, given in _renamed(pieces, spellings)
        if os.path.basename(respelling.path) in given
    )


def respelled_since(pieces: Iterable[Piece], spellings: Spellings) -> tuple[Respelling, ...]:
    """Returns the renames that would reverse those differences, had not somebody renamed the file again."""
    return tuple(
        respelling
        for respelling, given in _renamed(pieces, spellings)
        if given[-1] != respelling.name and os.path.basename(respelling.path) not in given
    )


def _renamed(pieces: Iterable[Piece], spellings: Spellings) -> Iterator[tuple[Respelling, list[str]]]:
    """Yields the way back to each first name that is not the present one, and the names given in between."""
    first_names: dict[str, str] = {}
    given: dict[str, list[str]] = {}
    for path, piece in pieces:
        if piece.after == ABSENT:
            first_names.setdefault(spellings.of(path), os.path.basename(path))
        for new in made_by(path, piece):
            first_names.setdefault(spellings.of(new), "")
            given.setdefault(spellings.of(new), []).append(os.path.basename(new))
    for path, name in sorted(first_names.items()):
        if name not in ("", os.path.basename(path)) and path in given and Blockers().look(path) != ABSENT:
            yield Respelling(path, name), given[path]


def respell(respellings: Iterable[Respelling]) -> None:
    """Renames each file or folder to its other spelling, the innermost first."""
    for path, name in sorted(respellings, reverse=True):
        # A folder that the plan has emptied is gone by now.
        if Blockers().look(path) == ABSENT:
            continue
        target = os.path.join(parent_of(path), name)
        if Spellings().of(target) != Spellings().of(path):
            raise FileExistsError(f"{target} has just been made")
        rename(path, target)
        if name not in os.listdir(parent_of(path)):
            # Linux takes the two for links to one file, and then does nothing.
            detour = os.path.join(parent_of(path), f"{name}{_DETOUR}")
            rename(path, detour)
            rename(detour, target)


def as_a_scan_sees(
    changes: dict[str, FileChange], respellings: Iterable[Respelling], staying: Mapping[str, FileState]
) -> dict[str, FileChange]:
    """Returns a plan's changes with each renamed path as one that is deleted, and one that is made.

    `staying` has what is at the renamed paths and below them.
    """
    names = dict(respellings)
    if not names:
        return changes

    def renamed(path: str) -> str:
        if not is_covered(path, names):
            return path
        return os.path.join(renamed(parent_of(path)), names.get(path, os.path.basename(path)))

    seen = {}
    only_renamed = {path: FileChange(state, state, parent_of(path)) for path, state in staying.items()}
    for path, change in (only_renamed | changes).items():
        if not is_covered(path, names):
            seen[path] = change
            continue
        if change.before != ABSENT:
            seen[path] = change._replace(after=ABSENT)
        if change.after != ABSENT:
            seen[renamed(path)] = FileChange(ABSENT, change.after, renamed(change.within))
    return seen
