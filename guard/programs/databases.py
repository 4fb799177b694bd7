"""Follows what a few database tools do that no key of a model can say."""

from __future__ import annotations

import re

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.streams import Stream
from guard.analysis.values import UNKNOWN
from guard.programs.options import Arguments
from guard.programs.targets import is_database_file, without_secrets
from guard.stores.session import ClientSession

_WITHOUT_DROPS = ("--skip-add-drop-table", "--skip-opt", "--compact", "--no-create-info", "-t")
_SCRATCH_NAME = r"(?i)shadow|scratch|(?<![a-z])te?mp(?![a-z])"


def print_drops(call: ProgramCall, _: Arguments) -> None:
    """Notes that a dump tool prints a script that drops tables, which counts once a client runs it."""
    call.stdout = Stream((f"DROP TABLE {UNKNOWN};\n{UNKNOWN}",))


def mysqldump(call: ProgramCall, arguments: Arguments) -> None:
    """Notes that `mysqldump` prints statements that drop tables, unless an option leaves them out."""
    if arguments.has("--add-drop-table") or not arguments.has(*_WITHOUT_DROPS):
        print_drops(call, arguments)


def sqlplus(call: ProgramCall, arguments: Arguments) -> None:
    """Judges the SQL script that `sqlplus @FILE` runs, whose extension may be left out."""
    scripts = [word[1:] for word in arguments.operands if word.startswith("@")]
    for script in scripts[:1]:
        has_extension = "." in script.rpartition("/")[2]
        session = ClientSession(call, "sql", "", "", "Dump the database first.")
        session.run_file(script if has_extension else f"{script}.sql")


def prisma_diff(call: ProgramCall, arguments: Arguments) -> None:
    """Records that `prisma migrate diff` empties its shadow database, to replay the migrations there.

    That is no loss if the database is a file in the project, or is named as a scratch one.
    """
    address = arguments.value("--shadow-database-url")
    if not address or not arguments.has("--from-migrations", "--to-migrations") or arguments.has("--help"):
        return
    # Where the address is not known, the name of its variable still tells what it is for.
    source, start, end = call.origin.command.span
    typed = re.findall(r"--shadow-database-url[=\s]+(\S+)", source.text[start:end])
    if is_database_file(address) or any(re.search(_SCRATCH_NAME, text) for text in (address, *typed)):
        return
    target = without_secrets(address)
    advice = "Give it an empty database with shadow in its name."
    call.destroy("drops every table of the database that it gets as its shadow", target, advice)
    call.reach(changes.DATABASE, target)
