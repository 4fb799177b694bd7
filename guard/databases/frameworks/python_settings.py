"""Works out the values of Python settings from their syntax tree. None of the code is run.

What is not understood has the value UNCLEAR. So has whatever is assigned in a branch that may or may not be
taken.
"""

from __future__ import annotations

import ast
import posixpath
import warnings
from typing import Any

from grammar.text import split_mark
from guard.databases.found import UNCLEAR, UnclearError
from guard.databases.frameworks.pydantic_fields import field_of, settings_class
from guard.databases.frameworks.python_libraries import Libraries
from guard.databases.frameworks.python_values import (
    Namespace,
    Outside,
    Path,
    ProjectFunction,
    Scope,
    forget,
    plain,
)
from guard.databases.surroundings import Surroundings

_MAX_STEPS = 30_000
_MAX_MODULES = 40
_MAX_DEPTH = 8
_MAX_LENGTH = 4000
_ENVIRON = Outside("os.environ")
# These set names in a way that no syntax tree shows.
_SETTING_ANY_NAME = ("exec", "globals", "locals", "vars", "split_settings.tools.include")
_FAULTS = (UnclearError, TypeError, ValueError, LookupError, AttributeError)


class _GiveUpError(Exception):
    """Nothing that has been worked out can be relied on."""


class _MissingModuleError(Exception):
    """An import of the project's own would fail."""


