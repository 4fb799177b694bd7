"""What `/proc` tells of the processes that are followed."""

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
from tracker.recorder.views import Views, named

_OUR_COMMANDS = ("ringfence", "ringfence-hook", "guard-check")
_JOBS_SUPERVISOR = "/tracker/jobs/supervisor.py"
_OUR_MODULES = re.compile(r"tracker\.(hosts|jobs|checkpoints)\.")
_INLINE_CODE = ("-c", "-Ic", "-e", "--eval")
_INTERPRETERS = ("python", "pypy", "node", "bun")


class Caller:
    """A thread. Each fact is read when it is first asked for, and is empty if the thread has gone."""

    def __init__(self, thread: int) -> None:
        self.thread = thread

    @cached_property
    def words(self) -> list[str]:
        return _read(f"/proc/{self.thread}/cmdline").rstrip("\0").split("\0")

    @cached_property
    def program(self) -> str:
        """The executable, or the script or module that an interpreter runs."""
        first, *rest = self.words
        if os.path.basename(first).startswith(_INTERPRETERS):
            for word in takewhile(lambda word: word not in _INLINE_CODE, rest):
                if not word.startswith("-"):
                    return word
        return first

    @property
    def name(self) -> str:
        return os.path.basename(self.program)[:100] or "a program"

    @property
    def is_git(self) -> bool:
        """Git itself, and no extension such as `git-crypt`, which keeps files of its own in a git folder."""
        return self.name in ("git", "git-receive-pack")

    @property
    def process(self) -> int:
        return self._ids.get("Tgid", self.thread)

    @property
    def folder(self) -> str:
        with suppress(OSError):
            return found.path if (found := named(self.thread, f"/proc/{self.thread}/cwd")) else ""
        return ""

    def is_one_of(self, agents: Iterable[str]) -> bool:
        """By the name of its program, or of the package that this is in."""
        _, found, inner = self.program.rpartition("/node_modules/")
        return not set(agents).isdisjoint(re.findall("[a-z]+", inner if found else self.name))

    def busy_for(self) -> int | None:
        """Its processor time so far, in nanoseconds. None if it is not running, nor waiting for a disk."""
        if self.state not in ("R", "D"):
            return None
        return int(_read(f"/proc/{self.thread}/task/{self.thread}/schedstat").partition(" ")[0] or 0)

    @property
    def state(self) -> str:
        """The letter that `ps` shows, as it is now."""
        return "".join(self._figures()[:1])

    @property
    def started(self) -> int:
        """That of its process, on the clock of `ticks_now`."""
        return int("".join(Caller(self.process)._figures()[19:20]) or 0)

    def lineage(self) -> Iterator[Caller]:
        """Itself and its parents, up to the program that the run has started."""
        each = self
        while each.thread not in (0, os.getpid()):
            yield each
            each = each._parent

    def is_ringfence(self) -> bool:
        """Or git, or a commit hook, at its bidding. But a job is the agent's work."""
        for each in self.lineage():
            is_command = each.name in _OUR_COMMANDS and each.program != each.words[0]
            if is_command or (_OUR_MODULES.match(each.program) and each.words[1:3] == ["-I", "-m"]):
                return True
            if each.program.endswith(_JOBS_SUPERVISOR):
                return each is self
        return False

    def tell(self, text: str) -> os.stat_result | None:
        """Writes to its standard error, if that has room. Returns what that is."""
        with suppress(OSError), open(self._error_output(), "wb", buffering=0) as stream:
            if select.select([], [stream], [], 0)[1]:
                stream.write(text.encode(errors="backslashreplace")[: select.PIPE_BUF - 1] + b"\n")
                return os.fstat(stream.fileno())
        return None

    def open_for_writing(self) -> Iterator[Touch]:
        """The files that it can change with no further call: by a descriptor, or by a shared mapping."""
        own = f"/proc/{self.thread}"
        for path in set(re.findall(r"^\S+ .w.s \S+ \S+ \S+ +(/.*)", _read(f"{own}/maps"), re.MULTILINE)):
            found = Views().find(self.thread, kernel.CURRENT_FOLDER, path, follows=False)
            if found and (touch := Touch(OVERWRITES, *found)).is_file:
                yield touch
        for link in (f"{own}/fd/{name}" for name in _listed(f"{own}/fd")):
            with suppress(OSError):
                is_wanted = os.lstat(link).st_mode & stat.S_IWUSR and os.path.isfile(link)
                if is_wanted and (found := named(self.thread, link)):
                    yield Touch(APPENDS, *found)

    def _error_output(self) -> int:
        try:
            return kernel.borrow_descriptor(self.process, 2)
        except PermissionError:
            # Containers often forbid that. This way fails only for a socket.
            return os.open(
                f"/proc/{self.thread}/fd/2", os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY
            )

    def _figures(self) -> list[str]:
        return _read(f"/proc/{self.thread}/task/{self.thread}/stat").rpartition(") ")[2].split()

    @cached_property
    def _ids(self) -> dict[str, int]:
        rows = re.findall(r"^(Tgid|PPid):\s*(\d+)", _read(f"/proc/{self.thread}/status"), re.MULTILINE)
        return {name: int(number) for name, number in rows}

    @cached_property
    def _parent(self) -> Caller:
        return Caller(self._ids.get("PPid", 0))


def ticks_now() -> int:
    return int(time.clock_gettime(time.CLOCK_BOOTTIME) * os.sysconf("SC_CLK_TCK"))


def all_followed() -> list[Caller]:
    import psutil

    return [Caller(child.pid) for child in psutil.Process().children(recursive=True)]


def _read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.readall())
    except OSError:
        return ""


def _listed(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
