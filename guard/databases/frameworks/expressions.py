"""Reads the literals that JavaScript and PHP settings are made of, with their look-ups of variables.

An expression that is not understood has the value UNCLEAR, and the rest of its object is still read.
"""

from __future__ import annotations

import re
from typing import Any

from guard.databases.found import UNCLEAR, UnclearError, text_of

_TOKEN = (
    r"""(?s)//[^\n]*|/\*.*?\*/|\#[^\n]*"""
    r"""|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`|[\w$]+|\.\.\.|[=!]==?|=>|\|\||&&|\?[?.:]|\S)"""
)
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_OPENERS = ("(", "[", "{")
_CLOSERS = (")", "]", "}")
_ENDS = (",", ";", "", *_CLOSERS)
_STATEMENTS = ("const", "let", "var", "export", "module", "import", "function", "if")
_MAX_STEPS = 20_000
_MAX_LENGTH = 4000


def tokens_of(text: str) -> list[str]:
    """Splits JavaScript or PHP into tokens, and leaves out its comments."""
    return [token for token in re.findall(_TOKEN, text) if token]


class Expressions:
    """This evaluates the expressions of a JavaScript or PHP file from its tokens, and runs none of them.

    A subclass says what the names and calls of its language stand for. `joiner` is the operator that joins
    texts.
    """

    joiner = "+"

    def __init__(self, text: str) -> None:
        self.tokens = tokens_of(text)
        self.position = 0
        self._steps = 0

    def named(self, name: str) -> Any:
        """Returns the value of a dotted name. A subclass overrides this, since no name is known here."""
        raise UnclearError

    def called(self, name: str, args: list[Any]) -> Any:
        """Returns the result of calling the function with that name.

        A subclass overrides this, since none is known here.
        """
        raise UnclearError

    def value_at(self, position: int) -> Any:
        """Returns the value of the expression that starts at a token's position, and leaves the current
        position as it is.
        """
        before, self.position = self.position, position
        value = self._item()
        self.position = before
        return value

    def places_after(self, *words: str) -> list[int]:
        """Returns the position after each run of these tokens."""
        run = list(words)
        starts = [index for index, token in enumerate(self.tokens) if token == words[0]]
        return [start + len(run) for start in starts if self.tokens[start : start + len(run)] == run]

    def peek(self, ahead: int = 0) -> str:
        """Returns the current token, or the one that many `ahead`, and does not move on.

        Past the end it is empty text.
        """
        position = self.position + ahead
        return self.tokens[position] if position < len(self.tokens) else ""

    def _take(self, *expected: str) -> bool:
        """Moves past the current token if it is one of those `expected`, and tells whether it was."""
        is_there = self.peek() in expected
        if is_there:
            self.position += 1
        return is_there

    def _next(self) -> str:
        """Returns the current token and moves past it.

        It raises `UnclearError` at the end, or after too many steps.
        """
        self._steps += 1
        token = self.peek()
        if not token or self._steps > _MAX_STEPS:
            raise UnclearError
        self.position += 1
        return token

    def _item(self) -> Any:
        """Reads one expression, up to the next comma or closing bracket, and returns its value.

        One that is not understood is skipped, and is UNCLEAR.
        """
        start = self.position
        try:
            value = self._choice()
            if self.peek() in (*_ENDS, *_STATEMENTS, "=>", ":"):
                return value
        except UnclearError:
            pass
        self.position, depth = start, 0
        while self.peek() and (depth or self.peek() not in _ENDS):
            if self.peek() in _OPENERS:
                depth += 1
            elif self.peek() in _CLOSERS:
                depth -= 1
            self.position += 1
        return UNCLEAR

    def _choice(self) -> Any:
        """Reads an expression that may choose with `||`, `??`, `?:` or `a ? b : c`, and returns the chosen
        value.
        """
        value = self._comparison()
        while self.peek() in ("||", "??", "?:"):
            is_absent = _clear(value) is None if self._next() == "??" else not _clear(value)
            other = self._comparison()
            value = other if is_absent else value
        if not self._take("?"):
            return value
        first = self._choice()
        if not self._take(":"):
            raise UnclearError
        second = self._choice()
        return first if _clear(value) else second

    def _comparison(self) -> Any:
        """Reads operands that may be joined into a text and then compared for equality, and returns the
        value.
        """
        value = self._operand()
        while self._take(self.joiner):
            value = _joined([value, self._operand()])
        if self.peek() in ("==", "===", "!=", "!=="):
            is_equal = self._next()[0] == "="
            return (_clear(value) == _clear(self._operand())) == is_equal
        return value

    def _operand(self) -> Any:
        """Reads one literal, name, call or bracketed expression, and returns its value."""
        token = self._next()
        value: Any
        if token[0] in "\"'`":
            value = self._text(token)
        elif token.isascii() and token.isdigit() and len(token) < 10:
            value = int(token)
        elif token in _CONSTANTS:
            value = _CONSTANTS[token]
        elif token in _OPENERS:
            items = self._items(_CLOSERS[_OPENERS.index(token)])
            value = items.get(0, UNCLEAR) if token == "(" else items
        elif re.fullmatch(r"[\w$]+", token):
            value = self._reference(token)
        else:
            raise UnclearError
        # TypeScript's assertions change no value.
        self._take("!")
        if self._take("as", "satisfies"):
            self._next()
            while self._take("."):
                self._next()
        return value

    def _reference(self, name: str) -> Any:
        """Reads the attributes, indexes and arguments that follow a name, and returns the value of
        the whole.
        """
        while self.joiner != "." and self.peek() in (".", "?.", "["):
            if self._next() == "[":
                name += "." + text_of(self._items("]").get(0))
            else:
                name += "." + self._next()
        if self._take("("):
            return self.called(name, list(self._items(")").values()))
        return self.named(name)

    def _items(self, closer: str) -> dict[Any, Any]:
        """Reads an object, an array or arguments up to the `closer`, and returns them as a dict.

        Items with no key are numbered.
        """
        items: dict[Any, Any] = {}
        while not self._take(closer):
            word, start = self.peek(), self.position
            if self._take("..."):
                spread = self._item()
                # What is not known may replace each key so far, and add any other.
                items |= spread if isinstance(spread, dict) else dict.fromkeys([*items, UNCLEAR], UNCLEAR)
            elif self.peek(1) == (":" if closer == "}" else "=>"):
                self.position += 2
                items[word.strip("\"'")] = self._item()
            elif closer == "}":
                items[word if word.isidentifier() else UNCLEAR] = self._item()
            else:
                items[len(items)] = self._item()
            if not self._take(",") and (self.peek() != closer or self.position == start):
                if not self._take("=>"):
                    raise UnclearError
                items[len(items)] = UNCLEAR
        return items

    def _text(self, token: str) -> Any:
        """Returns the value of a quoted string or a template, or UNCLEAR if it has escapes or PHP's
        variables.
        """
        body = token[1:-1]
        if "\\" in body or (token[0] == '"' and self.joiner == "." and "$" in body):
            return UNCLEAR
        if token[0] != "`":
            return body
        parts: list[Any] = re.split(r"\$\{([^{}]*)\}", body)
        for index in range(1, len(parts), 2):
            # The tokens of a template's part go after all others, where names can still be looked up.
            start = len(self.tokens) + 1
            self.tokens += [";", *tokens_of(parts[index]), ";"]
            parts[index] = self.value_at(start)
        return _joined(parts)


def _clear(value: Any) -> Any:
    """Returns the value, and raises `UnclearError` if it is UNCLEAR."""
    if value is UNCLEAR:
        raise UnclearError
    return value


def _joined(parts: list[Any]) -> Any:
    """Returns texts and numbers joined into one text, or UNCLEAR if there is any other part, no text, or too
    long a result.
    """
    if not all(isinstance(part, str | int) for part in parts) or not any(isinstance(p, str) for p in parts):
        return UNCLEAR
    text = "".join(map(str, parts))
    return text if len(text) <= _MAX_LENGTH else UNCLEAR


def table(value: object) -> dict[Any, Any]:
    """Returns the value as a dict.

    It raises `UnclearError` unless that is an object all of whose keys are known.
    """
    if not isinstance(value, dict) or UNCLEAR in value:
        raise UnclearError
    return value
