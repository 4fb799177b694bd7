"""Reads the option files of MySQL's programs."""

from __future__ import annotations

import glob
import re

from guard.databases.found import UnclearError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.databases.surroundings import Surroundings
    from guard.programs.options import Arguments

SYSTEM_FILES = ("/etc/my.cnf", "/etc/mysql/my.cnf")
_COMMON_GROUPS = ("client", "client-server", "client-mariadb")
_OWN_GROUPS = {"admin": ("mysqladmin", "mariadb-admin"), "import": ("mysqlimport", "mariadb-import")}
_KEYS = ("host", "port", "socket", "protocol", "database", "user", "password")
_DEBIANS_SOCKETS = ("/run/mysqld/mysqld.sock", "/var/run/mysqld/mysqld.sock")
_MAX_INCLUDES = 4


def with_option_files(
    surroundings: Surroundings, arguments: Arguments, variables: dict[str, str]
) -> dict[str, str]:
    """Returns the settings that `variables` has, overridden by each file in the client's order."""
    fields = dict(variables)
    if arguments.has("--no-defaults"):
        return fields
    if only := arguments.value("--defaults-file"):
        return fields | _options_in(surroundings, only)
    files = arguments.values("--defaults-extra-file")
    if surroundings.call.analysis.site.disk is not None:
        for path in SYSTEM_FILES:
            fields |= _options_in(surroundings, path)
        if fields["socket"] in _DEBIANS_SOCKETS and not variables["socket"]:
            # The system's file only repeats the client's default.
            fields["socket"] = ""
        if surroundings.get("MARIADB_HOME") or surroundings.get("MYSQL_HOME"):
            raise UnclearError
        if not surroundings.call.elevated:
            files.append(f"{surroundings.call.home()}/.my.cnf")
    for path in files:
        fields |= _options_in(surroundings, path)
    return fields


def _options_in(surroundings: Surroundings, path: str, depth: int = 0) -> dict[str, str]:
    """Returns the connection settings that one MySQL option file, with those that it includes, has for the
    program.
    """
    if depth > _MAX_INCLUDES:
        raise UnclearError
    program = surroundings.call.name.split()[0]
    own = next((groups for ending, groups in _OWN_GROUPS.items() if program.endswith(ending)), None)
    groups = (*_COMMON_GROUPS, *(own or ("mysql", "mariadb-client")))
    options: dict[str, str] = {}
    group = ""
    for line in map(str.strip, (surroundings.text(path) or "").splitlines()):
        setting = re.match(r"""(?:loose[-_])?(\w+)\s*=\s*(?:(["'])(.*)\2|([^#]*))""", line)
        if include := re.fullmatch(r"!include(dir)?\s+(.+)", line):
            place = surroundings.path(include[2])
            for included in sorted(glob.glob(f"{glob.escape(place)}/*.cnf")) if include[1] else [place]:
                options |= _options_in(surroundings, included, depth + 1)
        elif line.startswith("["):
            group = line[1:].partition("]")[0].lower()
        elif group in groups and setting:
            # MariaDB takes the start of a name for the whole.
            for key in [key for key in _KEYS if key.startswith(setting[1])]:
                options[key] = setting[3] or (setting[4] or "").strip()
    return options
