"""Edits texts that may have unknown parts. The result keeps to the same folder if it can."""

from __future__ import annotations

import re

from guard.analysis.values import (
    ANYTHING,
    BELOW,
    LISTED,
    NAME,
    SECRET,
    UNKNOWN,
    Values,
    concatenate,
    has_anything,
    is_known,
)

_PLAIN_PATTERN = r"(\^?)((?:[^\\.*+?()\[\]{}|^$]|\\\W|\.)*)(\$?)"
_MAX_EDITED = 100_000


def is_name(text: str) -> bool:
    """Tells whether text is sure to be a plain name, which cannot lead a path to another folder or drive."""
    return not (
        "/" in text or "\\" in text or ":" in text or ".." in text or BELOW in text or has_anything(text)
    )


def altered(text: str, added: str = "") -> str:
    """Returns a mark for `text` after an edit that is not followed, and that may put in `added`.

    That is some name if both are plain names, and otherwise any text.
    """
    if LISTED in text:
        # A row of a listing is cut up to get at the process's id.
        return (text[0] if is_name(added) else UNKNOWN) + text[1:]
    return NAME if is_name(text) and is_name(added) else UNKNOWN


def replaced(text: str, old: str, new: str) -> str:
    """Returns the result of `text.Replace(old, new)`, or a mark if unknown parts may lead it elsewhere."""
    text = text.replace(SECRET, "")
    if len(text) * max(len(new), 1) > _MAX_EDITED * 10 or not old:
        return UNKNOWN
    if old in text or (is_known(text) and is_known(old)):
        return text.replace(old, new)
    if not is_known(old) or not is_name(new):
        return altered(text, new)
    return text


def regex_replaced(text: str, pattern: str, new: str) -> str:
    """Returns the result of `text -replace pattern, new`, as far as it is known.

    The user's pattern is never run, since that could take any time. A plain one is matched as text.
    """
    # What is cut out of a secret file is a token, to be used as one.
    text = text.replace(SECRET, "")
    plain = re.fullmatch(_PLAIN_PATTERN, pattern) if len(pattern) < 1000 else None
    if plain is None or "$" in new or len(text) > _MAX_EDITED:
        folder = text[: max(text.rfind("/"), text.rfind("\\")) + 1]
        edits_the_name = pattern.endswith("$") and not re.search(r"\.[*+]|/|\\\\|\^[^.]", pattern)
        return (
            folder + NAME
            if edits_the_name and is_name(new) and not text.startswith(ANYTHING)
            else altered(text, new)
        )
    start, old, end = plain[1], re.sub(r"\\(.)", r"\1", plain[2]), plain[3]
    if not start and not end:
        found = text.lower().find(old.lower())
        return replaced(text, text[found : found + len(old)] if found >= 0 else old, new)
    if start and text.lower().startswith(old.lower()) and (not end or len(old) == len(text)):
        return new + text[len(old) :]
    if end and not start and text.lower().endswith(old.lower()):
        return text[: len(text) - len(old)] + new
    return text


def formatted(template: str, arguments: list[Values]) -> Values:
    """Returns the possible texts of `template -f arguments`. A field with a width or a format is vague."""
    values: Values = ("",)
    for index, piece in enumerate(re.split(r"(\{\{|\}\}|\{\d{1,3}[,:][^}]*\}|\{\d{1,3}\})", template)):
        # The split gives plain text and pieces in braces by turns.
        if index % 2 == 0:
            filled: Values = (piece,)
        elif piece in ("{{", "}}"):
            filled = (piece[0],)
        else:
            number = re.split("[,:}]", piece[1:])[0]
            filled = arguments[int(number)] if int(number) < len(arguments) else (UNKNOWN,)
            if piece != f"{{{number}}}":
                filled = tuple(map(altered, filled))
        values = concatenate(values, filled)
    return values
