"""Works out what taking a server's database back would do, and whether it can be done."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tracker.checkpoints.history.table_changes import table_changes
from tracker.checkpoints.restore.data_undos import way_back
from tracker.checkpoints.restore.databases.access import open_for_undo, with_advice
from tracker.checkpoints.restore.databases.kept import kept_database
from tracker.checkpoints.restore.databases.reverted import is_reverted
from tracker.checkpoints.restore.remainders import Remainder
from tracker.checkpoints.restore.servers import DataFolder, data_folders
from tracker.checkpoints.store import copies, log
from tracker.checkpoints.store.authors import AGENT
from tracker.checkpoints.store.database_changes import LOST, DatabaseChange, is_same, net_of
from tracker.checkpoints.store.databases.protocol import Database, Unreachable, Version
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project
from tracker.gate.messages import first_few

OBSTACLE_START = "the database "

_MAX_TABLES = 5
_DUMP_IS_GONE = "its dump is missing from the store: it has given way to newer ones, or is damaged"


class DatabaseUndo(NamedTuple):
    """This is the way from a database's version `now` back to what it was before the `change`."""

    change: DatabaseChange
    database: Database
    now: Version
    # Whether it is no longer as the change left it, or that cannot be told.
    has_changed_since: bool

    @property
    def label(self) -> str:
        return self.change.address.label

    @property
    def wanted(self) -> Version:
        """Returns the version that the undo restores."""
        return self.change.before

    def warnings(self) -> list[str]:
        """Returns a sentence for each way in which other work than the entry's may go."""
        change = self.change
        name = f"the database {self.label}"
        found = []
        if change.after is None:
            found.append(f"It is not known how the task left {name}. Whatever was written since goes too.")
        elif self.has_changed_since:
            later = _summary(change.after, self.now)
            found.append(f"The database {self.label} has changed since. That goes too: {later}.")
        if change.author != AGENT:
            found.append(f"Of unknown author, and taken back too: what was written to {name}.")
        if change.has_others_changes:
            found.append(f"Someone else changed {name} between two of the steps. What they wrote goes too.")
        if change.has_rival:
            found.append(f"Another session wrote to {name} at the same time. What it wrote goes too.")
        if change.is_open_ended:
            found.append(f"Others had time to write to {name} while the call was open. That would go too.")
        return found


class DatabasePlan(NamedTuple):
    """This is what an undo would do to databases: the `undos`, and as `obstacles` why any cannot go back."""

    undos: tuple[DatabaseUndo, ...] = ()
    obstacles: tuple[str, ...] = ()
    # The data folders whose running servers have those databases, so that their files are left alone.
    homes: tuple[DataFolder, ...] = ()
    # The later tasks, undone already but for a database, whose database goes back along with this one.
    caught_up: tuple[int, ...] = ()
    # The changes that stay, wholly or in part, since they are not known to be the agent's.
    in_doubt: tuple[DatabaseChange, ...] = ()
    # The changes that the undo of an earlier step has already taken away.
    reverted: tuple[DatabaseChange, ...] = ()

    def hints(self) -> list[str]:
        """Returns a sentence for each database in which there is nothing left to undo."""
        return [
            f"An earlier undo has already taken back what this did to the database {change.address.label}."
            for change in self.reverted
        ]

    def remainders(self, command: str, *, is_agreed: bool) -> list[Remainder]:
        """Returns a line for "Not undone" for each change of unknown author that `command` leaves.

        `is_agreed` is false if the user has said no to the databases, so that none goes back even in part.
        """
        going_back = {undo.change.identity for undo in self.undos if is_agreed}
        return [
            kept_database(change, command, is_partly_undone=change.identity in going_back)
            for change in self.in_doubt
        ]


def plan_databases(
    project: Project, entry: LogEntry, left_behind: Sequence[LogEntry] = (), *, takes_unknown: bool = False
) -> DatabasePlan:
    """Plans the way back for the entry's databases.

    `left_behind` has later tasks, newest first, with the databases that their undos did not take back.
    """
    later, caught_up = _still_as_left(project, left_behind, takes_unknown=takes_unknown)
    reverted = tuple(change for change in entry.databases if is_reverted(project, entry, change))
    changes = [change for change in entry.databases if change not in reverted]
    in_doubt = []
    if not takes_unknown:
        in_doubt = [change for change in changes if change.author != AGENT]
        changes = [part for change in changes if (part := change.own_part)]
    undos, obstacles, homes = [], [], []
    for change in net_of(_on_latest_servers([*changes, *later])):
        own_folders = _data_folders_of(entry, change)
        try:
            undo = _undo_of(project, change, [entry, *left_behind])
        except Unreachable as error:
            # With its server stopped, the data folder goes back as files, and the database with it.
            if not any(not way_back(project, entry, data).obstacle for data in own_folders):
                obstacles.append(obstacle_of(change, error))
            continue
        homes += [data for data in own_folders if data.is_running()]
        if undo:
            undos.append(undo)
    return DatabasePlan(tuple(undos), tuple(obstacles), tuple(homes), caught_up, tuple(in_doubt), reverted)


