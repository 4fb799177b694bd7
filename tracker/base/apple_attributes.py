"""Provides the `xattr` functions that Python's `os` lacks on macOS, through the C library.

macOS hides a file's ACL from these calls, and has others for it. Here it appears as one more attribute.
"""

from __future__ import annotations

import ctypes
import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_size_t, c_ssize_t, c_uint32, c_void_p
from functools import cache
from typing import Any

from tracker.base.attributes import APPLE_ACL
from tracker.base.c_calls import checked, last_error

# From <sys/xattr.h> and <sys/acl.h>.
_XATTR_NOFOLLOW = 0x0001
_ACL_TYPE_EXTENDED = 0x100
# Each function's result, and then its arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "listxattr": (c_ssize_t, c_char_p, c_char_p, c_size_t, c_int),
    "getxattr": (c_ssize_t, c_char_p, c_char_p, c_void_p, c_size_t, c_uint32, c_int),
    "setxattr": (c_int, c_char_p, c_char_p, c_void_p, c_size_t, c_uint32, c_int),
    "removexattr": (c_int, c_char_p, c_char_p, c_int),
    "acl_get_link_np": (c_void_p, c_char_p, c_int),
    "acl_set_link_np": (c_int, c_char_p, c_int, c_void_p),
    "acl_init": (c_void_p, c_int),
    "acl_size": (c_ssize_t, c_void_p),
    "acl_copy_ext": (c_ssize_t, c_void_p, c_void_p, c_ssize_t),
    "acl_copy_int": (c_void_p, c_void_p),
    "acl_free": (c_int, c_void_p),
}
# None stands for the libraries that the process has loaded already, of which the C library is one.
LIBRARY: str | None = None


def listxattr(path: str, *, follow_symlinks: bool) -> list[str]:
    """Returns the names of a file's extended attributes on macOS, with APPLE_ACL if the file has an ACL."""
    place, options = os.fsencode(path), _options(follow_symlinks)
    listed = _read_into_buffer(lambda buffer, size: _libc().listxattr(place, buffer, size, options))
    names = [os.fsdecode(name) for name in listed.split(b"\0") if name]
    if acl := _libc().acl_get_link_np(place, _ACL_TYPE_EXTENDED):
        _libc().acl_free(acl)
        names.append(APPLE_ACL)
    return names


def getxattr(path: str, name: str, *, follow_symlinks: bool) -> bytes:
    """Returns the value of an extended attribute on macOS. For APPLE_ACL, that is the file's ACL as bytes."""
    place, key, options = os.fsencode(path), os.fsencode(name), _options(follow_symlinks)
    if name != APPLE_ACL:
        return _read_into_buffer(lambda buffer, size: _libc().getxattr(place, key, buffer, size, 0, options))
    with _freed_afterwards(_libc().acl_get_link_np(place, _ACL_TYPE_EXTENDED)) as acl:
        size = checked(_libc().acl_size(acl))
        buffer = ctypes.create_string_buffer(size)
        checked(_libc().acl_copy_ext(buffer, acl, size))
        return buffer.raw


def setxattr(path: str, name: str, value: bytes, *, follow_symlinks: bool) -> None:
    """Sets an extended attribute on macOS. For APPLE_ACL, `value` is an ACL as `getxattr` returns it."""
    if name == APPLE_ACL:
        _set_acl(path, _libc().acl_copy_int(value))
        return
    options = _options(follow_symlinks)
    checked(_libc().setxattr(os.fsencode(path), os.fsencode(name), value, len(value), 0, options))


def removexattr(path: str, name: str, *, follow_symlinks: bool) -> None:
    """Removes an extended attribute on macOS. For APPLE_ACL, it gives the file an empty ACL."""
    if name == APPLE_ACL:
        _set_acl(path, _libc().acl_init(0))
        return
    checked(_libc().removexattr(os.fsencode(path), os.fsencode(name), _options(follow_symlinks)))


@cache
def _libc() -> ctypes.CDLL:
    """Loads the C library, and declares the types of the functions that this module calls."""
    libc = ctypes.CDLL(LIBRARY, use_errno=True)
    for name, (result, *arguments) in _SIGNATURES.items():
        try:
            function = getattr(libc, name)
        except AttributeError:
            raise OSError(errno.ENOSYS, f"the C library has no {name}") from None
        function.restype, function.argtypes = result, arguments
    return libc


def _set_acl(path: str, new_acl: int | None) -> None:
    """Gives a file an ACL that the C library has just allocated, and then frees that ACL."""
    with _freed_afterwards(new_acl) as acl:
        checked(_libc().acl_set_link_np(os.fsencode(path), _ACL_TYPE_EXTENDED, acl))


def _options(follow_symlinks: bool) -> int:
    return 0 if follow_symlinks else _XATTR_NOFOLLOW


def _read_into_buffer(call: Callable[[Any, int], int]) -> bytes:
    """Returns the bytes that a C function writes into a buffer. `call` takes the buffer and its size.

    It is called twice, since given no buffer it tells the size that it needs.
    """
    size = checked(call(None, 0))
    if not size:
        return b""
    buffer = ctypes.create_string_buffer(size)
    filled = checked(call(buffer, size))
    return buffer.raw[:filled]


@contextmanager
def _freed_afterwards(acl: int | None) -> Iterator[int]:
    """Yields the pointer to an ACL, and frees it after the block.

    A null pointer raises the C library's error.
    """
    if acl is None:
        raise last_error()
    try:
        yield acl
    finally:
        _libc().acl_free(acl)
