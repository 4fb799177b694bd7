"""Describes one test run: its variables, and whether the database that it empties was made for tests."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress
from typing import NamedTuple

from grammar.errors import LimitError
from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.values import as_typed
from guard.assignments import variables_in
from guard.databases.code_losses import CodeLoss, losses_in_code, may_lose
from guard.databases.connections import Connection, note_loss_if_unsaved
from guard.databases.found import DOUBTS, FoundDatabase, OnServer, UnclearError
from guard.databases.source_files import SourceFiles, joined
from guard.databases.surroundings import surroundings_of
from guard.databases.urls import address_of
from guard.lookup import function_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from guard.analysis.disk import Disk
    from guard.databases.connections import Finder
    from guard.databases.services import ComposeService
    from guard.databases.uses import Address
    from guard.programs.options import Arguments

URL = r"(?:postgres|mysql|mariadb)[\w+]*://[^\s'\"`<]+"
FOR_TESTS = r"(?i)(?<![a-z])(?:(?:py|unit)?test(?:s|ing|db)?|spec|e2e|ci|te?mp|scratch)(?![a-z])|test(?:db)?$"
_TEST_CODE = r"(?i)(?:^|[/._-])(?:tests?|testing|specs?|conftest|e2e|fixtures?|jest|vitest|mocha)(?:[/._-]|$)"
_LIVE = r"(?i)(?<![a-z])(?:prod|production|live|staging)(?![a-z])"
_LOOPBACK = ("", "localhost", "127.0.0.1", "::1")
_MAX_SCANNED_CHARACTERS = 200_000
_ADVICE = "Give the tests a database of their own."


class Emptying(NamedTuple):
    """An emptying is a loss in the file at `path`, which a test run reaches, with the database that it lies
    in.
    """

    path: str
    loss: CodeLoss
    database: OnServer


class SuiteRun:
    """This holds what is known of one run of a test runner or a script: its files, its variables and the
    project's databases.

    A language's module adds what the tests set, and then asks for variables. While it follows one piece of
    code to a database, `is_redirected` notes that the command or the tests' code has chosen that database,
    and `is_configured` that a setting for tests has.
    """

    def __init__(self, call: ProgramCall, disk: Disk, arguments: Arguments, settings: dict[str, str]) -> None:
        self.call = call
        self.arguments = arguments
        self.settings = settings
        self.files = SourceFiles(call, disk)
        self.folder = disk.real(call.cwd)
        self.surroundings = surroundings_of(call)
        # These files are run as tests, whatever their names.
        self.tests: set[str] = set()
        # None stands for a value that cannot be told.
        self.assigned: dict[str, str | None] = {}
        self.defaults: dict[str, str | None] = {}
        # These are set by settings or an env file, and so before any import.
        self.preset: set[str] = set()
        # These are the project's files that each file imports, once that has been asked.
        self.imports: dict[str, list[str]] = {}
        self._losses: dict[str, list[CodeLoss]] = {}
        self._characters_left = _MAX_SCANNED_CHARACTERS
        self.is_redirected = False
        self.is_configured = False
        # These are the databases that the project names for its everyday work.
        self.working: set[tuple[str, int, str]] = set()
        for path, text in settings.items():
            if not self.is_test_code(path) and "/phpunit" not in path:
                self.working.update(map(_identity, _everyday_addresses_in(text)))
        # Whether the run is in a Compose service that is there for tests.
        self._is_in_test_service = False
        if (machine := call.analysis.machine) and machine.service:
            self._note_service(machine.service)

    def _note_service(self, service: ComposeService) -> None:
        """Records whether the run's Compose service is there for tests, and the working databases that the
        Compose files name.
        """
        start, project = service.start, service.project
        chosen = start.arguments.values("-f", "--file", "-p", "--project-name", "--env-file")
        if any(re.search(FOR_TESTS, posixpath.basename(name)) for name in chosen):
            self._is_in_test_service = True
            return
        # Sail's `laravel.test` is a host name, and serves the everyday work.
        self._is_in_test_service = bool(re.search(FOR_TESTS, start.service.removesuffix(".test")))
        for name in project.services:
            with suppress(*DOUBTS):
                for variable, value in project.variables(name).items():
                    if not re.search(FOR_TESTS, f"{name} {variable}") and (found := address_of(value)):
                        self.working.add(_identity(found[0]))

    def is_test_code(self, path: str) -> bool:
        """Tells whether a path is run as a test, or has a name that marks it as a test or a test's helper."""
        site = self.call.analysis.site
        if path in self.tests:
            return True
        return path != site.root and bool(re.search(_TEST_CODE, site.name_of(path)))

    def losses_in(self, path: str, language: str) -> list[CodeLoss]:
        """Returns where a file empties or drops tables.

        It returns none for a new file once enough code has been scanned.
        """
        if path not in self._losses:
            code = self.files.text(path)
            is_scanned = self._characters_left > 0 and may_lose(code)
            self._characters_left -= len(code) if is_scanned else 0
            self._losses[path] = losses_in_code(self.call.analysis, language, code) if is_scanned else []
        return self._losses[path]

    def operands(self) -> list[str]:
        return [as_typed(operand) for operand in self.arguments.operands]

    def selected(self, operands: list[str], pattern: str) -> list[str]:
        """Returns the files that the operands name, also by a glob, and those that match `pattern` in the
        folders that they name.
        """
        paths = []
        for operand in operands:
            place = joined(self.folder, operand)
            is_glob = any(sign in operand for sign in "*?")
            found = self.files.below(
                joined(self.folder, re.sub(r"[^/]*[*?].*", "", operand)) if is_glob else place
            )
            if is_glob:
                wanted = re.escape(place).replace(r"\*\*/", ".*").replace(r"\*", "[^/]*").replace(r"\?", ".")
                paths += [path for path in found if re.fullmatch(wanted, path)]
            else:
                paths += [
                    path
                    for path in found
                    if path == place or re.search(pattern, path.removeprefix(self.folder))
                ]
        return sorted(set(paths))

    def load_for_tests(self, name: str, *, overrides: bool = False) -> None:
        """Takes in an env file that the tests load, from the nearest folder that has it."""
        for folder in self.files.folders_up(self.folder):
            if text := self.files.text(joined(folder, name)):
                for variable, value in variables_in(text).items():
                    self.preset.add(variable)
                    known = None if "${" in value else value
                    (self.assigned if overrides else self.defaults).setdefault(variable, known)
                return

    def variable(self, name: str, *, before_tests: bool = False) -> str | None:
        """Returns the value of a variable that the code under test gets, or with `before_tests` the one from
        before the tests could set it.

        It records whether that value was chosen for tests. One that is not known raises `UnclearError`.
        """
        started_with = self.surroundings.get(name)
        is_set_by_tests = name in self.assigned or (started_with is None and name in self.defaults)
        usual = self.call.analysis.site.environment.get(name) or self._in_env_files(name)
        is_set_by_tests = is_set_by_tests and not before_tests
        if is_set_by_tests:
            value = self.assigned[name] if name in self.assigned else self.defaults[name]
            if value is None:
                raise UnclearError
        else:
            value = usual if started_with is None else started_with
        if value is not None and re.search(FOR_TESTS, name):
            self.is_configured = True
        elif value != usual and not re.search(r"(?i)user|pass", name):
            self.is_configured |= is_set_by_tests
            self.is_redirected = True
        return value

    def of_framework(self, framework: str, environment: str, variables: dict[str, str]) -> OnServer | None:
        """Returns the server's database of one of a framework's environments, or None.

        It records the everyday one as a working database.
        """
        finder_for = function_in("guard.databases", "frameworks.finder_for")
        found = _named_by(self.call, finder_for(framework, environment, variables))
        if not found or not isinstance(found[0], OnServer):
            return None
        usual = _named_by(
            self._without_own_variables(),
            finder_for(framework, "development" if framework == "rails" else ""),
        )
        if not self._is_in_test_service:
            self.working |= {_identity(each.address) for each in usual if isinstance(each, OnServer)}
        is_from_command = any(map(self.call.environment, ("DATABASE_URL", "DB_URL", "DB_HOST")))
        self.is_redirected, self.is_configured = True, not is_from_command
        return found[0]

    def is_made_for_tests(self, address: Address) -> bool:
        """Tells whether a database is there for tests, going by its name, or by the way in which the tests
        came to it.
        """
        if re.search(FOR_TESTS, address.name) or re.search(FOR_TESTS, address.host.partition(".")[0]):
            return True
        if _identity(address) in self.working or re.search(_LIVE, f"{address.host} {address.name}"):
            return False
        is_near = address.host in _LOOPBACK or "." not in address.host
        return self.is_configured or ((self.is_redirected or self._is_in_test_service) and is_near)

    def _in_env_files(self, name: str) -> str | None:
        """Returns a variable as the environment or the project's `.env` files have it, without what the
        command sets.
        """
        loaded = surroundings_of(self._without_own_variables())
        for folder in self.files.folders_up(self.folder):
            loaded.load(".env", folder)
        return loaded.get(name)

    def _without_own_variables(self) -> ProgramCall:
        """Returns a call of the same program in the same folder, with none of the variables that the command
        sets.
        """
        state = self.call.analysis.site.first_state().with_cwds((self.call.cwd,))
        return ProgramCall(self.call.analysis, self.call.origin, state, self.call.name)


