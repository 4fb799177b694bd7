"""Tells the gate which `data-loss` findings an undo could take back, since their databases are saved."""

from __future__ import annotations

from collections.abc import Mapping

from guard import Finding, Report
from guard.databases.uses import Address, DatabaseUse
from tracker.base.stakes import Stake, uses_behind
from tracker.checkpoints.capture.database_saves import Attempt


def with_databases(
    assessments: list[Stake], reports: list[Report], attempts: Mapping[Address, Attempt]
) -> list[Stake]:
    """Returns the gate's assessments of the findings, with those of `data-loss` filled in from the `attempts`
    to save each database.
    """
    by_finding = {id(assessment.finding): assessment for assessment in assessments}
    for report in reports:
        for finding in report.findings:
            if assessment := _assessed(finding, report, attempts):
                by_finding[id(finding)] = assessment
    return list(by_finding.values())


def _assessed(finding: Finding, report: Report, attempts: Mapping[Address, Attempt]) -> Stake | None:
    """Returns an assessment of whether an undo could take back a finding's loss in databases, or why not.

    It returns None if there is nothing to add to the finding.
    """
    uses = uses_behind(finding, report)
    if not uses:
        return _explain_unconfined_loss(finding, report, attempts)
    gaps = [gap for use in uses if (gap := _gap_in(use, attempts[use.address]))]
    if not gaps and all(use.asks_only_if_unsaved for use in uses):
        return Stake(finding, [], is_moot=True)
    if finding.verdict == "warn" and not gaps:
        return Stake(finding, [], is_saved=True)
    if finding.verdict != "ask":
        return None
    if gaps:
        return Stake(finding, [], gap=gaps[0])
    return Stake(finding, [], is_saved=True, is_spared=True)


def _explain_unconfined_loss(
    finding: Finding, report: Report, attempts: Mapping[Address, Attempt]
) -> Stake | None:
    """Explains a `data-loss` question that is asked although the program's database is saved."""
    if finding.rule != "data-loss" or finding.verdict != "ask":
        return None
    start, end = (finding.line, finding.column), (finding.end_line, finding.end_column)
    for use in report.databases:
        if start <= (use.line, use.column) <= end and attempts[use.address].version:
            return Stake(finding, [], gap=f"{use.address.label} is saved, but the loss may lie elsewhere")
    return None


def _gap_in(use: DatabaseUse, attempt: Attempt) -> str:
    """Returns why an undo could not take the use back, or empty text if it could."""
    if attempt.version is None:
        return f"{use.address.label} could not be saved, since {attempt.reason}"
    if use.drops_database and not attempt.version.outlasts_drop:
        return f"{use.address.label} is saved, but its role could not create it again"
    return ""
