"""Follows the folder and the memory of a shell that a host keeps from call to call, which no event tells.

A terminal has a record of where its last finished call left it. Each call that may move it has a record too,
from its announcement to its end, with the places in which it may leave the terminal. Until that end is
reported, the terminal may be in any of those. No record is needed while a terminal is as it started.
"""

from __future__ import annotations

import os
import time
from zlib import adler32, crc32

from guard.analysis.positions import Passage, Position
from guard.analysis.site import Site
from guard.analysis.values import NAME
from tracker.base import sessions
from tracker.base.removals import remove_file
from tracker.base.storage import key_of, read_record, state_folder, write_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from tracker.base.events import Session, Terminal, ToolCall

_FOLDER = "terminals"


def passage_from(position: Position | None, session: Session, call: ToolCall, terminal: Terminal) -> Passage:
    """Returns the passage, in which the guard follows a call's shell, starting at the terminal's `position`.

    A position is a shell's folder and memory. None stands for a new terminal.
    """
    if position is None or terminal.is_placed:
        own_folder = Site(session.root, call.cwd, None).cwd
        position = position.moved_to(own_folder) if position else Position([own_folder])
    return Passage(position.rebuilt() if terminal.is_rebuilt else position)


def passage_of(session: Session, call: ToolCall, terminal: Terminal) -> Passage:
    """Returns the passage, in which the guard follows a call's shell, from wherever its terminal may be by
    then.
    """
    return passage_from(_possible_position(session, call, terminal), session, call, terminal)


def note_start(session: Session, call: ToolCall, terminal: Terminal, passage: Passage, *, asks: bool) -> None:
    """Records where a call may leave its terminal: after a success, after a failure, and if the shell is
    lost.

    With `asks`, the call waits for the user's yes. Nothing is recorded for a call that cannot move the
    terminal.
    """
    before = _possible_position(session, call, terminal) or _new_position(session)
    # Where the next call starts if this one's shell is lost.
    fallback = _new_position(session) if terminal.restarts else before
    succeeded = passage.succeeded or passage.failed or fallback
    failed = passage.failed or succeeded
    if passage.may_exit:
        succeeded, failed = succeeded.join(fallback), failed.join(fallback)
    elif passage.exits_on_failure:
        failed = failed.join(fallback)
    places = {"succeeded": succeeded, "failed": failed, "fallback": fallback}
    stored = {name: position.to_dict() for name, position in places.items()}
    if any(place != before.to_dict() for place in stored.values()):
        record = {"terminal": terminal.name, "time": time.time_ns(), "asks": asks, "is_abandoned": False}
        _mask_functions(session, stored.values())
        _write(_call_path(session, call), record | stored)


def _mask_functions(session: Session, places: Iterable[dict[str, Any]]) -> None:
    """Takes the project's secrets out of the shell functions and variables in `places`, before those are
    stored.

    The analysis has masked only the secrets that have a known shape.
    """
    memories = [memory for place in places for memory in place["memories"].values()]
    if any(memory["functions"] or memory["variables"] for memory in memories):
        from tracker.secrets.remembered import remembered_secrets

        secrets = remembered_secrets(session.root)
        for memory in memories:
            for part in ("functions", "variables"):
                memory[part] = secrets.without_values_in(memory[part], NAME)


def note_end(session: Session, call: ToolCall, terminal: Terminal) -> None:
    """Records where a finished call has left its terminal, and removes the records of the calls that this
    settles.
    """
    open_calls = _open_calls(session, terminal.name)
    own_record = open_calls.get(_call_path(session, call))
    position = _possible_position(session, call, terminal)
    if own_record is not None:
        ended = _end_of(own_record, call.exit_status)
        if not terminal.has_finished:
            ended = ended.join(position or _new_position(session)).join(_position_in(own_record, "fallback"))
        position = ended
    terminal_path = _terminal_path(session, terminal.name)
    if position is not None and terminal.new_name:
        _write(_terminal_path(session, terminal.new_name), {"position": position.to_dict()})
    if terminal.is_given_up:
        _forget(terminal_path)
    elif own_record is not None and position is not None:
        _write(terminal_path, {"position": position.to_dict()})
    # This call was judged from wherever the earlier ones might end, so its own end covers theirs.
    for path, record in open_calls.items():
        if terminal.is_given_up or (own_record is not None and record["time"] <= own_record["time"]):
            _forget(path)


