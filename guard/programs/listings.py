"""Programs that list processes. What each prints tells a later kill which processes it is about."""

from __future__ import annotations

from guard.analysis.streams import some_lines
from guard.analysis.values import LISTED, NAME, UNKNOWN, as_typed, is_known
from guard.processes import selections as steps
from guard.processes.selections import literal, one_of, step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.processes.selections import Selection, Step
    from guard.programs.options import Arguments

_PGREP_LISTS = (
    (("-P", "--parent"), steps.PARENT),
    (("-g", "--pgroup"), steps.GROUP),
    (("-s", "--session"), steps.SESSION),
    (("-t", "--terminal"), steps.TERMINAL),
)
_PGREP_UNFOLLOWED = ("-G", "--group", "-O", "--older", "-r", "--runstates", "--cgroup", "--ns")
_COMMAND_COLUMNS = frozenset(("args", "command", "cmd"))
_NAMING_COLUMNS = _COMMAND_COLUMNS | {"comm", "ucomm", "ucmd", "user"}
_TASK_FIELDS = {"pid": steps.PID, "username": steps.USER}


def pgrep(call: ProgramCall, arguments: Arguments) -> None:
    if arguments.has("-c", "--count", "-F", "--pidfile"):
        return
    has_names = arguments.has("-a", "--list-full", "-l", "--list-name")
    selection = matched_by_pgrep(arguments)
    if has_names and not arguments.has("-a", "--list-full", "-f", "--full"):
        selection += (step(steps.SHORT_ROWS),)
    print_listing(call, [selection], UNKNOWN if has_names else NAME)


def matched_by_pgrep(arguments: Arguments) -> Selection:
    found = [steps.owned_by(users) for users in arguments.values("-u", "--euid", "-U", "--uid")]
    for options, kind in _PGREP_LISTS:
        found += [step(kind, one_of(items.split(","))) for items in arguments.values(*options)]
    if arguments.has(*_PGREP_UNFOLLOWED):
        found.append(step(steps.SOME))
    if arguments.operands:
        # BSD takes several patterns.
        pattern = "|".join(arguments.operands)
        found.append(
            step(
                steps.COMMAND if arguments.has("-f", "--full") else steps.SHORT_NAME,
                f"^({pattern})$" if arguments.has("-x", "--exact") else pattern,
                inverted=arguments.has("-v", "--inverse") and is_known(as_typed(pattern)),
                any_case=arguments.has("-i", "--ignore-case"),
            )
        )
    if not found:
        return (step(steps.UNTOLD),)
    if not arguments.has("-a", "-v"):
        found.append(step(steps.NO_ANCESTORS_ON_BSD))
    if arguments.has("-n", "--newest"):
        found.append(step(steps.NEWEST))
    if arguments.has("-o", "--oldest"):
        found.append(step(steps.OLDEST))
    return tuple(found)


def pidof(call: ProgramCall, arguments: Arguments) -> None:
    only_one = (step(steps.NEWEST),) if arguments.has("-s") else ()
    print_listing(call, [(named(name), *only_one) for name in arguments.operands])


def named(name: str, *, any_case: bool = False) -> Step:
    """A name with a slash in it stands for the processes that run that file."""
    return step(steps.PROGRAM if "/" in name else steps.PROCESS_NAME, one_of([name]), any_case=any_case)


def ps(call: ProgramCall, arguments: Arguments) -> None:
    # BSD's options have no dash, and the format follows an `o` among them.
    letters = "".join(arguments.operands[:1]) if "".join(arguments.operands[:1]).isalpha() else ""
    rest = arguments.operands[1:] if letters else arguments.operands
    formats = arguments.values("-o", "--format") + (rest[:1] if letters.endswith("o") else [])
    columns = [column.partition("=")[0] for each in formats for column in each.replace(",", " ").split()]
    pids = arguments.values("-p", "--pid", "-q", "--quick-pid") + [
        word for word in rest if word not in formats
    ]
    users = [
        user for user in arguments.values("-u", "-U", "--user", "--User") if user not in ("x", "xww", "xw")
    ]
    chosen: list[Selection] = [(steps.owned_by(user),) for user in users]
    chosen += [(step(steps.PROCESS_NAME, one_of(names.split(","))),) for names in arguments.values("-C")]
    chosen += [(step(steps.PARENT, one_of(ids.split(","))),) for ids in arguments.values("--ppid")]
    for ids in pids:
        chosen += steps.selections_in(ids) or [(step(steps.PID, one_of(ids.split(","))),)]
    if not chosen and not (letters or arguments.has("-e", "-A", "-a", "-x")):
        # Only the command's own terminal is listed.
        return
    if len(columns) > 1 and _NAMING_COLUMNS.isdisjoint(columns):
        # A filter then picks rows by what the table lacks, such as their state.
        return
    if columns:
        is_long = not _COMMAND_COLUMNS.isdisjoint(columns)
    else:
        is_long = (
            bool(letters)
            or arguments.has("-f", "-F", "-a", "-x")
            or call.analysis.site.home.startswith("/Users/")
        )
    shown = step(steps.LONG_ROWS if is_long else steps.SHORT_ROWS)
    leads_on = (step(steps.PARENTS),) if columns == ["ppid"] else ()
    print_listing(call, [(*selection, *leads_on, shown) for selection in chosen or [()]], UNKNOWN)


