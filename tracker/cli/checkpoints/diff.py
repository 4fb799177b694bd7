"""`ringfence diff`: shows what an entry, a step or a range of them changed."""

from __future__ import annotations

import json
from collections.abc import Iterable

import click

from guard.cli.console import complain, say
from guard.display import printable
from tracker.base.paths import shown
from tracker.checkpoints import (
    FileChange,
    LineCount,
    LineCounter,
    Point,
    Project,
    changes_between,
    entry_at,
    latest,
    patches,
    selected,
    why_unchanged,
)
from tracker.cli.checkpoints.entry_views import counted, file_documents
from tracker.cli.checkpoints.log_arguments import (
    complete_point_then_paths,
    current_project,
    paths_in,
    point_and_paths,
)
from tracker.cli.checkpoints.patch_output import print_patch

_MAX_NAME_WIDTH = 60


@click.command(short_help="Show what the agent changed, line by line.")
@click.argument(
    "words", metavar="[N | N.M | A..B] [PATH]...", nargs=-1, shell_complete=complete_point_then_paths
)
@click.option("--stat", is_flag=True, help="Print only each file's lines added and removed.")
@click.option("--json", "as_json", is_flag=True, help="Print those as a JSON list.")
@click.option("--no-pager", is_flag=True, help="Do not page on a terminal.")
def diff(words: tuple[str, ...], stat: bool, as_json: bool, no_pager: bool) -> None:
    """Show what the entry N changed, or its step N.M, as a unified diff. By default, the latest entry.

    A..B is from after A to after B. `A..` ends at the latest entry, and `..B` starts before the first.
    Ignored files and those outside the project are included. Piped, `git apply` takes it.
    """
    project = current_project()
    where, changes, paths = _changes_named(project, words)
    for path in paths:
        if not selected(changes, [path]):
            complain("Note", why_unchanged(project, where, path))
    if as_json or stat:
        with LineCounter(project) as counter:
            if as_json:
                say(json.dumps(file_documents(changes, counter.counts(changes), project.root), indent=2))
            else:
                _print_stat(changes, counter.each_count(changes), project.root)
    else:
        print_patch(patches.patch_of(changes, project.folder), pager=not no_pager)


def _changes_named(project: Project, words: tuple[str, ...]) -> tuple[str, dict[str, FileChange], list[str]]:
    first, dots, last = words[0].partition("..") if words else ("", "", "")
    start, end = Point.parse(first), Point.parse(last)
    if dots and (start or end) and (start or not first) and (end or not last):
        paths = paths_in(project, words[1:])
        start, end = start or Point(0), end or latest(project, "show")
        return f"{start}..{end}", changes_between(project, start, end, paths), paths
    point, paths = point_and_paths(project, words)
    point = point or latest(project, "show")
    return str(point), selected(entry_at(project, point).changes, paths), paths


def _print_stat(changes: dict[str, FileChange], counts: Iterable[tuple[str, LineCount]], root: str) -> None:
    width = min(max((len(shown(path, root)) for path in changes), default=0), _MAX_NAME_WIDTH)
    files = added = removed = 0
    for path, count in counts:
        say(f" {printable(shown(path, root)):{width}} | {count}")
        files, added, removed = files + 1, added + count.added, removed + count.removed
    say(f" {counted(files, 'file')} changed, {LineCount(added, removed)}")
