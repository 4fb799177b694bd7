"""Describes what is known of a piece of text.

A value is a string in which marks stand for the parts that are not known. The marks are Unicode
noncharacters, so values concatenate, split and pass through option parsers and nested shells like any other
text.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

Values = tuple[str, ...]

# Each of these stands for any text at all. All but the first also tell where it comes from.
UNKNOWN = "\ufdd0"
INHERITED = "\ufdd1"  # the environment, the terminal, or a file that was there before
FETCHED = "\ufdd2"  # the network
SET_UP = "\ufdd3"  # a tool that prints shell set-up code, such as `pyenv init -`
COMPUTED = "\ufddd"  # inline code or a script file, which works it out in a way that is not followed
NEVER_SET = "\ufdde"  # a variable that a script file reads, and that nothing in view sets
ANYTHING = (UNKNOWN, INHERITED, FETCHED, SET_UP, COMPUTED, NEVER_SET)
# A shell that runs one of these is opaque. Any other unknown text is hidden code.
ONLY_OPAQUE = (SET_UP, COMPUTED)

NAME = "\ufdd4"  # text with no slash in it, such as a number
BELOW = "\ufdd5"  # a relative path that does not climb

# Unquoted glob characters. EVERY is a star that also matches a leading dot.
STAR = "\ufdd6"
EVERY = "\ufdd7"
ONE = "\ufdd8"
BRACKET = "\ufdd9"
GLOBS = frozenset(STAR + EVERY + ONE + BRACKET)

# How a path ends that stands for all that is below a folder, with nothing left out.
EVERYTHING_BELOW = f"/{BELOW}/{EVERY}"

# While a word is expanded, these mark the border between two fields, and a field that stays though empty.
BREAK = "\ufdda"
KEEP = "\ufddb"
# While a word is expanded, this says that the next character is an operator of zsh's patterns, and not text.
ACTIVE = "\ufddf"

# A PowerShell object, such as a hashtable or a script block. Its number follows.
OBJECT = "\ufddc"

# The random part of a name from mktemp. There are several, to tell one such file from another.
FRESH = "".join(map(chr, range(0xFDE0, 0xFDEF)))

# This takes no room. It follows the mark for text that comes from a secret file.
SECRET = "\ufdef"

# After NAME or UNKNOWN, this letter says that the text lists processes, and the digits that follow say which:
# see `guard.processes.selections`. They are rare letters and no marks, so that any language reads a word.
LISTED = "\U0002a680"
LISTING_DIGITS = "".join(map(chr, range(0x2A681, 0x2A691)))

MARKS = frozenset(map(chr, range(0xFDD0, 0xFDF0)))
MAX_VALUES = 32
MAX_LENGTH = 2 * 1024 * 1024

_AS_GLOB = str.maketrans("*?[", STAR + ONE + BRACKET)
_AS_TYPED = str.maketrans(STAR + EVERY + ONE + BRACKET, "**?[")
_AS_SHOWN = {ord(mark): "*" for mark in MARKS} | _AS_TYPED
_AS_SHOWN |= {ord(BELOW): "**", ord(SECRET): ""} | {ord(mark): "XXXXXX" for mark in FRESH}


def is_known(value: str) -> bool:
    """Tells whether a value is plain text, with no mark for an unknown part or a glob."""
    return value.isascii() or MARKS.isdisjoint(value)


def is_exact(value: str) -> bool:
    """Tells whether the value stands for one text: a known one, or one with a name from mktemp in it."""
    return value.isascii() or not MARKS.intersection(value).difference(FRESH)


def has_glob(value: str) -> bool:
    return not value.isascii() and not GLOBS.isdisjoint(value)


def has_anything(value: str) -> bool:
    """Tells whether a value has a part that may be any text at all, slashes included."""
    return not value.isascii() and any(mark in value for mark in ANYTHING)


def has_secret(values: Iterable[str]) -> bool:
    """Tells whether any of the values is marked as coming from a secret file."""
    return any(SECRET in value for value in values)


def without_marks(text: str) -> str:
    """Returns outside text made safe to use as a value: each character that would be a mark is replaced.

    Its length stays.
    """
    return text if is_known(text) else text.translate(dict.fromkeys(map(ord, MARKS), "\ufffd"))


def as_glob(text: str) -> str:
    """Returns the text with each `*`, `?` and `[` turned into the mark for that wildcard."""
    return text.translate(_AS_GLOB)


def as_typed(value: str) -> str:
    """Returns the value with its wildcards as plain characters, as when a glob matches nothing."""
    return value if value.isascii() else value.translate(_AS_TYPED)


def shown(value: str) -> str:
    """Returns a value as a person should see it, with stars for its unknown parts."""
    return value if value.isascii() else without_listings(value).translate(_AS_SHOWN)


def without_listings(value: str) -> str:
    """Returns the value without the hidden note of which processes it lists."""
    for mark in (NAME, UNKNOWN) if LISTED in value else ():
        first, *others = value.split(mark + LISTED)
        value = mark.join([first, *(other.lstrip(LISTING_DIGITS) for other in others)])
    return value


def union(values: Iterable[str], limit: int = MAX_VALUES) -> Values:
    """Returns the distinct values in their order, or fewer and vaguer ones if there are more than `limit`."""
    distinct = tuple(dict.fromkeys(values))
    return distinct if len(distinct) <= limit else widen(distinct)


def concatenate(left: Values, right: Values) -> Values:
    """Returns each possible left text followed by each possible right one, or UNKNOWN if that is too much
    text.
    """
    if not left or not right:
        return left or right
    if len(left) == 1 == len(right):
        text = left[0] + right[0]
        return (text if len(text) <= MAX_LENGTH else UNKNOWN,)
    if len(left) * len(right) * (max(map(len, left)) + max(map(len, right))) > MAX_LENGTH * 4:
        return (UNKNOWN,)
    return union([first + second for first in left for second in right])


def widen(values: Values, level: int = 1) -> Values:
    """Returns fewer, vaguer values that cover these, and whatever a loop that made them might add.

    At level 2 it gives up, and returns UNKNOWN.
    """
    if level > 1:
        return (UNKNOWN,)
    if any(" " in value or "\n" in value or BREAK in value for value in values):
        # A list in a string, such as files="$files $next": what counts is which fields are in it.
        if any(BREAK in value for value in values):
            return (BREAK.join(_fields(values, BREAK)),)
        return (" ".join(_fields(values, None)), *_cover(values))
    return _cover(values)


def _fields(values: Values, separator: str | None) -> Values:
    """Returns the distinct fields of all the values, split at `separator`, or vaguer ones if they are too
    many.
    """
    fields = tuple(dict.fromkeys(field for value in values for field in value.split(separator)))
    return fields if len(fields) <= MAX_VALUES else _cover(fields)


def _cover(values: Values) -> Values:
    """Returns a few vague values that stand for all of these: their common start, and a mark for the rest.

    That is UNKNOWN if one of them might lead out of the folder that they share.
    """
    empty = ("",) if "" in values else ()
    values = tuple(value for value in values if value)
    if len(values) <= 1:
        return empty + values
    # What the first and the last in order share, all do.
    prefix, last = min(values), max(values)
    for position, char in enumerate(prefix):
        if char != last[position] or (char in MARKS and char not in FRESH):
            prefix = prefix[:position]
            break
    folder = prefix[: max(prefix.rfind("/"), prefix.rfind("\\")) + 1]
    rests = [value[len(folder) :] for value in values]
    if any(".." in rest or (not folder and _may_leave(rest)) for rest in rests):
        return (UNKNOWN,)
    has_folders = any("/" in rest or BELOW in rest or has_anything(rest) for rest in rests)
    # `a/b` and `a/b/c` are covered by `a/b` and what is below it, and not by all that starts with `a/b`.
    if has_folders and prefix and all(value[len(prefix) :][:1] in ("", "/") for value in values):
        return (*empty, prefix, f"{prefix}/{BELOW}")
    return (*empty, prefix + (BELOW if has_folders else NAME))


def _may_leave(value: str) -> bool:
    """Tells whether a value may start as something other than a plain relative path, such as `/`,
    `~` or `-`.
    """
    return value.startswith(("/", "\\", "-", "~", OBJECT, ACTIVE, *ANYTHING)) or value[1:2] == ":"
