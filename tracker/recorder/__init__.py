"""`ringfence run`: the kernel pauses each call that would change a file, and what is there is saved first.

    launch      the process that the user waits for, which stands in for the program
    following   the recorder's process, which starts the program and ends with its last child
    recorder    what happens at each paused call
    touches     from a paused call to the paths that it would change
    views       a path as its caller sees it
    filling     a short cut for new paths in new folders
    overlaps    calls of several threads at once
    zones       what needs no record, and what is protected
    steps       the task and the step that a change belongs to
    keeping     saving what a touch would change, with `git_folders` and `hard_links`
    refusals    whether a call has to fail, and telling why
    callers     what is known of the processes that are followed
    kernel      the system calls

They can be imported only on Linux.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NoReturn

from grammar.errors import RingfenceError
from tracker.base import system

# The status with which `env` and `timeout` too say that the fault is theirs.
NOT_RECORDED = 125


class Unavailable(RingfenceError):
    """This system cannot record a program."""


def run(root: str, program: Sequence[str], states: Mapping[str, Sequence[str]]) -> NoReturn:
    """Runs the program under the recorder, and ends this process as the program ends.

    It raises Unavailable if the program cannot be recorded, before that has started. `states` has, for each
    agent, the places in which it keeps its own state.
    """
    _check_is_linux()
    from tracker.recorder.launch import launch

    launch(root, program, states)


def why_unavailable() -> str:
    """Returns why no program can be recorded on this system, or "" if one can."""
    try:
        _check_is_linux()
        from tracker.recorder.launch import check_system

        check_system()
    except Unavailable as error:
        return str(error)
    return ""


def _check_is_linux() -> None:
    if system.NAME != "linux":
        raise Unavailable("it needs Linux")
