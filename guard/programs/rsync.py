"""`rsync`, where a slash after a source means its contents, and either side may be another machine."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.paths import base_name, child
from guard.analysis.values import BELOW, EVERYTHING_BELOW, NAME, has_glob
from guard.programs.declared import is_remote
from guard.programs.printing import files_at
from guard.programs.transfers import transfer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.programs.options import Arguments

_FILTERS = ("--exclude", "--exclude-from", "--filter", "-f", "-F", "-C", "--cvs-exclude", "--files-from")


def run(call: ProgramCall, arguments: Arguments) -> None:
    if any(map(is_remote, arguments.operands)):
        call.mark_opaque()
    if arguments.has("-n", "--dry-run", "--list-only", "--only-write-batch") or len(arguments.operands) < 2:
        return
    *sources, destination = arguments.operands
    if arguments.has("--remove-source-files", "--remove-sent-files"):
        # All but the last match of a glob are sources too.
        for source in [*sources, destination] if has_glob(destination) else sources:
            if not is_remote(source):
                for path in files_at(call, source) + [source] * call.is_link(source):
                    call.delete(path, moved=True, sure=False)
            else:
                _write_elsewhere(call, source)
    deletes = any(name.startswith("--del") and name != "--delay-updates" for name, _ in arguments.options)
    if is_remote(destination):
        from guard.programs.remote_copies import delete_elsewhere, overwrite_elsewhere

        _write_elsewhere(call, destination)
        if deletes:
            delete_elsewhere(call, destination)
        elif not arguments.has("--ignore-existing", "-b", "--backup"):
            overwrite_elsewhere(call, sources, destination)
        return
    for folder in arguments.values("--backup-dir", "--partial-dir"):
        call.write_tree(call.analysis.site.paths.absolute(folder, call.absolute(destination)))
    recursive = arguments.has("-a", "--archive", "-r", "--recursive")
    for source in sources:
        if source.endswith(("/", "/.")) or source == ".":
            target = destination
            call.write_tree(destination)
        else:
            target = child(destination, base_name(source.rpartition(":")[2]))
            local = child(NAME, base_name(target)) if is_remote(source) else source
            # A folder always goes into the destination, which is made if need be.
            into = len(sources) > 1 or (recursive and call.is_folder(local) and not call.is_link(local))
            whole_path = arguments.has("-R", "--relative") and "/" in source
            folder, backup = destination + "/" * bool(into), arguments.has("-b", "--backup")
            transfer(call, "copy", [local], folder, recursive=recursive, backup=backup, whole_path=whole_path)
        if deletes:
            spares = arguments.has(*_FILTERS) and not arguments.has("--delete-excluded")
            call.delete(child(target, BELOW) if spares else target + EVERYTHING_BELOW)


def _write_elsewhere(call: ProgramCall, place: str) -> None:
    from guard.programs.targets import without_login

    call.reach(changes.SERVICE, without_login(place))
