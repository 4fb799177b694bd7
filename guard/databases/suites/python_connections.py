"""Follows a piece of Python back to the database that it uses.

It gathers the addresses in all that the code depends on. Where those are not one and the same, or one of them
is SQLite, a container or a mock, the database is not known.
"""

from __future__ import annotations

import ast
import re

from guard.databases.clients import at_url
from guard.databases.found import OnServer, UnclearError, engine_named, on_server
from guard.databases.suites.python_code import (
    DefinitionNode,
    FunctionNode,
    LocatedNode,
    dotted,
    own_nodes,
    results_of,
)
from guard.databases.suites.runs import FOR_TESTS, URL
from guard.databases.urls import address_of, fields_of_conninfo, from_fields
from guard.databases.uses import MYSQL, POSTGRESQL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.databases.suites.python_code import PythonModules

_STAND_INS = (
    r"(?:^|\.)(?:\w*Container|\w*Mock|patch|create_autospec|create_database|SqliteDatabase)\b|sqlite3?\."
)
_READS_A_VARIABLE = r"(?:^|\.)(?:getenv|environ\.get|environ|env|env\.str|config)$"
_NAME_KEYWORDS = ("dbname", "database", "db", "path")
_KEYWORDS = (("host",), ("port",), _NAME_KEYWORDS, ("user", "username"), ("password",))
_MAX_DEPTH = 20


