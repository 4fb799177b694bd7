"""Follows the programs that kill processes, and says which processes each of them selects.

A selection is a tuple of steps, each of which narrows the processes down. The empty one is all of them.
"""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.processes import selections as steps
from guard.processes.queries import from_wql
from guard.processes.selections import Selection, literal, one_of, step
from guard.processes.victims import by_id, in_pid_file
from guard.processes.victims import kill as kill_selected
from guard.programs import listings
from guard.programs.models import catalog_model
from guard.programs.options import Arguments, parse_arguments
from guard.programs.targets import is_loopback

# A process ignores these unless it has a use for them.
_HARMLESS_SIGNALS = frozenset("0 CONT CHLD URG WINCH INFO".split())
_SIGNALS = _HARMLESS_SIGNALS.union(
    "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STOP TSTP TTIN TTOU".split()
)
# A terminal turns these keys into signals. tmux reads their names in any letter case.
_SIGNAL_KEYS = frozenset(("c-c", "^c", "c-\\", "^\\", "c-z", "^z"))
_REDIS_PORT = "6379"
_REDIS_SERVERS = "^(redis|valkey|keydb)-"
_ONLY_SHOWING = ("-l", "-L", "--list", "--table", "--help", "-V", "--version")


def kill(call: ProgramCall, _: Arguments) -> None:
    """Records the processes that `kill` ends, unless its signal is harmless or it only lists signals."""
    words, signal = list(call.args), ""
    if words and words[0] in ("-s", "-n", "--signal"):
        signal, words = "".join(words[1:2]), words[2:]
    elif words and words[0].startswith("-") and words[0] != "--":
        signal = words.pop(0)[1:]
    if _is_harmless(signal) or f"-{signal}".partition("=")[0] in _ONLY_SHOWING:
        return
    kill_selected(call, [selection for word in words for selection in _kill_operand(call, word)])


def _kill_operand(call: ProgramCall, word: str) -> list[Selection]:
    """Returns the processes that one operand of `kill` selects.

    `-1` is all of them, `0` is the shell's own group, and any other negative number is a process group.
    """
    if word == "-1":
        return [()]
    if word == "0":
        # A script does this to end the children that it has started.
        return [] if call.analysis.in_file else [(step(steps.OWN_GROUP),)]
    if word.startswith("-") and word[1:].isdigit():
        return [(step(steps.GROUP, one_of([word[1:]])),)]
    if word.startswith("-"):
        return [(*selection, step(steps.GROUPS)) for selection in by_id(call, word[1:])]
    return [selection for part in word.split() for selection in by_id(call, part)]


def pkill(call: ProgramCall, _: Arguments) -> None:
    """Records the processes that `pkill` ends: those in a pid file, or those that `pgrep` would match."""
    arguments = _arguments_without_signal(call, "pgrep", "--signal")
    if arguments is None:
        return
    pid_file = arguments.value("-F", "--pidfile")
    kill_selected(call, in_pid_file(call, pid_file) if pid_file else [listings.matched_by_pgrep(arguments)])


def killall(call: ProgramCall, _: Arguments) -> None:
    """Records the processes that `killall` ends, by their names, their user or their terminal."""
    arguments = _arguments_without_signal(call, "killall", "-s", "--signal")
    if arguments is None or arguments.has("-l", "--list", "-d"):
        return
    if arguments.has("-s") and not _is_signal(arguments.value("-s") or ""):
        # To BSD, that option only shows what would be done.
        return
    limits = [steps.owned_by(user) for user in arguments.values("-u", "--user")]
    limits += [step(steps.TERMINAL, one_of([terminal])) for terminal in arguments.values("-t")]
    names = arguments.operands + arguments.values("-c")
    any_case = arguments.has("-I", "--ignore-case")
    if arguments.has("-r", "--regexp", "-m"):
        chosen = [(*limits, step(steps.PROCESS_NAME, name, any_case=any_case)) for name in names]
    else:
        chosen = [(*limits, listings.named(name, any_case=any_case)) for name in names]
    if limits and not names:
        chosen = [tuple(limits)]
    if arguments.has("-o", "--older-than", "-y", "--younger-than"):
        chosen = [(*selection, step(steps.SOME)) for selection in chosen]
    if arguments.has("-g", "--process-group"):
        chosen = [(*selection, step(steps.GROUPS)) for selection in chosen]
    kill_selected(call, chosen)


