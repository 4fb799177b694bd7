"""Reads the latest rows of a transcript, which may be huge and is still being written."""

from __future__ import annotations

import json
import os
import re
import time
from typing import TYPE_CHECKING

from tracker.hosts.transcript_fields import text_at

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from tracker.hosts.transcript import Row

MAX_TAIL_BYTES = 32 * 1024 * 1024
_BLOCK_BYTES = 256 * 1024
# Hosts write their times in UTC, so the order of the texts is the order of the times.
_TIME_TO_THE_SECOND = re.compile(rb'"timestamp": ?"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)')


def latest_rows(path: str, marks: Iterable[str], since: int = 0) -> Iterator[Row]:
    """Yields the rows that hold one of `marks`, newest first, back to about the time `since` in nanoseconds.

    Some older rows may come too. A file that is missing has no rows, and a damaged line is left out.
    """
    wanted = [mark.encode(errors="replace") for mark in marks]
    oldest = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since // 10**9)).encode()
    for block in _blocks_from_end(path):
        if present := [mark for mark in wanted if mark in block]:
            lines = (line for line in reversed(block.split(b"\n")) if any(mark in line for mark in present))
            yield from filter(None, map(_parsed, lines))
        if _is_all_older(block, oldest):
            return


def time_of(row: Row) -> int:
    """Returns the row's `timestamp` in nanoseconds since the epoch, or 0 if it has none."""
    from datetime import datetime

    try:
        seconds = datetime.fromisoformat(text_at(row, "timestamp")).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0
    return round(seconds * 1000) * 10**6


def _blocks_from_end(path: str) -> Iterator[bytes]:
    """Yields the tail of the file in blocks of whole lines, the last block first."""
    # Opening a pipe would wait for a writer.
    if not os.path.isfile(path):
        return
    try:
        with open(path, "rb") as file:
            end = file.seek(0, os.SEEK_END)
            limit = max(0, end - MAX_TAIL_BYTES)
            size = _BLOCK_BYTES
            while end > limit:
                start = file.seek(max(limit, end - size))
                block = file.read(end - start)
                # The first line may have begun further up, and then belongs to the next block.
                lines = block if start == 0 else block.partition(b"\n")[2]
                if lines:
                    yield lines
                    end, size = end - len(lines), _BLOCK_BYTES
                elif start == limit:
                    return
                else:
                    size *= 4  # One line is longer than the block.
    except OSError:
        return


def _is_all_older(block: bytes, oldest: bytes) -> bool:
    """Tells whether a block has at least two timestamps and all are before `oldest`, so the search can stop.

    One old row is not enough, since hosts write some rows late.
    """
    old_rows = 0
    for found in _TIME_TO_THE_SECOND.finditer(block):
        if found[1] >= oldest:
            return False
        old_rows += 1
    return old_rows > 1


def _parsed(line: bytes) -> Row | None:
    try:
        row = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None
