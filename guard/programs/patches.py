"""Reads the patch format of Codex's `apply_patch`."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.values import UNKNOWN, as_typed, has_anything
from guard.programs.options import Arguments


def patched_paths(patch: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Returns the files that a patch writes, and those that it deletes. A move deletes the old name."""
    writes: list[str] = []
    deletes: list[str] = []
    in_update = False
    for line in patch.split("\n"):
        # Among the changes to a file, a line that starts with a blank is that file's own text.
        header, _, path = (line.rstrip() if in_update else line.strip()).partition(": ")
        if header in ("*** Add File", "*** Update File", "*** Delete File"):
            in_update = header == "*** Update File"
        if header == "*** Delete File":
            deletes.append(path)
        elif header in ("*** Add File", "*** Update File", "*** Move to"):
            if header == "*** Move to" and writes:
                deletes.append(writes.pop())
            writes.append(path)
    return tuple(writes), tuple(deletes)


def apply_patch(call: ProgramCall, _: Arguments) -> None:
    """Records the files that `apply_patch` writes and deletes.

    A patch that is not known may write anywhere.
    """
    for patch in call.args[:1] or call.stdin.texts:
        writes, deletes = patched_paths(as_typed(patch))
        for path in (*writes, UNKNOWN) if has_anything(patch.strip()[:1]) else writes:
            call.write(path)
        for path in deletes:
            call.delete(path)