def fuser(call: ProgramCall, _: Arguments) -> None:
    """Notes that `fuser` lists the processes that use a file or a port, and with `-k` kills them."""
    arguments = _arguments_without_signal(call, "fuser")
    if arguments is None:
        return
    chosen: list[Selection] = []
    for name in arguments.operands:
        port, _slash, space = name.rpartition("/")
        if space not in ("tcp", "udp"):
            port, space = name, arguments.value("-n", "--namespace") or "file"
        is_file = space == "file"
        chosen.append((listings.holding(call, name),) if is_file else listings.on_port(port, space))
    if arguments.has("-k", "--kill"):
        kill_selected(call, chosen)
    listings.print_listing(call, chosen)


def kill_port(call: ProgramCall, arguments: Arguments) -> None:
    """Records that `kill-port` ends the processes on each port that it is given."""
    protocol = arguments.value("--method") or "tcp"
    ports = [port for word in arguments.values("--port") or arguments.operands for port in word.split(",")]
    kill_selected(call, [listings.on_port(port, protocol) for port in ports])


def fkill(call: ProgramCall, arguments: Arguments) -> None:
    """Records the processes that `fkill` ends, each given as `:port`, as an id or as a name."""
    chosen: list[Selection] = []
    for word in arguments.operands:
        if word.startswith(":"):
            chosen.append(listings.on_port(word[1:]))
        else:
            chosen += by_id(call, word) or [(steps.windows_name(word),)]
    kill_selected(call, chosen)


def taskkill(call: ProgramCall, _: Arguments) -> None:
    """Records the processes that Windows's `taskkill` ends, unless they are on another machine."""
    switches = listings.windows_switches(call.args)
    names = {name for name, _ in switches}
    if names & {"s", "?"}:
        return
    chosen: list[Selection] = [(steps.windows_name(value),) for name, value in switches if name == "im"]
    chosen += [selection for name, value in switches if name == "pid" for selection in by_id(call, value)]
    filters = listings.task_filters(switches)
    if "fi" in names and not names & {"im", "pid"}:
        chosen = [()]
    children = (step(steps.TREES),) if "t" in names else ()
    kill_selected(call, [(*selection, *filters, *children) for selection in chosen])


def wmic(call: ProgramCall, _: Arguments) -> None:
    """Records the processes that `wmic process where ... delete`, or `call terminate`, ends."""
    args = [word for word in call.args if word.lower().lstrip("/") != "nointeractive"]
    if [word.lower() for word in args[:2]] == ["path", "win32_process"]:
        args = ["process", *args[2:]]
    if not args or args[0].lower() != "process" or args[-1].lower() not in ("delete", "terminate"):
        return
    condition = [word for word in args[1:-1] if word.lower() not in ("where", "call")]
    kill_selected(call, from_wql(" ".join(condition)))


def tmux(call: ProgramCall, arguments: Arguments) -> None:
    """Records the panes that a tmux command closes or interrupts, as a query that has tmux list them."""
    if arguments.has("-C"):
        return
    query = []
    for option in ("-L", "-S"):
        for value in arguments.values(option):
            query += [option, value]
    target = [word for value in arguments.values("-t")[-1:] for word in ("-t", value)]
    command = call.name.rpartition(" ")[2]
    kind = steps.PANES
    if command in ("send-keys", "send"):
        if not _sends_signal(arguments):
            return
        kind = steps.INTERRUPTED
    if command == "kill-server" or (command == "kill-session" and arguments.has("-a")):
        query += ["list-panes", "-a"]
    elif command == "kill-session" or (command in ("kill-window", "killw") and arguments.has("-a")):
        query += ["list-panes", "-s", *target]
    elif command in ("kill-window", "killw", "respawn-window", "respawnw") or arguments.has("-a"):
        query += ["list-panes", *target]
    else:
        query += ["display-message", "-p", *target]
    kill_selected(call, [(step(kind, "\n".join(query)),)])


