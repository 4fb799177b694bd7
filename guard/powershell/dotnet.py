"""Follows calls into .NET. What each does with its arguments is in dotnet.toml."""

from __future__ import annotations

import re

from grammar.powershell import nodes
from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.origins import Origin
from guard.analysis.paths import child
from guard.analysis.streams import Stream
from guard.analysis.values import (
    ANYTHING,
    BELOW,
    EVERY,
    FETCHED,
    NAME,
    OBJECT,
    SECRET,
    UNKNOWN,
    as_glob,
    concatenate,
)
from guard.analysis.variables import UNSET, Variable, scalar
from guard.powershell import variables
from guard.powershell.blocks import run_blocks_in
from guard.powershell.expressions import evaluate
from guard.powershell.locations import new_temporary
from guard.powershell.members import property_of
from guard.powershell.models import dotnet_model
from guard.powershell.objects import (
    EMPTY_ARRAY,
    SOME_NAME,
    SOME_OBJECT,
    UNKNOWN_VALUE,
    array,
    as_string,
    from_stream,
    map_texts,
    several,
    texts,
)
from guard.powershell.operators import applied
from guard.powershell.shells import compiled
from guard.programs.roles import ROLES
from guard.programs.transfers import transfer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from grammar.node import Node
    from guard.powershell.interpreter import PowerShellInterpreter
    from guard.programs.models import Model

_ATTRIBUTES = ("lastwritetime", "creationtime", "lastaccesstime", "attributes", "isreadonly", "unixfilemode")
_FIXED_RESULTS = {
    "name": SOME_NAME,
    "object": SOME_OBJECT,
    "list": EMPTY_ARRAY,
    "nothing": UNSET,
    "fetched": scalar(FETCHED),
}
_SPECIAL_FOLDERS = {
    "userprofile": "",
    "applicationdata": "/AppData/Roaming",
    "localapplicationdata": "/AppData/Local",
}


def call_static(
    shell: PowerShellInterpreter,
    kind: str,
    name: str,
    arguments: list[Variable] | None,
    written: Sequence[Node],
) -> Variable:
    """Follows `[kind]::name(arguments)`, and returns its result. A method with no model is opaque.

    `arguments` is None for a property. `written` has the arguments' nodes.
    """
    short = kind.lower().partition("[")[0].rpartition(".")[2]
    model = dotnet_model(f"{short}::{name}") or dotnet_model(f"{short}::*")
    if model is None:
        if arguments is None:
            return scalar(
                name if short.endswith(("mode", "access", "share", "target", "specialfolder")) else UNKNOWN
            )
        shell.mark_opaque(f"[{kind}]::{name}")
        return SOME_OBJECT if name == "new" else UNKNOWN_VALUE
    return _follow_member(shell, model, f"[{kind}]::{name}", arguments or [], written)


def call_on_object(
    shell: PowerShellInterpreter,
    target: Variable,
    name: str,
    arguments: list[Variable],
    written: Sequence[Node],
) -> Variable:
    """Follows the .NET method `target.name(arguments)`, and returns its result.

    A method with no model is opaque. `written` has the syntax nodes, as they are written in the command.
    """
    model = dotnet_model(f".{name}")
    is_object = all(text.startswith(OBJECT) for text in texts(target))
    # A stream has `CopyTo` too.
    is_stream = name == "copyto" and all(text.startswith((OBJECT, *ANYTHING)) for text in texts(target))
    if model is None or is_stream or model.get("opaque"):
        shell.mark_opaque(f".{name}()")
    if model is None or is_stream:
        return SOME_OBJECT if is_object or name.endswith(("stream", "open")) else UNKNOWN_VALUE
    return _follow_member(shell, model, f".{name}()", [target, *arguments], written)


