"""Tells what statements in Neo4j's Cypher write or destroy."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.session import ClientSession

_STRING_OR_COMMENT = r"""(?s)"(?>(?:[^"\\]++|\\.)*)"?|'(?>(?:[^'\\]++|\\.)*)'?|`[^`]*+`?|//[^\n]*"""
# A condition, a limit, or the properties in a pattern.
_FILTER = r"\b(?:WHERE|LIMIT)\b|\{\s*\w+\s*:"
# APOC runs its second string for each row that the first one returns. Its settings are no filter.
_ITERATION = (
    r"""(?is)\bapoc\.periodic\.iterate\s*+\(\s*+(["'])((?>(?:(?!\1)[^\\]|\\.)*))\1"""
    r"""\s*+,\s*+(["'])((?>(?:(?!\3)[^\\]|\\.)*))\3[^()]*+"""
)


def run(session: ClientSession, text: str) -> None:
    """Records on the session each Cypher statement that writes, drops a database or deletes."""
    text = re.sub(_ITERATION, r" \2 \4 ", text)
    for statement in re.sub(_STRING_OR_COMMENT, " ", text).upper().split(";"):
        if re.search(r"(?<![.:])\b(?:CREATE|MERGE|SET|REMOVE|DELETE|DROP)\s", statement):
            session.note_write()
        if re.match(r"\s*(?:DROP|CREATE\s+OR\s+REPLACE)\s+DATABASE\b", statement):
            # With DUMP, the server keeps a dump from which the database can be loaded again.
            session.lose("drops a database", bounded=bool(re.search(r"\sDUMP\s+DATA\b", statement)))
        elif re.search(r"(?<![.:])\bDELETE\s", statement) and not re.match(r"\s*EXPLAIN\b", statement):
            is_bounded = bool(re.search(_FILTER, statement))
            session.lose(
                f"deletes {'some' if is_bounded else 'all'} of what a pattern matches", bounded=is_bounded
            )