class DatabaseTracer:
    """A tracer follows Python code through the project's modules, and gathers the databases' addresses that
    it depends on.
    """

    def __init__(self, modules: PythonModules) -> None:
        self.modules = modules
        self.run = modules.run
        self._found: set[OnServer] = set()
        self._seen: set[ast.AST] = set()
        # This is set once the code has been followed to its end, with no address and no stand-in on the way.
        self.has_no_address = False

    def database_of(self, starts: list[list[LocatedNode]]) -> OnServer | None:
        """Returns the database that some code uses, or None if there is none, several, or a stand-in such as
        a mock.

        Each of the `starts` is a wider part of the code than the last, and the first that leads to any
        address decides.
        """
        try:
            for pieces in starts:
                for code in pieces:
                    self._gather(code)
                if self._found:
                    return self._found.pop() if len(self._found) == 1 else None
        except (UnclearError, RecursionError):
            return None
        self.has_no_address = True
        return None

    def text(self, code: LocatedNode, depth: int = 0) -> str | None:
        """Returns the value of an expression as text, or None for a variable that is not set.

        One that is not known raises `UnclearError`.
        """
        self.modules.spend()
        node = code.node
        if depth > _MAX_DEPTH:
            raise UnclearError
        if isinstance(node, ast.Constant):
            return None if node.value is None else str(node.value)
        if isinstance(node, ast.FormattedValue):
            return self.text(code.at(node.value), depth + 1)
        if isinstance(node, ast.JoinedStr):
            return "".join(self.text(code.at(part), depth + 1) or "" for part in node.values)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return "".join(self.text(code.at(part), depth + 1) or "" for part in (node.left, node.right))
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
            return next(filter(None, (self.text(code.at(part), depth + 1) for part in node.values)), None)
        if isinstance(node, ast.Subscript) and re.search(r"(?:^|\.)environ$", dotted(node.value)):
            return self._variable(code, self.text(code.at(node.slice), depth + 1) or "")
        if isinstance(node, ast.Call):
            return self._result(code, node, depth + 1)
        if isinstance(node, ast.Attribute) and self._is_pydantic(code.at(node.value)):
            value = self.run.variable(node.attr.upper())
            if value is not None:
                return value
        sources = results_of(code) if isinstance(node, FunctionNode) else self.modules.meanings(code)
        if len(sources) != 1:
            raise UnclearError
        return self.text(sources[0], depth + 1)

    def _variable(self, reader: LocatedNode, name: str) -> str | None:
        """Returns the value of a variable of the environment as the code `reader` gets it.

        A module that reads it on import misses what the tests set only after importing it.
        """
        is_read_on_import = not any(isinstance(scope, FunctionNode) for scope in reader.scopes)
        is_too_late = is_read_on_import and reader.path in self.modules.too_late.get(name, ())
        return self.run.variable(name, before_tests=is_too_late and name not in self.run.preset)

    def _result(self, code: LocatedNode, call: ast.Call, depth: int) -> str | None:
        """Returns the text that a call gives: a variable's value, a conversion, a replacement, or what the
        project's function returns.
        """
        name, arguments = dotted(call), [code.at(each) for each in call.args]
        if arguments and re.search(_READS_A_VARIABLE, name):
            value = self._variable(code, self.text(arguments[0], depth) or "")
            defaults = arguments[1:] + [
                code.at(each.value) for each in call.keywords if each.arg == "default"
            ]
            return self.text(defaults[0], depth) if value is None and defaults else value
        if name in ("str", "int") and arguments:
            return self.text(arguments[0], depth)
        if isinstance(call.func, ast.Attribute) and call.func.attr == "replace" and len(arguments) > 1:
            whole, old, new = (
                self.text(each, depth) or "" for each in (code.at(call.func.value), *arguments[:2])
            )
            return whole.replace(old, new, 1 if arguments[2:] else -1)
        return self.text(code.at(call.func), depth)

    def _is_pydantic(self, code: LocatedNode) -> bool:
        """Tells whether an expression is a settings class of pydantic's, or an instance of one."""
        owners = self.modules.owners(code)
        owners += [base for owner in owners for base in self.modules.bases(owner)]
        bases = [dotted(base) for owner in owners for base in getattr(owner.node, "bases", ())]
        return any(base.endswith("BaseSettings") for base in bases)

    def _gather(self, code: LocatedNode) -> None:
        """Collects the addresses in a node and in all that it refers to.

        A stand-in such as a mock raises `UnclearError`.
        """
        node = code.node
        if node in self._seen or isinstance(node, ast.Module | ast.Compare | ast.Assert | ast.Raise):
            return
        self._seen.add(node)
        self.modules.spend()
        if isinstance(node, ast.Call | ast.Name) and re.search(_STAND_INS, dotted(node)):
            raise UnclearError
        if isinstance(node, ast.expr) and self._takes_address(code):
            return
        if isinstance(node, DefinitionNode):
            for child in ast.iter_child_nodes(node):
                self._gather(code.inside(child))
        elif isinstance(node, ast.arg) and len(code.scopes) > 1:
            for each in self.modules.meanings(code.at(ast.Name(node.arg))):
                self._gather(each)
        else:
            meanings = self.modules.meanings(code)
            for each in meanings + self._set_up(code, meanings):
                self._gather(each)
            for child in ast.iter_child_nodes(node) if not meanings else ():
                self._gather(code.at(child))

    def _set_up(self, code: LocatedNode, meanings: list[LocatedNode]) -> list[LocatedNode]:
        """Returns the settings that an object is given, here and where it is made."""
        if not isinstance(code.node, ast.Name):
            return []
        setting = ast.Name(f"{code.node.id}[]")
        there = [each for meaning in meanings for each in self.modules.meanings(meaning.at(setting))]
        is_bound_on_import = any(
            _binds_flask_app(meaning) for meaning in meanings if meaning.path != code.path
        )
        return there if is_bound_on_import else there + self.modules.meanings(code.at(setting))

    def _takes_address(self, code: LocatedNode) -> bool:
        """Notes the database if the expression is an address, and says whether its value is known."""
        node = code.node
        if isinstance(node, ast.Call) and (found := self._by_keywords(code, node)):
            self._found.add(found)
            return True
        try:
            text = self.text(code)
        except UnclearError:
            if self._may_be_other_address(code):
                raise
            return False
        if text is None or ("://" not in text and "dbname=" not in text and text != ":memory:"):
            return text is not None
        if text.startswith(("sqlite", ":memory:")):
            raise UnclearError
        if re.fullmatch(URL, text) and address_of(text):
            database = at_url(self.run.surroundings, text)
            self._found |= {database} if isinstance(database, OnServer) else set()
        elif re.match(r"\w+=", text):
            self._found.add(from_fields(POSTGRESQL, fields_of_conninfo(text)))
        self.run.is_redirected |= isinstance(node, ast.Constant) and self.run.is_test_code(code.path)
        return True

    def _may_be_other_address(self, code: LocatedNode) -> bool:
        """Tells whether an expression of unknown value builds a database's address, perhaps from another."""
        node = code.node
        name = dotted(node)
        if isinstance(node, ast.Call | ast.Subscript) and re.search(r"environ|getenv", name):
            return bool(re.search(r"(?i)database|db_|postgres|mysql", ast.unparse(node)))
        is_built = isinstance(node, ast.JoinedStr | ast.BinOp) or name.endswith(
            (".replace", ".set", ".format")
        )
        if not is_built:
            return False
        spelled = ast.unparse(node)
        is_address = re.search(r"(?i)url|uri|dsn", spelled) and re.search(FOR_TESTS, spelled)
        return bool(
            is_address or re.search(r"(?:sqlite|postgres|mysql)[\w+]*://\S*\{|sqlite:|database=", spelled)
        )

    def _by_keywords(self, code: LocatedNode, call: ast.Call) -> OnServer | None:
        """Returns the database of a call such as `connect(host=..., dbname=...)`, or of one that builds a URL
        from such parts, or else None.
        """
        given = {each.arg: code.at(each.value) for each in call.keywords}
        name = dotted(call)
        if given.keys().isdisjoint(_NAME_KEYWORDS) or not name.endswith(
            ("connect", "_pool", ".build", "URL.create")
        ):
            return None
        scheme = given.get("scheme") or given.get("drivername") or (call.args and code.at(call.args[0]))
        if scheme:
            engine = engine_named(self.text(scheme))
        elif re.search(r"(?i)mysql|mariadb|psycopg|asyncpg|pg8000", name):
            engine = MYSQL if re.search(r"(?i)mysql|mariadb", name) else POSTGRESQL
        else:
            return None
        values = [next((self.text(given[key]) for key in keys if key in given), None) for keys in _KEYWORDS]
        self.run.is_redirected |= self.run.is_test_code(code.path) and isinstance(
            given.get("host", code).node, ast.Constant
        )
        return on_server(engine, *values)


def _binds_flask_app(app: LocatedNode) -> bool:
    """Tells whether a value is a Flask application that its module gives to Flask-SQLAlchemy on import.

    Flask-SQLAlchemy 3 makes its engines when it is given the application, so a later setting is ignored.
    """
    calls = [node for node in own_nodes(app.scopes[0]) if isinstance(node, ast.Call)] if app.scopes else []
    binding = [call for call in calls if dotted(call).endswith(("SQLAlchemy", "db.init_app")) and call.args]
    return bool(binding) and dotted(app.node) == "Flask"
