import pytest

from corpus.casefiles import Case
from corpus.confirmation import CONFIRMED, WRONG, confirm_case, runnable_cases


@pytest.mark.parametrize("case", runnable_cases(), ids=lambda case: case.place)
def test_the_kernel_agrees(case, sandbox, tally):
    result = confirm_case(case, sandbox)
    tally(f"cases in the sandbox: {result.outcome}", case.place)
    assert result.faults == (), case.command


@pytest.mark.parametrize(
    ("command", "expected", "paths", "mark", "outcome"),
    [
        ("touch f", "read-only", (), "", WRONG),
        ("touch /tmp/f", "allow", (), "", WRONG),
        ("touch /usr/f", "allow", (), "", WRONG),
        ("absent; touch /tmp/f", "opaque", (), "", WRONG),
        ("touch /tmp/f", "allow", (), "(bsd)", WRONG),
        ("touch f", "external-write", (), "", WRONG),
        ("touch /tmp/f", "external-write", ("/tmp/g",), "", WRONG),
        ("touch /tmp/f", "external-write", (), "(untaken)", WRONG),
        ("touch /tmp/f", "external-write", ("/tmp/f",), "", CONFIRMED),
        ("rm /tmp/missing", "external-write", ("/tmp/missing",), "", CONFIRMED),
        ('touch "$(mktemp -d)/f"', "allow", (), "", CONFIRMED),
        ("absent /tmp/f", "external-write", (), "", "needs a program that is not there"),
        ("[ -e no ] && touch /tmp/f", "external-write", (), "(untaken)", "has a branch that is not taken"),
        ("cp missing f", "allow", (), "", "fails before it changes anything"),
    ],
)
def test_a_wrong_expectation_fails(command, expected, paths, mark, outcome, sandbox):
    assert confirm_case(Case("", command, (expected,), paths, mark=mark), sandbox).outcome == outcome
