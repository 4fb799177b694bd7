"""Follows a line of cmd.exe. Every command in it is taken to run."""

from __future__ import annotations

import re
from itertools import takewhile

from grammar.node import Token
from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.folders import destinations, may_fail
from guard.analysis.origins import FileText, Origin
from guard.analysis.paths import child
from guard.analysis.state import ShellState, join_all
from guard.analysis.values import (
    ANYTHING,
    BELOW,
    BRACKET,
    INHERITED,
    ONLY_OPAQUE,
    UNKNOWN,
    as_glob,
    has_anything,
    union,
)
from guard.programs.declared import follow_model
from guard.programs.models import model_of

_TOKEN = re.compile(r'&&|\|\||[&|()\n]|\d?(?:>>?&\d|>>?|<)|(?:"[^"\n]*"?|\^.?|[^\s&|()<>"^])+', re.DOTALL)
_SEPARATORS = frozenset(("&&", "||", "&", "|", "\n"))
_SYNONYMS = {"erase": "del", "rmdir": "rd", "mkdir": "md", "rename": "ren", "chdir": "cd"}
_HARMLESS = frozenset(
    "echo dir type cls ver vol title color pause exit goto setlocal endlocal shift path".split()
)
_PLAIN_TESTS = ("exist", "defined", "errorlevel")


def run_batch_file(call: ProgramCall, path: str) -> None:
    """Follows a batch file line by line. Jumps are not followed: every line is taken to run once."""
    folder = call.absolute(f"{path}/../")
    for text in call.scripts_in(path):
        origin, start = call.origin, 0
        with call.analysis.following(text):
            for line in text.split("\n"):
                if isinstance(text, FileText):
                    call.origin = Origin(Token((text.source, start, start + len(line)), line))
                start += len(line) + 1
                run_line(call, line.rstrip("\r").replace("%%", "%").replace("%~dp0", folder))
        call.origin = origin


