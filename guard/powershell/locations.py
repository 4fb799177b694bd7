"""Follows the cmdlets that change the location, and those that compute paths."""

from __future__ import annotations

from guard.analysis import changes, tables
from guard.analysis.folders import destinations, may_fail
from guard.analysis.paths import child
from guard.analysis.state import EMPTY_FOLDER, FILE
from guard.analysis.streams import EMPTY
from guard.analysis.values import NAME, UNKNOWN, concatenate, union
from guard.analysis.variables import EMPTY_LIST, UNSET, Variable, scalar
from guard.powershell import variables
from guard.powershell.binding import Bound
from guard.powershell.members import property_of
from guard.powershell.objects import SOME_NAME, array, map_texts, texts
from guard.powershell.providers import IN_MEMORY, REGISTRY, provider_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.powershell.interpreter import PowerShellInterpreter

_STACK = "$ locations"
_PREVIOUS = "$ previous"


def set_location(bound: Bound) -> Variable:
    """Follows `Set-Location` and `Push-Location`, and notes the state in which the change may fail."""
    shell, start = bound.shell, bound.shell.state
    pushes = bound.model["name"] == "Push-Location"
    folders = bound.texts("path") or (("." if pushes or "path" in bound.values else "~"),)
    if bound.model["name"] in ("cd..", "cd\\"):
        folders = (bound.model["name"][2:],)
    elif folders in (("-",), ("+",)):
        folders = start.variable(_PREVIOUS).at(0)
    reached, stuck = [], []
    for call in shell.calls_at(None, ""):
        for folder in folders:
            path = provider_path(shell, folder) or "."
            is_tested = shell.operator == "||" or bool(shell.throws and _stops_on_error(bound))
            if path in (REGISTRY, IN_MEMORY):
                reached.append(path)
                continue
            for place in destinations(call, path):
                reached.append(place)
                if may_fail(call, place, tested=is_tested):
                    stuck.append(call.cwd)
    moved = start.with_variable(_PREVIOUS, scalar(*start.cwds)).with_cwds(union(reached))
    if pushes:
        stack = tables.get(start.variables, _STACK) or UNSET
        moved = moved.with_variable(_STACK, Variable((start.cwds, *stack.items), stack.ordered))
    shell.state = moved
    if stuck and _stops_on_error(bound):
        shell.throw(start.with_cwds(union(stuck)))
    elif stuck:
        shell.failure = start.with_cwds(union(stuck))
    return get_location(bound) if "passthru" in bound.values else EMPTY_LIST


def pop_location(bound: Bound) -> Variable:
    """Follows `Pop-Location`, which goes back to the folder on top of the stack, or to any
    if that is unsure.
    """
    state = bound.shell.state
    stack = tables.get(state.variables, _STACK) or UNSET
    is_sure = stack.ordered and "stackname" not in bound.values
    # An empty value is a path on which nothing was pushed.
    folders = [
        cwd for folder in stack.at(0 if is_sure else None) for cwd in ((folder,) if folder else state.cwds)
    ]
    rest = Variable(stack.items[1:]) if is_sure else Variable(stack.items, False)
    bound.shell.state = state.with_variable(_STACK, rest).with_cwds(union(folders))
    return EMPTY_LIST


def get_location(bound: Bound) -> Variable:
    return variables.read(bound.shell, "pwd")


def join_path(bound: Bound) -> Variable:
    """Follows `Join-Path`: returns each `-Path` with the child paths after it."""
    parts = array(
        [bound.values.get(name, EMPTY_LIST) for name in ("childpath", "additionalchildpath")] + bound.rest
    )
    separator = bound.shell.spelled("/")

    def joined(folder: str) -> tuple[str, ...]:
        paths: tuple[str, ...] = (folder.rstrip("/\\"),)
        for part in parts.items if parts.ordered else [texts(parts) or ("",)]:
            paths = concatenate(paths, tuple(separator + text.lstrip("/\\") for text in part))
        # With an empty folder the cmdlet fails, and gives nothing.
        return paths if folder else ()

    return map_texts(bound.values.get("path", EMPTY_LIST), joined)


def split_path(bound: Bound) -> Variable:
    """Follows `Split-Path`: returns the part of each path that its switch asks for, or else the folder."""
    paths = bound.values.get("path", EMPTY_LIST)
    for switch, name in (("leaf", "name"), ("leafbase", "basename"), ("extension", "extension")):
        if switch in bound.values:
            return property_of(bound.shell, paths, name)
    if "isabsolute" in bound.values:
        return SOME_NAME
    if "qualifier" in bound.values or "noqualifier" in bound.values:
        return scalar(UNKNOWN)
    return property_of(bound.shell, paths, "directoryname")


def temporary_file(bound: Bound) -> Variable:
    return new_temporary(bound.shell, folder=False)


def new_temporary(shell: PowerShellInterpreter, *, folder: bool) -> Variable:
    """Records that a file, or a `folder`, with a fresh name is made in the temp folder. Returns its path."""
    path = UNKNOWN
    for call in shell.calls_at(None, "New-TemporaryFile"):
        extension = "" if folder else ".tmp"
        path = child(shell.analysis.site.temp, f"tmp{call.fresh_mark()}{extension}")
        call.change(changes.CREATE, path, leaves=EMPTY_FOLDER if folder else (FILE, EMPTY))
    return scalar(shell.spelled(path))


def date(bound: Bound) -> Variable:
    """Follows `Get-Date`: returns unknown text with as many slashes as its format has."""
    formats = bound.texts("format") + bound.texts("uformat")
    return scalar("/".join([NAME] * (formats[0].count("/") + 1))) if formats else SOME_NAME


def _stops_on_error(bound: Bound) -> bool:
    """Tells whether `-ErrorAction`, or else `$ErrorActionPreference`, makes a cmdlet's error throw."""
    preference = texts(variables.read(bound.shell, "erroractionpreference"))
    return (bound.word("erroraction") or "".join(preference).lower()) == "stop"
