"""A stand-in for a coding agent, for the tutorial. It has no model, and runs the commands that you give it.

Usage: python3 toy_agent.py PROMPT COMMAND...

Around each command it sends Ringfence's hook the events that Claude Code would.
"""

import json
import os
import subprocess
import sys
import uuid
from typing import Any


def send(event: str, **fields: Any) -> dict[str, Any]:
    """Sends one event to the hook, and returns what the hook says about it."""
    payload = {"hook_event_name": event, "session_id": "tutorial", "cwd": os.getcwd(), **fields}
    printed = subprocess.check_output(["ringfence-hook", "claude"], input=json.dumps(payload), text=True)
    answer = json.loads(printed or "{}")
    return dict(answer.get("hookSpecificOutput", {}))


def is_allowed(answer: dict[str, Any]) -> bool:
    """Tells whether the command may run, and asks the user if the hook wants that."""
    decision = answer.get("permissionDecision")
    if decision is None:
        return True
    print(answer["permissionDecisionReason"], flush=True)
    if decision != "ask":
        return False
    print("Allow it? [y/N]: ", end="", flush=True)
    return sys.stdin.readline().strip().lower() == "y"


def run(command: str) -> None:
    """Announces a command to the hook, runs it if it may, and reports how it ended."""
    print(f"agent> {command}", flush=True)
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
    if not is_allowed(send("PreToolUse", **call)):
        return
    status = subprocess.call(["bash", "-c", command], stdin=subprocess.DEVNULL)
    if status == 0:
        send("PostToolUse", **call, tool_response={})
    else:
        send("PostToolUseFailure", **call, error=f"Exit code {status}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    send("UserPromptSubmit", prompt=sys.argv[1])
    for each_command in sys.argv[2:]:
        run(each_command)
    send("Stop")
