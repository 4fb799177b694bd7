"""Sends sample calls through an installed hook, the way its host would. The calls themselves never run."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from typing import Any

from grammar.errors import RingfenceError
from tracker.base import events, sessions, system
from tracker.hosts.json_text import dig
from tracker.hosts.setup.commands import GIT_BASH
from tracker.hosts.setup.hook_file import Hooks

# This writes at the top of the disk, and so outside any project. It means the same to bash and to PowerShell.
OUTSIDE_WRITE = "echo x > /ringfence-sample"
READ = "ls"
OUTCOMES = {"allow": "allowed", "warn": "warned", "ask": "stopped", "block": "stopped"}
SECONDS = 30


class SampleError(RingfenceError):
    """The hook gave no usable answer."""


def of_hook(hooks: Hooks, installed: list[str], variables: Mapping[str, str]) -> tuple[str, str]:
    """Sends a sample write outside the project, and a sample read, to a hook. Returns the two outcomes.

    `installed` is the command that starts the hook, and `variables` are added to its environment.
    """
    return _outcome(hooks, installed, OUTSIDE_WRITE, variables), _outcome(hooks, installed, READ, variables)


def _outcome(hooks: Hooks, installed: list[str], sample: str, variables: Mapping[str, str]) -> str:
    """Announces the shell command `sample` to the `installed` hook. Returns "stopped", "warned" or "allowed".

    It raises a SampleError if the hook fails, or stops the call for another reason than an outside write.
    """
    event = {
        "hook_event_name": next(name for name, kind in hooks.events.items() if kind == events.BEFORE_TOOL),
        "session_id": "sample",
        "cwd": os.getcwd(),
        "tool_name": hooks.tools[0],
        "tool_input": {"command": sample},
    }
    answer = answer_of(installed, json.dumps(event), variables)
    reason = dig(answer, "hookSpecificOutput", "permissionDecisionReason") or answer.get("reason")
    # A hook that has crashed stops the call too, but names no rule.
    if reason and "[external-write]" not in str(reason):
        raise SampleError(str(reason))
    if reason:
        return "stopped"
    return "warned" if "[external-write]" in str(answer.get(hooks.notice_key)) else "allowed"


def in_shell(windows_shell: str, command: str) -> list[str]:
    """Returns the arguments that run a hook's `command` in the kind of shell that the host would use."""
    if os.name != "nt":
        return ["/bin/sh", "-c", command]
    if windows_shell != GIT_BASH:
        return [shutil.which("pwsh") or "powershell", "-NoProfile", "-Command", command]
    return [system.git_bash() or "bash", "-c", command]


def answer_of(arguments: list[str], event: str, variables: Mapping[str, str]) -> dict[str, Any]:
    """Runs a program with `event` as its input, and returns the JSON object that it prints."""
    # With a state of its own, the sample can neither spend one of the user's grants nor pass by one.
    with tempfile.TemporaryDirectory() as state:
        environment = {**os.environ, **variables, sessions.SAMPLE_VARIABLE: "1", "XDG_STATE_HOME": state}
        try:
            ended = subprocess.run(
                arguments, input=event.encode(), capture_output=True, env=environment, timeout=SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise SampleError(f"no answer after {SECONDS} seconds") from error
        except OSError as error:
            raise SampleError(f"{arguments[0]} cannot be started: {error.strerror}") from error
    if ended.returncode:
        last_words = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
        status = f"exit status {ended.returncode}"
        raise SampleError(f"{status}: {last_words}" if last_words else status)
    try:
        answer = json.loads(ended.stdout.strip() or b"{}")
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise SampleError("its answer is not a JSON object")
    return answer
