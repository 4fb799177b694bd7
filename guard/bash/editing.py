"""Applies the parameter operators that edit a value: trimming, replacing, slicing and changing case.

Where a value has parts that are not known, the result keeps to the same folder if it can, and is otherwise
unknown.
"""

from __future__ import annotations

from grammar.bash.nodes import Parameter
from guard.analysis.paths import base_name, parent_folders
from guard.analysis.patterns import match_ends, split_pattern
from guard.analysis.values import (
    ANYTHING,
    BELOW,
    EVERY,
    GLOBS,
    MARKS,
    NAME,
    SECRET,
    STAR,
    UNKNOWN,
    Values,
    has_anything,
    has_glob,
    is_known,
    union,
)
from guard.analysis.variables import Variable
from guard.bash.expansion import PATTERN, Expander
from guard.bash.parameters import known_index

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_EDITED = 4096


def edited(expander: Expander, node: Parameter, variable: Variable, is_whole: bool) -> Variable:
    """Returns the variable as an operator such as that of `${name%.txt}` leaves it.

    If `is_whole`, the expansion is of all the items of a list. Otherwise only the first counts.
    """
    if node.operator == ":" and is_whole:
        return _slice_of_list(expander, node, variable)
    edit = _editor(expander, node)

    def safely(value: str) -> Values:
        # What is cut out of a secret file's line is a token, to be used as one.
        value = value.replace(SECRET, "")
        return edit(value) if len(value) <= _MAX_EDITED else (UNKNOWN,)

    items = variable.items if is_whole else (variable.at(0),)
    return Variable(
        tuple(union(result for value in item for result in safely(value)) for item in items),
        variable.ordered or not is_whole,
    )


