"""Finds the code that a run of PHPUnit, Pest or `artisan test` loads, and that empties tables."""

from __future__ import annotations

import posixpath
import re
from html import unescape

from guard.databases.code_losses import CodeLoss
from guard.databases.found import SQLITE, OnServer, UnclearError, engine_named, on_server
from guard.databases.source_files import line_at
from guard.databases.suites.plain_connections import connection_in
from guard.databases.suites.runs import Emptying, SuiteRun
from guard.databases.urls import address_of
from guard.programs.suites import CONFIG_CLEARED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


_TRAITS = r"(?:(?:Lazily)?RefreshDatabase|DatabaseMigrations|DatabaseTruncation)\b"
# A `use` before the class only imports the name.
_USED_TRAIT = rf"\b(?:class|trait)\s[^{{;]*\{{[^{{]*?\buse\s[^;]*?({_TRAITS})|({_TRAITS})::class([^;]*)"


def emptyings(run: SuiteRun) -> Iterator[Emptying]:
    """Yields the first place at which the PHP tests of a run empty tables, if their database is known."""
    if run.arguments.has("-p", "--parallel") and "artisan" in run.call.name:
        # Laravel makes a database for each process.
        return
    named = run.arguments.values("-c", "--configuration")
    path = run.files.first(run.folder, *named, "phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist")
    configuration = run.files.code(path, "xml")
    tests = _selected(run, configuration)
    for path in _with_helpers(run, tests):
        code = run.files.code(path, "php")
        losses = [*_uses_of_traits(path, code, tests), *run.losses_in(path, "php")]
        if losses:
            if database := _database_of(run, configuration, code):
                yield Emptying(path, losses[0], database)
            return


def _selected(run: SuiteRun, configuration: str) -> list[str]:
    """Returns the paths of the test files that PHPUnit would run, by its operands, suites and filter."""
    suites = ",".join(run.arguments.values("--testsuite")).split(",")
    folders = [
        folder
        for name, body in re.findall(
            r"""(?s)<testsuite\s+name=["'](.*?)["'](.*?)</testsuite>""", configuration
        )
        if suites == [""] or name in suites
        for folder in re.findall(r"<(?:directory|file)[^>]*>\s*([^<\s]+)", body)
    ]
    tests = run.selected(run.operands() or folders or ["tests"], r"Test\.php$")
    words = re.findall(r"\w+", (run.arguments.value("--filter") or "").lower())
    return [
        path
        for path in tests
        if not words or any(word in f"{path} {run.files.text(path)}".lower() for word in words)
    ]


def _with_helpers(run: SuiteRun, tests: list[str]) -> list[str]:
    """Returns the tests, Pest's file, and the classes and traits of the tests' folder that those name."""
    files = run.files.below(f"{run.folder}/tests") if tests else []
    helpers = {posixpath.basename(path)[:-4]: path for path in files if re.search(r"(?<!Test)\.php$", path)}
    loaded = [*tests, *filter(None, [helpers.pop("Pest", "")])]
    for path in loaded:
        words = set(re.findall(r"\w+", run.files.code(path, "php")))
        loaded += [helpers.pop(name) for name in sorted(words & helpers.keys())]
    return loaded


def _uses_of_traits(path: str, code: str, tests: list[str]) -> Iterator[CodeLoss]:
    """Yields where a PHP file applies a trait such as `RefreshDatabase`, unless Pest limits it to folders
    that have none of the `tests`.
    """
    for match in re.finditer(_USED_TRAIT, code):
        limited_to = re.findall(r"""['"]([\w/]+)['"]""", (match[3] or "").partition("->in(")[2])
        folders = tuple(f"{posixpath.dirname(path)}/{name}/" for name in limited_to)
        if not folders or any(test.startswith(folders) for test in tests):
            group = 1 if match[1] else 2
            yield CodeLoss(line_at(code, match.start(group)), f"empties every table through {match[group]}")


def _database_of(run: SuiteRun, configuration: str, code: str) -> OnServer | None:
    """Returns the database that PHP tests use with the variables in PHPUnit's `configuration`, or None if
    that is not sure.
    """
    variables = {}
    for kind, attributes in re.findall(r"<(env|server)\s([^>]*)>", configuration):
        given = {
            name: unescape(value) for name, _, value in re.findall(r"""(\w+)=(["'])(.*?)\2""", attributes)
        }
        name = given.get("name", "")
        # PHPUnit leaves a variable that is set as it is.
        if kind == "server" or given.get("force") == "true" or run.surroundings.get(name) is None:
            variables[name] = given.get("value", "")
    if not run.files.text(f"{run.folder}/artisan"):
        run.assigned |= variables
        return connection_in(run, code, is_test_code=True)
    cached = run.files.text(f"{run.folder}/bootstrap/cache/config.php")
    if cached and CONFIG_CLEARED not in run.call.analysis.memo:
        return _cached_database(cached)
    base_class = run.files.code(f"{run.folder}/tests/TestCase.php", "php")
    if re.search(r"""['"]database\.(?:default|connections)""", code + base_class):
        return None
    environment = variables.get("APP_ENV") or run.surroundings.get("APP_ENV") or ""
    return run.of_framework("laravel", run.arguments.value("--env") or environment, variables)


def _cached_database(cached: str) -> OnServer | None:
    """Returns the default database in the text of Laravel's cached settings, or None unless it is on one
    server.

    With cached settings, Laravel reads no variable, so the tests get the database of that day.
    """
    database = _section(cached, "database", 1)
    name = _scalars(database, 2).get("default", "")
    connection = _section(_section(database, "connections", 2), name, 3)
    given = _scalars(connection, 4)
    if given.get("url"):
        found = address_of(given["url"])
        return OnServer(*found) if found else None
    engine = engine_named(given.get("driver"))
    if engine == SQLITE or "'write' =>" in connection:
        return None
    host = given.get("unix_socket") or given.get("host")
    return on_server(engine, host, *map(given.get, ("port", "database", "username", "password")))


def _section(exported: str, key: str, depth: int) -> str:
    """Returns the lines of an array in the output of `var_export`, which indents by two at each depth."""
    indent = "  " * depth
    match = re.search(rf"(?ms)^{indent}'{re.escape(key)}' =>\s*array \($(.*?)^{indent}\),", exported)
    if not match:
        raise UnclearError
    return match[1]


def _scalars(section: str, depth: int) -> dict[str, str]:
    """Returns, by their keys, the strings and the numbers at one depth of the output of PHP's
    `var_export`.
    """
    indent = 2 * depth
    entries = re.findall(rf"(?m)^ {{{indent}}}'(\w+)' => (?:'(.*)'|(\d+)),$", section)
    return {key: number or re.sub(r"\\(['\\])", r"\1", text) for key, text, number in entries}
