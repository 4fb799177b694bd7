"""Carries out a plan: saves all that it will overwrite, enters that in the log, and only then writes."""

from __future__ import annotations

import os
import time
from contextlib import ExitStack, nullcontext

from grammar.errors import RingfenceError
from tracker.base.events import Session
from tracker.base.files import (
    ABSENT,
    FILE,
    FOLDER,
    NO_STAMP,
    Blockers,
    FileState,
    is_recent,
    is_untouched,
    look,
)
from tracker.base.locks import locked
from tracker.base.modes import put_back, unlock
from tracker.base.paths import ancestors, nearest_folder, shown
from tracker.base.removals import remove_file, remove_folder, rename
from tracker.base.system import is_real_folder
from tracker.checkpoints.capture.task_entries import LOCK_SECONDS, close_tasks_on
from tracker.checkpoints.capture.timeline import Timeline, timeline_of
from tracker.checkpoints.history.contents import is_in_git_folder
from tracker.checkpoints.restore import git_steps
from tracker.checkpoints.restore.databases.writes import restore_databases, save_databases
from tracker.checkpoints.restore.file_times import set_times
from tracker.checkpoints.restore.plans import FileStep, Move, Plan, in_use, without_stuck_renames
from tracker.checkpoints.restore.respellings import as_a_scan_sees, respell
from tracker.checkpoints.restore.safeguards import save_first
from tracker.checkpoints.store import copies, log
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.database_changes import DatabaseChange
from tracker.checkpoints.store.drafts import (
    OpenFiles,
    clear_draft,
    put,
    remove_companions,
    remove_empty_parents,
)
from tracker.checkpoints.store.leftovers import note_writing, note_written
from tracker.checkpoints.store.likeness import is_still
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.marks import marks_for
from tracker.checkpoints.store.restore_news import leave_news
from tracker.checkpoints.store.restored import note_restored
from tracker.checkpoints.store.saver import Saver


def carry_out(plan: Plan, partial: bool = False, *, known_to: Session | None = None) -> LogEntry | None:
    """Does what the plan says, and returns its new log entry, or None if there was nothing to do.

    A plan with obstacles is refused, unless `partial` says to leave those out. Databases go first: one may
    refuse at the last moment, and the files have to stay with it. Each session is told what was put back, but
    for the one that it is `known_to`.
    """
    if plan.obstacles and not partial:
        more = f" (and {len(plan.obstacles) - 1} more)" if len(plan.obstacles) > 1 else ""
        raise RingfenceError(f"Nothing was changed. {plan.obstacles[0]}{more}.")
    if plan.is_empty:
        return None
    if plan.waits_for_a_program:
        # The task does not count as undone yet, so that `back` comes to it again.
        title = plan.title.replace("Undo task", "Undo part of task", 1)
        plan = plan._replace(reverts=(), reverts_in_part=(*plan.reverts, *plan.reverts_in_part), title=title)
    # No scan may see the files half way, or it would take that for the work of a call that is open.
    with locked(plan.project.path()), timeline_of(plan.project, LOCK_SECONDS) as timeline:
        try:
            respelled = _to_be_respelled(plan, timeline)
            # No dump may be collected before the entry names it.
            with copies.in_use() if plan.databases else nullcontext():
                databases = save_databases(plan, partial=partial)
                entry, changes, moved_in = _prepare(plan, timeline, respelled, databases)
        except OSError as error:
            raise RingfenceError(f"Nothing was changed, since the log cannot be written: {error}") from error
        entry = restore_databases(plan, entry, partial=partial)
        try:
            _announce(plan, entry, known_to)
            for move in plan.moves:
                _move(move)
            _apply_steps(plan.steps, changes, moved_in)
            set_times(plan.changes, plan.project.root)
            respell(plan.respellings)
            git_steps.apply(plan.repositories)
            entry = entry._replace(state=log.DONE, time=time.time())
            log.write_entry(plan.project, entry)
            written = {path: _as_written(path, change) for path, change in changes.items()}
            timeline.step_over(as_a_scan_sees(written, plan.respellings, respelled))
        except (OSError, RingfenceError) as error:
            back = f"`{entry.undo_command}` puts back what it had changed"
            why = _described(error, plan.project.root)
            raise RingfenceError(
                f"The {plan.kind} stopped part way: {why}. Nothing is lost: {back}."
            ) from error
        note_written(plan.project)
    return entry


