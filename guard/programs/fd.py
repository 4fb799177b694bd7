"""Follows `fd -x`, which runs a command on each path that it finds."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.paths import base_name, child, parent_folders
from guard.analysis.streams import UNKNOWN_TEXT
from guard.analysis.values import BELOW
from guard.programs.models import model_of
from guard.programs.options import Arguments, parse_arguments

_RUNS = ("--exec", "--exec-batch")


def run(call: ProgramCall, _: Arguments) -> None:
    """Follows the command of `fd --exec`, with any path below each searched folder as its argument."""
    args = call.args
    start = next((index for index, arg in enumerate(args) if _starts_command(arg)), None)
    model = model_of(call.analysis, "fd")
    if start is None or model is None:
        return
    end = args.index(";", start) if ";" in args[start:] else len(args)
    command = args[start].split("=", 1)[1:] + args[start + 1 : end]
    fd_arguments = parse_arguments(args[:start] + args[end + 1 :], model["kinds"], "exact")
    for folder in fd_arguments.operands[1:] + fd_arguments.values("--search-path") or ["."]:
        path = child(folder, BELOW)
        fillings = {"{}": path, "{.}": path, "{/}": base_name(path), "{/.}": base_name(path)}
        argv = command
        for placeholder, text in (fillings | {"{//}": parent_folders(path)[0]}).items():
            argv = [arg.replace(placeholder, text) for arg in argv]
        call.run([*command, path] if argv == command else argv)
    call.stdout = UNKNOWN_TEXT


def _starts_command(arg: str) -> bool:
    """Tells whether an argument of `fd` is `--exec`, `--exec-batch`, or a cluster that ends in `x` or `X`."""
    is_cluster = arg.startswith("-") and arg[1:].isalpha() and not arg.startswith("-t")
    return arg.partition("=")[0] in _RUNS or (is_cluster and arg[-1] in "xX")
