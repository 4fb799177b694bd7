"""Reads what `/proc` tells of the processes that are followed."""

from __future__ import annotations

import os
import re
import select
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import takewhile

from tracker.recorder import kernel
from tracker.recorder.touches import APPENDS, OVERWRITES, Touch
from tracker.recorder.views import PathResolver, named

_OUR_COMMANDS = ("ringfence", "ringfence-hook", "guard-check")
_JOBS_SUPERVISOR = "/tracker/jobs/supervisor.py"
_OUR_MODULES = re.compile(r"tracker\.(hosts|jobs|checkpoints)\.")
# This is the place of `starttime` among the fields of `/proc/PID/stat` that follow the name.
_START_TIME_AT = 19
_INLINE_CODE = ("-c", "-Ic", "-e", "--eval")
_INTERPRETERS = ("python", "pypy", "node", "bun")


class Caller:
    """A caller is one thread.

    Each fact is read when it is first asked for, and is empty if the thread has gone.
    """

    def __init__(self, thread: int) -> None:
        self.thread = thread

    @cached_property
    def words(self) -> list[str]:
        """Returns the words of the process's command line."""
        return _read(f"/proc/{self.thread}/cmdline").rstrip("\0").split("\0")

    @cached_property
    def program(self) -> str:
        """Returns the executable, or the script or module if an interpreter runs one."""
        first, *rest = self.words
        if os.path.basename(first).startswith(_INTERPRETERS):
            for word in takewhile(lambda word: word not in _INLINE_CODE, rest):
                if not word.startswith("-"):
                    return word
        return first

    @property
    def name(self) -> str:
        """Returns the program's name without its folder, for use in messages."""
        return os.path.basename(self.program)[:100] or "a program"

    @property
    def is_git(self) -> bool:
        """Tells whether it is git itself.

        An extension such as `git-crypt` is not: it has its own files in `.git`.
        """
        return self.name in ("git", "git-receive-pack")

    @property
    def process(self) -> int:
        """Returns the id of the process that the thread belongs to."""
        return self._ids.get("Tgid", self.thread)

    @property
    def folder(self) -> str:
        """Returns the thread's working folder under the name that it has for us, or "" if that is unknown."""
        with suppress(OSError):
            if resolved := named(self.thread, f"/proc/{self.thread}/cwd"):
                return resolved.path
        return ""

    def is_one_of(self, agents: Iterable[str]) -> bool:
        """Tells whether one of those agents is a word in the name of its program, or of its npm package."""
        _, is_in_package, inner = self.program.rpartition("/node_modules/")
        return not set(agents).isdisjoint(re.findall("[a-z]+", inner if is_in_package else self.name))

    def busy_for(self) -> int | None:
        """Returns its processor time in nanoseconds, or None if it neither runs nor waits for a disk."""
        if self.state not in ("R", "D"):
            return None
        return int(_read(f"/proc/{self.thread}/task/{self.thread}/schedstat").partition(" ")[0] or 0)

    @property
    def state(self) -> str:
        """Returns the letter that `ps` shows for the thread's state right now, or "" if it has gone."""
        return "".join(self._figures()[:1])

    @property
    def started(self) -> int:
        """Returns when its process was started, on the clock of `ticks_now`, or 0 if it has gone."""
        figures = Caller(self.process)._figures()
        return int(figures[_START_TIME_AT]) if len(figures) > _START_TIME_AT else 0

    def lineage(self) -> Iterator[Caller]:
        """Yields the thread itself and then its ancestors, up to the program that the run has started."""
        ancestor = self
        while ancestor.thread not in (0, os.getpid()):
            yield ancestor
            ancestor = ancestor._parent

    def is_ringfence(self) -> bool:
        """Tells whether it is one of Ringfence's own processes, or was started by one, as git or a commit
        hook is.

        What a job's supervisor has started does not count, since a job is the agent's work.
        """
        for ancestor in self.lineage():
            is_command = ancestor.name in _OUR_COMMANDS and ancestor.program != ancestor.words[0]
            if is_command or (_OUR_MODULES.match(ancestor.program) and ancestor.words[1:3] == ["-I", "-m"]):
                return True
            if ancestor.program.endswith(_JOBS_SUPERVISOR):
                return ancestor is self
        return False

    def tell(self, text: str) -> os.stat_result | None:
        """Writes a line to the caller's standard error, if that has room.

        Returns that stream's status, or else None.
        """
        with suppress(OSError), open(self._error_output(), "wb", buffering=0) as stream:
            if select.select([], [stream], [], 0)[1]:
                stream.write(text.encode(errors="backslashreplace")[: select.PIPE_BUF - 1] + b"\n")
                return os.fstat(stream.fileno())
        return None

    def open_for_writing(self) -> Iterator[Touch]:
        """Yields a touch for each file that it can change with no paused call: by a descriptor, or a shared
        mapping.
        """
        own = f"/proc/{self.thread}"
        for path in set(re.findall(r"^\S+ .w.s \S+ \S+ \S+ +(/.*)", _read(f"{own}/maps"), re.MULTILINE)):
            found = PathResolver().find(self.thread, kernel.CURRENT_FOLDER, path, follows=False)
            if found and (touch := Touch(OVERWRITES, *found)).is_file:
                yield touch
        for link in (f"{own}/fd/{name}" for name in _listed(f"{own}/fd")):
            with suppress(OSError):
                is_wanted = os.lstat(link).st_mode & stat.S_IWUSR and os.path.isfile(link)
                if is_wanted and (found := named(self.thread, link)):
                    yield Touch(APPENDS, *found)

    def _error_output(self) -> int:
        """Returns a new descriptor of ours for the caller's standard error."""
        try:
            return kernel.borrow_descriptor(self.process, 2)
        except PermissionError:
            # Containers often forbid that. This way fails only for a socket.
            return os.open(
                f"/proc/{self.thread}/fd/2", os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY
            )

    def _figures(self) -> list[str]:
        """Returns the fields of the thread's `stat` file that follow its name. The first is its state."""
        return _read(f"/proc/{self.thread}/task/{self.thread}/stat").rpartition(") ")[2].split()

    @cached_property
    def _ids(self) -> dict[str, int]:
        """Returns the ids of the thread's process and of its parent, under the keys "Tgid" and "PPid"."""
        rows = re.findall(r"^(Tgid|PPid):\s*(\d+)", _read(f"/proc/{self.thread}/status"), re.MULTILINE)
        return {name: int(number) for name, number in rows}

    @cached_property
    def _parent(self) -> Caller:
        return Caller(self._ids.get("PPid", 0))


def ticks_now() -> int:
    """Returns the clock ticks since the system started, which is how `/proc` gives a process's start time."""
    return int(time.clock_gettime(time.CLOCK_BOOTTIME) * os.sysconf("SC_CLK_TCK"))


def all_followed() -> list[Caller]:
    """Returns all processes that descend from the recorder."""
    # The launcher loads this module before the program starts, and psutil would hold that up.
    import psutil

    return [Caller(child.pid) for child in psutil.Process().children(recursive=True)]


def _read(path: str) -> str:
    """Returns the file's text, or "" if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.readall())
    except OSError:
        return ""


def _listed(folder: str) -> list[str]:
    """Returns the names in the folder, or none if it cannot be read."""
    try:
        return os.listdir(folder)
    except OSError:
        return []
