"""Plans and does the part of an undo that is in git folders.

Their files go back first, then refs and the index.

A plan's change to a repository goes from what is there now to what is wanted.
"""

from __future__ import annotations

import os
import time
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.base.files import ABSENT, FileState, from_git, look
from tracker.base.paths import is_covered, joined, relative
from tracker.checkpoints.repository.backups import GitBackup
from tracker.checkpoints.repository.comparison import objects_named
from tracker.checkpoints.repository.replicas import with_lost_objects
from tracker.checkpoints.repository.snapshots import Snapshot, take
from tracker.checkpoints.repository.task_commits import commits_of, with_commits
from tracker.checkpoints.repository.wording import phrases, place_of, ref_name
from tracker.checkpoints.store import authors, log
from tracker.checkpoints.store.changes import GIT, FileChange
from tracker.checkpoints.store.likeness import is_blob
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.repository_changes import Repositories, RepositoryChange
from tracker.gate.messages import first_few
from tracker.git import index, objects, refs
from tracker.git.folders import GitFolder, shared_by
from tracker.git.repositories import head_of, operation_in, own_folder, stashes_of

_NOTES = ("todo.md", "readme.md")


class GitUndo(NamedTuple):
    """This is the plan for `undo --git`.

    `files` are all the changes to take back, in work trees and in git folders.
    """

    repositories: Repositories
    files: dict[str, FileChange]
    warnings: list[str]


def plan_git(entry: LogEntry, root: str) -> GitUndo:
    """Plans how `undo --git` takes back what an entry did to repositories, with its commits and its files.

    It raises an error that says why, if the repositories cannot go back.
    """
    _check_new_repositories(entry)
    changes = with_commits(entry)
    inner = {path: file_change for change in changes.values() for path, file_change in change.files.items()}
    undo = GitUndo({}, _committed_notes(entry) | inner | entry.changes | entry.carried, [])
    going = {path for path, file_change in undo.files.items() if file_change.before == ABSENT}
    for top, change in changes.items():
        where = place_of(top, root)
        if change.staged_fault:
            raise _refusal(f"what was staged{where} could not be recorded: {change.staged_fault}")
        back = change._replace(
            refs={name: (new, old) for name, (old, new) in change.refs.items()},
            staged={name: (new, old) for name, (old, new) in change.restaged.items()},
            files={
                path: file_change._replace(before=file_change.after, after=file_change.before)
                for path, file_change in change.files.items()
            },
            mixed=(),
            destroyed="",
        )
        head = undo.files.get(os.path.join(change.folder, refs.HEAD))
        if change.destroyed or (head and head.after == ABSENT and not _is_there(change)):
            # It comes back first, as it was when it went.
            back = back._replace(comes_back=True)
        elif back.has_steps:
            back = _from_now(top, back, where, undo.warnings, is_cut_short=entry.state == log.INTERRUPTED)
            _check_worktrees(top, back, {*changes, *change.moved_in}, going)
        if back.has_steps and change.folder not in going:
            undo.repositories[top] = back
        if change.mixed:
            names = first_few([ref_name(name) for name in change.mixed], 5)
            undo.warnings.append(f"Someone else also moved {names}{where} during the task. That goes too.")
    return undo


def hint_at_git(entry: LogEntry, name: str) -> str:
    """Returns a hint at what `undo --git` would take back beyond a plain undo, or "" if nothing.

    `name` is the entry's number, or its step's.
    """
    more = [phrase for change in entry.repositories.values() for phrase in phrases(change)]
    if entry.commits:
        more.append("the task's commit")
    if entry.carried:
        more.append("the files that git brought")
    more += [f"the new repository {path}" for path in new_repositories(entry)]
    return f"`ringfence undo --git {name}` also takes back: {first_few(more, 4)}." if more else ""


def doubted_git_folders(entry: LogEntry) -> set[str]:
    """Returns the git folders in which a person may have done some of what the entry has recorded."""
    unnamed = (
        change for step in entry.steps if step.is_git_in_doubt for change in step.repositories.values()
    )
    shared = (change for change in entry.repositories.values() if change.mixed)
    return {change.folder for change in (*unnamed, *shared) if change.has_steps}


def left_to_git(entry: LogEntry) -> dict[str, str]:
    """Returns the git folders in which a plain undo leaves something unfinished, each with what that is."""
    left = dict.fromkeys(new_repositories(entry), "it is a new repository, which only --git removes")
    for top, change in entry.repositories.items():
        has_begun_one = any(file_change.before == ABSENT for file_change in change.files.values())
        if has_begun_one and os.path.isdir(top) and (operation := operation_in(top)):
            left[change.folder] = f"{operation} that the task began is under way. --git takes that back"
    return left


