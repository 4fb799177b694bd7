"""Finds the secrets that a file holds, also packed or in Base64. Task commits and pushes both go by this."""

from __future__ import annotations

import io
import re
from binascii import a2b_base64
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from guard.leaks.archives import is_packed, is_secret_member, members_of
from guard.masking import live_tokens_in, private_key_lines
from guard.secret_files import CREDENTIALS, ENV_FILE, PRIVATE_KEY, kind_of_secret
from tracker.secrets.known import Secrets, decoded

_BLOCK = 4 << 20
# A secret may lie across the border between two blocks.
_OVERLAP = 16 * 1024
# Encoders break their output into lines of 60 characters or more.
_BASE64 = re.compile(
    r"(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{60,}+(?:\r?\n[ \t]*+[A-Za-z0-9+/]++)*|[A-Za-z0-9+/]{12,}+)"
)


class Holding(NamedTuple):
    """A holding is a secret that a file holds.

    `what` describes it, and `trace` is text to find it by elsewhere.

    `origin` is the env file that it is from. If `is_by_shape`, only its looks say that it is a secret.
    """

    what: str
    trace: str
    origin: str = ""
    is_by_shape: bool = False

    def __repr__(self) -> str:
        """Returns a description without the secret, which a traceback must not show."""
        return f"Holding({self.what!r}, ...)"


def holdings_of(name: str, file: BinaryIO, secrets: Secrets) -> list[Holding]:
    """Returns the secrets that an open file holds. `name` is the file's path in its repository.

    Each secret is listed once, and as a known value in preference to a mere shape.
    """
    found: dict[str, Holding] = {}
    for holding in sorted(_in_file(name, file, secrets), key=lambda holding: holding.is_by_shape):
        found.setdefault(holding.trace, holding)
    return list(found.values())


def trace_of(text: str) -> str:
    """Returns the line of a secret file by which it is best found elsewhere."""
    lines = private_key_lines(text) or re.split(r"[\0\r\n\ufffd]", text)
    return max(lines, key=len)


def _in_file(name: str, file: BinaryIO, secrets: Secrets) -> Iterator[Holding]:
    """Yields the secrets in an open file: in its text, in an archive's members, and in what it has
    in Base64.
    """
    block = file.read(_BLOCK)
    if is_packed(block):
        yield from _in_archive(file, secrets)
    elif unwrapped := _from_base64(decoded(block)):
        if is_packed(unwrapped):
            yield from _in_archive(io.BytesIO(unwrapped), secrets)
        yield from _in_text("", unwrapped.decode(errors="replace"), secrets)
    file.seek(len(block))
    tail = b""
    while block:
        yield from _in_text(name, decoded(tail + block), secrets)
        tail, block = block[-_OVERLAP:], file.read(_BLOCK)


def _in_text(name: str, text: str, secrets: Secrets) -> Iterator[Holding]:
    """Yields the secrets in the text of the file `name`: known values, and what looks like a key or
    a token.
    """
    yield from _values_in(text, secrets)
    for line in private_key_lines(text):
        yield Holding(PRIVATE_KEY, line, is_by_shape=True)
    for token in live_tokens_in(text):
        yield Holding("an access token", token, is_by_shape=True)
    if kind_of_secret(name) == CREDENTIALS:
        from tracker.secrets.contents import literals_in

        for literal in literals_in(text):
            yield Holding("a password or a token", literal, is_by_shape=True)


def _values_in(text: str, secrets: Secrets) -> list[Holding]:
    """Returns a holding for each of the project's known secrets that the text has."""
    return [
        Holding(f"the value of {secret.variable}", secret.value, secret.file)
        for secret in secrets.found_in(text)
    ]


def _in_archive(file: BinaryIO, secrets: Secrets) -> Iterator[Holding]:
    """Yields the known secrets in an archive's members, and the members that are themselves secret files.

    Shapes do not count here, since a packed library has its tests and examples with it.
    """
    for name, content in members_of(file, all_files=bool(secrets)):
        text = decoded(content)
        if values := _values_in(text, secrets):
            yield from values
        elif is_secret_member(name, text) and _is_more_than_defaults(name, text):
            yield Holding(f"a packed {name}", trace_of(text))


def _is_more_than_defaults(name: str, text: str) -> bool:
    """Tells whether a secret file is worth reporting.

    An env file is only if one of its values is a real secret.
    """
    from guard.assignments import assignments_in
    from tracker.secrets.values import secrets_among

    return kind_of_secret(name) != ENV_FILE or bool(secrets_among(assignments_in(text)))


def _from_base64(text: str) -> bytes:
    """Returns all that a text may have in Base64, decoded. Long words come out as harmless noise."""
    if "\0" in text:
        return b""
    pieces = []
    for run in _BASE64.findall(text):
        letters = "".join(run.split())
        # One letter beyond a group of four stands for no byte.
        if len(letters) % 4 == 1:
            letters = letters[:-1]
        pieces.append(a2b_base64(letters + "=="))
    return b"\n".join(pieces)
