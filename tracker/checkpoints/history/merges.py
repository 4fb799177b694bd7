"""Does the three-way merge, by which an undo takes one change out of a file and keeps the others."""

from __future__ import annotations

import io
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import BinaryIO, NamedTuple

from grammar.errors import RingfenceError
from tracker.base.files import ABSENT, FILE, FOLDER, FileState
from tracker.checkpoints.history.contents import BINARY, NoText, open_text
from tracker.checkpoints.history.line_edits import ADDED, KEPT, line_edits
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.likeness import is_same

IN_THE_SAME_LINES = "the later changes conflict with this undo, in the same lines"
_LF, _CRLF = b"\n", b"\r\n"
_READ_BYTES = 64 * 1024


class Merged(NamedTuple):
    """This is the result of a merge.

    `conflict` is empty, or else says why `state` lacks some of what is ours.
    """

    state: FileState
    conflict: str = ""


class _Hunk(NamedTuple):
    """A hunk is one change to a merge's base: its lines from `start` up to `end` give way to `lines`."""

    start: int
    end: int
    lines: list[bytes]

    def collides_with(self, other: _Hunk) -> bool:
        """Tells whether the two hunks change the same lines of the base.

        Changes to neighbouring lines do not collide. Two insertions at one place do, since they have no
        order.
        """
        if self.start == self.end == other.start == other.end:
            return True
        return self.start < other.end and other.start < self.end


def three_way(path: str, base: FileState, ours: FileState, theirs: FileState) -> Merged:
    """Applies to `ours` what leads from `base` to `theirs`. Where the two conflict, theirs wins."""
    if is_same(base, ours) or is_same(ours, theirs) or not theirs.is_saved:
        return Merged(theirs)
    if is_same(base, theirs) or ours.kind == theirs.kind == FOLDER:
        return Merged(ours)
    if ours.kind == FOLDER and theirs == ABSENT:
        return Merged(theirs)  # A folder is removed only if it is empty.
    if theirs == ABSENT and _differ_only_in_line_ends(path, base, ours):
        return Merged(theirs)
    if not base.kind == ours.kind == theirs.kind == FILE:
        return Merged(theirs, _conflict_of_kinds(base, ours, theirs))

    mode = theirs.mode if ours.mode == base.mode else ours.mode
    if base.copy and base.copy == theirs.copy:
        return Merged(ours._replace(mode=mode))
    if base.copy and base.copy == ours.copy:
        return Merged(theirs._replace(mode=mode))
    try:
        copy, has_conflict = _merged_copy(path, base, ours, theirs)
    except NoText as reason:
        why = "it is binary" if str(reason) == BINARY else reason
        return Merged(theirs, f"it has changed since, and cannot be merged, as {why}")
    except OSError as error:
        raise RingfenceError(f"Nothing was changed, since {path} could not be merged: {error}") from error
    state = FileState(FILE, mode, copy, owner=theirs.owner, attributes=theirs.attributes)
    return Merged(state, IN_THE_SAME_LINES if has_conflict else "")


def _conflict_of_kinds(base: FileState, ours: FileState, theirs: FileState) -> str:
    """Returns the words for an undo's conflict in which not all three versions are plain files.

    `theirs` is from before the change that is undone, `base` is from after it, and `ours` is the present.
    """
    if theirs == ABSENT:
        then = "created"
    elif base == ABSENT:
        then = "deleted"
    else:
        then = "modified"
    if ours == ABSENT:
        since = "deleted"
    elif base == ABSENT:
        since = "made again"
    else:
        since = "changed"
    return f"it was {then} then and {since} since, and the two conflict"


def _merged_copy(path: str, *states: FileState) -> tuple[str, bool]:
    """Merges the `states` base, ours and theirs, and returns the result's name in the store and whether they
    conflict.

    Only the changed lines are kept in memory, unless a conflict may be due to line ends.
    """
    with ExitStack() as stack:
        texts = [stack.enter_context(open_text(path, state)) for state in states]
        hunks, has_conflict = _merged_hunks(*texts)
        if has_conflict and any(_count_line_ends(text)[1] for text in texts):
            texts = _with_one_line_end(*(b"".join(_lines_of(text)) for text in texts))
            hunks, has_conflict = _merged_hunks(*texts)
        merged = stack.enter_context(TemporaryFile())
        merged.writelines(_with_whole_lines(_applied(texts[0], hunks), _usual_line_end(texts[0])))
        merged.seek(0)
        return copies.put(merged), has_conflict


def _text(path: str, state: FileState) -> bytes:
    with open_text(path, state) as text:
        return text.read()


