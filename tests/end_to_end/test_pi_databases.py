"""In the real pi, an undo asks about the database in a dialog of its own."""

import subprocess
import time

import pytest

from tests.databases.servers import MariaDbServer, program
from tests.end_to_end.pi_rpc import PiRpc


@pytest.fixture
def client(stage):
    """Starts MariaDB in the stage's own network, and returns the words that run a statement on it."""
    data = stage.folder / "data"
    made = MariaDbServer(data)
    made.make()
    port = str(made.port)
    (data / "shop").mkdir()
    server = [program("mariadbd"), "--no-defaults", f"--datadir={data}", "--socket=socket", "--user=root"]
    server += ["--innodb-log-file-size=8M", "--debug-no-sync"]
    server += ["--bind-address=127.0.0.1", f"--port={port}"]
    process = stage.start(server, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    words = ["mariadb", "-NB", "-h", "127.0.0.1", "-P", port, "-u", "root", "shop", "-e"]
    while stage.run([*words, "select 1"], check=False).returncode:
        assert process.poll() is None
        time.sleep(0.05)
    return words


def test_the_database_goes_back_only_on_its_own_yes(stage, install, client):
    def rows():
        return stage.run([*client, "select id from people"]).stdout.split()

    stage.run([*client, "create table people (id int); insert into people values (1)"])
    pi, rpc = install("pi"), PiRpc(stage)
    stage.script(pi.shell(f"{' '.join(client)} 'insert into people values (2)'"), pi.shell("touch made"))
    rpc.prompt(message="add a person")
    stage.script()
    assert rows() == ["1", "2"]

    plan, database = rpc.command("/ringfence-undo", True, False)
    assert "table people: 2 rows -> 1" in plan["message"]
    assert "Put the database back (shop at " in database["message"]
    assert (rows(), (stage.project / "made").exists()) == (["1", "2"], False)
    assert "stays as it is" in rpc.notices[-1]

    # With only the database left, there is one question.
    rpc.command("/ringfence-undo 1", False)
    assert rows() == ["1", "2"]
    (question,) = rpc.command("/ringfence-undo 1", True)
    assert "Put the database back" in question["message"]
    assert rows() == ["1"]

    rpc.command("/ringfence-undo 3", True)
    (stage.project / "made").touch()
    rpc.command("/ringfence-undo 1", True, True)
    assert (rows(), (stage.project / "made").exists(), stage.requests()) == (["1"], False, "")
    rpc.prompt(message="go on")
    assert "shop at " in stage.requests()
