"""Follows the redirects, pipes and `system` calls in the programs of `awk`."""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.analysis.streams import some_lines
from guard.analysis.values import ANYTHING, NAME, UNKNOWN, Values, as_typed, concatenate, has_anything, union
from guard.programs.options import Arguments
from guard.programs.printing import contents

_TOKEN = r'(?s)"(?>(?:[^"\\]++|\\.)*)"?|#[^\n]*|\\\n|[ \t]+|\w+|>>|\|&|&&|\|\||\+\+|--|[-+*/%^<>=!]=|.'
_REGULAR_EXPRESSION = r"(?>(?:[^/\\\[\n]++|\\.|\[\^?\]?[^\]\n]{0,200}\]|\[)*)/?"
_ENDS = frozenset((";", "}", "\n", ")", ",", "&&", "||", "]"))
_NUMBERS = frozenset(("NR", "FNR", "NF", "int", "length", "rand", "systime", "index"))
# With these options, gawk writes a profile or its variables, by default to these files.
_DUMPS = {"-o": "awkprof.out", "-p": "awkprof.out", "-d": "awkvars.out"}


def run(call: ProgramCall, arguments: Arguments) -> None:
    """Records the files that a call of awk writes and the commands that it runs.

    Of its output, only that of a plain `{ print $N }` is worked out.
    """
    operands = list(arguments.operands)
    programs = arguments.values("-e", "--source")
    programs += [
        "\n".join(call.read(path).texts) for path in arguments.values("-f", "--file", "-E", "--exec")
    ]
    text = as_typed("\n".join(programs or operands[:1]))
    operands = operands if programs else operands[1:]
    settings = arguments.values("-v", "--assign") + [
        operand for operand in operands if operand.partition("=")[0].isidentifier() and "=" in operand
    ]
    files = [operand for operand in operands if operand not in settings]
    libraries = arguments.values("-i", "--include", "-l", "--load")
    if any(library.startswith("inplace") for library in libraries):
        for file in files:
            call.write(file, follow=False)
    if has_anything(text) or "@" in re.sub(r'"[^"]*"|/[^/]*/', "", text) or set(libraries) - {"inplace"}:
        call.mark_opaque()
    for name, value in arguments.options:
        if name[:2] in _DUMPS or name[1:3] in _DUMPS:
            call.write(value or _DUMPS.get(name[:2]) or _DUMPS[name[1:3]])
    if ">" in text or "|" in text or "system" in text:
        call.analysis.spend(len(text) // 4)
        _AwkProgram(call, text, settings, files).record_effects()
    elif call.captured and (field := re.fullmatch(r"\s*\{\s*print\s*\$(\d+|NF)\s*;?\s*\}\s*", text)):
        from guard.programs.outputs import field_of

        delimiter = arguments.value("-F", "--field-separator")
        if field[1] != "0" and len(delimiter or " ") == 1:
            call.stdout = some_lines(
                field_of(line, delimiter, field[1]) for line in contents(call, files).lines()
            )


def _tokens(text: str) -> list[str]:
    """Splits an awk program into tokens, without blanks and comments, and with a final `;`.

    A regular expression becomes the token `0`, so that nothing in it is taken for code.
    """
    tokens: list[str] = []
    position, token_pattern = 0, re.compile(_TOKEN)
    while match := token_pattern.match(text, position):
        token, position = match[0], match.end()
        last = tokens[-1] if tokens else ";"
        divides = (last[-1].isalnum() or last[-1] in '_)]"$') and last not in ("print", "printf", "return")
        if token[0] == "/" and not divides:
            rest = re.compile(_REGULAR_EXPRESSION).match(text, match.start() + 1)
            token, position = "0", rest.end() if rest else position
        if token == "\n" and last in (",", "&&", "||"):
            continue
        if token.strip(" \t") and token[0] != "#" and token != "\\\n":
            tokens.append(token)
    return [*tokens, ";"]


class _AwkProgram:
    """An awk program is kept as tokens, which are searched for writes and commands.

    `given` has the values that the command line gives to variables. `following` has the variables whose
    values are being worked out, which ends a circle of assignments.
    """

    __slots__ = ("call", "tokens", "given", "following")

    def __init__(self, call: ProgramCall, text: str, settings: list[str], files: list[str]) -> None:
        self.call = call
        self.tokens = _tokens(text)
        self.given: dict[str, Values] = {"FILENAME": tuple(files) or ("-",)}
        for setting in settings:
            name, _, value = setting.partition("=")
            self.given[name] = (*self.given.get(name, ()), value)
        self.following: set[str] = set()

    def record_effects(self) -> None:
        """Records the file of each `print > FILE`, and follows the command of each pipe and `system`."""
        tokens = self.tokens
        depth = 0
        depth_of_print = None
        for index, token in enumerate(tokens):
            if token in "([":
                depth += 1
            elif token in ")]":
                depth -= 1
            if token in ("print", "printf"):
                depth_of_print = depth
            elif token in (";", "}", "\n"):
                depth_of_print = None
            elif token in (">", ">>") and depth_of_print == depth:
                for path in self._expression(index + 1)[0]:
                    self.call.write(path)
            elif token in ("|", "|&") and tokens[index + 1] == "getline":
                self._run(self._expression(self._start_of_expression(index))[0])
            elif token in ("|", "|&"):
                self._run(self._expression(index + 1)[0])
            elif token == "system" and tokens[index + 1] == "(":
                self._run(self._expression(index + 2)[0])

    def _run(self, commands: Values) -> None:
        """Follows each possible text of a command as shell code, with an input that is not known."""
        for code in commands:
            self.call.run_shell(code, stdin=some_lines([UNKNOWN]))

    def _start_of_expression(self, end: int) -> int:
        """Returns the index of the first token of the expression that ends just before `end`."""
        depth = 0
        while end and (depth or self.tokens[end - 1] not in ("(", "{", "}", ";", "\n", "=", "&&", "||", ",")):
            end -= 1
            if self.tokens[end] == ")":
                depth += 1
            elif self.tokens[end] == "(":
                depth -= 1
        return end

    def _expression(self, index: int) -> tuple[Values, int]:
        """Returns the possible values of the concatenation that starts at `index`, and where it ends."""
        values: Values = ("",)
        while (
            index < len(self.tokens) and self.tokens[index] not in _ENDS and self.tokens[index][0] not in "|>"
        ):
            self.call.analysis.spend(2)
            if self.tokens[index] in ("?", ":"):
                rest, index = self._expression(index + 1)
                return (rest if self.tokens[index - 1] == "?" else union(values + rest)), index
            term, index = self._term(index)
            values = concatenate(values, term)
        return values, index

    def _term(self, index: int) -> tuple[Values, int]:
        """Returns the possible values of the string, field, call or variable at `index`, and where it
        ends.
        """
        token = self.tokens[index]
        if token[0] == '"':
            from grammar.bash.escapes import decode_escapes

            return (decode_escapes(token[1:-1]),), index + 1
        if token == "$":
            end = index + 1 if self.tokens[index + 1] in _ENDS else self._term(index + 1)[1]
            return (UNKNOWN,), end
        is_call = token.isidentifier() and self.tokens[index + 1] in "(["
        if token == "(" or is_call:
            arguments = []
            if is_call:
                index += 1
            while index < len(self.tokens) - 1 and self.tokens[index] not in (")", "]"):
                argument, index = self._expression(index + 1)
                arguments.append(argument)
            return self._result(token, arguments), index + 1
        if token.isidentifier() and token not in _NUMBERS:
            return self._variable(token), index + 1
        return (token if token in ANYTHING else NAME,), index + 1

    def _result(self, function: str, arguments: list[Values]) -> Values:
        """Returns the possible results of an awk function. The function `(` stands for plain brackets."""
        if function == "(" and arguments:
            return arguments[0]
        if function == "sprintf" and arguments:
            from guard.programs.formats import formatted

            rest = [values[0] if len(values) == 1 else UNKNOWN for values in arguments[1:]]
            return tuple(formatted(self.call.analysis, ["--", template, *rest]) for template in arguments[0])
        return (NAME if function in _NUMBERS else UNKNOWN,)

    def _variable(self, name: str) -> Values:
        """Returns every value that the command line, or any place in the program, may give to a variable."""
        if name in self.following:
            return (UNKNOWN,)
        self.following.add(name)
        self.call.analysis.spend(len(self.tokens) // 20)
        values = self.given.get(name, ())
        for index, token in enumerate(self.tokens):
            if token == name:
                before, after = self.tokens[index - 1], self.tokens[index + 1]
                if after == "=":
                    values += self._expression(index + 2)[0]
                elif (
                    before in ("getline", ",") and after != "(" and self._is_filled(index)
                ) or after == "in":
                    values += (UNKNOWN,)
                elif "++" in (before, after) or after == "+=":
                    values += (NAME,)
        self.following.remove(name)
        return union(values) or (UNKNOWN,)

    def _is_filled(self, index: int) -> bool:
        """Tells whether the variable at `index` gets text that may make it a path to somewhere else.

        That is so if `getline` reads into it, or if `sub` puts in text that starts with `/` or `..`.
        """
        return self.tokens[index - 1] == "getline" or self.tokens[index - 2].startswith(('"/', '"..'))
