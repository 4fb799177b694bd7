"""Matches glob patterns, in time proportional to the pattern's length times the text's."""

from __future__ import annotations

import re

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
    """Tells whether a glob pattern, whose wildcards are the marks of `values`, matches the whole text."""
    return len(text) in match_ends(split_pattern(pattern), text)


def matches_name(pattern: str, name: str) -> bool:
    """Tells whether a glob pattern matches a file's name. As in a shell, a wildcard skips no leading dot."""
    return not (name.startswith(".") and pattern.startswith((STAR, ONE, BRACKET))) and matches(pattern, name)


def may_name(vague: str, path: str) -> bool:
    """Tells whether `vague`, a path with globs or unknown parts, may stand for `path`."""
    is_deep = any(mark in vague for mark in (BELOW, *ANYTHING))
    pattern = vague.replace(f"{BELOW}/", STAR).translate(
        dict.fromkeys(map(ord, (NAME, BELOW, *ANYTHING)), STAR)
    )
    return (is_deep or vague.count("/") == path.count("/")) and matches(pattern, path)


def in_any_case(pattern: str) -> str:
    """Returns a glob pattern for all that this one matches if letter case is ignored."""
    return "".join(map(_in_any_case, split_pattern(pattern)))


def _in_any_case(item: str) -> str:
    """Returns one item of a pattern in a form that ignores case: `[aA]` for `a`, and `?` for any brackets."""
    if len(item) > 1:
        return ONE
    cases = dict.fromkeys(case for case in (item, item.lower(), item.upper()) if len(case) == 1)
    return f"{BRACKET}{''.join(cases)}]" if len(cases) > 1 else item


def split_pattern(pattern: str) -> list[str]:
    """Splits a glob pattern into one item for each character, wildcard or bracket expression."""
    if BRACKET not in pattern:
        return list(pattern)

    return re.findall(rf"(?s){BRACKET}[!^]?+\]?+(?>(?:[{BRACKET}\[]:\w+:\]|[^\]]){{0,200}})\]|.", pattern)


def match_ends(items: list[str], text: str, start: int = 0) -> list[int]:
    """Returns each position of the text, in order, at which a match of a glob's items from `start`
    can end.
    """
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
    """Tells whether one item of a glob (a character, a `?` or a bracket expression) matches a character."""
    if len(item) == 1:
        return item in (char, ONE) or (item == BRACKET and char == "[")
    negated = item[1] in "!^"
    members = as_typed(item[2:-1] if negated else item[1:-1])
    while members:
        if members.startswith("[:") and ":]" in members:
            name, _, members = members[2:].partition(":]")
            is_member = _CLASSES.get(name, str.isprintable)(char)
        elif members[1:2] == "-" and members[2:]:
            is_member = members[0] <= char <= members[2]
            members = members[3:]
        else:
            is_member = members[0] == char
            members = members[1:]
        if is_member:
            return not negated
    return negated
