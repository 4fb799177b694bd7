"""Reads and assigns PowerShell's variables.

In the shared state their names are in small letters after a `$`. Those of the environment have no `$`, so a
child process in any language finds them.
"""

from __future__ import annotations

from guard.analysis import tables
from guard.analysis.values import INHERITED, NAME, NEVER_SET
from guard.analysis.variables import EXPORTED, UNSET, Variable, scalar
from guard.powershell.objects import FALSE, SOME_NAME, SOME_OBJECT, TRUE, as_string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.powershell.interpreter import PowerShellInterpreter

_CONSTANTS = {"null": UNSET, "true": TRUE, "false": FALSE, "pid": SOME_NAME, "?": SOME_NAME}
_CONSTANTS |= dict.fromkeys(
    "psedition psculture psuiculture shellid iswindows islinux ismacos".split(), SOME_NAME
)
_CONSTANTS |= dict.fromkeys("host error executioncontext psversiontable psstyle".split(), SOME_OBJECT)
_READ_ONLY = frozenset((*_CONSTANTS, "home", "pshome"))
_OUTER_SCOPES = ("global", "script")
_INHERITED, _NEVER_SET = scalar(INHERITED), scalar(NEVER_SET)


def read(shell: PowerShellInterpreter, spelled: str) -> Variable:
    """Returns the value of a variable, whose name may have a scope, as in `env:PATH`.

    PowerShell's own variables are filled in. One that nothing has set is unknown text.
    """
    scope, name = _scope_and_name(spelled)
    paths, state = shell.analysis.site.paths, shell.state
    unset = _NEVER_SET if shell.analysis.in_file else _INHERITED
    if scope == "env":
        stored = tables.get(state.variables, _environment_name(shell, spelled))
        return Variable(stored.items, stored.ordered) if stored and EXPORTED in stored.flags else unset
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    stored = tables.get(state.variables, "$_" if name == "psitem" else f"${name}")
    if name == "pwd":
        return scalar(*map(shell.spelled, state.cwds))
    if stored is not None:
        return stored
    if name == "profile":
        folder = "Documents/PowerShell" if paths.windows else ".config/powershell"
        return scalar(shell.spelled(f"{shell.home}/{folder}/Microsoft.PowerShell_profile.ps1"))
    if name == "home":
        return scalar(shell.spelled(shell.home))
    return scalar(NAME) if name == "lastexitcode" else unset


def write(shell: PowerShellInterpreter, spelled: str, value: Variable, *, local: bool = True) -> None:
    """Assigns a variable, whose name may have a scope, as in `env:PATH`.

    If it is `local`, the old value is noted, to be put back when the current scope ends.
    """
    scope, name = _scope_and_name(spelled)
    if scope == "env":
        variable = Variable((as_string(value),), True, EXPORTED)
        shell.state = shell.state.with_variable(_environment_name(shell, spelled), variable)
    elif len(scope) == 1:
        # A scope of one letter is a drive: `${C:\file} = text` writes that file.
        for call in shell.calls_at(None, "the assignment"):
            call.write(spelled)
    elif name not in _READ_ONLY:
        # Assigning to a read-only variable is an error that the script survives, with the old value in place.
        if local and shell.frames and scope not in _OUTER_SCOPES:
            shell.frames[-1].setdefault(f"${name}", read(shell, name))
        shell.state = shell.state.with_variable(f"${name}", value)


def _scope_and_name(spelled: str) -> tuple[str, str]:
    scope, _, name = spelled.lower().rpartition(":")
    return scope, name


def _environment_name(shell: PowerShellInterpreter, spelled: str) -> str:
    """Returns the name under which the state has `env:name`. On Windows, that is in capitals."""
    name = spelled.partition(":")[2]
    return name.upper() if shell.analysis.site.paths.windows else name
