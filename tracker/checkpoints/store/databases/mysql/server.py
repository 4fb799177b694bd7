"""Tells which server this is, what it shows of its changes, and whether this user could restore."""

from __future__ import annotations

import re
from typing import NamedTuple

from tracker.checkpoints.store.databases.mysql.schema import (
    EVENT,
    SEQUENCE,
    TABLE,
    TRIGGER,
    VIEW,
    DatabaseListing,
)
from tracker.checkpoints.store.databases.mysql.session import (
    DISABLED_BY_OPTION,
    QUOTED_NAME,
    MySqlSession,
    Refused,
    is_this_database,
)
from tracker.checkpoints.store.databases.protocol import Unreachable

_ALL = "ALL PRIVILEGES"
# Without the last three, the server hides views' definitions, triggers and events, and gives no error.
_ALWAYS_NEEDED = ("SELECT", "INSERT", "CREATE", "DROP", "ALTER", "SHOW VIEW", "TRIGGER", "EVENT")
_TO_NAME_A_DEFINER = {_ALL, "SUPER", "SET USER", "SET_USER_ID", "SET_ANY_DEFINER"}
_SYSTEM_DATABASES = ("mysql", "information_schema", "performance_schema", "sys")
# Any other engine, such as FEDERATED or MERGE, may keep its rows somewhere else.
_ENGINES = ("innodb", "myisam", "aria", "memory", "csv", "archive", "blackhole", "rocksdb")
_GRANT = re.compile(rf"(GRANT|REVOKE) ([A-Z_, ]+) ON (\*|{QUOTED_NAME})\.\* ")


class MySqlServer(NamedTuple):
    """This is what a MySQL or MariaDB server says of itself.

    `identity` tells it from others, and `user` is the account that is logged in.
    """

    is_mariadb: bool
    identity: str
    user: str
    largest_statement: int
    is_read_only: bool
    # With a binary log, only an administrator may make triggers and functions.
    guards_stored_code: bool
    # When it started and how far InnoDB's log has come. It is empty if the server does not say for sure.
    position: str


def read_server(session: MySqlSession) -> MySqlServer:
    """Asks the server what it is, who is logged in, and how far its log has come."""
    statements = [
        "SELECT VERSION(), CURRENT_USER(), @@max_allowed_packet, @@read_only, "
        "@@log_bin AND NOT @@log_bin_trust_function_creators, @@hostname, @@datadir",
        "SHOW GLOBAL VARIABLES LIKE 'server_uuid'",
        # Only MariaDB runs this. MySQL's figure for its log is not documented to be up to date.
        "SELECT 'position', '' /*M! FROM DUAL WHERE 0 UNION ALL SELECT 'position', GROUP_CONCAT("
        "IF(variable_name = 'UPTIME', UNIX_TIMESTAMP() - variable_value, variable_value) "
        "ORDER BY variable_name) FROM information_schema.global_status "
        "WHERE variable_name IN ('UPTIME', 'INNODB_LSN_CURRENT') HAVING COUNT(*) = 2 */",
    ]
    facts, *rows = session.ask(statements, in_database=False)
    version, user, largest_statement, is_read_only, guards_stored_code, host, folder = facts
    more = {row[0]: row[1] for row in rows}
    return MySqlServer(
        is_mariadb="MariaDB" in version,
        identity=more.get("server_uuid") or f"{host}:{folder}",
        user=user,
        largest_statement=int(largest_statement),
        is_read_only=is_read_only not in ("0", "OFF"),
        guards_stored_code=guards_stored_code == "1",
        position=more.get("position", ""),
    )


def require_restorable(session: MySqlSession, server: MySqlServer, listing: DatabaseListing | None) -> None:
    """Raises Unreachable if a dump by this user would be partial, or could not be put back."""
    if session.database.lower() in _SYSTEM_DATABASES:
        raise Unreachable("it is one of the server's own databases")
    if server.is_read_only:
        raise Unreachable("the server is read-only")
    entries = listing.entries if listing else ()
    on_server, on_database = _rights(session)

    needed = list(_ALWAYS_NEEDED)
    kinds = {entry.kind for entry in entries}
    if VIEW in kinds:
        needed.append("CREATE VIEW")
    if kinds - {TABLE, SEQUENCE, VIEW, TRIGGER, EVENT}:
        needed += ["CREATE ROUTINE", "ALTER ROUTINE"]
    if TABLE in kinds and not server.is_mariadb:
        needed.append("REFERENCES")
    if _ALL not in on_database and (lacking := [right for right in needed if right not in on_database]):
        raise Unreachable(f"the user {server.user} lacks rights on it: {', '.join(lacking)}")

    may_make_code = not server.guards_stored_code or on_server & {_ALL, "SUPER"}
    for entry in entries:
        subject = f"the {entry.kind.lower()} {entry.name}"
        if entry.kind in (TABLE, SEQUENCE):
            if entry.maker.lower() not in _ENGINES:
                raise Unreachable(f"{subject} has the engine {entry.maker}, which a dump does not cover")
            if entry.detail == "SYSTEM VERSIONED":
                raise Unreachable(f"{subject} keeps a history, which a dump does not cover")
        elif entry.maker != server.user and not on_server & _TO_NAME_A_DEFINER:
            raise Unreachable(f"{subject} belongs to {entry.maker}, so {server.user} could not put it back")
        elif entry.kind in (TRIGGER, "FUNCTION") and not may_make_code:
            raise Unreachable(f"the server keeps a binary log, so {server.user} could not put {subject} back")


def require_no_outside_keys(session: MySqlSession) -> None:
    """Raises Unreachable if another database has a foreign key into this one.

    In a restore, such a key would follow the old table out of the way, and lose it.
    """
    rows = session.ask(
        [
            "SELECT constraint_schema, table_name FROM information_schema.referential_constraints "
            f"WHERE {is_this_database('unique_constraint_schema')} "
            f"AND NOT {is_this_database('constraint_schema')} "
            "AND constraint_schema NOT IN ('mysql', 'sys', 'performance_schema', 'information_schema')"
        ]
    )
    if rows:
        raise Unreachable(f"the table {'.'.join(rows[0])} of another database has a foreign key into it")


def _rights(session: MySqlSession) -> tuple[set[str], set[str]]:
    """Returns the user's rights on the whole server, and those on the database. Active roles count."""
    try:
        rows = session.ask(["SHOW GRANTS"], in_database=False)
    except Refused as error:
        if error.number != DISABLED_BY_OPTION:
            raise
        # The server runs with --skip-grant-tables.
        return {_ALL}, {_ALL}
    on_server: set[str] = set()
    on_database: set[str] = set()
    revoked: set[str] = set()
    for (line,) in rows:
        if not (grant := _GRANT.match(line)):
            continue
        rights = {right.strip() for right in grant[2].split(",")}
        if grant[3] == "*":
            on_server |= rights
        elif _covers(grant[3][1:-1].replace("``", "`"), session.database):
            (on_database if grant[1] == "GRANT" else revoked).update(rights)
    return on_server, on_database | (on_server - revoked)


def _covers(pattern: str, database: str) -> bool:
    """Tells whether a grant's pattern names the database. It has the wildcards of LIKE."""
    wildcards = {"%": ".*", "_": "."}
    parts = [wildcards.get(part) or re.escape(part[-1]) for part in re.findall(r"\\?.", pattern, re.DOTALL)]
    return any(re.fullmatch("".join(parts), name, re.DOTALL) for name in (database, database.lower()))
