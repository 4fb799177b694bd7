"""After a call has run: what changed, and whose doing that was."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from guard.analysis.changes import DELETE
from tracker.base.files import (
    ABSENT,
    FOLDER,
    SPECIAL,
    UNKNOWN,
    FileState,
    changed_at,
    is_since,
    is_untouched,
    look,
)
from tracker.base.paths import ancestors, is_covered, is_hosts, is_within
from tracker.checkpoints.capture.places import list_place
from tracker.checkpoints.capture.preparation import MAX_GUESSED_FILES, STATUS_SECONDS, is_work
from tracker.checkpoints.capture.remade import is_remade
from tracker.checkpoints.capture.watches import BESIDE_GIT, PARTLY, WHOLE, Tree, Watch
from tracker.checkpoints.store.changes import AGENT, CARRIED, GIT, FileChange
from tracker.checkpoints.store.copies import SAVING_SECONDS, Saver, is_same
from tracker.git import commands as git
from tracker.git import repositories
from tracker.git.status import Dirty, Status, earlier_states, status_of

# These leave their result staged.
_STAGING_GIT = frozenset("am checkout cherry-pick merge pull read-tree rebase reset restore revert".split())


def changes_of(
    watch: Watch, saver: Saver, is_claimed: Callable[[str, FileState], bool]
) -> dict[str, FileChange]:
    """`is_claimed` says whether another agent, or a rollback, has put a path in that state."""
    return _Comparison(watch).changes(saver, is_claimed)


class _Comparison:
    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self._owners = repositories.Owners()
        self._exact = {place.pattern for place in watch.forecast.places if place.is_one_path}
        self._whole_trees = {
            place.pattern
            for place in watch.forecast.places
            if place.recursive and not is_within(watch.root, place.pattern)
        }
        self._earlier = {
            path: state for path, state in watch.files.items() if not is_untouched(state, look(path))
        }
        self._dirty: dict[str, Dirty] = {}
        self._ignored: set[str] = set()
        self._was_dirty = {path for tree in watch.trees.values() for path in tree.dirty}
        self._was_ignored = {path for tree in watch.trees.values() for path in tree.ignored}
        self._committed: set[str] = set()
        self._stashed: dict[str, FileState] = {}
        self._git_stages = not _STAGING_GIT.isdisjoint(watch.forecast.git)
        # The work trees in which git has put other versions of files.
        self._moved = set(watch.trees) if watch.forecast.moves_files else set()

    def changes(self, saver: Saver, is_claimed: Callable[[str, FileState], bool]) -> dict[str, FileChange]:
        self._compare_trees()
        self._compare_places()
        withins = {listed.place.start: listed.within for listed in self.watch.listed}
        withins |= {listed.within: listed.within for listed in self.watch.listed}
        changes = {}
        now = {path: look(path) for path in self._earlier}
        for path in sorted(now, key=lambda path: now[path].stamp[:1]):
            before, after = self._earlier[path], saver.save(path, now[path])
            if after.kind == SPECIAL or (is_same(before, after) and before != UNKNOWN):
                continue
            # An agent that deletes a park can be undone. That we save one meanwhile is not its doing.
            if is_hosts(path, self.watch.root) and not (after == ABSENT or path in self._exact):
                continue
            if path in self._exact or not is_claimed(path, after):
                within = next((withins[at] for at in (path, *ancestors(path)) if at in withins), "")
                if before != ABSENT or not within:
                    within = os.path.dirname(path) if before != ABSENT else self._scope_of(path)
                changes[path] = FileChange(before, after, within, self._author(path, before, after))
        return changes

    def _scope_of(self, path: str) -> str:
        top = self._owners.of(path) or self.watch.root
        return (
            self.watch.root if is_within(path, self.watch.root) and is_within(self.watch.root, top) else top
        )

    def _compare_trees(self) -> None:
        deadline = time.monotonic() + STATUS_SECONDS
        pending: list[tuple[str, Tree | None]] = list(self.watch.trees.items())
        seen = set(self.watch.trees)
        for top, tree in pending:
            if not repositories.is_top(top):
                continue
            try:
                status = status_of(top, [tree.scope if tree else top], max(deadline - time.monotonic(), 1))
                self._compare_tree(top, tree, status)
            except git.GitError:
                continue
            for inner in {*status.repositories, *map(self._owners.of, status.dirty)} - seen:
                if inner and not is_remade(inner, self.watch.root, is_folder=True):
                    seen.add(inner)
                    pending.append((inner, None))

    def _compare_tree(self, top: str, tree: Tree | None, status: Status) -> None:
        """`tree` is None for a repository that was not there before."""
        dirty = {path: each for path, each in status.dirty.items() if self._owners.of(path) == top}
        self._dirty |= dirty
        self._ignored |= status.ignored
        has_moved = tree is None or repositories.head_of(top) != tree.head
        has_moved |= tree is not None and repositories.reflog_size(top) != tree.reflog_size
        bases = self._follow_head(top, tree) if tree and has_moved else {}
        if tree:
            self._follow_stash(top, tree)
            if repositories.operation_in(top):
                self._moved.add(top)
                self._git_stages = True
        for path in {*dirty, *(self._committed & bases.keys())} - self.watch.files.keys():
            entry = dirty.get(path, Dirty(".."))
            if not is_work(path, entry, self.watch) or self._owners.of(path) != top:
                continue
            before = UNKNOWN if entry.is_conflict else bases.get(path, entry.committed)
            if is_covered(path, self._was_ignored):
                before = UNKNOWN
            # Anything else may only have come into view, as after `git reset --soft` or a new .gitignore.
            is_surely_new = before == ABSENT and not has_moved
            if is_surely_new or self._is_fresh(path):
                self._earlier[path] = before

    def _follow_head(self, top: str, tree: Tree) -> dict[str, FileState]:
        """The earlier states of the files on which HEAD has moved without the work tree."""
        bases: dict[str, FileState] = {}
        moves = repositories.moves_since(top, tree.reflog_size)
        if not moves or any(move.action != "commit" for move in moves):
            self._moved.add(top)
        for old, new, action in moves:
            self._git_stages |= action == "reset" and old != new
            is_own_commit = action == "commit" and "commit" in self.watch.forecast.git
            if is_own_commit or (action == "reset" and old != new):
                states = earlier_states(
                    top, "diff-tree", "--root", "--no-commit-id", *[old] * bool(old.strip("0")), new
                )
                states = {path: state for path, state in states.items() if is_within(path, tree.scope)}
                self._committed.update(states if is_own_commit else ())
                bases = states | bases
        return bases

    def _follow_stash(self, top: str, tree: Tree) -> None:
        now = repositories.stashes_of(top)
        if now[-10:] != tree.stashes:
            self._moved.add(top)
        used = [stash for stash in tree.stashes if stash not in now]
        if "stash" in self.watch.forecast.git and now[-10:] == tree.stashes:
            used = now[-1:]
        for stash in used:
            self._stashed |= earlier_states(top, "diff-tree", stash, f"{stash}^")
            if git.run(top, "rev-parse", "--quiet", "--verify", f"{stash}^3", fine=(0, 1)):
                self._stashed |= earlier_states(
                    top, "diff-tree", "-R", "--root", "--no-commit-id", f"{stash}^3"
                )

    def _compare_places(self) -> None:
        watch, deadline = self.watch, time.monotonic() + SAVING_SECONDS
        for place, how, _ in watch.listed:
            if how == PARTLY and place.action == DELETE:
                self._earlier[place.start] = UNKNOWN
            if how == PARTLY or place.action == DELETE:
                continue
            limit = MAX_GUESSED_FILES * 2 if place.guessed else float("inf")
            only = self._ignored if how == BESIDE_GIT else None
            for path in (
                list_place(place, watch.root, deadline, limit, only).states.keys() - watch.files.keys()
            ):
                if how == WHOLE or self._is_fresh(path):
                    self._earlier.setdefault(path, ABSENT)
        for place, how, _ in watch.listed:
            if how == PARTLY and place.action != DELETE and not watch.trees:
                found = list_place(place, watch.root, deadline, MAX_GUESSED_FILES * 10).states
                for path in found.keys() - watch.files.keys():
                    if found[path].kind != FOLDER and is_since(changed_at(path), watch.started):
                        self._earlier.setdefault(path, UNKNOWN)

    def _is_fresh(self, path: str) -> bool:
        """Whether it has changed since the call began, or lies in a folder that was renamed since."""
        if is_since(changed_at(path), self.watch.started):
            return True
        for folder in ancestors(path):
            if is_within(self.watch.root, folder):
                break
            try:
                status = os.lstat(folder)
            except OSError:
                continue
            if is_since(status.st_ctime_ns, self.watch.started) and status.st_ctime_ns > status.st_mtime_ns:
                return True
        return False

    def _author(self, path: str, before: FileState, after: FileState) -> str:
        top = self._owners.of(path)
        if top not in self._moved or path in self._exact or is_covered(path, self._whole_trees):
            return AGENT
        forecast = self.watch.forecast
        was_uncommitted = path in self._was_dirty or (
            is_covered(path, self._was_ignored) and before != ABSENT
        )
        by_git = GIT if was_uncommitted and before != UNKNOWN else CARRIED
        if path in self._committed:
            return AGENT
        dirty = self._dirty.get(path)
        if dirty is None and (after == ABSENT or not is_covered(path, self._ignored)):
            return by_git
        if dirty and before != UNKNOWN and not {"checkout", "restore"}.isdisjoint(forecast.git):
            by_git = GIT
        if path in self._stashed:
            return AGENT if self.watch.foresees(path) and not is_same(self._stashed[path], after) else by_git
        if not (forecast.opaque or self.watch.foresees(path)):
            return by_git
        is_staged = dirty is not None and dirty.code[1] == "." and "add" not in forecast.git
        is_merged = is_staged and self._git_stages
        return by_git if is_merged or (dirty and dirty.is_conflict) else AGENT
