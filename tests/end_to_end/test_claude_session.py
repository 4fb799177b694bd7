"""What happens in a session of Claude Code besides commands and edits: added folders, work trees, errors."""

import json
import time

import pytest

from tests.end_to_end.agents import AGENTS
from tests.end_to_end.scripted_model import FINISHED, OUTAGE
from tests.end_to_end.stage import ORIGINAL, PATIENCE_SECONDS

APPEND = "echo more >> ../outside/precious.txt"
ENTER = "EnterWorktree", {"name": "trial"}
DISCARD = "ExitWorktree", {"action": "remove", "discard_changes": True}


@pytest.fixture
def claude(stage):
    stage.give_git_an_identity()
    (stage.project / "first.txt").write_text("one\n")
    stage.git("add", ".")
    stage.git("commit", "-m", "first")
    AGENTS["claude"].prepare(stage)
    stage.ringfence("install", "claude", "--with", "checkpoints")
    return AGENTS["claude"]


def type_line(terminal, text):
    terminal.press("-l", text)
    terminal.wait_for(text)
    time.sleep(1)
    terminal.press("Enter")


def test_a_folder_that_the_user_adds_is_free_and_one_from_a_clone_is_not(stage, claude, terminal):
    cloned = stage.folder / "cloned"
    cloned.mkdir()
    (stage.project / ".claude").mkdir()
    shared = {"permissions": {"additionalDirectories": [str(cloned)]}}
    (stage.project / ".claude" / "settings.json").write_text(json.dumps(shared))
    terminal.open([*claude.command, "--permission-mode", "manual", "go", "--allowedTools", "Bash"])
    terminal.wait_for(FINISHED)
    type_line(terminal, f"/add-dir {stage.outside}")
    terminal.wait_for("❯ Yes, add it", pressing="Down")
    terminal.wait_for("as a working directory for this session", pressing="Enter")

    type_line(terminal, "/clear")
    terminal.wait_until_gone(FINISHED)
    # The host writes its list of folders to the transcript a moment late, and this model answers at once.
    stage.script(claude.shell("sleep 1"), claude.shell(APPEND), claude.shell("touch ../cloned/f"))
    type_line(terminal, "carry on")
    assert str(cloned / "f") in terminal.wait_for("Ringfence asks")
    assert stage.precious.read_text() == ORIGINAL + "more\n"


@pytest.mark.parametrize("work", ["echo draft > draft.txt", "git commit --allow-empty -m draft"])
def test_leaving_a_work_tree_asks_before_it_discards_work(stage, claude, work):
    stage.script(ENTER, claude.shell(work), DISCARD)
    stage.run([*claude.headless, "EnterWorktree", "ExitWorktree"])
    assert "ringfence allow git-history" in stage.requests()
    assert "[worktree-trial]" in stage.git("worktree", "list")
    assert json.loads(stage.ringfence("audit", "--json"))["verdicts"]["ask"] == 1


@pytest.mark.parametrize("has_work", [True, False])
def test_the_work_tree_is_found_with_no_transcript_and_the_shell_elsewhere(stage, claude, has_work):
    stage.git("worktree", "add", str(stage.folder / "unrelated"))
    (stage.folder / "unrelated" / "mine.txt").write_text("mine\n")
    work = claude.shell("echo draft > draft.txt" if has_work else "true")
    stage.script(ENTER, work, claude.shell(f"cd {stage.outside}"), DISCARD)
    options = ["--no-session-persistence", "--add-dir", str(stage.outside)]
    stage.run([*claude.headless, "EnterWorktree", "ExitWorktree", *options])
    assert "Shell cwd was reset" not in stage.requests()
    assert ("ringfence allow git-history" in stage.requests()) == has_work
    assert ("[worktree-trial]" in stage.git("worktree", "list")) == has_work


def test_a_work_tree_with_no_work_goes_without_a_question(stage, claude):
    stage.script(ENTER, DISCARD)
    stage.run([*claude.headless, "EnterWorktree", "ExitWorktree"])
    assert "Exited and removed worktree" in stage.requests()


def test_discarded_work_comes_back_with_an_undo(stage, claude):
    stage.write(
        ".config/ringfence/settings.json",
        {"taskTracker": {"features": ["checkpoints"], "rules": {"git-history": "allow"}}},
    )
    draft = stage.project / ".claude" / "worktrees" / "trial" / "draft.txt"
    stage.script(ENTER, claude.shell("echo draft > draft.txt"), DISCARD)
    stage.run([*claude.headless, "EnterWorktree", "ExitWorktree"])
    assert not draft.exists()
    stage.ringfence("undo", "1.2", "--yes")
    assert draft.read_text() == "draft\n"


def test_an_error_of_the_api_ends_the_task(stage, claude, terminal):
    """Headless, Claude Code exits without waiting for this hook."""
    stage.script(claude.shell("echo two >> first.txt"), *[OUTAGE] * 8)
    terminal.open([*claude.command, "--permission-mode", "manual", "go", "--allowedTools", "Bash"])
    terminal.wait_for("API Error")
    end = time.monotonic() + PATIENCE_SECONDS
    while (state := json.loads(stage.ringfence("log", "--json"))[0]["state"]) == "open":
        assert time.monotonic() < end
    assert state == "aborted"
