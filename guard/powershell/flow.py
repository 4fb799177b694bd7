"""Follows the cmdlets that run code, start programs, or set variables."""

from __future__ import annotations

from guard.analysis.state import ShellState, join_all
from guard.analysis.values import OBJECT, UNKNOWN
from guard.analysis.variables import EMPTY_LIST, UNSET, Variable, scalar
from guard.powershell import variables
from guard.powershell.binding import Argument, Bound
from guard.powershell.blocks import blocks_in, invoke, run_blocks_of, run_for_each
from guard.powershell.cmdlets import filtered
from guard.powershell.members import call_method, property_of
from guard.powershell.objects import UNKNOWN_VALUE, array, as_string, either, several, texts
from guard.powershell.providers import provider_path
from guard.powershell.shells import parse_code

_REMOTE = ("computername", "session", "hostname", "connectionuri", "vmname", "containerid")


def for_each(bound: Bound) -> Variable:
    """Follows `ForEach-Object`, which runs blocks for each item of its input, or reads or calls a member."""
    shell, values = bound.shell, bound.values
    items = values.get("inputobject", scalar(""))
    main = array(
        [values.get(name, EMPTY_LIST) for name in ("process", "parallel", "membername")] + bound.rest
    )
    blocks = blocks_in(shell, main)
    if not blocks:
        name = as_string(scalar(*main.at(0)))[0].lower()
        arguments = bound.rest + [scalar(*item) for item in values.get("argumentlist", EMPTY_LIST).items]
        if arguments or name in ("delete", "kill", "trim", "tostring", "tolower", "toupper", UNKNOWN):
            return call_method(shell, items, name, arguments, [])
        return property_of(shell, items, name)
    first, last = (blocks_in(shell, values.get(name, EMPTY_LIST)) for name in ("begin", "end"))
    if len(blocks) > 1 and not first:
        first, blocks = blocks[:1], blocks[1:]
    outputs = [invoke(shell, block, [], new_scope=False) for block in first]
    outputs.append(run_for_each(shell, blocks, items))
    return array(outputs + [invoke(shell, block, [], new_scope=False) for block in last])


def select(bound: Bound) -> Variable:
    """Follows `Select-Object`, which gives some items of its input, or with
    `-ExpandProperty` their property.
    """
    items = bound.values.get("inputobject", EMPTY_LIST)
    if "expandproperty" in bound.values:
        items = property_of(bound.shell, items, bound.word("expandproperty") or UNKNOWN)
    is_one = "1" in (bound.word("first"), bound.word("last"))
    return scalar(*texts(filtered(items))) if is_one and items.items else filtered(items)


def group(bound: Bound) -> Variable:
    """Follows `Group-Object`, which gives records whose `Group` has some items of its input."""
    fields = {"group": filtered(bound.piped or EMPTY_LIST), "name": UNKNOWN_VALUE}
    return several([bound.shell.heap.record(fields)])


def invoke_expression(bound: Bound) -> Variable:
    """Follows `Invoke-Expression`, which runs text as code in the current scope, and returns the output."""
    shell, start = bound.shell, bound.shell.state
    outputs: list[Variable] = []

    def run(code: str) -> ShellState | None:
        script = parse_code(shell.analysis, code, bound.origin().span_of(code), "Invoke-Expression")
        return shell.attempt(start, lambda: outputs.append(invoke(shell, script, [], new_scope=False)))

    shell.go_on(*map(run, as_string(bound.values.get("command", UNSET), "\n")))
    return either(outputs)


def invoke_block(bound: Bound) -> Variable:
    """Follows `Invoke-Command`, `Measure-Command` and the cmdlets that start a job, which run a block.

    A job's variables and location are its own. A block for another computer is followed as that one's.
    """
    shell, start = bound.shell, bound.shell.state
    arguments = [scalar(*item) for item in bound.values.get("argumentlist", EMPTY_LIST).items]
    code = bound.values.get("scriptblock") or bound.values.get("expression") or UNSET
    if "filepath" in bound.values or any(name in bound.values for name in _REMOTE):
        from guard.powershell.losses import run_elsewhere

        shell.mark_opaque(bound.model["name"])
        hosts = [host for name in _REMOTE if name != "session" for host in bound.texts(name)]
        run_elsewhere(shell, hosts, code, arguments)
        return UNKNOWN_VALUE
    _enter_working_directory(bound)
    if not bound.model["name"].endswith("Job"):
        return run_blocks_of(shell, code, arguments)
    exits = len(shell.exits)
    ended = shell.attempt(shell.state, lambda: run_blocks_of(shell, code, arguments))
    shell.state = start.with_files_of(join_all([ended, *shell.exits[exits:]]) or start)
    return UNKNOWN_VALUE


def start_process(bound: Bound) -> Variable:
    """Follows `Start-Process`, which runs a program, perhaps in another folder."""
    from guard.cmd.interpreter import words_of
    from guard.powershell.natives import run_native

    shell, cwds = bound.shell, bound.shell.state.cwds
    _enter_working_directory(bound)
    # The list is joined with blanks, and the program splits that line again.
    for line in as_string(bound.values.get("argumentlist", UNSET)):
        node = bound.nodes.get("argumentlist", bound.node)
        arguments = [Argument(node, "", scalar(word)) for word in words_of(shell.state, line)]
        for program in bound.texts("filepath"):
            run_native(shell, bound.node, program, arguments, None, False)
    shell.state = shell.state.with_cwds(cwds)
    return scalar(OBJECT) if "passthru" in bound.values else EMPTY_LIST


def new_object(bound: Bound) -> Variable:
    """Follows `New-Object` as a call of the type's constructor. With `-Property`, it gives that table."""
    from guard.powershell.dotnet import call_static

    if "property" in bound.values:
        return bound.values["property"]
    given = bound.values.get("argumentlist", EMPTY_LIST)
    arguments = [scalar(*item) for item in given.items]
    kind = "".join((bound.texts("typename") + bound.texts("comobject"))[:1])
    return call_static(bound.shell, kind, "new", arguments, [bound.nodes.get("argumentlist", bound.node)])


def set_variable(bound: Bound) -> Variable:
    """Follows `Set-Variable` and its kin, as an assignment to each variable that `-Name` gives."""
    for name in bound.texts("name"):
        value = bound.values.get("value", UNSET)
        # `-Force` overrides read-only, as plain assignment cannot.
        if name.lower() == "home" and bound.may_be_on("force") and len(texts(value)) == 1:
            bound.shell.state = bound.shell.state.with_variable("$home", value)
        variables.write(bound.shell, name, value, local="scope" not in bound.values)
    return EMPTY_LIST


def set_alias(bound: Bound) -> Variable:
    """Follows `Set-Alias`, by keeping the alias's target in a variable that no script can name."""
    state = bound.shell.state
    bound.shell.state = state.with_variable(f"$alias {bound.word('name')}", bound.values.get("value", UNSET))
    return EMPTY_LIST


def _enter_working_directory(bound: Bound) -> None:
    """Moves the shell to the folder that `-WorkingDirectory` names, if it is given."""
    from guard.analysis.folders import destinations

    shell = bound.shell
    folders = [provider_path(shell, text) for text in bound.texts("workingdirectory") if text]
    places: list[str] = []
    for call in shell.calls_at(None, ""):
        for folder in folders:
            places += destinations(call, folder)
    shell.state = shell.state.with_cwds(tuple(places) or shell.state.cwds)
