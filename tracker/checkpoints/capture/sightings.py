"""Records the differences that a scan has found, each with the calls that were open and their ties to it.

A *tie* is what connects a call to a changed path, such as that it names the path. `store/authors.py` lists
them. How a call ends is often learnt later. So nothing is decided here: `steps` puts the evidence together.
"""

from __future__ import annotations

from collections.abc import Container
from itertools import takewhile
from typing import Any, NamedTuple

from guard.analysis.changes import ATTRIBUTES, DELETE
from guard.spellings import PathSet, Spellings, folded
from tracker.base.files import ABSENT
from tracker.base.paths import ancestors, is_within, parent_of
from tracker.checkpoints.capture.generated_files import is_generated
from tracker.checkpoints.capture.tasks import OpenCall
from tracker.checkpoints.scans.differences import REMADE, UNSCANNED, Changes
from tracker.checkpoints.scans.places import AffectedPlace, Area
from tracker.checkpoints.store import authors, between
from tracker.checkpoints.store.changes import CARRIED, FileChange, changes_from_record, changes_to_record
from tracker.checkpoints.store.project import Project


class Presence(NamedTuple):
    """A presence says that one call was open when a difference came about."""

    # The keys of the call and of its task.
    call: str
    task: str
    # What connects the call to the changed paths: one of the ties in `authors`.
    tie: str
    # Whether nobody was waiting for the call at that time.
    was_in_background: bool


class ChangeSighting(NamedTuple):
    """A sighting is a stored group of differences from one scan, which all have the same calls and ties."""

    # The folder of the project whose scan found them.
    project: str
    # The calls that were open, and had a tie to these paths.
    present: tuple[Presence, ...]
    # The differences, by path.
    changes: Changes

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> ChangeSighting:
        present = tuple(Presence(*fields) for fields in record["present"])
        return cls(record["project"], present, changes_from_record(record["changes"]))


def record(
    project: Project, changes: Changes, calls: list[OpenCall], extras: list[AffectedPlace], by_git: set[str]
) -> None:
    """Stores a scan's changes with each task that had a call open which may have made them.

    Changes that no call of this project may have made are stored as made between tasks. `extras` are the
    places that every scan lists, and `by_git` the paths that git has provably written.
    """
    reaches = [_CallReach(call, extras, by_git) for call in calls]
    roots = sorted({call.watch.root for call in calls if call.watch.scopes}, key=len, reverse=True)
    groups: dict[tuple[str, ...], Changes] = {}
    old_spellings = _old_spellings(changes)
    for path, change in changes.items():
        nearest_root = next((root for root in roots if is_within(path, root)), "")
        # Whoever has renamed a file by case has made both halves of that.
        judged = old_spellings.get(path, path)
        ties = tuple(reach.tie_to(judged, changes[judged], nearest_root) for reach in reaches)
        groups.setdefault(ties, {})[path] = change

    unclaimed: Changes = {}
    seen = next(iter(changes.values())).seen
    for number, (ties, group) in enumerate(groups.items()):
        tied = [(call, tie) for call, tie in zip(calls, ties, strict=True) if tie]
        if not any(call.task.project.folder == project.folder for call, _ in tied):
            unclaimed |= {
                path: change for path, change in group.items() if change.by not in (REMADE, UNSCANNED)
            }
        if tied:
            _deliver(f"seen-{seen}-{number}", project, tied, group)
    if unclaimed:
        between.keep(project, str(seen), unclaimed)


def _old_spellings(changes: Changes) -> dict[str, str]:
    """Returns the old path by the new one, for each file that was only respelled, as by a change of case."""
    gone = {folded(path): path for path, change in changes.items() if change.after == ABSENT}
    if not gone:
        return {}
    spellings = Spellings()
    old_by_new = {}
    for path, change in changes.items():
        if change.before == ABSENT:
            old = gone.get(folded(path))
            if old and spellings.of(old) == path:
                old_by_new[path] = old
    return old_by_new


def _deliver(name: str, project: Project, tied: list[tuple[OpenCall, str]], changes: Changes) -> None:
    """Stores the changes as a record of that name in the task of each of the calls.

    `tied` has each call that was open, with what ties it to these changes.
    """
    present = [Presence(call.key, call.task.key, tie, call.watch.background) for call, tie in tied]
    sighting = {"project": project.folder, "present": present, "changes": changes_to_record(changes)}
    for task in {call.task.key: call.task for call, _ in tied}.values():
        for call, _ in tied:
            # When the call is closed, its fate is written to every task that has this note.
            if not task.has_note(fate_note(call.key)):
                task.keep(fate_note(call.key), {})
        task.keep(name, sighting)