def _check_new_repositories(entry: LogEntry) -> None:
    """Refuses the undo if a repository that the task made has had a commit, a branch or a stash since.

    A new repository goes whole, so that work would go with it.
    """
    committed = {top: commit for top, commit, _ in entry.commits}
    for folder in new_repositories(entry):
        top = os.path.dirname(folder)
        if top in committed:
            has_moved = head_of(top) != committed[top] or bool(stashes_of(top))
        else:
            has_moved = any(look(path).stamp.modified > entry.time * 1e9 for path in _ref_files(folder))
        if has_moved:
            raise _refusal(f"the new repository {top} has been worked in since")


def _ref_files(git_folder: str) -> Iterator[str]:
    """Yields the path of each loose ref, reflog and reftable file in a git folder."""
    for subfolder in ("refs", "logs", "reftable"):
        for parent, _, names in os.walk(os.path.join(git_folder, subfolder)):
            yield from (os.path.join(parent, name) for name in names)


def new_repositories(entry: LogEntry) -> list[str]:
    """Returns the git folders that the task has made, and that are still there."""
    return [
        path
        for path, change in entry.changes.items()
        if entry.kind == log.TASK and change.before == ABSENT and os.path.basename(path) == ".git"
        if change.author != authors.UNKNOWN_AUTHOR and os.path.isdir(path)
    ]


def strays(entry: LogEntry, files: Mapping[str, FileChange], *, git: bool) -> dict[str, FileChange]:
    """Returns a creation for each file that has since come into a git folder that is to go, or to come back
    whole.

    The undo then removes those too. Each has the evidence of its folder, so that it goes only if the folder
    does. `files` are the changes to take back, and `git` tells whether this is `undo --git`.
    """
    folders = {change.destroyed for change in entry.repositories.values() if change.destroyed in files}
    inner = {path for change in entry.repositories.values() for path in change.files}
    for path, change in files.items():
        parent, name = os.path.split(path)
        is_git_folder = name == ".git" or (path in inner and os.path.basename(parent) == "worktrees")
        if is_git_folder and change.before == ABSENT and (git or entry.kind == log.UNDO):
            folders.add(path)
    created = {}
    for folder in folders:
        if os.path.islink(folder):
            continue
        for parent, subfolders, names in os.walk(folder):
            for name in (*subfolders, *names):
                path = os.path.join(parent, name)
                if path not in files:
                    created[path] = FileChange(
                        ABSENT, look(path), parent, GIT, evidence=files[folder].evidence
                    )
    return created


def prepare(
    repositories: Repositories, changes: dict[str, FileChange]
) -> tuple[Repositories, dict[str, FileChange]]:
    """Takes a snapshot of each repository that an undo is about to change, so that the undo can be undone.

    It returns the repositories and the files for the undo's own entry. Those of the `changes` that are in a
    git folder move from the second to the first.
    """
    recorded, rest = {}, dict(changes)
    for top, change in repositories.items():
        if change.comes_back:
            continue
        # The user may have gone on working while the question was open.
        change = _from_now(top, change, "", [])
        shared = shared_by(change.folder)
        files = {path: rest.pop(path) for path in changes if path in rest and is_covered(path, change.files)}
        snapshot = Snapshot.load(take(shared, time.monotonic() + 3600)[0])
        if snapshot is None:
            raise RingfenceError(f"Nothing was changed, since {shared} could not be saved first.")
        named = objects_named(snapshot, [relative(path, shared) for path in files])
        objects_kept = tuple(sorted(named))
        recorded[top] = change._replace(
            held=snapshot.backup.key, files=files, objects=objects_kept, replaced=()
        )
    return recorded, rest


def apply(repositories: Repositories) -> None:
    """Moves each repository's refs and index to their planned values, once any objects that it lacks are
    back.
    """
    for top, change in repositories.items():
        folder = _folder(top, change)
        with _wanted_objects(top, change) as (wanted, lending):
            if not objects.has_all(folder, wanted):
                known = [
                    object_id
                    for value in refs.shared_refs(folder).values()
                    for object_id in refs.ids_in(value)
                ]
                packs = os.path.join(shared_by(change.folder), "objects", "pack")
                objects.pack(lending, wanted, known, packs)
        refs.move(folder, change.moved_refs)
        if change.staged:
            index.stage(folder, {name: new for name, (_, new) in change.staged.items()})


