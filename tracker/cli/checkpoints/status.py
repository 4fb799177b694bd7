"""`ringfence status`: shows who is guarded in this project, and what could be taken back."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import chdir, nullcontext
from os.path import isdir
from typing import Any

import click

from guard.cli.console import say
from guard.display import counted, printable
from tracker.base.paths import shown
from tracker.base.sessions import last_beat
from tracker.base.storage import state_folder
from tracker.checkpoints import (
    Project,
    check_databases,
    gaps_in,
    log,
    lost_among,
    saved_in,
    store_use,
    tasks_in,
    why_missing,
)
from tracker.cli.checkpoints.entry_views import size_in_words, time_stamp
from tracker.cli.checkpoints.log_arguments import (
    current_project,
    project_option,
)
from tracker.gate.messages import first_few
from tracker.hosts import registry
from tracker.install.plans import guarded_scopes
from tracker.secrets.remembered import remembered_secrets


@click.command(short_help="Show who is guarded here, what is saved, and what is not.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@project_option
def status(as_json: bool) -> None:
    """Show which agents are guarded here, the open task, what is saved, and what could not be undone.

    `ringfence doctor` also tries each agent's hook.
    """
    project = current_project()
    files, size = saved_in(project)
    databases = check_databases(project)
    report = {
        "root": project.root,
        "hosts": _host_documents(project),
        "open_tasks": _open_task_documents(project),
        "entries": len(log.entry_ids(project)),
        "saved": {"files": files, "bytes": size},
        "not_saved": gaps_in(project),
        "databases": [database.document() for database in databases],
        "lost": _loss_documents(project),
        "store": _store_document(),
    }
    lines = _report_lines(report, [database.line() for database in databases])
    say(json.dumps(report, indent=2) if as_json else "\n".join(map(printable, lines)))


def _store_document() -> dict[str, Any]:
    """Returns where the store is, its size and its limit, and each project's share with its largest files."""
    use = store_use()
    projects = [
        {
            "folder": share.folder,
            "bytes": share.size,
            "largest": [{"path": shown(path, share.folder), "bytes": size} for path, size in share.largest],
        }
        for share in use.shares
    ]
    return {"path": state_folder("checkpoints"), "bytes": use.used, "limit": use.limit, "projects": projects}


def _host_documents(project: Project) -> list[dict[str, Any]]:
    """Returns, for each coding agent that is installed or present, whether it is guarded and saved in this
    project.
    """
    documents = []
    # An install for a project is looked for in the current folder.
    with chdir(project.root) if isdir(project.root) else nullcontext():
        for host in registry.hosts().values():
            scopes, beat = guarded_scopes(host), last_beat(host.name)
            if scopes or host.is_present():
                settings = host.settings(project.root)
                approvals = [host.approval(scope) for scope in scopes]
                is_refused = bool(scopes) and all(approval.state == "no" for approval in approvals)
                documents.append(
                    {
                        "host": host.name,
                        "installed": scopes,
                        "guarded": bool(scopes) and not is_refused and settings.policy.guard,
                        "checkpoints": bool(scopes) and not is_refused and "checkpoints" in settings.features,
                        "fault": approvals[0].reason if is_refused else None,
                        "last_event": beat and time_stamp(beat),
                    }
                )
    return documents


def _open_task_documents(project: Project) -> list[dict[str, Any]]:
    """Returns the facts of each task that an agent is still working on in the project, with its prompt
    masked.
    """
    return [
        {
            "entry": task.note("entry").get("id"),
            "host": task.session.host,
            "session": task.session.id,
            "started": time_stamp(task.record["started"]),
            "prompt": remembered_secrets(project.root).masked(task.prompt[0]),
        }
        for task in tasks_in(project)
        if not (task.is_over or task.has_note("settled"))
    ]


def _loss_documents(project: Project) -> list[dict[str, Any]]:
    """Returns each file whose earlier version no undo can bring back, with its entry and the reason."""
    documents = []
    for entry in log.entries(project):
        if not entry.concerns(project.root):
            continue
        lost = set(lost_among(entry.changes))
        for path, change in entry.changes.items():
            if (path in lost or change.before.copy) and (reason := why_missing(change.before)):
                documents.append({"entry": entry.id, "path": shown(path, project.root), "reason": reason})
    return documents


def _report_lines(report: dict[str, Any], databases: list[str]) -> Iterator[str]:
    """Yields the status report as text, with each section's title in a column on the left."""
    yield f"Project    {report['root']}"
    saved, store = report["saved"], report["store"]
    copies = f"{counted(saved['files'], 'file')}, {size_in_words(saved['bytes'])}"
    lost: dict[tuple[int, str], list[str]] = {}
    for loss in report["lost"]:
        lost.setdefault((loss["entry"], loss["reason"]), []).append(loss["path"])
    sections = {
        "Agents": list(map(_host_line, report["hosts"])) or ["none found. Next: ringfence install"],
        "Open task": list(map(_task_line, report["open_tasks"])) or ["none"],
        "Saved": [
            copies if saved["files"] else "no files yet: that starts with an agent's first command",
            f"{counted(report['entries'], 'entry', 'entries')} in the log",
        ],
        "Not saved": [f"{first_few(names, 5)}: {reason}" for reason, names in report["not_saved"].items()],
        "Databases": databases,
        "Lost": [
            f"{first_few(names, 5)}, in entry {number}: {reason}" for (number, reason), names in lost.items()
        ],
        "Store": list(_store_lines(store)),
    }
    for title, lines in sections.items():
        for index, line in enumerate(lines):
            label = title if index == 0 else ""
            yield f"{label:11}{line}"


def _store_lines(store: dict[str, Any]) -> Iterator[str]:
    """Yields the store's size and place, and then each project's share with its largest files."""
    used, limit = size_in_words(store["bytes"]), size_in_words(store["limit"])
    yield f"{used} of {limit} for all projects, in {store['path']}"
    for project in store["projects"]:
        yield f"{size_in_words(project['bytes']):>11}  {project['folder']}"
        for file in project["largest"]:
            yield f"{size_in_words(file['bytes']):>15}  {file['path']}"


def _host_line(host: dict[str, Any]) -> str:
    """Returns the line that says whether one coding agent is guarded here, and if not, what to do."""
    title = registry.hosts()[host["host"]].title
    if not host["installed"]:
        return f"{title}: not guarded. Next: ringfence install {host['host']}"
    if host["fault"]:
        return f"{title}: not guarded, since its hook does not run. Next: ringfence doctor"
    guard = "guarded" if host["guarded"] else "the guard is off in the settings"
    checkpoints = "checkpoints on" if host["checkpoints"] else "checkpoints off"
    heard = (
        f"last heard from {host['last_event'][:16].replace('T', ' ')}"
        if host["last_event"]
        else "not run yet"
    )
    return f"{title}: {guard}, {checkpoints}, {heard}"


def _task_line(task: dict[str, Any]) -> str:
    """Returns an open task's line: its agent, its entry if it has one yet, and its prompt's first line."""
    entry = f"entry {task['entry']}" if task["entry"] else "no change so far"
    return f"{task['host']}, {entry}: {log.subject_of(task['prompt'])}".removesuffix(": ")
