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
    cursor.peek()
    match = _OPERATOR.match(cursor.plain, cursor.position)
    return match[0].lower() if match else ""


def starts_expression(cursor: Cursor, number_enders: str = ENDS_OPERAND) -> bool:
    character = cursor.peek()
    if character in "[,":
        return True
    if character in "!+-":
        return _prefix_at(cursor, number_enders) != "" or end_of_number(cursor, number_enders) > 0
    return starts_value(cursor, number_enders)


def starts_value(cursor: Cursor, number_enders: str) -> bool:
    character = cursor.plain[cursor.position]
    if character == "$":
        return cursor.sees("$(") or starts_variable(cursor)
    return character in "'\"({@" or end_of_number(cursor, number_enders) > 0


def scan_expression(cursor: Cursor, commas: bool = True, number_enders: str = ENDS_OPERAND) -> None:
    """Without `commas`, a comma ends the expression, as among the arguments of a call."""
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
    cursor.open("_QUESTION")
    cursor.skip_lines()
    scan_expression(cursor, commas, ENDS_TERNARY_OPERAND)
    cursor.skip_lines()
    if cursor.accept(":", "_COLON"):
        cursor.skip_lines()
        scan_expression(cursor, commas, ENDS_TERNARY_OPERAND)
    cursor.depth -= 1


def scan_unary(cursor: Cursor, commas: bool = False, number_enders: str = ENDS_OPERAND) -> bool:
    """An operand with its prefixes and casts. Returns whether there was one."""
    depth = cursor.depth
    found = True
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
            found = starts_value(cursor, number_enders)
            if found:
                scan_primary(cursor, number_enders)
            break
    cursor.depth = depth
    if found and cursor.peek() in "+-" and operator_at(cursor) in ("++", "--"):
        cursor.emit("POSTFIX", 2)
    return found


def _prefix_at(cursor: Cursor, number_enders: str) -> str:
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
    """A value, and the members and indexes that touch it."""
    effort = cursor.effort
    deepest_before, effort.deepest = effort.deepest, cursor.depth
    _scan_value(cursor, number_enders)
    if cursor.plain[cursor.position] in ".:[?<":
        _scan_accesses(cursor, effort.deepest, in_command)
    effort.deepest = max(deepest_before, effort.deepest)


def _scan_value(cursor: Cursor, number_enders: str) -> None:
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
    """The key of a hashtable's entry, or the label after `break`."""
    if not scan_name(cursor):
        scan_unary(cursor)


def scan_name(cursor: Cursor) -> bool:
    cursor.peek()
    start = cursor.position
    if name := cursor.name():
        cursor.position += len(name)
        cursor.tokens.append(("WORD", String(cursor.span_from(start), name, True)))
    return name != ""


def _access_at(cursor: Cursor, in_command: bool) -> str:
    """The operator of a member or index, which no blank may come before."""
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
    """Each access puts all before it one level deeper in the tree. `deepest` is the target's level."""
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
    if not cursor.sees("[") or cursor.plain[cursor.position + 1] in "0123456789$-'\"":
        return False
    return re.compile(_TYPE_ARGUMENTS).match(cursor.plain, cursor.position) is not None


def scan_call(cursor: Cursor) -> None:
    cursor.open("LEFT_PAREN")
    while True:
        cursor.skip_lines()
        scan_expression(cursor, commas=False)
        cursor.skip_lines()
        if not cursor.accept(",", "_SEPARATOR"):
            break
    cursor.close(")", "RIGHT_PAREN")
