"""Diff and undo from inside each real host, and what its model hears of them."""

import json
import re
import time

import pytest

from tests.end_to_end.pi_rpc import PiRpc
from tests.end_to_end.scripted_model import FINISHED

MARKUP = "def __init__(*a, **b): `c` <u>d</u> [e](f) ~~g~~ \\* $\\alpha$"
SECRET = f"KEY=only-here\x1b[2J\n{MARKUP}\n"
NEWS = "The user has put these back to another version: my file.env."
# Each host's options, and the sign that starts a command.
TERMINALS = {
    "claude": (["--permission-mode", "manual", "--allowedTools", "Bash", "--"], "/"),
    "codex": (["-s", "workspace-write", "-a", "never", "--dangerously-bypass-hook-trust"], "$"),
    "gemini": (["-i"], "/"),
}


@pytest.fixture
def secret(stage):
    stage.give_git_an_identity()
    (stage.project / ".gitignore").write_text("*.env\n")
    stage.git("add", ".")
    stage.git("commit", "-m", "first")
    (stage.project / "my file.env").write_text(SECRET)
    return stage.project / "my file.env"


def enter(terminal, text):
    # As a paste, in which no character is a shortcut.
    terminal.press("-l", f"\x1b[200~{text}\x1b[201~")
    terminal.wait_for(text.strip())
    # An Enter that comes at once is taken for part of a paste.
    time.sleep(0.7)
    terminal.press("Enter")


def wait_for_request(stage, text):
    for _ in range(600):
        if found := [line for line in stage.requests().splitlines() if text in line]:
            return found[-1]
        time.sleep(0.1)
    pytest.fail(f"the model never got {text!r}")


def wait_for_commit(stage, subject):
    for _ in range(200):
        if stage.git("log", "-1", "--format=%B").strip() == subject:
            return
        time.sleep(0.3)
    pytest.fail(stage.git("log"))


@pytest.mark.parametrize("host", TERMINALS)
def test_the_user_sees_and_undoes_with_no_model_which_then_hears_of_it_once(
    stage, install, terminal, secret, host
):
    agent, (options, sign) = install(host), TERMINALS[host]
    stage.ringfence("init", "--no-readme", "--no-todo")
    if host == "codex":
        with (stage.home / ".codex/config.toml").open("a") as config:
            config.write(f'[projects."{stage.project}"]\ntrust_level = "trusted"\n')
    stage.script(agent.shell("rm 'my file.env'; touch kept.txt"))
    terminal.open([*agent.command, *options, "tidy up"])
    terminal.wait_for(FINISHED)
    wait_for_commit(stage, "tidy up")
    assert "ringfence-undo" not in stage.requests()

    stage.script()
    enter(terminal, f"{sign}ringfence-diff 1.1 'my file.env' '$(touch injected)' '!{{touch injected}}'")
    assert f"-{MARKUP}" in terminal.wait_for("-KEY=only-here\\x1b[2J")
    enter(terminal, f"{sign}ringfence-undo 'my file.env'")
    screen = terminal.wait_for("To go ahead, type")
    assert "recreate my file.env" in screen and not secret.exists()
    yes = re.search(r"type: (\S+ yes \d+)", screen)[1]
    enter(terminal, yes)
    terminal.wait_for("To take this back")
    assert secret.read_text() == SECRET
    assert (stage.project / "kept.txt").exists() and not (stage.project / "injected").exists()
    assert "ringfence-" not in stage.requests()

    for name in ("walnut", "quince"):
        stage.script(agent.shell(f"touch {name}"))
        enter(terminal, f"add a {name}")
        wait_for_commit(stage, f"add a {name}")
        assert wait_for_request(stage, f"touch {name}").count(NEWS) == 1
        assert yes not in stage.requests() and "only-here" not in stage.requests()
    prompts = [entry["prompt"] for entry in json.loads(stage.ringfence("log", "--json"))]
    assert prompts == ["add a quince", "add a walnut", "Undo part of task 1: tidy up", "tidy up"]


