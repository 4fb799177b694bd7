"""Plans the reverse of one entry of the log, of one of its steps, or of some of their files."""

from __future__ import annotations

import re
from collections.abc import Collection

from grammar.errors import RingfenceError
from tracker.base.files import ABSENT, FILE, FileState, look
from tracker.base.paths import is_covered
from tracker.checkpoints.capture.task_entries import list_open_tasks
from tracker.checkpoints.history.points import Point, entry_at, latest, selected
from tracker.checkpoints.history.timeline import why_unchanged
from tracker.checkpoints.restore.git_steps import hint_at_git, plan_git, strays
from tracker.checkpoints.restore.impact import overwritten_lines
from tracker.checkpoints.restore.merges import can_merge, with_merges
from tracker.checkpoints.restore.plans import Plan, folders_above, listing, steps_to
from tracker.checkpoints.store import log
from tracker.checkpoints.store.changes import UNSURE, identity_of
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.saver import Saver

# An undo of release 0.1 says only in its title what it took back.
_OLD_TITLE = re.compile(r"Undo (?:task|undo|rollback) ([0-9]+)(?::|$)")


def plan_undo(
    project: Project,
    point: Point | None = None,
    paths: Collection[str] = (),
    *,
    git: bool = False,
    merge: bool = False,
) -> Plan:
    """With no `point`, the latest entry. With `git`, what it did to repositories goes back too.

    With `merge`, a text file that has changed again since keeps those changes.
    """
    if git and paths:
        raise RingfenceError("--git takes back a whole entry or step, so it goes with no PATH.")
    list_open_tasks(project)
    point = point or latest(project, "undo")
    entry = entry_at(project, point)
    found_again = _found_again(entry)
    if paths:
        entry = _only_paths(project, point, entry, paths)
    repositories, files, warnings = plan_git(entry, project.root) if git else ({}, entry.changes, [])
    files = files | strays(entry, files, git=git)
    wanted = {path: found_again.get(path, change.before) for path, change in files.items()}
    withins = {path: change.within for path, change in files.items()}
    steps, obstacles = steps_to(wanted, withins, project.root, entry.time)
    # The git folder of a work tree that the entry has made, and has itself gone on to use.
    own = {at.folder for at in entry.repositories.values() if wanted.get(at.folder) == ABSENT}
    later = {
        at.path: files[at.path]
        for at in steps
        if at.path in files and not at.starts_from(files[at.path].after) and not is_covered(at.path, own)
    }
    hints = [] if git or paths else [hint_at_git(entry, str(point))]
    if point.entry + 1 in set(log.asides(project)).intersection(log.entry_ids(project)):
        hints.append(f"What changed after this task had ended is in entry {point.entry + 1}, and stays.")
    if later and merge:
        wanted, conflicts = with_merges(wanted, later, project.root)
        steps, obstacles = steps_to(wanted, withins, project.root, entry.time)
        obstacles += conflicts
        if merged := [step.path for step in steps if step.path in later]:
            warnings.append(f"Changed again since, and merged to keep that: {listing(merged, project.root)}.")
    elif later:
        warnings.append(f"Changed again since: {listing(later, project.root)}. Those changes go too.")
        hints += ["To keep the later changes, add --merge."] * can_merge(later)
    entry = entry._replace(changes={step.path: files[step.path] for step in steps if step.path in files})
    warnings += _warnings_about(entry, [path for path in entry.remade if path not in wanted], project.root)
    unforeseen = frozenset(path for path, change in entry.changes.items() if change.unforeseen)
    plan = Plan(project, log.UNDO, _title(entry, point, paths), steps, obstacles, warnings)
    plan = plan._replace(unforeseen=unforeseen, repositories=repositories, hints=tuple(filter(None, hints)))
    if paths or point.step:
        return plan
    return plan._replace(
        taken_back=(entry_at(project, point),) * (entry.kind == log.TASK), reverts=(entry.id,)
    )


def plan_back(project: Project, *, git: bool = False, merge: bool = False, partial: bool = False) -> Plan:
    """Undoes the newest task that is not undone yet. With `partial`, what is lost does not count."""
    list_open_tasks(project)
    undone = set(log.asides(project))
    passed: list[int] = []
    for number in log.entry_ids(project):
        entry = log.entry_of(project, number)
        if number in undone or not entry.concerns(project.root):
            continue
        if entry.kind != log.TASK:
            undone.update(_reverted_by(entry))
            continue
        plan = plan_undo(project, Point(number), git=git, merge=merge)
        if not plan.is_empty or (plan.obstacles and not partial):
            # A task that was undone piece by piece must not come up again once its files go further back.
            return plan._replace(reverts=(number, *passed))
        passed.append(number)
    raise RingfenceError(f"There is no task left to undo in {project.root}. See `ringfence log`.")


def _reverted_by(entry: LogEntry) -> tuple[int, ...]:
    if entry.state != log.DONE:
        return ()
    old = _OLD_TITLE.match(entry.prompt) if entry.kind == log.UNDO else None
    return entry.reverts or ((int(old[1]),) if old else ())


def _only_paths(project: Project, point: Point, entry: LogEntry, paths: Collection[str]) -> LogEntry:
    for path in paths:
        if not selected(entry.changes, [path]):
            raise RingfenceError(why_unchanged(project, str(point), path))
    changes = selected(entry.changes, paths)
    folders = folders_above(changes, {path: change.before for path, change in entry.changes.items()})
    return entry._replace(
        changes=changes | {folder: entry.changes[folder] for folder in folders},
        overwritten=tuple((path, state) for path, state in entry.overwritten if path in changes),
        steps=tuple(
            step._replace(remade=tuple(path for path in step.remade if is_covered(path, paths)))
            for step in entry.steps
        ),
    )


def _title(entry: LogEntry, point: Point, paths: Collection[str]) -> str:
    what = f"step {point}" if point.step else f"{entry.kind} {point}"
    subject = log.subject_of(entry.steps[0].command) if point.step else entry.subject
    return f"Undo {'part of ' * bool(paths)}{what}: {subject}".removesuffix(": ")


def _warnings_about(entry: LogEntry, remade: list[str], root: str) -> list[str]:
    warnings = []
    if shared := [path for path, change in entry.changes.items() if change.mixed or change.by == UNSURE]:
        warnings.append(f"May hold edits that were not the agent's: {listing(shared, root)}.")
    if remade:
        warnings.append(f"Not brought back, since a build remakes it: {listing(remade, root)}.")
    warnings += overwritten_lines(entry, root)
    if entry.state == log.INTERRUPTED:
        warnings.append(f"That {entry.kind} was cut short. This puts back what it had changed by then.")
    if entry.state == log.OPEN:
        warnings.append("This task has not ended. If the agent is still at work, stop it first.")
    return warnings


def _found_again(entry: LogEntry) -> dict[str, FileState]:
    """A file that was too large to save, but was only moved, is still there under its new name."""
    unsaved = {
        identity_of(change.before): path
        for path, change in entry.changes.items()
        if change.before.kind == FILE and not change.before.is_saved
    }
    found = {}
    with Saver(at_any_cost=True) as saver:
        for path in entry.changes if unsaved else ():
            now = look(path)
            if now.kind == FILE and (source := unsaved.get(identity_of(now))):
                found[source] = entry.changes[source].before._replace(copy=saver.save(path, now).copy)
    return found
