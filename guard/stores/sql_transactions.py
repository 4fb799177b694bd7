"""Tells which SQL statements a ROLLBACK takes back."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.sql_words import SqlWord

_BEGIN, _COMMIT, _ROLLBACK = "begin", "commit", "rollback"
# After BEGIN, any other word starts a block of code.
_AFTER_BEGIN = frozenset(
    "WORK TRANSACTION TRAN DISTRIBUTED ISOLATION READ DEFERRED IMMEDIATE EXCLUSIVE".split()
)
# MySQL and MariaDB commit before and after these.
_COMMITTING = frozenset(
    """ALTER CREATE DROP RENAME TRUNCATE GRANT REVOKE LOCK CHECK OPTIMIZE REPAIR FLUSH RESET CACHE INSTALL
    UNINSTALL CHANGE START STOP PURGE""".split()
)
# What these run is not in view here, and may commit.
_RUNNING_OTHERS = frozenset(("CALL", "EXECUTE"))


def rolled_back(statements: list[list[SqlWord]], dialect: str) -> set[int]:
    """Returns the indexes of the statements that a ROLLBACK takes back, so that they leave nothing behind."""
    savepoints = {words[-1] for words in statements if words[0] == "SAVE"}
    undone: set[int] = set()
    pending: list[int] = []
    # A ROLLBACK may be in a branch or an error's handler. A COMMIT with no BEGIN of its own shows that.
    just_undone: list[int] = []
    is_open = is_manual = False
    for place, words in enumerate(statements):
        step = _step_of(words, dialect, savepoints)
        if dialect == "mysql" and (setting := _autocommit_of(words)):
            was_manual, is_manual = is_manual, setting in ("0", "OFF", "FALSE")
            if was_manual and not is_manual:
                pending, is_open = [], False
        elif words[:2] == ["SET", "IMPLICIT_TRANSACTIONS"]:
            is_manual = words[-1] == "ON"
        elif step == _BEGIN:
            if dialect == "mysql":
                pending = []
            is_open, just_undone = True, []
        elif step == _ROLLBACK:
            undone.update(pending)
            just_undone = [] if is_manual else pending
            pending, is_open = [], False
        elif step == _COMMIT:
            undone.difference_update(just_undone)
            pending, is_open = [], False
        elif dialect == "mysql" and _commits_by_itself(words):
            pending, is_open = [], False
        elif is_open or is_manual:
            pending.append(place)
    return undone


def _step_of(words: list[SqlWord], dialect: str, savepoints: set[SqlWord]) -> str:
    """Returns `_BEGIN`, `_COMMIT` or `_ROLLBACK` if the statement does that to a whole transaction, or else
    empty text.
    """
    first, rest = words[0], words[1:]
    if first == "BEGIN":
        is_transaction = rest[0] in _AFTER_BEGIN if rest else dialect != "tsql"
        return _BEGIN if is_transaction else ""
    if first == "START" and rest[:1] == ["TRANSACTION"]:
        return _BEGIN
    if first in ("ROLLBACK", "ABORT") and "TO" not in rest and words[-1] not in savepoints:
        return _ROLLBACK
    if (
        first == "COMMIT"
        or (first == "END" and dialect == "sql")
        or (first != "CREATE" and "COMMIT" in rest[-1:])
    ):
        return _COMMIT
    return ""


def _autocommit_of(words: list[SqlWord]) -> str:
    """Returns the value that a statement gives the session's `autocommit`, in capitals, or empty text if it
    gives none.
    """
    if words[0] != "SET" or any(word.lstrip("@") == "GLOBAL" for word in words[:3]):
        return ""
    places = [index for index, word in enumerate(words[:-2]) if word.lstrip("@") == "AUTOCOMMIT"]
    return words[places[0] + 2].text.upper() if places else ""


def _commits_by_itself(words: list[SqlWord]) -> bool:
    """Tells whether MySQL commits, or may commit, the open transaction at this statement, as it does for most
    changes of the schema.
    """
    if words[0] in ("CREATE", "DROP") and not {"TEMPORARY", "PREPARE"}.isdisjoint(words[1:4]):
        return False
    if words[0] == "ANALYZE":
        return "TABLE" in words[1:3]
    return words[0] in _COMMITTING or words[0] in _RUNNING_OTHERS or words[:2] == ["SET", "PASSWORD"]
