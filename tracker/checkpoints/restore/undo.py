"""Plans the reverse of one entry of the log."""

from __future__ import annotations

from grammar.errors import RingfenceError
from tracker.base.files import FILE, FileState, look
from tracker.checkpoints.capture.task_entries import list_open_tasks
from tracker.checkpoints.restore.git_steps import hint_at_git, plan_git, strays
from tracker.checkpoints.restore.impact import overwritten_lines
from tracker.checkpoints.restore.plans import Plan, listing, steps_to
from tracker.checkpoints.store import log
from tracker.checkpoints.store.changes import UNSURE, identity_of
from tracker.checkpoints.store.copies import Saver
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project


def plan_undo(project: Project, number: int | None = None, *, git: bool = False) -> Plan:
    """With no `number`, the latest entry. With `git`, what it did to repositories goes back too."""
    list_open_tasks(project)
    entry = latest(project) if number is None else log.entry_of(project, number)
    taken_back = (entry,) if entry.kind == log.TASK else ()
    repositories, files, warnings = plan_git(entry, project.root) if git else ({}, entry.changes, [])
    entry = entry._replace(changes=files | strays(entry, files))
    wanted = {path: change.before for path, change in entry.changes.items()}
    wanted |= _found_again(entry)
    withins = {path: change.within for path, change in entry.changes.items()}
    steps, obstacles = steps_to(wanted, withins, project.root)
    changes = {step.path: entry.changes[step.path] for step in steps if step.path in entry.changes}
    later = [at.path for at in steps if at.path in changes and not at.starts_from(changes[at.path].after)]
    shared = [path for path, change in changes.items() if change.mixed or change.by == UNSURE]
    if later:
        warnings.append(f"Changed again since: {listing(later, project.root)}. Those changes go too.")
    if shared:
        warnings.append(f"May hold edits that were not the agent's: {listing(shared, project.root)}.")
    if remade := [path for path in entry.remade if path not in wanted]:
        warnings.append(f"Not brought back, since a build remakes it: {listing(remade, project.root)}.")
    warnings += overwritten_lines(entry, project.root)
    if entry.state == log.INTERRUPTED:
        warnings.append(f"That {entry.kind} was cut short. This puts back what it had changed by then.")
    if entry.state == log.OPEN:
        warnings.append("This task has not ended. If the agent is still at work, stop it first.")
    title = f"Undo {entry.kind} {entry.id}: {entry.subject}".removesuffix(": ")
    unforeseen = frozenset(path for path, change in changes.items() if change.unforeseen)
    plan = Plan(project, log.UNDO, title, steps, obstacles, warnings, None, taken_back, None, unforeseen)
    return plan._replace(repositories=repositories, hint="" if git else hint_at_git(entry))


def latest(project: Project) -> LogEntry:
    # A damaged entry is an error here: the one before it is not what the user means.
    for number in log.entry_ids(project):
        entry = log.entry_of(project, number)
        if entry.concerns(project.root):
            return entry
    raise RingfenceError(f"There is nothing to undo: the log of {project.root} is empty.")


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
