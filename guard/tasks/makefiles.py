"""Reads a Makefile, as GNU make does before it builds: variables, conditionals, includes and rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from guard.analysis.call import ProgramCall
from guard.analysis.origins import FileText
from guard.analysis.values import COMPUTED, NEVER_SET, has_anything, is_known
from guard.tasks.make_text import MakeExpander, MakeVariable, find_outside, split, stem_of
from guard.tasks.runs import TaskFileSpan, is_file, task_file

_LINE = re.compile(r"(?:\\\n|[^\n])+")
_CONTINUATION = re.compile(r"[ \t]*\\\n\s*")
_COMMENT = re.compile(r"(?<!\\)#")
_CONDITIONALS = ("ifeq", "ifneq", "ifdef", "ifndef")
_FIRST_WORD = re.compile(r"([\w.-]*)(?![^\s(])\s*(.*)", re.DOTALL)
_MODIFIERS = re.compile(r"(?:(?:override|export|private)\s+)*")
_QUOTED_PAIR = re.compile(r"""(["'])(.*?)\1\s*(["'])(.*?)\3""")
_MAX_INCLUDED = 50


class MakeRule(NamedTuple):
    """A rule says how a target is made.

    `recipe` has each line's text and place. `stem` is what `%` stood for.
    """

    prerequisites: list[str]
    recipe: list[tuple[str, TaskFileSpan]]
    stem: str = ""


class Makefile:
    """Holds the rules and variables that have been read from the Makefiles of one run of make.

    A conditional that cannot be decided is taken to be `guess`. If there was one, it `has_guessed`.
    """

    def __init__(self, call: ProgramCall, first: FileText, guess: bool) -> None:
        self.text = MakeExpander(call, TaskFileSpan(first, 0, 0), self._evaluate)
        self.rules: dict[str, list[MakeRule]] = {}
        self.patterns: list[tuple[str, MakeRule]] = []
        # For each target, the assignments that hold while it is made.
        self.settings: dict[str, list[str]] = {}
        self.exported: set[str] = set()
        self.first_target = ""
        self.has_guessed = False
        self._call = call
        self._guess = guess
        self._recipe: list[tuple[str, TaskFileSpan]] | None = None
        self._included: list[str] = []

    def read(self, file: FileText, name: str) -> None:
        """Reads one Makefile, which make knows by `name`."""
        self._included.append(name)
        self.text.variables["MAKEFILE_LIST"] = MakeVariable(" ".join(self._included), simple=True)
        self._read_lines((found[0], TaskFileSpan(file, *found.span())) for found in _LINE.finditer(file))

    def assign(self, line: str, *, fixed: bool = False) -> bool:
        """Carries out a line if it is an assignment, and returns whether it is one.

        A `fixed` one is from the command line, and wins over those in the files.
        """
        modifiers = _MODIFIERS.match(line)
        name_start = modifiers.end() if modifiers else 0
        operator_start = find_outside(line, ":=", name_start)
        if operator_start < 0:
            return False
        # The operator is `=` after any number of colons, or after one of `?`, `+` and `!`.
        equals = len(line) - len(line[operator_start:].lstrip(":"))
        if line[equals : equals + 1] != "=":
            return False
        if operator_start == equals and equals > name_start and line[equals - 1] in "?+!":
            operator_start -= 1
        name = self.text.expand(line[name_start:operator_start]).strip()
        if "export" in line[:name_start]:
            self.exported.add(name)
        is_fixed = fixed or "override" in line[:name_start]
        self._set(name, line[operator_start : equals + 1], line[equals + 1 :].lstrip(), is_fixed)
        return True

    def _set(self, name: str, operator: str, text: str, fixed: bool) -> None:
        """Gives a variable its text by `=`, `:=`, `?=`, `+=` or `!=`.

        Only a `fixed` value replaces a fixed one.
        """
        old = self.text.look_up(name)
        if old and ((old.fixed and not fixed) or operator == "?="):
            return
        if operator == "+=" and old:
            new = old._replace(text=f"{old.text} {self.text.expand(text) if old.simple else text}".lstrip())
        elif operator == "!=":
            new = MakeVariable(self.text.shell(self.text.expand(text)), simple=True)
        else:
            new = (
                MakeVariable(self.text.expand(text), simple=True)
                if operator[0] == ":"
                else MakeVariable(text)
            )
        self.text.variables[name] = new._replace(fixed=fixed)

    def _evaluate(self, text: str) -> None:
        """Reads the text of `$(eval ...)` as lines of the Makefile, all at the current place."""
        place, recipe = self.text.place, self._recipe
        self._read_lines((found[0], place) for found in _LINE.finditer(text))
        self._recipe = recipe

    def _read_lines(self, lines: Iterator[tuple[str, TaskFileSpan]]) -> None:
        """Reads recipes, conditionals, `define` blocks and statements, and skips the branches not taken."""
        # For each open conditional: whether its present branch is taken, and whether one has been.
        branches: list[tuple[bool, bool]] = []
        self._recipe = None
        for raw, place in lines:
            self._call.analysis.spend(2)
            is_taken = all(taken for taken, _ in branches)
            if raw.startswith("\t") and self._recipe is not None:
                if is_taken:
                    self._recipe.append((raw[1:].replace("\\\n\t", "\\\n"), place))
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
            elif word == "define" or (word in ("override", "export") and _first_word(rest)[0] == "define"):
                self._define(line.partition("define")[2], _until_endef(lines), is_taken)
            elif is_taken and line.strip():
                self._recipe = None
                self._statement(line, word, rest, place)

    def _define(self, header: str, body: str, is_taken: bool) -> None:
        """Sets the variable of a `define` block, if its branch is taken.

        `header` is its name and operator.
        """
        name = header.strip().rstrip(":+?=")
        if is_taken:
            self._set(self.text.expand(name).strip(), header.strip()[len(name) :] or "=", body, False)

    def _statement(self, line: str, word: str, rest: str, place: TaskFileSpan) -> None:
        """Reads an assignment, an include, an export or a rule. `word` and `rest` are the line in two parts.

        Any other line is expanded, which may run commands or give a rule.
        """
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
        """Reads an included file once. If it cannot be read, notes that it may have set any variable.

        A missing optional file does not count, nor does a compiler's `.d` file of dependencies.
        """
        file = task_file(self._call, name) if len(self._included) < _MAX_INCLUDED else None
        if file is not None and name not in self._included:
            self.read(file, name)
        elif file is None and (not is_optional or has_anything(name) or is_file(self._call, name)):
            self.text.has_gaps = self.text.has_gaps or not name.endswith(".d")

    def _rule(self, targets: list[str], rest: str, place: TaskFileSpan) -> None:
        """Records a rule for each target. `rest` is what follows the colon.

        That may instead be an assignment for those targets alone, or start with the pattern of a static
        pattern rule.
        """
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
                self.patterns.append((target, MakeRule(prerequisites, self._recipe)))
                continue
            stem = (colon and stem_of(pattern.strip(), target)) or ""
            needed = [each.replace("%", stem, 1) for each in prerequisites] if colon else prerequisites
            self.rules.setdefault(target, []).append(MakeRule(needed, self._recipe, stem))
            if not self.first_target and (not target.startswith(".") or "/" in target):
                self.first_target = target

    def _holds(self, word: str, text: str) -> bool:
        """Tells whether an `ifeq`, `ifneq`, `ifdef` or `ifndef` holds. If that is not known, it guesses."""
        if word.endswith("def"):
            variable = self.text.look_up(self.text.expand(text).strip())
            if_unset = COMPUTED if self.text.has_gaps else ""
            sides = [variable.text if variable else if_unset, ""]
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
    """Returns a line up to its first `#` that is neither escaped nor in `$(...)`, with the
    others unescaped.
    """
    position = -1
    while "#" in line and (position := find_outside(line, "#", position + 1)) >= 0:
        if _COMMENT.match(line, position):
            line = line[:position]
            break
    return line.replace("\\#", "#")


def _first_word(line: str) -> tuple[str, str]:
    """Splits a line into its first word, which may be a directive, and what follows it.

    The word is "" if the line assigns a variable, or starts a rule, of that name.
    """
    found = _FIRST_WORD.match(line)
    return (found[1], found[2]) if found and not found[2].startswith(("=", ":", "?=", "+=")) else ("", line)


def _until_endef(lines: Iterator[tuple[str, TaskFileSpan]]) -> str:
    """Takes the lines of a `define` block up to its `endef`, and returns them as one text."""
    body, depth = [], 1
    for raw, _ in lines:
        depth += {"define": 1, "endef": -1}.get(_first_word(raw.lstrip(" "))[0], 0)
        if not depth:
            break
        body.append(raw)
    return "\n".join(body)
