"""Kills are judged against real processes, which the tests start and end. No judged command is ever run."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import psutil
import pytest

from grammar.errors import RingfenceError
from guard import check
from tests.missing_tools import missing
from tests.systems.windows import needs_posix
from tests.systems.wine import IS_WINE
from tests.tracker.hosts.pi.test_process import CHILD, Extension
from tests.tracker.hosts.test_hook import ProcessHost, decision
from tests.tracker.jobs.bench import until
from tracker.base import processes, system
from tracker.base.events import (
    AFTER_TOOL,
    BEFORE_TOOL,
    PROMPT,
    SESSION_START,
    SETTLED,
    Event,
    ServerTool,
    Session,
    ToolCall,
)
from tracker.base.storage import key_of
from tracker.base.tools import Use
from tracker.dispatch import handle
from tracker.gate import grants
from tracker.jobs.tools import TOOLS

only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it relies on Linux's /proc")
PYTHON = [system.bare_python(), "-I", "-S"]
IDLE = "import time; print(flush=True); time.sleep(300)"
# It starts what each line of its input describes, and answers with the id.
STARTER = """
import json, subprocess, sys
print(flush=True)
for line in sys.stdin:
    argv, folder, has_channel, is_apart = json.loads(line)
    channel = subprocess.PIPE if has_channel else subprocess.DEVNULL
    child = subprocess.Popen(argv, cwd=folder, stdin=channel, stdout=subprocess.PIPE,
                             start_new_session=is_apart)
    child.stdout.readline()
    print(child.pid, flush=True)
"""


class Machine:
    """A project, a host that works in it, and a folder elsewhere. `mark` is in every command line."""

    def __init__(self, folder):
        self.root, self.elsewhere = folder / "project", folder / "project-two"
        self.root.mkdir()
        self.elsewhere.mkdir()
        self.mark = f"m{uuid.uuid4().hex}"
        self.started, self.daemons = [], []
        self.host = self.start(self.root, code=STARTER, word="host")
        self.begin_session()

    def begin_session(self):
        handle(Session("claude", "one", str(self.root)), Event(SESSION_START))

    def start(self, folder, code=IDLE, word="other", argv=None, variables=None, program=None):
        """Start a process that is no descendant of the host, as the user does, or as an orphan is."""
        environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        process = subprocess.Popen(
            argv or [*PYTHON, "-c", code, f"{self.mark}-{word}"],
            executable=program,
            cwd=folder,
            env=environment | (variables or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        if argv is None or IDLE in argv:
            process.stdout.readline()
        return process

    def start_in_host(self, folder, word="own", has_channel=False, is_apart=False):
        order = [[*PYTHON, "-c", IDLE, f"{self.mark}-{word}"], str(folder), has_channel, is_apart]
        print(json.dumps(order), file=self.host.stdin, flush=True)
        return int(self.host.stdout.readline())

    def during(self, command, action, session_id="one"):
        """Do something between the two ends of a call, and return what comes of it."""
        session = Session("claude", session_id, str(self.root))
        call = ToolCall("Bash", str(self.root), id=uuid.uuid4().hex, command=command)
        handle(session, Event(PROMPT, prompt="Start it"))
        handle(session, Event(BEFORE_TOOL, call=call))
        result = action()
        handle(session, Event(AFTER_TOOL, call=call))
        return result

    def start_redis(self):
        """Return the id and the port of a daemon that works elsewhere."""
        if not shutil.which("redis-server"):
            missing("Redis is not installed")
        port = free_port()
        pid_file = self.elsewhere / f"{port}.pid"
        options = ["--bind", "127.0.0.1", "--port", str(port), "--daemonize", "yes", "--pidfile", pid_file]
        subprocess.run(["redis-server", *options], cwd=self.elsewhere, check=True)
        pid = int(until(lambda: pid_file.exists() and pid_file.read_text()))
        self.daemons.append(psutil.Process(pid))
        return pid, port

    def findings(self, command, shell="bash"):
        call = ToolCall("Bash", str(self.root), command=command, shell=shell)
        return handle(Session("claude", "one", str(self.root)), Event(BEFORE_TOOL, call=call)).findings

    def says(self, command, shell="bash"):
        findings = self.findings(command, shell)
        assert {finding.rule for finding in findings} <= {"foreign-process"}
        return " ".join(finding.message for finding in findings)

    def close(self):
        children = [child for each in self.started for child in children_of(each)]
        for child in children + self.daemons:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        for process in self.started:
            with process:
                process.kill()


def children_of(process):
    return psutil.Process(process.pid).children() if process.poll() is None else []


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def needs_socket_owner(process, port):
    """Skip the test where Wine does not tell psutil that the process has the port."""
    connections = psutil.net_connections() if IS_WINE else []
    owners = {each.pid for each in connections if port in (*each.laddr, *each.raddr)}
    if IS_WINE and process.pid not in owners:
        pytest.skip("Wine does not tell whose this socket is")


class Tmux:
    """A server of the user's. `command` is how the agent calls it."""

    def __init__(self, folder):
        self._argv = ["tmux", "-S", f"{folder}/tmux", "-f", "/dev/null"]
        self.command = " ".join(self._argv)

    def run(self, *words):
        return subprocess.run([*self._argv, *words], env={"PATH": os.defpath}, capture_output=True).stdout

    def open(self, name, folder, *argv):
        """Return the id of the program in a new session."""
        pid = int(self.run("new", "-d", "-P", "-F", "#{pane_pid}", "-s", name, "-c", folder, *argv))
        until(lambda: "tmux" not in psutil.Process(pid).name())
        return pid


