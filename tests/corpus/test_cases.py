import pytest

from corpus.casefiles import all_cases, outcome
from guard import Policy

CASES = all_cases()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.place)
def test_case(case):
    report = case.report()
    assert outcome(report) == case.expected, (case.command, report)
    assert set(case.paths) <= {finding.path for finding in report.findings}, (case.command, report)


@pytest.mark.slow
@pytest.mark.parametrize("parser", ["bashlex", "both"])
def test_the_other_parsers_give_the_same_reports(parser):
    policy = Policy(parser=parser)
    assert [case.place for case in CASES if case.report(policy) != case.report()] == []
