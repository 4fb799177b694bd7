"""Tells plain edits from the files that a git command has put in the work tree between two scans."""

from __future__ import annotations

import os
from collections.abc import Container
from functools import cached_property
from itertools import groupby

from guard import traits
from guard.spellings import PathSet, Spellings
from tracker.base.files import ABSENT, FILE, FOLDER, UNKNOWN, FileState, look
from tracker.base.paths import is_covered
from tracker.checkpoints.capture.forecast import Forecast
from tracker.checkpoints.scans.differences import Changes
from tracker.checkpoints.scans.places import Area
from tracker.checkpoints.scans.survey import Head, Survey
from tracker.checkpoints.store.changes import CARRIED, EDIT, GIT, FileChange
from tracker.checkpoints.store.identities import by_identity
from tracker.checkpoints.store.likeness import is_copy_of_blob, is_same
from tracker.git import commands as git
from tracker.git import repositories
from tracker.git.status import Status, committed_states, earlier_states, status_of

_STATUS_SECONDS = 8.0
# By a move of HEAD with one of these words in the reflog, git brings nobody's new work.
_OWN_MOVES = "commit", "reset", "revert"

Versions = dict[str, tuple[FileState, FileState]]


def mark_git_work(
    changes: Changes, earlier: Survey, heads: dict[str, Head], forecasts: list[Forecast]
) -> set[str]:
    """Sets `by` and `brought` in the changes, and returns the paths that git has provably written.

    `heads` are as they stand now, and `forecasts` are those of the calls that were open.
    """
    spellings = Spellings()
    joined = dict(by_identity(changes, spellings))
    explained = _mark_files(joined, earlier, heads, forecasts, spellings)
    logged = {spellings.of(path) for path in changes}
    for path, change in changes.items():
        # Both halves of a rename by case get one mark, and the second has what git brought.
        marked = joined.get(spellings.of(path), change)
        brought = marked.brought if change.after == marked.after else ()
        changes[path] = change._replace(by=marked.by, brought=brought)
    changes |= {path: change for path, change in joined.items() if path not in logged}
    return {path for path in changes if spellings.of(path) in explained}


def _mark_files(
    changes: Changes, earlier: Survey, heads: dict[str, Head], forecasts: list[Forecast], spellings: Spellings
) -> set[str]:
    """Does the same for changes that have one spelling for each file."""
    places = [place for forecast in forecasts for place in forecast.places]
    named = Area(place for place in places if not place.vague and (place.is_one_path or place.recursive))
    owners, groups = repositories.Owners(), dict[str, Changes]()
    for path, change in changes.items():
        top = owners[path] if change.after.kind == FOLDER else owners.of(path)
        if top and change.by == EDIT:
            groups.setdefault(top, {})[path] = change
    explained = set[str]()
    for top, group in groups.items():
        try:
            if top in earlier.heads and top in heads:
                motion = _Motion(top, earlier.heads[top], heads[top], forecasts, spellings)
                changes |= motion.marked(group, named)
                explained |= motion.explained
            else:
                changes |= _of_new_work_tree(top, group, earlier, heads)
        except git.GitError:
            continue
    return explained


def _of_new_work_tree(top: str, changes: Changes, earlier: Survey, heads: dict[str, Head]) -> Changes:
    """A linked work tree goes with `undo --git`, and so does the git folder of a new repository."""
    # A work tree that was only renamed by case is no new one.
    if earlier.state_at(top) != ABSENT or top in PathSet(earlier.heads):
        return {}
    if not repositories.is_linked(top):
        own = os.path.join(top, ".git")
        seen = next(iter(changes.values())).seen
        return {own: FileChange(ABSENT, look(own), earlier.nearest_folder(top), seen=seen)}
    status = status_of(top, [top], _STATUS_SECONDS)
    return {
        path: change._replace(by=CARRIED)
        for path, change in changes.items()
        if top in heads and path not in status.dirty and not is_covered(path, status.ignored)
    }


