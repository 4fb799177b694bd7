"""Handles the standard streams and exit statuses, for a command that never ends in a traceback."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Sequence
from typing import BinaryIO, NoReturn, TextIO

import click

from grammar.errors import RingfenceError
from grammar.text import ENCODING
from guard.display import printable

WRONG_CALL = 2
# What a shell reports for SIGINT and SIGPIPE. Click's own status for both is 1, which here is a verdict.
_INTERRUPTED = 130
_READER_GONE = 141


class Failure(click.ClickException):
    """The command cannot go on. `hint` says what to do next."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint


def run(command: click.Command, name: str, arguments: Sequence[str] | None) -> NoReturn:
    """Runs a click command, whose callback returns the exit status or None, and ends the process."""
    _set_up_streams()
    status = WRONG_CALL
    try:
        status = command.main(arguments, name, standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        complain("Error", " ".join(map(str.strip, error.format_message().splitlines())))
        if isinstance(error, Failure) and error.hint:
            complain("Hint", error.hint)
        elif isinstance(error, click.UsageError):
            complain("Hint", f"See `{error.ctx.command_path if error.ctx else name} --help`.")
    except RingfenceError as error:
        complain("Error", str(error))
    except (click.Abort, KeyboardInterrupt):
        status = _INTERRUPTED
    except OSError as error:
        complain("Error", describe(error))
        _discard(sys.stdout)
    except Exception as error:
        complain("Error", f"{name} has a bug: {type(error).__name__}: {error}")
    sys.exit(status)


def _set_up_streams() -> None:
    """Lets the standard streams print any character, and on Windows makes pipes and files use UTF-8
    and LF.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if os.name != "nt":
        return
    # Python gives a pipe or a file the system's old code page, and CRLF. Agents read UTF-8, as git writes it.
    # A console has UTF-8 already. PowerShell may start what it pipes with a byte order mark.
    for stream, encoding in ((sys.stdin, ENCODING), (sys.stdout, "utf-8"), (sys.stderr, "utf-8")):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding=encoding, errors=stream.errors)
            if stream is not sys.stdin:
                stream.reconfigure(newline="\n")


def say(text: str) -> None:
    """Writes a line to standard output at once. The caller has made it printable."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        _leave_unread()


def say_bytes(content: bytes) -> None:
    """Writes bytes to standard output at once, with no line end added or converted."""
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        _leave_unread()


def complain(kind: str, message: str) -> None:
    """Writes one line to standard error, such as `Warning: ...`."""
    try:
        if sys.stderr is not None:
            print(f"{kind}: {printable(message)}", file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def describe(error: OSError) -> str:
    """Returns an OSError as a short message, such as `a.sh: No such file or directory`."""
    reason = error.strerror or str(error)
    if isinstance(error, FileNotFoundError):
        # Windows has other words for it in each of its calls.
        reason = os.strerror(errno.ENOENT)
    return f"{error.filename}: {reason}" if isinstance(error.filename, str) else reason


def open_input(name: str) -> BinaryIO:
    """Opens a file, or standard input for `-`. Closing the result leaves standard input open."""
    if os.path.isdir(name) and name != "-":
        # Windows would say that it is not permitted.
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), name)
    if name != "-":
        return open(name, "rb")
    if sys.stdin is None:
        raise OSError(errno.EBADF, "closed", "standard input")
    return open(sys.stdin.fileno(), "rb", closefd=False)


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def wants_colour() -> bool:
    return is_terminal(sys.stdout) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _leave_unread() -> NoReturn:
    """Ends the command quietly, with the status of SIGPIPE, since nobody reads its output any more."""
    _discard(sys.stdout)
    raise click.exceptions.Exit(_READER_GONE) from None


def _discard(stream: TextIO | None) -> None:
    """Flushes a stream and, if it is broken, points it at the null device.

    Python flushes its streams at exit, and would report a broken one a second time.
    """
    if stream is None:
        return
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
