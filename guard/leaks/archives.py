"""Reads a zip or tar archive, or a compressed file, for the secret files in it."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from guard.analysis.disk import MAX_TEXT_BYTES, REMADE
from guard.analysis.values import without_marks
from guard.leaks.contents import may_hold_secret
from guard.secret_files import is_fixture, is_secret_file

_MAX_MEMBERS = 5000
_MAX_UNPACKED_BYTES = 32 << 20
_MAX_ZIP_BYTES = 256 << 20
_ENCRYPTED = 0x1
_TAR_MAGIC_OFFSET = 257
_ZIP, _GZIP, _BZIP2, _XZ = b"PK\x03\x04", b"\x1f\x8b", b"BZh", b"\xfd7zXZ"
# Damage shows as one of these, and so does the end of the part of a tar archive that is read.
_UNREADABLE = (
    OSError,
    EOFError,
    ValueError,
    NotImplementedError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


def secret_member_of(path: str) -> str | None:
    """Returns the name of the first secret file in the archive at `path`, or None if none is found."""
    if not os.path.isfile(path):
        return None
    with suppress(OSError), open(path, "rb") as file:
        for name, content in members_of(file):
            if is_secret_member(name, content.decode(errors="replace")):
                return name
    return None


def is_packed(start: bytes) -> bool:
    """Tells whether a file that starts with these bytes is an archive or is compressed, whatever its name."""
    return start.startswith((_ZIP, _GZIP, _BZIP2, _XZ)) or _is_tar(start)


def is_secret_member(name: str, text: str) -> bool:
    """Tells whether a file in an archive has a secret file's name, and text that may hold a secret."""
    return _is_named_as_secret(name) and may_hold_secret(f"/{name}", text)


def members_of(file: BinaryIO, *, all_files: bool = False) -> Iterator[tuple[str, bytes]]:
    """Yields the name and the start of each file that is named as a secret one, or of all files."""
    with suppress(*_UNREADABLE):
        file.seek(0)
        start = file.read(6)
        file.seek(0)
        if start.startswith(_ZIP):
            members = _zip_members(file, all_files)
        else:
            members = _tar_members(_unpacked(file, start), all_files)
        for name, content in members:
            yield without_marks(name.removeprefix("./")), content


def _zip_members(file: BinaryIO, all_files: bool) -> Iterator[tuple[str, bytes]]:
    """Yields the name and start of each file in a zip archive that is named as a secret one.

    With `all_files` it yields the others too, until a fixed amount is unpacked. Encrypted files are passed
    over, and so is a huge archive.
    """
    if file.seek(0, os.SEEK_END) > _MAX_ZIP_BYTES:
        return
    room = _MAX_UNPACKED_BYTES if all_files else 0
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist()[:_MAX_MEMBERS]:
            if (room > 0 or _is_named_as_secret(member.filename)) and not member.flag_bits & _ENCRYPTED:
                with archive.open(member) as packed:
                    content = packed.read(MAX_TEXT_BYTES)
                room -= len(content)
                yield member.filename, content


def _tar_members(content: bytes, all_files: bool) -> Iterator[tuple[str, bytes]]:
    """Yields the name and start of each file in a tar archive that is named as a secret one, or of all."""
    if not _is_tar(content):
        # It is one compressed file, which has no name of its own.
        yield "", content
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        for _, member in zip(range(_MAX_MEMBERS), archive, strict=False):
            is_wanted = member.isfile() and (all_files or _is_named_as_secret(member.name))
            if is_wanted and (file := archive.extractfile(member)):
                yield member.name, file.read(MAX_TEXT_BYTES)


def _unpacked(file: BinaryIO, start: bytes) -> bytes:
    """Returns the start of a file, decompressed if its first bytes, `start`, call for that.

    The amount is fixed, since a small archive may stand for a great deal.
    """
    if start.startswith(_GZIP):
        return gzip.GzipFile(fileobj=file, mode="rb").read(_MAX_UNPACKED_BYTES)
    if start.startswith(_BZIP2):
        return bz2.BZ2File(file).read(_MAX_UNPACKED_BYTES)
    if start.startswith(_XZ):
        return lzma.LZMAFile(file).read(_MAX_UNPACKED_BYTES)
    return file.read(_MAX_UNPACKED_BYTES)


def _is_tar(start: bytes) -> bool:
    return start.startswith(b"ustar", _TAR_MAGIC_OFFSET)


def _is_named_as_secret(name: str) -> bool:
    """Tells whether a member has a secret file's name, and is no test fixture, nor in a folder that tools
    make.
    """
    return is_secret_file(name) and not is_fixture(name) and REMADE.isdisjoint(name.split("/"))
