"""Splits SQL into statements of words, with no comments."""

from __future__ import annotations

import re

from sqlparse import lexer, tokens

from guard.analysis.values import MARKS, UNKNOWN
from guard.stores.sql_batches import split_batch

# The lexer takes this for a letter, so text that is not known becomes part of a name.
_STAND_IN = "\u01c2"
_WITHOUT_MARKS = dict.fromkeys(map(ord, MARKS), _STAND_IN)
_HIDE_SIGNS = str.maketrans("@#", "\u01c0\u01c1")
_SHOW_SIGNS = str.maketrans("\u01c0\u01c1", "@#")
_GO = r"(?im)^[ \t]*go(?:[ \t]+\d+)?[ \t\r]*(?:--.*)?$"
_DELIMITER = r"(?im)^[ \t]*delimiter[ \t]+([^\s'\"]+)"
_ROUTINES = frozenset(("PROCEDURE", "TRIGGER", "FUNCTION", "EVENT"))


class SqlWord(str):
    """A word of SQL is in capitals, and `text` has it as it was typed.

    A string is `'`, and a quoted name starts with `"`, so neither passes for a keyword.
    """

    text: str


def statements_of(text: str, dialect: str) -> list[list[SqlWord]]:
    """Splits SQL text of a dialect into its statements, each as a list of words with no comments."""
    text = text.translate(_WITHOUT_MARKS)
    if dialect == "mysql":
        text = _as_standard(text)
    elif dialect == "tsql" or not re.search(r"(?i)\be'", text):
        # Elsewhere a backslash is no escape.
        text = text.replace("\\'", " '")
    batches = re.split(_GO, text)
    statements: list[list[SqlWord]] = []
    if dialect == "tsql" or len(batches) > 1:
        for batch in batches:
            statements += split_batch(_words_of(batch))
        return list(filter(None, statements))
    # A routine's body has semicolons, so MySQL's client is told of another delimiter.
    parts = [";", *re.split(_DELIMITER, text)]
    for delimiter, part in zip(parts[::2], parts[1::2], strict=True):
        for sent in [part] if delimiter == ";" else part.split(delimiter):
            statements.append([])
            for word in _words_of(sent):
                if word == ";" and (delimiter == ";" or not _starts_routine(statements[-1])):
                    statements.append([])
                else:
                    statements[-1].append(word)
    return list(filter(None, statements))


def _as_standard(text: str) -> str:
    """Returns MySQL's text with what only MySQL and its client read that way rewritten as standard SQL."""
    # What is in these comments runs, unless it is for a version that will never come.
    text = re.sub(r"(?s)/\*M?!(?!9{5})\d*(.*?)(?:\*/|\Z)", r" \1 ", text)
    text = re.sub(r"(?i)\bdefiner\s*=\s*\S+", " ", text)
    # A comment needs no blank after `#`, and needs one after `--`.
    text = re.sub(r"(?<=[\w)])--(?=[\w(])", "- -", text.replace("#", "# "))
    return re.sub(r"\\[gG](?!\S)", ";", text)


def _starts_routine(words: list[SqlWord]) -> bool:
    """Tells whether a statement makes or alters a procedure, a trigger, a function or an event."""
    return words[:1] in (["CREATE"], ["ALTER"]) and not _ROUTINES.isdisjoint(words[1:4])


def _words_of(text: str) -> list[SqlWord]:
    """Splits SQL text into words, and leaves out comments and blanks."""
    words = []
    # The lexer splits a variable or a temporary table with a short name from its sign.
    text = re.sub(r"(?<![\w'])[@#]+(?=\w)", lambda signs: signs[0].translate(_HIDE_SIGNS), text)
    for kind, lexed in lexer.tokenize(text):  # type: ignore[no-untyped-call]
        value = lexed.translate(_SHOW_SIGNS)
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


def _word(meaning: str, text: str) -> SqlWord:
    """Returns a word that compares as `meaning`, and has `text` as what was typed."""
    word = SqlWord(meaning)
    word.text = text.replace(_STAND_IN, UNKNOWN)
    return word
