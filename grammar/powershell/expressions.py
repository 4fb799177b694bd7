"""Scans in expression mode: operands and the operators between them."""

from __future__ import annotations

import re

from grammar.powershell import operators, pipelines, statements, strings, type_names
from grammar.powershell.cursor import EDGE, ENDS_STATEMENT, ENDS_WORD
from grammar.powershell.nodes import Number, String
from grammar.powershell.numbers import ENDS_OPERAND, ENDS_TERNARY_OPERAND, end_of_number
from grammar.powershell.variables import read_variable, starts_variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.powershell.cursor import Cursor

_OPERATOR = re.compile(r"-[A-Za-z]+|\+\+|--|\.\.|\?\?=?|\*>|[-+*/%]=?|[!,=?]")
_TYPE_ARGUMENTS = r"\[\s*(?:\[|[^\W\d])[\w\s.,`+\[\]]*+(?<=\])[({]"


def operator_at(cursor: Cursor) -> str:
    """Skips blanks, and returns what looks like an operator at the cursor in lower case, or ""."""
    cursor.peek()
    match = _OPERATOR.match(cursor.plain, cursor.position)
    return match[0].lower() if match else ""


def starts_expression(cursor: Cursor, number_enders: str = ENDS_OPERAND) -> bool:
    """Tells whether an expression, and not a command, starts after any blanks at the cursor.

    Digits are a number only if one of `number_enders` follows them.
    """
    character = cursor.peek()
    if character in "[,":
        return True
    if character in "!+-":
        return _prefix_at(cursor, number_enders) != "" or end_of_number(cursor, number_enders) > 0
    return starts_value(cursor, number_enders)


def starts_value(cursor: Cursor, number_enders: str) -> bool:
    """Tells whether a variable, a string, a number or something in brackets starts at the cursor.

    Digits are a number only if one of `number_enders` follows them.
    """
    character = cursor.plain[cursor.position]
    if character == "$":
        return cursor.sees("$(") or starts_variable(cursor)
    return character in "'\"({@" or end_of_number(cursor, number_enders) > 0


def scan_expression(cursor: Cursor, commas: bool = True, number_enders: str = ENDS_OPERAND) -> None:
    """Makes the tokens of an expression: its operands, and the operators between them.

    Without `commas`, a comma ends the expression, as among the arguments of a call.
    """
    while scan_unary(cursor, commas, number_enders):
        operator = operator_at(cursor)
        if operator == "?":
            _scan_alternatives(cursor, commas)
            return
        kind = "_COMMA" if operator == "," and commas else operators.BINARY.get(operator)
        if not kind:
            return
        cursor.emit(kind, len(operator))
        cursor.skip_lines()


def _scan_alternatives(cursor: Cursor, commas: bool) -> None:
    """Makes the tokens of the `? chosen : otherwise` of a ternary expression."""
    cursor.open("_QUESTION")
    cursor.skip_lines()
    scan_expression(cursor, commas, ENDS_TERNARY_OPERAND)
    cursor.skip_lines()
    if cursor.accept(":", "_COLON"):
        cursor.skip_lines()
        scan_expression(cursor, commas, ENDS_TERNARY_OPERAND)
    cursor.depth -= 1


def scan_unary(cursor: Cursor, commas: bool = False, number_enders: str = ENDS_OPERAND) -> bool:
    """Makes the tokens of an operand with its prefixes, casts and any `++` or `--` after it.

    Returns whether there was an operand.
    """
    depth = cursor.depth
    has_operand = True
    while True:
        if cursor.peek() == "[":
            if type_names.scan_type_or_attribute(cursor):
                cursor.skip_lines()
            elif _access_at(cursor, False) not in ("", "[", "?["):
                _scan_accesses(cursor, cursor.depth, False)
                break
            elif cursor.peek() == "," or not starts_expression(cursor, number_enders):
                break
            cursor.descend()
        elif (prefix := _prefix_at(cursor, number_enders)) and (commas or prefix != ","):
            cursor.open("PREFIX", len(prefix))
            cursor.skip_lines()
        else:
            has_operand = starts_value(cursor, number_enders)
            if has_operand:
                scan_primary(cursor, number_enders)
            break
    cursor.depth = depth
    if has_operand and cursor.peek() in "+-" and operator_at(cursor) in ("++", "--"):
        cursor.emit("POSTFIX", 2)
    return has_operand


def _prefix_at(cursor: Cursor, number_enders: str) -> str:
    """Returns the prefix operator at the cursor, such as `-not` or `++`, or "" if there is none.

    A sign or a `!` that only starts a word is none, and nor is the sign of a number.
    """
    if cursor.plain[cursor.position] not in "!+-,":
        return ""
    operator = operator_at(cursor)
    following = cursor.plain[cursor.position + 1]
    if operator in ("+", "-") and (following.isalnum() or following in "._?"):
        # A signed number, or the name of a command.
        return ""
    if operator == "!" and (following.isalnum() or following in "._"):
        cursor.position += 1
        negates_number = end_of_number(cursor, number_enders)
        cursor.position -= 1
        return operator if negates_number else ""
    return operator if operator in operators.PREFIX else ""


def scan_primary(cursor: Cursor, number_enders: str = ENDS_OPERAND, in_command: bool = False) -> None:
    """Makes the tokens of a value, and of the members and indexes that touch it, as in `$a.b[0]`."""
    effort = cursor.effort
    deepest_before, effort.deepest = effort.deepest, cursor.depth
    _scan_value(cursor, number_enders)
    if cursor.plain[cursor.position] in ".:[?<":
        _scan_accesses(cursor, effort.deepest, in_command)
    effort.deepest = max(deepest_before, effort.deepest)


