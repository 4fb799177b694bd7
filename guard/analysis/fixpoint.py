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
    """Returns a state that covers the top of a loop, however often the loop has run.

    `go_round` follows the body once, and returns None if that never comes back to the top. Later rounds make
    the values vaguer, and the last ones make them unknown, so that the state is sure to stop growing.
    """
    rounds = 0
    while (after := go_round(state)) is not None:
        rounds += 1
        if rounds <= _EXACT_ROUNDS:
            widening = 0
        elif rounds <= _EXACT_ROUNDS + _WIDENING_ROUNDS:
            widening = 1
        else:
            widening = 2
        joined = state.join(after, widening)
        if joined is state:
            break
        state = joined
    return state
