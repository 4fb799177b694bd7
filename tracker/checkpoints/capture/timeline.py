"""Keeps a project's one row of scans. Each is compared with the one before, and each difference is recorded.

A scan is made whenever a call begins or ends. So between two scans, the same calls were open throughout.
"""

from __future__ import annotations

import os
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager

from guard.spellings import PathSet, Spellings
from tracker.base.events import Session
from tracker.base.files import ABSENT, FOLDER, Blockers, FileState
from tracker.base.paths import ancestors
from tracker.checkpoints.capture import sightings
from tracker.checkpoints.capture.conclusions import close_call
from tracker.checkpoints.capture.forecast import Forecast
from tracker.checkpoints.capture.tasks import OpenCall, open_calls
from tracker.checkpoints.capture.watches import CallWatch
from tracker.checkpoints.scans.coverage import coverage_for
from tracker.checkpoints.scans.differences import Changes, differences, with_stand_ins
from tracker.checkpoints.scans.places import Area
from tracker.checkpoints.scans.survey import Survey, has_survey, survey_lock
from tracker.checkpoints.scans.surveyor import Surveyor, heads_of
from tracker.checkpoints.store.changes import FileChange
from tracker.checkpoints.store.copies import in_use, mind_spare
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.saver import Saver
from tracker.git.repositories import operation_in

# A hook has 25 seconds in all.
HOOK_LOCK_SECONDS = 15
# A call whose end is never reported stays open for this long after its task is over.
LASTING_NS = 3600 * 10**9


@contextmanager
def timeline_of(project: Project, seconds: float = HOOK_LOCK_SECONDS) -> Iterator[Timeline]:
    """Yields the project's timeline, and meanwhile holds the lock under which its calls open and close.

    It raises Busy if the lock cannot be had within `seconds`.
    """
    began = time.monotonic()
    mind_spare()
    with survey_lock(project, seconds), in_use():
        yield Timeline(project, began)


@contextmanager
def writing_ourselves(project: Project, path: str) -> Iterator[None]:
    """Keeps what Ringfence writes to one of the project's files from being taken for an open call's work."""
    if not any(call.task.project.folder == project.folder for call in open_calls()):
        yield
        return
    with timeline_of(project) as timeline, Saver() as saver:
        before = saver.save(path)
        yield
        timeline.step_over({path: FileChange(before, saver.save(path), os.path.dirname(path))})


