import json
import os
from pathlib import Path

import pytest

from tracker.base import sessions
from tracker.base.storage import records_in
from tracker.hosts.setup.commands import own_program

HOOK = Path(own_program("ringfence-hook")).as_posix()


@pytest.fixture
def examine(ringfence):
    """Doctor's status, and its report on one host."""

    def run(host):
        status, out, _ = ringfence("doctor", "--json")
        return status, next(health for health in json.loads(out)["hosts"] if health["host"] == host)

    return run


@pytest.fixture
def trust_of(ringfence, examine, monkeypatch):
    """Installs in a host, and gives a function for doctor's word on its trust. No sample is run."""
    monkeypatch.setattr("tracker.install.health._Examination._may_run", lambda *_: False)

    def install(host):
        ringfence("install", host)
        return lambda: examine(host)[1]["installs"][0]["trusted"]

    return install


def faults_in(health):
    return [problem["message"] for problem in health["problems"] if problem["fault"]]


def test_with_nothing_installed_it_says_what_to_do(ringfence, scratch_home):
    (scratch_home / ".codex").mkdir()
    status, out, _ = ringfence("doctor")
    assert (status, "Next: ringfence install codex" in out, "installed nowhere" in out) == (0, True, True)


@pytest.mark.parametrize("host", ["pi", "claude", "codex", "gemini"])
def test_the_samples_get_their_answers_and_leave_no_trace(ringfence, examine, host):
    ringfence("install", host)
    ringfence("allow", "external-write")
    grants = records_in("grants")
    status, health = examine(host)
    read = {} if host == "pi" else {"read": "allowed"}
    assert health["installs"][0]["samples"] == {"outside_write": "stopped", **read}
    assert status == (host == "codex")
    assert (sessions.last_beat(host), sessions.refusals(), records_in("grants")) == (None, [], grants)


def test_it_shows_the_last_event_and_each_setting_with_its_source(ringfence, user_settings, project_settings):
    ringfence("install", "claude")
    sessions.beat("claude")
    users = user_settings(externalWrite="warn", allowWrite=["/a\u202e"], gaurd=False)
    projects = project_settings(rules={"git-history": "block"})
    status, out, _ = ringfence("doctor")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert status == 0
    assert "sample outside write warned, read allowed" in lines
    assert any(line.startswith("last event 2") for line in lines)
    assert f'externalWrite "warn" ({users})' in lines
    assert f'allowWrite "/a\\u202e" ({users})' in lines
    assert f'rules.git-history "block" ({projects})' in lines
    assert "guard true (default)" in lines
    assert 'did you mean "guard"' in out


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        (None, "does not exist"),
        ("echo No module >&2; exit 1", "exit status 1: No module"),
        ("echo hello", "not a JSON object"),
        ("true", "was allowed, and should have been stopped"),
        ("""echo '{"reason": "could not check"}'""", "could not check"),
    ],
)
def test_a_broken_hook_is_a_fault_that_install_mends(ringfence, examine, scratch_home, put, script, fault):
    ringfence("install", "claude")
    path, program = scratch_home / ".claude/settings.json", scratch_home / "old/ringfence-hook"
    path.write_text(path.read_text().replace(HOOK, program.as_posix()))
    if script:
        put(program, f"#!/bin/sh\n{script}\n").chmod(0o755)
    status, health = examine("claude")
    [message] = faults_in(health)
    assert (status, fault in message) == (1, True)
    ringfence("install", "claude")
    assert examine("claude")[0] == 0


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"PreToolUse"', '"Other"', "for PreToolUse"),
        ("|Write", "", "leaves out Write"),
        ("{", "", "valid JSON"),
    ],
)
def test_a_damaged_file_is_a_fault(ringfence, examine, scratch_home, old, new, fault):
    ringfence("install", "claude")
    path = scratch_home / ".claude/settings.json"
    path.write_text(path.read_text().replace(old, new))
    status, health = examine("claude")
    assert (status, fault in faults_in(health)[0]) == (1, True)


