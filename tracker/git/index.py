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
# git-ls-files(1) says that the format of `--debug` may change at any time, so each listing is checked.
_ENTRY = re.compile(
    r"(?m)^(?P<mode>\d+) (?P<blob>\w+) (?P<stage>\d)\t(?P<name>[^\0]+)\0"
    r" +ctime: (?P<changed>-?\d+:-?\d+)\n"
    r" +mtime: (?P<modified>-?\d+:-?\d+)\n"
    r" +dev: -?\d+\tino: (?P<inode>-?\d+)\n"
    r" +uid: -?\d+\tgid: -?\d+\n"
    r" +size: (?P<size>-?\d+)\tflags: (?P<flags>[0-9a-f]+)\n"
)
_CONVERSIONS = ("filter", "ident", "working-tree-encoding")


class UnknownListing(git.GitError):
    """git has listed an index in a format that this release cannot read."""


def staged_in(folder: GitFolder) -> dict[str, str]:
    """Returns what is staged for each path of the index: a line with mode, id, stage and marks per stage."""
    staged: dict[str, str] = {}
    for entry in _entries_in(folder):
        name, flags = entry["name"], int(entry["flags"], 16)
        line = " ".join(entry.group("mode", "blob", "stage"))
        if flags:
            line = " ".join([line, *(mark for mark, bit in _MARKS.items() if flags & bit)])
        staged[name] = f"{staged[name]}\n{line}" if name in staged else line
    return staged


def _entries_in(folder: GitFolder) -> list[re.Match[str]]:
    """Returns a match of `_ENTRY` for each entry of the index, or raises UnknownListing.

    An entry that was passed over would look like a file that is not staged, and an undo would act on that.
    """
    listing = os.fsdecode(folder.run(*_LISTING))
    entries = list(_ENTRY.finditer(listing))
    # Each name ends with a NUL, and nothing else has one.
    if len(entries) != listing.count("\0") or (listing and not entries):
        raise UnknownListing(
            "this version of git prints `ls-files --debug` in a format that Ringfence does not know"
        )
    return entries


def _nanoseconds_in(time: str) -> int:
    """Converts git's `SECONDS:NANOSECONDS` to nanoseconds."""
    seconds, _, nanoseconds = time.partition(":")
    return int(seconds) * 10**9 + int(nanoseconds)


def as_staged(mode: str, blob: str) -> str:
    """Returns the index line for one side of a line of git's raw diff, or "" if that side has no file."""
    return f"{mode} {blob} 0" if int(mode) else ""


def blobs_in(staged: str) -> list[str]:
    """Returns the blobs in the index lines of one path, without submodules and files only marked as to be
    added.
    """
    lines = (line.split(" ") for line in staged.split("\n") if line)
    return [fields[1] for fields in lines if fields[0] != SUBMODULE and _INTENT not in fields]


def stage(folder: GitFolder, wanted: Mapping[str, str]) -> None:
    """Sets the index entries of the `wanted` paths to their lines of mode, id, stage and marks.

    A path with no line is unstaged. All other paths stay as they are, and no file changes.
    """
    entries = [
        (name, line.split(" ")) for name, staged in wanted.items() for line in staged.split("\n") if line
    ]
    null_id = "0" * (64 if folder.text("rev-parse", "--show-object-format") == "sha256" else 40)
    # Mode 0 removes all stages of a path, after which the wanted ones are added.
    given = [f"0 {null_id}\t{name}" for name in wanted]
    given += [f"{' '.join(fields[:3])}\t{name}" for name, fields in entries if _INTENT not in fields]
    folder.run("update-index", "-z", "--index-info", given=git.as_input(given))
    for mark in _MARKS:
        _set_mark(folder, mark, [name for name, fields in entries if mark in fields])
    # Until the index is refreshed, git's plumbing takes each of these files for modified.
    folder.run("update-index", "-q", "--unmerged", "--refresh", fine=(0, 1, 128), seconds=600)


def _set_mark(folder: GitFolder, mark: str, names: list[str]) -> None:
    """Gives those paths a mark in the index: `assume-unchanged`, `intent-to-add` or `skip-worktree`."""
    if mark == _INTENT:
        # git takes this mark only for a file that is there.
        present = [git.literal(name) for name in names if os.path.lexists(os.path.join(folder.top, name))]
        if present:
            folder.run("add", "--force", f"--{mark}", *git.FROM_INPUT, given=git.as_input(present))
    elif names:
        folder.run("update-index", f"--{mark}", "-z", "--stdin", given=git.as_input(names))


def stamped_blobs(folder: GitFolder) -> dict[str, tuple[str, tuple[int, ...]]]:
    """Returns the blob of each plain file in the index, and the stamp that the file had when git read it.

    A stamp has the size, the two times and the inode. The size and the inode have only their lower 32 bits.
    Files that are in conflict, or have a mark such as `assume-unchanged`, are left out.
    """
    blobs: dict[str, tuple[str, tuple[int, ...]]] = {}
    for entry in _entries_in(folder):
        is_plain_file = entry["mode"].startswith("100")
        if is_plain_file and entry["stage"] == "0" and not int(entry["flags"], 16) & _ANY_MARK:
            modified, changed = _nanoseconds_in(entry["modified"]), _nanoseconds_in(entry["changed"])
            blobs[entry["name"]] = entry["blob"], (int(entry["size"]), modified, changed, int(entry["inode"]))
    return blobs


def converted_among(folder: GitFolder, names: Iterable[str]) -> set[str]:
    """Returns those of the files that git may store as other bytes of the same length, as a filter may.

    It goes by the `.gitattributes` in the work tree, and by those in the index.
    """
    given = git.as_input(names)
    converted = set()
    for source in ((), ("--cached",)):
        fields = folder.text("check-attr", *source, "--all", "-z", "--stdin", given=given).split("\0")
        triples = zip(fields[::3], fields[1::3], fields[2::3], strict=False)
        converted |= {name for name, key, value in triples if key in _CONVERSIONS and value != "unset"}
    return converted
