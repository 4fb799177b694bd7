"""A plan is what an undo, a restore or a rollback would do, worked out before anything is touched."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from tracker.base.database_files import companions_of, database_of, logs_of
from tracker.base.files import ABSENT, FILE, FOLDER, LINK, SPECIAL, UNKNOWN, Blockers, FileState, look
from tracker.base.modes import despite_modes, is_users, names_in
from tracker.base.paths import ancestors, is_within, nearest_folder, shown
from tracker.checkpoints.history.points import Point
from tracker.checkpoints.restore.databases.undos import DatabaseUndo
from tracker.checkpoints.restore.remainders import Remainder
from tracker.checkpoints.restore.respellings import Respelling
from tracker.checkpoints.restore.servers import data_folders
from tracker.checkpoints.store.blobs import with_copies
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.copies import is_sound
from tracker.checkpoints.store.drafts import DRAFT, HAS_DATABASE_OPEN, OpenFiles
from tracker.checkpoints.store.files_in_use import IS_IN_USE, in_use_among, in_use_within, is_held_folder
from tracker.checkpoints.store.likeness import is_saved_database, is_still
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.reading import is_database
from tracker.checkpoints.store.repository_changes import Repositories
from tracker.gate.messages import first_few

_READ_AND_ENTER = 0o500


class InUseObstacle(str):
    """This is the text of an obstacle that goes away when a program stops, or closes a file."""


class FileStep(NamedTuple):
    """A file step takes one path from its state `now` to the `wanted` one.

    Folders that a removal leaves empty go too, up to `within`.
    """

    path: str
    now: FileState
    wanted: FileState
    within: str

    @property
    def verb(self) -> str:
        if self.wanted == ABSENT:
            return "remove"
        return "recreate" if self.now == ABSENT else "restore"

    def starts_from(self, state: FileState) -> bool:
        """Tells whether what the step finds at its path is still that version."""
        return state == ABSENT if self.now == ABSENT else is_still(self.path, state)


class Move(NamedTuple):
    """A move renames a folder or a file whole. Folders that this leaves empty go too, up to `within`."""

    source: str
    target: str
    within: str


class Plan(NamedTuple):
    """A plan is all that an undo, a restore or a rollback would do, and what it could not.

    `carry_out` does it.
    """

    project: Project
    # The kind of the log entry that it makes, such as `log.UNDO`.
    kind: str
    title: str
    steps: list[FileStep]
    # Which files and databases cannot be put back, and why. A database that fails later is added then.
    obstacles: list[str]
    warnings: list[str]
    # The task whose result this goes back to, and those whose work goes, oldest first.
    target: LogEntry | None = None
    taken_back: tuple[LogEntry, ...] = ()
    # The commit that a rollback goes to.
    commit: str | None = None
    # The paths that need a yes of their own: what is only likely the agent's, and where later work goes.
    likely: frozenset[str] = frozenset()
    conflicts: frozenset[str] = frozenset()
    # The agent's own large files for which the store has no room. They may go with no copy.
    expendable: frozenset[str] = frozenset()
    # What is done besides the steps: folders are moved back, and `--git` changes repositories.
    moves: tuple[Move, ...] = ()
    repositories: Repositories = {}  # noqa: RUF012
    # The names that get back their letter case or Unicode form, once the steps are done.
    respellings: tuple[Respelling, ...] = ()
    # The databases that go back. They need a yes of their own.
    databases: tuple[DatabaseUndo, ...] = ()
    # Options that would do more.
    hints: tuple[str, ...] = ()
    # The entries that it takes back whole, and those of which it takes a part.
    reverts: tuple[int, ...] = ()
    reverts_in_part: tuple[int, ...] = ()
    # The entry or step that an undo takes back.
    point: Point | None = None
    # What the user has to know before they read the plan, such as that it passes over a later task.
    preface: tuple[str, ...] = ()
    # What stays as the task left it, apart from the obstacles.
    not_undone: tuple[Remainder, ...] = ()
    # Makes an undo's plan again, with other choices for `likely`, `conflicts` or `databases`.
    replan: Callable[..., Plan] | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.steps or self.moves or self.respellings or self.repositories or self.databases)

    @property
    def waits_for_a_program(self) -> bool:
        """Tells whether it has an obstacle that goes away when a program stops, so that the rest can
        follow.
        """
        return any(isinstance(obstacle, InUseObstacle) for obstacle in self.obstacles)

    @property
    def changes(self) -> dict[str, FileChange]:
        return {step.path: FileChange(step.now, step.wanted, step.within) for step in self.steps}


def steps_to(
    wanted: dict[str, FileState], withins: dict[str, str], root: str, ended: float = 0
) -> tuple[list[FileStep], list[str]]:
    """Returns the steps that put each path in its wanted state, and an obstacle for each that cannot be.

    `withins` has, for each path, the nearest folder above it that has to stay. `ended` is the time at which
    the work that is undone ended.
    """
    blockers = Blockers()
    steps, faults = _possible_steps(wanted, withins, root, blockers)
    busy = _drop_steps_in_use(steps)
    later_faults = _drop_clashing_steps(steps, root)
    later_faults |= _drop_unreachable_steps(steps, root, blockers, ended)
    steps |= _emptied_folders(steps)

    obstacles = {path: f"{shown(path, root)}: {fault}" for path, fault in faults.items()}
    obstacles |= {path: InUseObstacle(f"{shown(path, root)}: {fault}") for path, fault in busy.items()}
    obstacles |= {path: f"{shown(path, root)}: {fault}" for path, fault in later_faults.items()}
    return list(steps.values()), [obstacles[path] for path in sorted(obstacles)]


def _possible_steps(
    wanted: dict[str, FileState], withins: dict[str, str], root: str, blockers: Blockers
) -> tuple[dict[str, FileStep], dict[str, str]]:
    """Returns a step for each path that is not in its wanted state, judging each path by itself.

    The second result has the fault of each path that can have no step, such as a missing copy.
    """
    steps, faults = {}, {}
    folders = {path for path, state in wanted.items() if state.kind == FOLDER}
    needed = {above for folder in folders for above in ancestors(folder)}
    for path, state in sorted(with_copies(wanted).items()):
        now = blockers.look(path)
        if state == ABSENT and now.kind == FOLDER and path in needed:
            # It was deleted and made again, which the log tells only by what is in it.
            continue
        if state != UNKNOWN and (now == state or (now != ABSENT and is_still(path, state))):
            continue
        if fault := fault_in(state, now):
            faults[path] = fault
        else:
            steps[path] = FileStep(path, now, state, _nearest_kept(path, withins.get(path, root), folders))
    return steps, faults


def _drop_steps_in_use(steps: dict[str, FileStep]) -> dict[str, str]:
    """Removes from `steps` those whose files a program is using, and returns the fault of each by its path.

    For each database that does come back, it adds the steps that remove the stale logs beside it.
    """
    faults = in_use(steps.values())
    for path in faults:
        del steps[path]
    companions = _stale_companions(steps)
    open_files = OpenFiles()
    for path in {database_of(companion) for companion in companions if companion in open_files}:
        del steps[path]
        faults[path] = HAS_DATABASE_OPEN
    steps |= {path: step for path, step in companions.items() if database_of(path) in steps}
    return faults


def _drop_clashing_steps(steps: dict[str, FileStep], root: str) -> dict[str, str]:
    """Removes from `steps` those where a file and a folder would need one path, and returns their faults.

    A folder that was to go and has other files in it simply stays, with no fault.
    """
    faults = {}
    for path, step in sorted(steps.items(), reverse=True):
        if step.now.kind == FOLDER and step.wanted.kind != FOLDER and not _will_be_empty(path, steps):
            del steps[path]
            if step.wanted != ABSENT:
                faults[path] = "a folder with other files is in its place"
    # If the user made a file into a folder in mid-task, the entry has both that file and what was below it.
    files = {path for path, step in steps.items() if step.wanted.kind in (FILE, LINK)}
    for path in sorted(steps):
        if steps[path].wanted != ABSENT and (file := next(filter(files.__contains__, ancestors(path)), None)):
            del steps[path]
            faults[path] = f"{shown(file, root)} is to be restored too, and is no folder"
    return faults


def _drop_unreachable_steps(
    steps: dict[str, FileStep], root: str, blockers: Blockers, ended: float
) -> dict[str, str]:
    """Removes from `steps` those below a link, a file or a read-only folder, and returns their faults.

    A step stays if another one clears its way. `ended` is the time at which the work that is undone ended.
    """
    faults = {}
    for path in sorted(steps):
        blocker = blockers.of(path)
        if blocker and (blocker not in steps or steps[blocker].wanted.kind not in (FOLDER, ABSENT.kind)):
            del steps[path]
            kind = "a symbolic link" if look(blocker).kind == LINK else "no folder"
            faults[path] = f"{shown(blocker, root)} is now {kind}"
    for path in sorted(steps):
        folder = nearest_folder(blockers.of(path) or path)
        is_mode_only = steps[path].now.kind == steps[path].wanted.kind == FOLDER
        if not (is_mode_only or folder in steps or _may_write_in(folder, ended)):
            del steps[path]
            faults[path] = f"the folder {shown(folder, root)} is read-only"
    return faults


def in_use(steps: Collection[FileStep]) -> dict[str, str]:
    """Returns the paths that have to be left to a running program, each with the fault."""
    open_paths = in_use_among({step.path: step.wanted for step in steps})
    return dict.fromkeys(open_paths, IS_IN_USE) | _in_running_servers([step.path for step in steps])


def without_stuck_renames(plan: Plan) -> Plan:
    """Makes an obstacle of each move and each change of spelling that an open file stands in the way of."""
    stuck = in_use_within(
        [*(move.source for move in plan.moves), *(respelling.path for respelling in plan.respellings)]
    )
    obstacles = [
        InUseObstacle(f"{shown(path, plan.project.root)}: {IS_IN_USE}")
        for path in sorted(set(stuck.values()))
    ]
    return plan._replace(
        moves=tuple(move for move in plan.moves if move.source not in stuck),
        respellings=tuple(respelling for respelling in plan.respellings if respelling.path not in stuck),
        obstacles=plan.obstacles + [obstacle for obstacle in obstacles if obstacle not in plan.obstacles],
    )


def _in_running_servers(paths: Collection[str]) -> dict[str, str]:
    """Returns the paths that a running database server has as its data, each with that as the fault."""
    return {
        path: f"{data.server} is running, and has its data there"
        for data in data_folders(paths)
        if data.is_running()
        for path in paths
        if data.holds(path)
    }


def folders_above(paths: Iterable[str], states: dict[str, FileState]) -> list[str]:
    """Returns the folders among `states` that those paths need and the disk lacks.

    They are restored as well, so that a private one comes back private.
    """
    above = {folder for path in paths if states[path] != ABSENT for folder in ancestors(path)}
    return [
        folder for folder in above if states.get(folder, ABSENT).kind == FOLDER and look(folder) == ABSENT
    ]


def listing(paths: Iterable[str], root: str, limit: int = 5) -> str:
    """Returns the first few paths for a message, sorted and relative to `root`, and counts the rest."""
    return first_few(sorted(shown(path, root) for path in paths), limit)


def _nearest_kept(path: str, within: str, wanted_folders: set[str]) -> str:
    """Returns the nearest folder above the path that must stay even if it is emptied: `within`, or a wanted
    one.

    A folder that is wanted stays even if it needs no step of its own.
    """
    above = (folder for folder in ancestors(path) if folder == within or folder in wanted_folders)
    return max(within, next(above, within), key=len) if wanted_folders else within


def fault_in(wanted: FileState, now: FileState) -> str | None:
    """Returns why what is at a path `now` cannot be replaced by the `wanted` version, or None if it can."""
    if now == UNKNOWN or now.kind == SPECIAL:
        return "what is there now cannot be saved"
    if not wanted.is_saved:
        return "it is lost, since its content was not saved"
    if wanted.blob and not wanted.copy:
        return "git no longer has its content"
    if wanted.kind == FILE and not is_sound(wanted.copy):
        return "its copy is missing from the store: it has given way to newer ones, or is damaged"
    return None


def _stale_companions(steps: dict[str, FileStep]) -> dict[str, FileStep]:
    """Returns steps that remove the logs of an SQLite database that is gone and is to come back.

    Those logs would otherwise be applied to the restored file.
    """
    removals = {}
    for path, step in steps.items():
        has_logs = step.wanted.copy and any(map(os.path.lexists, logs_of(path)))
        if not has_logs or not is_saved_database(step.wanted.copy) or _is_live_database(step):
            continue
        for companion in companions_of(path):
            if companion not in steps and (now := look(companion)).kind == FILE:
                removals[companion] = FileStep(companion, now, ABSENT, os.path.dirname(path))
    return removals


def _is_live_database(step: FileStep) -> bool:
    """Tells whether the step's path is now an SQLite database that has a log beside it."""
    return step.now.has_companion and is_database(step.path)


