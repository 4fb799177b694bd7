"""Gives each change to a task and a step: the call that a hook has announced, or a step outside any call."""

from __future__ import annotations

import re
import shlex
from contextlib import suppress

from guard.masking import MASK
from tracker.base.events import Session
from tracker.base.processes import own_identity
from tracker.checkpoints import RUN, Recording, Task
from tracker.recorder.callers import Caller, ticks_now
from tracker.secrets.remembered import remembered_secrets

_MAX_THREADS = 1000


class AnnouncedCall:
    """This is an agent's tool call that the `hook` has announced to the recorder, and that is still open.

    `agreed` has a rule and a place for each thing that the user has said yes to.
    """

    def __init__(self, recording: Recording, hook: Caller, agreed: list[list[str]]) -> None:
        self.recording = recording
        self.agreed = agreed
        # The hook and its ancestors. The host is among them.
        self._host = {ancestor.thread for ancestor in hook.lineage()}
        # The stored command has its secrets masked, and a process's own line has not.
        self._pieces = [_letters(piece) for piece in recording.watch.command.split(MASK)]
        self._began = ticks_now()
        # When the next call began. No host says that the user has refused this one.
        self.followed_at = float("inf")

    def claim_to(self, lineage: list[Caller]) -> tuple[int, bool, bool] | None:
        """Returns how strongly a process seems to belong to this call, or None if it does not seem to.

        `lineage` is the process and its ancestors. A greater result is a stronger claim. It has the number of
        ancestors shared with the call's hook, whether one of the others runs the call's command, and whether
        the oldest of those others was started during the call.
        """
        below_host = [caller for caller in lineage if caller.process not in self._host]
        lines = filter(None, (_letters(" ".join(caller.words)) for caller in below_host))
        has_command = any(map(self._is_command, lines))
        # The host itself carries out a file tool.
        started = below_host[-1].started if below_host else ticks_now()
        is_new = self._began <= started <= self.followed_at
        # An MCP server is older than its call, so any call that has started the process has a better claim.
        may_serve = self.recording.watch.is_served and ticks_now() <= self.followed_at
        if has_command or is_new or may_serve:
            return len(lineage) - len(below_host), has_command, is_new
        return None

    def _is_command(self, line: str) -> bool:
        """Tells whether a process's command line, reduced to its letters, holds this call's command or is
        part of it.
        """
        return all(piece in line for piece in self._pieces) or any(line in piece for piece in self._pieces)


