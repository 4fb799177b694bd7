"""Decides what the setting `undoable` lets through, provided that checkpoints have saved it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from guard import Effect, Report, traits
from guard.analysis import changes
from guard.analysis.site import Site
from guard.protection import holds_settings
from guard.worktrees import trees_of
from tracker.base.paths import is_within
from tracker.base.stakes import Stake, folder_of_git
from tracker.git.repositories import git_folder_of, top_of

_RULES = ("external-write", "unresolved-write", "git-history")


class Zone(NamedTuple):
    """A zone is a folder in which saved changes need no question: the root, a work tree of it, or a temp
    folder.

    One that `is_new` is a work tree that the call is about to make.
    """

    folder: str
    is_temp: bool = False
    is_new: bool = False


class Surroundings:
    """The surroundings are the zones around one root, for one call.

    `earlier_trees` are linked work trees that may be gone.
    """

    def __init__(self, root: str, reports: list[Report], earlier_trees: Iterable[str] = ()) -> None:
        self._site = site = Site(root, None, None)
        self._site_at = cache(lambda folder: Site(folder, None, None))
        self._home = site.real(site.home)
        top = top_of(site.root) if site.disk else None
        self._git_folder = git_folder_of(top) if top else None
        trees = map(site.paths.slashed, (*(trees_of(top) if top else ()), *earlier_trees, site.root))
        # People keep their dotfiles in a repository whose top is the home folder.
        self._trees = [tree for tree in trees if not site.paths.is_within(self._home, tree)]
        self.new_trees = [
            site.paths.slashed(effect.path)
            for report in reports
            for effect in report.effects
            if effect.program == "git worktree add" and effect.action == changes.WRITE
            if effect.path and "*" not in effect.path
        ]

    def spares(self, stake: Stake) -> bool:
        """Tells whether `undoable: allow` may spare a question, by its rule and by where all of its effects
        lie.
        """
        return (
            stake.finding.rule in _RULES
            and bool(stake.effects)
            and all(map(self._spares_effect, stake.effects))
        )

    def zone_of(self, path: str) -> Zone | None:
        """Returns the work tree or temp folder in which saved changes to the path need no question,
        or None.
        """
        paths = self._site.paths
        path = paths.slashed(path)
        for tree in self.new_trees:
            if paths.is_within(path, tree) and self._is_vacant(tree):
                return Zone(paths.show(tree), is_new=True)
        if trees := [tree for tree in self._trees if paths.is_within(path, tree)]:
            return Zone(paths.show(min(trees, key=len)))
        temps = [temp for temp in self._site.temp_folders() if paths.is_within(path, temp)]
        temp = max(temps, key=len, default=None)
        if temp is None or temp in (self._home, "/"):
            return None
        name = path[len(temp) + 1 :].partition("/")[0]
        # A home or a project may itself lie in a temp folder. What is around it is then somebody's work.
        is_near_work = any(paths.is_within(work, f"{temp}/{name}") for work in (self._home, *self._trees))
        is_named = name and set(name).isdisjoint("*?[")
        return Zone(paths.show(temp), is_temp=True) if is_named and not is_near_work else None

    def zone_of_git(self, folder: str) -> Zone | None:
        """Returns the zone of the repository in which git works from `folder`, or None unless all of it is in
        zones.
        """
        zone = self.zone_of(folder)
        top = top_of(folder) if zone and not zone.is_new and self._site.disk else None
        if top is None:
            return zone
        shared = git_folder_of(top)
        is_ours = self._git_folder and is_within(shared, self._git_folder)
        return self.zone_of(top) if is_ours or self.zone_of(shared) else None

    def _spares_effect(self, effect: Effect) -> bool:
        """Tells whether one effect needs no question under `undoable: allow`.

        A fetch needs none. Any other has to lie in a zone, and must be reversible if it rewrites git's
        history.
        """
        if effect.action == changes.REPOSITORY and traits.FETCHES in effect.traits:
            return True
        if folder := folder_of_git(effect):
            zone = self.zone_of_git(folder)
            if effect.action == changes.HISTORY:
                return zone is not None and traits.REVERSIBLE in effect.traits
            # In a linked work tree it is the push that the root is free to make.
            return zone is not None and not (zone.is_temp and traits.PUSHES in effect.traits)
        if effect.path is None or effect.action not in changes.ON_FILES:
            return False
        path, paths = self._site.paths.slashed(effect.path), self._site.paths
        if (zone := self.zone_of(path)) is None:
            return effect.action == changes.CREATE and any(
                paths.is_within(tree, path) for tree in self.new_trees
            )
        takes_tree = effect.action == changes.DELETE and not effect.program.startswith("git worktree")
        return zone.is_temp or not holds_settings(self._site_at(zone.folder), path, takes_tree)

    def _is_vacant(self, folder: str) -> bool:
        """Tells whether a folder is missing or empty. git refuses to make a work tree in any other."""
        try:
            return self._site.disk is None or not os.listdir(folder)
        except OSError as error:
            return isinstance(error, FileNotFoundError)
