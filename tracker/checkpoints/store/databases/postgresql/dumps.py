"""Reads pg_dump's plain text with flat memory: to store it, to count its rows, and to compare it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from hashlib import sha256

# A table's schema and name, in the database's encoding.
TableKey = tuple[bytes, bytes]

LOCALE_NOTE = b"-- Locale: "
NAME = rb'(?:"(?:[^"]|"")*"|[^\s".;]+)'
_COPY = re.compile(rb"COPY (%s)\.(%s)" % (NAME, NAME))
# A pattern finds this sooner than `bytes.find` does.
_END_OF_ROWS = re.compile(rb"\n\\\.")
_QUOTE = re.compile(rb"""['"]|\$(?:[A-Za-z_]\w*)?\$""")
_ABOUT_PUBLIC = re.compile(rb"(?:CREATE|ALTER|COMMENT ON|(?:GRANT|REVOKE) [A-Z, ]+ ON) SCHEMA public[ ;]")
# PostgreSQL prints `x IN ('a', 'b')` on a varchar in one way at first, and in another once it is restored.
_ARRAY_CAST_AS_A_WHOLE = re.compile(
    rb"\(ARRAY\[((?:'(?:[^']|'')*'::character varying(?:, )?)+)\]\)::text\[\]"
)
_ARRAY_ITEM = re.compile(rb"'(?:[^']|'')*'::character varying")


class PieceKind(Enum):
    """This is the kind of one piece of a dump."""

    # A comment or an empty line.
    NOTE = auto()
    # A line for psql itself, which starts with a backslash.
    COMMAND = auto()
    STATEMENT = auto()
    # The statement that a table's rows follow.
    COPY = auto()
    # Some of those rows. A piece may end in the middle of one.
    ROWS = auto()
    END_OF_ROWS = auto()


DumpPiece = tuple[PieceKind, bytes]


def pieces_of(blocks: Iterable[bytes]) -> Iterator[DumpPiece]:
    """Splits pg_dump's output into pieces, each with its kind.

    A function's body or a name may hold any line, so quotes are followed.
    """
    reader = _DumpReader(blocks)
    while line := reader.line():
        if line.startswith(b"--") or line.isspace():
            yield PieceKind.NOTE, line
        elif line.startswith(b"\\"):
            yield PieceKind.COMMAND, line
        elif line.startswith(b"COPY "):
            yield PieceKind.COPY, _statement(line, reader)
            for rows in reader.rows():
                yield PieceKind.ROWS, rows
            yield PieceKind.END_OF_ROWS, reader.line()
        else:
            yield PieceKind.STATEMENT, _statement(line, reader)


def settled(pieces: Iterable[DumpPiece], locale: str, public_schema: bytes) -> Iterator[DumpPiece]:
    """Yields a dump as it is stored: without what differs between two runs, and with a note of the locale and
    our own statements for `public`.
    """
    yield PieceKind.NOTE, LOCALE_NOTE + locale.encode() + b"\n"
    for kind, text in pieces:
        if kind is PieceKind.NOTE:
            continue
        if kind is PieceKind.COMMAND and text.startswith((b"\\restrict", b"\\unrestrict")):
            continue
        if kind is PieceKind.STATEMENT and _ABOUT_PUBLIC.match(text):
            continue
        yield kind, text
        if kind is PieceKind.COMMAND and text.startswith(b"\\connect"):
            yield from pieces_of([public_schema])
            public_schema = b""


def counted(pieces: Iterable[DumpPiece], counts: Counter[TableKey]) -> Iterator[bytes]:
    """Yields the text of the pieces, and adds each table's rows to `counts` on the way."""
    table = (b"", b"")
    for kind, text in pieces:
        if kind is PieceKind.ROWS:
            # This leaps from one line's end to the next, where `count` would look at each byte.
            counts[table] += len(text) - len(text.replace(b"\n", b""))
        elif kind is PieceKind.COPY and (found := _COPY.match(text)):
            table = _unquoted(found[1]), _unquoted(found[2])
        yield text


def fingerprint(pieces: Iterable[DumpPiece]) -> bytes:
    """Returns a digest of a dump that ignores the order of a table's rows.

    It can be compared within one process only.
    """
    digest = sha256()
    # The sum of the rows' hashes is the same in any order.
    total = 0
    unfinished: list[bytes] = []
    for kind, text in pieces:
        if kind is PieceKind.ROWS:
            *rows, rest = text.split(b"\n")
            if rows:
                rows[0] = b"".join([*unfinished, rows[0]])
                unfinished = []
            unfinished.append(rest)
            total += sum(map(hash, rows))
        elif kind is PieceKind.END_OF_ROWS:
            digest.update(b"%d\n" % total)
            total = 0
        else:
            digest.update(_ARRAY_CAST_AS_A_WHOLE.sub(_cast_by_item, text))
    return digest.digest()


def _cast_by_item(array: re.Match[bytes]) -> bytes:
    """Returns an array that is cast to text as a whole, rewritten with a cast on each item, as PostgreSQL
    prints it after a restore.
    """
    return b"ARRAY[%s]" % _ARRAY_ITEM.sub(rb"(\g<0>)::text", array[1])


def _unquoted(name: bytes) -> bytes:
    """Returns a PostgreSQL name without its double quotes."""
    return name[1:-1].replace(b'""', b'"') if name.startswith(b'"') else name


def _statement(line: bytes, reader: _DumpReader) -> bytes:
    """Returns the statement that starts with `line`.

    It reads on, up to the first line that ends in a semicolon outside quotes.
    """
    lines, quote = [], b""
    while line:
        lines.append(line)
        quote = _quote_left_open(line, quote)
        if not quote and line.rstrip().endswith(b";"):
            break
        line = reader.line()
    return b"".join(lines)


def _quote_left_open(line: bytes, quote: bytes) -> bytes:
    """Returns the quote that is open at the end of a line of SQL, or nothing.

    `quote` is the one that was open at its start.

    pg_dump doubles a quote within quotes, which reads the same as an end and a new start.
    """
    position = 0
    while True:
        if quote:
            end = line.find(quote, position)
            if end < 0:
                return quote
            position = end + len(quote)
        opening = _QUOTE.search(line, position)
        if opening is None:
            return b""
        quote, position = opening[0], opening.end()


class _DumpReader:
    """Reads statements by the line, and rows by the block, since rows are nearly all of a large dump."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = iter(blocks)
        self._block = b""
        self._position = 0

    def line(self) -> bytes:
        """Returns the next line with its end, or nothing at the end of the dump."""
        parts = []
        while self._has_more():
            end = self._block.find(b"\n", self._position) + 1
            parts.append(self._take(end or len(self._block)))
            if end:
                break
        return b"".join(parts)

    def rows(self) -> Iterator[bytes]:
        """Yields a table's rows in blocks, up to the line that ends them.

        No row starts with a backslash and a dot.
        """
        is_at_start_of_row = True
        while self._has_more():
            if len(self._block) - self._position == 1:
                self._block = self._block[-1:] + next(self._blocks, b"")
                self._position = 0
            if is_at_start_of_row and self._block.startswith(b"\\.", self._position):
                return
            found = _END_OF_ROWS.search(self._block, self._position)
            end = found.start() + 1 if found else 0
            if not end and self._block.endswith(b"\n\\"):
                end = len(self._block) - 1
            rows = self._take(end or len(self._block))
            is_at_start_of_row = rows.endswith(b"\n")
            yield rows

    def _has_more(self) -> bool:
        """Tells whether any of the dump is left, and fetches the next block if the present one is used up."""
        if self._position == len(self._block):
            self._block, self._position = next(self._blocks, b""), 0
        return bool(self._block)

    def _take(self, end: int) -> bytes:
        """Returns the present block's bytes up to `end`, and moves on to there."""
        start, self._position = self._position, end
        return self._block[start:end]
