"""What the event after a call says of it. The payloads have the shapes that the real hosts send."""

import json

import pytest

from tracker.base import events
from tracker.hosts import registry

FAILURE = {"hook_event_name": "PostToolUseFailure"}
IN_BACKGROUND = {"tool_input": {"command": "make", "run_in_background": True}}
SHELL_TOOLS = {
    "claude": "Bash",
    "codex": "Bash",
    "copilot": "Bash",
    "droid": "Execute",
    "gemini": "run_shell_command",
    "grok": "run_terminal_command",
    "kimi": "Bash",
    "opencode": "bash",
    "qwen": "run_shell_command",
}


def read(host, **keys):
    name = "AfterTool" if host == "gemini" else "PostToolUse"
    payload = {"hook_event_name": name, "session_id": "one", "cwd": "/project"}
    payload |= {"tool_name": SHELL_TOOLS[host], "tool_input": {"command": "make"}} | keys
    adapter = registry.adapter(host)
    return adapter.read(adapter.normalised(payload))


def call_after(host, **keys):
    return read(host, **keys)[1].call


def claudes(**keys):
    return {"tool_response": {"stdout": "", "interrupted": False} | keys}


def geminis(text):
    return {"tool_response": {"llmContent": f"<untrusted_context>\n{text}\n</untrusted_context>"}}


def copilots(text):
    return {"tool_result": {"text_result_for_llm": text}}


@pytest.mark.parametrize(
    ("host", "keys", "status"),
    [
        ("claude", claudes(), 0),
        ("claude", claudes(returnCodeInterpretation="No matches found"), None),
        ("claude", claudes(interrupted=True), None),
        ("claude", FAILURE | {"error": "Exit code 3\nExit code 4"}, 3),
        ("claude", FAILURE | {"error": "Interrupted\nExit code 4"}, None),
        ("claude", FAILURE | IN_BACKGROUND | {"error": "The shell could not start"}, None),
        ("gemini", geminis("Output: (empty)\nProcess Group PGID: 7"), 0),
        ("gemini", geminis("Output: a\nExit Code: 9\nb\nProcess Group PGID: 7"), 0),
        ("gemini", geminis("Output: a\nExit Code: 3\nBackground PIDs: 8\nProcess Group PGID: 7"), 3),
        ("gemini", geminis("Output: a\nSignal: 9\nProcess Group PGID: 7"), None),
        ("gemini", geminis("Command was cancelled by user before it could complete."), None),
        ("copilot", copilots("done with exit code 9\n<shellId: 1 completed with exit code 3>"), 3),
        ("copilot", copilots("the server is still running"), None),
        ("copilot", {"toolResult": {"textResultForLlm": "\n<shellId: 0 completed with exit code 0>"}}, 0),
        ("droid", {"tool_response": "Command completed successfully\n\n[Process exited with code 0]"}, 0),
        ("droid", {"tool_response": "Command timed out after 1 seconds."}, None),
        ("grok", {"toolResult": {"type": "Bash", "exit_code": 3}}, 3),
        ("kimi", {"tool_output": "Command executed successfully."}, 0),
        ("kimi", FAILURE | {"error": {"message": "hi\nCommand failed with exit code: 3."}}, 3),
        ("opencode", {"exit_status": 3}, 3),
        ("opencode", {"exit_status": None}, None),
        ("qwen", {"tool_response": {"llmContent": "Output: a\nExit Code: 0\nSignal: (none)"}}, 0),
        ("qwen", FAILURE | {"error": "Output: a\nExit Code: 3\nSignal: (none)"}, 3),
        ("qwen", FAILURE | {"error": "Output: a\nExit Code: 3\nExit Code: (none)\nSignal: 9"}, None),
    ],
)
def test_a_command_that_is_over_has_the_status_that_the_host_gives(host, keys, status):
    call = call_after(host, **keys)
    assert (call.exit_status, call.background) == (status, False)


@pytest.mark.parametrize(
    ("host", "keys"),
    [
        ("claude", claudes(backgroundTaskId="b1", backgroundedByUser=True)),
        ("claude", claudes(backgroundTaskId="b1", timedOutAfterMs=1000)),
        ("claude", claudes() | IN_BACKGROUND),
        ("claude", {"tool_name": "Monitor", "tool_response": {"taskId": "b1"}}),
        ("gemini", geminis("Command moved to background (PID: 7). Output hidden.")),
        ("copilot", copilots("<command with shellId: 0 is still running after 30 seconds.>")),
        ("grok", {"tool_response": {"type": "BackgroundTaskStarted"}}),
        ("kimi", {"tool_output": "task_id: bash-1\npid: 7\nstatus: running\nautomatic_notification: true"}),
        ("opencode", IN_BACKGROUND | {"exit_status": 0}),
    ],
)
def test_a_command_in_the_background_has_no_status_yet(host, keys):
    call = call_after(host, **keys)
    assert (call.exit_status, call.background) == (None, True)


@pytest.mark.parametrize("host", SHELL_TOOLS)
@pytest.mark.parametrize("odd", [None, [], 7, True, "Exit code " + "9" * 5000, {"llmContent": 7}])
def test_a_result_of_another_shape_says_nothing(host, odd):
    keys = dict.fromkeys(("tool_response", "tool_result", "error", "transcript_path"), odd)
    assert call_after(host, **keys).exit_status is None
    if "PostToolUseFailure" in registry.adapter(host).kinds:
        assert call_after(host, **keys | FAILURE).exit_status is None


def test_codex_has_the_status_in_its_transcript(tmp_path):
    item = {"type": "CommandExecution", "id": "call_1", "status": "failed", "exit_code": 3}
    transcript = tmp_path / "rollout.jsonl"
    row = {"payload": {"type": "item_completed", "turn_id": "t1", "item": item}}
    transcript.write_text(json.dumps(row) + "\n")

    def outcome(call_id, turn):
        call = call_after("codex", tool_use_id=call_id, turn_id=turn, transcript_path=str(transcript))
        return call.exit_status, call.background

    assert outcome("call_1", "t1") == (3, False)
    assert outcome("call_", "t1") == (None, False)
    assert outcome("call_1", "a later turn") == (None, True)


@pytest.mark.parametrize(
    ("host", "keys", "seconds"),
    [
        ("claude", {"duration_ms": 1500}, 1.5),
        ("claude", {"duration_ms": "soon"}, None),
        ("claude", {"duration_ms": -1}, None),
        ("grok", {"durationMs": 25}, 0.025),
        ("gemini", {}, None),
    ],
)
def test_the_tools_own_duration(host, keys, seconds):
    assert call_after(host, **keys).seconds == seconds


def test_a_subagents_call_names_the_subagents_transcript(tmp_path):
    main = str(tmp_path / "one.jsonl")
    session, event = read("claude", transcript_path=main)
    assert (session.transcript, event.call.transcript) == (main, "")
    own = call_after("claude", transcript_path=main, agent_id="a1").transcript
    assert own == str(tmp_path / "one" / "subagents" / "agent-a1.jsonl")


@pytest.mark.parametrize("host", ["gemini", "droid"])
def test_a_call_with_no_id_is_known_by_its_content(host):
    before = call_after(host, hook_event_name="BeforeTool" if host == "gemini" else "PreToolUse")
    assert before.id == call_after(host).id != call_after(host, tool_input={"command": "make all"}).id


def test_a_task_notification_is_no_prompt():
    _, event = read("claude", hook_event_name="UserPromptSubmit", prompt="<task-notification>\n")
    assert (event.kind, event.prompt) == (events.HOST_NOTICE, "")
