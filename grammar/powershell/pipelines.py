"""Scans pipelines and assignments, and picks the mode of each stage by its first characters."""

from __future__ import annotations

from grammar.powershell import commands, expressions, operators, statements
from grammar.powershell.cursor import ENDS_STATEMENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.powershell.cursor import Cursor


def scan_pipeline(cursor: Cursor, is_assigned: bool = False) -> None:
    """Makes the tokens of an assignment, or of commands and expressions joined by `|`, `&&` or `||`.

    `is_assigned` says that this is itself the value of an assignment.
    """
    while cursor.peek() not in ENDS_STATEMENT:
        if expressions.starts_expression(cursor):
            expressions.scan_expression(cursor)
            operator = expressions.operator_at(cursor)
            if operator in operators.ASSIGNMENT:
                _scan_assigned_value(cursor, operator, is_assigned)
                return
            while cursor.peek() not in ENDS_STATEMENT and commands.starts_redirect(cursor):
                commands.scan_redirect(cursor)
        else:
            commands.scan_command(cursor)
        if not _scan_connector(cursor):
            return
        cursor.skip_lines()


def scan_parenthesis(cursor: Cursor, opener: str = "_LEFT_PAREN", closer: str = "_RIGHT_PAREN") -> None:
    """Makes the tokens of the `( pipeline )` that has to come next, with these kinds for its brackets."""
    if cursor.skip_lines() != "(":
        cursor.give_up()
    cursor.open(opener)
    cursor.skip_lines()
    scan_pipeline(cursor)
    cursor.close(")", closer)


def _scan_assigned_value(cursor: Cursor, operator: str, is_assigned: bool) -> None:
    """Makes the tokens of an assignment's operator and of the statement after it.

    If the assignment `is_assigned` itself, as in `$a = $b = 1`, it counts as a level of nesting.
    """
    depth = cursor.depth
    if is_assigned:
        cursor.descend()
    cursor.emit("EQUALS" if operator == "=" else "ASSIGN", len(operator))
    cursor.skip_lines()
    statements.scan_statement(cursor, is_assigned=True)
    cursor.depth = depth


def _scan_connector(cursor: Cursor) -> bool:
    """Makes a token of the `|`, `&&`, `||` or `&` after a stage, and tells whether another stage
    has to come.
    """
    character = cursor.peek()
    if character in ENDS_STATEMENT and not _next_line_has_pipe(cursor):
        return False
    if cursor.accept("&&", "AND_OR") or cursor.accept("||", "AND_OR") or cursor.accept("|", "_PIPE"):
        return True
    if not cursor.accept("&", "AMPERSAND"):
        cursor.give_up()
    if cursor.peek() == "|" or cursor.sees("&&"):
        cursor.give_up()
    return False


def _next_line_has_pipe(cursor: Cursor) -> bool:
    """Tells whether the next line starts with a `|`, and if so moves to that.

    Lines of comments may come between, but no empty one.
    """
    start = cursor.position
    while cursor.plain[cursor.position] in "\r\n":
        cursor.position += 2 if cursor.sees("\r\n") else 1
        line_start = cursor.position
        if cursor.peek() == "|":
            return True
        if not cursor.plain[line_start : cursor.position].strip():
            break
    cursor.position = start
    return False
