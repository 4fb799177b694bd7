"""Tells what a name stands for in a project's Python modules."""

from __future__ import annotations

import ast
import posixpath
from functools import lru_cache
from typing import NamedTuple

from grammar.errors import LimitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from guard.databases.suites.runs import SuiteRun

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
DefinitionNode = FunctionNode | ast.ClassDef
_MAX_IMPORTED = 30
_MAX_STEPS = 15_000


class LocatedNode(NamedTuple):
    """This is a node of a syntax tree, with its file and the definitions that it lies in, from the module
    inward.
    """

    node: ast.AST
    path: str
    scopes: tuple[ast.AST, ...]

    def at(self, node: ast.AST) -> LocatedNode:
        """Returns another node that lies in the same file and the same definitions."""
        return LocatedNode(node, self.path, self.scopes)

    def inside(self, node: ast.AST) -> LocatedNode:
        """Returns a node in the body of this definition."""
        return LocatedNode(node, self.path, (*self.scopes, self.node))


class PythonModules:
    """This resolves names, imports and fixtures across the Python modules of one run."""

    def __init__(self, run: SuiteRun) -> None:
        self.run = run
        # These are the modules whose fixtures any test may ask for, the nearest first.
        self.plugins: list[LocatedNode] = []
        self.read: dict[str, LocatedNode] = {}
        # For each variable that the tests set, these are the modules that have been imported by then.
        self.too_late: dict[str, set[str]] = {}
        self._steps = 0
        self._members: dict[tuple[ast.AST, str], list[LocatedNode]] = {}
        self._paths: dict[tuple[str, str, int], str] = {}
        self._bindings: dict[ast.AST, dict[str, list[ast.AST]]] = {}

    def spend(self) -> None:
        """Counts one step of work, and raises `LimitError` after too many."""
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise LimitError("the tests take too much work to follow")

    def module(self, path: str) -> LocatedNode:
        """Returns the parsed module at a path. Each is parsed only once."""
        if path not in self.read:
            self.read[path] = LocatedNode(self.run.files.tree(path), path, ())
        return self.read[path]

    def path_of(self, name: str, importer: str, level: int = 0) -> str:
        """Returns the project's file that `importer` gets for a module's name, or empty text.

        `level` counts a relative import's dots.
        """
        key = name, posixpath.dirname(importer), level
        if key not in self._paths:
            self._paths[key] = self._search(*key)
        return self._paths[key]

    def _search(self, name: str, folder: str, level: int) -> str:
        """Returns the file of a module that is imported from `folder`, or empty text.

        `level` counts a relative import's dots.
        """
        folders = self.run.files.folders_up(folder)
        starts = folders[level - 1 : level] if level else [*reversed(folders), f"{self.run.folder}/src"]
        stem = name.replace(".", "/") or "."
        found = (self.run.files.first(start, f"{stem}/__init__.py", f"{stem}.py") for start in starts)
        return next(filter(None, found), "")

    def imported_before(self, code: LocatedNode) -> set[str]:
        """Returns the project's modules that the top of its file imports before a statement, at any depth."""
        paths = [code.path]
        for path in paths:
            for node in getattr(self.module(path).node, "body", ()):
                if path == code.path and node.lineno > getattr(code.node, "lineno", 0):
                    break
                if isinstance(node, ast.ImportFrom) and len(paths) < _MAX_IMPORTED:
                    names = [node.module or "", *(f"{node.module or ''}.{each.name}" for each in node.names)]
                    found = {self.path_of(name.lstrip("."), path, node.level) for name in names}
                    paths += sorted(found - {"", *paths})
        return set(paths[1:])

    def meanings(self, code: LocatedNode) -> list[LocatedNode]:
        """Returns what a name or an attribute was given: values, definitions and modules, the latest last."""
        self.spend()
        node = code.node
        if isinstance(node, ast.Attribute) and code.scopes:
            # `import shop.db` binds the whole dotted name.
            imported = self.member(LocatedNode(code.scopes[0], code.path, ()), dotted(node))
            if imported and isinstance(imported[0].node, ast.Module):
                return imported
            return [
                each for owner in self.owners(code.at(node.value)) for each in self.member(owner, node.attr)
            ]
        if not isinstance(node, ast.Name):
            return []
        for depth in reversed(range(len(code.scopes))):
            found = self.member(LocatedNode(code.scopes[depth], code.path, code.scopes[:depth]), node.id)
            if found:
                return found
        return []

    def owners(self, code: LocatedNode, depth: int = 0) -> list[LocatedNode]:
        """Returns the modules and classes in which the attributes of a value are looked up."""
        node = code.node
        if isinstance(node, ast.Module | ast.ClassDef):
            return [code]
        if isinstance(node, ast.Name) and node.id in ("self", "cls"):
            classes = [place for place, scope in enumerate(code.scopes) if isinstance(scope, ast.ClassDef)]
            return [LocatedNode(code.scopes[place], code.path, code.scopes[:place]) for place in classes[-1:]]
        if isinstance(node, FunctionNode):
            sources = results_of(code)
        else:
            sources = [code.at(node.func)] if isinstance(node, ast.Call) else self.meanings(code)
        return [owner for each in sources[-3:] if depth < 6 for owner in self.owners(each, depth + 1)]

    def member(self, owner: LocatedNode, name: str) -> list[LocatedNode]:
        """Returns what a module, class or function binds to a name: values, definitions and modules.

        The result is cached.
        """
        key = owner.node, name
        if key not in self._members:
            # Modules may import a name from each other, and then it has no meaning.
            self._members[key] = []
            self._members[key] = self._look_up(owner, name)
        return self._members[key]

    def _look_up(self, owner: LocatedNode, name: str) -> list[LocatedNode]:
        """Returns what `owner` binds to a name, with imports and fixtures followed.

        For a class, `self.NAME` and its bases count too.
        """
        found: list[LocatedNode] = []
        bindings = self._bindings_of(owner.node)
        for node in bindings.get(name) or bindings.get("*", []):
            if isinstance(node, ast.Import | ast.ImportFrom):
                found += self._imported(node, name, owner.path)
            elif isinstance(node, ast.arg):
                found += self.fixtures(owner, name)
            else:
                found.append(owner.inside(node))
        if isinstance(owner.node, ast.ClassDef):
            found += [value for method in members_of(owner) for value in self._given_to_self(method, name)]
            for base in self.bases(owner) if not found else ():
                found += self.member(base, name)
        return found

    def bases(self, owner: LocatedNode) -> list[LocatedNode]:
        """Returns a class's direct base classes, as far as the project defines them."""
        named = [each for base in getattr(owner.node, "bases", ()) for each in self.meanings(owner.at(base))]
        return [each for each in named if isinstance(each.node, ast.ClassDef) and each.node is not owner.node]

    def fixtures(self, asker: LocatedNode, name: str) -> list[LocatedNode]:
        """Returns, in a list, the nearest pytest fixture that the parameter `name` of `asker` asks for.

        The list is empty if there is none.
        """
        if not self.run.is_test_code(asker.path):
            return []
        surroundings = [
            LocatedNode(scope, asker.path, asker.scopes[:depth]) for depth, scope in enumerate(asker.scopes)
        ]
        for owner in [*reversed(surroundings), *self.plugins]:
            members = [] if isinstance(owner.node, FunctionNode) else self.member(owner, name)
            found = [
                each
                for each in members
                if "fixture" in decorators_of(each.node) and each.node is not asker.node
            ]
            if found:
                return found[-1:]
        return []

    def _given_to_self(self, method: LocatedNode, name: str) -> list[LocatedNode]:
        """Returns the values that a method assigns to `self.NAME` or `cls.NAME`."""
        bindings = self._bindings_of(method.node)
        return [
            method.inside(node) for owner in ("self", "cls") for node in bindings.get(f"{owner}.{name}", ())
        ]

    def _imported(
        self, statement: ast.Import | ast.ImportFrom, name: str, importer: str
    ) -> list[LocatedNode]:
        """Returns what an import statement in the file `importer` binds to `name`, as far as that is in the
        project.
        """
        aliases = [each for each in statement.names if (each.asname or each.name) == name]
        original = aliases[0].name if aliases else name
        package, level = getattr(statement, "module", None) or "", getattr(statement, "level", 0)
        path = self.path_of(package, importer, level) if isinstance(statement, ast.ImportFrom) else ""
        if path and path != importer and (found := self.member(self.module(path), original)):
            return found
        path = self.path_of(f"{package}.{original}".lstrip("."), importer, level)
        return [self.module(path)] if path else []

    def _bindings_of(self, scope: ast.AST) -> dict[str, list[ast.AST]]:
        """Returns, for each name that a module or a definition binds, the nodes that it is bound to."""
        if scope not in self._bindings:
            bindings = self._bindings[scope] = {}
            for node in own_nodes(scope):
                for name, value in _bound_by(node):
                    bindings.setdefault(name, []).append(value)
        return self._bindings[scope]


