"""The lines that the diff pane shows. One thread adds them while others read them."""

from __future__ import annotations

import marshal
import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Container
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import NamedTuple

from textual.cache import LRUCache

# The kinds of line. Those of a file's content are their signs.
KEPT = " "
REMOVED = "-"
ADDED = "+"
PROSE = "prose"
TITLE = "title"
REMARK = "remark"
GAP = "gap"

# A longer line is stored as several, so that the work to draw one has a bound.
PIECE_LENGTH = 1000

_PAGE_LINES = 256
_CACHED_PAGES = 16
_BYTES_IN_MEMORY = 4 * 1024 * 1024


class PaneLine(NamedTuple):
    """A line is raw text, without its line feed. A number is 0 where the line has none."""

    kind: str
    text: str
    old_number: int = 0
    new_number: int = 0
    block: int | None = None
    # It is a later piece of a long line.
    continues: bool = False


class FileSection:
    """A section is the lines about one file, from its title on."""

    def __init__(self, paths: tuple[str, ...], start: int) -> None:
        # The file's path, and after it the one that it was renamed from.
        self.paths = paths
        self.start = start
        self.block_count = 0
        # Its blocks cannot be marked one by one.
        self.is_indivisible = False
        # More changed than its blocks show, such as its mode.
        self.has_remarks = False
        self.is_complete = False


class Stop(NamedTuple):
    """A stop is what the cursor covers: a file's title, a hunk, or one block of a split hunk."""

    start: int
    end: int


class BlockExtent(NamedTuple):
    """A block extent says where a run of changed lines is.

    Its removed lines begin at `start`, and its added ones at `middle`.
    """

    start: int
    middle: int
    end: int


class DiffDocument:
    """A diff document holds the pane's lines in compressed pages, which move to a nameless file once they are
    many.
    """

    def __init__(self) -> None:
        self.sections: list[FileSection] = []
        self.is_complete = False
        self._length = 0
        # Where each title and each hunk starts. Both are called parts.
        self._parts = array("L")
        self._block_starts = array("L")
        self._block_middles = array("L")
        self._block_ends = array("L")
        self._last_block: int | None = None
        self._last_page: list[PaneLine] = []
        self._page_offsets = array("Q", [0])
        self._pages: LRUCache[int, list[PaneLine]] = LRUCache(_CACHED_PAGES)
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._lock = Lock()

    def __del__(self) -> None:
        # Only now is it sure that no cancelled thread still uses the file.
        self._file.close()

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> PaneLine:
        page, place = divmod(index, _PAGE_LINES)
        with self._lock:
            stored_pages = len(self._page_offsets) - 1
            if page >= stored_pages:
                return self._last_page[index - stored_pages * _PAGE_LINES]
            lines = self._pages.get(page)
            if lines is None:
                lines = self._pages[page] = self._read_page(page)
            return lines[place]

    def add(self, line: PaneLine, starts_part: bool = False) -> None:
        """Adds the line, in pieces if it is long."""
        start = self._length
        if len(line.text) <= PIECE_LENGTH:
            self._append(line)
        else:
            for at in range(0, len(line.text), PIECE_LENGTH):
                self._append(line._replace(text=line.text[at : at + PIECE_LENGTH], continues=at > 0))
        if starts_part:
            self._parts.append(start)
            self._last_block = None
        if line.block is not None:
            self._extend_block(line, start)

    def add_section(self, paths: tuple[str, ...], title: str) -> FileSection:
        """Starts the lines about one more file."""
        section = FileSection(paths, self._length)
        self.sections.append(section)
        self.add(PaneLine(TITLE, title), starts_part=True)
        return section

    def section_at(self, index: int) -> FileSection | None:
        """Returns the section of that line, or None for a line of the heading."""
        after = bisect_right(self.sections, index, key=lambda section: section.start)
        return self.sections[after - 1] if after else None

    def part_at(self, index: int) -> Stop | None:
        """Returns the title or the hunk of that line, or None for a line of the heading."""
        after = bisect_right(self._parts, index)
        if not after:
            return None
        return Stop(self._parts[after - 1], self._parts[after] if after < len(self._parts) else self._length)

    def block_at(self, index: int) -> BlockExtent | None:
        """Returns the block of that line, if it is in one."""
        at = bisect_right(self._block_starts, index) - 1
        if at < 0 or index >= self._block_ends[at]:
            return None
        return BlockExtent(self._block_starts[at], self._block_middles[at], self._block_ends[at])

    def blocks_in(self, stop: Stop) -> range:
        """Returns the numbers that the stop's blocks have in their file."""
        places = self._indexes_of_blocks(stop)
        if not places:
            return range(0)
        first = self[self._block_starts[places[0]]].block or 0
        return range(first, first + len(places))

    def stop_at(self, index: int, split_hunks: Container[int]) -> Stop | None:
        """Returns the stop of that line. A split hunk is cut where each block but the first begins."""
        part = self.part_at(index)
        if part is None or part.start not in split_hunks:
            return part
        cuts = self._indexes_of_blocks(part)[1:]
        after = bisect_right(self._block_starts, index, cuts.start, cuts.stop)
        start = self._block_starts[after - 1] if after > cuts.start else part.start
        return Stop(start, self._block_starts[after] if after < cuts.stop else part.end)

    def _indexes_of_blocks(self, stop: Stop) -> range:
        """Returns the indexes, among all of the document's blocks, of those that start within the stop."""
        return range(bisect_left(self._block_starts, stop.start), bisect_left(self._block_starts, stop.end))

    def _extend_block(self, line: PaneLine, start: int) -> None:
        """Records that the line just added at `start` begins a block, or belongs to the last one."""
        if line.block != self._last_block:
            self._last_block = line.block
            self._block_middles.append(start)
            self._block_ends.append(start)
            # This comes last, since readers find a block by its start.
            self._block_starts.append(start)
        if line.kind != ADDED and self._block_middles[-1] == start:
            self._block_middles[-1] = self._length
        self._block_ends[-1] = self._length

    def _append(self, line: PaneLine) -> None:
        """Adds one line to the last page, and writes that page out compressed once it is full."""
        self._last_page.append(line)
        self._length += 1
        if len(self._last_page) == _PAGE_LINES:
            packed = zlib.compress(marshal.dumps(list(map(tuple, self._last_page))), 1)
            with self._lock:
                self._file.seek(self._page_offsets[-1])
                self._file.write(packed)
                # A full disk must fail here, and not in a later read.
                self._file.flush()
                self._page_offsets.append(self._page_offsets[-1] + len(packed))
                self._last_page = []

    def _read_page(self, page: int) -> list[PaneLine]:
        start, end = self._page_offsets[page : page + 2]
        self._file.seek(start)
        return list(map(PaneLine._make, marshal.loads(zlib.decompress(self._file.read(end - start)))))
