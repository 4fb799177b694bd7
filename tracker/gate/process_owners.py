"""Tells whose a process is: the host's, the session's, the project's, or someone else's.

docs/processes.md gives the reasons for each test.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import psutil

from guard import worktrees
from guard.processes import usual
from guard.processes.table import Process
from tracker.base import sessions, system
from tracker.base.events import Session
from tracker.base.processes import JOB_VARIABLE, own_age
from tracker.base.storage import key_of

Fact = TypeVar("Fact")
# It tells whether a call of the session has started a program with one of those names at that time.
Witness = Callable[[Session, set[str], float], bool]
UNREADABLE = (psutil.Error, OSError, RuntimeError, SystemError)

# Two hosts that run at once differ in these, which name the tab or pane that each was started in.
_TERMINAL_VARIABLES = (
    "TMUX_PANE STY WINDOW TERM_SESSION_ID ITERM_SESSION_ID WT_SESSION KITTY_WINDOW_ID WEZTERM_PANE "
    "GNOME_TERMINAL_SCREEN WINDOWID SSH_TTY".split()
)
# Systems keep the start of a process to a hundredth of a second.
_CLOCK_SLACK_SECONDS = 0.02
_SESSION_VARIABLE_ENDINGS = ("SESSION_ID", "THREAD_ID")
_SERVER_WORDS = re.compile(r"(?i)(?<![a-z])(mcp|lsp)(?![a-z])|modelcontextprotocol|lang(uage)?-?server")
# An editor's remote half is a plain `node` in such a folder.
_EDITOR_FOLDERS = re.compile(r"[\\/]\.\w+-server[\\/](bin|cli)[\\/]")
# With any other argument, an interpreter may be running a server.
_PROMPT_OPTIONS = frozenset(("-i", "-q", "-a", "--interactive"))
_KINDS = (
    (usual.AGENTS, "another agent"),
    (usual.EDITORS, "an editor"),
    (usual.TERMINALS, "a terminal"),
    (usual.BROWSERS, "a browser"),
)


class ProcessOwners:
    """This tells, for one session, whose each process is and whether the session may kill it.

    `lineage` has the id of the session's host, and then those of its ancestors.
    """

    def __init__(
        self, session: Session, processes: list[Process], lineage: list[int], witness: Witness
    ) -> None:
        self._witness = witness
        self._session = session
        self._by_pid = {each.pid: each for each in processes}
        self._lineage = lineage
        self._host = self._by_pid.get(lineage[0]) if lineage else None

    def objection_to(self, process: Process) -> str:
        """Returns words for what the process is, or "" if the session is free to kill it."""
        if process.pid in self._lineage:
            return "the agent's host" if process is self._host else "which the agent's host runs in"
        if self._host and self._serves(process, self._host):
            return "a server of the agent's host"
        if self._is_sessions(process):
            return ""
        kind = self._kind_of(process)
        if not kind and self._works_in_project(process):
            return ""
        folder = fact_of(process.pid, psutil.Process.cwd, "")
        return f"{kind} in {folder}".strip() if folder else kind or "not this session's"

    def is_new_in_project(self, pid: int) -> bool:
        """Tells whether a process is a shell that has been started in the project since the host was."""
        process = self._by_pid.get(pid)
        if process is None or self._host is None or process.started < self._host.started:
            return False
        return _plain_name(process.name) in usual.SHELLS and self._works_in_project(process)

    def _ancestry_of(self, process: Process) -> list[Process]:
        """Returns the process and its ancestors, nearest first.

        On Windows a dead parent's id may be a later process's.
        """
        ancestry = [process]
        while (parent := self._by_pid.get(ancestry[-1].parent)) and parent not in ancestry:
            if parent.started > ancestry[-1].started:
                break
            ancestry.append(parent)
        return ancestry

    def _serves(self, process: Process, host: Process) -> bool:
        """Tells whether a process is one of a host's MCP or language servers, and no command that the host
        runs.
        """
        ancestry = self._ancestry_of(process)
        if host not in ancestry[1:]:
            return False
        child = ancestry[ancestry.index(host) - 1]
        if system.NAME != "linux":
            is_server = _plain_name(child.name) not in usual.SHELLS - {"cmd"} and _is_named_as_server(child)
            return is_server and _is_named_as_server(process)
        if child.session != host.session:
            # Hosts give a command a session of its own, to keep it from their terminal.
            return False
        # The host talks to a server through its input, which a launcher such as `npx` hands down.
        channel = _input_of(child)
        if not channel.startswith(("pipe:", "socket:")) or channel == _input_of(host):
            return False
        is_command = _plain_name(child.name) in usual.SHELLS or JOB_VARIABLE in _environment_of(process)
        return not is_command and _input_of(process) == channel

    def _is_sessions(self, process: Process) -> bool:
        """Tells whether this session has started the process, also if that has since lost its parent."""
        ancestry = self._ancestry_of(process)
        if self._host in ancestry:
            return self._is_child_of_session(process)
        below_shared = [each for each in ancestry if each.pid not in self._lineage and each.pid != 1]
        if not below_shared:
            return False
        # A process that has lost its parent is adopted by init, or by another of the host's ancestors.
        orphan = below_shared[-1]
        return self._names_session(process) or self._is_hosts_orphan(orphan) or self._is_own_daemon(orphan)

    def _is_own_daemon(self, process: Process) -> bool:
        """Tells whether a process is a daemon with no readable environment that a call of this session has
        started.

        A server that sets its title, as Redis and nginx do, writes over the marks in its environment.
        """
        if process.terminal or "PATH" in _environment_of(process):
            return False
        return self._began_in_call(process)

    def _began_in_call(self, process: Process) -> bool:
        """Tells whether a call of this session ran a program of this name at the time when the process
        started.
        """
        return self._witness(self._session, _names_of(process), _start_time_of(process))

    def _is_child_of_session(self, process: Process) -> bool:
        """Tells whether this session has started a process that descends from its host.

        A host that is no agent of its own, such as an editor, starts processes for its user too.
        """
        if (self._host and _names_of(self._host) & usual.AGENTS) or self._names_session(process):
            return True
        began = sessions.start_of(self._session)
        return began is not None and _start_time_of(process) >= began

    def _names_session(self, process: Process) -> bool:
        """Tells whether the process's environment names this session, or one of its background jobs."""
        session, environment = self._session, _environment_of(process)
        if environment.get(JOB_VARIABLE, "").startswith(f"{key_of(session.host, session.id)}/"):
            return True
        return session.id in _session_ids_in(environment)

    def _is_hosts_orphan(self, process: Process) -> bool:
        """Tells from its environment whether a process that has lost its parent was a command of this
        session's host.

        A host adds variables under its own name to the environment of its commands. They must name no other
        session, and the process must not be from another terminal.
        """
        host = self._host
        if host is None or process.started < host.started:
            return False
        ours, theirs = _environment_of(host), _environment_of(process)
        added = {name: value for name, value in theirs.items() if ours.get(name) != value}
        marks = {name: added[name] for name in added if name.startswith(self._session.host.upper())}
        if not marks or set(_session_ids_in(marks)) - {self._session.id}:
            return False
        return added.keys().isdisjoint(_TERMINAL_VARIABLES)

    def _kind_of(self, process: Process) -> str:
        """Returns words for a program that is the user's own wherever it works, and "" for any other."""
        names = _names_of(process)
        if _is_prompting_shell(process):
            return "a shell"
        if _EDITOR_FOLDERS.search(process.program):
            return "an editor"
        if names & usual.BROWSERS and re.search("--headless|--remote-debugging", process.command):
            return ""
        for known, kind in _KINDS:
            if names & known:
                return kind
        if kind := self._use_to_another_agent(process):
            return kind
        # An agent may have typed the client's name into a pane of the user's tmux.
        return "an interactive client" if _is_client(process) and not self._began_in_call(process) else ""

    def _use_to_another_agent(self, process: Process) -> str:
        """Returns words for a process that is another agent's server or command, and "" for any other."""
        ancestry = self._ancestry_of(process)
        agent = next((each for each in ancestry[1:] if _names_of(each) & usual.AGENTS), None)
        if agent is None:
            return ""
        if self._serves(process, agent):
            return "another agent's server"
        # An agent's desktop app has terminals for its user, and one that runs our host shares its work.
        is_users = not agent.terminal and any(map(_is_prompting_shell, ancestry[: ancestry.index(agent)]))
        return "" if is_users or agent.pid in self._lineage else "another agent's command"

    def _works_in_project(self, process: Process) -> bool:
        """Tells whether the process's working folder, program or script lies in the project."""
        folder = fact_of(process.pid, psutil.Process.cwd, "")
        script = _script_of(process)
        places = [folder, process.program, os.path.join(folder, script) if script else ""]
        real = [os.path.normcase(os.path.realpath(place)) for place in places if os.path.isabs(place)]
        return any((place + os.sep).startswith(root + os.sep) for place in real for root in self._roots)

    @cached_property
    def _roots(self) -> list[str]:
        """Returns the project's root, and the same folder in each other work tree of its repository.

        One that holds the home folder is left out, since it tells nothing about a process.
        """
        root = os.path.realpath(self._session.root)
        roots = [root]
        if top := worktrees.top_of(root):
            roots += [os.path.join(tree, os.path.relpath(root, top)) for tree in worktrees.trees_of(top)]
        home = os.path.normcase(os.path.realpath(os.path.expanduser("~"))) + os.sep
        spelled = [os.path.normcase(os.path.normpath(each)).rstrip(os.sep) for each in roots]
        return [each for each in spelled if not home.startswith(each + os.sep)]


