"""Gives each difference between two saves of a database to the calls that were open in between.

A task has a `FollowedDatabase` for each of its calls and each database that was saved for that call. It has
the latest version, and lasts until a save has been made after the call's end. It is stored apart from the
call's own record, so that no dump is made under the lock under which calls open and close.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from guard.databases.uses import Address
from tracker.base import events
from tracker.base.locks import locked
from tracker.base.storage import state_folder
from tracker.checkpoints.capture.database_saves import short_name_of
from tracker.checkpoints.capture.task_files import session_key_in
from tracker.checkpoints.capture.tasks import DATABASE_NOTE, OpenCall, Task, open_tasks
from tracker.checkpoints.capture.timeline import unless_expired
from tracker.checkpoints.store import authors, log
from tracker.checkpoints.store.database_changes import (
    DatabaseChange,
    address_from_record,
    identity_of,
    is_same,
    version_from_record,
    version_to_record,
)
from tracker.checkpoints.store.databases.protocol import Version
from tracker.checkpoints.store.results import RETURNED, UNREPORTED

_LOCK_SECONDS = 5
_DAMAGE = KeyError, TypeError, ValueError, AttributeError


class DatabaseDifference(NamedTuple):
    """This is one difference between two saves of a database, given to a `call`.

    It was `seen` at that time, in nanoseconds.
    """

    seen: int
    call: str
    change: DatabaseChange


class ReportedEnd(NamedTuple):
    """This is the end of the call with this key, which its host has reported just now."""

    call: str
    # Whether the call ran for all the time since the save before it, with somebody waiting for it.
    is_exact: bool
    # The earliest time at which its command can have begun, in nanoseconds, or 0 if the host does not say.
    began: int = 0


class FollowedDatabase(NamedTuple):
    """This follows one database for one call of a task: it has the `last` version that was saved, and the
    differences so far.
    """

    task: Task
    # The name of the call's record, and the call's key.
    call_name: str
    call: str
    address: Address
    last: Version
    # When that version was saved, in nanoseconds since the epoch.
    seen: int
    # Whether the call is seen to write to the database. Otherwise only the settings name it.
    is_foreseen: bool
    pieces: tuple[DatabaseDifference, ...] = ()
    is_over: bool = False
    # Whether `last` is out of date, for all we know: no save has followed it, or the latest has failed.
    is_behind: bool = True
    # Whether the call was begun in the background, or so that a part of it stays there.
    goes_on: bool = False
    # Whether another session's call is known to have been open since `last` was saved.
    has_rival: bool = False

    @property
    def awaits_yes(self) -> bool:
        """Tells whether the guard has asked about the call, and no hook has shown that it ran."""
        question = self.task.note(f"asked-{self.call_name}")
        return question.get("call") == self.call and not question.get("ran")

    @property
    def identity(self) -> tuple[str, ...]:
        """Returns what tells the database from all others, however its address is spelled."""
        return identity_of(self.address, self.last)

    @property
    def name(self) -> str:
        """Returns the name of the task's note in which this is stored."""
        return f"{DATABASE_NOTE}{self.call}.{short_name_of(self.identity)}"

    def open_call(self) -> OpenCall | None:
        """Returns the call, unless it is over."""
        call = self.task.call(self.call_name)
        if call is None or call.key != self.call or unless_expired(call).watch.fate.is_over:
            return None
        return call

    def is_given_up(self) -> bool:
        """Tells whether the call's end was never reported, and is no longer waited for."""
        if self.open_call():
            return False
        outcomes = {result.outcome for result in self.task.results() if result.call == self.call}
        if (call := self.task.call(self.call_name)) and call.key == self.call:
            outcomes.add(call.watch.fate.how)
        return outcomes <= {UNREPORTED, RETURNED}

    def keep(self) -> None:
        """Stores this among its task's notes."""
        record = self._asdict() | {
            "address": self.address._asdict(),
            "last": version_to_record(self.last, self.address),
            "pieces": [[piece.seen, piece.change.to_record()] for piece in self.pieces],
        }
        del record["task"]
        self.task.keep(self.name, record)

    @classmethod
    def from_record(cls, task: Task, record: dict[str, Any]) -> FollowedDatabase:
        """Returns the followed database that one of the task's notes has.

        A damaged note raises one of `_DAMAGE`.
        """
        call = record["call"]
        return cls(
            task,
            record["call_name"],
            call,
            address_from_record(record["address"]),
            version_from_record(record["last"]),
            record["seen"],
            record["is_foreseen"],
            tuple(
                DatabaseDifference(seen, call, DatabaseChange.from_record(each))
                for seen, each in record["pieces"]
            ),
            record["is_over"],
            record["is_behind"],
            record.get("goes_on", False),
            record.get("has_rival", False),
        )


