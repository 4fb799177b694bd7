"""Runs the process that the user waits for.

It passes signals to the program, and stops and ends as that does.

The program is the recorder's child and not this one's, so that a server can go on once this has ended.
"""

from __future__ import annotations

import json
import os
import re
import resource
import signal
import socket
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

from guard.display import printable
from tracker.base.storage import make_state_folder
from tracker.recorder import NOT_RECORDED, Unavailable, following, kernel
from tracker.recorder.callers import Caller
from tracker.recorder.following import FilteredChild, Following, report

_NOT_RUNNABLE, _NOT_FOUND = 126, 127
_SIGNALS = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
_STOP_SIGNALS = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


def check_system() -> None:
    """Tries all that a run needs on an idle child, and raises Unavailable if something fails."""
    _check_kernel()
    child = FilteredChild(lambda: None)
    os.close(child.listener.descriptor)
    child.give_up()


def launch(root: str, program: Sequence[str], states: Mapping[str, Sequence[str]]) -> NoReturn:
    """Forks the recorder, which starts the program, and then stands in for the program until that ends.

    It raises Unavailable if the program cannot be recorded. `states` has the places of each agent's own
    state.
    """
    _check_kernel()
    try:
        make_state_folder("checkpoints")
    except OSError as error:
        raise Unavailable(f"the store cannot be made in {error.filename}: {error.strerror}") from None
    inherited = _open_descriptors()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # If the recorder dies, the program becomes our child.
    kernel.adopt_orphans()
    ours, theirs = socket.socketpair()
    recorder = os.fork()
    if not recorder:
        try:
            ours.close()
            kernel.adopt_orphans()
            child = FilteredChild(lambda: _become(program, mask, on_child == signal.SIG_IGN))
            # This takes the recorder away from the terminal, and from signals to the program's group.
            os.setsid()
            os.chdir("/")
            _let_go(inherited)
            streams = {number: status for number, status in inherited.items() if number <= 2}
            Following(theirs, child).follow(root, program, states, streams, len(inherited) > len(streams))
        except Exception as error:
            report(theirs, following.FAILED, str(error) if isinstance(error, Unavailable) else repr(error))
        finally:
            os._exit(0)
    theirs.close()
    # A reader sees the end of a pipe when the program closes it.
    _let_go({number: status for number, status in inherited.items() if number != 2})
    _Launcher(program[0], recorder).wait(ours)


class _Launcher:
    """The launcher stands in for the program `name` towards the user's shell. `recorder` is a process id."""

    def __init__(self, name: str, recorder: int) -> None:
        self._name = name
        self._recorder = recorder
        self._program = 0
        self._status: int | None = None
        self._witness: _Witness

    def wait(self, channel: socket.socket) -> NoReturn:
        """Acts on the recorder's reports until the program has ended, and then ends this process in the same
        way.

        It raises Unavailable if the recorder dies before the program has started.
        """
        fault = ""
        for word, value in map(json.loads, channel.makefile("rb")):
            if word == following.STARTED:
                self._program = value
                self._witness = _Witness(channel)
                threading.Thread(target=self._pass_signals, daemon=True).start()
            elif word == following.STOPPED:
                self._stop(value)
            elif word == following.ENDED:
                self._status = value
            elif word == following.NOTICE:
                _say(value)
            elif word == following.FAILED:
                fault = value
            elif word == following.DONE:
                # The value says whether the recorder ends now too. It stays while any child runs on.
                if value:
                    os.waitpid(self._recorder, 0)
                self._end()
        os.waitpid(self._recorder, 0)
        if not self._program:
            raise Unavailable(fault or "the recorder has died")
        self._outlive_recorder(f" ({fault})" if fault else "")

    def _outlive_recorder(self, cause: str) -> NoReturn:
        """Tells the user that the recorder has died, waits for the program itself, and then ends as that
        does.
        """
        _say(
            f"Ringfence: The recorder has died{cause}, so {self._name} can change no more files."
            " Start it anew. What it has changed so far is in `ringfence log`."
        )
        while self._status is None:
            try:
                status = os.waitpid(self._program, os.WUNTRACED)[1]
            except ChildProcessError:
                # A wait status has the exit code in its second byte.
                status = NOT_RECORDED << 8
            if os.WIFSTOPPED(status):
                self._stop(os.WSTOPSIG(status))
            else:
                self._status = status
        self._end()

    def _pass_signals(self) -> None:
        """Sends each signal that this process gets on to the program, unless that has had it too.

        It never returns.
        """
        while True:
            received = signal.sigwaitinfo(_SIGNALS - {signal.SIGCHLD})
            if received.si_signo == signal.SIGCONT:
                self._witness.wake()
                is_news = received.si_pid != self._recorder and _is_stopped(self._program)
            else:
                is_news = not self._witness.has_had(received.si_signo) and not _is_called_off(
                    received.si_signo
                )
            if is_news and self._status is None:
                with suppress(ProcessLookupError):
                    os.kill(self._program, received.si_signo)

    def _stop(self, number: int) -> None:
        """Stops this process with the signal that has stopped the program, if that is still stopped."""
        # A signal to the whole group has stopped us too, and both may have gone on since.
        if _is_stopped(self._program):
            _take_signal(number)

    def _end(self) -> NoReturn:
        """Ends this process as the program has ended: with its exit code, or by the signal that killed it."""
        self._witness.end()
        code = os.waitstatus_to_exitcode(self._status or 0)
        if code < 0:
            # The program was killed by a signal, so we end by the same one, with no core dump.
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            with suppress(OSError):
                signal.signal(-code, signal.SIG_DFL)
            _take_signal(-code)
        os._exit(code if code >= 0 else 128 - code)


