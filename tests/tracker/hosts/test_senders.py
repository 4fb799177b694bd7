"""Whichever hook an event comes to, the host that sent it is answered, and once."""

import json
import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.tracker.hosts.test_hook import Host, ProcessHost, decision
from tracker.base import sessions
from tracker.checkpoints import Project, log
from tracker.gate import grants
from tracker.hosts import registry

PATCH = "*** Begin Patch\n*** Delete File: @\n*** End Patch"
TIME = {"timestamp": "2026-01-01T00:00:00Z"}
# What each host's events have besides the usual keys, and in its environment.
SIGNS = {
    "copilot": (TIME, {}),
    "cursor": ({"conversation_id": "one", "cwd": "", "workspace_roots": ["ROOT"]}, {}),
    "droid": ({"permission_mode": "off"}, {"FACTORY_PROJECT_DIR": "ROOT"}),
    "grok": ({"workspaceRoot": "ROOT/", **TIME}, {}),
    "kilo": ({"plugin_of": "kilo"}, {}),
    "kimi": ({"client_type": "kimi_code_cli"}, {}),
    "opencode": ({"plugin_of": "opencode"}, {}),
    "qwen": ({"permission_mode": "yolo", **TIME}, {"QWEN_PROJECT_DIR": "ROOT"}),
}
# In each, @ stands for a path.
TOOLS = [
    ("copilot", "Bash", {"command": "touch @"}),
    ("copilot", "Write", {"path": "@"}),
    ("copilot", "Edit", PATCH),
    ("copilot", "run_in_terminal", {"command": "touch @", "isBackground": True}),
    ("copilot", "multi_replace_string_in_file", {"replacements": [{"filePath": "a"}, {"filePath": "@"}]}),
    ("copilot", "apply_patch", {"input": PATCH}),
    ("cursor", "Shell", {"command": "touch ../@", "working_directory": "sub"}),
    ("cursor", "Delete", {"file_path": "@"}),
    ("droid", "Execute", {"command": "touch @"}),
    ("droid", "ApplyPatch", {"input": PATCH}),
    ("grok", "monitor", {"command": "touch @"}),
    ("grok", "search_replace", {"file_path": "@"}),
    ("kilo", "background_process", {"action": "start", "command": "touch @"}),
    ("kimi", "Bash", {"command": "touch ../@", "cwd": "sub"}),
    ("kimi", "Edit", {"path": "@"}),
    ("opencode", "bash", {"command": "touch ../@", "workdir": "sub"}),
    ("opencode", "patch", {"patchText": PATCH}),
    ("qwen", "run_shell_command", {"command": "touch ../@", "directory": "sub"}),
    ("qwen", "notebook_edit", {"notebook_path": "@"}),
]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "sub").mkdir()
    return tmp_path.resolve()


def filled(value, word, text):
    return json.loads(json.dumps(value).replace(word, json.dumps(str(text))[1:-1]))


def send(sender, hook, folder, event="PreToolUse", *, host_type=Host, **keys):
    signs, variables = filled(SIGNS[sender], "ROOT", folder)
    host = host_type(hook, folder)
    host.environment |= variables
    return host.send(event, **signs | keys)


@pytest.mark.parametrize(("sender", "tool", "arguments"), TOOLS)
def test_each_tool_is_judged_by_its_own_hook_and_by_claudes(root, sender, tool, arguments):
    def answer(hook, path):
        return send(sender, hook, root, tool_name=tool, tool_input=filled(arguments, "@", path))

    assert answer(sender, "f") is None
    verdict, reason = decision(answer("claude", "../f"))
    assert verdict == ("ask" if sender in ("copilot", "qwen") else "deny")
    assert f"ringfence allow {shlex.quote(str(root.parent / 'f'))} " in reason
    assert [name for name in registry.HOMES if sessions.last_beat(name)] == [sender]


def test_the_native_dialects_with_no_event_name(root):
    copilot = {"sessionId": "one", "cwd": str(root), "toolName": "create", "toolArgs": '{"path": "/srv/f"}'}
    assert Host("copilot", root).raw(json.dumps(copilot).encode())["permissionDecision"] == "ask"
    assert Host("copilot", root).raw(json.dumps(copilot | {"toolResult": {}}).encode()) is None
    grok = {"hookEventName": "pre_tool_use", "workspaceRoot": "/", "cwd": str(root), "toolName": "write"}
    cut = {"toolInput": '{"file_path":"/srv/f","content":"a [truncated]', "toolInputTruncated": True}
    assert "/srv/f --once" in decision(Host("claude", root).raw(json.dumps(grok | cut).encode()))[1][:256]


