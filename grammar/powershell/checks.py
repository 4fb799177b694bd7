"""Checks for what PowerShell refuses before it runs anything, though the grammar allows it."""

from __future__ import annotations

from grammar.powershell import nodes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from grammar.errors import ParseError
    from grammar.node import Node


def error_at(node: Node, message: str) -> ParseError:
    return node.span[0].error(message, node.span[1])


def check_assignable(target: Node, allows_list: bool) -> None:
    """Raises a ParseError unless the target is a variable, a property or an element.

    It may have a cast or parentheses, and may be a list of those if `allows_list`.
    """
    if isinstance(target, nodes.ArrayLiteral) and allows_list:
        for item in target.items:
            check_assignable(item, allows_list)
    elif isinstance(target, nodes.Cast):
        check_assignable(target.operand, allows_list)
    elif isinstance(target, nodes.Parenthesis) and isinstance(target.statement, nodes.ExpressionStatement):
        check_assignable(target.statement.expression, allows_list)
    elif not isinstance(target, (nodes.Variable, nodes.Member, nodes.Index)):
        raise error_at(target, "only a variable, a property or an element can be assigned to")


def check_distinct(named: Iterable[tuple[str, Node]], what: str) -> None:
    """Raises a ParseError if a name comes twice in any letter case. `what` says what the names are."""
    seen = set()
    for name, node in named:
        if name.lower() in seen:
            raise error_at(node, f"the {what} `{name[:40]}` comes twice")
        seen.add(name.lower())


def check_not_splatted(items: list[nodes.Expression]) -> None:
    """Raises a ParseError if an item of a list is a splat, such as `@options`."""
    for item in items:
        if isinstance(item, nodes.Variable) and item.splatted:
            raise error_at(item, "a splat cannot be part of a list")


def check_redirects(redirects: list[nodes.Redirect]) -> None:
    """Raises a ParseError for a merge that PowerShell lacks, or for a stream that is redirected twice."""
    for redirect in redirects:
        if redirect.operator == ">&2" or (redirect.operator == ">&1" and redirect.stream == "1"):
            raise error_at(redirect, f"PowerShell has no `{redirect.spelling}` redirect")
    check_distinct(((redirect.stream, redirect) for redirect in redirects), "redirect of stream")
