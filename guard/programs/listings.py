"""Follows the programs that list processes. What each prints tells a later kill which ones it is about."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.streams import some_lines
from guard.analysis.values import LISTED, NAME, UNKNOWN, as_typed, is_known
from guard.processes import selections as steps
from guard.processes.selections import Selection, Step, literal, one_of, step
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
    """Notes which processes `pgrep` prints, unless it counts them or reads a pid file."""
    if arguments.has("-c", "--count", "-F", "--pidfile"):
        return
    has_names = arguments.has("-a", "--list-full", "-l", "--list-name")
    selection = matched_by_pgrep(arguments)
    if has_names and not arguments.has("-a", "--list-full", "-f", "--full"):
        selection += (step(steps.SHORT_ROWS),)
    print_listing(call, [selection], UNKNOWN if has_names else NAME)


def matched_by_pgrep(arguments: Arguments) -> Selection:
    """Returns the selection of processes that the options and patterns of `pgrep` or `pkill` make."""
    criteria = [steps.owned_by(users) for users in arguments.values("-u", "--euid", "-U", "--uid")]
    for options, kind in _PGREP_LISTS:
        criteria += [step(kind, one_of(items.split(","))) for items in arguments.values(*options)]
    if arguments.has(*_PGREP_UNFOLLOWED):
        criteria.append(step(steps.SOME))
    if arguments.operands:
        # BSD takes several patterns.
        pattern = "|".join(arguments.operands)
        criteria.append(
            step(
                steps.COMMAND if arguments.has("-f", "--full") else steps.SHORT_NAME,
                f"^({pattern})$" if arguments.has("-x", "--exact") else pattern,
                inverted=arguments.has("-v", "--inverse") and is_known(as_typed(pattern)),
                any_case=arguments.has("-i", "--ignore-case"),
            )
        )
    if not criteria:
        return (step(steps.UNTOLD),)
    if not arguments.has("-a", "-v"):
        criteria.append(step(steps.NO_ANCESTORS_ON_BSD))
    if arguments.has("-n", "--newest"):
        criteria.append(step(steps.NEWEST))
    if arguments.has("-o", "--oldest"):
        criteria.append(step(steps.OLDEST))
    return tuple(criteria)


def pidof(call: ProgramCall, arguments: Arguments) -> None:
    """Notes that `pidof` prints the processes of each name, or only the newest with `-s`."""
    only_one = (step(steps.NEWEST),) if arguments.has("-s") else ()
    print_listing(call, [(named(name), *only_one) for name in arguments.operands])


def named(name: str, *, any_case: bool = False) -> Step:
    """Returns the step that selects processes by name.

    A name with a slash selects those that run that file.
    """
    return step(steps.PROGRAM if "/" in name else steps.PROCESS_NAME, one_of([name]), any_case=any_case)


def ps(call: ProgramCall, arguments: Arguments) -> None:
    """Notes which processes `ps` prints, and whether its rows have their whole command lines."""
    # BSD's options have no dash, and the format follows an `o` among them.
    first = "".join(arguments.operands[:1])
    letters = first if first.isalpha() else ""
    rest = arguments.operands[1:] if letters else arguments.operands
    formats = arguments.values("-o", "--format") + (rest[:1] if letters.endswith("o") else [])
    columns = [column.partition("=")[0] for text in formats for column in text.replace(",", " ").split()]
    chosen = _selected_by_ps(arguments, [word for word in rest if word not in formats])
    if not chosen and not (letters or arguments.has("-e", "-A", "-a", "-x")):
        # Only the command's own terminal is listed.
        return
    if len(columns) > 1 and _NAMING_COLUMNS.isdisjoint(columns):
        # A filter then picks rows by what our table of processes lacks, such as their state.
        return
    if columns:
        is_long = not _COMMAND_COLUMNS.isdisjoint(columns)
    else:
        is_on_a_mac = call.analysis.site.home.startswith("/Users/")
        is_long = bool(letters) or arguments.has("-f", "-F", "-a", "-x") or is_on_a_mac
    rows = step(steps.LONG_ROWS if is_long else steps.SHORT_ROWS)
    to_parents = (step(steps.PARENTS),) if columns == ["ppid"] else ()
    print_listing(call, [(*selection, *to_parents, rows) for selection in chosen or [()]], UNKNOWN)


def _selected_by_ps(arguments: Arguments, bare_ids: list[str]) -> list[Selection]:
    """Returns the processes that `ps` is asked for by user, name, parent or id. Operands are `bare_ids`."""
    users = arguments.values("-u", "-U", "--user", "--User")
    # In `ps -aux`, the `x` is an option and no user.
    chosen: list[Selection] = [(steps.owned_by(user),) for user in users if user not in ("x", "xww", "xw")]
    chosen += [(step(steps.PROCESS_NAME, one_of(names.split(","))),) for names in arguments.values("-C")]
    chosen += [(step(steps.PARENT, one_of(ids.split(","))),) for ids in arguments.values("--ppid")]
    for ids in arguments.values("-p", "--pid", "-q", "--quick-pid") + bare_ids:
        chosen += steps.selections_in(ids) or [(step(steps.PID, one_of(ids.split(","))),)]
    return chosen


def lsof(call: ProgramCall, _: Arguments) -> None:
    """Notes which processes `lsof` prints. Each option adds some, unless `-a` says that all must hold."""
    options, paths = _lsof_options(call.args)
    states = [value.partition(":")[2] for letter, value in options if letter == "s" and ":" in value]
    in_state = tuple(
        step(steps.STATE, one_of(text.lstrip("^").split(",")), inverted=text.startswith("^"), any_case=True)
        for text in states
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
        chosen = [tuple(criterion for selection in chosen for criterion in selection)]
    print_listing(call, chosen, NAME if "t" in letters else UNKNOWN)


def _lsof_options(args: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Returns the options of `lsof`, each as its letter and its value, and the paths that it is given.

    The value of `-i` and of `-s` is optional, and may yet be a word of its own.
    """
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
    """Returns the selection for an address of `lsof -i`, which is `[46][protocol][@host][:ports]`.

    A port counts at either end of a connection, so clients match too.
    """
    start, _, ports = address.rpartition(":") if ":" in address else (address, "", "")
    criteria = [step(steps.SOCKET_ROWS)]
    if protocol := start.partition("@")[0].lstrip("46"):
        criteria.append(step(steps.PROTOCOL, one_of([protocol]), any_case=True))
    if ports:
        criteria.append(step(steps.ANY_PORT, one_of(_ports_in(ports))))
    return tuple(criteria)


