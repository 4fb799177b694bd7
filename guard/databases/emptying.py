"""Finds a test run that empties tables of a database which was not made for tests.

Test runs are the commonest command. So a few settings files and modules are searched for a server first, and
only a project that names one has its tests read, by the module in `suites` for their language.
"""

from __future__ import annotations

import re
import sys
from posixpath import dirname, normpath

from guard.analysis import tables
from guard.analysis.state import GONE
from guard.analysis.values import is_known
from guard.lookup import function_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.analysis.disk import Disk
    from guard.programs.options import Arguments

_SERVER = r"(?i)postgres|pgsql|mysql|mariadb|\bPG(?:HOST|DATABASE)\b|['\"]pg['\"]"
_SETTINGS = (
    r"\.env(?!.*(?:example|sample|dist|template)).*|phpunit.*xml.*|schema\.prisma"
    r"|(?:db|database|config|settings|conftest|knexfile|session|app|data-source)\.(?:py|[cm]?[jt]s|json|yml)"
    r"|(?:models|main|engine|connection|base|dev|development|local|__init__)\.py"
)
_TESTS = r"test_\w*\.py|\w*_test\.py|.*\.(?:test|spec)\.[cm]?[jt]s"
# In any other module, the mere name of a server says too little.
_CONNECTS = r"(?:postgres|mysql|mariadb)[\w+]*://|psycopg|asyncpg|pymysql|['\"](?:pg|mysql2)['\"/]"
_JAVASCRIPT_IMPORT = r"""(?:require\(|import\(?|from)\s*['"](\.[^'"\n]*)"""
_PYTHON_IMPORT = r"(?m)(?:^|;)[ \t]*(?:from (\.*)([\w.]*) import \(?(\w*)|import ([\w.]+))"
_MAX_TESTS = 10
_MAX_MODULES = 30
_MAX_TRIED = 600
_NO_SETTINGS_BELOW = ("node_modules", "vendor", "venv", "dist", "build", "docs", "examples", "__pycache__")
_MAX_DEPTH = 2
_MAX_FOLDERS = 40


def judge_test_run(call: ProgramCall, arguments: Arguments, language: str) -> None:
    """Records a loss if a test run would empty a working database.

    It does nothing in a project that names no server.
    """
    settings = settings_with_server(call)
    if settings is not None:
        judge = function_in("guard.databases.suites", "runs.judge")
        judge(call, call.analysis.site.disk, arguments, language, settings)


def settings_with_server(call: ProgramCall, script: tuple[str, str] | None = None) -> dict[str, str] | None:
    """Returns the project's settings files, or None unless they or a variable name a database server.

    The modules that a script imports count as settings, or else those that the settings and the tests do.
    `script` is its path and its text.
    """
    disk = call.analysis.site.disk
    if disk is None or not is_known(call.cwd):
        return None
    settings = settings_near(call.cwd, disk)
    texts = [*_variables(call), *settings.values()]
    if any(re.search(_SERVER, text) for text in texts):
        return settings
    if script is None:
        tests = _files_near(call.cwd, disk, _TESTS)[:_MAX_TESTS]
        starts = settings | {path: disk.text_of(path) or "" for path in tests}
    else:
        starts = {disk.real(call.absolute(script[0])): script[1]}
    modules = _imported_by(starts, disk)
    return settings | modules if any(re.search(_CONNECTS, text) for text in modules.values()) else None


def _imported_by(starts: dict[str, str], disk: Disk) -> dict[str, str]:
    """Returns the text of the project's modules that some code imports, by path and the nearest first.

    `starts` has the text of that code, by path.
    """
    modules: dict[str, str] = {}
    tried = set(starts)
    pending = list(starts.items())
    for importer, code in pending:
        for path in _candidates(importer, code, disk.root):
            if len(modules) >= _MAX_MODULES or len(tried) >= _MAX_TRIED:
                return modules
            if (
                path not in tried
                and disk.look(path)[0] is not GONE
                and (text := disk.text_of(disk.real(path)))
            ):
                modules[path] = text
                pending.append((path, text))
            tried.add(path)
    return modules


def _candidates(importer: str, code: str, root: str) -> list[str]:
    """Returns the files in the project at which the imports of Python or JavaScript may be."""
    folder = dirname(importer)
    paths = []
    for name in re.findall(_JAVASCRIPT_IMPORT, code):
        stem = f"{folder}/{name.removesuffix('.js')}"
        paths += [stem + ending for ending in ("", ".js", ".ts", "/index.js", "/index.ts")]
    for dots, module, member, whole in re.findall(_PYTHON_IMPORT, code):
        name = (module or whole).replace(".", "/")
        if not dots and name.partition("/")[0] in sys.stdlib_module_names:
            continue
        homes = [folder + "/.." * (len(dots) - 1)] if dots else [folder, dirname(folder), root, f"{root}/src"]
        for home in dict.fromkeys(homes):
            paths += [f"{home}/{name}{ending}" for ending in (".py", "/__init__.py", f"/{member}.py")]
    return [path for path in map(normpath, paths) if path.startswith(f"{root}/")]


def settings_near(folder: str, disk: Disk) -> dict[str, str]:
    """Returns the text of each file near the folder in which a project usually names its database, by its
    path.
    """
    return {path: disk.text_of(disk.real(path)) or "" for path in _files_near(folder, disk, _SETTINGS)}


def _variables(call: ProgramCall) -> list[str]:
    """Returns `NAME=VALUE` for the variables that may name a database, and the text of the files that the
    command has written.
    """
    inherited = call.analysis.site.environment
    named = [
        f"{name}={value}" for name, value in inherited.items() if "://" in value or name[:2] in ("DB", "PG")
    ]
    for name in tables.flatten(call.state.variables):
        named += [f"{name}={value}" for value in call.environment(name)]
    for path in {change.path for change in call.analysis.changes.values() if change.path}:
        named += call.read(path).texts
    return named


def _files_near(cwd: str, disk: Disk, names: str) -> list[str]:
    """Returns the files whose names match the pattern `names`: in `cwd`, a few levels below it, in its parent
    and in the root.
    """
    start = disk.real(cwd)
    pending = [(start, 0)]
    if start.startswith(f"{disk.root}/"):
        pending += [(folder, _MAX_DEPTH) for folder in {start.rpartition("/")[0], disk.root}]
    found = []
    for folder, depth in pending:
        for entry in sorted(disk.listing(folder), key=lambda entry: entry.name):
            if not entry.is_dir(follow_symlinks=False):
                if re.fullmatch(names, entry.name):
                    found.append(f"{folder}/{entry.name}")
            elif depth < _MAX_DEPTH and len(pending) < _MAX_FOLDERS and _may_have_settings(entry.name):
                pending.append((f"{folder}/{entry.name}", depth + 1))
    return found


def _may_have_settings(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name not in _NO_SETTINGS_BELOW
