"""Runs a server's client programs, on this machine or in its container, against the proven server only."""

from __future__ import annotations

import getpass
import math
import os
import posixpath
import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO

from guard.databases.uses import MYSQL, Address
from tracker.base import system
from tracker.checkpoints.store.databases import client_files, locality
from tracker.checkpoints.store.databases.programs import NAMES, find_program
from tracker.checkpoints.store.databases.protocol import Unreachable
from tracker.checkpoints.store.databases.routes import Container, port_of

# The user's own variables could send a client elsewhere, or change what it prints.
_DROPPED = ("PG", "PSQL", "MYSQL", "MARIADB", "LIBMYSQL", "LC_ALL", "LANGUAGE")
_PIECE_BYTES = 1 << 20
_ERROR_BYTES = 1 << 16
_LOGIN_SECONDS = 10


class ClientFailed(Unreachable):
    """A client ended with an error. `errors` is what it printed, without passwords."""

    def __init__(self, program: str, status: int, errors: str) -> None:
        lines = [line.strip() for line in errors.splitlines() if line.strip()]
        telling = [line for line in lines if re.search("error|fatal", line, re.IGNORECASE)] or lines
        super().__init__(f"{program} failed: {telling[0][:300] if telling else f'status {status}'}")
        self.status = status
        self.errors = errors


class OutOfTime(Unreachable):
    """A client was stopped at its deadline."""


