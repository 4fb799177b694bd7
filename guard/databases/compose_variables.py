"""Fills in variables and reads env files as Compose does."""

from __future__ import annotations

import io
import re
from collections.abc import Callable

from dotenv.parser import parse_stream

from guard.analysis.values import UNKNOWN, is_known
from guard.databases.found import UnclearError

# It returns None for a variable that is not set.
Lookup = Callable[[str], str | None]

_BRACED = r"\$\{(\w+)(?:(:?)([-+?])((?:[^${}]|\$\w|\$\{[^{}]*\})*))?\}"
_REFERENCE = rf"{_BRACED}|\$([A-Za-z_]\w*)|\$[${{]"


def interpolated(text: str, lookup: Lookup) -> str:
    """Returns the text with its `$NAME` and `${NAME:-default}` references filled in from `lookup`, as Compose
    does.

    If one of them cannot be filled in, it returns the mark for unknown text in place of the whole.
    """

    def replacement(reference: re.Match[str]) -> str:
        """Returns the value of one reference, or raises `UnclearError`."""
        braced, colon, sign, other, bare = reference.groups()
        if reference[0] == "$$":
            return "$"
        if reference[0] == "${":
            raise UnclearError
        value = lookup(braced or bare)
        if value is not None and not is_known(value):
            raise UnclearError
        is_missing = value is None or (colon and not value)
        if sign == "+":
            return "" if is_missing else interpolated(other, lookup)
        if is_missing and sign == "-":
            return interpolated(other, lookup)
        if is_missing or value is None:
            # The shell that started the container must have had it.
            raise UnclearError
        return value

    try:
        filled = re.sub(_REFERENCE, replacement, text)
    except UnclearError:
        return UNKNOWN
    return filled if is_known(filled) else UNKNOWN


def with_env_file(variables: dict[str, str], text: str, outer: Lookup) -> dict[str, str]:
    """Returns the variables of earlier files, overridden by those of one more.

    A reference is to a variable of `outer`, or else to one that an earlier line or file has set.
    """
    variables = dict(variables)

    def lookup(name: str) -> str | None:
        """Returns the outer value of a variable, or else the one that has been read so far."""
        value = outer(name)
        return variables.get(name) if value is None else value

    for binding in parse_stream(io.StringIO(text)):
        line = binding.original.string.strip()
        if in_yaml := re.fullmatch(r"(\w+) *:(.*)", line):
            variables = with_env_file(variables, f"{in_yaml[1]}={in_yaml[2]}", outer)
        elif binding.error:
            raise UnclearError
        elif binding.key and binding.value is None:
            # A name alone takes the outer value, but Compose skips it on a last line that has no end.
            is_ended = binding.original.string.endswith("\n")
            variables[binding.key] = interpolated(f"${{{binding.key}}}", lookup) if is_ended else UNKNOWN
        elif binding.key and binding.value is not None:
            spelled = line.partition("=")[2].lstrip()
            if spelled.startswith(("'", '"')) and "\\" in spelled:
                # Compose has other escapes than python-dotenv.
                variables[binding.key] = UNKNOWN
            elif spelled.startswith("'"):
                variables[binding.key] = binding.value
            else:
                variables[binding.key] = interpolated(binding.value, lookup)
    return variables
