"""Writes a task's entry in TODO.md."""

from __future__ import annotations

import re
from zlib import crc32

from guard.display import shortened
from guard.masking import masked
from tracker.checkpoints.commits.markdown import Document
from tracker.checkpoints.commits.plaintext import plain

_NEW_FILE = b"# TODO\n\n"
_MAX_PROMPT = 200
# The mark holds a checksum of the text, so an entry that the user rewords or copies from becomes theirs.
_ENTRY = re.compile(r"[-*+] +\[(?P<box>[ xX])\] (?P<text>.*) <!-- ringfence (?P<sum>[0-9a-f]{4}) -->[ \t]*")


def with_entry(content: bytes | None, prompt: str, *, done: bool) -> bytes:
    """Returns TODO.md's content with an entry for `prompt`, and without the checked entries of earlier tasks.

    If it has that entry already, only its box is set. A checked entry with the user's notes below it stays.
    Raises `RingfenceError` for a file that cannot be edited.
    """
    document = Document(content or _NEW_FILE, "TODO.md")
    text = plain(_shortened(masked(prompt)), "\n".join(document.lines))
    entries = _own_entries(document)
    same = next((number for number, entry in entries.items() if _is_same(entry["text"], text)), None)
    finished = [
        number
        for number, entry in entries.items()
        if entry["box"] != " " and number != same and _end_of_item(document, number) == number + 1
    ]
    box = "x" if done else " "
    line = f"- [{box}] {text} <!-- ringfence {_checksum(text)} -->"
    if same is not None:
        old, place = document.lines[same], entries[same].start("box")
        document.lines[same] = old[:place] + box + old[place + 1 :]
    elif entries:
        place = _end_of_item(document, max(entries))
        document.replace(place, place, [line])
    else:
        follows_list = document.end > 0 and document.lines[document.end - 1].startswith("- ")
        document.append([line], apart=not follows_list)
    for number in reversed(finished):
        document.replace(number, number + 1, [])
    return bytes(document)


def _shortened(prompt: str) -> str:
    """Returns the prompt on one line, cut to the length of an entry."""
    text = " ".join(prompt.split(maxsplit=_MAX_PROMPT)) or "(no prompt)"
    return shortened(text, _MAX_PROMPT, mark="…", head=len(text[: _MAX_PROMPT - 1].rstrip()))


def _own_entries(document: Document) -> dict[int, re.Match[str]]:
    """Returns the entries that Ringfence wrote and the user has not reworded, by their line numbers."""
    matches = ((number, _ENTRY.fullmatch(line)) for number, line in document.prose())
    return {number: entry for number, entry in matches if entry and entry["sum"] == _checksum(entry["text"])}


def _checksum(text: str) -> str:
    """Returns four hex digits of the text's CRC, by which an entry is known to be unchanged."""
    return f"{crc32(text.encode('utf-8', 'surrogateescape')) & 0xFFFF:04x}"


def _is_same(written: str, text: str) -> bool:
    """Tells whether two entries have the same text, apart from backslashes before brackets."""
    # Whether brackets are escaped depends on the rest of the file, which may have changed.
    return re.sub(r"\\(?=[\[\]])", "", written) == re.sub(r"\\(?=[\[\]])", "", text)


def _end_of_item(document: Document, start: int) -> int:
    """Returns the number of the line after an entry and the notes that the user has indented below it."""
    stop = start + 1
    while (number := document.next_text(stop)) is not None and document.lines[number].startswith((" ", "\t")):
        if number == document.unclosed:
            break
        stop = document.blocks.get(number, number + 1)
    return stop
