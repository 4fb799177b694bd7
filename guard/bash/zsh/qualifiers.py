"""Follows zsh's glob qualifiers. Most narrow the matches. Others add dot files, rewrite names or run code."""

from __future__ import annotations

import re

from guard.analysis import tables
from guard.analysis.fixpoint import repeat
from guard.analysis.state import ShellState, join
from guard.analysis.values import ANYTHING, BREAK, EVERY, NAME, STAR, UNKNOWN, Values, concatenate, union
from guard.analysis.variables import UNSET, scalar
from guard.bash.shells import parse_code
from guard.bash.zsh.modifiers import modified

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.expansion import Expander

_VAGUE = "".join((*ANYTHING, NAME))
_DELIMITED = r"(?:\[[^]]*\]|\{[^}]*\}|<[^>]*>|(?P<mark>[^[{<]).*?(?P=mark))"
_QUALIFIER = re.compile(
    rf"(?:[amc][Mwhmsd]?|L[kKmMgGtTpP]?|[ldugY])[-+]?[0-9{_VAGUE}]+|f[-+=]?[0-7?]+"
    rf"|(?P<letter>[oO]?e|[Pfug])(?P<delimited>{_DELIMITED})|[oO]?\+(?P<function>\w+)|[oO][nLlamcdN]|%[bc]?"
    rf"|\[[^]]+\]|(?P<modifiers>:.*)|(?P<flag>[-^,/F.@=p*rwxAIERWXsStUGMTNDn{_VAGUE}])",
    re.DOTALL,
)


def are_qualifiers(text: str) -> bool:
    """Tells whether the text between a glob's last parentheses consists of nothing but qualifiers."""
    position = 0
    while qualifier := _QUALIFIER.match(text, position):
        position = qualifier.end()
    return position == len(text)


def qualified(expander: Expander, patterns: Values, text: str) -> tuple[Values, bool]:
    """Returns the names that the patterns yield with these qualifiers, and whether there may be none."""
    qualifiers = list(_QUALIFIER.finditer(text))
    flags = "".join(qualifier["flag"] or "" for qualifier in qualifiers)
    if "D" in flags:
        patterns = tuple(pattern.replace(STAR, EVERY) for pattern in patterns)
    extra_words = []
    for qualifier in qualifiers:
        if qualifier["letter"] == "P":
            extra_words.append(qualifier["delimited"][1:-1] + BREAK)
        elif qualifier["function"] or (qualifier["letter"] or "").endswith("e"):
            patterns = _after_code(expander, patterns, qualifier["function"] or qualifier["delimited"][1:-1])
        elif qualifier["modifiers"]:
            patterns = union(name for each in patterns for name in modified(expander, each, qualifier[0]))
    if "M" in flags or "T" in flags or "markdirs" in expander.state.options:
        patterns = concatenate(patterns, ("", "/"))
    if any(mark in flags for mark in ANYTHING):
        expander.shell.analysis.opaque.setdefault("a glob qualifier", expander.span)
        patterns = (UNKNOWN,)
    return concatenate(("".join(extra_words),), patterns), "N" in flags


def _after_code(expander: Expander, patterns: Values, code: str) -> Values:
    """Follows the code that a glob qualifier runs for each match, and returns the names that may result.

    The code has the name in `REPLY`, and may put others there or in `reply`.
    """
    shell, outer = expander.shell, expander.state
    body = parse_code(shell.analysis, code, expander.span, "a glob qualifier", is_zsh=True)
    names = list(patterns)

    def go_round(state: ShellState) -> ShellState | None:
        start = state.with_variable("REPLY", scalar(*patterns)).with_variable("reply", UNSET)
        ended = join(*shell.run_block(body, start))
        for name in ("REPLY", "reply") if ended else ():
            variable = tables.get((ended or start).variables, name) or UNSET
            names.extend(value for item in variable.items for value in item if value)
        return ended

    expander.state = repeat(outer, go_round)
    return union(names)
