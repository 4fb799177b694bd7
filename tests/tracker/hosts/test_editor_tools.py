"""VS Code's tasks, and the answers that VS Code and Cursor read."""

import json
import os

import pytest

from tests.in_process import run_ringfence
from tests.systems.windows import needs_posix_shell
from tests.tracker.hosts.test_hook import decision
from tests.tracker.hosts.test_senders import send
from tracker.base.events import Answer
from tracker.hosts import registry


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project" / "sub").mkdir(parents=True)
    (tmp_path / "other").mkdir()
    return (tmp_path / "project").resolve()


def new_task(root, command, *args):
    task = {"label": "tidy", "type": "shell", "command": command, "args": args}
    return {"tool_name": "create_and_run_task", "tool_input": {"workspaceFolder": str(root), "task": task}}


@pytest.mark.parametrize("hook", ["copilot", "claude"])
@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        (["rm -rf ../other"], "ask"),
        (["rm", "-rf", "../other"], "ask"),
        (["rm -rf '${workspaceFolder}/../other'"], "ask"),
        (["rm", "-rf", "${fileDirname}/old files"], "ask"),
        (["rm", "${env:HOME}/old notes"], "ask"),
        (["true", "&&", "rm", "../other/*"], "ask"),
        (["rm -rf ${workspaceFolder}/build"], None),
        pytest.param(["for f in a b; do touch ${f}; done"], None, marks=needs_posix_shell),
        (["echo", "never rm ../other; rm ../other"], None),
    ],
)
def test_a_new_task_is_judged_as_the_line_that_vs_code_makes_of_it(root, hook, words, verdict):
    assert decision(send("copilot", hook, root, **new_task(root, *words)))[0] == verdict


TASKS = """{
  // The file may have comments.
  "tasks": [
    {"label": "build", "type": "shell", "command": "rm -rf dist"},
    {"label": "wipe", "type": "process", "command": "rm", "args": ["-rf", "../other"]},
    {"label": "literal", "type": "process", "command": "echo", "args": [">", "../other/f"]},
    {"label": "elsewhere", "type": "shell", "command": "rm -rf *", "options": {"cwd": "../other"}},
    {"label": "below", "type": "shell", "command": "rm ../f", "options": {"cwd": "${workspaceFolder}/sub"}},
    {"label": "by name", "type": "shell", "command": "rm -rf $OUT", "options": {"env": {"OUT": "dist"}}},
    {"label": "all", "dependsOn": ["build", "wipe"]},
    {"label": "both", "dependsOn": ["below", "build", "both"]},
    {"type": "npm", "script": "clean"}
  ]
}"""


@pytest.mark.parametrize(
    ("task", "verdict"),
    [
        ("shell: build", None),
        ("process: wipe", "ask"),
        ("literal", None),
        ("shell: elsewhere", "ask"),
        ("shell: below", None),
        pytest.param("by name", None, marks=needs_posix_shell),
        ("all", "ask"),
        ("both", None),
        ("npm: 8", "ask"),
        ("shell: missing", None),
    ],
)
def test_a_listed_task_is_read_from_the_tasks_file(root, task, verdict):
    (root / ".vscode").mkdir()
    (root / ".vscode" / "tasks.json").write_text(TASKS)
    (root / "package.json").write_text(json.dumps({"scripts": {"clean": "rm -rf ../other"}}))
    arguments = {"workspaceFolder": str(root), "id": task}
    answer = send("copilot", "copilot", root, tool_name="run_task", tool_input=arguments)
    assert decision(answer)[0] == verdict


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ('{"tasks": [TASK,],}', "external-write"),
        ('\ufeff// Tasks\r\n{"tasks": [\r\nTASK, /* last */\r\n]}\r\n', "external-write"),
        ('{"version": "2.0.0" "tasks": [TASK]}', "unparsed"),
    ],
    ids=["trailing commas", "as Windows writes it", "a missing comma"],
)
def test_a_tasks_file_that_is_not_plain_json_hides_no_task(root, text, rule):
    task = json.dumps({"label": "wipe", "type": "shell", "command": "rm -rf ../other"})
    (root / ".vscode").mkdir()
    (root / ".vscode" / "tasks.json").write_bytes(text.replace("TASK", task).encode())
    answer = send("copilot", "copilot", root, tool_name="run_task", tool_input={"id": "shell: wipe"})
    verdict, reason = decision(answer)
    assert verdict == "ask"
    assert f"[{rule}]" in reason


def play_task(root, call, change, **result):
    send("copilot", "copilot", root, "UserPromptSubmit", prompt="Tidy up")
    send("copilot", "copilot", root, tool_use_id="1", **call)
    change()
    send("copilot", "copilot", root, "PostToolUse", tool_use_id="1", **call, **result)
    send("copilot", "copilot", root, "Stop")


def undo(root):
    run_ringfence(["undo", "--yes"], root, dict(os.environ))


def test_a_new_task_and_the_tasks_file_are_checkpointed(root, user_settings):
    user_settings(features=["checkpoints"])
    (root / "notes.txt").write_text("mine\n")

    def run():
        (root / "notes.txt").unlink()
        (root / ".vscode").mkdir()
        (root / ".vscode" / "tasks.json").write_text("{}")

    play_task(root, new_task(root, "rm notes.txt"), run, tool_response="")
    undo(root)
    assert sorted(path.name for path in root.iterdir()) == ["notes.txt", "sub"]


@pytest.mark.parametrize("tool", ["run_notebook_cell", "vscode_renameSymbol", "run_task"])
@pytest.mark.parametrize(
    ("result", "left"), [("Done.", "mine\n"), ("The user chose to skip the tool call, they want", "new\n")]
)
def test_an_opaque_tool_is_checkpointed_unless_the_user_skips_it(root, user_settings, tool, result, left):
    user_settings(features=["checkpoints"])
    notes = root / "notes.txt"
    notes.write_text("mine\n")
    call = {"tool_name": tool, "tool_input": {}}
    play_task(root, call, lambda: notes.write_text("new\n"), tool_response=result)
    undo(root)
    assert notes.read_text() == left


def test_a_turn_is_held_in_the_words_of_both_vs_code_and_the_cli():
    answer = Answer()
    answer.hold = "A job is running."
    reply = registry.adapter("copilot").reply({"hook_event_name": "Stop"}, answer, [])
    held = {"decision": "block", "reason": "A job is running."}
    assert reply == held | {"hookSpecificOutput": {"hookEventName": "Stop"} | held}


@pytest.mark.parametrize("call", [("Shell", {"command": "ls"}), ("Read", {"file_path": "/etc/hosts"})])
def test_cursor_never_gets_silence_before_a_call(root, call):
    answer = send("cursor", "cursor", root, "preToolUse", tool_name=call[0], tool_input=call[1])
    assert answer == {"permission": "allow"}


def test_cursor_gets_a_warning_under_a_key_that_it_lists(root, user_settings):
    user_settings(rules={"external-write": "warn"})
    call = {"tool_name": "Shell", "tool_input": {"command": "touch ../other/f"}}
    answer = send("cursor", "cursor", root, "preToolUse", **call)
    assert (list(answer), answer["permission"]) == (["permission", "user_message"], "allow")
    assert "[external-write]" in answer["user_message"]
