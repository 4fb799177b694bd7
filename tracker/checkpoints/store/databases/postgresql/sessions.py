"""Runs psql and pg_dump so that no setting of a role or a database changes what they read or write."""

from __future__ import annotations

import os
import re
import secrets
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain

from tracker.checkpoints.store.databases.clients import ClientFailed, Clients
from tracker.checkpoints.store.databases.protocol import Unreachable

NO_DEADLINE = float("inf")
_PSQL_OPTIONS = ["--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"]
_SETTINGS = {
    "search_path": "pg_catalog",
    "standard_conforming_strings": "on",
    # A server knows this zone even if it has no files of zones.
    "TimeZone": "GMT",
    "bytea_output": "hex",
    "lc_monetary": "C",
    "client_min_messages": "error",
    "default_transaction_read_only": "off",
    "default_transaction_isolation": r"read\ committed",
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    "jit": "off",
}
# A lock that is held for longer than this is not about to be released.
_READING_LOCK_SECONDS = 2.0
_WRITING_LOCK_SECONDS = 10.0
_BLOCK_BYTES = 2**20


def query(clients: Clients, text: str, deadline: float, database: str | None = None) -> list[str]:
    """Runs statements through psql, in `database` or else the address's, and returns the lines that they
    print.
    """
    variables = _variables(_reading_lock_seconds(deadline))
    output = clients.run(
        "psql", _PSQL_OPTIONS, deadline=deadline, database=database, stdin=text.encode(), variables=variables
    )
    return [line.decode(errors="replace") for line in output.splitlines()]


def execute(clients: Clients, script: Iterable[bytes], database: str | None = None) -> None:
    """Runs a script to its end, and stops at the first error."""
    marker = secrets.token_hex(16).encode()
    tail = b""

    def keep_tail(output: bytes) -> None:
        nonlocal tail
        tail = (tail + output)[-100:]

    # Where psql can, it is told to take nothing in the script for a command of its own, as pg_dump has it.
    commands = clients.run("psql", ["--help=commands"], deadline=NO_DEADLINE)
    start = [b"\\restrict %s\n" % secrets.token_hex(16).encode()] if b"\\restrict" in commands else []
    clients.run(
        "psql",
        _PSQL_OPTIONS,
        deadline=NO_DEADLINE,
        database=database,
        stdin=in_blocks(chain(start, script, [b"SELECT '%s';\n" % marker])),
        stdout=keep_tail,
        variables=_variables(_WRITING_LOCK_SECONDS),
    )
    # An input that is cut short is no error to psql.
    if marker not in tail:
        raise Unreachable("psql stopped before the end of its input")


@contextmanager
def dumping(clients: Clients, encoding: str, deadline: float) -> Iterator[Iterator[bytes]]:
    """Gives pg_dump's output in blocks. Only the end of the `with` block tells whether that was all of it."""
    lock_seconds = _reading_lock_seconds(deadline)
    arguments = [
        "--create",
        "--no-subscriptions",
        f"--encoding={encoding}",
        f"--lock-wait-timeout={_milliseconds(lock_seconds)}",
    ]
    with clients.start("pg_dump", arguments, deadline=deadline, variables=_variables(lock_seconds)) as dump:
        output = dump.stdout
        assert output is not None
        if sys.platform == "linux":
            import fcntl

            # With a whole block in the pipe, pg_dump works on while we store the last one.
            with suppress(OSError):
                fcntl.fcntl(output, fcntl.F_SETPIPE_SZ, _BLOCK_BYTES)
        yield iter(lambda: output.read(_BLOCK_BYTES), b"")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Reduces a client's error to its reason. The lines that follow that may quote the user's rows."""
    try:
        yield
    except ClientFailed as error:
        if re.search("due to (lock|statement) timeout", error.errors):
            raise Unreachable("another session holds a lock in it") from error
        if found := re.search("(?:ERROR|FATAL): +(.+)", error.errors):
            raise Unreachable(f"the server said: {found[1].strip()}") from error
        raise
    except TimeoutError as error:
        raise Unreachable(str(error) or "there was no time for it") from error
    except OSError as error:
        raise Unreachable(error.strerror or str(error)) from error


def statements_in(file: str) -> str:
    """Returns the text of an SQL file that lies beside this module."""
    with open(os.path.join(os.path.dirname(__file__), file), encoding="utf-8") as source:
        return source.read()


def identifier(name: str) -> str:
    """Returns a name in PostgreSQL's double quotes."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Returns text as a string of SQL."""
    return "'" + text.replace("'", "''") + "'"


def in_blocks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Joins small pieces, since each one that is handed on costs a system call or a thread."""
    waiting: list[bytes] = []
    size = 0
    for piece in pieces:
        waiting.append(piece)
        size += len(piece)
        if size >= _BLOCK_BYTES // 2:
            yield b"".join(waiting)
            waiting, size = [], 0
    if size:
        yield b"".join(waiting)


def _reading_lock_seconds(deadline: float) -> float:
    """Returns how long a read may wait for a lock, which is at most half of the time that is left."""
    return min(_READING_LOCK_SECONDS, (deadline - time.monotonic()) / 2)


def _milliseconds(seconds: float) -> int:
    """Returns a timeout for the server, in milliseconds and at least 1."""
    # To the server, 0 means no limit.
    return max(int(seconds * 1000), 1)


def _variables(lock_seconds: float) -> dict[str, str]:
    """Returns the variables that give a client's session our settings, with that timeout for locks."""
    settings = _SETTINGS | {"lock_timeout": str(_milliseconds(lock_seconds))}
    options = " ".join(f"-c {name}={value}" for name, value in settings.items())
    return {"PGOPTIONS": options, "PGCLIENTENCODING": "UTF8", "PGAPPNAME": "ringfence"}
