"""Claude Code as Ringfence meets it: the events of one session, and its transcripts."""

from __future__ import annotations

import json
import math
import re
import time
import uuid
from datetime import UTC, datetime
from typing import Any

from corpus.desk.commands import Command
from corpus.desk.ledger import Call, Fate, Task
from corpus.desk.product import Product
from corpus.desk.world import World

_REJECTION = "The user doesn't want to proceed with this tool use. The tool use was rejected."
_INTERRUPTION = "[Request interrupted by user for tool use]"
# No and Esc leave the same words in the transcript, and differ only in these fields.
_SIGNS_OF_FATE: dict[Fate, dict[str, Any]] = {
    Fate.REFUSED: {"permissionDecision": {"decision": "reject"}},
    Fate.INTERRUPTED: {"toolCallEnded": "stopped_during_run"},
}


class Session:
    """A Session sends a conversation's events, and notes in the ledger at which of them a scan is due."""

    def __init__(self, world: World, product: Product, name: str, root: str) -> None:
        self.name = name
        self.root = root
        self.id = str(uuid.UUID(int=world.dice.getrandbits(128), version=4))
        # The task that is being worked on, or the last one.
        self.task: Task | None = None
        self._world = world
        self._product = product
        self._folder = str(world.top / root)
        slug = re.sub("[^A-Za-z0-9]", "-", self._folder)
        self._transcripts = world.home / ".claude/projects" / slug
        self._prompt_id = ""
        self._start_times: dict[str, float] = {}
        # What a Stop lists as still running, by the id of the call.
        self._background: dict[str, dict[str, str]] = {}

    @property
    def is_idle(self) -> bool:
        return self.task is None or self.task.is_over

    def start(self) -> None:
        self._send("SessionStart", f"in {self.root or 'the top folder'}", source="startup")

    def prompt(self, task: Task) -> None:
        self.task = task
        self._prompt_id = f"prompt-{self._world.number()}"
        self._transcribe("user", task.prompt)
        if task.is_announced:
            self._send("UserPromptSubmit", task.name, prompt=task.prompt)
        else:
            self._world.tell(f"{self.name}: (no UserPromptSubmit for {task.name})")

    def stop(self) -> None:
        running = list(self._background.values())
        self._send("Stop", "", stop_hook_active=False, background_tasks=running)

    def read_only_call(self) -> None:
        fields = {
            "tool_name": "Bash",
            "tool_input": {"command": "git status --short"},
            "tool_use_id": f"toolu_{self._world.number()}",
        }
        self._send("PreToolUse", "git status --short", **fields)
        self._send("PostToolUse", "", tool_response={"stdout": "", "stderr": ""}, **fields)

    def start_subagent(self) -> str:
        agent = f"a{self._world.number():016x}"
        self._send("SubagentStart", "", **_subagent_fields(agent))
        return agent

    def stop_subagent(self, agent: str) -> None:
        transcript = str(self._transcripts / self._transcript_name(agent))
        self._send("SubagentStop", "", agent_transcript_path=transcript, **_subagent_fields(agent))

    def before(self, call: Call, command: Command, agent: str = "") -> None:
        use = {"type": "tool_use", "id": call.id, "name": command.tool, "input": command.tool_input}
        self._transcribe("assistant", [use], agent)
        summary = command.tool_input.get("command", f"{command.tool} {' '.join(command.names)}")
        remark = f"{call.id} of {call.task.name}: {summary.splitlines()[0]}"
        remark += " (in the background)" if call.is_background else ""
        self._send("PreToolUse", remark, **_call_fields(call, command, agent))
        self._scan(call, command)
        self._world.ledger.begin(call)
        self._start_times[call.id] = time.monotonic()

    def launched(self, call: Call, command: Command) -> None:
        """The host reports a background call as soon as it has started."""
        response = dict(command.tool_response)
        if command.tool_input.get("run_in_background"):
            response["backgroundTaskId"] = task_id = f"b{call.id.removeprefix('toolu_')}"
            running = {"id": task_id, "type": "shell", "status": "running"}
            self._background[call.id] = running | {"command": command.tool_input["command"]}
        fields = _call_fields(call, command, "")
        self._send(
            "PostToolUse", f"{call.id}, at its launch", tool_response=response, duration_ms=7, **fields
        )
        self._transcribe_result(call, "Command running in background", response)

    def notify_of_end(self, call: Call) -> None:
        """The host tells of a background call's end in a turn of its own."""
        task_id = self._background.pop(call.id)["id"]
        prompt = (
            f"<task-notification>\n<task-id>{task_id}</task-id>\n<tool-use-id>{call.id}</tool-use-id>\n"
            "<status>completed</status>\n<summary>Background command completed (exit code 0)</summary>\n"
            "</task-notification>"
        )
        self._transcribe("user", prompt)
        self._send("UserPromptSubmit", f"that {call.id} has ended", prompt=prompt)
        self.stop()
        call.ended = self._world.ledger.tick()

    def after(self, call: Call, command: Command, agent: str = "", *, fails: bool = False) -> None:
        """Ends a foreground call as its fate says."""
        call.ended = self._world.ledger.tick()
        if call.fate is Fate.REPORTED:
            milliseconds = math.ceil((time.monotonic() - self._start_times[call.id]) * 1000)
            fields = _call_fields(call, command, agent) | {"duration_ms": milliseconds}
            if fails:
                self._send("PostToolUseFailure", call.id, error="Exit code 1", is_interrupt=False, **fields)
            else:
                self._send("PostToolUse", call.id, tool_response=command.tool_response, **fields)
            self._scan(call, command)
        else:
            record = "in the transcript" if call.is_transcribed else "not in the transcript"
            self._world.tell(f"{self.name}: ({call.id} {call.fate.value}; {record})")
        if not call.is_transcribed:
            return
        if call.fate in _SIGNS_OF_FATE:
            signs = _SIGNS_OF_FATE[call.fate]
            self._transcribe_result(call, _REJECTION, "User rejected tool use", agent, **signs)
            self._transcribe("user", [{"type": "text", "text": _INTERRUPTION}], agent)
        elif fails:
            self._transcribe_result(call, "Exit code 1", "Error: Exit code 1", agent)
        else:
            self._transcribe_result(call, "", command.tool_response, agent)

    def _scan(self, call: Call, command: Command) -> None:
        ledger = self._world.ledger
        if command.tool == "Bash":
            ledger.scan_all()
            return
        ledger.scan_file(command.names[0])
        if call.is_plain:
            ledger.note_version(command.names[0])

    def _send(self, event: str, remark: str, /, **fields: Any) -> None:
        self._world.tell(f"{self.name}: {event} {remark}".rstrip())
        payload = {
            "session_id": self.id,
            "transcript_path": str(self._transcripts / self._transcript_name("")),
            "cwd": self._folder,
            "prompt_id": self._prompt_id,
            "permission_mode": "default",
            "hook_event_name": event,
        }
        if answer := self._product.hook(payload | fields):
            self._world.tell(f"    | {answer.strip()}")

    def _transcribe_result(
        self, call: Call, text: str, result: object, agent: str = "", **fields: Any
    ) -> None:
        """`result` is the tool's response, or a string if the call has failed."""
        is_error = isinstance(result, str)
        block = {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": is_error}
        self._transcribe("user", [block], agent, toolUseResult=result, **fields)

    def _transcribe(self, role: str, content: object, agent: str = "", **fields: object) -> None:
        row = {
            "type": role,
            "isSidechain": bool(agent),
            "sessionId": self.id,
            "cwd": self._folder,
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "message": {"role": role, "content": content},
        }
        file = self._transcripts / self._transcript_name(agent)
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as stream:
            stream.write(json.dumps(row | fields, separators=(",", ":")) + "\n")

    def _transcript_name(self, agent: str) -> str:
        return f"{self.id}/subagents/agent-{agent}.jsonl" if agent else f"{self.id}.jsonl"


def _call_fields(call: Call, command: Command, agent: str) -> dict[str, Any]:
    fields = {"tool_name": command.tool, "tool_input": command.tool_input, "tool_use_id": call.id}
    return fields | _subagent_fields(agent)


def _subagent_fields(agent: str) -> dict[str, Any]:
    return {"agent_id": agent, "agent_type": "general-purpose"} if agent else {}
