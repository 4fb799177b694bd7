"""A failed call of the C library becomes an `OSError`. The library must be loaded with `use_errno`."""

from __future__ import annotations

import ctypes
import os


def checked(result: int) -> int:
    """The result comes back as it is, unless it is negative, which is how a call says that it failed."""
    if result < 0:
        raise last_error()
    return result


def last_error() -> OSError:
    """The error is the one that this thread's last call left in `errno`."""
    return OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