@pytest.fixture
def tmux(tmp_path):
    if not shutil.which("tmux"):
        missing("tmux is not installed")
    server = Tmux(tmp_path)
    yield server
    server.run("kill-server")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    made = Machine(tmp_path.resolve())
    monkeypatch.setattr(processes, "own_host", lambda: processes.identity_of(psutil.Process(made.host.pid)))
    yield made
    made.close()


def test_the_hook_names_what_would_die_and_none_of_its_arguments(machine):
    other = machine.start(machine.elsewhere, word="--password=hunter2")
    # To the real hook, the test itself is the host.
    hook = ProcessHost("claude", machine.root)
    verdict, text = decision(hook.shell(f"kill {os.getpid()}"))
    assert verdict == "ask" and f"pid {os.getpid()}, the agent's host" in text
    assert hook.shell(f"pkill -f {machine.mark}-nothing") is None
    message = machine.says(f"pkill -f {machine.mark}.*password")
    assert f"pid {other.pid}, in {machine.elsewhere}" in message and "hunter2" not in message


def test_the_host_and_its_ancestors_ask_though_the_host_works_in_the_project(machine):
    assert "the agent's host" in machine.says(f"kill {machine.host.pid}")
    assert f"pid {machine.host.pid}" in machine.says("kill -9 $PPID")
    assert "host runs in" in machine.says(f"kill {os.getpid()}")
    assert f"pid {machine.host.pid}" in machine.says("kill -9 -1")


def test_what_the_session_started_or_works_in_the_project_is_free(machine):
    script = machine.root / "serve.py"
    script.write_text(IDLE)
    pids = [
        machine.start_in_host(machine.elsewhere),
        machine.start(machine.root, word="own").pid,
        machine.start(machine.elsewhere, argv=[*PYTHON, str(script), IDLE]).pid,
    ]
    assert machine.says(f"kill {' '.join(map(str, pids))}; pkill -f {machine.mark}-own") == ""


