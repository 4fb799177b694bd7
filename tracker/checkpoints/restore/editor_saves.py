"""Adds to a task's evidence what an editor's own history shows: that a person saved the file meanwhile."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from tracker.base.files import FILE, FileState
from tracker.checkpoints.restore.editors import Save, saves_of
from tracker.checkpoints.store import authors, copies
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.net_changes import pieces_in
from tracker.checkpoints.store.results import Result

# The editor notes a save a moment after it has written the file.
_NOTING_NS = 3 * 10**9


def pieces_with_saves(steps: tuple[Result, ...]) -> Iterator[tuple[str, FileChange]]:
    """Yields each difference in the steps with its path, corrected by the editor's saves that came
    during it.
    """
    saves = saves_of({path for step in steps for path in step.changes})
    for step in steps:
        for path, piece in pieces_in([step]):
            yield path, _corrected(piece, step.started, saves[path]) if path in saves else piece


def _corrected(piece: FileChange, started: int, saves: list[Save]) -> FileChange:
    """Returns a difference, corrected by what a person saved in an editor since its call `started`.

    If the person saved the final content, the editor is added to the evidence. If the call changed what the
    person had saved, the difference starts from that version, which is copied into the store.
    """
    if not piece.evidence or any(suspect.tie == authors.WROTE for suspect in piece.evidence):
        return piece
    is_by_file_tool = any(
        suspect.tie == authors.EDITS and suspect.run == authors.ENDED for suspect in piece.evidence
    )
    earliest = max(started, piece.before.stamp.modified)
    for save in reversed([save for save in saves if earliest <= save.time_ns <= piece.seen + _NOTING_NS]):
        with suppress(OSError):
            content = Path(save.file).read_bytes()
            digest = sha256(content).hexdigest()
            if digest == piece.after.copy and is_by_file_tool:
                continue  # A host may have the editor write the file, when the user accepts an edit there.
            if digest == piece.after.copy:
                return piece._replace(evidence=(*piece.evidence, authors.EDITOR))
            if digest != piece.before.copy and save.time_ns <= piece.seen:
                # The call changed what the person had saved, so that is what an undo goes back to.
                mode = piece.before.mode or piece.after.mode
                return piece._replace(before=FileState(FILE, mode, copies.put(io.BytesIO(content))))
    return piece
