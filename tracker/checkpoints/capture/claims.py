"""What others have changed while a call ran: other agents, and the user's rollbacks."""

from __future__ import annotations

from functools import cached_property

from guard.analysis.changes import DELETE
from tracker.base.files import ABSENT
from tracker.base.paths import is_within
from tracker.checkpoints.capture.places import Area
from tracker.checkpoints.capture.tasks import Task, open_tasks
from tracker.checkpoints.capture.watches import LASTING_NS
from tracker.checkpoints.store import log
from tracker.checkpoints.store.changes import UNSURE, FileChange
from tracker.checkpoints.store.likeness import is_same
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.repository_changes import Repositories

_RUNNING_NS = 120 * 10**9


class Claims:
    """Reads nothing until it is asked. For a `job`, the session's own later calls count as others too."""

    def __init__(self, task: Task, started: int, job: str = "") -> None:
        self._job = job
        self._task = task
        self._started = started

    def explain(self, path: str, change: FileChange, *, surely: bool = False) -> bool:
        """Whether what others have recorded leads from the one state to the other, so that none is lost.

        With `surely`, only what they have foreseen counts.
        """
        theirs = [each for each in self._made.get(path, ()) if not (surely and each.unforeseen)]
        reached = [change.before]
        for state in reached:
            reached += [each.after for each in theirs if is_same(each.before, state)]
            theirs = [each for each in theirs if not is_same(each.before, state)]
        return any(is_same(state, change.after) for state in reached[1:])

    def have_changed(self, path: str) -> bool:
        return path in self._made

    def have_announced(self, path: str, change: FileChange) -> bool:
        """Whether a call that may be running was to do that."""
        deleted, written = self._announced
        return path in written or (change.after == ABSENT and path in deleted)

    def repositories(self) -> list[Repositories]:
        """What git commands, task commits and undos have done to repositories since, oldest first."""
        from tracker.checkpoints.repository.task_commits import commits_of

        results = [result for task in self._others for result in task.results()]
        results += [step for entry in self._entries for step in entry.steps]
        # Any call sees what happened while it ran, but only one that runs git can answer for it.
        found = [
            (at.ended, at.repositories)
            for at in results
            if at.started >= self._started and "git" in at.command
        ]
        for entry in self._entries:
            found.append((int(entry.time * 1e9), commits_of(entry) if entry.steps else entry.repositories))
        return [changes for _, changes in sorted(found, key=lambda each: each[0])]

    @cached_property
    def _entries(self) -> list[LogEntry]:
        # Generous, since the disk's clock is behind ours, and a claim must match the content anyway.
        written = log.written_since(self._task.project, (self._started - 50_000_000) / 1e9)
        # `ringfence log` gives a task that is still open an entry, which is no other's.
        own = self._task.note("entry").get("id")
        return [entry for entry in written if entry.time * 1e9 >= self._started and entry.id != own]

    @cached_property
    def _announced(self) -> tuple[Area, Area]:
        """A call from long before has been refused."""
        places = [
            place
            for task in self._others
            for watch in task.watches().values()
            if not (self._job and watch.job == self._job)
            if watch.started > self._started - (LASTING_NS if watch.background else _RUNNING_NS)
            for place in watch.forecast.places
            if place.destroys or not is_within(watch.root, place.start)
        ]
        return Area(places), Area(place for place in places if place.action != DELETE)

    @cached_property
    def _others(self) -> list[Task]:
        return [task for task in open_tasks() if self._job or task.key != self._task.key]

    @cached_property
    def _made(self) -> dict[str, list[FileChange]]:
        results = [result for task in self._others for result in task.results()]
        found = []
        for entry in self._entries:
            results += entry.steps
            found += [entry.changes] * (not entry.steps)
        found += [result.changes for result in results if result.ended >= self._started]
        made: dict[str, list[FileChange]] = {}
        for changes in found:
            for path, change in changes.items():
                if change.by != UNSURE:
                    made.setdefault(path, []).append(change)
        return made
