"""Runs one job, writes its output and its exit code to disk, and so needs no host to stay alive.

It is started as a script, with `python -I -S`, and its start is most of what a short job costs. So it imports
nothing of ours, nor `threading` or (on Linux) `subprocess`, and leaves the rare, heavy work to `duties`. Its
orders come on standard input, where `pkill -f` cannot mistake them for the job. It closes its standard output
when the job has ended.
"""

from __future__ import annotations

import marshal
import os
import sys
import time
from _thread import LockType, allocate_lock, start_new_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# This is more than a pipe holds, so that one read takes all that is there and never splits the end mark.
_READ_BYTES = 2 * 1024 * 1024
_COUNT_EVERY_BYTES = 256 * 1024
_EXIT_RECORD_BYTES = 200
# This is longer than a kill takes, if whoever began it is still there.
_ABANDONED_KILL_SECONDS = 3
_SET_CHILD_SUBREAPER = 36
_SIGKILL, _SIGSTOP = 9, 19


class _Relay:
    """A relay copies a job's output from a pipe to its log, and counts the lines so that a reader
    need not.
    """

    def __init__(self, folder: str) -> None:
        self._source, self.sink = os.pipe()
        self.has_lost = False
        self.until_closed, self._until_drained = _held_lock(), _held_lock()
        self._end_mark = os.urandom(32)
        self._folder = folder
        flags = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._log = os.open(os.path.join(folder, "output.log"), flags)
        self._size = self._lines = self._counted = 0

    def run(self) -> None:
        """Copies the pipe to the log until all writers have closed it.

        It signals when the end mark has come through.
        """
        # It goes on after the mark, for whatever the job has left running.
        while chunk := os.read(self._source, _READ_BYTES):
            before, mark, after = chunk.partition(self._end_mark)
            self._write(before + after if mark else chunk)
            if mark:
                self._until_drained.release()
        self.until_closed.release()

    def drain(self) -> None:
        """Waits until all that has been printed so far is in the log, by sending a random mark through the
        pipe.
        """
        while True:
            try:
                os.write(self.sink, self._end_mark)
                break
            except BlockingIOError:
                time.sleep(0.001)  # The job shares the pipe's flags, and Node makes it non-blocking.
        os.close(self.sink)
        self._until_drained.acquire()

    def _write(self, data: bytes) -> None:
        """Appends output to the log, and now and then stores how many bytes and lines the log has."""
        try:
            while data:
                done = os.write(self._log, data)
                self._size += done
                self._lines += data.count(b"\n", 0, done)
                data = data[done:]
        except OSError:
            self.has_lost = True  # On a full disk the job goes on.
        if self._size - self._counted >= _COUNT_EVERY_BYTES:
            self._counted = self._size
            _write_record(self._folder, "lines", bytes=self._size, lines=self._lines)


class _Supervisor:
    """A supervisor runs one job. `duties` is the command line of the helper that ends or records the job."""

    def __init__(self, folder: str, duties: list[str]) -> None:
        self._folder = folder
        self._duties = duties
        self._has_ended = self._timed_out = False
        self._ending = allocate_lock()

    def run(self, argv: list[str], cwd: str, environment: dict[str, str], timeout: float) -> _Relay:
        """Runs the job's shell to its end, and returns the relay, which goes on logging whatever the job has
        left behind.

        A `timeout` of 0 means none.
        """
        relay = _Relay(self._folder)
        start_new_thread(relay.run, ())
        # This reserves room for the exit code, in case the job fills the disk.
        _write_draft(os.path.join(self._folder, "exit.json"), b" " * _EXIT_RECORD_BYTES)
        try:
            pid, wait = _start(argv, cwd, environment, relay.sink, is_shell=True)
        except OSError as error:
            os.write(relay.sink, os.fsencode(f"The shell could not be started: {error}\n"))
            self._code = 127
        else:
            _write_record(self._folder, "process", pid=pid, started=time.time())
            start_new_thread(self._end_when_due, (pid, time.monotonic() + (timeout or float("inf"))))
            self._code = wait()
        self._has_ended, self._ended = True, time.time()
        with self._ending:
            relay.drain()
        return relay

    def report(self, *, is_watched: bool, has_lost: bool) -> None:
        """Stores the job's exit code. If it `is_watched`, its changes are first recorded in a checkpoint.

        A job that a signal has ended gets 128 plus the signal's number. `has_lost` says that the log is
        incomplete.
        """
        if is_watched:
            self._perform("record stopped" if self._timed_out else "record")
        code = self._code if self._code >= 0 else 128 - self._code
        _write_record(
            self._folder, "exit", code=code, ended=self._ended, timed_out=self._timed_out, lost=has_lost
        )

    def _end_when_due(self, pid: int, deadline: float) -> None:
        """Ends the job when its time is up, or when a kill was begun and not finished."""
        while not os.path.exists(os.path.join(self._folder, "killed")):
            left = 1 if self._has_ended else deadline - time.monotonic()
            if left <= 0:
                self._end(pid, timed_out=True)
                return
            time.sleep(min(left, 1))
        time.sleep(_ABANDONED_KILL_SECONDS)
        self._end(pid, timed_out=False)

    def _end(self, pid: int, *, timed_out: bool) -> None:
        """Stops the job's processes through the helper, and kills the shell's group directly if the shell
        outlives that.
        """
        with self._ending:
            if timed_out and self._has_ended:
                return
            self._timed_out = timed_out
            self._perform("end")
            if not self._has_ended:
                # The duty needs the job's record and our install, and either may be gone.
                try:
                    os.kill(-pid if os.name == "posix" else pid, _SIGKILL)
                except OSError:
                    pass

    def _perform(self, duty: str) -> None:
        """Runs the helper program with a duty, such as "end" or "record", and waits for it."""
        nowhere = os.open(os.devnull, os.O_WRONLY)
        try:
            _, wait = _start([*self._duties, duty], self._folder, dict(os.environ), nowhere, is_shell=False)
            wait()
        except OSError:
            pass  # It cannot start, or the wait for the shell has collected it.
        finally:
            os.close(nowhere)


