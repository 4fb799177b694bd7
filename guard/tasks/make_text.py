"""Expands the text of a Makefile: its variables, and GNU make's functions."""

from __future__ import annotations

import re
from collections.abc import Callable
from glob import iglob
from itertools import islice
from typing import NamedTuple

from guard.analysis.call import ProgramCall
from guard.analysis.values import COMPUTED, NEVER_SET, has_anything, is_known, without_marks
from guard.tasks.runs import Place

_DEFAULTS = {"RM": "rm -f", "MAKE": "make", "CC": "cc", "CXX": "c++", "AR": "ar", "SHELL": "/bin/sh"}
# People leave these unset on purpose.
_OPTIONAL = ("DESTDIR", "INSTALL_ROOT")
_MAX_FOUND = 30
_MAX_LENGTH = 200_000
_CALL = re.compile(r"([a-z-]+)[ \t]+")
_BRACKETS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]")}


class Variable(NamedTuple):
    """A `simple` one was expanded when it was set. One that is `fixed` came from the command line."""

    text: str
    simple: bool = False
    fixed: bool = False


class Expander:
    """`place` is the line that is being read. Once it `has_gaps`, an unset variable may be anything."""

    def __init__(self, call: ProgramCall, place: Place, evaluate: Callable[[str], None]) -> None:
        self.call = call
        self.place = place
        self.variables: dict[str, Variable] = {}
        self.has_gaps = False
        self._evaluate = evaluate
        self._open: list[str] = []

    def look_up(self, name: str) -> Variable | None:
        if name in self.variables:
            return self.variables[name]
        if name in ("CURDIR", "PWD"):
            return Variable(self.call.cwd, simple=True)
        if name != "SHELL" and (values := self.call.environment(name)):
            is_plain = len(values) == 1 and not has_anything(values[0])
            return Variable(values[0] if is_plain else COMPUTED, simple=True)
        if name == "OS" and self.call.analysis.site.paths.windows:
            return Variable("Windows_NT")
        return Variable(_DEFAULTS[name]) if name in _DEFAULTS else None

    def expand(self, text: str) -> str:
        analysis, pieces, at = self.call.analysis, [], 0
        analysis.spend(1 + len(text) // 500)
        while 0 <= (start := text.find("$", at)) < len(text) - 1:
            end = closing(text, start + 1) if text[start + 1] in _BRACKETS else start + 1
            inner = text[start + 2 : end] if end > start + 1 else text[end]
            value = "$" if text[start + 1] == "$" else self._reference(inner)
            if value is None:
                # Empty, unless the environment has it. That matters where it would start a path.
                starts_path = text[end + 1 : end + 2] == "/" and inner not in _OPTIONAL
                value = COMPUTED if self.has_gaps else NEVER_SET * starts_path
            pieces += [text[at:start], value]
            at = end + 1
            analysis.spend(2 + len(value) // 500)
        result = "".join(pieces) + text[at:]
        return result if len(result) <= _MAX_LENGTH else COMPUTED

    def with_variables(self, values: dict[str, str], text: str) -> str:
        hidden = {name: self.variables.get(name) for name in values}
        self.variables |= {name: Variable(value, simple=True) for name, value in values.items()}
        result = self.expand(text)
        for name, variable in hidden.items():
            self.variables.pop(name, None)
            self.variables |= {name: variable} if variable else {}
        return result

    def shell(self, code: str) -> str:
        return self.place.run(self.call, code, self.call.cwd, {}, captured=True).replace("\n", " ")

    def _reference(self, text: str) -> str | None:
        """None for a variable that is not set."""
        found = _CALL.match(text)
        if found and (found[1] in _FUNCTIONS or found[1] in _SPECIAL_FORMS):
            return self._function(found[1], text[found.end() :])
        name, colon, change = self.expand(text).partition(":")
        old, equals, new = change.partition("=")
        variable = self.look_up(name if equals else name + colon + change)
        if variable is None:
            return COMPUTED if has_anything(name) or found else None
        if name in self._open:
            return COMPUTED
        self._open.append(name)
        value = variable.text if variable.simple else self.expand(variable.text)
        self._open.pop()
        start = "%" * ("%" not in old)
        return _patsubst(start + old, start + new, value) if equals else value

    def _function(self, name: str, text: str) -> str:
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
        test, chosen, otherwise = (*split(text, 3), "", "")[:3]
        value = self.expand(test).strip()
        if value.strip(f"{COMPUTED} ") or not value:
            return self.expand(chosen if value else otherwise)
        options = {self.expand(chosen), self.expand(otherwise)}
        return options.pop() if len(options) == 1 else COMPUTED

    def _or(self, text: str) -> str:
        return next(filter(None, (self.expand(arg).strip() for arg in split(text))), "")

    def _and(self, text: str) -> str:
        values = [self.expand(arg).strip() for arg in split(text)]
        return values[-1] if all(values) else ""

    def _foreach(self, text: str) -> str:
        name, words, body = (*split(text, 3), "", "")[:3]
        name = self.expand(name).strip()
        return " ".join(self.with_variables({name: word}, body) for word in self.expand(words).split())

    def _call(self, text: str) -> str:
        args = [self.expand(arg) for arg in split(text)]
        variable = self.look_up(args[0].strip())
        if variable is None or has_anything(args[0]):
            return COMPUTED * (self.has_gaps or has_anything(args[0]))
        numbered = {str(number): arg for number, arg in enumerate([*args, *[""] * (10 - len(args))])}
        return self.with_variables(numbered, variable.text)

    def _eval(self, text: str) -> str:
        self._evaluate(self.expand(text))
        return ""

    def _wildcard(self, text: str) -> str:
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
        normalise = self.call.analysis.site.paths.normalise
        return " ".join(normalise(self.call.absolute(word)) for word in self.expand(text).split())

    def _origin(self, text: str) -> str:
        variable = self.look_up(self.expand(text).strip())
        return "undefined" if variable is None else "command line" if variable.fixed else "file"

    def _value(self, text: str) -> str:
        return (self.look_up(self.expand(text).strip()) or Variable("")).text

    def _message(self, text: str) -> str:
        self.expand(text)
        return ""


def closing(text: str, start: int) -> int:
    """Where the bracket at `start` ends, or else the text."""
    depth = 0
    for found in _BRACKETS[text[start]].finditer(text, start):
        depth += 1 if found[0] == text[start] else -1
        if not depth:
            return found.start()
    return len(text)


def find_outside(text: str, characters: str, start: int = 0) -> int:
    """The first of those characters that is in no `$(...)`, or -1."""
    pattern = re.compile(rf"\$[({{]|[{re.escape(characters)}]")
    while found := pattern.search(text, start):
        if len(found[0]) == 1:
            return found.start()
        start = closing(text, found.start() + 1) + 1
    return -1


def split(text: str, count: int = 100) -> list[str]:
    """A function's arguments. The last takes the rest."""
    args, start, at = list[str](), 0, 0
    while len(args) < count - 1 and (at := find_outside(text, ",(", at)) >= 0:
        if text[at] == ",":
            args.append(text[start:at])
            start = at + 1
        at = at + 1 if text[at] == "," else closing(text, at) + 1
    return [*args, text[start:]]


def stem_of(pattern: str, word: str) -> str | None:
    """What the pattern's `%` stands for. None if the word does not match."""
    start, percent, end = pattern.partition("%")
    if not percent:
        return "" if pattern == word else None
    fits = word.startswith(start) and word.endswith(end) and len(word) >= len(start + end)
    return word[len(start) : len(word) - len(end)] if fits else None


def _patsubst(pattern: str, new: str, text: str) -> str:
    stems = ((word, stem_of(pattern.strip(), word)) for word in text.split())
    return " ".join(word if stem is None else new.replace("%", stem, 1) for word, stem in stems)


def _filter(patterns: str, text: str, keep: bool) -> str:
    kinds = patterns.split()
    return " ".join(word for word in text.split() if any(stem_of(p, word) is not None for p in kinds) == keep)


def _words(first: str, last: str, text: str) -> str:
    if not all(each.strip().isdecimal() and len(each) < 10 for each in (first, last)):
        return COMPUTED
    return " ".join(text.split()[int(first) - 1 : int(last)])


def _each(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: " ".join(filter(None, map(change, text.split())))


def _suffix(word: str) -> str:
    name = word.rpartition("/")[2]
    return name[name.rfind(".") :] if "." in name else ""


_FUNCTIONS: dict[str, tuple[int, Callable[..., str]]] = {
    "subst": (3, lambda old, new, text: text.replace(old, new) if old else text + new),
    "patsubst": (3, _patsubst),
    "strip": (1, _each(str)),
    "findstring": (2, lambda part, text: part * (part in text)),
    "filter": (2, lambda patterns, text: _filter(patterns, text, True)),
    "filter-out": (2, lambda patterns, text: _filter(patterns, text, False)),
    "sort": (1, lambda text: " ".join(sorted(set(text.split())))),
    "word": (2, lambda number, text: _words(number, number, text)),
    "wordlist": (3, _words),
    "words": (1, lambda text: str(len(text.split()))),
    "firstword": (1, lambda text: "".join(text.split()[:1])),
    "lastword": (1, lambda text: "".join(text.split()[-1:])),
    "dir": (1, _each(lambda word: word[: word.rfind("/") + 1] or (word if has_anything(word) else "./"))),
    "notdir": (1, _each(lambda word: word.rpartition("/")[2])),
    "suffix": (1, _each(_suffix)),
    "basename": (1, _each(lambda word: word.removesuffix(_suffix(word)))),
    "addprefix": (2, lambda start, text: " ".join(start + word for word in text.split())),
    "addsuffix": (2, lambda end, text: " ".join(word + end for word in text.split())),
}
# With text that is not known, their result is not known either.
_DECIDING = ("findstring", "filter", "word", "wordlist", "words")
_SPECIAL_FORMS: dict[str, Callable[[Expander, str], str]] = {
    "if": Expander._if,
    "or": Expander._or,
    "and": Expander._and,
    "foreach": Expander._foreach,
    "call": Expander._call,
    "eval": Expander._eval,
    "shell": lambda expander, text: expander.shell(expander.expand(text)),
    "wildcard": Expander._wildcard,
    "abspath": Expander._absolute,
    "realpath": Expander._absolute,
    "origin": Expander._origin,
    "value": Expander._value,
    **dict.fromkeys(("error", "warning", "info"), Expander._message),
}
