"""Background jobs in the real pi. Each job runs until the test makes a file."""

import json
import re
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from tests.end_to_end.pi_rpc import PiRpc
from tests.end_to_end.scripted_model import FINISHED
from tests.end_to_end.stage import ORIGINAL, PATIENCE_SECONDS
from tests.end_to_end.test_pi import children_of

NEWS = "[Background tasks]"


@pytest.fixture
def pi(stage, install):
    stage.give_git_an_identity()
    stage.write(".config/ringfence/settings.json", {"taskTracker": {"features": ["checkpoints", "jobs"]}})
    yield install("pi")
    (stage.outside / "all").touch()
    wait_until(lambda: not supervisors(stage))


def supervisors(stage):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(str(stage.home)):
                found.append(process)
    return found


def wait_until(is_so):
    end = time.monotonic() + PATIENCE_SECONDS
    while not is_so():
        assert time.monotonic() < end
        time.sleep(0.1)


def until(file):
    return f"until [ -e ../outside/{file} -o -e ../outside/all ]; do sleep 0.05; done"


def spawn(command, patience=PATIENCE_SECONDS, **more):
    return "it_spawn", {"command": command, "patience": patience, **more}


def in_background(number, command, **more):
    return spawn(command, 1, **more), ("it_set_patience", {"id": f"#{number}", "patience": 3600})


def told(stage):
    """The user's messages in the last request, among which pi sends ours."""
    messages = json.loads(stage.requests().splitlines()[-1])["messages"]
    contents = [message["content"] for message in messages if message["role"] == "user"]
    return [each if isinstance(each, str) else "".join(part["text"] for part in each) for each in contents]


def badge_becomes(rpc, text):
    while rpc.until("setStatus").get("statusText") != text:
        pass


def test_the_shell_is_it_spawn_with_pis_settings_and_one_question(stage, pi):
    stage.write(".pi/agent/bin/greet", '#!/bin/sh\necho "hello $FROM_PREFIX $FROM_SHELL"\n')
    stage.write("shell", '#!/bin/sh\nFROM_SHELL=shell exec /bin/bash "$@"\n')
    for name in (".pi/agent/bin/greet", "shell"):
        (stage.home / name).chmod(0o755)
    stage.write(
        ".pi/agent/settings.json", {"shellPath": "~/shell", "shellCommandPrefix": "export FROM_PREFIX=prefix"}
    )
    append = "echo more >> ../outside/precious.txt"
    stage.script(pi.shell(append), spawn("greet"), spawn(append), spawn(append))
    rpc = PiRpc(stage)
    question, _ = rpc.prompt("Deny", "Allow once")
    assert str(stage.precious) in question["title"]
    assert stage.precious.read_text() == ORIGINAL + "more\n"
    for text in ("bash is blocked. Call it_spawn", "hello prefix shell", "The user said no"):
        assert text in stage.requests()


def test_the_gate_ends_after_five_reminders_and_a_later_change_is_committed(stage, pi):
    stage.script(spawn(f"{until('go')}; echo late > made", 1))
    rpc = PiRpc(stage)
    rpc.prompt(message="build it")
    assert re.findall(r"reminder (\d) of 5", "".join(told(stage))) == list("12345")
    assert any("#1 overdue" in notice and "30 minutes" in notice for notice in rpc.notices)

    stage.script(("it_set_patience", {"id": "1", "patience": 1}))
    rpc.prompt(message="build it, and look sooner")
    # It goes overdue again before the run has settled, or after.
    while sum("30 minutes" in notice for notice in rpc.notices) < 2:
        rpc.until("agent_settled")
    (stage.outside / "go").touch()
    rpc.until("agent_settled")
    assert re.search(r"#1 \(\w+\) completed", told(stage)[-1])
    assert stage.git("show", "HEAD:made") == "late\n"
    assert stage.git("log", "-1", "--format=%s", "--", "made").startswith("build it")
    assert stage.git("status", "--porcelain") == ""


def test_five_jobs_outlive_a_restart_and_a_dead_child_and_wake_the_agent_once(stage, pi):
    stage.script(*(step for n in range(1, 6) for step in in_background(n, f"{until('go')}; echo done {n}")))
    rpc = PiRpc(stage)
    rpc.prompt()
    assert rpc.quit() == 0

    stage.script()
    rpc = PiRpc(stage, "-c")
    badge_becomes(rpc, "5 tasks running")
    (child,) = children_of(rpc)
    child.kill()
    (stage.outside / "go").touch()
    rpc.until("agent_settled")
    assert len(stage.requests().splitlines()) == 1
    assert re.findall(r"^done (\d)", told(stage)[-1], re.MULTILINE) == list("12345")
    rpc.prompt(message="anything else")
    assert told(stage)[-1] == "anything else"


