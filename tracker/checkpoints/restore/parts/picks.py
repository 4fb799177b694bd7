"""Plans the reverse of any mix of entries, steps, files and blocks.

The picked differences become one made-up entry, which is planned as any other is.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.base.files import FOLDER
from tracker.base.paths import shown
from tracker.checkpoints.capture.task_entries import list_open_tasks
from tracker.checkpoints.history.contents import NoText
from tracker.checkpoints.history.hunks import is_divisible, without_blocks
from tracker.checkpoints.history.narrowing import ChosenBlocks, narrowed
from tracker.checkpoints.history.own_changes import own_changes
from tracker.checkpoints.history.points import Point, only_step, selected
from tracker.checkpoints.history.renames import joined_renames, renames_in
from tracker.checkpoints.history.reversals import Choices
from tracker.checkpoints.history.timeline import why_unchanged
from tracker.checkpoints.restore.databases.kept import as_warnings, kept_databases
from tracker.checkpoints.restore.databases.undos import DatabasePlan, plan_databases
from tracker.checkpoints.restore.editor_saves import pieces_with_saves
from tracker.checkpoints.restore.file_undos import history_of
from tracker.checkpoints.restore.git_steps import hint_at_git
from tracker.checkpoints.restore.plans import Plan, folders_above
from tracker.checkpoints.restore.remainders import Remainder, about
from tracker.checkpoints.restore.undo import plan_entry, plan_undo
from tracker.checkpoints.store import authors, log
from tracker.checkpoints.store.changes import CARRIED, FileChange
from tracker.checkpoints.store.identities import Piece, in_order
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.moves.journeys import Journey, journeys_in
from tracker.checkpoints.store.net_changes import History, histories_of, pieces_in, sum_of
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.repository_changes import net_of
from tracker.gate.messages import first_few

_FOREIGN = "some of the chosen lines are not the agent's, and they stay"
_MAX_NAMED = 6


class Pick(NamedTuple):
    """A pick is something to take back: an entry or a step, one of its files, or some blocks of that file.

    The `blocks` are those of `own_changes(entry_at(project, point))[path]`, as `ringfence diff` shows them.
    A file that was created or deleted, or is no text, goes back whole with any block. Blocks leave a file's
    mode as it is.

    A moved file goes back whole, to its old path, by a pick of either path with no `blocks`. Its blocks are
    those between its old and its new content, as `joined_renames` has them under the new path. To take
    those back leaves the file where it is.
    """

    point: Point
    path: str | None = None
    blocks: frozenset[int] | None = None


def plan_picks(project: Project, picks: Iterable[Pick], choices: Choices = Choices()) -> Plan:  # noqa: B008
    """Returns one plan that takes back all the picked entries, steps, files and blocks.

    The picks may overlap.
    """
    list_open_tasks(project)
    picks = [pick for pick in picks if pick.blocks != frozenset()]
    if not picks:
        return Plan(project, log.UNDO, "Undo nothing", [], [], [])
    entries = [
        _PickedEntry(project, log.entry_of(project, number), picks)
        for number in sorted({pick.point.entry for pick in picks})
    ]
    if len(entries) == 1 and (plain := entries[0].as_plain_undo()):
        return plan_undo(project, *plain, choices)
    if choices.git:
        raise RingfenceError("--git takes back one whole entry or step.")
    return _Combination(project, entries).plan(choices)


class _PickSource:
    """A source is the entry or the step that some picks name, with what they take of it."""

    def __init__(self, entry: LogEntry, point: Point) -> None:
        self.point = point
        self.entry = entry if point.step is None else only_step(entry, point.step)
        self.is_whole = False
        # The paths that go back whole, and the blocks of others.
        self.paths: set[str] = set()
        self.blocks: dict[str, ChosenBlocks] = {}

    @cached_property
    def renames(self) -> dict[str, str]:
        return renames_in(self.shown_changes)

    @cached_property
    def shown_changes(self) -> dict[str, FileChange]:
        """Returns the changes as a diff shows them, which is without other people's lines."""
        return own_changes(self.entry)

    def take(self, project: Project, picks: list[Pick]) -> None:
        """Notes what the picks take of this entry or step: all of it, whole paths, or some blocks of files.

        A moved file goes with both of its paths. A pick of a path that did not change here is an error.
        """
        self.is_whole = any(pick.path is None for pick in picks)
        if self.is_whole:
            return
        changes = self.shown_changes
        new_paths = {old: new for new, old in self.renames.items()}
        numbers: dict[str, frozenset[int]] = {}
        for _, path, blocks in picks:
            assert path is not None
            is_file = path in changes and FOLDER not in (changes[path].before.kind, changes[path].after.kind)
            changed = [path] if is_file else list(selected(changes, [path]))
            if not changed:
                raise RingfenceError(why_unchanged(project, str(self.point), path))
            if blocks is None or not is_file:
                self.paths.update(changed)
            else:
                path = new_paths.get(path, path)
                numbers[path] = numbers.get(path, frozenset()) | blocks
        joined = joined_renames(changes, self.renames)
        for path, blocks in numbers.items():
            self._take_blocks(path, joined[path], blocks, project.root)
        for new, old in self.renames.items():
            if new in self.paths or old in self.paths:
                self.paths.update((new, old))
        self.blocks = {path: chosen for path, chosen in self.blocks.items() if path not in self.paths}

    def covers(self, path: str, piece: FileChange) -> bool:
        """Tells whether a difference of the entry is one of this source's."""
        return self.point.step is None or (path, piece.seen) in self._differences

    @cached_property
    def _differences(self) -> set[tuple[str, int]]:
        """Returns the path and the time of each difference in this entry or step, which together
        identify it.
        """
        return {(path, piece.seen) for path, piece in pieces_in(self.entry.steps)}

    def _take_blocks(self, path: str, change: FileChange, numbers: frozenset[int], root: str) -> None:
        """Notes that the blocks with those `numbers` are picked of a file's change.

        The path is taken whole if it cannot be split, or if the blocks are all of its change.
        """
        if not is_divisible(change):
            self.paths.add(path)
            return
        seen = None if self.point.step is None else frozenset(seen for _, seen in self._differences)
        try:
            chosen = ChosenBlocks(path, change, numbers, seen)
        except NoText:
            self.paths.add(path)
            return
        if unknown := numbers.difference(range(len(chosen.blocks))):
            raise RingfenceError(
                f"The diff of {shown(path, root)} in {self.point} has no block {min(unknown)}."
            )
        is_all = len(numbers) == len(chosen.blocks) and change.before.mode == change.after.mode
        if is_all and path not in self.renames:
            self.paths.add(path)
        else:
            self.blocks[path] = chosen


