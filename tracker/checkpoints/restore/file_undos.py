"""Plans the part of an undo that is in the work tree: what goes back, what is in doubt, and what stays."""

from __future__ import annotations

import os
from functools import partial

from guard.spellings import Spellings
from tracker.base.files import ABSENT, FOLDER, Blockers, FileState, look
from tracker.base.paths import is_covered, parent_of, shown
from tracker.checkpoints.history.merges import IN_THE_SAME_LINES
from tracker.checkpoints.history.reversals import Choices, Reversal, reversal_of
from tracker.checkpoints.restore import large_files, remainders
from tracker.checkpoints.restore.data_undos import way_back
from tracker.checkpoints.restore.editor_saves import pieces_with_saves
from tracker.checkpoints.restore.moves import half_moves, renames
from tracker.checkpoints.restore.plans import FileStep, Move, listing
from tracker.checkpoints.restore.remainders import Remainder
from tracker.checkpoints.restore.respellings import Respelling, respelled_since, respellings_back
from tracker.checkpoints.restore.servers import DataFolder, data_folders
from tracker.checkpoints.store import authors
from tracker.checkpoints.store.changes import CARRIED, FileChange
from tracker.checkpoints.store.drafts import OpenFiles
from tracker.checkpoints.store.identities import (
    Piece,
    by_identity,
    in_order,
    joined_pieces,
    pieces_of,
    prefer_earlier_names,
)
from tracker.checkpoints.store.likeness import is_same, is_still
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.moves.journeys import journeys_in
from tracker.checkpoints.store.net_changes import History, histories_of, sum_of
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.reading import is_database
from tracker.checkpoints.store.saver import Saver

# A warning is all that `--yes` shows of a doubt, so it names many files.
_MAX_WARNED_OF = 50
_DECLINED = "a change that is only likely the agent's stays"
_CAME_AND_WENT = (
    "A version came and went during the task: {}. If it was yours, `ringfence restore PATH` brings it back."
)
_SHARED = "your editor saved it while a command changed it, so it stays"
_EDITED_MEANWHILE = "it comes back as it was edited during the task, with the task's earlier work in it"
_PLACE_IS_TAKEN = "somebody put it there during the task. It comes back there, since {} is taken"
_MOVED_INTO_STORE = (
    "Too large to copy, so it may be moved into the store: {}. `ringfence forget PATH` then frees its room."
)
_BLOCKED_BY_GIT = "what git has brought since conflicts with the undo. --git takes that back too"


