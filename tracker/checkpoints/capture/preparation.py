"""Before a call runs: saves what it may change, and finds what it would destroy unsaved."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from guard.analysis.changes import WRITE
from tracker.base.files import FILE, FOLDER, SPECIAL, look
from tracker.base.paths import ancestors, is_covered, is_home_or_above, is_hosts, is_within, nearest_folder
from tracker.base.storage import state_folder
from tracker.checkpoints.capture.forecast import Forecast
from tracker.checkpoints.capture.places import Listing, Place, list_place
from tracker.checkpoints.capture.remade import is_remade
from tracker.checkpoints.capture.watches import BESIDE_GIT, PARTLY, WHOLE, Listed, Tree, Watch
from tracker.checkpoints.store.copies import MIB, SAVING_SECONDS, Saver
from tracker.git import repositories
from tracker.git.commands import GitError
from tracker.git.status import Dirty, Status, ignored_among, indexed_blobs, status_of

STATUS_SECONDS = 8.0
# Up to here, copying everything is quicker than asking git what it has.
_FEW_FILES = 300
_FEW_BYTES = 16 * MIB
# For what a call is not known to destroy.
MAX_GUESSED_FILES = 5000
_MAX_GUESSED_BYTES = 8 * MIB
# These may hold work, so they are saved. But if git ignores one, it is not worth a question.
_OUTPUT_FOLDERS = frozenset(("build", "_build", "dist", "out", "obj", "coverage", "cache", "DerivedData"))


class Loss(NamedTuple):
    """`path` is the first of a `number` of files in the place that could not be saved."""

    place: Place
    path: str
    number: int
    reason: str


def is_work(path: str, dirty: Dirty, watch: Watch) -> bool:
    """Whether a dirty file is worth following. Not every project ignores what its build makes."""
    if is_hosts(path, watch.root) or is_within(path, state_folder()):
        return False
    return not dirty.is_untracked or path in watch.named or not is_remade(path, watch.root)


class Preparation:
    """Fills a watch. `nested` lists the repositories below the root, and is called only if they matter."""

    def __init__(self, watch: Watch, nested: Callable[[], Iterable[str]]) -> None:
        self.watch = watch
        self._nested = nested
        self._statuses: dict[str, Status] = {}
        self._owners = repositories.Owners()
        self._listings: dict[Place, Listing] = {}
        self._asked_git: set[Place] = set()
        # The work trees whose status is known in all the places that were listed.
        self._surveyed: set[str] = set()

    def list_files(self) -> None:
        watch, deadline = self.watch, time.monotonic() + SAVING_SECONDS
        forecast = watch.forecast
        first = {place: list_place(place, watch.root, deadline, _FEW_FILES) for place in forecast.places}
        large = [place for place, listing in first.items() if not listing.is_whole and place.action == WRITE]
        if forecast.opaque or forecast.moves_files or any(is_within(at.start, watch.root) for at in large):
            self._take_statuses(forecast)
            deadline = time.monotonic() + SAVING_SECONDS
        if forecast.opaque and not self._git_sees(watch.root) and not is_home_or_above(watch.root):
            first[Place(watch.root, recursive=True, guessed=True)] = Listing({}, False)
        for place, listing in first.items():
            is_beside_git = place in large and self._git_sees(place.start)
            if not listing.is_whole:
                limit = float("inf") if place.destroys or place.action != WRITE else MAX_GUESSED_FILES
                listing = list_place(
                    place, watch.root, deadline, limit, self._unsaved() if is_beside_git else None
                )
            how = PARTLY if not listing.is_whole else BESIDE_GIT if is_beside_git else WHOLE
            within = place.start if os.path.isdir(place.start) else nearest_folder(place.start)
            watch.listed.append(Listed(place, how, within))
            self._listings[place] = listing
            watch.files.update(listing.states)

    def save(self, saver: Saver) -> None:
        files = self.watch.files
        for place, listing in self._listings.items():
            sizes = [state.stamp[0] for state in listing.states.values() if state.kind == FILE]
            if len(sizes) > _FEW_FILES or sum(sizes) > _FEW_BYTES:
                self._refer_to_git(place)
        at_stake = {
            path for place, found in self._listings.items() if place.destroys for path in found.states
        }
        wanted = {path for tree in self.watch.trees.values() for path in tree.dirty}
        wanted |= {place.pattern for place in self._listings}
        pending = [path for path, state in files.items() if not state.is_saved and state.kind == FILE]
        for path in sorted(pending, key=lambda path: (path not in at_stake, files[path].stamp[0])):
            if path in at_stake or path in wanted or files[path].stamp[0] <= _MAX_GUESSED_BYTES:
                files[path] = saver.save(path, files[path], at_stake=path in at_stake)
        self._fall_back_on_git()

    def forget_copies(self) -> None:
        """For a watch that could not be recorded: nobody would find its copies."""
        self.watch.files.update({path: state._replace(copy="") for path, state in self.watch.files.items()})
        self._asked_git.clear()
        self._fall_back_on_git()

    def losses(self, reason_for: Callable[[str], str]) -> list[Loss]:
        found = []
        for place, listing in self._listings.items():
            if not place.destroys:
                continue
            lost = self._without_output([path for path in listing.states if self._is_lost(path)])
            if lost:
                found.append(Loss(place, lost[0], len(lost), reason_for(lost[0])))
            elif not listing.is_whole and self._without_output([os.path.join(place.start, "any")]):
                found.append(Loss(place, place.start, 1, "not all of it could be read in time"))
        return found

    def _fall_back_on_git(self) -> None:
        for place, listing in self._listings.items():
            if any(map(self._is_lost, listing.states)):
                self._refer_to_git(place)

    def _is_lost(self, path: str) -> bool:
        state = self.watch.files[path]
        return not state.is_saved and state.stamp[:1] != (0,)

    def _take_statuses(self, forecast: Forecast) -> None:
        root, deadline = self.watch.root, time.monotonic() + STATUS_SECONDS
        scopes = {top: root for top in [self._owners[root]] if top}
        scopes |= {top: top for folder in forecast.repositories if (top := self._owners[folder])}
        pending = list((scopes | {top: top for top in self._nested()}).items())
        for top, scope in pending:
            if top in self._statuses or time.monotonic() > deadline or not repositories.is_top(top):
                continue
            try:
                self._statuses[top] = status = status_of(top, [scope], deadline - time.monotonic())
                head = repositories.head_of(top)
            except GitError:
                # Its files are then listed like those of a plain folder.
                continue
            inner = [*status.repositories, *status.submodules, *map(self._owners.of, status.dirty)]
            pending += [
                (each, each) for each in set(inner) if each and not is_remade(each, root, is_folder=True)
            ]
            states = {
                path: look(path)
                for path, dirty in status.dirty.items()
                if self._owners.of(path) == top and is_work(path, dirty, self.watch)
            }
            self.watch.files.update({path: state for path, state in states.items() if state.kind != SPECIAL})
            stashes = repositories.stashes_of(top)[-10:]
            size = repositories.reflog_size(top)
            self.watch.trees[top] = Tree(scope, head, size, stashes, list(states), sorted(status.ignored))

    def _git_sees(self, path: str) -> bool:
        top = self._owners[path]
        if top is None or top not in self.watch.trees or not is_within(path, self.watch.trees[top].scope):
            return False
        return not is_covered(path, self._statuses[top].ignored)

    def _unsaved(self) -> list[str]:
        """All that git has no copy of."""
        return [path for tree in self.watch.trees.values() for path in (*tree.ignored, *tree.dirty)]

    def _refer_to_git(self, place: Place) -> None:
        """Takes git's blob for the copy of each file that is committed as it is."""
        listed, files, start = self._listings[place].states, self.watch.files, place.start
        top = self._top_of(place)
        if top is None or place in self._asked_git or os.path.join(top, ".git") in listed:
            return
        self._asked_git.add(place)
        try:
            is_in_scope = top in self.watch.trees and is_within(start, self.watch.trees[top].scope)
            if not is_in_scope and top not in self._surveyed:
                starts = {each.start for each in self._listings if self._top_of(each) == top}
                self._statuses.setdefault(top, Status({}, set(), [], []))
                self._statuses[top].dirty.update(status_of(top, starts, STATUS_SECONDS).dirty)
                self._surveyed.add(top)
            blobs = indexed_blobs(top, start)
        except GitError:
            return
        for path, blob in blobs.items():
            is_clean = path not in self._statuses[top].dirty and self._owners.of(path) == top
            if is_clean and path in listed and files[path].kind == FILE and not files[path].copy:
                files[path] = files[path]._replace(blob=blob)

    def _top_of(self, place: Place) -> str | None:
        start = place.start
        return self._owners[start if look(start).kind == FOLDER else os.path.dirname(start)]

    def _without_output(self, paths: list[str]) -> list[str]:
        top = self._owners[self.watch.root]
        if top is None:
            return paths
        output = {
            folder
            for parent in set(map(os.path.dirname, paths))
            for folder in (parent, *ancestors(parent))
            if os.path.basename(folder) in _OUTPUT_FOLDERS and not is_within(self.watch.root, folder)
            if is_within(folder, top)
        }
        try:
            ignored = ignored_among(top, output)
        except GitError:
            return paths
        return [path for path in paths if not is_covered(path, ignored)]
