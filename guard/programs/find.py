"""`find`: which paths its tests let through, and what its actions do with them."""

from __future__ import annotations

from guard.analysis.paths import base_name, child, parent_folders
from guard.analysis.resolution import links_below, links_reached
from guard.analysis.state import GONE, LINK
from guard.analysis.streams import Stream, some_lines
from guard.analysis.values import ANYTHING, BELOW, EVERY, STAR, UNKNOWN, as_glob, has_anything, is_known
from guard.programs.declared import doubt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.programs.options import Arguments

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_NAME_TESTS = ("-name", "-iname")
_WRITES = {"-fprint": 1, "-fprint0": 1, "-fls": 1, "-fprintf": 2, "-cpio": 1, "-ncpio": 1}
_TAKES_VALUE = frozenset(
    "-amin -anewer -atime -Bmin -Bnewer -Btime -cmin -cnewer -context -ctime -files0-from -flags "
    "-fstype -gid -group -ilname -iname -inum -ipath -iregex -iwholename -links -lname -maxdepth "
    "-mindepth -mmin -mnewer -mtime -name -newer -path -perm -printf -regex -regextype -samefile "
    "-size -type -uid -used -user -wholename -xtype".split()
)
# These pick no files out, or none in a way that spares a repository.
_NO_FILTER = frozenset(
    "-a -and -d -daystart -depth -follow -ls -maxdepth -mindepth -mount -noleaf -print -print0 "
    "-printf -regextype -true -type -xdev -xtype -delete ( )".split()
)
_KNOWN = _TAKES_VALUE.union(
    _NO_FILTER,
    _RUNS,
    _WRITES,
    "-o -or -not -empty -executable -readable -writable -false -prune -quit -nouser -nogroup -warn -nowarn "
    "-ignore_readdir_race -noignore_readdir_race -acl -sparse -xattr -xattrname -help".split(),
)

Primary = tuple[str, list[str]]


def run(call: ProgramCall, _: Arguments) -> None:
    starts, follows, primaries = _parse(call.args)
    if any(name.startswith(ANYTHING) for name, _ in primaries) or any(map(has_anything, starts[1:])):
        call.mark_opaque()
    acts = any(name in _RUNS or name == "-delete" for name, _ in primaries)
    printed: list[str] = []
    for index, (name, values) in enumerate(primaries):
        if name not in _KNOWN and name.startswith("-") and name[1:2].isalpha() and name[:6] != "-newer":
            doubt(call, name)
        if name in _WRITES and values:
            call.write(values[0])
        elif name in _RUNS or name == "-delete":
            for path in _found(call, starts, follows, primaries, index):
                before = call.state
                printed += _act(call, name, values, path).lines()
                call.perhaps(before)
        elif call.captured and name in ("-print", "-print0", "-printf", "-ls"):
            printed += [_line(name, values, path) for path in _found(call, starts, follows, primaries, index)]
    if call.captured:
        if not acts and not printed:
            # The print that goes without saying applies to each alternative.
            if any(name in ("-o", "-or", ",") for name, _ in primaries):
                primaries = [("(", []), *primaries, (")", [])]
            printed = _found(call, starts, follows, primaries, len(primaries))
        call.stdout = some_lines(printed)


def _parse(args: list[str]) -> tuple[list[str], str, list[Primary]]:
    """The starting points, the last of the options -H, -L and -P, and the expression."""
    pending, starts, follows = args[::-1], [], "P"
    while (
        pending
        and pending[-1][:1] == "-"
        and (not pending[-1][1:].strip("HLPEXdsxO0123-") or pending[-1] in ("-f", "-D"))
    ):
        option = pending.pop()
        follows = next((letter for letter in option[::-1] if letter in "HLP"), follows)
        if option in ("-f", "-D") and pending:
            starts += [pending.pop()][: option == "-f"]
    while pending and not pending[-1].startswith("-") and pending[-1] not in ("(", "!"):
        starts.append(pending.pop())
    primaries: list[Primary] = []
    while pending:
        name, values = pending.pop(), list[str]()
        if name in _RUNS:
            while pending and pending[-1] != ";" and not (pending[-1] == "+" and values[-1:] == ["{}"]):
                values.append(pending.pop())
            del pending[-1:]
        else:
            count = _WRITES.get(name, name in _TAKES_VALUE or name.startswith("-newer"))
            values = [pending.pop() for _ in range(min(count, len(pending)))]
        primaries.append((name, values))
    if any(name == "-files0-from" for name, _ in primaries):
        starts = [UNKNOWN]
    return starts or ["."], "L" if ("-follow", []) in primaries else follows, primaries


def _tests_before(primaries: list[Primary], index: int) -> tuple[list[Primary], bool]:
    """The tests that a path has certainly passed to get to `index`, and whether others pick it out."""
    tests: list[Primary] = []
    is_filtered = False
    depth = 0
    has_alternatives = False
    for position in range(index - 1, -1, -1):
        name, values = primaries[position]
        is_negated = position > 0 and primaries[position - 1][0] in ("!", "-not")
        depth = max(depth + (name == ")") - (name == "("), 0)
        if name in ("-o", "-or", ","):
            has_alternatives = has_alternatives or not depth
        elif has_alternatives:
            is_filtered = is_filtered or name == "-prune"
        elif name not in _NO_FILTER and name not in ("!", "-not"):
            is_filtered = is_filtered or is_negated or name not in _NAME_TESTS or depth > 0
        if not depth and not is_negated and not has_alternatives and values:
            tests.append((name, values))
    return tests, is_filtered


