"""Expands the parts of a word that zsh treats in its own way. What needs more code is loaded on first use."""

from __future__ import annotations

from grammar.bash import nodes
from guard.analysis.values import (
    ACTIVE,
    BRACKET,
    BREAK,
    STAR,
    UNKNOWN,
    Values,
    as_glob,
    as_typed,
    concatenate,
    has_glob,
)
from guard.bash.expansion import ARGUMENT, IN_QUOTES, PATTERN, Expander, is_list
from guard.bash.zsh.globs import activated, finished, with_open_ranges
from guard.programs.models import model_of
from guard.programs.printing import found_on_path

# Two more places where a part may stand: for another expansion's name, and in double quotes within text.
NESTED, QUOTED_TEXT = -1, -2
# Without one of these options, a glob that has none of zsh's operators is the same as in bash.
_GLOB_OPTIONS = frozenset(("nullglob", "nocaseglob", "markdirs", "globstarshort"))


def expand_arguments(
    expander: Expander, words: list[nodes.Word | nodes.Assignment], before: list[str]
) -> list[Values]:
    """Returns the values of each word. `before` has the plain words that the command starts with."""
    options = expander.state.options
    if "noglob" in before[:2]:
        expander.state = expander.state.with_options(options | {"noglob"})
    model = model_of(expander.shell.analysis, before[0]) if before and not expander.state.functions else None
    expander.only_reads = bool(model and model["only_reads"]) and expander.state.output is None
    expanded = [_argument(expander, word, before, is_last=word is words[-1]) for word in words]
    if "noglob" in before[:2]:
        expander.state = expander.state.with_options(options)
    return expanded


def expand_literal(expander: Expander, text: str, mode: int, *, is_word: bool) -> str:
    """Returns the value of unquoted text in zsh, with its globs marked as `mode` asks.

    If the text is a whole word (`is_word`), `=name` stands for the path of that program.
    """
    options = expander.state.options
    if is_word and text[:1] == "=" and text[1:2] not in ("", "=") and "noequals" not in options:
        return found_on_path(text[1:])
    has_operators = "|" in text or ("extendedglob" in options and any(char in text for char in "^~#"))
    if mode == PATTERN:
        return UNKNOWN if has_operators else as_glob(text)
    if mode != ARGUMENT:
        return text
    text = expander.glob(text)
    if has_operators:
        text = activated(expander, text)
    return text.replace(" ", BREAK) if "shwordsplit" in options else text


def expand_part(expander: Expander, part: nodes.Part, mode: int) -> Values | None:
    """Returns the values of an expansion, or None if they are the same as in bash."""
    if isinstance(part, nodes.Parameter):
        from guard.bash.zsh.parameters import expand_parameter

        return expand_parameter(expander, part, mode)
    if isinstance(part, nodes.DoubleQuoted):
        if mode not in (ARGUMENT, IN_QUOTES):
            return expander.parts(part.parts, QUOTED_TEXT)
        if len(part.parts) == 1 and isinstance(part.parts[0], nodes.Parameter) and keeps_items(part.parts[0]):
            return expander.parts(part.parts, IN_QUOTES)
    if not isinstance(part, nodes.PatternGroup):
        return None
    if mode == PATTERN:
        expander.text(part.pattern)
        return (UNKNOWN,)
    if part.operator == "<":
        return (f"{BRACKET}0-9]{STAR}" if mode == ARGUMENT else part.spelling,)
    mark = ACTIVE if mode == ARGUMENT else ""
    # The parenthesis comes first, so that a `~` or `=` after it does not count as the start of a word.
    inner = expander.parts([nodes.Quoted(part.span, f"{mark}("), *part.pattern.parts], mode)
    return concatenate(inner, (f"{mark})",))


def keeps_items(node: nodes.Parameter) -> bool:
    """Tells whether an array gives a word for each item even in double quotes."""
    return node.name == "@" or is_list(node) or "@" in node.flags


def _argument(
    expander: Expander, word: nodes.Word | nodes.Assignment, before: list[str], *, is_last: bool
) -> Values:
    """Returns the possible values of one argument in zsh, with its open ranges and patterns read."""
    values = expander.argument(word, before)
    parts = word.parts if isinstance(word, nodes.Word) else []
    if len(parts) > 1 and any(type(part) is nodes.Literal and ".." in part.text for part in parts):
        values = with_open_ranges(expander, values)
    if any(_is_zsh_pattern(expander, value) for value in values):
        expander.span = word.span
        values = finished(expander, values, is_last=is_last)
    return values


def _is_zsh_pattern(expander: Expander, value: str) -> bool:
    """Tells whether a value is a pattern that zsh reads in another way than bash reads a glob."""
    if value.isascii():
        return False
    if ACTIVE in value:
        return True
    return has_glob(value) and (
        "**" in as_typed(value) or not _GLOB_OPTIONS.isdisjoint(expander.state.options)
    )