class Clients:
    """This runs the client programs of one database.

    To make it proves that the server is local, or raises Unreachable.
    """

    def __init__(self, address: Address, passwords: Sequence[str], root: str) -> None:
        self.address = address
        self._root = root
        self._given_passwords = passwords
        self._password: str | None = None
        self._versions: dict[str, bytes] = {}
        self.prove()

    def prove(self) -> None:
        """Proves anew that the address leads to a server on this machine, and remembers the way there.

        It raises Unreachable if not.
        """
        self._route = locality.prove(self.address, self._root)

    def run(
        self,
        program: str,
        arguments: Sequence[str],
        *,
        deadline: float,
        database: str | None = None,
        stdin: bytes | Iterable[bytes] = b"",
        stdout: IO[bytes] | Callable[[bytes], object] | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> bytes:
        """Runs a client to its end, and returns its output unless `stdout` takes that.

        The arguments have no host, port, user or password. A client of PostgreSQL connects to `database`,
        by default the address's. If `stdin` raises an error, the client is killed before its input ends.
        """
        pieces: list[bytes] = []
        failures: list[BaseException] = []
        take = stdout if callable(stdout) else pieces.append
        file = None if callable(stdout) else stdout
        with self.start(
            program, arguments, deadline=deadline, database=database, variables=variables, stdout=file
        ) as process:
            source = [stdin] if isinstance(stdin, bytes) else stdin
            feeder = threading.Thread(target=_feed, args=(process, source, failures), daemon=True)
            feeder.start()
            try:
                while process.stdout and (piece := os.read(process.stdout.fileno(), _PIECE_BYTES)):
                    take(piece)
                process.wait()
            finally:
                process.kill()
                feeder.join()
            if failures:
                raise failures[0]
        return b"".join(pieces)

    def run_apart(
        self, program: str, arguments: Sequence[str], script: Iterable[bytes], *, deadline: float
    ) -> None:
        """Runs a whole script, which goes on if this process is killed or loses its terminal."""
        with TemporaryFile() as source, TemporaryFile() as output:
            try:
                source.writelines(script)
                source.seek(0)
            except OSError as error:
                raise Unreachable(f"the script for {program} cannot be written: {error.strerror}") from None
            with self.start(program, arguments, deadline=deadline, stdout=output, whole_input=source):
                pass

    @contextmanager
    def start(
        self,
        program: str,
        arguments: Sequence[str],
        *,
        deadline: float,
        database: str | None = None,
        variables: Mapping[str, str] | None = None,
        stdout: IO[bytes] | None = None,
        whole_input: IO[bytes] | None = None,
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Starts a client with pipes. When the block ends, its input is closed and it is waited for.

        One that has its `whole_input` in a file needs nothing more of this process, and may outlive it.
        """
        if self._password is None:
            self._password = self._working_password(deadline)
        own = self._variables(self._password, database) | dict(variables or {})
        arguments = [*self._options(program), *arguments]
        with self._process(program, arguments, own, deadline, stdout, whole_input) as process:
            yield process

    def is_mariadb_client(self, program: str) -> bool:
        """Tells whether the installed client program is MariaDB's, and not MySQL's."""
        path = self._path_of(program)
        if "mariadb" in os.path.basename(path if self._route.container else os.path.realpath(path)):
            return True
        if program not in self._versions:
            deadline = time.monotonic() + _LOGIN_SECONDS
            with self._process(program, ["--no-defaults", "--version"], {}, deadline, None) as process:
                self._versions[program] = process.communicate()[0]
        return b"MariaDB" in self._versions[program]

    @contextmanager
    def _process(
        self,
        program: str,
        arguments: Sequence[str],
        variables: dict[str, str],
        deadline: float,
        stdout: IO[bytes] | None,
        whole_input: IO[bytes] | None = None,
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Starts a client with just these arguments and database variables, in the server's container if it
        has one.

        When the block ends, it waits for the client, and raises OutOfTime or ClientFailed if that has failed.
        """
        out_of_time = OutOfTime("it takes too long")
        if time.monotonic() >= deadline:
            raise out_of_time
        container = self._route.container
        launcher = _exec_words(container, variables) if container else []
        words = [*launcher, self._path_of(program), *arguments]
        inherited = container.engine.environment() if container else os.environ
        environment = {name: value for name, value in inherited.items() if not name.startswith(_DROPPED)}
        with TemporaryFile() as errors:
            try:
                process = subprocess.Popen(
                    words,
                    stdin=whole_input or subprocess.PIPE,
                    stdout=stdout or subprocess.PIPE,
                    stderr=errors,
                    env=environment | variables,
                    # Windows would load libraries from the current folder, which is the project's.
                    cwd=os.path.dirname(words[0]),
                    **(system.apart() if whole_input else {}),
                )
            except (OSError, ValueError) as error:
                raise Unreachable(f"{program} cannot be run: {error}") from None
            try:
                with _ended_by(deadline, process):
                    yield process
            except BrokenPipeError:
                # The client has gone, and what it printed says why.
                if not process.returncode:
                    raise
            if process.returncode and time.monotonic() >= deadline:
                raise out_of_time
            if process.returncode:
                errors.seek(0)
                printed = errors.read(_ERROR_BYTES).decode(errors="replace")
                raise ClientFailed(program, process.returncode, self._masked(printed))

    def _path_of(self, program: str) -> str:
        """Returns the path of a client program, or its name in the container.

        It raises Unreachable if there is none.
        """
        if container := self._route.container:
            for name in NAMES.get(program, (program,)):
                if name in container.programs:
                    return name
            raise Unreachable(f"its container has no {program}")
        if path := find_program(program, self._root, self._route.server_path):
            return path
        raise Unreachable(f"{program} is not installed")

    def _user(self) -> str:
        """Returns the account in the database, or empty text if the client's default is the right one."""
        if self.address.user:
            return self.address.user
        container = self._route.container
        if container and self.address.container:
            return "" if self.address.engine == MYSQL else container.variables.get("PGUSER", "")
        if self.address.engine == MYSQL and (user := client_files.mysql_options().get("user")):
            return user
        return _login_name() if container else ""

    def _options(self, program: str) -> list[str]:
        """Returns the options that keep a client from the user's files and from prompts, and for MySQL send
        it to the proven server.
        """
        if self.address.engine != MYSQL:
            return ["-X", "-w"] if program == "psql" else ["-w"]
        route = self._route
        if route.is_socket:
            options = ["--protocol=SOCKET", "--host=localhost", f"--socket={route.place}"]
        else:
            options = ["--protocol=TCP", f"--host={route.place}", f"--port={route.port}"]
        if user := self._user():
            options.append(f"--user={user}")
        return ["--no-defaults", *options]

    def _variables(self, password: str, database: str | None) -> dict[str, str]:
        """Returns the variables that give a client its password, and for PostgreSQL the proven server and the
        `database`.
        """
        if self.address.engine == MYSQL:
            return {"MYSQL_PWD": password} if password else {}
        host, port = self._route.place, str(self._route.port)
        if self._route.is_socket:
            host, port = posixpath.dirname(host), host.rpartition(".")[2]
            if "," in host:
                raise Unreachable("its socket's folder reads as a list of hosts")
        variables = {
            "PGHOST": host,
            "PGPORT": port,
            "PGUSER": self._user(),
            "PGPASSWORD": password,
            # Unlike an argument, this variable is never read as a connection string.
            "PGDATABASE": self.address.name if database is None else database,
            "PGAPPNAME": "ringfence",
            "PGCONNECT_TIMEOUT": str(_LOGIN_SECONDS),
            # A client with a Kerberos ticket would ask the network for another.
            "PGGSSENCMODE": "disable",
            "LC_MESSAGES": "C",
        }
        return {name: value for name, value in variables.items() if value}

    def _passwords(self) -> list[str]:
        """Returns the passwords to try, in order: those given, that of the user's own file, and those of the
        container.
        """
        address = self.address
        found = list(self._given_passwords)
        if address.engine == MYSQL:
            found.append(client_files.mysql_options().get("password", ""))
            names = ["MYSQL_PWD", "MYSQL_PASSWORD", "MARIADB_PASSWORD"]
            if address.user in ("", "root"):
                names = ["MYSQL_PWD", "MYSQL_ROOT_PASSWORD", "MARIADB_ROOT_PASSWORD"]
        else:
            user = self._user() or _login_name()
            found.append(client_files.pgpass_password(address.host, port_of(address), address.name, user))
            names = ["PGPASSWORD", "POSTGRES_PASSWORD"]
        if container := self._route.container:
            found += [container.variables.get(name, "") for name in names]
        return list(dict.fromkeys(filter(None, found)))

    def _working_password(self, deadline: float) -> str:
        """Returns the first password that the server takes, or else the first of all.

        They are tried ahead of the real work, since streamed input could not be sent a second time.
        """
        passwords = self._passwords()
        if self.address.engine == MYSQL:
            # MySQL refuses a password for an account that has none.
            program, query, passwords = "mysql", "--execute=SELECT 1", [*passwords, ""]
        else:
            program, query = "psql", "--command=SELECT 1"
        if len(passwords) < 2:
            return "".join(passwords)
        for password in passwords:
            variables = self._variables(password, None)
            try:
                with self._process(program, [*self._options(program), query], variables, deadline, None):
                    return password
            except ClientFailed as failure:
                # PostgreSQL looks for the database only after it has taken the password.
                if re.search(r'database ".*" does not exist', failure.errors):
                    return password
        return passwords[0]

    def _masked(self, text: str) -> str:
        """Returns a client's output with `***` for each password in it."""
        for password in self._passwords():
            # To mask a password that is also the user's name would give it away.
            if password not in (self.address.user, self.address.name):
                text = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", text)
        return text


def _exec_words(container: Container, variables: Mapping[str, str]) -> list[str]:
    """Returns the words that start a program in the container with these `variables`, and without its own for
    database clients.
    """
    words = [*container.engine.words, "exec", "-i"]
    if container.user:
        words.append(f"--user={container.user}")
    for name in variables:
        # With no value here, the engine takes it from its own environment.
        words += ["-e", name]
    words += [container.id, "env"]
    for name in container.variables:
        if name.startswith(_DROPPED) and name not in variables:
            words += ["-u", name]
    return words


def _login_name() -> str:
    """Returns the name of this process's user, or empty text if it has none."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""


@contextmanager
def _ended_by(deadline: float, process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Kills the process at the deadline or on an error. Otherwise it ends its input, and waits for it."""
    timer = threading.Timer(deadline - time.monotonic(), process.kill)
    timer.daemon = True
    if math.isfinite(deadline):
        timer.start()
    try:
        yield
    except BaseException:
        process.kill()
        raise
    finally:
        if process.stdin:
            with suppress(OSError):
                process.stdin.close()
        if process.stdout and not process.stdout.closed:
            while process.stdout.read(_PIECE_BYTES):
                pass
            process.stdout.close()
        process.wait()
        timer.cancel()


def _feed(process: subprocess.Popen[bytes], source: Iterable[bytes], failures: list[BaseException]) -> None:
    """Writes the source to a client's input, and closes that.

    If the source raises, it kills the client and adds the error to `failures`.
    """
    assert process.stdin
    try:
        for piece in source:
            try:
                process.stdin.write(piece)
                process.stdin.flush()
            except OSError:
                # The client has ended, and its status says why.
                break
    except BaseException as error:
        failures.append(error)
        # A client would take the end of its input for the end of the script, and might commit.
        process.kill()
        process.wait()
    with suppress(OSError):
        process.stdin.close()
