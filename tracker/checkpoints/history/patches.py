"""Writes changes as a unified diff in git's form, piece by piece."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from itertools import islice
from tempfile import SpooledTemporaryFile

from guard.display import printable
from guard.spellings import Spellings
from tracker.base.files import ABSENT, FILE, HAS_MODES, FileState
from tracker.base.paths import shown
from tracker.checkpoints.history.contents import BINARY, NoText, file_changes, is_only_moved, open_text
from tracker.checkpoints.history.file_tables import file_table_lines
from tracker.checkpoints.history.line_edits import ADDED, KEPT, REMOVED, Edit, line_edits
from tracker.checkpoints.history.renames import joined_renames, renames_in
from tracker.checkpoints.store.blobs import git_mode
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.saver import MIB

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.history.masked_patches import PatchMask

HEADER = "header"
RANGE = "range"
LINES = "lines"

_CONTEXT = 3
_PIECE_BYTES = 64 * 1024

# HEADER, RANGE or LINES, and one or more whole lines.
Piece = tuple[str, bytes]


def patch_of(changes: dict[str, FileChange], top: str, mask: PatchMask | None = None) -> Iterator[Piece]:
    """Yields the changes as a patch in git's form, in pieces. Paths are relative to `top`, or absolute.

    A file with no text gets one line of remark, which `git apply` passes over. A `mask` hides secrets.
    """
    renames, spellings = renames_in(changes), Spellings()
    for path, change in file_changes(joined_renames(changes, renames), renames):
        name = _name_of(path, top)
        before, after = change.before, change.after
        paths = renames.get(path, path), path
        names = _name_of(paths[0], top), name
        is_retyped = ABSENT not in (before, after) and before.kind != after.kind
        is_respelled = path in renames and spellings.of(paths[0]) == spellings.of(path)
        try:
            if is_respelled:
                yield _remark(f"{names[0]} was renamed to {name}")
                yield from _respelling_patch(paths, names, change, mask)
            elif path in renames and is_only_moved(change):
                yield _header(_rename_lines(names, change))
            elif path in renames:
                yield from _file_patch(paths, names, _rename_lines(names, change), change, mask)
            else:
                # A file that became a link, or the reverse, is a deletion and a creation to git.
                halves = [(before, ABSENT), (ABSENT, after)] if is_retyped else [(before, after)]
                for old, new in halves:
                    half = change._replace(before=old, after=new)
                    yield from _file_patch(paths, names, _header_lines(names, old, new), half, mask)
        except NoText as reason:
            if path in renames:
                yield _header(_rename_lines((name, name) if is_respelled else names, change))
            what = f"{name} was {change.action}"
            yield _remark(f"Binary file {what}" if str(reason) == BINARY else f"File {what}, and {reason}")
            if tables := file_table_lines(path, change):
                yield _header(f"  {line}" for line in tables)
        if before.kind == after.kind == FILE and before.stamp and before.mode != after.mode:
            yield _remark(_change_of_mode(name, before.mode, after.mode))


def _change_of_mode(name: str, old: int, new: int) -> str:
    """Returns the remark on a file whose permissions have changed. Windows has only a read-only flag."""
    if HAS_MODES:
        return f"The mode of {name} went from {old:03o} to {new:03o}"
    return f"{name} was made {'writable' if new & stat.S_IWUSR else 'read-only'}"


def _name_of(path: str, top: str) -> str:
    return shown(path, top).replace(os.sep, "/")


def _header_lines(names: tuple[str, str], before: FileState, after: FileState) -> list[str]:
    """Returns the `diff --git` line for the file's old name and its new one, and the lines on its mode."""
    old_name, new_name = names
    lines = [f"diff --git {_quoted(f'a/{old_name}')} {_quoted(f'b/{new_name}')}"]
    if before == ABSENT:
        lines.append(f"new file mode {git_mode(after)}")
    elif after == ABSENT:
        lines.append(f"deleted file mode {git_mode(before)}")
    elif git_mode(before) != git_mode(after):
        lines += [f"old mode {git_mode(before)}", f"new mode {git_mode(after)}"]
    return lines


def _rename_lines(names: tuple[str, str], change: FileChange) -> list[str]:
    """Returns the header lines of a patch that moves a file from the first name to the second."""
    lines = _header_lines(names, change.before, change.after)
    if is_only_moved(change):
        lines.append("similarity index 100%")
    return [*lines, f"rename from {_quoted(names[0])}", f"rename to {_quoted(names[1])}"]


def _respelling_patch(
    paths: tuple[str, str], names: tuple[str, str], change: FileChange, mask: PatchMask | None
) -> Iterator[Piece]:
    """Yields a rename between two names that the disk takes for one.

    `git apply` refuses `rename to` there, since it finds that name in use. It does not look if only the lines
    `---` and `+++` differ. Those need a hunk, so an unchanged file has its first line replaced by itself.
    """
    header = _header_lines(names, change.before, change.after)
    if not is_only_moved(change):
        yield from _file_patch(paths, names, header, change, mask)
        return
    try:
        with open_text(paths[1], change.after) as text:
            if mask:
                mask.begin(paths, (change.before, change.after), (text,))
            first = list(islice(text, 1 + _CONTEXT))
    except NoText:
        first = []
    if not first:
        # git makes the file anew under the name that it is given, which at least holds in one direction.
        yield _header(_rename_lines((names[1], names[1]), change))
        return
    edits = [(REMOVED, first[:1]), (ADDED, first[:1]), (KEPT, first[1:])]
    hunks = _Hunks(iter(edits), mask)
    hunks.find_next()
    yield _header([*header, *_labels(names, change)])
    yield from hunks.pieces()


