"""`ringfence diff`: shows what an entry, a step or a range of them changed."""

from __future__ import annotations

import json
from itertools import chain

import click

from guard.cli.console import complain, say
from tracker.checkpoints import (
    LineCounter,
    Point,
    changes_named,
    database_documents,
    database_lines,
    patches,
    stat_lines,
)
from tracker.cli.checkpoints.entry_views import file_documents
from tracker.cli.checkpoints.log_arguments import (
    base_folder,
    complete_point_then_paths,
    current_project,
    project_option,
)
from tracker.cli.checkpoints.other_logs import note_other_logs
from tracker.cli.checkpoints.patch_output import patch_for_reader, print_patch


@click.command(short_help="Show what the agent changed, line by line.")
@click.argument(
    "words", metavar="[N | N.M | A..B] [PATH]...", nargs=-1, shell_complete=complete_point_then_paths
)
@click.option("--stat", is_flag=True, help="Print only each file's lines added and removed.")
@click.option("--json", "as_json", is_flag=True, help="Print those as a JSON list.")
@click.option("--no-pager", is_flag=True, help="Do not page on a terminal.")
@project_option
def diff(words: tuple[str, ...], stat: bool, as_json: bool, no_pager: bool) -> None:
    """Show what the entry N changed, or its step N.M, as a unified diff. By default, the latest entry.

    A..B is from after A to after B. `A..` ends at the latest entry, and `..B` starts before the first.
    Ignored files and those outside the project are included. Piped, `git apply` takes it.
    A database has its tables, columns and row counts. When an agent runs this, secrets are masked.
    """
    project = current_project()
    note_other_logs(project, Point.parse(words[0]) if words else None)
    _, _, changes, notes, databases = changes_named(project, words, base_folder())
    for note in notes:
        complain("Note", note)
    if as_json:
        with LineCounter(project) as counter:
            documents = file_documents(changes, counter.counts(changes), project.root)
        documents += [{"path": None} | each for each in database_documents(databases)]
        say(json.dumps(documents, indent=2))
    elif stat:
        for line in chain(database_lines(databases), stat_lines(project, changes)):
            say(line)
    else:
        remarks = [(patches.HEADER, f"{line}\n".encode()) for line in database_lines(databases)]
        print_patch(chain(remarks, patch_for_reader(project, changes)), pager=not no_pager)
