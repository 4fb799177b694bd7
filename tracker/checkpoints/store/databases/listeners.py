"""Tells which processes listen on a port or a socket, from the system's tables. It connects to nothing."""

from __future__ import annotations

import os
import re
import stat
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from typing import NamedTuple

import psutil

from guard.databases.uses import MYSQL, POSTGRESQL
from tracker.base import system

_SERVERS = {
    POSTGRESQL: {"postgres", "postmaster"},
    MYSQL: {"mysqld", "mariadbd", "mysqld-debug"},
}
# These often run under a server's account, and none of them listens.
_COMPANIONS = frozenset(
    "sh bash dash ash zsh su sudo runuser sleep cat grep ls tail less more pager logger tini dumb-init "
    "docker-init catatonit psql pg_ctl pg_dump pg_restore pg_isready mysql mysqldump mysqladmin mysqld_safe "
    "mariadb mariadb-dump mariadb-admin mariadbd-safe healthcheck.sh".split()
)
_TCP_LISTEN = "0A"
_UNIX_LISTEN = "00010000"


class Program(NamedTuple):
    """This is a running process, by its id and the name of its program."""

    pid: int
    name: str
    # These two are empty where the system does not show them.
    path: str = ""
    words: tuple[str, ...] = ()

    def is_server(self, engine: str) -> bool:
        """Tells whether the process is the database server of that engine, by both its name and its path."""
        # A script has its own name, and its interpreter's path.
        names = [self.name, _plain_name(self.path)] if self.path else [self.name]
        return all(name in _SERVERS[engine] for name in names)


class ListeningSocket(NamedTuple):
    """A listener is one listening socket."""

    # The IP address or the path that it is bound to.
    bound: str
    # The processes that hold it. If `is_seen` is false, these are all the processes that might.
    programs: tuple[Program, ...]
    is_seen: bool = True
    owner: int | None = None

    def servers(self, engine: str) -> list[Program]:
        """Returns the server's processes, or nothing if any other program may be the one that listens."""
        if self.strangers(engine):
            return []
        return [program for program in self.programs if program.is_server(engine)]

    def strangers(self, engine: str) -> list[Program]:
        """Returns the processes that may hold the socket and are not the engine's server.

        Where the holder is hidden, shells, clients and other database servers do not count.
        """
        others = [program for program in self.programs if not program.is_server(engine)]
        if self.is_seen:
            return others
        return [
            program
            for program in others
            if program.name not in _COMPANIONS and not any(map(program.is_server, _SERVERS))
        ]


class TcpSocket(NamedTuple):
    """This is a listening socket as /proc/net/tcp has it: its IP address, its user id and its inode."""

    bound: str
    owner: int
    inode: str


def on_port(port: int) -> list[ListeningSocket]:
    """Returns the listeners on a TCP port, whatever address each is bound to."""
    if system.NAME == "linux":
        rows = rows_in(_text_of("/proc/net/tcp") + _text_of("/proc/net/tcp6"), port)
        return [_linux_listener(row.bound, row.owner, row.inode) for row in rows]
    found = in_netstat(_netstat(), port) if system.NAME == "darwin" else _in_psutil(port)
    return [ListeningSocket(bound, _programs([pid] if pid else [])) for bound, pid in found]


def reached_at(ip: str, listeners: list[ListeningSocket]) -> list[ListeningSocket]:
    """Returns those that a connection to the address may reach. An exact address wins over a wildcard."""
    # A socket on `::` may also take IPv4, and the tables do not say whether it does.
    choices = (ip, "::") if ":" in ip else (ip, "0.0.0.0", "::")
    for bound in choices:
        if found := [listener for listener in listeners if listener.bound == bound]:
            return found
    return []


