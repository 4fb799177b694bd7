"""Follows `rsync`, where a slash after a source means its contents, and either side may be another
machine.
"""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.paths import base_name, child
from guard.analysis.values import BELOW, EVERYTHING_BELOW, NAME, has_glob
from guard.programs.declared import is_remote
from guard.programs.options import Arguments
from guard.programs.printing import files_at
from guard.programs.remote_copies import delete_elsewhere, overwrite_elsewhere
from guard.programs.targets import without_login
from guard.programs.transfers import transfer

_FILTERS = ("--exclude", "--exclude-from", "--filter", "-f", "-F", "-C", "--cvs-exclude", "--files-from")


def run(call: ProgramCall, arguments: Arguments) -> None:
    """Records what `rsync` writes and deletes, on this machine or on another."""
    if any(map(is_remote, arguments.operands)):
        call.mark_opaque()
    if arguments.has("-n", "--dry-run", "--list-only", "--only-write-batch") or len(arguments.operands) < 2:
        return
    *sources, destination = arguments.operands
    if arguments.has("--remove-source-files", "--remove-sent-files"):
        # All but the last match of a glob are sources too.
        for source in [*sources, destination] if has_glob(destination) else sources:
            _remove_source(call, source)
    deletes = any(name.startswith("--del") and name != "--delay-updates" for name, _ in arguments.options)
    if is_remote(destination):
        _write_elsewhere(call, destination)
        if deletes:
            delete_elsewhere(call, destination)
        elif not arguments.has("--ignore-existing", "-b", "--backup"):
            overwrite_elsewhere(call, sources, destination)
        return
    for folder in arguments.values("--backup-dir", "--partial-dir"):
        call.write_tree(call.analysis.site.paths.absolute(folder, call.absolute(destination)))
    for source in sources:
        target = _copy_here(call, arguments, source, destination, has_others=len(sources) > 1)
        if deletes:
            spares = arguments.has(*_FILTERS) and not arguments.has("--delete-excluded")
            call.delete(child(target, BELOW) if spares else target + EVERYTHING_BELOW)


def _remove_source(call: ProgramCall, source: str) -> None:
    """Records that `rsync --remove-source-files` takes the files of a source away, and leaves its folders."""
    if is_remote(source):
        _write_elsewhere(call, source)
        return
    paths = files_at(call, source)
    if call.is_link(source):
        paths.append(source)
    for path in paths:
        call.delete(path, moved=True, sure=False)


def _copy_here(
    call: ProgramCall, arguments: Arguments, source: str, destination: str, *, has_others: bool
) -> str:
    """Records rsync's copy of one source to this machine, and returns the path where its content lands."""
    if source.endswith(("/", "/.")) or source == ".":
        call.write_tree(destination)
        return destination
    target = child(destination, base_name(source.rpartition(":")[2]))
    local = child(NAME, base_name(target)) if is_remote(source) else source
    recursive = arguments.has("-a", "--archive", "-r", "--recursive")
    if has_others or (recursive and call.is_folder(local) and not call.is_link(local)):
        # A folder always goes into the destination, which is made if need be.
        destination += "/"
    whole_path = arguments.has("-R", "--relative") and "/" in source
    backup = arguments.has("-b", "--backup")
    transfer(call, "copy", [local], destination, recursive=recursive, backup=backup, whole_path=whole_path)
    return target


def _write_elsewhere(call: ProgramCall, place: str) -> None:
    """Records that the call changes `host:path` on another machine."""
    call.reach(changes.SERVICE, without_login(place))
