"""`git worktree remove` and `move`, which also take a work tree by the last names of its path."""

from __future__ import annotations

import os

from guard.analysis.state import AS_BEFORE
from guard.analysis.values import UNKNOWN, is_known, without_marks
from guard.programs.transfers import transfer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import Call
    from guard.programs.options import Arguments


def remove(call: Call, arguments: Arguments) -> None:
    for name in arguments.operands[:1]:
        call.delete(_place_of(call, name), recursive=True)


def move(call: Call, arguments: Arguments) -> None:
    if len(arguments.operands) == 2:
        name, destination = arguments.operands
        transfer(call, "move", [_place_of(call, name)], destination)


def _place_of(call: Call, name: str) -> str:
    disk = call.analysis.site.disk
    if not is_known(name) or name.startswith(("/", "./", "../")) or name in (".", ".."):
        return name
    if disk is None:
        # Only the repository's records tell where a bare name leads.
        return UNKNOWN if "/" not in name and call.entries(name) == [AS_BEFORE] else name
    top = disk.work_tree(call.cwd) if is_known(call.cwd) else None
    fitting = [path for path in _linked_trees(top) if path.endswith(f"/{name}")] if top else []
    return without_marks(fitting[0]) if len(fitting) == 1 else name


def _linked_trees(top: str) -> list[str]:
    folder = os.path.join(top, ".git")
    if pointer := _line_in(folder):
        folder = os.path.join(top, pointer.removeprefix("gitdir: "))
        folder = os.path.join(folder, _line_in(os.path.join(folder, "commondir")))
    try:
        records = [entry.path for entry in os.scandir(os.path.join(folder, "worktrees"))]
    except (OSError, ValueError):
        return []
    return [
        os.path.dirname(os.path.normpath(os.path.join(record, pointer))).replace(os.sep, "/")
        for record in records
        if (pointer := _line_in(os.path.join(record, "gitdir")))
    ]


def _line_in(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.readline(4096).strip().replace("\0", "")
    except OSError:
        return ""
