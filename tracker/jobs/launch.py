"""Starts a job, once the guard has let it."""

from __future__ import annotations

import marshal
import os
import subprocess
import sys
import threading
import time
from typing import NamedTuple

import psutil

from grammar.errors import RingfenceError
from guard import check
from tracker.base import events, processes, system
from tracker.base.events import Event, ToolCall
from tracker.base.storage import key_of, make_state_folder
from tracker.base.tools import Use
from tracker.checkpoints import is_watched
from tracker.gate.approval import approve
from tracker.gate.verdicts import with_prefix
from tracker.jobs import shells, store
from tracker.jobs.core import Job
from tracker.jobs.family import mark_of
from tracker.jobs.termination import end_processes
from tracker.secrets.remembered import remembered_secrets

_SUPERVISOR = os.path.join(os.path.dirname(__file__), "supervisor.py")


class Order(NamedTuple):
    """An order is what the agent asks for when it starts a job. `patience` and `timeout` are in seconds."""

    command: str
    patience: float
    name: str
    shell: str
    timeout: float | None


def spawn(use: Use, order: Order) -> tuple[Job, threading.Event]:
    """Starts a job under a new supervisor process, if the guard lets it.

    It returns the job, for which this process counts as waiting, and an event that is set when the job has
    ended.
    """
    try:
        # Its start takes longer than the guard's check, so the two overlap. It does nothing without orders.
        process = subprocess.Popen(
            [system.bare_python(), "-I", "-S", _SUPERVISOR],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=os.sep,
            **system.apart(),
        )
    except OSError as error:
        raise _not_started(error) from error
    try:
        job = _start(use, order, process)
    except BaseException:
        with process:
            process.kill()
        raise
    has_ended = threading.Event()
    threading.Thread(target=_await_supervisor, args=(job, process, has_ended), daemon=True).start()
    return job, has_ended


def _start(use: Use, order: Order, process: subprocess.Popen[bytes]) -> Job:
    """Has the guard approve an order, stores the job, and gives it to the waiting supervisor `process`."""
    session = use.session
    key = key_of(session.host, session.id)
    prefix = use.shell.prefix if order.shell == "bash" else ""
    text = f"{prefix}\n{order.command}" if prefix else order.command
    program = shells.program_of(order.shell, use.shell)
    job_id = store.new_id(key)
    language = use.shell.language if order.shell == "bash" else order.shell
    judged = with_prefix(session, prefix, order.command, language)
    call = ToolCall("it_spawn", session.root, id=job_id, command=judged, shell=language)
    call.background, call.job = True, job_id
    call.supervisor = processes.identity_of(psutil.Process(process.pid))
    approve(use, call)
    try:
        make_state_folder("jobs", key, job_id)
        report = check(text, root=session.root, shell=language, policy=session.settings.policy)
        now, secrets = time.time(), remembered_secrets(session.root)
        job = Job(
            job_id,
            store.new_number(key, job_id),
            key,
            started=now,
            patience=order.patience,
            due=now + order.patience,
            name=secrets.masked(order.name),
            command=secrets.masked(order.command),
            shell=order.shell,
            root=session.root,
            timeout=order.timeout,
            may_write=not report.read_only,
        )
        argv = [*program, *shells.arguments_for(job, text)]
        _hand_over(use, job, process, argv, is_watched(session, call))
    except OSError as error:
        store.discard(key, job_id)
        use.dispatch(session, Event(events.TOOL_REFUSED, call=call))
        raise _not_started(error) from error
    return job


def _not_started(error: OSError) -> RingfenceError:
    return RingfenceError(f"The job could not be started: {error}")


def _hand_over(
    use: Use, job: Job, process: subprocess.Popen[bytes], argv: list[str], is_recorded: bool
) -> None:
    """Writes the job's records and its empty log, and then sends the supervisor `process` its orders.

    `argv` is the shell's command line. If `is_recorded`, the job's changes go into a checkpoint when it ends.
    """
    session = use.session
    folder = store.path_of(job)
    os.close(os.open(store.path_of(job, store.LOG), os.O_CREAT | os.O_WRONLY, 0o600))
    environment = os.environ | {processes.JOB_VARIABLE: mark_of(job)}
    environment["PATH"] = os.pathsep.join([*use.shell.folders, environment.get("PATH", os.defpath)])
    assert process.stdin is not None
    # The command is sent only once the job is on disk, so none ever runs untracked.
    with process.stdin as orders:
        known = {
            "host": session.host,
            "id": session.id,
            "files": session.host_files,
            "tracking": session.tracking,
        }
        supervisor, waiter = (
            processes.identity_of(psutil.Process(pid)) for pid in (process.pid, os.getpid())
        )
        store.add(job, {"session": known, "supervisor": supervisor, "waiter": waiter})
        duties = [sys.executable, "-I", "-m", "tracker.jobs.duties", job.session, job.id]
        orders.write(
            marshal.dumps((argv, job.root, environment, folder, job.timeout or 0, is_recorded, duties))
        )


def _await_supervisor(job: Job, process: subprocess.Popen[bytes], has_ended: threading.Event) -> None:
    """Waits until the supervisor `process` closes its output, which means that the job is over, and sets
    `has_ended`.

    If the supervisor has died without a result, the job's processes are ended first.
    """
    assert process.stdout is not None
    with process.stdout as output:
        output.read()
    try:
        if not store.read(job, "exit") and process.wait():
            # With its supervisor dead, the job has no log and no timeout.
            end_processes([job])
    finally:
        has_ended.set()
    process.wait()
