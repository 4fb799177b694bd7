"""Writes down what no scan tells of a call: its end, its journal, and what it did in git folders."""

from __future__ import annotations

import time
from contextlib import suppress

from tracker.base.events import ENDED, REFUSED
from tracker.base.files import ABSENT
from tracker.base.paths import is_covered, is_within
from tracker.base.recorder_link import CALL_ENDS, tell_recorder
from tracker.base.removals import remove_file
from tracker.checkpoints.capture.sightings import ChangeSighting, fate_note
from tracker.checkpoints.capture.tasks import DATABASE_NOTE, OpenCall, open_tasks
from tracker.checkpoints.repository.notes import NO_NOTE, RepositoryNote
from tracker.checkpoints.scans.differences import REMADE, Changes, with_stand_ins
from tracker.checkpoints.scans.places import Area
from tracker.checkpoints.store import authors, log
from tracker.checkpoints.store.authors import Suspect
from tracker.checkpoints.store.repository_changes import Repositories
from tracker.checkpoints.store.results import Result
from tracker.checkpoints.store.saver import SAVING_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.capture.journal import Journal

# The clock that stamps files may be this far behind ours.
_DISK_CLOCK_LAG_NS = 50_000_000


def close_call(call: OpenCall) -> Result:
    """Stores the result of a call that is over, removes its open record, and returns the result.

    Every task that waits to learn the call's fate is told. The call's own record goes last, so that whoever
    finds it after a kill can finish the job.
    """
    tell_recorder(CALL_ENDS, call.task.session, name=call.name)
    fate, result = call.watch.fate, result_so_far(call)
    for task in open_tasks():
        if task.has_note(fate_note(call.key)):
            task.keep(fate_note(call.key), {"fate": fate})
    if fate.how != REFUSED:
        call.task.add_result(result)
    else:
        # The call never ran, so what the recorder gave it while the question was open is another program's.
        if result.changes:
            call.task.add_result(Result(result.started, result.ended, result.changes, "another program"))
        call.task.drop(f"{DATABASE_NOTE}{call.key}")
        call.task.keep(refusal_note(call.name), result._replace(changes={}, remade=()).to_record())
    call.task.drop(call.name)
    return result


def refusal_note(call_name: str) -> str:
    """Returns the name of the record in which a task keeps the step of a refused call."""
    return f"refused-{call_name}"


def conclude_so_far(call: OpenCall, *, with_repositories: bool) -> OpenCall:
    """Stores the result up to now of a call that stays open, deletes its journal, and returns the call.

    From here on, only scans follow it. With `with_repositories`, the result includes what it did in git, and
    the returned call no longer has the snapshots to compare repositories with.
    """
    call.task.add_result(result_so_far(call if with_repositories else call.changed(repositories=NO_NOTE)))
    with suppress(FileNotFoundError):
        remove_file(call.task.journal_path(call.name))
    return call.changed(repositories=NO_NOTE) if with_repositories else call


def result_so_far(call: OpenCall) -> Result:
    """Returns the call's step as it stands now, without the differences that scans have found.

    The step has how the call ran, the changes in the recorder's journal, and what happened to repositories.
    """
    watch, fate, journal = call.watch, call.watch.fate, call.journal()
    now = max(call.task.now(), watch.started + 1)
    is_waited_for = fate.how == ENDED and (fate.was_awaited or not watch.background)
    # A step that nobody waits for keeps its place among the others, however long it goes on.
    ended = now if (is_waited_for and not fate.is_late) or watch.is_loose else watch.started + 1
    result = Result(
        watch.started,
        ended,
        {},
        watch.command,
        is_told=is_waited_for and not (fate.is_late or watch.background),
        call=call.key,
        outcome=ENDED if watch.is_loose else fate.how,
        exit_status=fate.exit_status,
        outward=watch.outward,
    )
    if journal:
        changes = _recorded_changes(call, journal, now)
        remade = journal.remade.union(path for path, change in changes.items() if change.by == REMADE)
        changes = {path: change for path, change in changes.items() if change.by != REMADE}
        result = result._replace(changes=changes, remade=tuple(sorted(remade)))
    if fate.how == REFUSED or not watch.repositories.snapshots:
        return result
    is_sure = is_waited_for or watch.is_loose or journal is not None
    repositories, files = _in_git_folders(call, journal, is_sure)
    evidence = (Suspect(authors.THIS_TASK, authors.ENDED if is_sure else authors.UNREPORTED, authors.COVERS),)
    files = {path: change._replace(evidence=evidence, seen=now) for path, change in files.items()}
    is_in_doubt = bool(repositories) and not (watch.forecast.git or journal)
    return result._replace(
        changes=result.changes | files, repositories=repositories, is_git_in_doubt=is_in_doubt
    )


