"""Decides what a program's name stands for: a model, a script that the command wrote, or something opaque."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.streams import Stream
from guard.analysis.values import ANYTHING, FETCHED, SET_UP, is_known
from guard.programs.declared import follow_model
from guard.programs.models import model_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import Call

_PROGRAM_FOLDERS = frozenset(("bin", "sbin", ".bin", "shims", "gnubin"))
_SYSTEM_FOLDERS = ("/bin/", "/sbin/", "/usr/", "/opt/homebrew/", "/opt/local/")


def run_program(call: Call) -> None:
    spelled = call.name
    if spelled.startswith(ANYTHING) and "/" not in spelled:
        _run_unknown(call)
        return
    if "/" in spelled and spelled not in call.analysis.programs:
        if call.state.files:
            from guard.programs.scripts import run_written_program

            if run_written_program(call):
                return
        folder, _, name = spelled.rpartition("/")
        if not spelled.startswith(_SYSTEM_FOLDERS):
            # A project's own `./test` is not the standard one, and `.venv/bin/pip` probably is.
            call.mark_opaque()
            is_installed = folder.rpartition("/")[2] in _PROGRAM_FOLDERS or folder.endswith("/Scripts")
            name = name if is_installed or name in call.analysis.programs else ""
        call.name = name
    model = model_of(call.analysis, call.name) if is_known(call.name) else None
    if model is None:
        run_opaque(call, spelled)
    elif call.captured or not model["only_reads"]:
        follow_model(call, model)


def run_opaque(call: Call, name: str = "") -> None:
    call.mark_opaque(name)
    if call.captured and _asks_for_set_up_code(call.args):
        call.stdout = Stream((SET_UP,))


def _asks_for_set_up_code(args: list[str]) -> bool:
    words = (
        "init",
        "env",
        "shellenv",
        "hook",
        "activate",
        "completion",
        "completions",
        "export",
        "shell-init",
    )
    return any(arg.lstrip("-").rpartition("-")[2] in words or arg in ("--bash", "--zsh") for arg in args[:2])


def _run_unknown(call: Call) -> None:
    if call.name.startswith(FETCHED):
        call.report(changes.HIDDEN_CODE, "runs a command that comes from the network", call.name)
    source, start, end = call.origin.span_of(call.name)
    spelling = source.text[start:end]
    call.analysis.opaque.setdefault(spelling[:60] if is_known(spelling) else "*", (source, start, end))
