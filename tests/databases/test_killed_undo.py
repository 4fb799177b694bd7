"""`ringfence undo` is killed, with all of its process group, while it restores to a real server."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.databases.servers import MariaDbServer
from tests.databases.servers import mariadb_server as mariadb_server
from tests.databases.servers import postgres_server as postgres_server
from tests.tracker.checkpoints.workspace import Agent, Folder

pytestmark = [pytest.mark.servers, pytest.mark.skipif(sys.platform == "win32", reason="needs a server")]

UNDO = ["undo", "1", "--yes"]
RINGFENCE = Path(sys.executable).with_name("ringfence")
SHOP = """
create table people (id int, phone text);
insert into people values (1, 'first phone'), (2, 'second phone');
create view phones as select phone from people;
"""
MARIADB_TRIGGER = "create trigger checked before insert on people for each row set new.id = abs(new.id)"
POSTGRES_TRIGGER = """
create trigger checked before update on people for each row
execute function suppress_redundant_updates_trigger()
"""
MIGRATION = (
    "drop view phones; drop table people; create table people (id int); insert into people values (3);"
    " create view newer as select 1 as one"
)
# These are the rows, and then the tables, views and triggers.
BEFORE_TASK = ["1", "2", "checked", "people", "phones"]
AFTER_TASK = ["3", "newer", "people"]


class Shop:
    """A shop is a project whose first task has changed two files and the database."""

    def __init__(self, server, path):
        self.server, self.project = server, Folder(path)
        self.is_mariadb = isinstance(server, MariaDbServer)
        server.sql("drop database if exists shop; create database shop")
        server.sql(SHOP + (MARIADB_TRIGGER if self.is_mariadb else POSTGRES_TRIGGER), "shop")
        self.project.write({"a": "old\n", "b": "old\n"})
        client = f"psql {server.url('shop')} -c"
        if self.is_mariadb:
            client = f"mariadb -h 127.0.0.1 -P {server.port} -u root shop -e"
        Agent(self.project, tracking=False).task(f"{client} '{MIGRATION}'", "echo new > a; echo new > b")

    def data(self):
        """Return what the app sees. No Ringfence runs for that, which might finish a restore."""
        schema = "shop" if self.is_mariadb else "public"
        seen = self.server.sql(
            "select id from people;"
            f"select table_name from information_schema.tables where table_schema = '{schema}';"
            f"select trigger_name from information_schema.triggers where trigger_schema = '{schema}'",
            "shop",
        )
        return sorted(seen.split())

    def files(self):
        return sorted(self.project.read(name) for name in "ab")

    def start(self, *argv):
        return subprocess.Popen(argv, cwd=self.project.path, start_new_session=True)

    def check_that_another_undo_finishes(self):
        done = subprocess.run([RINGFENCE, *UNDO], cwd=self.project.path, capture_output=True, text=True)
        assert done.returncode == 0 and "Done." in done.stdout, done.stdout + done.stderr
        assert "Warning" not in done.stdout + done.stderr
        assert (self.data(), self.files()) == (BEFORE_TASK, ["old\n", "old\n"])


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def shop(request, tmp_path, user_settings):
    user_settings(todo=False, readme=False)
    return Shop(request.getfixturevalue(f"{request.param}_server"), tmp_path.resolve() / "project")


@pytest.mark.parametrize(
    ("shop", "moment", "expected"),
    [
        ("postgres", "entered", AFTER_TASK),
        ("postgres", "loading", AFTER_TASK),
        ("postgres", "committing", None),
        ("postgres", "restored", BEFORE_TASK),
        ("postgres", "one file", BEFORE_TASK),
        ("mariadb", "entered", AFTER_TASK),
        ("mariadb", "loading", AFTER_TASK),
        ("mariadb", "swapping", BEFORE_TASK),
        ("mariadb", "restored", BEFORE_TASK),
        ("mariadb", "one file", BEFORE_TASK),
    ],
    indirect=["shop"],
)
def test_a_kill_leaves_the_old_data_or_the_new(shop, moment, expected):
    with shop.start(sys.executable, Path(__file__).with_name("dying_undo.py"), moment, *UNDO) as undo:
        assert undo.wait() == -signal.SIGKILL
    if moment == "swapping":
        wait_until(lambda: shop.data() == expected)
    seen = [name for name in shop.data() if not name.startswith("_ringfence_")]
    assert seen in ([expected] if expected else [AFTER_TASK, BEFORE_TASK])
    assert shop.files() == ["new\n", "old\n" if moment == "one file" else "new\n"]
    shop.check_that_another_undo_finishes()


@contextmanager
def reading(server, view):
    """Keep a transaction open that has read the view, so that nobody can drop it."""
    argv = [*server.client(), "--unbuffered", "shop"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:
        print(f"begin; select * from {view};", file=reader.stdin, flush=True)
        assert reader.stdout.readline()
        yield


@pytest.mark.parametrize("shop", ["mariadb"], indirect=True)
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_views_and_triggers_come_back_after_a_kill_between_them_and_the_tables(shop, how):
    waiting = "select id from information_schema.processlist where info like 'DROP VIEW%'"
    with reading(shop.server, "newer"):
        undo = shop.start(RINGFENCE, *UNDO)
        wait_until(lambda: shop.server.sql(waiting))
        os.killpg(undo.pid, signal.Signals[how])
    assert undo.wait() != 0
    wait_until(lambda: shop.data() == BEFORE_TASK)
    assert shop.files() == ["new\n", "new\n"]
    shop.check_that_another_undo_finishes()
