import io
import json
import os
import shutil
import sys

import pytest

from guard.settings import load_settings
from tracker.hosts.pi import loader
from tracker.hosts.setup.commands import program_in

FILES = {
    "pi": ".pi/agent/extensions/ringfence/index.js",
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
THEIRS = {"type": "command", "command": "lint"}
OLD = {"type": "command", "command": "'/old place/ringfence-hook' codex", "timeout": 45}


def hooks_in(path):
    return json.loads(path.read_bytes())["hooks"]


def files_below(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("host", "event", "tools", "rest"),
    [
        (
            "claude",
            "PreToolUse",
            "Bash Monitor PowerShell Write Edit MultiEdit NotebookEdit ExitWorktree mcp__.*__.*",
            {"timeout": 30, "onFailure": "block"},
        ),
        ("codex", "PreToolUse", "Bash apply_patch mcp__.*__.*", {"timeout": 30}),
        ("gemini", "BeforeTool", "run_shell_command write_file replace mcp_.*", {"timeout": 30000}),
    ],
)
def test_each_host_gets_its_own_entry(ringfence, scratch_home, host, event, tools, rest):
    status, out, err = ringfence("install", host)
    assert (status, err) == (0, "")
    assert f"created {scratch_home / FILES[host]}" in out
    assert "after `ringfence init`" in out
    assert "parks: /park saves a handoff" in out
    assert "Still up to you" in out
    hooks = hooks_in(scratch_home / FILES[host])
    assert set(hooks) == set(sys.modules[f"tracker.hosts.{host}.adapter"].EVENTS)
    [group] = hooks[event]
    [handler] = group["hooks"]
    program = program_in(handler.pop("command"), host)
    assert os.path.isabs(program) and os.access(program, os.X_OK)
    assert handler == {"type": "command", **rest}
    assert set(group["matcher"].split("|")) == set(tools.split())
    assert "matcher" not in hooks["SessionStart"][0]


def test_codex_gets_no_approval_and_no_timeout_that_it_warns_of(ringfence, scratch_home):
    ringfence("install", "codex")
    assert sorted(os.listdir(scratch_home / ".codex")) == ["hooks.json", "skills"]
    assert hooks_in(scratch_home / FILES["codex"])["Interrupt"][0]["hooks"][0]["timeout"] == 3


@pytest.mark.parametrize(
    ("host", "events", "timeout"),
    [
        ("claude", {"SessionStart", "UserPromptSubmit", "Stop", "StopFailure", "DirectoryAdded"}, 120),
        ("codex", {"SessionStart", "UserPromptSubmit", "Stop"}, 120),
        ("gemini", {"SessionStart", "BeforeAgent", "AfterAgent"}, 120_000),
    ],
)
def test_the_events_that_may_commit_get_more_time(ringfence, scratch_home, host, events, timeout):
    ringfence("install", host)
    path = scratch_home / FILES[host]
    hooks, fresh = hooks_in(path), path.read_text()
    assert {event for event, [group] in hooks.items() if group["hooks"][0]["timeout"] == timeout} == events
    for chosen in (30, 45):
        edited = fresh.replace('"timeout": 120', f'"timeout": {chosen}')
        path.write_text(edited)
        ringfence("install", host)
        assert path.read_text() == edited


def test_the_loader_of_pi_names_the_shipped_extension_and_this_python(ringfence, scratch_home, monkeypatch):
    monkeypatch.setattr(sys, "executable", '/a "b"/python')
    ringfence("install", "pi")
    extension, python = loader.paths_in((scratch_home / FILES["pi"]).read_bytes())
    assert os.path.isfile(extension)
    assert python == '/a "b"/python'


def test_hosts_are_found_by_program_or_folder(ringfence, scratch_home, put, monkeypatch):
    status, _, err = ringfence("install")
    assert (status, "Found none" in err, files_below(scratch_home)) == (2, True, {})
    put(scratch_home / "bin/gemini", "").chmod(0o755)
    (scratch_home / "moved").mkdir()
    monkeypatch.setenv("CODEX_HOME", str(scratch_home / "moved"))
    assert ringfence("install")[0] == 0
    assert (scratch_home / "moved/hooks.json").exists()
    assert [host for host, file in FILES.items() if (scratch_home / file).exists()] == ["gemini"]


def test_a_second_run_writes_nothing(ringfence, scratch_home):
    def identities():
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files_below(scratch_home)}

    ringfence("install", *FILES, "--allow-temp", "--with", "jobs")
    before = identities()
    assert ringfence("install", "--allow-temp", "--with", "jobs")[1].count("is up to date") == 23
    assert identities() == before


