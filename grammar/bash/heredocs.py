"""Reads the bodies of here-documents, which start on the line after their redirects."""

from __future__ import annotations

from grammar.bash.nodes import DoubleQuoted, HereDocument, Literal, Part, Quoted, Word
from grammar.bash.tokens import TokenReader
from grammar.errors import ParseError


def announce(reader: TokenReader, *, strip_tabs: bool) -> HereDocument:
    """Reads the delimiter after `<<`, and returns its here-document, whose body is read at the line's end."""
    word = reader.read_word()
    if not word.parts:
        raise reader.missing_word()
    quoted = any(isinstance(part, Quoted | DoubleQuoted) for part in word.parts)
    document = HereDocument(word.span, _unquoted(word.parts), quoted, Word(word.span, []))
    reader.documents.append((document, strip_tabs, reader.depth))
    return document


def read_bodies(reader: TokenReader) -> None:
    """Reads the body of each here-document that was announced on the line which has just ended."""
    waiting, reader.documents = reader.documents, []
    depth_here = reader.depth
    for document, strip_tabs, depth in waiting:
        reader.depth = depth
        _read_body(reader, document, strip_tabs)
    reader.depth = depth_here


def unterminated(document: HereDocument) -> ParseError:
    """Returns the error for a here-document that no line ends.

    Bash would warn and make do with the text that it has, which is never what was meant.
    """
    return document.span[0].error(f"no line `{document.delimiter}` ends this here-document", document.span[1])


def _read_body(reader: TokenReader, document: HereDocument, strip_tabs: bool) -> None:
    """Reads a here-document's lines up to its delimiter, and sets its `body`.

    Unless the delimiter is quoted, the expansions in it are parsed. `strip_tabs` is for `<<-`.
    """
    start = reader.position
    end, reader.position = _find_delimiter(reader, document, strip_tabs)
    text = reader.text[start:end]
    span = reader.source, start, end
    joins_lines = not document.quoted and "\\\n" in text
    expands = not document.quoted and ("$" in text or "`" in text or "\\" in text)
    if not (strip_tabs or expands):
        document.body = Word(span, [Quoted(span, text)] if text else [])
        return
    body = reader.source.piece(start, end)
    if joins_lines:
        body = body.without(r"\\\\|(\\\n)")
    if strip_tabs:
        body = body.without(r"(?m)^(\t+)")
    plain: list[Part] = [Quoted(span, body.text)] if body.text else []
    document.body = Word(span, reader.read_late(body) if expands else plain)


def _find_delimiter(reader: TokenReader, document: HereDocument, strip_tabs: bool) -> tuple[int, int]:
    """Returns the position where a here-document's body ends, and the one where the commands go on.

    Raises a ParseError if no line ends it.
    """
    text, delimiter = reader.text, document.delimiter
    start = reader.position
    # Lines that do not hold the delimiter can be skipped, unless a continuation may have split it.
    joins_lines = not document.quoted and reader.continued
    while start < len(text):
        if not joins_lines:
            found = text.find(delimiter, start)
            if found < 0:
                break
            start = text.rfind("\n", start, found) + 1 or start
        end = _line_end(text, start, joins_lines)
        written = text[start:end].replace("\\\n", "")
        line = written.lstrip("\t") if strip_tabs else written
        if delimiter in (line, written):
            return start, min(end + 1, len(text))
        may_end_early = reader.in_substitution and not reader.is_zsh
        if may_end_early and line.startswith(delimiter) and ")" in line[len(delimiter) :]:
            # Bash ends the body at any such line, with a warning. Only `EOF)` can be meant that way.
            if line[len(delimiter)] != ")" or len(written) != end - start or not delimiter:
                message = f"bash would end the here-document at this line, since it starts with `{delimiter}`"
                raise reader.source.error(message, start)
            return start, end - len(line) + len(delimiter)
        start = end + 1
    raise unterminated(document)


def _line_end(text: str, start: int, joins_lines: bool) -> int:
    """Returns where the line at `start` ends. With `joins_lines`, a backslash at its end continues it."""
    while True:
        end = text.find("\n", start)
        if end < 0:
            return len(text)
        if not joins_lines or (end - start - len(text[start:end].rstrip("\\"))) % 2 == 0:
            return end
        start = end + 1


def _unquoted(parts: list[Part]) -> str:
    """Returns the text of a here-document's delimiter without its quotes. Nothing in it is expanded."""
    pieces = []
    for part in parts:
        if isinstance(part, Literal | Quoted):
            pieces.append(part.text)
        elif isinstance(part, DoubleQuoted):
            pieces.append(_unquoted(part.parts))
        else:
            spelling = part.spelling.replace("\\\n", "")
            # Bash rewrites such text before it compares lines with it, and each version in its own way.
            if any(mark in spelling for mark in ("$(", "<(", ">(", "'", '"', "\\")):
                raise part.span[0].error("this is too unusual to end a here-document", part.span[1])
            pieces.append(spelling)
    return "".join(pieces)
