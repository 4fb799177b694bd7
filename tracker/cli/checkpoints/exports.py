"""`ringfence restore --to`: writes earlier versions into another folder."""

from __future__ import annotations

from guard.cli.console import Failure, say
from guard.display import counted, printable
from tracker.base.files import ABSENT, FileState
from tracker.base.paths import shown
from tracker.checkpoints import FileChange, Project, plan_export, write_export
from tracker.cli.checkpoints.patch_output import patch_for_reader, print_readable

_MAX_LINES = 50


def export_versions(
    project: Project, title: str, versions: dict[str, FileState], folder: str, options: dict[str, bool]
) -> int:
    """Lists the versions and writes them into `folder`, for `restore --to`. It returns the exit status.

    It asks no question, since nothing is replaced. `options` has the flags `dry_run`, `diff` and `partial`.
    """
    export = plan_export(project, versions, folder)
    if not (export.files or export.present or export.obstacles):
        raise Failure(
            f"{title}: there was no such file at that point, so nothing was written.",
            "`ringfence log PATH` lists the entries that changed it, and --from N takes it as after one.",
        )
    lines = [f"  write    {shown(path, export.folder)}" for path in export.files]
    lines += [f"  has      {shown(path, export.folder)} already" for path in export.present]
    if len(lines) > _MAX_LINES and not options["dry_run"]:
        lines[_MAX_LINES:] = [f"  and {len(lines) - _MAX_LINES} more"]
    lines += [f"Cannot write {obstacle}." for obstacle in export.obstacles]
    say("\n".join(map(printable, [title, f"In {export.folder}:", *lines])))
    if options["diff"]:
        changes = {path: FileChange(ABSENT, state, export.folder) for path, state in export.files.items()}
        print_readable(patch_for_reader(project, changes))
    if export.obstacles and not options["partial"]:
        hint = "To write the other files all the same, add --partial." if export.files else None
        raise Failure("Not every file can be written, so nothing was changed.", hint)
    if options["dry_run"] or not export.files:
        say("Nothing was changed.")
        return 0
    write_export(export)
    say(f"{'Done in part' if export.obstacles else 'Done'}: {counted(len(export.files), 'file')} written.")
    return 0