def followed_by(task: Task) -> Iterator[FollowedDatabase]:
    """Yields each database that a task follows or has followed, once for each call.

    A damaged record is skipped.
    """
    for _, record in task.notes(DATABASE_NOTE):
        with suppress(*_DAMAGE):
            yield FollowedDatabase.from_record(task, record)


def still_followed_by(tasks: Iterable[Task]) -> list[FollowedDatabase]:
    """Returns the databases that those tasks still follow, once for each call."""
    return [followed for task in tasks for followed in followed_by(task) if not followed.is_over]


def pieces_of(task: Task, outcomes: Mapping[str, str]) -> list[DatabaseDifference]:
    """Returns the differences in databases that a task's calls were given, oldest first, each with its
    author.

    `outcomes` has how each of its calls stands, by its key. A refused call has none.
    """
    pieces: list[DatabaseDifference] = []
    for followed in followed_by(task):
        outcome = outcomes.get(followed.call, events.REFUSED)
        if outcome == events.REFUSED:
            continue
        found = list(followed.pieces)
        if followed.is_behind:
            # The version from before the call can still be put back.
            change = DatabaseChange(followed.address, followed.last, None, has_rival=followed.has_rival)
            found.append(DatabaseDifference(followed.seen + 1, followed.call, change))
        for piece in found:
            author = _author_of(piece.change, followed, outcome)
            pieces.append(piece._replace(change=piece.change._replace(author=author)))
    return sorted(pieces, key=lambda piece: piece.seen)


def _author_of(change: DatabaseChange, followed: FollowedDatabase, outcome: str) -> str:
    """Returns whose work a change is, by the `outcome` of the call that was open and by whether another
    session's was too.

    A call that is seen to write to a database is held to the rules for one that names a file.
    """
    if change.author == authors.SOMEONE_ELSE:
        return change.author
    if outcome == UNREPORTED:
        return authors.SOMEONE_ELSE if followed.awaits_yes else authors.UNKNOWN_AUTHOR
    if change.has_rival:
        return authors.UNKNOWN_AUTHOR
    if change.after is not None and not change.is_open_ended:
        return authors.AGENT
    if outcome == RETURNED:
        return authors.UNKNOWN_AUTHOR
    was_waited_for = outcome == events.ENDED and not followed.goes_on
    return authors.AGENT if followed.is_foreseen or was_waited_for else authors.UNKNOWN_AUTHOR


def begin(followed: FollowedDatabase, saving_began: int) -> None:
    """Stores a newly followed database.

    It notes a rival if another session has changed the database since `saving_began`, in nanoseconds.
    """
    session = session_key_in(followed.task.key)
    others = (
        each for task in open_tasks() if session_key_in(task.key) != session for each in followed_by(task)
    )
    has_rival = any(
        other.identity == followed.identity
        and other.seen > saving_began
        and not is_same(other.last, followed.last)
        for other in others
    )
    followed._replace(has_rival=has_rival).keep()


def hand_out(identity: tuple[str, ...], version: Version | None, end: ReportedEnd | None = None) -> None:
    """Gives a version that has just been saved to each call that follows the database.

    With no version, the save has failed.

    In each session, one call gets the difference. The calls of all projects count, since two work trees often
    share one database. `end` is that of the call whose end has led to the save, if any.
    """
    with locked(state_folder("checkpoints", "tasks"), _LOCK_SECONDS):
        if end:
            _mark_late_rivals(identity, end)
        all_followed = [
            followed for followed in still_followed_by(open_tasks()) if followed.identity == identity
        ]
        calls = {followed.call: followed.open_call() for followed in all_followed}
        owners = _owners_among(all_followed, calls, end)
        running = {session_key_in(followed.task.key) for followed in all_followed if _may_have_run(followed)}
        for followed in all_followed:
            call = calls[followed.call]
            if running - {session_key_in(followed.task.key)}:
                followed = followed._replace(has_rival=True)
            if version is None:
                followed = followed._replace(is_behind=True)
            else:
                if followed.call in owners:
                    followed = _with_piece(followed, version)
                if end == ReportedEnd(followed.call, is_exact=True):
                    followed = _waited_for(followed)
                followed = followed._replace(
                    last=version, seen=time.time_ns(), is_behind=False, has_rival=False
                )
            # A save that fails is tried again until the task is over, since the server may be restarting.
            is_over = call is None and (version is not None or followed.task.is_over)
            if Task.find(followed.task.key):
                followed._replace(is_over=is_over).keep()


