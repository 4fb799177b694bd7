"""Expands braces, as in `file.{c,h}` and `{1..5}`."""

from __future__ import annotations

from grammar.bash.nodes import BraceList, BraceRange, Literal, Parameter, Part
from guard.analysis.values import BREAK, NAME, Values, concatenate
from guard.bash.expansion import ARGUMENT, Expander

_MAX_RANGE = 64


def expand_braces(expander: Expander, parts: list[Part]) -> Values:
    """Returns the possible values of a word with braces. Each holds all the fields, with BREAK between."""
    words = [expander.parts(word, ARGUMENT) for word in _words_without_braces(expander, parts)]
    values: Values = (BREAK.join(word[0] for word in words),)
    if any(len(word) > 1 for word in words):
        values = ("",)
        for word in words:
            values = concatenate(concatenate(values, word), (BREAK,))
    return values


def _words_without_braces(expander: Expander, parts: list[Part]) -> list[list[Part]]:
    """Returns the words that the braces among `parts` multiply out to, each as a list of parts."""
    words: list[list[Part]] = [[]]
    for part in parts:
        endings: list[list[Part]] = [[part]]
        if isinstance(part, BraceList):
            endings = [
                word
                for alternative in part.alternatives
                for word in _words_without_braces(expander, alternative.parts)
            ]
        elif isinstance(part, BraceRange):
            endings = [[Literal(part.span, text)] for text in _range_items(expander, part)]
        expander.shell.analysis.spend(len(words) * len(endings) * (2 + len(words[0]) // 8))
        words = [
            _glued(word, ending, extends_name=not expander.is_zsh) for word in words for ending in endings
        ]
    return words


def _glued(left: list[Part], right: list[Part], *, extends_name: bool) -> list[Part]:
    """Joins two lists of a word's parts, and merges the two parts that meet where they read as one.

    Braces expand first, so `{~,.}/x` has a tilde prefix and, in bash (`extends_name`), `$a{1,2}` names `$a1`.
    """
    if not left or not right or not isinstance(first := right[0], Literal):
        return left + right
    last = left[-1]
    if isinstance(last, Literal):
        return [*left[:-1], Literal(last.span, last.text + first.text), *right[1:]]
    if (
        extends_name
        and isinstance(last, Parameter)
        and not last.spelling.endswith("}")
        and last.name.isidentifier()
    ):
        size = next(
            (i for i, char in enumerate(first.text) if not f"_{char}".isidentifier()), len(first.text)
        )
        name = Parameter(last.span, last.name + first.text[:size])
        return [*left[:-1], name, Literal(first.span, first.text[size:]), *right[1:]]
    return left + right


def _range_items(expander: Expander, part: BraceRange) -> list[str]:
    """Returns the numbers or letters of a range such as `{01..10..2}`.

    A long one becomes one unknown name.
    """
    letters = part.first.isalpha()
    first, last = (ord(end) if letters else int(end) for end in (part.first, part.last))
    step = abs(int(part.step or 1)) or 1
    if abs(last - first) // step >= _MAX_RANGE:
        expander.plural = True
        return [NAME]
    numbers = range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
    if letters:
        return [chr(number) for number in numbers]
    padded = any(len(end) > 1 and end.lstrip("-").startswith("0") for end in (part.first, part.last))
    return [str(number).zfill(max(len(part.first), len(part.last)) if padded else 0) for number in numbers]
