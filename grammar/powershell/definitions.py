"""Scans what declares a name: functions, parameters, classes, enums, `data` and `using`."""

from __future__ import annotations

from grammar.powershell import commands, control, expressions, statements, type_names
from grammar.powershell.cursor import EDGE, ENDS_STATEMENT, ENDS_WORD
from grammar.powershell.variables import read_variable, starts_variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from grammar.powershell.cursor import Cursor


def scan_param_block(cursor: Cursor) -> bool:
    """Makes the tokens of `param(...)`, and tells whether it did.

    With no parentheses `param` names a command, and no token is made.
    """
    start = cursor.position
    cursor.position += len("param")
    has_parentheses = cursor.skip_lines() == "("
    cursor.position = start
    if has_parentheses:
        cursor.emit("PARAM", len("param"))
        _scan_parameter_list(cursor)
    return has_parentheses


def _scan_parameter_list(cursor: Cursor) -> None:
    """Makes the tokens of a list such as `([int] $a = 1, $b)`, if one comes next."""
    if cursor.skip_lines() != "(":
        return
    cursor.open("LEFT_PAREN")
    while True:
        while cursor.skip_lines() == "[":
            type_names.scan_type_or_attribute(cursor)
        _scan_variable(cursor)
        cursor.skip_lines()
        _scan_initial_value(cursor, commas=False)
        cursor.skip_lines()
        if not cursor.accept(",", "_SEPARATOR"):
            break
    cursor.close(")", "RIGHT_PAREN")


def _scan_variable(cursor: Cursor) -> bool:
    """Makes a token of the variable at the cursor, and tells whether there was one."""
    is_variable = cursor.sees("$") and starts_variable(cursor)
    if is_variable:
        cursor.tokens.append(("VARIABLE", read_variable(cursor)))
    return is_variable


def _scan_initial_value(cursor: Cursor, commas: bool = True) -> None:
    """Makes the tokens of `= expression`, if that comes next. Without `commas`, a comma ends it."""
    if cursor.accept("=", "EQUALS"):
        cursor.skip_lines()
        expressions.scan_expression(cursor, commas)


def _scan_function(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of a `function`, `filter` or `workflow`: its name, any parameters, and its body."""
    cursor.emit("FUNCTION", len(keyword))
    if cursor.skip_lines() in ENDS_WORD + "'\"<>":
        cursor.give_up()
    if cursor.plain[cursor.position] in "$@":
        commands.scan_single_argument(cursor)
    else:
        commands.scan_word(cursor, expands=False)
    _scan_parameter_list(cursor)
    statements.scan_script_block(cursor)


def _scan_type_definition(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of a `class` or an `enum`: its name, any base types, and its members."""
    cursor.emit(keyword.upper(), len(keyword))
    cursor.skip_lines()
    expressions.scan_name(cursor)
    cursor.skip_lines()
    has_base = cursor.accept(":", "_COLON")
    while has_base:
        cursor.skip_lines()
        type_names.scan_type_name(cursor)
        cursor.skip_lines()
        has_base = cursor.accept(",", "_COMMA")
    if not cursor.sees("{"):
        cursor.give_up()
    cursor.open("LEFT_BRACE")
    while cursor.skip_terminators() not in "}" + EDGE:
        if keyword == "class":
            _scan_member(cursor)
        elif expressions.scan_name(cursor):
            _scan_end_of_field(cursor)
        else:
            cursor.give_up()
        cursor.end_statement()
    cursor.close("}", "RIGHT_BRACE")


def _scan_member(cursor: Cursor) -> None:
    """Makes the tokens of one property or method of a class, with its types, attributes and modifiers."""
    while True:
        if cursor.skip_lines() == "[":
            type_names.scan_type_or_attribute(cursor)
        elif cursor.name().lower() in ("static", "hidden"):
            cursor.emit("MODIFIER", len(cursor.name()))
        else:
            break
    if _scan_variable(cursor):
        _scan_end_of_field(cursor)
        return
    expressions.scan_name(cursor)
    _scan_parameter_list(cursor)
    cursor.skip_lines()
    if cursor.accept(":", "_COLON"):
        cursor.skip_lines()
        if cursor.keyword() == "base":
            cursor.emit("_BASE", len("base"))
        if cursor.skip_lines() == "(":
            expressions.scan_call(cursor)
    statements.scan_script_block(cursor)


def _scan_end_of_field(cursor: Cursor) -> None:
    """Makes the tokens of any `= value` after a property or an enum's item.

    The statement has to end there.
    """
    _scan_initial_value(cursor)
    if cursor.peek() not in ENDS_STATEMENT:
        cursor.give_up()


def _scan_configuration(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of a DSC `configuration`: its name and its block.

    The resources in it are read as commands, since only the installed modules tell their keywords.
    """
    cursor.emit("CONFIGURATION", len(keyword))
    cursor.skip_lines()
    commands.scan_single_argument(cursor)
    cursor.end_statement()
    statements.scan_script_block(cursor)


def _scan_data(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of a `data` section: any name, any `-SupportedCommand`, and its block."""
    cursor.emit("DATA", len(keyword))
    cursor.skip_lines()
    expressions.scan_name(cursor)
    control.scan_options(cursor, {"supportedcommand": "_SUPPORTED_COMMAND"})
    statements.scan_block(cursor)


def _scan_using(cursor: Cursor, keyword: str) -> None:
    """Makes the tokens of `using namespace`, `using module` or `using assembly`, with the name."""
    cursor.emit("USING", len(keyword))
    cursor.peek()
    if cursor.keyword() not in ("namespace", "module", "assembly"):
        cursor.give_up()
    expressions.scan_name(cursor)
    commands.scan_single_argument(cursor)
    if cursor.peek() not in ENDS_STATEMENT:
        cursor.give_up()


KEYWORDS: dict[str, Callable[[Cursor, str], None]] = {
    **dict.fromkeys(("function", "filter", "workflow"), _scan_function),
    **dict.fromkeys(("class", "enum"), _scan_type_definition),
    "configuration": _scan_configuration,
    "data": _scan_data,
    "using": _scan_using,
}
