"""Reads the end of a job's output. That takes the same time and memory however long the log is."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from tracker.jobs import store
from tracker.jobs.core import Job

MAX_LINES = 2000
MAX_BYTES = 50 * 1024
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
_CHUNK_BYTES = 256 * 1024
# In UTF-8, these bytes only continue a character.
_INSIDE_CHARACTER = bytes(range(0x80, 0xC0))
_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f]")


class Tail(NamedTuple):
    """A tail has the last `lines` of a log's `total`.

    If one line alone is too long, it `is_cut` at its start.
    """

    lines: list[str]
    total: int
    is_cut: bool


def tail_of(job: Job, max_lines: int = MAX_LINES, max_bytes: int = MAX_BYTES) -> Tail:
    """Returns the last lines of a job's log, within both limits.

    The lines hold no escape sequence, and no control character but tab.
    """
    counted = store.read(job, "lines", bytes=int, lines=int)
    try:
        with open(job.log, "rb") as log:
            size = log.seek(0, os.SEEK_END)
            breaks = _line_breaks_in(log, size, counted)
            # Two more bytes hold the line breaks around a text of the greatest length.
            start = log.seek(max(size - max_bytes - 2, 0))
            end = log.read(size - start)
    except OSError:
        end = b""
    if not end:
        return Tail([], 0, False)
    total = breaks if end.endswith(b"\n") else breaks + 1
    lines = end.removesuffix(b"\n").split(b"\n")
    is_cut = len(lines[-1]) > max_bytes
    if is_cut:
        lines = [lines[-1][-max_bytes:].lstrip(_INSIDE_CHARACTER)]
    elif start:
        # The first line began before the part that was read.
        lines = lines[1:]
    kept, has_grown = _last_that_fit(lines[-max_lines:], max_bytes)
    return Tail(kept, total, is_cut or has_grown)


def _line_breaks_in(log: BinaryIO, size: int, counted: dict[str, int]) -> int:
    """Counts the line breaks in a log's first `size` bytes, going on from what the supervisor has
    `counted`.
    """
    position = breaks = 0
    if 0 < counted.get("bytes", 0) <= size:
        position, breaks = counted["bytes"], counted["lines"]
    log.seek(position)
    while position < size and (chunk := log.read(min(size - position, _CHUNK_BYTES))):
        position += len(chunk)
        breaks += chunk.count(b"\n")
    return breaks


def _last_that_fit(lines: list[bytes], max_bytes: int) -> tuple[list[str], bool]:
    """Returns as many of the last lines as fit in `max_bytes`, as plain text, and whether one had
    to be cut.
    """
    kept: list[str] = []
    used = 0
    for line in reversed(lines):
        text = _plain(line)
        used += len(text.encode())
        if used > max_bytes:
            if kept:
                break
            # Bytes that are no text have grown in being replaced.
            return [text.encode()[-max_bytes:].decode(errors="ignore")], True
        kept.append(text)
        # A line break will stand before it.
        used += 1
    return kept[::-1], False


def masked_output(job: Job, text: str) -> str:
    """Returns a job's output with its project's secrets, and whatever looks like one, masked."""
    from tracker.secrets.contents import masked_content
    from tracker.secrets.remembered import remembered_secrets

    return masked_content(text, remembered_secrets(job.root)) if text else text


def output_of(job: Job, max_bytes: int = MAX_BYTES, *, is_for_model: bool = True) -> str:
    """Returns the end of a job's output, with a notice if there is more.

    For the model, its secrets are masked.
    """
    lines, total, is_cut = tail_of(job, max_bytes=max_bytes)
    text = "\n".join(lines)
    if is_for_model:
        text = masked_output(job, text)
    if is_cut:
        return f"{text}\n\n[Showing the end of line {total} of {total}. Full output: {job.log}]"
    if len(lines) < total:
        return (
            f"{text}\n\n[Showing lines {total - len(lines) + 1}-{total} of {total}. Full output: {job.log}]"
        )
    return text


def seek_tail(log: BinaryIO) -> bool:
    """Moves to the first line that starts in the log's last MAX_BYTES, and tells whether that leaves anything
    out.
    """
    start = log.seek(max(log.seek(0, os.SEEK_END) - MAX_BYTES, 0))
    if start:
        log.seek(start + log.read(MAX_BYTES - 1).find(b"\n") + 1)
    return bool(start)


class LineReader:
    """A line reader follows a growing log, and gives its lines as plain text.

    An enormous line comes in pieces.
    """

    def __init__(self, log: BinaryIO) -> None:
        self._log = log
        self._rest = b""

    def new_lines(self, *, is_last: bool) -> Iterator[list[str]]:
        """Yields batches of the lines that have come since the last call.

        If it `is_last`, an unfinished line comes too.

        It stops at the log's present end, since what a job has left behind may never stop printing.
        """
        size = os.fstat(self._log.fileno()).st_size
        while self._log.tell() < size and (chunk := self._log.read(MAX_BYTES)):
            *lines, self._rest = (self._rest + chunk).split(b"\n")
            if len(self._rest) > MAX_BYTES:
                # The cut is before the last character, which takes up to four bytes and may be incomplete.
                cut = len(self._rest) - 5 + max(len(self._rest[-4:].rstrip(_INSIDE_CHARACTER)), 1)
                lines, self._rest = [*lines, self._rest[:cut]], self._rest[cut:]
            if lines:
                yield list(map(_plain, lines))
        if is_last and self._rest:
            yield [_plain(self._rest)]


def _plain(line: bytes) -> str:
    """Returns a line of output as text, without escape sequences and control characters.

    Of a progress bar that redraws its line, only the last drawing is left.
    """
    text = _ESCAPES.sub("", line.decode(errors="replace")).rstrip("\r").rpartition("\r")[2]
    return _CONTROLS.sub("", text)