def fate_note(call_key: str) -> str:
    """Returns the name of the record from which a task learns how that call ended."""
    return f"fate-{call_key}"


class _CallReach:
    """A call's reach is all that it names or may write to. It tells what ties the call to a change."""

    def __init__(self, call: OpenCall, extras: list[AffectedPlace], by_git: Container[str]) -> None:
        """Sorts the places of the call's forecast by what it does there, for quick look-ups of a changed
        path.

        `extras` are the places that every scan lists, and `by_git` the paths that git has provably written.
        """
        self._watch = watch = call.watch
        self._journal = call.journal()
        self._by_git = by_git if watch.forecast.moves_files else ()
        certain = [place for place in watch.forecast.places if not place.vague]
        writing = [place for place in certain if place.action not in (DELETE, ATTRIBUTES)]
        self._exact = PathSet(place.pattern for place in writing)
        self._given_modes = Area(place for place in certain if place.action == ATTRIBUTES)
        self._edited = PathSet(watch.named)
        self._written = PathSet(watch.written)
        self._deleted = Area(place for place in certain if place.action == DELETE)
        self._covered = Area(writing)
        self._vague = Area(place for place in watch.forecast.places if place.vague)
        self._extras = Area(extras if watch.scopes else ())
        # The folders that it would have to make for what it names.
        self._parent_folders = PathSet(parent_of(place.pattern) for place in writing)

    def tie_to(self, path: str, change: FileChange, nearest_root: str) -> str:
        """Returns what connects the call to the change at this path, as one of the ties in `authors`.

        The recorder's journal counts first, and then the forecast. The result is "" if the call has nothing
        to do with the path, as a file tool has with other files. `nearest_root` is the innermost root of a
        scanned open call that holds the path, or "".
        """
        watch = self._watch
        tie = self._tie_by_forecast(path, change)
        is_scanned = any(is_within(path, scope) for scope in watch.scopes)
        if self._journal:
            if path in self._journal.own:
                return authors.WROTE
            recorder_may_miss_it = (
                watch.forecast.delegates
                or tie in (authors.EDITS, authors.NAMES)
                or not is_scanned
                or change.by == UNSCANNED
            )
            # The recorder has seen another call write there, or would have seen this one do so.
            if path in self._journal.states or not recorder_may_miss_it:
                return authors.CLEARED if tie or is_scanned else ""
        if tie:
            return tie
        if not (is_scanned or path in self._extras or path in self._deleted or path in self._given_modes):
            return ""
        if change.by == CARRIED and watch.background and not (watch.forecast.git or watch.job):
            # A server does not switch branches.
            return authors.CLEARED
        # Where one session works below another's root, as in a worktree, its folder is its own.
        is_elsewhere = nearest_root not in ("", watch.root)
        if watch.forecast.writes_migrations and not is_elsewhere and is_generated(path, change):
            return authors.COVERS
        return authors.OPAQUE if watch.forecast.opaque and not is_elsewhere else authors.UNRELATED

    def _tie_by_forecast(self, path: str, change: FileChange) -> str:
        """Returns the tie that follows from what the call was predicted to do at this path, or "" if none
        does.

        A path that it names exactly gives a stronger tie than one that it covers by a folder or a pattern.
        """
        if path in self._edited:
            return authors.EDITS
        before, after = change.before, change.after
        if path in self._written and path in self._exact:
            # A background call has written here already, so a later write may be a person's.
            has_grown = before.stamp.inode == after.stamp.inode and after.size > before.size
            return authors.APPENDS if has_grown else authors.COVERS
        if path in self._exact or self._came_with_its_folder(path, change):
            return authors.NAMES
        if before.kind == after.kind and before.mode != after.mode and path in self._given_modes:
            # A new mode is all that `chmod` can answer for.
            return authors.COVERS if before.copy == after.copy else authors.OPAQUE
        if before != ABSENT and path in self._deleted:
            if after.kind != before.kind:
                return authors.NAMES
            if after.stamp.inode != before.stamp.inode:
                return authors.COVERS
        if path in self._by_git or (
            after != ABSENT and (path in self._covered or path in self._parent_folders)
        ):
            return authors.COVERS
        return authors.OPAQUE if path in self._vague or path in self._covered else ""

    def _came_with_its_folder(self, path: str, change: FileChange) -> bool:
        """Tells whether the file is in a folder that the call names whole, and that is new with it."""
        if change.before != ABSENT or path not in self._covered:
            return False
        new_folders = takewhile(lambda folder: folder != change.within, ancestors(path))
        return any(folder in self._exact for folder in new_folders)
