"""Tells the agent's own changes from the files that one of its git commands put in the work tree."""

from __future__ import annotations

from guard import traits
from tracker.base.files import ABSENT, FILE, FOLDER, UNKNOWN, FileState
from tracker.base.paths import is_covered, is_within
from tracker.checkpoints.capture.watches import Tree, Watch
from tracker.checkpoints.store.changes import AGENT, CARRIED, GIT, FileChange
from tracker.checkpoints.store.likeness import is_copy_of_blob, is_same
from tracker.git import commands as git
from tracker.git import repositories
from tracker.git.status import committed_states, earlier_states, status_of

STATUS_SECONDS = 8.0


def with_authors(changes: dict[str, FileChange], watch: Watch) -> dict[str, FileChange]:
    """Leaves out what a repository that the call has made, as by a clone, brought with it."""
    places, owners = watch.forecast.places, repositories.Owners()
    exact = {place.pattern for place in places if place.is_one_path}
    trees = {
        place.pattern for place in places if place.recursive and not is_within(watch.root, place.pattern)
    }
    groups: dict[str, dict[str, FileChange]] = {}
    for path, change in changes.items() if watch.scopes or watch.trees else ():
        top = owners[path] if change.after.kind == FOLDER else owners.of(path)
        if top and path not in exact and not is_covered(path, trees):
            groups.setdefault(top, {})[path] = change
    for top, group in groups.items():
        try:
            if top in watch.trees:
                changes |= _Motion(top, watch).with_authors(group)
            elif any(is_within(top, scope) for scope in watch.scopes):
                for path in _checked_out(top, group):
                    changes[path] = changes[path]._replace(by=CARRIED)
                    if not repositories.is_linked(top):
                        del changes[path]
        except git.GitError:
            continue
    return changes


def _checked_out(top: str, changes: dict[str, FileChange]) -> list[str]:
    status = status_of(top, [top], STATUS_SECONDS)
    return [
        path
        for path, change in changes.items()
        if change.before == ABSENT and path not in status.dirty and not is_covered(path, status.ignored)
    ]


class _Motion:
    """What git did in one work tree during the call."""

    def __init__(self, top: str, watch: Watch) -> None:
        self.top = top
        self.tree: Tree = watch.trees[top]
        self.forecast = watch.forecast
        self._foreseen = watch.foreseen()
        self._has_moved = watch.forecast.moves_files
        self._traits = watch.forecast.git_traits
        self._stages = traits.STAGES_RESULT in self._traits
        self._committed: set[str] = set()
        self._stashed: dict[str, FileState] = {}

    def with_authors(self, changes: dict[str, FileChange]) -> dict[str, FileChange]:
        own_commits = self._follow_head()
        self._follow_stash()
        if repositories.operation_in(self.top):
            self._has_moved = self._stages = True
        if not self._has_moved:
            return changes
        for old, new in own_commits:
            ends = (*[old] * bool(old.strip("0")), new)
            self._committed.update(earlier_states(self.top, "diff-tree", "--root", "--no-commit-id", *ends))
        self._status = status_of(self.top, changes, STATUS_SECONDS)
        self._in_head = committed_states(self.top, self.tree.head, changes) if self.tree.head else {}
        return {path: change._replace(by=self._author(path, change)) for path, change in changes.items()}

    def _follow_head(self) -> list[tuple[str, str]]:
        """Returns the agent's own commits, each after its parent."""
        top, tree = self.top, self.tree
        if repositories.reflog_size(top) == tree.reflog_size and repositories.head_of(top) == tree.head:
            return []
        moves = repositories.moves_since(top, tree.reflog_size)
        self._has_moved |= not moves or any(move.action != "commit" for move in moves)
        self._stages |= any(action == "reset" and old != new for old, new, action in moves)
        return [
            (old, new) for old, new, action in moves if action == "commit" and traits.COMMITS in self._traits
        ]

    def _follow_stash(self) -> None:
        top, now = self.top, repositories.stashes_of(self.top)
        self._has_moved |= now[-10:] != self.tree.stashes
        used = [stash for stash in self.tree.stashes if stash not in now]
        if traits.STASHES in self._traits and now[-10:] == self.tree.stashes:
            used = now[-1:]
        for stash in used:
            self._stashed |= earlier_states(top, "diff-tree", stash, f"{stash}^")
            if git.run(top, "rev-parse", "--quiet", "--verify", f"{stash}^3", fine=(0, 1)):
                untracked = ("-R", "--root", "--no-commit-id", f"{stash}^3")
                self._stashed |= earlier_states(top, "diff-tree", *untracked)

    def _author(self, path: str, change: FileChange) -> str:
        forecast, dirty = self.forecast, self._status.dirty.get(path)
        if path in self._committed:
            return AGENT
        by_git = CARRIED if _is_as_committed(change.before, self._in_head.get(path, ABSENT)) else GIT
        if dirty is None and (change.after == ABSENT or not is_covered(path, self._status.ignored)):
            return by_git
        if dirty and change.before != UNKNOWN and traits.CHECKS_OUT_PATHS in self._traits:
            by_git = GIT
        if path in self._stashed:
            is_edited = path in self._foreseen and not is_same(self._stashed[path], change.after)
            return AGENT if is_edited else by_git
        if not (forecast.opaque or path in self._foreseen):
            return by_git
        is_staged = dirty is not None and dirty.code[1] == "." and traits.ADDS not in self._traits
        return by_git if (is_staged and self._stages) or (dirty and dirty.is_conflict) else AGENT


def _is_as_committed(state: FileState, committed: FileState) -> bool:
    if state.kind == committed.kind == FILE and state.copy:
        is_same_mode = not (state.mode ^ committed.mode) & 0o100
        return is_same_mode and is_copy_of_blob(state.copy, committed.blob, or_with_lf=True)
    return state.kind == FOLDER or is_same(state, committed)
