"""Reads a paused call's arguments, and says what it would do to which paths."""

from __future__ import annotations

import os
import struct
from collections.abc import Callable
from ctypes import c_int
from stat import S_ISDIR, S_ISLNK, S_ISREG
from typing import NamedTuple

from tracker.recorder import kernel
from tracker.recorder.kernel import PausedCall, ProcessMemory, Syscall
from tracker.recorder.views import UNLINKED, UNREADABLE, CannotFollow, PathResolver, ResolvedPath, link_to

# What a touch does. The words are for the user.
CREATES = "creates"
OVERWRITES = "may overwrite"
APPENDS = "appends to"
DELETES = "deletes"
REPLACES = "replaces"
MOVES = "moves"
SETS_MODE = "changes the mode of"
LINKS = "links to"
# After these, the content is nowhere else.
DESTROYING = (OVERWRITES, DELETES, REPLACES)
# These change the file under each of its names.
IN_PLACE = (OVERWRITES, APPENDS, SETS_MODE)

_AT_NO_FOLLOW, _AT_FOLLOW = 0x100, 0x400
_RENAME_NO_REPLACE, _RENAME_EXCHANGE = 1, 2
_RESOLVE_IN_ROOT = 0x10
_OPEN_HOW = struct.Struct("QQQ")
_ONLY_NEW = os.O_CREAT | os.O_EXCL


class Touch(NamedTuple):
    """A touch is what one system call would do to one path."""

    # One of the words above, such as DELETES.
    how: str
    path: str
    # What is at the path now, or None if nothing is.
    status: os.stat_result | None
    # Where it goes, if the touch MOVES it.
    target: str = ""

    @property
    def is_folder(self) -> bool:
        return self.status is not None and S_ISDIR(self.status.st_mode)

    @property
    def reshapes(self) -> bool:
        """Tells whether paths may lead elsewhere afterwards: it takes a link away, or may open or close a
        folder.
        """
        if self.status is None or self.is_folder:
            return self.how == SETS_MODE
        return S_ISLNK(self.status.st_mode) or (self.how == DELETES and self.status.st_nlink > 1)

    @property
    def is_file(self) -> bool:
        return self.status is not None and S_ISREG(self.status.st_mode)


