"""Scans in command mode: a command's name, parameters, arguments and redirects."""

from __future__ import annotations

import re

from grammar.powershell import expressions, strings
from grammar.powershell.cursor import ENDS_STATEMENT, ENDS_WORD
from grammar.powershell.nodes import CommandParameter, String, Verbatim
from grammar.powershell.variables import end_of_variable, starts_variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.powershell.cursor import Cursor

_ENDS_COMMAND = ENDS_STATEMENT + "|&"
# What else ends a variable among arguments, and does not make a longer word of it.
_ENDERS_BY_FIRST_CHARACTER = {"{": ".[", "$": "", "?": "", "^": ""}
_PARAMETER = re.compile(r"""-(?:[^\W\d]|\?)[^ \t\f\v\r\n&(),;{|}\0.\[:'"]*""")
_LABEL = r":[^\W\d]\w*[^ \t\f\v\r\n&(),;{|}\0]?"
_VERBATIM = r'(?>(?:[^\r\n"|&\0]+|"[^\r\n"\0]*"?|&(?!&))*)'


def scan_command(cursor: Cursor) -> None:
    """Makes the tokens of one command: any `&` or `.` before it, its name, and its arguments and
    redirects.
    """
    kind = "COMMAND_NAME"
    if (cursor.sees("&") and not cursor.sees("&&")) or _sees_lone_dot(cursor):
        cursor.emit("INVOKER", 1)
        kind = "WORD"
    if cursor.peek() in _ENDS_COMMAND + ",":
        cursor.give_up()
    start = cursor.position
    if starts_redirect(cursor):
        _scan_literal(cursor, kind, _length_of_redirect(cursor))
    elif kind == "WORD":
        scan_single_argument(cursor)
    else:
        # Only after `&` or `.` is a name expanded.
        scan_word(cursor, kind, expands=False)
    if _was_stop_parsing(cursor, start):
        _scan_verbatim(cursor, cursor.position)
    _scan_elements(cursor)


def _scan_elements(cursor: Cursor) -> None:
    """Makes the tokens of a command's parameters, arguments and redirects, up to the command's end.

    After `--` no word is a parameter, and after `--%` the rest is verbatim text.
    """
    takes_parameters = True
    while (character := cursor.peek()) not in _ENDS_COMMAND:
        start = cursor.position
        if starts_redirect(cursor):
            scan_redirect(cursor)
        elif character == "-" and (length := _length_of_parameter(cursor)):
            if takes_parameters:
                takes_parameters = not cursor.sees("--")
                _scan_parameter(cursor, length)
            else:
                _scan_literal(cursor, "WORD", length)
        elif not scan_single_argument(cursor):
            cursor.give_up()
        elif _was_stop_parsing(cursor, start):
            cursor.tokens.pop()
            _scan_verbatim(cursor, start)
        else:
            _scan_rest_of_list(cursor)


def scan_argument(cursor: Cursor) -> None:
    """Makes the tokens of an argument that has to be there, and that may be a list with commas."""
    if not scan_single_argument(cursor):
        cursor.give_up()
    _scan_rest_of_list(cursor)


def _scan_rest_of_list(cursor: Cursor) -> None:
    """Makes the tokens of each further `, item` after an argument."""
    while cursor.peek() == ",":
        cursor.emit("_COMMA", 1)
        cursor.skip_lines()
        if not scan_single_argument(cursor):
            cursor.give_up()


def scan_single_argument(cursor: Cursor) -> bool:
    """Makes the tokens of one argument, up to any comma, and tells whether there was one."""
    character = cursor.peek()
    if character in _ENDS_COMMAND or character == "," or starts_redirect(cursor):
        return False
    if _starts_primary(cursor):
        expressions.scan_primary(cursor, ENDS_WORD, in_command=True)
    else:
        scan_word(cursor)
    return True


def _starts_primary(cursor: Cursor) -> bool:
    """Tells whether the argument at the cursor is a value, such as a string or a variable, and no
    bare word.
    """
    character = cursor.plain[cursor.position]
    if character in "$@" and starts_variable(cursor):
        # `$a/b` is one word, but in `$a.b/c` a word follows the member.
        enders = _ENDERS_BY_FIRST_CHARACTER.get(cursor.plain[cursor.position + 1], ".[=:")
        return cursor.plain[end_of_variable(cursor)] in ENDS_WORD + enders
    return character not in "+-" and expressions.starts_value(cursor, ENDS_WORD)


