"""Finds the tool calls in a database of sessions, for the audit."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from tracker.base.events import Session, ToolCall
from tracker.hosts.plugin.adapter import Plugin
from tracker.hosts.protocols import Reader
from tracker.hosts.transcript import Transcript, TranscriptError
from tracker.hosts.transcript_calls import Use, calls_among
from tracker.hosts.transcript_fields import rows_at, text_at, value_at

# The table of sessions, and that with their calls, in each generation.
_TABLES = (("session", "part"), ("session_v2", "session_message"))


def reader_for(host: Plugin) -> Reader:
    """Returns the audit's reader for the host's database. Such a file is known by its name, not its rows."""
    name = f"{host.name}.db"
    return Reader(
        lambda: [os.path.join(host.data_folder(), name)],
        lambda _: False,
        lambda transcript: _calls(transcript, host),
        name,
    )


def _calls(transcript: Transcript, host: Plugin) -> Iterator[tuple[Session, ToolCall]]:
    """Yields the calls in the host's SQLite database, which it opens read-only, with their sessions."""
    try:
        with closing(
            sqlite3.connect(f"{Path(transcript.path).absolute().as_uri()}?mode=ro", uri=True)
        ) as database:
            tables = {name for (name,) in database.execute("select name from sqlite_master")}
            for sessions, parts in filter(tables.issuperset, _TABLES):
                rows = database.execute(
                    f"select s.directory, p.data from {parts} p join {sessions} s on s.id = p.session_id"
                    " where p.data like '%\"tool\"%' order by p.rowid"
                )
                for root, group in groupby(rows, key=lambda row: row[0]):
                    uses = (use for _, data in group for use in _uses(data, transcript))
                    yield from calls_among(uses, host, str(root or ""))
    except sqlite3.Error as error:
        raise TranscriptError(f"not a database of sessions: {error}") from error


def _uses(data: str, transcript: Transcript) -> Iterator[Use]:
    """Yields the name, arguments and id of each tool use in the JSON of one row of the database."""
    try:
        row = json.loads(data)
    except (ValueError, RecursionError):
        transcript.damaged_lines += 1
        return
    for part in (row, *rows_at(row, "content")):
        if text_at(part, "type") == "tool":
            name = text_at(part, "tool") or text_at(part, "name")
            call_id = text_at(part, "callID") or text_at(part, "id")
            yield name, value_at(part, "state", "input"), call_id
