"""Takes the next survey: scans folders, lists places, and saves the files that it finds."""

from __future__ import annotations

import os
import time
from collections.abc import Container, Iterable
from contextlib import suppress

from guard.analysis.changes import ATTRIBUTES, DELETE, WRITE
from guard.spellings import Spellings, real_path
from tracker.base.files import (
    ABSENT,
    FILE,
    FOLDER,
    LINK,
    SPECIAL,
    UNKNOWN,
    Blockers,
    FileState,
    changed_at,
    is_since,
    is_untouched,
)
from tracker.base.paths import ancestors, is_covered, is_within
from tracker.checkpoints.repository.notes import NO_NOTE, note_repositories
from tracker.checkpoints.scans import extras, scan
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.scans.exteriors import changed_below, exteriors_in
from tracker.checkpoints.scans.places import AffectedPlace, Listing, list_place
from tracker.checkpoints.scans.saving import save_files
from tracker.checkpoints.scans.survey import Head, Survey
from tracker.checkpoints.store.saver import SAVING_SECONDS, Saver
from tracker.git import repositories
from tracker.git.commands import GitError

# A first baseline leaves the rest of five seconds for starting, and for writing it all down.
_SCANNING_SECONDS = 2.0
_COPYING_SECONDS = 3.0
_LEAST_COPYING_SECONDS = 1.0
_LISTING_SECONDS = 5.0
# For a place that a call is not known to destroy. Once it has been listed whole, it may grow tenfold.
_MAX_LISTED = 5000
_STASHES_NOTED = 10