def obstacle_of(change: DatabaseChange, error: Unreachable) -> str:
    """Returns the line of a plan that says why the change's database cannot go back."""
    return f"{OBSTACLE_START}{change.address.label}: {with_advice(str(error), change.address)}"


def save_now(database: Database, last: Version | None) -> Version:
    """Saves a database, however long that takes, and returns its version.

    `last` is used again if it still holds and has its dump.
    """
    is_usable = last is not None and (not last.copy or copies.has(last.copy))
    try:
        return database.save(math.inf, last if is_usable else None)
    except OSError as error:
        raise Unreachable(f"it could not be saved first: {error}") from error


def holds(database: Database, now: Version, version: Version | None) -> bool:
    """Tells whether the database, which was just saved as `now`, has the content of that version."""
    if version is None:
        return False
    if is_same(now, version):
        return True
    # Two dumps of the same content may differ, as in the order of the rows.
    may_hold = now.copy and version.copy and not table_changes(now, version)
    return bool(may_hold) and database.is_still(version)


def _undo_of(project: Project, change: DatabaseChange, entries: Iterable[LogEntry]) -> DatabaseUndo | None:
    """Returns the way back for a change, or None if the database is as it was before it.

    It raises Unreachable if there is no way.

    The env files that the `entries` have saved may have its password.
    """
    database = open_for_undo(change.address, project.root, entries)
    now = save_now(database, change.after)
    if holds(database, now, change.before):
        return None
    if change.before.copy and not copies.is_sound(change.before.copy):
        raise Unreachable(_DUMP_IS_GONE)
    if now.server != change.before.server:
        if _has_moved_to(now.server, project, change):
            change = change._replace(before=change.before._replace(server=now.server))
        else:
            database.require_its_server(change.before)
    return DatabaseUndo(change, database, now, has_changed_since=not holds(database, now, change.after))


def _has_moved_to(server: str, project: Project, change: DatabaseChange) -> bool:
    """Tells whether an earlier undo has restored a dump of the change's database to that other server."""
    saved, restored = set(), set()
    for entry in log.entries(project):
        for each in entry.databases:
            if each.identity == change.identity:
                saved.add(each.before.copy)
            elif entry.kind == log.UNDO and each.before.server == server and each.after:
                restored.add(each.after.copy)
    return any(copy not in ("", LOST) for copy in saved & restored)


def _still_as_left(
    project: Project, tasks: Sequence[LogEntry], *, takes_unknown: bool
) -> tuple[list[DatabaseChange], tuple[int, ...]]:
    """Returns those tasks' changes, oldest first, to the databases that nobody has written to since.

    A user who has kept a database and gone on working in it is not asked about it again. The tasks' numbers
    come second.
    """
    changes = [
        change
        for task in reversed(tasks)
        for change in task.databases
        if not is_reverted(project, task, change)
    ]
    untouched = set()
    for change in net_of(changes):
        if change.author != AGENT and not takes_unknown:
            continue
        try:
            undo = _undo_of(project, change, tasks)
        except Unreachable:
            continue
        if undo and not undo.has_changed_since and not change.has_others_changes:
            untouched.add(change.identity)
    numbers = (task.id for task in tasks if any(each.identity in untouched for each in task.databases))
    return [change for change in changes if change.identity in untouched], tuple(numbers)


def _on_latest_servers(changes: Sequence[DatabaseChange]) -> list[DatabaseChange]:
    """Returns the changes, each with its earlier version assigned to the server that its address had last.

    A task may make its server anew. What the old one had then goes into the new one, and into no other.
    """
    latest = {change.address: (change.after or change.before).server for change in changes}
    return [each._replace(before=each.before._replace(server=latest[each.address])) for each in changes]


def _is_same_database(one: DatabaseChange, other: DatabaseChange) -> bool:
    """Tells whether two changes are of one database, by its identity or its address."""
    return one.identity == other.identity or one.address == other.address


def _data_folders_of(entry: LogEntry, change: DatabaseChange) -> list[DataFolder]:
    """Returns the data folders of the database's server that the entry's steps changed.

    A write to a database changes its server's log, so the step that made it shows where the data is.
    """
    steps = [step for step in entry.steps if any(_is_same_database(change, each) for each in step.databases)]
    found = data_folders({path for step in steps for path in step.changes})
    return [data for data in found if data.facts.engine == change.address.engine]


def _summary(earlier: Version, later: Version) -> str:
    """Returns a phrase for how a database differs between two versions, with the first few tables."""
    if not (earlier.copy and later.copy):
        return "it was made anew" if later.copy else "it was dropped"
    tables = [f"{each.name} {each.action} ({each.details})" for each in table_changes(earlier, later)]
    return first_few(tables, _MAX_TABLES) or "other values or definitions, in the same tables"
