"""Records what `scp` and `rsync` do to the other machine when they copy to `host:path`."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.paths import POSIX, base_name, child
from guard.analysis.remote_files import OVERWRITE_ADVICE, OVERWRITES, is_temporary, is_worth_keeping
from guard.programs.targets import without_secrets


def overwrite_elsewhere(call: ProgramCall, sources: list[str], destination: str) -> None:
    """Records a loss if a copy to `host:path` may overwrite a file there that is worth keeping."""
    if set(sources) <= {destination}:
        # With one operand, nothing is copied.
        return
    path = _path_of(destination)
    is_folder = destination.endswith(("/", ":")) or len(sources) > 1
    landings = [child(path, base_name(source)) for source in sources] if is_folder else [path]
    if any(map(is_worth_keeping, landings)):
        call.destroy(OVERWRITES, without_secrets(destination), OVERWRITE_ADVICE, action=changes.IRREVERSIBLE)


def delete_elsewhere(call: ProgramCall, destination: str) -> None:
    """Records the loss from `rsync --delete` on another machine, unless that is in a temp folder."""
    if not is_temporary(_path_of(destination)):
        reason = "deletes what the source lacks on another machine"
        call.destroy(reason, without_secrets(destination), "Preview it first with --dry-run.")


def _path_of(destination: str) -> str:
    """Returns the path on the other machine in `host:path` or in a URL."""
    if "://" in destination:
        # In `scp://host//tmp/a` the first slash ends the host, and the path follows it.
        return POSIX.normalise(destination.partition("://")[2].partition("/")[2] or ".")
    return POSIX.normalise(destination.partition(":")[2] or ".")