def _scan_value(cursor: Cursor, number_enders: str) -> None:
    """Makes the tokens of one string, number, variable, hashtable, script block or thing in parentheses."""
    start = cursor.position
    character, following = cursor.plain[start], cursor.plain[start + 1]
    if character in "'\"" or (character == "@" and following in "'\""):
        cursor.tokens.append(("STRING", strings.read_string(cursor)))
    elif character == "(":
        pipelines.scan_parenthesis(cursor, "LEFT_PAREN", "RIGHT_PAREN")
    elif character == "{":
        statements.scan_script_block(cursor)
    elif character not in "$@":
        cursor.position = end_of_number(cursor, number_enders)
        cursor.tokens.append(
            ("NUMBER", Number(cursor.span_from(start), cursor.plain[start : cursor.position]))
        )
    elif following == "(":
        cursor.open("SUBEXPRESSION", 2)
        statements.scan_statements(cursor)
        cursor.close(")", "RIGHT_PAREN")
    elif cursor.sees("@{"):
        _scan_hashtable(cursor)
    elif starts_variable(cursor):
        cursor.tokens.append(("SPLAT" if character == "@" else "VARIABLE", read_variable(cursor)))
    else:
        cursor.give_up()


def _scan_hashtable(cursor: Cursor) -> None:
    """Makes the tokens of `@{ key = value; ... }`."""
    cursor.open("HASHTABLE", 2)
    while cursor.skip_terminators() not in ")}" + EDGE:
        scan_key(cursor)
        if not cursor.accept("=", "EQUALS"):
            cursor.give_up()
        cursor.skip_lines()
        statements.scan_statement(cursor)
        if cursor.peek() not in ENDS_STATEMENT:
            cursor.give_up()
        cursor.end_statement()
    cursor.close("}", "RIGHT_BRACE")


def scan_key(cursor: Cursor) -> None:
    """Makes the tokens of a hashtable's key, or of the label after `break`: a bare name or an operand."""
    if not scan_name(cursor):
        scan_unary(cursor)


def scan_name(cursor: Cursor) -> bool:
    """Makes a token of the identifier that comes next, and tells whether there was one."""
    cursor.peek()
    start = cursor.position
    if name := cursor.name():
        cursor.position += len(name)
        cursor.tokens.append(("WORD", String(cursor.span_from(start), name, True)))
    return name != ""


def _access_at(cursor: Cursor, in_command: bool) -> str:
    """Returns the operator of a member or an index at the cursor, such as `.` or `[`, or "" if there is none.

    No blank may come before it, but block comments may, and those are skipped.
    """
    start = cursor.position
    while cursor.skip_block_comment():
        pass
    for operator in ("[", "?[", "?."):
        if cursor.sees(operator):
            return operator
    for operator in (".", "::"):
        if cursor.sees(operator) and not cursor.sees(".."):
            following = cursor.plain[cursor.position + len(operator)]
            if not (in_command and following in " \t\f\v\r\n" + EDGE):
                return operator
    cursor.position = start
    return ""


def _scan_accesses(cursor: Cursor, deepest: int, in_command: bool) -> None:
    """Makes the tokens of each `.member`, `::member` and `[index]` that follows a value.

    Each access puts all before it one level deeper in the tree. `deepest` is the value's level.
    """
    effort = cursor.effort
    deepest_before, effort.deepest = effort.deepest, deepest
    while operator := _access_at(cursor, in_command):
        cursor.reach(effort.deepest + 1)
        if operator.endswith("["):
            cursor.open("_INDEX", len(operator))
            cursor.skip_lines()
            scan_expression(cursor)
            cursor.close("]", "RIGHT_BRACKET")
        else:
            cursor.emit("ACCESS", len(operator))
            _scan_member(cursor, in_command)
    effort.deepest = max(deepest_before, effort.deepest)


def _scan_member(cursor: Cursor, in_command: bool) -> None:
    """Makes the tokens after a `.` or `::`: the member's name and, if it is called, its arguments."""
    cursor.skip_lines()
    if not scan_name(cursor):
        number_enders = ENDS_WORD if in_command else ENDS_OPERAND
        if not starts_value(cursor, number_enders):
            cursor.give_up()
        _scan_value(cursor, number_enders)
    elif _sees_type_arguments(cursor):
        cursor.emit("_CALL")
        type_names.scan_type_arguments(cursor, "LEFT_BRACKET", "RIGHT_BRACKET")
    if cursor.sees("("):
        cursor.emit("_CALL")
        scan_call(cursor)
    elif cursor.sees("{"):
        cursor.emit("_CALL")
        statements.scan_script_block(cursor)


def _sees_type_arguments(cursor: Cursor) -> bool:
    """Tells whether the `[` at the cursor starts a generic method's types, as in `[int](...)`, and
    no index.
    """
    if not cursor.sees("[") or cursor.plain[cursor.position + 1] in "0123456789$-'\"":
        return False
    return re.compile(_TYPE_ARGUMENTS).match(cursor.plain, cursor.position) is not None


def scan_call(cursor: Cursor) -> None:
    """Makes the tokens of a method's arguments, with their parentheses."""
    cursor.open("LEFT_PAREN")
    while True:
        cursor.skip_lines()
        scan_expression(cursor, commas=False)
        cursor.skip_lines()
        if not cursor.accept(",", "_SEPARATOR"):
            break
    cursor.close(")", "RIGHT_PAREN")
