"""Recognises a secret in a text after its env file has lost it, though no record holds the value."""

from __future__ import annotations

import re
from hashlib import sha256
from typing import NamedTuple


class Fingerprint(NamedTuple):
    """A fingerprint recognises one spelling of a secret in a text, without holding the secret."""

    # The name of the variable that had the secret.
    variable: str
    # The path of its env file.
    file: str
    # A regular expression for the places in a text at which a digest is worth computing.
    pattern: str
    # A hash of the file's path and the spelling.
    digest: str

    @classmethod
    def of(cls, variable: str, file: str, spelling: str) -> Fingerprint:
        """Returns the fingerprint of a secret: a pattern of its first two letters and length, and a hash."""
        first, second, rest = re.escape(spelling[0]), re.escape(spelling[1]), spelling[2:]
        # The narrowest alphabet is taken, since few places in a text go on for long with no space or bracket.
        alphabets = r"[\w+/=-]", r"\S", r"[\s\S]"
        alphabet = next(letters for letters in alphabets if re.fullmatch(f"{letters}*", rest))
        # Only the first character is used up, so that matches may overlap.
        pattern = f"{first}(?=({second}{alphabet}{{{len(rest)}}}))"
        return cls(variable, file, pattern, _digest_of(file, spelling))

    def spelling_in(self, text: str) -> str | None:
        """Returns the secret that this fingerprint stands for if the text has it, and otherwise None."""
        # The match is the first character, and its group is the rest.
        candidates = {match[0] + match[1] for match in re.finditer(self.pattern, text)}
        return next((value for value in candidates if _digest_of(self.file, value) == self.digest), None)


def _digest_of(file: str, spelling: str) -> str:
    """Returns a short hash of a secret, salted with the path of its env file."""
    return sha256(f"{file}\0{spelling}".encode(errors="replace")).hexdigest()[:16]