def _described(error: Exception, root: str) -> str:
    """Returns an error's text for a message. An OSError's file is named relative to `root`."""
    if isinstance(error, OSError) and isinstance(error.filename, str) and error.strerror:
        return f"{shown(error.filename, root)}: {error.strerror.rstrip('.')}"
    return str(error)


def _to_be_respelled(plan: Plan, timeline: Timeline) -> dict[str, FileState]:
    """Returns what is at each path that gets another spelling, and in each such folder."""
    if not plan.respellings:
        return {}
    paths = {respelling.path for respelling in plan.respellings}
    timeline.scan_project()
    states = timeline.states_within(paths)
    with Saver() as saver:
        return states | {path: saver.save(path) for path in paths - states.keys()}


def _prepare(
    plan: Plan, timeline: Timeline, respelled: dict[str, FileState], databases: tuple[DatabaseChange, ...]
) -> tuple[LogEntry, dict[str, FileChange], set[str]]:
    """Checks a plan once more, saves all that it will overwrite, and logs it as an entry that is not
    finished.

    It changes none of the user's files, and closes the open tasks that it concerns. It returns the entry, the
    change that each step makes, and the files that are to be moved into the store whole.
    """
    project = plan.project
    started = time.time()
    _check_still_possible(plan)
    saved = save_first(plan)
    blockers = Blockers()
    changes = {}
    for step in plan.steps:
        within = nearest_folder(blockers.of(step.path) or step.path)
        changes[step.path] = FileChange(saved.states[step.path], step.wanted.unstamped(), within)
    repositories, files = git_steps.prepare(plan.repositories, changes)
    for move in plan.moves:
        within = nearest_folder(move.target)
        files[move.source] = FileChange(look(move.source), ABSENT, within, moved_to=move.target)
    files = as_a_scan_sees(files, plan.respellings, respelled)
    close_tasks_on(
        project,
        timeline,
        {*changes, *respelled, *repositories},
        [database.identity for database in databases],
    )
    number = log.new_id(project)
    entry = LogEntry(
        number, plan.kind, log.INTERRUPTED, started, time.time(), project.root, plan.title, files
    )
    entry = entry._replace(
        commit=plan.commit,
        repositories=repositories,
        databases=databases,
        reverts=plan.reverts,
        reverts_in_part=plan.reverts_in_part,
    )
    note_writing(project, number)
    log.write_entry(project, entry)
    return entry, changes, saved.moved_in


def _check_still_possible(plan: Plan) -> None:
    """Raises an error if a file has come into use, or a merged version has expired, since the plan was
    made.
    """
    # A program may have been started, or may have opened a file, while the question was open.
    for path, fault in in_use(plan.steps).items():
        raise RingfenceError(f"Nothing was changed. {shown(path, plan.project.root)}: {fault}.")
    for obstacle in without_stuck_renames(plan._replace(obstacles=[])).obstacles:
        raise RingfenceError(f"Nothing was changed. {obstacle}.")
    for step in plan.steps:
        # A version that only a merge has made is kept for minutes, and the user may have taken longer.
        if step.wanted.copy and not step.wanted.stamp and not copies.has(step.wanted.copy):
            raise RingfenceError("Nothing was changed, since the plan has waited too long. Run this again.")


def _announce(plan: Plan, entry: LogEntry, known_to: Session | None) -> None:
    """Tells task commits and the agents' sessions what goes back."""
    files = entry.changes
    note_restored(plan.project, files)
    named = [path for path, change in files.items() if FOLDER not in (change.before.kind, change.after.kind)]
    named = sorted(named or files, key=is_in_git_folder)
    labels = [change.address.label for change in entry.databases]
    leave_news(entry.root, named, moved_git=bool(plan.repositories), databases=labels, known_to=known_to)


def _as_written(path: str, change: FileChange) -> FileChange:
    """Returns the change with the stamp of the file that was just written, so that the next scan need not
    read it.

    A stamp from this very tick proves nothing, and is left out.
    """
    stamp = look(path).stamp if change.after.kind == FILE else NO_STAMP
    if any(is_recent(moment, time.time_ns()) for moment in stamp.times):
        return change
    return change._replace(after=change.after._replace(stamp=stamp))


def _move(move: Move) -> None:
    """Renames a file or folder, never over another, and removes the folders that this leaves empty."""
    _check_way(move.source)
    _check_way(move.target)
    if os.path.lexists(move.target):
        raise RingfenceError(f"{move.target} has just been made")
    os.makedirs(os.path.dirname(move.target), exist_ok=True)
    rename(move.source, move.target)
    remove_empty_parents(move.source, move.within)


