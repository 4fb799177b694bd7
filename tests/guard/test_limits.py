"""The answers at and past the limits. What they cost is measured in benchmarks/."""

import pytest

from benchmarks.shapes import BLOW_UPS, LONG
from guard import check

PLACE = {"root": "/home/dev/project", "home": "/home/dev"}


@pytest.mark.slow
@pytest.mark.parametrize("name", LONG)
def test_a_long_input_gets_its_true_verdict(name):
    shell, size, make = LONG[name]
    report = check(make(size), shell=shell, **PLACE)
    assert (report.parsed, {finding.rule for finding in report.findings}) == (True, {"external-write"})


@pytest.mark.slow
@pytest.mark.parametrize("name", BLOW_UPS)
def test_a_blow_up_is_never_allowed(name):
    shell, command = BLOW_UPS[name]
    report = check(command, shell=shell, **PLACE)
    assert (report.verdict, report.read_only) == ("ask", False)
    assert not any("internal error" in finding.message for finding in report.findings)


@pytest.mark.parametrize(
    ("shell", "left", "right"),
    [
        ("bash", "( ", " )"),
        ("bash", "{ ", "; }"),
        ("bash", "echo $(", ")"),
        ("bash", "if a; then ", "; fi"),
        ("bash", "for a in b; do ", "; done"),
        ("powershell", "if ($a) { ", " }"),
        ("powershell", "$(", ")"),
        ("powershell", "& { ", " }"),
    ],
)
def test_a_hundred_levels_are_followed_and_no_more(shell, left, right):
    def rules(depth):
        report = check(left * depth + "touch /tmp/f" + right * depth, shell=shell, **PLACE)
        return [finding.rule for finding in report.findings]

    assert (rules(100), rules(101)) == (["external-write"], ["unparsed"])


def test_what_was_found_before_a_limit_still_counts():
    report = check("touch /tmp/f; f() { f; }; f", policy={"externalWrite": "block"}, **PLACE)
    assert (report.verdict, report.parsed) == ("block", False)
