"""Decides what happens at each paused system call: it is passed, saved and then passed, or refused."""

from __future__ import annotations

import errno
import json
import os
import shlex
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from tracker.base import recorder_link as link
from tracker.base.events import Session
from tracker.base.modes import names_in
from tracker.base.paths import parent_of
from tracker.base.storage import state_folder
from tracker.checkpoints import RUN, Task
from tracker.recorder.callers import Caller, all_followed
from tracker.recorder.filling import Filling
from tracker.recorder.git_folders import is_kept_as_repository
from tracker.recorder.keeping import Keeper
from tracker.recorder.kernel import PausedCall
from tracker.recorder.overlaps import Overlaps
from tracker.recorder.refusals import OUTSIDE, PROTECTED, UNSAVED, Refusals
from tracker.recorder.steps import RunSteps
from tracker.recorder.touches import APPENDS, CREATES, DELETES, MOVES, OVERWRITES, Touch, TouchReader
from tracker.recorder.views import CannotFollow, status_of
from tracker.recorder.zones import PathZones

# A step outside any call ends after this long with no change, so that an edit by hand between two steps is
# told apart.
_QUIET_SECONDS = 2.0
_MAX_THREADS = 1000


class _Refused(Exception):
    """The settings forbid what the paused system call would do."""


class Recorder:
    """The recorder saves what each paused system call would change, and says whether the call may go on.

    One thread at a time may use it. `streams` are the standard streams that the user gave the program.
    """

    def __init__(
        self,
        root: str,
        program: Sequence[str],
        states: Mapping[str, Sequence[str]],
        streams: Mapping[int, os.stat_result],
        overlaps: Overlaps,
    ) -> None:
        self._overlaps = overlaps
        self._steps = RunSteps(Session(RUN, os.urandom(8).hex(), root), shlex.join(program))
        self._states = states
        self._made: dict[str, bool] = {}
        self._zones = PathZones(self._steps.session, (), states, self._made)
        self._reader, self._keeper = TouchReader(), Keeper()
        self._filling = Filling(self._reader.memory)
        self.refusals = Refusals(self._steps, streams.get(2))
        self.problems = self._steps.session.settings.problems
        # The files behind standard output and standard error.
        self._streams = {(status.st_dev, status.st_ino) for number, status in streams.items() if number}
        # The threads that are known not to be Ringfence's own.
        self._foreign_threads: set[int] = set()
        self._changed_at: float | None = None
        self._may_have_open_files = False

    def answer_to(self, call: PausedCall) -> int | None:
        """Saves what a paused system call would change, and returns None if it may go on, or else its error
        number.

        A hook's message comes as such a call too, and is answered with 0. A call that cannot be recorded does
        not just go on: it fails, unless it is Ringfence's own or the settings or the user allow unsaved
        changes.
        """
        name = call.syscall and call.syscall.name
        caller = Caller(call.thread)
        try:
            if name == "setxattr" and (message := self._message_in(call)) is not None:
                return self._hear(json.loads(message), caller) if message else 0
            self._overlaps.await_reshaping()
            if self._is_filling(call) or self._reader.stays_within(call, self._zones.always_passes):
                return None
            touches = self._reader.touches_of(call)
            if self._reshapes(call, touches) and self._overlaps.begin_reshaping(call.thread):
                # The calls that were waited for may have changed where its paths lead.
                touches = self._reader.touches_of(call)
            for touch in touches:
                is_recorded = self._take(touch, caller)
                if is_recorded and name in ("mkdir", "mkdirat") and self._zones.is_plain(touch.path):
                    self._filling.add_folder(call, touch.path)
            return None
        except _Refused:
            return errno.EACCES
        except CannotFollow as error:
            why = f"cannot be followed, since {error}"
        except Exception as error:
            why = f"could not be recorded: {getattr(error, 'strerror', None) or repr(error)}"
        if caller.is_ringfence() or not self.refusals.refuses(UNSAVED, None, f"{caller.name} {why}", caller):
            return None
        return errno.EACCES

    def note_open_files(self) -> None:
        """Saves each file that a followed process has open for writing.

        Such a file changes with no further system call that we see, so each step has to save it first.
        """
        self._may_have_open_files = False
        # Saving these is no change, and must not keep a step from ending.
        changed_at = self._changed_at
        for caller in all_followed():
            with suppress(OSError, CannotFollow):
                for touch in caller.open_for_writing():
                    is_ours = self._is_users_stream(touch) or self._zones.is_store(touch.path)
                    if not (is_ours or self._zones.passes(touch, caller)):
                        self._keep(touch, caller)
        self._changed_at = changed_at

    def rest(self) -> None:
        """Ends the step outside any call, if nothing has changed for a while. It is called regularly."""
        if not (self._steps.is_recording_outside_calls and self._changed_at):
            return
        if time.monotonic() > self._changed_at + _QUIET_SECONDS:
            self._steps.finish_outside_step()
            self._changed_at = None
            self._begin_step()

    def tasks(self) -> list[Task]:
        """Returns the run's own tasks, for their entries to be written.

        The store's size is brought up to date first.
        """
        self._keeper.count_up()
        return list(self._steps.tasks)

    def _reshapes(self, call: PausedCall, touches: list[Touch]) -> bool:
        """Tells whether some path may lead somewhere else after this system call, as after a rename.

        What happens only within a build's folders does not count.
        """
        if not (call.syscall and call.syscall.renames) and not any(touch.reshapes for touch in touches):
            return False
        return not touches or not all(self._zones.is_remade(parent_of(touch.path)) for touch in touches)

    def _is_filling(self, call: PausedCall) -> bool:
        """Tries the short cut for a call that only fills a new folder, and tells whether that has recorded
        it.
        """
        recording = self._steps.only_recording
        try:
            if recording is None or not self._filling.takes(call, recording, self._zones):
                return False
        except OSError:
            return False
        self._changed_at = time.monotonic()
        return True

    def _take(self, touch: Touch, caller: Caller) -> bool:
        """Records a touch if it needs that, and tells whether it did.

        It raises _Refused for what is forbidden.

        A move is recorded path by path, and always gives False.
        """
        if touch.is_folder and touch.how in (MOVES, DELETES):
            self._filling.forget()
        if touch.how == MOVES:
            self._reader.views.forget()
            self._keeper.begin_move()
            for part in self._parts_of_move(touch, caller):
                self._record(part, caller)
            return False
        is_recorded = not self._is_users_stream(touch) and self._is_recorded(touch, caller)
        if is_recorded:
            self._record(touch, caller)
        return is_recorded

    def _is_users_stream(self, touch: Touch) -> bool:
        """Tells whether the touch writes to a file to which the user has sent the program's own output.

        That happens with `> /dev/stdout`.
        """
        status = touch.status if touch.how in (OVERWRITES, APPENDS) else None
        return status is not None and (status.st_dev, status.st_ino) in self._streams

    def _is_recorded(self, touch: Touch, caller: Caller) -> bool:
        """Tells whether the touch has to be recorded. It raises _Refused for what the settings forbid.

        What Ringfence's own processes do is not recorded, and neither is a change in a place that needs no
        record.
        """
        zones, refusals, path = self._zones, self.refusals, touch.path
        if zones.is_protected(touch):
            if caller.is_ringfence():
                return False
            # A project's settings may be committed, and a checkout must not stop half way.
            if not (caller.is_git and path.endswith("/.ringfence.json")):
                self._check(PROTECTED, touch, caller, "which holds Ringfence's store or settings")
            return not zones.is_store(path)
        if zones.passes(touch, caller):
            return False
        if caller.thread not in self._foreign_threads:
            if caller.is_ringfence():
                return False
            if len(self._foreign_threads) > _MAX_THREADS:
                self._foreign_threads = set()
            self._foreign_threads.add(caller.thread)
        # An agent may have to make a folder such as `~/.local` for its state.
        if refusals.is_forbidden(touch, caller, zones.root) and not zones.leads_to_unrecorded(touch):
            self._check(OUTSIDE, touch, caller, "outside the project")
        return True

    def _record(self, touch: Touch, caller: Caller) -> None:
        """Saves what the touch would change. It raises _Refused if that would lose a file and is not allowed.

        A build's folder that is deleted or moved is only noted, with no copy.
        """
        if touch.how in (DELETES, MOVES) and touch.is_folder and self._zones.is_remade(touch.path):
            self._steps.recordings_for(caller)[0].note_remade(touch.path)
            return
        self._keep(
            touch, caller, lambda why: self._check(UNSAVED, touch, caller, f"which could not be saved: {why}")
        )

    def _keep(self, touch: Touch, caller: Caller, object_to: Callable[[str], None] = lambda _: None) -> None:
        """Saves what the touch would change in all open recordings, unless a repository's snapshot covers it.

        If content would be lost, `object_to` is called with the reason first, and may raise.
        """
        recordings = self._steps.recordings_for(caller)
        self._changed_at = time.monotonic()
        if not ("/.git/" in touch.path and is_kept_as_repository(touch, caller, recordings)):
            self._may_have_open_files = True
            self._keeper.keep(touch, recordings, self._zones.coverage, object_to)

    def _check(self, rule: str, touch: Touch, caller: Caller, why: str) -> None:
        """Raises _Refused if that rule makes the touch fail.

        `why` ends the message. Ringfence itself is exempt.
        """
        message = f"{caller.name} {touch.how} {touch.path}, {why}"
        if not caller.is_ringfence() and self.refusals.refuses(rule, touch.path, message, caller):
            raise _Refused

    def _parts_of_move(self, move: Touch, caller: Caller) -> Iterator[Touch]:
        """Yields a touch for each recorded path that a move takes away or fills, with all that is in a
        folder.

        A move to a place that is not recorded counts as a deletion.
        """
        pending = [move]
        folders = {parent_of(move.target)}
        for old in pending:
            # What lies behind a link is not at that path.
            status = status_of(old.target) if parent_of(old.target) in folders else None
            new = Touch(CREATES, old.target, status)
            if new.is_folder:
                folders.add(new.path)
            has_old, has_new = self._is_recorded(old, caller), self._is_recorded(new, caller)
            if has_old:
                yield old if has_new else old._replace(how=DELETES)
            if has_new:
                yield new
            if old.is_folder and (has_old or has_new):
                for name in names_in(old.path):
                    inner = f"{old.path}/{name}"
                    pending.append(Touch(MOVES, inner, status_of(inner), f"{old.target}/{name}"))

    def _message_in(self, call: PausedCall) -> bytes | None:
        """Returns the message that a hook sends by this `setxattr`, or None if it is an ordinary call.

        A message is the value of our own attribute, set on the empty path.
        """
        memory = self._reader.memory
        path, name, value, size, *_ = call.arguments
        with suppress(OSError):
            if (memory.text_at(call.thread, path), memory.text_at(call.thread, name)) == ("", link.ATTRIBUTE):
                return memory.bytes_at(call.thread, value, size)
        return None

    def _hear(self, message: dict[str, Any], hook: Caller) -> int:
        """Acts on a hook's message that a call or a task begins or ends, and returns 0 as the system call's
        result.
        """
        if message["store"] != state_folder():
            return 0  # It keeps its log elsewhere, as a test does.
        steps = self._steps
        kind = message["kind"]
        session = Session(**message["session"])
        if kind == link.CALL_BEGINS:
            recording = steps.begin_call(session, message["name"], hook, message["agreed"])
            self.refusals.free_folders = message["free"]
            self._zones = PathZones(
                session, recording.watch.scopes if recording else (), self._states, self._made
            )
        elif kind == link.CALL_ENDS:
            steps.end_call(session, message["name"])
        elif kind == link.TASK_BEGINS:
            steps.begin_task(session)
        elif kind == link.TASK_ENDS:
            steps.end_task(session)
        self._begin_step()
        return 0

    def _begin_step(self) -> None:
        """Prepares for a new step: drops what was cached about folders and threads, and saves the open files
        again.
        """
        self._zones.refresh()
        self._filling.forget()
        self._keeper.count_up()
        self._foreign_threads = set()
        if self._may_have_open_files:
            self.note_open_files()
