"""Follows the command lines of PowerShell and cmd.exe, and the file tools of Windows."""

from __future__ import annotations

from base64 import b64decode

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.paths import child, parent_folders
from guard.analysis.values import (
    BELOW,
    EVERY,
    EVERYTHING_BELOW,
    STAR,
    UNKNOWN,
    as_typed,
    is_known,
    without_marks,
)
from guard.powershell.shells import run_child_powershell, run_script_file
from guard.programs.options import Arguments
from guard.programs.transfers import transfer

# Any prefix of a name will do, and the first that fits is meant.
_POWERSHELL_OPTIONS = {
    "command": "command",
    "commandwithargs": "command",
    "cwa": "command",
    "file": "file",
    "encodedcommand": "encoded",
    "ec": "encoded",
    "interactive": "",
    "sta": "",
    "windowstyle": "value",
    "workingdirectory": "folder",
    "wd": "folder",
} | dict.fromkeys(
    "executionpolicy ep outputformat of inputformat if version configurationname settingsfile "
    "psconsolefile".split(),
    "value",
)


def powershell(call: ProgramCall, _: Arguments) -> None:
    """Follows a call of PowerShell into its command, its encoded command, its script file or its input."""
    args = [as_typed(arg) for arg in call.args]
    kind = "command" if call.name == "powershell" else "file"
    while args and len(args[0]) > 1 and args[0][0] in "-/" and args[0].lstrip("-/").isalpha():
        typed = args.pop(0).lstrip("-/").lower()
        meaning = next((role for name, role in _POWERSHELL_OPTIONS.items() if name.startswith(typed)), "")
        if meaning in ("command", "file", "encoded"):
            kind = meaning
            break
        if meaning == "folder" and args:
            call.enter(args[0])
        if meaning:
            # The option has a value, which is skipped.
            del args[:1]
    if not args or args[0] == "-":
        if call.args[-1:] not in (["-v"], ["-Version"], ["-version"]):
            run_script_file(call, "-", [])
    elif kind == "file":
        run_script_file(call, args[0], args[1:])
    else:
        run_child_powershell(call, _decoded(args[0]) if kind == "encoded" else " ".join(args))


def _decoded(text: str) -> str:
    """Returns the code in PowerShell's `-EncodedCommand`, or the mark for unknown text if it cannot
    be read.
    """
    try:
        return without_marks(b64decode(text).decode("utf-16-le")) if is_known(text) else UNKNOWN
    except ValueError:
        return UNKNOWN


def cmd(call: ProgramCall, _: Arguments) -> None:
    """Follows a call of cmd.exe into the line after `/c`, `/k` or `/r`, or else into its input."""
    from guard.cmd.interpreter import run_batch_file, run_line

    switches = [arg.lower().replace("//", "/")[:2] for arg in call.args]
    start = next((index for index, switch in enumerate(switches) if switch in ("/c", "/k", "/r")), None)
    if start is None:
        run_batch_file(call, "-")
        return
    first, *rest = [arg for arg in (call.args[start].lstrip("/")[1:], *call.args[start + 1 :]) if arg] or [""]
    # The caller quotes each argument with a blank in it, and cmd.exe drops the quotes around the first.
    is_program = first.lower().endswith((".exe", ".cmd", ".bat")) and first[1:2] == ":"
    words = [f'"{arg}"' if " " in arg and '"' not in arg else arg for arg in (first, *rest)]
    run_line(call, as_typed(" ".join([words[0] if is_program else first, *words[1:]])))


def delete_below(call: ProgramCall, arguments: Arguments) -> None:
    """Records what `del /s` deletes: all that is in a folder, or the files of a name in every folder
    below.
    """
    for operand in arguments.operands if arguments.has("/s") else ():
        folder, _, name = call.analysis.site.paths.slashed(operand).rpartition("/")
        if call.is_folder(operand):
            call.delete(operand + EVERYTHING_BELOW)
        else:
            call.delete(
                child(child(folder or ".", BELOW), EVERY if name in (STAR, f"{STAR}.{STAR}") else name)
            )


def copy(call: ProgramCall, arguments: Arguments) -> None:
    """Records what Windows's `copy`, `xcopy`, `move`, `ren` or `mklink` writes."""
    name = call.name.rpartition(" ")[2]
    operands = [call.analysis.site.paths.slashed(operand) for operand in arguments.operands if operand != "+"]
    sources, destination = (operands[:-1], operands[-1]) if len(operands) > 1 else (operands, ".")
    if name == "mklink" and sources:
        kind = "symlink" if not arguments.has("/h", "/j") else "link"
        transfer(call, kind, [destination], sources[0], exact_target=True)
    elif name == "ren" and sources:
        transfer(
            call, "move", sources[:1], child(parent_folders(sources[0])[0], destination), exact_target=True
        )
    elif name == "xcopy":
        call.write_tree(destination)
    else:
        transfer(call, "move" if name == "move" else "copy", sources, destination, follow=name != "move")


def robocopy(call: ProgramCall, arguments: Arguments) -> None:
    """Records the tree that `robocopy` writes, and what it deletes when it mirrors or moves."""
    if len(arguments.operands) < 2 or arguments.has("/l"):
        return
    source, destination, *patterns = arguments.operands
    below = f"/{BELOW}" if patterns else EVERYTHING_BELOW
    call.write_tree(destination)
    if arguments.has("/mir", "/purge"):
        call.delete(destination + below)
    if arguments.has("/mov", "/move"):
        call.delete(source + below, moved=True)


def expand(call: ProgramCall, arguments: Arguments) -> None:
    """Records where Windows's `expand` unpacks to. Elsewhere, the program of that name only prints."""
    if call.analysis.site.paths.windows and len(arguments.operands) > 1:
        call.write_tree(arguments.operands[-1])


def attrib(call: ProgramCall, arguments: Arguments) -> None:
    """Records the files whose attributes `attrib` changes, if it is given any to set or to clear."""
    paths = [operand for operand in arguments.operands if not operand.startswith(("+", "-"))]
    for path in (paths or [STAR]) if len(paths) < len(arguments.operands) else ():
        call.change(changes.ATTRIBUTES, path, recursive=arguments.has("/s"))