class _Witness:
    """The witness is an idle process in our process group.

    A signal that it has had too went to the whole group, and so to the program, which must not get it twice.
    """

    def __init__(self, other: socket.socket) -> None:
        """Forks the witness.

        For each signal number that it is sent, it answers whether that signal is pending.

        It closes all descriptors up to those of our channels, among them `other`.
        """
        self._channel, theirs = socket.socketpair()
        self._pid = os.fork()
        if not self._pid:
            try:
                os.closerange(0, theirs.fileno())
                os.closerange(theirs.fileno() + 1, max(other.fileno(), self._channel.fileno()) + 1)
                while asked := theirs.recv(1):
                    theirs.send(bytes([signal.sigtimedwait(asked, 0) is not None]))
            finally:
                os._exit(0)
        theirs.close()

    def has_had(self, number: int) -> bool:
        """Tells whether the witness has got that signal since it was last asked about it."""
        with suppress(OSError):
            self._channel.send(bytes([number]))
            return self._channel.recv(1) == b"\1"
        return False

    def wake(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGCONT)

    def end(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)


def _become(program: Sequence[str], mask: set[int | signal.Signals], ignores_children: bool) -> NoReturn:
    """Undoes what Python and the launcher have set up, and starts the program in this process."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT):
        if number != signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN if ignores_children else signal.SIG_DFL)
    # Python may have added a locale to `os.environ`.
    with open("/proc/self/environ", "rb") as file:
        environment = file.read().split(b"\0")[:-1]
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    error = kernel.execute(program, environment)
    _say(f"Error: {program[0]}: {error.strerror}")
    os._exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE)


def _check_kernel() -> None:
    """Raises Unavailable unless the processor, the version of Linux and `/proc` are as the recorder needs
    them.
    """
    system = os.uname()
    if system.machine not in kernel.MACHINES or sys.maxsize < 2**32:
        raise Unavailable("it needs a 64-bit Python on x86-64 or arm64")
    if tuple(map(int, re.findall(r"\d+", system.release)[:2])) < kernel.OLDEST:
        raise Unavailable(
            f"it needs Linux {'.'.join(map(str, kernel.OLDEST))} or later, and this is {system.release}"
        )
    if not os.path.isdir("/proc/self/fd"):
        raise Unavailable("it needs /proc")


def _open_descriptors() -> dict[int, os.stat_result]:
    """Returns the descriptors that the program will inherit, each with the status of its file."""
    inherited = {}
    for number in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):
            if os.get_inheritable(number):
                inherited[number] = os.fstat(number)
    return inherited


def _let_go(descriptors: Mapping[int, object]) -> None:
    """Points those descriptors at `/dev/null`, so that this process no longer holds their files open."""
    with open(os.devnull, "r+b", buffering=0) as nothing:
        for number in descriptors:
            os.dup2(nothing.fileno(), number)


def _take_signal(number: int) -> None:
    """Sends this process the signal, and unblocks that for a moment so that it takes effect."""
    signal.raise_signal(number)
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_UNBLOCK, [number]))


def _is_called_off(number: int) -> bool:
    """Tells whether this is a signal to stop, and a SIGCONT has come since.

    The kernel has then dropped the witness's copy, so it would look like one that the program has not had.
    """
    return number in _STOP_SIGNALS and signal.SIGCONT in signal.sigpending()


def _is_stopped(process: int) -> bool:
    return Caller(process).state == "T"


def _say(text: str) -> None:
    """Writes the text to standard error with its control characters made harmless. A failure is ignored."""
    with suppress(OSError, AttributeError):
        sys.stderr.write("".join(f"{printable(line)}\n" for line in text.split("\n")))
        sys.stderr.flush()