def judge(
    call: ProgramCall, disk: Disk, arguments: Arguments, language: str, settings: dict[str, str]
) -> None:
    """Records a loss for the first place at which a test run empties a database that was not made
    for tests.
    """
    try:
        run = SuiteRun(call, disk, arguments, settings)
        emptyings: Iterator[Emptying] = function_in("guard.databases.suites", f"{language}.emptyings")(run)
        for path, loss, database in emptyings:
            if database.address.name and not run.is_made_for_tests(database.address):
                _record(call, database, loss, run.files.place(path, loss.line))
                return
            run.is_redirected = run.is_configured = False
    except (UnclearError, LimitError, RecursionError):
        return


def _named_by(call: ProgramCall, find: Finder) -> list[FoundDatabase]:
    """Returns the databases by the addresses that the tests use, which in a container are the container's."""
    with suppress(*DOUBTS):
        return find(surroundings_of(call))
    return []


def _record(call: ProgramCall, database: OnServer, loss: CodeLoss, place: str) -> None:
    """Records the loss at `place` in a test's code, which asks only if the database cannot be saved."""
    connection = Connection(call, lambda _: [database])
    connection.drops_database = loss.drops_database
    note_loss_if_unsaved(connection, f"runs test code that {loss.reason}, at {place}", _ADVICE)
    call.reach(changes.DATABASE, database.address.label, connection)


def _everyday_addresses_in(settings: str) -> Iterator[Address]:
    """Yields the databases whose URLs a settings file has, but for comments and settings for tests."""
    for line in settings.splitlines():
        for url in re.findall(URL, line):
            if not re.match(r"(?i)\s*(?:#|//|\w*test)", line) and (found := address_of(url)):
                yield found[0]


def _identity(address: Address) -> tuple[str, int, str]:
    """Returns an address's host, port and name, with the same values for all spellings of loopback and of a
    default port.
    """
    host = "" if address.host in _LOOPBACK else address.host
    return host, 0 if address.port in (5432, 3306) else address.port, address.name
