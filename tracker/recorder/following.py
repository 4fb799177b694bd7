"""Runs the recorder's process. It starts the program, adopts its orphans, and ends with the last of them."""

from __future__ import annotations

import errno
import gc
import json
import os
import signal
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from grammar.errors import RingfenceError
from tracker import checkpoints
from tracker.base.recorder_link import is_recorded
from tracker.recorder import Unavailable, kernel
from tracker.recorder.overlaps import Overlaps

if TYPE_CHECKING:
    from tracker.recorder.recorder import Recorder

# The words with which each of its reports to the launcher starts.
STARTED, FAILED, STOPPED, ENDED, NOTICE, DONE = "started failed stopped ended notice done".split()

_RESTING_SECONDS = 0.5
_MAX_SERVERS = 16


class FilteredChild:
    """This is a forked process whose system calls the seccomp filter pauses for our `listener`.

    It waits for `release`, and then calls `proceed`. Making one raises Unavailable if the system does not
    allow it.
    """

    def __init__(self, proceed: Callable[[], object]) -> None:
        self._channel, theirs = socket.socketpair()
        self.pid = os.fork()
        if not self.pid:
            self._channel.close()
            _be_child(theirs, proceed)
        theirs.close()
        try:
            self.listener = self._listener()
        except Unavailable:
            self.give_up()
            raise

    def release(self) -> None:
        """Lets the waiting child go on."""
        with self._channel:
            self._channel.send(b"!")

    def give_up(self) -> None:
        """Has the waiting child end without doing anything, and reaps it."""
        self._channel.close()
        with suppress(ChildProcessError):
            os.waitpid(self.pid, 0)

    def _listener(self) -> kernel.Listener:
        """Receives the filter's descriptor from the child, and returns a listener on it.

        It raises Unavailable if the child could not install the filter, or if we cannot read its memory or
        its `/proc`.
        """
        said, descriptors, _, _ = socket.recv_fds(self._channel, 64, 1)
        if descriptors:
            os.set_inheritable(descriptors[0], False)
            try:
                kernel.ProcessMemory().bytes_at(self.pid, id(self), 1)
                if os.readlink("/proc/self") == str(os.getpid()) and os.path.isdir(f"/proc/{self.pid}/root"):
                    return kernel.Listener(descriptors[0])
            except OSError:
                pass
            os.close(descriptors[0])
            raise Unavailable("this system does not let a process look into its children")
        if said == b"%d" % errno.EBUSY:
            other = "`ringfence run`" if is_recorded() else "another program that pauses system calls"
            raise Unavailable(f"this already runs under {other}")
        why = os.strerror(int(said)) if said else "the process was killed"
        raise Unavailable(f"the kernel or the container does not allow seccomp user notification ({why})")


def _be_child(channel: socket.socket, proceed: Callable[[], object]) -> NoReturn:
    """In the forked child, installs the filter, sends its descriptor to the parent, and waits to call
    `proceed`.

    If the filter cannot be installed, the error number is sent instead. The process ends here in any case.
    """
    try:
        try:
            descriptor = kernel.install_filter()
        except OSError as error:
            channel.send(str(error.errno).encode())
        else:
            socket.send_fds(channel, [b"!"], [descriptor])
            os.close(descriptor)
            if channel.recv(1):
                proceed()
    finally:
        os._exit(0)


