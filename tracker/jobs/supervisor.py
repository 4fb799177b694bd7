"""Runs one job, writes its output and its exit code to disk, and so needs no host to stay alive.

It is started as a script, with `python -I -S`, and its start is most of what a short job costs. So it imports
nothing of ours, and leaves the rare, heavy work to `duties`. Its orders come on standard input, where
`pkill -f` cannot mistake them for the job. It closes its standard output when the job has ended.
"""

from __future__ import annotations

import marshal
import os
import subprocess
import sys
import threading
import time

# More than a pipe holds, so that one read takes all that is there and never cuts the end mark in two.
_READ_BYTES = 2 * 1024 * 1024
_COUNT_EVERY_BYTES = 1024 * 1024


class _Relay:
    """Copies the output to the log, and counts its lines so that a tail need not."""

    def __init__(self, source: int, folder: str) -> None:
        self.end_mark = os.urandom(32)
        self.has_drained = threading.Event()
        self._source = source
        self._folder = folder
        self._log = os.open(
            os.path.join(folder, "output.log"), os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
        )
        self._size = self._lines = self._counted = 0

    def run(self) -> None:
        # It goes on after the mark, for whatever the job has left running.
        while chunk := os.read(self._source, _READ_BYTES):
            before, mark, after = chunk.partition(self.end_mark)
            self._write(before + after if mark else chunk)
            if mark:
                self.has_drained.set()

    def _write(self, data: bytes) -> None:
        try:
            while data:
                done = os.write(self._log, data)
                self._size, self._lines = self._size + done, self._lines + data.count(b"\n", 0, done)
                data = data[done:]
        except OSError:
            return  # On a full disk the job goes on, and only its output is lost.
        if self._size - self._counted >= _COUNT_EVERY_BYTES:
            self._counted = self._size
            _record(self._folder, "lines", bytes=self._size, lines=self._lines)


def _record(folder: str, name: str, **values: float) -> None:
    path = os.path.join(folder, f"{name}.json")
    fields = ", ".join(f'"{key}": {value!r}'.lower() for key, value in {"version": 1, **values}.items())
    try:
        with open(path + ".tmp", "w", encoding="ascii") as file:
            file.write(f"{{{fields}}}\n")
        os.replace(path + ".tmp", path)
    except OSError:
        pass


def main() -> None:
    given = sys.stdin.buffer.read()
    if not given:
        return
    argv, cwd, environment, folder, timeout, is_watched, duties = marshal.loads(given)
    source, sink = os.pipe()
    relay = _Relay(source, folder)
    threading.Thread(target=relay.run).start()
    timed_out = threading.Event()

    def perform(duty: str) -> None:
        subprocess.run([*duties, duty], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, cwd=folder)

    def time_out() -> None:
        timed_out.set()
        perform("end")

    timer = threading.Timer(timeout, time_out)
    try:
        # With no terminal and no input, a prompt fails at once.
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
            start_new_session=True,
        )
    except OSError as error:
        os.write(sink, os.fsencode(f"The shell could not be started: {error}\n"))
        code = 127
    else:
        _record(folder, "process", pid=process.pid)
        if timeout:
            timer.start()
        code = process.wait()
        timer.cancel()
    ended = time.time()
    if timed_out.is_set():
        timer.join()
    os.write(sink, relay.end_mark)
    os.close(sink)
    relay.has_drained.wait()
    if is_watched:
        perform("record stopped" if timed_out.is_set() else "record")
    _record(folder, "exit", code=code if code >= 0 else 128 - code, ended=ended, timed_out=timed_out.is_set())
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


if __name__ == "__main__":
    main()
