"""Pairs the files that were deleted with those that were created, where one was moved to the other.

The log has a move as those two changes. The cheap signs come first: the name, the stamp and the digest. Only
what they leave is read, each file once, so the time grows with the number of files and not with their pairs.
"""

from __future__ import annotations

import os
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterator

from guard.spellings import folded
from tracker.base.files import ABSENT, FILE, FOLDER, LINK, FileState
from tracker.checkpoints.history.contents import NoText, is_in_git_folder, open_text
from tracker.checkpoints.store.blobs import with_copies
from tracker.checkpoints.store.changes import FileChange, identity_of

States = dict[str, FileState]
# A sign returns a key that two versions share if they are one file, or None if it cannot tell.
Sign = Callable[[str, FileState], Hashable | None]

# As in git, a file that was moved and edited still has half of its content.
_LEAST_SHARE = 0.5
_COMPARED_BYTES = 256 * 1024
# A line that more of the deleted files have, such as a licence's, does not tell which of them was moved.
_MOST_HOLDERS = 8
_MOST_CANDIDATES = 4


def renames_in(
    changes: dict[str, FileChange], on_progress: Callable[[], None] = lambda: None
) -> dict[str, str]:
    """Returns the old path of each file or link that was moved, by its new path.

    `on_progress` is called before each file is read, and may raise to end the search.
    """
    gone = {
        path: change.before
        for path, change in changes.items()
        if _has_file_only_in(path, change.before, change.after)
    }
    new = {
        path: change.after
        for path, change in changes.items()
        if _has_file_only_in(path, change.after, change.before)
    }
    renames: dict[str, str] = {}
    for sign in (_spelling, _stamp):
        renames |= _take_pairs(gone, new, sign)
    gone, new = _of_like_size(gone, new), _of_like_size(new, gone)
    if gone and new:
        gone, new = with_copies(gone), with_copies(new)
        for sign in (_content_and_name, _content):
            renames |= _take_pairs(gone, new, sign)
    if gone and new:
        renames |= _edited_pairs(gone, new, on_progress)
    return dict(sorted(renames.items()))


def may_have_renames(changes: dict[str, FileChange]) -> bool:
    """Tells, without reading anything, whether one file has gone and another has come."""
    has_gone = any(_has_file_only_in(path, change.before, change.after) for path, change in changes.items())
    return has_gone and any(
        _has_file_only_in(path, change.after, change.before) for path, change in changes.items()
    )


def joined_renames(changes: dict[str, FileChange], renames: dict[str, str]) -> dict[str, FileChange]:
    """Returns the changes with one for each move. It is at the new path, and starts from the old version."""
    old_paths = set(renames.values())
    joined = {}
    for path, change in changes.items():
        if path in renames:
            joined[path] = change._replace(before=changes[renames[path]].before)
        elif path not in old_paths:
            joined[path] = change
    return joined


def _has_file_only_in(path: str, present: FileState, other: FileState) -> bool:
    """Tells whether the path is a file or link in `present`, one side of its change, and none in the `other`.

    A file in a git folder does not count.
    """
    is_vacant = other == ABSENT or other.kind == FOLDER
    return is_vacant and present.kind in (FILE, LINK) and not is_in_git_folder(path)


def _spelling(path: str, state: FileState) -> Hashable:
    """Returns a key that two paths share if they differ only in spelling, such as by case.

    Where the disk takes both names for one, git can apply nothing but a rename.
    """
    return state.kind, folded(path)


def _stamp(_path: str, state: FileState) -> Hashable | None:
    """Returns the part of the file's `stat` that a move keeps, or None if none was recorded."""
    return identity_of(state) if state.stamp else None


def _content(_path: str, state: FileState) -> Hashable | None:
    """Returns a key that two files share if they have the same content, or None if that is unknown or
    empty.
    """
    name = state.copy or state.blob or state.target
    # One empty file is like any other.
    is_empty = state.kind == FILE and bool(state.stamp) and not state.size
    return (state.kind, name) if name and not is_empty else None


def _content_and_name(path: str, state: FileState) -> Hashable | None:
    """Returns a key that two files share if they have the same content and base name, or None if it is
    unknown.
    """
    name = state.copy or state.blob or state.target
    return (state.kind, name, os.path.basename(path)) if name else None


def _take_pairs(gone: States, new: States, sign: Sign) -> dict[str, str]:
    """Pairs deleted files with new ones for which `sign` gives the same key, and removes them from both
    dicts.

    It returns the old path of each pair by its new path.
    """
    waiting: dict[Hashable, list[str]] = {}
    for path in sorted(gone, reverse=True) if new else ():
        if (key := sign(path, gone[path])) is not None:
            waiting.setdefault(key, []).append(path)
    pairs = {}
    for path in sorted(new) if waiting else ():
        if old_paths := waiting.get(sign(path, new[path])):
            pairs[path] = old_paths.pop()
            del gone[pairs[path]], new[path]
    return pairs


def _of_like_size(states: States, others: States) -> States:
    """Returns the `states` that are worth reading, since one of the `others` has a size that allows a
    move.
    """
    if not all(other.stamp for other in others.values()):
        return states
    sizes = sorted(other.size for other in others.values())
    return {
        path: state
        for path, state in states.items()
        if not state.stamp
        or bisect_left(sizes, state.size * _LEAST_SHARE) < bisect_right(sizes, state.size / _LEAST_SHARE)
    }


def _edited_pairs(gone: States, new: States, on_progress: Callable[[], None]) -> dict[str, str]:
    """Pairs deleted texts with new ones that are mostly the same, and returns each old path by its new path.

    A new text is compared only with the few old ones that share the most rare lines with it, its base name
    counting as a line. The most alike are paired first.
    """
    old_texts = dict(_texts_of(gone, on_progress))
    holders: dict[Hashable, list[str]] = {}
    for path, lines in old_texts.items():
        for key in (os.path.basename(path), *lines):
            holders.setdefault(key, []).append(path)
    scored = []
    for path, lines in _texts_of(new, on_progress) if old_texts else ():
        votes = Counter[str]()
        for key in (os.path.basename(path), *lines):
            if len(paths := holders.get(key, ())) <= _MOST_HOLDERS:
                votes.update(paths)
        for old_path, _ in votes.most_common(_MOST_CANDIDATES):
            share = _shared_part(old_texts[old_path], lines)
            if share >= _LEAST_SHARE:
                scored.append((-share, path, old_path))
    pairs: dict[str, str] = {}
    for _, path, old_path in sorted(scored):
        if path not in pairs and old_path in old_texts:
            pairs[path] = old_path
            del old_texts[old_path]
    return pairs


def _texts_of(states: States, on_progress: Callable[[], None]) -> Iterator[tuple[str, Counter[int]]]:
    """Yields for each text file the bytes that each of its lines takes in all, by the line's hash."""
    for path, state in sorted(states.items()):
        if state.kind != FILE:
            continue
        on_progress()
        try:
            with open_text(path, state) as text:
                start = text.read(_COMPARED_BYTES)
        except NoText:
            continue
        lines = Counter[int]()
        for line in start.splitlines():
            lines[hash(line)] += len(line) + 1
        if lines:
            yield path, lines


def _shared_part(old: Counter[int], new: Counter[int]) -> float:
    """Returns the share of the larger text, from 0 to 1, that both have.

    Each is given as bytes by line hash.
    """
    return (old & new).total() / max(old.total(), new.total())
