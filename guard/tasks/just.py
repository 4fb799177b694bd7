"""Follows `just` through a justfile's recipes and their dependencies."""

from __future__ import annotations

import re
from typing import NamedTuple

from guard.analysis.call import ProgramCall
from guard.analysis.origins import FileText
from guard.programs.options import VALUE, parse_arguments
from guard.tasks.just_expressions import STRING, Evaluator
from guard.tasks.runs import Place, nearest_file, task_file

_KINDS = dict.fromkeys("-f --justfile -d --working-directory --shell --color -E --dotenv-path".split(), VALUE)
_ONLY_LOOKING = """-n --dry-run -l --list -s --show --summary --dump --evaluate --variables --fmt --init
--groups -h --help -V --version -e --edit --completions""".split()
_NAME = r"[A-Za-z_][\w-]*"
_ITEM = re.compile(rf"(?m)^(?![\s#])((?:{STRING}|\\\n|\([^()]*\)|[^\n])+)((?:\n(?:[ \t]+[^\n]*|(?=\n)))*)")
_ASSIGNMENT = re.compile(rf"(?s)(export\s+|alias\s+|set\s+)?({_NAME})\s*(?::=(.*)|$)")
_HEADER = re.compile(rf"(?s)@?({_NAME})((?:{STRING}|\([^()]*\)|[^:])*):(.*)")
_PARAMETER = re.compile(rf"([*+]?)(\$?)({_NAME})(?:=({STRING}|\([^()]*\)|[\w-]+))?")
_DEPENDENCY = re.compile(rf"\(\s*({_NAME})((?:{STRING}|\([^()]*\)|[^()])*)\)|({_NAME})")
_INTERPOLATION = re.compile(r"\{\{\{\{|\{\{(.*?)\}\}")
_BODY_LINE = re.compile(r"(?:\\\n|[^\n])+")
_SYSTEMS = {"linux", "macos", "unix", "windows", "openbsd"}
_SHELLS = ("sh", "bash", "zsh", "dash")


class _Recipe(NamedTuple):
    parameters: str
    dependencies: str
    body: Place
    attributes: str


def run(call: ProgramCall) -> None:
    arguments = parse_arguments(call.args, _KINDS, "exact", 0)
    path = arguments.value("-f", "--justfile") or nearest_file(call, ["justfile", "Justfile", ".justfile"])
    if arguments.has(*_ONLY_LOOKING) or (file := task_file(call, path)) is None:
        return
    folder = call.absolute(
        arguments.value("-d", "--working-directory") or file.source.path.rpartition("/")[0]
    )
    with call.analysis.following(file):
        _Justfile(call, file, call.analysis.site.paths.normalise(folder)).run(arguments.operands)


