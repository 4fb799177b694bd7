"""Finds the code that a run of pytest, unittest or `manage.py test` reaches, and that empties tables.

Django's runners make a database for each run. So its own connection counts only where the tests set Django up
without one, or where the settings give that database the working one's name.
"""

from __future__ import annotations

import ast
import posixpath
import re

from guard.databases.code_losses import CodeLoss
from guard.databases.found import UnclearError
from guard.databases.source_files import joined, line_at
from guard.databases.suites.django_connection import database_of_tests, flushed_by_pytest_django
from guard.databases.suites.python_code import (
    DefinitionNode,
    FunctionNode,
    LocatedNode,
    PythonModules,
    decorators_of,
    dotted,
    members_of,
    own_nodes,
)
from guard.databases.suites.python_connections import DatabaseTracer
from guard.databases.suites.runs import Emptying, SuiteRun

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# A call of one of these may lead to a function of the project's own that empties tables.
_RESETTING = r"(?:reset|clear|clean|wipe|drop|recreate|init)_?(?:db|database|tables|all)\w*\("
_RUN_UNASKED = r"(?i)(?:async)?(?:set_?up|tear_?down)\w*|pytest_\w+"
_SETTINGS_FILES = "pytest.toml .pytest.toml pytest.ini .pytest.ini pyproject.toml tox.ini setup.cfg".split()
_PATCH = r"(?:\w+\.)?(?:mock\.|mocker\.)patch(?:\.object)?|patch(?:\.object)?"
_MAX_TRACES = 20
_MAX_OTHER_TESTS = 20


def emptyings(run: SuiteRun) -> Iterator[Emptying]:
    """Yields each place at which the Python tests of a run, or the code that they reach, empty a known
    database.
    """
    if run.call.name.endswith(" test"):
        yield from _by_django(run)
    modules = PythonModules(run)
    is_pytest = run.call.name.startswith(("pytest", "py.test"))
    settings = _pytest_settings(run) if is_pytest else ""
    tests = _selected_by_pytest(run, settings) if is_pytest else _selected_by_unittest(run)
    run.tests.update(tests)
    folders = {folder for path in tests for folder in run.files.folders_up(posixpath.dirname(path))}
    beside = [path for folder in folders if run.is_test_code(folder) for path in run.files.below(folder)]
    conftests = [f"{folder}/conftest.py" for folder in folders]
    support = [path for path in {*beside, *conftests} if re.search(r"/(?!test_)[^/]*\.py$", path)]
    if is_pytest:
        yield from flushed_by_pytest_django(run, settings, conftests, tests)
    telling = [path for path in (*sorted(support), *tests) if _may_empty_tables(run, path)]
    # Other tests are parsed only if a helper empties tables, and then first those that name a part of it.
    shared = "\n".join(run.files.text(path) for path in telling if path not in tests)
    names = set(re.findall(r"def (\w+)", shared))
    others = [path for path in tests if path not in telling] if shared else []
    others.sort(key=lambda path: not any(name in run.files.text(path) for name in names))
    reached: set[ast.AST] = set()
    common: list[LocatedNode] = []
    traces = 0
    for path in [path for path in tests if path in telling] + others[:_MAX_OTHER_TESTS]:
        modules.plugins = (
            _plugins_of(modules, path) if is_pytest and not run.arguments.has("--noconftest") else []
        )
        pieces = _reached_from(modules, modules.module(path), tests[path], reached)
        common += [code for code in pieces if code.path != path]
        for code, loss in _losses_in(run, pieces):
            traces += 1
            if traces > _MAX_TRACES:
                return
            starts = _places_to_search(code, loss.line, pieces)
            # A first pass reads the project's modules, one of which may load an env file for tests.
            DatabaseTracer(modules).database_of(starts)
            _take_variables(modules, settings, [*common, *pieces])
            run.is_redirected = run.is_configured = False
            tracer = DatabaseTracer(modules)
            database = tracer.database_of(starts)
            if tracer.has_no_address:
                database = database_of_tests(modules, settings, code, [*common, *pieces])
            if database is not None and not _moves_lazy_flask_engine(run, [*common, *pieces]):
                yield Emptying(code.path, loss, database)


def _moves_lazy_flask_engine(run: SuiteRun, pieces: list[LocatedNode]) -> bool:
    """Tells whether the tests set their own database URL in a project that pins Flask-SQLAlchemy 2.

    That version reads its setting each time that it needs an engine, so a test may change it.
    """
    tests = {code.path for code in pieces if run.is_test_code(code.path)}
    if not any("SQLALCHEMY_DATABASE_URI" in run.files.text(path) for path in tests):
        return False
    names = ("requirements.txt", "pyproject.toml", "Pipfile", "poetry.lock", "uv.lock")
    folders = run.files.folders_up(run.folder)
    pins = "\n".join(run.files.text(f"{folder}/{name}") for folder in folders for name in names)
    return bool(re.search(r"""(?i)flask[-_]sqlalchemy(?:"\nversion)?[ ="^~]+2\.""", pins))


