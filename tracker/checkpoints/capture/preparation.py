"""Before a call runs: saves the project and the places that it names, and finds what it would lose."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from guard.analysis.changes import ATTRIBUTES, DELETE, WRITE
from tracker.base.files import FILE, LINK, FileState, is_untouched, look
from tracker.base.paths import is_home_or_above, is_within, nearest_folder
from tracker.checkpoints.capture.coverage import Coverage
from tracker.checkpoints.capture.places import Listing, Place, list_place
from tracker.checkpoints.capture.saving import save_files
from tracker.checkpoints.capture.watches import PARTLY, WHOLE, Listed, Tree, Watch
from tracker.checkpoints.repository.notes import note_repositories
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.saver import Saver
from tracker.git import repositories
from tracker.git.commands import GitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.capture.baseline import Baseline

# A first baseline leaves the rest of five seconds for starting, and for writing it all down.
_SCANNING_SECONDS = 2.0
_COPYING_SECONDS = 3.0
_LEAST_COPYING_SECONDS = 1.0
_LISTING_SECONDS = 5.0
# For a place outside the project that a call is not known to destroy.
MAX_VAGUE_FILES = 5000


class Loss(NamedTuple):
    """`path` is the first of a `number` of files in the place that could not be saved."""

    place: Place
    path: str
    number: int
    reason: str


def scopes_for(watch: Watch) -> tuple[str, ...]:
    """The folders whose baseline the call needs: the root, and each work tree in which git may put files."""
    folders = [*watch.forecast.repositories, *[watch.root] * watch.forecast.moves_files]
    scopes = {watch.root, *filter(None, map(repositories.top_of, folders))}
    # Above the home folder lies the whole system.
    home = os.path.realpath(os.path.expanduser("~"))
    scopes = {scope for scope in scopes if scope == home or not is_home_or_above(scope)}
    return tuple(sorted(at for at in scopes if not any(is_within(at, other) for other in scopes - {at})))


class Preparation:
    """Fills a watch, and brings the baselines of its scopes up to date."""

    def __init__(self, watch: Watch, project: Project, coverage: Coverage) -> None:
        self.watch = watch
        self.baselines: list[Baseline] = []
        self._project = project
        self._coverage = coverage
        self.listings: dict[Place, Listing] = {}

    def save(self, saver: Saver) -> None:
        watch, began, pending = self.watch, time.monotonic(), dict[str, FileState]()
        if watch.scopes:
            from tracker.checkpoints.capture.baseline import Baseline

            for scope in watch.scopes:
                self.baselines.append(baseline := Baseline.latest(self._project, scope))
                pending |= baseline.update(self._coverage, began + _SCANNING_SECONDS)
            self._note_trees()
            note = note_repositories(self._project.folder, watch.trees, began + _COPYING_SECONDS)
            self.watch = watch = watch._replace(repositories=note)
        self._list_places(time.monotonic() + _LISTING_SECONDS)
        if watch.scopes:
            # However long the scan took, the few files that are new since the last call get their copy.
            soon = max(began + _COPYING_SECONDS, time.monotonic() + _LEAST_COPYING_SECONDS)
            saver.start_clock_again(soon)
        for baseline in self.baselines:
            for path, state in watch.files.items():
                if is_untouched(known := baseline.state_of(path), state) and path not in pending:
                    watch.files[path] = known
        files = pending | watch.files
        at_stake = {path for place, found in self.listings.items() if place.destroys for path in found.states}
        held = sum(baseline.saved_bytes for baseline in self.baselines)
        save_files(files, self._coverage, saver, at_stake, held)
        watch.files.update({path: files[path] for path in watch.files})
        for baseline in self.baselines:
            baseline.settle(files, saver.failures)

    def losses(self, saver: Saver, fault: str) -> list[Loss]:
        """With a `fault`, the watch could not be recorded, and nobody would find its copies."""
        files = self.watch.files
        destroyed = {place: found for place, found in self.listings.items() if place.destroys}
        lost = {
            path
            for found in destroyed.values()
            for path in found.states
            if (not files[path].is_saved or (fault and files[path].kind == FILE))
            if files[path].size or files[path].kind != FILE
        }
        if lost:
            from tracker.git.tracked import clean_among

            # With no store, only git itself can bring a file back.
            vouched = self.watch.repositories.vouched
            lost -= clean_among(lost) if fault else vouched({path: files[path] for path in lost})
            lost -= self._coverage.output_among(lost)
        losses = []
        for place, listing in destroyed.items():
            if paths := [path for path in listing.states if path in lost]:
                reason = fault or reason_for(paths[0], self._coverage, saver.failures)
                losses.append(Loss(place, paths[0], len(paths), reason))
            elif not listing.is_whole and not self._coverage.output_among([os.path.join(place.start, "any")]):
                losses.append(Loss(place, place.start, 1, "not all of it could be read in time"))
        return losses

    def _list_places(self, deadline: float) -> None:
        watch, places = self.watch, list(self.watch.forecast.places)
        for place in places:
            if not self._needs_listing(place):
                continue
            limit = float("inf") if place.destroys or place.action != WRITE else MAX_VAGUE_FILES
            if place.pattern in watch.named and (state := look(place.pattern)).kind == FILE:
                # Even in a folder that a build remakes: no build remakes an edit.
                listing = Listing({place.pattern: state}, True, [])
            else:
                listing = list_place(place, self._coverage, deadline, limit)
            if place.action == DELETE:
                for path in [path for path in listing.states if watch.repositories.holds(path, place.start)]:
                    del listing.states[path]
            within = place.start if os.path.isdir(place.start) else nearest_folder(place.start)
            watch.listed.append(Listed(place, WHOLE if listing.is_whole else PARTLY, within))
            self.listings[place] = listing
            watch.files.update(listing.states)
            if place.action == WRITE and place.destroys:
                # `cp -r` writes through the links that it finds in its way.
                links = (path for path, state in listing.states.items() if state.kind == LINK)
                targets = set(filter(os.path.isfile, map(os.path.realpath, links))) - watch.files.keys()
                places += [Place(target, False, program=place.program) for target in sorted(targets)]

    def _needs_listing(self, place: Place) -> bool:
        """The baseline does for the rest. A call that may outlast its task is then watched without one."""
        watch = self.watch
        is_lasting = watch.background or watch.may_linger or watch.detaches
        if place.destroys or (is_lasting and not is_within(watch.root, place.start)):
            return True
        # No baseline has the mode of its own top folder.
        if place.action == ATTRIBUTES and place.start in watch.scopes and place.start != watch.root:
            return True
        return not any(baseline.covers(place.start) for baseline in self.baselines)

    def _note_trees(self) -> None:
        scopes = {top: scope for scope in self.watch.scopes if (top := repositories.top_of(scope))}
        scopes |= {top: top for each in self.baselines for top in each.tops if repositories.is_top(top)}
        for top, scope in scopes.items():
            try:
                head, stashes = repositories.head_of(top), repositories.stashes_of(top)[-10:]
                self.watch.trees[top] = Tree(scope, head, repositories.reflog_size(top), stashes)
            except GitError:
                continue


def reason_for(path: str, coverage: Coverage, failures: dict[str, str]) -> str:
    """Why a file has no copy."""
    if coverage.is_skipped(path):
        return "the setting `skip` leaves it out"
    return failures.get(path, "there was no time to save it")
