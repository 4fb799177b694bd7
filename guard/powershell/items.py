"""The cmdlets that make, copy, move, remove and list items."""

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
    recursive = bound.may_be_on("recurse")
    for call, (paths,) in calls_with_paths(bound, "path"):
        for path in paths:
            for target in _narrowed(bound, path, recursive):
                call.delete(target, recursive=recursive)
    return EMPTY_LIST


def copy(bound: Bound) -> Variable:
    kind = "move" if bound.model["name"] == "Move-Item" else "copy"
    if "tosession" in bound.values:
        bound.shell.mark_opaque("Copy-Item")
        return EMPTY_LIST
    bound.values.setdefault("destination", scalar("."))
    for call, groups in calls_with_paths(bound, "destination", *["path"] * (kind == "move")):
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
    for call, (paths,) in calls_with_paths(bound, "path"):
        for path in paths:
            for name in bound.texts("newname"):
                target = child(parent_folders(path)[-1], base_name(name.replace("\\", "/")))
                transfer(call, "move", [path], target, exact_target=True)
    return UNKNOWN_VALUE if "passthru" in bound.values else EMPTY_LIST


def new(bound: Bound) -> Variable:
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
                targets = [provider_path(bound.shell, text) for text in bound.texts("value")] or [UNKNOWN]
                transfer(call, "symlink" if kind[0] == "s" else "link", targets, path, exact_target=True)
            else:
                call.write(path, as_stream(bound.values["value"]) if "value" in bound.values else EMPTY)
            made.append(_full(bound, call, path))
    return scalar(*made) if len(made) == 1 else several(made)


def set_item(bound: Bound) -> Variable:
    for text in bound.texts("path"):
        if text.lower().startswith(("env:", "variable:")):
            name = text.replace(":\\", ":").replace(":/", ":")
            variables.write(bound.shell, name, bound.values.get("value", EMPTY_LIST))
    return EMPTY_LIST


def tee(bound: Bound) -> Variable:
    given = bound.values.get("inputobject", EMPTY_LIST)
    for name in bound.texts("variable"):
        variables.write(bound.shell, name, given)
    return given


def get_item(bound: Bound) -> Variable:
    """`Get-Item`, `Resolve-Path` and `Convert-Path`."""
    if not bound.wanted:
        return EMPTY_LIST
    paths = _read_paths(bound)
    calls = list(bound.shell.calls_at(None, ""))
    found = [
        scalar(*(path if "relative" in bound.values else _full(bound, call, path) for call in calls))
        for path in paths
    ]
    is_exact = bound.values.get("path", EMPTY_LIST).ordered and not any(map(has_glob, paths))
    return Variable(array(found).items, is_exact) if len(found) != 1 or not is_exact else found[0]


def get_command(bound: Bound) -> Variable:
    paths = scalar(*map(found_on_path, bound.texts("name") or (UNKNOWN,)))
    return scalar(
        bound.shell.heap.record(
            {"source": paths, "path": paths, "name": bound.values.get("name", UNKNOWN_VALUE)}
        )
    )


def children(bound: Bound) -> Variable:
    if not bound.wanted:
        return EMPTY_LIST
    bound.values.setdefault("path", scalar("."))
    recursive = bound.may_be_on("recurse") or "depth" in bound.values
    everything = EVERY if bound.may_be_on("force") and "exclude" not in bound.values else STAR
    patterns = [as_glob(text) for text in bound.texts("filter") + bound.texts("include")] or [everything]
    found = []
    for call in bound.shell.calls_at(None, ""):
        for path in _read_paths(bound):
            folder, names = (
                (parent_folders(path)[-1], [base_name(path)])
                if has_glob(base_name(path))
                else (path, patterns)
            )
            names = patterns if names[0] in (STAR, EVERY) else names
            is_file = folder is path and {kind for kind, _ in call.entries(path)} == {FILE}
            start = "" if "name" in bound.values else call.absolute(folder)
            inner = [child(child(start, BELOW) if recursive else start, name) for name in names]
            found += (
                [_full(bound, call, path)]
                if is_file
                else [_full(bound, call, each) if start else each for each in inner]
            )
    return several(found)


def content(bound: Bound) -> Variable:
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
    """`Select-String` gives objects, of which scripts use the path."""
    paths = get_item(bound) if "path" in bound.values else bound.piped or EMPTY_LIST
    if any(LISTED in text for text in paths.at(None)):
        from guard.powershell.processes import select_string

        return select_string(bound, paths)
    fields = {"path": scalar(*paths.at(None)), "line": UNKNOWN_VALUE, "matches": UNKNOWN_VALUE}
    return several(
        [bound.shell.heap.record(fields | dict.fromkeys(("filename", "linenumber"), scalar(NAME)))]
    )


def _read_paths(bound: Bound) -> list[str]:
    paths = [provider_path(bound.shell, text) for text in bound.texts("path") if text]
    return (
        paths
        if "literalpath" in bound.values
        else [as_pattern(path, bound.may_be_on("force")) for path in paths]
    )


def _full(bound: Bound, call: ProgramCall, path: str) -> str:
    place = call.analysis.site.paths.normalise(call.absolute(path))
    if path.startswith((REGISTRY, IN_MEMORY)) or place.startswith((REGISTRY, IN_MEMORY)):
        return "Registry::key" if REGISTRY in path + place else "Env:item"
    return bound.shell.spelled(place)


def _narrowed(bound: Bound, path: str, recursive: bool) -> list[str]:
    """What is left of a path after `-Filter` or `-Include`."""
    patterns = [as_glob(text) for text in bound.texts("filter") + bound.texts("include")]
    if not patterns:
        return [child(path, BELOW)] if recursive and "exclude" in bound.values else [path]
    folder = parent_folders(path)[-1] if has_glob(base_name(path)) else path
    return [child(child(folder, BELOW) if recursive else folder, pattern) for pattern in patterns]