def outlives_interrupt(process: Process) -> bool:
    """Tells whether a process takes Ctrl+C for a key like any other, as a shell's prompt and an editor do."""
    return _is_prompting_shell(process) or bool(_names_of(process) & usual.EDITORS)


def fact_of(pid: int, read: Callable[[psutil.Process], Fact], otherwise: Fact) -> Fact:
    """Returns what `read` tells of the process `pid`, or `otherwise` if that is empty or cannot be read.

    macOS and Windows keep much of a process from other users, and not always with psutil's own errors.
    """
    try:
        return read(psutil.Process(pid)) or otherwise
    except UNREADABLE:
        return otherwise


def _start_time_of(process: Process) -> float:
    """Returns the latest time at which the process may have started, in seconds since the epoch."""
    own_start = system.start_of(psutil.Process())
    return time.time() - own_age() + (process.started - own_start) + _CLOCK_SLACK_SECONDS


def _environment_of(process: Process) -> dict[str, str]:
    return fact_of(process.pid, psutil.Process.environ, {})


def _arguments_of(process: Process) -> list[str]:
    return fact_of(process.pid, psutil.Process.cmdline, [])


def _input_of(process: Process) -> str:
    """Returns what the process's standard input is, such as `pipe:[12]`, or "" where Linux's `/proc` does not
    tell.
    """
    try:
        return os.readlink(f"/proc/{process.pid}/fd/0")
    except OSError:
        return ""


