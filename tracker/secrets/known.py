"""Defines a set of secrets, which finds and masks them in a text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from grammar.text import text_of
from guard.masking import MASK, masked
from tracker.secrets.fingerprints import Fingerprint

_SHORTEST_START = 10


class Secret(NamedTuple):
    """A secret is a variable's whole value in an env file, or its secret part. `file` is an absolute path."""

    variable: str
    value: str
    file: str

    def __repr__(self) -> str:
        """Returns a description without the value, which a traceback or a log must not show."""
        return f"Secret({self.variable!r}, ..., {self.file!r})"

    def fingerprints(self) -> list[Fingerprint]:
        """Returns a fingerprint for each spelling of the value, by which it can be recognised without being
        stored.
        """
        return [
            Fingerprint.of(self.variable, self.file, spelling) for spelling in set(_spellings_of(self.value))
        ]


class Secrets:
    """This set of a project's secrets finds and masks them in texts.

    `former` are those that an env file once had. They are found and masked, but cannot be listed.
    """

    __slots__ = ("_by_spelling", "former")

    def __init__(self, secrets: Iterable[Secret] = (), former: Iterable[Fingerprint] = ()) -> None:
        self.former = list(former)
        self._by_spelling: dict[str, Secret] = {}
        for secret in secrets:
            for spelling in _spellings_of(secret.value):
                self._by_spelling.setdefault(spelling, secret)

    def __iter__(self) -> Iterator[Secret]:
        return iter(dict.fromkeys(self._by_spelling.values()))

    def __bool__(self) -> bool:
        return bool(self._by_spelling or self.former)

    def found_in(self, content: str | bytes) -> list[Secret]:
        """Returns the secrets that a text, or the content of a file, holds."""
        text = content if isinstance(content, str) else decoded(content)
        found = (secret for spelling, secret in self._spellings_for(text).items() if spelling in text)
        return list(dict.fromkeys(found))

    def masked(self, text: str) -> str:
        """Returns the text without these secrets, and without any that has a known shape or name."""
        return masked(self.without_values(text))

    def without_values(self, text: str, mask: str = MASK) -> str:
        """Returns the text with `mask` in the place of each of these secrets, also of one that is
        cut short.
        """
        # One value may be a part of another.
        for spelling in sorted(self._spellings_for(text), key=len, reverse=True):
            text = _without_start(text.replace(spelling, mask), spelling, mask)
        return text

    def without_values_in(self, data: Any, mask: str = MASK) -> Any:
        """Returns a JSON value with these secrets masked in each of its texts, but not in its keys."""
        if isinstance(data, dict):
            return {key: self.without_values_in(value, mask) for key, value in data.items()}
        if isinstance(data, list):
            return [self.without_values_in(value, mask) for value in data]
        return self.without_values(data, mask) if isinstance(data, str) else data

    def _spellings_for(self, text: str) -> dict[str, Secret]:
        """Returns the spellings of the present secrets, and of the former ones that the text has."""
        spellings = dict(self._by_spelling)
        for fingerprint in self.former:
            if spelling := fingerprint.spelling_in(text):
                spellings.setdefault(spelling, Secret(fingerprint.variable, spelling, fingerprint.file))
        return spellings


def decoded(content: bytes) -> str:
    """Returns a file's bytes as text, as an editor would read them.

    Windows PowerShell's `>` writes UTF-16, with a byte-order mark.
    """
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    return content.decode("utf-16", errors="replace") if is_wide else text_of(content, "replace")


def _without_start(text: str, value: str, mask: str) -> str:
    """Masks the start of a secret `value` where an ellipsis follows it, since the text was cut before
    masking.
    """
    place = text.find(value[:_SHORTEST_START])
    while place >= 0:
        length = next(size for size in range(len(value), 0, -1) if text.startswith(value[:size], place))
        end = place + length
        if text.startswith(("...", " ...", "…"), end):
            text = text[:place] + mask + text[end:]
        place = text.find(value[:_SHORTEST_START], place + 1)
    return text


def _spellings_of(value: str) -> list[str]:
    """Returns the value as it is, and as a URL, a string in code or a shell's quotes would have it."""
    if value.replace("-", "").replace("_", "").isalnum() and value.isascii():
        return [value]
    from urllib.parse import quote, unquote

    plain = unquote(value, errors="ignore")
    spellings = [value]
    for text in (value, plain) if len(plain) >= 6 else (value,):
        in_string = text.replace("\\", "\\\\").replace('"', '\\"')
        in_url = quote(text, safe="", errors="replace")
        spellings += [text, in_url, in_string, in_string.replace("$", "\\$"), text.replace("'", "'\\''")]
    return spellings
