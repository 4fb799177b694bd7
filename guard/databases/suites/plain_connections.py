"""Finds the database that one file of JavaScript, PHP or Ruby connects to, by the look of its text."""

from __future__ import annotations

import re

from guard.databases.clients import at_url
from guard.databases.found import OnServer, UnclearError, on_server
from guard.databases.suites.runs import URL
from guard.databases.uses import MYSQL, POSTGRESQL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.databases.suites.runs import SuiteRun

_VARIABLE = r"""(?:\benv\.|(?:\benv|ENV)(?:\[|\(|\.fetch\()\s*['"]|getenv\(\s*['"])(\w+)"""
_ADDRESS_NAME = r"(?i)\w*(?:database|db|postgres\w*|pg|mysql)_?\w*(?:ur[li]|dsn|connection\w*)\w*"
_STAND_INS = r"(?i)sqlite|:memory:|testcontainers|pg-mem|pglite|embedded-postgres"
_TEST_SUFFIX = r"""(?i)[_-]test(?:ing)?['"`]|['"`/]test_(?:\$\{|#\{|['"])"""
_FIELDS = ("host", "port", "database", "user(?:name)?", "password")


def connection_in(run: SuiteRun, code: str, *, is_test_code: bool) -> OnServer | None:
    """Returns the database that a file's code names by a variable, a URL or an object of settings, or None if
    it has no address.

    An address that is not known for sure raises `UnclearError`.
    """
    names = [name for name in re.findall(_VARIABLE, code) if re.fullmatch(_ADDRESS_NAME, name)]
    names = [name for name in names if not re.search(r"(?i)mongo|redis|shadow", name)]
    if re.search(_STAND_INS, code) or (names and re.search(_TEST_SUFFIX, code)):
        raise UnclearError
    # Where the code has both, the tests get theirs.
    names.sort(key=lambda name: "TEST" not in name.upper())
    url = next(filter(None, map(run.variable, names)), "")
    if not url and (literal := re.search(URL, code)):
        url = literal[0]
        run.is_redirected |= is_test_code
    if url:
        found = at_url(run.surroundings, url)
        if not isinstance(found, OnServer):
            raise UnclearError
        return found
    engine = re.search(r"""(?i)['"](?:pg|postgres\w*|(mysql\w*|mariadb))['"/]""", code)
    if engine is None or not re.search(r"""\bdatabase['"]?\s*:""", code):
        return None
    run.is_redirected |= is_test_code and not re.search(_VARIABLE, code)
    return on_server(MYSQL if engine[1] else POSTGRESQL, *(_field(run, code, key) for key in _FIELDS))


def _field(run: SuiteRun, code: str, key: str) -> str | None:
    """Returns the value of a setting such as `key: process.env.NAME || "default"` in the code, or None if it
    has none.
    """
    match = re.search(rf"""\b{key}['"]?\s*:\s*([^,\n}}]+)""", code)
    for choice in re.split(r"\|\||\?\?", match[1]) if match else ():
        if variable := re.search(_VARIABLE, choice):
            if value := run.variable(variable[1]):
                return value
        elif literal := re.fullmatch(r"""\s*(?:'([^']*)'|"([^"]*)"|(\d+)|null)\)?\s*""", choice):
            return literal[1] or literal[2] or literal[3]
        else:
            raise UnclearError
    return None
