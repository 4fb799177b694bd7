"""Fills in the words of a command that come from the environment, as in `psql "$DATABASE_URL"`.

The analysis takes such a variable for any text, since a question must not depend on it. Which database to
save may.
"""

from __future__ import annotations

import re
from contextlib import suppress

from guard.analysis.values import INHERITED, NEVER_SET, is_known
from guard.analysis.variables import FROM_ENVIRONMENT
from guard.databases.found import UnclearError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.databases.surroundings import Surroundings

_VARIABLE = r"\$\{(?:env:)?(\w+)(?::?[-?][^${}]*)?\}|\$(?:env:)?(\w+)"
_PICKED_FROM_A_FILE = (
    r"""["]?\$\(grep (?:-E )?["']?(?P<anchor>\^?)(?P<name>\w+=?)["']? (?P<file>[\w./-]+) *\| *"""
    r"""cut -d ?["']?=["']? -f ?2(?P<rest>-?)(?P<unquotes> *\| *tr -d '"')?\)["]?"""
)
_FROM_OUTSIDE = f"[{INHERITED}{NEVER_SET}]"


def filled_arguments(surroundings: Surroundings) -> list[str]:
    """Returns the call's arguments, with the environment's variables filled in.

    One that cannot be filled in keeps its marks.
    """
    call = surroundings.call
    args, origin = list(call.args), call.origin
    if surroundings.is_in_service:
        # A variable in a word may be this machine's or the container's.
        return args
    # A wrapper hands on the last of its own words.
    offset = len(origin.texts) - len(args)
    if offset < 0 or len(origin.nodes) != len(origin.texts) or list(origin.texts[offset:]) != args:
        return args
    for index, value in enumerate(call.args):
        if not is_known(value):
            source, start, end = origin.nodes[offset + index].span
            with suppress(UnclearError):
                args[index] = _filled(surroundings, value, source.text[start:end])
    return args


def _filled(surroundings: Surroundings, value: str, typed: str) -> str:
    """Returns one argument with the environment's variables filled in, or raises `UnclearError`.

    `value` is the argument as the analysis has it, with a mark for each such variable, and `typed` is its
    source text.
    """
    if picked := re.fullmatch(_PICKED_FROM_A_FILE, typed):
        return _picked(surroundings, picked)
    if re.search(r"[$`]", re.sub(_VARIABLE, "", typed)):
        raise UnclearError
    names = [braced or bare for braced, bare in re.findall(_VARIABLE, typed)]
    names = [name for name in names if surroundings.call.state.variable(name) is FROM_ENVIRONMENT]
    filled, *pieces = re.split(_FROM_OUTSIDE, value)
    if len(names) != len(pieces):
        raise UnclearError
    for name, piece in zip(names, pieces, strict=True):
        # A shell that a wrapper such as dotenv has started expands its words with the wrapper's variables.
        is_typed_out = surroundings.call.origin.command.span[0].parent is None
        text = surroundings.inherited(name) if is_typed_out else surroundings.get(name)
        if not text or (" " in text and '"' not in typed):
            raise UnclearError
        filled += text + piece
    return filled


def _picked(surroundings: Surroundings, command: re.Match[str]) -> str:
    """Returns what `$(grep NAME FILE | cut -d= -f2-)` prints, if one line matches."""
    pattern = command["anchor"] + command["name"]
    lines = [
        line for line in (surroundings.text(command["file"]) or "").splitlines() if re.search(pattern, line)
    ]
    if len(lines) != 1:
        raise UnclearError
    value = lines[0].partition("=")[2]
    if not command["rest"]:
        value = value.partition("=")[0]
    return value.replace('"', "") if command["unquotes"] else value
