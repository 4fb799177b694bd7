"""Prepares for a call that is about to run: what to watch, and what it would destroy that was not saved."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from guard import Finding, Report
from guard.display import printable
from guard.rules import RULES
from tracker.base.events import Answer, Session, ToolCall
from tracker.base.files import FILE, FileState
from tracker.base.paths import is_home_or_above, is_within, real_home
from tracker.checkpoints.capture.forecast import Forecast, forecast_of
from tracker.checkpoints.capture.task_files import MAX_TEXT, storable
from tracker.checkpoints.capture.watches import CallFate, CallWatch
from tracker.checkpoints.scans.coverage import Coverage, coverage_for
from tracker.checkpoints.scans.places import AffectedPlace, Listing, list_place
from tracker.checkpoints.scans.surveyor import Surveyor
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.results import RETURNED, Act
from tracker.checkpoints.store.saver import SAVING_SECONDS
from tracker.git import repositories

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.capture.database_calls import CallDatabases
    from tracker.checkpoints.capture.forced_pushes import Replacements

_RULE = "unsaved-change"


class UnsavedLoss(NamedTuple):
    """This is what a call would destroy in one place, and what could not be saved.

    `path` is the first of a `number` of such files in the place, and `reason` says why it has no copy.
    """

    place: AffectedPlace
    path: str
    number: int
    reason: str


class Announcement:
    """An announcement is a call that is about to run, with all that checkpoints have worked out about it."""

    def __init__(self, session: Session, call: ToolCall, reports: list[Report], project: Project) -> None:
        """Builds the call's watch from the analysis's reports: its forecast, and the folders to be scanned.

        If the guard asks about the call, the forecast is widened to all that the question is about. Nothing
        is saved yet. `is_trivial` becomes true if there is nothing to save or to record.
        """
        self._session = session
        self._reports = reports
        self._replacements = _replacements_in(reports)
        self._coverage = coverage = coverage_for(session)
        forecast = forecast_of(session, call, reports, coverage)
        # Each rule and place that the user has agreed to, if the call runs at all. `answer` fills it.
        self.agreed: list[tuple[str, str]] = []
        self._around = None
        allows_undoable = session.settings.undoable == "allow"
        if any(report.verdict == "ask" or (allows_undoable and report.findings) for report in reports):
            from tracker.base.stakes import stakes_in
            from tracker.checkpoints.capture.assurance import widened
            from tracker.gate.undoable import Surroundings

            self._stakes, self._around = stakes_in(reports), Surroundings(session.root, reports)
            if call.runs_program:
                forecast = widened(forecast, self._stakes, reports, self._around, allows_undoable)
        # A file tool changes the paths that it names, and no other. A request may change no file at all.
        is_scanned = forecast.opaque or (
            call.runs_program and not all(report.read_only for report in reports)
        )
        self.watch = CallWatch(
            started=0,
            root=project.root,
            forecast=forecast,
            command=storable(call.title(), project.root) if call.runs_program else call.name[:MAX_TEXT],
            named=() if call.runs_program else tuple(place.pattern for place in forecast.places),
            scopes=_scopes_for(forecast, project) if is_scanned else (),
            coverage=coverage.packed(),
            outward=_acts_in(reports, project.root),
            remote_tips=_remote_tips_in(self._replacements),
            fate=CallFate(RETURNED) if call.job else CallFate(),
            background=call.background,
            detaches=any(report.detaches for report in reports),
            id=call.id,
            transcript=call.transcript or session.transcript,
            job=call.job,
            is_served=call.served is not None,
            supervisor=tuple(call.supervisor),
        )
        self.databases: CallDatabases | None = None
        if any(report.databases for report in reports) or (forecast.opaque and session.settings.databases):
            from tracker.checkpoints.capture import database_calls

            self.databases = database_calls.CallDatabases(session, reports, forecast.opaque)
        # A file tool's write to the host's own plan folder is trivial, for example.
        self.is_trivial = not (call.runs_program or forecast.opaque or forecast.places or self.databases)

    def save_databases(self, project: Project) -> None:
        """Saves the databases that the call may change, and updates what the watch lists as beyond an undo.

        This takes long, so the caller should hold no lock.
        """
        if self.databases:
            self.databases.save(project)
            self.watch = self.watch._replace(outward=self.databases.acts_left(self.watch.outward))

    def answer(self, surveyor: Surveyor | None, fault: str) -> Answer:
        """Returns what checkpoints say to the call, once saving has been tried, and fills in `agreed`.

        The answer has a finding for each place where the call would destroy unsaved files. For each of the
        guard's questions, it says whether an undo could take that back. A `fault` is the reason why the call
        could not be recorded. Then nobody would find its copies, so nothing counts as saved.
        """
        verdict, setting = self._session.settings.policy.verdict_for(_RULE)
        losses = []
        if verdict != "allow":
            losses = self._losses(None if fault else surveyor, fault)
        answer = Answer([_finding(loss, verdict, setting) for loss in losses])
        if self._around and not fault:
            from tracker.checkpoints.capture.assurance import Assurance

            if surveyor:
                assurance = Assurance(surveyor, self._around, self._replacements)
                answer.stakes = [assurance.assessed(stake) for stake in self._stakes]
        findings = (finding for report in self._reports for finding in report.findings)
        self.agreed = [
            (finding.rule, AffectedPlace(finding.path, False).start) for finding in findings if finding.path
        ]
        self.agreed += [(_RULE, loss.place.start) for loss in losses]
        self.agreed += [(_RULE, stake.finding.path or os.sep) for stake in answer.stakes if stake.gap]
        if self.databases:
            from tracker.checkpoints.capture.database_findings import with_databases

            if fault:
                self.databases.fail(fault)
            answer.stakes = with_databases(answer.stakes, self._reports, self.databases.attempts)
            answer.notices += map(printable, self.databases.notices())
        return answer

    def _losses(self, surveyor: Surveyor | None, fault: str) -> list[UnsavedLoss]:
        """Returns a loss for each place where the call would destroy files that nothing could bring back.

        A place that could not be listed whole counts too. Without a surveyor nothing was saved, and `fault`
        says why.
        """
        coverage, destroyed = self._coverage, self._destroyed(surveyor)
        states = {path: state for listing in destroyed.values() for path, state in listing.states.items()}
        if surveyor:
            states = {path: surveyor.now.state_at(path) or state for path, state in states.items()}
        unsaved = {
            path: state
            for path, state in states.items()
            if not state.is_saved and (state.size or state.kind != FILE)
        }
        lost = _missed_among(unsaved, surveyor, coverage)
        losses = []
        for place, listing in destroyed.items():
            if paths := [path for path in listing.states if path in lost]:
                reason = surveyor.why_unsaved(paths[0]) if surveyor else fault
                losses.append(UnsavedLoss(place, paths[0], len(paths), reason))
            elif not listing.is_whole and not coverage.output_among([os.path.join(place.start, "any")]):
                losses.append(UnsavedLoss(place, place.start, 1, listing.gap))
        return losses

    def _destroyed(self, surveyor: Surveyor | None) -> dict[AffectedPlace, Listing]:
        """Returns a listing of the files in each place that the call would delete or overwrite.

        Folders of installed packages are left out, unless a file tool names the path. A package is saved if
        that can be done, but an install brings it back anyway.
        """
        coverage, deadline = self._coverage, time.monotonic() + SAVING_SECONDS
        places = [
            place
            for place in self.watch.forecast.places
            if place.destroys
            and (place.pattern in self.watch.named or not coverage.dependency_folder_of(place.start))
        ]
        if surveyor is None:
            return {place: list_place(place, coverage, deadline) for place in places}
        return {place: surveyor.listings[place] for place in places}


def _scopes_for(forecast: Forecast, project: Project) -> tuple[str, ...]:
    """Returns the folders to scan: the project, and each work tree in which git may put files."""
    folders = [*forecast.repositories, project.root] if forecast.moves_files else forecast.repositories
    scopes = {project.scope, *filter(None, map(repositories.top_of, folders))}
    # Above the home folder lies the whole system.
    home = real_home()
    scopes = {scope for scope in scopes if scope == home or not is_home_or_above(scope)}
    outermost = (scope for scope in scopes if not any(is_within(scope, other) for other in scopes - {scope}))
    return tuple(sorted(outermost))


def _acts_in(reports: list[Report], root: str) -> tuple[Act, ...]:
    """Returns what the command does beyond this machine's files, such as a push, with secrets masked.

    A push that names no remote gets the one that git would use.
    """
    acts = []
    for outward in (act for report in reports for act in report.outward):
        target = outward.target
        if outward.kind == "push" and outward.folder and not target:
            from tracker.git.remotes import push_remote_of

            target = push_remote_of(outward.folder)
        acts.append(Act(outward.kind, outward.program, storable(target, root) if target else target))
    return tuple(dict.fromkeys(acts))


def _replacements_in(reports: list[Report]) -> Replacements:
    """Returns the remote branches that each of the call's pushes with a lease would replace."""
    leased = [effect.lease for report in reports for effect in report.effects if effect.lease]
    if not leased:
        return {}
    from tracker.checkpoints.capture.forced_pushes import replacements_for

    return replacements_for(leased)