def _editor(expander: Expander, node: Parameter) -> Callable[[str], Values]:
    """Returns a function that applies the expansion's operator to one value, and gives the
    possible results.
    """
    operator, spend = node.operator, expander.shell.analysis.spend
    if operator == ":":
        bounds = [known_index(expander, operand) for operand in node.operands]
        modifiers = [operand.spelling for operand in node.operands]
        return lambda value: _zsh_modified(value, modifiers) or (_substring(value, bounds),)
    patterns = expander.parts(node.operands[0].parts, PATTERN)
    replacements = expander.text(node.operands[1]) if node.operands[1:] else ("",)

    def edit(value: str) -> Values:
        """Returns what one value may be after it is trimmed, has text replaced, or changes case."""
        for pattern in patterns:
            tries = len(value) if operator[0] == "/" and not GLOBS.isdisjoint(pattern) else 1
            spend(len(replacements) * (2 + tries * len(value) * len(pattern) // 100))
        if operator[0] in "#%":
            return union(result for pattern in patterns for result in _trimmed(value, pattern, operator))
        if operator[0] == "/":
            return tuple(
                replaced(value, old, new, operator, ampersand_is_match=not expander.is_zsh)
                for old in patterns
                for new in replacements
            )
        if operator[0] in "^," and patterns == ("",):
            size = len(value) if len(operator) == 2 else 1
            return ((value[:size].upper() if operator[0] == "^" else value[:size].lower()) + value[size:],)
        return (value,) if node.prefix == "!" else (UNKNOWN,)

    return edit


def _trimmed(value: str, pattern: str, operator: str) -> Values:
    """Returns what may be left of a value once `#`, `##`, `%` or `%%` has cut a pattern's match off it."""
    from_end = operator[0] == "%"
    if pattern == f"{STAR}/" and operator == "##" and not is_known(value) and not value.endswith("/"):
        return (base_name(value),)
    items = split_pattern(pattern)
    ends = match_ends(items[::-1], value[::-1]) if from_end else match_ends(items, value)
    if not ends:
        if (MARKS - GLOBS).isdisjoint(pattern):
            return (value, *_stems_of_matches(value, pattern)) if from_end else (value,)
        # The pattern is not known, so any amount may go.
        return (vaguely(value) if from_end or "/" not in value else UNKNOWN,)
    size = ends[-1] if len(operator) == 2 else ends[0]
    if not from_end:
        return (value[size:],)
    # In `./**`, the last dot is in the part that is not known, if that has one.
    if len(operator) == 1 and "/" not in pattern and _hides_match(value, size):
        return (value,)
    return (value[: len(value) - size],)


def _stems_of_matches(glob: str, ending: str) -> list[str]:
    """Returns the stems of those matches of a glob that have the ending, as `*.gz` may have `.tar.gz`."""
    folder, slash, name = glob.rpartition("/")
    if not has_glob(name) or "/" in ending:
        return []
    items = split_pattern(name)
    stems = []
    for start, item in enumerate(items):
        is_star = item in (STAR, EVERY)
        may_start_here = is_star if has_glob(ending) else len(ending) in match_ends(items[start:], ending)
        if may_start_here:
            kept = items[: start + 1] if is_star else items[:start]
            stems.append(folder + slash + "".join(kept))
    return stems


def _hides_match(value: str, size: int) -> bool:
    """Tells whether the last `size` characters cross a slash and end in a name that is not wholly known.

    A shorter match of the pattern may then lie in that name.
    """
    removed = value[len(value) - size :]
    return "/" in removed and not is_known(removed.rpartition("/")[2])


def replaced(value: str, pattern: str, replacement: str, operator: str, *, ampersand_is_match: bool) -> str:
    """Returns the value after `${name/pattern/replacement}`. The `operator` is `/`, `//`, `/#` or `/%`.

    Where unknown text may take part in the match, the result is some name in the same folder, or any text.
    """
    if not (MARKS - GLOBS).isdisjoint(pattern) and pattern not in value:
        return UNKNOWN if _leads_away(replacement) or value.startswith("/") else vaguely(value)
    if not is_known(value) and _leads_away(replacement) and pattern not in value:
        return UNKNOWN
    items = split_pattern(pattern)
    pieces = []
    position = 0
    while position <= len(value):
        ends = match_ends(items, value, position)
        if ends and (operator != "/%" or ends[-1] == len(value)) and (pattern or operator in ("/#", "/%")):
            pieces.append(replacement.replace("&", value[position : ends[-1]] if ampersand_is_match else "&"))
            if operator != "//" or ends[-1] in (position, len(value)):
                return "".join(pieces) + value[ends[-1] :]
            position = ends[-1]
        elif operator == "/#":
            return value
        else:
            pieces.append(value[position : position + 1])
            position += 1
    result = "".join(pieces)
    # Taking out every slash is the usual way to turn a path into a name.
    return base_name(result) if (pattern, operator) == ("/", "//") and "/" not in replacement else result


def _leads_away(text: str) -> bool:
    """Tells whether text, put into a path, may take that out of its folder."""
    return text.startswith(("/", *ANYTHING)) or ".." in text


def vaguely(value: str) -> str:
    """Returns a path to an unknown name in the same folder as `value`, or any text if that is not known."""
    return UNKNOWN if value.startswith(ANYTHING) else value[: value.rfind("/") + 1] + NAME


def _substring(value: str, bounds: list[int | None]) -> str:
    """Returns `${name:offset:length}`.

    `bounds` has the offset and any length, with None for an unknown one.
    """
    if not is_known(value) or None in bounds:
        if bounds[:1] == [2] and len(bounds) == 1 and value.startswith("./"):
            return value[2:]
        return UNKNOWN if "/" in value or BELOW in value or has_anything(value) else NAME
    start, length = bounds[0] or 0, bounds[1] if bounds[1:] else None
    rest = value[start:] if -start <= len(value) else ""
    return rest[:length]


def _zsh_modified(value: str, modifiers: list[str]) -> Values:
    """Returns the values that `${path:h}` and its kin may have, or none if these are not zsh's modifiers.

    The unchanged value is among them: bash reads the letter as a variable, which if unset keeps the whole
    value.
    """
    results: Values = (value,)
    for modifier in ":".join(modifiers).split(":"):
        if modifier == "h":
            results = tuple(parent for path in results for parent in parent_folders(path))
        elif modifier in ("t", "e"):
            results = tuple(base_name(path) for path in results)
        elif modifier not in ("a", "A", "P", "r", "l", "u"):
            return ()
    return (value, *results)


def _slice_of_list(expander: Expander, node: Parameter, variable: Variable) -> Variable:
    """Returns the items that `${list[@]:offset:length}` picks, or all in no order if that is not known."""
    bounds = [known_index(expander, operand) for operand in node.operands]
    if None in bounds or not variable.ordered:
        return Variable(variable.items, False)
    items = variable.items
    if node.name in ("@", "*"):
        # Among the shell's arguments, offset 0 is `$0`.
        items = (expander.state.variable("0").at(0), *items)
    offset = bounds[0]
    length = bounds[1] if len(bounds) > 1 else None
    return Variable(items[offset:][:length])
