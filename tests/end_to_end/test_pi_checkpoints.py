"""Task commits and /rollback, judged by the files and by what the model is sent next."""

import re

import pytest

from tests.end_to_end.pi_rpc import PiRpc
from tests.end_to_end.scripted_model import OUTAGE


@pytest.fixture
def pi(stage, install):
    stage.give_git_an_identity()
    (stage.project / "notes").write_text("start\n")
    stage.git("add", "notes")
    stage.git("commit", "--quiet", "-m", "Begin")
    return install("pi")


def prompts_remembered(stage, rpc):
    stage.script()
    rpc.prompt(message="what now")
    return re.findall(r"task (\w+)\.", stage.requests())


def test_each_task_is_a_commit_and_a_rollback_outlasts_a_restart(stage, pi):
    notes = stage.project / "notes"
    (stage.project / "mine").write_text("the user's\n")
    rpc = PiRpc(stage)
    for word in ("one", "two"):
        stage.script(pi.shell(f"echo {word} > notes"), pi.create(word))
        rpc.prompt(message=f"task {word}.")
    assert stage.git("log", "--format=%s").splitlines() == ["task two.", "task one.", "Begin"]
    assert {"notes", "two"} <= set(stage.git("show", "--format=", "--name-only").split())
    assert stage.git("status", "--porcelain") == "?? mine\n"
    head = stage.git("rev-parse", "HEAD").strip()

    rpc.command("/rollback", "task one.", False)
    assert notes.read_text() == "two\n"
    _, question = rpc.command("/rollback", "task one.", True)
    assert "notes" in question["message"]
    assert (notes.read_text(), (stage.project / "two").exists()) == ("one\n", False)
    assert rpc.quit() == 0

    rpc = PiRpc(stage, "-c")
    assert prompts_remembered(stage, rpc) == ["one"]
    rpc.command(f"/rollback {head}", True)
    assert notes.read_text() == "two\n"
    assert prompts_remembered(stage, rpc) == ["one", "two"]
    rpc.command("/rollback", "Begin", True)
    assert (notes.read_text(), (stage.project / "one").exists()) == ("start\n", False)
    assert prompts_remembered(stage, rpc) == []
    assert stage.git("rev-parse", "HEAD").strip() == head
    assert (stage.project / "mine").read_text() == "the user's\n"


def test_a_steered_run_is_one_task_and_a_provider_error_leaves_it_open(stage, pi):
    rpc = PiRpc(stage)
    waiting = pi.shell("touch first; until [ -e ../outside/go ]; do sleep 0.1; done")
    stage.script(waiting, pi.create("second"), OUTAGE)
    rpc.send(type="prompt", message="task one.")
    rpc.until("tool_execution_start")
    rpc.ask("steer", message="and more")
    rpc.command("/rollback")
    assert "The agent is working" in rpc.notices[0]
    (stage.outside / "go").touch()
    assert not rpc.until("agent_settled")["aborted"]
    assert stage.git("rev-list", "--count", "HEAD") == "2\n"
    assert {"first", "second"} <= set(stage.git("show", "--format=", "--name-only").split())
    assert "[ ] task one." in (stage.project / "TODO.md").read_text()