class Timeline:
    """A timeline scans a project, gives the differences to the calls that are open, and closes those calls.

    It is valid only under the lock that `timeline_of` holds. `began` is the monotonic time of asking for that
    lock.
    """

    def __init__(self, project: Project, began: float) -> None:
        self._project = project
        self._began = began
        # The open calls of all projects, by their keys. Another project's may name a path in this one.
        self.calls = {call.key: unless_expired(call) for call in open_calls()}
        # What the latest scan has recorded, and the calls that were closed after it.
        self.changes: Changes = {}
        if self.own_calls and not has_survey(project):
            from tracker.checkpoints.capture.migration import migrate_open_calls

            migrate_open_calls(project, self.own_calls)

    @property
    def own_calls(self) -> list[OpenCall]:
        """Returns the open calls of this timeline's project."""
        return [call for call in self.calls.values() if call.task.project.folder == self._project.folder]

    def update(self, call: OpenCall) -> None:
        """Replaces an open call's record with this version, both here and in the store."""
        self.calls[call.key] = call
        call.keep()

    def survey_before(self, watch: CallWatch) -> Surveyor:
        """Looks at all that a call which is about to run may change, saves it, and returns the surveyor.

        The caller has to pass that to `record` next.
        """
        surveyor = self._surveyor(watch, is_before_call=True)
        self._look(surveyor, watch)
        surveyor.list_for_call(watch.forecast.places, watch.named)
        surveyor.save()
        return surveyor

    def scan_after(self, watch: CallWatch) -> None:
        """Records what has changed where that call could have changed anything."""
        if watch.scopes or watch.forecast.places:
            surveyor = self._surveyor(watch, is_before_call=False)
            self._look(surveyor, watch)
            surveyor.save()
            self.record(surveyor)
            if surveyor.has_scanned and surveyor.saver.late:
                from tracker.checkpoints.capture.notices import hand_over_backlog

                # What the call has written is then safe by the next one, if that gives it a moment.
                hand_over_backlog(surveyor, self._project)

    def catch_up(self) -> None:
        """Records what has changed during the open calls, and closes those that are over."""
        calls = sorted(self.own_calls, key=lambda call: call.started)
        scanned = [call for call in calls if call.watch.scopes]
        # One scan of the project serves all calls. If none needs a scan, each has its own paths looked at.
        for call in scanned[-1:] or calls:
            self.scan_after(call.watch)
        self.close_ended()

    def scan_project(self) -> None:
        """Records what has changed in the project, even if no call is open."""
        surveyor = self._own_surveyor()
        self._scan(surveyor)
        surveyor.save()
        self.record(surveyor)

    def record(self, surveyor: Surveyor, beginning: CallWatch | None = None) -> None:
        """Gives the differences that the surveyor has found to the open calls, and then stores its survey.

        The survey becomes the latest only afterwards, so that a crash loses no difference. `beginning` is the
        watch of a call that is about to be opened, whose places the survey has to keep too.
        """
        earlier, now = surveyor.earlier, surveyor.now
        watches = [call.watch for call in self.own_calls]
        places = [place for watch in watches for place in watch.forecast.places]
        named = PathSet(place.pattern for place in places if "*" not in place.pattern)
        changes = differences(earlier, now, surveyor.differing, named)
        by_git: set[str] = set()
        if changes and watches:
            changes = with_stand_ins(changes, [watch.repositories for watch in watches], now.coverage)
        # A file tool's own write is no work of git's, but a pull may have come just before it.
        may_be_gits = surveyor.has_scanned or beginning is not None
        if changes and may_be_gits and any(watch.scopes for watch in watches):
            by_git = _mark_git_work(changes, surveyor, [watch.forecast for watch in watches])
        if changes:
            extras = earlier.extras + now.extras
            sightings.record(self._project, changes, list(self.calls.values()), extras, by_git)
        self.changes = changes
        self._note_written(surveyor)

        if beginning:
            places += beginning.forecast.places
        now.narrow_to(places)
        if surveyor.has_scanned:
            for baseline in now.baselines:
                baseline.keep(self._project)
        now.keep(self._project)

    def close(self, call: OpenCall) -> None:
        """Stores the call's result, adds its changes to `changes`, and takes it off the open calls."""
        self.changes = self.changes | close_call(call).changes
        del self.calls[call.key]

    def close_ended(self) -> None:
        """Closes the project's calls that are over. The caller must have made a scan after their ends."""
        for call in self.own_calls:
            if call.watch.fate.is_over:
                self.close(call)

    def step_over(self, changes: dict[str, FileChange], *, by_person: bool = False) -> None:
        """Puts changes that are known to be no call's, such as an undo's, in the survey, so that no scan
        finds them.

        If a file had changed before that, the difference is recorded as any other. With `by_person`, that
        earlier difference is given to none of the open calls.
        """
        surveyor = self._own_surveyor()
        earlier, now = surveyor.earlier, surveyor.now
        now.files |= {path: change.before for path, change in changes.items()}
        if found := differences(earlier, now, changes, ()):
            calls = [] if by_person else list(self.calls.values())
            sightings.record(self._project, found, calls, now.extras, set())
        # The folders that came or went with the changes are no call's work either.
        blockers, spellings = Blockers(), Spellings()
        for folder in {folder for path in changes for folder in ancestors(path)}:
            state = blockers.look(folder) if spellings.of(folder) == folder else ABSENT
            known = earlier.state_at(folder)
            if known is not None and (known.kind == FOLDER) != (state.kind == FOLDER):
                now.files[folder] = state
        now.files |= {path: change.after for path, change in changes.items()}
        now.narrow_to([place for call in self.own_calls for place in call.watch.forecast.places])
        now.keep(self._project)

    def state_at(self, path: str) -> FileState | None:
        """Returns the path's state in the latest survey, or None if that has not looked at it."""
        return self._latest_survey(self._project.scope).state_at(path)

    def states_within(self, places: Container[str]) -> dict[str, FileState]:
        """Returns the states that the latest survey has for those paths and for all below them."""
        return self._latest_survey(self._project.scope).states_within(places)

    def _surveyor(self, watch: CallWatch, *, is_before_call: bool) -> Surveyor:
        """Returns a surveyor that compares the disk with the latest survey, under this call's rules for
        saving.
        """
        # A file tool scans nothing, but what its files were is in the project's baseline.
        earlier = self._latest_survey(*(watch.scopes or (self._project.scope,)))
        return Surveyor(earlier, watch.saving_rules(), self._began, is_before_call=is_before_call)

    def _own_surveyor(self) -> Surveyor:
        """Returns a surveyor for use outside any call.

        It saves by the settings of the latest scan, if there was one.
        """
        earlier = self._latest_survey(self._project.scope)
        is_known = has_survey(self._project)
        coverage = earlier.coverage if is_known else coverage_for(Session("", "", self._project.root))
        return Surveyor(earlier, coverage, self._began, is_before_call=False)

    def _latest_survey(self, *scopes: str) -> Survey:
        """Reads the latest survey, with the baselines of those folders and of all that are scanned for open
        calls.
        """
        of_calls = (scope for call in self.own_calls for scope in call.watch.scopes)
        return Survey.latest(self._project, [*scopes, *of_calls])

    def _look(self, surveyor: Surveyor, watch: CallWatch) -> None:
        """Has the surveyor look wherever the call may change something.

        That is a whole scan if the call has folders to be scanned, and otherwise only the places of its
        forecast.
        """
        if watch.scopes:
            self._scan(surveyor)
        else:
            area = Area(watch.forecast.places)
            surveyor.look_at([path for path in surveyor.earlier.files if path in area])
            surveyor.list_again(watch.forecast.places)
        for path in watch.named:
            surveyor.look_at([path])
            surveyor.look_at_way_to(path)

    def _scan(self, surveyor: Surveyor) -> None:
        """Has the surveyor scan the project, and look for new files in the open calls' places."""
        surveyor.scan(self._project.folder)
        surveyor.list_again({place for call in self.own_calls for place in call.watch.forecast.places})

    def _note_written(self, surveyor: Surveyor) -> None:
        """Notes the named paths that a call has written to, if it may go on in the background."""
        # A pull may rewrite a file with the content that it had.
        touched = surveyor.differing if surveyor.now.heads == surveyor.earlier.heads else self.changes.keys()
        for call in self.own_calls:
            watch = call.watch
            if not (watch.background or watch.detaches) or watch.fate.is_over:
                continue
            named = {place.pattern for place in watch.forecast.places if place.pattern in touched}
            written = {path for path in named - set(watch.written) if _was_written(path, surveyor)}
            if written:
                self.update(call.changed(written=(*watch.written, *sorted(written))))