def test_cursor_is_denied_in_its_own_words(root):
    answer = send("cursor", "cursor", root, "beforeShellExecution", command="touch /srv/f")
    assert (answer["permission"], "ringfence allow" in answer["user_message"]) == ("deny", True)


def test_claude_in_copilots_shell_is_still_claude(root):
    claude = Host("claude", root)
    claude.environment["COPILOT_CLI"] = "1"
    assert decision(claude.tool("Write", {"file_path": "/srv/f"}, permission_mode="default"))[0] == "ask"
    assert sessions.last_beat("copilot") is None


@pytest.mark.parametrize(
    ("event", "command"), [("PreToolUse", "rm /srv/f"), ("pre_tool_call", ["rm", "/srv/f"])]
)
def test_a_strangers_command_is_judged_and_never_passed_in_silence(root, event, command):
    claude = Host("claude", root)
    answer = claude.send(event, tool_name="terminal", tool_input={"command": command}, **TIME)
    assert (decision(answer)[0], answer["decision"]) == ("deny", "block")
    assert set(claude.send(event, tool_name="terminal", tool_input={"command": "ls"})) == {"systemMessage"}
    nameless = {"hookName": "tool_call", "call": {"commands": ["rm /srv/f"]}, **TIME}
    assert decision(claude.raw(json.dumps(nameless).encode()))[0] == "deny"
    assert sessions.last_beat("claude") is None
    assert claude.tool("mcp__ringfence__it_spawn", {"command": "rm /srv/f"}) is None


@pytest.mark.parametrize("workers", [1, 3])
def test_three_hooks_spend_one_yes_between_them(root, workers):
    def verdicts():
        call = {"tool_name": "run_terminal_command", "tool_input": {"command": "touch /srv/f"}}
        call["tool_use_id"] = uuid4().hex
        with ThreadPoolExecutor(workers) as pool:
            answers = pool.map(lambda hook: send("grok", hook, root, **call), ["grok", "claude", "cursor"])
        return [decision(answer)[0] for answer in answers]

    grants.add("/srv/f", once=True, session="grok-one", folder="/")
    assert [verdicts(), verdicts()] == [[None] * 3, ["deny"] * 3]
    assert len(sessions.refusals()) == 1


def test_a_retry_with_no_id_is_judged_anew(root):
    def verdicts():
        call = {"tool_name": "Bash", "tool_input": {"command": "touch /srv/f"}}
        # A retry is told from a duplicate by the time at which its process started.
        answers = [
            send("copilot", hook, root, host_type=ProcessHost, **call) for hook in ("copilot", "claude")
        ]
        return [decision(answer)[0] for answer in answers]

    assert verdicts() == ["ask"] * 2
    grants.add("/srv/f", once=True, session="copilot-one", folder="/")
    assert [verdicts(), verdicts()] == [[None] * 2, ["ask"] * 2]


@pytest.mark.parametrize(
    ("tool", "given", "meant"),
    [
        ("write_file", "@sub/new.rs", "sub/new.rs"),
        ("write_file", "@/new.rs", "new.rs"),
        ("write_file", "@scope/new.rs", "@scope/new.rs"),
        ("replace", "util.rs", "sub/util.rs"),
        ("replace", "@util.rs", "sub/util.rs"),
    ],
)
def test_geminis_file_tools_are_watched_where_they_really_write(root, tool, given, meant):
    (root / "@scope").mkdir()
    (root / "sub/util.rs").write_text("old")
    gemini, call = Host("gemini", root), {"tool_name": tool, "tool_input": {"file_path": given}}
    assert gemini.send("BeforeTool", **call) is None
    (root / meant).write_text("new")
    gemini.send("AfterTool", **call)
    gemini.send("AfterAgent")
    [entry] = log.entries(Project.for_root(str(root)))
    assert [os.path.relpath(path, root) for path in entry.changes] == [os.path.normpath(meant)]
    assert decision(gemini.tool(tool, {"file_path": "@../outside"}))[0] == "deny"
