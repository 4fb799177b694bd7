"""Follows `while`, `until`, `for`, `select` and zsh's `repeat`."""

from __future__ import annotations

from grammar.bash import nodes
from guard.analysis.fixpoint import MAX_REPEATS, repeat
from guard.analysis.state import ShellState, join_all
from guard.analysis.values import Values, union
from guard.bash.assignments import assign
from guard.bash.expansion import Expander
from guard.bash.parameters import known_index

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias

    from guard.bash.interpreter import BashInterpreter

    AnyLoop: TypeAlias = nodes.While | nodes.For | nodes.ArithmeticFor | nodes.Repeat

_MAX_SEPARATE_ITEMS = 8
# The variable that counts what `getopts` has given.
OPTIONS_TAKEN = "options taken"


class LoopExits:
    """Collects the states in which a running loop is left (`breaks`), or its body is (`continues`)."""

    __slots__ = ("breaks", "continues")

    def __init__(self) -> None:
        self.breaks: list[ShellState | None] = []
        self.continues: list[ShellState | None] = []


def run_loop(shell: BashInterpreter, node: AnyLoop, state: ShellState) -> ShellState | None:
    """Follows a loop of any kind. Returns the state after it, or None if it never ends."""
    loop = LoopExits()
    shell.loops.append(loop)
    if isinstance(node, nodes.While):
        top = _through_arguments(shell, node, state) if shell.analysis.in_file else state
        if top is not None:
            repeat(top, lambda top: _while_round(shell, node, top))
    elif isinstance(node, nodes.For):
        loop.breaks.append(_run_for(shell, node, state))
    elif isinstance(node, nodes.Repeat):
        loop.breaks.append(_run_repeat(shell, node, state))
    else:
        repeat(state, lambda top: _arithmetic_round(shell, node, top))
    shell.loops.pop()
    return join_all(loop.breaks)


def _run_body(
    shell: BashInterpreter, body: list[nodes.Command], state: ShellState | None
) -> ShellState | None:
    """Follows the innermost loop's body once, and returns the state in which the next round starts."""
    loop = shell.loops[-1]
    flow = shell.run_block(body, state)
    continued, loop.continues = loop.continues, []
    return join_all([*flow, *continued])


def _through_arguments(shell: BashInterpreter, node: nodes.While, state: ShellState) -> ShellState | None:
    """Follows a `while` round by round for as long as each takes known arguments, by `shift` or `getopts`.

    Returns the state in which the next round starts, or None once the loop has ended.
    """
    while state.variable("@").ordered:
        after = _while_round(shell, node, state)
        if after is None:
            return None
        arguments, taken = after.variable("@"), after.variable(OPTIONS_TAKEN)
        has_shifted = arguments.ordered and len(arguments.items) < len(state.variable("@").items)
        has_option = taken is not state.variable(OPTIONS_TAKEN) and len(taken.at(0)) == 1
        if not (has_shifted or (has_option and taken.at(0) != state.variable(OPTIONS_TAKEN).at(0))):
            return after
        state = after
    return state


def _while_round(shell: BashInterpreter, node: nodes.While, state: ShellState) -> ShellState | None:
    """Follows the condition and body of a `while` or `until` once. Returns the next round's state."""
    flow = shell.run_condition(node.condition, state)
    entering, leaving = flow[::-1] if node.until else flow
    shell.loops[-1].breaks.append(leaving)
    return _run_body(shell, node.body, entering)


def _arithmetic_round(
    shell: BashInterpreter, node: nodes.ArithmeticFor, state: ShellState
) -> ShellState | None:
    """Follows one round of `for ((...))`, which may end before any. Returns the next round's state."""
    expander = Expander(shell, state)
    expander.arithmetic(node.header)
    if expander.is_zsh:
        from guard.bash.zsh.control import with_counters_from_zero

        expander.state = with_counters_from_zero(expander.state, node.header)
    shell.loops[-1].breaks.append(expander.state)
    return _run_body(shell, node.body, expander.state)


def _run_repeat(shell: BashInterpreter, node: nodes.Repeat, state: ShellState) -> ShellState | None:
    """Follows zsh's `repeat N`: N times if that is known and small, or else until nothing new turns up."""
    expander = Expander(shell, state)
    count = known_index(expander, node.count)
    if count is None or count * shell.repeats > _MAX_SEPARATE_ITEMS:
        return repeat(expander.state, lambda top: _run_body(shell, node.body, top))
    repeats = shell.repeats
    shell.repeats *= max(count, 1)
    ended: ShellState | None = expander.state
    for _ in range(count):
        ended = _run_body(shell, node.body, ended)
    shell.repeats = repeats
    return ended


def _run_for(shell: BashInterpreter, node: nodes.For, state: ShellState) -> ShellState | None:
    """Follows a `for` or `select` loop, and returns the state once its items have run out.

    A short, known list is followed item by item. Otherwise the body is followed with any of the items, until
    nothing new turns up.
    """
    expander = Expander(shell, state)
    if node.items is None:
        arguments = state.variable("@")
        items, is_exact = list(arguments.items), arguments.ordered
    else:
        choices = [argv for argv, _ in expander.arguments(list(node.items))]
        items = [(item,) for argv in choices for item in argv]
        is_exact = len(choices) == 1 and not expander.plural
    if node.select:
        items, is_exact = [*items, ("",)], False

    names = [node.name, *node.more_names]

    def run_with(taken: list[Values], start: ShellState) -> ShellState | None:
        for place, name in enumerate(names):
            start = assign(start, name, taken[place] if place < len(taken) else ("",))
        return _run_body(shell, node.body, start)

    repeats = shell.repeats
    ended: ShellState | None = expander.state
    if is_exact and len(items) * repeats <= MAX_REPEATS:
        shell.repeats *= max(len(items), 1)
        for first in range(0, len(items), len(names)):
            ended = ended and run_with(items[first : first + len(names)], ended)
    else:
        items = list(dict.fromkeys(items))
        if len(items) * repeats > _MAX_SEPARATE_ITEMS or node.more_names:
            items = [union(value for values in items for value in values)] if items else []
        shell.repeats *= max(len(items), 1) * 2
        # Of zsh's several names, all but the first are empty if the items run out in the last round.
        rounds = [[values] + [union((*values, ""))] * len(node.more_names) for values in items]
        ended = repeat(expander.state, lambda top: join_all([run_with(taken, top) for taken in rounds]))
    shell.repeats = repeats
    return ended