def _ports_in(text: str) -> list[str]:
    """Returns the ports in a list such as `80,3000-3005`. A range is cut off after a thousand more."""
    ports: list[str] = []
    for item in text.split(","):
        first, _, last = item.partition("-")
        is_range = item.isascii() and first.isdigit() and last.isdigit() and len(item) < 12
        ports += map(str, range(int(first), min(int(last), int(first) + 1000) + 1)) if is_range else [item]
    return ports


def holding(call: ProgramCall, path: str, *, below: bool = False) -> Step:
    """Returns the step that selects the processes which have a file open, or any file `below` a folder."""
    return step(steps.HOLDING, call.absolute(path).rstrip("/") + ("/" if below else ""))


def on_port(port: str, protocol: str = "tcp") -> Selection:
    """Returns the selection of the processes that have a socket on this local port."""
    return (
        step(steps.SOCKET_ROWS),
        step(steps.PROTOCOL, one_of([protocol]), any_case=True),
        step(steps.LOCAL_PORT, one_of([port])),
    )


def sockets(call: ProgramCall, arguments: Arguments) -> None:
    """Notes which processes `netstat` or `ss` prints.

    Of the filters of `ss`, only ports and listening count.
    """
    criteria = [step(steps.SOCKET_ROWS)]
    is_listening = arguments.has("-l", "--listening") and not arguments.has("-a", "--all")
    if is_listening or arguments.operands[:2] == ["state", "listening"]:
        criteria.append(step(steps.STATE, "LISTEN|NONE"))
    words = " ".join(arguments.operands).replace("=", " ").replace("(", " ").replace(")", " ").split()
    ports = [word.rpartition(":")[2] for word in words if ":" in word or word.isdigit()]
    if ports:
        criteria.append(step(steps.REMOTE_PORT if "dport" in words else steps.LOCAL_PORT, one_of(ports)))
    print_listing(call, [tuple(criteria)], UNKNOWN)


def tasklist(call: ProgramCall, _: Arguments) -> None:
    """Notes which processes Windows's `tasklist` prints, unless they are on another machine."""
    switches = windows_switches(call.args)
    if not any(name == "s" for name, _ in switches):
        print_listing(call, [(*task_filters(switches), step(steps.SHORT_ROWS))], UNKNOWN)


def windows_switches(args: list[str]) -> list[tuple[str, str]]:
    """Returns each switch of `taskkill` or `tasklist`, with the word after it. Git Bash doubles the slash."""
    switches = []
    for word, following in zip(args, [*args[1:], ""], strict=False):
        if word.startswith(("/", "-")) and LISTED not in word:
            switches += [(name, following) for name in word.lstrip("/-").lower().split("/")]
    return switches


def task_filters(switches: list[tuple[str, str]]) -> Selection:
    """Returns the selection of processes that the `/fi` filters of `taskkill` or `tasklist` make."""
    criteria = []
    for text in (value for name, value in switches if name == "fi"):
        field, operator, value = [*text.split(maxsplit=2), "", "", ""][:3]
        field, operator = field.lower(), operator.lower()
        if field == "imagename" and operator in ("eq", "ne"):
            criteria.append(steps.windows_name(value, inverted=operator == "ne"))
        elif field in _TASK_FIELDS and operator in ("eq", "ne"):
            pattern = one_of([value.rpartition("\\")[2]])
            criteria.append(step(_TASK_FIELDS[field], pattern, inverted=operator == "ne", any_case=True))
        elif field != "pid":
            # The table has no window titles, by which an agent finds the console that it has opened.
            criteria.append(step(steps.UNTOLD if (field, operator) == ("windowtitle", "eq") else steps.SOME))
    return tuple(criteria)


def print_listing(call: ProgramCall, selections: list[Selection], mark: str = NAME) -> None:
    """Sets the call's output to lines that stand for the selected processes, if the output is used.

    `mark` says what else is known of a line: `NAME` for a bare id, and `UNKNOWN` for a whole row.
    """
    if selections and call.captured:
        call.stdout = some_lines(steps.as_value(selection, mark) for selection in selections)
