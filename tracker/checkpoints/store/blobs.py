"""Gets files out of git as a checkout would write them, filters and line ends included."""

from __future__ import annotations

import os
import stat
import tempfile

from grammar.errors import RingfenceError
from tracker.base.files import FILE, LINK, FileState, look
from tracker.base.paths import joined, relative
from tracker.checkpoints.store.copies import scratch_folder
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.saver import Saver
from tracker.git import commands as git
from tracker.git.repositories import Owners, is_top, main_folder_at

# These options keep the user's settings from affecting our temporary index.
_PLAIN_INDEX = (
    "-c",
    "core.splitIndex=false",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "core.sparseCheckout=false",
)


class _FormerOwners(Owners):
    """This finds each folder's work tree, even a linked one that has been removed, whose repository may have
    its blobs.
    """

    def __missing__(self, folder: str) -> str | None:
        if not is_top(folder) and _former_git_folder(folder):
            self[folder] = folder
            return folder
        return super().__missing__(folder)


def with_copies(states: dict[str, FileState]) -> dict[str, FileState]:
    """Returns the states, with a copy in the store for each that only git had.

    One that git has lost stays as it is.
    """
    owners, groups = _FormerOwners(), dict[str, dict[str, FileState]]()
    for path, state in states.items():
        if state.blob and not state.copy and (top := owners.of(path)):
            groups.setdefault(top, {})[path] = state
    exported = dict(states)
    for top, group in groups.items():
        try:
            exported |= _export(top, _still_in_git(top, group))
        except (OSError, git.GitError) as error:
            raise RingfenceError(
                f"Nothing was changed, since git's files could not be fetched: {error}"
            ) from error
    return exported


def _former_git_folder(top: str) -> str:
    """Returns the git folder that was noted for a linked worktree, or empty text if there is none or it is
    gone.
    """
    git_folder = Project(top, top).noted_git_folder()
    return git_folder if git_folder and os.path.isdir(git_folder) else ""


def _git_at(top: str) -> tuple[str, ...]:
    """Returns the folder in which to run git for a work tree, and its first arguments.

    For a linked worktree that has been removed, git runs in the main one.
    """
    if is_top(top):
        return (top,)
    git_folder = _former_git_folder(top)
    main = main_folder_at(git_folder)
    return main, f"--git-dir={git_folder}", f"--work-tree={main}"


def _still_in_git(top: str, states: dict[str, FileState]) -> dict[str, FileState]:
    """Returns those of the states whose blobs the repository at `top` still has."""
    asked = "".join(f"{state.blob}\n" for state in states.values()).encode()
    printed = git.run(*_git_at(top), "cat-file", "--batch-check=%(objectname)", given=asked)
    found = set(printed.decode().splitlines())
    return {path: state for path, state in states.items() if state.blob in found}


def _export(top: str, states: dict[str, FileState]) -> dict[str, FileState]:
    """Checks the states' blobs out of git into a scratch folder, saves them, and returns the new states."""
    lines = (f"{git_mode(state)} {state.blob}\t{relative(path, top)}" for path, state in states.items())
    with (
        tempfile.TemporaryDirectory(dir=scratch_folder()) as folder,
        Saver(at_any_cost=True, in_bulk=True) as saver,
    ):
        variables, files = {"GIT_INDEX_FILE": os.path.join(folder, "index")}, os.path.join(folder, "files")
        start = (*_git_at(top), *_PLAIN_INDEX)
        git.run(*start, "update-index", "-z", "--index-info", given=git.as_input(lines), variables=variables)
        checkout = ("checkout-index", "--all", f"--prefix={files}/")
        # A failure of any kind ends it all: on a full disk, git leaves files that are cut short.
        git.run(*start, *checkout, variables=variables, seconds=3600)
        exported = {}
        for path, state in states.items():
            made = saver.save(joined(files, relative(path, top)))
            if made.kind == LINK:
                exported[path] = made
            elif made.copy:
                exported[path] = FileState(FILE, _mode(state, made, look(path)), made.copy)
        if saver.failures:
            raise OSError(min(saver.failures.values()))
    return exported


def git_mode(state: FileState) -> str:
    """Returns the mode that git records for a link, an executable file or any other file."""
    if state.kind == LINK:
        return "120000"
    return "100755" if state.mode & stat.S_IXUSR else "100644"


def _mode(state: FileState, made: FileState, now: FileState) -> int:
    """Returns the mode for a version that comes out of git, which knows only whether a file is executable.

    A `state` that was seen on disk has its own. Otherwise the file keeps the mode that it has `now`, so
    that a private one stays private, and is executable if the file that git has `made` is.
    """
    if state.stamp:
        return state.mode
    if now.kind != FILE:
        return made.mode
    is_executable = bool(made.mode & stat.S_IXUSR)
    if is_executable == bool(now.mode & stat.S_IXUSR):
        return now.mode
    if is_executable:
        # Whoever may read it may then execute it.
        return now.mode | (now.mode & 0o444) >> 2
    return now.mode & ~0o111
