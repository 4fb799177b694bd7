"""Tells plain edits from the files that a git command has put in the work tree between two scans."""

from __future__ import annotations

import os
from collections.abc import Container
from functools import cached_property
from itertools import groupby
from stat import S_IXUSR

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

# This has, for each path, its state in an older commit and in a newer one.
Versions = dict[str, tuple[FileState, FileState]]


def mark_git_work(
    changes: Changes, earlier: Survey, heads: dict[str, Head], forecasts: list[Forecast]
) -> set[str]:
    """Marks in `changes` what git commands did, and returns the paths that git has provably written.

    It sets `by`, which says whether a change is git's, and `brought`, the versions that a pull or the like
    brought. `heads` are as they stand now, and `forecasts` are those of the calls that were open.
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
    """Marks in `changes` what git did, one work tree at a time, and returns the paths that git provably
    wrote.

    The changes must have one spelling for each file. A work tree in which git fails is left unmarked.
    """
    places = [place for forecast in forecasts for place in forecast.places]
    named = Area(place for place in places if not place.vague and (place.is_one_path or place.recursive))
    owners = repositories.Owners()
    changes_by_top: dict[str, Changes] = {}
    for path, change in changes.items():
        top = owners[path] if change.after.kind == FOLDER else owners.of(path)
        if top and change.by == EDIT:
            changes_by_top.setdefault(top, {})[path] = change
    explained = set[str]()
    for top, group in changes_by_top.items():
        try:
            if top in earlier.heads and top in heads:
                motion = _GitMotion(top, earlier.heads[top], heads[top], forecasts, spellings)
                changes |= motion.marked(group, named)
                explained |= motion.explained
            else:
                changes |= _of_new_work_tree(top, group, earlier, heads)
        except git.GitError:
            continue
    return explained


def _of_new_work_tree(top: str, changes: Changes, earlier: Survey, heads: dict[str, Head]) -> Changes:
    """Returns the changes to add or replace if the work tree at `top` is new since the earlier survey.

    For a new repository, that is the creation of its `.git`. For a linked work tree, it is the files that git
    checked out, marked as carried. Both go with `undo --git`.
    """
    # A work tree that was only renamed by case is no new one.
    if earlier.state_at(top) != ABSENT or top in PathSet(earlier.heads):
        return {}
    if not repositories.is_linked(top):
        git_folder = os.path.join(top, ".git")
        seen = next(iter(changes.values())).seen
        return {git_folder: FileChange(ABSENT, look(git_folder), earlier.nearest_folder(top), seen=seen)}
    status = status_of(top, [top], _STATUS_SECONDS)
    return {
        path: change._replace(by=CARRIED)
        for path, change in changes.items()
        if top in heads and path not in status.dirty and not is_covered(path, status.ignored)
    }


class _GitMotion:
    """Works out what git has done in one work tree between two scans.

    It runs git only if HEAD or the stash may have moved files. `explained` collects the paths that git has
    written.
    """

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
        """Returns the changes with git's part in each marked, or nothing if git cannot have moved any file.

        A change that git made is CARRIED if git only replaced a committed version, and otherwise GIT. An edit
        to a path that a command has `named` stays an edit, whatever git did with the file afterwards.
        """
        has_moved = any(move.action != "commit" for move in self._moves) or bool(self._operation)
        has_stashed = self._before.stashes != self._after.stashes
        if not (has_moved or has_stashed or traits.MOVES_FILES in self._traits):
            return {}
        status = status_of(self._top, changes, _STATUS_SECONDS)
        # Of a rename that is staged, the half that is still there tells more.
        dirty_files = sorted(status.dirty.items(), key=lambda item: "D" not in item[1].code)
        status = status._replace(dirty={self._spellings.of(path): file for path, file in dirty_files})
        in_head = committed_states(self._top, self._before.commit, changes) if self._before.commit else {}
        in_head = self._respelled(in_head)
        committed, reverted = self._files_in("commit"), self._files_in("revert")
        brought = self._brought()
        marked = {}
        for path, change in changes.items():
            versions = tuple(span[path] for span in brought if path in span)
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
        """Tells whether git has given the path its present state.

        `status` is the work tree's status now, and `in_head` has the paths that were committed at the earlier
        scan.
        """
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
        """Tells whether the git commands that ran may have removed a file that was not committed.

        A clean, a stash and a checkout of paths may. So may a reset, which removes a file that was only
        staged.
        """
        by_trait = not self._traits.isdisjoint((traits.REMOVES_UNTRACKED, traits.STASHES))
        has_reset = any(move.action == "reset" for move in self._moves)
        return by_trait or has_reset or self._checks_out_paths or self._before.stashes != self._after.stashes

    def _is_staged_by_git(self, code: str) -> bool:
        """Tells whether a file with this status code was staged by a reset, a merge or the like, and not by
        `git add`.

        The code's second letter is "." if the file in the work tree is the same as in the index.
        """
        has_reset = any(move.action == "reset" and move.old != move.new for move in self._moves)
        stages = has_reset or bool(self._operation) or traits.STAGES_RESULT in self._traits
        return stages and code[1] == "." and traits.ADDS not in self._traits

    def _moves_of_head(self) -> list[repositories.HeadMove]:
        """Returns the moves of HEAD between the two scans, from the reflog, oldest first."""
        before, after = self._before, self._after
        if (before.commit, before.reflog_size) == (after.commit, after.reflog_size):
            return []
        moves = repositories.moves_since(self._top, before.reflog_size)
        # A repository may keep no reflog.
        return moves or [repositories.HeadMove(before.commit, after.commit, "")]

    def _files_in(self, kind: str) -> set[str]:
        """Returns the files in the commits that were made here by that action, such as "revert"."""
        paths = set[str]()
        for old, new, action in self._moves:
            if action == kind:
                # Before the first commit, the reflog has all zeros.
                ends = (old, new) if old.strip("0") else (new,)
                paths.update(earlier_states(self._top, "diff-tree", "--root", "--no-commit-id", *ends))
        return set(map(self._spellings.of, paths))

    @cached_property
    def _stashed(self) -> dict[str, FileState]:
        """Returns the files of the stashes that were popped or applied, each as the stash has it."""
        top, before, after = self._top, self._before.stashes, self._after.stashes
        used: list[str] = []
        if before != after:
            used = [stash for stash in before if stash not in repositories.stashes_of(top)]
        elif traits.STASHES in self._traits:
            # An apply leaves the list of stashes as it was, and is taken to be of the last one.
            used = after[-1:]
        states: dict[str, FileState] = {}
        for stash in used:
            states |= earlier_states(top, "diff-tree", stash, f"{stash}^")
            # A stash's third parent has its untracked files.
            if git.run(top, "rev-parse", "--quiet", "--verify", f"{stash}^3", fine=(0, 1)):
                states |= earlier_states(top, "diff-tree", "-R", "--root", "--no-commit-id", f"{stash}^3")
        return self._respelled(states)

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
            if base:
                spans.append((base, "MERGE_HEAD"))
        return [self._versions(old, new) for old, new in spans if old != new]

    def _versions(self, old: str, new: str) -> Versions:
        """Returns the states in the old and in the new commit, for each file that differs between the two."""
        before = self._respelled(earlier_states(self._top, "diff-tree", old, new))
        after = self._respelled(earlier_states(self._top, "diff-tree", new, old))
        return {path: (state, after[path]) for path, state in before.items()}

    def _respelled(self, states: dict[str, FileState]) -> dict[str, FileState]:
        """Returns the states with git's paths respelled as the disk lists them.

        Of two spellings for one file, the one whose state is not absent counts.
        """
        absent_first = sorted(states.items(), key=lambda item: item[1] != ABSENT)
        return {self._spellings.of(path): state for path, state in absent_first}


def _is_as_committed(state: FileState, committed: FileState) -> bool:
    """Tells whether a state has the committed content and executable bit.

    A folder always counts as committed.

    Line ends that differ only by git's conversion are no difference.
    """
    if state.kind == committed.kind == FILE and state.copy:
        is_same_mode = not (state.mode ^ committed.mode) & S_IXUSR
        return is_same_mode and is_copy_of_blob(state.copy, committed.blob, or_with_lf=True)
    return state.kind == FOLDER or is_same(state, committed)
