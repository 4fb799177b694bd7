"""Plays a story as Claude Code and its user would. It runs in the sandbox, on the standard library alone."""

from __future__ import annotations

import hashlib
import json
import os
import stat
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

INSTALLED_IN = "/opt/ringfence"

_COMMAND_SECONDS = 10
_REPOSITORY_VIEWS = (
    "for-each-ref",
    "rev-parse HEAD --symbolic-full-name HEAD",
    "stash list --format=%H",
    "ls-files --stage",
    "worktree list --porcelain",
)


class Story(NamedTuple):
    """One task and its undo, with what happens around them. All commands are bash."""

    # The task's commands.
    run: Sequence[str]
    # The folder that has to come back.
    watched: str
    # What the hook is told in place of each command of the task, so that its forecast is of no use.
    told: str = ""
    # What the user runs first, an earlier task, and what the user runs after that one.
    setup: str = ""
    before: str = ""
    between: str = ""
    # What the user runs before the undo.
    after: str = ""
    # Whether the undo is with `--git`, and the refs, HEAD, the stash and the index have to come back too.
    git: bool = False
    # Whether the hook's answer is all that is wanted, and the task's commands are not run.
    only_asks: bool = False
    # More folders that have to come back, and the work trees that `git` is about.
    also_watched: Sequence[str] = ()
    trees: Sequence[str] = (".",)
    # Whether the task's commands run under `ringfence run`, with no hook.
    is_recorded: bool = False


class Ending(NamedTuple):
    # Why the hook asked or refused, if it did. The story ends there.
    question: str = ""
    # Whether the task changed anything. If not, there is no undo.
    changed: bool = False
    undo_said: str = ""
    # What is not as it was before the task.
    differences: Sequence[str] = ()


def play(story: Story) -> Ending:
    _as_user(story.setup)
    if story.before and (question := _task("earlier", [story.before])):
        sys.exit(f"the hook stopped the earlier task: {question}")
    _as_user(story.between)
    start = _state(story)
    if story.is_recorded:
        question = ""
        _output(f"{INSTALLED_IN}/bin/ringfence", "run", "bash", "-c", "--", "\n".join(story.run))
    else:
        question = _task("task", story.run, story.told, runs=not story.only_asks)
    if question or _state(story) == start:
        return Ending(question)
    _as_user(story.after)
    options = ["--yes", "--git"] if story.git else ["--yes"]
    said = _output(f"{INSTALLED_IN}/bin/ringfence", "undo", *options)
    end = _state(story)
    differences = [
        f"{name}: was {start.get(name, 'missing')}, is {end.get(name, 'missing')}"
        for name in sorted(start.keys() | end.keys())
        if start.get(name) != end.get(name)
    ]
    return Ending("", True, said, differences)


def _task(name: str, commands: Sequence[str], told: str = "", *, runs: bool = True) -> str:
    """Returns the hook's question, if it had one."""
    _hook("UserPromptSubmit", prompt=name)
    for number, command in enumerate(commands):
        given = {"command": told or command}
        call = {"tool_name": "Bash", "tool_use_id": f"{name}-{number}", "tool_input": given}
        answer = _hook("PreToolUse", **call).get("hookSpecificOutput", {})
        if answer.get("permissionDecision") in ("ask", "deny"):
            return str(answer["permissionDecisionReason"])
        if runs:
            _output("timeout", "--signal=KILL", str(_COMMAND_SECONDS), "bash", "-c", "--", command)
            _hook("PostToolUse", **call, tool_response={})
    _hook("Stop")
    return ""


def _hook(event: str, **fields: object) -> dict[str, Any]:
    session = {"session_id": "one", "cwd": os.getcwd(), "permission_mode": "default"}
    text = json.dumps(session | {"hook_event_name": event} | fields)
    printed = subprocess.check_output([f"{INSTALLED_IN}/bin/ringfence-hook", "claude"], input=text.encode())
    answer: dict[str, Any] = json.loads(printed or "{}")
    return answer


def _as_user(command: str) -> None:
    if command and subprocess.run(["bash", "-ec", command]).returncode:
        sys.exit(f"the user's command failed: {command}")


def _output(*command: str) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.stdout.decode(errors="replace").strip()


def _state(story: Story) -> dict[str, str]:
    state = {os.path.relpath(path, story.watched): what for path, what in _below(Path(story.watched))}
    state |= {str(path): what for folder in story.also_watched for path, what in _below(Path(folder))}
    for tree in story.trees if story.git else ():
        views = (["git", "-C", tree, *view.split()] for view in _REPOSITORY_VIEWS)
        state |= {" ".join(view): repr(_output(*view)) for view in views}
    return state


def _below(folder: Path) -> Iterator[tuple[Path, str]]:
    """Leaves out git's own files, and what a mode hides. That mode is a difference in itself."""
    with suppress(PermissionError):
        for path in folder.iterdir():
            if path.name != ".git":
                yield path, _described(path)
                if path.is_dir() and not path.is_symlink():
                    yield from _below(path)


def _described(path: Path) -> str:
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return f"a link to {os.readlink(path)}"
    if not stat.S_ISREG(mode) or not os.access(path, os.R_OK):
        return stat.filemode(mode)
    with path.open("rb") as file:
        return f"{stat.filemode(mode)} {hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"


if __name__ == "__main__":
    # The story comes in a file, and the ending takes its place.
    exchange = Path(sys.argv[1])
    exchange.write_text(json.dumps(play(Story(*json.loads(exchange.read_text())))))
