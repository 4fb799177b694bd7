"""Reads this machine's processes for the guard. It is loaded only when a command kills."""

from __future__ import annotations

import os
import socket
import subprocess
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from typing import Any

import psutil

from guard.processes.matching import with_descendants
from guard.processes.table import Process, Socket
from tracker.base import processes, system
from tracker.base.events import Session, ToolCall
from tracker.gate.process_owners import UNREADABLE, ProcessOwners, Witness, fact_of, outlives_interrupt

_FIELDS = ["name", "cmdline", "exe", "username"]
_POSIX_FIELDS = ["uids", "terminal", "status"]
_MAX_PID_FILE_BYTES = 4096
_QUERY_SECONDS = 2
# This is where `tpgid` is in /proc/PID/stat, after the name.
_FOREGROUND_FIELD = 5
# On Linux, the process with this id is the parent of all kernel threads.
_KTHREADD = 2


class MachineTable:
    """This is the guard's `ProcessTable` for one call of a session."""

    def __init__(self, session: Session, call: ToolCall, witness: Witness) -> None:
        own = psutil.Process()
        host = processes.living(processes.own_host())
        self.system = system.NAME
        self.user = _user_name(own.username())
        self.lineage = [process.pid for process in (host, *host.parents())] if host else []
        # A job gets a group of its own. A host is taken to start commands as it starts its hooks.
        self.own_group = None if call.job or not hasattr(os, "getpgrp") else os.getpgrp()
        # A hook, and the shell that has started it, will have ended before the command runs.
        passing = (
            set() if call.job else {process.pid for process in (own, *own.parents())} - set(self.lineage)
        )
        self.processes = [process for process in _read_processes() if process.pid not in passing]
        self._owners = ProcessOwners(session, self.processes, self.lineage, witness)

    def sockets(self) -> list[Socket]:
        return self._sockets

    @cached_property
    def _sockets(self) -> list[Socket]:
        """Returns the network sockets of all processes, as far as the system tells of them."""
        try:
            return [_socket_of(entry.pid, entry) for entry in psutil.net_connections() if entry.pid]
        except psutil.AccessDenied:
            # On macOS only root may list them all at once.
            found: list[Socket] = []
            for process in self.processes:
                connections: list[Any] = fact_of(process.pid, _connections_of, [])
                found += [_socket_of(process.pid, connection) for connection in connections]
            return found

    def holders_of(self, path: str) -> set[int]:
        """Returns the ids of the processes that have the path open, run it, or work in it.

        If the path ends with a slash, anything below it counts too.
        """
        real = os.path.normcase(os.path.realpath(path))
        holders = set()
        for process in self.processes:
            files: list[Any] = fact_of(process.pid, psutil.Process.open_files, [])
            folder = fact_of(process.pid, psutil.Process.cwd, "")
            paths = (folder, process.program, *(file.path for file in files))
            in_use = list(map(os.path.normcase, paths))
            is_below = path.endswith("/") and any(used.startswith(real + os.sep) for used in in_use)
            if real in in_use or is_below:
                holders.add(process.pid)
        return holders

    def interrupted_in(self, query: list[str]) -> set[int]:
        """Returns the ids of the processes that Ctrl+C would end, in the panes that the tmux command `query`
        lists.
        """
        panes = _output_of(["tmux", *query, "-F", "#{pane_pid}"]).split()
        groups = {_foreground_group_of(int(pid)) for pid in panes if pid.isdigit()}
        return {
            process.pid
            for process in self.processes
            if process.group in groups and not outlives_interrupt(process)
        }

    def in_panes(self, query: list[str]) -> set[int]:
        """Returns the ids of the processes in the panes that the tmux command `query` lists.

        It leaves out the shell of a pane that nobody is attached to, and that was opened for the project.
        """
        listed = _output_of(["tmux", *query, "-F", "#{pane_pid} #{session_attached}"])
        rows = [line.split() for line in listed.splitlines()]
        is_watched = {int(row[0]): row[1] != b"0" for row in rows if len(row) == 2 and row[0].isdigit()}
        # The user's server runs the shell of a pane that the agent has opened for the project.
        spare = {pid for pid in is_watched if not is_watched[pid] and self._owners.is_new_in_project(pid)}
        return with_descendants(set(is_watched), self.processes) - spare

    def pids_in(self, path: str) -> list[str]:
        """Returns the process ids in a pid file, or [] if the file is missing, large, or holds
        anything else.
        """
        try:
            if not os.path.isfile(path) or os.path.getsize(path) > _MAX_PID_FILE_BYTES:
                return []
            with open(path, encoding="ascii", errors="replace") as file:
                words = file.read(_MAX_PID_FILE_BYTES).split()
        except (OSError, ValueError):
            return []
        if os.path.basename(path) == "postmaster.pid":
            # PostgreSQL goes on with its folder, its port and more.
            words = words[:1]
        return words if all(word.isdigit() for word in words) else []

    def may_signal(self, process: Process) -> bool:
        """Tells whether this user has the right to send the process a signal."""
        if not hasattr(os, "geteuid"):
            # Windows does not tell the user of a process that is out of reach.
            return bool(process.user)
        return os.geteuid() in (0, process.uid)

    def objection_to(self, process: Process) -> str:
        """Returns words for what the process is, or "" if the session is free to kill it."""
        return self._owners.objection_to(process)


