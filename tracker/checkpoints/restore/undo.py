"""Plans the reverse of one entry of the log, of one of its steps, or of some of their files."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from grammar.errors import RingfenceError
from tracker.base import events
from tracker.base.events import Session
from tracker.base.files import ABSENT
from tracker.base.paths import is_covered, is_within
from tracker.checkpoints.capture.task_entries import list_open_tasks
from tracker.checkpoints.history.points import Point, entry_at, is_of_session, latest_with_changes, selected
from tracker.checkpoints.history.projects import main_folder_of
from tracker.checkpoints.history.reversals import Choices
from tracker.checkpoints.history.timeline import why_unchanged
from tracker.checkpoints.restore.databases.kept import as_warnings, kept_database, kept_databases
from tracker.checkpoints.restore.databases.undos import DatabasePlan, plan_databases
from tracker.checkpoints.restore.file_undos import FileUndo
from tracker.checkpoints.restore.git_steps import (
    doubted_git_folders,
    hint_at_git,
    left_to_git,
    plan_git,
    strays,
)
from tracker.checkpoints.restore.impact import overwritten_lines
from tracker.checkpoints.restore.other_branches import Elsewhere, work_on_other_branches
from tracker.checkpoints.restore.plans import Plan, folders_above, listing, without_stuck_renames
from tracker.checkpoints.restore.remainders import Remainder, about, outward_acts, unscanned_folders
from tracker.checkpoints.store import log
from tracker.checkpoints.store.database_changes import DatabaseChange
from tracker.checkpoints.store.identities import Piece
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.repository_changes import net_of
from tracker.checkpoints.store.results import UNREPORTED
from tracker.gate.messages import first_few

# An undo of release 0.1 says only in its title what it took back.
_OLD_TITLE = re.compile(r"Undo (?:task|undo|rollback) ([0-9]+)(?::|$)")
_MAX_PASSED = 10
_FOLDER_IS_GONE = "the project's folder is gone. `ringfence restore PATH --to DIR` writes a file elsewhere"


def plan_undo(
    project: Project,
    point: Point | None = None,
    paths: Collection[str] = (),
    choices: Choices = Choices(),  # noqa: B008
    session: Session | None = None,
) -> Plan:
    """Plans the undo of the entry or step at `point`, or only of its changes at `paths`.

    With no `point`, it takes the latest entry that changed anything. Inside an agent, that is the latest such
    task of the `session`.
    """
    if choices.git and paths:
        raise RingfenceError("--git takes back a whole entry or step, so it goes with no PATH.")
    list_open_tasks(project)
    passed: list[LogEntry] = []
    if point is None:
        point, passed = latest_with_changes(project, "undo", session)
    entry = entry_at(project, point)
    preface = _passed_over_lines(passed, project.root)
    if session and entry.kind == log.TASK and not is_of_session(entry, session):
        preface.append(f"Task {entry.id} is not this session's. Another session of {entry.host} did it.")
    databases = DatabasePlan() if paths else plan_databases(project, entry, takes_unknown=choices.unknown)
    return _revisable(project, point, entry, paths, choices, databases, preface=tuple(preface))


def plan_back(project: Project, choices: Choices = Choices(), *, partial: bool = False) -> Plan:  # noqa: B008
    """Plans the undo of the newest task that is not undone yet, for `ringfence back`.

    With `partial`, a task is passed over if all that is left of it cannot be restored. A database that stayed
    when a later task was undone goes back too, to the earliest version.
    """
    list_open_tasks(project)
    undone = set(log.asides(project))
    passed: list[LogEntry] = []
    stuck: list[str] = []
    # These tasks are undone, but for the databases that each still lists here.
    left_behind: list[LogEntry] = []
    # By the number of an undone entry, the databases that went back with it.
    restored: dict[int, set[tuple[str, ...]]] = {}
    for number in log.entry_ids(project):
        entry = log.entry_of(project, number)
        if not entry.concerns(project.root):
            continue
        if number in undone:
            left = tuple(
                change for change in entry.databases if change.identity not in restored.get(number, ())
            )
            if left and entry.kind == log.TASK:
                left_behind.append(entry._replace(databases=left))
            continue
        if entry.kind != log.TASK:
            for reverted in _reverted_by(entry):
                undone.add(reverted)
                restored.setdefault(reverted, set()).update(change.identity for change in entry.databases)
            continue
        databases = plan_databases(
            project, entry, left_behind if entry.has_changes else (), takes_unknown=choices.unknown
        )
        plan = plan_entry(project, Point(number), entry, (), choices, databases)
        if not plan.is_empty or (plan.obstacles and not partial):
            preface = _passed_over_lines([task for task in passed if not task.has_changes], project.root)
            preface += stuck
            # A task that was undone piece by piece must not come up again once its files go further back.
            reverts = number, *(task.id for task in passed), *databases.caught_up
            return _revisable(
                project,
                Point(number),
                entry,
                (),
                choices,
                databases,
                plan,
                reverts=reverts,
                preface=tuple(preface),
            )
        passed.append(entry)
        stuck += [
            f"Passed over task {number}. Cannot restore {obstacle}." for obstacle in databases.obstacles
        ]
        kept = (kept_database(change, f"ringfence undo {number}") for change in databases.in_doubt)
        stuck += [f"Passed over task {number}. Not undone: {remainder.text}." for remainder in kept]
    if plan_for_rest := _plan_left_behind(project, left_behind, choices):
        return plan_for_rest
    raise RingfenceError(f"There is no task left to undo in {project.root}. See `ringfence log`.")


def _plan_left_behind(project: Project, tasks: list[LogEntry], choices: Choices) -> Plan | None:
    """Plans the way back for the databases that stayed when the `tasks` were undone, or returns None if none
    has to go.
    """
    if not tasks:
        return None
    emptied = {
        task.id: task._replace(changes={}, carried={}, repositories={}, steps=(), databases=())
        for task in tasks
    }
    databases = plan_databases(project, emptied[tasks[-1].id], tasks, takes_unknown=choices.unknown)
    if not databases.undos:
        return None
    reverts = databases.caught_up[::-1]
    entry = emptied[reverts[0]]
    return _revisable(project, Point(entry.id), entry, (), choices, databases, reverts=reverts)


def _revisable(
    project: Project,
    point: Point,
    entry: LogEntry,
    paths: Collection[str],
    choices: Choices,
    databases: DatabasePlan,
    first: Plan | None = None,
    **fields: Any,
) -> Plan:
    """Returns the plan that undoes the entry, with `fields` set and a `replan` that makes it again for other
    answers.

    `first` is that plan, if the caller has made it already.
    """

    def replan(**answers: bool) -> Plan:
        return _revisable(project, point, entry, paths, choices._replace(**answers), databases, **fields)

    plan = first or plan_entry(project, point, entry, paths, choices, databases)
    return plan._replace(point=point, replan=replan, **fields)


def plan_entry(
    project: Project,
    point: Point,
    whole: LogEntry,
    paths: Collection[str],
    choices: Choices,
    databases: DatabasePlan,
    pieces: list[Piece] | None = None,
) -> Plan:
    """Plans the undo of a log entry that is at hand, or of its changes at `paths`: files, git and databases.

    It also gathers the warnings, the hints and all that stays. `whole` is the entry or step at `point`.
    `pieces` take the place of its steps' differences.
    """
    root = project.root
    entry = _only_paths(project, point, whole, paths) if paths else whole
    if choices.git and not choices.unknown:
        entry = _without_unreported_git(entry)
    git_folders_in_doubt = doubted_git_folders(entry) if choices.git else set()
    keeps_git = bool(git_folders_in_doubt) and not choices.likely
    if keeps_git:
        choices = choices._replace(git=False)
    repositories, files, warnings = plan_git(entry, root) if choices.git else ({}, entry.changes, [])
    elsewhere = Elsewhere([], set()) if choices.git else work_on_other_branches(entry)
    if elsewhere.paths:
        files = {path: change for path, change in files.items() if path not in elsewhere.paths}
    # A running server's databases go back through that server, and not as the files of its data folder.
    for home in databases.homes:
        files = {path: change for path, change in files.items() if not home.holds(path)}
    files = files | strays(entry, files, git=choices.git)
    homeless = _in_removed_project(project, whole, files)
    files = {path: change for path, change in files.items() if path not in homeless}
    undo = FileUndo(project, whole, files, choices, pieces)

    if git_folders_in_doubt and repositories:
        warnings.append(
            "No command of the agent's named all that happened in git, so some may be your own work."
        )
    warnings += _entry_warnings(entry, files, root, overwrites=choices.merge is False or bool(undo.conflicts))

    hints = [] if choices.git or paths else [hint_at_git(entry, str(point))]
    hints.append(_hint_at_later_changes(project, point))
    wanted = {step.path: step.wanted for step in undo.steps}
    task, is_redo = _task_behind(project, entry)
    not_undone = outward_acts(() if paths or is_redo else task.steps)
    not_undone += unscanned_folders(task.steps, root, wanted)
    not_undone += elsewhere.remainders
    if keeps_git:
        reason = "what happened in git is only likely the agent's, and stays"
        not_undone += [about(folder, root, reason) for folder in sorted(git_folders_in_doubt)]
    elif not (choices.git or paths):
        not_undone += [about(folder, root, reason) for folder, reason in left_to_git(entry).items()]

    if paths:
        warnings += as_warnings(kept_databases(project, [whole]))
    elif choices.databases:
        warnings += [warning for database_undo in databases.undos for warning in database_undo.warnings()]
    else:
        not_undone += [_declined(database_undo.change, point, whole) for database_undo in databases.undos]
    not_undone += databases.remainders(f"ringfence undo {point}", is_agreed=choices.databases)
    hints += databases.hints()

    obstacles = [*databases.obstacles, *undo.obstacles]
    if homeless:
        obstacles.append(f"{listing(homeless, root)}: {_FOLDER_IS_GONE}")
    title = _title(entry, point, paths, task, is_redo=is_redo)
    plan = Plan(project, log.UNDO, title, undo.steps, obstacles, undo.warnings + warnings)
    plan = plan._replace(
        likely=undo.likely | git_folders_in_doubt if repositories else undo.likely,
        conflicts=undo.conflicts,
        expendable=undo.expendable,
        moves=tuple(undo.moves),
        respellings=undo.respellings,
        repositories=repositories,
        databases=databases.undos if choices.databases else (),
        hints=tuple(filter(None, hints)),
        not_undone=(*not_undone, *undo.not_undone),
    )
    plan = without_stuck_renames(plan)
    if paths or point.step:
        return plan._replace(reverts_in_part=(whole.id,))
    return plan._replace(taken_back=(whole,) if whole.kind == log.TASK else (), reverts=(whole.id,))


def _hint_at_later_changes(project: Project, point: Point) -> str:
    """Returns a hint if the next entry has what changed after this task had ended, and else "".

    Only release 0.2.0 logged such entries between an agent's tasks.
    """
    following = point.entry + 1
    if following in set(log.asides(project)).intersection(log.entry_ids(project)):
        return f"What changed after this task had ended is in entry {following}, and stays."
    return ""


def _entry_warnings(entry: LogEntry, files: Collection[str], root: str, *, overwrites: bool) -> list[str]:
    """Returns the warnings for an undo that follow from the entry itself, such as that it has not ended.

    `files` are the paths that the undo is about. If it `overwrites` other work, the warnings also say where
    the edits are kept that were made during the task.
    """
    warnings = []
    unscanned = {folder for step in entry.steps for folder in step.unscanned}
    if remade := [path for path in entry.remade if path not in files and path not in unscanned]:
        warnings.append(f"Not brought back, since a build remakes it: {listing(remade, root)}.")
    if overwrites:
        warnings += overwritten_lines(entry, root)
    if entry.state == log.INTERRUPTED:
        warnings.append(f"That {entry.kind} was cut short. This puts back what it had changed by then.")
    if entry.state == log.OPEN:
        warnings.append("This task has not ended. If the agent is still at work, stop it first.")
    return warnings


def _in_removed_project(project: Project, entry: LogEntry, paths: Collection[str]) -> set[str]:
    """Returns the paths in the project's folder, if that is gone and the entry did not remove it.

    An undo would make a stub of the folder, which is then in the way of `git worktree add`, for one.
    """
    if os.path.lexists(project.folder):
        return set()
    # The log has no change for the project's own folder, so its removal shows only in what was in it.
    inside = [change for path, change in entry.changes.items() if is_within(path, project.folder)]
    may_have_removed_it = all(change.after == ABSENT for change in inside)
    if may_have_removed_it and entry.kind == log.TASK and main_folder_of(project):
        may_have_removed_it = os.path.join(project.folder, ".git") in entry.changes
    if may_have_removed_it:
        return set()
    return {path for path in paths if is_within(path, project.folder)}


def _declined(change: DatabaseChange, point: Point, entry: LogEntry) -> Remainder:
    """Returns the remainder for a database that the user has chosen to keep, with the command that still
    takes it back.
    """
    is_own = any(own_change.identity == change.identity for own_change in entry.databases)
    return kept_database(change, f"ringfence undo {point}" if is_own else "ringfence back")


def _task_behind(project: Project, entry: LogEntry) -> tuple[LogEntry, bool]:
    """Follows a chain of undos to the entry that the first of them took back, and returns that entry.

    It also returns whether undoing `entry` redoes that one. An entry that is no undo is returned itself.
    """
    is_redo = False
    with suppress(RingfenceError):
        while entry.kind == log.UNDO and entry.reverts:
            entry, is_redo = log.entry_of(project, entry.reverts[0]), not is_redo
    return entry, is_redo


def _without_unreported_git(entry: LogEntry) -> LogEntry:
    """Returns the entry without the changes to repositories of those calls whose end was never reported.

    Such a git command may have been refused, and the user have run it instead.
    """
    if not any(step.outcome == UNREPORTED and step.repositories for step in entry.steps):
        return entry
    reported = (step.repositories for step in entry.steps if step.outcome != UNREPORTED)
    return entry._replace(repositories=net_of(reported))


def _passed_over_lines(entries: list[LogEntry], root: str) -> list[str]:
    """Returns lines on the tasks that an undo passes over, since they have nothing to take back.

    They say what each task ran, since that may be what the user had in mind.
    """
    lines = []
    for position, entry in enumerate(entries):
        left = [*outward_acts(entry.steps), *unscanned_folders(entry.steps, root)]
        if position >= _MAX_PASSED and not left:
            continue
        lines.append(
            f"Passed over task {entry.id}, which has nothing to take back: {entry.subject}".rstrip(": ")
        )
        ran = [log.subject_of(step.command) for step in entry.steps if step.outcome != events.REFUSED]
        lines.append(
            f"  It ran {first_few([f'`{command}`' for command in ran], 3)}."
            if ran
            else "  Its calls were refused."
        )
        lines += [f"  Not undone: {remainder.text}" for remainder in left]
    return lines


def _reverted_by(entry: LogEntry) -> tuple[int, ...]:
    """Returns the numbers of the entries that an undo or a rollback took back whole, or none if it did not
    finish.
    """
    if entry.state != log.DONE:
        return ()
    old = _OLD_TITLE.match(entry.prompt) if entry.kind == log.UNDO else None
    return entry.reverts or ((int(old[1]),) if old else ())


def _only_paths(project: Project, point: Point, entry: LogEntry, paths: Collection[str]) -> LogEntry:
    """Returns the entry cut down to its changes at and below `paths`, with the folders that those need.

    A path that the entry did not change is an error.
    """
    for path in paths:
        if not selected(entry.changes, [path]):
            raise RingfenceError(why_unchanged(project, str(point), path))
    changes = selected(entry.changes, paths)
    folders = folders_above(changes, {path: change.before for path, change in entry.changes.items()})
    return entry._replace(
        changes=changes | {folder: entry.changes[folder] for folder in folders},
        overwritten=tuple((path, state) for path, state in entry.overwritten if path in changes),
        steps=tuple(
            step._replace(
                remade=tuple(path for path in step.remade if is_covered(path, paths)),
                unscanned=tuple(path for path in step.unscanned if is_covered(path, paths)),
            )
            for step in entry.steps
        ),
    )


def _title(entry: LogEntry, point: Point, paths: Collection[str], task: LogEntry, *, is_redo: bool) -> str:
    """Returns the title of an undo's plan, such as "Undo task 3: Fix the tests".

    An undo of an undo is named after the `task` behind them, so that titles do not pile up.
    """
    what = f"step {point}" if point.step else f"{entry.kind} {point}"
    subject = log.subject_of(entry.steps[0].command) if point.step else task.subject
    if task.id != entry.id:
        what += f", which {'took back' if is_redo else 'brought back'} {task.kind} {task.id}"
    return f"Undo {'part of ' if paths else ''}{what}: {subject}".removesuffix(": ")
