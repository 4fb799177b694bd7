"""Reads zsh's glob qualifiers, as in `*.log(N.om[1])`."""

from __future__ import annotations

import re

from grammar.bash.nodes import Literal, Part, PatternGroup, Word
from grammar.bash.words import WordReader

_QUALIFIER = (
    r"[oO][nLlamcdN]|(?:[amc][Mwhmsd]?|L[kKmMgGtTpP]?|[ldugfY])[-+]?[0-9]+|[ug]:[-\w]+:|%[bc]?"
    r"|\[-?[0-9]+(?:,-?[0-9]+)?\]|[-^,/F.@=p*rwxAIERWXsStUGMTNDn]"
)
_HARMLESS = rf"\(((?:#q)?(?>{_QUALIFIER})*(?::[aAehlPqQrtu][0-9]*)*)(?<!\()\)(?![^ \t\n|&;)<>])"
_RUNS_CODE = rf"(?s)(?:#q)?(?>{_QUALIFIER})*[oO]?(?:\+\w|e(?:[{{[<(]|([^\w|]).*\1))"


def read_qualifiers(reader: WordReader, parts: list[Part]) -> list[Part]:
    """Reads zsh's glob qualifiers, if the `(` at the cursor opens harmless ones that end the word.

    `parts` are the word so far. Returns a list with their one node, or an empty list if there are none.
    """
    start = reader.position
    match = re.compile(_HARMLESS).match(reader.text, start)
    if match is None:
        return []
    is_glob = any(type(part) is Literal and re.search(r"[*?[]", part.text) for part in parts)
    # After a plain name, letters alone are more likely a slip, as in `echo file(s)`.
    if not is_glob and not re.search(r"[N./@:#]", match[1]):
        return []
    reader.position = match.end()
    span = reader.source, start + 1, reader.position - 1
    return [PatternGroup(reader.span_from(start), "", Word(span, [Literal(span, match[1])]))]


def refuse_code(group: PatternGroup) -> None:
    """Raises a ParseError if zsh would take an extended glob for a qualifier that runs code.

    To bash `*(e:'rm x':)` is only a pattern, but zsh runs the command in it.
    """
    if re.match(_RUNS_CODE, group.pattern.spelling.replace("\\\n", "")):
        raise group.span[0].error("in zsh this glob qualifier runs code", group.span[1])
