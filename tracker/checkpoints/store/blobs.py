"""Gets files out of git as a checkout would write them, filters and line ends included."""

from __future__ import annotations

import os
import tempfile

from grammar.errors import RingfenceError
from tracker.base.files import FILE, LINK, FileState, look
from tracker.base.paths import joined, relative
from tracker.checkpoints.store.copies import scratch_folder
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.saver import Saver
from tracker.git import commands as git
from tracker.git.repositories import Owners, is_top, main_folder_at

_APART = ("-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.sparseCheckout=false")


class _FormerOwners(Owners):
    """It also knows the linked worktrees that have been removed, whose repositories may have their blobs."""

    def __missing__(self, folder: str) -> str | None:
        if not is_top(folder) and _former_git_folder(folder):
            self[folder] = folder
            return folder
        return super().__missing__(folder)


def with_copies(states: dict[str, FileState]) -> dict[str, FileState]:
    """Gives each state that only git has a copy in the store. One that git has lost stays as it is."""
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
    git_folder = Project(top, top).noted_git_folder()
    return git_folder if git_folder and os.path.isdir(git_folder) else ""


def _git_at(top: str) -> tuple[str, ...]:
    """Returns where git runs, and its first arguments. The main work tree serves a removed one."""
    if is_top(top):
        return (top,)
    git_folder = _former_git_folder(top)
    main = main_folder_at(git_folder)
    return main, f"--git-dir={git_folder}", f"--work-tree={main}"


def _still_in_git(top: str, states: dict[str, FileState]) -> dict[str, FileState]:
    asked = "".join(f"{state.blob}\n" for state in states.values()).encode()
    printed = git.run(*_git_at(top), "cat-file", "--batch-check=%(objectname)", given=asked)
    found = set(printed.decode().splitlines())
    return {path: state for path, state in states.items() if state.blob in found}


def _export(top: str, states: dict[str, FileState]) -> dict[str, FileState]:
    lines = (f"{git_mode(state)} {state.blob}\t{relative(path, top)}" for path, state in states.items())
    with (
        tempfile.TemporaryDirectory(dir=scratch_folder()) as folder,
        Saver(at_any_cost=True, in_bulk=True) as saver,
    ):
        variables, files = {"GIT_INDEX_FILE": os.path.join(folder, "index")}, os.path.join(folder, "files")
        start = (*_git_at(top), *_APART)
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
    return "120000" if state.kind == LINK else "100755" if state.mode & 0o100 else "100644"


def _mode(state: FileState, made: FileState, now: FileState) -> int:
    """git knows only whether a file is executable. So a private file stays private."""
    if state.stamp:
        return state.mode
    if now.kind != FILE:
        return made.mode
    if not (now.mode ^ made.mode) & 0o100:
        return now.mode
    return now.mode | (now.mode & 0o444) >> 2 if made.mode & 0o100 else now.mode & ~0o111
