"""Reads the bodies of here-documents, which start on the line after their redirects."""

from __future__ import annotations

import re

from grammar.bash.nodes import DoubleQuoted, HereDocument, Literal, Part, Quoted, Word
from grammar.bash.words import WordReader
from grammar.source import Source


def announce(delimiter: Word) -> HereDocument:
    """A here-document whose body is yet to be read."""
    quoted = any(isinstance(part, Quoted | DoubleQuoted) for part in delimiter.parts)
    return HereDocument(delimiter.span, _unquoted(delimiter.parts), quoted, Word(delimiter.span, []))


def read_body(reader: WordReader, document: HereDocument, *, strip_tabs: bool, in_substitution: bool) -> None:
    start = reader.position
    end, reader.position = _find_delimiter(reader.text, start, document, strip_tabs, in_substitution)
    if end < 0:
        # Bash would warn and take the rest of the text as the body, which is never what was meant.
        raise reader.source.error(f"no line `{document.delimiter}` ends this here-document", document.span[1])
    text = reader.text[start:end]
    removed: list[int] = []
    if strip_tabs:
        for tabs in re.finditer(r"(?m)^\t+", text):
            removed += [tabs.start() - len(removed)] * len(tabs[0])
        text = re.sub(r"(?m)^\t+", "", text)
    span = reader.source, start, end
    parts: list[Part] = [Quoted(span, text)] if text else []
    if not document.quoted and ("$" in text or "`" in text or "\\" in text):
        parts = reader.read_late(Source(text, reader.source, start, tuple(removed)))
    document.body = Word(span, parts)


def _find_delimiter(
    text: str, start: int, document: HereDocument, strip_tabs: bool, in_substitution: bool
) -> tuple[int, int]:
    """Where the body ends, and where the commands go on."""
    delimiter = document.delimiter
    line_start = start
    while line_start < len(text):
        found = text.find(delimiter, line_start)
        if found < 0:
            break
        line_start = text.rfind("\n", line_start, found) + 1 or line_start
        if strip_tabs and not delimiter:
            while text.startswith("\t", found):
                found += 1
        indent, after = text[line_start:found], found + len(delimiter)
        starts_line = not (indent.strip("\t") if strip_tabs else indent)
        if starts_line and (document.quoted or not _is_continued(text, start, line_start)):
            if after == len(text) or text[after] == "\n":
                return line_start, min(after + 1, len(text))
            if in_substitution and delimiter and text[after] == ")":
                return line_start, after
        line_start = text.find("\n", found) + 1 or len(text)
    return -1, len(text)


def _is_continued(text: str, start: int, line_start: int) -> bool:
    position = line_start - 2
    while position >= start and text[position] == "\\":
        position -= 1
    return (line_start - position) % 2 == 1


def _unquoted(parts: list[Part]) -> str:
    return "".join(
        part.text
        if isinstance(part, Literal | Quoted)
        else _unquoted(part.parts)
        if isinstance(part, DoubleQuoted)
        else part.spelling
        for part in parts
    )