def _labels(names: tuple[str, str], change: FileChange) -> list[str]:
    """Returns the lines `---` and `+++` of a patch, for the file's old name and its new one."""
    return [f"--- {_label('a', names[0], change.before)}", f"+++ {_label('b', names[1], change.after)}"]


def _label(side: str, name: str, state: FileState) -> str:
    """Returns how the line `---` or `+++` names one version of a file. `side` is "a" or "b"."""
    if state == ABSENT:
        return "/dev/null"
    # Without the tab, `patch` would take a name to end at its first space.
    return _quoted(f"{side}/{name}") + ("\t" if " " in name else "")


def _file_patch(
    paths: tuple[str, str],
    names: tuple[str, str],
    header: list[str],
    change: FileChange,
    mask: PatchMask | None,
) -> Iterator[Piece]:
    """Yields the header and the hunks of one file's patch, or nothing if there is nothing to say.

    `paths` and `names` are the file's old one and its new one. It may raise NoText.
    """
    before, after = change.before, change.after
    if before.copy and before.copy == after.copy:
        if len(header) > 1:
            yield _header(header)
        return
    with open_text(paths[0], before) as old, open_text(paths[1], after) as new:
        if mask:
            mask.begin(paths, (before, after), (old, new))
        hunks = _Hunks(line_edits(old, new), mask)
        # Two copies with different digests have different lines, so their header need not wait.
        is_sure = bool(before.copy and after.copy)
        if is_sure or hunks.find_next():
            header = [*header, *_labels(names, change)]
        if len(header) > 1:
            yield _header(header)
        if is_sure:
            hunks.find_next()
        yield from hunks.pieces()


class _Hunks:
    """Turns runs of kept, removed and added lines into the hunks of a unified diff.

    A hunk starts with its length, so its lines wait in a file once they are many.
    """

    def __init__(self, edits: Iterator[Edit], mask: PatchMask | None) -> None:
        self._edits = edits
        self._mask = mask
        self._next: Edit | None = None
        self._old = self._new = 0
        # The latest lines that were kept. They are not counted in `_old` and `_new` yet.
        self._unchanged: list[bytes] = []

    def find_next(self) -> bool:
        """Moves on to the next change, and tells whether there is one.

        Lines too far from it are passed over.
        """
        while True:
            passed = max(len(self._unchanged) - _CONTEXT, 0)
            self._old, self._new = self._old + passed, self._new + passed
            del self._unchanged[:passed]
            self._next = next(self._edits, None)
            if self._next is None or self._next[0] != KEPT:
                return self._next is not None
            self._unchanged += self._next[1]

    def pieces(self) -> Iterator[Piece]:
        """Yields the `@@` line and the lines of each hunk. `find_next` must have been called first."""
        while self._next:
            old, new = self._old, self._new
            with SpooledTemporaryFile(MIB) as body:
                for text in self._body(self._next):
                    body.write(text)
                yield range_piece(range(old, self._old), range(new, self._new))
                body.seek(0)
                while lines := body.readlines(_PIECE_BYTES):
                    yield LINES, b"".join(lines)
            self.find_next()

    def _body(self, first: Edit) -> Iterator[bytes]:
        """Yields the text of the hunk that starts with the change `first`, with context around each change.

        The hunk ends where more lines are unchanged than the context of two hunks would show.
        """
        yield self._context(_CONTEXT) + self._signed(*first)
        for sign, lines in self._edits:
            if sign != KEPT:
                yield self._context(2 * _CONTEXT) + self._signed(sign, lines)
                continue
            self._unchanged += lines
            if len(self._unchanged) > 2 * _CONTEXT:
                break
        yield self._context(_CONTEXT)

    def _context(self, most: int) -> bytes:
        """Takes up to `most` of the unchanged lines that are waiting, and returns them as lines of
        context.
        """
        lines, self._unchanged = self._unchanged[:most], self._unchanged[most:]
        return self._signed(KEPT, lines) if lines else b""

    def _signed(self, sign: bytes, lines: list[bytes]) -> bytes:
        """Returns the lines as a patch has them, masked and with the sign in front, and counts them as
        passed.
        """
        if self._mask:
            lines = self._mask.masked(lines)
        if sign != ADDED:
            self._old += len(lines)
        if sign != REMOVED:
            self._new += len(lines)
        ending = b"" if lines[-1].endswith(b"\n") else b"\n\\ No newline at end of file\n"
        return sign + sign.join(lines) + ending


def range_piece(old: range, new: range) -> Piece:
    """Returns the `@@` line for those lines of the two versions, which count from 0."""
    return RANGE, f"@@ -{_range(old.start, old.stop)} +{_range(new.start, new.stop)} @@\n".encode()


def _range(start: int, end: int) -> str:
    """Returns one side of an `@@` line for the lines from `start` up to `end`, which count from 0."""
    length = end - start
    if length == 1:
        return str(end)
    # A patch counts lines from 1, and names an empty range by the line before it.
    first = start + 1 if length > 0 else start
    return f"{first},{length}"


def _header(lines: Iterable[str]) -> Piece:
    return HEADER, "".join(f"{line}\n" for line in lines).encode()


def _remark(text: str) -> Piece:
    """Returns a sentence for the reader as a piece of a patch, which `git apply` passes over."""
    return _header([f"{printable(text)}."])


def _quoted(name: str) -> str:
    """Returns a file name as git writes it: in quotes, if it has a character that must be escaped."""
    escaped = "".join(map(_escaped, name))
    return name if escaped == name else f'"{escaped}"'


def _escaped(char: str) -> str:
    """Returns one character of a file name as git writes it. One that does not show becomes octal bytes."""
    if char in '"\\':
        return f"\\{char}"
    if char.isprintable():
        return char
    return "".join(f"\\{byte:03o}" for byte in os.fsencode(char))
