"""Reads and sets what an index holds.

What is staged for a path is a line for each stage: mode, id, stage and marks. With no line, nothing is.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

from tracker.git import commands as git
from tracker.git.folders import GitFolder
from tracker.git.status import SUBMODULE

_INTENT = "intent-to-add"
_MARKS = {"assume-unchanged": 1 << 15, _INTENT: 1 << 29, "skip-worktree": 1 << 30}
_ANY_MARK = sum(_MARKS.values())
_LISTING = ("ls-files", "--stage", "--debug", "-z")
_ENTRY = re.compile(r"([^\t]+)\t([^\0]+)\0.*\n.*\n.*\n.*\n.*flags: (\w+)\n")
_STAT = re.compile(
    r"(?m)^100\d+ (\w+) 0\t([^\0]+)\0 +ctime: (\d+):(\d+)\n +mtime: (\d+):(\d+)\n.*ino: (\d+)\n.*\n"
    r" +size: (\d+)\tflags: (\w+)$"
)
_CONVERSIONS = ("filter", "ident", "working-tree-encoding")


def staged_in(folder: GitFolder) -> dict[str, str]:
    staged: dict[str, str] = {}
    for line, name, flags in _ENTRY.findall(os.fsdecode(folder.run(*_LISTING))):
        if flags != "0":
            line = " ".join([line, *(mark for mark, bit in _MARKS.items() if int(flags, 16) & bit)])
        staged[name] = f"{staged[name]}\n{line}" if name in staged else line
    return staged


def as_staged(mode: str, blob: str) -> str:
    """For one side of a line of git's raw diff."""
    return f"{mode} {blob} 0" if int(mode) else ""


def blobs_in(staged: str) -> list[str]:
    lines = (line.split(" ") for line in staged.split("\n") if line)
    return [fields[1] for fields in lines if fields[0] != SUBMODULE and _INTENT not in fields]


def stage(folder: GitFolder, wanted: Mapping[str, str]) -> None:
    """Leaves all other paths as they are, and changes no file."""
    lines = [
        (name, line.split(" ")) for name, staged in wanted.items() for line in staged.split("\n") if line
    ]
    nothing = "0" * (64 if folder.text("rev-parse", "--show-object-format") == "sha256" else 40)
    given = [f"0 {nothing}\t{name}" for name in wanted]
    given += [f"{' '.join(fields[:3])}\t{name}" for name, fields in lines if _INTENT not in fields]
    folder.run("update-index", "-z", "--index-info", given=git.as_input(given))
    for mark in _MARKS:
        names = [name for name, fields in lines if mark in fields]
        if mark == _INTENT:
            # git takes this mark only for a file that is there.
            if there := [
                git.literal(name) for name in names if os.path.lexists(os.path.join(folder.top, name))
            ]:
                folder.run("add", "--force", f"--{mark}", *git.FROM_INPUT, given=git.as_input(there))
        elif names:
            folder.run("update-index", f"--{mark}", "-z", "--stdin", given=git.as_input(names))
    # Until then, git's plumbing takes each of these files for modified.
    folder.run("update-index", "-q", "--unmerged", "--refresh", fine=(0, 1, 128), seconds=600)


def stamped_blobs(folder: GitFolder) -> dict[str, tuple[str, tuple[int, ...]]]:
    """Each plain file that has no mark, with its blob and the stamp that it had when git read it.

    The size and the inode have only their lower 32 bits.
    """
    return {
        name: (blob, (int(size), int(m_s) * 10**9 + int(m_ns), int(c_s) * 10**9 + int(c_ns), int(inode)))
        for blob, name, c_s, c_ns, m_s, m_ns, inode, size, flags in _STAT.findall(folder.text(*_LISTING))
        if not int(flags, 16) & _ANY_MARK
    }


def converted_among(folder: GitFolder, names: Iterable[str]) -> set[str]:
    """Those that git may store as other bytes of the same number, by the staged attributes or the files'."""
    given, found = git.as_input(names), set()
    for source in ((), ("--cached",)):
        fields = folder.text("check-attr", *source, "--all", "-z", "--stdin", given=given).split("\0")
        triples = zip(fields[::3], fields[1::3], fields[2::3], strict=False)
        found |= {name for name, key, value in triples if key in _CONVERSIONS and value != "unset"}
    return found
