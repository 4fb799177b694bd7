"""Splits SQL into statements of words, with no comments."""

from __future__ import annotations

import re

from sqlparse import lexer, tokens

from guard.analysis.values import MARKS, UNKNOWN

# The lexer takes this for a letter, so text that is not known becomes part of a name.
_STAND_IN = "\u01c2"
_WITHOUT_MARKS = dict.fromkeys(map(ord, MARKS), _STAND_IN)


class Word(str):
    """In capitals. A string is `'`, and a quoted name starts with `"`, so neither passes for a keyword."""

    text: str


def statements_of(text: str, dialect: str) -> list[list[Word]]:
    text = text.translate(_WITHOUT_MARKS)
    if dialect == "mysql":
        # MySQL runs what is in these comments, and needs no blank after the `#` that starts another.
        text = re.sub(r"/\*!\d*([^*]*)\*/", r"\1", text).replace("#", "# ")
    elif not re.search(r"(?i)\be'", text):
        # Elsewhere a backslash is no escape.
        text = text.replace("\\'", " '")
    # A routine's body has semicolons, so the client is told of another delimiter, or waits for a GO.
    text = re.sub(
        r"(?ims)^[ \t]*delimiter[ \t]+([^;\s]\S*)(.*?)(?:^[ \t]*delimiter[ \t]+;|\Z)", _undelimited, text
    )
    batches = re.split(r"(?im)^[ \t]*go[ \t]*$", text)
    statements: list[list[Word]] = []
    for batch in batches:
        statements.append([])
        for word in _words_of(batch):
            if word == ";" and not (len(batches) > 1 and _starts_routine(statements[-1])):
                statements.append([])
            else:
                statements[-1].append(word)
    return list(filter(None, statements))


def _undelimited(found: re.Match[str]) -> str:
    return found[2].replace(";", " ").replace(found[1], ";") + ";"


def _starts_routine(words: list[Word]) -> bool:
    return words[:1] in (["CREATE"], ["ALTER"]) and not {
        "PROC",
        "PROCEDURE",
        "TRIGGER",
        "FUNCTION",
    }.isdisjoint(words[1:4])


def _words_of(text: str) -> list[Word]:
    words = []
    for kind, value in lexer.tokenize(text):  # type: ignore[no-untyped-call]
        if kind in tokens.Comment or not value.strip():
            continue
        if kind in tokens.String.Single:
            words.append(_word("'", value[1:-1].replace("''", "'")))
        elif kind is tokens.Literal:
            tag = value.index("$", 1) + 1
            words.append(_word("'", value[tag:-tag]))
        elif len(value) > 1 and value[0] in '"`[':
            words.append(_word(f'"{value[1:-1].upper()}', value[1:-1]))
        else:
            # The lexer joins some keywords, such as IF EXISTS.
            words += [_word(part.upper(), part) for part in value.split()]
    return words


def _word(meaning: str, text: str) -> Word:
    word = Word(meaning)
    word.text = text.replace(_STAND_IN, UNKNOWN)
    return word
