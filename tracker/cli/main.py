"""The command line of `ringfence`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from guard.cli import console
from tracker.cli.allow import allow
from tracker.cli.audit import audit
from tracker.cli.doctor import doctor
from tracker.cli.init import init
from tracker.cli.install import install
from tracker.cli.jobs import jobs
from tracker.cli.log import log
from tracker.cli.mcp import mcp
from tracker.cli.park import park
from tracker.cli.roadmap import roadmap
from tracker.cli.rollback import rollback
from tracker.cli.trust import trust
from tracker.cli.undo import undo
from tracker.cli.uninstall import uninstall


@click.group(
    commands=[
        allow,
        audit,
        doctor,
        init,
        install,
        jobs,
        log,
        mcp,
        park,
        roadmap,
        rollback,
        trust,
        undo,
        uninstall,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="ringfence", message="%(prog)s %(version)s")
def ringfence() -> None:
    """Lets a coding agent change what can be undone, and makes it ask for anything else."""


def main(arguments: Sequence[str] | None = None) -> None:
    console.run(ringfence, "ringfence", arguments)
