"""Follows shells that are run as programs, and scripts that are started by their path."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.streams import INHERITED_TEXT, Stream
from guard.bash.shells import run_child_shell
from guard.programs.options import Arguments

# For a file with no `#!` line, as `uv run` or Windows starts it.
_INTERPRETERS = {"py": "python", "js": "node", "mjs": "node", "cjs": "node", "ts": "node", "ps1": "pwsh"}


def shell(call: ProgramCall, _: Arguments) -> None:
    """Follows a call of `sh`, `bash` or `zsh` into the code of `-c`, a script, or its input.

    With `-n` it only checks the syntax, and nothing is recorded.
    """
    args, letters = list(call.args), ""
    while args and args[0].startswith(("-", "+")):
        option = args.pop(0)
        if option in ("-", "--"):
            break
        if option in ("--rcfile", "--init-file", "--emulate") or (option[:2] != "--" and option[-1] in "oO"):
            letters += {"errexit": "e", "noexec": "n"}.get(args.pop(0), "") if args else ""
        if option[0] == "-" and option[1] != "-":
            letters += option[1:]
    if "n" in letters:
        return
    options = frozenset(["errexit"] if "e" in letters else [])
    if call.name == "zsh":
        from guard.bash.zsh.options import options_at_start

        options = options_at_start(call)
    if "c" in letters:
        if args:
            call.stdout = run_child_shell(call, args[0], args[1:] or [call.name], call.stdin, options)
    elif args and "s" not in letters:
        _run_script(call, args[0], args, call.stdin, options)
    else:
        _run_script(call, "-", [call.name, *args], INHERITED_TEXT, options)


def run_script_by_path(call: ProgramCall) -> bool:
    """Follows the script that the call names by its path, and tells whether there was one to read.

    Its first line, or else its extension, chooses the interpreter.
    """
    path, on_disk = call.name, call.script_on_disk(call.name)
    texts: tuple[str, ...] = ()
    if call.is_script(path):
        texts = call.read(path).texts
    elif on_disk is not None:
        texts = (on_disk,)
    if not texts:
        return False
    if path.lower().endswith((".bat", ".cmd")):
        from guard.cmd.interpreter import run_batch_file

        run_batch_file(call, path)
        return True
    for interpreter in sorted({_interpreter_of(path, text) for text in texts}):
        # A first line may name the script itself, or another that names it.
        with call.analysis.following("" if call.is_script(path) else on_disk or ""):
            call.stdout = call.run([*interpreter.split(), path, *call.args])
    return True


def _interpreter_of(path: str, text: str) -> str:
    """Returns the command that runs a script: that of its `#!` line, or else the one for its extension."""
    if not text.startswith("#!"):
        return _INTERPRETERS.get(path.rpartition(".")[2], "sh")
    line = text[2:].partition("\n")[0].strip()
    return "python" if "uv run" in line or "pipx run" in line else line or "sh"


def _run_script(
    call: ProgramCall, path: str, args: list[str], stdin: Stream, options: frozenset[str]
) -> None:
    """Follows each text that a script may have in a new shell.

    If there is only one, its output is the call's.
    """
    outputs = [run_child_shell(call, code, args, stdin, options) for code in call.scripts_in(path)]
    if len(outputs) == 1:
        call.stdout = outputs[0]
