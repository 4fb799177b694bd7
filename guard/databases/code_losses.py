"""Finds where the code of a test or a migration empties or drops a table or a column."""

from __future__ import annotations

import re
from typing import NamedTuple

from grammar.errors import LimitError
from guard.analysis.changes import Analysis
from guard.databases.source_files import line_at
from guard.inline.scanner import STRING, CodeToken
from guard.stores.orm.chains import chains_in
from guard.stores.orm.losses import loss_of
from guard.stores.orm.shapes import SHAPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.orm.calls import OrmCall

# Code with none of these loses nothing, and is not scanned.
_TELLING = (
    r"drop(?:_?(?:all|table|database|schema|column|if|join|time|soft|morphs|constr)|\s+(?:table|schema|database))"
    r"|truncate|delete(?:\s+from|from|_?all|_?many|\(\s*(?:\{\s*\}|[\w.]*|sync[^)]*)\s*\))|destroy(?:_all|\()"
    r"|remove_?(?:column|reference|belongs|time)|del\(\)|force:|synchronize\(|clear(?:table|database)"
    r"|repo\w*(?:\(\w+\))?\.clear\(|migrate(?::|\.rollback)|db:wipe|command\.downgrade|::drop\(|alter\s+table"
    r"|__\.drop\(|bulkdelete|call_command\("
)
_SENDING_SQL = re.compile(r"exec\w*|query\w*|raw\w*|sql|run|none|unsafe|statement|unprepared|delete")
_SQL = r"(?i)\b(?:truncate|drop|delete)\s"
# Names are those of `Link.plain`.
_LOSS_OF_VERB = {
    "dropall": "drops every table",
    "dropdatabase": "drops the database",
    "droptable": "drops a table",
    "dropjointable": "drops a table",
    "removecolumn": "drops a column",
    "removecolumns": "drops columns",
    "dropcolumns": "drops columns",
    "removereference": "drops a column",
    "removereferences": "drops columns",
    "removebelongsto": "drops a column",
    "removetimestamps": "drops columns",
    "droptimestamps": "drops columns",
    "dropsoftdeletes": "drops a column",
    "dropmorphs": "drops columns",
    "dropconstrainedforeignid": "drops a column",
}
_LOSS_OF_ARTISAN = ("migrate:fresh", "migrate:refresh", "migrate:reset", "db:wipe")


class CodeLoss(NamedTuple):
    """A code loss is a line of a test or a migration that destroys data.

    The `reason` is a phrase such as "drops a table".
    """

    line: int
    reason: str
    drops_database: bool = False


def may_lose(code: str) -> bool:
    """Tells, by a quick search for telling words, whether code is worth scanning for losses of data."""
    return bool(re.search(_TELLING, code.lower()))


def losses_in_code(outer: Analysis, language: str, code: str) -> list[CodeLoss]:
    """Returns the calls in the code that empty or drop a whole table or column, in the order of their lines.

    The scan has a budget of its own, apart from the `outer` analysis, so that a long file is never a reason
    to ask.
    """
    if not may_lose(code):
        return []
    analysis = Analysis(outer.site, outer.runners, outer.parser, outer.programs, 0)
    try:
        chains = chains_in(analysis, language, code)
    except (LimitError, RecursionError):
        return []
    losses = []
    for chain in chains:
        for place in range(chain.inherited, len(chain.links)):
            link = chain.links[place]
            # SQLAlchemy's `run_sync(metadata.drop_all)` does not call it in view.
            is_called = link.arguments is not None or language == "ruby" or chain.caller == "run_sync"
            if not is_called:
                continue
            call = SHAPES[language](chain, place)
            if reason := _whole_loss_of(call):
                losses.append(CodeLoss(line_at(code, link.token.start), reason, _drops_database(call)))
    return sorted(losses)


def loss_in_sql(text: str) -> str:
    """Returns a phrase for the first loss of a whole table or column in SQL text, or empty text if there is
    none.
    """
    if not re.search(_SQL, text):
        return ""
    from guard.stores.sql_statements import losses_in

    whole = (lost.reason for lost in losses_in(text, "sql") if not lost.bounded)
    of_data = r"empties|deletes|drops (?:the|a) (?:table|column|schema|database|partition)"
    return next((reason for reason in whole if re.match(of_data, reason)), "")


def _whole_loss_of(call: OrmCall) -> str:
    """Returns a phrase for what an ORM's or a driver's call destroys, or empty text unless that is a whole
    table or column.
    """
    texts = _strings_in(call.arguments)
    if _SENDING_SQL.fullmatch(call.verb) and texts and re.search(_SQL, texts[0]):
        return loss_in_sql(texts[0])
    if call.verb in _LOSS_OF_VERB:
        return _LOSS_OF_VERB[call.verb]
    if call.verb in ("artisan", "call") and texts and texts[0].partition(" ")[0] in _LOSS_OF_ARTISAN:
        return "drops every table"
    if call.verb == "callcommand" and texts[:1] in (["flush"], ["reset_db"], ["reset_schema"]):
        return "empties every table"
    if (call.owner, call.verb) == ("command", "downgrade") and "base" in texts:
        return "rolls back every migration"
    reason, is_bounded = loss_of(call)
    return "" if is_bounded or reason.startswith("overwrites") else reason


def _drops_database(call: OrmCall) -> bool:
    """Tells whether a call that loses something takes the database itself."""
    from guard.stores.sql_statements import losses_in

    texts = _strings_in(call.arguments)
    if _SENDING_SQL.fullmatch(call.verb) and texts:
        return any(lost.drops_database for lost in losses_in(texts[0], "sql"))
    if call.verb == "callcommand":
        return texts[:1] == ["reset_db"]
    return call.verb in ("dropdatabase", "dropdatabaseifexists")


def _strings_in(tokens: list[CodeToken]) -> list[str]:
    """Returns the strings among some arguments, also in a call such as `text(...)`."""
    texts: list[str] = []
    follows_string = False
    for token in tokens:
        if token.kind != STRING:
            texts += _strings_in(token.inner)
            follows_string = follows_string and (token.is_operator("+", ".") or token.is_word("f"))
            continue
        # A value that the code puts into the string stands for a name.
        text = "".join(piece.text if piece.kind == STRING else "_" for piece in token.inner) or token.text
        if follows_string:
            texts[-1] += text
        else:
            texts.append(text)
        follows_string = True
    return texts