def _differ_only_in_line_ends(path: str, one: FileState, other: FileState) -> bool:
    if not (one.kind == other.kind == FILE and one.mode == other.mode):
        return False
    try:
        return _with_line_ends(_text(path, one), _LF) == _with_line_ends(_text(path, other), _LF)
    except NoText:
        return False


def _with_one_line_end(base: bytes, ours: bytes, theirs: bytes) -> list[BinaryIO]:
    """Returns the three texts of a merge, converted to the kind of line end that the result is to have.

    That kind is merged apart from the lines, since git and editors convert whole files. With `core.autocrlf`,
    as on Windows, a switch to another branch and back is enough for that.
    """
    of_base, of_ours, of_theirs = (_usual_line_end(io.BytesIO(text)) for text in (base, ours, theirs))
    ending = of_theirs if of_ours == of_base else of_ours
    if of_ours != ending:
        ours = _with_line_ends(ours, ending)
    if of_theirs != ending:
        theirs = _with_line_ends(theirs, ending)
    return [io.BytesIO(text) for text in (_with_line_ends(base, ending), ours, theirs)]


def _usual_line_end(text: BinaryIO) -> bytes:
    in_all, with_return = _count_line_ends(text)
    return _CRLF if 2 * with_return > in_all else _LF


def _count_line_ends(text: BinaryIO) -> tuple[int, int]:
    """Returns how many line ends the text has in all, and how many of them are CRLF."""
    text.seek(0)
    in_all = with_return = 0
    while chunk := text.read(_READ_BYTES) + text.readline():
        in_all += chunk.count(_LF)
        with_return += chunk.count(_CRLF)
    return in_all, with_return


def _lines_of(text: BinaryIO) -> Iterator[bytes]:
    text.seek(0)
    while lines := text.readlines(_READ_BYTES):
        yield from lines


def _with_line_ends(text: bytes, ending: bytes) -> bytes:
    return text.replace(_CRLF, _LF).replace(_LF, ending)


def _merged_hunks(base: BinaryIO, ours: BinaryIO, theirs: BinaryIO) -> tuple[list[_Hunk], bool]:
    """Returns the changes of both sides in their order, and whether a change of ours had to give way."""
    their_hunks = list(_hunks(base, theirs))
    hunks = []
    has_conflict = False
    for hunk in _hunks(base, ours):
        first = bisect_left(their_hunks, hunk.start, key=lambda other: other.end)
        last = bisect_right(their_hunks, hunk.end, key=lambda other: other.start)
        colliding = [other for other in their_hunks[first:last] if hunk.collides_with(other)]
        if not colliding:
            hunks.append(hunk)
        elif not _is_agreed(hunk, colliding):
            has_conflict = True
    return sorted([*their_hunks, *hunks], key=lambda hunk: (hunk.start, hunk.end)), has_conflict


def _applied(base: BinaryIO, hunks: list[_Hunk]) -> Iterator[bytes]:
    """Yields the lines of `base` with the hunks applied. They must be sorted, and must not overlap."""
    lines = _lines_of(base)
    position = 0
    for hunk in hunks:
        yield from islice(lines, hunk.start - position)
        yield from hunk.lines
        for _ in range(hunk.start, hunk.end):
            next(lines)
        position = hunk.end
    yield from lines


def _with_whole_lines(lines: Iterator[bytes], ending: bytes) -> Iterator[bytes]:
    """Yields the lines, with `ending` put in wherever one that has no line end is followed by another.

    A line that had none, since it was the last, may no longer be the last after a merge.
    """
    lacks_line_end = False
    for line in lines:
        yield ending + line if lacks_line_end else line
        lacks_line_end = not line.endswith(_LF)


def _is_agreed(ours: _Hunk, colliding: list[_Hunk]) -> bool:
    """Tells whether theirs does all that our hunk does: the same, or the removal of those lines and more."""
    theirs = colliding[0]
    removes_too = (
        not ours.lines and not theirs.lines and theirs.start <= ours.start and ours.end <= theirs.end
    )
    return len(colliding) == 1 and (theirs == ours or removes_too)


def _hunks(base: BinaryIO, other: BinaryIO) -> Iterator[_Hunk]:
    """Yields the changes that lead from `base` to `other`.

    Where as many lines come as go, each is a hunk of its own, so that a conflict takes no more with it.
    """
    start = end = 0
    added: list[bytes] = []
    # An empty run of kept lines at the end closes the last hunk.
    for sign, lines in chain(line_edits(base, other), [(KEPT, [])]):
        if sign == ADDED:
            added += lines
        elif sign != KEPT:
            end += len(lines)
        else:
            if added and len(added) == end - start:
                yield from (_Hunk(index, index + 1, [line]) for index, line in enumerate(added, start))
            elif added or end > start:
                yield _Hunk(start, end, added)
            start = end = end + len(lines)
            added = []
