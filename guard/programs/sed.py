"""Follows `sed`: its edits in place, and the commands of its scripts that write a file or run a shell."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.paths import base_name, child, parent_folders
from guard.analysis.streams import some_lines
from guard.analysis.values import ANYTHING, BELOW, NAME, as_typed, has_anything
from guard.programs.options import Arguments
from guard.programs.printing import contents

_IN_PLACE = ("-i", "-I", "--in-place")
_BETWEEN_COMMANDS = f"0123456789$,~+!IM \t\n;{{}}{NAME}{BELOW}"

# A command of sed is kept as its letter and its arguments.
SedCommand = tuple[str, list[str]]


def run(call: ProgramCall, arguments: Arguments) -> None:
    """Records the files that `sed` writes and the commands that it runs, or else works out what it prints."""
    files = list(arguments.operands)
    scripts = arguments.values("-e", "--expression")
    scripts += ["\n".join(call.read(path).texts) for path in arguments.values("-f", "--file")]
    suffix = arguments.value(*_IN_PLACE) or ""
    # BSD takes the backup's suffix as a separate argument, before the script and the file.
    operands_needed = 1 if scripts else 2
    if arguments.has(*_IN_PLACE) and not suffix and len(files) > operands_needed and _is_suffix(files[0]):
        suffix = files.pop(0)
    script = as_typed("\n".join(scripts or files[:1]))
    files = files if scripts else files[1:]
    call.analysis.spend(len(script) // 20)
    commands = _SedReader(script).commands()
    if commands is None or has_anything(script) or any(file.startswith(ANYTHING) for file in files):
        call.mark_opaque()
    for letter, values in commands or ():
        if letter in "wW":
            call.write(values[0])
        elif letter == "e" and values[0]:
            call.run_shell(values[0])
        elif letter == "e":
            call.report(changes.HIDDEN_CODE, "runs the lines that it reads")
    if arguments.has(*_IN_PLACE):
        for file in files:
            call.write(file, follow=arguments.has("--follow-symlinks"))
            if suffix:
                call.write(_backup(file, as_typed(suffix)), follow=False)
    elif call.captured and commands is not None:
        _print(call, commands, files)


def _is_suffix(text: str) -> bool:
    """Tells whether an operand looks like the suffix for a backup, such as `.bak`, `~` or the empty one."""
    return text in ("", "~") or (text.startswith(".") and text[1:].isalnum())


def _backup(file: str, suffix: str) -> str:
    """Returns the path of the backup that `sed -i` makes. A `*` in the suffix stands for the file's name."""
    if "*" not in suffix:
        return file + suffix
    name = suffix.replace("*", base_name(file))
    return name if name.startswith("/") else child(parent_folders(file)[0], name)


def _print(call: ProgramCall, commands: list[SedCommand], files: list[str]) -> None:
    """Works out what sed prints, if its script only picks lines, or edits relative paths into
    relative paths.
    """
    edits = [values for letter, values in commands if letter == "s"]
    if any(letter not in "pdqQs" for letter, _ in commands):
        return
    text = contents(call, files).shuffled()
    if not edits:
        call.stdout = text
    elif all(map(_keeps_relative, edits)) and not any(map(_may_lead_away, text.texts)):
        call.stdout = some_lines([BELOW])


def _keeps_relative(edit: list[str]) -> bool:
    """Tells whether a substitution, given as its pattern and its replacement, keeps a relative path
    relative.
    """
    pattern, replacement = edit
    if _may_lead_away(replacement) or "\\" in replacement:
        return False
    return bool(replacement) or (pattern.endswith(("/", "$")) and "/" not in pattern[:1])


def _may_lead_away(text: str) -> bool:
    """Tells whether text, used as a path, may lead out of the working folder."""
    return text.startswith("/") or ".." in text or has_anything(text)


class _SedReader:
    """Reads the commands of a sed script, from `position` on."""

    __slots__ = ("text", "position")

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def commands(self) -> list[SedCommand] | None:
        """Returns the script's commands without their addresses, or None if the script is not understood."""
        commands: list[SedCommand] = []
        while self.position < len(self.text):
            letter = self._take()
            if letter in _BETWEEN_COMMANDS or letter in ANYTHING:
                continue
            if letter in "/\\":
                self._up_to("/" if letter == "/" else self._take(), brackets=True)
            elif letter in "sy":
                commands += self._substitution(letter)
            elif letter == "#":
                self._rest_of_line()
            elif letter in "wWerR":
                commands.append((letter, [self._rest_of_line().lstrip()]))
            elif letter in "aic":
                while self._rest_of_line().endswith("\\"):
                    pass
                commands.append((letter, []))
            elif letter in ":btTv":
                while self.text[self.position : self.position + 1] not in ";\n":
                    self.position += 1
            elif letter in "=dDFgGhHlLnNpPqQxz":
                commands.append((letter, []))
            else:
                return None
        return commands

    def _substitution(self, letter: str) -> list[SedCommand]:
        """Reads the rest of an `s` or `y` command and returns it.

        The flag `e` adds a command `e` after it.
        """
        delimiter = self._take()
        commands = [(letter, [self._up_to(delimiter, brackets=letter == "s"), self._up_to(delimiter)])]
        while (flag := self.text[self.position : self.position + 1]) and flag in "gpiImMe0123456789":
            self.position += 1
            if flag == "e":
                commands.append(("e", [""]))
        return commands

    def _take(self) -> str:
        """Returns the next character, or "" at the end, and moves past it."""
        self.position += 1
        return self.text[self.position - 1 : self.position]

    def _rest_of_line(self) -> str:
        start, end = self.position, self.text.find("\n", self.position)
        self.position = len(self.text) if end < 0 else end + 1
        return self.text[start : self.position].removesuffix("\n")

    def _up_to(self, delimiter: str, *, brackets: bool = False) -> str:
        """Returns the text up to the next delimiter that is not escaped, and moves past that.

        With `brackets`, a delimiter inside `[...]` does not count.
        """
        start = self.position
        while (char := self._take()) and char != delimiter:
            if char == "\\":
                self.position += 1
            elif char == "[" and brackets:
                first = self.position + 1 if self.text.startswith("^", self.position) else self.position
                self.position = self.text.find("]", first + 1, first + 200) + 1 or self.position
        return self.text[start : self.position - 1]
