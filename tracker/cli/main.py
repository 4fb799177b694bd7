"""This module is the entry point of `ringfence`, and finds its subcommands."""

from __future__ import annotations

import gc
import sys
from collections import UserDict
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

from guard.cli import console

_COMMANDS = {
    "tracker.cli": "allow audit doctor init install jobs mcp park review roadmap run trust uninstall",
    "tracker.cli.checkpoints": "back diff forget log restore rollback show status undo",
}


class _LazyCommands(UserDict[str, Any]):
    """This table maps each subcommand's name to its package, and imports only the one that is asked for."""

    def __getitem__(self, name: str) -> Any:
        return getattr(import_module(f"{self.data[name]}.{name}"), name)


@click.group(
    commands=_LazyCommands({name: package for package, names in _COMMANDS.items() for name in names.split()}),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="ringfence", message="%(prog)s %(version)s")
def ringfence() -> None:
    """Lets a coding agent change what can be undone, and makes it ask for anything else.

    \b
    If an agent broke a file:
      ringfence show                      its latest task, with steps such as 3.2
      ringfence diff 3.2                  what that step changed
      ringfence restore FILE --from 3.1   the file as it was after the step before
      ringfence undo                      or take back the whole task
      ringfence review                    or choose hunks on a screen
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the `ringfence` command with those arguments, by default the process's own, and exits with its
    status.
    """
    # A tree may be 2,000 folders deep, as after a copy of a folder into itself.
    sys.setrecursionlimit(10_000)
    # An entry may have 250,000 files, which each collection of garbage would look through again.
    gc.set_threshold(50_000)
    console.run(ringfence, "ringfence", arguments)
