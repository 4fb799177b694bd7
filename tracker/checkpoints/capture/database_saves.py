"""Saves a server's database within a hook's time, and remembers what spares the next call that work."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from grammar.errors import RingfenceError
from guard.databases.uses import Address
from tracker.base.lock_files import Busy
from tracker.base.locks import locked
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.database_changes import LAST_VERSION, version_from_record, version_to_record
from tracker.checkpoints.store.databases import servers
from tracker.checkpoints.store.databases.protocol import TooLarge, Unreachable, Version
from tracker.checkpoints.store.project import Project

# This is for all of a call's databases. A hook has 25 seconds, and the scan needs some of them.
DUMPING_SECONDS = 10.0
# A dump that was too large for the time or the store is not tried again before a call for this long.
_RETRY_SECONDS = 1800
_CHECKING_SECONDS = 1.0
_TOO_LARGE = "it is too large or too busy to be dumped while a call waits"


class Attempt(NamedTuple):
    """An attempt has the version that was saved, or else the reason, in words that follow "since"."""

    version: Version | None
    reason: str = ""
    # Whether the attempt before it had not failed too.
    is_news: bool = False


def short_name_of(fields: tuple[object, ...]) -> str:
    """Returns a name for a file that is about an address, or about a database's identity."""
    return sha256(ascii(tuple(fields)).encode()).hexdigest()[:16]


def why_given_up(project: Project, address: Address) -> str:
    """Returns why no dump is tried before the next call, or empty text if one is."""
    return _why_given_up(project.read(_record_name(address)))


def _record_name(address: Address) -> str:
    """Returns the name of the project's file that has a database's last version, or why that could not be
    saved.
    """
    return f"{LAST_VERSION}{short_name_of(address)}.json"


def _why_given_up(known: dict[str, Any]) -> str:
    """Returns the reason in a database's record if a dump was lately given up as too large, or else empty
    text.
    """
    is_recent = 0 <= time.time() - known.get("timed_out", 0) < _RETRY_SECONDS
    return str(known.get("reason", _TOO_LARGE)) if is_recent else ""


class DatabaseSaver:
    """A saver serves one hook. Use it within `copies.in_use`, and without any lock of the project."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._deadline = time.monotonic() + DUMPING_SECONDS

    def save(self, address: Address, passwords: Iterable[str], *, is_before_call: bool) -> Attempt:
        """Tries to save a database, and remembers how that went.

        With `is_before_call`, one that was lately too large is not tried.
        """
        name = _record_name(address)
        try:
            # Of two calls that begin at once, the second can then use the first one's dump.
            with locked(self._project.path(name), max(self._seconds_left(), 0)):
                known = self._project.read(name)
                if is_before_call and (reason := _why_given_up(known)):
                    return Attempt(None, reason)
                attempt, record = self._attempt(address, passwords, known)
                if record != known:
                    self._project.write(name, record)
                return attempt
        except Busy:
            return Attempt(None, "another call was still saving it")
        except OSError as error:
            return Attempt(None, error.strerror or str(error))

    def _attempt(
        self, address: Address, passwords: Iterable[str], known: dict[str, Any]
    ) -> tuple[Attempt, dict[str, Any]]:
        """Tries to dump a database in the time that is left.

        Returns the attempt, and the record that is to replace the `known` one.
        """
        root, seconds = self._project.root, self._seconds_left()
        if seconds <= 0:
            return Attempt(None, "the call's other databases took all the time"), known
        try:
            candidates = [*filter(None, passwords), *servers.passwords_for(address, root)]
            database = servers.open_database(address, list(dict.fromkeys(candidates)), root)
            version = database.save(self._deadline, self._last_in(known))
        except (Unreachable, OSError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            is_too_large = isinstance(error, TooLarge | copies.NoRoom)
            if not is_too_large and self._seconds_left() < seconds / 20:
                is_too_large, reason = True, _TOO_LARGE
            record = known | {"reason": reason}
            # One that had only what another had left of the time may well be small.
            if is_too_large and seconds > DUMPING_SECONDS / 2:
                record["timed_out"] = time.time()
            return Attempt(None, reason, is_news="reason" not in known), record
        return Attempt(version), {"last": version_to_record(version, address)}

    def _last_in(self, known: dict[str, Any]) -> Version | None:
        """Returns the last version in a database's record, or None if it has none whose dump is still in the
        store and sound.
        """
        with suppress(KeyError, TypeError, ValueError, RingfenceError):
            last = version_from_record(known["last"])
            deadline = min(self._deadline, time.monotonic() + _CHECKING_SECONDS)
            if last.copy and copies.can_rely_on(last.copy, deadline):
                return last
        return None

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()
