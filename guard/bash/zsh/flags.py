"""Applies the flags of zsh's parameter expansion that act on its result, as in `${(s:,:)list}`."""

from __future__ import annotations

import re

from grammar.bash.escapes import decode_escapes
from guard.analysis import changes
from guard.analysis.values import BELOW, BREAK, NAME, UNKNOWN, Values, has_anything, is_known
from guard.analysis.variables import Variable, scalar
from guard.bash.zsh import arrays
from guard.bash.zsh.arrays import array, is_array, map_values
from guard.bash.zsh.modifiers import quoted, shell_words, unquoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from grammar.bash.nodes import Parameter
    from guard.bash.expansion import Expander

_EDITS: dict[str, Callable[[str], str]] = {
    "L": str.lower,
    "U": str.upper,
    "C": str.title,
    "g": decode_escapes,
    "q": quoted,
    "b": quoted,
    "Q": unquoted,
    "t": lambda _: NAME,
    "D": lambda _: UNKNOWN,
    "#": lambda _: UNKNOWN,
}
_SORTING = frozenset("oOni-")


def with_flags_applied(
    expander: Expander,
    node: Parameter,
    variable: Variable,
    flags: dict[str, list[str]],
    *,
    may_split: bool,
    splits_words: bool,
) -> Variable:
    """Returns the variable after the flags have joined, split, edited, sorted and padded it, in that order.

    `flags` maps each letter to its arguments. `may_split` says that the expansion stands where it can give
    several words, and `splits_words` that it is split at `IFS`.
    """
    expander.shell.analysis.spend(
        len(flags) * (1 + sum(len(value) // 100 + 1 for value in variable.at(None)))
    )
    joiner = joiner_in(expander, flags)
    separator = _flag_argument(expander, flags, "s", {"f": "\n", "0": "\0"}) if may_split else None
    if joiner is not None:
        variable = scalar(*arrays.joined(variable, joiner))
    if separator is not None:
        # With `@`, every item is split on its own.
        between = separator if "@" in flags else expander.separators()[:1]
        texts = (
            arrays.joined(variable, between) if variable.ordered or "@" not in flags else variable.at(None)
        )
        pieces = _split_at(texts, separator, "@" in flags or "rcexpandparam" in expander.state.options)
        # Several possible values may each be one line of the same text.
        is_vague = not variable.ordered or (separator in "\n\0" and len(texts) > 1)
        variable = array(pieces.items, False) if is_vague else pieces
    elif splits_words:
        variable = _words_of(expander, variable)
    for letter, edit in _EDITS.items():
        if letter in flags:
            variable = map_values(variable, lambda value, edit=edit: (edit(value),))  # type: ignore[misc]
    if "%" in flags:
        variable = map_values(variable, lambda value: _as_prompt(expander, value))
    if "z" in flags or "Z" in flags:
        # The words keep their quotes, which matters only for a name that has some.
        variable = arrays.split(
            arrays.joined(variable, " "), lambda text: shell_words(text.replace("\n", " ; "))
        )
    if is_array(variable):
        variable = _rearranged(variable, flags)
    if "e" in flags:
        variable = map_values(variable, lambda value: _expanded_again(expander, node, value))
    if "l" in flags or "r" in flags:
        fill = "".join(flags.get("l", [])[1:] + flags.get("r", [])[1:])
        variable = map_values(
            variable if variable.items else scalar(""), lambda value: (_padded(value + fill),)
        )
    return variable


def joiner_in(expander: Expander, flags: dict[str, list[str]]) -> str | None:
    """Returns the text with which the flag `j` or `F` joins items, or None if neither is given."""
    return _flag_argument(expander, flags, "j", {"F": "\n"})


def words_in(expander: Expander, values: Values) -> Variable:
    """Returns the words of the values, split at the characters of `IFS`."""
    separators = expander.separators()
    table = str.maketrans(separators, BREAK * len(separators))
    return arrays.split(values, lambda value: [word for word in value.translate(table).split(BREAK) if word])


def _words_of(expander: Expander, variable: Variable) -> Variable:
    """Returns the words of all of a variable's items, split at the characters of `IFS`."""
    if is_array(variable) and not variable.ordered:
        return array(words_in(expander, variable.at(None)).items, False)
    separators = expander.separators()
    if not separators:
        return variable
    return words_in(expander, arrays.joined(variable, separators[0]))


def _flag_argument(
    expander: Expander, flags: dict[str, list[str]], letter: str, shorthands: dict[str, str]
) -> str | None:
    """Returns the argument of the flag `letter`, or else the text of a shorthand for it, or None.

    With the flag `p`, the argument may name a variable or hold escapes.
    """
    if not flags.get(letter):
        return next((text for shorthand, text in shorthands.items() if shorthand in flags), None)
    text = flags[letter][-1]
    if "p" not in flags:
        return text
    if text.startswith("$"):
        values = expander.state.variable(text[1:]).at(None)
        return values[0] if len(values) == 1 else UNKNOWN
    return decode_escapes(text)


def _split_at(values: Values, separator: str, keeps_empty: bool) -> Variable:
    """Returns the pieces of the values between separators. An empty separator gives the characters."""
    if not is_known(separator):
        return array(((UNKNOWN,),), False)

    def cut(value: str) -> list[str]:
        pieces = value.split(separator) if separator else list(value)
        last = len(pieces) - 1
        # An empty piece at either end counts as an item. zsh drops those between two separators.
        return [piece for place, piece in enumerate(pieces) if piece or keeps_empty or place in (0, last)]

    return arrays.split(values, cut)


def _rearranged(variable: Variable, flags: dict[str, list[str]]) -> Variable:
    """Returns an array after the flags that drop repeated items (`u`), reverse it (`Oa`) or sort it."""
    items, ordered = variable.items, variable.ordered
    if "u" in flags:
        ordered = ordered and all(len(item) == 1 and is_known(item[0]) for item in items)
        items = tuple(dict.fromkeys(items))
    if "a" in flags:
        return array(items[::-1] if "O" in flags else items, ordered)
    # The order of a sort depends on the locale.
    return array(items, ordered and (_SORTING.isdisjoint(flags) or len(items) <= 1))


def _as_prompt(expander: Expander, value: str) -> Values:
    """Returns a value with its prompt escapes expanded, which mostly makes it unknown.

    `%x` and `%N` are followed, since scripts find their own path with `${(%):-%x}`.
    """
    if value in ("%x", "%N"):
        return expander.state.variable("BASH_SOURCE").at(0)
    return (UNKNOWN if "%" in value else value,)


def _expanded_again(expander: Expander, node: Parameter, value: str) -> Values:
    """Returns a value expanded once more, for the flag `e`. Unknown text is recorded as hidden code."""
    analysis = expander.shell.analysis
    if has_anything(value):
        reason = "runs what a variable holds"
        analysis.record(changes.PredictedChange(changes.HIDDEN_CODE, None, "zsh", node.span, reason=reason))
        return (UNKNOWN,)
    return expander.expanded_again(value, node.span)


def _padded(text: str) -> str:
    """Returns what may be left of text that is cut or filled to a width."""
    return UNKNOWN if re.search(r"/|\.\.", text) or BELOW in text or has_anything(text) else NAME
