"""An SQLite database is one thing with its write-ahead log, also while a server has it open."""

import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

SERVER = """
import sqlite3, sys
database = sqlite3.connect("app.db", isolation_level=None)
for line in sys.stdin:
    print(database.execute(line).fetchall(), flush=True)
"""
DELETE = f"echo 'delete from t' | {shlex.join([sys.executable, '-c', SERVER])}"


@pytest.fixture
def server(repo):
    """Runs a statement in another process, which keeps the database open."""
    repo.write({".git/info/exclude": "app.db*\n"})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVER], cwd=repo.path, **pipes) as process:

        def ask(*statements):
            for statement in statements:
                print(statement, file=process.stdin, flush=True)
                answer = process.stdout.readline().strip()
            return answer

        ask.process = process
        yield ask


def fill(server, journal="wal"):
    server(f"pragma journal_mode={journal}", "create table t(x)", "insert into t values (1), (2)")


def rows(repo):
    with closing(sqlite3.connect(repo / "app.db")) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
        return [x for (x,) in database.execute("select x from t")]


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_the_running_server_sees_the_undo_and_goes_on(repo, agent, server, journal):
    fill(server, journal)
    agent.task(DELETE, hidden=True)
    assert (repo.logged(), server("select x from t")) == ({"app.db": "modified"}, "[]")
    repo.undo()
    assert server("insert into t values (3)", "select x from t") == "[(1,), (2,), (3,)]"
    assert rows(repo) == [1, 2, 3]
    repo.undo()
    assert server("select x from t") == "[]"


@pytest.mark.parametrize("how", ["ends", "is killed"])
@pytest.mark.parametrize("command", [DELETE, "rm app.db", "rm app.db*", "rm app.db-wal", "echo x > app.db"])
@pytest.mark.parametrize("hidden", [False, True])
def test_rows_that_were_only_in_the_log_come_back_after_the_server(repo, agent, server, how, command, hidden):
    fill(server)
    agent.task(command, hidden=hidden)
    server.process.stdin.close() if how == "ends" else server.process.kill()
    server.process.wait()
    repo.undo()
    assert rows(repo) == [1, 2]


def test_a_log_that_outlived_its_database_is_not_applied_to_the_one_that_comes_back(repo, agent, server):
    fill(server)
    agent.task("rm app.db")
    server("delete from t")
    server.process.kill()
    server.process.wait()
    repo.undo()
    assert rows(repo) == [1, 2]


def test_a_server_that_never_gives_up_its_lock(repo, agent, server):
    server("pragma locking_mode=exclusive")
    fill(server)
    agent.task("rm app.db*", hidden=True)
    repo.undo()
    assert rows(repo) == [1, 2]


def test_a_database_that_is_only_read_is_no_change(repo, agent, server):
    fill(server)
    agent.task(DELETE.replace("delete from", "select * from"), "echo x > a.txt", hidden=True)
    assert repo.logged() == {"a.txt": "modified"}


def test_a_new_database_goes_with_its_log(repo, agent, server):
    call, _ = agent.announce("./serve.sh")
    fill(server)
    agent.finish(call)
    repo.undo()
    assert list(repo.path.glob("app.db*")) == []


def test_a_database_that_nobody_has_open_comes_back_byte_for_byte(repo, agent, server):
    fill(server, "delete")
    server.process.stdin.close()
    server.process.wait()
    before = repo.tree()
    agent.task(DELETE, hidden=True)
    repo.undo()
    assert repo.tree() == before