def on_socket(path: str) -> list[ListeningSocket]:
    """Returns the listeners on a Unix socket. There are several if one has replaced another's file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return []
    if not stat.S_ISSOCK(status.st_mode):
        return []
    if system.NAME == "linux":
        return _on_linux_socket(path, status.st_uid)
    holders, hidden = [], []
    for process in _processes_of(status.st_uid):
        try:
            # psutil 6 renamed the method.
            sockets = (getattr(process, "net_connections", None) or process.connections)("unix")
            bound = [os.path.join(process.cwd(), str(each.laddr)) for each in sockets if each.laddr]
            if any(_is_same_file(place, path) for place in bound):
                holders.append(process.pid)
        except psutil.AccessDenied:
            hidden.append(process.pid)
        except psutil.Error:
            continue
    return [ListeningSocket(path, _programs(holders or hidden), bool(holders), status.st_uid)]


def rows_in(table: str, port: int) -> list[TcpSocket]:
    """Returns the sockets that listen on a port, from the text of /proc/net/tcp or tcp6."""
    rows = []
    for fields in map(str.split, table.splitlines()):
        if len(fields) > 9 and fields[3] == _TCP_LISTEN and fields[1].endswith(f":{port:04X}"):
            # The kernel prints an address as 32-bit words, in the machine's byte order.
            words = re.findall(".{8}", fields[1].partition(":")[0])
            packed = b"".join(int(word, 16).to_bytes(4, sys.byteorder) for word in words)
            rows.append(TcpSocket(plain_ip(packed), int(fields[7]), fields[9]))
    return rows


def in_netstat(table: str, port: int) -> list[tuple[str, int]]:
    """Returns the address and the process id of each listener in the output of macOS's `netstat -anv`."""
    found = []
    titles: list[str] = []
    for line in table.splitlines():
        fields = line.replace(" Address", "").split()
        if fields[:1] == ["Proto"]:
            titles = fields
        elif fields[5:6] == ["LISTEN"] and fields[3].endswith(f".{port}"):
            if "pid" in titles:
                pid = int(fields[titles.index("pid")])
            else:
                # Newer systems print `name:pid`, and the name may have spaces.
                named = re.findall(r":(\d+)\s", line.partition("LISTEN")[2])
                pid = int(named[-1]) if named else 0
            bound = fields[3].rpartition(".")[0]
            if bound == "*":
                bound = "0.0.0.0" if fields[0] == "tcp4" else "::"
            found.append((bound, pid))
    return found


def plain_ip(address: str | bytes) -> str:
    """Returns the one spelling of an IP address. It raises ValueError for anything else."""
    ip = ip_address(address)
    return str(ip.ipv4_mapped or ip) if isinstance(ip, IPv6Address) else str(ip)


def _netstat() -> str:
    """Returns the output of macOS's `netstat` for TCP, or empty text.

    There, nothing else shows the sockets of other users.
    """
    try:
        words = ["/usr/sbin/netstat", "-anv", "-p", "tcp"]
        return subprocess.run(words, capture_output=True, timeout=5).stdout.decode(errors="replace")
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _in_psutil(port: int) -> list[tuple[str, int]]:
    """Returns the address and the process id of each listener on a TCP port, as psutil has them.

    An id that is hidden is 0.
    """
    try:
        sockets = psutil.net_connections("tcp")
    except psutil.Error:
        return []
    return [
        (plain_ip(each.laddr.ip), each.pid or 0)
        for each in sockets
        if each.status == psutil.CONN_LISTEN and each.laddr and each.laddr.port == port
    ]


def _on_linux_socket(path: str, owner: int) -> list[ListeningSocket]:
    """Returns the listeners on a Unix socket on Linux, whose file belongs to the user id `owner`."""
    if found := list(_in_socket_table("/proc/net/unix", path, owner)):
        return found
    # A program with a network of its own, as rootless Docker has, is in that network's table.
    for process in _processes_of(owner):
        if not _may_share_network(process.pid):
            found += _in_socket_table(f"/proc/{process.pid}/net/unix", path, owner)
    return [listener for listener in dict.fromkeys(found) if listener.is_seen and _has_file(listener, path)]