class _PickedEntry:
    """A picked entry has all that is picked of one entry and of its steps."""

    def __init__(self, project: Project, entry: LogEntry, picks: list[Pick]) -> None:
        self.entry = entry
        self._root = project.root
        by_point: dict[Point, list[Pick]] = {}
        for pick in picks:
            if pick.point.entry == entry.id:
                by_point.setdefault(pick.point, []).append(pick)
        self.is_whole = any(pick.path is None for pick in by_point.get(Point(entry.id), ()))
        self.sources = []
        points = [Point(entry.id)] if self.is_whole else sorted(by_point, key=lambda point: point.order)
        for point in points:
            self.sources.append(_PickSource(entry, point))
            self.sources[-1].take(project, by_point[point])

    def as_plain_undo(self) -> tuple[Point, set[str]] | None:
        """Returns the point and the paths of the `undo` that does the same, if there is one."""
        first, *others = self.sources
        return None if others or first.blocks else (first.point, first.paths)

    def names(self) -> list[str]:
        """Returns what a title calls the picked parts, such as "task 3", "step 3.2" or "part of task 3"."""
        if self.is_whole:
            return [f"{self.entry.kind} {self.entry.id}"]
        steps = [f"step {source.point}" for source in self.sources if source.is_whole]
        return steps if len(steps) == len(self.sources) else [f"part of {self.entry.kind} {self.entry.id}"]

    def changed_paths(self) -> set[str]:
        """Returns the paths of the picked changes, and the folders that those need."""
        paths: set[str] = set()
        for source in self.sources:
            changes = source.entry.changes
            picked = changes.keys() if source.is_whole else source.paths | source.blocks.keys()
            paths.update(
                picked, folders_above(picked, {path: change.before for path, change in changes.items()})
            )
        return paths

    def pieces(self, choices: Choices) -> tuple[list[Piece], list[Remainder]]:
        """Returns the differences that are picked, and what is picked but is in none of them."""
        pieces, remainders = list(self._whole_pieces), []
        taken = {(path, piece.seen) for path, piece in pieces}
        for path in sorted({path for source in self.sources for path in source.blocks}):
            diffs = [source.blocks[path] for source in self.sources if path in source.blocks]
            history = self._history_across_moves(path)
            rest = [piece for piece in history if (path, piece.seen) not in taken]
            if len(diffs) == 1 and len(rest) == len(history) and self._is_merged_diff(path, history):
                # Each step's own blocks may be cut otherwise than those that were shown.
                shown_change = self.sources[-1].shown_changes[path]
                before = without_blocks(path, shown_change, diffs[0].numbers)
                pieces.append((path, sum_of(history)._replace(before=before)))
                continue
            narrow = narrowed(path, rest, diffs, choices)
            pieces += [(path, piece) for piece in narrow.history]
            if narrow.has_foreign_block and len(rest) == len(history):
                remainders.append(about(path, self._root, _FOREIGN))
        return pieces, remainders

    def _is_merged_diff(self, path: str, history: History) -> bool:
        """Tells whether blocks are picked from the whole entry's diff, with others' lines merged out of it.

        All that is left in that diff must also be surely the agent's.
        """
        source = self.sources[-1]
        if source.point.step is not None or path not in source.blocks or path in source.renames:
            return False
        is_merged = source.shown_changes[path] != self.entry.changes[path]
        return is_merged and all(piece.author == authors.AGENT and piece.by != CARRIED for piece in history)

    @cached_property
    def _whole_pieces(self) -> list[Piece]:
        """Returns the differences that are picked whole, and not by blocks, sorted by path and then by
        time.
        """
        pieces: dict[tuple[str, int], FileChange] = {}
        for source in self.sources:
            for path in self._histories if source.is_whole else self._paths_with_surroundings(source):
                for position, piece in enumerate(self._histories.get(path, ())):
                    if source.covers(path, piece):
                        pieces[path, position] = piece
        return [(path, piece) for (path, _), piece in sorted(pieces.items())]

    def _paths_with_surroundings(self, source: _PickSource) -> set[str]:
        """Returns the source's picked paths, the folders that they need, and where a moved file stopped on
        its way.
        """
        before = {path: change.before for path, change in source.entry.changes.items()}
        paths = source.paths.union(folders_above(source.paths, before))
        if not source.paths.isdisjoint(source.renames):
            paths.update(
                path for journey in self._journeys if journey.target in source.paths for path in journey.paths
            )
        return paths

    def _history_across_moves(self, path: str) -> History:
        """Returns the differences of the file that is now at `path`, with those under its earlier names if it
        was moved.
        """
        moves = [source for source in self.sources if path in source.blocks and path in source.renames]
        if not moves:
            return self._histories[path]
        for journey in self._journeys:
            if path in journey.paths[1:]:
                return journey.history
        # The diff pairs files that are less alike than a journey's.
        old = moves[0].entry.changes[moves[0].renames[path]]
        first, *later = self._histories[path]
        return [first._replace(before=old.before), *later]

    @cached_property
    def _journeys(self) -> list[Journey]:
        return journeys_in(self._histories)

    @cached_property
    def _histories(self) -> dict[str, History]:
        """Returns the entry's differences at each path, oldest first."""
        histories = histories_of(in_order(pieces_with_saves(self.entry.steps)))
        for path, change in self.entry.changes.items():
            # An undo's own changes have no time, which is what orders them among other entries'.
            dated = change._replace(seen=change.seen or int(self.entry.time * 1e9))
            histories[path] = history_of(dated, histories.get(path))
        return histories


