"""Puts commands to Claude Code's hook, among real repositories. It runs none, and is for the sandbox."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from guard import check
from guard.settings.files import user_file
from tracker.hosts import registry
from tracker.hosts.exchange import reply_to

Row = dict[str, Any]
# Each work tree that a command makes, with the repository that it is made from.
Trees = dict[str, str]

# The value of `undoable`, and whether the user says yes. If so, all rows with one root are one session.
_WAYS = {
    "undoable: ask": ("ask", False),
    "undoable: allow": ("allow", False),
    "undoable: allow, and a yes to each question": ("allow", True),
}


def questions(rows: list[Row]) -> dict[str, list[str]]:
    made = list(map(_trees_made_by, rows))
    for row, trees in zip(rows, made, strict=True):
        _make_repository(row["root"])
        _make_trees(trees)
    asked: dict[str, list[str]] = {way: [] for way in _WAYS}
    for number, (row, trees) in enumerate(zip(rows, made, strict=True)):
        os.environ.update(HOME=row["home"], CLAUDE_PROJECT_DIR=row["root"])
        # The command that makes one has to find its place empty.
        for tree, repository in trees.items():
            _git(repository, "worktree", "remove", "--force", tree)
        for way, (undoable, agrees) in _WAYS.items():
            Path(user_file()).parent.mkdir(parents=True, exist_ok=True)
            Path(user_file()).write_text(json.dumps({"taskTracker": {"undoable": undoable}}))
            asked[way].append(_question(row, row["root"] if agrees else f"{undoable}-{number}", agrees))
        _make_trees(trees)
    return asked


def _trees_made_by(row: Row) -> Trees:
    report = check(row["command"], root=row["root"], cwd=row["cwd"], home=row["home"])
    paths = [
        (effect.action, effect.path)
        for effect in report.effects
        if effect.program == "git worktree add" and effect.path and "*" not in effect.path
    ]
    others = (path for action, path in paths if action == "repository")
    repository = next((path for path in others if not Path(path).is_relative_to(row["root"])), row["root"])
    return {path: repository for action, path in paths if action == "write"}


def _make_repository(folder: str) -> None:
    if not Path(folder, ".git").exists():
        os.makedirs(folder, exist_ok=True)
        Path(folder, "README.md").write_text("A project\n")
        for arguments in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=first"]):
            _git(folder, *arguments)


def _make_trees(trees: Trees) -> None:
    for tree, repository in trees.items():
        _make_repository(repository)
        if not Path(tree, ".git").exists():
            _git(repository, "worktree", "add", "--quiet", "--detach", tree)


def _question(row: Row, session: str, agrees: bool) -> str:
    os.makedirs(row["cwd"], exist_ok=True)
    call = {"tool_name": "Bash", "tool_use_id": "call", "tool_input": {"command": row["command"]}}
    answer = _send("PreToolUse", session, cwd=row["cwd"], **call).get("hookSpecificOutput", {})
    if agrees:
        _send("PostToolUse", session, cwd=row["cwd"], **call)
    _send("Stop", session)
    return str(answer.get("permissionDecisionReason", ""))


def _send(name: str, session: str, **fields: object) -> dict[str, Any]:
    """As `ringfence-hook` does, but for starting a process."""
    adapter, payload = registry.adapter("claude"), {"hook_event_name": name, "session_id": session} | fields
    found = adapter.read(payload)
    return reply_to(adapter, payload, *found) if found else {}


def _git(folder: str, *arguments: str) -> None:
    identity = "-c", "user.name=Dev", "-c", "user.email=dev@localhost"
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    exchange.write_text(json.dumps(questions(json.loads(exchange.read_text()))))