def _by_django(run: SuiteRun) -> Iterator[Emptying]:
    """Yields the setting in which Django's `TEST` names the working database.

    Django drops that one, or else empties it between tests.
    """
    for path, text in run.settings.items():
        match = re.search(r"""(?m)^[^#\n]*?["']TEST["']\s*:\s*\{[^}]*?["']NAME["']\s*:\s*["'](\w+)""", text)
        database = match and run.of_framework("django", "", {})
        if match and database and database.address.name == match[1]:
            loss = CodeLoss(
                line_at(text, match.start(1)), "replaces the working database", drops_database=True
            )
            yield Emptying(path, loss, database)


def _may_empty_tables(run: SuiteRun, path: str) -> bool:
    """Tells whether a Python file empties tables, or calls a function with a name such as `reset_db`."""
    return bool(run.losses_in(path, "python") or re.search(_RESETTING, run.files.text(path)))


def _pytest_settings(run: SuiteRun) -> str:
    """Returns the text of pytest's sections in the nearest settings file that has any, without comments."""
    named = run.arguments.values("-c", "--config-file")
    for folder in run.files.folders_up(run.folder):
        for name in named or _SETTINGS_FILES:
            text = run.files.text(joined(folder, name))
            if sections := re.findall(r"(?ms)^\[(?:tool[.:])?pytest[^\n]*\n.*?(?=^\[|\Z)", text):
                return re.sub(r"(?m)^\s*[#;].*", "", "".join(sections))
    return ""


def _listed(settings: str, key: str) -> list[str]:
    """Returns the entries of a setting, in INI or in TOML."""
    match = re.search(rf"(?m)^{key}\s*=(.*(?:\n[ \t]+.*)*)", settings)
    return re.findall(r"[^\s\"',\[\]]+", match[1]) if match else []


def _files_named(globs: list[str]) -> str:
    """Returns a pattern for the paths whose ends match one of the globs."""
    names = [re.sub(r"(?:\\\*)+", "[^/]*", re.escape(glob)).replace(r"\?", "[^/]") for glob in globs]
    return f"/(?:{'|'.join(names)})$"


def _selected_by_pytest(run: SuiteRun, settings: str) -> dict[str, list[str]]:
    """Returns each test file, with the names of the tests or classes that are asked for in it, if any."""
    tests: dict[str, list[str]] = {}
    ignored = [joined(run.folder, path) for path in run.arguments.values("--ignore")]
    pattern = _files_named(_listed(settings, "python_files") or ["test_*.py", "*_test.py"])
    for operand in run.operands() or _listed(settings, "testpaths") or ["."]:
        place, *names = operand.partition("[")[0].split("::")
        for path in run.selected([place], pattern):
            if path.endswith(".py") and not any(f"{path}/".startswith(f"{each}/") for each in ignored):
                tests.setdefault(path, []).extend(names[-1:])
    return tests


def _selected_by_unittest(run: SuiteRun) -> dict[str, list[str]]:
    """Returns each test file that unittest would run, with the name of the test or class that is asked for in
    it, if any.
    """
    labels = [label for label in run.operands() if label != "discover"]
    tests: dict[str, list[str]] = {}
    pattern = _files_named([run.arguments.value("-p", "--pattern") or "test*.py"])
    for label in labels or run.arguments.values("-s", "--start-directory") or ["."]:
        parts = [label] if "/" in label or label.endswith(".py") or label == "." else label.split(".")
        for length in range(len(parts), 0, -1):
            stem = "/".join(parts[:length])
            if paths := run.selected([stem, f"{stem}.py"], pattern):
                tests |= dict.fromkeys(paths, parts[length:][-1:])
                break
    return tests


def _plugins_of(modules: PythonModules, test: str) -> list[LocatedNode]:
    """Returns the `conftest.py` modules that apply to a test file, the nearest first, and then the plugins
    that they list.
    """
    folders = modules.run.files.folders_up(posixpath.dirname(test))
    plugins = [modules.module(f"{folder}/conftest.py") for folder in folders]
    for conftest in list(plugins):
        for listed in modules.member(conftest, "pytest_plugins"):
            paths = [modules.path_of(name, conftest.path) for name in _strings_in(listed.node)]
            plugins += map(modules.module, filter(None, paths))
    return plugins


