"""Judges a tool call with the session's settings, free folders and grants."""

from __future__ import annotations

from guard import Policy
from guard.analysis.site import Inspector
from guard.checking import check, check_tool, check_unread, check_write
from guard.lookup import on_demand
from tracker.base.events import Answer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from guard import Finding, Report
    from guard.analysis.positions import Passage
    from guard.leaks.pushes import Push
    from guard.processes.table import ProcessTable
    from tracker.base.events import Session, ToolCall
    from tracker.base.stakes import Stake
    from tracker.gate.process_owners import Witness

_inspect_push = on_demand("tracker.secrets", "pushes.inspect_push")
_variables_in = on_demand("tracker.secrets", "sightings.variables_in")
_new_files = on_demand("tracker.git", "additions.new_files")


def answer_to(session: Session, call: ToolCall, findings: list[Finding], stakes: list[Stake]) -> Answer:
    """Returns the answer to a call, with those of its findings that still stand.

    It drops those that are moot, that the setting `undoable` spares, or that the user has said yes to.
    """
    allows = session.settings.undoable == "allow"
    spared = {id(stake.finding) for stake in stakes if stake.is_moot or (allows and stake.is_spared)}
    findings = [finding for finding in findings if id(finding) not in spared]
    if not findings:
        return Answer()
    from tracker.gate.grants import covered_by_a_yes, not_granted

    if allows and call.reports_yes:
        stakes = [stake._replace(yes_covers=covered_by_a_yes(stake)) for stake in stakes]
    answer = Answer(not_granted(session, call, findings, stakes))
    left = set(map(id, answer.findings))
    answer.stakes = [stake for stake in stakes if id(stake.finding) in left]
    return answer


def is_blocked(reports: list[Report]) -> bool:
    """Tells whether the call is refused, whatever checkpoints may save for it."""
    for report in reports:
        for finding in report.findings:
            if finding.verdict == "block" and not _may_be_moot(finding, report):
                return True
    return False


def _may_be_moot(finding: Finding, report: Report) -> bool:
    """Tells whether a finding is only about databases, and would fall away if those can be saved first."""
    from tracker.base.stakes import uses_behind

    uses = uses_behind(finding, report)
    return bool(uses) and all(use.asks_only_if_unsaved for use in uses)


def reports_for(
    session: Session, call: ToolCall, passage: Passage | None = None, *, witness: Witness | None = None
) -> list[Report]:
    """Returns the guard's reports on a call: one for its command or server's tool, and one for each file.

    The host's own and added folders are free, but no grant counts. A call in a terminal has a `passage`.
    A call that is about to run has a `witness` of what the session has started. Its kills are then checked
    against the running processes, and its pushes against the repository.
    """
    policy = session.settings.policy
    machine = _MachineReadings(session, call, witness) if witness else None
    reports = _reports(session, call, policy, passage, machine)
    if passage is not None and call.command is not None and not reports[0].parsed:
        passage.note_unread(call.command)
    # Listing the free folders takes time, so it waits until a finding is about a path.
    if any(finding.path for report in reports for finding in report.findings):
        folders = session.free_folders()
        if folders:
            return _reports(session, call, _also_allowing(policy, folders), passage, machine)
    return reports


def with_prefix(session: Session, prefix: str, command: str, shell: str) -> str:
    """Returns the text to judge, where the host runs the user's `prefix` before each command.

    A prefix that is itself a finding is left out, since it would bring a question with every command.
    """
    if not prefix or check(prefix, root=session.root, shell=shell, policy=session.settings.policy).findings:
        return command
    return f"{prefix}\n{command}"


class _MachineReadings:
    """Keeps the processes and the pushes that were read for one call, so that a second check reuses them."""

    def __init__(self, session: Session, call: ToolCall, witness: Witness) -> None:
        self._session = session
        self._call = call
        self._witness = witness
        self._table: ProcessTable | None = None
        self._inspected_pushes: list[tuple[str, list[str]] | None] = []
        self._next_push = 0

    def process_table(self) -> ProcessTable:
        """Returns the machine's processes, which are read when they are first asked for."""
        if self._table is None:
            from tracker.gate.process_table import MachineTable

            self._table = MachineTable(self._session, self._call, self._witness)
        return self._table

    def begin_check(self) -> Inspector:
        """Returns the inspector for one check of the call, which starts again at the call's first push."""
        self._next_push = 0
        return Inspector(self._inspect_next_push, _variables_in, _new_files)

    def _inspect_next_push(self, push: Push) -> tuple[str, list[str]] | None:
        """Returns the remote's address and what the push would leak there, or None if git cannot tell.

        The policy plays no part in the analysis, so each check meets the same pushes in the same order.
        """
        if self._next_push == len(self._inspected_pushes):
            self._inspected_pushes.append(_inspect_push(push))
        inspected = self._inspected_pushes[self._next_push]
        self._next_push += 1
        if inspected is None:
            return None
        address, leaks = inspected
        # The guard adds to the list that it is given.
        return address, list(leaks)


def _reports(
    session: Session,
    call: ToolCall,
    policy: Policy,
    passage: Passage | None,
    machine: _MachineReadings | None,
) -> list[Report]:
    """Checks each part of the call under that policy. With no `machine`, no process or push is inspected."""
    root, cwd = session.root, call.cwd
    processes = machine.process_table if machine else None
    inspector = machine.begin_check() if machine else None
    reports = []
    if call.command is not None:
        reports.append(
            check(
                call.command,
                root=root,
                cwd=cwd,
                shell=call.shell,
                policy=policy,
                passage=passage,
                processes=processes,
                inspector=inspector,
            )
        )
    if served := call.served:
        settings_of = served.settings_of
        reports.append(
            check_tool(
                served.server,
                served.tool,
                served.arguments,
                root=root,
                cwd=cwd,
                shell=call.shell,
                policy=policy,
                processes=processes,
                inspector=inspector,
                server_settings=(lambda alias: settings_of(session.host, root, alias)) if machine else None,
            )
        )
    if call.unread:
        reports.append(check_unread(call.unread, root=root, policy=policy))
    paths = [(path, False) for path in call.writes] + [(path, True) for path in call.deletes]
    for path, delete in paths:
        reports.append(check_write(path, root=root, cwd=cwd, policy=policy, delete=delete))
    return reports


def _also_allowing(policy: Policy, folders: Iterable[str]) -> Policy:
    """Returns a copy of the policy that also allows writes in those folders."""
    wider = Policy(**{name: getattr(policy, name) for name in Policy.__slots__})
    wider.allow_write += tuple(folders)
    return wider
