"""`ringfence doctor`: checks that each install works."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click

from guard.cli.console import say
from guard.display import printable
from guard.settings import Settings, load_settings
from guard.settings.databases import shown
from tracker.checkpoints import Project, check_databases, gaps_in, store_limit
from tracker.cli.checkpoints import verification
from tracker.cli.current_folder import require_current_folder
from tracker.gate.messages import first_few
from tracker.hosts import registry
from tracker.install import readiness
from tracker.install.feature_summary import describe_features
from tracker.install.health import Health, Problem, examine
from tracker.install.plans import installed_scopes
from tracker.recorder import why_unavailable


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--verify", is_flag=True, help="Also read every saved copy, and name what damage touches.")
def doctor(as_json: bool, verify: bool) -> int:
    """Check that the guard and its features work in each coding agent.

    It looks at the user's install and at the current folder's, and exits 1 if one of them is broken, or
    if --verify finds that a version is lost.
    """
    root = require_current_folder()
    hosts_by_name = registry.hosts()
    hosts = [examine(host) for host in hosts_by_name.values()]
    settings = load_settings(root)
    rows = _settings_rows(settings)
    problems = settings.problems
    in_force = [settings]
    for name in (health.host for health in hosts if health.installs):
        under_host = hosts_by_name[name].settings(root)
        rows += [row | {"only": name} for row in _settings_rows(under_host) if row not in rows]
        problems = list(dict.fromkeys(problems + under_host.problems))
        in_force.append(under_host)
    project = Project.around(root)
    git_problems = _git_problems(in_force)
    gaps = gaps_in(project)
    databases = check_databases(project)
    why_no_run = why_unavailable()
    is_ok = not any(problem.fault for health in hosts for problem in health.problems)
    damage = verification.damage_in_store() if verify else []
    is_ok = is_ok and not verification.is_lasting(damage)
    if as_json:
        report = {"ok": is_ok, "hosts": list(map(asdict, hosts)), "settings": rows, "problems": problems}
        report |= {"git": list(map(asdict, git_problems)), "not_saved": gaps}
        report |= {"databases": [database.document() for database in databases]}
        if verify:
            report["damage"] = verification.damage_documents(damage)
        report["run"] = {"available": not why_no_run, "reason": why_no_run or None}
        say(json.dumps(report, indent=2))
    else:
        lines = [line for health in hosts for line in _host_lines(health)]
        lines += _section("git", list(_problem_lines(git_problems)))
        availability = f"not available: {why_no_run}" if why_no_run else "available"
        lines += [f"ringfence run: {availability}", ""]
        unsaved = [f"  {first_few(names, 20)}: {reason}" for reason, names in gaps.items()]
        lines += _section("Not saved in this project", unsaved)
        checked = [f"  {'Note: ' if database.reason else ''}{database.line()}" for database in databases]
        lines += _section("Databases", checked)
        lines += [*_settings_lines(rows, problems, settings), ""]
        if verify:
            lines += [*verification.damage_lines(damage), ""]
        lines.append("The store is damaged." if verification.is_lasting(damage) else _verdict(hosts))
        say("\n".join(map(printable, lines)))
    return 0 if is_ok else 1


def _section(title: str, lines: list[str]) -> list[str]:
    """Returns the lines between the title and an empty line, or nothing if there are none."""
    return [title, *lines, ""] if lines else []


def _git_problems(in_force: list[Settings]) -> list[Problem]:
    """Returns a note on what git lacks for checkpoints or task commits, if those settings need them."""
    tracking = [settings for settings in in_force if "checkpoints" in settings.features]
    commits = any(settings.auto_commit for settings in tracking)
    gap = readiness.git_gap(commits=commits) if tracking else None
    return [Problem(*gap, fault=False)] if gap else []


def _settings_rows(settings: Settings) -> list[dict[str, Any]]:
    """Returns a row for each setting in force, with its `key`, its `value`, and the `source` that set it."""
    policy = settings.policy
    programs = policy.programs, *policy.added_programs
    tools = policy.tools, *policy.added_tools
    values = {
        "guard": policy.guard,
        "externalWrite": policy.external_write,
        "opaque": policy.opaque,
        "parser": policy.parser,
        **{f"allowWrite.{folder}": folder for folder in policy.allow_write},
        **{f"rules.{rule}": verdict for rule, verdict in policy.rules.items()},
        **{f"programs.{name}": model for models in programs for name, model in models.items()},
        **{f"tools.{name}": entries for servers in tools for name, entries in servers.items()},
        "undoable": settings.undoable,
        "features": settings.features,
        "todo": settings.todo,
        "readme": settings.readme,
        "autoCommit": settings.auto_commit,
        "keep": settings.keep,
        "skip": settings.skip,
        "storeSize": store_limit(),
        "databases": [shown(entry) for entry in settings.databases] if settings.saves_databases else False,
    }
    return [
        {
            "key": "allowWrite" if key.startswith("allowWrite.") else key,
            "value": value,
            "source": settings.sources.get(key, "default"),
        }
        for key, value in values.items()
    ]


def _host_lines(health: Health) -> Iterator[str]:
    """Yields the report on one coding agent: its installs, servers, commands and problems."""
    title = registry.hosts()[health.host].title
    if health.installs:
        yield title
    else:
        yield f"{title}: {'not installed' if health.present or health.problems else 'not on this machine'}"
    for install in health.installs:
        outcomes = [f"{name.replace('_', ' ')} {outcome}" for name, outcome in install.samples.items()]
        yield f"  installed  for the {install.scope}, in {install.file}"
        yield f"  runs       {install.program}"
        yield f"  trusted    {install.trusted}: {install.trust_reason}"
        yield f"  sample     {', '.join(outcomes) or 'no result'}"
    for server in health.servers:
        offered = "no result" if server.tools is None else ", ".join(server.tools) or "none"
        yield f"  MCP server for the {server.scope}, in {server.file}"
        yield f"  its tools  {offered}"
    if health.commands:
        yield f"  commands   {', '.join(health.commands)}"
    if health.installs:
        yield f"  last event {(health.last_event or 'none yet')[:19].replace('T', ' ')}"
    yield from _problem_lines(health.problems)
    yield ""


def _problem_lines(problems: list[Problem]) -> Iterator[str]:
    for problem in problems:
        yield f"  {'Fault' if problem.fault else 'Note'}: {problem.message}"
        yield f"    Next: {problem.next_step}"


def _settings_lines(rows: list[dict[str, Any]], problems: list[str], settings: Settings) -> Iterator[str]:
    """Yields the report's part on settings: a table of the rows, what the features do, and the files'
    problems.
    """
    yield "Settings"
    width = max(len(row["key"]) for row in rows)
    for row in rows:
        source = row["source"] + (f", under {row['only']}" if "only" in row else "")
        yield f"  {row['key']:{width}}  {json.dumps(row['value'], ensure_ascii=False)}  ({source})"
    yield from (
        f"  {line}"
        for line in describe_features(settings, filter(installed_scopes, registry.hosts().values()))
    )
    for problem in problems:
        yield f"  Note: {problem}"
    if problems:
        yield "    Next: Correct the file, or accept a project's file with `ringfence trust`."


def _verdict(hosts: list[Health]) -> str:
    """Returns the report's last line: in which agents Ringfence is broken, or that it works or is not
    installed.
    """
    broken = [
        registry.hosts()[health.host].title for health in hosts if any(item.fault for item in health.problems)
    ]
    if broken:
        return f"Ringfence is broken in {', '.join(broken)}."
    if any(health.installs for health in hosts):
        return "No faults found."
    return "The guard is installed nowhere. Next: ringfence install"
