"""Follows `yq -i`, whose expression may be left out."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.state import FILE
from guard.programs.options import Arguments

_ENDINGS = (".yaml", ".yml", ".json", ".toml", ".xml", ".properties", ".csv")


def edit(call: ProgramCall, arguments: Arguments) -> None:
    """Records the files that `yq -i` rewrites.

    The yq written in Go rewrites its first file. The one in Python needs a format, and rewrites all.
    """
    files = arguments.operands
    if len(files) > 1 and not arguments.has("--expression", "--from-file") and not _is_file(call, files[0]):
        files = files[1:]
    is_pythons = arguments.has("--in-place", "-y", "-Y", "--yaml-output", "--yaml-roundtrip")
    for file in files if is_pythons else files[:1]:
        call.write(file)


def _is_file(call: ProgramCall, operand: str) -> bool:
    """Tells whether an operand of `yq` is a file and no expression, by the disk or else by its looks."""
    if any(kind == FILE for kind, _ in call.entries(operand)):
        return True
    is_expression = operand.startswith(".") and not operand.startswith(("./", "../"))
    return operand.endswith(_ENDINGS) and not is_expression and not any(mark in operand for mark in " =|(")
