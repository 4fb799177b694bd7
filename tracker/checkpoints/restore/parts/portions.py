"""Divides a plan into the portions that `--patch` asks about, and makes a plan of those that are chosen.

The hunks are those between what the plan wants and what is there now. So an undo offers no line that is
somebody else's, and a restore offers what `git restore -p` would.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.base.database_files import database_of
from tracker.base.files import ABSENT, FOLDER, Blockers, FileState, look
from tracker.base.paths import ancestors, shown
from tracker.checkpoints.history.contents import MAX_TEXT_BYTES, NoText
from tracker.checkpoints.history.hunks import blocks_of, is_divisible, without_blocks
from tracker.checkpoints.history.renames import joined_renames, renames_in
from tracker.checkpoints.history.reversals import Choices, reversal_of
from tracker.checkpoints.restore.moves.half_moves import steps_to_versions
from tracker.checkpoints.restore.plans import Move, Plan, listing, without_stuck_renames
from tracker.checkpoints.restore.remainders import CONFLICTS, Remainder, about
from tracker.checkpoints.restore.respellings import Respelling
from tracker.checkpoints.restore.servers import data_folders
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.saver import Saver


class Portion(NamedTuple):
    """A portion is one file of a plan, or several things that only make sense together."""

    path: str
    # From what the plan wants to what is there now. It is None for all but a single file, link or folder.
    change: FileChange | None = None
    # The paths of the plan's steps that are part of it.
    members: tuple[str, ...] = ()
    # Where it goes back to, if it was moved or renamed.
    old_path: str = ""
    move: Move | None = None
    respelling: Respelling | None = None


class ChosenShare(NamedTuple):
    """A share is what the user has chosen of a portion."""

    # The blocks that go back. None is all of its content.
    blocks: frozenset[int] | None = None
    # Whether its mode goes back, and whether it goes back to its old path.
    mode: bool = True
    place: bool = True


class Portions:
    """Divides a plan into portions, which are listed in `all`.

    It saves the plan's files as they are now, so that what is typed during the questions can be kept.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.changes: dict[str, FileChange] = {}
        with Saver(in_bulk=True) as saver:
            saver.deadline = float("inf")
            for path, now, wanted, within in plan.steps:
                is_readable = now.size <= MAX_TEXT_BYTES and not now.is_in_cloud and look(path) == now
                self.changes[path] = FileChange(wanted, saver.save(path, now) if is_readable else now, within)
        self._sparing: dict[str, FileState] = {}
        if plan.conflicts and plan.replan:
            self._sparing = {step.path: step.wanted for step in plan.replan(spares_later_work=True).steps}
        # The folders that come or go along with what is in them.
        above = {folder for path in self.changes for folder in ancestors(path)}
        self._folders = {
            path for path in above & self.changes.keys() if _is_folder_or_none(self.changes[path])
        }
        self.all = sorted(
            self._portions(), key=lambda portion: os.fsencode(portion.path.replace(os.sep, "/"))
        )

    def plan_for(self, shares: Mapping[int, ChosenShare], *, databases: bool = True) -> Plan:
        """Returns the plan for those shares, which are keyed by their portion's place in `all`.

        The user has seen each change, so none is in doubt. Later work that would go is still a conflict.
        """
        chosen = _ChosenPortions(self.plan, [self.all[index] for index in shares], {}, {})
        for index, share in shares.items():
            self._add(self.all[index], share, chosen)
        needed = {folder for path in chosen.changes for folder in ancestors(path)}
        chosen.changes.update({path: self.changes[path] for path in self._folders & needed})
        is_all = len(shares) == len(self.all) and all(share == ChosenShare() for share in shares.values())
        if self.plan.obstacles or not is_all:
            title = self.plan.title.replace(" part of ", " ", 1).replace(" ", " part of ", 1)
            in_part = *self.plan.reverts, *self.plan.reverts_in_part
            part = self.plan._replace(title=title, reverts=(), reverts_in_part=in_part, taken_back=())
            chosen = chosen._replace(plan=part)
        return chosen.planned(Choices(databases=databases))

    def _portions(self) -> Iterator[Portion]:
        """Yields the plan's portions: each file, each move and each rename by case.

        A server's data folder, a git folder, and a database with its logs are one portion each.
        """
        groups: dict[str, list[str]] = {}
        single: dict[str, FileChange] = {}
        data = list(data_folders(self.changes))
        for path, change in self.changes.items():
            holder = next((server.folder for server in data if server.holds(path)), _git_folder_of(path))
            if not holder and database_of(path) in self.changes:
                holder = database_of(path)
            if holder:
                groups.setdefault(holder, []).append(path)
            elif path not in self._folders:
                single[path] = change
        for holder, members in groups.items():
            if single.pop(holder, None):
                members.append(holder)
            yield Portion(holder, members=tuple(members))
        renames = renames_in(single)
        joined = joined_renames(single, renames)
        for path in single.keys() - renames.values():
            old_path = renames.get(path, "")
            yield Portion(path, joined[path], (path, old_path) if old_path else (path,), old_path)
        for move in self.plan.moves:
            yield Portion(move.source, old_path=move.target, move=move)
        for respelling in self.plan.respellings:
            old_path = os.path.join(os.path.dirname(respelling.path), respelling.name)
            yield Portion(respelling.path, old_path=old_path, respelling=respelling)

    def _add(self, portion: Portion, share: ChosenShare, chosen: _ChosenPortions) -> None:
        """Adds to `chosen` the changes that take back the user's share of one portion.

        Where later work conflicts with that, it also notes how far the path can go back without harming it.
        """
        path, change = portion.path, portion.change
        conflicts = self.plan.conflicts.intersection(portion.members)
        if change is None or not is_divisible(change) or (share == ChosenShare() and not conflicts):
            chosen.changes.update({member: self.changes[member] for member in portion.members})
            chosen.short_of_conflict.update(dict.fromkeys(portion.members if conflicts else ()))
            return
        wanted = self._version_for(path, change, share)
        if portion.old_path and share.place:
            chosen.changes[portion.old_path] = self.changes[portion.old_path]._replace(before=wanted)
            chosen.changes[path] = self.changes[path]
            chosen.short_of_conflict.update(dict.fromkeys(portion.members if conflicts else ()))
            return
        chosen.changes[path] = change._replace(before=wanted)
        if conflicts:
            harmless = self._version_for(path, change, share._replace(blocks=self._harmless(portion, share)))
            if harmless.copy != wanted.copy:
                chosen.short_of_conflict[path] = harmless

    def _version_for(self, path: str, change: FileChange, share: ChosenShare) -> FileState:
        """Returns the version that a file has once the chosen blocks, and perhaps its mode, have gone
        back.
        """
        if share.blocks is None:
            content = change.before
        elif not share.blocks:
            content = change.after.unstamped()
        else:
            try:
                content = without_blocks(path, change, share.blocks)
            except NoText as reason:
                name = shown(path, self.plan.project.root)
                raise RingfenceError(
                    f"Nothing was changed, since {name} cannot be split: {reason}."
                ) from None
        return content._replace(mode=change.before.mode if share.mode else change.after.mode)

    def _harmless(self, portion: Portion, share: ChosenShare) -> frozenset[int]:
        """Returns the chosen blocks that would also go if the later work were to win each conflict."""
        path, change = portion.path, portion.change
        if change is None or path not in self._sparing:
            return frozenset()
        try:
            blocks = blocks_of(path, change)
            spared = blocks_of(path, change._replace(before=self._sparing[path]))
        except NoText:
            return frozenset()
        shapes = {(len(old), new.start, new.stop) for old, new in spared}
        harmless = {
            number for number, (old, new) in enumerate(blocks) if (len(old), new.start, new.stop) in shapes
        }
        return frozenset(harmless if share.blocks is None else harmless & share.blocks)


