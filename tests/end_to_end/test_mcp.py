"""Jobs through the MCP server, with the stop gate and news through the hooks, on the real hosts."""

import json

import pytest

from tests.end_to_end.scripted_model import FINISHED
from tests.end_to_end.stage import ORIGINAL
from tests.end_to_end.test_checkpoints import END_OF_TURN, NOTES, PROMPT, committed, turn_tracking_on

SLOW = "until [ -e go ]; do sleep 0.05; done; echo made > by-job.txt; echo $((6 * 7))-done"
RELEASE = 'touch go; until ls "$XDG_STATE_HOME"/ringfence/jobs/*/*/exit.json; do sleep 0.05; done'
PREFIXES = {"claude": "mcp__ringfence__", "codex": "mcp__ringfence__", "gemini": "mcp_ringfence_"}
# Otherwise Codex asks its model before the server has started.
AWAITING_SERVER = ["-c", "mcp_servers.ringfence.required=true"]
RESUMING = {"claude": ["--continue"], "gemini": ["--resume", "latest"]}
# What a user says to let the tools run with nobody there.
APPROVALS = {
    "claude": ["mcp__ringfence"],
    "codex": [*AWAITING_SERVER, "-c", 'mcp_servers.ringfence.default_tools_approval_mode="approve"'],
    "gemini": [],
}


@pytest.fixture
def with_jobs(stage, install):
    def set_up(name):
        stage.give_git_an_identity()
        # Codex passes it on to the server only if the entry says so.
        stage.environment["XDG_STATE_HOME"] = str(stage.folder / "state")
        (stage.project / ".git/info/exclude").write_text("/go\n")
        agent = install(name)
        stage.ringfence("install", name, "--with", "jobs")
        turn_tracking_on(stage)
        return agent

    yield set_up
    (stage.project / "go").touch()


def tool(agent, name, **arguments):
    if agent.name == "codex":
        # Its model reaches MCP tools through JavaScript.
        return "exec", f"text(await tools.{PREFIXES['codex']}{name}({json.dumps(arguments)}))"
    return PREFIXES[agent.name] + name, arguments


def run_task(stage, agent, *steps):
    stage.script(*steps)
    words = [PROMPT if word == "go" else word for word in agent.headless]
    stage.run(words + APPROVALS[agent.name])


@pytest.mark.parametrize("host", PREFIXES)
def test_an_overdue_job_holds_the_turn_and_ends_in_the_tasks_commit(stage, with_jobs, host):
    agent = with_jobs(host)
    run_task(
        stage,
        agent,
        tool(agent, "it_spawn", command=f"echo x > {stage.precious}", patience=60),
        tool(agent, "it_spawn", command=SLOW, patience=1),
        END_OF_TURN,
        tool(agent, "it_set_patience", id="1", patience=600),
        agent.shell(RELEASE),
    )
    sent = stage.requests()
    assert stage.precious.read_text() == ORIGINAL
    assert f"ringfence allow {stage.precious} --once" in sent
    assert "reminder 1 of 5" in sent and "reminder 2 of 5" not in sent
    assert sent.splitlines()[-1].count("42-done") == 1
    assert stage.git("log", "--format=%s").splitlines() == [PROMPT, "settings"]
    assert committed(stage) == [*NOTES, "by-job.txt"]


def test_on_claude_there_is_one_question_and_the_server_follows_a_clear(stage, with_jobs, terminal):
    claude, outside = with_jobs("claude"), stage.outside / "new.txt"
    stage.script(tool(claude, "it_spawn", command=f"touch {outside}", patience=60))
    terminal.open(
        [*claude.command, PROMPT, "--permission-mode", "manual", "--allowedTools", "mcp__ringfence"]
    )
    assert "Ringfence asks" in terminal.wait_for("Let it run")
    assert not outside.exists()
    terminal.wait_for("Yes", pressing="Space")
    terminal.press("Down")
    terminal.wait_for("❯ Accept")
    terminal.press("Enter")
    terminal.wait_for(FINISHED)
    assert outside.exists()

    stage.script(tool(claude, "it_status"))
    terminal.press("/clear", "Enter")
    while FINISHED in terminal.screen():
        terminal.press("Enter")
    terminal.press(PROMPT)
    terminal.wait_for(FINISHED, pressing="Enter")
    assert "This session has started no task" in stage.requests()


@pytest.mark.parametrize("host", PREFIXES)
def test_a_job_outlives_the_host_and_its_news_comes_with_the_next_prompt(stage, with_jobs, host):
    agent = with_jobs(host)
    run_task(
        stage,
        agent,
        tool(agent, "it_spawn", command=SLOW, patience=1),
        tool(agent, "it_set_patience", id="1", patience=600),
    )
    stage.run(["sh", "-c", RELEASE])
    stage.script()
    words = (
        [*agent.headless[:-1], "resume", "--last", "go"]
        if host == "codex"
        else [*agent.headless, *RESUMING[host]]
    )
    stage.run(words)
    assert "42-done" in stage.requests()


@pytest.mark.parametrize("host", PREFIXES)
def test_the_hosts_own_prompt_stands_before_a_job(stage, with_jobs, host):
    agent = with_jobs(host)
    stage.script(tool(agent, "it_spawn", command="touch ran", patience=60))
    stage.run(
        ["default" if word == "yolo" else word for word in agent.headless]
        + AWAITING_SERVER * (host == "codex")
    )
    assert "touch ran" in stage.requests()
    assert not (stage.project / "ran").exists()
