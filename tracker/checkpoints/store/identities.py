"""Joins what the log has under several spellings of one file.

A scan takes each name from its folder's listing, so the log has a rename by case as it has any other: one
path deleted, and one made. But where the disk takes both for one, they have one history, and to remove the
new path would remove the old one too. So whatever puts files back joins them first, under the spelling that
the disk has now.
"""

from __future__ import annotations

from collections.abc import Iterable

from guard.spellings import Spellings
from tracker.base.files import ABSENT, FILE
from tracker.checkpoints.store.changes import FileChange, identity_of
from tracker.checkpoints.store.net_changes import sum_of, sums_with_pieces

# One difference, with the path at which it was recorded.
Piece = tuple[str, FileChange]


def pieces_of(changes: dict[str, FileChange]) -> list[Piece]:
    """Returns the single differences that the changes are made of, each with its path, oldest first."""
    pieces = ((path, piece) for path, change in changes.items() for piece in change.pieces or (change,))
    return in_order(pieces)


def in_order(pieces: Iterable[Piece]) -> list[Piece]:
    """Returns the differences oldest first. Of the two halves of a rename, the deletion comes first."""

    def order(piece: Piece) -> tuple[int, bool]:
        _, change = piece
        return change.seen, change.before == ABSENT

    return sorted(pieces, key=order)


def prefer_earlier_names(pieces: Iterable[Piece], spellings: Spellings) -> None:
    """Makes each file that is gone keep the spelling under which those differences first deleted it.

    It does so by looking the paths up, since `spellings` remembers the first spelling that it is asked about.
    """
    for path, piece in pieces:
        if piece.after == ABSENT:
            spellings.of(path)


def by_identity(changes: dict[str, FileChange], spellings: Spellings) -> dict[str, FileChange]:
    """Returns the changes with those to several spellings of one file joined, under the disk's spelling."""
    respelled = {spellings.of(path) for path in changes if spellings.of(path) != path}
    if not respelled:
        return changes
    joining = {path: change for path, change in changes.items() if spellings.of(path) in respelled}
    rest = {path: change for path, change in changes.items() if path not in joining}
    return rest | sums_with_pieces(joined_pieces(pieces_of(joining), spellings))


def joined_pieces(pieces: list[Piece], spellings: Spellings) -> list[Piece]:
    """Returns the differences under the disk's spellings. The two halves of a rename by case become one."""
    if all(spellings.of(path) == path for path, _ in pieces):
        return pieces
    scans: dict[tuple[str, int], list[Piece]] = {}
    for path, piece in in_order(pieces):
        scans.setdefault((spellings.of(path), piece.seen), []).append((path, _respelled(piece, spellings)))
    return [piece for (path, _), found in scans.items() for piece in _of_one_scan(path, found)]


def _respelled(piece: FileChange, spellings: Spellings) -> FileChange:
    """Returns the difference with the folders that it names spelled as the disk has them."""
    return piece._replace(within=spellings.of(piece.within), moved_to=spellings.of(piece.moved_to))


def _of_one_scan(path: str, found: list[Piece]) -> list[Piece]:
    """Joins the differences that one scan `found` under spellings of `path`, if they are a rename by case.

    If they turn out to be two files, they are returned as they are.
    """
    (old_path, old), (new_path, new) = found[0], found[-1]
    if old_path == new_path:
        # A folder that no scan reads, such as `node_modules`, is recorded as moved.
        return [(path, _unmoved(piece) if piece.moved_to == path else piece) for _, piece in found]
    staying = [piece for _, piece in found if piece.after != ABSENT]
    if len(staying) == 1 and staying[0].before != ABSENT:
        # These are sums, and the file has its first name again. The other is there for a version that it had.
        return [(path, staying[0])]
    if len(found) > 2 or old.after != ABSENT or new.before != ABSENT:
        # Both were there at once, so they are two files after all.
        return found
    joined = sum_of([old, new._replace(before=old.after)])._replace(brought=old.brought + new.brought)
    is_unsaved_file = old.before.kind == FILE and not old.before.is_saved
    if is_unsaved_file and identity_of(old.before) == identity_of(new.after):
        # Only its change time is new, so nothing of it is lost.
        joined = joined._replace(before=new.after._replace(mode=old.before.mode))
    return [(path, joined)]


def _unmoved(piece: FileChange) -> FileChange:
    """Returns the difference of a moved folder as one that changes nothing, since it was only respelled."""
    return piece._replace(after=piece.before, moved_to="")
