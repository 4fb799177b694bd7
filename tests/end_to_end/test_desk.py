"""Undo at a real desk: the user says No, presses Esc, writes files by hand and keeps two sessions open."""

import json
import re
from contextlib import closing

import pytest

from tests.end_to_end.scripted_model import FINISHED, STALL, SUBAGENTS_TASK
from tests.end_to_end.stage import ORIGINAL
from tests.end_to_end.terminal import Terminal
from tests.end_to_end.test_pi_jobs import in_background, wait_until
from tests.end_to_end.test_undo_inside import enter, wait_for_commit

BY_HAND = "the user's own\n"
SECRET = "KEY=only-here\n"
# With these options, a host runs every call without a question of its own.
TRUSTING = {
    "claude": ["--permission-mode", "manual", "--allowedTools", "Bash", "Write", "Agent", "--"],
    "pi": [],
}
# pi has no questions of its own. This extension runs after ours, by its name.
PI_GATE = """
export default (pi) =>
  pi.on("tool_call", async ({ toolName }, ctx) => {
    if (toolName === "bash" && !(await ctx.ui.confirm("Run it?", ""))) return { block: true, reason: "No." };
  });
"""


@pytest.fixture
def project(stage):
    stage.give_git_an_identity()
    (stage.project / ".gitignore").write_text(".env\n")
    (stage.project / "app.txt").write_text(ORIGINAL)
    stage.ringfence("init", "--no-readme", "--no-todo")
    stage.git("add", ".")
    stage.git("commit", "-m", "first")
    (stage.project / ".env").write_text(SECRET)
    yield stage.project
    # A job outlives its host, and would wait for ever.
    (stage.outside / "go").touch()


def wait_for_go(stage):
    return f"until [ -e {stage.outside}/go ]; do sleep 0.1; done"


def press_escape(terminal, dialog):
    terminal.wait_for(dialog)
    terminal.wait_until_gone(dialog, pressing="Escape")


def assert_only_the_edit_goes_back(stage):
    assert (stage.project / "edit.txt").exists()
    (notes := stage.project / "notes.md").write_text(BY_HAND)
    said = stage.ringfence("undo", "--yes")
    assert not (stage.project / "edit.txt").exists()
    assert notes.read_text() == BY_HAND
    # A file whose author is in doubt would be named.
    assert "notes.md" not in said


def test_after_a_no_in_claude_code_the_users_file_stays(stage, install, terminal, project):
    claude = install("claude")
    stage.script(claude.create(project / "edit.txt"), claude.shell("npm test > notes.md"))
    terminal.open([*claude.command, "--permission-mode", "acceptEdits", "go"])
    terminal.wait_for("Do you want to proceed")
    no = re.search(r"\d\. No", terminal.wait_for(". No"))[0]
    terminal.wait_for(f"\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT} {no}", pressing="Down")
    terminal.press("Enter")
    terminal.wait_for("Interrupted")
    assert_only_the_edit_goes_back(stage)


@pytest.mark.parametrize("asker", ["ringfence", "another extension"])
def test_after_a_no_in_pi_the_users_file_stays(stage, install, terminal, project, asker):
    pi, command = install("pi"), "npm test > notes.md"
    if asker == "ringfence":
        command += f"; echo more >> {stage.precious}"
    else:
        stage.write(".pi/agent/extensions/zz-gate.js", PI_GATE)
    stage.script(pi.create(project / "edit.txt"), pi.shell(command), STALL)
    terminal.open([*pi.command, "go"])
    press_escape(terminal, "Allow once" if asker == "ringfence" else "Run it?")
    wait_until(lambda: len(stage.requests().splitlines()) == 3)
    assert_only_the_edit_goes_back(stage)


def test_after_a_no_in_codex_the_users_file_stays(stage, install, terminal, project):
    codex = install("codex")
    with (stage.home / ".codex/config.toml").open("a") as config:
        config.write(f'[projects."{project}"]\ntrust_level = "trusted"\n')
    tool, arguments = codex.shell("npm test > notes.md")
    unconfined = arguments | {"sandbox_permissions": "require_escalated", "justification": "a test"}
    stage.script(codex.create("edit.txt"), (tool, unconfined))
    options = ["-s", "workspace-write", "-a", "on-request", "--dangerously-bypass-hook-trust"]
    terminal.open([*codex.command, *options, "go"])
    press_escape(terminal, "Would you like to run")
    terminal.wait_for("interrupted")
    assert_only_the_edit_goes_back(stage)


