"""Runs a loop until going round again adds nothing."""

from __future__ import annotations

from guard.analysis.state import ShellState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# A loop over few known items runs once for each, which keeps their values apart. Nested loops share this.
MAX_REPEATS = 200
_EXACT_ROUNDS = 2
_WIDENING_ROUNDS = 5


def repeat(state: ShellState, go_round: Callable[[ShellState], ShellState | None]) -> ShellState:
    """The state at the top of the loop, however often it has run.

    `go_round` gives None if it never returns.
    """
    rounds = 0
    while (after := go_round(state)) is not None:
        rounds += 1
        joined = state.join(after, (rounds > _EXACT_ROUNDS) + (rounds > _EXACT_ROUNDS + _WIDENING_ROUNDS))
        if joined is state:
            break
        state = joined
    return state
