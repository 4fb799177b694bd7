"""Applies zsh's modifiers, as in `$path:h:t` and `*.c(:r)`."""

from __future__ import annotations

import re
import shlex

from guard.analysis.paths import base_name, parent_folders
from guard.analysis.resolution import resolve
from guard.analysis.values import BELOW, NAME, UNKNOWN, Values, has_anything, is_known, union
from guard.bash.editing import replaced, vaguely
from guard.programs.printing import found_on_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.expansion import Expander

_MODIFIER = re.compile(
    r":(?:(?P<letter>[aAcelPqQru])|(?P<part>[ht])(?P<count>[0-9]{0,8})"
    r"|(?P<everywhere>g)?s(?P<mark>[^\\])(?P<old>(?:(?!(?P=mark))[^\\])+)(?P=mark)"
    r"(?P<new>(?:(?!(?P=mark))[^\\])*)(?P=mark)?(?P<suffix>:G)?)"
)


def modified(expander: Expander, value: str, modifiers: str) -> Values:
    """Returns the possible values after modifiers such as `:h:t`. One that is not known leaves any text."""
    values: Values = (value,)
    position = 0
    while position < len(modifiers):
        modifier = _MODIFIER.match(modifiers, position)
        if modifier is None:
            return (UNKNOWN,)
        expander.shell.analysis.spend(len(values) * (2 + len(values[0]) // 10))
        values = union(result for value in values for result in _apply(expander, value, modifier))
        position = modifier.end()
    return values


def quoted(value: str) -> str:
    """Returns a value with the shell's special characters escaped, as by zsh's `:q`."""
    return re.sub(r"""[ \t'"\\$`;&|()<>*?\[\]{}#~^=]""", r"\\\g<0>", value).replace("\n", "'\n'") or "''"


def shell_words(value: str) -> list[str]:
    """Splits text as a command line is split, and take the quotes off."""

    try:
        return [UNKNOWN] if "$'" in value else shlex.split(value)
    except ValueError:
        return [UNKNOWN]


def unquoted(value: str) -> str:
    """Returns a value with one level of quotes taken off, as by zsh's `:Q`."""
    return " ".join(shell_words(value)) if any(char in value for char in "'\"\\") else value


def _apply(expander: Expander, value: str, modifier: re.Match[str]) -> Values:
    """Returns the possible values after one modifier, such as `:h` or `:s/old/new/`."""
    if modifier["old"]:
        operator = "//" if modifier["everywhere"] or modifier["suffix"] else "/"
        new = modifier["new"].replace("&", modifier["old"])
        return (replaced(value, modifier["old"], new, operator, ampersand_is_match=False),)
    if modifier["part"]:
        return _part_of_path(value, modifier["part"], int(modifier["count"] or 0))
    letter = modifier["letter"]
    if letter in "aAP":
        return _absolute(expander, value, letter)
    if letter in "er":
        root, extension = _split_extension(value)
        return (root if letter == "r" else extension,)
    return ({"c": found_on_path, "l": str.lower, "u": str.upper, "q": quoted, "Q": unquoted}[letter](value),)


def _part_of_path(value: str, part: str, count: int) -> Values:
    """Returns the head (`h`) or the tail (`t`) of a path. A `count` says how many names of it to keep."""
    if part == "h" and not count:
        # An empty value gives a dot, and a missing one nothing.
        return parent_folders(value) if value else (".", "")
    if part == "t" and count <= 1:
        return (base_name(value) if value.strip("/") else "",)
    if has_anything(value) or BELOW in value:
        return (UNKNOWN,)
    names = re.sub("/+", "/", value).rstrip("/").split("/")
    return ("/".join(names[:count] if part == "h" else names[-count:]) or value[:1],)


def _absolute(expander: Expander, value: str, letter: str) -> Values:
    """Returns a path made absolute from each possible working folder, by the modifier `letter`.

    `a` removes `..` from the text, `P` resolves links, and `A` does the one and then the other.
    """
    analysis, state = expander.shell.analysis, expander.state
    if not value:
        return ("",)
    places = [analysis.site.paths.absolute(value, folder) for folder in state.cwds]
    if letter != "P":
        places = [analysis.site.paths.normalise(place) for place in places]
    if letter != "a":
        places = [
            real for place in places for real in resolve(analysis, state, place, follow=True) or [place]
        ]
    return union(places)


def _split_extension(value: str) -> tuple[str, str]:
    """Returns a path without its extension, and the extension without its dot. Either may be vague."""
    name = value.rpartition("/")[2]
    _, dot, extension = name.rpartition(".")
    if is_known(extension):
        return (value[: -len(extension) - 1], extension) if dot else (value, "")
    return (vaguely(value) if dot and BELOW not in name else value), NAME
