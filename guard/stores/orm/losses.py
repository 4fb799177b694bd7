"""Says what each of an ORM's calls loses."""

from __future__ import annotations

import re

from guard.inline.scanner import STRING
from guard.stores.orm.chains import chains_in
from guard.stores.orm.filters import argument, is_on, spelled, text_of
from guard.stores.orm.shapes import SHAPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.inline.process import InlineProcess
    from guard.stores.orm.calls import OrmCall
    from guard.stores.session import ClientSession

_DELETING = """delete adelete rawdelete del destroy forcedelete deleteall destroyall deleteby destroyby
    deletemany deleteone deletefrom bulkdelete"""
_OVERWRITING = """update aupdate updateall updatemany updateone updatetable updatecolumn updatecolumns
    updateattribute patch"""
_ON_ROWS = dict.fromkeys(_DELETING.split(), "deletes") | dict.fromkeys(_OVERWRITING.split(), "overwrites")
# Other things than tables have these.
_ON_TABLES = {"truncate": "empties", "clear": "empties", "drop": "drops"}
_ON_SCHEMA = {
    "truncatetable": "empties a table",
    "truncatetables": "empties tables",
    "truncateall": "empties every table",
    "droptable": "drops a table",
    "droptables": "drops tables",
    "dropifexists": "drops a table",
    "droptableifexists": "drops a table",
    "dropalltables": "drops every table",
    "dropschema": "drops a schema",
    "dropschemaifexists": "drops a schema",
    "dropallschemas": "drops every schema",
    "dropdatabaseifexists": "drops a database",
    "dropcolumn": "drops a column",
}
# Data frames and spreadsheets have these too, so they count only on one of the owners below.
_ON_KNOWN_SCHEMA = {
    "dropcolumns": "drops columns",
    "removecolumn": "drops a column",
    "removecolumns": "drops columns",
    "cleartable": "empties a table",
    "cleardatabase": "drops every table",
}
_SCHEMA_OWNERS = frozenset(
    """schema connection leaseconnection migration queryinterface getqueryinterface queryrunner
    createqueryrunner""".split()
)
_TAKING_SQL = frozenset(
    """delete update unprepared statement affectingstatement execute execquery executeraw queryraw sql
    query""".split()
)
_STATEMENT = r"(?i)\s*(?:delete\s+from|truncate|drop|update|alter)\s"


def find_losses(process: InlineProcess, language: str, session: ClientSession) -> None:
    """Records on the session what each ORM's call in the process's code destroys."""
    for chain in chains_in(process.call.analysis, language, process.source.text):
        for place in range(chain.inherited, len(chain.links)):
            link = chain.links[place]
            if link.arguments is not None or language == "ruby":
                process.call.analysis.spend(1 + len(chain.links) // 8)
                process.point_at(chain.links[chain.inherited].token.start, link.token.end)
                _judge(SHAPES[language](chain, place), session, is_console=process.session is not None)


def _judge(call: OrmCall, session: ClientSession, *, is_console: bool) -> None:
    """Records what one ORM's call does: it may run a framework's command, send SQL, or lose data by
    itself.
    """
    verb, text = call.verb, text_of(call.arguments)
    if verb == "query" and not text:
        # Ecto's takes the repository first.
        text = text_of(argument(call.arguments, 1))
    if verb == "callcommand" or (call.owner, verb) == ("artisan", "call"):
        words = " ".join(token.text for token in call.arguments if token.kind == STRING).split()
        session.call.run(["artisan" if verb == "call" else "django-admin", *words])
    elif verb in ("invoke", "execute") and call.owner == "[]" and call.follows(("rake",)):
        session.call.run(["rake", text_of(call.before[-1].arguments or [])])
    elif verb in _TAKING_SQL and re.match(_STATEMENT, text):
        # In other code, `drivers` reads the ordinary calls.
        if is_console or verb in ("executeraw", "queryraw", "sql"):
            session.run(text)
    else:
        reason, is_bounded = loss_of(call)
        if reason:
            session.note_write()
            session.lose(reason, bounded=is_bounded, drops_database=verb == "dropdatabaseifexists")


def loss_of(call: OrmCall) -> tuple[str, bool]:
    """Returns a phrase for what an ORM's call loses, or empty text, and whether that is only some chosen
    rows.
    """
    verb, text = call.verb, text_of(call.arguments)
    reason, is_bounded = "", False
    if verb in _ON_SCHEMA and call.before:
        reason = _ON_SCHEMA[verb]
    elif verb in _ON_KNOWN_SCHEMA and call.owner in _SCHEMA_OWNERS:
        reason = _ON_KNOWN_SCHEMA[verb]
    elif (call.owner, verb) == ("migrate", "rollback"):
        is_bounded = spelled(argument(call.arguments, 1)) != "true"
        reason = (
            "rolls back the latest migrations" if is_bounded else "rolls back every migration, with all data"
        )
    elif verb == "reset" and "drizzle-seed" in call.chain.code and argument(call.arguments, 1):
        reason = "empties every table"
    elif (verb == "sync" and is_on(call.arguments, "force")) or (
        verb == "synchronize" and spelled(call.arguments) == "true"
    ):
        reason = "drops every table"
    elif verb in _ON_TABLES and call.is_on_table():
        reason = f"{_ON_TABLES[verb]} {text if text.isidentifier() else call.subject()}"
    elif verb in _ON_ROWS and call.is_on_rows() and not call.is_only_shown():
        is_bounded = call.is_bounded()
        reason = f"{_ON_ROWS[verb]} {'some rows' if is_bounded else 'every row'} of {call.subject()}"
    return reason, is_bounded