def _found(
    call: ProgramCall, starts: list[str], follows: str, primaries: list[Primary], index: int
) -> list[str]:
    tests, is_filtered = _tests_before(primaries, index)
    names = [test for test in tests if test[0] in _NAME_TESTS and test[1][0] != "*"][-1:]
    names = names or _either_name(primaries[:index])
    patterns = [pattern for name, values in names for pattern in _patterns(name, values[0])] or [STAR]
    return [
        path
        for pattern in dict.fromkeys(patterns)
        for path in _matching(call, starts, follows, primaries, tests, pattern, is_filtered)
    ]


def _either_name(before: list[Primary]) -> list[Primary]:
    """The tests of `( -name A -o -name B )`, if that is the only group and the only choice."""
    words = [name for name, _ in before]
    if words.count("(") != 1 or words.count(")") != 1:
        return []
    start, end = words.index("("), words.index(")")
    group = before[start + 1 : end]
    is_choice = all(name in _NAME_TESTS and values for name, values in group[::2]) and all(
        name in ("-o", "-or") for name, _ in group[1::2]
    )
    has_way_round = not {"-o", "-or", ","}.isdisjoint(words[:start] + words[end:])
    may_be_negated = not {"!", "-not"}.isdisjoint(words[:start])
    return group[::2] if is_choice and not has_way_round and not may_be_negated else []


def _patterns(test: str, text: str) -> list[str]:
    pattern = as_glob(text or "*")
    if test == "-name":
        return [pattern]
    from guard.analysis.patterns import in_any_case

    # A plain name is kept too, by which `.git` is known.
    return [pattern] * is_known(pattern) + [in_any_case(pattern)]


def _matching(
    call: ProgramCall,
    starts: list[str],
    follows: str,
    primaries: list[Primary],
    tests: list[Primary],
    pattern: str,
    is_filtered: bool,
) -> list[str]:
    given = {name: values[0] for name, values in tests}
    limits = {name: values[0] for name, values in primaries if name.endswith("depth") and values}
    if has_anything(pattern) or "/" in pattern:
        pattern, is_filtered = STAR, True
    is_everything = pattern == STAR and not is_filtered
    paths = []
    for start in filter(None, starts):
        is_bare_link = follows == "P" and _is_bare_link(call, start)
        is_folder = call.is_folder(start)
        is_file = is_folder is False and GONE not in call.entries(start)
        if limits.get("-maxdepth") == "0" or is_bare_link or is_file:
            paths.append(start)
            continue
        # In the project, a filter is trusted to spare the starting point, or each would endanger the root.
        may_pass = is_everything or _is_elsewhere(call, start)
        if limits.get("-mindepth", "0") == "0" and _may_match_itself(
            start, pattern, given, may_pass, is_folder
        ):
            paths.append(start)
        folder = start if limits.get("-maxdepth") == "1" else child(start, BELOW)
        if is_everything and limits.get("-maxdepth") == "1" and given.get("-type") == "f":
            paths.append(child(folder, STAR))
        elif is_everything and given.get("-type", "f") != "f":
            paths += [child(start, EVERY)] * (given["-type"] == "d") + [child(start, BELOW)]
        elif is_everything or pattern != STAR:
            paths.append(child(folder, EVERY if is_everything else pattern))
        else:
            paths.append(child(start, BELOW))
        if follows == "L" or given.get("-type", "l") == "l":
            paths += _links(call, start, pattern, through=follows == "L")
    return paths


def _is_bare_link(call: ProgramCall, start: str) -> bool:
    return not start.endswith("/") and all(kind == LINK for kind, _ in call.entries(start, follow=False))


def _is_elsewhere(call: ProgramCall, start: str) -> bool:
    site = call.analysis.site
    return not any(
        site.paths.is_within(place, site.root) or site.paths.is_within(site.root, place)
        for place in call.resolve(start)
    )


def _may_match_itself(
    start: str, pattern: str, given: dict[str, str], may_pass: bool, is_folder: bool | None
) -> bool:
    if given.get("-type", "d") != "d" and is_folder:
        return False
    if pattern == STAR:
        return may_pass
    from guard.analysis.patterns import matches

    return base_name(start) not in (".", "..") and matches(pattern.lower(), base_name(start).lower())


def _links(call: ProgramCall, start: str, pattern: str, *, through: bool) -> list[str]:
    """The links below `start` by name, since an action may follow them out of it."""
    from guard.analysis.patterns import matches

    paths = []
    for place in filter(is_known, call.resolve(start)):
        links = [(link[len(place) :].lstrip("/"), link) for link in links_below(call.analysis, place)[:50]]
        for way, link in links_reached(call.analysis, call.state, place) if through else links:
            path = child(start, way)
            paths += [path] * (matches(pattern.lower(), base_name(link).lower()) or not is_known(link))
            paths += [child(path, BELOW)] * (through and call.is_folder(link) is not False)
    return paths


def _act(call: ProgramCall, action: str, command: list[str], path: str) -> Stream:
    if action == "-delete":
        # The starting point goes only once it is empty, and `.` never does.
        if base_name(path) != ".":
            call.delete(path)
        return some_lines([])
    if not action.endswith("dir"):
        return call.run([arg.replace("{}", path) for arg in command])
    argv = [arg.replace("{}", f"./{base_name(path)}") for arg in command]
    return some_lines(line for folder in parent_folders(path) for line in call.run(argv, cwd=folder).lines())


def _line(action: str, values: list[str], path: str) -> str:
    if action in ("-print", "-print0"):
        return path
    template = "".join(values).removesuffix("\\n").removesuffix("\\0")
    known = {"%p": path, "%f": base_name(path), "%h": parent_folders(path)[-1], "%P": BELOW}
    return known.get(template, UNKNOWN)
