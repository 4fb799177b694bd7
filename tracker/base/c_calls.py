"""Turns a failed call of the C library into an `OSError`. The library must be loaded with `use_errno`."""

from __future__ import annotations

import ctypes
import os


def checked(result: int) -> int:
    """Returns the result of a C function, or raises an OSError if it is negative, which means a failure."""
    if result < 0:
        raise last_error()
    return result


def last_error() -> OSError:
    """Returns an OSError for the code that this thread's last C call left in `errno`."""
    return OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
