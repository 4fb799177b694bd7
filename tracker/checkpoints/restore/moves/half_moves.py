"""Keeps a moved file where it is if it does not come back to its old place, so that its content stays."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from tracker.base.files import FILE, FileState
from tracker.base.paths import shown
from tracker.checkpoints.history.reversals import Reversal
from tracker.checkpoints.restore.plans import FileStep, steps_to
from tracker.checkpoints.store.blobs import with_copies
from tracker.checkpoints.store.likeness import is_same, is_still, lines_of, shares_most
from tracker.checkpoints.store.moves.journeys import Journey
from tracker.checkpoints.store.reading import digest_of

Steps = Mapping[str, FileStep]


class WholeMoves(NamedTuple):
    """These are a plan's steps and obstacles, without the steps that would take back only half of a move."""

    steps: list[FileStep]
    obstacles: list[str]
    # The paths that stay as they are, each with the one whose content it has.
    kept: dict[str, str]


def whole_moves_to(
    wanted: dict[str, FileState],
    withins: dict[str, str],
    root: str,
    stranded_by: Callable[[Steps], dict[str, str]],
    ended: float = 0,
) -> WholeMoves:
    """Plans the steps to the `wanted` states, but leaves each moved file whose old path does not come back.

    `stranded_by` finds such files for some steps. A file that stays may be in the way of another, so this
    goes on until it finds no more. The other arguments are those of `steps_to`.
    """
    kept: dict[str, str] = {}
    while True:
        rest = {path: state for path, state in wanted.items() if path not in kept}
        steps, obstacles = steps_to(rest, withins, root, ended)
        stranded = stranded_by({step.path: step for step in steps})
        if stranded.keys() <= kept.keys():
            return WholeMoves(steps, obstacles, kept)
        kept |= stranded


def why_kept(source: str, root: str) -> str:
    return f"it stays, since it has the content of {shown(source, root)}, which does not come back"


def steps_to_versions(
    wanted: dict[str, FileState], withins: dict[str, str], root: str
) -> tuple[list[FileStep], list[str]]:
    """Returns the steps to the `wanted` states and the obstacles, for a rollback or a restore.

    A file stays, as an obstacle, if it has the content of a wanted file that cannot come back. These commands
    know a moved file only by its content.
    """
    wanted = with_copies(wanted)

    def stranded_by(steps: Steps) -> dict[str, str]:
        missed = {
            state.copy: path
            for path, state in wanted.items()
            if state.copy and path not in steps and not is_still(path, state)
        }
        files = [path for path, step in steps.items() if missed and step.now.kind == FILE and step.now.size]
        return {path: missed[digest] for path in files if (digest := digest_of(path)) in missed}

    steps, obstacles, kept = whole_moves_to(wanted, withins, root, stranded_by)
    obstacles += [f"{shown(path, root)}: {why_kept(source, root)}" for path, source in sorted(kept.items())]
    return steps, obstacles


def stranded_in_undo(
    journeys: Iterable[Journey], reversals: Mapping[str, Reversal], steps: Steps
) -> dict[str, str]:
    """Returns the moved files that the steps take away and do not bring back, each with its old name."""
    return {
        journey.target: journey.source
        for journey in journeys
        if journey.target in steps and journey.target != journey.source and not journey.began_in_the_entry
        if journey.source in reversals and journey.target in reversals
        if journey.arrivals[-1].is_edit and journey.arrivals[-1].author in reversals[journey.target].taken
        if not _comes_back(journey, reversals[journey.source], steps.get(journey.source))
    }


def _comes_back(journey: Journey, reversal: Reversal, step: FileStep | None) -> bool:
    """Tells whether a moved file's content will be at its first path after the undo.

    `reversal` and `step` are those of that path. `step` is None if the undo leaves the path as it is.
    """
    departure = journey.departures[0]
    whole = reversal.wanted if departure.author not in reversal.left else None
    if step is None:
        versions = journey.history[0].before, departure.before, whole
        return any(is_still(journey.source, version) for version in versions if version)
    if (whole and is_same(step.wanted, whole)) or is_same(step.wanted, departure.before):
        return True
    # The path goes back only part of the way, which may be to either side of the move.
    return shares_most(lines_of(departure.before), lines_of(step.wanted))