def set_property(shell: PowerShellInterpreter, target: nodes.Member, name: str, value: Variable) -> None:
    """Follows an assignment to the process's `CurrentDirectory`, or to a file's times or attributes."""
    if target.static and name == "currentdirectory":
        _set_process_folder(shell, value)
    elif not target.static and name.removesuffix("utc") in _ATTRIBUTES:
        _follow_member(
            shell, {"roles": ["attributes"]}, f".{name}", [evaluate(shell, target.target)], [target.target]
        )


def _follow_member(
    shell: PowerShellInterpreter, model: Model, name: str, arguments: list[Variable], written: Sequence[Node]
) -> Variable:
    """Records what a .NET member does to the paths in its arguments, by its model, and returns its result."""
    for argument in arguments:
        run_blocks_in(shell, argument, several([UNKNOWN]))
    paths = [
        [_with_native_slashes(shell, text) for text in texts(value) if not text.startswith(OBJECT)]
        for value in arguments
    ]
    places = {path: node for group, node in zip(paths, written, strict=False) for path in group}
    origin = Origin(shell.where, ["", *places], [shell.where, *places.values()])
    # .NET resolves a relative path against the folder that the process started in, whatever `cd` has done
    # since.
    call = ProgramCall(shell.analysis, origin, shell.state.with_cwds((shell.process_folder,)), name)
    if model.get("system") and not _is_for_this_process(name, arguments):
        call.report(changes.SYSTEM, model["system"])
        call.reach(changes.SYSTEM)
    roles = dict(zip(model.get("roles", ()), paths, strict=False))
    for role, group in roles.items():
        for path in group:
            _record_effect(call, role, path, roles, arguments)
    shell.state = shell.state.with_files_of(call.state)
    gives = model.get("gives", "")
    return _FIXED_RESULTS.get(gives) or _result_of(shell, call, gives, arguments or [UNSET])


def _record_effect(
    call: ProgramCall, role: str, path: str, roles: dict[str, list[str]], arguments: list[Variable]
) -> None:
    """Records what a .NET method does to one path, which has this `role` in its model.

    `roles` has the paths of all its arguments, by their roles.
    """
    rest = [text.lower() for value in arguments[1:] for text in texts(value)]
    if role in ("copy", "move"):
        for destination in roles.get("destination", ()):
            transfer(call, role, [path], destination, follow=role == "copy", exact_target=True)
    elif role in ("write", "append") and "content" in roles:
        call.write(path, Stream(as_string(arguments[1], "\n")), append=role == "append")
    elif role == "open":
        if "read" not in rest:
            call.write(path)
    elif role == "remove":
        call.delete(path, recursive=bool(rest) and rest != ["false"])
    elif play := ROLES.get(role):
        play(call, path)


def _is_for_this_process(name: str, arguments: list[Variable]) -> bool:
    """Tells whether a call is `SetEnvironmentVariable` for the running process alone, and
    so does not last.
    """
    scopes = [text.lower() for value in arguments[2:] for text in texts(value)]
    return name.endswith("setenvironmentvariable") and set(scopes) <= {"process"}


def _with_native_slashes(shell: PowerShellInterpreter, text: str) -> str:
    return text.replace("/", "\\") if shell.analysis.site.paths.windows else text


def _set_process_folder(shell: PowerShellInterpreter, value: Variable) -> None:
    """Sets the folder against which .NET resolves relative paths. Several possible ones make it unknown."""
    folders, paths = texts(value), shell.analysis.site.paths
    is_sure = len(folders) == 1
    shell.process_folder = (
        paths.normalise(paths.absolute(folders[0], shell.process_folder)) if is_sure else UNKNOWN
    )


