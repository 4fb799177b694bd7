"""Keeps data that is slow to build from its source files, so that it is built only once.

A wheel ships it beside the sources. Elsewhere it is built on first use and kept in the user's cache folder.
A missing, damaged or read-only cache costs time and nothing else.
"""

from __future__ import annotations

import marshal
import os
from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_FORMAT = b"ringfence cache 1\n"
_CHECKSUM_BYTES = 4


class Built:
    """This is the data that `build` makes of the files `sources`, and the way to load it.

    The sources include the module that does the building.
    """

    __slots__ = ("name", "sources", "build")

    def __init__(self, name: str, sources: list[str], build: Callable[[], Any]) -> None:
        self.name = name
        self.sources = sources
        self.build = build

    def shipped_path(self) -> str:
        """Returns where a wheel has the data: beside the first source, named with the sources' size.

        Reading them all for a hash would slow each hook.
        """
        size = sum(os.stat(path).st_size for path in self.sources)
        return os.path.join(os.path.dirname(self.sources[0]), f"{self.name}-{size}.built")

    def _cached_path(self) -> str:
        """Returns the data's path in the user's cache folder, named with a checksum of the sources."""
        digest = 0
        for path in self.sources:
            with open(path, "rb") as source:
                digest = crc32(source.read(), digest)
        return os.path.join(_cache_folder(), f"{self.name}-{digest:08x}.built")

    def load(self) -> Any:
        """Returns the data from the wheel or the cache, or else builds it and tries to cache it."""
        data = _read(self.shipped_path())
        if data is None:
            cached = self._cached_path()
            data = _read(cached)
            if data is None:
                data = self.build()
                try:
                    write(cached, data)
                except OSError:
                    pass
        return data


def write(path: str, data: Any) -> None:
    """Writes data to a cache file with a checksum, atomically, so that no reader sees half of it."""
    payload = marshal.dumps(data, 4)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    # This cannot use `tracker.base.storage.DraftFile`, since `grammar` imports nothing from `tracker`.
    partial = f"{path}.{os.urandom(4).hex()}"
    try:
        with open(partial, "wb") as file:
            file.write(_header(payload) + payload)
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.unlink(partial)


def _read(path: str) -> Any:
    """Returns the data in a cache file, or None if the file is missing or its checksum is wrong."""
    try:
        with open(path, "rb") as file:
            header = file.read(len(_FORMAT) + _CHECKSUM_BYTES)
            payload = file.read()
    except OSError:
        return None
    return marshal.loads(payload) if payload and header == _header(payload) else None


def _header(payload: bytes) -> bytes:
    """Returns the start of a cache file: the format's name and the payload's checksum."""
    return _FORMAT + crc32(payload).to_bytes(_CHECKSUM_BYTES)


def _cache_folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME", "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "ringfence")