def _has_file(listener: ListeningSocket, path: str) -> bool:
    """Tells whether a listener's process sees the same file at the path as this one does.

    In a container, it may be another.
    """
    return any(_is_same_file(f"/proc/{program.pid}/root{path}", path) for program in listener.programs)


def _in_socket_table(table: str, path: str, owner: int) -> Iterator[ListeningSocket]:
    """Yields the listeners that a table such as /proc/net/unix has for the socket at `path`."""
    for line in _text_of(table).splitlines():
        fields = line.split(maxsplit=7)
        if len(fields) < 8 or fields[3] != _UNIX_LISTEN:
            continue
        inode, bound = fields[6:]
        if os.path.isabs(bound):
            if _is_same_file(bound, path):
                yield _linux_listener(path, owner, inode)
        elif os.path.basename(bound) == os.path.basename(os.path.realpath(path)):
            # The table has the path as it was given, so this one starts in its process's folder.
            listener = _linux_listener(path, owner, inode)
            places = [f"/proc/{program.pid}/cwd/{bound}" for program in listener.programs]
            if not listener.is_seen or any(_is_same_file(place, path) for place in places):
                yield listener


def _linux_listener(bound: str, owner: int, inode: str) -> ListeningSocket:
    """Returns the listener for a socket's inode on Linux: with the processes that hold it, or else with those
    of its owner that might.
    """
    owners_pids = [process.pid for process in _processes_of(owner)]
    holders, hidden = _holders_among(owners_pids, inode)
    if not holders and not hidden:
        # A program may change its user after it has begun to listen.
        holders, _ = _holders_among(psutil.pids(), inode)
    if holders:
        return ListeningSocket(bound, _programs(holders), True, owner)
    # Containers often share a user id, but a process with a network of its own does not listen on ours.
    suspects = [pid for pid in hidden if _may_share_network(pid)]
    return ListeningSocket(bound, _programs(suspects), False, owner)


def _holders_among(pids: Iterable[int], inode: str) -> tuple[list[int], list[int]]:
    """Returns the processes that have the socket open, and those whose open files cannot be read."""
    holders, hidden = [], []
    for pid in pids:
        try:
            for number in os.listdir(f"/proc/{pid}/fd"):
                with suppress(FileNotFoundError):
                    if os.readlink(f"/proc/{pid}/fd/{number}") == f"socket:[{inode}]":
                        holders.append(pid)
                        break
        except PermissionError:
            hidden.append(pid)
        except OSError:
            continue
    return holders, hidden


def _may_share_network(pid: int) -> bool:
    """Tells whether a process is, or may be, in this one's network namespace.

    Each namespace has its own files in /proc/PID/net, which any user may look at.
    """
    try:
        return os.stat(f"/proc/{pid}/net/tcp").st_ino == os.stat("/proc/self/net/tcp").st_ino
    except OSError:
        return True


def _processes_of(owner: int) -> Iterator[psutil.Process]:
    """Yields the running processes of a user id."""
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if owner in process.uids():
                yield process


def _programs(pids: Iterable[int]) -> tuple[Program, ...]:
    """Returns a description of each of those processes that still runs."""
    found = []
    for pid in pids:
        try:
            process = psutil.Process(pid)
            facts = process.as_dict(["name", "exe", "cmdline", "status"])
        except psutil.NoSuchProcess:
            continue
        if facts["status"] != psutil.STATUS_ZOMBIE:
            name = _plain_name(facts["name"] or "an unknown program")
            found.append(Program(pid, name, facts["exe"] or "", tuple(facts["cmdline"] or ())))
    return tuple(found)


def _plain_name(path: str) -> str:
    """Returns a program's name in small letters, without its folder and `.exe`."""
    return os.path.basename(path).lower().removesuffix(".exe")


def _is_same_file(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False


def _text_of(path: str) -> str:
    """Returns the text of a file in /proc, or empty text if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
