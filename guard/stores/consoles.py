"""Reads the code that a framework's console runs, with the project's models loaded."""

from __future__ import annotations

from guard.analysis.origins import nested_source
from guard.analysis.streams import INHERITED_TEXT
from guard.analysis.values import ANYTHING
from guard.inline.launch import run_code
from guard.inline.process import InlineProcess
from guard.programs.places import note_loader
from guard.programs.targets import is_database_file
from guard.stores.drivers import offer_to_orm

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.session import ClientSession

_CHOOSING_OPTIONS = ("-e", "--env", "--settings")
_MAX_STORED = 200_000


def run(session: ClientSession, text: str) -> None:
    """Analyses code that is given to a framework's console: as a program, and for what it does to the
    database.
    """
    _note_writes(session, text)
    if session.language == "elixir":
        # It has no interpreter here.
        run_stored(session, text)
    elif text.strip() and text.strip() not in ANYTHING and not is_database_file(session.database):
        run_code(session.call, session.language, text, ["-c"], INHERITED_TEXT, session)


def run_stored(session: ClientSession, text: str) -> None:
    """Analyses a file on the disk that a console runs. Only what it does to the database is read."""
    call, origin = session.call, session.call.origin
    _note_writes(session, text)
    if len(text) <= _MAX_STORED and not is_database_file(session.database):
        source = nested_source(text, origin.command.span)
        offer_to_orm(InlineProcess(call, source, ["-"], INHERITED_TEXT, session), session.language)
        call.origin = origin


def _note_writes(session: ClientSession, text: str) -> None:
    """Records a write to the console's database if its code may write, or runs code that is out of view.

    A write that loses nothing is still a reason to save the database.
    """
    call, connection = session.call, session.connection
    if connection is None:
        return
    from guard.databases.code import may_write, runs_unseen_code

    if may_write(text) or runs_unseen_code(text, session.language):
        connection.note_write()
    if any(word.startswith(_CHOOSING_OPTIONS) for word in call.args):
        # A task that the code invokes has the console's settings, and its own words do not tell those.
        connection.settle()
        note_loader(call, call.name, [])
