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
_SAME = {"erase": "del", "rmdir": "rd", "mkdir": "md", "rename": "ren", "chdir": "cd"}
_HARMLESS = frozenset(
    "echo dir type cls ver vol title color pause exit goto setlocal endlocal shift path".split()
)
_PLAIN_TESTS = ("exist", "defined", "errorlevel")


def run_batch_file(call: ProgramCall, path: str) -> None:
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
    """Leaves `call` in the state after the line."""
    call.analysis.spend(len(line) // 4)
    if has_anything(line):
        call.mark_opaque()
    # A whole line's variables are filled in before any of it runs.
    tokens = _TOKEN.findall(_filled_in(call.state, line))
    shell = _Line(call, "||" in tokens)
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
    """The arguments that a program makes of text, as after PowerShell's `--%`."""
    return [word.replace('"', "") for word in re.findall(r'(?:"[^"]*"?|[^\s"])+', _filled_in(state, text))]


def _filled_in(state: ShellState, line: str) -> str:
    def value(match: re.Match[str]) -> str:
        name = (match[1] or "").upper()
        values = state.cwds if name == "CD" else state.variable(name).at(0)
        return values[0] if len(values) == 1 and not match[2] else INHERITED

    return re.sub(r"%([\w()]+)(:[^%\s]*)?%|!\w+!", value, line)


def _unquoted(word: str) -> str:
    return re.sub(r'"([^"]*)"?|\^(.?)', lambda match: match[1] or match[2] or "", word)


class _Line:
    __slots__ = ("outer", "state", "tested", "stack")

    def __init__(self, outer: ProgramCall, tested: bool) -> None:
        self.outer = outer
        self.state = outer.state
        self.tested = tested
        self.stack: list[tuple[str, ...]] = []

    def run(self, words: list[str]) -> None:
        outer = self.outer
        ended = [
            self._run_in(ProgramCall(outer.analysis, outer.origin, state, "cmd"), words)
            for state in self.state.by_folder()
        ]
        self.state = join_all(ended) or self.state

    def _run_in(self, call: ProgramCall, words: list[str]) -> ShellState:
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
        if not argv:
            return
        call.analysis.descend()
        call.analysis.spend(4 + len(argv))
        # No blank is needed in `cd..`, `rd/s` or `echo.`.
        parts = re.fullmatch(
            r"(?i)@?(cd(?=[.\\])|echo(?=\.)|[a-z]+(?=/\w(?:/|$))|.*)(.*)", argv[0], re.DOTALL
        )
        typed, glued = parts.groups() if parts else (argv[0], "")
        name, args = _SAME.get(typed.lower(), typed.lower()), [glued] * bool(glued) + argv[1:]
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
        if name == "popd":
            call.state = call.state.with_cwds(self.stack.pop() if self.stack else call.state.cwds)
            return
        folder = name if name.endswith(":") else " ".join(arg for arg in args if arg.lower() != "/d")
        self.stack += [call.state.cwds] * (name == "pushd")
        places = destinations(call, folder or ".")
        # Without /d, `cd` to another drive does not go there.
        stays = name == "cd" and len(args) == 1 and places[0][:2].lower() != call.cwd[:2].lower()
        if stays or any(may_fail(call, place, tested=self.tested) for place in places):
            places.append(call.cwd)
        call.state = call.state.with_cwds(union(places))


def _waits(args: list[str]) -> bool:
    """Whether `start` has `/wait` before its program, and so after the window's title at most."""
    switches = takewhile(lambda arg: arg.startswith("/") or not arg or " " in arg, args)
    return "/wait" in map(str.lower, switches)


def _inner_commands(name: str, args: list[str]) -> list[list[str]]:
    lowered = [arg.lower() for arg in args]
    if name == "if":
        start = next((index for index, arg in enumerate(lowered) if arg not in ("/i", "not")), 0)
        test = "".join(lowered[start : start + 1])
        return [args[start + (2 if test in _PLAIN_TESTS else 1 if "==" in test else 3) :]]
    if name == "start":
        rest = [arg for arg in args if not re.fullmatch(r"(?i)/(b|wait|min|max|i)", arg)]
        return [rest[1:] if rest[:1] and (not rest[0] or " " in rest[0]) and rest[1:] else rest]
    if name != "for":
        return [args]
    if "in" not in lowered or "do" not in lowered:
        return []
    first, last = lowered.index("in"), lowered.index("do")
    items = [UNKNOWN] if "/f" in lowered[:first] else args[first + 1 : last]
    if "/r" in lowered[:first]:
        start_folder = next((arg for arg in args[: first - 1] if not arg.startswith("/")), ".")
        items = [child(child(start_folder, BELOW), item) for item in items]
    use = "%(?:~[a-z]*)?" + re.escape(args[first - 1][-1:])
    return [[item.join(re.split(use, arg)) for arg in args[last + 1 :]] for item in items]