class _ChosenPortions(NamedTuple):
    """These are the portions that the user has chosen of a plan, with the changes that take them back."""

    plan: Plan
    portions: Collection[Portion]
    # From what each path is to hold to what it held when the user was asked.
    changes: dict[str, FileChange]
    # For each path where later work would go, how far it can go back without that, if at all.
    short_of_conflict: dict[str, FileState | None]

    def planned(self, choices: Choices) -> Plan:
        """Returns the plan for only the chosen portions, worked out from the disk as it is now.

        The obstacles of the whole plan are listed as not undone. `choices` say whether conflicts and
        databases go too.
        """
        plan, root = self.plan, self.plan.project.root
        if plan.databases and plan.replan and not choices.databases:
            plan = plan._replace(databases=(), not_undone=plan.replan(databases=False).not_undone)
        wanted, conflicts = self._wanted(choices)
        withins = {path: change.within for path, change in self.changes.items()}
        steps, obstacles = steps_to_versions(wanted, withins, root)
        left = [Remainder(text) for text in plan.obstacles]
        warnings = [warning for undo in plan.databases for warning in undo.warnings()]
        if not choices.conflicts:
            left += [about(path, root, CONFLICTS) for path in sorted(conflicts)]
            conflicts = set()
        elif conflicts:
            warnings.append(f"Changed again since: {listing(conflicts, root)}. Those changes go too.")

        def replan(**answers: bool) -> Plan:
            return self.planned(choices._replace(**answers))

        respellings = {portion.respelling for portion in self.portions}
        plan = plan._replace(
            steps=steps,
            obstacles=obstacles,
            warnings=warnings,
            likely=frozenset(),
            conflicts=frozenset(conflicts),
            moves=tuple(portion.move for portion in self.portions if portion.move),
            respellings=tuple(rename for rename in plan.respellings if rename in respellings),
            preface=(),
            not_undone=(*plan.not_undone, *left),
            replan=replan,
        )
        return without_stuck_renames(plan)

    def _wanted(self, choices: Choices) -> tuple[dict[str, FileState], set[str]]:
        """Merges each change out of what is at its path by now.

        It returns the wanted states, and the paths that conflict.
        """
        wanted, conflicts, blockers = {}, set(self.short_of_conflict), Blockers()
        with Saver() as saver:
            saver.deadline = float("inf")
            for path, change in self.changes.items():
                target = (
                    change.before if choices.conflicts else self.short_of_conflict.get(path, change.before)
                )
                if target is None:
                    continue
                history = [change._replace(before=target)]
                reversal = reversal_of(path, history, blockers.look(path), choices, saver)
                if reversal.conflict:
                    conflicts.add(path)
                if reversal.wanted and (choices.conflicts or not reversal.conflict):
                    wanted[path] = reversal.wanted
        return wanted, conflicts


def _is_folder_or_none(change: FileChange) -> bool:
    """Tells whether the change only makes or removes a folder."""
    return {change.before.kind, change.after.kind} == {FOLDER, ABSENT.kind}


def _git_folder_of(path: str) -> str:
    """Returns the outermost `.git` that the path is or lies in, or "" if there is none."""
    folders = [above for above in (path, *ancestors(path)) if os.path.basename(above) == ".git"]
    return folders[-1] if folders else ""
