"""A set of secrets, which finds and masks them in a text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from grammar.text import text_of
from guard.masking import MASK, masked
from tracker.secrets.fingerprints import Fingerprint

_SHORTEST_START = 10


class Secret(NamedTuple):
    """`value` is the variable's whole value or its secret part. `file` is the env file's absolute path."""

    variable: str
    value: str
    file: str

    def __repr__(self) -> str:
        """A traceback or a log must not show the value."""
        return f"Secret({self.variable!r}, ..., {self.file!r})"

    def fingerprints(self) -> list[Fingerprint]:
        return [Fingerprint.of(self.variable, self.file, each) for each in set(_spellings_of(self.value))]


class Secrets:
    """`former` are those that an env file once had. They are found and masked, but cannot be listed."""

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
        """Returns those that the text, or the content of a file, holds."""
        text = content if isinstance(content, str) else decoded(content)
        found = (secret for spelling, secret in self._spellings_for(text).items() if spelling in text)
        return list(dict.fromkeys(found))

    def masked(self, text: str) -> str:
        """Returns the text without these secrets, and without any that has a known shape or name."""
        return masked(self.without_values(text))

    def without_values(self, text: str, mask: str = MASK) -> str:
        # One value may be a part of another.
        for spelling in sorted(self._spellings_for(text), key=len, reverse=True):
            text = _without_start(text.replace(spelling, mask), spelling, mask)
        return text

    def without_values_in(self, data: Any, mask: str = MASK) -> Any:
        """Does the same for each text in a JSON value, but not for the keys."""
        if isinstance(data, dict):
            return {key: self.without_values_in(value, mask) for key, value in data.items()}
        if isinstance(data, list):
            return [self.without_values_in(value, mask) for value in data]
        return self.without_values(data, mask) if isinstance(data, str) else data

    def _spellings_for(self, text: str) -> dict[str, Secret]:
        """Returns the spellings of the present secrets, and of the former ones that the text has."""
        spellings = dict(self._by_spelling)
        for each in self.former:
            if spelling := each.spelling_in(text):
                spellings.setdefault(spelling, Secret(each.variable, spelling, each.file))
        return spellings


def decoded(content: bytes) -> str:
    """Reads a file as an editor would. Windows PowerShell's `>` writes UTF-16, with a byte-order mark."""
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    return content.decode("utf-16", errors="replace") if is_wide else text_of(content, "replace")


def _without_start(text: str, value: str, mask: str) -> str:
    """Masks what is left of a value where the text was cut short before it could be masked."""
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
