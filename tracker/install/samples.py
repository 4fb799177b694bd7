"""Sends sample calls through an installed hook, the way its host would. The calls themselves never run."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import threading
from typing import Any

from grammar.errors import RingfenceError
from tracker.base import events, sessions
from tracker.install.hosts import Hooks
from tracker.install.jsontext import dig

# At the top of the disk, so outside any project. It means the same to bash and to PowerShell.
OUTSIDE_WRITE = "echo x > /ringfence-sample"
READ = "ls"
OUTCOMES = {"allow": "allowed", "warn": "warned", "ask": "stopped", "block": "stopped"}
_SECONDS = 30


class SampleError(RingfenceError):
    """The hook gave no usable answer."""


def through_hook(hooks: Hooks, installed: str, sample: str) -> str:
    """What the `installed` command makes of a sample: one of the values of OUTCOMES."""
    event = {
        "hook_event_name": next(name for name, kind in hooks.events.items() if kind == events.BEFORE_TOOL),
        "session_id": "sample",
        "cwd": os.getcwd(),
        "tool_name": hooks.tools[0],
        "tool_input": {"command": sample},
    }
    answer = _answer(_in_shell(hooks, installed), json.dumps(event))
    reason = dig(answer, "hookSpecificOutput", "permissionDecisionReason") or answer.get("reason")
    # A hook that has crashed stops the call too, but names no rule.
    if reason and "[external-write]" not in str(reason):
        raise SampleError(str(reason))
    if reason:
        return "stopped"
    return "warned" if "[external-write]" in str(answer.get("systemMessage")) else "allowed"


def through_pi(python: str) -> str:
    """The same for the outside write that pi's child has built in."""
    verdict = str(_answer([python, "-I", "-m", "tracker.hosts.pi", "--sample"], "").get("verdict"))
    if verdict not in OUTCOMES:
        raise SampleError("its answer has no verdict")
    return OUTCOMES[verdict]


def tools_offered(server: list[str]) -> list[str]:
    """Starts the MCP server, and asks for the names of its tools."""
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "doctor", "version": "1"},
    }
    messages: list[dict[str, Any]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    try:
        process = subprocess.Popen(
            server, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
    except OSError as error:
        raise SampleError(f"{server[0]} cannot be started: {error.strerror}") from error
    timer = threading.Timer(_SECONDS, process.kill)
    timer.start()
    try:
        with process:
            assert process.stdin and process.stdout
            for message in messages:
                process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
                process.stdin.flush()
                reply = json.loads(process.stdout.readline()) if "id" in message else None
            return [str(tool["name"]) for tool in dig(reply, "result", "tools")]
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise SampleError("it gave no list of tools") from error
    finally:
        timer.cancel()


def _in_shell(hooks: Hooks, command: str) -> list[str]:
    if os.name != "nt":
        return ["/bin/sh", "-c", command]
    if hooks.windows_shell == "powershell":
        return [shutil.which("pwsh") or "powershell", "-NoProfile", "-Command", command]
    # The bash on PATH may be WSL's, which has other paths. The host uses Git's.
    beside_git = os.path.join(shutil.which("git") or "", "..", "..", "bin", "bash.exe")
    return [beside_git if os.path.isfile(beside_git) else "bash", "-c", command]


def _answer(arguments: list[str], event: str) -> dict[str, Any]:
    # With a state of its own, the sample can neither spend one of the user's grants nor pass by one.
    with tempfile.TemporaryDirectory() as state:
        roots = dict.fromkeys(("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"), os.getcwd())
        environment = os.environ | roots | {sessions.SAMPLE_VARIABLE: "1", "XDG_STATE_HOME": state}
        try:
            ended = subprocess.run(
                arguments, input=event.encode(), capture_output=True, env=environment, timeout=_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise SampleError(f"no answer after {_SECONDS} seconds") from error
        except OSError as error:
            raise SampleError(f"{arguments[0]} cannot be started: {error.strerror}") from error
    if ended.returncode:
        last_words = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
        raise SampleError(f"exit status {ended.returncode}" + f": {last_words}" * bool(last_words))
    try:
        answer = json.loads(ended.stdout.strip() or b"{}")
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise SampleError("its answer is not a JSON object")
    return answer
