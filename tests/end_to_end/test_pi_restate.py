"""/restate, judged by what the model is sent next."""

import json

import pytest

from tests.end_to_end.pi_rpc import PiRpc
from tests.end_to_end.scripted_model import FINISHED

PIXEL = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
SLEEP = ("bash", {"command": "sleep 600"})


@pytest.fixture
def pi(stage, install):
    stage.give_git_an_identity()
    return install("pi")


def next_request(stage, rpc):
    stage.script()
    rpc.prompt(message="what now")
    return stage.requests()


def test_without_checkpoints_a_turn_leaves_the_context_for_good_and_its_files_stay(stage, pi):
    stage.write(".config/ringfence/settings.json", {"taskTracker": {"features": ["restate"]}})
    rpc = PiRpc(stage, "--tools", "+codemode")
    names = [command["name"] for command in rpc.ask("get_commands")["commands"]]
    assert ("restate" in names, "rollback" in names) == (True, False)
    rpc.command("/restate")
    assert "nothing to restate" in rpc.notices[0]
    rpc.prompt(message="kept prompt")

    stage.script(pi.shell("ls | wc -l"), ("codemode", {"code": 'await tools.bash({command: "pwd"})'}))
    image = {"type": "image", "data": PIXEL, "mimeType": "image/gif"}
    rpc.send(type="prompt", message="flawed look", images=[image])
    rpc.until("agent_settled")
    rpc.ask("bash", command="echo my own command")
    rpc.command("/restate")
    (notice,) = rpc.notices
    assert notice.startswith("Retracted 6 entries (1 image dropped).")
    assert notice.endswith("\nflawed look")
    rpc.command("/restate")
    assert "already retracted" in rpc.notices[0]

    stage.script(("codemode", {"code": 'await tools.bash({command: "touch flawed"})'}), pi.create("made"))
    rpc.prompt(message="flawed change")
    (question,) = rpc.command("/restate", False)
    assert "bash ×1, write ×1" in question["message"]
    assert question["timeout"] == 60_000
    rpc.command("/restate", True)
    assert (stage.project / "flawed").exists()
    assert rpc.quit() == 0

    rpc = PiRpc(stage, "-c")
    sent = next_request(stage, rpc)
    assert ("kept prompt" in sent, "my own command" in sent) == (True, True)
    assert ("flawed" in sent, "tool_calls" in sent, "Retracted" in sent) == (False, False, False)
    assert rpc.quit() == 0

    assert "does nothing" in stage.run([*pi.command, "-c", "-p", "/restate"]).stderr
    settings = {"retry": {"enabled": False}, "compaction": {"keepRecentTokens": 1}}
    stage.write(".pi/agent/settings.json", settings)
    rpc = PiRpc(stage, "-c")
    rpc.ask("compact")
    rpc.command("/restate")
    assert "before a compaction" in rpc.notices[0]


def test_a_run_is_stopped_and_a_prompt_during_the_question_is_the_one_retracted(stage, pi):
    rpc = PiRpc(stage)
    stage.script(pi.create("made"))
    rpc.prompt(message="older prompt")
    rpc.send(type="prompt", message="/restate", id="restate")
    question = rpc.until("confirm")

    stage.script(SLEEP)
    rpc.send(type="prompt", message="newer prompt")
    rpc.until("tool_execution_start")
    rpc.send(type="extension_ui_response", id=question["id"], confirmed=True)
    assert rpc.until("agent_settled")["aborted"]
    rpc.response("restate")
    assert rpc.notices[-1].endswith("\nnewer prompt")
    sent = next_request(stage, rpc)
    assert ("older prompt" in sent, "newer prompt" in sent, "sleep 600" in sent) == (True, False, False)

    stage.script(pi.shell("echo flawed > made"), pi.shell("echo flawed > extra"))
    rpc.prompt(message="flawed change")
    _, offer = rpc.command("/restate", True, "Undo the changes")
    assert offer["options"][0].startswith("Keep")
    assert (stage.project / "made").read_text() == "new\n"
    assert not (stage.project / "extra").exists()
    assert "flawed" not in next_request(stage, rpc)


def test_the_editor_gets_the_prompt_before_what_was_queued_and_the_marker_is_drawn(stage, pi, terminal):
    stage.script(SLEEP)
    terminal.open([*pi.command, "--tui-mode", "regular", "flawed prompt"], columns=60)
    terminal.wait_for("sleep 600")
    terminal.press("queued text", "Enter")
    terminal.wait_for("Steering: queued text")
    terminal.press("/restate ", "Enter")
    assert "[restate] Retracted" in terminal.wait_for("back in the editor")

    stage.script()
    terminal.press(", mended", "Enter")
    terminal.wait_for(FINISHED)
    (request,) = map(json.loads, stage.requests().splitlines())
    (said,) = (message for message in request["messages"] if message["role"] != "system")
    assert said["content"] == [{"type": "text", "text": "flawed prompt\n\nqueued text, mended"}]