def _mark_git_work(changes: Changes, surveyor: Surveyor, forecasts: list[Forecast]) -> set[str]:
    """Marks the changes that a git command made, and returns the paths that git has provably written.

    After most calls git has done nothing, and then the code that tells its work apart is not loaded.
    """
    earlier = surveyor.earlier
    heads = surveyor.now.heads if surveyor.has_scanned else heads_of(earlier.heads)
    has_moved = heads != earlier.heads or any(forecast.moves_files for forecast in forecasts)
    if not (has_moved or any(map(operation_in, heads))):
        return set()
    from tracker.checkpoints.capture.git_motion import mark_git_work

    return mark_git_work(changes, earlier, heads, forecasts)


def _was_written(path: str, surveyor: Surveyor) -> bool:
    """Tells whether the path's kind, mode or modification time differs between the surveyor's two surveys.

    The answer is no if either survey has not looked at the path.
    """
    before, after = surveyor.earlier.state_at(path), surveyor.now.state_at(path)
    if before is None or after is None:
        return False
    return (before.kind, before.mode, before.stamp.modified) != (after.kind, after.mode, after.stamp.modified)


def unless_expired(call: OpenCall) -> OpenCall:
    """Returns the call marked as over if we have waited long enough for its end, and otherwise unchanged.

    The wait starts when its task's turn ends. A job whose supervisor is still alive never expires.
    """
    watch = call.watch
    over_at = call.task.note("entry").get("over_at")
    if watch.fate.is_over or over_at is None or time.time_ns() < over_at + LASTING_NS:
        return call
    if watch.supervisor:
        from tracker.base.processes import living

        # A job's supervisor reports the end, however long that takes.
        if living(list(watch.supervisor)):
            return call
    return call.changed(fate=watch.fate._replace(ended=over_at + LASTING_NS, is_late=True))
