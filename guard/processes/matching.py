"""Carries a selection out on a table of processes."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from typing import NamedTuple

from guard.processes import selections as steps
from guard.processes.selections import Selection, Step
from guard.processes.table import Process, ProcessTable, Socket

_LINUX_NAME_LENGTH = 15
_POSIX_CLASSES = {
    "[:space:]": r"\s",
    "[:blank:]": r" \t",
    "[:digit:]": "0-9",
    "[:alpha:]": "a-zA-Z",
    "[:alnum:]": "a-zA-Z0-9",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    r"\<": r"\b",
    r"\>": r"\b",
}
_NO_SOCKET = Socket(0, "", "", "", 0, "", 0)


class _ListingRow(NamedTuple):
    """A row is one line of a listing. `texts` has the forms in which programs print it."""

    process: Process
    texts: tuple[str, ...]
    socket: Socket = _NO_SOCKET


_FIELDS: dict[str, Callable[[_ListingRow], tuple[object, ...]]] = {
    steps.PID: lambda row: (row.process.pid,),
    steps.PARENT: lambda row: (row.process.parent,),
    steps.GROUP: lambda row: (row.process.group,),
    steps.SESSION: lambda row: (row.process.session,),
    steps.USER: lambda row: (row.process.user, row.process.uid),
    steps.TERMINAL: lambda row: (row.process.terminal,),
    steps.PROCESS_NAME: lambda row: (row.process.name,),
    steps.SHORT_NAME: lambda row: (row.process.name[:_LINUX_NAME_LENGTH],),
    steps.PROGRAM: lambda row: (row.process.program,),
    steps.COMMAND: lambda row: (row.process.command,),
    steps.ROW: lambda row: row.texts,
    steps.LOCAL_PORT: lambda row: (row.socket.local_port,),
    steps.REMOTE_PORT: lambda row: (row.socket.remote_port,),
    steps.ANY_PORT: lambda row: (row.socket.local_port, row.socket.remote_port),
    steps.PROTOCOL: lambda row: (row.socket.protocol,),
    steps.STATE: lambda row: (row.socket.state,),
}


def selected(selection: Selection, table: ProcessTable) -> list[Process]:
    """Returns the processes of the table that are left after each step of a selection in turn."""
    rows = _long_rows(table.processes)
    for step in selection:
        if not rows:
            break
        rows = _rows_after(step, rows, table)
    return list(dict.fromkeys(row.process for row in rows))


def with_descendants(pids: set[int], processes: list[Process]) -> set[int]:
    """Returns the ids, and those of all their children, grandchildren and so on."""
    family = set(pids)
    while children := {each.pid for each in processes if each.parent in family} - family:
        family |= children
    return family


def _rows_after(step: Step, rows: list[_ListingRow], table: ProcessTable) -> list[_ListingRow]:
    """Returns a listing's rows after one step, which filters them, prints them anew, or leads to others."""
    kind, text, flags = step
    if kind == steps.SHORT_NAME and table.system != "linux":
        kind = steps.PROCESS_NAME
    if kind == steps.USER and text == steps.OWN_USER:
        text = steps.one_of([table.user])
    if kind in _FIELDS:
        return _rows_matching(rows, _FIELDS[kind], text, flags)
    processes = list(dict.fromkeys(row.process for row in rows))
    if kind == steps.LONG_ROWS:
        return _long_rows(processes)
    if kind == steps.SHORT_ROWS:
        return [_ListingRow(each, (f"{_id_of(each)} {each.name}",)) for each in processes]
    if kind == steps.SOCKET_ROWS:
        by_pid = {each.pid: each for each in processes}
        return [_socket_row(by_pid[each.pid], each) for each in table.sockets() if each.pid in by_pid]
    if kind in (steps.PARENTS, steps.GROUPS, steps.TREES):
        related = _related_pids(kind, processes, table)
        return _long_rows([each for each in table.processes if each.pid in related])
    kept = _pids_kept(kind, text, processes, table)
    return [row for row in rows if row.process.pid in kept]


def _rows_matching(
    rows: list[_ListingRow], field: Callable[[_ListingRow], tuple[object, ...]], pattern: str, flags: str
) -> list[_ListingRow]:
    """Returns the rows in whose `field` a POSIX regular expression is found, or with that flag the others."""
    for posix, python in _POSIX_CLASSES.items():
        pattern = pattern.replace(posix, python)
    options = re.IGNORECASE if steps.ANY_CASE in flags else re.NOFLAG
    with warnings.catch_warnings(action="ignore"):
        try:
            expression = re.compile(pattern, options)
        except (re.error, OverflowError):
            # POSIX lets more pass than Python does, such as a leading star.
            expression = re.compile(re.escape(pattern.strip("*")), options)
    is_wanted = steps.INVERTED not in flags
    return [row for row in rows if any(expression.search(str(text)) for text in field(row)) == is_wanted]


def _pids_kept(kind: str, text: str, processes: list[Process], table: ProcessTable) -> set[int]:
    """Returns the ids that pass a step which tests no field, such as "the newest" or "holds this file"."""
    pids = {each.pid for each in processes}
    if kind in (steps.NEWEST, steps.OLDEST):
        by_age = sorted(processes, key=lambda each: (each.started, each.pid))
        return {by_age[-1 if kind == steps.NEWEST else 0].pid}
    if kind == steps.HOST:
        return set(table.lineage[:1])
    if kind == steps.OWN_GROUP:
        return {each.pid for each in processes if each.group == table.own_group}
    if kind == steps.HOLDING:
        return table.holders_of(text)
    if kind == steps.PANES:
        return table.in_panes(text.split("\n"))
    if kind == steps.INTERRUPTED:
        return table.interrupted_in(text.split("\n"))
    if kind == steps.NO_ANCESTORS_ON_BSD:
        return pids - set(table.lineage) if table.system == "darwin" else pids
    return pids if kind == steps.SOME else set()


def _related_pids(kind: str, processes: list[Process], table: ProcessTable) -> set[int]:
    """Returns the ids of the processes' parents, of their whole trees, or of their groups, as `kind` says."""
    if kind == steps.PARENTS:
        return {each.parent for each in processes}
    if kind == steps.TREES:
        return with_descendants({each.pid for each in processes}, table.processes)
    groups = {each.group for each in processes}
    return {each.pid for each in table.processes if each.group in groups}


def _long_rows(processes: list[Process]) -> list[_ListingRow]:
    """Returns a row for each process with its user, id and command line, roughly as `ps aux` prints it."""
    return [_ListingRow(each, (f"{each.user} {_id_of(each)} {each.command}",)) for each in processes]


def _id_of(process: Process) -> str:
    """Returns a process's id as text, or "" for one that only stands for its kind, so that no pattern finds
    it.
    """
    return str(process.pid) if process.pid > 0 else ""


def _socket_row(process: Process, socket: Socket) -> _ListingRow:
    """Returns the row for one socket of a process, in the forms of both `lsof` and `netstat`."""
    local = f"{socket.local_address}:{socket.local_port}"
    remote = f"{socket.remote_address}:{socket.remote_port}"
    ends = f"{local}->{remote}" if socket.remote_port else local
    as_lsof = f"{process.name} {process.pid} {process.user} {socket.protocol} {ends} ({socket.state})"
    # Windows's word has that of the other systems in it.
    state = "LISTENING" if socket.state == "LISTEN" else socket.state
    as_netstat = f"{socket.protocol.lower()} {local} {remote} {state} {process.pid}/{process.name}"
    return _ListingRow(process, (as_lsof, as_netstat), socket)
