"""`ringfence log`: lists a project's checkpoints."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any

import click

from guard.cli.console import complain, say
from guard.display import counted, printable
from tracker.base.paths import shown
from tracker.checkpoints import (
    Difference,
    LineCounter,
    LogEntry,
    Project,
    all_projects,
    all_secrets,
    differences_at,
    list_open_tasks_in,
    main_folder_of,
    merged_entries,
    only_step,
    own_changes,
    paths_in,
    record_latest,
    selected,
    total_of,
    versions_among,
)
from tracker.checkpoints import log as entries
from tracker.cli.checkpoints.entry_views import (
    change_lines,
    closing_lines,
    entry_document,
    heading,
    project_document,
)
from tracker.cli.checkpoints.log_arguments import (
    SinceType,
    aimed,
    base_folder,
    current_project,
    named_folder,
    project_option,
    short_name,
)
from tracker.cli.checkpoints.other_logs import other_projects, same_path_in
from tracker.gate.messages import first_few
from tracker.hosts.endings import catch_up
from tracker.secrets.known import Secrets

_MAX_FILES = 20


@click.command(short_help="List the agents' tasks, or those that changed a file.")
@click.argument("names", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False))
@click.option("--all", "everywhere", is_flag=True, help="Those of every project.")
@click.option(
    "--since",
    type=SinceType(),
    help="Only those since then: 2026-03-14, '2026-03-14 22:00', yesterday, today, 30m, 8h or 2d.",
)
@click.option("--session", metavar="ID", help="Only the tasks of a session, by its id or the start of that.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list, with every file.")
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), metavar="N", help="Show only the latest N entries."
)
@project_option
def log(
    names: tuple[str, ...],
    everywhere: bool,
    since: float | None,
    session: str | None,
    as_json: bool,
    limit: int | None,
) -> None:
    """List this project's tasks, undos, restores and rollbacks, newest first.

    A repository's list has those of its worktrees, and a folder's has those of the projects below it. Each
    project counts its own entries, so another's has its folder in front, and needs --project.

    With a PATH, list only those that changed it, each with the steps that did, and then every version of it.
    """
    if everywhere and named_folder() is not None:
        raise click.UsageError("--all goes without --project.")
    if session == "":
        raise click.UsageError("The id of --session is empty.")
    if everywhere and not names:
        # This works even in the folder of a worktree that has just been removed.
        catch_up()
        project, paths = None, []
    else:
        project = current_project()
        paths = paths_in(project, names, base_folder(), "To see an entry or a step: ringfence show {}")
    with ExitStack() as stack:
        logs = _logs_of(project, paths, stack) if project and not everywhere else _all_logs(paths, stack)
        listed = islice(_entries(logs, since, session), limit)
        if as_json:
            say(json.dumps([listing.document(entry) for listing, entry in listed], indent=2))
            return
        number = 0
        for number, (listing, entry) in enumerate(listed, 1):
            if number > 1:
                say("")
            say("\n".join(map(printable, listing.lines(entry))))
    if not number:
        place = project.root if project and not everywhere else "any project"
        say(printable(_nothing_found(", ".join(names) or "anything", place, since, session)))
    if project and paths and since is None and session is None:
        for line in _version_lines(project, paths):
            say(printable(line))


def _all_logs(paths: list[str], stack: ExitStack) -> list[_ProjectListing]:
    """Returns a listing for every project, once what their running agents have done is in their logs."""
    projects = all_projects()
    list_open_tasks_in(projects)
    return [_ProjectListing(project, paths, stack, is_marked=True) for project in projects]


def _logs_of(project: Project, paths: list[str], stack: ExitStack) -> list[_ProjectListing]:
    """Returns the project's listing, and one for each of its worktrees and of the projects below it.

    In a worktree, the `paths` also stand for the same files there.
    """
    others = other_projects(project)
    list_open_tasks_in(others)
    logs = [_ProjectListing(project, paths, stack, is_marked=False)]
    for other in others:
        is_worktree = bool(paths) and main_folder_of(other) == project.folder
        own_paths = [same_path_in(other, project, path) for path in paths] if is_worktree else []
        logs.append(_ProjectListing(other, [*paths, *own_paths], stack, is_marked=True))
    return logs


def _entries(
    logs: list[_ProjectListing], since: float | None, session: str | None
) -> Iterator[tuple[_ProjectListing, LogEntry]]:
    """Yields the entries to list from all those logs, newest first, each after the listing that it belongs
    to.
    """
    by_project = {listing.project: listing for listing in logs}
    for project, entry in merged_entries(list(by_project), since, _warn_of_damage):
        if entry.session.startswith(session or "") and (listed := by_project[project].listed(entry)):
            yield by_project[project], listed


def _warn_of_damage(path: str) -> None:
    complain("Warning", f"{path} is damaged, or from a later release, and is left out.")


def _nothing_found(what: str, place: str, since: float | None, session: str | None) -> str:
    """Returns the sentence for an empty list, which names the filters that were given."""
    who = "No agent" if session is None else f"No session whose id starts with {session}"
    when = "yet" if since is None else f"since {datetime.fromtimestamp(since):%Y-%m-%d %H:%M}"
    return f"{who} has changed {what} in {place} {when}."


def _version_lines(project: Project, paths: list[str]) -> Iterator[str]:
    """Yields the lines on each named file's versions, and on the files in a named folder that changed outside
    any task.
    """
    record_latest(project)
    by_path: dict[str, list[Difference]] = {}
    for difference in differences_at(project, paths):
        by_path.setdefault(difference.path, []).append(difference)
    outside = [
        path
        for path, differences in by_path.items()
        if path not in paths and any(not difference.point for difference in differences)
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
        yield aimed("Hint: `ringfence restore PATH --version ID` brings one back.")


class _ProjectListing:
    """A project listing is one project's part of `ringfence log`, narrowed to `paths` if there are any.

    If it `is_marked`, each of its entries names the project.
    """

    def __init__(self, project: Project, paths: list[str], stack: ExitStack, *, is_marked: bool) -> None:
        self.project = project
        self._paths = paths
        self._stack = stack
        self._name = short_name(project.folder) if is_marked else None

    def listed(self, entry: LogEntry) -> LogEntry | None:
        """Returns the entry as the list has it, or None if it is not about the subtree or the paths."""
        if not self._paths:
            return entry.masked(self._secrets) if entry.concerns(self.project.root) else None
        if (changes := selected(entry.changes, self._paths)) or any(self._steps_on_paths(entry)):
            return entry._replace(changes=changes).masked(self._secrets)
        return None

    def lines(self, entry: LogEntry) -> list[str]:
        """Returns the entry's text in the list: its heading, its prompt, its files, and the steps or how to
        see them.
        """
        counts = self._counter.counts(own_changes(entry))
        root = self.project.root
        lines = [entry.subject] if entry.subject else []
        if self._paths:
            files = entry._replace(repositories={}, databases=(), steps=())
            lines += change_lines(files, counts, root, _MAX_FILES)
            for name, step in self._steps_on_paths(entry):
                count = total_of(self._counter.counts(step.changes).values())
                lines.append(f"step {name}  {count}  {entries.subject_of(step.steps[0].command)}")
        else:
            lines += change_lines(entry, counts, root, _MAX_FILES) + closing_lines(entry, root)
        has_more = len(entry.steps) > 1 or (entry.steps and not entry.has_changes)
        if self._name or (has_more and not self._paths):
            what = counted(len(entry.steps), "step") if entry.steps else "To see it"
            lines.append(aimed(f"{what}: ringfence show {entry.id}", self._name))
        return [self._project_label + heading(entry, counts), *(f"   {line}" for line in lines)]

    def document(self, entry: LogEntry) -> dict[str, Any]:
        """Returns the entry as `log --json` prints it, with its project and the names of its steps."""
        names = [f"{entry.id}.{number}" for number in range(1, len(entry.steps) + 1)]
        if self._paths:
            names = [name for name, _ in self._steps_on_paths(entry)]
        counts = self._counter.counts(own_changes(entry))
        return entry_document(entry, counts) | self._project_fields | {"step_ids": names}

    def _steps_on_paths(self, entry: LogEntry) -> Iterator[tuple[str, LogEntry]]:
        """Yields each step that changed one of the paths: its name, and the step with only those changes."""
        for number in range(1, len(entry.steps) + 1):
            step = only_step(entry, number)
            if changes := selected(step.changes, self._paths):
                yield f"{entry.id}.{number}", step._replace(changes=changes)

    @cached_property
    def _project_label(self) -> str:
        """Returns words such as "[worktree ../fix, gone] " to put before an entry.

        For the user's own project it is empty.
        """
        if self._name is None:
            return ""
        kind = "worktree" if self._project_fields["worktree_of"] else "project"
        name = self.project.folder if self._name == "." else self._name
        return f"[{kind} {name}] " if os.path.isdir(self.project.folder) else f"[{kind} {name}, gone] "

    @cached_property
    def _project_fields(self) -> dict[str, Any]:
        return project_document(self.project)

    @cached_property
    def _secrets(self) -> Secrets:
        return all_secrets(self.project)

    @cached_property
    def _counter(self) -> LineCounter:
        """Returns the project's line counter, which saves what it has counted when the command ends."""
        return self._stack.enter_context(LineCounter(self.project))