def _sends_signal(arguments: Arguments) -> bool:
    """Tells whether `tmux send-keys` presses a key that a terminal turns into a signal, such as Ctrl-C."""
    keys = [key.lower() for key in arguments.operands]
    if arguments.has("-H"):
        # The keys are given by their codes, in hexadecimal.
        return any(key.removeprefix("0x").lstrip("0") in ("3", "1a", "1c") for key in keys)
    is_named = not arguments.has("-l") and not _SIGNAL_KEYS.isdisjoint(keys)
    return not arguments.has("-X") and (is_named or "\x03" in "".join(keys))


def redis_shutdown(call: ProgramCall, arguments: Arguments) -> None:
    """Records that `redis-cli shutdown` ends the Redis server at that port, if the host is this machine.

    A container or a tunnel that has the port is not selected.
    """
    from urllib.parse import urlsplit

    words = [word.lower() for word in arguments.operands]
    if words[:1] != ["shutdown"] or "abort" in words or arguments.has("-s"):
        return
    host, port = arguments.value("-h") or "localhost", arguments.value("-p") or _REDIS_PORT
    if url := arguments.value("-u"):
        try:
            address = urlsplit(url)
            host, port = address.hostname or host, str(address.port or port)
        except ValueError:
            return
    if host == "::1" or is_loopback(host):
        servers = step(steps.PROCESS_NAME, _REDIS_SERVERS)
        # The sockets of another user's server are hidden, but its title has the port.
        titled = step(steps.COMMAND, rf"^\S+ \S*:{literal(port)}( |$)")
        listening = (*listings.on_port(port), step(steps.STATE, "LISTEN"))
        kill_selected(call, [(servers, *listening), (servers, titled)], by_request=True)


def pg_ctl_stop(call: ProgramCall, arguments: Arguments) -> None:
    """Records that `pg_ctl` ends the server whose id is in `postmaster.pid` of the data folder."""
    for folder in arguments.values("-D", "--pgdata")[-1:] or call.environment("PGDATA"):
        kill_selected(call, in_pid_file(call, f"{folder}/postmaster.pid"))


def screen(call: ProgramCall, _: Arguments) -> None:
    """Records the processes that `screen -X quit` ends: the named session's, or else those of any session.

    Without a name, screen ends the session in which the command runs.
    """
    flags = "".join(word for word in call.args if word.startswith("-"))
    if "X" not in flags or call.args[-1] not in ("quit", "kill"):
        return
    pairs = zip(call.args, call.args[1:], strict=False)
    names = [name for option, name in pairs if option.startswith("-") and option[-1] in "Srx"]
    servers = [step(steps.PROCESS_NAME, "^screen$", any_case=True)]
    for name in names:
        pid = name.partition(".")[0]
        is_pid = pid.isdigit()
        servers.append(
            step(steps.PID, one_of([pid])) if is_pid else step(steps.COMMAND, f"S {literal(name)}")
        )
    kill_selected(call, [(*servers, step(steps.TREES))])


def _arguments_without_signal(call: ProgramCall, model_name: str, *signal_options: str) -> Arguments | None:
    """Parses a killer's arguments without the signal, since `-9` or `-KILL` is no cluster of options.

    The options are those of the catalog's model `model_name`. None means that nothing is killed.
    """
    signals = [word for word in call.args if word.startswith("-") and _is_signal(word[1:])][:1]
    kinds = (catalog_model(model_name) or {})["kinds"]
    arguments = parse_arguments([word for word in call.args if word not in signals], kinds)
    named = [word[1:] for word in signals] + arguments.values(*signal_options)
    if any(map(_is_harmless, named)) or arguments.has("--help", "-V", "--version"):
        return None
    return arguments


def _is_signal(text: str) -> bool:
    return text.isdigit() or text.upper().removeprefix("SIG") in _SIGNALS


def _is_harmless(signal: str) -> bool:
    return signal.upper().removeprefix("SIG") in _HARMLESS_SIGNALS
