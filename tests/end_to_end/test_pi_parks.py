"""The life of a request to park, judged by the tools and messages that the model is sent."""

import json
import sys

import pytest

from tests.end_to_end.pi_rpc import PiRpc
from tests.end_to_end.scripted_model import FINISHED, STALL, TOGETHER
from tests.end_to_end.stage import PATIENCE_SECONDS
from tests.end_to_end.test_pi import children_of, loader

WAITING = ("bash", {"command": "until [ -e ../outside/go ]; do sleep 0.05; done"})


@pytest.fixture
def pi(stage, install):
    stage.give_git_an_identity()
    return install("pi")


def save(title):
    fields = {"background": "Why.", "task": "What.", "progress": ["begun"], "leftToDo": ["paint the fence"]}
    return "save_park", fields | {"title": title}


def offers(stage):
    """For each request, whether the model could call `save_park`."""
    requests = map(json.loads, stage.requests().splitlines())
    return ["save_park" in json.dumps(request.get("tools")) for request in requests]


def parks(stage):
    return sorted((stage.project / ".pi/park").glob("*.md"))


def test_a_request_ends_with_its_one_save_or_with_its_run(stage, pi):
    # Named in --tools, which pi takes for "always active". The second copy must keep out of it.
    rpc = PiRpc(stage, "--tools", "bash,save_park", "-e", loader(stage, sys.executable))
    stage.script(STALL)
    rpc.send(type="prompt", message="long thought")
    rpc.until("message_update")
    rpc.command("/park never delivered")
    rpc.command("/park")
    assert "already pending" in rpc.notices[0]
    rpc.send(type="abort")
    rpc.until("agent_settled")
    assert "Run /park again" in rpc.notices[-1]
    stage.script()
    rpc.prompt()
    assert not any(offers(stage))
    assert "never delivered" not in stage.requests()
    # Once at the abort, and once in place of the request, which pi still had in its queue.
    assert stage.requests().count("request to park has lapsed") == 2

    stage.script(WAITING, save(" "), (TOGETHER, [save(" "), save("One"), save("Two")]))
    rpc.send(type="prompt", message="long work")
    rpc.until("tool_execution_start")
    rpc.command("/park mind the gap")
    (child,) = children_of(rpc)
    child.kill()
    child.wait(PATIENCE_SECONDS)
    (stage.outside / "go").touch()
    rpc.until("agent_settled")
    assert offers(stage) == [False, True, True, False]
    assert "mind the gap" in stage.requests().splitlines()[1]
    assert len(parks(stage)) == 1
    assert not any("/park again" in notice for notice in rpc.notices)

    stage.script()
    rpc.prompt(message="/park wrong note")
    assert "Run /park again" in rpc.notices[-1]
    rpc.command("/restate")
    assert rpc.notices[0].endswith("\n/park wrong note")
    rpc.prompt()
    assert offers(stage) == [True, False]
    assert "wrong note" not in stage.requests().splitlines()[-1]

    (stage.outside / "go").unlink()
    stage.script(WAITING)
    rpc.send(type="prompt", message="/park")
    rpc.until("tool_execution_start")
    assert rpc.quit() == 0
    (stage.outside / "go").touch()
    stage.script()
    stage.run([*pi.headless, "-c"])
    assert offers(stage) == [False]


def test_print_mode_waits_for_the_save_and_says_when_the_tool_is_ruled_out(stage, pi):
    stage.script(save("Headless"))
    assert "--tools" in stage.run([*pi.command, "--tools", "read", "-p", "/park"]).stderr
    assert stage.requests() == ""
    assert stage.run([*pi.command, "-p", "/park"]).stderr == ""
    assert (offers(stage), len(parks(stage))) == ([True, False], 1)


def test_the_terminal_parks_reloads_and_resumes(stage, pi, terminal):
    stage.script(save("Paint it"))
    terminal.open([*pi.command, "--tui-mode", "regular", "/park before lunch"], columns=80)
    assert "[park] before lunch" in terminal.wait_for(FINISHED)
    terminal.press("/reload ", "Enter")
    terminal.wait_for("Reloaded")
    stage.script(pi.shell("echo $((6 * 7))-resumed"))
    terminal.press("/get-parks ", "Enter")
    terminal.wait_for("Which park?")
    terminal.press("Enter")
    terminal.wait_for("Resume this park")
    terminal.press("Enter")
    assert "[park] Resuming: Paint it" in terminal.wait_for("42-resumed")
    assert not offers(stage)[0]
