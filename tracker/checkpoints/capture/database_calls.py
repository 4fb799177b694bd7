"""Saves the databases that a call may write to, before it and when it has ended."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress

from guard import Report
from guard.databases.listed import listed_databases
from guard.databases.uses import Address, DatabaseUse
from tracker.base.events import Session, ToolCall
from tracker.base.lock_files import Busy
from tracker.checkpoints.capture.database_saves import Attempt, DatabaseSaver
from tracker.checkpoints.capture.database_timeline import (
    FollowedDatabase,
    ReportedEnd,
    begin,
    hand_out,
    still_followed_by,
)
from tracker.checkpoints.capture.task_files import storable
from tracker.checkpoints.capture.tasks import OpenCall, Task
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.database_changes import identity_of
from tracker.checkpoints.store.databases import servers
from tracker.checkpoints.store.databases.protocol import Unreachable
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.results import Act
from tracker.gate.verdicts import reports_for

_SWITCHED_OFF = "the setting `databases` is false"


class CallDatabases:
    """This saves the databases that a call is about to write to, and holds how each attempt went."""

    def __init__(self, session: Session, reports: list[Report], is_opaque: bool) -> None:
        self._session = session
        self._uses = _uses_in(reports)
        self._listed = _listed_in(session) if is_opaque else []
        self.attempts: dict[Address, Attempt] = {}
        self._began = time.time_ns()

    def save(self, project: Project) -> None:
        """Tries to save each of the call's databases, and records the results in `attempts`.

        The caller is within `copies.in_use` until the call is open, and holds no lock.
        """
        saver = DatabaseSaver(project)
        logins = [(use.address, use.password) for use in self._uses] + self._listed
        for address in dict.fromkeys(address for address, _ in logins):
            if not self._session.settings.saves_databases:
                self.attempts[address] = Attempt(None, _SWITCHED_OFF)
                continue
            if doubt := self._doubt_about(address, project):
                self.attempts[address] = Attempt(None, doubt)
                continue
            attempt = saver.save(address, _passwords_in(logins, address), is_before_call=True)
            self.attempts[address] = attempt
            if attempt.version:
                with suppress(Busy, OSError):
                    hand_out(identity_of(address, attempt.version), attempt.version)

    def _doubt_about(self, address: Address, project: Project) -> str:
        """Returns why the call may write to another database than this one, or empty text."""
        named = [each for use in self._uses if use.address == address for each in use.premises]
        try:
            for premises in dict.fromkeys(named):
                servers.confirm(premises, address, project.root)
        except Unreachable as error:
            return str(error)
        return ""

    def follow(self, call: OpenCall) -> None:
        """Begins to follow each database that was saved for the call, until that has ended.

        Two spellings of one database count once.
        """
        written = {use.address for use in self._uses}
        goes_on = call.watch.background or call.watch.detaches
        all_followed: dict[tuple[str, ...], FollowedDatabase] = {}
        for address, (version, *_) in self.attempts.items():
            if version:
                now = time.time_ns()
                followed = FollowedDatabase(
                    call.task, call.name, call.key, address, version, now, address in written
                )
                all_followed.setdefault(followed.identity, followed._replace(goes_on=goes_on))
        for followed in all_followed.values():
            begin(followed, self._began)

    def fail(self, fault: str) -> None:
        """Notes that the call could not be recorded, so that nobody would find its dumps."""
        self.attempts = {use.address: Attempt(None, fault) for use in self._uses}

    def acts_left(self, acts: Iterable[Act]) -> tuple[Act, ...]:
        """Returns the call's outward acts that no undo takes back.

        A write to a saved database is left out, and one to a database that is not saved gets the reason.
        """
        root = self._session.root
        explained = {
            (kind, program, storable(target, root))
            for use in self._uses
            for kind, program, target in use.acts
        }
        left = [act for act in acts if act[:3] not in explained]
        for use in self._uses:
            version, reason, _ = self.attempts[use.address]
            if version is None:
                left.append(Act("database", use.program, use.address.label, storable(reason, root)))
        return tuple(dict.fromkeys(left))

    def notices(self) -> list[str]:
        """Returns a line for each database of the setting `databases` that could not be saved, unless the
        user has been told already.
        """
        return [
            f"Not saved, so an undo cannot bring it back: the database {address.label}, since {reason}."
            for address, (_, reason, is_news) in self.attempts.items()
            if is_news and address in dict(self._listed)
        ]


def save_again(tasks: Iterable[Task], end: ReportedEnd | None = None, call: ToolCall | None = None) -> None:
    """Saves again each database that the tasks follow, and records what has changed.

    With an `end`, only those of that call are saved.

    `call` is the tool call that has ended, whose command may have a password. The caller holds no lock of the
    project.
    """
    all_followed = [
        followed for followed in still_followed_by(tasks) if end is None or followed.call == end.call
    ]
    if not all_followed:
        return
    task = all_followed[0].task
    saver = DatabaseSaver(task.project)
    logins = _logins_in(call, task.session) if call else []
    for identity, followed in {followed.identity: followed for followed in all_followed}.items():
        # The record stays as it is, and the next event tries again.
        with suppress(Busy, OSError), copies.in_use():
            passwords = _passwords_in(logins, followed.address)
            version = saver.save(followed.address, passwords, is_before_call=False).version
            if version and identity_of(followed.address, version) != identity:
                version = None  # Another server listens there now.
            hand_out(identity, version, end)


def _logins_in(call: ToolCall, session: Session) -> list[tuple[Address, str]]:
    """Returns the address and the password of each database that a call writes to.

    No record has a password, so the command is analysed again.
    """
    return [(use.address, use.password) for use in _uses_in(reports_for(session, call))]


def _uses_in(reports: list[Report]) -> list[DatabaseUse]:
    return [use for report in reports for use in report.databases]


def _passwords_in(logins: list[tuple[Address, str]], address: Address) -> list[str]:
    """Returns the passwords that the logins have for one address."""
    return [password for each, password in logins if each == address]


def _listed_in(session: Session) -> list[tuple[Address, str]]:
    """Returns the address and the password of each database that the setting `databases` lists."""
    if not session.settings.databases:
        return []
    return listed_databases(session.settings.databases, session.root)