@lru_cache(maxsize=256)
def own_nodes(scope: ast.AST) -> list[ast.AST]:
    """Returns the nodes of a definition in their order, but not those inside the definitions in it."""
    nodes, pending = [], list(ast.iter_child_nodes(scope))[::-1]
    while pending:
        node = pending.pop()
        nodes.append(node)
        if not isinstance(node, DefinitionNode):
            pending += list(ast.iter_child_nodes(node))[::-1]
    return nodes


def members_of(owner: LocatedNode) -> list[LocatedNode]:
    """Returns the functions and classes that are defined directly in a module or a definition."""
    return [owner.inside(node) for node in own_nodes(owner.node) if isinstance(node, DefinitionNode)]


def results_of(function: LocatedNode) -> list[LocatedNode]:
    """Returns the expressions that a function returns or yields."""
    nodes = [node for node in own_nodes(function.node) if isinstance(node, ast.Return | ast.Yield)]
    return [function.inside(node.value) for node in nodes if node.value]


def decorators_of(node: ast.AST) -> str:
    """Returns the source text of a definition's decorators, joined by spaces."""
    return " ".join(map(ast.unparse, getattr(node, "decorator_list", ())))


def dotted(node: ast.AST) -> str:
    """Returns a name such as `os.environ.get`, without any arguments and subscripts in it."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    if isinstance(node, ast.Call | ast.Subscript):
        return dotted(node.func if isinstance(node, ast.Call) else node.value)
    return node.id if isinstance(node, ast.Name) else ""


def _bound_by(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Yields each name that a node binds, with the node of its value.

    A setting that is given to an object counts under `NAME[]`.
    """
    if isinstance(node, DefinitionNode):
        yield node.name, node
    elif isinstance(node, ast.arg):
        yield node.arg, node
    elif isinstance(node, ast.Import | ast.ImportFrom):
        for alias in node.names:
            yield alias.asname or alias.name, node
    elif isinstance(node, ast.withitem) and node.optional_vars:
        yield dotted(node.optional_vars), node.context_expr
    elif isinstance(node, ast.AnnAssign):
        yield dotted(node.target), node.value or ast.Constant(None)
    elif isinstance(node, ast.Assign):
        for target in node.targets:
            name = dotted(target)
            if isinstance(target, ast.Subscript):
                # This sets something up in an object, as `app.config[KEY] = URL` does.
                name = f"{name.rpartition('.')[0] or name}[]"
            yield name, node.value
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        owner, _, method = dotted(node.value).rpartition(".")
        if owner.endswith(".config") or method in ("init_app", "configure"):
            yield f"{owner.removesuffix('.config')}[]", node.value
