"""Puts one file in place, never through a link, and where it can be, whole or not at all."""

from __future__ import annotations

import os
import sys
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from shutil import copyfileobj

from grammar.errors import RingfenceError
from tracker.base.attributes import is_out_of_reach
from tracker.base.database_files import companions_of
from tracker.base.files import FILE, LINK, Blockers, FileState, look
from tracker.base.modes import is_users, unlock
from tracker.base.paths import ancestors, is_within
from tracker.base.removals import remove_file, remove_folder
from tracker.base.storage import DraftFile
from tracker.checkpoints.store.copies import DamagedCopy, is_sound, open_copy, write_out
from tracker.checkpoints.store.likeness import is_saved_database
from tracker.checkpoints.store.marks import Marks, marks_for
from tracker.checkpoints.store.reading import database_at, is_database

# A draft always has this name, so that the next attempt clears away what a killed one has left.
DRAFT = ".ringfence-draft"
HAS_DATABASE_OPEN = "a program has it open, and would lose its later writes. Stop that program first"


class OpenFiles:
    """This is the set of files that programs have open.

    The system is asked once, and only when that is needed.
    """

    def __contains__(self, path: str) -> bool:
        if os.name == "nt":
            from tracker.base import windows_files

            return windows_files.is_open(path)
        return path in self._modes

    def is_written(self, path: str) -> bool:
        """Tells whether a program has the file open for writing. macOS does not tell, so there any opening
        counts.
        """
        if os.name == "nt":
            from tracker.base import windows_files

            return windows_files.is_written(path)
        return any(mode != "r" for mode in self._modes.get(path, ()))

    @cached_property
    def _modes(self) -> dict[str, set[str]]:
        """Returns the modes in which each open file of any process was opened, by its path."""
        import psutil

        modes: dict[str, set[str]] = {}
        for process in psutil.process_iter(["open_files"]):
            for file in process.info["open_files"] or ():
                modes.setdefault(file.path, set()).add(getattr(file, "mode", "w"))
        return modes


def put(path: str, state: FileState, open_files: OpenFiles | None = None) -> None:
    """Restores a saved version at `path`: a link, or a file with a copy, with its mode, owner and attributes.

    The path is replaced in one step, unless the file there has to be written in place. Several calls can
    share their `open_files`.
    """
    marks = marks_for(path, state)
    if state.kind == FILE and _put_into(path, state, marks, open_files or OpenFiles()):
        return
    with _replacing(path) as draft:
        if state.kind == LINK:
            make_link(state.target, draft)
            marks.give_to_draft(draft)
            return
        try:
            write_out(state.copy, draft)
        except DamagedCopy:
            raise RingfenceError(f"The saved copy of {path} is damaged") from None
        marks.give_to_draft(draft)
        os.chmod(draft, state.mode)
        remove_companions(path)
    marks.give_to_renamed(path)


def make_link(target: str, path: str) -> None:
    """Makes a symbolic link to `target` at `path`, or on Windows a junction if that fails for a folder.

    Most users of Windows may make no symbolic link. What they had was a junction, which anyone may make.
    """
    try:
        os.symlink(target, path)
    except OSError:
        if sys.platform == "win32" and os.path.isabs(target) and os.path.isdir(target):
            from _winapi import CreateJunction

            CreateJunction(target.removeprefix("\\\\?\\"), path)
        else:
            raise


def _put_into(path: str, state: FileState, marks: Marks, open_files: OpenFiles) -> bool:
    """Writes a saved version into the file that is at `path`, if a new file would not do.

    It returns whether it did. Another hard link to the file would miss a new one, and so would a program that
    has it open, as a server has its log. And only root could give a new file to another user.
    """
    now = look(path)
    if now.kind != FILE or not (os.access(path, os.W_OK) or is_users(os.lstat(path))):
        return False
    is_shared = os.lstat(path).st_nlink > 1
    # This is no longer the file that was saved, so a write would harm another file that is linked to it.
    if is_shared and now.stamp.inode != state.stamp.inode:
        return False
    is_in_use = is_in_use_as_database(path, state, open_files)
    is_anothers = now.owner == marks.owner and now.mode == state.mode and is_out_of_reach(now.owner)
    if not (is_shared or is_in_use or is_anothers or open_files.is_written(path)):
        return False
    if not is_sound(state.copy):
        raise RingfenceError(f"The saved copy of {path} is damaged")
    unlock(path, 0o600)
    if is_in_use:
        from tracker.checkpoints.store.databases.protocol import Unreachable, Version

        try:
            database_at(path).restore(Version(state.copy))
        except Unreachable:
            if path in open_files:
                raise RingfenceError(f"{path} cannot be restored, since {HAS_DATABASE_OPEN}") from None
            return False
    else:
        no_link = getattr(os, "O_NOFOLLOW", 0)
        with (
            open_copy(state.copy) as source,
            open(path, "wb", opener=lambda name, flags: os.open(name, flags | no_link)) as target,
        ):
            copyfileobj(source, target)
    marks.give_to(path)
    # Only the owner may set a mode, even the same one.
    if look(path).mode != state.mode:
        os.chmod(path, state.mode)
    return True


def is_in_use_as_database(path: str, wanted: FileState, open_files: OpenFiles | None = None) -> bool:
    """Tells whether the wanted version has to be restored as a database, since a program may be using it."""
    if not (is_database(path) and is_saved_database(wanted.copy)):
        return False
    return look(path).has_companion or path in (open_files or OpenFiles())


def put_bytes(path: str, content: bytes, old: FileState) -> None:
    """Replaces the file at `path` with that content in one step.

    It keeps its attributes, and the mode of `old`.
    """
    marks = marks_for(path, FileState(FILE))
    with _replacing(path) as draft:
        with open(draft, "xb") as file:
            file.write(content)
        marks.give_to_draft(draft)
        if old.kind == FILE:
            os.chmod(draft, old.mode)
    marks.give_to_renamed(path)


def remove_companions(path: str) -> None:
    """Removes the journal files of a database that is about to be replaced or removed.

    Its copy has what they hold, and they would spoil another database at that path.
    """
    if look(path).has_companion and is_database(path):
        for companion in companions_of(path):
            with suppress(FileNotFoundError):
                remove_file(companion)


def clear_draft(folder: str) -> None:
    """Removes the half-written file that a killed restore may have left in the folder."""
    if os.path.lexists(draft := os.path.join(folder, DRAFT)):
        remove_file(draft)


def remove_empty_parents(path: str, within: str, kept: Container[str] = ()) -> None:
    """Removes the empty folders above `path`, from the nearest up to the folder `within` or one that is
    `kept`.

    It does nothing if a link or a file stands where one of those folders should be.
    """
    if Blockers().of(path):
        return
    for folder in ancestors(path):
        if folder in kept or folder == within or not is_within(folder, within):
            return
        try:
            clear_draft(folder)
            remove_folder(folder)
        except FileNotFoundError:
            continue
        except OSError:
            return


@contextmanager
def _replacing(path: str) -> Iterator[str]:
    """Yields the path of a draft, which replaces the file at `path` once the block has written it."""
    folder = os.path.dirname(path)
    clear_draft(folder)
    with DraftFile(os.path.join(folder, DRAFT), shown_as=path) as draft:
        yield draft.path
        if os.name == "nt" and look(path).kind == LINK:
            # Windows lets nothing be renamed onto a link to a folder.
            remove_file(path)
        draft.move_to(path)
