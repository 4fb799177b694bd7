"""Reads a Makefile, as GNU make does before it builds: variables, conditionals, includes and rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from guard.analysis.call import ProgramCall
from guard.analysis.origins import FileText
from guard.analysis.values import COMPUTED, NEVER_SET, has_anything, is_known
from guard.tasks.make_text import Expander, Variable, find_outside, split, stem_of
from guard.tasks.runs import Place, is_file, task_file

_LINE = re.compile(r"(?:\\\n|[^\n])+")
_CONTINUATION = re.compile(r"[ \t]*\\\n\s*")
_COMMENT = re.compile(r"(?<!\\)#")
_CONDITIONALS = ("ifeq", "ifneq", "ifdef", "ifndef")
_FIRST_WORD = re.compile(r"([\w.-]*)(?![^\s(])\s*(.*)", re.DOTALL)
_MODIFIERS = re.compile(r"(?:(?:override|export|private)\s+)*")
_QUOTED_PAIR = re.compile(r"""(["'])(.*?)\1\s*(["'])(.*?)\3""")
_MAX_INCLUDED = 50


class Rule(NamedTuple):
    """`recipe` has each line's text and place. `stem` is what `%` stood for."""

    prerequisites: list[str]
    recipe: list[tuple[str, Place]]
    stem: str = ""


class Makefile:
    """A conditional that is not known is taken to be `guess`. If there was one, it `has_guessed`."""

    def __init__(self, call: ProgramCall, first: FileText, guess: bool) -> None:
        self.text = Expander(call, Place(first, 0, 0), self._evaluate)
        self.rules: dict[str, list[Rule]] = {}
        self.patterns: list[tuple[str, Rule]] = []
        # For each target, the assignments that hold while it is made.
        self.settings: dict[str, list[str]] = {}
        self.exported: set[str] = set()
        self.first_target = ""
        self.has_guessed = False
        self._call = call
        self._guess = guess
        self._recipe: list[tuple[str, Place]] | None = None
        self._included: list[str] = []

    def read(self, file: FileText, name: str) -> None:
        self._included.append(name)
        self.text.variables["MAKEFILE_LIST"] = Variable(" ".join(self._included), simple=True)
        self._read_lines((found[0], Place(file, *found.span())) for found in _LINE.finditer(file))

    def assign(self, line: str, *, fixed: bool = False) -> bool:
        """Returns whether the line is an assignment."""
        modifiers = _MODIFIERS.match(line)
        start = modifiers.end() if modifiers else 0
        at = find_outside(line, ":=", start)
        end = at if at < 0 else at + len(line[at:]) - len(line[at:].lstrip(":"))
        if at < 0 or line[end : end + 1] != "=":
            return False
        at -= at == end and at > start and line[at - 1] in "?+!"
        name = self.text.expand(line[start:at]).strip()
        if "export" in line[:start]:
            self.exported.add(name)
        self._set(name, line[at : end + 1], line[end + 1 :].lstrip(), fixed or "override" in line[:start])
        return True

    def _set(self, name: str, operator: str, text: str, fixed: bool) -> None:
        old = self.text.look_up(name)
        if old and ((old.fixed and not fixed) or operator == "?="):
            return
        if operator == "+=" and old:
            new = old._replace(text=f"{old.text} {self.text.expand(text) if old.simple else text}".lstrip())
        elif operator == "!=":
            new = Variable(self.text.shell(self.text.expand(text)), simple=True)
        else:
            new = Variable(self.text.expand(text), simple=True) if operator[0] == ":" else Variable(text)
        self.text.variables[name] = new._replace(fixed=fixed)

    def _evaluate(self, text: str) -> None:
        place, recipe = self.text.place, self._recipe
        self._read_lines((found[0], place) for found in _LINE.finditer(text))
        self._recipe = recipe

    def _read_lines(self, lines: Iterator[tuple[str, Place]]) -> None:
        # For each open conditional: whether its present branch is taken, and whether one has been.
        branches: list[tuple[bool, bool]] = []
        self._recipe = None
        for raw, place in lines:
            self._call.analysis.spend(2)
            is_taken = all(taken for taken, _ in branches)
            if raw.startswith("\t") and self._recipe is not None:
                self._recipe += [(raw[1:].replace("\\\n\t", "\\\n"), place)] * is_taken
                continue
            self.text.place = place
            line = _without_comment(_CONTINUATION.sub(" ", raw)).lstrip()
            word, rest = _first_word(line)
            if word in _CONDITIONALS:
                holds = is_taken and self._holds(word, rest)
                branches.append((holds, holds or not is_taken))
            elif word == "else" and branches:
                word, rest = _first_word(rest)
                holds = not branches[-1][1] and (word not in _CONDITIONALS or self._holds(word, rest))
                branches[-1] = holds, holds or branches[-1][1]
            elif word == "endif":
                del branches[-1:]
            elif "define" in (word, _first_word(rest)[0] * (word in ("override", "export"))):
                self._define(line.partition("define")[2], _until_endef(lines), is_taken)
            elif is_taken and line.strip():
                self._recipe = None
                self._statement(line, word, rest, place)

    def _define(self, header: str, body: str, is_taken: bool) -> None:
        name = header.strip().rstrip(":+?=")
        if is_taken:
            self._set(self.text.expand(name).strip(), header.strip()[len(name) :] or "=", body, False)

    def _statement(self, line: str, word: str, rest: str, place: Place) -> None:
        if self.assign(line):
            return
        if word in ("include", "-include", "sinclude"):
            for name in self.text.expand(rest).split():
                self._include(name, is_optional=word != "include")
        elif word == "export":
            self.exported.update(self.text.expand(rest).split() or ["*"])
        elif (colon := find_outside(line, ":")) >= 0:
            self._rule(self.text.expand(line[:colon]).split(), line[colon + 1 :].removeprefix(":"), place)
        elif ":" in (expanded := self.text.expand(line)) and "$" not in expanded:
            self._statement(expanded, "", "", place)

    def _include(self, name: str, *, is_optional: bool) -> None:
        file = task_file(self._call, name) if len(self._included) < _MAX_INCLUDED else None
        if file is not None and name not in self._included:
            self.read(file, name)
        elif file is None and (not is_optional or has_anything(name) or is_file(self._call, name)):
            self.text.has_gaps = self.text.has_gaps or not name.endswith(".d")

    def _rule(self, targets: list[str], rest: str, place: Place) -> None:
        semicolon = find_outside(rest, ";")
        needs, first_line = (rest, None) if semicolon < 0 else (rest[:semicolon], rest[semicolon + 1 :])
        if find_outside(needs, "=") >= 0:
            for target in targets:
                self.settings.setdefault(target, []).append(rest.strip())
            return
        self._recipe = [] if first_line is None else [(first_line, place)]
        pattern, colon, needs = self.text.expand(needs).rpartition(":")
        prerequisites = [each.removeprefix("./") for each in needs.replace("|", " ").split()]
        for target in (each.removeprefix("./") for each in targets):
            if "%" in target:
                self.patterns.append((target, Rule(prerequisites, self._recipe)))
                continue
            stem = (colon and stem_of(pattern.strip(), target)) or ""
            own = [each.replace("%", stem, 1) for each in prerequisites] if colon else prerequisites
            self.rules.setdefault(target, []).append(Rule(own, self._recipe, stem))
            if not self.first_target and (not target.startswith(".") or "/" in target):
                self.first_target = target

    def _holds(self, word: str, text: str) -> bool:
        if word.endswith("def"):
            variable = self.text.look_up(self.text.expand(text).strip())
            sides = [variable.text if variable else COMPUTED * self.text.has_gaps, ""]
        else:
            text = text.strip()
            pair = _QUOTED_PAIR.fullmatch(text)
            sides = [pair[2], pair[4]] if pair else [*split(text[1:-1], 2), ""][:2]
            sides = [self.text.expand(side.strip()).replace(NEVER_SET, "") for side in sides]
        if not all(map(is_known, sides)):
            self.has_guessed = True
            return self._guess
        return (sides[0] == sides[1]) == (word in ("ifeq", "ifndef"))


def _without_comment(line: str) -> str:
    at = -1
    while "#" in line and (at := find_outside(line, "#", at + 1)) >= 0:
        if _COMMENT.match(line, at):
            line = line[:at]
            break
    return line.replace("\\#", "#")


def _first_word(line: str) -> tuple[str, str]:
    """A directive and what follows it. A variable of the same name is none."""
    found = _FIRST_WORD.match(line)
    return (found[1], found[2]) if found and not found[2].startswith(("=", ":", "?=", "+=")) else ("", line)


def _until_endef(lines: Iterator[tuple[str, Place]]) -> str:
    body, depth = [], 1
    for raw, _ in lines:
        depth += {"define": 1, "endef": -1}.get(_first_word(raw.lstrip(" "))[0], 0)
        if not depth:
            break
        body.append(raw)
    return "\n".join(body)
