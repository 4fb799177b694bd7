"""Hands code, from the command line or from a file, to its language."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.origins import FileText, nested_source
from guard.analysis.streams import INHERITED_TEXT, Stream
from guard.analysis.values import ANYTHING, INHERITED
from guard.inline.objects import is_download
from guard.inline.process import InlineProcess
from guard.lookup import function_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.session import ClientSession

# Code is searched for an ORM's calls if it has one of the first words, and one of the second.
_ORM_VERBS = """delete .del( destroy truncate update drop .patch( .clear force synchronize( call_command
    :call( removecolumn remove_column migrate.rollback( drizzle-seed"""
_ORM_SIGNS = """.objects .query many( django sqlalchemy sqlmodel peewee tortoise mongo
    prisma drizzle sequelize knex kysely typeorm supabase activerecord active_record config/environment
    illuminate models datasource queryinterface repository db.delete db.update db(
    destroy( truncate( (delete( (update( .delete())"""
# Code with none of these is not followed to the project's database.
_DATABASE_SIGNS = """django sqlalchemy sqlmodel psycopg asyncpg mysql postgres 'pg' "pg" prisma drizzle knex
    sequelize typeorm models database /db .db db. db( /pool seed config/environment bootstrap/app
    .commit( .execute( .query( .save("""


def run_code(
    call: ProgramCall,
    language: str,
    code: str,
    argv: list[str],
    stdin: Stream | None = None,
    session: ClientSession | None = None,
) -> None:
    """Follows code in a language, and keeps only its effects on files in the state of the call.

    `language` is a module of this package, and only that one is imported. A framework's console has a
    `session`, which is its connection to the database.
    """
    origin, before = call.origin, call.state
    with call.analysis.following(code):
        _run(call, language, code, argv, stdin or call.stdin, session)
    call.origin, call.state = origin, before.with_files_of(call.state)


def _run(
    call: ProgramCall, language: str, code: str, argv: list[str], stdin: Stream, session: ClientSession | None
) -> None:
    """Follows code with its language's module, and then looks in it for work on the project's database.

    Code from the network is reported instead, and code that is not known at all is opaque.
    """
    analysis, span = call.analysis, call.origin.span_of(code)
    if isinstance(code, FileText) or (InlineProcess, code, span) not in analysis.memo:
        analysis.memo[InlineProcess, code, span] = nested_source(code, span)
    analysis.admit(code)
    analysis.spend(10 + len(code) // 1000)
    process = InlineProcess(call, analysis.memo[InlineProcess, code, span], argv, stdin, session)
    if is_download(code):
        process.report_download()
    elif code.strip() in ANYTHING:
        process.mark_opaque()
    else:
        started = call.origin, call.state
        function_in("guard.inline", f"{language}.run")(process)
        process.finish()
        if session is not None or (not process.is_file and language != "perl" and _may_use_orm(code)):
            from guard.stores.drivers import offer_to_orm

            offer_to_orm(process, language)
        if session is None and language != "perl" and _may_write_rows(code):
            from guard.databases.own_code import note_script

            ended = call.state
            call.origin, call.state = started
            note_script(call, language, argv[0], code)
            call.state = ended


def _may_write_rows(code: str) -> bool:
    """Tells whether code has a word that hints at a database. This first look spares most code an import."""
    code = code.lower()
    return any(sign in code for sign in _DATABASE_SIGNS.split())


def _may_use_orm(code: str) -> bool:
    """Tells whether code has both an ORM's sign and a verb that destroys. This spares most code an import."""
    code = code.lower()
    return any(verb in code for verb in _ORM_VERBS.split()) and any(
        sign in code for sign in _ORM_SIGNS.split()
    )


def run_file(call: ProgramCall, language: str, argv: list[str]) -> None:
    """Follows the code in `argv[0]`: a file that the command has written, or `-` for the standard input."""
    text = call.read(argv[0])
    for code in text.texts if text.exact else ("\n".join(text.texts),):
        # What was in the file before the command appended to it is not known.
        if code.startswith(INHERITED):
            call.mark_opaque()
        run_code(
            call, language, code.removeprefix(INHERITED), argv, INHERITED_TEXT if text is call.stdin else None
        )
