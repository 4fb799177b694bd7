"""Records an edit that the user made while the host's own prompt waited, and a file tool then replaced."""

from __future__ import annotations

import io
import os
from contextlib import suppress

from grammar.text import split_mark
from tracker.base.files import ABSENT, FILE, FileState, look
from tracker.checkpoints.capture.timeline import Timeline
from tracker.checkpoints.capture.watches import CallWatch
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.changes import FileChange


def note_found_text(timeline: Timeline, watch: CallWatch, found: str) -> None:
    """Records the text that a file tool found in its file as the user's version, if it differs from the saved
    one.

    `found` is the host's word for what was in the file. It may have other line ends and lack the byte-order
    mark, so both are taken from the saved version.
    """
    [path] = watch.named
    before = timeline.state_at(path) or ABSENT
    if (before != ABSENT and not before.copy) or watch.saving_rules().is_skipped(path):
        return
    with suppress(OSError, UnicodeError):
        saved_mark, saved = split_mark(_text_of(before))
        found_mark, found = split_mark(found)
        if saved.replace("\r\n", "\n") == found.replace("\r\n", "\n"):
            return
        if "\r\n" in saved and "\r" not in found:
            found = found.replace("\n", "\r\n")
        mark = saved_mark or found_mark
        content = (mark + found).encode()
        by_hand = FileState(FILE, before.mode or look(path).mode, copies.put(io.BytesIO(content)))
        # A scan for another call may have come after the tool's own write.
        if not _has_been_scanned_since(path, before):
            timeline.step_over({path: FileChange(by_hand, by_hand, os.path.dirname(path))}, by_person=True)


def _has_been_scanned_since(path: str, known: FileState) -> bool:
    """Tells whether the latest survey's state, `known`, has the file's present size and time."""
    now = look(path).stamp
    return bool(now) and now.has_size_and_time_of(known.stamp)


def _text_of(state: FileState) -> str:
    """Returns the text of the state's stored copy, or "" if it has no copy."""
    if not state.copy:
        return ""
    with copies.open_copy(state.copy) as copy:
        return copy.read().decode()
