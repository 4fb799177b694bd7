"""Follows `sqlite3`: whether its statements change the database, and which files its dot commands write."""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.analysis.streams import INHERITED_TEXT
from guard.analysis.values import as_typed
from guard.programs.options import Arguments

_STRINGS_AND_COMMENTS = r"'[^']*+'|\"[^\"]*+\"|--[^\n]*"
_CHANGES = (
    r"(?im)(?:^|[;)])[ \t]*+(?:insert\s|update\s|delete\s+from|replace\s+into|drop\s|alter\s|reindex|analyze|"
    r"create\s+(?!temp)|vacuum(?!\s+into)|pragma\s+(?:user_version|journal_mode)\s*=|\.import|\.restore)"
)
_OUTPUTS = (
    r"(?im)(?:^[ \t]*+\.(?:output|once|backup|save|clone)[ \t]++|\bvacuum\s+into\s+)['\"]?([^\s'\";|]+)"
)


def run(call: ProgramCall, arguments: Arguments) -> None:
    """Records the files that `sqlite3` writes and the shell commands that it runs.

    The database counts as written only if a statement changes it.
    """
    # Even a query may make the file, or a journal beside it.
    call.mark_opaque()
    database, *statements = arguments.operands or [":memory:"]
    if not statements and call.stdin is not INHERITED_TEXT:
        statements = list(call.stdin.texts)
    text = as_typed("\n".join(arguments.values("-cmd") + statements))
    for path in re.findall(_OUTPUTS, text):
        if path != "stdout":
            call.write(path)
    for code in re.findall(r"(?m)^[ \t]*+\.(?:shell|system)[ \t]+(.*)", text):
        call.run_shell(code)
    path, _, query = database.removeprefix("file:").partition("?")
    is_file = (
        path != ":memory:" and not arguments.has("-readonly") and not re.search("mode=(ro|memory)", query)
    )
    if is_file and re.search(_CHANGES, re.sub(_STRINGS_AND_COMMENTS, "''", text)):
        call.write(path)