class _Combination:
    """A combination plans the picked entries, which come oldest first, as if they were one."""

    def __init__(self, project: Project, picked: list[_PickedEntry]) -> None:
        self._project, self._picked = project, picked
        self._wholes = [
            source for picked_entry in picked for source in picked_entry.sources if source.is_whole
        ]
        self._databases: DatabasePlan | None = None

    def plan(self, choices: Choices) -> Plan:
        """Returns the plan that takes back all that is picked, with a `replan` that makes it again for other
        answers.
        """
        pieces: list[Piece] = []
        remainders: list[Remainder] = []
        for picked in self._picked:
            own_pieces, own_remainders = picked.pieces(choices)
            pieces += own_pieces
            remainders += own_remainders
        entry = self._as_one_entry(pieces)
        if self._databases is None:
            self._databases = plan_databases(self._project, entry, takes_unknown=choices.unknown)
        points = [source.point for source in self._wholes if source.entry.databases]
        point = points[0] if points else Point(entry.id)
        plan = plan_entry(self._project, point, entry, (), choices, self._databases, pieces)

        def replan(**answers: bool) -> Plan:
            return self.plan(choices._replace(**answers))

        whole = [picked.entry for picked in self._picked if picked.is_whole]
        hints = (hint_at_git(source.entry, str(source.point)) for source in self._wholes)
        return plan._replace(
            title=self._title(),
            warnings=plan.warnings + self._warnings_of_databases(),
            hints=tuple(filter(None, hints)),
            not_undone=tuple(dict.fromkeys((*plan.not_undone, *remainders))),
            taken_back=tuple(undone for undone in whole if undone.kind == log.TASK),
            reverts=tuple(undone.id for undone in whole),
            reverts_in_part=tuple(picked.entry.id for picked in self._picked if not picked.is_whole),
            replan=replan,
        )

    def _as_one_entry(self, pieces: list[Piece]) -> LogEntry:
        """Returns a made-up log entry whose changes are the sums of the picked differences.

        Its steps, repositories and databases are those of the entries and steps that are picked whole.
        """
        entries = [picked.entry for picked in self._picked]
        wholes = [source.entry for source in self._wholes]
        paths = {path for picked in self._picked for path in picked.changed_paths()}
        histories = histories_of(pieces)
        changes = {
            path: sum_of(history)
            for path, history in sorted(histories.items())
            if path in paths and any(piece.by != CARRIED for piece in history)
        }
        states = {entry.state for entry in entries}
        return entries[0]._replace(
            kind=log.TASK if all(entry.kind == log.TASK for entry in entries) else log.UNDO,
            state=next((state for state in (log.OPEN, log.INTERRUPTED) if state in states), entries[0].state),
            time=max(entry.time for entry in entries),
            changes=changes,
            carried={path: change for entry in wholes for path, change in entry.carried.items()},
            steps=tuple(step for entry in wholes for step in entry.steps),
            repositories=net_of(entry.repositories for entry in wholes),
            databases=tuple(change for entry in wholes for change in entry.databases),
            overwritten=tuple(
                (path, state) for entry in entries for path, state in entry.overwritten if path in changes
            ),
            reverts=(),
        )

    def _warnings_of_databases(self) -> list[str]:
        """Returns warnings that the databases of those entries stay as they are, of which only files are
        picked.
        """
        in_part = [
            picked.entry for picked in self._picked if not any(source.is_whole for source in picked.sources)
        ]
        return as_warnings(kept_databases(self._project, in_part))

    def _title(self) -> str:
        names = first_few([name for picked in self._picked for name in picked.names()], _MAX_NAMED)
        subject = self._picked[0].entry.subject if len(self._picked) == 1 else ""
        return f"Undo {names}: {subject}".removesuffix(": ")
