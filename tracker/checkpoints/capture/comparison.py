"""After a call has run: what changed, and whose doing that was."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Container
from functools import cache, cached_property

from guard.analysis.changes import DELETE
from tracker.base.files import (
    ABSENT,
    FILE,
    FOLDER,
    SHM,
    SPECIAL,
    UNKNOWN,
    WAL,
    Blockers,
    FileState,
    changed_at,
    is_since,
    is_untouched,
)
from tracker.base.paths import ancestors, is_hosts, is_within, parent_of
from tracker.checkpoints.capture.claims import Claims
from tracker.checkpoints.capture.coverage import Coverage
from tracker.checkpoints.capture.places import Place, list_place
from tracker.checkpoints.capture.preparation import MAX_VAGUE_FILES
from tracker.checkpoints.capture.saving import save_files
from tracker.checkpoints.capture.tasks import Task
from tracker.checkpoints.capture.watches import PARTLY, WHOLE, Watch
from tracker.checkpoints.store.changes import AGENT, UNSURE, FileChange, identity_of, lost_among
from tracker.checkpoints.store.likeness import is_same, is_saved_database
from tracker.checkpoints.store.reading import ends_of, is_database
from tracker.checkpoints.store.results import Result
from tracker.checkpoints.store.saver import SAVING_SECONDS, Saver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.capture.baseline import Baseline


def result_of(task: Task, name: str, watch: Watch, *, is_late: bool = False) -> Result:
    """If it `is_late`, even a path that the call names may have been changed by another."""
    comparison = _Comparison(task, name, watch)
    changes = comparison.changes()
    if changes and (watch.scopes or watch.trees):
        from tracker.checkpoints.capture.authors import with_authors

        changes = with_authors(changes, watch)
    if not watch.is_loose:
        claims = Claims(task, watch.started, watch.job)
        changes = _own(changes, watch, claims, is_late, comparison.journal.own if comparison.journal else ())
    ended = max(task.now(), watch.started + 1)
    return Result(watch.started, ended, changes, watch.command, tuple(sorted(comparison.remade)))


def _own(
    changes: dict[str, FileChange], watch: Watch, claims: Claims, is_late: bool, recorded: Container[str]
) -> dict[str, FileChange]:
    """Leaves a change to another only where that loses nothing. What is `recorded` is no other's."""
    exact = {place.pattern for place in watch.forecast.places if place.is_one_path}
    foreseen, own = watch.foreseen(), {}
    for path, change in changes.items():
        is_doubtful = not watch.forecast.opaque and path not in foreseen
        if (is_late or path not in exact) and path not in recorded:
            is_announced = path not in foreseen and claims.have_announced(path, change)
            if claims.explain(path, change) or (is_announced and change.before == ABSENT):
                continue
            is_doubtful |= is_announced
            change = change._replace(mixed=claims.have_changed(path))
        if change.by == AGENT:
            change = change._replace(by=UNSURE if is_doubtful else AGENT, unforeseen=path not in foreseen)
        own[path] = change
    return own


