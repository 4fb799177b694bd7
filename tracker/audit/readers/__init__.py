"""One reader for each host's transcripts. No host documents its format, so none may trust a row's shape."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from tracker.audit.readers import claude, codex, gemini, pi
from tracker.audit.transcript import Row, Transcript, TranscriptError, opening_rows
from tracker.base.events import Session, ToolCall


class Reader(Protocol):
    TITLE: str

    def folders(self) -> list[str]:
        """Where the host keeps the user's transcripts."""

    def recognises(self, row: Row) -> bool:
        """Whether only this host writes such a row."""

    def calls(self, transcript: Transcript) -> Iterator[tuple[Session, ToolCall]]:
        """The agent's shell and file calls. One whose arguments are lost has no command and no path."""


READERS: dict[str, Reader] = {"claude": claude, "codex": codex, "gemini": gemini, "pi": pi}


def host_of(path: str) -> str:
    for row in opening_rows(path):
        for host, reader in READERS.items():
            if reader.recognises(row):
                return host
    raise TranscriptError("not an agent's transcript, in UTF-8 JSON Lines")
