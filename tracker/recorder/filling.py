"""Takes a short cut where a program fills new folders, as in unpacking an archive. Most calls do that.

Nothing there can be lost or be refused, so all that is left to do is to note each new path.
"""

from __future__ import annotations

import os
from ctypes import c_int

from tracker.base.database_files import COMPANION_ENDINGS
from tracker.base.files import ABSENT
from tracker.checkpoints import Recording
from tracker.recorder import kernel
from tracker.recorder.kernel import PausedCall, ProcessMemory
from tracker.recorder.views import is_at, link_to
from tracker.recorder.zones import PathZones

_MAX_FOLDERS = 10_000
_LONG_PATH = 1000
_ONLY_NEW = os.O_CREAT | os.O_EXCL
_SPECIAL_NAMES = ("/.git", "/.", "/..", *COMPANION_ENDINGS)


class Filling:
    """Remembers the folders that the current step has made, to record quickly what is put in them."""

    def __init__(self, memory: ProcessMemory) -> None:
        self._memory = memory
        # Each new folder by its thread, descriptor and spelling, with its inode once that has been seen.
        self._folders: dict[tuple[int, int, str], tuple[str, int]] = {}

    def forget(self) -> None:
        """Forgets all new folders. That is needed when one may go or be renamed, and when a step ends."""
        self._folders = {}

    def add_folder(self, call: PausedCall, path: str) -> None:
        """Remembers the folder that this `mkdir` makes.

        It is recorded, and so is all that may come to be below it.
        """
        self._add((call.thread, *self._place_in(call)), path)

    def takes(self, call: PausedCall, recording: Recording, zones: PathZones) -> bool:
        """Tells whether the system call only adds to a new folder or sets a new path's mode, and so is dealt
        with.

        A new path is noted in the `recording`, which is the only open one. If the answer is no, the call has
        to be handled in full.
        """
        syscall = call.syscall
        if not (syscall and self._folders) or recording.has_moved_shared:
            return False
        if syscall.action == kernel.MODE:
            return recording.journal.states.get(self._opened_at(call)) is ABSENT
        is_folder = syscall.name in ("mkdir", "mkdirat")
        if not (is_folder or (syscall.name == "openat" and call.arguments[2] & os.O_CREAT)):
            return False
        start, text = self._place_in(call)
        spelling, _, name = text.rpartition("/")
        key = (call.thread, start, spelling)
        folder, inode = self._folders.get(key, ("", 0))
        path = f"{folder}/{name}"
        base = link_to(call.thread, start, text)
        if not folder or path in recording.journal.states or path.endswith(_SPECIAL_NAMES):
            return False
        # The spelling must still lead to the folder that was made. Its inode is 0 until its first use.
        seen = os.stat(f"{base}/{spelling}")
        if seen.st_ino != inode:
            if inode or zones.is_remade(folder, is_new=True) or not is_at(folder, seen):
                return False
            self._folders[key] = folder, seen.st_ino
        # Another program may have put something there, which only these two calls would leave alone.
        is_harmless = is_folder or call.arguments[2] & _ONLY_NEW == _ONLY_NEW
        if (not is_harmless and os.path.lexists(path)) or len(path) > _LONG_PATH or recording.is_dropped():
            return False
        recording.note(path, ABSENT, True)
        if is_folder:
            self._add((call.thread, start, text), path)
        return True

    def _add(self, key: tuple[int, int, str], path: str) -> None:
        """Remembers a new folder by its thread, starting descriptor and spelling, with no inode yet."""
        if len(self._folders) > _MAX_FOLDERS:
            self.forget()
        self._folders[key] = path, 0

    def _place_in(self, call: PausedCall) -> tuple[int, str]:
        """Returns the starting descriptor and the path that a `mkdir`, a `mkdirat` or an `openat` names."""
        if call.syscall and call.syscall.name == "mkdir":
            return kernel.CURRENT_FOLDER, self._memory.text_at(call.thread, call.arguments[0]).rstrip("/")
        start = c_int(call.arguments[0]).value
        return start, self._memory.text_at(call.thread, call.arguments[1]).rstrip("/")

    def _opened_at(self, call: PausedCall) -> str:
        """Returns the path of the open file whose mode the call sets by way of a descriptor, or "" if it uses
        none.
        """
        number = str(call.arguments[0])
        if call.syscall and (text_at := call.syscall.places[0][1]) is not None:
            # This is how the C library sets a mode with no link followed.
            folder, _, number = self._memory.text_at(call.thread, call.arguments[text_at]).rpartition("/")
            if folder != "/proc/self/fd":
                return ""
        return os.readlink(f"/proc/{call.thread}/fd/{number}")
