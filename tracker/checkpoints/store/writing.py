"""Makes a new, private file from a stream, and says what it wrote."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Iterable
from io import BufferedReader
from typing import BinaryIO

from tracker.checkpoints.store.reading import chunks_of, digest_of

# Below this, a copy takes less time than a clone.
_SMALL_BYTES = 64 * 1024
_LINUX_CLONE = 0x40049409


def write_copy(source: BinaryIO, path: str, *, durable: bool = False, deadline: float = float("inf")) -> str:
    """Returns the digest of what it wrote, even if the source was changing."""
    with create_private(path) as target:
        if _clone(source, target):
            digest = digest_of(path)
        else:
            digest = write_chunks(chunks_of(source, deadline), target)
        if durable:
            target.flush()
            os.fsync(target.fileno())
    return digest


def create_private(path: str) -> BinaryIO:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def write_chunks(chunks: Iterable[bytes], target: BinaryIO) -> str:
    """Returns the digest of what it wrote."""
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        target.write(chunk)
    return digest.hexdigest()


def _clone(source: BinaryIO, target: BinaryIO) -> bool:
    """Where the file system can, the two share their blocks until one of them is written."""
    is_file = isinstance(source, BufferedReader)
    if sys.platform != "linux" or not is_file or os.fstat(source.fileno()).st_size < _SMALL_BYTES:
        return False
    import fcntl

    try:
        fcntl.ioctl(target, _LINUX_CLONE, source.fileno())
    except OSError:
        return False
    return True
