"""Has Lark turn a `.lark` file into LALR tables of plain data. No other module imports Lark."""

from __future__ import annotations

from typing import Any

from lark import Lark
from lark.grammar import Rule
from lark.lexer import Lexer
from lark.parsers.lalr_analysis import Shift


class _OurScanner(Lexer):
    """Tells Lark that the tokens come from elsewhere."""

    def __init__(self, _configuration: object) -> None:
        pass

    def lex(self, *_arguments: Any) -> Any:
        return iter(())


def build_tables(path: str) -> tuple[Any, ...]:
    """Returns the LALR tables of a grammar file: the states, the rules, and the first and last state.

    A state maps a symbol to the next state or, below zero, to the complement of the rule to reduce by.
    """
    with open(path, encoding="utf-8") as file:
        lark = Lark(file.read(), parser="lalr", lexer=_OurScanner, strict=True)
    table = lark.parse_interactive("").parser_state.parse_conf.parse_table
    numbers = {rule: number for number, rule in enumerate(lark.rules)}
    states = [
        {
            str(symbol): target if action is Shift else ~numbers[target]
            for symbol, (action, target) in table.states[number].items()
        }
        for number in range(len(table.states))
    ]
    rules = [_compile(rule) for rule in lark.rules]
    return states, rules, table.start_states["start"], table.end_states["start"]


def _compile(rule: Rule) -> tuple[str, int, str | None, tuple[int, ...] | None]:
    """Returns a rule as plain data: its symbol, its length, its builder's name, and the builder's picks.

    The picks are the indexes of the children that the builder gets, or None for all. Terminals that start
    with `_` are left out, and -1 stands for an absent `[optional]`. A `?rule` with one child needs no
    builder.
    """
    picks = []
    index = 0
    for absent in rule.options.empty_indices or [False] * len(rule.expansion):
        if absent:
            picks.append(-1)
        else:
            if not rule.expansion[index].name.startswith("_"):
                picks.append(index)
            index += 1
    passes_through = rule.options.expand1 and len(picks) == 1 and not rule.alias
    builder = None if passes_through else str(rule.alias or rule.origin.name)
    length = len(rule.expansion)
    return str(rule.origin.name), length, builder, None if picks == list(range(length)) else tuple(picks)
