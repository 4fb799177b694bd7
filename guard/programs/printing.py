"""Works out the kinds of output that a model can declare with `prints`."""

from __future__ import annotations

from guard.analysis.paths import child
from guard.analysis.streams import (
    EMPTY,
    INHERITED_SECRET,
    INHERITED_TEXT,
    UNKNOWN_SECRET,
    UNKNOWN_TEXT,
    Stream,
    one_line,
    some_lines,
)
from guard.analysis.values import BELOW, EVERY, EVERYTHING_BELOW, FETCHED, NAME, SET_UP, STAR, UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall

_FIXED = {
    "unknown": UNKNOWN_TEXT,
    "nothing": EMPTY,
    "name": one_line([NAME]),
    "names": some_lines([NAME]),
    "below": some_lines([BELOW]),
    "paths": some_lines([f"./{BELOW}"]),
    "fetched": Stream((FETCHED,)),
    "set-up": Stream((SET_UP,)),
}
_PASSED_ON = {INHERITED_TEXT: UNKNOWN_TEXT, INHERITED_SECRET: UNKNOWN_SECRET}


def printed(call: ProgramCall, kind: str, files: list[str]) -> Stream:
    """Returns the output of a program whose model says that it `prints` this kind.

    `files` are the operands that the program reads.
    """
    if kind in _FIXED:
        return _FIXED[kind]
    if kind == "input":
        return contents(call, files)
    if kind == "lines":
        lines = contents(call, files).lines()
        return some_lines(line.replace(EVERYTHING_BELOW, f"/{BELOW}").replace(EVERY, STAR) for line in lines)
    if kind == "operands":
        return some_lines(files or ["."])
    if kind == "programs":
        return one_line(map(found_on_path, files))
    if kind.endswith("listing"):
        star = STAR if kind == "listing" else EVERY
        # A folder's names come without the folder, so they are relative to wherever they are used.
        kept = [file for file in files if not call.is_folder(file) and not file.endswith("/")]
        return some_lines([*kept, star] if len(kept) < len(files) or not files else [*kept, NAME])
    if kind == "matches":
        paths = [path for file in files or ["."] for path in files_at(call, file)]
        return some_lines(f"{start}:{UNKNOWN}" for start in [*paths, NAME])
    return some_lines(path for file in files or ["."] for path in files_at(call, file))


def found_on_path(name: str) -> str:
    """Returns a program's path as far as it is known, which is enough to find its model."""
    return name if "/" in name else f"{UNKNOWN}/bin/{name}"


def contents(call: ProgramCall, files: list[str]) -> Stream:
    """Returns the text of these files, one after the other, or the call's input if there are none."""
    text = EMPTY
    for file in files or ["-"]:
        content = call.take_in(file)
        # Once it has been through a program, an old file is no longer a script that a shell was pointed at.
        text = text.then(_PASSED_ON.get(content, content))
    return text


def files_at(call: ProgramCall, path: str) -> list[str]:
    """Returns the file `path`, or a pattern for the files below it, or both if it may be either kind."""
    is_folder = call.is_folder(path)
    if is_folder is None:
        return [path, child(path, BELOW)]
    return [child(path, BELOW)] if is_folder else [path]