def run_line(call: ProgramCall, line: str) -> None:
    """Follows each command in one line of cmd.exe, and leaves `call` in the state after the line."""
    call.analysis.spend(len(line) // 4)
    if has_anything(line):
        call.mark_opaque()
    # A whole line's variables are filled in before any of it runs.
    tokens = _TOKEN.findall(_with_variables_filled_in(call.state, line))
    shell = _LineInterpreter(call, "||" in tokens)
    words: list[str] = []
    for token in [*tokens, "\n"]:
        # The brackets of `for %f in (...)` hold a list. Any others only group commands.
        in_list = words[:1] and words[0].lower().lstrip("@") == "for" and "do" not in map(str.lower, words)
        if token in _SEPARATORS or (token == ")" and not in_list):
            shell.run(words)
            words = []
        elif token not in "()":
            words.append(token)
    call.state = shell.state


def words_of(state: ShellState, text: str) -> list[str]:
    """Returns the arguments that a program makes of text, as after PowerShell's `--%`."""
    return [
        word.replace('"', "")
        for word in re.findall(r'(?:"[^"]*"?|[^\s"])+', _with_variables_filled_in(state, text))
    ]


def _with_variables_filled_in(state: ShellState, line: str) -> str:
    """Returns a line with each `%NAME%` replaced by its value.

    One that has several values, is edited (`%NAME:a=b%`) or is delayed (`!NAME!`) becomes unknown text.
    """

    def value(match: re.Match[str]) -> str:
        name = (match[1] or "").upper()
        values = state.cwds if name == "CD" else state.variable(name).at(0)
        return values[0] if len(values) == 1 and not match[2] else INHERITED

    return re.sub(r"%([\w()]+)(:[^%\s]*)?%|!\w+!", value, line)


def _unquoted(word: str) -> str:
    """Returns a word without its double quotes, and without the carets that escape a character."""
    return re.sub(r'"([^"]*)"?|\^(.?)', lambda match: match[1] or match[2] or "", word)


class _LineInterpreter:
    """Follows the commands of one line. `tested` says that it has a `||`, and `stack` is that of `pushd`."""

    __slots__ = ("outer", "state", "tested", "stack")

    def __init__(self, outer: ProgramCall, tested: bool) -> None:
        self.outer = outer
        self.state = outer.state
        self.tested = tested
        self.stack: list[tuple[str, ...]] = []

    def run(self, words: list[str]) -> None:
        """Follows one command of the line, in each folder that the shell may be in."""
        outer = self.outer
        ended = [
            self._run_in(ProgramCall(outer.analysis, outer.origin, state, "cmd"), words)
            for state in self.state.by_folder()
        ]
        self.state = join_all(ended) or self.state

    def _run_in(self, call: ProgramCall, words: list[str]) -> ShellState:
        """Records a command's redirects, follows the rest of its words, and returns the state after it."""
        argv, pending = [], words[::-1]
        while pending:
            word = pending.pop()
            if not re.fullmatch(r"\d?(?:>>?|<)(&\d)?", word):
                argv.append(_unquoted(word))
            elif "&" not in word and pending:
                target = _unquoted(pending.pop())
                if ">" in word and target.lower() != "nul":
                    call.write(target)
        self._command(call, argv)
        return call.state

    def _command(self, call: ProgramCall, argv: list[str]) -> None:
        """Follows one command: by its model, as a builtin such as `cd`, `if` or `set`, or as a program."""
        if not argv:
            return
        call.analysis.descend()
        call.analysis.spend(4 + len(argv))
        # No blank is needed in `cd..`, `rd/s` or `echo.`.
        parts = re.fullmatch(
            r"(?i)@?(cd(?=[.\\])|echo(?=\.)|[a-z]+(?=/\w(?:/|$))|.*)(.*)", argv[0], re.DOTALL
        )
        typed, glued = parts.groups() if parts else (argv[0], "")
        name = _SYNONYMS.get(typed.lower(), typed.lower())
        args = [glued, *argv[1:]] if glued else argv[1:]
        model = model_of(call.analysis, f"cmd {name}")
        if model is not None:
            call.name, call.args = f"cmd {name}", [as_glob(arg).replace(BRACKET, "[") for arg in args]
            follow_model(call, model)
        elif name in ("cd", "pushd", "popd") or re.fullmatch(r"[a-z]:", name):
            self._change_folder(call, name, args)
        elif name in ("if", "for", "else", "call", "start"):
            if name == "start" and not _waits(args):
                call.analysis.detaches = True
            for inner in _inner_commands(name, args):
                self._command(call, inner)
        elif name == "set":
            variable, equals, value = " ".join(arg for arg in args if not arg.startswith("/")).partition("=")
            if equals:
                call.export(variable.upper(), UNKNOWN if args[0].startswith("/") else value)
        elif name.startswith(ANYTHING) and not name.startswith(ONLY_OPAQUE) and "\\" not in name:
            call.report(changes.HIDDEN_CODE, "runs text that is not in the command")
        elif name not in _HARMLESS and name != "rem" and not name.startswith(":"):
            call.run([typed, *args])
        call.analysis.depth -= 1

    def _change_folder(self, call: ProgramCall, name: str, args: list[str]) -> None:
        """Follows `cd`, `pushd`, `popd` or a drive such as `D:`.

        If it may fail, the old folder stays possible.
        """
        if name == "popd":
            call.state = call.state.with_cwds(self.stack.pop() if self.stack else call.state.cwds)
            return
        folder = name if name.endswith(":") else " ".join(arg for arg in args if arg.lower() != "/d")
        if name == "pushd":
            self.stack.append(call.state.cwds)
        places = destinations(call, folder or ".")
        # Without /d, `cd` to another drive does not go there.
        stays = name == "cd" and len(args) == 1 and places[0][:2].lower() != call.cwd[:2].lower()
        if stays or any(may_fail(call, place, tested=self.tested) for place in places):
            places.append(call.cwd)
        call.state = call.state.with_cwds(union(places))


def _waits(args: list[str]) -> bool:
    """Tells whether `start` has `/wait` before its program, and so after the window's title at most."""
    switches = takewhile(lambda arg: arg.startswith("/") or not arg or " " in arg, args)
    return "/wait" in map(str.lower, switches)


def _inner_commands(name: str, args: list[str]) -> list[list[str]]:
    """Returns the words of each command that `if`, `start`, `for`, `else` or `call` runs."""
    if name == "if":
        return [_command_after_test(args)]
    if name == "start":
        rest = [arg for arg in args if not re.fullmatch(r"(?i)/(b|wait|min|max|i)", arg)]
        has_title = len(rest) > 1 and (not rest[0] or " " in rest[0])
        return [rest[1:] if has_title else rest]
    if name == "for":
        return _commands_of_loop(args)
    return [args]


def _command_after_test(args: list[str]) -> list[str]:
    """Returns the arguments of `if` that come after its test, such as `not exist FILE` or `A equ B`."""
    lowered = [arg.lower() for arg in args]
    start = next((index for index, arg in enumerate(lowered) if arg not in ("/i", "not")), 0)
    test = "".join(lowered[start : start + 1])
    if test in _PLAIN_TESTS:
        words_in_test = 2
    elif "==" in test:
        words_in_test = 1
    else:
        words_in_test = 3
    return args[start + words_in_test :]


def _commands_of_loop(args: list[str]) -> list[list[str]]:
    """Returns the command of `for %x in (ITEMS) do COMMAND` once for each item, with that in place of `%x`.

    With `/f` the items are unknown, and with `/r` they are at any depth below a folder.
    """
    lowered = [arg.lower() for arg in args]
    if "in" not in lowered or "do" not in lowered:
        return []
    in_index, do_index = lowered.index("in"), lowered.index("do")
    items = [UNKNOWN] if "/f" in lowered[:in_index] else args[in_index + 1 : do_index]
    if "/r" in lowered[:in_index]:
        start_folder = next((arg for arg in args[: in_index - 1] if not arg.startswith("/")), ".")
        items = [child(child(start_folder, BELOW), item) for item in items]
    variable = "%(?:~[a-z]*)?" + re.escape(args[in_index - 1][-1:])
    return [[item.join(re.split(variable, arg)) for arg in args[do_index + 1 :]] for item in items]
