"""Compares two surveys, and says what has changed between them."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Container, Iterable
from contextlib import suppress
from functools import cache

from guard.spellings import PathSet
from tracker.base.database_files import database_of
from tracker.base.files import ABSENT, FILE, FOLDER, UNKNOWN, FileState, look
from tracker.base.paths import is_covered, is_hosts, parent_of
from tracker.checkpoints.repository.notes import RepositoryNote
from tracker.checkpoints.scans import scan
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.scans.survey import Survey
from tracker.checkpoints.store.changes import FileChange, identity_of, lost_among
from tracker.checkpoints.store.likeness import is_same, is_saved_database
from tracker.checkpoints.store.reading import ends_of, is_database

# In the place of `by`, these stand for a difference that a step keeps only by its path. See `Result`.
REMADE = "remade"
UNSCANNED = "unscanned"

Changes = dict[str, FileChange]


def differences(earlier: Survey, now: Survey, paths: Collection[str], named: Container[str]) -> Changes:
    """Returns how each of the `paths` has changed from the survey `earlier` to the survey `now`.

    A path that either survey did not look at is left out. The `named` ones, which a call has named, count
    even where others would be noise.
    """
    pairs = {}
    for path in sorted(paths):
        before, after = earlier.state_at(path), now.state_at(path)
        if before is not None and after is not None:
            pairs[path] = before, after
    nearest_folder = cache(earlier.nearest_folder)
    changes = {
        path: FileChange(before, after, nearest_folder(parent_of(path)), seen=now.time)
        for path, (before, after) in pairs.items()
        if is_change(path, before, after, now.coverage.root, is_named=path in named)
        if not is_companion(path, earlier.state_at)
    }
    if earlier.exteriors is not now.exteriors:  # Only a scan of whole folders makes new ones.
        changes = _with_unread_folders(changes, earlier, now)
    return without_implied_folders(changes, named)


def is_change(path: str, before: FileState, after: FileState, root: str, *, is_named: bool) -> bool:
    """Tells whether going from `before` to `after` is a change worth recording.

    It is none if the content is the same, or if an unsaved file has lost nothing. In a host's own folder only
    a deletion counts, unless a call has named the path.
    """
    if before == after or (is_same(before, after) and before != UNKNOWN):
        return False
    if _has_lost_nothing(path, before, after, is_named):
        return False
    # Parked handoffs lie in the host's folder. An agent may delete one, but it is we who write them.
    return is_named or after == ABSENT or not is_hosts(path, root)


def is_companion(path: str, state_before: Callable[[str], FileState | None]) -> bool:
    """Tells whether the file is a database's journal or the like, whose content the database's copy has.

    `state_before` gives a path's earlier state, since the database itself may be gone by now.
    """
    if not (database := database_of(path)):
        return False
    before = state_before(database)
    was_in_use = before is not None and before.has_companion and is_saved_database(before.copy)
    return was_in_use or is_database(database)


def _has_lost_nothing(path: str, before: FileState, after: FileState, is_named: bool) -> bool:
    """Tells whether a file with no copy still has its old content, going by a checksum of its two ends.

    It may have grown, unless a call has named it: a large log that grows all the time is no loss in every
    call.
    """
    if before.copy or not before.kind == after.kind == FILE or before.mode != after.mode:
        return False
    is_same_file = (before.stamp.inode, before.stamp.wal) == (after.stamp.inode, after.stamp.wal)
    has_grown = after.size > before.size and not is_named
    is_alike = has_grown or identity_of(before) == identity_of(after)
    return is_same_file and is_alike and bool(before.ends) and ends_of(path, before.size) == before.ends


def without_implied_folders(changes: Changes, named: Container[str]) -> Changes:
    """Returns the changes without those of new folders that another change inside them implies.

    An undo removes a new folder with the last file in it, so it needs no change of its own. It keeps one if
    it is `named`, or takes the place of another spelling of its name.
    """
    gone = PathSet(path for path, change in changes.items() if change.after == ABSENT)
    parents = {
        parent_of(change.moved_to or path) for path, change in changes.items() if change.by != UNSCANNED
    }
    return {
        path: change
        for path, change in changes.items()
        if path not in parents or path in named or change.before != ABSENT or path in gone
    }


def with_stand_ins(changes: Changes, notes: Iterable[RepositoryNote], coverage: Coverage) -> Changes:
    """Returns the changes with each unsaved earlier version replaced by git's, where the `notes` know one.

    What git does not have is lost. If that is a build's output, its change is marked REMADE.
    """
    changes = dict(changes)
    for note in notes:
        unsaved = {path: change.before for path, change in changes.items() if not change.before.is_saved}
        if unsaved:
            for path, state in note.with_copies(unsaved).items():
                changes[path] = changes[path]._replace(before=state)
    if lost := lost_among(changes):
        changes |= {path: changes[path]._replace(by=REMADE) for path in coverage.output_among(lost)}
    return changes


def _with_unread_folders(changes: Changes, earlier: Survey, now: Survey) -> Changes:
    """Returns the changes, corrected for the folders whose content one of the two scans did not read.

    What lies in such a folder that was only moved is left out, since the move explains it.
    """
    was_left_out = earlier.left_out()
    gone = [folder for folder in was_left_out if folder in changes and changes[folder].after.kind != FOLDER]
    moves = _moves_among(gone, changes, earlier)
    for folder in gone:
        change = changes[folder]
        if folder in moves:
            changes[folder] = change._replace(moved_to=moves[folder], within=changes[moves[folder]].within)
        elif was_left_out[folder] != scan.REMADE:
            changes[folder] = change._replace(before=UNKNOWN)
        elif change.after != ABSENT:
            changes[folder] = change._replace(before=ABSENT)
        else:
            had_packages = folder in earlier.exteriors and earlier.exteriors[folder].packages
            changes[folder] = change._replace(by=UNSCANNED if had_packages else REMADE)
    _mark_unscanned(changes, earlier, now)
    if not moves:
        return changes
    targets = set(moves.values())
    return {path: change for path, change in changes.items() if not is_covered(path, targets)}


def _mark_unscanned(changes: Changes, earlier: Survey, now: Survey) -> None:
    """Marks in `changes` the unread folders that are new, or that have other packages, as UNSCANNED.

    A new folder that has no packages and lies past no limit, such as a cache, loses its change.
    """
    for folder, reason in now.left_out().items():
        packages = now.exteriors[folder].packages if folder in now.exteriors else 0
        if folder in changes and changes[folder].before == ABSENT:
            if packages or reason in (scan.LATE, scan.TOO_MANY):
                changes[folder] = changes[folder]._replace(by=UNSCANNED)
            else:
                del changes[folder]
        elif packages and folder in earlier.exteriors and earlier.exteriors[folder].packages != packages:
            state = look(folder)
            changes[folder] = FileChange(state, state, parent_of(folder), UNSCANNED, seen=now.time)


def _moves_among(gone: list[str], changes: Changes, earlier: Survey) -> dict[str, str]:
    """Returns the new path of each `gone` folder that was only moved: a new one has its inode and time."""
    sources = {
        (exterior.inode, exterior.modified): folder
        for folder in gone
        if (exterior := earlier.exteriors.get(folder))
    }
    if not sources:
        return {}
    moves = {}
    for path, change in changes.items():
        if change.before == ABSENT and change.after.kind == FOLDER:
            with suppress(OSError):
                status = os.lstat(path)
                if source := sources.get((status.st_ino, status.st_mtime_ns)):
                    moves[source] = path
    return moves
