"""Turns PowerShell text into tokens, and has the grammar make a tree of them.

What a character means depends on the mode: `-f` is a parameter among a command's arguments and an operator in
an expression, and `if` is a keyword only at the start of a statement. So the scanner has a function for each
mode, and they call each other as the modes nest. Each makes tokens of what it finds and passes over what is
absent. Whether the tokens are in a valid order, and how they group, is for powershell.lark to say.
"""

from __future__ import annotations

from grammar.lalr import Parser
from grammar.limits import Effort
from grammar.powershell import builders, statements
from grammar.powershell.cursor import Cursor
from grammar.text import BYTE_ORDER_MARK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.powershell.nodes import Script
    from grammar.source import Source

_PARSER = Parser("powershell", builders)


def parse_script(source: Source, depth: int) -> Script:
    """Returns the syntax tree of PowerShell text, which lies `depth` levels deep in other code."""
    cursor = Cursor(source, _PARSER, depth, Effort(len(source.text)))
    if cursor.sees(BYTE_ORDER_MARK):
        cursor.position = 1
    cursor.reach(depth)
    statements.scan_script(cursor)
    if cursor.position < len(source.text):
        cursor.give_up()
    script: Script = cursor.build() if cursor.tokens else builders.script(None, None, None)
    script.span = source, 0, len(source.text)
    script.comments = list(cursor.comments.values())
    return script
