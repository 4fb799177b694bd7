"""`ringfence log`: lists a project's checkpoints."""

from __future__ import annotations

import json
import os
from datetime import datetime
from itertools import islice
from typing import Any

import click

from guard.cli.console import complain, say
from guard.display import printable
from tracker.base.files import FOLDER
from tracker.base.paths import shown
from tracker.checkpoints import (
    FileChange,
    LogEntry,
    lost_among,
    overwritten_lines,
    project_around,
    repository_documents,
    repository_lines,
    whereabouts,
)
from tracker.checkpoints import log as entries
from tracker.cli.current_folder import require_current_folder
from tracker.gate.messages import first_few

_MAX_FILES = 20


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list, with every file.")
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), metavar="N", help="Show only the latest N entries."
)
def log(as_json: bool, limit: int | None) -> None:
    """List this project's tasks, rollbacks and undos, newest first."""
    project = project_around(require_current_folder())
    found = list(islice((entry for entry in entries.entries(project) if entry.concerns(project.root)), limit))
    for path in () if limit else entries.damaged_files(project):
        complain("Warning", f"{path} is damaged, or from a later release, and is left out.")
    if as_json:
        say(json.dumps([_document(entry) for entry in found], indent=2))
    elif found:
        say("\n\n".join("\n".join(map(printable, _lines(entry, project.root))) for entry in found))
    else:
        say(printable(f"No agent has changed anything in {project.root} yet."))


def _lines(entry: LogEntry, root: str) -> list[str]:
    what = f"{entry.host} task" if entry.kind == entries.TASK else entry.kind
    state = "" if entry.state in (entries.SETTLED, entries.DONE) else f" ({entry.state})"
    commit = f"  commit {entry.commit[:7]}" if entry.commit and entry.kind == entries.TASK else ""
    lines = [f"{entry.id}  {datetime.fromtimestamp(entry.time):%Y-%m-%d %H:%M}  {what}{state}{commit}"]
    lines += [f"   {entry.subject}"] * bool(entry.subject)
    lost = set(lost_among(entry.changes))
    for path in sorted(entry.changes, key=lambda path: (path not in lost, ".git" in path.split(os.sep)[:-1]))[
        :_MAX_FILES
    ]:
        change = entry.changes[path]
        remark = "  (lost: not saved)" if path in lost else "  (unforeseen)" * change.unforeseen
        lines.append(f"     {change.action:<9}{shown(path, root)}{'/' * _is_folder(change)}{remark}")
    if len(entry.changes) > _MAX_FILES:
        lines.append(f"     and {len(entry.changes) - _MAX_FILES} more")
    lines += [f"   {line}" for line in repository_lines(entry.repositories, root)]
    if entry.remade:
        names = first_few([shown(path, root) for path in entry.remade], 5)
        lines.append(f"   Not saved, since a build remakes it: {names}")
    lines += [f"   {line}" for line in overwritten_lines(entry, root)]
    return lines + [f"   Not committed: {reason}" for reason in entry.not_committed]


def _document(entry: LogEntry) -> dict[str, Any]:
    lost = set(lost_among(entry.changes))
    return {
        "id": entry.id,
        "kind": entry.kind,
        "state": entry.state,
        "time": datetime.fromtimestamp(entry.time).astimezone().isoformat(timespec="seconds"),
        "root": entry.root,
        "host": entry.host or None,
        "session": entry.session or None,
        "prompt": entry.prompt,
        "commit": entry.commit,
        "not_committed": entry.not_committed,
        "overwritten": [
            {"path": shown(path, entry.root), "kept": whereabouts(state)} for path, state in entry.overwritten
        ],
        "repositories": repository_documents(entry.repositories, entry.root),
        "remade": [shown(path, entry.root) for path in entry.remade],
        "files": [
            {
                "path": shown(path, entry.root),
                "action": change.action,
                "folder": _is_folder(change),
                "saved": change.before.is_saved,
                "lost": path in lost,
                "unforeseen": change.unforeseen,
            }
            for path, change in entry.changes.items()
        ],
    }


def _is_folder(change: FileChange) -> bool:
    return (change.before if change.action == "deleted" else change.after).kind == FOLDER
