"""For a call that the guard asks about: what else to save, and whether an undo could then take it back."""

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
from tracker.checkpoints.scans import scan
from tracker.checkpoints.scans.places import AffectedPlace, Listing
from tracker.checkpoints.scans.surveyor import Surveyor
from tracker.gate.undoable import Surroundings, Zone
from tracker.git.repositories import is_top, top_of

_NOT_SAVED = "it is not saved"


def widened(
    forecast: Forecast, stakes: list[Stake], reports: list[Report], around: Surroundings, any_repository: bool
) -> Forecast:
    """Has each work tree that is at stake watched as the project is."""
    effects = [effect for report in reports for effect in report.effects]
    tops, places = set(forecast.repositories), dict.fromkeys(forecast.places)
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
            if _uses_remote(effect) or (zone.is_new if zone else not any_repository):
                continue
            if top_of(folder):
                tops.add(folder)
            elif zone:
                # A bare repository, an index, or a folder that the call makes into a repository.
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
    """Looks at what was saved before a call. A gap is the reason why something could not come back."""

    def __init__(self, surveyor: Surveyor, around: Surroundings, replacements: Replacements) -> None:
        self._replacements = replacements
        self._surveyor = surveyor
        self._baselines = surveyor.now.baselines if surveyor.has_scanned else []
        self._repositories = surveyor.repositories
        self._coverage = surveyor.now.coverage
        self._listings: dict[AffectedPlace, list[tuple[AffectedPlace, Listing]]] = {}
        for place, listing in surveyor.listings.items():
            self._listings.setdefault(AffectedPlace(*place[:3]), []).append((place, listing))
        self._around = around
        self._gaps_by_git: dict[tuple[str, bool], str] = {}

    def assessed(self, stake: Stake) -> Stake:
        gaps = [(effect, gap) for effect in stake.effects if (gap := self._gap_in(effect))]
        # Fetching and a routine push lose nothing, though no undo takes them back.
        is_safe = all(_uses_remote(effect) for effect, _ in gaps)
        leases = [effect.lease for effect in stake.effects if effect.lease]
        doubts = [
            doubt
            for lease in leases
            if (doubt := why_not_kept(lease, self._replacements, self._repositories))
        ]
        at_stake = stake
        if leases and not doubts and self._has_repositories:
            at_stake = stake._replace(effects=[effect for effect in stake.effects if not effect.lease])
        return stake._replace(
            is_saved=bool(stake.effects and not gaps),
            gap=next(iter(doubts + [gap for _, gap in gaps if gap != _NOT_SAVED]), ""),
            is_spared=is_safe and self._around.spares(at_stake),
        )

    def _gap_in(self, effect: Effect) -> str:
        if folder := folder_of_git(effect):
            return self._gap_for_git(effect, folder)
        if effect.path is None or effect.action not in changes.ON_FILES:
            return _NOT_SAVED
        if effect.action == changes.ATTRIBUTES and effect.program != "chmod":
            return "owners and extended attributes are not saved"
        return self._first(self._gaps_at(AffectedPlace(effect.path, effect.recursive, effect.action)))

    def _gaps_at(self, place: AffectedPlace) -> Iterator[tuple[str, str]]:
        if place in self._listings:
            yield from (gap for listed in self._listings[place] for gap in self._gaps_in_listing(*listed))
        elif any(baseline.covers(place.start) for baseline in self._baselines):
            gaps = self._gaps_below(place.start).items()
            yield from (gap for gap in gaps if place.is_wild or place.holds(gap[0]))
        else:
            yield place.start, _NOT_SAVED

    def _gaps_in_listing(self, place: AffectedPlace, listing: Listing) -> Iterator[tuple[str, str]]:
        zone = self._around.zone_of(place.start)
        if not listing.is_whole:
            yield place.start, "not all of it could be read"
        unsaved = (path for path in listing.passed_over if not self._needs_no_copy(path, place, zone))
        yield from ((path, "it is of a kind that is not saved") for path in unsaved)
        saved = {path: self._surveyor.now.state_at(path) or state for path, state in listing.states.items()}
        yield from self._without_copy(saved).items()
        if zone is None or zone.is_temp:
            above = [at for at in ancestors(place.start) if zone and not is_within(zone.folder, at)]
            for path in (*above, *listing.states):
                if reason := self._reach_of(path, place):
                    yield path, reason

    def _needs_no_copy(self, path: str, place: AffectedPlace, zone: Zone | None) -> bool:
        if os.path.basename(path) == ".git":
            # A repository comes back with its content, but no undo changes its files' modes.
            is_noted = os.path.dirname(path) in self._repositories.trees and self._has_repositories
            return is_noted and place.action != changes.ATTRIBUTES
        # As in the project, what a build remakes is no loss. A whole work tree is nothing of the kind.
        is_remade = self._coverage.is_remade
        return zone is not None and is_remade(path) and not is_remade(top_of(path) or zone.folder)

    def _reach_of(self, path: str, place: AffectedPlace) -> str:
        """Why a change to the path would not be the user's own, or would not end there."""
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
        if _uses_remote(effect):
            return "an undo leaves remotes alone"
        if effect.action == changes.HISTORY and traits.FORGETS in effect.traits:
            return "an undo does not bring back a reflog, or the commits that no branch has"
        zone = self._around.zone_of_git(folder)
        # If the new work tree cannot be made, the rest of the command may run in the project.
        top = top_of(self._coverage.root if zone and zone.is_new else folder)
        if top is None:
            holding = (at for at in self._listings if at.recursive and is_within(folder, at.pattern))
            return self._first(gap for at in holding for gap in self._gaps_at(at)) if zone else _NOT_SAVED
        if top not in self._repositories.trees or not self._has_repositories:
            return f"{top}: its repository is not saved"
        if traits.ONLY_REFS in effect.traits:
            return ""
        if (key := (top, traits.REMOVES_UNTRACKED in effect.traits)) not in self._gaps_by_git:
            self._gaps_by_git[key] = self._first(self._gaps_in_tree(*key))
        return self._gaps_by_git[key]

    def _gaps_in_tree(self, top: str, takes_untracked: bool) -> Iterator[tuple[str, str]]:
        if not any(baseline.covers(top) for baseline in self._baselines):
            yield top, _NOT_SAVED
        elif gaps := self._gaps_below(top):
            from tracker.git.tracked import in_the_way_among

            yield from ((path, gaps[path]) for path in (gaps if takes_untracked else in_the_way_among(gaps)))

    def _gaps_below(self, start: str) -> dict[str, str]:
        states, gaps = dict[str, FileState](), dict[str, str]()
        for baseline in self._baselines:
            states |= baseline.without_copy(start)
            left_out = baseline.left_out.items()
            gaps |= {at: why for at, why in left_out if why != scan.REMADE and is_within(at, start)}
        return self._without_copy(states) | gaps

    def _without_copy(self, states: dict[str, FileState]) -> dict[str, str]:
        lost = {path for path, state in states.items() if not state.is_saved}
        if lost:
            lost -= self._repositories.vouched({path: states[path] for path in lost})
            lost -= self._coverage.output_among(lost)
        return {path: self._surveyor.why_unsaved(path) for path in sorted(lost)}

    @cached_property
    def _has_repositories(self) -> bool:
        from tracker.checkpoints.repository.snapshots import Snapshot

        snapshots = map(Snapshot.load, self._repositories.snapshots.values())
        return all(snapshot and snapshot.is_whole for snapshot in snapshots)

    def _first(self, gaps: Iterator[tuple[str, str]]) -> str:
        return next((f"{shown(path, self._coverage.root)}: {reason}" for path, reason in gaps), "")
