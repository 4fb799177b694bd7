"""Follows `xargs` and GNU `parallel`, which run commands whose arguments come from their input."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.streams import EMPTY, Stream, some_lines
from guard.analysis.values import UNKNOWN, as_typed, is_exact, is_known
from guard.programs.options import Arguments
from guard.programs.printing import contents

_PLACEHOLDERS = {
    "{}": '"$1"',
    "{.}": '"${1%.*}"',
    "{/}": '"${1##*/}"',
    "{//}": '"$(dirname "$1")"',
    "{/.}": '"${1##*/}"',
}


def xargs(call: ProgramCall, arguments: Arguments) -> None:
    """Follows each command that `xargs` builds from its input.

    If that is not known exactly, each may not run.
    """
    command = arguments.operands or ["echo"]
    text = contents(call, arguments.values("-a", "--arg-file"))
    placeholder = arguments.value("-I", "-J", "-i", "--replace") or (
        "{}" if arguments.has("-i", "--replace") else ""
    )
    items = _items(text, arguments, whole_lines=bool(placeholder))
    if placeholder:
        runs = [[arg.replace(placeholder, item) for arg in command] for item in items]
        if arguments.has("-J") and placeholder not in command:
            runs = [[*command, item] for item in items]
    else:
        runs = [command + group for group in _groups(text, items, arguments)]
    outputs = []
    for argv in runs:
        before = call.state
        outputs.append(call.run(argv, stdin=EMPTY))
        if not text.exact or len(text.texts) > 1:
            call.perhaps(before)
    if call.captured:
        call.stdout = some_lines(line for output in outputs for line in output.lines())


def parallel(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the shell code that GNU `parallel` runs for each item of its input, or of the list
    after `:::`.
    """
    words = arguments.operands
    end = next((index for index, word in enumerate(words) if word.startswith(":::")), len(words))
    code, sources = " ".join(words[:end]), words[end:]
    items = list(contents(call, arguments.values("-a", "--arg-file")).lines())
    if sources:
        items = [UNKNOWN] if "::::" in sources else [word for word in sources if not word.startswith(":::")]
    if not code:
        for item in items:
            call.run_shell(item)
        return
    filled = code.replace(arguments.value("-I") or "{}", "{}")
    for placeholder, expansion in _PLACEHOLDERS.items():
        filled = filled.replace(placeholder, expansion).replace(placeholder.replace("{", "{1"), expansion)
    for item in items:
        call.run_shell(f'{code} "$1"' if filled == code else filled, ["parallel", item])


def _items(text: Stream, arguments: Arguments, *, whole_lines: bool) -> list[str]:
    """Splits the input of `xargs` into items: at its delimiter, or else into words or into `whole_lines`."""
    lines = list(text.lines())
    if text.exact and len(text.texts) == 1 and is_exact(text.texts[0]) and len(text.texts[0]) < 10_000:
        lines = [line for line in text.texts[0].replace("\0", "\n").split("\n") if line]
    delimiter = arguments.value("-d", "--delimiter")
    if delimiter not in (None, "\\n", "\n", "\\0"):
        return [item for line in lines for item in line.split(as_typed(delimiter or ""))]
    if delimiter is not None or arguments.has("-0", "--null"):
        return lines
    return [item for line in lines for item in ([" ".join(_words(line))] if whole_lines else _words(line))]


def _words(line: str) -> list[str]:
    """Splits a line into words as `xargs` does, which respects quotes and backslashes."""
    if is_known(line) and any(quote in line for quote in "'\"\\"):
        from shlex import split

        try:
            return split(line)
        except ValueError:
            return [UNKNOWN]
    return line.split()


def _groups(text: Stream, items: list[str], arguments: Arguments) -> list[list[str]]:
    """Returns the items that `xargs` gives to each run of its command.

    Where their order is not known, each item gets its turn at the end, since the last may be a destination.
    """
    size = arguments.value("-n", "--max-args") or ""
    if not items:
        return [[]]
    if not text.exact or len(text.texts) > 1 or arguments.has("-L", "-l", "--max-lines"):
        if len(items) > 8 or size == "1":
            return [[item] for item in items]
        return [[*(other for other in items if other != item), item] for item in items]
    step = int(size) if size.isascii() and size.isdigit() and len(size) < 9 and int(size) else len(items)
    return [items[start : start + step] for start in range(0, len(items), step)]