@pytest.mark.parametrize(
    ("host", "missing"),
    [
        ("claude", "UserPromptSubmit, PostToolUse, PostToolUseFailure, Stop"),
        ("gemini", "AfterTool, AfterAgent"),
    ],
)
def test_checkpoints_without_their_hooks_are_a_fault(ringfence, examine, user_settings, host, missing):
    ringfence("install", host, "--guard-only")
    assert examine(host)[0] == 0
    user_settings(features=["checkpoints"])
    status, health = examine(host)
    message, *about_commands = faults_in(health)
    assert (status, missing in message) == (1, True)
    assert ["is missing, which /ringfence-" in fault for fault in about_commands] == [True, True]
    ringfence("install", host)
    assert examine(host)[0] == 0


def test_a_narrow_matcher_after_tools_is_a_fault(ringfence, examine, scratch_home):
    ringfence("install", "gemini")
    path = scratch_home / ".gemini/settings.json"
    settings = json.loads(path.read_text())
    settings["hooks"]["AfterTool"][0]["matcher"] = "replace"
    path.write_text(json.dumps(settings))
    assert "AfterTool" in faults_in(examine("gemini")[1])[0]


def test_a_missing_git_is_noted_while_checkpoints_are_on(ringfence, user_settings):
    assert "Note: git is not on PATH" in ringfence("doctor")[1]
    user_settings(features=[])
    assert json.loads(ringfence("doctor", "--json")[1])["git"] == []


def test_a_program_that_a_project_names_is_not_run(ringfence, examine, tmp_path, put):
    ringfence("install", "claude", "--project")
    program = put(tmp_path / "ringfence-hook", "#!/bin/sh\n: > ran\n")
    program.chmod(0o755)
    path = tmp_path / ".claude/settings.json"
    path.write_text(path.read_text().replace(HOOK, program.as_posix()))
    assert examine("claude")[1]["installs"][0]["samples"] == {}
    assert not (tmp_path / "ran").exists()


def test_codex_must_have_approved_each_entry_at_its_position(trust_of, scratch_home, put):
    hooks = put(scratch_home / ".codex/hooks.json", '{"hooks": {"PreToolUse": [{"hooks": []}]}}')
    trusted = trust_of("codex")
    events = ("session_start", "user_prompt_submit", "post_tool_use", "stop", "interrupt", "pre_tool_use")
    approved = "".join(f"[hooks.state.'{hooks}:{event}:0:0']\ntrusted_hash = 'x'\n" for event in events)
    config = put(scratch_home / ".codex/config.toml", approved)
    assert trusted() == "no"
    approved = approved.replace("pre_tool_use:0", "pre_tool_use:1")
    put(config, approved)
    assert trusted() == "yes"
    os.utime(config, (0, 0))
    assert trusted() == "unknown"
    put(config, approved + "enabled = false\n")
    assert trusted() == "no"
    put(config, "= broken")
    assert trusted() == "unknown"


def test_the_nearest_of_geminis_trusted_folders_decides(trust_of, scratch_home, tmp_path, put):
    trusted, path = trust_of("gemini"), scratch_home / ".gemini/trustedFolders.json"
    assert trusted() == "unknown"
    folders = {str(tmp_path.parent / "sibling"): "TRUST_PARENT"}
    put(path, json.dumps(folders))
    assert trusted() == "yes"
    put(path, json.dumps(folders | {str(tmp_path): "DO_NOT_TRUST"}))
    assert trusted() == "no"


def test_claude_needs_its_dialog_accepted_and_its_hooks_on(trust_of, scratch_home, tmp_path, put):
    trusted = trust_of("claude")
    assert trusted() == "unknown"
    projects = {tmp_path.as_posix(): {"hasTrustDialogAccepted": True}}
    put(scratch_home / ".claude.json", json.dumps({"projects": projects}))
    assert trusted() == "yes"
    put(tmp_path / ".claude/settings.local.json", '{"disableAllHooks": true}')
    assert trusted() == "no"