def test_after_a_no_in_gemini_cli_the_users_file_stays(stage, install, terminal, project):
    gemini = install("gemini")
    stage.script(gemini.create(project / "edit.txt"), gemini.shell("npm test; touch notes.md"))
    terminal.open([gemini.command[0], "--approval-mode", "auto_edit", "-m", "gemini-2.5-pro", "-i", "go"])
    press_escape(terminal, "Allow once")
    terminal.wait_for("Request cancelled")
    assert_only_the_edit_goes_back(stage)


@pytest.mark.parametrize(("host", "sign"), [("claude", "Interrupted"), ("pi", "aborted")])
def test_after_escape_the_commands_changes_go_back_and_the_users_file_stays(
    stage, install, terminal, project, host, sign
):
    agent = install(host)
    stage.script(agent.shell(f"rm .env; echo changed > app.txt; python3 -m this; {wait_for_go(stage)}"))
    terminal.open([*agent.command, *TRUSTING[host], "go"])
    wait_until(lambda: (project / "app.txt").read_text() == "changed\n")
    terminal.press("Escape")
    terminal.wait_for(sign)
    (project / "notes.md").write_text(BY_HAND)
    stage.ringfence("undo", "--yes")
    texts = [(project / name).read_text() for name in (".env", "app.txt", "notes.md")]
    assert texts == [SECRET, ORIGINAL, BY_HAND]


@pytest.mark.parametrize("host", TRUSTING)
def test_a_call_that_ends_after_the_turn_belongs_to_the_task_that_began_it(
    stage, install, terminal, project, host
):
    agent = install(host)
    late = f"touch begun; {wait_for_go(stage)}; rm .env"
    if host == "claude":
        delegation = {"description": "a part", "prompt": SUBAGENTS_TASK, "run_in_background": True}
        # The turn goes on until the subagent's call has begun.
        waiting = agent.shell("until [ -e begun ]; do sleep 0.1; done")
        stage.script(("Agent", delegation), waiting, subagent=[agent.shell(late)])
    else:
        stage.ringfence("install", "pi", "--with", "jobs")
        stage.script(*in_background(1, late))
    terminal.open([*agent.command, *TRUSTING[host], "the first task"])
    terminal.wait_for(FINISHED)

    stage.script(agent.create(project / "second.txt"))
    enter(terminal, "the second task")
    wait_for_commit(stage, "the second task")
    stage.script()
    (stage.outside / "go").touch()
    wait_until(lambda: "<task-notification>" in stage.requests() or "[Background tasks]" in stage.requests())
    assert not (project / ".env").exists()

    entries = {entry["prompt"]: str(entry["id"]) for entry in json.loads(stage.ringfence("log", "--json"))}
    assert "-KEY=only-here" in stage.ringfence("diff", entries["the first task"])
    assert ".env" not in stage.ringfence("diff", entries["the second task"])
    stage.ringfence("undo", entries["the first task"], "--yes")
    assert (project / ".env").read_text() == SECRET
    assert (project / "second.txt").exists()


@pytest.mark.parametrize("host", TRUSTING)
def test_show_has_a_failed_commands_status_and_a_push_that_is_not_undone(
    stage, install, terminal, project, host
):
    agent, remote = install(host), stage.folder / "remote.git"
    stage.git("init", "--bare", remote)
    stage.git("remote", "add", "origin", remote)
    (project / "check.sh").write_text("exit 37\n")
    stage.script(
        agent.shell("echo changed > app.txt"),
        agent.shell("touch half; sh check.sh"),
        agent.shell("git push origin HEAD:refs/heads/shared"),
    )
    terminal.open([*agent.command, *TRUSTING[host], "publish"])
    terminal.wait_for(FINISHED)
    wait_for_commit(stage, "publish")
    assert "shared" in stage.git("ls-remote", "origin")
    steps, heading, left = stage.ringfence("show").partition("Not undone")
    assert re.search(r"(exit|status)\D*37\b", steps)
    assert heading and "push" in left and "origin" in left


@pytest.mark.parametrize("host", TRUSTING)
def test_undo_inside_a_session_takes_back_that_sessions_task(stage, install, terminal, project, host):
    agent = install(host)
    with closing(Terminal(stage)) as other_terminal:
        for window, name in ((terminal, "earlier"), (other_terminal, "later")):
            stage.script(agent.create(project / f"{name}.txt"))
            window.open([*agent.command, *TRUSTING[host], f"the {name} task"])
            window.wait_for(FINISHED)
            wait_for_commit(stage, f"the {name} task")
        enter(terminal, "/ringfence-undo")
        if host == "claude":
            enter(terminal, re.search(r"type: (\S+ yes \d+)", terminal.wait_for("To go ahead, type"))[1])
        else:
            terminal.wait_for("Undo task")
        terminal.wait_for("To take this back", pressing="Enter" if host == "pi" else None)
    assert [path.name for path in project.glob("*er.txt")] == ["later.txt"]