def _reached_from(
    modules: PythonModules, module: LocatedNode, names: list[str], known: set[ast.AST]
) -> list[LocatedNode]:
    """Returns the modules and definitions that run for one test file, without those that are `known`."""
    pending = [*reversed(modules.plugins), module]
    pieces = []
    for code in pending:
        if code.node in known:
            continue
        known.add(code.node)
        pieces.append(code)
        if not modules.run.is_test_code(code.path):
            # The project's own functions count where a test calls them, and are not followed further.
            continue
        for member in members_of(code):
            if isinstance(code.node, FunctionNode) or _runs_by_itself(modules.run, member, names, module):
                pending.append(member)
        pending += modules.bases(code)
        for node in own_nodes(code.node):
            pending += _used_by(modules, code, node)
    return pieces


def _runs_by_itself(run: SuiteRun, member: LocatedNode, names: list[str], module: LocatedNode) -> bool:
    """Tells whether the test runner itself runs a function or a class: as set-up, as an automatic fixture or
    as a chosen test.

    `names` are the tests that the command asks for in the test file `module`, if any.
    """
    name, decorators = getattr(member.node, "name", ""), decorators_of(member.node)
    if re.search(r"\bskip\b", decorators):
        return False
    if (re.fullmatch(_RUN_UNASKED, name) and "fixture" not in decorators) or "autouse=True" in decorators:
        return True
    path = [getattr(node, "name", "") for node in (*member.scopes, member.node)]
    if isinstance(member.node, ast.ClassDef):
        tests = members_of(member) if member.path == module.path else []
        return any(_is_chosen(run, test, [*path, getattr(test.node, "name", "")], names) for test in tests)
    return "fixture" not in decorators and _is_chosen(run, member, path, names)


def _is_chosen(run: SuiteRun, test: LocatedNode, path: list[str], names: list[str]) -> bool:
    """Tells whether a function is a test that the command selects, by `names` and by pytest's `-k` and `-m`.

    `path` has the names of its classes, and then its own.
    """
    if not path[-1].startswith("test") or (names and set(names).isdisjoint(path)):
        return False
    words = " ".join([posixpath.basename(test.path), *path]).lower()
    marks = " ".join(map(decorators_of, (*test.scopes, test.node)))
    marks += "".join(re.findall(r"(?m)^pytestmark\b.*", run.files.text(test.path)))
    return _matches(run.arguments.value("-k"), words) and _matches(run.arguments.value("-m"), marks.lower())


def _matches(expression: str | None, text: str) -> bool:
    """Tells whether the text satisfies an expression of pytest's `-k` or `-m`.

    None, or one with brackets, is taken to match.
    """
    if not expression or "(" in expression:
        return True
    return any(
        all(
            (term.split()[-1] in text) != term.strip().startswith("not ")
            for term in choice.split(" and ")
            if term.strip()
        )
        for choice in expression.lower().split(" or ")
    )


def _used_by(modules: PythonModules, owner: LocatedNode, node: ast.AST) -> list[LocatedNode]:
    """Returns the fixtures that a node within `owner` asks for, or the project's functions that it calls or
    registers.
    """
    if isinstance(node, ast.arg):
        return modules.fixtures(owner, node.arg)
    if not isinstance(node, ast.Call):
        return []
    if dotted(node).endswith(("usefixtures", "getfixturevalue")):
        asker = owner if owner.scopes else owner.inside(node)
        return [each for name in _strings_in(node) for each in modules.fixtures(asker, name)]
    called = (
        [node.func, *node.args] if re.search(r"(?i)cleanup|finalizer|register", dotted(node)) else [node.func]
    )
    meanings = [each for function in called for each in modules.meanings(owner.inside(function))]
    return [each for each in meanings if isinstance(each.node, FunctionNode)]


def _losses_in(run: SuiteRun, pieces: list[LocatedNode]) -> Iterator[tuple[LocatedNode, CodeLoss]]:
    """Yields each loss in a line that runs in one of the `pieces`, with that piece, unless the piece only
    rolls its work back.
    """
    for path in dict.fromkeys(code.path for code in pieces):
        losses = run.losses_in(path, "python")
        for code in (each for each in pieces if each.path == path and losses):
            lines = _lines_that_run(code, is_test_code=run.is_test_code(path))
            calls = _names_called(code)
            is_rolled_back = "rollback" in calls and calls.isdisjoint(("commit", "drop_all"))
            yield from ((code, loss) for loss in losses if loss.line in lines and not is_rolled_back)


def _names_called(code: LocatedNode) -> set[str]:
    """Returns the last part of each name that a definition calls, such as `commit` for `session.commit()`."""
    return {dotted(node).rpartition(".")[2] for node in own_nodes(code.node) if isinstance(node, ast.Call)}


