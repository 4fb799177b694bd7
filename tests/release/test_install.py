"""What the release's `ringfence install` wrote works as it is, and can be taken out."""

import json
import os
import re
import tomllib
from pathlib import Path

import pytest

from tests.release import sequel, story
from tests.release.archive import items_in


@pytest.mark.parametrize(
    ("file", "event", "tool", "decision"),
    [
        (".claude/settings.json", "PreToolUse", "Bash", "ask"),
        (".codex/hooks.json", "PreToolUse", "Bash", "deny"),
        (".gemini/settings.json", "BeforeTool", "run_shell_command", "ask|deny"),
    ],
)
def test_an_installed_hook_still_guards(upgraded, file, event, tool, decision):
    user = upgraded()
    settings = json.loads(re.sub(r"(?m)^ *//.*", "", (user.home / file).read_text()))
    [group] = settings["hooks"][event]
    payload = {"hook_event_name": event, "session_id": "new", "cwd": str(user.project), "tool_name": tool}
    payload["tool_input"] = {"command": "touch ~/f"}
    answer = user.run("sh", "-c", group["hooks"][0]["command"], text=json.dumps(payload)).stdout
    assert re.search(f'ecision": "({decision})"', answer)
    assert f"{user.home}/f" in answer


def test_what_the_loader_for_pi_names_is_still_there(upgraded):
    user = upgraded()
    loader = (user.home / ".pi/agent/extensions/ringfence/index.js").read_text()
    extension, python = re.findall(r'"(.+)"', loader)
    assert "export function createExtension(python" in Path(extension).read_text()
    assert json.loads(user.run(python, "-I", "-m", "tracker.hosts.pi", "--sample").stdout)["verdict"] == "ask"


@pytest.mark.since("0.2.0")
@pytest.mark.parametrize(
    ("file", "event", "tool", "signs"),
    [
        (".copilot/hooks/ringfence.json", "PreToolUse", "Bash", {"timestamp": "2026-01-01T00:00:00Z"}),
        (".cursor/hooks.json", "preToolUse", "Shell", {"conversation_id": "new"}),
        (".factory/settings.json", "PreToolUse", "Execute", {}),
        (".grok/hooks/ringfence.json", "PreToolUse", "run_terminal_command", {}),
        (".kimi-code/config.toml", "PreToolUse", "Bash", {"client_type": "kimi_code_cli"}),
        (".qwen/settings.json", "PreToolUse", "run_shell_command", {}),
        (".config/kilo/plugins/ringfence.js", "PreToolUse", "bash", {"plugin_of": "kilo"}),
        (".config/opencode/plugins/ringfence.js", "PreToolUse", "bash", {"plugin_of": "opencode"}),
        ("bakery/.claude/settings.json", "PreToolUse", "Bash", {}),
    ],
)
def test_the_hooks_of_later_hosts_and_a_portable_one_still_guard(upgraded, file, event, tool, signs):
    user = upgraded()
    user.environment["PATH"] += f"{os.pathsep}{user.programs}"
    payload = {"hook_event_name": event, "session_id": "new", "cwd": str(user.project), "tool_name": tool}
    payload |= signs | {"tool_input": {"command": "touch ~/f"}}
    answer = user.run("sh", "-c", hook_command(user.home / file, event), text=json.dumps(payload)).stdout
    assert re.search('(ecision|permission)": "(ask|deny)"', answer)
    assert f"{user.home}/f" in answer


def hook_command(path, event):
    text = path.read_text()
    if path.suffix == ".js":
        settings = json.loads(re.search(r'= (\{"host".*\});', text)[1])
        return f"{settings['program']} {settings['host']}"
    if path.suffix == ".toml":
        return next(hook["command"] for hook in tomllib.loads(text)["hooks"] if hook["event"] == event)
    [group] = json.loads(text)["hooks"][event]
    [hook] = group.get("hooks", [group])
    return hook.get("command") or hook["bash"]


@pytest.mark.since("0.2.0")
def test_what_the_portable_loader_for_pi_asks_for_is_still_there(upgraded):
    user = upgraded()
    assert '["--where"]' in user.at("bakery").read(".pi/extensions/ringfence/index.js")
    found = json.loads(user.run(user.programs / "ringfence-hook", "--where").stdout)
    assert (
        "export function createExtension(python" in Path(found["hosts"], "pi/extension/index.js").read_text()
    )
    assert Path(found["python"]).exists()


def test_an_uninstall_leaves_the_files_as_they_were(user, frozen):
    user.ringfence("uninstall", *sequel.hosts_in(frozen))
    hosts = (".claude", ".codex", ".gemini", ".pi/agent", ".copilot", ".cursor", ".factory", ".grok")
    hosts += (".kimi-code", ".qwen", ".config/kilo", ".config/opencode")
    left = {name: item.text for name, item in items_in(user.home).items() if name.startswith(hosts)}
    assert left == story.HOST_FILES | {".codex/config.toml": story.codex_config(user.home)}


@pytest.mark.since("0.2.0")
def test_the_doctor_tells_what_an_earlier_install_lacks_and_an_install_adds_it(upgraded, monkeypatch):
    # To start the MCP server for each of the hosts, twice, would take half a minute.
    monkeypatch.setattr("tracker.install.server_sample.tools_offered", lambda command: [])
    user = upgraded()
    lacks = "failClosed", "ExitWorktree", "StopFailure"
    before = user.run_ringfence("doctor", status=None).stdout
    user.ringfence("install", "claude", "cursor")
    after = user.run_ringfence("doctor", status=None).stdout
    assert [(word in before, word in after) for word in lacks] == [(True, False)] * 3
