"""Evaluates the expressions of a justfile. What is not followed comes out as text that is not known."""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.analysis.values import COMPUTED, NAME, NEVER_SET, is_known
from guard.tasks.runs import TaskFileSpan

STRING = r"""(?:'''(?s:.*?)'''|\"\"\"(?s:.*?)\"\"\"|```(?s:.*?)```|'[^'\n]*'|"(?:\\.|[^"\\\n])*"|`[^`\n]*`)"""
_TOKEN = re.compile(rf"#[^\n]*|{STRING}|[\w-]+|[=!]=|=~|\S")
_NAMES = ("os", "arch", "os_family", "num_cpus", "uuid", "datetime", "just_pid")


class JustEvaluator:
    """Evaluates a justfile's expressions, given the `parameters` of the recipe that they stand in.

    `expressions` has each variable's text and place, and `known` the values so far. `place` is the one to
    blame for a command in backticks, which runs in `folder`.
    """

    def __init__(self, call: ProgramCall, folder: str, path: str) -> None:
        self.folder = folder
        self.expressions: dict[str, tuple[str, TaskFileSpan]] = {}
        self.known: dict[str, str] = {}
        self.place: TaskFileSpan | None = None
        self._call = call
        self._path = path

    def evaluate_all(self) -> None:
        """Evaluates every variable, since just runs each one's backticks whatever the recipe."""
        for name in self.expressions:
            self._variable(name)

    def evaluate(self, text: str, parameters: dict[str, str]) -> str:
        """Returns the value of the first expression in `text`, with a mark for what is not known."""
        return (self.evaluate_each(text, parameters) or [COMPUTED])[0]

    def evaluate_each(self, text: str, parameters: dict[str, str]) -> list[str]:
        """Returns the values of expressions that stand side by side, as a dependency's arguments do.

        One that is cut short gives unknown text.
        """
        # The next token is the last of the list.
        tokens = [token for token in _TOKEN.findall(text) if token[0] != "#"][::-1]
        values = []
        self._call.analysis.spend(2 + len(tokens))
        try:
            while tokens:
                values.append(self._sum(tokens, parameters))
        except IndexError:
            values.append(COMPUTED)
        return values

    def _variable(self, name: str) -> str:
        """Returns a variable's value, which is worked out on first use. One that needs itself is unknown."""
        if name not in self.known and name in self.expressions:
            outer = self.place
            self.known[name] = COMPUTED
            expression, self.place = self.expressions[name]
            self.known[name] = self.evaluate(expression, {})
            self.place = outer
        return self.known.get(name, COMPUTED)

    def _sum(self, tokens: list[str], parameters: dict[str, str]) -> str:
        """Takes terms that `+` or `/` joins off the end of `tokens`, and returns their joined text."""
        value = "" if tokens[-1] == "/" else self._term(tokens, parameters)
        while tokens and tokens[-1] in ("+", "/"):
            value += tokens.pop().strip("+") + self._term(tokens, parameters)
        self._call.analysis.spend(len(value) // 100)
        return value

    def _term(self, tokens: list[str], parameters: dict[str, str]) -> str:
        """Takes one term off the end of `tokens`, and returns its value.

        A term is a string, a command in backticks, a group, an `if`, a variable or a call of a function.
        """
        token = tokens.pop()
        if token[0] in "'\"":
            return token.strip(token[0])
        if token[0] == "`":
            code = token.strip("`")
            return (
                self.place.run(self._call, code, self.folder, {}, captured=True) if self.place else COMPUTED
            )
        if token in ("(", "{"):
            value = self._sum(tokens, parameters)
            tokens.pop()
            return value
        if token == "if":
            return self._conditional(tokens, parameters)
        if tokens[-1:] != ["("]:
            return parameters[token] if token in parameters else self._variable(token)
        args = []
        while tokens.pop() != ")":
            if tokens[-1] != ")":
                args.append(self._sum(tokens, parameters))
        return self._function(token, args)

    def _conditional(self, tokens: list[str], parameters: dict[str, str]) -> str:
        """Takes what follows an `if` off `tokens`, and returns the value of the branch that it chooses.

        If the test cannot be decided, the value is unknown, unless both branches have the same.
        """
        left = self._sum(tokens, parameters)
        operator = tokens.pop()
        right = self._sum(tokens, parameters)
        chosen = self._term(tokens, parameters)
        tokens.pop()  # This is the `else`.
        otherwise = self._term(tokens, parameters)
        if operator == "=~" or not is_known(left + right):
            return chosen if chosen == otherwise else COMPUTED
        return chosen if (left == right) == (operator == "==") else otherwise

    def _function(self, name: str, args: list[str]) -> str:
        """Returns the result of one of just's own functions, or unknown text if it is not followed."""
        call = self._call
        name = name.removesuffix("_native").replace("_directory", "_dir")
        if name in ("env", "env_var", "env_var_or_default") and args:
            values = call.environment(args[0]) or args[1:] or [NEVER_SET]
            return values[0] if len(values) == 1 else COMPUTED
        if name == "quote" and args:
            return "'" + args[0].replace("'", "'\\''") + "'"
        if name in ("absolute_path", "canonicalize", "parent_dir") and args:
            given = f"{args[0]}/.." if name == "parent_dir" else args[0]
            path = call.analysis.site.paths.absolute(given, self.folder)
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
