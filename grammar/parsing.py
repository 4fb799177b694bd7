"""Chooses the front-end for a shell."""

from __future__ import annotations

from grammar.limits import check_size
from grammar.source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, overload

    from grammar.bash.nodes import Script
    from grammar.powershell.nodes import Script as PowerShellScript
else:
    globals()["overload"] = lambda signature: signature  # Importing typing would add to a cold start.


@overload
def parse(text: str, shell: Literal["bash", "zsh"] = "bash", *, parser: str = "lark") -> Script: ...
@overload
def parse(text: str, shell: Literal["powershell"], *, parser: str = "lark") -> PowerShellScript: ...
@overload
def parse(text: str, shell: str, *, parser: str = "lark") -> Script | PowerShellScript: ...
def parse(text: str, shell: str = "bash", *, parser: str = "lark") -> Script | PowerShellScript:
    """Returns the syntax tree of `text`. Raises ParseError if it is not valid in that shell.

    With `parser="bashlex"`, bashlex reads what it can read in full, and Lark the rest.
    zsh and PowerShell have one parser.
    """
    if shell == "powershell":
        return parse_powershell(Source(text))
    if shell == "zsh":
        return parse_zsh(Source(text))
    if shell != "bash":
        raise ValueError(f"unknown shell {shell!r}: use bash, zsh or powershell")
    return parse_bash(Source(text), parser)


def parse_bash(source: Source, parser: str = "lark", depth: int = 0) -> Script:
    """Returns the syntax tree of bash text, which lies `depth` levels deep in other code.

    With the parser `bashlex`, Lark still reads what bashlex cannot.
    """
    from grammar.bash.scanner import parse_script

    check_size(source.text)
    if parser == "bashlex":
        from grammar.bash.bashlex_frontend import parse_with_bashlex

        return parse_with_bashlex(source, depth) or parse_script(source, depth)
    if parser != "lark":
        raise ValueError(f"unknown parser {parser!r}: use lark or bashlex")
    return parse_script(source, depth)


def parse_zsh(source: Source, depth: int = 0) -> Script:
    from grammar.bash.zsh.scanner import ZshScanner

    check_size(source.text)
    return ZshScanner(source, depth).read_script()


def parse_powershell(source: Source, depth: int = 0) -> PowerShellScript:
    from grammar.powershell.scanner import parse_script

    check_size(source.text)
    return parse_script(source, depth)
