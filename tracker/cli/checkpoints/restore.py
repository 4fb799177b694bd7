"""`ringfence restore`: brings back an earlier version of some files."""

from __future__ import annotations

import click

from tracker.checkpoints import Point, paths_in, plan_restore, plan_version, wanted_at, wanted_version
from tracker.cli.checkpoints.confirmation import confirm_and_carry_out, patch_option, plan_options
from tracker.cli.checkpoints.exports import export_versions
from tracker.cli.checkpoints.log_arguments import (
    PointType,
    base_folder,
    current_project,
    project_option,
)
from tracker.cli.checkpoints.other_logs import note_other_logs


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
@click.option(
    "--to",
    "folder",
    metavar="DIR",
    type=click.Path(file_okay=False, readable=False),
    help="Write them in that folder, under their paths in the project. Nothing there is replaced.",
)
@patch_option
@plan_options
@project_option
def restore(
    names: tuple[str, ...], point: Point | None, version: str | None, folder: str | None, **options: bool
) -> int:
    """Bring files or folders back as they were before the agent's last change to them, or --from a point.

    `ringfence log PATH` lists the steps that changed a file, and its versions. A restore can be undone.
    """
    project = current_project()
    if point:
        note_other_logs(project, point)
    paths = paths_in(
        project, names, base_folder(), advice="To name a version: ringfence restore PATH --from {}"
    )
    if version is not None and (point or len(paths) > 1):
        raise click.UsageError("--version goes with one PATH, and without --from.")
    if folder == "":
        raise click.UsageError("The folder of --to is empty.")
    if folder is not None and options["patch"]:
        raise click.UsageError("--to writes whole files, so it does not go with --patch.")
    if folder is not None:
        wanted = (
            wanted_at(project, paths, point, or_as_created=True)
            if version is None
            else wanted_version(project, paths[0], version)
        )
        return export_versions(project, wanted.title, wanted.states, folder, options)
    plan = (
        plan_restore(project, paths, point) if version is None else plan_version(project, paths[0], version)
    )
    return confirm_and_carry_out(plan, **options)