def test_a_dry_run_shows_a_printable_diff_and_writes_nothing(ringfence, scratch_home, put):
    put(scratch_home / FILES["gemini"], '{\n  "a": 1 // \x1b[2J\n}\n')
    before = files_below(scratch_home)
    status, out, _ = ringfence("install", "gemini", "pi", "--dry-run", "--guard-only")
    assert (status, files_below(scratch_home)) == (0, before)
    assert '+  "a": 1, // \\x1b[2J\n' in out
    assert '+    "features": []' in out
    assert "+    return createExtension(" in out


@pytest.mark.parametrize(
    "content",
    [
        "",
        "\ufeff \n",
        "{}",
        "{\n}\n",
        '{"hooks":{}}',
        '{ "hooks": { "BeforeTool": [ ], "Other": [] } }',
        '\ufeff{\r\n\t"theme": "é\\u00e9",\r\n\t"n": 1.50\r\n}',
        '// top\n{\n    "url": "http://x" // why\n    /* "hooks": {} */\n}\n// end',
        '{\n  "hooks": { // none yet  \n  }\n}\n',
        "{ /* nothing */ }",
        json.dumps({"hooks": {"BeforeTool": [{"hooks": [THEIRS]}, 7]}, "z": 1}, indent=3),
    ],
)
def test_uninstall_gives_back_the_original_bytes(ringfence, scratch_home, put, content):
    path = put(scratch_home / FILES["gemini"], content)
    assert ringfence("install", "gemini")[0] == 0
    installed = path.read_bytes()
    assert installed.count(b'"type": "command"') - content.count('"type": "command"') == 5
    remaining = iter(installed)
    assert not content.strip("\ufeff \n") or all(byte in remaining for byte in content.encode())
    assert ringfence("install", "gemini", "--guard-only")[0] == 0
    assert ringfence("uninstall")[0] == 0
    assert path.read_bytes() == content.encode()


def test_uninstall_takes_away_the_files_and_folders_that_install_made(ringfence, tmp_path):
    (tmp_path / ".claude").mkdir()
    ringfence("install", *FILES, "--project")
    assert (tmp_path / ".pi/extensions/ringfence/index.js").exists()
    before = files_below(tmp_path)
    assert "still installed for the project" in ringfence("uninstall")[1]
    assert "would delete" in ringfence("uninstall", "--project", "--dry-run")[1]
    assert files_below(tmp_path) == before
    ringfence("uninstall", "--project")
    assert list(tmp_path.rglob("*")) == [tmp_path / ".claude"]


def test_uninstall_needs_no_receipt_and_keeps_later_edits(ringfence, scratch_home):
    ringfence("install", "claude")
    path = scratch_home / FILES["claude"]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model": "x"}))
    shutil.rmtree(scratch_home / ".local")
    ringfence("uninstall")
    assert json.loads(path.read_text()) == {"model": "x"}


def test_an_old_entry_is_updated_in_place_and_leaves_a_shared_group_alone(ringfence, scratch_home, put):
    groups = [{"hooks": [OLD, THEIRS]}, {"matcher": "x", "hooks": [THEIRS]}, {"hooks": [OLD]}]
    path = put(scratch_home / FILES["codex"], json.dumps({"hooks": {"PreToolUse": groups}}))
    ringfence("install", "codex")
    command = hooks_in(path)["SessionStart"][0]["hooks"][0]["command"]
    assert hooks_in(path)["PreToolUse"] == [{"hooks": [OLD | {"command": command}, THEIRS]}, groups[1]]
    ringfence("uninstall", "codex")
    assert hooks_in(path) == {"PreToolUse": [{"hooks": [THEIRS]}, groups[1]]}


@pytest.mark.parametrize("others", [[], [THEIRS]])
def test_a_narrow_matcher_is_widened_for_our_hook_only(ringfence, scratch_home, put, others):
    groups = [{"matcher": "Bash", "hooks": [*others, OLD]}]
    path = put(scratch_home / FILES["codex"], json.dumps({"hooks": {"PreToolUse": groups}}))
    ringfence("install", "codex")
    *theirs, ours = hooks_in(path)["PreToolUse"]
    assert theirs == [{"matcher": "Bash", "hooks": others}] * len(others)
    assert (ours["matcher"], len(ours["hooks"])) == ("Bash|apply_patch|mcp__.*__.*", 1)