def note_refusal(session: Session, call: ToolCall) -> None:
    """Forgets where a call might have left its terminal, since it will not run."""
    _forget(_call_path(session, call))


def note_prompt(session: Session) -> None:
    """Puts the session's terminals in doubt at a new prompt, and marks their open calls as abandoned.

    A call that has not ended by the next prompt was cut short, or never began. Between two turns the user may
    also have closed a terminal. `rm -rf "$D"/*` must not then count on `D`.
    """
    for path in _paths_of(session, "terminal"):
        if record := read_record(path, position=dict):
            _write(path, {"position": _position_in(record, "position").in_doubt().to_dict()})
    for path, record in _open_calls(session).items():
        if not record["is_abandoned"]:
            _write(path, record | {"is_abandoned": True})


def _possible_position(session: Session, call: ToolCall, terminal: Terminal) -> Position | None:
    """Returns a position that covers every place in which the other calls may leave the terminal.

    It returns None if none has moved it.
    """
    settled = read_record(_terminal_path(session, terminal.name), position=dict)
    others = _open_calls(session, terminal.name)
    if call.id:
        # A host sends a call twice if the hook is installed for both the user and the project.
        others.pop(_call_path(session, call), None)
    if settled is None and not others:
        return None
    position = _position_in(settled, "position") if settled else _new_position(session)
    for record in others.values():
        if record["is_abandoned"]:
            position = position.join(_position_in(record, "fallback"))
        is_declined = record["is_abandoned"] and record["asks"]
        if not is_declined:
            position = position.join(_end_of(record, None))
    return position


def _end_of(record: dict[str, Any], exit_status: int | None) -> Position:
    """Returns where a recorded call leaves its terminal with that exit status.

    None covers success and failure.
    """
    if exit_status is None:
        return _position_in(record, "succeeded").join(_position_in(record, "failed"))
    return _position_in(record, "failed" if exit_status else "succeeded")


def _position_in(record: dict[str, Any], name: str) -> Position:
    """Returns the shell's position that a record holds under the key `name`."""
    return Position.from_dict(record.get(name))


def _new_position(session: Session) -> Position:
    """Returns the position of a new terminal, which is in the session's root and remembers nothing."""
    return Position([Site(session.root, None, None).cwd])


def _open_calls(session: Session, terminal_name: str | None = None) -> dict[str, dict[str, Any]]:
    """Returns the records of the session's unfinished calls by their paths, for one terminal or for all."""
    records = {}
    for path in _paths_of(session, "call"):
        record = read_record(path, terminal=str, time=int, asks=bool, is_abandoned=bool)
        if record and terminal_name in (None, record["terminal"]):
            records[path] = record
    return records


def _paths_of(session: Session, kind: str) -> list[str]:
    """Returns the paths of the session's records of one `kind`, which is "call" or "terminal"."""
    start = f"{key_of(session.host, session.id)}.{kind}-"
    try:
        names = os.listdir(state_folder(_FOLDER))
    except OSError:
        return []
    return [
        state_folder(_FOLDER, name) for name in names if name.startswith(start) and name.endswith(".json")
    ]


def _call_path(session: Session, call: ToolCall) -> str:
    return _record_path(session, "call", call.id or call.command or "")


def _terminal_path(session: Session, terminal_name: str) -> str:
    return _record_path(session, "terminal", terminal_name)


def _record_path(session: Session, kind: str, name: str) -> str:
    """Returns the path of the session's record for a call or a terminal.

    `name` goes into it as a checksum.
    """
    text = ascii(name).encode()
    digest = f"{crc32(text):08x}{adler32(text):08x}"
    return state_folder(_FOLDER, f"{key_of(session.host, session.id)}.{kind}-{digest}.json")


def _write(path: str, record: dict[str, Any]) -> None:
    """Writes the record of a terminal or a call, except for the sample of `ringfence doctor`.

    A fault is not caught here, since a call whose move cannot be recorded has to be stopped.
    """
    if sessions.SAMPLE_VARIABLE not in os.environ:
        write_record(path, record, durable=False)


def _forget(path: str) -> None:
    """Removes a record, if it exists."""
    try:
        remove_file(path)
    except FileNotFoundError:
        pass
