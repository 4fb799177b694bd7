"""Prints a diff: for a program as it is, and for a person as text that cannot steer the terminal."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator

import click

from guard.cli.console import is_terminal, say_bytes, wants_colour
from tracker.checkpoints import patches, visible_lines

_COLOURS = {"+": "green", "-": "red"}


def print_patch(pieces: Iterable[patches.Piece], *, pager: bool) -> None:
    if not is_terminal(sys.stdout):
        for _, text in pieces:
            say_bytes(text)
    elif pager:
        # As git does: less shows colours, and ends by itself if all fits on the screen.
        os.environ.setdefault("LESS", "FRX")
        click.echo_via_pager(readable(pieces), color=wants_colour())
    else:
        print_readable(pieces)


def print_readable(pieces: Iterable[patches.Piece]) -> None:
    for text in readable(pieces):
        say_bytes(text.encode(sys.stdout.encoding, "backslashreplace"))


def readable(pieces: Iterable[patches.Piece]) -> Iterator[str]:
    has_colour = wants_colour()
    for kind, text in pieces:
        yield "".join(f"{_styled(kind, line) if has_colour else line}\n" for line in visible_lines(text))


def _styled(kind: str, line: str) -> str:
    if kind != patches.LINES:
        return click.style(line, bold=True) if kind == patches.HEADER else click.style(line, fg="cyan")
    return click.style(line, fg=_COLOURS[line[0]]) if line[0] in _COLOURS else line
