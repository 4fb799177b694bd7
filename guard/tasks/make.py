"""Follows `make` through its goals and their prerequisites.

It never asks make itself, since even `make -n` runs `$(shell ...)`.
"""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.analysis.origins import FileText
from guard.analysis.state import GONE
from guard.analysis.values import BREAK, has_anything, is_known
from guard.programs.options import ATTACHED, VALUE, Arguments, parse_arguments
from guard.tasks.make_text import MakeVariable, stem_of
from guard.tasks.makefiles import Makefile, MakeRule
from guard.tasks.runs import is_file, task_file

_FOLDERS = ("-C", "--directory")
_FILES = ("-f", "--file", "--makefile")
_KINDS = dict.fromkeys((*_FOLDERS, *_FILES, "-I", "--include-dir", "-o", "-W", "-E", "--eval"), VALUE)
_KINDS |= dict.fromkeys(("-j", "-l", "-O"), ATTACHED)
_PRETENDING = ("-n", "--dry-run", "--just-print", "--recon", "-q", "--question", "-t", "--touch")
# The variable in which a make hands its overrides, and `-n`, to those that it starts.
_PASSED_ON = "make flags"
_COMMANDS = re.compile(r"(?<!\\)\n")


def run(call: ProgramCall) -> None:
    """Follows the recipes that a call of `make` runs, from the Makefiles that it names or finds."""
    passed_on = [word for flags in call.environment(_PASSED_ON)[:1] for word in flags.split(BREAK) if word]
    arguments = parse_arguments([*passed_on, *call.args], _KINDS, "exact")
    if arguments.has("-v", "--version", "-h", "--help"):
        return
    for folder in arguments.values(*_FOLDERS):
        call.enter(folder)
    usual = [name for name in ("GNUmakefile", "makefile", "Makefile") if is_file(call, name)][:1]
    files = {name: file for name in arguments.values(*_FILES) or usual if (file := task_file(call, name))}
    # What depends on the machine, such as `$(shell uname)`, is tried both ways.
    for guess in (True, False) if files else ():
        build = _Build(call, arguments, files, guess)
        with call.analysis.following(max(files.values(), key=len)):
            build.run()
        if not build.makefile.has_guessed:
            return