class Following:
    """Serves the paused system calls of the program and its children, and reports how the program fares.

    `launcher` is the channel to the process that the user waits for.
    """

    def __init__(self, launcher: socket.socket, child: FilteredChild) -> None:
        self._launcher = launcher
        self._launcher_pid = os.getppid()
        self._child = child
        self._has_ended = False
        self._overlaps = Overlaps()
        self._callers: set[int] = set()
        # Whoever holds it may use the recorder, and start or reap a process.
        self._turn = threading.Lock()
        self._recorder: Recorder

    def follow(
        self,
        root: str,
        program: Sequence[str],
        states: Mapping[str, Sequence[str]],
        streams: Mapping[int, os.stat_result],
        has_open_files: bool,
    ) -> None:
        """Starts the program, records until its last process has ended, and writes the log entries.

        `streams` are the program's standard streams. If it inherits further files, `has_open_files` is true,
        and those are saved before it starts.
        """
        with self._turn:
            for work in (self._await_launcher, self._serve):
                threading.Thread(target=work, daemon=True).start()
            if not has_open_files:
                self._start()
            # This is loaded only now, so that the program can start up meanwhile.
            from tracker.recorder.recorder import Recorder

            self._recorder = Recorder(root, program, states, streams, self._overlaps)
            if has_open_files:
                self._recorder.note_open_files()
                self._start()
        while self._reap():
            if signal.sigtimedwait([signal.SIGCHLD], _RESTING_SECONDS) is None:
                with self._turn:
                    self._recorder.rest()
        self._write_entries(is_last=True)

    def _start(self) -> None:
        """Lets the program start, and tells the launcher its process id."""
        self._child.release()
        report(self._launcher, STARTED, self._child.pid)

    def _serve(self) -> None:
        """Answers paused system calls until no process is left under the filter.

        Several threads may run this.
        """
        listener = self._child.listener
        try:
            while True:
                if call := listener.receive():
                    self._overlaps.note_arrival(call.thread)
                    with self._turn:
                        self._keep_up_with(call.thread)
                        error = self._recorder.answer_to(call)
                        self._overlaps.note_answer(call.thread)
                        listener.answer(call, error)
                elif listener.is_unused():
                    return
        except BaseException:
            os._exit(1)  # The launcher then tells the user, and no caller is left waiting.

    def _keep_up_with(self, caller: int) -> None:
        """Starts one more serving thread for each new calling thread after the first, up to a limit.

        Until a call is received, a signal can still make it fail. So a thread should be waiting for each
        caller.
        """
        if caller not in self._callers and len(self._callers) < _MAX_SERVERS:
            if self._callers:
                threading.Thread(target=self._serve, daemon=True).start()
            self._callers.add(caller)

    def _await_launcher(self) -> None:
        """Waits until the launcher is gone, and then kills the program if that is still running.

        The launcher passes on each signal but SIGKILL, which it cannot.
        """
        with suppress(OSError):
            self._launcher.recv(1)
        with self._turn:
            if not self._has_ended:
                os.kill(self._child.pid, signal.SIGKILL)

    def _reap(self) -> bool:
        """Collects the children that have ended or stopped, and tells whether any process is left.

        If the program itself has just ended and others run on, the log entries are written as they stand.
        """
        had_ended = self._has_ended
        try:
            with self._turn:
                while True:
                    pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
                    if not pid:
                        break
                    if pid == self._child.pid and not self._has_ended:
                        self._pass_on(status)
        except ChildProcessError:
            return False
        if self._has_ended and not had_ended:
            self._write_entries(is_last=False)
        return True

    def _pass_on(self, status: int) -> None:
        """Tells the launcher that the program has stopped or ended, or wakes it if the program has been
        continued.
        """
        if os.WIFSTOPPED(status):
            report(self._launcher, STOPPED, os.WSTOPSIG(status))
        elif not os.WIFCONTINUED(status):
            self._has_ended = True
            report(self._launcher, ENDED, status)
        elif os.getppid() == self._launcher_pid:
            os.kill(self._launcher_pid, signal.SIGCONT)

    def _write_entries(self, *, is_last: bool) -> None:
        """Writes the log entries of the run's own tasks, and sends the launcher the notices and then DONE.

        Unless this `is_last`, the entries stay open. They are written without the recorder's lock, since a
        process that is paused may hold the log's lock.
        """
        # An entry is many small records and no garbage, and looking for some takes a third of the time.
        gc.disable()
        with self._turn:
            recorder = self._recorder
            tasks = recorder.tasks()
        notices = [f"Ringfence: {problem}" for problem in recorder.problems] + recorder.refusals.unheard
        for task in tasks:
            try:
                told = checkpoints.close_run(
                    task, checkpoints.log.SETTLED if is_last else checkpoints.log.OPEN
                )
            except (OSError, RingfenceError) as error:
                told = [f"The entry could not be written: {error}. `ringfence log` tries again."]
            notices += [f"Ringfence: {line}" for line in told]
        for notice in notices:
            report(self._launcher, NOTICE, notice)
        report(self._launcher, DONE, is_last)
        gc.enable()


def report(launcher: socket.socket, word: str, value: object) -> None:
    """Sends the launcher one report as a line of JSON. A failure is ignored: it is gone once the program has
    ended.
    """
    with suppress(OSError):
        launcher.sendall(json.dumps([word, value]).encode() + b"\n")
