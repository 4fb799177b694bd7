"""Scans the headers of branches, loops and the other statements that steer a script."""

from __future__ import annotations

from grammar.node import Token
from grammar.powershell import commands, expressions, pipelines, statements, type_names
from grammar.powershell.cursor import EDGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from grammar.powershell.cursor import Cursor

_LOOPS = ("while", "do", "for", "foreach", "switch")
_SWITCH_OPTIONS = {
    **dict.fromkeys(("regex", "wildcard", "exact", "casesensitive", "parallel"), "OPTION"),
    "file": "FILE",
}
_FOREACH_OPTIONS = {"parallel": "OPTION", "throttlelimit": "_THROTTLE_LIMIT"}


def scan_label(cursor: Cursor) -> None:
    """Makes a token of `:name` if a loop follows it, and otherwise stays where it was.

    Only before a loop is it a label. Elsewhere it is the name of a command.
    """
    start = cursor.position
    cursor.position += 1
    name = cursor.name()
    cursor.position += len(name)
    label = Token(cursor.span_from(start), name)
    cursor.skip_lines()
    if name and cursor.keyword() in _LOOPS:
        cursor.tokens.append(("LABEL", label))
    else:
        cursor.position = start


def _continues_with(cursor: Cursor, keyword: str, kind: str) -> bool:
    """Makes a token of `keyword` if it comes next, even on a later line, and tells whether it did."""
    start = cursor.position
    cursor.skip_lines()
    if cursor.keyword() == keyword:
        cursor.emit(kind, len(keyword))
        return True
    cursor.position = start
    return False


def _scan_guarded_block(cursor: Cursor) -> None:
    """Makes the tokens of `(condition) { statements }`."""
    pipelines.scan_parenthesis(cursor)
    statements.scan_block(cursor)


def _scan_if(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of an `if` statement, with each `elseif` and any `else`."""
    cursor.emit("IF", len(keyword))
    _scan_guarded_block(cursor)
    while _continues_with(cursor, "elseif", "ELSEIF"):
        _scan_guarded_block(cursor)
    if _continues_with(cursor, "else", "_ELSE"):
        statements.scan_block(cursor)


def _scan_while(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of `while (condition) { ... }`."""
    cursor.emit("WHILE", len(keyword))
    _scan_guarded_block(cursor)


def _scan_do(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of `do { ... } while (condition)`, or the same with `until`."""
    cursor.emit("DO", len(keyword))
    statements.scan_block(cursor)
    if _continues_with(cursor, "while", "WHILE") or _continues_with(cursor, "until", "UNTIL"):
        pipelines.scan_parenthesis(cursor, "LEFT_PAREN", "RIGHT_PAREN")


def _open_header(cursor: Cursor) -> None:
    """Makes a token of the `(` that has to open a loop's header, and skips the line ends around it."""
    if cursor.skip_lines() != "(":
        cursor.give_up()
    cursor.open("_LEFT_PAREN")
    cursor.skip_lines()


def _close_header(cursor: Cursor) -> None:
    """Makes the tokens of the last pipeline in a loop's header, of its `)`, and of the loop's body."""
    cursor.skip_lines()
    pipelines.scan_pipeline(cursor)
    cursor.close(")", "_RIGHT_PAREN")
    statements.scan_block(cursor)


def _scan_for(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of `for (start; condition; step) { ... }`, where a line end may stand for a `;`."""
    cursor.emit("FOR", len(keyword))
    _open_header(cursor)
    for _part in ("first", "condition"):
        cursor.skip_lines()
        pipelines.scan_pipeline(cursor)
        if not cursor.accept(";", "_END"):
            cursor.end_statement()
    _close_header(cursor)


def _scan_foreach(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of `foreach ($item in items) { ... }`, with any options."""
    cursor.emit("FOREACH", len(keyword))
    scan_options(cursor, _FOREACH_OPTIONS)
    _open_header(cursor)
    commands.scan_single_argument(cursor)
    _continues_with(cursor, "in", "_IN")
    _close_header(cursor)


def _scan_switch(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of a `switch` statement: its options, its subject and each `pattern { ... }`."""
    cursor.emit("SWITCH", len(keyword))
    scan_options(cursor, _SWITCH_OPTIONS)
    if cursor.sees("("):
        pipelines.scan_parenthesis(cursor)
    if cursor.skip_lines() != "{":
        cursor.give_up()
    cursor.open("LEFT_BRACE")
    cursor.skip_lines()
    while cursor.peek() not in "}" + EDGE:
        commands.scan_single_argument(cursor)
        cursor.end_statement()
        # A clause's braces are not a level of their own.
        cursor.depth -= 1
        statements.scan_block(cursor)
        cursor.depth += 1
        cursor.skip_terminators()
    cursor.close("}", "RIGHT_BRACE")


def scan_options(cursor: Cursor, kinds: dict[str, str]) -> None:
    """Makes the tokens of a keyword's options, such as `-Regex` after `switch`, which may be cut short.

    `kinds` has the kind of token for each full name. All but those of the kind OPTION take a value.
    """
    while cursor.skip_lines() == "-":
        start = cursor.position
        cursor.position += 1
        written = cursor.name().lower()
        name = next((name for name in kinds if written and name.startswith(written)), None)
        if name is None:
            cursor.position = start
            cursor.give_up()
        cursor.position += len(written)
        if cursor.sees(":"):
            cursor.position += 1
        cursor.tokens.append((kinds[name], Token(cursor.span_from(start), name)))
        if kinds[name] != "OPTION":
            cursor.skip_lines()
            commands.scan_argument(cursor)


def _scan_try(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of a `try` statement, with each `catch` and any `finally`."""
    cursor.emit("TRY", len(keyword))
    statements.scan_block(cursor)
    while _continues_with(cursor, "catch", "CATCH"):
        _scan_handler(cursor)
    if _continues_with(cursor, "finally", "_FINALLY"):
        statements.scan_block(cursor)


def _scan_trap(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of `trap [type] { ... }`."""
    cursor.emit("TRAP", len(keyword))
    _scan_handler(cursor)


def _scan_handler(cursor: Cursor) -> None:
    """Makes the tokens after `catch` or `trap`: any types of exception, and the block."""
    while cursor.skip_lines() == "[":
        type_names.scan_type_or_attribute(cursor)
        cursor.skip_lines()
        cursor.accept(",", "_COMMA")
    statements.scan_block(cursor)


def _scan_return(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of `return`, `exit` or `throw`, and of the pipeline that may follow."""
    cursor.emit("RETURN", len(keyword))
    pipelines.scan_pipeline(cursor)


def _scan_break(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of `break` or `continue`, and of the label that may follow."""
    cursor.emit("BREAK", len(keyword))
    expressions.scan_key(cursor)


def _scan_workflow_block(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of a workflow's `parallel { ... }` or `sequence { ... }`."""
    cursor.emit("WORKFLOW_BLOCK", len(keyword))
    statements.scan_block(cursor)


KEYWORDS: dict[str, Callable[[Cursor, str], None]] = {
    "if": _scan_if,
    "while": _scan_while,
    "do": _scan_do,
    "for": _scan_for,
    "foreach": _scan_foreach,
    "switch": _scan_switch,
    "try": _scan_try,
    "trap": _scan_trap,
    **dict.fromkeys(("return", "exit", "throw"), _scan_return),
    **dict.fromkeys(("break", "continue"), _scan_break),
    **dict.fromkeys(("parallel", "sequence"), _scan_workflow_block),
}
