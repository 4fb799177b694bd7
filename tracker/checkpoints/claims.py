"""What others have changed while a call ran: other agents, and the user's rollbacks."""

from __future__ import annotations

from functools import cached_property

from tracker.checkpoints import log
from tracker.checkpoints.copies import is_same
from tracker.checkpoints.paths import is_covered, is_within
from tracker.checkpoints.states import State
from tracker.checkpoints.tasks import Task, open_tasks


class Claims:
    """Reads nothing until it is asked."""

    def __init__(self, task: Task, started: int) -> None:
        self._task = task
        self._started = started

    def __call__(self, path: str, state: State) -> bool:
        return is_covered(path, self._announced) or any(
            is_same(each, state) for each in self._made.get(path, ())
        )

    @cached_property
    def _others(self) -> list[Task]:
        return [task for task in open_tasks() if task.key != self._task.key]

    @cached_property
    def _announced(self) -> set[str]:
        """The places of the calls that are running."""
        return {
            place.pattern
            for task in self._others
            for watch in task.watches().values()
            for place in watch.forecast.places
            if not is_within(watch.root, place.pattern)
        }

    @cached_property
    def _made(self) -> dict[str, list[State]]:
        # Generous, since the disk's clock is behind ours, and a claim must match the content anyway.
        moment = self._started - 50_000_000
        found = [
            result.changes for task in self._others for result in task.results() if result.ended >= moment
        ]
        entries = log.written_since(self._task.project, moment / 1e9)
        found += [entry.changes for entry in entries if entry.time * 1e9 >= self._started]
        made: dict[str, list[State]] = {}
        for changes in found:
            for path, change in changes.items():
                made.setdefault(path, []).append(change.after)
        return made