def _lines_that_run(code: LocatedNode, *, is_test_code: bool) -> set[int]:
    """Returns the numbers of a definition's lines that are taken to run.

    In the project's own code, what lies under a condition is taken not to. In test code, that goes only for
    `__main__`.
    """
    lines = {node.end_lineno for node in own_nodes(code.node) if isinstance(node, ast.Name | ast.Attribute)}
    for node in own_nodes(code.node):
        if isinstance(node, ast.If) and (not is_test_code or "__main__" in ast.unparse(node.test)):
            lines -= set(range(node.lineno, (node.end_lineno or 0) + 1))
    return set(filter(None, lines))


def _places_to_search(code: LocatedNode, line: int, pieces: list[LocatedNode]) -> list[list[LocatedNode]]:
    """Returns the places in which to look for the database of a loss at `line`, narrowest first.

    They are its statement, its definition, the definition that encloses that, and the callers among the
    `pieces`.
    """
    calls = [node for node in own_nodes(code.node) if isinstance(node, ast.Call)]
    statement = [code.inside(node) for node in calls if node.lineno <= line <= (node.end_lineno or 0)]
    name = getattr(code.node, "name", None)
    callers = [each for each in pieces if name in _names_called(each)]
    # A patch in the function, or in one that calls it, may stand in for the database.
    for function in (code, *callers):
        patches = [node for node in own_nodes(function.node) if re.fullmatch(_PATCH, dotted(node))]
        statement += map(function.inside, patches)
    owner = [LocatedNode(scope, code.path, code.scopes[:1]) for scope in code.scopes[1:2]]
    return [statement, [code], owner, [each for each in callers if isinstance(each.node, DefinitionNode)]]


def _take_variables(modules: PythonModules, settings: str, pieces: list[LocatedNode]) -> None:
    """Notes what pytest-env, pytest-dotenv and the tests' own code put in the environment."""
    run = modules.run
    table = settings.partition("pytest_env]")[2]
    for name, value in re.findall(r"""(?m)^(\w+)\s*=\s*["'](.*)["']""", table):
        run.assigned[name] = value
    for entry in _listed(settings, "env"):
        name, _, value = entry.partition("=")
        variables = run.defaults if "D:" in name else run.assigned
        variables[name.rpartition(":")[2]] = None if "{" in value else value
    run.preset |= {*run.assigned, *run.defaults} - modules.too_late.keys()
    for name in _listed(settings, "env_files") + run.arguments.values("--envfile"):
        run.load_for_tests(name)
    for code in (each for each in pieces if run.is_test_code(each.path)):
        for node in own_nodes(code.node):
            _take_variable(modules, code.inside(node))
    for path in list(modules.read):
        for name in re.findall(r"""["'/](\.env\.test\w*|\.?test\.env)["']""", run.files.text(path)):
            run.load_for_tests(name, overrides="override=True" in run.files.text(path))


def take_own_variables(modules: PythonModules, script: LocatedNode) -> None:
    """Notes what a script puts in the environment, in any of its functions."""
    for code in (script, *members_of(script)):
        for node in own_nodes(code.node):
            _take_variable(modules, code.inside(node))


def _take_variable(modules: PythonModules, code: LocatedNode) -> None:
    """Records the variables of the environment that one node sets, and which modules had been imported by
    then.
    """
    node, variables = code.node, modules.run.assigned
    pairs: list[tuple[ast.expr | None, ast.expr]] = []
    if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Subscript):
        pairs = [(target.slice, node.value)] if dotted(target).endswith("environ") else []
    elif (
        isinstance(node, ast.Call)
        and dotted(node).endswith(("setenv", "environ.setdefault"))
        and node.args[1:]
    ):
        pairs = [(node.args[0], node.args[1])]
        variables = modules.run.defaults if dotted(node).endswith("setdefault") else variables
    elif isinstance(node, ast.Call) and dotted(node).endswith(("environ.update", "patch.dict")):
        pairs = [(ast.Constant(each.arg), each.value) for each in node.keywords]
        for table in (each for each in node.args if isinstance(each, ast.Dict)):
            pairs += zip(table.keys, table.values, strict=True)
    for key, value in pairs:
        if isinstance(key, ast.Constant):
            earlier = modules.imported_before(code)
            modules.too_late[str(key.value)] = modules.too_late.get(str(key.value), earlier) & earlier
            try:
                variables[str(key.value)] = DatabaseTracer(modules).text(code.at(value))
            except UnclearError:
                variables[str(key.value)] = None


def _strings_in(node: ast.AST) -> list[str]:
    """Returns the string constants at any depth in a node."""
    return [
        each.value
        for each in ast.walk(node)
        if isinstance(each, ast.Constant) and isinstance(each.value, str)
    ]