def _apply_steps(steps: list[FileStep], changes: dict[str, FileChange], moved_in: set[str]) -> None:
    """Makes the steps' changes on the disk, with the folders on their way unlocked meanwhile.

    `changes` has what was saved of each path. The files that are `moved_in` first go into the store.
    """
    folders = {above for path in changes for above in (path, *ancestors(path))}
    blockers = Blockers()
    with ExitStack() as undoing:
        for folder in sorted(folders):
            mode = unlock(folder, 0o700) if blockers.look(folder).kind == FOLDER else None
            if mode is not None and folder not in changes:
                undoing.callback(put_back, folder, mode)
        for path in moved_in:
            _check_way(path)
            if not is_untouched(changes[path].before, look(path)):
                raise RingfenceError(f"{path} has just changed")
            copies.move_in(path, changes[path].before.copy)
        _write(sorted(steps), changes, moved_in)


def _write(steps: list[FileStep], changes: dict[str, FileChange], moved_in: set[str]) -> None:
    """Does the sorted steps in three passes: removes what has to go, writes what is wanted, and finishes
    folders.

    The last pass sets the folders' modes, and removes those that are left empty. `changes` has what was saved
    of each path, and the files that are `moved_in` are gone already.
    """
    folders = {step.path for step in steps if step.wanted.kind == FOLDER}
    for step in reversed(steps):
        saved = ABSENT if step.path in moved_in else changes[step.path].before
        swaps_file_and_folder = (saved.kind == FOLDER) != (step.path in folders)
        if saved != ABSENT and (step.wanted == ABSENT or swaps_file_and_folder):
            _remove(step.path, saved)
    open_files = OpenFiles()
    # A file that is written in place changes under its other names too, so those that leave it go first.
    for step in sorted(
        steps, key=lambda step: step.now.kind == FILE and step.now.stamp.inode == step.wanted.stamp.inode
    ):
        if step.wanted != ABSENT:
            _make(step, changes[step.path].before, open_files)
    for step in reversed(steps):
        if step.path in folders:
            _finish_folder(step.path, step.wanted)
        elif step.wanted == ABSENT:
            remove_empty_parents(step.path, step.within, folders)


def _remove(path: str, saved: FileState) -> None:
    """Removes a file, provided that it is still as it was `saved`, or a folder that has no files left
    in it.
    """
    _check_way(path)
    if saved.kind != FOLDER:
        _check_saved(path, saved)
        remove_companions(path)
        remove_file(path)
        return
    _remove_folders(path)


def _remove_folders(folder: str) -> None:
    """Removes a folder and the folders in it.

    It fails if any of them has a file, other than a draft of ours.
    """
    unlock(folder, 0o700)
    clear_draft(folder)
    with os.scandir(folder) as entries:
        inner = [entry.path for entry in entries if is_real_folder(entry)]
    for subfolder in inner:
        _remove_folders(subfolder)
    remove_folder(folder)


def _make(step: FileStep, saved: FileState, open_files: OpenFiles) -> None:
    """Puts the step's wanted file, link or folder at its path.

    A file that has changed since it was `saved` is an error.
    """
    _check_way(step.path)
    if step.wanted.kind == FOLDER:
        # A private folder is private before its files arrive.
        os.makedirs(step.path, step.wanted.mode | 0o700, exist_ok=True)
        return
    os.makedirs(os.path.dirname(step.path), exist_ok=True)
    if look(step.path) != ABSENT and not is_still(step.path, saved):
        # It may have been restored under another of its names.
        _check_saved(step.path, step.wanted)
        return
    put(step.path, step.wanted, open_files)


def _finish_folder(folder: str, wanted: FileState) -> None:
    """Gives a restored folder its owner, attributes and mode, once its files are in it."""
    if Blockers().look(folder).kind != FOLDER:
        raise RingfenceError(f"{folder} has just become a link or a file")
    marks_for(folder, wanted).give_to(folder)
    os.chmod(folder, wanted.mode)


def _check_way(path: str) -> None:
    """Raises an error if a link or a file stands where a folder above the path should be."""
    if blocker := Blockers().of(path):
        raise RingfenceError(f"{blocker} has just become a link or a file")


def _check_saved(path: str, saved: FileState) -> None:
    """Raises an error unless the path still has that version, so that nothing unsaved is overwritten."""
    if not is_still(path, saved):
        raise RingfenceError(f"{path} has just changed")
