"""Follows a cmdlet as its model says."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.values import BELOW, EVERY, EVERYTHING_BELOW, FETCHED, LISTED, STAR, UNKNOWN
from guard.analysis.variables import EMPTY_LIST, Variable, scalar
from guard.lookup import function_in
from guard.powershell import variables
from guard.powershell.binding import Bound
from guard.powershell.blocks import run_blocks_in
from guard.powershell.objects import SOME_NAME, UNKNOWN_VALUE, array, as_stream, several, texts
from guard.powershell.providers import file_paths, provider_path
from guard.programs.roles import ROLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from guard.analysis.call import ProgramCall

_FIXED_OUTPUTS = {"nothing": EMPTY_LIST, "name": SOME_NAME, "fetched": scalar(FETCHED)}


def run_cmdlet(bound: Bound) -> Variable:
    """Records what a cmdlet does, by the roles and the handler of its model, and returns its output.

    Under `-WhatIf` it does nothing. One that may act is opaque if it gets a parameter that is not known.
    """
    shell, model = bound.shell, bound.model
    bound.wanted = bound.wanted or "outvariable" in bound.values
    if not model.get("takes_code"):
        # A block in place of a value is run for each item of the input, as in `-NewName { "$_.old" }`.
        items = bound.piped or several([UNKNOWN])
        for name, value in list(bound.values.items()):
            if value is not bound.piped:
                bound.values[name] = run_blocks_in(shell, value, items) or value
        for value in bound.rest:
            run_blocks_in(shell, value, items)
    may_act = (model["roles"] or "handler" in model) and not model.get("only_reads")
    if model.get("opaque") or (bound.unknown_parameters and model["parameters"] and may_act):
        shell.mark_opaque(model["name"])
    if _only_pretends(bound):
        return EMPTY_LIST
    if bound.may_be_on("asjob") or (model.get("detaches") and bound.word("wait") != "true"):
        shell.analysis.detaches = True
    if model.get("system") and bound.word("scope") != "process":
        for call in shell.calls_at(bound.origin(), model["name"]):
            call.report(changes.SYSTEM, model["system"])
            call.reach(changes.SYSTEM)
    if model["roles"]:
        _record_effects_on_paths(bound)
    if "handler" in model:
        output: Variable = function_in("guard.powershell", model["handler"])(bound)
    else:
        output = _output(bound, model.get("output", ""))
    for name in bound.texts("outvariable") + bound.texts("pipelinevariable"):
        variables.write(shell, name, output)
    return output


def web_request(bound: Bound) -> Variable:
    """Follows `Invoke-WebRequest` and its kin: records what a request changes or leaks.

    Gives fetched text.
    """
    method = bound.word("method") or bound.word("custommethod")
    if method not in ("", "default", "get", "head", "options", "trace"):
        from guard.powershell.losses import send_request

        send_request(bound)
        function_in("guard.powershell", "leaks.send_body")(bound)
    if bound.shell.analysis.secrets_read:
        function_in("guard.powershell", "leaks.send_envelope")(bound)
    if "delete" in (bound.word("method"), bound.word("custommethod")):
        from guard.powershell.losses import send_delete

        send_delete(bound)
    return _FIXED_OUTPUTS["fetched"]


def where(bound: Bound) -> Variable:
    """Follows `Where-Object`, which gives some of its input. Only a filter on processes is looked into."""
    given = _output(bound, "some input")
    if any(LISTED in text for text in texts(given)):
        from guard.powershell import processes

        return processes.where(bound, given)
    return given


def calls_with_paths(bound: Bound, *parameters: str) -> Iterator[tuple[ProgramCall, list[list[str]]]]:
    """Yields a call for each working folder, with a list of the files that each of `parameters` names.

    The caller means to change those files.
    """
    shell = bound.shell
    for call in shell.calls_at(None, bound.model["name"]):
        call.origin = bound.origin(
            {name: [provider_path(shell, text) for text in bound.texts(name)] for name in parameters}
        )
        paths = {
            name: file_paths(
                shell,
                call,
                bound.texts(name),
                wildcards=name in ("path", "filepath") and "literalpath" not in bound.values,
                hidden=bound.may_be_on("force") and "exclude" not in bound.values,
            )
            for name in parameters
        }
        call.origin = bound.origin(paths)
        if (
            bound.model.get("obeys_whatif")
            and not any(map(bound.texts, parameters))
            and "name" not in bound.values
        ):
            # The path must come from somewhere that is not followed, such as a default or a shared object.
            call.mark_opaque()
        yield call, list(paths.values())


def filtered(value: Variable) -> Variable:
    """Returns any number of a value's items. A glob among them no longer stands for all in its folder."""
    return several(
        text.replace("\\", "/").replace(EVERYTHING_BELOW, f"/{BELOW}").replace(EVERY, STAR)
        if EVERY in text
        else text
        for text in texts(value)
    )


def _only_pretends(bound: Bound) -> bool:
    """Tells whether `-WhatIf` or `$WhatIfPreference` is known to keep a cmdlet from acting."""
    if "whatif" in bound.values:
        return bound.word("whatif") == "true"
    preference = texts(variables.read(bound.shell, "whatifpreference"))
    return preference == ("True",) and bool(bound.model.get("obeys_whatif"))


def _record_effects_on_paths(bound: Bound) -> None:
    """Records what a cmdlet does to the files in each parameter to which its model gives a role."""
    roles: dict[str, str] = bound.model["roles"]
    content = bound.values.get("value") or bound.values.get("inputobject") or UNKNOWN_VALUE
    if bound.model.get("default") and not any(name in bound.values for name in roles):
        bound.values[next(iter(roles))] = scalar(bound.model["default"])
    for call, groups in calls_with_paths(bound, *roles):
        for role, paths in zip(roles.values(), groups, strict=True):
            for path in paths:
                if role in ("content", "more content"):
                    call.write(
                        path, as_stream(content), append=role != "content" or bound.may_be_on("append")
                    )
                elif play := ROLES[role]:
                    play(call, path)


def _output(bound: Bound, kind: str) -> Variable:
    """Returns a cmdlet's output of the `kind` that its model names, such as "input" or "nothing"."""
    given = bound.values.get("inputobject") or bound.piped or EMPTY_LIST
    if kind == "input":
        return array([given, *bound.rest])
    if kind == "some input":
        return filtered(given)
    return _FIXED_OUTPUTS.get(kind, UNKNOWN_VALUE)