def _start(
    argv: list[str], cwd: str, environment: dict[str, str], output: int, *, is_shell: bool
) -> tuple[int, Callable[[], int]]:
    """Starts a program that prints to `output`.

    Returns its process id, and a function that waits for its exit code.

    It gets no input, and the job's shell no terminal either, so that a prompt fails at once.
    """
    if sys.platform == "linux":
        try:
            return _spawn(argv, cwd, environment, output, is_shell)
        except NotImplementedError:
            os.chdir(os.sep)  # A Python built for an old C library, as conda's is, cannot ask for a session.
    import signal
    from subprocess import DEVNULL, STDOUT, Popen

    # What the host ignores, the job would too. A signal that has a handler is back to its default there.
    for number in signal.valid_signals() if is_shell else ():
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    process = Popen(
        argv,
        cwd=cwd,
        env=environment,
        stdin=DEVNULL,
        stdout=output,
        stderr=STDOUT,
        start_new_session=is_shell,
    )
    return process.pid, process.wait


def _spawn(
    argv: list[str], cwd: str, environment: dict[str, str], output: int, is_shell: bool
) -> tuple[int, Callable[[], int]]:
    """Starts a program with `posix_spawn`.

    Returns its process id, and a function that waits for its exit code.

    The job's shell gets a session of its own, and the wait for it also collects the orphans that end
    meanwhile.
    """
    os.chdir(cwd)
    pid = os.posix_spawn(
        argv[0],
        argv,
        environment,
        file_actions=[
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, output, 1),
            (os.POSIX_SPAWN_DUP2, output, 2),
        ],
        setsid=is_shell,
        # What Python or the host ignores or blocks, the job would too.
        setsigdef=set(range(1, 32)) - {_SIGKILL, _SIGSTOP},
        setsigmask=(),
    )
    os.chdir(os.sep)

    def wait() -> int:
        """Returns the program's exit code once it has ended.

        The wait for a shell collects any other child.
        """
        while True:
            ended, status = os.waitpid(-1 if is_shell else pid, 0)
            if ended == pid:
                return os.waitstatus_to_exitcode(status)

    return pid, wait


def _adopt_orphans() -> None:
    """Has Linux make this process the parent of each of its descendants that loses its own.

    So a kill finds even a process that has left the job's session, its parent and its environment.
    """
    if sys.platform == "linux":
        try:
            from ctypes import CDLL
        except ImportError:
            return
        CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _collect_orphans() -> None:
    """Collects the adopted processes that have ended, so that none stays a zombie. It does not wait."""
    try:
        while sys.platform == "linux" and os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass


def _held_lock() -> LockType:
    """Returns a lock that is already taken, so that one thread can wait until another releases it."""
    lock = allocate_lock()
    lock.acquire()
    return lock


def _write_record(folder: str, name: str, **values: float) -> None:
    """Writes numbers and truth values atomically as the record `name`, without loading `json`.

    A fault is ignored.
    """
    # This script cannot import `DraftFile`. Its draft also outlives a failure, to keep its room on disk.
    path = os.path.join(folder, f"{name}.json")
    fields = ", ".join(f'"{key}": {value!r}'.lower() for key, value in {"version": 1, **values}.items())
    if _write_draft(path, f"{{{fields}}}\n".encode()):
        try:
            os.replace(path + ".tmp", path)
        except OSError:
            pass


def _write_draft(path: str, content: bytes) -> bool:
    """Writes the draft `PATH.tmp`, and tells whether that worked.

    It writes over an earlier draft in place, which needs no free space.
    """
    try:
        with open(os.open(path + ".tmp", os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(content)
            file.truncate()
    except OSError:
        return False
    return True


def main() -> None:
    """Reads a job's orders from standard input, runs the job and stores its result.

    It then closes its output, and stays for as long as anything that the job has left behind may print.
    """
    _adopt_orphans()
    given = sys.stdin.buffer.read()
    if not given:
        return
    argv, cwd, environment, folder, timeout, is_watched, duties = marshal.loads(given)
    supervisor = _Supervisor(folder, duties)
    relay = supervisor.run(argv, cwd, environment, timeout)
    supervisor.report(is_watched=is_watched, has_lost=relay.has_lost)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    while not relay.until_closed.acquire(timeout=1):
        _collect_orphans()
    _collect_orphans()


if __name__ == "__main__":
    main()
