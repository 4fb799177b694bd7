"""Finds the text of a script that was on the disk before the command."""

from __future__ import annotations

from guard.analysis import tables
from guard.analysis.disk import REMADE
from guard.analysis.origins import FileSource, FileText, file_of, way_to
from guard.analysis.state import AS_BEFORE, FILE
from guard.analysis.streams import Stream
from guard.analysis.values import INHERITED, is_known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from guard.analysis.call import ProgramCall
    from guard.analysis.site import Site

_MAX_CALLERS = 16
_LIBRARY_FOLDERS = (REMADE - {"target", ".cache"}) | {"site-packages", "dist-packages", ".yarn"}
_SYSTEM_FOLDERS = frozenset(
    "bin sbin lib lib64 usr etc opt nix snap proc sys dev system library applications windows".split()
) | {"program files", "program files (x86)", "programdata"}


def script_at(
    call: ProgramCall, path: str, job: Sequence[str] = (), *, sourced: bool = False
) -> FileText | None:
    """Returns the text of the script at `path`, tied to the call that runs it.

    Returns None if it cannot be read, is installed software, is nested too deeply, or is already under way
    with the same `job`, such as its arguments.
    """
    file = text_at(call, path)
    if file is None:
        return None
    place, text = file
    analysis = call.analysis
    if _is_installed(analysis.site, place, sourced=sourced):
        return None
    caller = call.origin.command.span
    job = tuple(job)
    key = FileText, place, caller, job, text
    if key not in analysis.memo:
        running = [source for span in way_to(caller) if (source := file_of(span))]
        is_recursive = any((source.path, source.job) == (place, job) for source in running)
        if len(running) >= _MAX_CALLERS or is_recursive:
            return None
        code = analysis.memo[key] = FileText(text)
        code.source = FileSource(text, place, caller, job)
    script: FileText = analysis.memo[key]
    return script


def text_at(call: ProgramCall, path: str) -> tuple[str, str] | None:
    """Returns a file's resolved path and its text on the disk.

    Returns None if the path is not one known text file, or if the command has surely replaced its content.
    """
    disk = call.analysis.site.disk
    places = call.resolve(path) if disk and path != "-" and is_known(path) else []
    if disk is None or len(places) != 1 or not is_known(place := places[0]):
        return None
    if not any(kind == FILE for kind, _ in call.entries(place)):
        return None
    call.analysis.has_read_files = True
    entries = tables.get(call.state.files, call.analysis.site.paths.fold(place)) or (AS_BEFORE,)
    written = [text for _, content in entries if isinstance(content, Stream) for text in content.texts]
    is_appended = any(text.startswith(INHERITED) and text != INHERITED for text in written)
    text = disk.text_of(place) if AS_BEFORE in entries or is_appended else None
    return None if text is None else (place, text)


def _is_installed(site: Site, place: str, *, sourced: bool) -> bool:
    """Tells whether a script belongs to installed software, which is judged by its model and is not read.

    The shell set-up in the home folder's hidden files counts as such too.
    """
    if site.paths.is_within(place, site.root):
        return not _LIBRARY_FOLDERS.isdisjoint(site.name_of(place).split("/")[:-1])
    names, home = site.paths.split(place)[1], site.real(site.home)
    if not _LIBRARY_FOLDERS.isdisjoint(names[:-1]):
        return True
    if any(site.paths.is_within(place, temp) for temp in site.temp_folders() if temp not in home):
        return False
    if site.paths.is_within(place, home):
        is_hidden = place[len(home) :].startswith(("/.", "/Library/", "/AppData/"))
        return (is_hidden and (sourced or "bin" in names)) or "etc/profile.d" in place
    return next(filter(None, names), "").lower() in _SYSTEM_FOLDERS
