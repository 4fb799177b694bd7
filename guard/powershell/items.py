"""Follows the cmdlets that make, copy, move, remove and list items."""

from __future__ import annotations

from guard.analysis.paths import base_name, child, parent_folders
from guard.analysis.state import FILE
from guard.analysis.streams import EMPTY, INHERITED_SECRET, INHERITED_TEXT
from guard.analysis.values import BELOW, EVERY, LISTED, NAME, SECRET, STAR, UNKNOWN, as_glob, has_glob
from guard.analysis.variables import EMPTY_LIST, Variable, scalar
from guard.powershell import variables
from guard.powershell.binding import Bound
from guard.powershell.cmdlets import calls_with_paths
from guard.powershell.objects import UNKNOWN_VALUE, array, as_stream, either, from_stream, several
from guard.powershell.providers import IN_MEMORY, REGISTRY, as_pattern, provider_path
from guard.programs.printing import found_on_path
from guard.programs.transfers import transfer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall


def remove(bound: Bound) -> Variable:
    """Follows `Remove-Item`: records the deletion of each path, as far as its filters let it through."""
    recursive = bound.may_be_on("recurse")
    for call, (paths,) in calls_with_paths(bound, "path"):
        for path in paths:
            for target in _narrowed(bound, path, recursive):
                call.delete(target, recursive=recursive)
    return EMPTY_LIST


def copy(bound: Bound) -> Variable:
    """Follows `Copy-Item` or `Move-Item`. A copy to another computer is opaque."""
    kind = "move" if bound.model["name"] == "Move-Item" else "copy"
    if "tosession" in bound.values:
        bound.shell.mark_opaque("Copy-Item")
        return EMPTY_LIST
    bound.values.setdefault("destination", scalar("."))
    # A move changes its sources too.
    changed = ("destination", "path") if kind == "move" else ("destination",)
    for call, groups in calls_with_paths(bound, *changed):
        sources = groups[1] if kind == "move" else _read_paths(bound)
        for destination in groups[0]:
            for source in sources:
                transfer(
                    call,
                    kind,
                    [source],
                    destination,
                    recursive=bound.may_be_on("recurse"),
                    follow=kind == "copy",
                )
    return UNKNOWN_VALUE if "passthru" in bound.values else EMPTY_LIST


def rename(bound: Bound) -> Variable:
    """Follows `Rename-Item`, as a move to the new name within the same folder."""
    for call, (paths,) in calls_with_paths(bound, "path"):
        for path in paths:
            for name in bound.texts("newname"):
                target = child(parent_folders(path)[-1], base_name(name.replace("\\", "/")))
                transfer(call, "move", [path], target, exact_target=True)
    return UNKNOWN_VALUE if "passthru" in bound.values else EMPTY_LIST


def new(bound: Bound) -> Variable:
    """Follows `New-Item` or `mkdir`, which makes a file, a folder or a link, and returns what it makes."""
    kind = "directory" if bound.model["name"] == "mkdir" else bound.word("itemtype") or "file"
    if "name" in bound.values:
        folders = bound.texts("path") or (".",)
        bound.values["path"] = several(
            f"{folder}/{name}" for folder in folders for name in bound.texts("name")
        )
    bound.values["literalpath"] = bound.values.get("path", EMPTY_LIST)
    made = []
    for call, (paths,) in calls_with_paths(bound, "path"):
        for path in paths:
            if "directory".startswith(kind) or kind == "container":
                call.make_folder(path)
            elif kind[0] in "sjh":
                # The kind is SymbolicLink, Junction or HardLink, any of which may be cut short.
                targets = [provider_path(bound.shell, text) for text in bound.texts("value")] or [UNKNOWN]
                transfer(call, "symlink" if kind[0] == "s" else "link", targets, path, exact_target=True)
            else:
                call.write(path, as_stream(bound.values["value"]) if "value" in bound.values else EMPTY)
            made.append(_full_name(bound, call, path))
    return scalar(*made) if len(made) == 1 else several(made)


def set_item(bound: Bound) -> Variable:
    """Follows `Set-Item` on the drives `Env:` and `Variable:`, where it assigns a variable."""
    for text in bound.texts("path"):
        if text.lower().startswith(("env:", "variable:")):
            name = text.replace(":\\", ":").replace(":/", ":")
            variables.write(bound.shell, name, bound.values.get("value", EMPTY_LIST))
    return EMPTY_LIST


def tee(bound: Bound) -> Variable:
    """Follows the part of `Tee-Object` that puts its input in a variable, and passes the input on."""
    given = bound.values.get("inputobject", EMPTY_LIST)
    for name in bound.texts("variable"):
        variables.write(bound.shell, name, given)
    return given