def _mark_late_rivals(identity: tuple[str, ...], end: ReportedEnd) -> None:
    """Puts in doubt what other sessions' calls were given while the call that has just ended was running.

    A call that the guard asked about counts as no rival until its end shows that the user said yes.
    """
    all_followed = [
        followed for task in open_tasks() for followed in followed_by(task) if followed.identity == identity
    ]
    ended = next(
        (followed for followed in all_followed if followed.call == end.call and _may_have_run(followed)), None
    )
    if ended is None:
        return
    shared = {piece.change.after for piece in ended.pieces if piece.seen >= end.began}
    for followed in all_followed:
        if session_key_in(followed.task.key) == session_key_in(ended.task.key):
            continue
        pieces = tuple(
            piece._replace(change=piece.change._replace(has_rival=True))
            if piece.change.after in shared
            else piece
            for piece in followed.pieces
        )
        if pieces != followed.pieces:
            followed._replace(pieces=pieces).keep()


def _may_have_run(followed: FollowedDatabase) -> bool:
    """Tells whether a database's call may have written: it neither waits for a yes, nor has been given up for
    want of an end.
    """
    return not (followed.awaits_yes or followed.is_given_up())


def _owners_among(
    all_followed: list[FollowedDatabase], calls: Mapping[str, OpenCall | None], end: ReportedEnd | None
) -> set[str]:
    """Returns the key of one call of each session: the one that best explains a change of the database."""

    def strength(followed: FollowedDatabase) -> tuple[bool, bool, bool, bool, str]:
        call = calls[followed.call]
        is_ending = end is not None and end.call == followed.call
        is_in_background = call is not None and call.is_background
        started = followed.call.rpartition("-")[2]
        return is_ending, _may_have_run(followed), not is_in_background, followed.is_foreseen, started

    best = {
        session_key_in(followed.task.key): followed.call for followed in sorted(all_followed, key=strength)
    }
    return set(best.values())


def _with_piece(followed: FollowedDatabase, version: Version) -> FollowedDatabase:
    """Returns the followed database with the difference up to `version` added, if there is one that no undo
    has made.

    The difference is open-ended until its call has come to an exact end.
    """
    before = followed.last if is_same(followed.last, version) else _restored_since(followed) or followed.last
    if is_same(before, version):
        return followed
    change = DatabaseChange(
        followed.address, before, version, has_rival=followed.has_rival, is_open_ended=True
    )
    if followed.is_given_up():
        if followed.pieces:
            return followed
        # This is no longer the call's, but without it the version from before the call would be lost.
        change = change._replace(author=authors.SOMEONE_ELSE)
    return followed._replace(
        pieces=(*followed.pieces, DatabaseDifference(time.time_ns(), followed.call, change))
    )


def _waited_for(followed: FollowedDatabase) -> FollowedDatabase:
    """Returns the followed database with none of its differences open-ended, for a call that was waited for
    all along.
    """
    pieces = (piece._replace(change=piece.change._replace(is_open_ended=False)) for piece in followed.pieces)
    return followed._replace(pieces=tuple(pieces))


def _restored_since(followed: FollowedDatabase) -> Version | None:
    """Returns the version that an undo has put in meanwhile, which is no work of the call's."""
    # The disk's clock is behind ours.
    for entry in log.written_since(followed.task.project, followed.seen / 1e9 - 0.05):
        if entry.kind != log.TASK and entry.time * 1e9 >= followed.seen:
            for change in entry.databases:
                if change.identity == followed.identity:
                    return change.after
    return None
