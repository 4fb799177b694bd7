"""`awk`: the redirects, pipes and `system` calls in its programs."""

from __future__ import annotations

import re

from guard.analysis.streams import some_lines
from guard.analysis.values import ANYTHING, NAME, UNKNOWN, Values, as_typed, concatenate, has_anything, union
from guard.programs.printing import contents

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.programs.options import Arguments

_TOKEN = r'(?s)"(?>(?:[^"\\]++|\\.)*)"?|#[^\n]*|\\\n|[ \t]+|\w+|>>|\|&|&&|\|\||\+\+|--|[-+*/%^<>=!]=|.'
_REGULAR_EXPRESSION = r"(?>(?:[^/\\\[\n]++|\\.|\[\^?\]?[^\]\n]{0,200}\]|\[)*)/?"
_ENDS = frozenset((";", "}", "\n", ")", ",", "&&", "||", "]"))
_NUMBERS = frozenset(("NR", "FNR", "NF", "int", "length", "rand", "systime", "index"))
_DUMPS = {"-o": "awkprof.out", "-p": "awkprof.out", "-d": "awkvars.out"}


def run(call: ProgramCall, arguments: Arguments) -> None:
    operands = list(arguments.operands)
    programs = arguments.values("-e", "--source")
    programs += [
        "\n".join(call.read(path).texts) for path in arguments.values("-f", "--file", "-E", "--exec")
    ]
    text = as_typed("\n".join(programs or operands[:1]))
    operands = operands if programs else operands[1:]
    settings = arguments.values("-v", "--assign") + [
        each for each in operands if each.partition("=")[0].isidentifier() and "=" in each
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
        _Program(call, text, settings, files).play()
    elif call.captured and (field := re.fullmatch(r"\s*\{\s*print\s*\$(\d+|NF)\s*;?\s*\}\s*", text)):
        from guard.programs.outputs import field_of

        delimiter = arguments.value("-F", "--field-separator")
        if field[1] != "0" and len(delimiter or " ") == 1:
            call.stdout = some_lines(
                field_of(line, delimiter, field[1]) for line in contents(call, files).lines()
            )


def _tokens(text: str) -> list[str]:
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


class _Program:
    __slots__ = ("call", "tokens", "given", "following")

    def __init__(self, call: ProgramCall, text: str, settings: list[str], files: list[str]) -> None:
        self.call = call
        self.tokens = _tokens(text)
        self.given: dict[str, Values] = {"FILENAME": tuple(files) or ("-",)}
        for setting in settings:
            name, _, value = setting.partition("=")
            self.given[name] = (*self.given.get(name, ()), value)
        self.following: set[str] = set()

    def play(self) -> None:
        tokens = self.tokens
        depth, printing_at = 0, None
        for index, token in enumerate(tokens):
            depth += (token in "([") - (token in ")]")
            if token in ("print", "printf"):
                printing_at = depth
            elif token in (";", "}", "\n"):
                printing_at = None
            elif token in (">", ">>") and printing_at == depth:
                for path in self._expression(index + 1)[0]:
                    self.call.write(path)
            elif token in ("|", "|&") and tokens[index + 1] == "getline":
                self._run(self._expression(self._start_of_expression(index))[0])
            elif token in ("|", "|&") or (token == "system" and tokens[index + 1] == "("):
                self._run(self._expression(index + 1 + (token == "system"))[0])

    def _run(self, commands: Values) -> None:
        for code in commands:
            self.call.run_shell(code, stdin=some_lines([UNKNOWN]))

    def _start_of_expression(self, end: int) -> int:
        depth = 0
        while end and (depth or self.tokens[end - 1] not in ("(", "{", "}", ";", "\n", "=", "&&", "||", ",")):
            end -= 1
            depth += (self.tokens[end] == ")") - (self.tokens[end] == "(")
        return end

    def _expression(self, index: int) -> tuple[Values, int]:
        """The values of the concatenation that starts at `index`, and where that ends."""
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
        token = self.tokens[index]
        if token[0] == '"':
            from grammar.bash.escapes import decode_escapes

            return (decode_escapes(token[1:-1]),), index + 1
        if token == "$":
            return (UNKNOWN,), self._term(index + 1)[1] if self.tokens[index + 1] not in _ENDS else index + 1
        is_call = token.isidentifier() and self.tokens[index + 1] in "(["
        if token == "(" or is_call:
            arguments = []
            index += is_call
            while index < len(self.tokens) - 1 and self.tokens[index] not in (")", "]"):
                argument, index = self._expression(index + 1)
                arguments.append(argument)
            return self._result(token, arguments), index + 1
        if token.isidentifier() and token not in _NUMBERS:
            return self._variable(token), index + 1
        return (token if token in ANYTHING else NAME,), index + 1

    def _result(self, function: str, arguments: list[Values]) -> Values:
        if function == "(" and arguments:
            return arguments[0]
        if function == "sprintf" and arguments:
            from guard.programs.formats import formatted

            rest = [values[0] if len(values) == 1 else UNKNOWN for values in arguments[1:]]
            return tuple(formatted(self.call.analysis, ["--", template, *rest]) for template in arguments[0])
        return (NAME if function in _NUMBERS else UNKNOWN,)

    def _variable(self, name: str) -> Values:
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
        """Whether a variable is what `getline` reads into, or what `sub` edits, so as to lead elsewhere."""
        return self.tokens[index - 1] == "getline" or self.tokens[index - 2].startswith(('"/', '"..'))
