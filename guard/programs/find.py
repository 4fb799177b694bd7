"""Follows `find`: which paths its tests let through, and what its actions do with them."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.paths import base_name, child, parent_folders
from guard.analysis.patterns import in_any_case, matches
from guard.analysis.resolution import links_below, links_reached
from guard.analysis.state import GONE, LINK
from guard.analysis.streams import Stream, some_lines
from guard.analysis.values import ANYTHING, BELOW, EVERY, STAR, UNKNOWN, as_glob, has_anything, is_known
from guard.programs.declared import doubt
from guard.programs.options import Arguments

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_NAME_TESTS = ("-name", "-iname")
# These actions write to a file, and take so many arguments.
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

# A primary is one test, action or operator of find's expression, with its arguments.
Primary = tuple[str, list[str]]


def run(call: ProgramCall, _: Arguments) -> None:
    """Records what the actions of `find` write, delete, run and print, for each path that may reach them."""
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
            for path in _paths_reaching(call, starts, follows, primaries, index):
                before = call.state
                printed += _act(call, name, values, path).lines()
                call.perhaps(before)
        elif call.captured and name in ("-print", "-print0", "-printf", "-ls"):
            printed += [
                _line(name, values, path) for path in _paths_reaching(call, starts, follows, primaries, index)
            ]
    if call.captured:
        if not acts and not printed:
            # The print that goes without saying applies to each alternative.
            if any(name in ("-o", "-or", ",") for name, _ in primaries):
                primaries = [("(", []), *primaries, (")", [])]
            printed = _paths_reaching(call, starts, follows, primaries, len(primaries))
        call.stdout = some_lines(printed)


def _parse(args: list[str]) -> tuple[list[str], str, list[Primary]]:
    """Returns find's starting points, how it follows links (`H`, `L` or `P`), and its expression."""
    pending = args[::-1]
    starts = []
    follows = "P"
    while pending and _is_leading_option(pending[-1]):
        option = pending.pop()
        follows = next((letter for letter in option[::-1] if letter in "HLP"), follows)
        if option in ("-f", "-D") and pending:
            value = pending.pop()
            if option == "-f":
                starts.append(value)
    while pending and not pending[-1].startswith("-") and pending[-1] not in ("(", "!"):
        starts.append(pending.pop())
    primaries: list[Primary] = []
    while pending:
        primaries.append(_take_primary(pending))
    if any(name == "-files0-from" for name, _ in primaries):
        starts = [UNKNOWN]
    if ("-follow", []) in primaries:
        follows = "L"
    return starts or ["."], follows, primaries


def _is_leading_option(word: str) -> bool:
    """Tells whether a word is one of the options that `find` takes before its starting points."""
    return word[:1] == "-" and (not word[1:].strip("HLPEXdsxO0123-") or word in ("-f", "-D"))


def _take_primary(pending: list[str]) -> Primary:
    """Removes the next test or action, with its arguments, from find's reversed words, and returns it."""
    name = pending.pop()
    if name in _RUNS:
        command: list[str] = []
        while pending and pending[-1] != ";" and not (pending[-1] == "+" and command[-1:] == ["{}"]):
            command.append(pending.pop())
        del pending[-1:]
        return name, command
    takes_value = name in _TAKES_VALUE or name.startswith("-newer")
    count = _WRITES.get(name, 1 if takes_value else 0)
    return name, [pending.pop() for _ in range(min(count, len(pending)))]


def _tests_before(primaries: list[Primary], index: int) -> tuple[list[Primary], bool]:
    """Returns the tests that a path has certainly passed when find gets to the primary at `index`.

    The second result tells whether anything but a plain test of the name, type or depth narrows the paths
    down.
    """
    tests: list[Primary] = []
    is_filtered = False
    depth = 0
    has_alternatives = False
    for position in range(index - 1, -1, -1):
        name, values = primaries[position]
        is_negated = position > 0 and primaries[position - 1][0] in ("!", "-not")
        if name == ")":
            depth += 1
        elif name == "(" and depth:
            depth -= 1
        if name in ("-o", "-or", ","):
            has_alternatives = has_alternatives or not depth
        elif has_alternatives:
            is_filtered = is_filtered or name == "-prune"
        elif name not in _NO_FILTER and name not in ("!", "-not"):
            is_filtered = is_filtered or is_negated or name not in _NAME_TESTS or depth > 0
        if not depth and not is_negated and not has_alternatives and values:
            tests.append((name, values))
    return tests, is_filtered