def test_an_abort_holds_news_until_the_next_prompt(stage, pi):
    stage.script(spawn(f"{until('go')}; echo failing; exit 3"))
    rpc = PiRpc(stage)
    rpc.send(type="prompt", message="go")
    badge_becomes(rpc, "1 task running")
    rpc.send(type="abort")
    rpc.until("agent_settled")
    stage.script()
    (stage.outside / "go").touch()
    # With the badge the ticks end, so nothing can wake the agent after this.
    badge_becomes(rpc, None)
    rpc.command("/tasks")
    assert "failed (exit code 3)" in rpc.notices[0]
    assert stage.requests() == ""
    rpc.prompt(message="and now")
    prompt, news = told(stage)[-2:]
    assert (prompt, news.startswith(NEWS), "failing" in news) == ("and now", True, True)


def test_print_mode_waits_for_what_the_agent_was_promised(stage, pi):
    stage.script(*in_background(1, f"{until('go')}; echo the result"))
    pipe = subprocess.PIPE
    process = stage.start(pi.headless, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
    assert any("waiting up to 20 seconds" in line for line in process.stderr)
    (stage.outside / "go").touch()
    assert process.wait(PATIENCE_SECONDS) == 0
    assert told(stage)[-1].endswith("\nthe result")


@pytest.mark.parametrize("mode", ["regular", "fullscreen"])
def test_the_badge_the_keys_and_the_panel_in_a_narrow_terminal(stage, pi, terminal, mode):
    def command(text):
        terminal.press("-l", text)
        terminal.press("Enter")

    (stage.project / "wide").write_text("漢字🎉👩‍💻❤️\t\x1b[2J\x07\u202e" * 30 + "\n最初の行\n")
    printing = f"cat wide; {until('more')}; echo 次の行; {until('never')}"
    stage.script(
        *in_background(1, printing, name="日本語のとても長い名前です\x1b[2J"),
        *in_background(2, until("go")),
        spawn(until("never")),
    )
    terminal.open([*pi.command, "--tui-mode", mode, "go"], columns=44)
    terminal.wait_for("3 tasks running")
    assert re.search(r"\x1b\[93m\S*[⠀-⣿] 3 tasks running", terminal.screen(colours=True))
    terminal.press("Escape")
    terminal.wait_for("3 tasks running · silent")
    assert re.search(r"\x1b\[94m\S*[⠀-⣿] 3 tasks running", terminal.screen(colours=True))

    (stage.outside / "go").touch()
    assert FINISHED not in terminal.wait_for("2 tasks running · silent")
    terminal.press("M-s")
    terminal.wait_for(FINISHED)
    assert re.search(r"#2 \(\w+\) completed", told(stage)[-1])

    command("/tasks")
    assert "日本語" in terminal.wait_for("Tasks 1/3 by status")
    terminal.press("k")
    terminal.wait_for("Killed #3.")
    terminal.press("s", "Up", "Up", "Enter")
    terminal.wait_for("最初の行")
    terminal.resize(31)
    (stage.outside / "more").touch()
    terminal.wait_for("次の行")
    terminal.press("t", "9", "0", "0", "Enter")
    terminal.wait_for("#1 is due in 900s.")
    stage.script(
        spawn("echo more >> ../outside/precious.txt"), ("it_set_patience", {"id": "1", "patience": 900})
    )
    terminal.press("o")
    terminal.wait_for("A question waits")
    terminal.press("Escape")
    terminal.wait_for("Tasks 1/3 by id")
    terminal.press("Escape")
    terminal.wait_for("Deny")
    terminal.press("Escape")
    wait_until(lambda: "or in 15m" in stage.requests())
    assert stage.precious.read_text() == ORIGINAL
    wait_until(lambda: FINISHED in terminal.screen().partition("15m.")[2])

    # Had any Escape begun a silence, this would end it.
    terminal.press("M-s")
    terminal.wait_for("1 task running · silent")
    terminal.press("M-s")
    terminal.wait_until_gone("· silent")
    command("/reload")
    terminal.wait_for("Reloaded")
    terminal.wait_for("1 task running")
    terminal.press("Escape")
    terminal.wait_for("1 task running · silent")
    terminal.press("M-k")
    terminal.wait_for("Killed #1.")
    terminal.wait_until_gone("task running")
    wait_until(lambda: not supervisors(stage))