def _emptied_folders(steps: dict[str, FileStep]) -> dict[str, FileStep]:
    """Returns a removal for each folder that the steps leave empty, if its mode differs from that of the one
    that stays.

    Other such folders go with no step. These need one, or undoing the undo would make a private folder
    public.
    """
    needed = {folder for path, step in steps.items() if step.wanted != ABSENT for folder in ancestors(path)}
    withins = {
        folder: step.within
        for step in steps.values()
        for folder in ancestors(step.path)
        if folder not in steps and folder not in needed
        if folder != step.within and is_within(folder, step.within)
    }
    return {
        folder: FileStep(folder, now, ABSENT, within)
        for folder, within in withins.items()
        if (now := look(folder)).kind == FOLDER and now.mode != look(within).mode
        if _will_be_empty(folder, steps) and _may_write_in(os.path.dirname(folder), float("inf"))
    }


def _may_write_in(folder: str, ended: float) -> bool:
    """Tells whether a plan may change what is in the folder, if need be by unlocking it for a moment.

    A folder that the user has made read-only after the time `ended` is meant to stay as it is.
    """
    if os.access(folder, os.W_OK):
        return True
    status = despite_modes(os.lstat, folder)
    is_meant = status.st_mode & _READ_AND_ENTER == _READ_AND_ENTER and status.st_ctime > ended
    return is_users(status) and not is_meant


def _will_be_empty(folder: str, steps: dict[str, FileStep]) -> bool:
    """Tells whether the steps remove every file in the folder, so that it can go.

    Folders with nothing else in them do not count, unless a program is using one.
    """
    if is_held_folder(folder):
        return False
    try:
        paths = [os.path.join(folder, name) for name in names_in(folder) if name != DRAFT]
    except OSError:
        return False
    databases = [path for path in paths if path in steps and _is_live_database(steps[path])]
    companions = {companion for path in databases for companion in companions_of(path)}

    def will_go(path: str) -> bool:
        if path in steps:
            return steps[path].wanted == ABSENT
        return look(path).kind == FOLDER and _will_be_empty(path, steps)

    return all(will_go(path) for path in paths if path not in companions)
