"""Runs statements through the `mysql` client, and quotes what goes into them."""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import chain

from tracker.checkpoints.store.databases.clients import ClientFailed, Clients
from tracker.checkpoints.store.databases.protocol import Unreachable

# A pattern for a name as the server writes it.
QUOTED_NAME = r"`(?:[^`]|``)+`"

UNKNOWN_DATABASE = 1049
LOCK_WAIT_TIMEOUT = 1205
DEADLOCK = 1213
DISABLED_BY_OPTION = 1290
# The rest are a full disk, too many connections, a refused login, a shutdown, and two kinds of kill.
_PASSING_ERRORS = (LOCK_WAIT_TIMEOUT, DEADLOCK, 1021, 1114, 1040, 1045, 1053, 1317, 1927)

# This mode takes back every value that a table can hold, such as a key of 0 or the 30th of February.
LOADING_MODE = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"
_BUSY = "ringfence_is_busy"
_LOCK_SECONDS = 2
_TURN_SECONDS = 30
_BLOCK_BYTES = 2**20
# In binary mode the client obeys none of its own commands, such as `source` or `\!`, but for `delimiter`.
_OPTIONS = (
    "--batch",
    "--skip-column-names",
    "--binary-mode",
    "--comments",
    "--quick",
    "--skip-reconnect",
    "--default-character-set=utf8mb4",
    "--max-allowed-packet=1G",
)
_ESCAPES = {"0": "\0", "t": "\t", "n": "\n", "\\": "\\"}


class Refused(Unreachable):
    """The server has answered with an error, which has that number."""

    def __init__(self, number: int, message: str) -> None:
        super().__init__(message)
        self.number = number

    @property
    def is_passing(self) -> bool:
        """Tells whether the same statement may work later.

        The numbers from 2000 to 2999 are the client's own.
        """
        return self.number in _PASSING_ERRORS or 2000 <= self.number < 3000


def quoted(name: str) -> str:
    """Returns a name in MySQL's backquotes."""
    return "`" + name.replace("`", "``") + "`"


def literal(text: str) -> str:
    """Returns the text in a form that no SQL mode reads differently."""
    return f"_utf8mb4 x'{encoded(text).hex()}'"


def encoded(text: str) -> bytes:
    """Returns text as UTF-8, with the bytes that were no text as they came."""
    # A definition may hold bytes that are no text, such as a binary column's default.
    return text.encode("utf-8", "surrogateescape")


def is_this_database(column: str) -> str:
    """Returns a condition for `information_schema`, which by itself would take `Shop` for `shop`."""
    is_same_case = f"HEX({column}) = HEX(DATABASE())"
    return f"({column} = DATABASE() AND ({is_same_case} OR @@lower_case_table_names > 0))"


