"""Decides what a task commit takes of the files that the task has moved. To move a file is not to write it.

So content that git did not have under the old name stays out, unless the task has edited the file too. The
commit then has only the rename, as after `git mv`, or nothing at all for a file that was untracked.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from itertools import pairwise

from guard.spellings import PathSet, Spellings
from tracker.base.files import ABSENT
from tracker.base.paths import is_within, parent_of
from tracker.checkpoints.store.identities import in_order, pieces_of
from tracker.checkpoints.store.likeness import is_same
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.moves.journeys import Journey, journeys_in
from tracker.checkpoints.store.net_changes import histories_of, pieces_in
from tracker.git import repositories
from tracker.git.status import committed_states, ignored_among


class MovedFiles:
    """These are the files that one task has moved. Paths in and out are spelled as on the disk."""

    def __init__(self, entry: LogEntry) -> None:
        """Finds in the entry's changes the journey of each file that the task moved: its names and edits in
        order.
        """
        self._entry = entry
        self._spellings = Spellings()
        pieces = in_order(pieces_in(entry.steps)) or pieces_of(entry.changes)
        self._journeys = {
            self._spellings.of(journey.target): journey
            for journey in journeys_in(histories_of(pieces))
            if not journey.is_folder and _is_the_tasks(journey)
        }
        # Where the files are now.
        self.paths = set(self._journeys)
        self.sources = {path: self._spellings.of(journey.source) for path, journey in self._journeys.items()}
        # Where they only were between two moves.
        passed = (path for journey in self._journeys.values() for path in journey.paths[1:-1])
        self.stops = {self._spellings.of(path) for path in passed if not os.path.lexists(path)}
        # The files that the task has not edited, and those that somebody else has edited on their way.
        self.only_moved = {path for path, journey in self._journeys.items() if not _is_edited(journey)}
        self.mixed = {path for path, journey in self._journeys.items() if _has_other_work(journey)}

    def to_commit(self, top: str, paths: set[str], own: Collection[str]) -> tuple[set[str], dict[str, str]]:
        """Decides for the moved files among `paths` what the commit in the work tree `top` takes.

        Returns the files whose present content stays out, and the old name in HEAD for each of those that is
        committed as a bare rename. The `own` files are those that nobody else has changed since the task
        began.
        """
        owners = repositories.Owners()
        journeys = {
            path: self._journeys[path]
            for path in self.paths & paths
            if path in self.only_moved or path not in own
        }
        # These have come with their repository, which has the same names for them as before.
        withheld = {
            path for path, journey in journeys.items() if self._has_moved_whole(top, path, journey.source)
        }
        sources = {
            path: source
            for path, journey in journeys.items()
            if path not in withheld and owners.of(source := self._spellings.of(journey.source)) == top
        }
        head = repositories.head_of(top) if sources else ""
        committed = committed_states(top, head, set(sources.values())) if head else {}
        wanted = PathSet(sources.values())
        in_head = {self._spellings.of(name): name for name in committed if name in wanted}
        moved = {}
        for path, source in sources.items():
            name = in_head.get(source)
            if name and path in own and is_same(committed[name], journeys[path].history[-1].after):
                continue
            withheld.add(path)
            if name and self._still_holds(path, source, own):
                moved[path] = name
        ignored = ignored_among(top, [new for new, old in moved.items() if self._spellings.of(old) != new])
        return withheld, {new: old for new, old in moved.items() if new not in ignored}

    def respelled_folders_in(self, top: str) -> set[str]:
        """Returns the folders of that repository to which the task has given the spelling that they have."""
        respelled = set()
        for journey in self._journeys.values():
            old, new = parent_of(journey.source), parent_of(journey.target)
            while old != new and self._spellings.of(old) == (listed := self._spellings.of(new)):
                if os.path.basename(old) != os.path.basename(new) == os.path.basename(listed):
                    respelled.add(listed)
                old, new = parent_of(old), parent_of(new)
        return {folder for folder in respelled if folder != top and is_within(folder, top)}

    def replacing(self, paths: Collection[str]) -> dict[str, str]:
        """Returns those of the files that were moved over another file, each with its first name."""
        journeys = {path: self._journeys[path] for path in paths}
        return {
            path: journey.source
            for path, journey in journeys.items()
            if journey.arrivals[-1].before != ABSENT
        }

    def _still_holds(self, path: str, source: str, own: Collection[str]) -> bool:
        """Tells whether the task's move of a file from `source` to `path` still stands.

        It does not if somebody else has taken the old name again, or has given the file another spelling.
        """
        if path == source:
            return path == self._journeys[path].target
        return source in own or source in self.paths or not os.path.lexists(source)

    def _has_moved_whole(self, top: str, path: str, source: str) -> bool:
        """Tells whether the file came from `source` to `path` because its whole work tree moved to `top`."""
        old_top = source.removesuffix(path.removeprefix(top))
        git_folder = self._entry.changes.get(os.path.join(old_top, ".git"))
        return old_top != source and git_folder is not None and git_folder.after == ABSENT


def _is_the_tasks(journey: Journey) -> bool:
    """Tells whether both halves of each of the file's moves are the task's own edits, and not git's or
    another's.
    """
    return all(half.is_edit and half.may_be_committed for half in (*journey.departures, *journey.arrivals))


def _is_edited(journey: Journey) -> bool:
    """Tells whether the file's content or mode was changed too, besides its being moved."""
    return not all(is_same(piece.before, piece.after) for piece in journey.history)


def _has_other_work(journey: Journey) -> bool:
    """Tells whether the moved file was also changed by somebody else, between the task's edits or as one of
    them.
    """
    has_gap = any(not is_same(old.after, new.before) for old, new in pairwise(journey.history))
    return has_gap or any(piece.is_edit and not piece.may_be_committed for piece in journey.history)
