"""Expands the text of a Makefile: its variables, and GNU make's functions."""

from __future__ import annotations

import re
from collections.abc import Callable
from glob import iglob
from itertools import islice
from typing import NamedTuple

from guard.analysis.call import ProgramCall
from guard.analysis.values import COMPUTED, NEVER_SET, has_anything, is_known, without_marks
from guard.tasks.runs import TaskFileSpan

_DEFAULTS = {"RM": "rm -f", "MAKE": "make", "CC": "cc", "CXX": "c++", "AR": "ar", "SHELL": "/bin/sh"}
# People leave these unset on purpose.
_OPTIONAL = ("DESTDIR", "INSTALL_ROOT")
_MAX_FOUND = 30
_MAX_LENGTH = 200_000
_CALL = re.compile(r"([a-z-]+)[ \t]+")
_BRACKETS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]")}


class MakeVariable(NamedTuple):
    """A variable of make. A `simple` one was expanded when it was set, and any other is at each use.

    One that is `fixed` came from the command line or an `override`, so a plain assignment leaves it as it is.
    """

    text: str
    simple: bool = False
    fixed: bool = False


class MakeExpander:
    """Expands make's text with the variables so far. `place` is the line that is being read.

    It `has_gaps` once an included file could not be read, and an unset variable may then be anything.
    `evaluate` reads text as a Makefile, for `$(eval ...)`.
    """

    def __init__(self, call: ProgramCall, place: TaskFileSpan, evaluate: Callable[[str], None]) -> None:
        self.call = call
        self.place = place
        self.variables: dict[str, MakeVariable] = {}
        self.has_gaps = False
        self._evaluate = evaluate
        self._being_expanded: list[str] = []

    def look_up(self, name: str) -> MakeVariable | None:
        """Returns a variable from the Makefile, the environment or make's defaults, or None
        if it is not set.
        """
        if name in self.variables:
            return self.variables[name]
        if name in ("CURDIR", "PWD"):
            return MakeVariable(self.call.cwd, simple=True)
        if name != "SHELL" and (values := self.call.environment(name)):
            is_plain = len(values) == 1 and not has_anything(values[0])
            return MakeVariable(values[0] if is_plain else COMPUTED, simple=True)
        if name == "OS" and self.call.analysis.site.paths.windows:
            return MakeVariable("Windows_NT")
        return MakeVariable(_DEFAULTS[name]) if name in _DEFAULTS else None

    def expand(self, text: str) -> str:
        """Returns the text with each `$x`, `$(...)` and `${...}` replaced by its value, or
        a mark if unknown.
        """
        analysis = self.call.analysis
        pieces = []
        position = 0
        analysis.spend(1 + len(text) // 500)
        while 0 <= (start := text.find("$", position)) < len(text) - 1:
            end = closing(text, start + 1) if text[start + 1] in _BRACKETS else start + 1
            inner = text[start + 2 : end] if end > start + 1 else text[end]
            value = "$" if text[start + 1] == "$" else self._reference(inner)
            if value is None:
                # An unset variable is empty, unless the environment has it. That matters where it would
                # start a path.
                starts_path = text[end + 1 : end + 2] == "/" and inner not in _OPTIONAL
                value = NEVER_SET if starts_path else ""
                if self.has_gaps:
                    value = COMPUTED
            pieces += [text[position:start], value]
            position = end + 1
            analysis.spend(2 + len(value) // 500)
        result = "".join(pieces) + text[position:]
        return result if len(result) <= _MAX_LENGTH else COMPUTED

    def with_variables(self, values: dict[str, str], text: str) -> str:
        """Returns `text` expanded with these variables set for the time being."""
        hidden = {name: self.variables.get(name) for name in values}
        self.variables |= {name: MakeVariable(value, simple=True) for name, value in values.items()}
        result = self.expand(text)
        for name, variable in hidden.items():
            self.variables.pop(name, None)
            if variable:
                self.variables[name] = variable
        return result

    def shell(self, code: str) -> str:
        """Follows the command of `$(shell ...)` or `!=`, and returns what it prints, on one line."""
        return self.place.run(self.call, code, self.call.cwd, {}, captured=True).replace("\n", " ")

    def _reference(self, text: str) -> str | None:
        """Returns the value of `$(text)`: a function's call, a variable, or `NAME:old=new`.

        Returns None for a variable that is not set. One that needs itself is unknown.
        """
        found = _CALL.match(text)
        if found and (found[1] in _FUNCTIONS or found[1] in _SPECIAL_FORMS):
            return self._function(found[1], text[found.end() :])
        name, colon, change = self.expand(text).partition(":")
        old, equals, new = change.partition("=")
        variable = self.look_up(name if equals else name + colon + change)
        if variable is None:
            return COMPUTED if has_anything(name) or found else None
        if name in self._being_expanded:
            return COMPUTED
        self._being_expanded.append(name)
        value = variable.text if variable.simple else self.expand(variable.text)
        self._being_expanded.pop()
        # Without a `%`, the ending of each word is replaced.
        start = "" if "%" in old else "%"
        return _patsubst(start + old, start + new, value) if equals else value

    def _function(self, name: str, text: str) -> str:
        """Returns the result of make's function `name`. `text` has its arguments, not yet expanded."""
        self.call.analysis.descend()
        if name in _FUNCTIONS:
            count, function = _FUNCTIONS[name]
            args = [self.expand(arg) for arg in (split(text, count) + [""] * count)[:count]]
            is_unsure = name in _DECIDING and not all(map(is_known, args))
            result = COMPUTED if is_unsure else function(*args)
        else:
            result = _SPECIAL_FORMS[name](self, text)
        self.call.analysis.depth -= 1
        return result

    def _if(self, text: str) -> str:
        """Returns `$(if TEST,THEN,ELSE)`.

        If the test is unknown, so is the result, unless both branches agree.
        """
        test, chosen, otherwise = (*split(text, 3), "", "")[:3]
        value = self.expand(test).strip()
        if value.strip(f"{COMPUTED} ") or not value:
            return self.expand(chosen if value else otherwise)
        options = {self.expand(chosen), self.expand(otherwise)}
        return options.pop() if len(options) == 1 else COMPUTED

    def _or(self, text: str) -> str:
        """Returns `$(or ...)`: the first argument that is not empty. Those after it are not expanded."""
        return next(filter(None, (self.expand(arg).strip() for arg in split(text))), "")

    def _and(self, text: str) -> str:
        """Returns `$(and ...)`: the last argument, or nothing if any is empty."""
        values = [self.expand(arg).strip() for arg in split(text)]
        return values[-1] if all(values) else ""

    def _foreach(self, text: str) -> str:
        """Returns `$(foreach NAME,WORDS,BODY)`: the body, expanded once for each word."""
        name, words, body = (*split(text, 3), "", "")[:3]
        name = self.expand(name).strip()
        return " ".join(self.with_variables({name: word}, body) for word in self.expand(words).split())

    def _call(self, text: str) -> str:
        """Returns `$(call NAME,ARGS)`: the variable's text, expanded with the arguments as
        `$(1)` and so on.
        """
        args = [self.expand(arg) for arg in split(text)]
        variable = self.look_up(args[0].strip())
        if variable is None or has_anything(args[0]):
            return COMPUTED if self.has_gaps or has_anything(args[0]) else ""
        numbered = {str(number): arg for number, arg in enumerate([*args, *[""] * (10 - len(args))])}
        return self.with_variables(numbered, variable.text)

    def _eval(self, text: str) -> str:
        """Follows `$(eval ...)`, which reads its expanded text as part of the Makefile, and gives nothing."""
        self._evaluate(self.expand(text))
        return ""

    def _wildcard(self, text: str) -> str:
        """Returns `$(wildcard ...)`: the first few paths on the disk that match each pattern."""
        patterns = self.expand(text)
        if has_anything(patterns) or has_anything(self.call.cwd):
            return COMPUTED
        words = (self.call.home() + word[1:] if word.startswith("~/") else word for word in patterns.split())
        found = (
            islice(iglob(word, root_dir=self.call.cwd), _MAX_FOUND) for word in words if "\0" not in word
        )
        self.call.analysis.spend(20 * len(patterns.split()))
        return without_marks(" ".join(name for names in found for name in sorted(names)))

    def _absolute(self, text: str) -> str:
        """Returns `$(abspath ...)` or `$(realpath ...)`: each word as an absolute path.

        Links are not resolved.
        """
        normalise = self.call.analysis.site.paths.normalise
        return " ".join(normalise(self.call.absolute(word)) for word in self.expand(text).split())

    def _origin(self, text: str) -> str:
        """Returns `$(origin NAME)`. The environment and make's defaults count as "file"."""
        variable = self.look_up(self.expand(text).strip())
        if variable is None:
            return "undefined"
        return "command line" if variable.fixed else "file"

    def _value(self, text: str) -> str:
        """Returns `$(value NAME)`: the variable's text, not expanded."""
        return (self.look_up(self.expand(text).strip()) or MakeVariable("")).text

    def _message(self, text: str) -> str:
        """Follows `$(info ...)` and its kin, whose text may run commands as it expands. They give nothing."""
        self.expand(text)
        return ""


def closing(text: str, start: int) -> int:
    """Returns the index of the bracket that closes the one at `start`, or the text's length if none does."""
    depth = 0
    for found in _BRACKETS[text[start]].finditer(text, start):
        depth += 1 if found[0] == text[start] else -1
        if not depth:
            return found.start()
    return len(text)


def find_outside(text: str, characters: str, start: int = 0) -> int:
    """Returns the index of the first of those characters that is in no `$(...)` or `${...}`, or -1."""
    pattern = re.compile(rf"\$[({{]|[{re.escape(characters)}]")
    while found := pattern.search(text, start):
        if len(found[0]) == 1:
            return found.start()
        start = closing(text, found.start() + 1) + 1
    return -1


def split(text: str, count: int = 100) -> list[str]:
    """Splits a function's arguments at the commas outside brackets. The last of `count` takes the rest."""
    args: list[str] = []
    start = position = 0
    while len(args) < count - 1 and (position := find_outside(text, ",(", position)) >= 0:
        if text[position] == ",":
            args.append(text[start:position])
            start = position = position + 1
        else:
            position = closing(text, position) + 1
    return [*args, text[start:]]


def stem_of(pattern: str, word: str) -> str | None:
    """Returns what the pattern's `%` stands for in a word ("" if it has none), or None if
    there is no match.
    """
    start, percent, end = pattern.partition("%")
    if not percent:
        return "" if pattern == word else None
    fits = word.startswith(start) and word.endswith(end) and len(word) >= len(start + end)
    return word[len(start) : len(word) - len(end)] if fits else None


def _patsubst(pattern: str, new: str, text: str) -> str:
    """Returns `$(patsubst ...)`: each word that matches the pattern becomes `new`, with its stem for `%`."""
    stems = ((word, stem_of(pattern.strip(), word)) for word in text.split())
    return " ".join(word if stem is None else new.replace("%", stem, 1) for word, stem in stems)


def _filter(patterns: str, text: str, keep: bool) -> str:
    """Returns the words of `text` that match any of the patterns, or unless `keep` those that match none."""
    kinds = patterns.split()
    return " ".join(word for word in text.split() if any(stem_of(p, word) is not None for p in kinds) == keep)


def _words(first: str, last: str, text: str) -> str:
    """Returns the words of `text` from number `first` to `last`, counting from 1, or unknown text."""
    if not all(each.strip().isdecimal() and len(each) < 10 for each in (first, last)):
        return COMPUTED
    return " ".join(text.split()[int(first) - 1 : int(last)])


def _for_each_word(change: Callable[[str], str]) -> Callable[[str], str]:
    """Returns a function that applies `change` to each word of a text, and drops those left empty."""
    return lambda text: " ".join(filter(None, map(change, text.split())))


def _suffix(word: str) -> str:
    """Returns a file name's extension with its dot, or "" if it has none."""
    name = word.rpartition("/")[2]
    return name[name.rfind(".") :] if "." in name else ""


_FUNCTIONS: dict[str, tuple[int, Callable[..., str]]] = {
    "subst": (3, lambda old, new, text: text.replace(old, new) if old else text + new),
    "patsubst": (3, _patsubst),
    "strip": (1, _for_each_word(str)),
    "findstring": (2, lambda part, text: part if part in text else ""),
    "filter": (2, lambda patterns, text: _filter(patterns, text, True)),
    "filter-out": (2, lambda patterns, text: _filter(patterns, text, False)),
    "sort": (1, lambda text: " ".join(sorted(set(text.split())))),
    "word": (2, lambda number, text: _words(number, number, text)),
    "wordlist": (3, _words),
    "words": (1, lambda text: str(len(text.split()))),
    "firstword": (1, lambda text: "".join(text.split()[:1])),
    "lastword": (1, lambda text: "".join(text.split()[-1:])),
    "dir": (
        1,
        _for_each_word(lambda word: word[: word.rfind("/") + 1] or (word if has_anything(word) else "./")),
    ),
    "notdir": (1, _for_each_word(lambda word: word.rpartition("/")[2])),
    "suffix": (1, _for_each_word(_suffix)),
    "basename": (1, _for_each_word(lambda word: word.removesuffix(_suffix(word)))),
    "addprefix": (2, lambda start, text: " ".join(start + word for word in text.split())),
    "addsuffix": (2, lambda end, text: " ".join(word + end for word in text.split())),
}
# With text that is not known, their result is not known either.
_DECIDING = ("findstring", "filter", "word", "wordlist", "words")
_SPECIAL_FORMS: dict[str, Callable[[MakeExpander, str], str]] = {
    "if": MakeExpander._if,
    "or": MakeExpander._or,
    "and": MakeExpander._and,
    "foreach": MakeExpander._foreach,
    "call": MakeExpander._call,
    "eval": MakeExpander._eval,
    "shell": lambda expander, text: expander.shell(expander.expand(text)),
    "wildcard": MakeExpander._wildcard,
    "abspath": MakeExpander._absolute,
    "realpath": MakeExpander._absolute,
    "origin": MakeExpander._origin,
    "value": MakeExpander._value,
    **dict.fromkeys(("error", "warning", "info"), MakeExpander._message),
}
