"""What others have changed while a call ran: other agents, and the user's rollbacks."""

from __future__ import annotations

from functools import cached_property

from guard.analysis.changes import DELETE
from tracker.base.files import ABSENT, FileState
from tracker.base.paths import is_within
from tracker.checkpoints.capture.places import Place
from tracker.checkpoints.capture.tasks import Task, open_tasks
from tracker.checkpoints.capture.watches import LASTING_NS
from tracker.checkpoints.store import log
from tracker.checkpoints.store.copies import is_same

_RUNNING_NS = 120 * 10**9


class Claims:
    """Reads nothing until it is asked. For a `job`, the session's own later calls count as others too."""

    def __init__(self, task: Task, started: int, job: str = "") -> None:
        self._job = job
        self._task = task
        self._started = started

    def __call__(self, path: str, state: FileState) -> bool:
        fitting = (place for place in self._announced if place.action != DELETE or state == ABSENT)
        return any(place.holds(path) for place in fitting) or self.has_made(path, state)

    def has_made(self, path: str, state: FileState) -> bool:
        return any(is_same(each, state) for each in self._made.get(path, ()))

    @cached_property
    def _others(self) -> list[Task]:
        return [task for task in open_tasks() if self._job or task.key != self._task.key]

    @cached_property
    def _announced(self) -> set[Place]:
        """The places of the calls that may be running. One from long before has been refused."""
        return {
            place
            for task in self._others
            for watch in task.watches().values()
            if not (self._job and watch.job == self._job)
            if watch.started > self._started - (LASTING_NS if watch.background else _RUNNING_NS)
            for place in watch.forecast.places
            if place.destroys or not is_within(watch.root, place.start)
        }

    @cached_property
    def _made(self) -> dict[str, list[FileState]]:
        # Generous, since the disk's clock is behind ours, and a claim must match the content anyway.
        moment = self._started - 50_000_000
        found = [
            result.changes for task in self._others for result in task.results() if result.ended >= moment
        ]
        entries = log.written_since(self._task.project, moment / 1e9)
        # `ringfence log` gives a task that is still open an entry, which is no other's.
        own = self._task.note("entry").get("id")
        found += [entry.changes for entry in entries if entry.time * 1e9 >= self._started and entry.id != own]
        made: dict[str, list[FileState]] = {}
        for changes in found:
            for path, change in changes.items():
                made.setdefault(path, []).append(change.after)
        return made
