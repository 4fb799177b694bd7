"""Evaluates the expressions of a justfile. What is not followed comes out as text that is not known."""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.analysis.values import COMPUTED, NAME, NEVER_SET, is_known
from guard.tasks.runs import Place

STRING = r"""(?:'''(?s:.*?)'''|\"\"\"(?s:.*?)\"\"\"|```(?s:.*?)```|'[^'\n]*'|"(?:\\.|[^"\\\n])*"|`[^`\n]*`)"""
_TOKEN = re.compile(rf"#[^\n]*|{STRING}|[\w-]+|[=!]=|=~|\S")
_NAMES = ("os", "arch", "os_family", "num_cpus", "uuid", "datetime", "just_pid")


class Evaluator:
    """`expressions` has each variable's text and place, and `known` the values so far."""

    def __init__(self, call: ProgramCall, folder: str, path: str) -> None:
        self.folder = folder
        self.expressions: dict[str, tuple[str, Place]] = {}
        self.known: dict[str, str] = {}
        self.place: Place | None = None
        self._call = call
        self._path = path

    def evaluate_all(self) -> None:
        """just runs every variable's backticks, whatever the recipe."""
        for name in self.expressions:
            self._variable(name)

    def evaluate(self, text: str, own: dict[str, str]) -> str:
        return (self.evaluate_each(text, own) or [COMPUTED])[0]

    def evaluate_each(self, text: str, own: dict[str, str]) -> list[str]:
        """For expressions that stand side by side, as a dependency's arguments do."""
        tokens, values = [token for token in _TOKEN.findall(text) if token[0] != "#"][::-1], []
        self._call.analysis.spend(2 + len(tokens))
        try:
            while tokens:
                values.append(self._sum(tokens, own))
        except IndexError:
            values.append(COMPUTED)
        return values

    def _variable(self, name: str) -> str:
        if name not in self.known and name in self.expressions:
            outer, self.known[name] = self.place, COMPUTED
            expression, self.place = self.expressions[name]
            self.known[name] = self.evaluate(expression, {})
            self.place = outer
        return self.known.get(name, COMPUTED)

    def _sum(self, tokens: list[str], own: dict[str, str]) -> str:
        value = "" if tokens[-1] == "/" else self._term(tokens, own)
        while tokens and tokens[-1] in ("+", "/"):
            value += tokens.pop().strip("+") + self._term(tokens, own)
        self._call.analysis.spend(len(value) // 100)
        return value

    def _term(self, tokens: list[str], own: dict[str, str]) -> str:
        token = tokens.pop()
        if token[0] in "'\"":
            return token.strip(token[0])
        if token[0] == "`":
            code = token.strip("`")
            return (
                self.place.run(self._call, code, self.folder, {}, captured=True) if self.place else COMPUTED
            )
        if token in ("(", "{"):
            value = self._sum(tokens, own)
            tokens.pop()
            return value
        if token == "if":
            return self._conditional(tokens, own)
        if tokens[-1:] != ["("]:
            return own[token] if token in own else self._variable(token)
        args = []
        while tokens.pop() != ")":
            if tokens[-1] != ")":
                args.append(self._sum(tokens, own))
        return self._function(token, args)

    def _conditional(self, tokens: list[str], own: dict[str, str]) -> str:
        left, operator, right = self._sum(tokens, own), tokens.pop(), self._sum(tokens, own)
        chosen, _, otherwise = self._term(tokens, own), tokens.pop(), self._term(tokens, own)
        if operator == "=~" or not is_known(left + right):
            return chosen if chosen == otherwise else COMPUTED
        return chosen if (left == right) == (operator == "==") else otherwise

    def _function(self, name: str, args: list[str]) -> str:
        call, name = self._call, name.removesuffix("_native").replace("_directory", "_dir")
        if name in ("env", "env_var", "env_var_or_default") and args:
            values = call.environment(args[0]) or args[1:] or [NEVER_SET]
            return values[0] if len(values) == 1 else COMPUTED
        if name == "quote" and args:
            return "'" + args[0].replace("'", "'\\''") + "'"
        if name in ("absolute_path", "canonicalize", "parent_dir") and args:
            path = call.analysis.site.paths.absolute(args[0] + "/.." * (name == "parent_dir"), self.folder)
            return call.analysis.site.paths.normalise(path)
        places = {
            **dict.fromkeys(("justfile_dir", "source_dir"), self._path.rpartition("/")[0]),
            **dict.fromkeys(_NAMES, NAME),
            "justfile": self._path,
            "just_executable": "just",
            "invocation_dir": call.cwd,
            "home_dir": call.home(),
            "cache_dir": f"{call.home()}/.cache",
            "config_dir": f"{call.home()}/.config",
            "data_dir": f"{call.home()}/.local/share",
            "join": "/".join(args),
        }
        return places.get(name, COMPUTED)
