"""Real servers on loopback, each with its own folder and port."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from guard.databases.uses import MYSQL, POSTGRESQL, Address
from tests.missing_tools import missing


def program(name):
    found = shutil.which(
        name, path=os.pathsep.join([*glob.glob("/usr/lib/postgresql/*/bin"), "/usr/sbin", os.environ["PATH"]])
    )
    return found or missing(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


@contextmanager
def serving(argv, probe, stop=signal.SIGTERM, **options):
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            while subprocess.run(probe, capture_output=True, check=False).returncode:
                assert server.poll() is None, f"{argv[0]} did not start"
                time.sleep(0.05)
            yield
        finally:
            server.send_signal(stop)


def client(argv):
    def run(*arguments, stdin=""):
        return subprocess.run([*argv, *arguments], input=stdin, text=True, capture_output=True, check=False)

    return run


class PostgresServer:
    """A cluster of the tests' own. Every role is trusted, but `guarded`, which has to give its password."""

    def __init__(self, folder):
        self.folder = folder
        self.port = int(free_port())
        # PostgreSQL refuses to run as root.
        self.owner = {"user": "nobody"} if os.geteuid() == 0 else {}
        if self.owner:
            shutil.chown(folder, **self.owner)
        self._process = None

    def make(self):
        """Make a new cluster, in place of any that was there."""
        data = Path(self.folder, "data")
        shutil.rmtree(data, ignore_errors=True)
        argv = [program("initdb"), "--no-sync", "--no-locale", "-E", "UTF8", "-U", "postgres", "-A", "trust"]
        subprocess.run([*argv, "data"], check=True, capture_output=True, cwd=self.folder, **self.owner)
        rules = data / "pg_hba.conf"
        rules.write_text("host all guarded 127.0.0.1/32 scram-sha-256\n" + rules.read_text())

    def start(self):
        argv = [program("postgres"), "-F", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port)]
        probe = [*self.psql(), "-c", "select"]
        self._process = ExitStack()
        self._process.enter_context(
            serving([*argv, "-k", self.folder], probe, signal.SIGINT, cwd=self.folder, **self.owner)
        )

    def stop(self):
        if self._process:
            self._process.close()

    def psql(self, user="postgres"):
        """Return the words that start psql."""
        return [program("psql"), "-XAtq", "-h", "127.0.0.1", "-p", str(self.port), "-U", user]

    def sql(self, text, database="postgres", user="postgres"):
        """Run statements that must succeed, and return what they print."""
        done = subprocess.run(
            [*self.psql(user), "-v", "ON_ERROR_STOP=1"],
            input=text,
            env={**os.environ, "PGDATABASE": database, "PGCLIENTENCODING": "UTF8"},
            encoding="utf-8",
            capture_output=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def address(self, database, user="postgres"):
        return Address(POSTGRESQL, "127.0.0.1", self.port, database, user)

    def url(self, database, user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"


@contextmanager
def running_postgres():
    # No other user can reach pytest's folders.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        server = PostgresServer(folder)
        server.make()
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="module")
def postgres_server():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="module")
def postgres():
    """Runs psql."""
    with running_postgres() as server:
        yield client(server.psql())


class MariaDbServer:
    """A server of the tests' own, with grant tables. Its root has no password."""

    def __init__(self, folder):
        self.folder = folder
        self.port = int(free_port())
        self._options = [
            "--no-defaults",
            f"--datadir={folder}",
            "--innodb-log-file-size=8M",
            "--debug-no-sync",
        ]
        if os.geteuid() == 0:
            self._options.append("--user=root")

    def make(self):
        argv = [program("mariadb-install-db"), *self._options, "--auth-root-authentication-method=normal"]
        subprocess.run([*argv, "--skip-test-db", "--skip-name-resolve"], check=True, capture_output=True)

    def running(self):
        argv = [program("mariadbd"), *self._options, "--socket=socket", "--bind-address=127.0.0.1"]
        return serving([*argv, f"--port={self.port}"], [*self.client(), "-e", "select 1"])

    def client(self, user="root"):
        """Return the words that start the client."""
        place = ["-h", "127.0.0.1", "-P", str(self.port), "-u", user]
        return [program("mariadb"), "--no-defaults", "-NB", "--default-character-set=utf8mb4", *place]

    def sql(self, text, database="", user="root"):
        """Run statements that must succeed, and return what they print."""
        argv = [*self.client(user), "--comments", *([f"--database={database}"] if database else [])]
        done = subprocess.run(argv, input=text, encoding="utf-8", capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def address(self, database, user="root"):
        return Address(MYSQL, "127.0.0.1", self.port, database, user)

    def url(self, database, user="root"):
        return f"mysql://{user}@127.0.0.1:{self.port}/{database}"


@pytest.fixture(scope="module")
def mariadb_server(tmp_path_factory):
    server = MariaDbServer(tmp_path_factory.mktemp("mariadb"))
    server.make()
    with server.running():
        yield server


@pytest.fixture(scope="module")
def mariadb(tmp_path_factory):
    """Runs MariaDB's client. With no grant tables, the server starts in an empty folder."""
    port, folder = free_port(), tmp_path_factory.mktemp("mariadb")
    cli = [program("mariadb"), "--no-defaults", "-NB", "-h", "127.0.0.1", "-P", port]
    argv = [
        program("mariadbd"),
        "--no-defaults",
        f"--datadir={folder}",
        "--socket=socket",
        "--skip-grant-tables",
    ]
    argv += ["--bind-address=127.0.0.1", f"--port={port}", "--innodb-log-file-size=4M", "--debug-no-sync"]
    if os.geteuid() == 0:
        argv.append("--user=root")
    with serving(argv, [*cli, "-e", "select 1"]):
        yield client(cli)


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    """Runs redis-cli."""
    port = free_port()
    cli = [program("redis-cli"), "-h", "127.0.0.1", "-p", port]
    argv = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with serving(argv, [*cli, "ping"], cwd=tmp_path_factory.mktemp("redis")):
        yield client(cli)
