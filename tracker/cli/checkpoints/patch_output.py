"""This module prints a diff: as it is for a program, and as harmless text for a person."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator

import click

from guard.cli.console import complain, is_terminal, say_bytes, wants_colour
from tracker import checkpoints
from tracker.checkpoints import FileChange, Project, patches, visible_lines
from tracker.hosts.presence import is_run_by_agent

_COLOURS = {"+": "green", "-": "red"}


def patch_for_reader(project: Project, changes: dict[str, FileChange]) -> Iterator[patches.Piece]:
    """Yields the true patch for a person, and one with its secrets masked for an agent."""
    mask = mask_for_reader(project, changes)
    yield from patches.patch_of(changes, project.folder, mask)
    if mask and mask.has_masked:
        complain("Note", "An agent runs this, so secrets are masked. Do not apply this diff as a patch.")


def mask_for_reader(project: Project, changes: dict[str, FileChange]) -> checkpoints.PatchMask | None:
    """Returns what masks the secrets in those changes if an agent runs this command, and else None."""
    return checkpoints.PatchMask(project, changes) if is_run_by_agent() else None


def print_patch(pieces: Iterable[patches.Piece], *, pager: bool) -> None:
    """Prints the patch: byte for byte into a pipe, and on a terminal in readable form, with `pager` through a
    pager.
    """
    if not is_terminal(sys.stdout):
        for _, text in pieces:
            say_bytes(text)
    elif pager:
        # With git's own flags, less shows colours and ends by itself if all fits on the screen.
        os.environ.setdefault("LESS", "FRX")
        click.echo_via_pager(readable(pieces), color=wants_colour())
    else:
        print_readable(pieces)


def print_readable(pieces: Iterable[patches.Piece]) -> None:
    """Prints the patch with its control characters escaped, and in colour where that is wanted."""
    for text in readable(pieces):
        say_bytes(text.encode(sys.stdout.encoding, "backslashreplace"))


def readable(pieces: Iterable[patches.Piece]) -> Iterator[str]:
    """Yields each piece's text with its control characters escaped, and in colour where that is wanted."""
    has_colour = wants_colour()
    for kind, text in pieces:
        yield "".join(f"{_styled(kind, line) if has_colour else line}\n" for line in visible_lines(text))


def _styled(kind: str, line: str) -> str:
    """Returns a line of a patch in git's colours. `kind` is that of the piece which it is in."""
    if kind == patches.HEADER:
        return click.style(line, bold=True)
    if kind == patches.RANGE:
        return click.style(line, fg="cyan")
    sign = line[0]
    return click.style(line, fg=_COLOURS[sign]) if sign in _COLOURS else line
