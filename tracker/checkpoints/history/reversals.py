"""Works out what one path is to hold once the agent's changes to it are taken back."""

from __future__ import annotations

from typing import NamedTuple

from tracker.base.cloud import download
from tracker.base.files import ABSENT, FileState, is_untouched, look
from tracker.checkpoints.history.contents import MAX_TEXT_BYTES
from tracker.checkpoints.history.merges import three_way
from tracker.checkpoints.store import authors
from tracker.checkpoints.store.blobs import with_copies
from tracker.checkpoints.store.changes import CARRIED, GIT, FileChange
from tracker.checkpoints.store.likeness import is_same, is_still
from tracker.checkpoints.store.net_changes import History
from tracker.checkpoints.store.saver import Saver


class Choices(NamedTuple):
    """Choices are what the user has said of an undo, by options or by answers."""

    # Whether what it did to repositories goes back too, with the files that git brought.
    git: bool = False
    # True refuses a conflict, and False overwrites all later work. None merges, and asks about a conflict.
    merge: bool | None = None
    # Whether it takes what is only likely the agent's, and what is of unknown author.
    likely: bool = True
    unknown: bool = False
    # Whether later work that conflicts with it may go.
    conflicts: bool = True
    # Whether the databases that it wrote to go back too.
    databases: bool = True
    # Whether the later work wins each conflict, so that only the rest of that file goes back.
    spares_later_work: bool = False


class Reversal(NamedTuple):
    """A reversal is what an undo would make of one path, and what that would mean for other work in it."""

    # The state that the path is to have. It is None if nothing is taken back.
    wanted: FileState | None
    # The authors of the changes that are taken back, and of those that stay.
    taken: frozenset[str]
    left: frozenset[str]
    # Whether the file holds other work than what is taken back.
    has_other_work: bool = False
    # Why some of that work would go, if it would.
    conflict: str = ""
    # Whether what git brought conflicts with the undo, so that the file stays as it is.
    is_blocked_by_git: bool = False
    # How far the file goes back before the conflict, if it goes back at all.
    short_of_conflict: FileState | None = None
    # Whether it goes back only to somebody's edit that the task wiped out, which rests on the task's work.
    stops_at_an_edit: bool = False


class _ChangeRun(NamedTuple):
    """A run is some changes that follow one another with nothing in between, and are taken back as one."""

    before: FileState
    after: FileState
    brought: list[tuple[FileState, FileState]]
    # Whether it began with git putting uncommitted work aside, or throwing it away.
    has_lost_work: bool


def reversal_of(path: str, history: History, now: FileState, choices: Choices, saver: Saver) -> Reversal:
    """Returns what the path is to be once those changes in its `history` are undone that `choices` select.

    Other work in the file is kept by a merge, unless `choices` say to overwrite it. `now` is what is at the
    path, as yet with no copy. The `saver` makes one if the merge needs it.
    """
    pieces = [(piece, is_taken_back(piece, now, choices)) for piece in history]
    taken = frozenset(piece.author for piece, is_taken in pieces if is_taken)
    left = frozenset(piece.author for piece, is_taken in pieces if not is_taken and piece.by != CARRIED)
    runs = _runs(pieces, choices)
    if not runs:
        return Reversal(None, taken, left)
    if now.is_in_cloud and not is_untouched(runs[-1].after, now):
        download(path)
        now = look(path)
    is_as_left = runs[-1].after == ABSENT if now == ABSENT else is_still(path, runs[-1].after)
    has_other_work = not is_as_left or len(runs) > 1 or bool(runs[0].brought)
    if not has_other_work or choices.merge is False:
        return Reversal(runs[0].before, taken, left, has_other_work)

    if is_as_left:
        present = runs[-1].after
    elif now.size > MAX_TEXT_BYTES:
        # The saving is for the merge, and a file past that size is not merged.
        present = now
    else:
        present = saver.save(path, now)
    return _merged_back(path, runs, present, taken, left, spares=choices.spares_later_work)


def without_task(path: str, history: History, present: FileState) -> FileState | None:
    """Returns `present` with all of the task's changes merged out of it.

    It returns None if nobody else's work came between those changes, or if the two cannot be told apart.
    """
    runs = _runs([(piece, piece.by != CARRIED) for piece in history], Choices())
    has_pull = any(run.brought for run in runs)
    if len(runs) < 2 and not has_pull:
        return None
    reversal = _merged_back(path, runs, present, frozenset(), frozenset())
    is_clean = reversal.has_other_work and not reversal.conflict
    return reversal.wanted if is_clean else None


