"""`ringfence restore`: brings back an earlier version of some files."""

from __future__ import annotations

import click

from tracker.checkpoints import Point, paths_in, plan_restore, plan_version
from tracker.cli.checkpoints.confirmation import confirm_and_carry_out, patch_option, plan_options
from tracker.cli.checkpoints.log_arguments import (
    PointType,
    base_folder,
    current_project,
    project_option,
)


@click.command(short_help="Bring a file back as it was after any task or step.")
@click.argument("names", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option(
    "--from",
    "point",
    type=PointType(),
    metavar="N | N.M",
    help="As they were after that entry or step. 0 is before the first.",
)
@click.option("--version", metavar="ID", help="That version of one file, whoever wrote it.")
@patch_option
@plan_options
@project_option
def restore(names: tuple[str, ...], point: Point | None, version: str | None, **options: bool) -> int:
    """Bring files or folders back as they were before the agent's last change to them, or --from a point.

    `ringfence log PATH` lists the steps that changed a file, and its versions. A restore can be undone.
    """
    project = current_project()
    paths = paths_in(
        project, names, base_folder(), advice="To name a version: ringfence restore PATH --from {}"
    )
    if version is None:
        return confirm_and_carry_out(plan_restore(project, paths, point), **options)
    if point or len(paths) > 1:
        raise click.UsageError("--version goes with one PATH, and without --from.")
    return confirm_and_carry_out(plan_version(project, paths[0], version), **options)
