"""Tells which databases a project names, and whether each can be saved. It dumps nothing."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from guard.databases.listed import listed_databases
from guard.databases.projects import databases_of
from guard.databases.uses import Address
from guard.settings import Settings, load_settings
from tracker.checkpoints.capture.database_saves import why_given_up
from tracker.checkpoints.store.databases import servers
from tracker.checkpoints.store.databases.clients import OutOfTime
from tracker.checkpoints.store.databases.protocol import Unreachable
from tracker.checkpoints.store.project import Project

# This is for all of them, since they are asked at once.
_CHECKING_SECONDS = 5.0


class DatabaseCheck(NamedTuple):
    """A check says whether one database can be saved."""

    address: Address
    # Why it cannot be saved, in words that follow "since". It is empty if it can.
    reason: str

    def document(self) -> dict[str, Any]:
        """Returns the check as `status --json` prints it."""
        return {
            "label": self.address.label,
            "engine": self.address.engine,
            "name": self.address.name,
            "can_be_saved": not self.reason,
            "reason": self.reason or None,
        }

    def line(self) -> str:
        """Returns the check as a line for a person."""
        outcome = f"cannot be saved, since {self.reason}" if self.reason else "can be saved"
        return f"{self.address.label}: {outcome}"


def check_databases(project: Project) -> list[DatabaseCheck]:
    """Returns a check of each database that the project or the setting `databases` names.

    It logs in to the local ones, all at once.
    """
    settings = load_settings(project.root)
    named = [*listed_databases(settings.databases, project.root), *databases_of(project.root)]
    addresses = list(dict.fromkeys(address for address, _ in named))
    reason = _why_off(settings)
    if reason or not addresses:
        return [DatabaseCheck(address, reason) for address in addresses]
    passwords = [servers.passwords_for(address, project.root) for address in addresses]
    deadline = time.monotonic() + _CHECKING_SECONDS

    def check(address: Address, candidates: list[str]) -> DatabaseCheck:
        try:
            servers.check_database(address, candidates, project.root, deadline)
        except OutOfTime:
            return DatabaseCheck(address, "its server does not answer")
        except (Unreachable, OSError) as error:
            return DatabaseCheck(address, str(error))
        return DatabaseCheck(address, why_given_up(project, address))

    with ThreadPoolExecutor() as pool:
        return list(pool.map(check, addresses, passwords))


def _why_off(settings: Settings) -> str:
    """Returns why the settings keep any database from being saved, or empty text if they do not."""
    if "checkpoints" not in settings.features:
        return "checkpoints are off in the settings"
    return "" if settings.saves_databases else "the setting databases is false"