class _Build:
    """A build is one run of make. A conditional that cannot be decided is taken to be `guess`."""

    def __init__(
        self, call: ProgramCall, arguments: Arguments, files: dict[str, FileText], guess: bool
    ) -> None:
        self.makefile = Makefile(call, next(iter(files.values())), guess)
        self._call = call
        self._files = files
        self._text = self.makefile.text
        self._overrides = [each for each in arguments.operands if "=" in each]
        self._goals = [each for each in arguments.operands if "=" not in each and not each.isdecimal()]
        self._pretends = arguments.has(*_PRETENDING)
        self._makes_all = arguments.has("-B", "--always-make")
        self._made: set[str] = set()

    def run(self) -> None:
        """Reads the Makefiles after the command line's variables, and follows each goal, or
        the default one.
        """
        for override in self._overrides:
            self.makefile.assign(override, fixed=True)
        self._text.variables["MAKECMDGOALS"] = MakeVariable(" ".join(self._goals), simple=True)
        for name, file in self._files.items():
            self.makefile.read(file, name)
        default = self._text.expand("$(.DEFAULT_GOAL)") if ".DEFAULT_GOAL" in self._text.variables else ""
        for goal in self._goals or default.split() or [self.makefile.first_target]:
            self._make(goal.removeprefix("./"), is_goal=True)

    def _make(self, target: str, *, is_goal: bool = False) -> None:
        """Follows a target's prerequisites and then its recipe, once, with the target's own variables set.

        Times are not compared: only an existing file with no prerequisites counts as up to date.
        """
        if target in self._made or not is_known(target):
            return
        self._made.add(target)
        rules = self._rules_for(target, is_goal=is_goal)
        prerequisites = list(dict.fromkeys(each for rule in rules for each in rule.prerequisites))
        if not rules or not (
            prerequisites or self._makes_all or self._is_phony(target) or self._may_be_missing(target)
        ):
            return
        self._call.analysis.descend()
        settings = self.makefile.settings
        assignments = [
            line for name, lines in settings.items() if stem_of(name, target) is not None for line in lines
        ]
        outer = dict(self._text.variables) if assignments else self._text.variables
        for line in assignments:
            self.makefile.assign(line)
        for prerequisite in prerequisites:
            self._make(prerequisite)
        for rule in rules:
            self._run_recipe(target, rule._replace(prerequisites=[*rule.prerequisites, *prerequisites]))
        self._text.variables = outer
        self._call.analysis.depth -= 1

    def _rules_for(self, target: str, *, is_goal: bool) -> list[MakeRule]:
        """Returns a target's rules.

        If none has a recipe, the first pattern rule that can make it is added.
        """
        rules = self.makefile.rules.get(target, [])
        self._call.analysis.spend(3 + len(self.makefile.patterns) + len(self.makefile.settings))
        if any(rule.recipe for rule in rules) or self._is_phony(target):
            return rules
        for pattern, rule in self.makefile.patterns:
            stem = stem_of(pattern, target)
            if stem and rule.recipe and (pattern != "%" or (is_goal and not rules)):
                needs = [each.replace("%", stem, 1) for each in rule.prerequisites]
                if not any(self._may_be_missing(each) and not self._has_rule(each) for each in needs):
                    return [*rules, MakeRule(needs, rule.recipe, stem)]
        return rules

    def _has_rule(self, target: str) -> bool:
        """Tells whether a rule, or a pattern other than a bare `%`, is about the target."""
        patterns = (pattern for pattern, _ in self.makefile.patterns if pattern != "%")
        return target in self.makefile.rules or any(stem_of(pattern, target) for pattern in patterns)

    def _is_phony(self, target: str) -> bool:
        return any(target in rule.prerequisites for rule in self.makefile.rules.get(".PHONY", ()))

    def _may_be_missing(self, target: str) -> bool:
        return GONE in self._call.entries(target)

    def _run_recipe(self, target: str, rule: MakeRule) -> None:
        """Follows each command of a rule's recipe, with `$@`, `$<` and the other automatic variables set.

        Under `make -n` and its kin, only the lines that start with `+` or use `$(MAKE)` run.
        """
        needs = list(dict.fromkeys(rule.prerequisites))
        automatic = {"@": target, "<": "".join(needs[:1]), "*": rule.stem} | dict.fromkeys(
            "^+?", " ".join(needs)
        )
        for name in "@<*":
            folder, _, file = automatic[name].rpartition("/")
            automatic |= {f"{name}D": folder or ".", f"{name}F": file}
        lines = rule.recipe
        if lines and ".ONESHELL" in self.makefile.rules:
            lines = [("\n".join(text for text, _ in lines), lines[0][1])]
        for text, place in lines:
            self._text.place = place
            expanded = self._text.with_variables(automatic, text)
            commands = [_without_prefix(line) for line in _COMMANDS.split(expanded)]
            if self._pretends and not (text.lstrip(" @-").startswith("+") or "$(MAKE)" in text):
                continue
            for command in ["\n".join(commands)] if ".ONESHELL" in self.makefile.rules else commands:
                if command:
                    place.run(self._call, command, self._call.cwd, self._environment())

    def _environment(self) -> dict[str, str]:
        """Returns the variables that make exports to a recipe, and the flags for a make that it starts."""
        exported, variables = self.makefile.exported, self._text.variables
        exports_all = "*" in exported or ".EXPORT_ALL_VARIABLES" in self.makefile.rules
        names = [name for name, each in variables.items() if exports_all or each.fixed or name in exported]
        values = {name: self._text.expand(f"$({name})") for name in names if name.isidentifier()}
        flags = [*self._overrides, "-n"] if self._pretends else self._overrides
        return values | {_PASSED_ON: BREAK.join(flags)}


def _without_prefix(line: str) -> str:
    """Returns a recipe's line without its leading `@`, `-` and `+`.

    Unknown text right before the first word is taken for such a sign, as `$(Q)` is.
    """
    line = line.lstrip("@-+ \t")
    return line[1:] if has_anything(line[:1]) and line[1:2].isalpha() else line