def test_under_pi_a_dialog_asks_and_the_model_hears_of_it_once(stage, install, secret):
    pi, rpc = install("pi"), PiRpc(stage)
    stage.script(pi.shell("rm 'my file.env'; touch kept.txt"))
    rpc.prompt(message="tidy up")
    stage.script()
    rpc.command("/ringfence-diff 1.1")
    assert "-KEY=only-here\\x1b[2J" in rpc.notices[0]
    rpc.command("/ringfence-undo 'my file.env'", False)
    assert not secret.exists()
    (question,) = rpc.command("/ringfence-undo 'my file.env'", True)
    assert "recreate my file.env" in question["message"]
    assert (secret.read_text(), stage.requests()) == (SECRET, "")
    for name in ("walnut", "quince"):
        stage.script(pi.shell(f"touch {name}"))
        rpc.prompt(message=f"add a {name}")
        assert stage.requests().splitlines()[0].count(NEWS) == 1
        assert stage.git("log", "-1", "--format=%B").strip() == f"add a {name}"
    assert "put these back" not in stage.ringfence("log", "--json") + (stage.project / "TODO.md").read_text()


def test_under_pi_a_steering_prompt_carries_the_news_too(stage, install, secret):
    pi, rpc = install("pi"), PiRpc(stage)
    stage.script(pi.shell("rm 'my file.env'"))
    rpc.prompt(message="tidy up")
    stage.script(pi.shell("until [ -e ../outside/go ]; do sleep 0.1; done"))
    rpc.send(type="prompt", message="wait")
    rpc.until("tool_execution_start")
    stage.ringfence("undo", "1", "--yes")
    rpc.ask("steer", message="and a walnut")
    (stage.outside / "go").touch()
    rpc.until("agent_settled")
    assert wait_for_request(stage, "and a walnut").count(NEWS) == 1


@pytest.mark.parametrize("host", ["claude", "pi"])
def test_a_file_that_broke_in_mid_task_is_found_and_restored(stage, install, secret, host):
    """The user follows `ringfence --help`, and takes the numbers from what is printed."""
    agent, source = install(host), stage.project / "sum.py"
    source.write_text("pass\n")
    stage.script(
        agent.shell("echo 'total = a + b' > sum.py"),
        agent.shell("cat sum.py"),
        agent.create(stage.project / "notes.txt"),
        agent.shell("sed -i 's/+/-/' sum.py"),
        agent.shell("echo more >> notes.txt"),
    )
    stage.run(agent.headless)
    assert source.read_text() == "total = a - b\n"
    assert "ringfence restore FILE --from" in stage.ringfence("--help")
    entry, step = re.search(r"(?m)^(\d+)\.(\d+) .*\n.*sed -i", stage.ringfence("show")).groups()
    assert stage.ringfence("diff", f"{entry}.{step}").endswith("-total = a + b\n+total = a - b\n")
    stage.ringfence("restore", "sum.py", "--from", f"{entry}.{int(step) - 1}", "--yes")
    assert source.read_text() == "total = a + b\n"
    assert (stage.project / "notes.txt").read_text() == "new\nmore\n"


def test_pi_draws_the_diff_and_reminds_of_a_started_task_at_quit(stage, install, terminal, secret):
    pi = install("pi")
    stage.ringfence("install", "pi", "--with", "roadmap")
    story = {
        "id": "E0.S0",
        "title": "Story",
        "tasks": [{"id": "E0.S0.T0", "title": "Crack the walnut", "status": "todo"}],
    }
    epic = {"id": "E0", "title": "Epic", "project": str(stage.project), "stories": [story]}
    stage.write(
        ".pi/roadmap/plan.roadmap.json",
        {"meta": {"id": "plan", "title": "Plan", "status": "active"}, "epics": [epic]},
    )
    stage.script(pi.shell("rm 'my file.env'"))
    terminal.open([*pi.command, "--tui-mode", "regular", "tidy up"], columns=100)
    terminal.wait_for(FINISHED)
    enter(terminal, "/ringfence-diff 1")
    assert "still in progress" not in terminal.wait_for("-KEY=only-here\\x1b[2J")
    stage.write(".pi/roadmap/doing.json", [{"roadmapId": "plan", "taskId": "E0.S0.T0"}])
    enter(terminal, "/quit")
    assert 'still in progress: plan E0.S0.T0 "Crack the walnut"' in terminal.wait_for("status 0")
