"""Follows the cmdlets that can change or destroy data which is no file of this machine."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.machines import Machine
from guard.analysis.origins import Origin
from guard.analysis.values import UNKNOWN
from guard.analysis.variables import Variable
from guard.powershell.blocks import run_blocks_of
from guard.powershell.objects import UNKNOWN_VALUE, texts
from guard.programs.outward import note_requests, only_asks
from guard.programs.releases.publishing import Upload, record_upload
from guard.programs.targets import is_loopback, without_login, without_secrets
from guard.stores.session import ClientSession

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.node import Node
    from guard.powershell.binding import Argument, Bound
    from guard.powershell.interpreter import PowerShellInterpreter


def send_request(bound: Bound) -> None:
    """Notes a request whose method writes."""
    addresses = list(bound.texts("uri"))
    if not any(only_asks(address, list(bound.texts("body"))) for address in addresses):
        for call in bound.shell.calls_at(bound.origin(), bound.model["name"]):
            note_requests(call, addresses, list(bound.texts("body")))


def send_delete(bound: Bound) -> None:
    """Records a DELETE request as a loss, unless it goes to the user's own machine."""
    machine = bound.shell.analysis.machine
    for call in bound.shell.calls_at(bound.origin(), bound.model["name"]):
        for address in bound.texts("uri") or (UNKNOWN,):
            if machine or not is_loopback(address):
                call.destroy("sends a DELETE", without_secrets(address), "Fetch and keep the resource first.")


def send_sql(bound: Bound) -> Variable:
    """Follows `Invoke-Sqlcmd`: records what its query, or its input file, does to the database."""
    server = "/".join(map(without_secrets, bound.texts("serverinstance") + bound.texts("connectionstring")))
    for call in bound.shell.calls_at(bound.origin(), bound.model["name"]):
        session = ClientSession(
            call, "tsql", server, "/".join(bound.texts("database")), "Run BACKUP DATABASE first."
        )
        for text in bound.texts("query"):
            session.run(text)
        for path in bound.texts("inputfile"):
            session.run_file(path)
    return UNKNOWN_VALUE


def remove_from_cloud(shell: PowerShellInterpreter, node: Node, name: str, arguments: list[Argument]) -> None:
    """Records that a `Remove-` cmdlet of Azure's or Amazon's modules deletes a resource, unless `-WhatIf`.

    The resource is named by the parameters that end in "name", "id" or "identifier".
    """
    if any(argument.name.lower() == "whatif" for argument in arguments):
        return
    names: list[str] = []
    parameter = "name"
    for argument in arguments:
        parameter = argument.name.lower() or parameter
        if argument.value is not None and parameter.endswith(("name", "id", "identifier")):
            names += map(without_secrets, texts(argument.value))
    for call in shell.calls_at(Origin(node), name):
        call.destroy("deletes a cloud resource", "/".join(names), "Preview it first with -WhatIf.")
        call.reach(changes.SERVICE, "/".join(names))


def run_elsewhere(
    shell: PowerShellInterpreter, hosts: list[str], code: Variable, arguments: list[Variable]
) -> None:
    """Follows a block as it runs on other computers, and notes if it changes them. The local state stays."""
    host = ",".join(map(without_secrets, hosts)) or UNKNOWN
    start, exits = shell.state, len(shell.exits)
    with Machine(shell.analysis, host, is_server=True, keeps_paths=True) as machine:
        shell.attempt(start, lambda: run_blocks_of(shell, code, arguments))
    del shell.exits[exits:]
    shell.state = start
    if machine.is_changed:
        for call in shell.calls_at(None, "Invoke-Command"):
            call.reach(changes.SERVICE, without_login(host))


def publish_module(bound: Bound) -> Variable:
    """Follows `Publish-Module` and its kin: records an upload to each repository."""
    package = "".join(bound.texts("name")[:1])
    for call in bound.shell.calls_at(bound.origin(), bound.model["name"]):
        for repository in bound.texts("repository") or ("",):
            call.reach(changes.SERVICE, without_login(repository))
            record_upload(call, "PSGallery", Upload(package, repository), "Check it first with -WhatIf.")
    return UNKNOWN_VALUE