def get_item(bound: Bound) -> Variable:
    """Follows `Get-Item`, `Resolve-Path` and `Convert-Path`, which give the full names of their paths."""
    if not bound.wanted:
        return EMPTY_LIST
    paths = _read_paths(bound)
    calls = list(bound.shell.calls_at(None, ""))
    found = [
        scalar(*(path if "relative" in bound.values else _full_name(bound, call, path) for call in calls))
        for path in paths
    ]
    is_exact = bound.values.get("path", EMPTY_LIST).ordered and not any(map(has_glob, paths))
    return Variable(array(found).items, is_exact) if len(found) != 1 or not is_exact else found[0]


def get_command(bound: Bound) -> Variable:
    """Follows `Get-Command`, which gives a record with a program's name and its path."""
    paths = scalar(*map(found_on_path, bound.texts("name") or (UNKNOWN,)))
    return scalar(
        bound.shell.heap.record(
            {"source": paths, "path": paths, "name": bound.values.get("name", UNKNOWN_VALUE)}
        )
    )


def children(bound: Bound) -> Variable:
    """Follows `Get-ChildItem`: returns globs that stand for the items that it may list."""
    if not bound.wanted:
        return EMPTY_LIST
    bound.values.setdefault("path", scalar("."))
    recursive = bound.may_be_on("recurse") or "depth" in bound.values
    everything = EVERY if bound.may_be_on("force") and "exclude" not in bound.values else STAR
    patterns = [as_glob(text) for text in bound.texts("filter") + bound.texts("include")] or [everything]
    listed = []
    for call in bound.shell.calls_at(None, ""):
        for path in _read_paths(bound):
            if has_glob(base_name(path)):
                folder = parent_folders(path)[-1]
                names = [base_name(path)]
            else:
                folder = path
                names = patterns
            if names[0] in (STAR, EVERY):
                names = patterns
            is_file = folder is path and {kind for kind, _ in call.entries(path)} == {FILE}
            # With `-Name`, the paths are relative to the folder.
            start = "" if "name" in bound.values else call.absolute(folder)
            globs = [child(child(start, BELOW) if recursive else start, name) for name in names]
            if is_file:
                listed.append(_full_name(bound, call, path))
            else:
                listed += [_full_name(bound, call, glob) if start else glob for glob in globs]
    return several(listed)


def content(bound: Bound) -> Variable:
    """Follows `Get-Content`: returns the lines of the files, or with `-Raw` their text, as far as known.

    Text from a secret file is marked as such.
    """
    paths = _read_paths(bound) if bound.wanted else []
    streams = [call.take_in(path) for call in bound.shell.calls_at(None, "") for path in paths]
    if INHERITED_SECRET in streams:
        return scalar(UNKNOWN + SECRET) if "raw" in bound.values else several([UNKNOWN + SECRET])
    if not bound.wanted or not bound.shell.state.files:
        return several([UNKNOWN]) if "raw" not in bound.values else UNKNOWN_VALUE
    if not streams or INHERITED_TEXT in streams:
        return UNKNOWN_VALUE
    if "raw" in bound.values:
        return scalar(*(text for stream in streams for text in stream.texts))
    lines = either(map(from_stream, streams))
    return Variable(lines.items, False) if len(bound.values) > 1 or len(streams) > 1 else lines


def matches(bound: Bound) -> Variable:
    """Follows `Select-String`. It gives records, of which scripts use the path, or else filters processes."""
    paths = get_item(bound) if "path" in bound.values else bound.piped or EMPTY_LIST
    if any(LISTED in text for text in paths.at(None)):
        from guard.powershell.processes import select_string

        return select_string(bound, paths)
    fields = {"path": scalar(*paths.at(None)), "line": UNKNOWN_VALUE, "matches": UNKNOWN_VALUE}
    return several(
        [bound.shell.heap.record(fields | dict.fromkeys(("filename", "linenumber"), scalar(NAME)))]
    )


def _read_paths(bound: Bound) -> list[str]:
    """Returns the paths that a cmdlet reads, with their wildcards active unless it got `-LiteralPath`."""
    paths = [provider_path(bound.shell, text) for text in bound.texts("path") if text]
    return (
        paths
        if "literalpath" in bound.values
        else [as_pattern(path, bound.may_be_on("force")) for path in paths]
    )


def _full_name(bound: Bound, call: ProgramCall, path: str) -> str:
    """Returns an item's absolute path as PowerShell prints it, or a stand-in if its drive holds no files."""
    place = call.analysis.site.paths.normalise(call.absolute(path))
    if path.startswith((REGISTRY, IN_MEMORY)) or place.startswith((REGISTRY, IN_MEMORY)):
        return "Registry::key" if REGISTRY in path + place else "Env:item"
    return bound.shell.spelled(place)


def _narrowed(bound: Bound, path: str, recursive: bool) -> list[str]:
    """Returns the paths or globs that are left of a path after `-Filter`, `-Include` or `-Exclude`."""
    patterns = [as_glob(text) for text in bound.texts("filter") + bound.texts("include")]
    if not patterns:
        return [child(path, BELOW)] if recursive and "exclude" in bound.values else [path]
    folder = parent_folders(path)[-1] if has_glob(base_name(path)) else path
    return [child(child(folder, BELOW) if recursive else folder, pattern) for pattern in patterns]
