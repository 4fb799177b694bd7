"""Task commits and undo on the hosts that run hooks."""

import json
import re

import pytest

PROMPT = "Tidy the project up"
SECRET = "TOKEN=only-here\n"
NOTES = ["README.md", "TODO.md"]
# The user has staged one file, and has edited another.
USERS_WORK = ["M  staged.txt", " M unstaged.txt"]
END_OF_TURN = None, None


@pytest.fixture
def project(stage):
    stage.give_git_an_identity()
    files = {
        ".gitignore": ".env\n",
        ".env": SECRET,
        "generate.sh": "#!/bin/sh\necho generated > opaque.txt\n",
        "seen.txt": "one\n",
        "staged.txt": "one\n",
        "unstaged.txt": "one\n",
    }
    for name, content in files.items():
        (stage.project / name).write_text(content)
    (stage.project / "generate.sh").chmod(0o755)
    stage.git("add", ".")
    stage.git("commit", "-m", "first")
    (stage.project / "staged.txt").write_text("staged\n")
    (stage.project / "unstaged.txt").write_text("unstaged\n")
    stage.git("add", "staged.txt")
    return stage.project


def turn_tracking_on(stage):
    stage.ringfence("init")
    stage.git("add", ".ringfence.json")
    stage.git("commit", "-m", "settings", ".ringfence.json")


def run_task(stage, agent, *steps):
    stage.script(*steps)
    stage.run([PROMPT if word == "go" else word for word in agent.headless])


def mixed_steps(stage, agent):
    return (
        agent.create(stage.project / "created.txt"),
        agent.shell("echo two >> seen.txt"),
        agent.shell("./generate.sh"),
        agent.shell("echo half > failed.txt; exit 3"),
        agent.shell("rm .env"),
    )


def committed(stage):
    return stage.git("show", "--name-only", "--format=").splitlines()


def status(stage):
    return stage.git("status", "--porcelain").splitlines()


def words_of_ours(stage):
    # Hosts list the project's files for the model, and so name the user's settings file.
    sent = stage.requests().replace(".ringfence.json", "")
    assert PROMPT in sent
    return re.findall(
        r"(?i)(?:ringfence|</hook_context>|hook success|hook additional|hook error).{0,80}", sent
    )


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
def test_a_task_becomes_one_commit_that_can_be_undone(stage, install, project, host):
    agent = install(host)
    turn_tracking_on(stage)
    run_task(stage, agent, *mixed_steps(stage, agent))
    assert not (project / ".env").exists()
    assert stage.git("log", "--format=%s").splitlines() == [PROMPT, "settings", "first"]
    assert stage.git("log", "-1", "--format=%B").strip() == PROMPT
    assert committed(stage) == [*NOTES, "created.txt", "failed.txt", "opaque.txt", "seen.txt"]
    assert f"- [x] {PROMPT}" in (project / "TODO.md").read_text()
    assert status(stage) == USERS_WORK
    assert words_of_ours(stage) == []

    stage.ringfence("undo", "--yes")
    assert (project / ".env").read_text() == SECRET
    assert (project / "seen.txt").read_text() == "one\n"
    assert not any((project / name).exists() for name in ("created.txt", "failed.txt", "opaque.txt"))
    assert stage.git("show", ":staged.txt") == "staged\n"
    assert (project / "unstaged.txt").read_text() == "unstaged\n"


def test_on_claude_a_subagents_edit_is_in_its_parents_commit(stage, install, project):
    claude = install("claude")
    turn_tracking_on(stage)
    errand = {"description": "Write", "prompt": "Write a file", "subagent_type": "general-purpose"}
    run_task(
        stage,
        claude,
        ("Agent", errand | {"run_in_background": False}),
        claude.create(project / "by-subagent.txt"),
        END_OF_TURN,
        claude.create(project / "by-parent.txt"),
    )
    # Only the subagent's conversation lacks the user's prompt.
    requests = [json.dumps(json.loads(line)["messages"]) for line in stage.requests().splitlines()]
    assert any("by-subagent.txt" in request and PROMPT not in request for request in requests)
    assert stage.git("log", "--format=%s").splitlines() == [PROMPT, "settings", "first"]
    assert committed(stage) == [*NOTES, "by-parent.txt", "by-subagent.txt"]
    assert status(stage) == USERS_WORK
    assert words_of_ours(stage) == []


def test_on_claude_without_init_nothing_is_committed_and_undo_works(stage, install, project):
    claude = install("claude")
    run_task(stage, claude, *mixed_steps(stage, claude))
    assert not (project / ".env").exists()
    assert stage.git("log", "--format=%s").splitlines() == ["first"]
    assert status(stage) == [" M seen.txt", *USERS_WORK, "?? created.txt", "?? failed.txt", "?? opaque.txt"]
    assert words_of_ours(stage) == []

    stage.ringfence("undo", "--yes")
    assert (project / ".env").read_text() == SECRET
    assert status(stage) == USERS_WORK
