"""Reads changes into a document, file by file. It runs in a thread of its own."""

from __future__ import annotations

import codecs
import os
import stat
from collections.abc import Iterator

from grammar.errors import RingfenceError
from tracker import checkpoints
from tracker.base.files import ABSENT, FILE, FOLDER, HAS_MODES, LINK, FileState
from tracker.base.paths import shown
from tracker.checkpoints import DiffLine, FileChange
from tracker.review.screen.diff_document import (
    GAP,
    PIECE_LENGTH,
    PROSE,
    REMARK,
    DiffDocument,
    FileSection,
    PaneLine,
)
from tracker.review.screen.diff_pace import Pace
from tracker.review.screen.diff_words import without_shared_ends

# A large file is checked, and many files are paired, in one piece. That waits until it is sure to be wanted,
# and not only passed over with a held key.
_MANY_FILES = 100
_LARGE_BYTES = 1024 * 1024
_HESITATION_SECONDS = 0.1
# Bytes that are not UTF-8 are kept, to be shown as escapes.
_RAW = "surrogateescape"


def read_changes(document: DiffDocument, changes: dict[str, FileChange], root: str, pace: Pace) -> None:
    """Adds a section for each file, in the order of their paths, and completes the document."""
    try:
        _add_files(document, changes, root, pace)
    except (OSError, RingfenceError) as error:
        document.add(PaneLine(REMARK if document.sections else PROSE, f"The rest could not be read: {error}"))
        if document.sections and not document.sections[-1].is_complete:
            document.sections[-1].is_indivisible = True
    document.is_complete = True


def _add_files(document: DiffDocument, changes: dict[str, FileChange], root: str, pace: Pace) -> None:
    """Adds a section with the diff of each changed file. A moved file gets one for both of its paths."""
    pace.rest(_HESITATION_SECONDS if len(changes) > _MANY_FILES else 0)
    old_paths = checkpoints.renames_in(changes, pace.step)
    for path, change in checkpoints.file_changes(checkpoints.joined_renames(changes, old_paths)):
        pace.step()
        if path in old_paths:
            section = _add_rename(document, path, old_paths[path], root)
        else:
            note = "" if change.action == "modified" else f" ({change.action})"
            section = document.add_section((path,), _name(path, root) + note)
        section.is_indivisible = not checkpoints.is_divisible(change)
        _add_file(document, section, change, root, pace)
        section.is_complete = True
    if not document.sections:
        _add_other_paths(document, changes, root, pace)


def _add_rename(document: DiffDocument, path: str, old_path: str, root: str) -> FileSection:
    section = document.add_section((path, old_path), f"{_name(path, root)} (renamed)")
    _remark(document, f"It was {_name(old_path, root)}.")
    return section


def _add_other_paths(document: DiffDocument, changes: dict[str, FileChange], root: str, pace: Pace) -> None:
    """Names the folders and the like, which a diff passes over, so that the pane is not left empty."""
    for path, change in sorted(changes.items()):
        pace.step()
        section = document.add_section((path,), f"{_name(path, root)} ({change.action})")
        is_folder = FOLDER in (change.before.kind, change.after.kind)
        _remark(document, "A folder." if is_folder else "It has no lines to show.")
        section.is_indivisible = section.is_complete = True


def _add_file(
    document: DiffDocument, section: FileSection, change: FileChange, root: str, pace: Pace
) -> None:
    """Adds a file's hunks to its section, with remarks on its mode, on links, and on why it has no lines."""
    path, before, after = section.paths[0], change.before, change.after
    if words := _change_of_mode(before, after):
        _remark(document, words)
    if max(before.size, after.size) > _LARGE_BYTES:
        pace.rest(_HESITATION_SECONDS)
    try:
        if LINK in (before.kind, after.kind):
            change = _add_links(document, path, change)
        if not _add_hunks(document, section, change, _name(path, root), pace) and not section.has_remarks:
            _remark(document, "Its content is the same." if change.action == "modified" else "It is empty.")
    except checkpoints.NoText as reason:
        section.is_indivisible = True
        is_binary = str(reason) == checkpoints.BINARY
        _remark(document, "A binary file." if is_binary else f"Not shown, since {reason}.")
        for line in checkpoints.file_table_lines(path, change):
            _remark(document, line)


def _change_of_mode(before: FileState, after: FileState) -> str:
    """Returns a sentence on how the file's mode changed, or "" if it did not.

    Of a version that only git has given, no more is known than whether it can be run.
    """
    difference = before.mode ^ after.mode
    if not before.stamp:
        difference &= stat.S_IXUSR if HAS_MODES else 0
    if not (difference and before.kind == after.kind == FILE):
        return ""
    if HAS_MODES:
        return f"Its mode went from {before.mode:03o} to {after.mode:03o}."
    return f"It was made {'writable' if after.mode & stat.S_IWUSR else 'read-only'}."


def _add_links(document: DiffDocument, path: str, change: FileChange) -> FileChange:
    """Says where the links point, and returns the change without them."""

    def without_link(state: FileState, words: str) -> FileState:
        if state.kind != LINK:
            return state
        target = b"".join(
            line.text for line in checkpoints.diff_lines(path, change._replace(before=ABSENT, after=state))
        )
        _remark(document, f"{words} a link to {os.fsdecode(target)}")
        return ABSENT

    before = without_link(change.before, "It was")
    return change._replace(before=before, after=without_link(change.after, "It is"))


def _add_hunks(
    document: DiffDocument, section: FileSection, change: FileChange, name: str, pace: Pace
) -> bool:
    """Adds the lines of the file's hunks to the document, and tells whether it has any."""
    hunk = -1
    for line in _with_long_lines_folded(checkpoints.diff_lines(section.paths[0], change, pace.step)):
        pace.step()
        is_new_hunk, hunk = line.hunk != hunk, line.hunk
        if is_new_hunk and hunk > 0:
            document.add(PaneLine(GAP, f"··· {name}"), starts_part=True)
        text = line.text.removesuffix(b"\n")
        if line.block is None:
            # What did not change need not distract.
            text = text.removesuffix(b"\r").removeprefix(codecs.BOM_UTF8)
        else:
            section.block_count = line.block + 1
        numbers = line.old_number or 0, line.new_number or 0
        document.add(
            PaneLine(line.sign.decode(), text.decode(errors=_RAW), *numbers, line.block),
            starts_part=is_new_hunk and hunk == 0,
        )
        if line.block is not None and not line.text.endswith(b"\n"):
            document.add(PaneLine(REMARK, "\\ No newline at end of file", block=line.block))
    return hunk >= 0


def _with_long_lines_folded(lines: Iterator[DiffLine]) -> Iterator[DiffLine]:
    """Yields the lines. Where a very long one replaces another, what the two share is cut short."""
    held: DiffLine | None = None
    for line in lines:
        if held and line.sign == b"+":
            texts = without_shared_ends(*(text.decode(errors=_RAW) for text in (held.text, line.text)))
            old, new = (text.encode(errors=_RAW) for text in texts)
            held, line = held._replace(text=old), line._replace(text=new)
        if held:
            yield held
        held = line if line.sign == b"-" and len(line.text) > PIECE_LENGTH else None
        if not held:
            yield line
    if held:
        yield held


def _remark(document: DiffDocument, text: str) -> None:
    """Adds a remark to the last file's section."""
    document.sections[-1].has_remarks = True
    document.add(PaneLine(REMARK, text))


def _name(path: str, root: str) -> str:
    return shown(path, root).replace(os.sep, "/")
