"""Reads and writes the large indexes: a header line with the version, a checksum, and marshal's bytes."""

from __future__ import annotations

import marshal
from typing import Any
from zlib import adler32

from tracker.base.storage import write_atomically

# Every later Python reads this version, and it gives equal bytes for equal values.
MARSHAL_VERSION = 2
_CHECKSUM_BYTES = 4


def read_packed(path: str, header: bytes) -> Any:
    """Returns the value that `write_packed` stored, or None if the file is missing, damaged or lacks
    `header`.
    """
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError:
        return None
    body = memoryview(content)[len(header) + _CHECKSUM_BYTES :]
    return marshal.loads(body) if content.startswith(header + _checksum(body)) else None


def write_packed(path: str, header: bytes, value: Any) -> None:
    """Replaces the file with the header, a checksum and the marshalled value."""
    body = marshal.dumps(value, MARSHAL_VERSION)
    write_atomically(path, header + _checksum(body) + body, durable=False)


def _checksum(body: bytes | memoryview) -> bytes:
    return adler32(body).to_bytes(_CHECKSUM_BYTES)
