"""Runs LALR tables over a scanner's tokens, without importing Lark."""

from __future__ import annotations

import os

from grammar.cache import Built

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import ModuleType
    from typing import Any

    from grammar.errors import ParseError
    from grammar.node import Node

END = "$END"


def tables_of(language: str) -> Built:
    """Returns the parser tables of a language's grammar, as data that is built once and then cached."""
    here = os.path.dirname(__file__)
    path = os.path.join(here, language, f"{language}.lark")

    def build() -> object:
        from grammar.tables import build_tables

        return build_tables(path)

    return Built(language, [path, os.path.join(here, "tables.py")], build)


class Parser:
    """A parser runs the grammar of one language.

    Each rule calls the function in `builders` that has the rule's name, or its alias.
    """

    __slots__ = ("_states", "_rules", "_first", "_last")

    def __init__(self, language: str, builders: ModuleType) -> None:
        self._states, rules, self._first, self._last = tables_of(language).load()
        self._rules = [
            (symbol, length, builder and getattr(builders, builder), picks)
            for symbol, length, builder, picks in rules
        ]

    def parse(self, tokens: Iterable[tuple[str, Node]]) -> Any:
        """Parses tokens that end in END, and returns the tree that the start rule builds.

        This is the usual shift-reduce loop over the tables of `tables.build_tables`. A token that does not
        fit raises a ParseError.
        """
        states, rules, last = self._states, self._rules, self._last
        state = states[self._first]
        stack = [state]
        values: list[Any] = []
        for kind, token in tokens:
            while True:
                try:
                    action = state[kind]
                except KeyError:
                    raise _unexpected(token) from None
                if action >= 0:
                    # Shift: the action is the number of the next state.
                    state = states[action]
                    stack.append(state)
                    values.append(token)
                    break
                # Reduce: the rule's children on the stack are replaced by what its builder makes of them.
                symbol, length, build, picks = rules[~action]
                if length == 1 and picks is None:
                    if build is not None:
                        values[-1] = build(values[-1])
                    action = stack[-2][symbol]
                    state = stack[-1] = states[action]
                else:
                    kept = len(values) - length
                    children = values[kept:]
                    del values[kept:], stack[kept + 1 :]
                    if picks is not None:
                        # A pick of -1 stands for an optional child that is absent, and gets this None.
                        children.append(None)
                        children = [children[pick] for pick in picks]
                    values.append(children[0] if build is None else build(*children))
                    action = stack[-1][symbol]
                    state = states[action]
                    stack.append(state)
                if action == last:
                    return values[0]
        raise AssertionError("the scanner stopped before the end of its input")


def _unexpected(token: Node) -> ParseError:
    """Returns the error for a token that the grammar does not allow at its place."""
    source, start, _ = token.span
    spelling = token.spelling
    if not spelling:
        return source.error("the text ends in the middle of a command", start)
    shown = "line end" if spelling.isspace() else f"`{spelling.splitlines()[0][:40]}`"
    return source.error(f"unexpected {shown}", start)