def _session_ids_in(environment: dict[str, str]) -> list[str]:
    """Returns the values of the variables in an environment that name an agent's session or thread."""
    return [
        value for name, value in environment.items() if value and name.endswith(_SESSION_VARIABLE_ENDINGS)
    ]


def _plain_name(path: str) -> str:
    """Returns a program's name as one word in lower case: `-zsh`, `Code.exe` and `tmux: server` lose the
    rest.
    """
    name = re.split(r"[\\/]", path)[-1].lower().removeprefix("-").removeprefix("google ")
    return re.split(r"[ .:]", name)[0]


def _names_of(process: Process) -> set[str]:
    """Returns the plain names that a process goes by: its own, that of its command, and that of a known
    script.

    An agent may run as `node /usr/bin/NAME`, or from a file that is named after its version.
    """
    names = {_plain_name(name) for name in (process.name, *_arguments_of(process)[:1])}
    script = os.path.basename(_script_of(process))
    return names | {script} if script in usual.AGENTS | usual.CLIENTS else names


def _script_of(process: Process) -> str:
    """Returns the file that an interpreter or a shell runs, or else the program as it was called."""
    arguments = _arguments_of(process)
    if not arguments or _plain_name(arguments[0]) not in usual.INTERPRETERS | usual.SHELLS:
        return "".join(arguments[:1])
    return next((word for word in arguments[1:] if not word.startswith("-")), "")


def _is_client(process: Process) -> bool:
    """Tells whether a process is a database's client, or an interpreter with no script, that reads a
    terminal.
    """
    # Only Linux tells what the input is.
    source = _input_of(process)
    if not process.terminal or source not in ("", f"/dev/{process.terminal}"):
        return False
    if _names_of(process) & usual.CLIENTS:
        return True
    program, *options = _arguments_of(process) or [""]
    return _plain_name(program) in usual.INTERPRETERS and _PROMPT_OPTIONS.issuperset(options)


def _is_prompting_shell(process: Process) -> bool:
    """Tells whether a process is a shell that waits for the user's input.

    A shell does unless it has a command or a script. A start-up file is neither.
    """
    if not _names_of(process) & usual.SHELLS:
        return False
    words = [word.lower() for word in _arguments_of(process)[1:]]
    if not {"-i", "-noexit", "/k", "--init-file", "--rcfile"}.isdisjoint(words):
        return "-c" not in words
    return all(word.startswith("-") for word in words)


def _is_named_as_server(process: Process) -> bool:
    """Tells whether the first words of a process's command line suggest an MCP or a language server."""
    return bool(_SERVER_WORDS.search(" ".join(_arguments_of(process)[:5])))