class MySqlSession:
    """This sends statements to one MySQL database.

    Each method makes a connection of its own, which stops at the first error and at the deadline.
    """

    def __init__(self, clients: Clients, deadline: float) -> None:
        self.clients = clients
        self.deadline = deadline
        self.database = clients.address.name
        # No body of a routine can have this in it, so none can end its statement early.
        self._delimiter = f"@@{secrets.token_hex(6)}".encode()

    def ask(self, statements: Iterable[str], *, in_database: bool = True) -> list[list[str]]:
        """Returns the rows of all the statements, in order."""
        output = self._run(map(encoded, statements), in_database).decode("utf-8", "surrogateescape")
        return [[_unescaped(field) for field in line.split("\t")] for line in output.split("\n")[:-1]]

    def change(self, statements: Iterable[str | bytes], *, in_database: bool = True) -> None:
        """Runs the statements once no other session of ours is changing the database."""
        self._run(self._in_turn(statements), in_database)

    def change_to_the_end(self, statements: Iterable[str]) -> None:
        """Runs the statements as `change` does, but so that a kill of this process lets all of them run, or
        none.
        """
        arguments, script = self._arguments(in_database=True), self._script(self._in_turn(statements))
        with _explained():
            self.clients.run_apart("mysql", arguments, script, deadline=self.deadline)

    def stream(self, statements: Iterable[str]) -> Iterator[bytes]:
        """Yields what the statements print, as it comes."""
        # As one packet, all is written before the first answer can fill the other pipe.
        script = b"".join(self._script([encoded(";\n".join(statements))]))
        return self.output_of("mysql", self._arguments(in_database=True), script)

    def output_of(self, program: str, arguments: list[str], script: bytes = b"") -> Iterator[bytes]:
        """Runs a client program with the `script` as its input, and yields its output in blocks."""
        with _explained(), self.clients.start(program, arguments, deadline=self.deadline) as process:
            assert process.stdin and process.stdout
            # A client that could not connect has gone, and its own error says why.
            with suppress(OSError):
                process.stdin.write(script)
                process.stdin.close()
            while block := process.stdout.read(_BLOCK_BYTES):
                yield block

    def end_others(self) -> None:
        """Ends the other connections to the database, as far as this user may. Their work rolls back."""
        others = self.ask(
            [
                "SELECT id FROM information_schema.processlist "
                f"WHERE {is_this_database('db')} AND id <> CONNECTION_ID()"
            ]
        )
        script = "".join(f"KILL {int(number)};\n" for (number,) in others)
        # One of them may have ended by itself meanwhile.
        with suppress(ClientFailed):
            self.clients.run("mysql", ["--force"], deadline=self.deadline, stdin=script.encode())

    def _in_turn(self, statements: Iterable[str | bytes]) -> Iterator[bytes]:
        """Returns the statements after ones that wait for our lock on the database, and switch its checks
        off.

        The lock is needed since the server may still be at work for a restore that has been killed.
        """
        lock = "ringfence " + sha256(encoded(self.database)).hexdigest()[:32]
        seconds = int(max(min(self.deadline - time.monotonic() - 1, _TURN_SECONDS), 0))
        # Outside a routine, a wrong value is the way to stop a script on a condition.
        turn = f"SET sql_mode = IF(GET_LOCK('{lock}', {seconds}), '{LOADING_MODE}', '{_BUSY}')"
        start = [turn, "SET foreign_key_checks = 0 /*M!100201 , check_constraint_checks = 0 */"]
        return (encoded(each) if isinstance(each, str) else each for each in chain(start, statements))

    def _run(self, statements: Iterable[bytes], in_database: bool) -> bytes:
        """Runs the statements through one client, and returns its output.

        Without `in_database`, no database is chosen.
        """
        with _explained():
            arguments, script = self._arguments(in_database), self._script(statements)
            return self.clients.run("mysql", arguments, deadline=self.deadline, stdin=script)

    def _arguments(self, in_database: bool) -> list[str]:
        return [*_OPTIONS, f"--database={self.database}"] if in_database else list(_OPTIONS)

    def _script(self, statements: Iterable[bytes]) -> Iterator[bytes]:
        """Yields the client's input: our delimiter, the session's settings, and then each statement."""
        # While a statement waits for a lock, the app's own queries queue up behind it.
        settings = (
            "SET NAMES utf8mb4; SET sql_mode = '', time_zone = '+00:00', sql_quote_show_create = 1, "
            f"autocommit = 1, sql_select_limit = 18446744073709551615, lock_wait_timeout = {_LOCK_SECONDS}, "
            f"innodb_lock_wait_timeout = {_LOCK_SECONDS} /*M! , max_statement_time = 0 */ "
            "/*!80003 , max_execution_time = 0, information_schema_stats_expiry = 0 */"
        )
        yield b"DELIMITER " + self._delimiter + b"\n"
        for statement in chain([settings.encode()], statements):
            yield statement + b"\n" + self._delimiter + b"\n"


@contextmanager
def _explained() -> Iterator[None]:
    """Turns a client's failure into Refused, with the server's own words and without the statement that is
    printed before them.
    """
    try:
        yield
    except ClientFailed as failure:
        found = re.findall(r"^ERROR (\d+)[^:\n]*: (.*)", failure.errors, re.MULTILINE)
        if not found:
            raise
        number, words = int(found[-1][0]), found[-1][1].strip()
        if _BUSY in words:
            raise Unreachable("another restore of it is running") from None
        if number in (LOCK_WAIT_TIMEOUT, DEADLOCK):
            raise Refused(number, "another connection holds a lock on one of its tables") from None
        raise Refused(number, f"the client reports: {words}") from None


def _unescaped(field: str) -> str:
    """Returns a field of the client's batch output with its backslash escapes undone."""
    return re.sub(r"\\([0tn\\])", lambda match: _ESCAPES[match[1]], field)
