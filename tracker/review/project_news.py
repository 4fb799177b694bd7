"""This module reads what is new in one project's log, a few entries at a time and the newest first."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from tracker.checkpoints import LogEntry, Point, Project, all_secrets, log, main_folder_of
from tracker.review.concerns import abridged, concerns_of, may_be_users
from tracker.review.deletions import copies_in_git, deleted_in
from tracker.review.reviewed import Sighting, note_reviewed, reviewed_in
from tracker.review.views import ProjectView, TaskView
from tracker.secrets.fingerprints import Fingerprint
from tracker.secrets.known import Secret, Secrets

# Some disks count time in steps of two seconds, so a younger time may hide a second write.
_TICK_NS = 2_000_000_000
# A time that no file has.
_UNTRUSTED = -1
# To tell whether git has a deleted file, its copy must be read. The first screen does not wait for more.
_MANY_DELETIONS = 500
_FIRST_TURN_SECONDS = 0.002
_LONGEST_TURN_SECONDS = 0.25
# This is a turn's length when nothing is shown until all has been read.
_UNHURRIED_TURN_SECONDS = 1


class _RememberingSecrets(Secrets):
    """These secrets mask each text only once. A log has the same commands again and again."""

    def __init__(self, secrets: Iterable[Secret], former: Iterable[Fingerprint]) -> None:
        super().__init__(secrets, former)
        self._masked_texts: dict[str, str] = {}

    def masked(self, text: str) -> str:
        if text not in self._masked_texts:
            self._masked_texts[text] = super().masked(text)
        return self._masked_texts[text]


class ProjectNews:
    """Project news are the entries of one log that a review shows, with those that are yet to be read.

    `since` is a time in seconds. With None, an entry is news until it has been reviewed.
    """

    def __init__(self, project: Project, since: float | None) -> None:
        self.project = project
        self.fault = ""
        self._since = since
        self._turn_seconds = _FIRST_TURN_SECONDS
        # The numbers that are yet to be looked at, with the newest last.
        self._waiting: list[int] = []
        # Those that are shown already, though git has yet to be asked about their many deleted files.
        self._put_off: dict[int, LogEntry] = {}
        self._listed_at = _UNTRUSTED
        # For each entry that has been looked at, when its file was written.
        self._written: dict[int, int] = {}
        self._sightings: dict[int, Sighting] = {}
        self._tasks: dict[int, TaskView] = {}
        self._damaged: set[int] = set()
        self._own: set[int] = set()
        self._secrets: Secrets = Secrets()
        self._are_secrets_stale = True
        self._view: ProjectView | None = None

    @property
    def waiting(self) -> int:
        """Returns how many entries are yet to be read in full."""
        return len(self._waiting) + len(self._put_off)

    def look(self) -> None:
        """Has the log read again if it has changed. Each write of an entry changes the folder's time."""
        self.fault = ""
        written = _written_at(self.project.path("log"))
        if written == self._listed_at:
            return
        self._listed_at = _trusted(written)
        try:
            self._waiting = log.entry_ids(self.project)[::-1]
        except OSError as error:
            self.fault = f"Its log cannot be read: {error}"
            self._listed_at = _UNTRUSTED
        for number in self._written.keys() - set(self._waiting):
            self._drop(number)
        self._are_secrets_stale = True

    def read(self, until: float) -> None:
        """Looks at one waiting entry, and at more until its turn is over, or `time.monotonic()` says `until`.

        The turns begin short, so that all projects soon have their newest. They grow, as each may start git.
        """
        turn_seconds = _UNHURRIED_TURN_SECONDS if until == math.inf else self._turn_seconds
        until = min(until, time.monotonic() + turn_seconds)
        self._turn_seconds = min(2 * self._turn_seconds, _LONGEST_TURN_SECONDS)
        if self._put_off:
            self._add([self._put_off.popitem()[1]])
            return
        found = []
        while self._waiting:
            if entry := self._news_at(self._waiting.pop()):
                found.append(entry)
            if time.monotonic() >= until:
                break
        for entry in found:
            if len(deleted_in(entry)) > _MANY_DELETIONS:
                self._put_off[entry.id] = entry
                self._add_task(entry, frozenset())
        self._add([entry for entry in found if entry.id not in self._put_off])

    def view(self) -> ProjectView:
        """Returns the project with its tasks in the order of attention.

        It is the same object until something changes.
        """
        if self._view is None or self._view.fault != self.fault:
            tasks = sorted(self._tasks_after_undos(), key=lambda task: task.order)
            damaged = tuple(log.path_of(self.project, number) for number in sorted(self._damaged))
            is_gone = not os.path.isdir(self.project.folder)
            self._view = ProjectView(
                self.project, self._main_folder, is_gone, tuple(tasks), damaged, self.fault
            )
        return self._view

    def mark_reviewed(self, shown: ProjectView) -> None:
        """Records the tasks that were `shown` as reviewed, but for those that are open, half read, or have
        grown since.
        """
        sightings = {}
        for task in shown.tasks:
            sighting = self._sightings.get(task.id)
            is_complete = not task.is_open and task.id not in self._put_off
            if is_complete and sighting and sighting.extent == task.extent:
                sightings[task.id] = sighting
        note_reviewed(self.project, sightings)

    def note_own(self, number: int) -> None:
        """Records the entry that this review has made as reviewed, so that it never shows as news."""
        written = _written_at(log.path_of(self.project, number))
        if entry := log.unmasked_entry(self.project, number):
            self._own.add(number)
            self._drop(number)
            note_reviewed(self.project, {number: Sighting.of(entry, _trusted(written))})
            self._listed_at = _UNTRUSTED

    @cached_property
    def _reviewed(self) -> dict[int, Sighting]:
        """Returns the entries of earlier reviews.

        They are read once, so that nothing leaves the screen while it is open.
        """
        return reviewed_in(self.project) if self._since is None else {}

    @cached_property
    def _main_folder(self) -> str | None:
        return main_folder_of(self.project)

    def _current_secrets(self) -> Secrets:
        """Returns the project's secrets, which are read once for each change of the log."""
        if self._are_secrets_stale:
            secrets = all_secrets(self.project)
            self._secrets = _RememberingSecrets(secrets, secrets.former)
            self._are_secrets_stale = False
        return self._secrets

    def _masked(self, text: str) -> str:
        """Returns the text without the secrets that were last read. It never waits for the disk."""
        return self._secrets.masked(text)

    def _news_at(self, number: int) -> LogEntry | None:
        """Returns the entry if it is news, and has changed since it was last looked at."""
        # The time comes first. If the entry is written meanwhile, it is then read again.
        written = _written_at(log.path_of(self.project, number))
        if self._written.get(number) == written:
            return None
        self._drop(number)
        self._written[number] = _trusted(written)
        reviewed = self._reviewed.get(number)
        if reviewed and reviewed.written == written:
            self._sightings[number] = reviewed
            return None
        if not written or (self._since is not None and written + _TICK_NS < self._since * 1e9):
            return None
        entry = log.unmasked_entry(self.project, number)
        if entry is None:
            self._damaged.add(number)
            return None
        sighting = self._sightings[number] = Sighting.of(entry, self._written[number])
        if number in self._own or (reviewed and reviewed.extent == sighting.extent):
            return None
        if self._since is not None and entry.time < self._since:
            return None
        return entry

    def _add(self, entries: list[LogEntry]) -> None:
        """Adds the entries as tasks, and asks git about the deleted files of all of them at once."""
        deleted = {entry.id: deleted_in(entry) for entry in entries}
        versions = [version for each in deleted.values() for version in each.items()]
        in_git = copies_in_git(versions, self._main_folder) if versions else set()
        for entry in entries:
            not_in_git = (path for path, state in deleted[entry.id].items() if state.copy not in in_git)
            self._add_task(entry, frozenset(not_in_git))

    def _add_task(self, entry: LogEntry, not_in_git: frozenset[str]) -> None:
        """Adds the entry as a task, or counts it as damaged if its fields cannot be used."""
        try:
            self._tasks[entry.id] = self._brief(entry, not_in_git)
        except (AttributeError, TypeError, ValueError):
            # Reading an entry checks the types of only its main fields.
            self._damaged.add(entry.id)
        self._view = None

    def _drop(self, number: int) -> None:
        """Forgets all that is known of the entry with that number."""
        self._put_off.pop(number, None)
        self._written.pop(number, None)
        self._sightings.pop(number, None)
        self._tasks.pop(number, None)
        self._damaged.discard(number)
        self._view = None

    def _brief(self, entry: LogEntry, not_in_git: frozenset[str]) -> TaskView:
        """Returns the entry in brief, with its concerns.

        `not_in_git` are its deleted files that git does not have.
        """
        secrets = self._current_secrets()
        return TaskView(
            project=self.project,
            id=entry.id,
            kind=entry.kind,
            state=entry.state,
            host=entry.host,
            time=entry.time,
            stored_prompt=entry.prompt,
            mask=self._masked,
            step_count=len(entry.steps),
            path_count=len(entry.changes),
            concerns=abridged(concerns_of(self.project, entry, not_in_git, secrets), Point(entry.id)),
            may_be_users=any(map(may_be_users, entry.changes.values())),
            has_changes=entry.has_changes,
            not_in_git=not_in_git,
            extent=self._sightings[entry.id].extent,
        )

    def _tasks_after_undos(self) -> Iterator[TaskView]:
        """Yields each task, flagged if a later entry has taken back all or a part of it.

        An undo that has itself been undone takes nothing back.
        """
        undone: set[int] = set()
        partly_undone: set[int] = set()
        for number in sorted(self._sightings, reverse=True):
            if number not in undone:
                undone.update(self._sightings[number].reverts)
                partly_undone.update(self._sightings[number].reverts_in_part)
        for task in self._tasks.values():
            if task.id in undone and task.has_changes:
                yield task.as_undone()
            elif task.id in partly_undone:
                yield task._replace(is_partly_undone=True)
            else:
                yield task


def _trusted(written: int) -> int:
    """Returns the file's time, or `_UNTRUSTED` if it is so recent that a second write could leave it the
    same.
    """
    return written if abs(time.time_ns() - written) > _TICK_NS else _UNTRUSTED


def _written_at(path: str) -> int:
    """Returns when the path was last modified, in nanoseconds, or 0 if nothing is there."""
    with suppress(OSError):
        return os.stat(path).st_mtime_ns
    return 0
