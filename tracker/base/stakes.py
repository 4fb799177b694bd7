"""Finds the effects behind each of the guard's questions."""

from __future__ import annotations

import os
from collections import defaultdict
from typing import NamedTuple

from guard import Effect, Finding, Report
from guard.analysis import changes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.databases.uses import DatabaseUse


class Stake(NamedTuple):
    """A stake is a finding that asks, with the changes that it is about and whether they could be undone.

    Checkpoints fill in the fields after `effects`.
    """

    finding: Finding
    # It is empty if the finding is about neither a place nor git.
    effects: list[Effect]
    # Whether an undo could take the effects back.
    is_saved: bool = False
    # What keeps an undo from that, if it is known.
    gap: str = ""
    # Whether `undoable: allow` spares the question.
    is_spared: bool = False
    # The target of the grant that a yes would leave.
    yes_covers: str = ""
    # Whether the finding was only for the case that a database could not be saved, and that is saved.
    is_moot: bool = False


def stakes_in(reports: list[Report]) -> list[Stake]:
    """Returns a stake for each finding that asks, which pairs it with the effects that it is about."""
    stakes = []
    for report in reports:
        effects_at: dict[object, list[Effect]] = defaultdict(list)
        for effect in report.effects:
            effects_at[effect.line, effect.column, effect.path].append(effect)
        for finding in report.findings:
            if finding.verdict == "ask":
                near = effects_at[finding.line, finding.column, finding.path]
                stakes.append(Stake(finding, _effects_behind(finding, near, report)))
    return stakes


def _effects_behind(finding: Finding, near: list[Effect], report: Report) -> list[Effect]:
    """Returns the effects that a finding is about.

    `near` are those with its position in the command and its path.
    """
    if finding.rule == "git-history":
        history = [effect for effect in near if effect.action == changes.HISTORY]
        programs = {effect.program for effect in history}
        # These add the programs' repositories, of which an option may name more, and a work tree that goes.
        used = (effect for effect in report.effects if effect.path and effect.program in programs)
        return history + [effect for effect in used if effect.freed_by != "mktemp"]
    if finding.rule == "unresolved-write":
        return [effect for effect in near if effect.action in (*changes.ON_FILES, changes.REPOSITORY)]
    return near if finding.path else []


def uses_behind(finding: Finding, report: Report) -> list[DatabaseUse]:
    """Returns the uses of databases in which the whole loss of a `data-loss` finding lies, and [] for other
    rules.
    """
    if finding.rule != "data-loss":
        return []
    start, end = (finding.line, finding.column), (finding.end_line, finding.end_column)
    near = (use for use in report.databases if start in use.places or start <= (use.line, use.column) <= end)
    return [use for use in near if finding.target in use.targets]


def folder_of_git(effect: Effect) -> str | None:
    """Returns the folder in which the git command behind an effect runs.

    It returns None for an effect that is not git's, and for a pattern that could be one of several folders.
    """
    folder = {changes.HISTORY: effect.target, changes.REPOSITORY: effect.path}.get(effect.action)
    return folder if folder and ("*" not in folder or os.path.lexists(folder)) else None
