"""What happens at each paused call: it is passed, saved and then passed, or refused."""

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
from tracker.recorder.kernel import Paused
from tracker.recorder.overlaps import Overlaps
from tracker.recorder.refusals import OUTSIDE, PROTECTED, UNSAVED, Refusals
from tracker.recorder.steps import Steps
from tracker.recorder.touches import APPENDS, CREATES, DELETES, MOVES, OVERWRITES, Reader, Touch
from tracker.recorder.views import Hidden, status_of
from tracker.recorder.zones import Zones

# A loose step ends after this long with no change, so that an edit by hand between two steps is told apart.
_QUIET_SECONDS = 2.0
_MAX_THREADS = 1000


class _Refused(Exception):
    pass


class Recorder:
    """One thread at a time may use it. `streams` are the standard streams that the user gave the program."""

    def __init__(
        self,
        root: str,
        program: Sequence[str],
        states: Mapping[str, Sequence[str]],
        streams: Mapping[int, os.stat_result],
        overlaps: Overlaps,
    ) -> None:
        self._overlaps = overlaps
        self._steps = Steps(Session(RUN, os.urandom(8).hex(), root), shlex.join(program))
        self._states = states
        self._made: dict[str, bool] = {}
        self._zones = Zones(self._steps.session, (), states, self._made)
        self._reader, self._keeper = Reader(), Keeper()
        self._filling = Filling(self._reader.memory)
        self.refusals = Refusals(self._steps, streams.get(2))
        self.problems = self._steps.session.settings.problems
        self._streams = {(each.st_dev, each.st_ino) for number, each in streams.items() if number}
        # The threads that are known not to be Ringfence's own.
        self._others: set[int] = set()
        self._changed_at: float | None = None
        self._may_have_open_files = False

    def answer_to(self, call: Paused) -> int | None:
        """As for `Listener.answer`. If anything goes wrong here, the call does not just go on."""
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
                touches = self._reader.touches_of(call)
            for touch in touches:
                if (
                    self._take(touch, caller)
                    and name in ("mkdir", "mkdirat")
                    and self._zones.is_plain(touch.path)
                ):
                    self._filling.add_folder(call, touch.path)
            return None
        except _Refused:
            return errno.EACCES
        except Hidden as error:
            why = f"cannot be followed, since {error}"
        except Exception as error:
            why = f"could not be recorded: {getattr(error, 'strerror', None) or repr(error)}"
        if caller.is_ringfence() or not self.refusals.refuses(UNSAVED, None, f"{caller.name} {why}", caller):
            return None
        return errno.EACCES

    def note_open_files(self) -> None:
        """A file that is open already changes with no further call, so each step has to save it first."""
        self._may_have_open_files, changed_at = False, self._changed_at
        for caller in all_followed():
            with suppress(OSError, Hidden):
                for touch in caller.open_for_writing():
                    is_ours = self._is_users_stream(touch) or self._zones.is_store(touch.path)
                    if not (is_ours or self._zones.passes(touch, caller)):
                        self._keep(touch, caller)
        self._changed_at = changed_at

    def rest(self) -> None:
        """For a moment with no paused call."""
        if self._steps.is_loose and self._changed_at and time.monotonic() > self._changed_at + _QUIET_SECONDS:
            self._steps.finish_loose()
            self._changed_at = None
            self._begin_step()

    def tasks(self) -> list[Task]:
        """Those that are the run's own, for their entries to be written."""
        self._keeper.count_up()
        return list(self._steps.tasks)

    def _reshapes(self, call: Paused, touches: list[Touch]) -> bool:
        """Whether a path may lead somewhere else afterwards."""
        if not (call.syscall and call.syscall.renames) and not any(touch.reshapes for touch in touches):
            return False
        return not touches or not all(self._zones.is_remade(parent_of(touch.path)) for touch in touches)

    def _is_filling(self, call: Paused) -> bool:
        recording = self._steps.only_recording
        try:
            if recording is None or not self._filling.takes(call, recording, self._zones):
                return False
        except OSError:
            return False
        self._changed_at = time.monotonic()
        return True

    def _take(self, touch: Touch, caller: Caller) -> bool:
        """Returns whether its path is recorded."""
        if touch.is_folder and touch.how in (MOVES, DELETES):
            self._filling.forget()
        if touch.how == MOVES:
            self._reader.views.forget()
            self._keeper.begin_move()
            for each in self._parts_of_move(touch, caller):
                self._record(each, caller)
            return False
        is_recorded = not self._is_users_stream(touch) and self._is_recorded(touch, caller)
        if is_recorded:
            self._record(touch, caller)
        return is_recorded

    def _is_users_stream(self, touch: Touch) -> bool:
        """As with `> /dev/stdout`, where the user has sent the program's output to a file."""
        status = touch.status if touch.how in (OVERWRITES, APPENDS) else None
        return status is not None and (status.st_dev, status.st_ino) in self._streams

    def _is_recorded(self, touch: Touch, caller: Caller) -> bool:
        """Raises _Refused for what the settings forbid."""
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
        if caller.thread not in self._others:
            if caller.is_ringfence():
                return False
            if len(self._others) > _MAX_THREADS:
                self._others = set()
            self._others.add(caller.thread)
        # An agent may have to make a folder such as `~/.local` for its state.
        if refusals.is_forbidden(touch, caller, zones.root) and not zones.leads_to_unrecorded(touch):
            self._check(OUTSIDE, touch, caller, "outside the project")
        return True

    def _record(self, touch: Touch, caller: Caller) -> None:
        if touch.how in (DELETES, MOVES) and touch.is_folder and self._zones.is_remade(touch.path):
            self._steps.recordings_for(caller)[0].note_remade(touch.path)
            return
        self._keep(
            touch, caller, lambda why: self._check(UNSAVED, touch, caller, f"which could not be saved: {why}")
        )

    def _keep(self, touch: Touch, caller: Caller, object_to: Callable[[str], None] = lambda _: None) -> None:
        recordings, self._changed_at = self._steps.recordings_for(caller), time.monotonic()
        if not ("/.git/" in touch.path and is_kept_as_repository(touch, caller, recordings)):
            self._may_have_open_files = True
            self._keeper.keep(touch, recordings, self._zones.coverage, object_to)

    def _check(self, rule: str, touch: Touch, caller: Caller, why: str) -> None:
        message = f"{caller.name} {touch.how} {touch.path}, {why}"
        if not caller.is_ringfence() and self.refusals.refuses(rule, touch.path, message, caller):
            raise _Refused

    def _parts_of_move(self, move: Touch, caller: Caller) -> Iterator[Touch]:
        """Each recorded path that it takes away or fills. To move work out of sight is to delete it."""
        pending, folders = [move], {parent_of(move.target)}
        for old in pending:
            # What lies behind a link is not at that path.
            status = status_of(old.target) if parent_of(old.target) in folders else None
            if (new := Touch(CREATES, old.target, status)).is_folder:
                folders.add(new.path)
            has_old, has_new = self._is_recorded(old, caller), self._is_recorded(new, caller)
            if has_old:
                yield old if has_new else old._replace(how=DELETES)
            if has_new:
                yield new
            for name in names_in(old.path) if old.is_folder and (has_old or has_new) else ():
                inner = f"{old.path}/{name}"
                pending.append(Touch(MOVES, inner, status_of(inner), f"{old.target}/{name}"))

    def _message_in(self, call: Paused) -> bytes | None:
        memory, (path, name, value, size, *_) = self._reader.memory, call.arguments
        with suppress(OSError):
            if (memory.text_at(call.thread, path), memory.text_at(call.thread, name)) == ("", link.ATTRIBUTE):
                return memory.bytes_at(call.thread, value, size)
        return None

    def _hear(self, message: dict[str, Any], hook: Caller) -> int:
        if message["store"] != state_folder():
            return 0  # It keeps its log elsewhere, as a test does.
        steps, kind, session = self._steps, message["kind"], Session(**message["session"])
        if kind == link.CALL_BEGINS:
            recording = steps.begin_call(session, message["name"], hook, message["agreed"])
            self.refusals.free_folders = message["free"]
            self._zones = Zones(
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
        self._zones.refresh()
        self._filling.forget()
        self._keeper.count_up()
        self._others = set()
        if self._may_have_open_files:
            self.note_open_files()
