"""Finds the database of Django's own connection, in code that sets Django up by itself."""

from __future__ import annotations

import ast
import re
from glob import escape, glob

from guard.databases.code_losses import CodeLoss
from guard.databases.source_files import line_at
from guard.databases.suites.python_code import dotted
from guard.databases.suites.runs import FOR_TESTS, Emptying

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from guard.databases.found import OnServer
    from guard.databases.suites.python_code import LocatedNode, PythonModules
    from guard.databases.suites.runs import SuiteRun

_SETS_UP = r"\b(?:django\.setup|get_[aw]sgi_application)\(|from django import setup"
_USES_CONNECTION = r"\.objects\b|\bcall_command\(|\bdjango\.db\b"
_GOES_ELSEWHERE = (
    r"\.using\(|\busing=|\bconnections\[|db_manager|\bdatabase=|settings\.configure|DATABASES|settings_dict"
    r"|setup_databases|create_test_db|DiscoverRunner|get_runner|django_db|pytest_django"
)
_REQUIREMENTS = (
    r"/(?:[^/]*requirements[^/]*\.(?:txt|in)|requirements/[^/]*|pyproject\.toml|Pipfile|\w+\.lock)$"
)
# This takes the place of the fixture that makes the run's database, and does not ask for the original.
_OWN_SET_UP = r"(?m)^def django_db_setup\((?![^)]*\bdjango_db_setup\b)"
_CHOOSES_DATABASE = r"DATABASES|settings_dict|setup_databases|create_test_db"
_FLUSHING = (
    r"(?m)^[^#\n]*(?:django_db\([^)]*(?:transaction|reset_sequences)=True|\b(?:transactional_db|live_server)\b"
    r"|\((?:\w+\.)*(?:Transaction|(?:Static)?LiveServer)TestCase\))"
)
_SETTINGS_MODULE = "DJANGO_SETTINGS_MODULE"


def is_set_up_in(text: str) -> bool:
    """Tells whether the code starts Django, and leaves it the database of its settings."""
    return bool(re.search(_SETS_UP, text)) and not re.search(_GOES_ELSEWHERE, text)


def variables_of(run: SuiteRun) -> dict[str, str | None]:
    """Returns the variables that the code has put in the environment.

    None stands for a value that is not known.
    """
    unset = {name: value for name, value in run.defaults.items() if run.surroundings.get(name) is None}
    return unset | run.assigned


def database_of_tests(
    modules: PythonModules, settings: str, code: LocatedNode, pieces: list[LocatedNode]
) -> OnServer | None:
    """Returns the database that `code` empties, unless the run has its own or rolls the work back."""
    run = modules.run
    paths = {each.path for each in pieces if run.is_test_code(each.path)}
    if run.call.name.endswith(" test") or not is_set_up_in("\n".join(map(run.files.text, paths))):
        return None
    if not re.search(_USES_CONNECTION, run.files.text(code.path)) or _is_rolled_back(run, code):
        return None
    variables = variables_of(run)
    known = {name: value for name, value in variables.items() if value is not None}
    if known != variables or _has_pytest_django(run, settings):
        return None
    database = run.of_framework("django", "", known)
    if not run.files.first(run.folder, "manage.py") and known.keys() == {_SETTINGS_MODULE}:
        # Nothing names the everyday settings, so only their name tells whether these are for tests.
        run.is_configured = run.is_redirected = bool(re.search(FOR_TESTS, known[_SETTINGS_MODULE]))
    return database


def flushed_by_pytest_django(
    run: SuiteRun, settings: str, conftests: list[str], tests: Iterable[str]
) -> Iterator[Emptying]:
    """Yields the first transactional test, if a `django_db_setup` fixture keeps pytest-django from making a
    database.

    Such a test then flushes the working database.
    """
    shared = "\n".join(map(run.files.text, conftests))
    if not re.search(_OWN_SET_UP, shared) or re.search(_CHOOSES_DATABASE, shared):
        return
    in_command = re.search(r"--ds[= ]([\w.]+)", f"{' '.join(run.call.args)} {settings}")
    in_settings = re.search(rf"""(?m)^{_SETTINGS_MODULE}\s*=\s*["']?([\w.]+)""", settings)
    module = in_command[1] if in_command else run.surroundings.get(_SETTINGS_MODULE)
    if not module and in_settings:
        module = in_settings[1]
    if not module:
        return
    for path in tests:
        text = run.files.text(path)
        if flushing := re.search(_FLUSHING, text):
            if database := run.of_framework("django", "", {_SETTINGS_MODULE: module}):
                yield Emptying(path, CodeLoss(line_at(text, flushing.end()), "empties every table"), database)
            return


def _is_rolled_back(run: SuiteRun, code: LocatedNode) -> bool:
    """Tells whether the code runs only within Django's `TestCase`, which has each class of tests in a
    transaction.
    """
    with_test_case = {
        path
        for path in run.tests
        if re.search(r"django\.test\b.*\bTestCase|APITestCase", run.files.text(path))
    }
    classes = [scope for scope in code.scopes if isinstance(scope, ast.ClassDef)]
    is_in_one = any(dotted(base).endswith("TestCase") for each in classes for base in each.bases)
    if code.path in run.tests:
        return is_in_one and code.path in with_test_case
    return with_test_case == run.tests


def _has_pytest_django(run: SuiteRun, settings: str) -> bool:
    """Tells whether the run uses pytest-django, going by its options, its virtual environment and the
    project's requirements.

    That plugin makes a database for the run, and keeps tests from any other.
    """
    if not run.call.name.startswith(("pytest", "py.test")) or "no:django" in f"{run.call.args} {settings}":
        return False
    if re.search(rf"(?m)^{_SETTINGS_MODULE}\s*=|--ds\b|--(?:reuse|create)-db", settings):
        return True
    if any(word.startswith(("--ds", "--reuse-db", "--create-db")) for word in run.call.args):
        return True
    folders = run.files.folders_up(run.folder)
    environments = [f"{folder}/{name}" for folder in folders for name in (".venv", "venv", "env")]
    for environment in filter(None, [*environments, run.surroundings.login("VIRTUAL_ENV")]):
        for library in ("lib/*", "Lib"):
            if glob(f"{escape(environment)}/{library}/site-packages/pytest_django"):
                return True
    near = [path for folder in folders for path in _files_near_top(folder)]
    listed = [run.files.text(path) for path in near if re.search(_REQUIREMENTS, path)]
    return any(re.search(r"(?im)^[^#\n]*pytest[-_]django", text) for text in listed)


def _files_near_top(folder: str) -> list[str]:
    """Returns the paths, with slashes, of all that is in a folder or in its subfolder `requirements`."""
    paths = glob(f"{escape(folder)}/*") + glob(f"{escape(folder)}/requirements/*")
    return [path.replace("\\", "/") for path in paths]
