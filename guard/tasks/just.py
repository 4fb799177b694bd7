"""Follows `just` through a justfile's recipes and their dependencies."""

from __future__ import annotations

import re
from textwrap import dedent
from typing import NamedTuple

from guard.analysis.call import ProgramCall
from guard.analysis.origins import FileText
from guard.programs.options import VALUE, parse_arguments
from guard.tasks.just_expressions import STRING, JustEvaluator
from guard.tasks.runs import TaskFileSpan, nearest_file, task_file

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
    """A recipe of a justfile, with its parameters, dependencies and attributes as they are written."""

    parameters: str
    dependencies: str
    body: TaskFileSpan
    attributes: str


def run(call: ProgramCall) -> None:
    """Follows the recipes that a call of `just` runs. A call that only lists or shows them runs none."""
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
    """Reads a justfile's recipes, variables and settings, and follows the recipes that are asked for."""

    def __init__(self, call: ProgramCall, file: FileText, folder: str) -> None:
        self._call = call
        self._values = JustEvaluator(call, folder, file.source.path)
        self._recipes: dict[str, list[_Recipe]] = {}
        self._aliases: dict[str, str] = {}
        self._settings: dict[str, str] = {}
        self._exported: set[str] = set()
        self._done: set[tuple[str, ...]] = set()
        self._read(file)

    def run(self, words: list[str]) -> None:
        """Follows `NAME=VALUE ... RECIPE ARGS ...`, or the first recipe if the words name none."""
        while words and "=" in words[0]:
            name, _, value = words.pop(0).partition("=")
            self._values.known[name] = value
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
        """Collects the assignments and recipes of a file, and of those that it imports."""
        attributes = ""
        for item in _ITEM.finditer(file):
            self._call.analysis.spend(5)
            # An item is an unindented line, and then the indented ones that follow it.
            line = item[1].replace("\\\n", " ").strip()
            place = TaskFileSpan(file, *item.span(1))
            if line.startswith("["):
                attributes += line
                continue
            if match := _ASSIGNMENT.match(line):
                self._assign((match[1] or "").strip(), match[2], f"{match[3] or 'true'}{item[2]}", place)
            elif match := re.match(rf"import\??\s+({STRING})", line):
                path = f"{file.source.path.rpartition('/')[0]}/{match[1][1:-1]}"
                if (other := task_file(self._call, path)) and ("import", path) not in self._done:
                    self._done.add(("import", path))
                    self._read(other)
            elif (match := _HEADER.match(line)) and self._is_for_this_system(attributes):
                recipe = _Recipe(
                    match[2], match[3].partition(" #")[0], TaskFileSpan(file, *item.span(2)), attributes
                )
                self._recipes.setdefault(match[1], []).append(recipe)
            attributes = ""

    def _assign(self, kind: str, name: str, expression: str, place: TaskFileSpan) -> None:
        """Records `name := expression`. `kind` is the word before it: "alias", "set", "export" or none."""
        if kind in ("alias", "set"):
            (self._aliases if kind == "alias" else self._settings)[name] = expression.strip()
        else:
            self._values.expressions[name] = expression, place
            if kind == "export":
                self._exported.add(name)

    def _is_for_this_system(self, attributes: str) -> bool:
        """Tells whether a recipe's attributes, such as `[linux]`, let it run here.

        All but Windows count as one.
        """
        systems = _SYSTEMS.intersection(re.findall(r"\w+", attributes))
        is_windows = self._call.analysis.site.paths.windows
        return not systems or bool(systems & {"windows"} if is_windows else systems - {"windows"})

    def _run_recipe(self, name: str, args: list[str]) -> None:
        """Follows a recipe and its dependencies, unless it has already run with these arguments."""
        name = self._aliases.get(name, name)
        if (name, *args) in self._done:
            return
        self._done.add((name, *args))
        self._call.analysis.descend()
        for recipe in self._recipes.get(name, ()):
            self._values.place = recipe.body
            parameters: dict[str, str] = {}
            exported = set(self._exported)
            for index, (many, dollar, parameter, default) in enumerate(_PARAMETER.findall(recipe.parameters)):
                if default and index >= len(args):
                    parameters[parameter] = self._values.evaluate(default, parameters)
                else:
                    parameters[parameter] = " ".join(args[index:] if many else args[index : index + 1])
                if dollar:
                    exported.add(parameter)
            before, _, after = recipe.dependencies.partition("&&")
            self._run_dependencies(before, parameters)
            if self._settings.get("export") == "true":
                exported.update(parameters, self._values.expressions)
            environment = {variable: self._values.evaluate(variable, parameters) for variable in exported}
            self._run_body(recipe, parameters, environment, args)
            self._run_dependencies(after, parameters)
        self._call.analysis.depth -= 1

    def _run_dependencies(self, text: str, parameters: dict[str, str]) -> None:
        """Follows each recipe that a list of dependencies, such as `build (push "main")`, names."""
        for called, args, plain in _DEPENDENCY.findall(text):
            self._run_recipe(called or plain, self._values.evaluate_each(args, parameters))

    def _run_body(
        self, recipe: _Recipe, parameters: dict[str, str], variables: dict[str, str], args: list[str]
    ) -> None:
        """Follows a recipe's body with its `{{...}}` filled in, and with `variables` in the environment.

        A body with a shebang is one script. Otherwise each line runs in a shell of its own.
        """

        def filled(text: str) -> str:
            return _INTERPOLATION.sub(
                lambda match: "{{" if match[1] is None else self._values.evaluate(match[1], parameters), text
            )

        file, start, end = recipe.body.file, recipe.body.start, recipe.body.end
        folder = self._call.cwd if "no-cd" in recipe.attributes else self._values.folder
        if moved := re.search(rf"working-directory\W*?({STRING})", recipe.attributes):
            folder = self._call.analysis.site.paths.absolute(moved[1][1:-1], folder)
        lines = [line for line in _BODY_LINE.finditer(file, start, end) if line[0].strip()]
        if not lines:
            return
        if lines[0][0].lstrip().startswith("#!") or "script" in recipe.attributes:
            code = dedent(filled(file[lines[0].start() : end]))
            named = code.partition("\n")[0].removeprefix("#!").split() if code.startswith("#!") else ["sh"]
            is_shell = any(word.rpartition("/")[2] in _SHELLS for word in named)
            place = TaskFileSpan(file, lines[0].start(), end)
            place.run(self._call, code, folder, variables, args, interpreter=() if is_shell else named)
            return
        is_windows = self._call.analysis.site.paths.windows
        shell = self._settings.get("windows-shell" if is_windows else "shell", "sh")
        is_powershell = "pwsh" in shell or "powershell" in shell
        interpreter = ["pwsh", "-Command"] if is_powershell else []
        for line in lines:
            self._values.place = place = TaskFileSpan(file, *line.span())
            code = filled(line[0]).lstrip("@- \t")
            place.run(self._call, code, folder, variables, args, interpreter=interpreter)
