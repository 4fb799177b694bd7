"""Shells as programs, and scripts that the command itself has written."""

from __future__ import annotations

from guard.analysis.streams import INHERITED_TEXT, Stream
from guard.bash.shells import run_child_shell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import Call
    from guard.programs.options import Arguments


def shell(call: Call, _: Arguments) -> None:
    args, letters = list(call.args), ""
    while args and args[0].startswith(("-", "+")):
        option = args.pop(0)
        if option in ("-", "--"):
            break
        if option in ("--rcfile", "--init-file") or (option[:2] != "--" and option[-1] in "oO"):
            letters += {"errexit": "e", "noexec": "n"}.get(args.pop(0), "") if args else ""
        if option[0] == "-" and option[1] != "-":
            letters += option[1:]
    if "n" in letters:
        return
    if "c" in letters:
        if args:
            call.stdout = run_child_shell(call, args[0], args[1:] or [call.name], call.stdin, letters)
    elif args and "s" not in letters:
        _run_script(call, args[0], args, call.stdin, letters)
    else:
        _run_script(call, "-", [call.name, *args], INHERITED_TEXT, letters)


def run_written_program(call: Call) -> bool:
    """Runs a file by its path, if the command has written it."""
    path = call.name
    if not call.is_script(path):
        return False
    if path.lower().endswith((".bat", ".cmd")):
        from guard.cmd.interpreter import run_batch_file

        run_batch_file(call, path)
        return True
    first_lines = {text.partition("\n")[0] for text in call.read(path).texts}
    for interpreter in sorted({line[2:].strip() if line.startswith("#!") else "sh" for line in first_lines}):
        call.stdout = call.run([*interpreter.split(), path, *call.args])
    return True


def _run_script(call: Call, path: str, args: list[str], stdin: Stream, letters: str) -> None:
    outputs = [run_child_shell(call, code, args, stdin, letters) for code in call.scripts_in(path)]
    if len(outputs) == 1:
        call.stdout = outputs[0]