class RunSteps:
    """Keeps track of the tasks and the open recordings of one run, and tells which a process belongs to.

    Each open recording gets every path's earlier state, but only one of them has the change as its own.
    """

    def __init__(self, run: Session, command: str) -> None:
        self._run = run
        self._command = remembered_secrets(run.root).masked(command)
        # The sessions whose task is running. An agent may start another.
        self._sessions: list[Session] = []
        self._has_had_task = False
        # The run's own tasks, oldest first. They hold what happens outside any task of a host's.
        self.tasks: list[Task] = []
        self._own_task: Task | None = None
        self._calls: list[AnnouncedCall] = []
        # The recording of what belongs to no announced call, while there is such a step.
        self._outside_calls: Recording | None = None
        # The call that each thread was found to belong to.
        self._owners: dict[int, AnnouncedCall | None] = {}

    @property
    def is_recording_outside_calls(self) -> bool:
        return self._outside_calls is not None

    @property
    def session(self) -> Session:
        """Returns the session whose task began last.

        Between a host's tasks, and with no hooks, it is the run's own.
        """
        return self._sessions[-1] if self._sessions else self._run

    @property
    def only_recording(self) -> Recording | None:
        """Returns the open recording if there is exactly one, and otherwise None."""
        if self._outside_calls:
            return None if self._calls else self._outside_calls
        return self._calls[0].recording if len(self._calls) == 1 else None

    def recordings_for(self, caller: Caller) -> list[Recording]:
        """Returns all open recordings, with the caller's own first.

        If the caller belongs to no announced call, its own is the step outside calls, which is opened if need
        be.
        """
        if self._calls:
            self._end_calls([call for call in self._calls if call.recording.is_dropped()])
        if self._outside_calls and self._outside_calls.is_dropped():
            self._drop_outside_step()
        call = self.call_of(caller)
        if call is None and self._outside_calls is None:
            self._outside_calls = Recording.outside_calls(self._task(), shlex.join(caller.words))
        own = call.recording if call else self._outside_calls
        recordings = (own, self._outside_calls, *(other.recording for other in self._calls))
        return list(dict.fromkeys(filter(None, recordings)))

    def call_of(self, caller: Caller) -> AnnouncedCall | None:
        """Returns the announced call that the thread belongs to, or None: the newest with the strongest
        claim.
        """
        if self._calls and caller.thread not in self._owners:
            if len(self._owners) > _MAX_THREADS:
                self._owners = {}
            lineage = list(caller.lineage())
            claims = {}
            for call in reversed(self._calls):
                if claim := call.claim_to(lineage):
                    claims[call] = claim
            self._owners[caller.thread] = max(claims, key=claims.__getitem__, default=None)
        return self._owners.get(caller.thread)

    def begin_task(self, session: Session) -> None:
        """Makes the session's task current, and ends the step outside calls and the run's own task."""
        self.finish_outside_step()
        if self._own_task and Task.find(self._own_task.key):
            # The hook then closes it before its own task, so that the log is in order.
            self._own_task.keep("settled", {})
        self._sessions = [
            *(other for other in self._sessions if not _is_same_session(other, session)),
            session,
        ]
        self._own_task = None
        self._has_had_task = True

    def end_task(self, session: Session) -> None:
        """Stops recording for the session's task.

        The hook then reads the journals of the calls that are still open.
        """
        self._end_calls(
            [call for call in self._calls if _is_same_session(call.recording.task.session, session)]
        )
        if _is_same_session(self.session, session):
            self.finish_outside_step()
        self._sessions = [other for other in self._sessions if not _is_same_session(other, session)]

    def begin_call(
        self, session: Session, name: str, hook: Caller, agreed: list[list[str]]
    ) -> Recording | None:
        """Starts to record the session's call of that name, and returns its recording, or None if it is not
        stored.

        `hook` is the process that announces it, and `agreed` has the rules and places that the user has said
        yes to.
        """
        self.end_call(session, name)
        self.begin_task(session)
        for call in self._calls:
            if _is_same_session(call.recording.task.session, session):
                call.followed_at = min(call.followed_at, ticks_now())
        if recording := Recording.of_call(session, name):
            self._calls.append(AnnouncedCall(recording, hook, agreed))
        self._owners = {}
        return recording

    def end_call(self, session: Session, name: str) -> None:
        """Stops recording the session's call of that name, if that is being recorded."""
        own = (call for call in self._calls if _is_same_session(call.recording.task.session, session))
        self._end_calls([call for call in own if call.recording.name == name])

    def finish_outside_step(self) -> None:
        """Stores what was recorded outside any call as a step of its task, and closes that recording."""
        if self._outside_calls:
            # Failing that, it is read when its task ends.
            with suppress(OSError):
                self._outside_calls.finish()
            self._drop_outside_step()

    def _drop_outside_step(self) -> None:
        """Closes the recording of what happens outside any call, without storing it as a step."""
        if self._outside_calls:
            self._outside_calls.close()
        self._outside_calls = None

    def _end_calls(self, ended: list[AnnouncedCall]) -> None:
        for call in ended:
            call.recording.close()
            self._calls.remove(call)
            self._owners = {}

    def _task(self) -> Task:
        """Returns the task for a step outside any call: the current session's, or else one of the run's own.

        The run's own is made if there is none. Between a host's tasks it is marked `aside`, and gets no log
        entry.
        """
        if self._sessions:
            return Task.of(self.session)
        if self._own_task is None:
            self._own_task = Task.of(Session(RUN, f"{self._run.id}-{len(self.tasks)}", self._run.root))
            prompt = f"Between the tasks of {self._command}" if self._has_had_task else self._command
            self._own_task.record |= {"prompt": prompt, "owner": own_identity(), "aside": self._has_had_task}
            self.tasks.append(self._own_task)
        return self._own_task


def _is_same_session(one: Session, other: Session) -> bool:
    """Tells whether the two are the same session of the same host."""
    return (one.host, one.id) == (other.host, other.id)


def _letters(text: str) -> str:
    """Returns only the text's letters, digits and underscores, since each host quotes a command in its own
    way.
    """
    return re.sub(r"\W", "", text)
