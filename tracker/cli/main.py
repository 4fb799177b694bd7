"""The command line of `ringfence`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from guard.cli import console
from tracker.cli.allow import allow
from tracker.cli.audit import audit
from tracker.cli.checkpoints.back import back
from tracker.cli.checkpoints.diff import diff
from tracker.cli.checkpoints.forget import forget
from tracker.cli.checkpoints.log import log
from tracker.cli.checkpoints.restore import restore
from tracker.cli.checkpoints.rollback import rollback
from tracker.cli.checkpoints.show import show
from tracker.cli.checkpoints.status import status
from tracker.cli.checkpoints.undo import undo
from tracker.cli.doctor import doctor
from tracker.cli.init import init
from tracker.cli.install import install
from tracker.cli.jobs import jobs
from tracker.cli.mcp import mcp
from tracker.cli.park import park
from tracker.cli.roadmap import roadmap
from tracker.cli.trust import trust
from tracker.cli.uninstall import uninstall


@click.group(
    commands=[
        allow,
        audit,
        back,
        diff,
        doctor,
        forget,
        init,
        install,
        jobs,
        log,
        mcp,
        park,
        restore,
        roadmap,
        rollback,
        show,
        status,
        trust,
        undo,
        uninstall,
    ],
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
    """


def main(arguments: Sequence[str] | None = None) -> None:
    console.run(ringfence, "ringfence", arguments)