def lsof(call: ProgramCall, _: Arguments) -> None:
    options, paths = _lsof_options(call.args)
    states = [value.partition(":")[2] for letter, value in options if letter == "s" and ":" in value]
    in_state = tuple(
        step(steps.STATE, one_of(each.lstrip("^").split(",")), inverted=each.startswith("^"), any_case=True)
        for each in states
    )
    chosen: list[Selection] = [(holding(call, path),) for path in paths]
    for letter, value in options:
        if letter == "i":
            chosen.append((*_at_address(value), *in_state))
        elif letter == "D":
            chosen.append((holding(call, value, below=True),))
        elif value.startswith("^"):
            continue
        elif letter == "c":
            chosen.append((step(steps.PROCESS_NAME, f"^{literal(value)}"),))
        elif letter == "p":
            chosen.append((step(steps.PID, one_of(value.split(","))),))
        elif letter == "u":
            chosen.append((steps.owned_by(value),))
    letters = [letter for letter, _ in options]
    if "a" in letters and chosen:
        chosen = [tuple(each for selection in chosen for each in selection)]
    print_listing(call, chosen, NAME if "t" in letters else UNKNOWN)


def _lsof_options(args: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The value of `-i` and of `-s` is optional, and may yet be a word of its own."""
    options, paths, pending = [], [], args[::-1]
    while pending:
        word = pending.pop()
        if not word.startswith(("-", "+")):
            paths.append(word)
            continue
        for position, letter in enumerate(word[1:], 2):
            if letter not in "iscpudDgF":
                options.append((letter, ""))
                continue
            value = word[position:]
            if not value and pending and not pending[-1].startswith(("-", "+")):
                value = pending.pop()
            options.append((letter, value))
            break
    return options, paths


def _at_address(address: str) -> Selection:
    """An address is `[46][protocol][@host][:ports]`. A port counts at either end, so clients match too."""
    start, _, ports = address.rpartition(":") if ":" in address else (address, "", "")
    found = [step(steps.SOCKET_ROWS)]
    if protocol := start.partition("@")[0].lstrip("46"):
        found.append(step(steps.PROTOCOL, one_of([protocol]), any_case=True))
    if ports:
        found.append(step(steps.ANY_PORT, one_of(_ports_in(ports))))
    return tuple(found)


def _ports_in(text: str) -> list[str]:
    ports: list[str] = []
    for item in text.split(","):
        first, _, last = item.partition("-")
        is_range = item.isascii() and first.isdigit() and last.isdigit() and len(item) < 12
        ports += map(str, range(int(first), min(int(last), int(first) + 1000) + 1)) if is_range else [item]
    return ports


def holding(call: ProgramCall, path: str, *, below: bool = False) -> Step:
    return step(steps.HOLDING, call.absolute(path).rstrip("/") + ("/" if below else ""))


def on_port(port: str, protocol: str = "tcp") -> Selection:
    return (
        step(steps.SOCKET_ROWS),
        step(steps.PROTOCOL, one_of([protocol]), any_case=True),
        step(steps.LOCAL_PORT, one_of([port])),
    )


def sockets(call: ProgramCall, arguments: Arguments) -> None:
    """Follow `netstat` and `ss`. Of the filters of `ss`, only one port is understood."""
    found = [step(steps.SOCKET_ROWS)]
    is_listening = arguments.has("-l", "--listening") and not arguments.has("-a", "--all")
    if is_listening or arguments.operands[:2] == ["state", "listening"]:
        found.append(step(steps.STATE, "LISTEN|NONE"))
    words = " ".join(arguments.operands).replace("=", " ").replace("(", " ").replace(")", " ").split()
    ports = [word.rpartition(":")[2] for word in words if ":" in word or word.isdigit()]
    if ports:
        found.append(step(steps.REMOTE_PORT if "dport" in words else steps.LOCAL_PORT, one_of(ports)))
    print_listing(call, [tuple(found)], UNKNOWN)


def tasklist(call: ProgramCall, _: Arguments) -> None:
    switches = windows_switches(call.args)
    if not any(name == "s" for name, _ in switches):
        print_listing(call, [(*task_filters(switches), step(steps.SHORT_ROWS))], UNKNOWN)


def windows_switches(args: list[str]) -> list[tuple[str, str]]:
    """Return each switch of `taskkill` or `tasklist`, with the word after it. Git Bash doubles the slash."""
    switches = []
    for word, following in zip(args, [*args[1:], ""], strict=False):
        if word.startswith(("/", "-")) and LISTED not in word:
            switches += [(name, following) for name in word.lstrip("/-").lower().split("/")]
    return switches


def task_filters(switches: list[tuple[str, str]]) -> Selection:
    found = []
    for text in (value for name, value in switches if name == "fi"):
        field, operator, value = [*text.split(maxsplit=2), "", "", ""][:3]
        field, operator = field.lower(), operator.lower()
        if field == "imagename" and operator in ("eq", "ne"):
            found.append(steps.windows_name(value, inverted=operator == "ne"))
        elif field in _TASK_FIELDS and operator in ("eq", "ne"):
            pattern = one_of([value.rpartition("\\")[2]])
            found.append(step(_TASK_FIELDS[field], pattern, inverted=operator == "ne", any_case=True))
        elif field != "pid":
            # The table has no window titles, by which an agent finds the console that it has opened.
            found.append(step(steps.UNTOLD if (field, operator) == ("windowtitle", "eq") else steps.SOME))
    return tuple(found)


def print_listing(call: ProgramCall, selections: list[Selection], mark: str = NAME) -> None:
    if selections and call.captured:
        call.stdout = some_lines(steps.as_value(selection, mark) for selection in selections)