def _merged_back(
    path: str,
    runs: list[_ChangeRun],
    present: FileState,
    taken: frozenset[str],
    left: frozenset[str],
    *,
    spares: bool = False,
) -> Reversal:
    """Takes the runs of changes out of the file's `present` version by three-way merges, the latest first.

    In a conflict the undo wins, or the later work if it `spares` that. `taken` and `left` are the authors,
    which are only passed on to the result.
    """
    state, conflict, short_of_conflict = present, "", None
    for run in reversed(runs):
        earlier = _with_what_git_brought(path, run)
        if earlier is None:
            return Reversal(None, frozenset(), left, has_other_work=True, is_blocked_by_git=True)
        base, ours = _with_copy(path, run.after), _with_copy(path, state)
        merged, clash = three_way(path, base, ours, earlier)
        if clash and spares:
            merged, clash = three_way(path, base, earlier, ours).state, ""
        if clash and not conflict:
            conflict = clash
            short_of_conflict = None if is_same(state, present) else state
        state = merged
    if short_of_conflict and is_same(state, present):
        # All that the task has done to the file, in the end, is to wipe out somebody's edit.
        return Reversal(short_of_conflict, taken, left, stops_at_an_edit=True)
    return Reversal(
        state, taken, left, has_other_work=True, conflict=conflict, short_of_conflict=short_of_conflict
    )


def _with_what_git_brought(path: str, run: _ChangeRun) -> FileState | None:
    """Returns what the file would be without the run's own changes, or None if git's work depends on them."""
    state = _with_copy(path, run.before)
    for old, new in run.brought:
        state, conflict = three_way(path, _with_copy(path, old), state, _with_copy(path, new))
        if conflict:
            # A commit still has what git brought, but none has the work that git replaced.
            return _with_copy(path, run.before) if run.has_lost_work else None
    return state


def is_taken_back(piece: FileChange, now: FileState, choices: Choices) -> bool:
    """Tells whether an undo with those choices takes back this difference, by who made it.

    `now` is what is at the path at present.
    """
    if piece.by == CARRIED and not choices.git:
        return False
    if piece.author == authors.UNKNOWN_AUTHOR:
        # To bring back a deleted file harms nobody.
        is_harmless = piece.after == ABSENT == now and piece.before.is_saved and not piece.moved_to
        return choices.unknown or (is_harmless and piece.by != CARRIED)
    return piece.author == authors.AGENT or (piece.author == authors.LIKELY and choices.likely)


def _runs(pieces: list[tuple[FileChange, bool]], choices: Choices) -> list[_ChangeRun]:
    """Groups the differences that are taken back into runs with no gap.

    Each comes with whether it is taken back.

    What git brought on top of a change that is taken back is part of its run, and is applied anew.
    """
    runs: list[_ChangeRun] = []
    is_open = has_stashed = False
    for piece, is_taken in pieces:
        follows = is_open and is_same(runs[-1].after, piece.before)
        is_open = is_taken or (follows and piece.by == CARRIED)
        if not is_open:
            continue
        brought = [] if choices.git else list(piece.brought)
        if not (is_taken or brought or has_stashed):
            # HEAD has not moved, as in a squashed merge. After a stash, it would be the work coming back.
            brought = [(piece.before, piece.after)]
        has_stashed |= piece.by == GIT
        if follows:
            runs[-1] = runs[-1]._replace(after=piece.after, brought=_joined(runs[-1].brought, brought))
        else:
            runs.append(_ChangeRun(piece.before, piece.after, _joined([], brought), piece.by == GIT))
    return runs


def _joined(
    earlier: list[tuple[FileState, FileState]], later: list[tuple[FileState, FileState]]
) -> list[tuple[FileState, FileState]]:
    """Joins two lists of git's moves of a file, each from an old version to a new one.

    Two moves in a row become one, and one that ends where it began is dropped. So a switch to another branch
    and back brings nothing.
    """
    joined = list(earlier)
    for old, new in later:
        if joined and is_same(joined[-1][1], old):
            old = joined.pop()[0]
        if not is_same(old, new):
            joined.append((old, new))
    return joined


def _with_copy(path: str, state: FileState) -> FileState:
    """Returns the state with a copy in the store, which is fetched from git if only git has the content."""
    return with_copies({path: state})[path] if state.blob and not state.copy else state
