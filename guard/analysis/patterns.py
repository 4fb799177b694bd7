"""Matches glob patterns, in time proportional to the pattern's length times the text's."""

from __future__ import annotations

from guard.analysis.values import ANYTHING, BELOW, BRACKET, EVERY, NAME, ONE, STAR, as_typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_CLASSES: dict[str, Callable[[str], bool]] = {
    "alnum": str.isalnum,
    "alpha": str.isalpha,
    "digit": str.isdigit,
    "lower": str.islower,
    "upper": str.isupper,
    "space": str.isspace,
    "blank": lambda char: char in " \t",
    "xdigit": lambda char: char in "0123456789abcdefABCDEF",
    "punct": lambda char: char.isascii() and char.isprintable() and not char.isalnum() and char != " ",
}


def matches(pattern: str, text: str) -> bool:
    return len(text) in match_ends(split_pattern(pattern), text)


def matches_name(pattern: str, name: str) -> bool:
    """As `matches`, for a file's name, whose leading dot must be asked for."""
    return not (name.startswith(".") and pattern.startswith((STAR, ONE, BRACKET))) and matches(pattern, name)


def may_name(vague: str, path: str) -> bool:
    """Whether a path with globs or unknown parts may stand for `path`."""
    is_deep = any(mark in vague for mark in (BELOW, *ANYTHING))
    pattern = vague.replace(f"{BELOW}/", STAR).translate(
        dict.fromkeys(map(ord, (NAME, BELOW, *ANYTHING)), STAR)
    )
    return (is_deep or vague.count("/") == path.count("/")) and matches(pattern, path)


def in_any_case(pattern: str) -> str:
    """A pattern for all that this one matches if letter case is ignored."""
    return "".join(map(_in_any_case, split_pattern(pattern)))


def _in_any_case(item: str) -> str:
    if len(item) > 1:
        return ONE
    cases = dict.fromkeys(case for case in (item, item.lower(), item.upper()) if len(case) == 1)
    return f"{BRACKET}{''.join(cases)}]" if len(cases) > 1 else item


def split_pattern(pattern: str) -> list[str]:
    """One item for each character, wildcard or bracket expression."""
    if BRACKET not in pattern:
        return list(pattern)
    import re

    return re.findall(rf"(?s){BRACKET}[!^]?+\]?+(?>(?:[{BRACKET}\[]:\w+:\]|[^\]]){{0,200}})\]|.", pattern)


def match_ends(items: list[str], text: str, start: int = 0) -> list[int]:
    """Each position, in order, at which a match that begins at `start` can end."""
    ends = [start]
    for item in items:
        if not ends:
            break
        if item in (STAR, EVERY):
            ends = list(range(ends[0], len(text) + 1))
        else:
            ends = [end + 1 for end in ends if end < len(text) and _accepts(item, text[end])]
    return ends


def _accepts(item: str, char: str) -> bool:
    if len(item) == 1:
        return item in (char, ONE) or (item == BRACKET and char == "[")
    negated = item[1] in "!^"
    members = as_typed(item[1 + negated : -1])
    while members:
        if members.startswith("[:") and ":]" in members:
            name, _, members = members[2:].partition(":]")
            found = _CLASSES.get(name, str.isprintable)(char)
        elif members[1:2] == "-" and members[2:]:
            found, members = members[0] <= char <= members[2], members[3:]
        else:
            found, members = members[0] == char, members[1:]
        if found:
            return not negated
    return negated
