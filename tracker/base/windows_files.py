"""Asks Windows what other programs let us do with a file, and gets past its read-only attribute.

A program that opens a file says which uses it shares with others. So to open the file for a use, and close it
at once, tells whether that use would be refused. Only Windows can run these functions.
"""

from __future__ import annotations

import ctypes
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import wintypes
from functools import cache
from typing import Any

# The rights of access, from winnt.h.
_READ = 0x1
_WRITE = 0x2
_WRITE_ATTRIBUTES = 0x100
_DELETE = 0x10000
# What a handle lets others do meanwhile.
_SHARE_READ, _SHARE_WRITE, _SHARE_DELETE = 1, 2, 4
_SHARE_ALL = _SHARE_READ | _SHARE_WRITE | _SHARE_DELETE

_OPEN_EXISTING = 3
# FILE_FLAG_BACKUP_SEMANTICS opens a folder too, and FILE_FLAG_OPEN_REPARSE_POINT follows no link.
_THE_ENTRY_ITSELF = 0x02000000 | 0x00200000
_INVALID_HANDLE = wintypes.HANDLE(-1).value
_SHARING_VIOLATION = 32
_FILE_BASIC_INFO = 0


class _BasicInfo(ctypes.Structure):
    """This is FILE_BASIC_INFO. A time of zero is left as it is."""

    _fields_ = (("times", ctypes.c_int64 * 4), ("attributes", wintypes.DWORD))


def is_open(path: str) -> bool:
    """Tells whether any program has the file open, or runs it. Then no other file can take its place."""
    return _is_refused(path, _READ | _DELETE | _write_if_allowed(path), 0)


def is_written(path: str) -> bool:
    """Tells whether a program has the file open for writing."""
    return _is_refused(path, _READ, _SHARE_READ | _SHARE_DELETE) and not _is_refused(path, _READ, _SHARE_ALL)


def can_be_removed(path: str) -> bool:
    """Tells whether the programs that have the file or the folder open, if any, let it be removed."""
    return not _is_refused(path, _READ | _DELETE | _write_if_allowed(path), _SHARE_ALL)


def can_be_written(path: str) -> bool:
    """Tells whether the programs that have the file open let others write to it."""
    return not _is_refused(path, _READ | _WRITE, _SHARE_ALL)


def despite_read_only(path: str, action: Callable[[], None]) -> None:
    """Runs an action that removes or replaces what is at the path, after clearing its read-only attribute.

    The attribute is put back if the action fails, and the file's other hard links keep it.
    """
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return action()
    if status.st_mode & stat.S_IWRITE:
        return action()
    attributes: int = getattr(status, "st_file_attributes")  # noqa: B009
    _set_attributes(path, attributes & ~stat.FILE_ATTRIBUTE_READONLY)
    try:
        if status.st_nlink <= 1:
            return action()
        _remove_one_name(path, attributes)
    except OSError:
        _set_attributes(path, attributes)
        raise
    # A removal has nothing left to do.
    with suppress(FileNotFoundError):
        return action()


def _remove_one_name(path: str, attributes: int) -> None:
    """Removes one hard link of a file, and gives the links that remain those `attributes`.

    All names of a file share its attributes. The open handle reaches them when this name has gone.
    """
    with _opened(path, _WRITE_ATTRIBUTES, _SHARE_ALL) as handle:
        os.unlink(path)
        info = _BasicInfo(attributes=attributes)
        _kernel().SetFileInformationByHandle(
            handle, _FILE_BASIC_INFO, ctypes.byref(info), ctypes.sizeof(info)
        )


def _set_attributes(path: str, attributes: int) -> None:
    _kernel().SetFileAttributesW(path, attributes or stat.FILE_ATTRIBUTE_NORMAL)


def _write_if_allowed(path: str) -> int:
    """Returns the right to write if the path is a writable file, and otherwise 0.

    A program that is running refuses only a write. A read-only file would refuse that first.
    """
    return _WRITE if os.path.isfile(path) and os.access(path, os.W_OK) else 0


def _is_refused(path: str, rights: int, shared: int) -> bool:
    """Tells whether opening the path with those `rights`, sharing only `shared`, clashes with
    another handle.
    """
    try:
        with _opened(path, rights, shared):
            return False
    except OSError as error:
        return getattr(error, "winerror", 0) == _SHARING_VIOLATION


@contextmanager
def _opened(path: str, rights: int, shared: int) -> Iterator[wintypes.HANDLE]:
    """Yields a Windows handle on a file or a folder, with those rights and that share mode.

    It follows no link.
    """
    number = _kernel().CreateFileW(path, rights, shared, None, _OPEN_EXISTING, _THE_ENTRY_ITSELF, None)
    if number == _INVALID_HANDLE:
        raise _windows_only.WinError(_windows_only.get_last_error())
    try:
        yield wintypes.HANDLE(number)
    finally:
        _kernel().CloseHandle(wintypes.HANDLE(number))


# On other systems a type checker does not see what ctypes has for Windows.
_windows_only: Any = ctypes


@cache
def _kernel() -> Any:
    """Loads Windows' `kernel32` library."""
    kernel = _windows_only.WinDLL("kernel32", use_last_error=True)
    kernel.CreateFileW.restype = wintypes.HANDLE
    return kernel
