"""Follows a listing of processes through the filters that pick its rows and cut the ids out of them."""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.analysis.streams import some_lines
from guard.analysis.values import LISTED, NAME, UNKNOWN, as_typed, has_anything, without_listings
from guard.processes import selections as steps
from guard.processes.selections import Step, literal, step
from guard.programs.options import Arguments

_SEARCHERS = ("grep", "ggrep", "egrep", "fgrep", "rg")
_AWKS = ("awk", "gawk", "mawk", "nawk")
_CUTTERS = ("cut", "tr", "paste", "column", "rev")
_AWK_SEARCH = re.compile(r"(?:\$\w+\s*)?(!?)\s*~?\s*/((?:[^/\\]|\\.)*)/")
_AWK_EQUALITY = re.compile(r'\$\w+\s*([=!])=\s*"([^"]*)"')
_SED_SEARCH = re.compile(r"/((?:[^/\\]|\\.)*)/\s*(!?)\s*([dps])")


def follow_listing(call: ProgramCall, arguments: Arguments) -> None:
    """Narrows a listing of processes down by what this call filters out, and makes that the call's output.

    The listing comes from the call's input or from a file. Nothing changes if the program is no known filter.
    """
    listings = [line for text in (call.stdout, call.stdin) for line in text.lines() if _is_listing(line)]
    more = _steps_of(call, arguments)
    if more is None or not listings:
        return
    # A line with more than a listing in it, such as a path, is left as the filter's model has it.
    others = [line for line in call.stdout.lines() if not _is_listing(line)]
    kept = [value for line in listings for value in steps.narrowed(line, more)]
    if any(map(has_anything, others)):
        # The filter may print anything, which matters if that becomes a path.
        kept = [UNKNOWN + value[1:] for value in kept]
    call.stdout = some_lines(kept + [line for line in others if line != UNKNOWN])


def _is_listing(line: str) -> bool:
    """Tells whether a line stands for a listing of processes, with no known text beside it."""
    return LISTED in line and set(without_listings(line).split()) <= {NAME, UNKNOWN}


def _steps_of(call: ProgramCall, arguments: Arguments) -> list[Step] | None:
    """Returns the steps by which a filter picks rows of a process listing.

    The list is empty if it keeps every row. None means that the call is no filter that is understood.
    """
    if call.name in _SEARCHERS:
        return _search(call.name, arguments)
    if call.name == "findstr":
        return [_findstr(call.args)]
    if call.name in _AWKS:
        return _awk(as_typed("".join(arguments.operands[:1])))
    if call.name in ("sed", "gsed"):
        return _sed(arguments.values("-e", "--expression") or arguments.operands[:1])
    return [] if call.name in _CUTTERS else None


def _search(program: str, arguments: Arguments) -> list[Step] | None:
    """Returns the step by which `grep` or its kin picks rows, or None if it prints no rows or is not
    understood.
    """
    if arguments.has("-c", "--count", "-q", "--quiet", "-l", "-f", "--file"):
        return None
    patterns = arguments.values("-e", "--regexp") or arguments.operands[:1]
    if program == "fgrep" or arguments.has("-F", "--fixed-strings"):
        patterns = [literal(pattern) for pattern in patterns]
    elif program not in ("egrep", "rg") and not arguments.has("-E", "--extended-regexp", "-P"):
        patterns = [_from_basic(pattern) for pattern in patterns]
    pattern = "|".join(patterns)
    if arguments.has("-o", "--only-matching") and re.search(r"\\d|\[0-9\]|digit", as_typed(pattern)):
        # It cuts the id out of each row.
        return []
    if arguments.has("-w", "--word-regexp"):
        pattern = rf"(?<!\w)({pattern})(?!\w)"
    inverted, any_case = arguments.has("-v", "--invert-match"), arguments.has("-i", "--ignore-case")
    return [step(steps.ROW, pattern, inverted=inverted, any_case=any_case)]


def _from_basic(pattern: str) -> str:
    """Turns a basic regular expression into an extended one.

    In a basic one, a backslash makes `|`, `+`, `?` and brackets operators, and in an extended one it makes
    them plain.
    """

    def swapped(match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        return f"\\{match[2]}" if match[2] else match[0]

    return re.sub(r"\\([|+?(){}])|([|+?(){}])|\\.", swapped, as_typed(pattern))


def _findstr(args: list[str]) -> Step:
    """Returns the step by which Windows's `findstr` picks rows of a process listing."""
    switches = [arg.lstrip("/") for arg in args if arg.startswith("/")]
    phrases = [switch[2:] for switch in switches if switch.lower().startswith("c:")]
    words = next((arg.split() for arg in args if not arg.startswith("/")), [])
    letters = [switch.lower() for switch in switches]
    patterns = phrases or words
    if "l" in letters or (phrases and "r" not in letters):
        patterns = [literal(pattern) for pattern in patterns]
    return step(steps.ROW, "|".join(patterns), inverted="v" in letters, any_case="i" in letters)


def _awk(program: str) -> list[Step]:
    """Returns the steps by which the condition of an awk program picks rows of a process listing.

    A test of one field is taken for a test of the row, since the columns differ between systems.
    """
    condition, _, action = program.partition("{")
    if inner := re.match(r"\s*if\s*\((.*)\)\s*\{?\s*print", action):
        condition = f"{condition}&&{inner[1]}"
    filters = []
    for test in filter(None, map(str.strip, condition.split("&&"))):
        alternatives = [_AWK_SEARCH.fullmatch(text.strip()) for text in test.split("||")]
        searches = [search for search in alternatives if search]
        is_negated = any(search[1] for search in searches)
        if len(searches) == len(alternatives) and (len(searches) == 1 or not is_negated):
            pattern = "|".join(search[2].removeprefix("^") for search in searches)
            filters.append(step(steps.ROW, pattern, inverted=is_negated))
        elif equality := _AWK_EQUALITY.fullmatch(test):
            pattern = rf"(?<!\S){literal(equality[2])}(?!\S)"
            filters.append(step(steps.ROW, pattern, inverted=equality[1] == "!"))
        elif not re.fullmatch(r"NR\s*(>|!=)\s*1", test):
            # Any test but that for the header keeps some rows, and which ones is not known.
            filters.append(step(steps.SOME))
    return filters


def _sed(scripts: list[str]) -> list[Step]:
    """Returns the steps by which sed's commands such as `/x/d` and `/x/p` pick rows of a process listing."""
    filters = []
    for script in scripts:
        for command in as_typed(script).split(";"):
            if search := _SED_SEARCH.match(command.strip()):
                pattern, negation, letter = search.groups()
                drops_matches = (letter == "d") != bool(negation)
                filters.append(step(steps.ROW, _from_basic(pattern), inverted=drops_matches))
    return filters