class FileUndo:
    """Plans the way back for `files`, which are among the changes of the `entry`.

    The differences to take back are those of its steps, unless `pieces` has others. The results are in the
    public attributes, which mean what the fields of a `Plan` with the same names do.
    """

    def __init__(
        self,
        project: Project,
        entry: LogEntry,
        files: dict[str, FileChange],
        choices: Choices,
        pieces: list[Piece] | None = None,
    ) -> None:
        self._project = project
        self._root = project.root
        self._choices = choices
        self._is_whole = files.keys() >= entry.changes.keys()
        self._recorded = in_order(pieces_with_saves(entry.steps) if pieces is None else pieces)

        # From here on each file has one spelling, however the log has spelled it.
        self._spellings = spellings = Spellings()
        prefer_earlier_names([*self._recorded, *files.items()], spellings)
        self._files = dict(by_identity(files, spellings))
        self._entry = entry._replace(
            changes=by_identity(entry.changes, spellings), carried=by_identity(entry.carried, spellings)
        )

        # The stages below add to these lists.
        self.moves: list[Move] = []
        self.not_undone: list[Remainder] = []
        self._refused: list[str] = []
        self._blocked_by_git: list[str] = []
        self._saved_by_hand: list[str] = []
        self._data_folders: list[str] = []
        self._came_and_went: list[str] = []
        self._histories: dict[str, History] = {}

        self._reversals = self._reverse_all()
        self._journeys = journeys_in(self._histories)
        self._adjust_reversals()
        self.steps, self.obstacles = self._plan_steps()
        self.respellings, likely_names = self._spell_back(files)

        changing = {
            step.path: self._reversals[step.path] for step in self.steps if step.path in self._reversals
        }
        self._note_doubts(changing, likely_names)
        self._note_large_files(changing)
        self.warnings = self._warnings(changing)

    def _adjust_reversals(self) -> None:
        """Corrects the reversals of the paths that cannot be judged one by one.

        Those are servers' data folders, files that a program is writing to, and what has been moved.
        """
        for data in data_folders(self._files):
            self._take_data_folder_whole(data)
        self._leave_running_logs()
        self._move_folders_back()
        self._follow_renames()

    def _plan_steps(self) -> tuple[list[FileStep], list[str]]:
        """Turns the reversals into steps, and returns those and the obstacles."""
        wanted = {}
        for path, reversal in self._reversals.items():
            if state := self._wanted(path, reversal):
                wanted[path] = state
        self._move_files_back(wanted)
        steps, obstacles = self._steps_to(wanted | large_files.found_again(self._entry, wanted))
        return steps, obstacles + self._refused

    def _note_doubts(self, changing: dict[str, Reversal], likely_names: list[str]) -> None:
        """Sets `likely` and `conflicts`, which are the paths that need a yes of their own.

        `changing` has the reversal of each path that has a step. `likely_names` are the paths whose rename by
        case is only likely the agent's.
        """
        self._likely_steps = [path for path, reversal in changing.items() if authors.LIKELY in reversal.taken]
        self._likely_steps += [path for path in likely_names if path not in self._likely_steps]
        wiped_out = [path for path in self._came_and_went if path in self._files and self._choices.likely]
        self.likely = frozenset((*self._likely_steps, *wiped_out))
        conflicting = (path for path, reversal in changing.items() if reversal.conflict)
        self.conflicts = frozenset(conflicting if self._choices.conflicts else ())

    def _note_large_files(self, changing: dict[str, Reversal]) -> None:
        """Notes the files that are too large to save first, and sets `expendable` to those that need no copy.

        `changing` has the reversal of each path that has a step.
        """
        self._too_large = large_files.too_large_among(self.steps, self._files)
        large = {path: changing[path] for path in self._too_large if path in changing}
        self.expendable = large_files.expendable_among(self._project, self._entry, large)

    def _reverse_all(self) -> dict[str, Reversal]:
        """Works out each file's history, and returns what the undo would make of each path, taken by
        itself.
        """
        histories = histories_of(joined_pieces(self._recorded, self._spellings))
        blockers = Blockers()
        for path in histories.keys() - self._entry.changes.keys() - self._entry.carried.keys():
            self._consider_unchanged(path, histories[path])
        # The entry may have made a work tree and gone on to use it. Its git folder then goes with no merge.
        made = [
            repository.folder
            for repository in self._entry.repositories.values()
            if repository.folder in self._files
        ]
        own_git_folders = {folder for folder in made if self._files[folder].before == ABSENT}
        # A file may have been moved on from a path that is no longer among the entry's changes.
        self._histories = dict(histories)
        reversals = {}
        with Saver() as saver:
            saver.deadline = float("inf")
            for path, change in self._files.items():
                history = self._histories[path] = history_of(change, histories.get(path))
                if own_git_folders and is_covered(path, own_git_folders):
                    reversals[path] = Reversal(change.before, frozenset(), frozenset())
                else:
                    reversals[path] = reversal_of(path, history, blockers.look(path), self._choices, saver)
        return reversals

    def _consider_unchanged(self, path: str, history: History) -> None:
        """Looks for somebody's work in a path that the task changed, but in the end left as it found it.

        If such a version came and went, the path may join the files to take back, or gets a warning. If a
        version of the task's is there again, that is listed as not undone. An undo of only some files does
        none of this.
        """
        if not self._is_whole:
            return
        passing = [piece for piece in history[:-1] if piece.after.copy]
        is_likely = any(piece.author == authors.LIKELY for piece in passing)
        if any(piece.author == authors.SOMEONE_ELSE for piece in passing):
            self._files[path] = sum_of(history)
        elif any(is_still(path, piece.after) for piece in passing) and not is_still(path, history[0].before):
            self.not_undone.append(remainders.about(path, self._root, "a version that the task had is back"))
        elif is_likely:
            self._came_and_went.append(path)
            if history[-1].author == authors.AGENT:
                # The agent has surely wiped it out, so it comes back unless the user says it was the agent's.
                self._files[path] = sum_of(history)

    def _wanted(self, path: str, reversal: Reversal) -> FileState | None:
        """Returns the state that the path is to have, or None if it stays as it is.

        It also notes why some of the task's work then stays in it, or why a conflict refuses the undo.
        """
        wanted = reversal.wanted
        history = self._histories.get(path, [])
        reason = ""
        if reversal.is_blocked_by_git:
            self._blocked_by_git.append(path)
            reason = _BLOCKED_BY_GIT
        elif reversal.conflict and self._choices.merge:
            self._refused.append(f"{shown(path, self._root)}: {reversal.conflict}")
            return None
        elif reversal.conflict and not self._choices.conflicts:
            wanted = reversal.short_of_conflict
            reason = remainders.CONFLICTS
        elif reversal.stops_at_an_edit:
            reason = _EDITED_MEANWHILE
        elif authors.LIKELY in reversal.left:
            reason = _DECLINED
        elif authors.UNKNOWN_AUTHOR in reversal.left:
            reason = remainders.UNKNOWN_AUTHOR
        elif any(map(_is_saved_with_agents_work, history)):
            reason = _SHARED
        elif authors.SOMEONE_ELSE in reversal.left:
            self._saved_by_hand.append(path)
        # The net change may start from an edit that the task has wiped out.
        before = (history[0] if history and history[0].by != CARRIED else self._files[path]).before
        if reason and not (is_same(wanted, before) if wanted else is_still(path, before)):
            self.not_undone.append(remainders.about(path, self._root, reason))
        return wanted

    def _steps_to(self, wanted: dict[str, FileState]) -> tuple[list[FileStep], list[str]]:
        """Returns the steps and the obstacles, and names each moved file that has to stay where it is."""
        withins = {path: change.within for path, change in self._files.items()}
        stranded_by = partial(half_moves.stranded_in_undo, self._journeys, self._reversals)
        plan = half_moves.whole_moves_to(wanted, withins, self._root, stranded_by, self._entry.time)
        for path, source in sorted(plan.kept.items()):
            if look(path).kind != FOLDER:
                reason = half_moves.why_kept(source, self._root)
                self.not_undone.append(remainders.about(path, self._root, reason))
        return plan.steps, plan.obstacles

    def _take_data_folder_whole(self, data: DataFolder) -> None:
        """Replaces the reversals in a database server's data folder, so that all of it goes back or none
        does.

        If it stays, the reason is added to `not_undone`.
        """
        removed = {path: self._reversals.pop(path) for path in list(self._reversals) if data.holds(path)}
        # A deleted file of unknown author does not come back by itself here: the server may have removed it.
        taken = {author for reversal in removed.values() for author in reversal.taken}
        if not self._choices.unknown:
            taken.discard(authors.UNKNOWN_AUTHOR)
        if taken:
            changes, has_other_work, reason = way_back(self._project, self._entry, data)
            if not reason and has_other_work and (self._choices.merge or not self._choices.conflicts):
                reason = remainders.CONFLICTS
        else:
            is_likely = any(authors.LIKELY in reversal.left for reversal in removed.values())
            changes = {}
            has_other_work = False
            reason = _DECLINED if is_likely else remainders.UNKNOWN_AUTHOR
        if reason:
            # Redis may keep its few files among the project's own.
            places = sorted(removed) if data.folder == self._root else [data.folder]
            self.not_undone += [remainders.about(place, self._root, reason) for place in places]
            return
        self._data_folders.append(data.folder)
        # One doubt holds for all of it.
        author = frozenset([authors.AGENT if authors.AGENT in taken else authors.LIKELY])
        conflict = "the server has written to it since" if has_other_work else ""
        for path, change in changes.items():
            self._files[path] = change
            self._reversals[path] = Reversal(change.before, author, frozenset(), has_other_work, conflict)

    def _move_folders_back(self) -> None:
        """Plans a rename back for each moved folder whose content is not saved, such as `node_modules`.

        A folder that was moved twice goes straight back to its first place. One that cannot is added to
        `not_undone`.
        """
        moved = {path: change for path, change in self._files.items() if change.moved_to}
        stops = {change.moved_to for change in moved.values()}
        for path, change in moved.items():
            if path not in self._reversals or self._reversals[path].wanted is None:
                continue
            del self._reversals[path]
            passed = {path}
            while change.moved_to in moved and change.moved_to not in passed:
                passed.add(change.moved_to)
                change = moved[change.moved_to]
            is_there = Blockers().look(change.moved_to).kind == moved[path].before.kind
            if path in stops or (not is_there and look(path).kind == moved[path].before.kind):
                continue
            if is_there and not (os.path.lexists(path) or Blockers().of(path)):
                self.moves.append(Move(change.moved_to, path, change.within))
            else:
                reason = f"it was moved to {shown(change.moved_to, self._root)}, and cannot be moved back"
                self.not_undone.append(remainders.about(path, self._root, reason))

    def _move_files_back(self, wanted: dict[str, FileState]) -> None:
        """Plans a rename back for each file that had no copy and was only moved, and takes its paths out of
        `wanted`.

        That needs neither time nor room.
        """
        for source, path in large_files.only_moved(self._entry, wanted).items():
            is_free = wanted.get(path) == ABSENT and not (os.path.lexists(source) or Blockers().of(source))
            if is_free and look(path).mode == wanted[source].mode:
                self.moves.append(Move(path, source, self._files[path].within))
                del wanted[source], wanted[path]

    def _spell_back(self, files: dict[str, FileChange]) -> tuple[tuple[Respelling, ...], list[str]]:
        """Returns the renames by case that go back, and the paths of those that are only likely the agent's.

        Those that stay are added to `not_undone`. `files` are spelled as the log has them.
        """
        if all(self._spellings.of(path) == path for path in files):
            return (), []
        pieces = [(path, piece) for path, piece in self._recorded if path in files]
        recorded = {path for path, _ in pieces}
        pieces += pieces_of({path: change for path, change in files.items() if path not in recorded})
        if not self._choices.git:
            pieces = [(path, piece) for path, piece in pieces if not _is_spelled_by_git(piece)]

        def renames_by(*whose: str) -> tuple[Respelling, ...]:
            theirs = ((path, piece) for path, piece in pieces if piece.author in whose)
            return respellings_back(theirs, self._spellings)

        sure = renames_by(authors.AGENT)
        likely = renames_by(authors.AGENT, authors.LIKELY)
        possible = renames_by(authors.AGENT, authors.LIKELY, authors.UNKNOWN_AUTHOR)
        if not self._choices.likely:
            taken = sure
        elif self._choices.unknown:
            taken = possible
        else:
            taken = likely
        for left in sorted(set(possible) - set(taken)):
            reason = _DECLINED if left in likely else remainders.UNKNOWN_AUTHOR
            remainder = remainders.about(left.path, self._root, reason)
            if remainder not in self.not_undone:
                self.not_undone.append(remainder)
        own = ((path, piece) for path, piece in pieces if piece.author != authors.SOMEONE_ELSE)
        for path, name in respelled_since(own, self._spellings):
            reason = f"it has been renamed again since, so it does not get back the name {name}"
            self.not_undone.append(remainders.about(path, self._root, reason))
        return taken, [rename.path for rename in taken if rename in likely and rename not in sure]

    def _leave_running_logs(self) -> None:
        """Leaves out each file that is only likely the agent's, and that a program is still writing to.

        Such a file, like a server's log, is that program's, though it changed during a call. It then counts
        as of unknown author, so `--all` still takes it.
        """
        if self._choices.unknown:
            return
        open_files = OpenFiles()
        for path, reversal in self._reversals.items():
            is_doubtful = reversal.taken == {authors.LIKELY} and reversal.has_other_work
            if is_doubtful and not is_database(path) and open_files.is_written(path):
                self._reversals[path] = Reversal(None, frozenset(), frozenset([authors.UNKNOWN_AUTHOR]))

    def _follow_renames(self) -> None:
        """Adjusts the reversals so that a rename by one side and an edit by the other are no conflict.

        Somebody's edits go back along with a file that the task moved. A file that somebody has renamed since
        stays as it is, and is added to `not_undone`.
        """
        if self._choices.merge is False:
            return
        self._reversals |= renames.carried_back(
            self._journeys, self._reversals, self._histories, self._choices
        )
        self._send_along_with_folders()
        renamed = renames.renamed_since(self._project, self._reversals, self._files, self._spellings)
        for path, new_name in sorted(renamed.items()):
            del self._reversals[path]
            reason = f"it has been renamed since, and the task's work stays in {shown(new_name, self._root)}"
            self.not_undone.append(remainders.about(path, self._root, reason))

    def _send_along_with_folders(self) -> None:
        """Sends what somebody has put in a folder between two of its moves back to that folder's first place.

        If its path there is taken, it comes back where it was put, and that is added to `not_undone`.
        """
        sent = {}
        for path, place in sorted(renames.first_places(self._journeys, self._reversals).items()):
            home = self._spellings.of(place)
            if renames.will_be_free(home, self._reversals[path].wanted, self._reversals):
                self._reversals[home] = self._reversals.pop(path)
                self._files.setdefault(home, FileChange(ABSENT, ABSENT, parent_of(home)))
                sent[path] = home
            else:
                reason = _PLACE_IS_TAKEN.format(shown(home, self._root))
                self.not_undone.append(remainders.about(path, self._root, reason))
        self._journeys = [
            journey._replace(paths=[sent.get(journey.source, journey.source), *journey.paths[1:]])
            for journey in self._journeys
        ]

    def _warnings(self, changing: dict[str, Reversal]) -> list[str]:
        """Returns one warning for each kind of doubt or surprise that applies, with the files that it is
        about.

        `changing` has the reversal of each path that has a step.
        """
        later = {path for path, reversal in changing.items() if reversal.has_other_work}
        in_lines = {path for path in self.conflicts if changing[path].conflict == IN_THE_SAME_LINES}
        is_merged = self._choices.merge is not False
        unknown = [path for path, reversal in changing.items() if authors.UNKNOWN_AUTHOR in reversal.taken]
        sentences = (
            ("Only likely the agent's, and may hold your own edits: {}.", self._likely_steps),
            ("Of unknown author, and taken back too: {}.", unknown if self._choices.unknown else ()),
            (
                "It is not known who deleted this, and it comes back: {}.",
                () if self._choices.unknown else unknown,
            ),
            ("All of a server's data goes back together, as it was before the task: {}.", self._data_folders),
            (
                "Changed again since, and merged to keep that: {}.",
                later - self.conflicts if is_merged else (),
            ),
            ("Changed again since: {}. Those changes go too, where they conflict.", in_lines),
            (
                "Changed again since: {}. Those changes go too.",
                self.conflicts - in_lines if is_merged else later,
            ),
            (
                "There is no room for a copy, so it may go with none, and then has no redo: {}.",
                self.expendable,
            ),
            (_MOVED_INTO_STORE, self._too_large - self.expendable),
            ("Left as git has made it since: {}.", self._blocked_by_git),
            (
                "Your editor saved this during the task, and that stays: {}.",
                set(self._saved_by_hand) - self.conflicts,
            ),
            (_CAME_AND_WENT, [path for path in self._came_and_went if path not in changing]),
        )
        return [text.format(listing(paths, self._root, _MAX_WARNED_OF)) for text, paths in sentences if paths]


def _is_spelled_by_git(piece: FileChange) -> bool:
    """Tells whether git, and not the agent, chose the spelling of the file in this difference.

    git writes a file anew under its own spelling, also when it merges a pull into other work.
    """
    is_named = any(
        suspect.whose == authors.THIS_TASK and suspect.tie == authors.NAMES for suspect in piece.evidence
    )
    return piece.by == CARRIED or (bool(piece.brought) and not is_named)


def _is_saved_with_agents_work(piece: FileChange) -> bool:
    """Tells whether a person's editor saved the file during a call of this task that also named it."""
    own = (suspect for suspect in piece.evidence if suspect.whose == authors.THIS_TASK)
    return authors.EDITOR in piece.evidence and any(suspect.tie in authors.NAMING for suspect in own)


def history_of(change: FileChange, recorded: History | None) -> History:
    """Returns the differences that make up an entry's net `change` of a file, given those that its steps
    `recorded`.

    An entry may have no steps, and a commit hook may have changed the file after the last of them. That gets
    a difference of its own.
    """
    if recorded is None:
        return [change]
    last = recorded[-1]
    if last.after == change.after or is_same(last.after, change.after):
        return recorded
    return [*recorded, change._replace(before=last.after)]
