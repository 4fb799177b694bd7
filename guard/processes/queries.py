"""Reads Windows's ways to ask for processes by their properties: WQL, and PowerShell's comparisons."""

from __future__ import annotations

import re

from guard.analysis.values import as_typed
from guard.processes import selections as steps
from guard.processes.selections import Selection, Step, step

_KINDS = {
    "name": steps.PROCESS_NAME,
    "processname": steps.PROCESS_NAME,
    "caption": steps.PROCESS_NAME,
    "commandline": steps.COMMAND,
    "path": steps.PROGRAM,
    "executablepath": steps.PROGRAM,
    "id": steps.PID,
    "processid": steps.PID,
    "owningprocess": steps.PID,
    "parentprocessid": steps.PARENT,
    "localport": steps.LOCAL_PORT,
    "remoteport": steps.REMOTE_PORT,
    "state": steps.STATE,
}
_WQL_TEST = re.compile(r"(?i)(\w+)\s*(=|!=|<>|(?:not\s+)?like\b)\s*['\"]?(.*?)['\"]?")
_PROCESS_QUERY = re.compile(r"(?is)\s*select\s[\w\s,*]*?\bfrom\s+win32_process(?:\s+where\b(.*)|\s*)")


def comparison(name: str, operator: str, values: tuple[str, ...]) -> Step:
    """Returns the step that keeps the processes whose property `name` compares so with any of the values.

    `operator` is one of PowerShell's, with no dash and in small letters. A test that is not followed keeps
    some.
    """
    kind = _KINDS.get(name.lower())
    inverted = operator == "ne" or operator.startswith("not")
    test = "eq" if operator == "ne" else operator.removeprefix("not")
    if name.lower() == "mainwindowtitle" and not inverted and any(values):
        # The table has no window titles, by which an agent finds the console that it has opened.
        return step(steps.UNTOLD)
    if kind is None or test not in ("eq", "in", "like", "match") or not values:
        return step(steps.SOME)
    if test == "match":
        patterns = list(values)
    elif kind == steps.PROCESS_NAME:
        patterns = [steps.windows_name_pattern(value) for value in values]
    else:
        patterns = [steps.wildcard(value) if test == "like" else steps.one_of([value]) for value in values]
    return step(kind, "|".join(patterns), inverted=inverted, any_case=True)


def conditions_in(queries: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the condition of each WQL query that is about processes. It is empty if the query has none."""
    matches = map(_PROCESS_QUERY.fullmatch, queries)
    return tuple(found[1] or "" for found in matches if found)


def from_wql(condition: str) -> list[Selection]:
    """Returns a selection for each alternative of a WQL condition."""
    condition = as_typed(condition).strip("() ")
    if not condition:
        return [()]
    if "(" in condition:
        return [(step(steps.UNTOLD),)]
    alternatives = re.split(r"(?i)\s+or\s+", condition)
    return [tuple(map(_wql_test, re.split(r"(?i)\s+and\s+", each))) for each in alternatives]


def _wql_test(text: str) -> Step:
    """Returns the step for one WQL test, such as `Name like 'node%'`. Any other text keeps some processes."""
    test = _WQL_TEST.fullmatch(text.strip())
    if test is None:
        return step(steps.SOME)
    name, operator, value = test[1], test[2].lower(), test[3].replace("\\\\", "\\")
    if operator.endswith("like"):
        return comparison(name, "".join(operator.split()), (value.replace("%", "*"),))
    return comparison(name, "eq" if operator == "=" else "ne", (value,))
