"""Adds up the differences that were recorded at each path."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import dropwhile, pairwise
from typing import NamedTuple

from tracker.base.files import ABSENT, FILE, LINK, UNKNOWN, FileState
from tracker.base.paths import is_within, parent_of
from tracker.checkpoints.store import authors
from tracker.checkpoints.store.changes import CARRIED, FileChange
from tracker.checkpoints.store.likeness import is_same
from tracker.checkpoints.store.results import Result

# The differences at one path, oldest first.
History = list[FileChange]

_SUREST_FIRST = authors.AGENT, authors.LIKELY, authors.UNKNOWN_AUTHOR, authors.SOMEONE_ELSE


class NetChanges(NamedTuple):
    """These are the sums of a task's steps. The fields are those of a `LogEntry`."""

    changes: dict[str, FileChange]
    carried: dict[str, FileChange]
    overwritten: list[tuple[str, FileState]]


def pieces_in(steps: Iterable[Result]) -> Iterator[tuple[str, FileChange]]:
    """Yields each difference with its path. One of an earlier release counts as seen when its step ended."""
    for step in steps:
        for path, change in step.changes.items():
            for piece in change.pieces or (change,):
                yield path, piece if piece.seen else piece._replace(seen=step.ended)


def histories_of(pieces: Iterable[tuple[str, FileChange]]) -> dict[str, History]:
    """Groups the differences by path, oldest first. Of two that tell of the same write, it keeps one.

    A path that is first seen after something was created below it is known to have been absent before.
    """
    histories: dict[str, History] = {}
    # A new folder has no difference of its own while a file in it has one. So each is noted here, with
    # the time when it was made and the folder above it that was there before.
    made: dict[str, tuple[int, str]] = {}
    for path, piece in sorted(pieces, key=lambda path_and_piece: path_and_piece[1].seen):
        if path not in histories:
            if path in made:
                made_at, within = made[path]
                if made_at < piece.seen:
                    piece = piece._replace(before=ABSENT, within=within)
            histories[path] = [piece]
        elif not _overlap(histories[path][-1], piece):
            histories[path].append(piece)
        elif piece.before.stamp.modified < histories[path][-1].before.stamp.modified:
            histories[path][-1] = piece
        if piece.before == ABSENT:
            folder = parent_of(path)
            while folder not in made and folder != piece.within and is_within(folder, piece.within):
                made[folder] = piece.seen, piece.within
                folder = parent_of(folder)
    return histories


def _overlap(earlier: FileChange, later: FileChange) -> bool:
    """Tells whether the two tell of the same write, so that the one which starts first says it all.

    After a hook was killed, the next scan finds the same difference again. And the recorder gives each of
    two calls that ran side by side the state from its own first touch.
    """
    if not is_same(earlier.after, later.after):
        return False
    are_recorded = all(
        any(suspect.tie == authors.WROTE for suspect in piece.evidence) for piece in (earlier, later)
    )
    return are_recorded or is_same(earlier.before, later.before)


def sum_of(history: History) -> FileChange:
    """Adds up the differences at one path to one change from the first state to the last.

    It has the evidence of the piece that is most surely the agent's. It is `mixed` if it may also hold
    someone else's work.
    """
    if len(history) == 1:
        return history[0]
    first, last = history[0], history[-1]
    own = [piece for piece in history if piece.by != CARRIED] or history
    surest = min(own, key=lambda piece: (_SUREST_FIRST.index(piece.author), not piece.is_edit))
    has_gap = any(new.is_edit and not is_same(old.after, new.before) for old, new in pairwise(history))
    has_stranger = any(piece.may_be_committed != surest.may_be_committed for piece in own)
    return FileChange(
        first.before,
        last.after,
        first.within,
        by=surest.by,
        mixed=has_gap or has_stranger or any(piece.mixed for piece in own),
        unforeseen=all(piece.unforeseen for piece in own),
        evidence=surest.evidence,
        seen=last.seen,
        moved_to=last.moved_to,
    )


def sums_with_pieces(pieces: Iterable[tuple[str, FileChange]]) -> dict[str, FileChange]:
    """Returns one change for each path, from which its differences can be had again."""
    return {
        path: history[0] if len(history) == 1 else sum_of(history)._replace(pieces=tuple(history))
        for path, history in histories_of(pieces).items()
    }


def merged(steps: Iterable[Result]) -> NetChanges:
    """Adds up a task's steps: each path's first state and its last, where those differ.

    What git first brought in from other commits is kept apart, and so are others' versions that the task
    overwrote.
    """
    net = NetChanges({}, {}, [])
    for path, history in sorted(histories_of(pieces_in(steps)).items()):
        first, last = history[0], history[-1]
        own = list(dropwhile(lambda piece: piece.by == CARRIED, history))
        if own:
            _add_task_change(path, own, net)
        if first.by == CARRIED and (path in net.changes or not is_same(first.before, last.after)):
            net.carried[path] = first._replace(after=last.after)
    return net


def _add_task_change(path: str, history: History, net: NetChanges) -> None:
    """Adds the sum of the task's differences at one path to `net`, with others' versions that it overwrote.

    If the file ends as it began, nothing is added, unless what may be somebody's edit was wiped out in
    between.
    """
    change = sum_of(history)
    foreign = _foreign_versions(history)
    if change.before != UNKNOWN and is_same(change.before, change.after):
        unknown = [piece.after for piece in history if piece.author == authors.UNKNOWN_AUTHOR]
        wiped = [
            state
            for state in (*unknown, *foreign)
            if state.kind in (FILE, LINK) and not is_same(state, change.after)
        ]
        if not wiped:
            return
        # All that the task has done to the file, in the end, is to wipe out what may be somebody's edit.
        change = change._replace(before=wiped[-1])
        foreign = [state for state in foreign if state in wiped[:-1]]
    net.changes[path] = change
    net.overwritten.extend((path, state) for state in foreign)


def _foreign_versions(history: History) -> list[FileState]:
    """Returns the saved versions that someone else wrote between two differences at a path.

    Such a version is what a call found in the file, though the call before it had left something else.
    """
    return [
        new.before
        for old, new in pairwise(history)
        if new.by != CARRIED and new.before.kind in (FILE, LINK) and new.before.is_saved
        if not is_same(old.after, new.before) and not is_same(history[0].before, new.before)
    ]