@pytest.mark.parametrize(
    ("host", "content"),
    [
        ("claude", '{"a": 1,}'),
        ("claude", "{} // note"),
        ("claude", '{"hooks": []}'),
        ("claude", '{"hooks": null}'),
        ("claude", '{"hooks": {"Stop": {}}}'),
        ("pi", "export default () => {};"),
    ],
)
def test_an_unusable_file_is_left_and_the_other_hosts_go_on(ringfence, scratch_home, put, host, content):
    path = put(scratch_home / FILES[host], content)
    status, _, err = ringfence("install", host, "codex")
    assert (status, err.count("\n"), str(path) in err) == (1, 1, True)
    assert (scratch_home / FILES["codex"]).exists()
    ringfence("uninstall")
    assert path.read_text() == content


def test_a_linked_file_stays_a_link_and_keeps_its_mode(ringfence, scratch_home, put):
    kept = put(scratch_home / "dotfiles/claude.json", "{}")
    kept.chmod(0o640)
    (scratch_home / ".claude").mkdir()
    (scratch_home / FILES["claude"]).symlink_to(kept)
    ringfence("install")
    assert ("PreToolUse" in hooks_in(kept), kept.stat().st_mode & 0o777) == (True, 0o640)


def test_features_and_temp_folders_go_to_the_users_own_settings(ringfence, tmp_path, user_settings):
    user_settings(allowWrite=["/data"])
    ringfence("install", "claude", "--project", "--with", "roadmap,jobs", "--allow-temp")
    settings = load_settings(None)
    assert settings.features == ("checkpoints", "restate", "parks", "jobs", "roadmap")
    assert settings.policy.allow_write[:2] == ("/data", "/tmp")
    made = FILES["claude"], ".mcp.json", ".claude/commands/park.md", ".claude/commands/resume-park.md"
    commands = ".claude/commands/ringfence-diff.md", ".claude/commands/ringfence-undo.md"
    assert set(files_below(tmp_path)) == {tmp_path / name for name in (*made, *commands)}


def test_guard_only_lasts_until_a_feature_is_asked_for(ringfence, scratch_home):
    assert "Features: checkpoints, restate, parks." in ringfence("install", "claude")[1]
    ringfence("install", "--guard-only")
    ringfence("install")
    assert load_settings(None).features == ()
    assert list(hooks_in(scratch_home / FILES["claude"])) == ["SessionStart", "PreToolUse"]
    ringfence("install", "--with", "parks")
    assert "Stop" in hooks_in(scratch_home / FILES["claude"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--with", "job"], 'did you mean "jobs"'),
        (["--with", "jobs", "--guard-only"], "cannot go with"),
        (["windsurf"], "'windsurf' is not one of"),
    ],
)
def test_a_wrong_call_changes_nothing(ringfence, scratch_home, arguments, words):
    status, _, err = ringfence("install", "claude", *arguments)
    assert (status, words in err, files_below(scratch_home)) == (2, True, {})


@pytest.mark.parametrize(("terminal", "reply"), [(True, "n"), (True, ""), (False, "y")])
def test_undoable_is_offered_once_and_only_on_a_terminal(ringfence, monkeypatch, terminal, reply):
    monkeypatch.setattr("tracker.cli.install.is_terminal", lambda stream: terminal)
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{reply}\n"))
    assert ("(recommended)" in ringfence("install", "claude")[1]) == terminal
    settings = load_settings(None)
    assert (settings.undoable == "allow", settings.policy.allow_write) == (terminal and not reply, ())
    assert "(recommended)" not in ringfence("install", "claude")[1]


@pytest.mark.parametrize(
    ("option", "undoable", "frees_temp"),
    [
        ("--allow-undoable", "allow", False),
        ("--no-allow-undoable", "ask", False),
        ("--allow-temp", "ask", True),
        ("--no-allow-temp", "ask", False),
        ("--guard-only", "ask", False),
    ],
)
def test_an_option_takes_the_place_of_the_offer(ringfence, monkeypatch, option, undoable, frees_temp):
    monkeypatch.setattr("tracker.cli.install.is_terminal", lambda stream: True)
    status, out, _ = ringfence("install", "claude", option)
    settings = load_settings(None)
    assert (status, "(recommended)" in out) == (0, False)
    assert (settings.undoable, "/tmp" in settings.policy.allow_write) == (undoable, frees_temp)


def test_both_scopes_get_a_warning_unless_they_are_one_file(ringfence, scratch_home, monkeypatch):
    ringfence("install", "claude")
    assert "both the user and this project" in ringfence("install", "claude", "--project")[2]
    monkeypatch.chdir(scratch_home)
    assert ringfence("install", "claude", "--project")[2] == ""