def scan_word(cursor: Cursor, kind: str = "WORD", expands: bool = True) -> None:
    """Makes a token of the bare word at the cursor. Unless it `expands`, variables in it are plain text."""
    character = cursor.plain[cursor.position]
    if character == "]" or _sees_lone_dot(cursor):
        _scan_literal(cursor, kind, 1)
    elif character == "-" and (length := _length_of_parameter(cursor)):
        _scan_literal(cursor, kind, length)
    elif character == "`" and cursor.position + 1 == len(cursor.text):
        raise cursor.source.error("the text ends in a backtick", cursor.position)
    else:
        cursor.tokens.append((kind, strings.read_bareword(cursor, _length_of_false_start(cursor), expands)))


def _length_of_false_start(cursor: Cursor) -> int:
    """Returns how much of a word PowerShell first reads as a parameter or a label.

    In that part, a `$` or a backtick has no meaning.
    """
    pattern = re.compile(_LABEL) if cursor.sees(":") else _PARAMETER
    match = pattern.match(cursor.plain, cursor.position)
    return len(match[0]) if match else 0


def _sees_lone_dot(cursor: Cursor) -> bool:
    """Tells whether the cursor is at a `.` that is a token of its own, as when it dot-sources a script."""
    return cursor.sees(".") and cursor.plain[cursor.position + 1] in ENDS_WORD + "$'\""


def _scan_literal(cursor: Cursor, kind: str, length: int) -> None:
    """Makes a token of the next `length` characters, as a bare string with nothing expanded."""
    start = cursor.position
    cursor.position += length
    cursor.tokens.append((kind, String(cursor.span_from(start), cursor.text[start : start + length], True)))


def _length_of_parameter(cursor: Cursor) -> int:
    """Returns the length of the parameter at the cursor, such as `-Path:`, with its colon.

    It is 0 for what is a word in spite of its dash, such as `--force` or `-m"text"`.
    """
    if cursor.sees("--"):
        return 2 if cursor.plain[cursor.position + 2] in ENDS_WORD else 0
    match = _PARAMETER.match(cursor.plain, cursor.position)
    if not match or cursor.plain[match.end()] in "'\"":
        return 0
    has_colon = cursor.plain[match.end()] == ":"
    return len(match[0]) + 1 if has_colon else len(match[0])


def _scan_parameter(cursor: Cursor, length: int) -> None:
    """Makes a token of the parameter in the next `length` characters and, after a colon, those of
    its value.
    """
    start = cursor.position
    cursor.position += length
    name = "-" if cursor.plain[start + 1] == "-" else cursor.text[start + 1 : cursor.position]
    cursor.tokens.append(
        ("PARAMETER", CommandParameter(cursor.span_from(start), name.removesuffix(":"), None))
    )
    if name.endswith(":"):
        cursor.emit("_COLON")
        scan_argument(cursor)


def _was_stop_parsing(cursor: Cursor, start: int) -> bool:
    """Tells whether the word just scanned from `start` is `--%`, after which PowerShell stops parsing."""
    word = cursor.tokens[-1][1]
    if not (isinstance(word, String) and word.text == "--%" and word.span[1] == start):
        return False
    # In quotes it works only before a parameter.
    return word.bare or (cursor.peek() == "-" and not cursor.sees("--") and _length_of_parameter(cursor) > 0)


def _scan_verbatim(cursor: Cursor, start: int) -> None:
    """Makes one token of the text after `--%`, up to the line's end or an unquoted `|` or `&&`."""
    match = re.compile(_VERBATIM).match(cursor.plain, cursor.position)
    assert match
    text = cursor.text[match.end() - len(match[0].lstrip(" \t\f\v")) : match.end()]
    cursor.position = match.end()
    cursor.tokens.append(("VERBATIM", Verbatim(cursor.span_from(start), text)))


def starts_redirect(cursor: Cursor) -> bool:
    """Tells whether a redirect such as `>`, `2>` or `*>` starts at the cursor."""
    character = cursor.plain[cursor.position]
    return character in "<>" or (character in "123456*" and cursor.plain[cursor.position + 1] == ">")


def scan_redirect(cursor: Cursor) -> None:
    """Makes the tokens of a redirect and its target. A merge such as `2>&1` has none, and `<` is an error."""
    if cursor.sees("<"):
        raise cursor.source.error("PowerShell has no `<` redirect", cursor.position)
    length = _length_of_redirect(cursor)
    merges = "&" in cursor.plain[cursor.position : cursor.position + length]
    cursor.emit("MERGE" if merges else "REDIRECT", length)
    if not merges and not scan_single_argument(cursor):
        cursor.give_up()


def _length_of_redirect(cursor: Cursor) -> int:
    """Returns the length of the redirect's operator at the cursor, such as 2 for `>>` and 4 for `2>&1`."""
    spelling = cursor.plain[cursor.position : cursor.position + 4]
    if spelling[0] in "<>":
        return 2 if spelling.startswith(">>") else 1
    if spelling[2:] == "&1" or (spelling[2:] == "&2" and spelling[0] != "*"):
        return 4
    return 3 if spelling[2] == ">" else 2