def _result_of(
    shell: PowerShellInterpreter, call: ProgramCall, kind: str, arguments: list[Variable]
) -> Variable:
    """Returns the result of a .NET member, of the `kind` that `gives` names in its model.

    A few kinds also act: they make a temporary file, or set the process's folder or an environment variable.
    """
    first, site = arguments[0], shell.analysis.site
    if kind == "full path":
        return map_texts(
            first,
            lambda text: [
                shell.spelled(site.paths.normalise(call.absolute(_with_native_slashes(shell, text))))
            ],
        )
    if kind.startswith("."):
        return property_of(shell, first, kind[1:])
    if kind == "same":
        return first
    if kind == "provider path":
        return map_texts(
            arguments[-1], lambda text: [site.paths.absolute(text, cwd) for cwd in shell.state.cwds]
        )
    if kind in ("escaped", "replaced", "formatted", "joined", "relative path"):
        return _edited_text(shell, kind, first, array(arguments[1:]))
    if kind == "combined":
        return _combined(shell, [item for value in arguments for item in value.items])
    if kind == "other extension":
        stems = tuple(
            text[: text.rfind(".")] if "." in text[-8:].lstrip("./\\") else text for text in texts(first)
        )
        return scalar(*concatenate(stems or ("",), (f".{NAME}",)))
    if kind == "content":
        return from_stream(call.take_in(_with_native_slashes(shell, as_string(first)[0])))
    if kind == "encoded":
        return scalar(UNKNOWN + SECRET) if SECRET in "".join(texts(first)) else UNKNOWN_VALUE
    if kind == "files":
        pattern = as_glob(as_string(arguments[1])[0]) if arguments[1:] else EVERY
        return several(
            shell.spelled(child(child(call.absolute(text), BELOW), pattern)) for text in texts(first)
        )
    if kind in ("temp folder", "process folder"):
        return scalar(shell.spelled(f"{site.temp}/" if kind == "temp folder" else shell.process_folder))
    if kind in ("temp file", "fresh temp folder"):
        return new_temporary(shell, folder=kind != "temp file")
    if kind == "special folder":
        return scalar(
            shell.spelled(shell.home + _SPECIAL_FOLDERS.get(as_string(first)[0].lower(), f"/{NAME}"))
        )
    if kind == "variable":
        return variables.read(shell, f"env:{as_string(first)[0]}")
    if kind == "separator":
        return scalar(shell.spelled("/"))
    if kind == "code":
        return compiled(shell, as_string(first), call.origin)
    if kind == "new folder":
        _set_process_folder(shell, first)
    elif kind == "new variable" and arguments[1:]:
        variables.write(shell, f"env:{as_string(first)[0]}", arguments[1])
    return UNKNOWN_VALUE


def _edited_text(shell: PowerShellInterpreter, kind: str, first: Variable, rest: Variable) -> Variable:
    """Returns the result of a .NET method that escapes, joins, formats or replaces text, or relates paths.

    `first` is its first argument, and `rest` has the others.
    """
    if kind == "escaped":
        return map_texts(first, lambda text: [re.sub(r"[][\\.*+?(){}|^$ #]", r"\\\g<0>", text)])
    if kind == "relative path":
        paths = shell.analysis.site.paths
        folders = [paths.slashed(folder) for folder in texts(first)]
        return map_texts(
            rest,
            lambda text: [
                BELOW if paths.is_within(paths.slashed(text), folder) else UNKNOWN for folder in folders
            ],
        )
    if kind == "joined":
        return applied(shell, "-join", array([first, rest]), scalar(""))
    return applied(shell, "-f" if kind == "formatted" else "-replace", first, rest)


def _combined(shell: PowerShellInterpreter, parts: list[tuple[str, ...]]) -> Variable:
    """Returns the possible results of `Path.Combine`, in which a part that is rooted starts afresh."""
    paths: tuple[str, ...] = parts[0] if parts else ("",)
    for part in parts[1:]:
        rooted = tuple(text for text in part if text.startswith(("/", "\\")) or text[1:2] == ":")
        others = tuple(text for text in part if text not in rooted)
        paths = rooted + (concatenate(concatenate(paths, (shell.spelled("/"),)), others) if others else ())
    return scalar(*paths)
