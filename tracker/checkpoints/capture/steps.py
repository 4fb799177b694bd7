"""Makes a task's steps out of its records, now that more is known of how each call ran."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from tracker.base import events
from tracker.base.files import ABSENT, CTIME_IS_CREATION, DISTRUSTED, IN_CLOUD
from tracker.checkpoints.capture.conclusions import result_so_far
from tracker.checkpoints.capture.sightings import ChangeSighting, Presence, fate_note
from tracker.checkpoints.capture.task_files import session_key_in
from tracker.checkpoints.capture.tasks import OpenCall, Task
from tracker.checkpoints.capture.watches import CallFate
from tracker.checkpoints.scans.differences import REMADE, UNSCANNED, Changes
from tracker.checkpoints.store import authors
from tracker.checkpoints.store.authors import Suspect
from tracker.checkpoints.store.changes import CARRIED, GIT, FileChange
from tracker.checkpoints.store.likeness import is_same
from tracker.checkpoints.store.net_changes import sums_with_pieces
from tracker.checkpoints.store.repository_changes import joined
from tracker.checkpoints.store.results import RETURNED, UNREPORTED, Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.store.database_changes import DatabaseChange

# A piece is one difference at one path. A step may have several for the same path.
_Pieces = list[tuple[str, FileChange]]
# A transcript rounds its times down to this.
_MILLISECOND_NS = 10**6
# A command that was told to stop may go on writing for this long.
_DYING_NS = 10**9


class TaskSteps(NamedTuple):
    """This is all that a task has done, as far as is known now."""

    # There is one step for each call, oldest first.
    steps: list[Result]
    # What changed while the task's calls were open, and is someone else's.
    disowned: Changes
    # Whether nothing more can be learnt: no call is open that is the task's, or that may yet be refused.
    is_complete: bool
    # What the steps together have done to each database.
    databases: tuple[DatabaseChange, ...] = ()


def steps_of(task: Task, open_calls: Mapping[str, OpenCall]) -> TaskSteps:
    """Returns the task's steps: one for each call, with the changes that this call explains best.

    `open_calls` are those of all tasks, by their keys. The caller holds the timeline's lock.
    """
    own_calls = [open_calls.get(call.key, call) for call in task.calls()]
    results_by_call: dict[str, list[Result]] = {}
    for result in (*task.results(), *map(result_so_far, own_calls)):
        # A result that names no call is a step by itself.
        results_by_call.setdefault(result.call or str(len(results_by_call)), []).append(result)

    evidence = _TaskEvidence(task, open_calls)
    pieces_by_call: dict[str, _Pieces] = {}
    disowned: _Pieces = []
    for call, path, change in evidence.judged_changes():
        if change.author != authors.SOMEONE_ELSE:
            pieces_by_call.setdefault(call, []).append((path, change))
        elif change.by not in (REMADE, UNSCANNED):
            disowned.append((path, change))

    steps = [_step(results, pieces_by_call.get(call, [])) for call, results in results_by_call.items()]
    steps = [step for step in steps if not _is_idle_recording(step)]
    is_complete = all(call.watch.is_loose for call in own_calls) and not evidence.awaits_another
    task_steps = TaskSteps(
        sorted(steps, key=lambda step: step.ended), sums_with_pieces(disowned), is_complete
    )
    return _with_databases(task_steps, task) if task.follows_databases else task_steps


def _with_databases(found: TaskSteps, task: Task) -> TaskSteps:
    """Returns the steps with each one's changes to databases added, and with the task's net change to each.

    The net goes by when each change was seen, since a step in the background outlasts later ones.
    """
    from tracker.checkpoints.capture.database_timeline import pieces_of
    from tracker.checkpoints.store.database_changes import claimed, net_of

    pieces = pieces_of(task, {step.call: step.outcome for step in found.steps})
    steps = [
        step._replace(databases=net_of(piece.change for piece in pieces if piece.call == step.call))
        for step in found.steps
    ]
    return found._replace(steps=steps, databases=net_of(claimed(piece.change for piece in pieces)))


class _TaskEvidence:
    """Joins each difference that the task was given with the fates of the calls that were present."""

    def __init__(self, task: Task, open_calls: Mapping[str, OpenCall]) -> None:
        """Reads the differences that scans gave the task, and how each call that was open then has ended.

        `awaits_another` becomes true if one of those calls is still open and unreported, and so may yet be
        refused.
        """
        self._task = task
        self._sightings: list[ChangeSighting] = []
        for _, record in task.notes("seen-"):
            with suppress(KeyError, TypeError, ValueError, AttributeError):
                self._sightings.append(ChangeSighting.from_record(record))
        keys = {presence.call for sighting in self._sightings for presence in sighting.present}
        self._fates: dict[str, CallFate] = {}
        for key in keys:
            if key in open_calls:
                self._fates[key] = open_calls[key].watch.fate
            else:
                self._fates[key] = CallFate(*task.note(fate_note(key)).get("fate", ()))
        self.awaits_another = any(self._fates[key].how == UNREPORTED for key in keys & open_calls.keys())

    def judged_changes(self) -> Iterator[tuple[str, str, FileChange]]:
        """Yields a triple for each change that scans of the task's project found while it had a call open.

        It has the key of the task's call that explains it best, the path, and the change with evidence.
        """
        own_project = self._task.project.folder
        # Another project's scans see a path outside both, and know of calls that ours have missed.
        elsewhere: dict[str, list[ChangeSighting]] = {}
        for sighting in self._sightings:
            if sighting.project != own_project:
                for path in sighting.changes:
                    elsewhere.setdefault(path, []).append(sighting)
        for sighting in self._sightings:
            if sighting.project != own_project:
                continue
            for path, change in sighting.changes.items():
                present = sighting.present
                for other in elsewhere.get(path, ()):
                    if is_same(other.changes[path].after, change.after):
                        present += tuple(
                            presence for presence in other.present if presence.task != self._task.key
                        )
                call, judged = self._judged(change, present)
                yield call, path, judged

    def _judged(self, change: FileChange, present: tuple[Presence, ...]) -> tuple[str, FileChange]:
        """Returns the key of this task's call that explains a change best, and the change with evidence.

        `present` are the calls of any task that were open when the change came about.
        """
        suspects = {presence.call: self._suspect(presence, change) for presence in present}
        own_calls = [call for call, suspect in suspects.items() if suspect.whose == authors.THIS_TASK]
        best = max(own_calls, key=lambda call: authors.strength_of(suspects[call]))
        evidence = tuple(dict.fromkeys(suspects.values()))
        return best, change._replace(evidence=evidence, unforeseen=suspects[best].tie not in authors.NAMING)

    def _suspect(self, presence: Presence, change: FileChange) -> Suspect:
        """Describes a call that was open during the change: whose it is, how it ran, and what ties it to the
        path.
        """
        if presence.task == self._task.key:
            whose = authors.THIS_TASK
        elif session_key_in(presence.task) == session_key_in(self._task.key):
            whose = authors.THIS_SESSION
        else:
            whose = authors.OTHER_SESSION
        return Suspect(whose, _run_of(self._fates[presence.call], presence, change), presence.tie)


def _run_of(fate: CallFate, presence: Presence, change: FileChange) -> str:
    """Returns how a call was running when a change came about, as one of the words in `authors`.

    If the first scan after the call's end came late, the file's own time shows whether it changed before that
    end.
    """
    if fate.how == events.REFUSED:
        return authors.NOT_RUNNING
    is_named = presence.tie in authors.NAMING
    changed_at = _time_of(change)
    may_be_after_end = fate.is_late and change.seen > fate.ended
    if may_be_after_end and fate.ended and changed_at > fate.ended + _MILLISECOND_NS:
        is_long_over = changed_at > fate.ended + _DYING_NS
        return authors.NOT_RUNNING if is_long_over and not is_named else authors.OUT_OF_TIME
    if fate.how == UNREPORTED:
        return authors.UNREPORTED
    if presence.was_in_background and not fate.was_awaited:
        return authors.BACKGROUND
    is_untimed = may_be_after_end and not (changed_at and fate.ended)
    if not is_named and (is_untimed or 0 < changed_at < fate.began):
        return authors.OUT_OF_TIME
    return authors.INTERRUPTED if fate.how == events.INTERRUPTED else authors.ENDED


def _time_of(change: FileChange) -> int:
    """Returns when the file last changed. A folder, a link and what is gone have no such time, and get 0."""
    stamp = change.after.stamp
    has_no_change_time = CTIME_IS_CREATION or stamp.changed in (DISTRUSTED, IN_CLOUD)
    return stamp.modified if has_no_change_time else stamp.changed


def _step(results: list[Result], pieces: _Pieces) -> Result:
    """Returns the one step that sums up a call, with its changes to files and to repositories.

    `results` are what was written down of the call, and `pieces` are the differences that scans gave it.
    Folders of a build and folders that no scan reads are listed apart from the changes.
    """
    # A result with a reported end comes last, since the step takes its outcome from the last one.
    results = sorted(results, key=lambda result: (result.outcome not in (UNREPORTED, RETURNED), result.ended))
    repositories = joined(result.repositories for result in results)
    remade = {path for result in results for path in result.remade}
    unscanned = set[str]()
    known = [(path, change) for result in results for path, change in result.changes.items()]
    scanned: dict[str, FileChange] = {}
    for path, change in pieces:
        own = authors.own_suspect(change.evidence)
        assert own is not None
        if change.by in (REMADE, UNSCANNED):
            is_own = change.may_be_committed or own.tie in (*authors.NAMING, authors.WROTE)
            if is_own and change.by == UNSCANNED:
                unscanned.add(path)
            if is_own and (change.by == REMADE or change.after == ABSENT):
                remade.add(path)
        elif own.tie == authors.WROTE:
            # The journal has that change, from the first touch on.
            scanned.setdefault(path, change)
        elif change.by == CARRIED and not (repositories or change.brought) and change.may_be_committed:
            # Where no repository has changed, `--git` has nothing to take back, so a plain undo has to.
            known.append((path, change._replace(by=GIT)))
        else:
            known.append((path, change))
    changes = sums_with_pieces((path, _completed(change, scanned.get(path))) for path, change in known)
    # A command that names git's files has them among its own.
    repositories = {
        top: change._replace(files={path: file for path, file in change.files.items() if path not in changes})
        for top, change in repositories.items()
    }
    return results[-1]._replace(
        changes=changes,
        repositories=repositories,
        is_git_in_doubt=any(result.is_git_in_doubt for result in results),
        remade=tuple(sorted(remade)),
        unscanned=tuple(sorted(unscanned)),
    )


def _completed(recorded: FileChange, scanned: FileChange | None) -> FileChange:
    """Returns the recorder's change with what only a scan knows: git's part, and any missing copy."""
    if scanned is None:
        return recorded
    before = recorded.before if recorded.before.is_saved else scanned.before
    return recorded._replace(before=before, by=scanned.by, brought=scanned.brought)


def _is_idle_recording(step: Result) -> bool:
    """Tells whether this is a step that the recorder opened between calls, and in which nothing changed.

    The recorder opens one for a process that no hook has announced.
    """
    return step.call.startswith("call-loose-") and not (step.changes or step.remade or step.repositories)