class SettingsReader:
    """A reader works out the names that a project's Python modules set, from their syntax trees.

    `folders` are those in which modules are looked for, and `argv` is the program's `sys.argv`.
    """

    def __init__(self, surroundings: Surroundings, folders: list[str], argv: list[str]) -> None:
        self.surroundings = surroundings
        self.libraries = Libraries(surroundings)
        self._folders = folders
        self._argv = argv
        self._modules: dict[str, Scope] = {}
        self._steps = 0
        self._depth = 0
        self._is_sure = True

    def read_file(self, path: str, name: str = "__main__") -> Scope:
        """Returns the names that a file sets."""
        try:
            return self._module_at(path, name)
        except (_GiveUpError, _MissingModuleError):
            raise UnclearError from None

    def read_module(self, name: str) -> Scope:
        """Returns the names that the project's module with that dotted name sets, or raises
        `UnclearError`.
        """
        files = self._files_of(name, self._folders)
        if not files:
            raise UnclearError
        return [self.read_file(path, name) for path in files][-1]

    def call_function(self, function: ProjectFunction) -> None:
        """Follows a call of one of the project's functions, with no arguments, for what it sets and connects
        to.
        """
        try:
            self._result_of_function(function, [], {})
        except (_GiveUpError, _MissingModuleError):
            raise UnclearError from None

    def _files_of(self, name: str, folders: list[str]) -> list[str]:
        """Returns a module's file after those of its packages, or nothing if the project lacks it."""
        parts = name.split(".") if name else []
        for folder in folders:
            stem = "/".join([folder, *parts])
            for path in (f"{stem}/__init__.py", f"{stem}.py"):
                if self.surroundings.text(path) is not None:
                    above = ["/".join([folder, *parts[:end], "__init__.py"]) for end in range(1, len(parts))]
                    return [*[each for each in above if self.surroundings.text(each)], path]
        return []

    def _module_at(self, path: str, name: str) -> Scope:
        """Returns the names that the file sets as the module `name`. Each file is evaluated only once."""
        if path not in self._modules:
            scope = self._modules[path] = {"__file__": path, "__name__": name}
            if len(self._modules) > _MAX_MODULES:
                raise _GiveUpError
            try:
                with warnings.catch_warnings(action="ignore"):
                    _, text = split_mark(self.surroundings.text(path) or "")
                    tree = ast.parse(text)
            except (SyntaxError, ValueError, MemoryError):
                raise _GiveUpError from None
            self._run(tree.body, scope)
        return self._modules[path]

    def _run(self, body: list[ast.stmt], scope: Scope) -> bool:
        """Evaluates statements in `scope`, and tells whether they have ended in a `return`."""
        return any(self._statement(node, scope) for node in body)

    def _run_perhaps(self, body: list[ast.stmt], scope: Scope) -> None:
        """Evaluates statements that may or may not run, so that whatever they assign becomes UNCLEAR."""
        was_sure, self._is_sure = self._is_sure, False
        try:
            self._run(body, scope)
        finally:
            self._is_sure = was_sure

    def _statement(self, node: ast.stmt, scope: Scope) -> bool:
        """Applies one statement to the names in `scope`, and tells whether it has ended in a `return`."""
        match node:
            case ast.Assign(targets, value):
                result = self._value(value, scope)
                for target in targets:
                    self._assign(target, result, scope)
            case ast.AnnAssign(target, _, value):
                self._assign(target, self._value(value, scope) if value else UNCLEAR, scope)
            case ast.AugAssign(target):
                forget(self._value(target, scope))
                self._assign(target, UNCLEAR, scope)
            case ast.Delete(targets):
                for target in targets:
                    self._assign(target, UNCLEAR, scope)
            case ast.Expr(value):
                self._value(value, scope)
            case ast.Return(value):
                result = self._value(value, scope) if value else None
                scope["return"] = result if self._is_sure and "return" not in scope else UNCLEAR
                return True
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                scope[name] = ProjectFunction(node, scope) if self._is_sure else UNCLEAR
            case ast.ClassDef(name):
                scope[name] = self._class(node, scope) if self._is_sure else UNCLEAR
            case ast.If(test, body, otherwise):
                truth = self._truth(test, scope)
                if truth is not None:
                    return self._run(body if truth else otherwise, scope)
                self._run_perhaps(body, scope)
                self._run_perhaps(otherwise, scope)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    self._value(item.context_expr, scope)
                    if item.optional_vars:
                        self._assign(item.optional_vars, UNCLEAR, scope)
                return self._try(body, [], scope)
            case ast.Try(body, handlers, otherwise, last):
                return self._try([*body, *otherwise], handlers, scope) | self._run(last, scope)
            case ast.For(target, _, body, otherwise):
                self._assign(target, UNCLEAR, scope)
                self._run_perhaps([*body, *otherwise], scope)
            case ast.While(_, body):
                self._run_perhaps(body, scope)
            case ast.Match(_, cases):
                for case in cases:
                    self._run_perhaps(case.body, scope)
            case ast.Global(names) if "DATABASES" in names:
                raise _GiveUpError
        return False

    def _try(self, body: list[ast.stmt], handlers: list[ast.ExceptHandler], scope: Scope) -> bool:
        """Evaluates a `try` statement's body and handlers, and tells whether they have ended in a `return`.

        Only a missing module of the project is known to raise. Libraries are taken to be installed.
        """
        try:
            has_returned = self._run(body, scope)
        except _MissingModuleError:
            return bool(handlers) and self._run(handlers[0].body, scope)
        for handler in handlers:
            if not (handler.type and ast.unparse(handler.type) in ("ImportError", "ModuleNotFoundError")):
                self._run_perhaps(handler.body, scope)
        return has_returned

    def _assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        """Gives a value to a name, a dict's key, a variable of the environment or an attribute.

        In code that may not run, it is UNCLEAR.
        """
        value = value if self._is_sure else UNCLEAR
        if isinstance(target, ast.Name):
            scope[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            for each in target.elts:
                self._assign(each, UNCLEAR, scope)
        elif isinstance(target, ast.Subscript):
            owner, key = self._value(target.value, scope), self._value(target.slice, scope)
            if owner == _ENVIRON:
                self.libraries.set_variable(key, value)
            elif isinstance(owner, dict) and isinstance(key, str):
                owner[key] = value
            else:
                forget(owner)
        elif isinstance(target, ast.Attribute):
            owner = self._value(target.value, scope)
            if isinstance(owner, Namespace):
                owner.names[target.attr] = value

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        """Binds the names of an import in `scope`: to a module of the project or its values, or else to a
        library's stand-in.
        """
        if isinstance(node, ast.Import):
            for alias in node.names:
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                self._imported(alias.name, self._folders)
                scope[alias.asname or name] = self._imported(name, self._folders) or Outside(name)
            return
        folders, name = self._folders, node.module or ""
        if node.level:
            way_up = "/".join(".." for _ in range(node.level))
            folders = [self.surroundings.path(way_up, scope["__file__"])]
        module = self._imported(name, folders)
        for alias in node.names:
            if alias.name == "*":
                if module is None:
                    raise _MissingModuleError
                for key, value in list(module.names.items()):
                    if not key.startswith("_") and (self._is_sure or scope.get(key) is not value):
                        scope[key] = value if self._is_sure else UNCLEAR
                continue
            if module is not None and alias.name in module.names:
                value = module.names[alias.name]
            else:
                dotted = f"{name}.{alias.name}".lstrip(".")
                is_library = module is None and not node.level
                value = self._imported(dotted, folders) or (Outside(dotted) if is_library else UNCLEAR)
            is_certain = self._is_sure or isinstance(value, Outside)
            scope[alias.asname or alias.name] = value if is_certain else UNCLEAR

    def _imported(self, name: str, folders: list[str]) -> Namespace | None:
        """Returns the project's module with that dotted name, evaluated, or None if the `folders` do not have
        it.
        """
        files = self._files_of(name, folders)
        # An application's models are many, and hold no settings.
        if "models" in name.split(".") and files:
            return Namespace({})
        scopes = [self._module_at(path, name) for path in files]
        return Namespace(scopes[-1]) if scopes else None

    def _class(self, node: ast.ClassDef, scope: Scope) -> Namespace:
        """Evaluates a class definition, and returns the names that it sets and inherits."""
        names: Scope = {}
        reads_environment = False
        for base in [self._value(each, scope) for each in reversed(node.bases)]:
            if isinstance(base, Namespace):
                names |= base.names
                reads_environment |= base.reads_environment
            elif isinstance(base, Outside):
                reads_environment |= base.name.endswith(".BaseSettings")
        inner = dict(scope)
        self._run(node.body, inner)
        own = {key: value for key, value in inner.items() if key not in scope or scope[key] is not value}
        if not reads_environment:
            return Namespace(names | own)
        keywords = {each.arg or "**": self._value(each.value, scope) for each in node.keywords}
        return settings_class(node, names, own, keywords)

    def _truth(self, node: ast.expr, scope: Scope) -> bool | None:
        """Returns whether a condition holds, or None if that is not known."""
        try:
            return bool(plain(self._value(node, scope)))
        except UnclearError:
            return None

    def _value(self, node: ast.expr, scope: Scope) -> Any:
        """Returns the value of an expression, or UNCLEAR if it is not understood or is too long a text."""
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise _GiveUpError
        try:
            value = self._expression(node, scope)
        except _FAULTS:
            return UNCLEAR
        return UNCLEAR if isinstance(value, str) and len(value) > _MAX_LENGTH else value

    def _expression(self, node: ast.expr, scope: Scope) -> Any:
        """Returns the value of an expression by its kind, and raises one of `_FAULTS` if it is not
        understood.
        """

        def known(inner: ast.expr) -> Any:
            return plain(self._value(inner, scope))

        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return scope.get(name, Outside(name))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                values = [self._value(item, scope) for item in items]
                return [UNCLEAR if isinstance(value, list) else value for value in values]
            case ast.Dict(keys, items):
                merged: Scope = {}
                for key, item in zip(keys, items, strict=True):
                    merged |= {known(key): self._value(item, scope)} if key else known(item)
                return merged
            case ast.JoinedStr(parts):
                return "".join(str(known(part)) for part in parts)
            case ast.FormattedValue(inner, -1, None) | ast.Await(inner):
                return self._value(inner, scope)
            case ast.NamedExpr(target, inner):
                self._assign(target, self._value(inner, scope), scope)
                return scope[target.id]
            case ast.BinOp(left, ast.Div(), right):
                return Path(posixpath.join(known(left), known(right)))
            case ast.BinOp(left, ast.Add(), right):
                return str.__add__(known(left), known(right))
            case ast.UnaryOp(ast.Not(), operand):
                return not known(operand)
            case ast.BoolOp(operator, operands):
                for operand in operands[:-1]:
                    if bool(value := known(operand)) == isinstance(operator, ast.Or):
                        return value
                return self._value(operands[-1], scope)
            case ast.IfExp(test, body, otherwise):
                return self._value(body if known(test) else otherwise, scope)
            case ast.Compare(left, [comparison], [right]):
                return self._compare(known(left), comparison, self._value(right, scope))
            case ast.Subscript(owner, index):
                return self._item(self._value(owner, scope), known(index))
            case ast.Attribute(owner, name):
                return self._attribute(self._value(owner, scope), name)
            case ast.Call():
                return self._call(node, scope)
        raise UnclearError

    def _compare(self, left: Any, comparison: ast.cmpop, right: Any) -> bool:
        """Returns the result of `in`, `==`, `is` or their negations.

        Any other comparison raises `UnclearError`.
        """
        if isinstance(comparison, ast.In | ast.NotIn):
            if right == Outside("sys.modules") and left == "pytest":
                is_in = "pytest" in self._argv[0]
            elif right == _ENVIRON:
                is_in = self.libraries.variable(left) is not None
            else:
                is_in = left in plain(right)
            return is_in == isinstance(comparison, ast.In)
        if isinstance(comparison, ast.Eq | ast.Is | ast.NotEq | ast.IsNot):
            return bool(left == plain(right)) == isinstance(comparison, ast.Eq | ast.Is)
        raise UnclearError

    def _item(self, owner: Any, key: Any) -> Any:
        """Returns `owner[key]`, where the owner may be `os.environ`."""
        if owner == _ENVIRON:
            value = self.libraries.variable(key)
            return UNCLEAR if value is None else value
        return plain(owner)[key]

    def _attribute(self, owner: Any, name: str) -> Any:
        """Returns an attribute of a library's stand-in, of a path, or of a module or class of the project."""
        if isinstance(owner, Outside):
            return (
                list(self._argv) if (owner.name, name) == ("sys", "argv") else Outside(f"{owner.name}.{name}")
            )
        if isinstance(owner, Path) and name in ("parent", "parents"):
            parts = owner.split("/")
            parents = [Path("/".join(parts[:end]) or "/") for end in range(len(parts) - 1, 0, -1)]
            return parents[0] if name == "parent" else parents
        if not isinstance(owner, Namespace):
            raise UnclearError
        value = owner.names[name]
        if isinstance(value, ProjectFunction) and "property" in "".join(
            map(ast.unparse, value.node.decorator_list)
        ):
            return self._result_of_function(value, [owner], {})
        return field_of(self.surroundings, owner, name) if owner.reads_environment else value

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        """Returns the result of a call: of a dict's method, of the project's own function or class, or of a
        library.
        """
        args = [self._value(each, scope) for each in node.args]
        named = {each.arg or "**": self._value(each.value, scope) for each in node.keywords}
        if isinstance(node.func, ast.Attribute):
            owner = self._value(node.func.value, scope)
            if isinstance(owner, dict):
                return self._on_dict(owner, node.func.attr, args, named)
            if not isinstance(owner, Outside | Namespace):
                return self.libraries.method(owner, node.func.attr, args, named)
            function = self._attribute(owner, node.func.attr)
        else:
            function = self._value(node.func, scope)
        if isinstance(function, ProjectFunction):
            return self._result_of_function(function, args, named)
        if isinstance(function, Namespace) and not (args or named or "__init__" in function.names):
            return function
        name = function.name if isinstance(function, Outside) else ""
        if name in _SETTING_ANY_NAME:
            raise _GiveUpError
        return self.libraries.call(name, args, named, scope["__file__"], is_sure=self._is_sure)

    def _on_dict(self, owner: dict[Any, Any], method: str, args: list[Any], named: Scope) -> Any:
        """Applies a method such as `get` or `update` to a dict, and returns its result.

        After an unknown one, the dict is not known.
        """
        if method == "get" and UNCLEAR not in owner:
            return owner.get(plain(args[0]), args[1] if len(args) > 1 else None)
        if method == "copy":
            return dict(owner)
        if method == "setdefault" and isinstance(args[0], str):
            return owner.setdefault(args[0], args[1] if self._is_sure else UNCLEAR)
        if method == "update" and "**" not in named and all(isinstance(each, dict) for each in args):
            for given in (*args, named):
                owner.update(given if self._is_sure else dict.fromkeys(given, UNCLEAR))
        else:
            forget(owner)
        return UNCLEAR

    def _result_of_function(self, function: ProjectFunction, args: list[Any], named: Scope) -> Any:
        """Evaluates the body of one of the project's functions with those arguments, and returns
        its result.
        """
        if self._depth >= _MAX_DEPTH:
            raise _GiveUpError
        signature = function.node.args
        names = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        defaults = [self._value(each, function.scope) for each in signature.defaults]
        scope = function.scope | dict.fromkeys(
            [*names, *(each.arg for each in signature.kwonlyargs)], UNCLEAR
        )
        scope.pop("return", None)
        scope |= dict(zip(reversed(names), reversed(defaults), strict=False))
        scope |= dict(zip(names, args, strict=False)) | named
        self._depth += 1
        try:
            self._run(function.node.body, scope)
        finally:
            self._depth -= 1
        return scope.get("return")