class _Motion:
    """What git has done in one work tree. It runs git only if HEAD or the stash may have moved files."""

    def __init__(
        self, top: str, before: Head, after: Head, forecasts: list[Forecast], spellings: Spellings
    ) -> None:
        self.explained: set[str] = set()
        self._top = top
        self._spellings = spellings
        self._before = before
        self._after = after
        self._traits = {trait for forecast in forecasts for trait in forecast.git_traits}
        self._checks_out_paths = traits.CHECKS_OUT_PATHS in self._traits
        self._is_opaque = any(forecast.opaque for forecast in forecasts)
        self._foreseen = Area(place for forecast in forecasts for place in forecast.places)
        self._operation = repositories.operation_in(top)
        self._moves = self._moves_of_head()

    def marked(self, changes: Changes, named: Area) -> Changes:
        """An edit to a path that is `named` stays one, whatever git did with the file afterwards."""
        has_moved = any(move.action != "commit" for move in self._moves) or bool(self._operation)
        has_stashed = self._before.stashes != self._after.stashes
        if not (has_moved or has_stashed or traits.MOVES_FILES in self._traits):
            return {}
        status = status_of(self._top, changes, _STATUS_SECONDS)
        # Of a rename that is staged, the half that is still there tells more.
        dirty_files = sorted(status.dirty.items(), key=lambda each: "D" not in each[1].code)
        status = status._replace(dirty={self._spellings.of(path): each for path, each in dirty_files})
        in_head = committed_states(self._top, self._before.commit, changes) if self._before.commit else {}
        in_head = self._respelled(in_head)
        committed, reverted = self._files_in("commit"), self._files_in("revert")
        brought, marked = self._brought(), {}
        for path, change in changes.items():
            versions = tuple(each[path] for each in brought if path in each)
            change = marked[path] = change._replace(brought=versions)
            if path in reverted:
                # A revert is the work of whoever ran it, as a commit is, but git has written the file.
                self.explained.add(path)
            elif path not in named and path not in committed and self._is_gits(path, change, status, in_head):
                self.explained.add(path)
                dirty = status.dirty.get(path)
                was_clean = _is_as_committed(change.before, in_head.get(path, ABSENT))
                is_checked_out = dirty and change.before != UNKNOWN and self._checks_out_paths
                marked[path] = change._replace(by=CARRIED if was_clean and not is_checked_out else GIT)
        return marked

    def _is_gits(self, path: str, change: FileChange, status: Status, in_head: Container[str]) -> bool:
        """Tells whether git has given the path its present state."""
        dirty = status.dirty.get(path)
        if dirty is None and change.after == ABSENT:
            return path in in_head or change.before.kind == FOLDER or self._may_remove_untracked()
        if dirty is None and not is_covered(path, status.ignored):
            return True
        if path in self._stashed:
            return path not in self._foreseen or is_same(self._stashed[path], change.after)
        if dirty and (dirty.is_conflict or self._is_staged_by_git(dirty.code)):
            return True
        # It may have merged uncommitted work, or taken the file from another commit.
        nothing_else_could = not self._is_opaque and path not in self._foreseen
        return nothing_else_could and bool(change.brought or self._checks_out_paths)

    def _may_remove_untracked(self) -> bool:
        """A reset removes a file that was only staged."""
        by_trait = not self._traits.isdisjoint((traits.REMOVES_UNTRACKED, traits.STASHES))
        has_reset = any(move.action == "reset" for move in self._moves)
        return by_trait or has_reset or self._checks_out_paths or self._before.stashes != self._after.stashes

    def _is_staged_by_git(self, code: str) -> bool:
        has_reset = any(move.action == "reset" and move.old != move.new for move in self._moves)
        stages = has_reset or bool(self._operation) or traits.STAGES_RESULT in self._traits
        return stages and code[1] == "." and traits.ADDS not in self._traits

    def _moves_of_head(self) -> list[repositories.HeadMove]:
        before, after = self._before, self._after
        if (before.commit, before.reflog_size) == (after.commit, after.reflog_size):
            return []
        moves = repositories.moves_since(self._top, before.reflog_size)
        # A repository may keep no reflog.
        return moves or [repositories.HeadMove(before.commit, after.commit, "")]

    def _files_in(self, kind: str) -> set[str]:
        """Returns the files in the commits that were made here, by a move of that kind."""
        found = set[str]()
        for old, new, action in self._moves:
            if action == kind:
                ends = (old, new) if old.strip("0") else (new,)
                found.update(earlier_states(self._top, "diff-tree", "--root", "--no-commit-id", *ends))
        return set(map(self._spellings.of, found))

    @cached_property
    def _stashed(self) -> dict[str, FileState]:
        """The files of the stashes that were popped or applied."""
        top, before, after = self._top, self._before.stashes, self._after.stashes
        used = (
            [stash for stash in before if stash not in repositories.stashes_of(top)]
            if before != after
            else []
        )
        if traits.STASHES in self._traits and before == after:
            used = after[-1:]
        found = dict[str, FileState]()
        for stash in used:
            found |= earlier_states(top, "diff-tree", stash, f"{stash}^")
            if git.run(top, "rev-parse", "--quiet", "--verify", f"{stash}^3", fine=(0, 1)):
                found |= earlier_states(top, "diff-tree", "-R", "--root", "--no-commit-id", f"{stash}^3")
        return self._respelled(found)

    def _brought(self) -> list[Versions]:
        """Returns what each pull, merge, rebase or switch did to the committed files, in order."""
        spans = []
        for is_own, group in groupby(self._moves, key=lambda move: move.action in _OWN_MOVES):
            moves = list(group)
            if not is_own and moves[0].old.strip("0") and moves[-1].new.strip("0"):
                spans.append((moves[0].old, moves[-1].new))
        # A merge that has stopped, as for a conflict, has not moved HEAD yet.
        if self._operation and self._after.commit:
            base = git.run(self._top, "merge-base", "HEAD", "MERGE_HEAD", fine=(0, 1, 128)).decode().strip()
            spans += [(base, "MERGE_HEAD")] if base else []
        return [self._versions(old, new) for old, new in spans if old != new]

    def _versions(self, old: str, new: str) -> Versions:
        before = self._respelled(earlier_states(self._top, "diff-tree", old, new))
        after = self._respelled(earlier_states(self._top, "diff-tree", new, old))
        return {path: (state, after[path]) for path, state in before.items()}

    def _respelled(self, states: dict[str, FileState]) -> dict[str, FileState]:
        """Gives git's paths the disk's spellings. Of two for one file, the one that has the file counts."""
        absent_first = sorted(states.items(), key=lambda each: each[1] != ABSENT)
        return {self._spellings.of(path): state for path, state in absent_first}


def _is_as_committed(state: FileState, committed: FileState) -> bool:
    if state.kind == committed.kind == FILE and state.copy:
        is_same_mode = not (state.mode ^ committed.mode) & 0o100
        return is_same_mode and is_copy_of_blob(state.copy, committed.blob, or_with_lf=True)
    return state.kind == FOLDER or is_same(state, committed)
