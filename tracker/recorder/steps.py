"""Gives each change to a task and a step: the call that a hook has announced, or else a loose step."""

from __future__ import annotations

import re
import shlex
from contextlib import suppress
from typing import NamedTuple

from tracker.base.events import Session
from tracker.base.files import ABSENT
from tracker.checkpoints import RUN, Recording, Task
from tracker.recorder.callers import Caller


class Call(NamedTuple):
    """`lineage` is that of its hook. The user has `agreed` to each of these rules at its place."""

    recording: Recording
    lineage: set[int]
    agreed: list[list[str]]


class Steps:
    """Each open recording gets every path's earlier state, but only one of them has the change as its own."""

    def __init__(self, run: Session, command: str) -> None:
        self._run = run
        self._command = command
        # Of the task that is running. Between a host's tasks, and with no hooks, it is the run's own.
        self.session = run
        # The run's own, oldest first.
        self.tasks: list[Task] = []
        self._own_task: Task | None = None
        self._calls: list[Call] = []
        self._loose: Recording | None = None
        self._owners: dict[int, Call] = {}

    @property
    def is_loose(self) -> bool:
        return self._loose is not None

    def is_new(self, path: str) -> bool:
        """Whether the one step that is open has it on record as a path that was not there before."""
        only = self._calls[0].recording if len(self._calls) == 1 else self._loose
        return only is not None and not only.has_moved_shared and only.journal.states.get(path) is ABSENT

    def recordings_for(self, caller: Caller) -> list[Recording]:
        """The first one is the caller's own."""
        if self._calls:
            self._end_calls([call for call in self._calls if call.recording.is_dropped()])
        if own := self.call_of(caller):
            return [own.recording, *(call.recording for call in self._calls if call is not own)]
        if self._loose and self._loose.is_dropped():
            self.leave_loose()
        if self._loose is None:
            self._loose = Recording.loose(self._task(), shlex.join(caller.words))
        return [self._loose]

    def call_of(self, caller: Caller) -> Call | None:
        """Of several, the newest under the caller's host whose command is in a command line above it."""
        if len(self._calls) < 2:
            return self._calls[0] if self._calls else None
        if caller.thread not in self._owners:
            above = list(caller.lineage())
            lines, threads = (
                [_letters(" ".join(each.words)) for each in above],
                {each.thread for each in above},
            )

            def fit(call: Call) -> tuple[int, bool]:
                command = _letters(call.recording.watch.command)
                return len(call.lineage & threads), any(
                    command in line or (len(line) > 0 and line in command) for line in lines
                )

            self._owners = {caller.thread: max(reversed(self._calls), key=fit)}
        return self._owners[caller.thread]

    def begin_task(self, session: Session) -> None:
        self.finish_loose()
        if self._own_task and Task.find(self._own_task.key):
            # The hook then closes it before its own task, so that the log is in order.
            self._own_task.keep("settled", {})
        self.session, self._own_task = session, None

    def end_task(self, session: Session) -> None:
        """The hook reads the journals of the calls that are still open."""
        self._end_calls([call for call in self._calls if _is_of(call.recording.task.session, session)])
        if _is_of(self.session, session):
            self.finish_loose()
            self.session = self._run

    def begin_call(
        self, session: Session, name: str, hook: Caller, agreed: list[list[str]]
    ) -> Recording | None:
        self.end_call(session, name)
        self.begin_task(session)
        if recording := Recording.of_call(session, name):
            self._calls.append(Call(recording, {each.thread for each in hook.lineage()}, agreed))
        return recording

    def end_call(self, session: Session, name: str) -> None:
        own = (call for call in self._calls if _is_of(call.recording.task.session, session))
        self._end_calls([call for call in own if call.recording.name == name])

    def finish_loose(self) -> None:
        if self._loose:
            # Failing that, it is read when its task ends.
            with suppress(OSError):
                self._loose.finish()
            self.leave_loose()

    def leave_loose(self) -> None:
        if self._loose:
            self._loose.close()
        self._loose = None

    def _end_calls(self, ended: list[Call]) -> None:
        for call in ended:
            call.recording.close()
            self._calls.remove(call)
            self._owners = {}

    def _task(self) -> Task:
        if self.session is not self._run:
            return Task.of(self.session)
        if self._own_task is None:
            from tracker.base.processes import own_identity

            self._own_task = Task.of(Session(RUN, f"{self._run.id}-{len(self.tasks)}", self._run.root))
            self._own_task.record |= {"prompt": self._command, "owner": own_identity()}
            self.tasks.append(self._own_task)
        return self._own_task


def _is_of(one: Session, other: Session) -> bool:
    return (one.host, one.id) == (other.host, other.id)


def _letters(text: str) -> str:
    """Each host quotes a command in its own way."""
    return re.sub(r"\W", "", text)