def _recorded_changes(call: OpenCall, journal: Journal, now: int) -> Changes:
    """Returns the changes that the recorder saw the call make, each with the evidence that the call wrote it.

    `now` becomes the time at which they were seen.
    """
    watch, coverage = call.watch, call.watch.saving_rules()
    foreseen = Area(watch.forecast.places)
    named = {place.pattern for place in watch.forecast.places}
    changes = with_stand_ins(journal.changes(coverage, named), [watch.repositories], coverage)
    evidence = (Suspect(authors.THIS_TASK, authors.ENDED, authors.WROTE),)
    return {
        path: change._replace(
            evidence=evidence, seen=now, unforeseen=not watch.is_loose and path not in foreseen
        )
        for path, change in changes.items()
    }


def _in_git_folders(call: OpenCall, journal: Journal | None, is_sure: bool) -> tuple[Repositories, Changes]:
    """Returns what the call did to repositories, and the files of a git folder that it destroyed.

    `is_sure` says that the call was waited for or recorded. If it was not, and is not seen to run git either,
    only a destroyed repository is laid to it. What others did in git meanwhile is left out.
    """
    watch = call.watch
    note = _own_repositories(call, journal)
    by_top, files = note.changes(time.monotonic() + SAVING_SECONDS, lambda top: _is_made_by_task(top, call))
    if not (is_sure or watch.forecast.git):
        by_top = {top: change for top, change in by_top.items() if change.destroyed}
    if by_top:
        from tracker.checkpoints.repository.others import without_others

        by_top = without_others(by_top, _others_in_git(call))
    if watch.remote_tips:
        from tracker.checkpoints.capture.forced_pushes import with_replaced

        by_top = with_replaced(by_top, watch.remote_tips, note)
    return by_top, files


def _own_repositories(call: OpenCall, journal: Journal | None) -> RepositoryNote:
    """Returns the snapshots from before the call, of the repositories that it may have changed.

    It leaves out those in which the recorder has seen the call write nothing, though the user may have.
    """
    note = call.watch.repositories
    if journal is None or call.watch.forecast.delegates or call.watch.is_loose:
        return note
    snapshots = {
        folder: snapshot
        for folder, snapshot in note.snapshots.items()
        if "/.git" not in folder or is_covered(folder, journal.git_folders)
    }
    return note._replace(snapshots=snapshots)


def _others_in_git(call: OpenCall) -> list[Repositories]:
    """Returns what other calls, task commits and undos did to repositories since this call began.

    The oldest comes first.
    """
    from tracker.checkpoints.repository.task_commits import commits_of

    written = log.written_since(call.task.project, (call.started - _DISK_CLOCK_LAG_NS) / 1e9)
    entries = [entry for entry in written if entry.time * 1e9 >= call.started]
    results = [result for task in open_tasks() for result in task.results()]
    results += [step for entry in entries for step in entry.steps]
    # Any call sees what happened while it ran, but only one that runs git can answer for it.
    timed_changes = [
        (result.ended, result.repositories)
        for result in results
        if result.started > call.started and "git" in result.command
    ]
    for entry in entries:
        changes = commits_of(entry) if entry.steps else entry.repositories
        timed_changes.append((int(entry.time * 1e9), changes))
    return [changes for _, changes in sorted(timed_changes, key=lambda pair: pair[0])]


def _is_made_by_task(top: str, call: OpenCall) -> bool:
    """Tells whether the call's own task made the repository at `top`, in a new folder or in place of another.

    Such a repository is not worth bringing back if the call destroys it.
    """
    results = list(call.task.results())
    if any(top in result.repositories and result.repositories[top].destroyed for result in results):
        return True
    sighted = [ChangeSighting.from_record(record).changes for _, record in call.task.notes("seen-")]
    return any(
        change.before == ABSENT and is_within(path, top) and not is_within(change.within, top)
        for changes in (*(result.changes for result in results), *sighted)
        for path, change in changes.items()
        if change.seen <= call.started
    )