class _Comparison:
    """`remade` gets what a build made, and the call has taken away or replaced with no copy."""

    def __init__(self, task: Task, name: str, watch: Watch) -> None:
        self.watch = watch
        self.journal = task.journal(name)
        self.remade = self.journal.remade if self.journal else set[str]()
        self._project = task.project
        self._has_run = watch.background or task.has_ended(name)
        self._coverage = Coverage(watch.root, watch.keep, watch.skip)
        self._blockers = Blockers()
        self._look = cache(self._blockers.look)
        self._exact = {place.pattern for place in watch.forecast.places if place.is_one_path}
        self._baselines: list[Baseline] = []
        for number, scope in enumerate(watch.scopes):
            from tracker.checkpoints.capture.baseline import Baseline

            self._baselines.append(Baseline.read(scope, task.baseline_path(name, number)))

    def changes(self) -> dict[str, FileChange]:
        watch, earlier, exact = self.watch, self._earlier_states(), self._exact
        now = {path: self._look(path) for path in earlier if not self._is_companion(path, earlier)}
        with Saver() as saver:
            copied = self.journal.worth_a_copy(now) if self.journal else now
            save_files(copied, self._coverage, saver)
            now |= copied
        changes = {}
        for path, after in sorted(now.items()):
            before, after = earlier[path], ABSENT if after.kind == SPECIAL else after
            if (is_same(before, after) and before != UNKNOWN) or _lost_nothing(path, before, after, exact):
                continue
            # An agent that deletes a park can be undone. That we save one meanwhile is not its doing.
            if not is_hosts(path, watch.root) or after == ABSENT or path in exact:
                within = self._nearest_folder(path) if before == ABSENT else os.path.dirname(path)
                changes[path] = FileChange(before, after, within)
        self._find_copies(changes)
        self._add_new_repositories(changes)
        if self.journal:
            self.journal.drop_needless(changes, self._coverage)
        self._drop_implied_folders(changes)
        return changes

    def _earlier_states(self) -> dict[str, FileState]:
        """Of each path that may have changed."""
        watch, deadline, earlier = self.watch, time.monotonic() + SAVING_SECONDS, dict[str, FileState]()
        if watch.trees and not watch.scopes:
            from tracker.checkpoints.capture.earlier_release import clean_files_changed

            earlier |= clean_files_changed(watch)
        for place, how, _ in watch.listed:
            if any(baseline.covers(place.start) for baseline in self._baselines):
                continue
            if place.action == DELETE:
                earlier |= {place.start: UNKNOWN} if how == PARTLY and self._has_deleted_in(place) else {}
                continue
            listing = list_place(place, self._coverage, deadline, MAX_VAGUE_FILES * 10)
            for path, state in listing.states.items():
                if how == WHOLE:
                    earlier[path] = ABSENT
                elif state.kind != FOLDER and is_since(changed_at(path), watch.started):
                    earlier.setdefault(path, UNKNOWN if how == PARTLY else ABSENT)
        for baseline in self._baselines:
            earlier |= self._differences(baseline, deadline)
        earlier |= dict.fromkeys(watch.named, ABSENT)
        earlier |= watch.files
        if self.journal:
            earlier = self.journal.corrected(earlier, self._may_be_unseen)
        return {
            path: state
            for path, state in earlier.items()
            if not is_untouched(state, self._look(path)) or state == UNKNOWN
        }

    def _has_deleted_in(self, place: Place) -> bool:
        """A call whose end is not reported may have been refused."""
        listed = (path for path in self.watch.files if is_within(path, place.start))
        return self._has_run or any(self._look(path) == ABSENT for path in (place.start, *listed))

    def _may_be_unseen(self, path: str) -> bool:
        """Whether the call may have changed it although the recorder has no word of that."""
        is_scanned = any(baseline.covers(path) for baseline in self._baselines)
        return not self.watch.is_loose and (
            self.watch.forecast.delegates or path in self._exact or not is_scanned
        )

    def _differences(self, baseline: Baseline, deadline: float) -> dict[str, FileState]:
        from tracker.checkpoints.capture.scan import REMADE

        found = baseline.differences(self._coverage, deadline)
        for folder in found.keys() & baseline.left_out.keys():
            if self._blockers.look(folder).kind != FOLDER:
                found[folder] = UNKNOWN
                if baseline.left_out[folder] == REMADE:
                    self.remade.add(folder)
                    found[folder] = ABSENT
        return found

    def _find_copies(self, changes: dict[str, FileChange]) -> None:
        """For what had none when the call began."""
        unsaved = [path for path, change in changes.items() if not change.before.is_saved]
        for baseline in self._baselines if unsaved else ():
            # The background may have come to a file before the call did.
            latest = baseline.latest(self._project, baseline.scope)
            for path in unsaved:
                if (known := latest.state_of(path)).copy and is_untouched(known, changes[path].before):
                    changes[path] = changes[path]._replace(before=known)
        if states := {path: changes[path].before for path in unsaved if not changes[path].before.is_saved}:
            for path, state in self.watch.repositories.with_copies(states).items():
                changes[path] = changes[path]._replace(before=state)
        for path in self._coverage.output_among(lost_among(changes)) if unsaved else ():
            self.remade.add(path)
            del changes[path]

    def _add_new_repositories(self, changes: dict[str, FileChange]) -> None:
        """Those in a new folder that the call names outside the root. `undo --git` removes them whole."""
        new = [path for path, each in changes.items() if each.before == ABSENT and each.after.kind == FOLDER]
        named = self.watch.foreseen() if new else ()
        for path in new:
            if not is_within(path, self.watch.root) and path in named:
                now = self._blockers.look(own := os.path.join(path, ".git"))
                changes |= {own: FileChange(ABSENT, now, changes[path].within)} if now.kind == FOLDER else {}

    def _drop_implied_folders(self, changes: dict[str, FileChange]) -> None:
        """A new folder goes with the last file in it."""
        named = {place.pattern for place in self.watch.forecast.places}
        for folder in set(map(parent_of, changes)) - named:
            if folder in changes and changes[folder].before == ABSENT:
                del changes[folder]

    def _nearest_folder(self, path: str) -> str:
        """Above the path, among those that were there before."""
        if self.journal and path in self.journal.own:
            return self._nearest_recorded(parent_of(path))
        for baseline in self._baselines:
            if baseline.covers(path):
                return baseline.nearest_folder(path)
        return next(
            (self._withins[at] for at in (path, *ancestors(path)) if at in self._withins), self.watch.root
        )

    @cached_property
    def _nearest_recorded(self) -> Callable[[str], str]:
        assert self.journal is not None
        return cache(self.journal.nearest_folder)

    @cached_property
    def _withins(self) -> dict[str, str]:
        listed = self.watch.listed
        return {each.place.start: each.within for each in listed} | {at: at for _, _, at in listed}

    def _is_companion(self, path: str, earlier: dict[str, FileState]) -> bool:
        """Whether SQLite keeps it beside a database, whose copy has its content."""
        database = path[: -len(WAL)]
        if not path.endswith((WAL, SHM)):
            return False
        before = earlier.get(database, ABSENT)
        return is_database(database) or (before.has_wal and is_saved_database(before.copy))


def _lost_nothing(path: str, before: FileState, after: FileState, exact: set[str]) -> bool:
    """For a file with no copy. A large log that grows all the time is no loss in every call."""
    if before.copy or not before.kind == after.kind == FILE or before.mode != after.mode:
        return False
    is_same_file = (before.stamp.inode, before.stamp.wal) == (after.stamp.inode, after.stamp.wal) and bool(
        before.ends
    )
    has_grown = after.size > before.size and path not in exact
    is_alike = has_grown or identity_of(before) == identity_of(after)
    return is_same_file and is_alike and ends_of(path, before.size) == before.ends
