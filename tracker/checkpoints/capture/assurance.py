"""Works out what else to save for a call that the guard asks about, and if an undo could take it back."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property

from guard import Effect, Report, traits
from guard.analysis import changes
from tracker.base.files import FILE, LINK, FileState, look
from tracker.base.paths import ancestors, is_within, shown
from tracker.base.stakes import Stake, folder_of_git
from tracker.checkpoints.capture.forced_pushes import Replacements, why_not_kept
from tracker.checkpoints.capture.forecast import Forecast
from tracker.checkpoints.repository.snapshots import Snapshot
from tracker.checkpoints.scans import scan
from tracker.checkpoints.scans.places import AffectedPlace, Listing
from tracker.checkpoints.scans.surveyor import Surveyor
from tracker.gate.undoable import Surroundings, Zone
from tracker.git.repositories import is_top, top_of
from tracker.git.tracked import in_the_way_among

_NOT_SAVED = "it is not saved"


def widened(
    forecast: Forecast, stakes: list[Stake], reports: list[Report], around: Surroundings, any_repository: bool
) -> Forecast:
    """Returns the forecast with the further work trees and places added that the guard's questions are about.

    Each such work tree is then scanned and saved as the project is. A repository outside the zones in which
    undoable changes are allowed is added only with `any_repository`.
    """
    effects = [effect for report in reports for effect in report.effects]
    tops = set(forecast.repositories)
    places = dict.fromkeys(forecast.places)
    for effect in effects:
        path = effect.path if effect.action == changes.NEW_REPOSITORY and not effect.freed_by else None
        if path and (zone := around.zone_of(path)) and zone.is_temp:
            places[AffectedPlace(path, True, program=effect.program)] = None
            places[
                AffectedPlace(os.path.join(path, ".git"), False, changes.CREATE, program=effect.program)
            ] = None
    for effect in (effect for stake in stakes for effect in stake.effects):
        if folder := folder_of_git(effect):
            zone = around.zone_of_git(folder)
            is_left_out = zone.is_new if zone else not any_repository
            if _uses_remote(effect) or is_left_out:
                continue
            if top_of(folder):
                tops.add(folder)
            elif zone:
                # This is a bare repository, an index, or a folder that the call makes into a repository.
                places[AffectedPlace(folder, True, program=effect.program)] = None
        elif effect.path and (zone := around.zone_of(effect.path)) and not zone.is_new:
            place = AffectedPlace(effect.path, effect.recursive)
            if not zone.is_temp:
                tops.add(zone.folder)
            elif not place.is_one_path and is_top(place.start):
                tops.add(place.start)
    return forecast._replace(places=list(places), repositories=sorted(tops))


def _uses_remote(effect: Effect) -> bool:
    return traits.FETCHES in effect.traits or traits.PUSHES in effect.traits


class Assurance:
    """Tells from what was saved before a call whether an undo could take the call back.

    A *gap* is the reason why something could not come back. Where a method yields gaps, each is a path and a
    reason.
    """

    def __init__(self, surveyor: Surveyor, around: Surroundings, replacements: Replacements) -> None:
        self._replacements = replacements
        self._surveyor = surveyor
        self._baselines = surveyor.now.baselines if surveyor.has_scanned else []
        self._repositories = surveyor.repositories
        self._coverage = surveyor.now.coverage
        # The listings are looked up by the first three fields of a place: pattern, recursive and action.
        self._listings: dict[AffectedPlace, list[tuple[AffectedPlace, Listing]]] = {}
        for place, listing in surveyor.listings.items():
            self._listings.setdefault(AffectedPlace(*place[:3]), []).append((place, listing))
        self._around = around
        self._gaps_by_git: dict[tuple[str, bool], str] = {}

    def assessed(self, stake: Stake) -> Stake:
        """Returns the stake, which is one of the guard's questions, with what an undo could do about it
        filled in.

        That is whether all it is about is saved, the first reason why not, and whether the question can be
        spared.
        """
        gaps = [(effect, gap) for effect in stake.effects if (gap := self._gap_in(effect))]
        # Fetching and a routine push lose nothing, though no undo takes them back.
        is_safe = all(_uses_remote(effect) for effect, _ in gaps)
        leases = [effect.lease for effect in stake.effects if effect.lease]
        objections = (why_not_kept(lease, self._replacements, self._repositories) for lease in leases)
        doubts = [objection for objection in objections if objection]
        at_stake = stake
        if leases and not doubts and self._has_repositories:
            # What these forced pushes replace is kept, so they need no question.
            at_stake = stake._replace(effects=[effect for effect in stake.effects if not effect.lease])
        return stake._replace(
            is_saved=bool(stake.effects and not gaps),
            gap=next(iter(doubts + [gap for _, gap in gaps if gap != _NOT_SAVED]), ""),
            is_spared=is_safe and self._around.spares(at_stake),
        )

    def _gap_in(self, effect: Effect) -> str:
        """Returns why an undo could not take back this effect, or "" if it could."""
        if folder := folder_of_git(effect):
            return self._gap_for_git(effect, folder)
        if effect.path is None or effect.action not in changes.ON_FILES:
            return _NOT_SAVED
        if effect.action == changes.ATTRIBUTES and effect.program != "chmod":
            return "owners and extended attributes are not saved"
        return self._first_as_text(self._gaps_at(AffectedPlace(effect.path, effect.recursive, effect.action)))

    def _gaps_at(self, place: AffectedPlace) -> Iterator[tuple[str, str]]:
        """Yields the path and the reason for each thing in the place that an undo could not bring back."""
        if place in self._listings:
            yield from (gap for listed in self._listings[place] for gap in self._gaps_in_listing(*listed))
        elif any(baseline.covers(place.start) for baseline in self._baselines):
            gaps = self._gaps_below(place.start).items()
            yield from ((path, reason) for path, reason in gaps if place.is_wild or place.holds(path))
        else:
            yield place.start, _NOT_SAVED

    def _gaps_in_listing(self, place: AffectedPlace, listing: Listing) -> Iterator[tuple[str, str]]:
        """Yields the path and the reason for each thing in a listed place that an undo could not bring back.

        In a temp folder, or outside all zones, another user's file and a link to elsewhere count too.
        """
        zone = self._around.zone_of(place.start)
        if not listing.is_whole:
            yield place.start, "not all of it could be read"
        unsaved = (path for path in listing.passed_over if not self._needs_no_copy(path, place, zone))
        yield from ((path, "it is of a kind that is not saved") for path in unsaved)
        saved = {path: self._surveyor.now.state_at(path) or state for path, state in listing.states.items()}
        yield from self._without_copy(saved).items()
        if zone is None or zone.is_temp:
            above = [
                folder for folder in ancestors(place.start) if zone and not is_within(zone.folder, folder)
            ]
            for path in (*above, *listing.states):
                if reason := self._reach_of(path, place):
                    yield path, reason

    def _needs_no_copy(self, path: str, place: AffectedPlace, zone: Zone | None) -> bool:
        """Tells whether a path that the listing passed over is no loss: a saved repository, or what a build
        remakes.
        """
        if os.path.basename(path) == ".git":
            # A repository comes back with its content, but no undo changes its files' modes.
            is_noted = os.path.dirname(path) in self._repositories.trees and self._has_repositories
            return is_noted and place.action != changes.ATTRIBUTES
        # As in the project, what a build remakes is no loss. A whole work tree is nothing of the kind.
        is_remade = self._coverage.is_remade
        return zone is not None and is_remade(path) and not is_remade(top_of(path) or zone.folder)

    def _reach_of(self, path: str, place: AffectedPlace) -> str:
        """Returns why changing the path would affect another user or a file elsewhere, or else ""."""
        try:
            status = os.lstat(path)
        except OSError:
            return ""
        kind = look(path, status).kind
        if hasattr(os, "getuid") and status.st_uid != os.getuid():
            return "it is another user's"
        # git replaces a file, and never writes through a link.
        is_in_place = place.action != changes.DELETE and not place.program.startswith("git ")
        if kind == FILE and status.st_nlink > 1 and is_in_place:
            return "it has a hard link elsewhere"
        is_followed = path == place.pattern or (is_in_place and place.action == changes.WRITE)
        zone_of = self._around.zone_of
        if kind == LINK and is_followed and zone_of(path) and not zone_of(os.path.realpath(path)):
            return "it is a link that leads out"
        return ""

    def _gap_for_git(self, effect: Effect, folder: str) -> str:
        """Returns why an undo could not take back this git command, which runs in `folder`, or "" if it
        could.
        """
        if _uses_remote(effect):
            return "an undo leaves remotes alone"
        if effect.action == changes.HISTORY and traits.FORGETS in effect.traits:
            return "an undo does not bring back a reflog, or the commits that no branch has"
        zone = self._around.zone_of_git(folder)
        # If the new work tree cannot be made, the rest of the command may run in the project.
        top = top_of(self._coverage.root if zone and zone.is_new else folder)
        if top is None:
            if not zone:
                return _NOT_SAVED
            holding = (
                place for place in self._listings if place.recursive and is_within(folder, place.pattern)
            )
            return self._first_as_text(gap for place in holding for gap in self._gaps_at(place))
        if top not in self._repositories.trees or not self._has_repositories:
            return f"{top}: its repository is not saved"
        if traits.ONLY_REFS in effect.traits:
            return ""
        key = (top, traits.REMOVES_UNTRACKED in effect.traits)
        if key not in self._gaps_by_git:
            self._gaps_by_git[key] = self._first_as_text(self._gaps_in_tree(*key))
        return self._gaps_by_git[key]

    def _gaps_in_tree(self, top: str, takes_untracked: bool) -> Iterator[tuple[str, str]]:
        """Yields the path and the reason for each unsaved thing in a work tree that a git command may
        destroy.

        Unless the command `takes_untracked` files, as `git clean` does, only what is in git's way counts.
        """
        if not any(baseline.covers(top) for baseline in self._baselines):
            yield top, _NOT_SAVED
        elif gaps := self._gaps_below(top):
            paths = gaps if takes_untracked else in_the_way_among(gaps)
            yield from ((path, gaps[path]) for path in paths)

    def _gaps_below(self, start: str) -> dict[str, str]:
        """Returns the paths at or below `start` that the baselines cannot bring back, each with why."""
        states: dict[str, FileState] = {}
        left_out: dict[str, str] = {}
        for baseline in self._baselines:
            states |= baseline.without_copy(start)
            for path, reason in baseline.left_out.items():
                if reason != scan.REMADE and is_within(path, start):
                    left_out[path] = reason
        return self._without_copy(states) | left_out

    def _without_copy(self, states: dict[str, FileState]) -> dict[str, str]:
        """Returns why it is unsaved, for each of the files that has no copy, is not in git, and is no build's
        output.
        """
        lost = {path for path, state in states.items() if not state.is_saved}
        if lost:
            lost -= self._repositories.vouched({path: states[path] for path in lost})
            lost -= self._coverage.output_among(lost)
        return {path: self._surveyor.why_unsaved(path) for path in sorted(lost)}

    @cached_property
    def _has_repositories(self) -> bool:
        """Tells whether a whole snapshot was taken of each repository that was noted before the call."""

        snapshots = map(Snapshot.load, self._repositories.snapshots.values())
        return all(snapshot and snapshot.is_whole for snapshot in snapshots)

    def _first_as_text(self, gaps: Iterator[tuple[str, str]]) -> str:
        """Returns the first gap as the text "path: reason", or "" if there is none."""
        return next((f"{shown(path, self._coverage.root)}: {reason}" for path, reason in gaps), "")
