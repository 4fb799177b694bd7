"""`ringfence audit`: shows what agents have changed outside their projects."""

from __future__ import annotations

import json
import os
import shutil
import sys

import click

from guard.cli.console import Failure, complain, describe, is_terminal, say, wants_colour
from tracker.audit import text
from tracker.audit.discovery import files_in, size_of, usual_folders
from tracker.audit.document import document
from tracker.audit.replay import replay
from tracker.audit.tally import Tally

_PROGRESS_STEP_BYTES = 256 * 1024


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with every folder.")
def audit(paths: tuple[str, ...], as_json: bool) -> None:
    """Show what your agents have changed outside their projects.

    Replays the commands and file edits in the transcripts of every agent that Ringfence supports, and runs
    none of them. PATH is a transcript or a folder of them. The default is all of your own.
    """
    searched = [_existing(path) for path in paths] or usual_folders()
    tally = _replay_with_progress([path for path in searched if os.path.exists(path)])
    for problem in tally.settings_problems:
        complain("Warning", problem)
    if as_json:
        say(json.dumps(document(tally, searched), indent=2))
        return
    width = max(60, shutil.get_terminal_size((110, 0)).columns)
    for line in text.lines(tally, searched, width):
        say(_styled(line) if wants_colour() else line.text)


def _existing(path: str) -> str:
    """Returns the path with `~` expanded, and raises `Failure` if it cannot be reached."""
    path = os.path.expanduser(path)
    try:
        os.stat(path)
    except OSError as error:
        raise Failure(describe(error)) from error
    return path


def _replay_with_progress(paths: list[str]) -> Tally:
    """Replays the transcripts at those paths and returns the tally, with a progress bar if there is a
    terminal.
    """
    size = sum(map(size_of, files_in(paths))) if is_terminal(sys.stderr) else 0
    if not size:
        return replay(paths)
    with click.progressbar(
        length=size, label="Replaying", file=sys.stderr, update_min_steps=_PROGRESS_STEP_BYTES
    ) as bar:
        tally = replay(paths, bar.update)
        # Skipped files and the last small step have not moved it.
        bar.update(max(size, _PROGRESS_STEP_BYTES))
    return tally


def _styled(line: text.AuditLine) -> str:
    """Returns the line's text in bold or dim, as its tone asks."""
    if line.tone == "strong":
        return click.style(line.text, bold=True)
    if line.tone == "faint":
        return click.style(line.text, dim=True)
    return click.style(line.text)