def test_a_worktree_is_the_project_too(machine):
    tree = machine.root.parent / "tree"
    git = ["git", "-C", str(machine.root), "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in (["init"], ["commit", "--allow-empty", "-m", "a"], ["worktree", "add", str(tree)]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    assert machine.says(f"kill {machine.start(tree).pid}") == ""


@pytest.mark.parametrize(
    ("variables", "is_free"),
    [
        ({}, False),
        ({"CLAUDECODE": "1"}, True),
        ({"CLAUDECODE": "1", "TMUX_PANE": "%9"}, False),
        ({"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "two"}, False),
        ({"CODEX_THREAD_ID": "one"}, True),
        ({"RINGFENCE_JOB": f"{key_of('claude', 'one')}/1"}, True),
        ({"RINGFENCE_JOB": f"{key_of('claude', 'two')}/1"}, False),
    ],
)
def test_an_orphan_is_known_by_its_environment(machine, variables, is_free):
    orphan = machine.start(machine.elsewhere, variables=variables)
    assert (machine.says(f"kill {orphan.pid}") == "") == is_free


@only_on_linux
def test_the_hosts_server_asks(machine):
    server = machine.start_in_host(machine.root, has_channel=True)
    assert "a server of the agent's host" in machine.says(f"kill {server}")
    command = machine.start_in_host(machine.elsewhere, has_channel=True, is_apart=True)
    assert machine.says(f"kill {command}") == ""


@only_on_linux
@pytest.mark.parametrize(
    ("name", "kind"), [("nvim", "an editor"), ("codex", "another agent"), ("-zsh", "a shell")]
)
def test_the_users_own_programs_ask_in_the_project_too(machine, name, kind):
    process = machine.start(machine.root, argv=[name], program=shutil.which("cat"))
    assert f"{kind} in {machine.root}" in machine.says(f"kill {process.pid}")


@only_on_linux
def test_a_name_is_matched_as_each_program_does(machine):
    name = machine.mark[:20]
    shutil.copy(shutil.which("bash"), machine.elsewhere / name)
    machine.start(machine.elsewhere, argv=[str(machine.elsewhere / name), "-c", "read line"])
    for command in (f"pkill -x {name[:15]}", f"pkill -i {name[:12].upper()}", f"killall {name}"):
        assert machine.says(command), command
    assert machine.says(f"pkill {name}; pkill -x {name[:12]}; killall {name[:12]}") == ""


@pytest.mark.parametrize(
    "command",
    [
        "pkill -f WORD",
        "kill $(pgrep -f WORD)",
        "ps aux | grep WORD | grep -v grep | awk '{print $2}' | xargs kill -9",
        "for pid in $(ps -eo pid,args | awk '/WORD/ {print $1}'); do kill $pid; done",
        "wmic process where \"commandline like '%WORD%'\" delete",
        "pwsh -c 'Get-CimInstance Win32_Process | ? CommandLine -match WORD | % { kill $_.ProcessId }'",
    ],
)
def test_a_pattern_asks_only_for_what_is_foreign(machine, command):
    own, other = (
        machine.start_in_host(machine.root, "x-own"),
        machine.start(machine.elsewhere, word="x-other"),
    )
    message = machine.says(command.replace("WORD", f"{machine.mark}-x"))
    assert f"pid {other.pid}," in message and f"pid {own}," not in message
    assert machine.says(command.replace("WORD", f"{machine.mark}-x-own")) == ""


@pytest.mark.parametrize(
    "command",
    [
        "kill $(cat app.pid)",
        "kill $(<app.pid)",
        "xargs kill < app.pid",
        "pkill -F app.pid",
        "taskkill //F //PID NUMBER",
        "pwsh -c 'Stop-Process -Id (Get-Content app.pid)'",
        "bash stop.sh",
        "python3 -c 'import os, signal; os.kill(NUMBER, signal.SIGKILL)'",
        "node -e 'process.kill(NUMBER)'",
    ],
)
def test_an_id_is_followed_from_where_it_comes(machine, command):
    other = machine.start(machine.elsewhere)
    (machine.root / "app.pid").write_text(f"{other.pid}\n")
    (machine.root / "stop.sh").write_text('pid=$(cat app.pid)\nkill "$pid"\n')
    assert f"pid {other.pid}," in machine.says(command.replace("NUMBER", str(other.pid)))


@needs_posix("Windows has no process groups")
def test_a_group_is_resolved(machine):
    other = machine.start(machine.elsewhere)
    assert f"pid {other.pid}," in machine.says(f"kill -TERM -- -{other.pid}")


def test_a_port_has_its_server_and_for_lsof_its_clients_too(machine):
    port = free_port()
    address = f"('127.0.0.1', {port})"
    server = machine.start(machine.root, f"import socket; held = socket.create_server({address}); {IDLE}")
    client = machine.start(
        machine.elsewhere, f"import socket; held = socket.create_connection({address}); {IDLE}"
    )
    needs_socket_owner(server, port)
    needs_socket_owner(client, port)
    only_the_server = [
        f"kill $(lsof -t -i :{port} -sTCP:LISTEN)",
        f"lsof -i tcp:{port} | grep LISTEN | awk '{{print $2}}' | xargs kill",
        f"netstat -ano | findstr :{port} | findstr LISTENING | awk '{{print $5}}' | xargs kill",
        f"kill $(ss -ltnp 'sport = :{port}' | grep -oP 'pid=\\K[0-9]+')",
        f"fuser -k {port}/tcp",
        f"for p in $(seq {port} 65536 {port + 65536}); do fuser -k $p/tcp; done",
        f"seq {port} {port} | xargs -I@ fuser -k @/tcp",
        f"npx kill-port {port}",
        f"pwsh -c 'Stop-Process -Id (Get-NetTCPConnection -LocalPort {port}).OwningProcess'",
    ]
    assert machine.says("; ".join(only_the_server)) == ""
    assert f"pid {client.pid}," in machine.says(f"lsof -ti:{port} | xargs kill -9")
    machine.root = machine.elsewhere
    for command in only_the_server:
        assert f"pid {server.pid}," in machine.says(command), command


def test_a_servers_tool_that_kills_is_held_against_the_table_too(machine):
    verdicts = []
    for folder in (machine.root, machine.elsewhere):
        call = ToolCall("kill_process", str(machine.root))
        call.served = ServerTool("desktop-commander", "kill_process", {"pid": machine.start(folder).pid})
        session = Session("claude", "one", str(machine.root))
        verdicts.append(handle(session, Event(BEFORE_TOOL, call=call)).verdict)
    assert verdicts == ["allow", "ask"]


def test_a_yes_is_for_that_process_alone(machine):
    command = f"pkill -f {machine.mark}-other"
    first = machine.start(machine.elsewhere)
    [finding] = machine.findings(command)
    grants.add(grants.target_for(finding), once=False, session=key_of("claude", "one"), folder="/")
    assert machine.says(command) == ""
    first.kill()
    first.wait()
    machine.start(machine.elsewhere)
    assert machine.says(command)


def test_the_line_that_the_question_offers_allows_the_kill_once(machine):
    command = f"kill {machine.start(machine.elsewhere).pid}"
    [finding] = machine.findings(command)
    assert re.fullmatch(rf"(?i)python[a-z0-9-]*-{command.split()[1]}-[0-9a-f]{{8}}", finding.target)
    allow = [sys.executable, "-I", "-c", "from tracker.cli.main import main; main()", "allow"]
    subprocess.run([*allow, f"foreign-process:{finding.target}", "--once"], cwd=machine.root, check=True)
    assert [machine.says(command) == "" for _ in range(2)] == [True, False]


@only_on_linux
def test_tmux_is_asked_what_its_panes_hold(machine, tmux):
    tmux.open("dev", machine.root, "sh", "-i")
    tmux.open("mail", machine.elsewhere, "sh", "-i")
    for command in ("kill-session", "kill-pane", "respawn-pane -k", "respawnw -k"):
        assert machine.says(f"{tmux.command} {command} -t dev") == ""
        assert str(machine.elsewhere) in machine.says(f"{tmux.command} {command} -t mail")
    assert str(machine.elsewhere) in machine.says(f"{tmux.command} kill-server")
    assert machine.says(f"{tmux.command} respawn-pane -t mail") == ""


@only_on_linux
@pytest.mark.parametrize("name", ["linux", "darwin"])
def test_an_interrupt_hits_the_foreground_of_a_pane(machine, tmux, monkeypatch, name):
    monkeypatch.setattr(system, "NAME", name)
    tmux.open("dev", machine.root, "sleep", "300")
    shell = psutil.Process(tmux.open("blog", machine.elsewhere, "sh", "-i"))
    send = f"{tmux.command} send-keys -t"
    tmux.run("send-keys", "-t", "blog", "sleep 300 &", "Enter")
    machine.daemons += until(shell.children)
    assert machine.says(f"{send} blog C-c; {send} dev C-c") == ""
    tmux.run("send-keys", "-t", "blog", "cat", "Enter")
    [server] = until(lambda: [each for each in shell.children() if each.name() == "cat"])
    for keys in ("C-c", "^C", "-H 03", "C-c 'npm start' Enter"):
        assert re.findall(r"pid (\d+)", machine.says(f"{send} blog {keys}")) == [str(server.pid)]
    assert machine.says(f"{send} blog -l C-c; {send} blog r Enter") == ""


@only_on_linux
def test_the_users_prompt_asks_in_the_project_and_their_server_does_not(machine, tmux):
    client = machine.elsewhere / "psql"
    client.symlink_to(shutil.which("bash"))
    argv = [client, "-c", "read line"]
    for name, words in (("repl", [sys.executable, "-q"]), ("client", argv)):
        assert "an interactive client" in machine.says(f"kill {tmux.open(name, machine.root, *words)}")
    server = tmux.open("server", machine.root, *PYTHON, "-c", IDLE)
    own = machine.during("tmux new -d psql", lambda: tmux.open("own", machine.root, *argv))
    assert machine.says(f"kill {server} {own}") == ""


@only_on_linux
def test_another_agents_command_asks_in_the_project(machine):
    agent = machine.start(machine.root, argv=["codex", "-c", "sleep 300; :"], program=shutil.which("bash"))
    [command] = until(lambda: [each for each in children_of(agent) if each.name() == "sleep"])
    assert f"pid {command.pid}, another agent's command" in machine.says(f"kill {command.pid}")


@needs_posix("Redis has no daemon for Windows")
@pytest.mark.parametrize("ending", ["", " &"])
def test_a_daemon_with_no_environment_is_known_by_the_call_that_started_it(machine, ending):
    command = f"cd $(mktemp -d); redis-server --daemonize yes{ending}"
    earlier, _ = machine.start_redis()
    unnamed, _ = machine.during("make test", machine.start_redis)
    others, _ = machine.during(command, machine.start_redis, session_id="two")
    time.sleep(0.05)
    own, port = machine.during(command, machine.start_redis)
    for _ in range(2):
        assert machine.says(f"kill {own}; redis-cli -p {port} shutdown") == ""
        for pid in (earlier, unnamed, others):
            assert f"pid {pid}," in machine.says(f"kill {pid}")
        handle(Session("claude", "one", str(machine.root)), Event(SETTLED))


@needs_posix("Redis has no daemon for Windows")
def test_a_shutdown_hits_the_server_at_that_port(machine):
    pid, port = machine.start_redis()
    for words in (
        f"-p {port} shutdown",
        f"-h ::1 -p {port} SHUTDOWN SAVE",
        f"-u redis://localhost:{port} shutdown",
    ):
        assert f"pid {pid}," in machine.says(f"redis-cli {words}"), words
    for words in (
        f"-p {port} get shutdown",
        f"-h cache.example -p {port} shutdown",
        f"-p {free_port()} shutdown",
    ):
        assert machine.says(f"redis-cli {words}") == "", words


def test_pg_ctl_stops_the_server_that_its_folder_names(machine):
    server = machine.start(machine.elsewhere)
    (machine.elsewhere / "postmaster.pid").write_text(f"{server.pid}\n/srv/data\n1700000000\n5432\nready\n")
    for command in ("pg_ctl stop -D DIR", "pg_ctl -D DIR -m fast stop", "PGDATA=DIR pg_ctl stop"):
        assert f"pid {server.pid}," in machine.says(command.replace("DIR", "../project-two")), command
    assert machine.says("pg_ctl status -D ../project-two; pg_ctl stop -D data") == ""


@pytest.mark.parametrize("error", [psutil.AccessDenied(), OSError(22, "refused"), RuntimeError()])
def test_a_process_counts_though_little_of_it_can_be_read(machine, monkeypatch, error):
    def refuse(*_):
        raise error

    other = machine.start(machine.elsewhere)
    for name in ("cmdline", "cwd", "environ", "open_files"):
        monkeypatch.setattr(psutil.Process, name, refuse)
    assert f"pid {other.pid}, not this session's" in machine.says(f"kill {other.pid}")


def test_sockets_are_read_one_process_at_a_time_where_macos_refuses_the_list(machine, monkeypatch):
    def refuse():
        raise psutil.AccessDenied

    port = free_port()
    code = f"import socket; held = socket.create_server(('127.0.0.1', {port})); {IDLE}"
    server = machine.start(machine.elsewhere, code)
    needs_socket_owner(server, port)
    monkeypatch.setattr(psutil, "net_connections", refuse)
    assert f"pid {server.pid}," in machine.says(f"kill $(lsof -ti:{port})")


def test_pi_asks_about_itself_and_not_about_what_it_started(machine):
    # To the extension's child, the test itself is pi.
    own = machine.start(machine.root)
    with subprocess.Popen(CHILD, cwd=machine.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        pi = Extension(child, machine.root)
        pi.request("session_start")
        assert pi.bash(f"kill {own.pid}") is None and not pi.dialogs
        assert pi.bash(f"kill {os.getpid()}")["block"]
    assert f"pid {os.getpid()}, the agent's host" in str(pi.dialogs)


def test_a_job_that_would_kill_is_put_to_the_user(machine, user_settings):
    user_settings(features=["jobs"])
    other, questions = machine.start(machine.elsewhere), []
    spawn = next(tool for tool in TOOLS if tool.name == "it_spawn")
    order = {"command": f"kill {other.pid}", "patience": 60}
    use = Use(Session("pi", "one", str(machine.root)), order, questions.append, dispatch=handle)
    with pytest.raises(RingfenceError):
        spawn.run(use)
    assert f"pid {other.pid}," in questions[0].findings[0].message and other.poll() is None


def test_with_no_table_a_projects_script_does_not_ask(tmp_path):
    (tmp_path / "Makefile").write_text("test:\n\t-pkill node\n\ttrap 'kill 0' EXIT; pytest\n")
    assert check("make test", root=tmp_path).verdict == "allow"


def test_what_a_shared_host_has_started_before_the_session_is_not_the_sessions(machine):
    earlier = machine.start_in_host(machine.elsewhere, is_apart=True)
    time.sleep(0.1)
    machine.begin_session()
    later = machine.start_in_host(machine.elsewhere, is_apart=True)
    assert f"pid {earlier}" in machine.says(f"kill {earlier}")
    assert machine.says(f"kill {later}") == ""
