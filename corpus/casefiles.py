"""Reads the project's own cases. README.md has their format."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from guard import Policy, Report, check
from guard.rules import RULES

FOLDER = Path(__file__).with_name("cases")
SILENT = ("read-only", "allow", "opaque")
# Why the sandbox cannot confirm a case.
MARKS = {
    "(bsd)": "is in another system's spelling",
    "(untaken)": "has a branch that is not taken",
    "(unequipped)": "needs what the fixture lacks",
}


@dataclass(frozen=True)
class Case:
    place: str = ""
    command: str = ""
    expected: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    shell: str = "bash"
    root: str = "/home/dev/project"
    home: str = "/home/dev"
    dialect: str = ""
    mark: str = ""

    def report(self, policy: Policy | None = None) -> Report:
        return check(self.command, root=self.root, home=self.home, shell=self.shell, policy=policy)


def outcome(report: Report) -> tuple[str, ...]:
    """A report in the words of the case files."""
    if report.findings:
        return tuple(sorted({finding.rule for finding in report.findings}))
    if report.read_only:
        return ("read-only",)
    return ("opaque",) if report.opaque else ("allow",)


def all_cases() -> list[Case]:
    return [case for path in sorted(FOLDER.glob("*.txt")) for case in read_cases(path)]


def read_cases(path: Path) -> Iterator[Case]:
    template = Case()
    case = None
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
        if case and line.startswith("  |"):
            case = replace(case, command=f"{case.command}\n{line[4:]}")
            continue
        if case:
            yield case
        case = None
        if line.startswith("@"):
            key, _, value = line[1:].partition(" ")
            template = replace(template, **{key: value})  # type: ignore[arg-type]
        elif line and not line.startswith("#"):
            case = _start_case(template, f"{path.name}:{number}", line)
    if case:
        yield case


def _start_case(template: Case, place: str, line: str) -> Case:
    head, _, command = line.partition(": ")
    expected = tuple(sorted(word for word in head.split() if word in RULES or word in SILENT))
    if not expected or not command:
        raise ValueError(f"{place}: a case starts with what is expected, and a colon")
    mark = next((word for word in head.split() if word in MARKS), "")
    paths = tuple(word for word in head.split() if word not in (*expected, mark))
    return replace(template, place=place, command=command, expected=expected, paths=paths, mark=mark)
