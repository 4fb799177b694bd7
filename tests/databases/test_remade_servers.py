"""A server is made anew on the same port between the save and the undo, as after `compose down -v`."""

import sys
import tempfile
from contextlib import ExitStack

import pytest

from grammar.errors import RingfenceError
from tests.databases.servers import MariaDbServer, PostgresServer, free_port
from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.checkpoints import carry_out, outcome, plan_back

pytestmark = [pytest.mark.servers, pytest.mark.skipif(sys.platform == "win32", reason="needs a server")]


class Port:
    """A port has one server after another, each with a new data folder."""

    def __init__(self, engine):
        self._is_postgres = engine == "postgres"
        self._number = int(free_port())
        self._running = ExitStack()

    def close(self):
        self._running.close()

    def make_server(self):
        self.close()
        folder = self._running.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        self.server = PostgresServer(folder) if self._is_postgres else MariaDbServer(folder)
        self.server.port = self._number
        self.server.make()
        if self._is_postgres:
            self._running.callback(self.server.stop)
            self.server.start()
        else:
            self._running.enter_context(self.server.running())

    def command(self, statement):
        if self._is_postgres:
            return f"psql {self.server.url('shop')} -c '{statement}'"
        return f"mariadb -h 127.0.0.1 -P {self._number} -u root shop -e '{statement}'"

    def make_shop(self, table, row):
        self.server.sql("create database shop")
        self.server.sql(f"create table {table} (id int); insert into {table} values ({row})", "shop")

    def rows(self, table="people"):
        return self.server.sql(f"select id from {table} order by id", "shop").split()


@pytest.fixture(params=["postgres", "mariadb"])
def port(request):
    port = Port(request.param)
    try:
        port.make_server()
        port.make_shop("people", 1)
        yield port
    finally:
        port.close()


@pytest.fixture
def agent(tmp_path, user_settings):
    user_settings(todo=False, readme=False)
    return Agent(Folder(tmp_path.resolve() / "project"), tracking=False)


def test_a_new_server_gets_the_data_only_while_it_has_none_of_its_own(port, agent):
    project = agent.folder
    agent.task(port.command("insert into people values (2)"))
    agent.task(port.command("insert into people values (3)"), "touch a")
    port.make_server()
    port.make_shop("theirs", 7)
    # The user is told before any question.
    assert "another server" in "".join(project.plan().obstacles)
    with pytest.raises(RingfenceError, match=r"Nothing was changed.*another server"):
        project.undo()
    assert port.rows("theirs") == ["7"] and (project / "a").exists()

    port.server.sql("drop database shop")
    plan = project.plan()
    carry_out(plan)
    assert (port.rows(), outcome(plan, "Done")) == (["1", "2"], "Done.")
    assert not (project / "a").exists()
    # The new server now stands for the old one, also for the tasks before.
    plan = plan_back(project.project)
    carry_out(plan)
    assert (port.rows(), plan.warnings) == (["1"], [])
    project.undo()
    assert port.rows() == ["1", "2"]


def test_a_task_that_makes_its_server_anew_is_taken_back_on_the_new_one(port, agent):
    agent.prompt()
    agent.shell(port.command("insert into people values (2)"))
    port.make_server()
    port.make_shop("people", 7)
    agent.shell(port.command("insert into people values (8)"))
    agent.settle()
    agent.folder.undo()
    assert port.rows() == ["1"]
    agent.folder.undo()
    assert port.rows() == ["7", "8"]