def _remote_tips_in(replacements: Replacements) -> tuple[tuple[str, str, str, str], ...]:
    """Returns the git folder, remote, branch and commit of each remote branch that may be replaced."""
    if not replacements:
        return ()
    from tracker.checkpoints.capture.forced_pushes import tips_at_stake

    return tips_at_stake(replacements)


def _missed_among(unsaved: dict[str, FileState], surveyor: Surveyor | None, coverage: Coverage) -> set[str]:
    """Returns those of the unsaved paths that neither git nor a build could bring back."""
    if not unsaved:
        return set()
    from tracker.git.tracked import clean_among

    # With no store, only git itself can bring a file back.
    in_git = surveyor.repositories.vouched(unsaved) if surveyor else clean_among(unsaved)
    lost = unsaved.keys() - in_git
    return lost - coverage.output_among(lost)


def _finding(loss: UnsavedLoss, verdict: str, setting: str) -> Finding:
    """Returns the `unsaved-change` finding that tells the user of this loss."""
    program = loss.place.program or "a redirect"
    verb = "deletes" if loss.place.action == "delete" else "overwrites"
    what = (
        f"{loss.path} and {loss.number - 1} more, which are" if loss.number > 1 else f"{loss.path}, which is"
    )
    message = f"{program} {verb} {what} not in git and could not be saved: {loss.reason}"
    return Finding(_RULE, verdict, message, path=loss.path, remedy=RULES[_RULE].remedy, setting=setting)
