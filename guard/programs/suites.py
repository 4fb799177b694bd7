"""Hands test runs, and the commands that prepare one or a migration, to `guard.databases`."""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.databases.emptying import judge_test_run
from guard.programs.options import Arguments

# These are keys of `Analysis.memo`.
MIGRATIONS_MADE = "apps of makemigrations"
COLUMN_REMOVED = "column of a generated migration"
CONFIG_CLEARED = "Laravel's cached settings are cleared"

_RUNNING_NOTHING = (
    "--help -h --version --collect-only --co --fixtures --markers --setup-plan --listTests --showConfig"
    " --clearCache --init --list-tests --list-suites --list-groups --dry-run"
).split()


def python(call: ProgramCall, arguments: Arguments) -> None:
    """Judges a run of Python tests, which may empty a database."""
    _run(call, arguments, "python")


def javascript(call: ProgramCall, arguments: Arguments) -> None:
    """Judges a run of JavaScript tests, which may empty a database."""
    _run(call, arguments, "javascript")


def php(call: ProgramCall, arguments: Arguments) -> None:
    """Judges a run of PHP tests, which may empty a database."""
    _run(call, arguments, "php")


def ruby(call: ProgramCall, arguments: Arguments) -> None:
    """Judges a run of Ruby tests, which may empty a database."""
    _run(call, arguments, "ruby")


def coverage(call: ProgramCall, arguments: Arguments) -> None:
    """Follows `coverage run -m pytest`, or `-m unittest`, into that test runner."""
    if arguments.has("-m") and arguments.operands[:1] in (["pytest"], ["unittest"]):
        call.run(arguments.operands)


def clear_config(call: ProgramCall, _: Arguments) -> None:
    """Notes that Laravel's cached settings are cleared, for a later test run in the same command."""
    call.analysis.memo[CONFIG_CLEARED] = True


def make_migrations(call: ProgramCall, arguments: Arguments) -> None:
    """Notes the apps for which Django's `makemigrations` writes files, for a later `migrate` in the
    command.
    """
    if not arguments.has("--dry-run", "--check", "--empty", "--merge", "--help"):
        call.analysis.memo[MIGRATIONS_MADE] = arguments.operands


def generate(call: ProgramCall, arguments: Arguments) -> None:
    """Notes the column that a migration from `rails generate` will remove.

    Rails writes `remove_column` for a migration that is named `Remove...From...` and is given columns.
    """
    if len(arguments.operands) < 3 or arguments.has("-p", "--pretend"):
        return
    generator, name, column = arguments.operands[:3]
    if generator == "migration" and re.match(r"Remove\w+From[A-Z]|remove_\w+_from_", name):
        call.analysis.memo[COLUMN_REMOVED] = column.partition(":")[0]


def _run(call: ProgramCall, arguments: Arguments, language: str) -> None:
    """Judges what a test run does to databases, unless an option makes it run no tests."""
    if not arguments.has(*_RUNNING_NOTHING):
        judge_test_run(call, arguments, language)
