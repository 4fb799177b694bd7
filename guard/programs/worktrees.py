"""Follows `git worktree remove` and `move`, which also take a work tree by the last names of its path."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.state import AS_BEFORE
from guard.analysis.values import UNKNOWN, is_known, without_marks
from guard.programs.options import Arguments
from guard.programs.transfers import transfer
from guard.worktrees import linked_trees


def remove(call: ProgramCall, arguments: Arguments) -> None:
    """Records that `git worktree remove` deletes the work tree's folder."""
    for name in arguments.operands[:1]:
        call.delete(_place_of(call, name), recursive=True)


def move(call: ProgramCall, arguments: Arguments) -> None:
    """Records that `git worktree move` moves the work tree's folder."""
    if len(arguments.operands) == 2:
        name, destination = arguments.operands
        transfer(call, "move", [_place_of(call, name)], destination)


def _place_of(call: ProgramCall, name: str) -> str:
    """Returns the path of the work tree that an operand names, which may be only the end of that path."""
    disk = call.analysis.site.disk
    if not is_known(name) or name.startswith(("/", "./", "../")) or name in (".", ".."):
        return name
    if disk is None:
        # Only the repository's records tell where a bare name leads.
        return UNKNOWN if "/" not in name and call.entries(name) == [AS_BEFORE] else name
    top = disk.work_tree(call.cwd) if is_known(call.cwd) else None
    trees = map(call.analysis.site.paths.slashed, linked_trees(top) if top else ())
    fitting = [path for path in trees if path.endswith(f"/{name}")]
    return without_marks(fitting[0]) if len(fitting) == 1 else name
