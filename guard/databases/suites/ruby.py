"""Finds the code that a run of RSpec or `rails test` loads, and that empties tables."""

from __future__ import annotations

import posixpath
import re

from guard.databases.code_losses import CodeLoss
from guard.databases.source_files import line_at
from guard.databases.suites.plain_connections import connection_in
from guard.databases.suites.runs import Emptying, SuiteRun

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_CLEANERS = {
    r"DatabaseCleaner\b[^\n]*:(?:truncation|deletion)\b": "empties every table through DatabaseCleaner",
    r"(?m)^[ \t]*(?:config\.global_fixtures\s*=|fixtures\b)\s*\(?:": "empties each table that has fixtures",
}


def emptyings(run: SuiteRun) -> Iterator[Emptying]:
    """Yields the first place at which the Ruby tests of a run empty tables, if their database is known."""
    is_rspec = "rspec" in run.call.name or run.call.name.endswith("spec")
    home = "spec" if is_rspec else "test"
    operands = [re.sub(r"(?::\d+)+$|\[.*", "", operand) for operand in run.operands() if "=" not in operand]
    loaded = _with_helpers(run, run.selected(operands or [home], rf"_{home}\.rb$"), f"{run.folder}/{home}")
    everything = "\n".join(run.files.code(path, "ruby") for path in loaded)
    is_rails = bool(run.files.text(f"{run.folder}/config/database.yml"))
    # What one test deletes is then rolled back.
    in_transactions = re.search(
        r"use_transactional_\w+\s*=\s*true|strategy\s*=\s*:transaction|rails/test_help", everything
    )
    for path in loaded:
        code = run.files.code(path, "ruby")
        losses = [
            CodeLoss(line_at(code, match.end()), reason)
            for sign, reason in _CLEANERS.items()
            if (match := re.search(sign, code))
        ]
        if not in_transactions:
            losses += run.losses_in(path, "ruby")
        if not losses:
            continue
        if not is_rails:
            database = connection_in(run, everything, is_test_code=True)
        elif re.search(
            r"""ENV\[['"]DATABASE_URL['"]\]\s*=[^=]|ENV\.delete\(?\s*['"]DATABASE_URL""", everything
        ):
            return
        else:
            database = run.of_framework("rails", _environment(run, everything, is_rspec=is_rspec), {})
        if database is not None:
            yield Emptying(path, losses[0], database)
        return


def _environment(run: SuiteRun, code: str, *, is_rspec: bool) -> str:
    """Returns the Rails environment in which the tests run.

    RSpec's helper, in `code`, mostly sets it only where it is not set.
    """
    if not is_rspec:
        return run.arguments.value("-e", "--environment") or "test"
    is_forced = re.search(r"""ENV\[['"]RAILS_ENV['"]\]\s*=\s*['"]test""", code)
    return "test" if is_forced else run.surroundings.get("RAILS_ENV") or "test"


def _with_helpers(run: SuiteRun, tests: list[str], home: str) -> list[str]:
    """Returns the Ruby test files, followed by the test code that `.rspec` and they require.

    `home` is the tests' folder.
    """
    options = run.files.text(f"{run.folder}/.rspec") if tests else ""
    required = [
        run.files.first(home, f"{name}.rb") for name in re.findall(r"(?:--require|-r)\s+(\S+)", options)
    ]
    loaded = [*tests, *filter(None, required)]
    for path in loaded:
        code = run.files.code(path, "ruby")
        found = [
            run.files.first(posixpath.dirname(path) if relative else home, f"{name}.rb", name)
            for relative, name in re.findall(r"""\brequire(_relative)?\s*\(?['"]([^'"]+)""", code)
        ]
        if re.search(r"support.*\*.*require", code):
            found += run.selected([f"{home}/support"], r"\.rb$")
        loaded += [
            each for each in dict.fromkeys(found) if each and each not in loaded and run.is_test_code(each)
        ]
    return loaded
