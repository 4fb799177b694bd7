"""`ringfence log`: lists a project's checkpoints."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any

import click

from guard.cli.console import complain, say
from guard.display import printable
from tracker.base.paths import shown
from tracker.checkpoints import (
    Difference,
    LineCounter,
    LogEntry,
    Project,
    all_secrets,
    differences_at,
    only_step,
    own_changes,
    paths_in,
    record_latest,
    selected,
    total_of,
    versions_among,
)
from tracker.checkpoints import log as entries
from tracker.cli.checkpoints.entry_views import change_lines, closing_lines, counted, entry_document, heading
from tracker.cli.checkpoints.log_arguments import (
    base_folder,
    current_project,
    project_option,
)
from tracker.gate.messages import first_few

_MAX_FILES = 20


@click.command(short_help="List the agents' tasks, or those that changed a file.")
@click.argument("names", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list, with every file.")
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), metavar="N", help="Show only the latest N entries."
)
@project_option
def log(names: tuple[str, ...], as_json: bool, limit: int | None) -> None:
    """List this project's tasks, undos, restores and rollbacks, newest first.

    With a PATH, list only those that changed it, each with the steps that did, and then every version of it.
    """
    project = current_project()
    paths = paths_in(project, names, base_folder(), advice="To see an entry or a step: ringfence show {}")
    for path in () if limit else entries.damaged_files(project):
        complain("Warning", f"{path} is damaged, or from a later release, and is left out.")
    secrets = all_secrets(project)
    found = (entry.masked(secrets) for entry in islice(_entries(project, paths), limit))
    with LineCounter(project) as counter:
        if as_json:
            say(json.dumps([_document(entry, paths, counter) for entry in found], indent=2))
            return
        number = 0
        for number, entry in enumerate(found, 1):
            say("\n" * (number > 1) + "\n".join(map(printable, _lines(entry, paths, counter, project.root))))
    if not number:
        say(printable(f"No agent has changed {', '.join(names) or 'anything'} in {project.root} yet."))
    for line in _version_lines(project, paths) if paths else ():
        say(printable(line))


def _version_lines(project: Project, paths: list[str]) -> Iterator[str]:
    """Lists the versions of each named file, and the files in a named folder that others have changed."""
    record_latest(project)
    by_path: dict[str, list[Difference]] = {}
    for difference in differences_at(project, paths):
        by_path.setdefault(difference.path, []).append(difference)
    outside = [
        path for path, found in by_path.items() if path not in paths and any(not at.point for at in found)
    ]
    has_versions = False
    for path in paths:
        if versions := versions_among(by_path.get(path, [])):
            has_versions = True
            yield from ("", f"Versions of {shown(path, project.root)}, newest first:")
        for version in versions:
            when = datetime.fromtimestamp(version.time / 1e9)
            yield f"   {version.id}  {when:%Y-%m-%d %H:%M}  {version.origin}"
    if outside:
        names = first_few(sorted(shown(path, project.root) for path in outside), _MAX_FILES)
        yield from ("", f"Changed outside any task: {names}")
    if has_versions:
        yield "Hint: `ringfence restore PATH --version ID` brings one back."


def _entries(project: Project, paths: list[str]) -> Iterator[LogEntry]:
    for entry in entries.entries(project):
        if not paths:
            yield from [entry] * entry.concerns(project.root)
        elif (changes := selected(entry.changes, paths)) or any(_steps(entry, paths)):
            yield entry._replace(changes=changes)


def _steps(entry: LogEntry, paths: list[str]) -> Iterator[tuple[str, LogEntry]]:
    """Each step that changed one of the paths, with its name."""
    for number in range(1, len(entry.steps) + 1):
        step = only_step(entry, number)
        if changes := selected(step.changes, paths):
            yield f"{entry.id}.{number}", step._replace(changes=changes)


def _lines(entry: LogEntry, paths: list[str], counter: LineCounter, root: str) -> list[str]:
    counts = counter.counts(own_changes(entry))
    lines = [entry.subject] * bool(entry.subject)
    if paths:
        lines += change_lines(
            entry._replace(repositories={}, databases=(), steps=()), counts, root, _MAX_FILES
        )
        for name, step in _steps(entry, paths):
            count = total_of(counter.counts(step.changes).values())
            lines.append(f"step {name}  {count}  {entries.subject_of(step.steps[0].command)}")
    else:
        lines += change_lines(entry, counts, root, _MAX_FILES) + closing_lines(entry, root)
        if len(entry.steps) > 1 or (entry.steps and not entry.has_changes):
            lines.append(f"{counted(len(entry.steps), 'step')}: ringfence show {entry.id}")
    return [heading(entry, counts), *(f"   {line}" for line in lines)]


def _document(entry: LogEntry, paths: list[str], counter: LineCounter) -> dict[str, Any]:
    numbers = range(1, len(entry.steps) + 1)
    names = [name for name, _ in _steps(entry, paths)] if paths else [f"{entry.id}.{at}" for at in numbers]
    return entry_document(entry, counter.counts(own_changes(entry))) | {"step_ids": names}