class Surveyor:
    """A surveyor makes the survey `now` from the `earlier` one, and notes where the two may differ.

    Before a call it saves all that lacks a copy. At other times it saves only what has changed. `began` is
    when the hook began, by the monotonic clock, so that a wait for the lock counts as time spent.
    """

    def __init__(self, earlier: Survey, coverage: Coverage, began: float, *, is_before_call: bool) -> None:
        self.earlier = earlier
        self.now = Survey(coverage)
        self.now.time = max(time.time_ns(), earlier.time + 1)
        self.now.baselines = earlier.baselines
        self.now.extras = earlier.extras
        self.now.files = dict(earlier.files)
        self.now.listed = dict(earlier.listed)
        self.now.heads = earlier.heads
        self.now.exteriors = earlier.exteriors
        # The paths at which the two surveys may differ.
        self.differing: set[str] = set()
        # What is in each place of the call that is about to run.
        self.listings: dict[AffectedPlace, Listing] = {}
        self.repositories = NO_NOTE
        self.saver = Saver(in_bulk=True)
        self.has_scanned = False
        self._began = began
        self._is_before_call = is_before_call
        self._blockers = Blockers()
        self._spellings = Spellings()
        self._unsaved: dict[str, FileState] = {}

    def scan(self, own_top: str) -> None:
        """Scans each folder tree of the earlier survey again, and looks again at all else that it knew.

        `own_top` is the top of the session's own work tree.
        """
        now, earlier = self.now, self.earlier
        deadline = self._began + (_SCANNING_SECONDS if self._is_before_call else SAVING_SECONDS)
        now.baselines = []
        now.files = {}
        self.has_scanned = True
        for baseline in earlier.baselines:
            rescan = baseline.rescanned(now.coverage, deadline, checks_copies=self._is_before_call)
            now.baselines.append(rescan.baseline)
            self.differing |= rescan.differing
            self._unsaved |= rescan.unsaved
            if rescan.unread:
                # These are newer than what the baseline has kept of such a folder.
                now.files |= {
                    path: state for path, state in earlier.files.items() if is_covered(path, rescan.unread)
                }
        now.exteriors = exteriors_in(now.baselines)
        self.differing.update(
            folder for folder, exterior in now.exteriors.items() if earlier.exteriors.get(folder) != exterior
        )
        self.differing.update(earlier.files)
        # A file that was saved by itself since the last scan keeps that copy.
        for path in earlier.files.keys() & self._unsaved.keys():
            if is_untouched(earlier.files[path], self._unsaved[path]) and not now.coverage.is_skipped(path):
                self._unsaved[path] = earlier.files[path]
        # No baseline speaks for these: they lie outside the scopes, or in a folder that is now left out.
        self.look_at([path for path in self.differing if not now.baseline_of(path)])
        if not self._is_before_call:
            self._look_past_limits()
        self._note_repositories(own_top)
        self._list_extras()

    def look_at(self, paths: Iterable[str]) -> None:
        """Notes the present state of each path in the new survey.

        As in a scan, a file is only at the spelling that its folder lists. Any other spelling is absent.
        """
        for path in paths:
            state = self._blockers.look(path)
            listed = path if state == ABSENT else self._spellings.of(path)
            if listed != path:
                self._note_state(path, ABSENT)
                # The disk cannot have had both spellings at once.
                if self.earlier.state_at(listed) is None and self.earlier.state_at(path) is not None:
                    self.earlier.files[listed] = ABSENT
            self._note_state(listed, state)

    def look_at_way_to(self, path: str) -> None:
        """Looks at the folders above the path that are missing or new, so that it is known who made them."""
        for folder in ancestors(self._spellings.of(path)):
            state, known = self._blockers.look(folder), self.earlier.state_at(folder)
            if state.kind == FOLDER and (known is None or known.kind == FOLDER):
                return
            self._note_state(folder, state)

    def list_again(self, places: Iterable[AffectedPlace]) -> None:
        """Lists the places of open calls again, to find what is new in them.

        A place that is only deleted gains nothing. But if it was too large to list, it may have lost unknown
        files.
        """
        deadline = time.monotonic() + _LISTING_SECONDS
        for place in places:
            if place.action != DELETE and place in self.earlier.listed and not self._is_scanned(place):
                self._list(place, deadline, 10 * _MAX_LISTED if self.earlier.listed[place] else _MAX_LISTED)
            elif place.action == DELETE and self.earlier.listed.get(place) is False:
                self._note_loss_in(place)

    def list_for_call(self, places: Iterable[AffectedPlace], edited: Container[str]) -> None:
        """Lists the places of the call that is about to run, unless a baseline already covers them.

        A place that the call destroys is always listed. A file that a tool has `edited` is saved even in a
        folder that a build remakes.
        """
        deadline, pending = time.monotonic() + _LISTING_SECONDS, list(places)
        for place in pending:
            if place.pattern in edited and (state := self._blockers.look(place.pattern)).kind == FILE:
                path = self._spellings.of(place.pattern)
                self.listings[place] = Listing({path: state}, True, [])
                self._note_state(path, state)
                continue
            # No baseline has the mode of its own top folder.
            is_top = place.start != self.now.coverage.root and not self.now.baseline_of(place.start)
            if self._is_scanned(place) and not place.destroys and not (is_top and place.action == ATTRIBUTES):
                continue
            is_in_package = self.now.coverage.dependency_folder_of(place.start) is not None
            is_bounded = is_in_package or (place.action == WRITE and not place.destroys)
            listing = self._list(place, deadline, _MAX_LISTED if is_bounded else float("inf"))
            self.listings[place] = listing
            if place.action == WRITE and place.destroys:
                # `cp -r` writes through the links that it finds in its way.
                links = (path for path, state in listing.states.items() if state.kind == LINK)
                targets = set(filter(os.path.isfile, map(real_path, links)))
                pending += [AffectedPlace(target, False, program=place.program) for target in sorted(targets)]

    def save(self) -> None:
        """Saves the files that were found to need a copy, and enters the copies in the new survey.

        After a call, files that are unchanged and never had a copy are left for later.
        """
        now, saver = self.now, self.saver
        listed = {path for listing in self.listings.values() for path in listing.states}
        at_stake = {
            path for place, listing in self.listings.items() if place.destroys for path in listing.states
        }
        unfinished = set() if self._is_before_call else self._unsaved.keys() - self.differing
        files = {path: state for path, state in self._unsaved.items() if path not in unfinished}
        files |= {
            path: state for path, state in now.files.items() if path in self.differing and not state.copy
        }
        # A copy that the call may come to need is read, to be sure of it.
        for path in listed - files.keys():
            if (state := now.state_at(path)) and state.copy:
                files[path] = state._replace(copy="") if now.coverage.is_skipped(path) else state

        if self.has_scanned and self._is_before_call:
            # However long the scan took, the few files that are new since the last call get their copy.
            soonest = time.monotonic() + _LEAST_COPYING_SECONDS
            saver.start_clock_again(max(self._began + _COPYING_SECONDS, soonest))
        else:
            saver.start_clock_again(float("inf"))
        saver.left_out = {path for baseline in now.baselines for path in baseline.too_large}
        with saver:
            ignored = {folder for baseline in now.baselines for folder in baseline.ignored}
            save_files(files, now.coverage, saver, at_stake, ignored)

        scanned = {path: state for path, state in files.items() if path not in now.files}
        now.files |= {path: state for path, state in files.items() if path in now.files}
        scanned |= {path: self._unsaved[path] for path in unfinished}
        if self.has_scanned:
            for baseline in now.baselines:
                baseline.settle(scanned, unfinished | saver.failures.keys())
                baseline.note_too_large(saver.too_large)

    def why_unsaved(self, path: str) -> str:
        """Returns, in words for the user, why the file has no copy."""
        if self.now.coverage.is_skipped(path):
            return scan.SKIPPED
        return self.saver.failures.get(path, "there was no time to save it")

    def _is_scanned(self, place: AffectedPlace) -> bool:
        return self.has_scanned and any(baseline.covers(place.start) for baseline in self.now.baselines)

    def _list(self, place: AffectedPlace, deadline: float, limit: float) -> Listing:
        """Lists the place, notes the state of each path in it in the new survey, and returns the listing.

        A path that the earlier survey did not know is entered there too: as absent if the place was listed
        whole then, and otherwise as unknown if it has changed since.
        """
        listing = list_place(place, self.now.coverage, deadline, limit, self._spellings)
        if place.action == DELETE:
            for path in [path for path in listing.states if self.repositories.holds(path, place.start)]:
                del listing.states[path]
        was_whole = self.earlier.listed.get(place) if place.action != DELETE else None
        for path, state in listing.states.items():
            if was_whole is not None and self.earlier.state_at(path) is None:
                if was_whole:
                    self.earlier.files[path] = ABSENT
                elif state.kind != FOLDER and is_since(changed_at(path), self.earlier.time):
                    self.earlier.files[path] = UNKNOWN
            self._note_state(path, state)
        if not (listing.states or listing.passed_over):
            self.look_at([place.start])
        self.look_at_way_to(place.start)
        self.now.listed[place] = listing.is_whole
        return listing

    def _note_loss_in(self, place: AffectedPlace) -> None:
        """Marks the earlier state of a place as unknown if any file in it has gone.

        This is for a place that was too large to list: it may also have lost files that nobody knows.
        """
        gone = (
            path
            for path, state in self.now.files.items()
            if state == ABSENT and self.earlier.state_at(path) != ABSENT
        )
        if any(is_within(path, place.start) for path in gone):
            self.earlier.files[place.start] = UNKNOWN
            self.look_at([place.start])

    def _look_past_limits(self) -> None:
        """Finds what has changed in folders that two scans had no time or room for, and notes it as lost."""
        folders = sorted(_folders_past_limits(self.earlier) & _folders_past_limits(self.now))
        if folders:
            for path in changed_below(folders, self.earlier.time, self.now.coverage):
                self.earlier.files[path] = UNKNOWN
                self.differing.add(path)
                self.look_at([path])

    def _note_state(self, path: str, state: FileState) -> None:
        """Notes one path's state in the new survey, unless a baseline has it.

        An untouched file keeps its copy.
        """
        state = ABSENT if state.kind == SPECIAL else state
        baseline = self.now.baseline_of(path) if self.has_scanned else None
        if baseline and path not in self.now.files and is_untouched(baseline.state_of(path), state):
            return
        known = self.earlier.state_at(path)
        # A file that we may no longer look at is not known to have changed.
        is_as_known = known and (state == UNKNOWN or is_untouched(known, state))
        self.now.files[path] = known if known and is_as_known else state
        self.differing.add(path)

    def _list_extras(self) -> None:
        """Looks at the places outside the project that all scans cover: home settings and links' targets."""
        now = self.now
        deadline = time.monotonic() + _LISTING_SECONDS
        files_left = extras.MAX_FILES
        places = extras.home_settings() + extras.link_targets(now.baselines, now.coverage)
        now.extras = [place for place in places if not now.baseline_of(place.pattern)]
        for place in now.extras:
            if not place.recursive:
                self.look_at([place.pattern])
            elif files_left > 0:
                files_left -= len(self._list(place, deadline, files_left).states)

    def _note_repositories(self, own_top: str) -> None:
        """Notes where HEAD stands in each scanned work tree.

        Before a call, it also notes the repositories' state. This is the one view that a scan takes of each
        repository.
        """
        now = self.now
        tops = {repositories.top_of(baseline.scope) for baseline in now.baselines}
        tops.update(top for baseline in now.baselines for top in baseline.tops if repositories.is_top(top))
        now.heads = heads_of(filter(None, tops))
        if self._is_before_call:
            self.repositories = note_repositories(own_top, now.heads, self._began + _COPYING_SECONDS)


def _folders_past_limits(survey: Survey) -> set[str]:
    """Returns the folders that the survey left out for lack of time, or since it had too many files."""
    return {
        folder
        for baseline in survey.baselines
        for folder, reason in baseline.left_out.items()
        if reason in scan.PAST_LIMITS
    }


def heads_of(tops: Iterable[str]) -> dict[str, Head]:
    """Returns where HEAD and the stash stand in each work tree. One that git cannot read is left out."""
    heads = {}
    for top in tops:
        with suppress(GitError):
            stashes = repositories.stashes_of(top)[-_STASHES_NOTED:]
            heads[top] = Head(repositories.head_of(top), repositories.reflog_size(top), stashes)
    return heads