def _from_now(
    top: str, back: RepositoryChange, where: str, warnings: list[str], *, is_cut_short: bool = False
) -> RepositoryChange:
    """Returns the planned change `back`, made to start from the refs and the index as they are now.

    A ref that is already where it is wanted stays. It raises an error if one has moved anywhere else since,
    or if the repository is gone, locked or lacks objects. Files that were staged again only add to
    `warnings`. `where` names the repository in messages, and `is_cut_short` tells that the undone entry was
    interrupted.
    """
    if not _is_there(back):
        raise _refusal(f"the repository of {top} is gone")
    if back.staged and os.path.exists(lock := os.path.join(back.folder, "index.lock")):
        raise _refusal(f"the index is locked by {lock}")
    folder = _folder(top, back)
    now = refs.shared_refs(folder) | refs.own_refs(folder)
    moved = [name for name, move in back.refs.items() if now.get(name, "") not in move]
    # The stash is set entry by entry, so it may have been left half done.
    if moved := [name for name in moved if not (is_cut_short and name == refs.STASH)]:
        names = first_few([ref_name(name) for name in moved], 5)
        raise _refusal(f"{names}{where} {'has' if len(moved) == 1 else 'have'} moved in the meantime")
    with _wanted_objects(top, back) as (wanted, lending):
        if not objects.has_all(lending, wanted):
            raise _refusal(f"some of the earlier commits or staged files{where} are no longer kept")
    staged = index.staged_in(folder) if back.staged else {}
    if again := [name for name, move in back.staged.items() if staged.get(name, "") not in move]:
        warnings.append(f"Staged again since{where}: {first_few(again, 5)}. That goes too.")
    return back._replace(
        refs={name: (now.get(name, ""), new) for name, (_, new) in back.refs.items()},
        staged={name: (staged.get(name, ""), new) for name, (_, new) in back.staged.items()},
    ).net()


def _check_worktrees(top: str, back: RepositoryChange, ours: Container[str], going: set[str]) -> None:
    """Refuses the undo if it would move or check out a branch that another work tree is on.

    The work trees that are `ours`, and those whose git folders are `going`, do not count.
    """
    claimed = {*back.moved_refs, refs.branch_in(back.moved_refs.get(refs.HEAD, ("", ""))[1])}
    for branch, other in refs.checked_out(_folder(top, back)).items():
        if branch in claimed and other not in ours and os.path.realpath(own_folder(other)) not in going:
            raise _refusal(f"{ref_name(branch)} is checked out in {other}")


@contextmanager
def _wanted_objects(top: str, change: RepositoryChange) -> Iterator[tuple[list[str], GitFolder]]:
    """Yields the ids of the objects that a planned change needs, and a git folder in which to read them.

    That is the repository, with the objects of its backup lent to it if it lacks any.
    """
    folder = _folder(top, change)
    wanted = [object_id for _, new in change.moved_refs.values() for object_id in refs.ids_in(new)]
    wanted += [object_id for _, new in change.staged.values() for object_id in index.blobs_in(new)]
    if objects.has_all(folder, [*wanted, *change.objects]):
        yield [*wanted, *change.objects], folder
        return
    with with_lost_objects(GitBackup(change.held), folder) as lending:
        # What only looked like an id in a file is no object.
        yield [*wanted, *objects.sizes_of(lending, change.objects)], lending


def _committed_notes(entry: LogEntry) -> dict[str, FileChange]:
    """Returns the changes that take back what the task's commit did to `TODO.md` and the README.

    They go back with the commit that they were updated for, unless they have been edited since.
    """
    return {
        path: FileChange(_state(old), look(path), top, GIT)
        for top, commit in commits_of(entry).items()
        for name, (old, new) in commit.staged.items()
        if new and os.path.basename(name).lower() in _NOTES
        if is_blob(path := joined(top, name), _state(new).blob, or_with_lf=True)
    }


def _state(staged: str) -> FileState:
    """Returns the version of a file that an index entry stands for, or ABSENT for an empty entry."""
    return from_git(*staged.split(" ")[:2]) if staged else ABSENT


def _folder(top: str, change: RepositoryChange) -> GitFolder:
    return GitFolder(change.folder, top if os.path.isdir(top) else "")


def _is_there(change: RepositoryChange) -> bool:
    """Tells whether the git folder that the change is about still exists."""
    return os.path.isfile(os.path.join(change.folder, refs.HEAD))


def _refusal(reason: str) -> RingfenceError:
    return RingfenceError(
        f"Nothing was changed, since {reason}. Without --git, undo restores only the files."
    )
