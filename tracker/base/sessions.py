"""Stores what hook processes share about a session: its root, its host's process, notices and refusals.

None of it is needed for a right answer, so a fault of the disk is ignored.
"""

from __future__ import annotations

import os
import time

from tracker.base.removals import remove_file
from tracker.base.storage import key_of, read_record, records_in, state_folder, write_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from guard.report import Finding
    from tracker.base.events import Session

# `ringfence doctor` sets this for its sample, which must not pass for a sign that the host runs the hook.
SAMPLE_VARIABLE = "RINGFENCE_SAMPLE"
_KEPT_SECONDS = 30 * 24 * 3600
_events_are_hosts = True


def beat(host: str) -> None:
    """Records that the host has just sent an event, by touching its heartbeat file.

    `ringfence doctor` reads that.
    """
    if _events_are_hosts and SAMPLE_VARIABLE not in os.environ:
        path = state_folder("heartbeats", f"{host}.json")
        try:
            os.utime(path)
        except OSError:
            _try_to_write(path, {})


def stop_beating() -> None:
    """Keeps this process from recording heartbeats.

    It is for a process that makes up its own events, which prove nothing about a host's hooks.
    """
    global _events_are_hosts
    _events_are_hosts = False


def last_beat(host: str) -> float | None:
    """Returns when the host last sent an event, in seconds since the epoch, or None if it never has."""
    try:
        return os.stat(state_folder("heartbeats", f"{host}.json")).st_mtime
    except OSError:
        return None


def remember(session: Session, problems: list[str]) -> None:
    """Records the session's root, and the faults in the settings that its user has been told of.

    It also removes the old records of all sessions.
    """
    _try_to_write(_session_path(session.host, session.id), {"root": session.root, "problems": problems})
    _forget_old()


def root_of(host: str, session_id: str) -> str | None:
    """Returns the folder that the session was started in, or None if that has not been recorded."""
    root = (read_record(_session_path(host, session_id)) or {}).get("root")
    return root if isinstance(root, str) else None


def start_of(session: Session) -> float | None:
    """Returns when the host last reported the session's start, in seconds since the epoch, or else None."""
    try:
        return os.stat(_session_path(session.host, session.id)).st_mtime
    except OSError:
        return None


def problems_told(session: Session) -> object:
    """Returns the faults in the settings that the session's user has been told of, or None with no record."""
    return (read_record(_session_path(session.host, session.id)) or {}).get("problems")


def note_current(session: Session, process: list[float], event: dict[str, str]) -> None:
    """Records which session a host's `process` is in, with an `event` from which its adapter can rebuild
    that.
    """
    record = {"host": session.host, "process": process, "event": event}
    if process:
        _try_to_write(state_folder("processes", f"{int(process[0])}.json"), record)


def current_in(process: list[float]) -> dict[str, Any] | None:
    """Returns the record of the session that a host's process is in, or None if there is no valid one."""
    from tracker.base.processes import living

    if not process:
        return None
    path = state_folder("processes", f"{int(process[0])}.json")
    record = read_record(path, host=str, process=list, event=dict)
    # It may be of an earlier process with the same id.
    return record if record and living(record["process"]) else None


def note_added_folder(session: Session, folder: str) -> None:
    """Records a folder that the user has given to the session while it runs."""
    key = key_of(session.host, session.id)
    record = {"session": key, "root": session.root, "folder": folder, "time": time.time_ns()}
    _try_to_write(state_folder("folders", f"{key}-{os.urandom(4).hex()}.json"), record)


def folders_added_in(root: str) -> list[dict[str, Any]]:
    """Returns the records of the folders that users have given to the sessions of one project."""
    records = records_in("folders", session=str, root=str, folder=str, time=int)
    return [record for _, record in records if record["root"] == root]


def leave_notice(session: Session, text: str) -> None:
    """Stores a notice that a later hook shows to the user, for a process that cannot reach them itself."""
    key = key_of(session.host, session.id)
    record = {"session": key, "text": text}
    _try_to_write(state_folder("notices", f"{time.time_ns()}-{os.urandom(4).hex()}.json"), record)


def take_notices(session: Session) -> list[str]:
    """Returns the notices that were left for the session, oldest first and each once, and removes them."""
    texts = []
    for path, record in records_in("notices", session=str, text=str):
        if record["session"] == key_of(session.host, session.id):
            try:
                remove_file(path)
            except OSError:
                continue
            texts.append(record["text"])
    return list(dict.fromkeys(texts))


def note_refusal(session: Session, findings: list[Finding], process: list[float] | None = None) -> None:
    """Records what a session has been asked about, so that `ringfence allow` knows whom it answers.

    The session ends with that `process` at the latest, which by default is the host.
    """
    from tracker.base.processes import own_host

    key = key_of(session.host, session.id)
    refused = [
        [finding.rule, None if has_secret_target(finding) else finding.path or finding.target]
        for finding in findings
    ]
    record = {"session": key, "root": session.root, "time": time.time(), "refused": refused}
    _try_to_write(
        state_folder("refusals", f"{key}-{os.urandom(4).hex()}.json"),
        record | {"process": process or own_host()},
    )


def has_secret_target(finding: Finding) -> bool:
    """Tells whether masking has taken the finding's path or target out of its message, since it holds a
    secret.
    """
    from guard.masking import MASK

    return MASK in finding.message and (finding.path or finding.target or "") not in finding.message


def note_end(session: Session, *, of_others: bool) -> None:
    """Marks the recorded refusals of a session as ended, so that `ringfence allow` does not answer them.

    With `of_others`, the session has just taken the place of others in a host's process that lives on, and it
    is their refusals that are marked.
    """
    records = _refusal_records()
    if not records:
        return
    from tracker.base.processes import own_host

    key = key_of(session.host, session.id)
    process = own_host()
    for path, record in records:
        is_of_this_session = record["session"] == key
        if of_others:
            has_ended = bool(process) and record["process"] == process and not is_of_this_session
        else:
            has_ended = is_of_this_session
        if has_ended:
            _try_to_write(path, record | {"ended": True})


def refusals() -> list[dict[str, Any]]:
    """Returns the records of what sessions have been asked about, newest first."""
    return sorted((record for _, record in _refusal_records()), key=lambda record: -record["time"])


def is_live(refusal: dict[str, Any]) -> bool:
    """Tells whether the session that got a refusal may still try again.

    A host whose process could not be told is taken to be running.
    """
    from tracker.base.processes import living

    return not refusal["ended"] and (not refusal["process"] or living(refusal["process"]) is not None)


def _refusal_records() -> list[tuple[str, dict[str, Any]]]:
    """Returns each stored refusal with the path of its file."""
    defaults = {"process": [], "ended": False}
    return records_in("refusals", defaults, session=str, root=str, time=float, refused=list, process=list)


def _session_path(host: str, session_id: str) -> str:
    return state_folder("sessions", f"{key_of(host, session_id)}.json")


def _try_to_write(path: str, record: dict[str, Any]) -> None:
    """Writes a record, and ignores a fault of the disk.

    It writes nothing for the sample of `ringfence doctor`.
    """
    try:
        if SAMPLE_VARIABLE not in os.environ:
            write_record(path, record)
    except OSError:
        pass


def _forget_old() -> None:
    """Removes the records of sessions, grants and the like that have not been written to for a month."""
    for folder in "sessions refusals grants processes notices folders terminals secrets".split():
        try:
            for entry in list(os.scandir(state_folder(folder))):
                if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    remove_file(entry.path)
        except OSError:
            pass
