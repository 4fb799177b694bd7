"""Runs a git command, with a time limit and none of the caller's git variables.

It does not use GitPython: importing that costs a hook more than its git commands do, and it would force a
locale on the user's commit hooks.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from grammar.errors import RingfenceError
from tracker.base import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.git.process import GitProcess

# These would turn a command on another repository, or change what its arguments mean.
INHERITED = frozenset(
    f"GIT_{name}"
    for name in "DIR WORK_TREE IMPLICIT_WORK_TREE COMMON_DIR INDEX_FILE OBJECT_DIRECTORY NAMESPACE PREFIX"
    " ALTERNATE_OBJECT_DIRECTORIES QUARANTINE_PATH GRAFT_FILE SHALLOW_FILE CEILING_DIRECTORIES CONFIG"
    " LITERAL_PATHSPECS GLOB_PATHSPECS NOGLOB_PATHSPECS ICASE_PATHSPECS REFLOG_ACTION AUTHOR_DATE"
    " COMMITTER_DATE EXTERNAL_DIFF DIFF_OPTS REDIRECT_STDIN REDIRECT_STDOUT REDIRECT_STDERR".split()
)
FROM_INPUT = ("--pathspec-from-file=-", "--pathspec-file-nul")


class GitError(RingfenceError):
    """git could not be run, or refused."""


class Refusal(GitError):
    """git ran to its end, and failed."""


def run(
    top: str,
    *arguments: str,
    given: bytes = b"",
    seconds: float = 60,
    fine: tuple[int, ...] = (0,),
    variables: Mapping[str, str] | None = None,
    output: int | None = None,
) -> bytes:
    """Runs git in the folder `top`, with `given` as its input, and returns what it printed.

    It raises a Refusal unless the exit status is among `fine`, and a GitError if git cannot be started or
    takes more than `seconds`. With a file as `output`, git can finish even if this process is killed.
    """
    # Most calls that write need no git, and a hook pays for each import.
    import subprocess

    from tracker.git.process import GitProcess

    output = subprocess.PIPE if output is None else output
    environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
    try:
        process = GitProcess(
            ["git", "--no-optional-locks", "-C", top, *arguments],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=environment | dict(variables or {}),
            # A host that kills its hook must not kill a git that holds the index's lock.
            **system.apart(),
        )
    except OSError as error:
        raise GitError(f"git cannot be run: {error.strerror}") from error
    try:
        printed, errors = process.communicate(given, timeout=seconds)
    except subprocess.TimeoutExpired:
        _stop(process)
        raise GitError(f"git took more than {seconds:.0f} seconds") from None
    if process.returncode not in fine:
        raise Refusal(last_words(errors or b""))
    return printed or b""


def names(top: str, *arguments: str, given: bytes = b"", fine: tuple[int, ...] = (0,)) -> list[str]:
    """Runs a git command that ends each field of its output with NUL, and returns those fields."""
    return os.fsdecode(run(top, *arguments, given=given, fine=fine)).split("\0")[:-1]


def literal(name: str) -> str:
    """Returns a pathspec that git reads as exactly that name. An empty name stands for the whole folder."""
    return f":(literal){name}" if name else "."


def as_input(lines: Iterable[str]) -> bytes:
    """Returns the lines as input for a git command with `-z`: each is ended with NUL."""
    return os.fsencode("".join(f"{line}\0" for line in lines))


def last_words(printed: bytes) -> str:
    """Returns the last three lines of a program's output as one short line, for an error message."""
    lines = [line.strip() for line in printed.decode(errors="replace").splitlines() if line.strip()]
    return " / ".join(lines[-3:])[-400:]


def _stop(process: GitProcess) -> None:
    """Stops a git process, together with the hooks that it has started.

    It asks politely first, so that git removes its locks, and kills it after two seconds.
    """
    import signal
    import subprocess

    if hasattr(os, "killpg"):
        os.killpg(process.pid, signal.SIGTERM)
    else:
        process.terminate()
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:
        process.kill()