class TouchReader:
    """Reads the paths in a paused system call from its caller's memory, and works out the touches."""

    def __init__(self) -> None:
        self.memory = ProcessMemory()
        self.views = PathResolver()

    def touches_of(self, call: PausedCall) -> list[Touch]:
        """Returns what the system call would do to which paths.

        It raises CannotFollow if that cannot be told.

        The list is empty for a call that has to fail by itself, such as `mkdir` of a folder that exists.
        """
        if call.syscall is None:
            raise CannotFollow("it is a 32-bit program")
        try:
            return self._touches(call, call.syscall)
        except PermissionError:
            raise CannotFollow(UNREADABLE) from None
        except OSError:
            return []  # Its address or descriptor is wrong, or its thread has been killed.

    def stays_within(self, call: PausedCall, passes: Callable[[str], bool]) -> bool:
        """Tells whether each path that the call names is, as it is spelled and with no link, one that
        `passes`.

        Most calls of a test suite or a package manager are, and this is quicker than to follow their paths.
        """
        if call.syscall is None or "how" in call.syscall.arguments:
            return False
        for folder_at, text_at, _ in call.syscall.places:
            try:
                path = "" if text_at is None else self.memory.text_at(call.thread, call.arguments[text_at])
                if not path.startswith("/"):
                    start = (
                        kernel.CURRENT_FOLDER if folder_at is None else c_int(call.arguments[folder_at]).value
                    )
                    path = f"{os.readlink(link_to(call.thread, start))}/{path}".rstrip("/")
            except OSError:
                return False
            is_plain = "/../" not in f"{path}/" and not path.endswith(UNLINKED)
            if not (is_plain and passes(path) and kernel.has_no_link(path)):
                return False
        return True

    def _touches(self, call: PausedCall, syscall: Syscall) -> list[Touch]:
        """Returns the touches of a system call of any kind, or none if it must fail or changes nothing."""
        action, kinds = syscall.action, syscall.arguments
        flags = call.arguments[kinds.index("flags")] if "flags" in kinds else 0
        if action == kernel.OPEN:
            return self._opening(call, syscall, flags if "flags" in kinds else kernel.WRITING)
        if action == kernel.MOVE:
            return _moving(self._find(call, syscall), self._find(call, syscall, 1), flags)
        if action == kernel.LINK:
            old = self._find(call, syscall, follows=bool(flags & _AT_FOLLOW))
            new = self._find(call, syscall, 1)
            if new and new.status:
                return []
            # The new name may be in a place where writes are not recorded.
            return [Touch(how, *end) for how, end in ((LINKS, old), (CREATES, new)) if end]
        found = self._find(call, syscall, follows=False if flags & _AT_NO_FOLLOW else None)
        if action == kernel.SYMLINK:
            self.views.forget()
        if found is None:
            return []
        # To create fails if something is there, and all else fails if nothing is.
        creates = _DOES[action] == CREATES
        is_absent = found.status is None
        return [Touch(_DOES[action], *found)] if creates == is_absent else []

    def _opening(self, call: PausedCall, syscall: Syscall, flags: int) -> list[Touch]:
        """Returns the touch of an `open` with these flags: it creates, appends to or may overwrite a file.

        There is none if it only reads, must fail, or opens no regular file. `openat2` has its flags in
        memory.
        """
        resolve = 0
        if "how" in syscall.arguments:
            flags, _, resolve = _OPEN_HOW.unpack(
                self.memory.bytes_at(call.thread, call.arguments[2], _OPEN_HOW.size)
            )
        if not flags & kernel.WRITING or flags & os.O_PATH:
            return []
        is_only_new = flags & _ONLY_NEW == _ONLY_NEW
        follows = not (is_only_new or flags & os.O_NOFOLLOW)
        found = self._find(call, syscall, follows=follows, is_root=bool(resolve & _RESOLVE_IN_ROOT))
        if found is None or found.status is None:
            return [Touch(CREATES, *found)] if found and flags & os.O_CREAT else []
        if is_only_new or flags & kernel.WRITING == os.O_CREAT or not S_ISREG(found.status.st_mode):
            return []
        only_appends = flags & (os.O_APPEND | os.O_TRUNC) == os.O_APPEND
        return [Touch(APPENDS if only_appends else OVERWRITES, *found)]

    def _find(
        self,
        call: PausedCall,
        syscall: Syscall,
        number: int = 0,
        *,
        follows: bool | None = None,
        is_root: bool = False,
    ) -> ResolvedPath | None:
        """Resolves the system call's first path, or with `number` 1 its second, as the calling thread would.

        `follows` overrides whether a link at its end is followed, and `is_root` keeps the path below its
        starting folder. The result is None if the call must fail, or if the file has no name for us.
        """
        folder_at, text_at, usually_follows = syscall.places[number]
        start = kernel.CURRENT_FOLDER if folder_at is None else c_int(call.arguments[folder_at]).value
        address = 0 if text_at is None else call.arguments[text_at]
        text = self.memory.text_at(call.thread, address) if address else ""
        return self.views.find(
            call.thread, start, text, usually_follows if follows is None else follows, is_root
        )


_DOES = {
    kernel.RESIZE: OVERWRITES,
    kernel.REMOVE: DELETES,
    kernel.CREATE: CREATES,
    kernel.SYMLINK: CREATES,
    kernel.MODE: SETS_MODE,
}


def _moving(old: ResolvedPath | None, new: ResolvedPath | None, flags: int) -> list[Touch]:
    """Returns the touches of a rename from `old` to `new` with the flags of `renameat2`, or none if it must
    fail.
    """
    if old and not old.status and new and new.status:
        # Another thread may be just making the source. To save what it would replace does no harm.
        return [Touch(LINKS, *new)]
    # No rename leads from one mount to another, so if one end has no name for us, neither has.
    if (
        not (old and old.status and new)
        or old.path == new.path
        or (new.status and flags & _RENAME_NO_REPLACE)
    ):
        return []
    if flags & _RENAME_EXCHANGE:
        return [Touch(MOVES, *old, new.path), Touch(MOVES, *new, old.path)] if new.status else []
    return [Touch(REPLACES if new.status else CREATES, *new), Touch(MOVES, *old, new.path)]
