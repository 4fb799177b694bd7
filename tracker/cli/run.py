"""`ringfence run`: starts a program, and saves each file before the program changes it."""

from __future__ import annotations

import click

from guard.cli.console import complain
from tracker import recorder
from tracker.cli.current_folder import require_current_folder
from tracker.hosts import registry


@click.command(context_settings={"allow_interspersed_args": False}, options_metavar="[--]")
@click.argument("program", nargs=-1, required=True, metavar="PROGRAM [ARG...]")
def run(program: tuple[str, ...]) -> int:
    """Run an agent or any program, with undo for the whole disk.

    Each file is saved before PROGRAM or one of its children changes it, in the project and outside. A change
    that would destroy what cannot be saved fails. `ringfence diff` and `ringfence undo` then work as usual.

    It needs Linux. It records mistakes, and is no security boundary. sudo does not work inside, and what a
    daemon such as Docker writes is not seen.

    The exit status is PROGRAM's, or 125 if it cannot be recorded here and so was not started.
    """
    try:
        recorder.run(require_current_folder(), program, registry.states())
    except recorder.Unavailable as error:
        complain("Error", f"{program[0]} was not started, since `ringfence run` is not available: {error}.")
    return recorder.NOT_RECORDED
