"""Puts a plan into words. Every line is printable."""

from __future__ import annotations

import os
from collections import Counter

from guard.display import printable
from tracker.base.files import FOLDER, FileState
from tracker.base.paths import is_covered, shown
from tracker.checkpoints.history.table_changes import table_lines
from tracker.checkpoints.repository.wording import phrases, place_of
from tracker.checkpoints.restore.databases.undos import OBSTACLE_START, DatabaseUndo
from tracker.checkpoints.restore.plans import FileStep, Plan
from tracker.checkpoints.restore.remainders import Remainder, not_undone_lines
from tracker.checkpoints.store.copies import shown_file
from tracker.checkpoints.store.log import LogEntry

_MAX_LEFT = 50


def describe(plan: Plan, limit: int | None = 20) -> list[str]:
    """Returns the lines that tell a user what a plan would do and leave. `limit` cuts each list short."""
    root = plan.project.root
    lines = [*plan.preface, plan.title, f"In {root}:", *_file_lines(plan, limit)]
    for top, change in plan.repositories.items():
        texts = phrases(change)
        lines += [f"In git{place_of(top, root)}:", *(f"  {phrase}" for phrase in texts[:limit])]
        if limit and texts[limit:]:
            lines.append(f"  and {len(texts[limit:])} more")
    for undo in plan.databases:
        lines += _database_lines(undo, limit)
    lines += [f"Cannot restore {obstacle}." for obstacle in plan.obstacles[:limit]]
    if limit is not None and len(plan.obstacles) > limit:
        lines.append(f"Cannot restore {len(plan.obstacles) - limit} more.")
    lines += [f"Warning: {warning}" for warning in plan.warnings]
    if not plan.is_empty:
        what = "All else that" if plan.expendable else "What"
        lines.append(f"{what} this overwrites or removes is saved first, so it can be undone.")
    return [printable(line) for line in lines] + not_undone_lines(plan.not_undone, limit)


def _file_lines(plan: Plan, limit: int | None) -> list[str]:
    """Returns the lines on what a plan does to files. What is only likely the agent's is listed apart."""
    root = plan.project.root
    lines = []
    for move in plan.moves:
        slash = "/" if os.path.isdir(move.source) else ""
        lines.append(
            f"  move     {shown(move.source, root)}{slash} back to {shown(move.target, root)}{slash}"
        )
    for path, name in plan.respellings:
        slash = "/" if os.path.isdir(path) else ""
        lines.append(f"  rename   {shown(path, root)}{slash} back to {name}{slash}")
    # A git folder that comes back or goes has thousands of files.
    whole = {step.path for step in plan.steps if step.path.endswith(f"{os.sep}.git")}
    inner = {path for change in plan.repositories.values() for path in change.files}
    steps = [
        step
        for step in plan.steps
        if not (is_covered(os.path.dirname(step.path), whole) or is_covered(step.path, inner))
    ]
    steps.sort(key=lambda step: f"{os.sep}.git{os.sep}" in step.path)
    lines += _step_lines([step for step in steps if step.path not in plan.likely], root, limit)
    if apart := [step for step in steps if step.path in plan.likely]:
        lines += ["  Changed while a command ran that did not name them:", *_step_lines(apart, root, limit)]
    if not (steps or plan.moves or plan.respellings):
        lines.append("  no file to change")
    return lines


def refusal_of(plan: Plan) -> tuple[str, str | None]:
    """Returns why a plan with obstacles stops, and a hint if a part of it could go ahead."""
    if plan.databases or any(obstacle.startswith(OBSTACLE_START) for obstacle in plan.obstacles):
        hint = None if plan.is_empty else "To restore the rest all the same, add --partial."
        return "Not everything can be restored, so nothing was changed.", hint
    hint = "To restore the other files all the same, add --partial." if plan.steps else None
    return "Not every file can be restored, so nothing was changed.", hint


def outcome(plan: Plan, done: str, then: str = "") -> str:
    """Says how the plan has turned out. `done` is used only if nothing is left, and `then` follows it."""
    left = (*plan.not_undone, *map(Remainder, plan.obstacles))
    first = f"{'Taken back in part' if left else done}. {then}".rstrip()
    return "\n".join([printable(first), *not_undone_lines(left, _MAX_LEFT)])


def _database_lines(undo: DatabaseUndo, limit: int | None) -> list[str]:
    """Returns the lines that tell what an undo would do to one database, table by table."""
    lines = table_lines(undo.now, undo.wanted, limit, as_plan=True)
    if not undo.now.copy:
        lines.insert(0, "recreate the database")
    elif not undo.wanted.copy:
        lines.insert(0, "remove   the database, which was not there before")
    return [f"In the database {undo.label}:", *(f"  {line}" for line in lines)]


def _step_lines(steps: list[FileStep], root: str, limit: int | None) -> list[str]:
    """Returns a line such as `restore a.txt` for each of the first steps, and one that counts the rest."""
    lines = []
    for step in steps[:limit]:
        slash = "/" if FOLDER in (step.now.kind, step.wanted.kind) else ""
        lines.append(f"  {step.verb:<9}{shown(step.path, root)}{slash}")
    if limit is not None and len(steps) > limit:
        counts = Counter(step.verb for step in steps[limit:])
        lines.append("  and " + ", ".join(f"{count} more to {verb}" for verb, count in counts.items()))
    return lines


def overwritten_lines(entry: LogEntry, root: str) -> list[str]:
    """Returns a line for each edit that somebody made during the task and that the task overwrote.

    It says where that version is kept, since neither the start of the task nor its end has it.
    """
    return [
        printable(f"{shown(path, root)} was edited during the task. That version is {whereabouts(state)}")
        for path, state in entry.overwritten
    ]


def whereabouts(state: FileState) -> str:
    """Returns where a user finds a version: the path of a file with its content, git's blob, or a link's
    target.
    """
    if state.copy:
        try:
            return shown_file(state.copy)
        except OSError:
            return "no longer in the store"
    return f"git's blob {state.blob}" if state.blob else f"a link to {state.target}"