def _paths_reaching(
    call: ProgramCall, starts: list[str], follows: str, primaries: list[Primary], index: int
) -> list[str]:
    """Returns patterns for all the paths that may reach the primary at `index` of find's expression."""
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
    """Returns the tests of `( -name A -o -name B )`, if that is the only group and the only choice."""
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
    """Returns the globs that stand for the argument of find's `-name` or `-iname`."""
    pattern = as_glob(text or "*")
    if test == "-name":
        return [pattern]
    if is_known(pattern):
        # The plain name is kept too, since `.git` is recognised by it.
        return [pattern, in_any_case(pattern)]
    return [in_any_case(pattern)]


def _matching(
    call: ProgramCall,
    starts: list[str],
    follows: str,
    primaries: list[Primary],
    tests: list[Primary],
    pattern: str,
    is_filtered: bool,
) -> list[str]:
    """Returns patterns for the paths that `find` may select at or below its starting points.

    `pattern` is the glob for their names, and `tests` are those that they have passed. `is_filtered` says
    that further tests spare some paths, so that the result never stands for a whole tree.
    """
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
            if given["-type"] == "d":
                paths.append(child(start, EVERY))
            paths.append(child(start, BELOW))
        elif is_everything or pattern != STAR:
            paths.append(child(folder, EVERY if is_everything else pattern))
        else:
            paths.append(child(start, BELOW))
        if follows == "L" or given.get("-type", "l") == "l":
            paths += _links(call, start, pattern, through=follows == "L")
    return paths


def _is_bare_link(call: ProgramCall, start: str) -> bool:
    """Tells whether a starting point is surely a link, with no slash after it to make `find` follow it."""
    return not start.endswith("/") and all(kind == LINK for kind, _ in call.entries(start, follow=False))


def _is_elsewhere(call: ProgramCall, start: str) -> bool:
    """Tells whether a starting point is neither in the project nor a folder above it."""
    site = call.analysis.site
    return not any(
        site.paths.is_within(place, site.root) or site.paths.is_within(site.root, place)
        for place in call.resolve(start)
    )


def _may_match_itself(
    start: str, pattern: str, given: dict[str, str], may_pass: bool, is_folder: bool | None
) -> bool:
    """Tells whether `find` may select the starting point itself.

    `given` has the value of each test. `may_pass` is the answer if the name is not tested.
    """
    if given.get("-type", "d") != "d" and is_folder:
        return False
    if pattern == STAR:
        return may_pass
    return base_name(start) not in (".", "..") and matches(pattern.lower(), base_name(start).lower())


def _links(call: ProgramCall, start: str, pattern: str, *, through: bool) -> list[str]:
    """Returns the links below `start` whose names match, since an action may follow them out of it.

    With `through`, as for `find -L`, all that lies below a linked folder is added.
    """
    paths = []
    for place in filter(is_known, call.resolve(start)):
        links = [(link[len(place) :].lstrip("/"), link) for link in links_below(call.analysis, place)[:50]]
        for way, link in links_reached(call.analysis, call.state, place) if through else links:
            path = child(start, way)
            if matches(pattern.lower(), base_name(link).lower()) or not is_known(link):
                paths.append(path)
            if through and call.is_folder(link) is not False:
                paths.append(child(path, BELOW))
    return paths


def _act(call: ProgramCall, action: str, command: list[str], path: str) -> Stream:
    """Follows find's `-delete`, or the command of `-exec` and its kin, for one path. Returns the output."""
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
    """Returns the line that find's `-print`, `-printf` or `-ls` prints for a path, as far as it is known."""
    if action in ("-print", "-print0"):
        return path
    template = "".join(values).removesuffix("\\n").removesuffix("\\0")
    known = {"%p": path, "%f": base_name(path), "%h": parent_folders(path)[-1], "%P": BELOW}
    return known.get(template, UNKNOWN)
