"""`ringfence status`: who is guarded in this project, and what could be taken back."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import chdir, nullcontext
from os.path import isdir
from typing import Any

import click

from guard.cli.console import say
from guard.display import printable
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
from tracker.cli.checkpoints.entry_views import counted, size_in_words, time_stamp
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
        "hosts": _hosts(project),
        "open_tasks": _open_tasks(project),
        "entries": len(log.entry_ids(project)),
        "saved": {"files": files, "bytes": size},
        "not_saved": gaps_in(project),
        "databases": [database.document() for database in databases],
        "lost": _losses(project),
        "store": _store(),
    }
    lines = _lines(report, [database.line() for database in databases])
    say(json.dumps(report, indent=2) if as_json else "\n".join(map(printable, lines)))


def _store() -> dict[str, Any]:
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


def _hosts(project: Project) -> list[dict[str, Any]]:
    found = []
    # An install for a project is looked for in the current folder.
    with chdir(project.root) if isdir(project.root) else nullcontext():
        for host in registry.hosts().values():
            scopes, beat = guarded_scopes(host), last_beat(host.name)
            if scopes or host.is_present():
                settings = host.settings(project.root)
                approvals = [host.approval(scope) for scope in scopes]
                is_refused = bool(scopes) and all(approval.state == "no" for approval in approvals)
                found.append(
                    {
                        "host": host.name,
                        "installed": scopes,
                        "guarded": bool(scopes) and not is_refused and settings.policy.guard,
                        "checkpoints": bool(scopes) and not is_refused and "checkpoints" in settings.features,
                        "fault": approvals[0].reason if is_refused else None,
                        "last_event": beat and time_stamp(beat),
                    }
                )
    return found


def _open_tasks(project: Project) -> list[dict[str, Any]]:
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


def _losses(project: Project) -> list[dict[str, Any]]:
    """The files whose earlier version no undo can bring back."""
    found = []
    for entry in log.entries(project):
        lost = set(lost_among(entry.changes))
        for path, change in entry.changes.items() if entry.concerns(project.root) else ():
            if (path in lost or change.before.copy) and (reason := why_missing(change.before)):
                found.append({"entry": entry.id, "path": shown(path, project.root), "reason": reason})
    return found


def _lines(report: dict[str, Any], databases: list[str]) -> Iterator[str]:
    yield f"Project    {report['root']}"
    saved, store = report["saved"], report["store"]
    copies = f"{counted(saved['files'], 'file')}, {size_in_words(saved['bytes'])}"
    lost: dict[tuple[int, str], list[str]] = {}
    for each in report["lost"]:
        lost.setdefault((each["entry"], each["reason"]), []).append(each["path"])
    sections = {
        "Agents": list(map(_host_line, report["hosts"])) or ["none found. Next: ringfence install"],
        "Open task": list(map(_task_line, report["open_tasks"])) or ["none"],
        "Saved": [
            copies if saved["files"] else "no files yet: that starts with an agent's first command",
            f"{counted(report['entries'], 'entry', 'entries')} in the log",
        ],
        "Not saved": [f"{first_few(names, 5)}: {reason}" for reason, names in report["not_saved"].items()],
        "Databases": databases,
        "Lost": [f"{first_few(names, 5)}, in entry {at}: {reason}" for (at, reason), names in lost.items()],
        "Store": list(_store_lines(store)),
    }
    for title, lines in sections.items():
        yield from (f"{'' if at else title:11}{line}" for at, line in enumerate(lines))


def _store_lines(store: dict[str, Any]) -> Iterator[str]:
    used, limit = size_in_words(store["bytes"]), size_in_words(store["limit"])
    yield f"{used} of {limit} for all projects, in {store['path']}"
    for project in store["projects"]:
        yield f"{size_in_words(project['bytes']):>11}  {project['folder']}"
        for file in project["largest"]:
            yield f"{size_in_words(file['bytes']):>15}  {file['path']}"


def _host_line(host: dict[str, Any]) -> str:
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
    entry = f"entry {task['entry']}" if task["entry"] else "no change so far"
    return f"{task['host']}, {entry}: {log.subject_of(task['prompt'])}".removesuffix(": ")
