"""Takes each call of each transcript to the guard."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable
from functools import lru_cache

from guard import Report
from guard.analysis.positions import Position
from tracker.audit.discovery import files_in, host_of
from tracker.audit.places import OutsideFolders
from tracker.audit.tally import Tally
from tracker.base.events import Session, ToolCall
from tracker.gate.terminals import passage_from
from tracker.gate.verdicts import reports_for
from tracker.hosts import registry
from tracker.hosts.payloads import OWN_TOOLS
from tracker.hosts.transcript import Transcript, TranscriptError

REMEMBERED_CALLS = 50_000


def replay(paths: Iterable[str], advance: Callable[[int], object] = int) -> Tally:
    """Judges the calls in the transcripts at or below `paths`, and returns the totals.

    `advance` is told the size of each piece that is read.
    """
    replayer = _Replayer()
    for path in files_in(paths, lambda error: replayer.give_up(error.filename, error)):
        replayer.read(Transcript(path, advance))
    return replayer.tally


class _Replayer:
    """A replayer judges the calls of one transcript after another, and counts them in `tally`."""

    def __init__(self) -> None:
        self.tally = Tally()
        self._places_around = lru_cache(maxsize=8)(OutsideFolders)
        self._newer_calls: set[int] = set()
        self._older_calls: set[int] = set()
        # Where the terminal of the transcript that is being read may be, if its host keeps one.
        self._position: Position | None = None

    def read(self, transcript: Transcript) -> None:
        """Judges and counts each call in one transcript. A file that cannot be read is counted as such."""
        try:
            status = os.stat(transcript.path)
            # A pipe might never end, and cannot be read twice.
            if not stat.S_ISREG(status.st_mode):
                raise TranscriptError("not a regular file")
            if not status.st_size:
                return
            host = host_of(transcript.path)
            self._position = None
            for session, call in registry.readers()[host].calls(transcript):
                # Our own tools have no command for the hook to judge.
                is_ours = call.name.endswith(OWN_TOOLS) and not call.served
                if not (is_ours or self._is_repeat(session, call)):
                    self._judge(session, call, transcript.path)
            self.tally.transcripts[host] += 1
        except (OSError, TranscriptError) as error:
            self.give_up(transcript.path, error)
        self.tally.damaged_lines += transcript.damaged_lines
        self.tally.long_lines += transcript.long_lines

    def give_up(self, path: str, error: OSError | TranscriptError) -> None:
        """Counts a file or a folder as unreadable, with the reason."""
        self.tally.add_unreadable(path, getattr(error, "strerror", None) or str(error))

    def _judge(self, session: Session, call: ToolCall, transcript: str) -> None:
        """Gets the guard's reports on one call, and counts them. A call with none counts as incomplete."""
        try:
            places = self._places_around(session.root)
            reports = self._reports_for(session, call)
        except ValueError:  # No system would take one of its paths, which may have a NUL.
            reports = []
        if reports:
            self.tally.add_call(session, call, reports, places, transcript)
            self.tally.add_settings_problems(session.settings.problems)
        else:
            self.tally.incomplete_calls += 1

    def _reports_for(self, session: Session, call: ToolCall) -> list[Report]:
        """Returns the guard's reports on a call, and follows its terminal if that keeps its folder."""
        if call.terminal is None:
            return reports_for(session, call)
        passage = passage_from(self._position, session, call, call.terminal)
        reports = reports_for(session, call, passage)
        # The transcript does not tell how the call ended, and most succeed.
        if passage.succeeded and not call.background:
            self._position = passage.succeeded
        return reports

    def _is_repeat(self, session: Session, call: ToolCall) -> bool:
        """Tells whether the same call has been seen lately, and remembers it if not.

        Hosts write a row again, and copy a session's rows to its fork. An id alone may not be unique.
        """
        if not call.id:
            return False
        content = call.command, call.writes, call.deletes, call.served_text()
        key = hash((session.host, session.root, call.id, content))
        if key in self._newer_calls or key in self._older_calls:
            return True
        if len(self._newer_calls) == REMEMBERED_CALLS:
            self._older_calls, self._newer_calls = self._newer_calls, set()
        self._newer_calls.add(key)
        return False