class _Justfile:
    def __init__(self, call: ProgramCall, file: FileText, folder: str) -> None:
        self._call = call
        self._values = Evaluator(call, folder, file.source.path)
        self._recipes: dict[str, list[_Recipe]] = {}
        self._aliases: dict[str, str] = {}
        self._settings: dict[str, str] = {}
        self._exported: set[str] = set()
        self._done: set[tuple[str, ...]] = set()
        self._read(file)

    def run(self, words: list[str]) -> None:
        while words and "=" in words[0]:
            name, _, self._values.known[name] = words.pop(0).partition("=")
        if "working-directory" in self._settings:
            moved = self._values.evaluate(self._settings["working-directory"], {})
            self._values.folder = self._call.analysis.site.paths.absolute(moved, self._values.folder)
        self._values.evaluate_all()
        words = words or list(self._recipes)[:1]
        while words and (recipes := self._recipes.get(self._aliases.get(words[0], words[0]))):
            parameters = _PARAMETER.findall(recipes[0].parameters)
            count = len(words) if any(many for many, *_ in parameters) else len(parameters)
            self._run_recipe(words[0], words[1 : 1 + count])
            words = words[1 + count :]

    def _read(self, file: FileText) -> None:
        attributes = ""
        for item in _ITEM.finditer(file):
            self._call.analysis.spend(5)
            line, place = item[1].replace("\\\n", " ").strip(), Place(file, *item.span(1))
            if line.startswith("["):
                attributes += line
                continue
            if found := _ASSIGNMENT.match(line):
                self._assign((found[1] or "").strip(), found[2], f"{found[3] or 'true'}{item[2]}", place)
            elif found := re.match(rf"import\??\s+({STRING})", line):
                path = f"{file.source.path.rpartition('/')[0]}/{found[1][1:-1]}"
                if (other := task_file(self._call, path)) and ("import", path) not in self._done:
                    self._done.add(("import", path))
                    self._read(other)
            elif (found := _HEADER.match(line)) and self._is_for_this_system(attributes):
                recipe = _Recipe(
                    found[2], found[3].partition(" #")[0], Place(file, *item.span(2)), attributes
                )
                self._recipes.setdefault(found[1], []).append(recipe)
            attributes = ""

    def _assign(self, kind: str, name: str, expression: str, place: Place) -> None:
        if kind in ("alias", "set"):
            (self._aliases if kind == "alias" else self._settings)[name] = expression.strip()
        else:
            self._values.expressions[name] = expression, place
            self._exported.update([name] * (kind == "export"))

    def _is_for_this_system(self, attributes: str) -> bool:
        systems = _SYSTEMS.intersection(re.findall(r"\w+", attributes))
        is_windows = self._call.analysis.site.paths.windows
        return not systems or bool(systems & {"windows"} if is_windows else systems - {"windows"})

    def _run_recipe(self, name: str, args: list[str]) -> None:
        name = self._aliases.get(name, name)
        if (name, *args) in self._done:
            return
        self._done.add((name, *args))
        self._call.analysis.descend()
        for recipe in self._recipes.get(name, ()):
            self._values.place = recipe.body
            own, exported = dict[str, str](), set(self._exported)
            for at, (many, dollar, parameter, default) in enumerate(_PARAMETER.findall(recipe.parameters)):
                given = " ".join(args[at:] if many else args[at : at + 1])
                own[parameter] = given if args[at:] or not default else self._values.evaluate(default, own)
                exported.update([parameter] * bool(dollar))
            before, _, after = recipe.dependencies.partition("&&")
            self._run_dependencies(before, own)
            if self._settings.get("export") == "true":
                exported.update(own, self._values.expressions)
            self._run_body(recipe, own, {each: self._values.evaluate(each, own) for each in exported}, args)
            self._run_dependencies(after, own)
        self._call.analysis.depth -= 1

    def _run_dependencies(self, text: str, own: dict[str, str]) -> None:
        for called, args, plain in _DEPENDENCY.findall(text):
            self._run_recipe(called or plain, self._values.evaluate_each(args, own))

    def _run_body(
        self, recipe: _Recipe, own: dict[str, str], variables: dict[str, str], args: list[str]
    ) -> None:
        def filled(text: str) -> str:
            return _INTERPOLATION.sub(
                lambda at: "{{" if at[1] is None else self._values.evaluate(at[1], own), text
            )

        file, start, end = recipe.body.file, recipe.body.start, recipe.body.end
        folder = self._call.cwd if "no-cd" in recipe.attributes else self._values.folder
        if moved := re.search(rf"working-directory\W*?({STRING})", recipe.attributes):
            folder = self._call.analysis.site.paths.absolute(moved[1][1:-1], folder)
        lines = [line for line in _BODY_LINE.finditer(file, start, end) if line[0].strip()]
        if not lines:
            return
        if lines[0][0].lstrip().startswith("#!") or "script" in recipe.attributes:
            from textwrap import dedent

            code = dedent(filled(file[lines[0].start() : end]))
            named = code.partition("\n")[0].removeprefix("#!").split() if code.startswith("#!") else ["sh"]
            is_shell = any(word.rpartition("/")[2] in _SHELLS for word in named)
            place = Place(file, lines[0].start(), end)
            place.run(self._call, code, folder, variables, args, interpreter=() if is_shell else named)
            return
        shell = self._settings.get("windows-shell" * self._call.analysis.site.paths.windows or "shell", "sh")
        is_powershell = "pwsh" in shell or "powershell" in shell
        for line in lines:
            self._values.place = place = Place(file, *line.span())
            code = filled(line[0]).lstrip("@- \t")
            place.run(
                self._call, code, folder, variables, args, interpreter=["pwsh", "-Command"] * is_powershell
            )
