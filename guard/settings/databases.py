"""Checks and shows the entries of the setting `databases`, which may hold passwords."""

from __future__ import annotations

import re

_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}", re.ASCII)
_URL = re.compile(r"(?:jdbc:)?(?:postgres|postgresql|mysql|mysql2|mariadb)(?:\+\w+)?://\S+", re.ASCII)


def variable_of(entry: str) -> str | None:
    """Returns the variable that an entry names, or None if the entry is a URL."""
    match = _VARIABLE.fullmatch(entry)
    return None if match is None else match[1] or match[2]


def is_valid(entry: object) -> bool:
    """Tells whether an entry of `databases` is a `$VARIABLE`, or the URL of a PostgreSQL or
    MySQL database.
    """
    if not isinstance(entry, str) or not entry.isprintable():
        return False
    return variable_of(entry) is not None or _URL.fullmatch(entry) is not None


def shown(entry: str) -> str:
    """Returns an entry as it may be printed, with stars for whatever may be a password."""
    scheme, separator, rest = entry.partition("://")
    if not separator:
        return entry
    # A password that nobody has escaped may hold any character, so the last `@` ends it.
    login, at, place = rest.rpartition("@")
    if "?" in login and "=" in login:
        # The `@` may as well be in a password among the parameters.
        return f"{scheme}://***"
    user, colon, _ = login.partition(":")
    if colon:
        login = f"{user}:***"
    place, question_mark, _ = place.partition("?")
    parameters = "?***" if question_mark else ""
    return f"{scheme}://{login}{at}{place}{parameters}"
