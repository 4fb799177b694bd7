"""Describes what the guard is told of the running processes."""

from __future__ import annotations

from typing import NamedTuple, Protocol


class Process(NamedTuple):
    """A running process. `parent`, `group` and `session` are ids, and `program` is its executable's path.

    `command` is the whole command line. It may hold secrets, so it is matched and never shown.
    """

    pid: int
    name: str
    command: str
    program: str = ""
    parent: int = 0
    group: int = 0
    session: int = 0
    user: str = ""
    uid: int = -1
    terminal: str = ""
    started: float = 0


class Socket(NamedTuple):
    """A socket of the process `pid`. A port of 0 stands for none. `protocol` is TCP or UDP."""

    pid: int
    protocol: str
    state: str
    local_address: str
    local_port: int
    remote_address: str
    remote_port: int


class ProcessTable(Protocol):
    """A process table is one look at the machine on behalf of one session.

    `system` is a value of `sys.platform`. `lineage` has the host and then its ancestors, and `own_group` is
    the process group in which the command is taken to run.
    """

    system: str
    user: str
    processes: list[Process]
    lineage: list[int]
    own_group: int | None

    def sockets(self) -> list[Socket]: ...

    def holders_of(self, path: str) -> set[int]:
        """Returns the processes that have a file open, or that work in a folder. `D/` is all below D too."""

    def in_panes(self, query: list[str]) -> set[int]:
        """Returns the processes that would be lost with the panes that these arguments of tmux list."""

    def interrupted_in(self, query: list[str]) -> set[int]:
        """Returns the processes that Ctrl+C would end in those panes."""

    def pids_in(self, path: str) -> list[str]:
        """Returns the ids in a pid file, and none for any other file."""

    def may_signal(self, process: Process) -> bool:
        """Tells whether the user can kill the process without `sudo`."""

    def objection_to(self, process: Process) -> str:
        """Returns words for what the process is, or "" if the session is free to kill it."""