def _read_processes() -> list[Process]:
    """Returns the processes that are running on this machine, without zombies and kernel threads."""
    _forget_terminals()
    # On Windows, `ppid` lists all processes anew for each one.
    parents: dict[int, int] = getattr(psutil, "_ppid_map", dict)() if system.NAME == "win32" else {}
    found = []
    for pid in filter(None, psutil.pids()):
        with suppress(*UNREADABLE):
            live = psutil.Process(pid)
            facts = _facts_of(live)
            parent = parents[pid] if pid in parents else live.ppid()
            is_kernel_thread = (
                system.NAME == "linux" and _KTHREADD in (pid, parent) and not facts.get("cmdline")
            )
            if facts.get("status") != psutil.STATUS_ZOMBIE and not is_kernel_thread:
                found.append(_process_of(live, parent, facts))
    return found


def _forget_terminals() -> None:
    """Clears psutil's list of terminals.

    It is made only once, so a process that lives on would miss a later one.
    """
    with suppress(ImportError, AttributeError):
        import_module("psutil._psposix").get_terminal_map.cache_clear()


def _facts_of(live: psutil.Process) -> dict[str, Any]:
    """Returns those of a process's name, command line, user and so on that can be read.

    A process stays in the table though some of it cannot be read, which psutil's `as_dict` does not ensure.
    """
    facts = {}
    with live.oneshot():
        for field in _FIELDS + _POSIX_FIELDS if os.name == "posix" else _FIELDS:
            with suppress(*UNREADABLE):
                facts[field] = getattr(live, field)()
    return facts


def _process_of(live: psutil.Process, parent: int, facts: dict[str, Any]) -> Process:
    """Returns the guard's description of a running process, from its parent's id and the `facts`
    read of it.
    """
    group = session = 0
    if hasattr(os, "getpgid"):
        with suppress(PermissionError):
            group = os.getpgid(live.pid)
            session = os.getsid(live.pid)
    name = facts.get("name") or ""
    return Process(
        live.pid,
        name,
        command=" ".join(facts.get("cmdline") or ()).strip() or name,
        program=facts.get("exe") or "",
        parent=parent,
        group=group,
        session=session,
        user=_user_name(facts.get("username") or ""),
        uid=facts["uids"].real if facts.get("uids") else -1,
        terminal=(facts.get("terminal") or "").removeprefix("/dev/"),
        started=system.start_of(live),
    )


def _foreground_group_of(pid: int) -> int | None:
    """Returns the process group that gets the keys of a process's terminal, or None.

    psutil does not tell it.
    """
    try:
        if system.NAME == "linux":
            with open(f"/proc/{pid}/stat", "rb") as file:
                return int(file.read().rpartition(b")")[2].split()[_FOREGROUND_FIELD])
        return int(_output_of(["ps", "-o", "tpgid=", "-p", str(pid)]))
    except (OSError, ValueError, IndexError):
        return None


def _output_of(command: list[str]) -> bytes:
    """Runs a command with a short time limit and returns its output, which is empty if the program is
    missing.
    """
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_QUERY_SECONDS, check=False
        ).stdout
    except FileNotFoundError:
        return b""


def _connections_of(live: psutil.Process) -> list[Any]:
    """Returns the network connections of a process.

    The method for that has had its present name since psutil 6.
    """
    name = "net_connections" if hasattr(live, "net_connections") else "connections"
    return list(getattr(live, name)())


def _user_name(name: str) -> str:
    """Returns a user's name without the domain that Windows puts before it."""
    return name.rpartition("\\")[2]


def _socket_of(pid: int, connection: Any) -> Socket:
    """Converts one of psutil's connections to the guard's description of a socket of the process `pid`."""
    protocol = "TCP" if connection.type == socket.SOCK_STREAM else "UDP"
    local_address, local_port = connection.laddr or ("", 0)
    remote_address, remote_port = connection.raddr or ("", 0)
    return Socket(pid, protocol, connection.status, local_address, local_port, remote_address, remote_port)
