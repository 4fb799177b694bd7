"""What the release's `ringfence install` wrote works as it is, and can be taken out."""

import json
import re
from pathlib import Path

import pytest

from tests.release import story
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


def test_an_uninstall_leaves_the_files_as_they_were(user):
    user.ringfence("uninstall", "pi", "claude", "codex", "gemini")
    hosts = (".claude", ".codex", ".gemini", ".pi/agent")
    left = {name: item.text for name, item in items_in(user.home).items() if name.startswith(hosts)}
    assert left == story.HOST_FILES | {".codex/config.toml": story.codex_config(user.home)}
