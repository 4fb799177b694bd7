"""Follows a listing of processes through the filters that pick its rows and cut the ids out of them."""

from __future__ import annotations

import re

from guard.analysis.streams import some_lines
from guard.analysis.values import LISTED, NAME, UNKNOWN, as_typed, has_anything, without_listings
from guard.processes import selections as steps
from guard.processes.selections import Step, literal, step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.programs.options import Arguments

_SEARCHERS = ("grep", "ggrep", "egrep", "fgrep", "rg")
_AWKS = ("awk", "gawk", "mawk", "nawk")
_CUTTERS = ("cut", "tr", "paste", "column", "rev")
_AWK_SEARCH = re.compile(r"(?:\$\w+\s*)?(!?)\s*~?\s*/((?:[^/\\]|\\.)*)/")
_AWK_EQUALITY = re.compile(r'\$\w+\s*([=!])=\s*"([^"]*)"')
_SED_SEARCH = re.compile(r"/((?:[^/\\]|\\.)*)/\s*(!?)\s*([dps])")


def follow_listing(call: ProgramCall, arguments: Arguments) -> None:
    """Replace the call's output if it filters a listing, which comes from its input or from a file."""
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
    return LISTED in line and set(without_listings(line).split()) <= {NAME, UNKNOWN}


def _steps_of(call: ProgramCall, arguments: Arguments) -> list[Step] | None:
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
    """In a basic regular expression, a backslash makes these characters operators."""

    def swapped(found: re.Match[str]) -> str:
        if found[1]:
            return found[1]
        return f"\\{found[2]}" if found[2] else found[0]

    return re.sub(r"\\([|+?(){}])|([|+?(){}])|\\.", swapped, as_typed(pattern))


def _findstr(args: list[str]) -> Step:
    switches = [arg.lstrip("/") for arg in args if arg.startswith("/")]
    phrases = [switch[2:] for switch in switches if switch.lower().startswith("c:")]
    words = next((arg.split() for arg in args if not arg.startswith("/")), [])
    letters = [switch.lower() for switch in switches]
    patterns = phrases or words
    if "l" in letters or (phrases and "r" not in letters):
        patterns = [literal(pattern) for pattern in patterns]
    return step(steps.ROW, "|".join(patterns), inverted="v" in letters, any_case="i" in letters)


def _awk(program: str) -> list[Step]:
    """A test of one field is taken for a test of the row, since the columns differ between systems."""
    condition, _, action = program.partition("{")
    if inner := re.match(r"\s*if\s*\((.*)\)\s*\{?\s*print", action):
        condition = f"{condition}&&{inner[1]}"
    found = []
    for test in filter(None, map(str.strip, condition.split("&&"))):
        alternatives = [_AWK_SEARCH.fullmatch(each.strip()) for each in test.split("||")]
        searches = [each for each in alternatives if each]
        if len(searches) == len(alternatives) and (
            len(searches) == 1 or not any(each[1] for each in searches)
        ):
            pattern = "|".join(each[2].removeprefix("^") for each in searches)
            found.append(step(steps.ROW, pattern, inverted=bool(searches[0][1])))
        elif equality := _AWK_EQUALITY.fullmatch(test):
            pattern = rf"(?<!\S){literal(equality[2])}(?!\S)"
            found.append(step(steps.ROW, pattern, inverted=equality[1] == "!"))
        elif not re.fullmatch(r"NR\s*(>|!=)\s*1", test):
            found.append(step(steps.SOME))
    return found


def _sed(scripts: list[str]) -> list[Step]:
    found = []
    for script in scripts:
        for command in as_typed(script).split(";"):
            if search := _SED_SEARCH.match(command.strip()):
                drops_matches = (search[3] == "d") != bool(search[2])
                found.append(step(steps.ROW, _from_basic(search[1]), inverted=drops_matches))
    return found
