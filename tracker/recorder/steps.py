"""Gives each change to a task and a step: the call that a hook has announced, or else a loose step."""

from __future__ import annotations

import re
import shlex
from contextlib import suppress

from guard.masking import MASK
from tracker.base.events import Session
from tracker.checkpoints import RUN, Recording, Task
from tracker.recorder.callers import Caller, ticks_now
from tracker.secrets.remembered import remembered_secrets

_MAX_THREADS = 1000


class Call:
    """One that the `hook` has announced. The user has `agreed` to each of these rules at its place."""

    def __init__(self, recording: Recording, hook: Caller, agreed: list[list[str]]) -> None:
        self.recording = recording
        self.agreed = agreed
        self._host = {each.thread for each in hook.lineage()}
        # The stored command has its secrets masked, and a process's own line has not.
        self._pieces = [_letters(piece) for piece in recording.watch.command.split(MASK)]
        self._began = ticks_now()
        # When the next call began. No host says that the user has refused this one.
        self.followed_at = float("inf")

    def claim_to(self, lineage: list[Caller]) -> tuple[int, bool, bool] | None:
        """None if the process is of no such call. A nearer host is a stronger claim, then the command."""
        below = [each for each in lineage if each.process not in self._host]
        lines = filter(None, (_letters(" ".join(each.words)) for each in below))
        has_command = any(map(self._is_command, lines))
        # The host itself carries out a file tool.
        started = below[-1].started if below else ticks_now()
        is_new = self._began <= started <= self.followed_at
        # An MCP server is older than its call, so any call that has started the process has a better claim.
        may_serve = self.recording.watch.is_served and ticks_now() <= self.followed_at
        if has_command or is_new or may_serve:
            return len(lineage) - len(below), has_command, is_new
        return None

    def _is_command(self, line: str) -> bool:
        return all(piece in line for piece in self._pieces) or any(line in piece for piece in self._pieces)


class Steps:
    """Each open recording gets every path's earlier state, but only one of them has the change as its own."""

    def __init__(self, run: Session, command: str) -> None:
        self._run = run
        self._command = remembered_secrets(run.root).masked(command)
        # Those whose task is running. An agent may start another.
        self._sessions: list[Session] = []
        self._has_had_task = False
        # The run's own, oldest first.
        self.tasks: list[Task] = []
        self._own_task: Task | None = None
        self._calls: list[Call] = []
        self._loose: Recording | None = None
        self._owners: dict[int, Call | None] = {}

    @property
    def is_loose(self) -> bool:
        return self._loose is not None

    @property
    def session(self) -> Session:
        """Between a host's tasks, and with no hooks, it is the run's own."""
        return self._sessions[-1] if self._sessions else self._run

    @property
    def only_recording(self) -> Recording | None:
        if self._loose:
            return None if self._calls else self._loose
        return self._calls[0].recording if len(self._calls) == 1 else None

    def recordings_for(self, caller: Caller) -> list[Recording]:
        """The first one is the caller's own."""
        if self._calls:
            self._end_calls([call for call in self._calls if call.recording.is_dropped()])
        if self._loose and self._loose.is_dropped():
            self.leave_loose()
        call = self.call_of(caller)
        if call is None and self._loose is None:
            self._loose = Recording.outside_calls(self._task(), shlex.join(caller.words))
        own = call.recording if call else self._loose
        return [*dict.fromkeys(filter(None, (own, self._loose, *(each.recording for each in self._calls))))]

    def call_of(self, caller: Caller) -> Call | None:
        """Of those with the strongest claim, the newest."""
        if self._calls and caller.thread not in self._owners:
            if len(self._owners) > _MAX_THREADS:
                self._owners = {}
            lineage = list(caller.lineage())
            claims = {call: claim for call in reversed(self._calls) if (claim := call.claim_to(lineage))}
            self._owners[caller.thread] = max(claims, key=claims.__getitem__, default=None)
        return self._owners.get(caller.thread)

    def begin_task(self, session: Session) -> None:
        self.finish_loose()
        if self._own_task and Task.find(self._own_task.key):
            # The hook then closes it before its own task, so that the log is in order.
            self._own_task.keep("settled", {})
        self._sessions = [*(each for each in self._sessions if not _is_of(each, session)), session]
        self._own_task, self._has_had_task = None, True

    def end_task(self, session: Session) -> None:
        """The hook reads the journals of the calls that are still open."""
        self._end_calls([call for call in self._calls if _is_of(call.recording.task.session, session)])
        if _is_of(self.session, session):
            self.finish_loose()
        self._sessions = [each for each in self._sessions if not _is_of(each, session)]

    def begin_call(
        self, session: Session, name: str, hook: Caller, agreed: list[list[str]]
    ) -> Recording | None:
        self.end_call(session, name)
        self.begin_task(session)
        for call in self._calls:
            if _is_of(call.recording.task.session, session):
                call.followed_at = min(call.followed_at, ticks_now())
        if recording := Recording.of_call(session, name):
            self._calls.append(Call(recording, hook, agreed))
        self._owners = {}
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
        if self._sessions:
            return Task.of(self.session)
        if self._own_task is None:
            from tracker.base.processes import own_identity

            self._own_task = Task.of(Session(RUN, f"{self._run.id}-{len(self.tasks)}", self._run.root))
            prompt = f"Between the tasks of {self._command}" if self._has_had_task else self._command
            self._own_task.record |= {"prompt": prompt, "owner": own_identity(), "aside": self._has_had_task}
            self.tasks.append(self._own_task)
        return self._own_task


def _is_of(one: Session, other: Session) -> bool:
    return (one.host, one.id) == (other.host, other.id)


def _letters(text: str) -> str:
    """Each host quotes a command in its own way."""
    return re.sub(r"\W", "", text)
