"""Follows a script, or inline code, through the project's modules to its database, as is done for a test."""

from __future__ import annotations

import re

from grammar.errors import LimitError
from guard.databases.code import may_write
from guard.databases.found import FoundDatabase, OnServer, UnclearError
from guard.databases.frameworks import finder_for
from guard.databases.source_files import joined
from guard.databases.suites import django_connection, javascript, python
from guard.databases.suites.python_code import PythonModules
from guard.databases.suites.python_connections import DatabaseTracer
from guard.databases.suites.runs import SuiteRun
from guard.programs.options import Arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.analysis.disk import Disk

_WRITES = (
    r"(?i)\.(?:del|drop\w*|commit|sync\w*|latest|rollback)\(|call_command\(|\.seed\."
    r"|\b(?:insert\s+into|delete\s+from|truncate\s|update\s+\S+\s+set|(?:drop|alter|create)\s+table)"
)
# This ends a connection, though an ORM deletes a row by the same word.
_CLOSING = r"\b(?:db|knex|pool|conn\w*|\w*[dD]ataSource)\.destroy\(\)"
# The readers take `.env` for the file that is loaded.
_OTHER_ENV_FILE = r"""['"`/]\.env\.|dotenv-flow|\bloadEnv|\bchdir\b"""


def written_by(call: ProgramCall, disk: Disk, language: str, name: str, text: str) -> list[FoundDatabase]:
    """Returns the database of a script, whose path is `name`, if it or a module that it imports is seen to
    write.

    It returns none for code that only reads, and raises `UnclearError` if the database is not sure.
    """
    run = SuiteRun(call, disk, Arguments(), {})
    path = joined(run.folder, name)
    run.files.provide(path, text)
    try:
        return _by_python(run, path) if language == "python" else _by_javascript(run, path)
    except (LimitError, RecursionError) as error:
        raise UnclearError from error


def _by_python(run: SuiteRun, path: str) -> list[FoundDatabase]:
    """Returns the database that a Python script writes to, through Django or its own modules, or none if it
    does not write.
    """
    modules = PythonModules(run)
    script = modules.module(path)
    statements = [script.inside(node) for node in getattr(script.node, "body", ())]
    if not statements or not _any_writes(run, [path, *modules.imported_before(statements[-1])]):
        return []
    python.take_own_variables(modules, script)
    if django_connection.is_set_up_in(run.files.text(path)):
        run.surroundings.forced.update(django_connection.variables_of(run))
        return finder_for("django")(run.surroundings)
    return _if_sure(run, DatabaseTracer(modules).database_of([statements]), list(modules.read))


def _by_javascript(run: SuiteRun, path: str) -> list[FoundDatabase]:
    """Returns the database that a JavaScript file writes to through its imports, or none if it does not
    write.
    """
    if not _any_writes(run, [path, *javascript.imports_of(run, path)]):
        return []
    database = javascript.database_of(run, "node", [path], run.files.code(path, "javascript"))
    return _if_sure(run, database, list(run.imports))


def _any_writes(run: SuiteRun, paths: list[str]) -> bool:
    """Tells whether one of the files has an ORM's call or an SQL statement that writes."""
    texts = (re.sub(_CLOSING, "", run.files.text(path)) for path in paths)
    return any(may_write(text) or re.search(_WRITES, text) for text in texts)


def _if_sure(run: SuiteRun, database: OnServer | None, paths: list[str]) -> list[FoundDatabase]:
    """Returns the database that was traced for a script, or raises `UnclearError` if the script may get
    another.

    The readers are made for tests, so they prefer a setting for tests, and assume that the `paths` load only
    `.env`.
    """
    has_other_file = any(re.search(_OTHER_ENV_FILE, run.files.text(path)) for path in paths)
    if database is None or run.is_configured or has_other_file:
        raise UnclearError
    return [database]
