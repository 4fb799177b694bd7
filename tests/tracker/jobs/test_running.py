"""Starting jobs, and how they end by themselves."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from grammar.errors import RingfenceError
from tests.tracker.jobs.bench import WAIT, Bench, is_alive, until
from tracker.base.events import Session
from tracker.base.tools import Shell, Use
from tracker.dispatch import handle
from tracker.jobs import store
from tracker.jobs.tools import TOOLS

needs_powershell = pytest.mark.skipif(
    not shutil.which("pwsh"), reason="needs PowerShell 7 (pwsh) on the PATH"
)


@pytest.mark.parametrize(
    ("command", "outcome"),
    [
        ("true", "completed (exit code 0)"),
        ("exit 255", "failed (exit code 255)"),
        ("no-such-program", "failed (exit code 127)"),
        ("-x", "failed (exit code 127)"),
        ("kill -9 $$", "failed (exit code 137)"),
        ("kill 0", "failed (exit code 143)"),
        ("yes | head -1; exit ${PIPESTATUS[0]}", "failed (exit code 141)"),
        ("(exit 9 &); (true &); exit 3", "failed (exit code 3)"),
    ],
)
def test_exit_codes(bench, command, outcome):
    assert re.match(rf"#1 \([0-9a-f]{{6}}\) {re.escape(outcome)}, \d+s / 60s", bench.run(command))
    assert (bench.board.take_news(), bench.board.needs_watching()) == ("", False)


def test_a_refused_command_leaves_no_job_and_no_process(bench, scratch_home):
    before = set(psutil.Process().children())
    use = Use(
        Session("pi", "one", str(bench.root)),
        {"command": "touch ~/made", "patience": 9},
        lambda _: False,
        dispatch=handle,
    )
    with pytest.raises(RingfenceError, match="said no"):
        TOOLS[0].run(use)
    with pytest.raises(RingfenceError, match="the guard would not see it"):
        TOOLS[0].run(Use(use.session, use.arguments))
    assert (bench.board.jobs(), (scratch_home / "made").exists()) == ([], False)
    assert set(psutil.Process().children()) <= before


def test_a_failure_is_an_error(bench):
    with pytest.raises(RingfenceError, match="oops"):
        bench.call("it_spawn", command="echo oops; false", patience=60)


def test_a_signal_that_the_host_ignores_reaches_the_job(bench):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert "exit code 129" in bench.run("kill -HUP $$")
    finally:
        signal.signal(signal.SIGHUP, before)


def test_short_and_durable_ids(bench):
    bench.run("true")
    job = bench.start("echo hi", name="greeting")
    for ref in ("#2", "2", 2, 2.0, job.id, job.id.upper(), f"#{job.id}"):
        assert re.match(rf"#2 \({job.id}\) .*: greeting\n", bench.call("it_status", id=ref))
    assert bench.call("it_status").count("Log: /") == 2


def test_a_job_stays_with_its_session(bench):
    job, other = bench.start(WAIT), Bench(bench.root, "two")
    for ref in (1, job.id, f"../pi-one/{job.id}"):
        with pytest.raises(RingfenceError, match="has started none"):
            other.call("it_kill", id=ref)
    bench.release()
    bench.ended(job)
    assert (other.board.take_news(), job.id in bench.board.take_news()) == ("", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *[
            ({"patience": bad}, "from 1 to 86400")
            for bad in (None, 0, 86401, True, "nan", "soon", [], 10**400)
        ],
        ({"shell": "zsh"}, "auto, bash or powershell"),
        ({"shell": ["bash"]}, "auto, bash or powershell"),
        ({"timeoutSecs": -1}, "timeoutSecs must be a number of seconds from 1 to"),
        *[({"command": bad}, "command must be text") for bad in (None, " ", "a\0", 3)],
        ({"setup": Shell("/no/bash")}, "found no /no/bash"),
    ],
)
def test_bad_arguments(bench, arguments, message):
    assert message in bench.run(**{"command": "true"} | arguments)
    assert bench.board.jobs() == []


@pytest.mark.parametrize("tool", ["it_status", "it_kill", "it_set_patience"])
def test_a_bad_id_gets_the_valid_ones(bench, tool):
    job = bench.start("true")
    for ref in (7, "zz", "\0", "9" * 50):
        with pytest.raises(RingfenceError, match=rf"Valid ids: #1 \({job.id}\)"):
            bench.call(tool, id=ref, patience=5)


def test_the_overdue_cycle(bench):
    text = bench.run(WAIT, patience=1)
    assert ") overdue, " in text and "it_set_patience" in text
    assert (bench.board.take_news(), "reminder 1 of 5" in bench.board.gate()[0]) == ("", True)
    assert ") running, " in bench.call("it_set_patience", id=1, patience=60)
    assert bench.board.gate() == ("", "")
    bench.release()
    assert ") completed" in until(bench.board.take_news)
    with pytest.raises(RingfenceError, match="Only a running or overdue"):
        bench.call("it_set_patience", id=1, patience=60)


def test_a_hosts_limit_returns_early(bench):
    assert "still running" in bench.run(WAIT, seconds=0)


def test_there_is_no_input_and_no_terminal(bench):
    command = "read x || echo closed; [ -t 1 ] || echo piped; (: </dev/tty) 2>/dev/null || echo none"
    assert bench.output(command) == "closed\npiped\nnone"


def test_opening_the_streams_again_overwrites_nothing(bench):
    assert bench.output("echo a; echo b >/dev/stderr; echo c >/dev/stdout; echo d >&2") == "a\nb\nc\nd"


def test_a_job_that_leaves_the_pipe_full_and_non_blocking(bench):
    flood = """import contextlib, os
os.set_blocking(1, False)
for _ in range(999):
    with contextlib.suppress(OSError):
        os.write(1, b"x" * 60000)
"""
    (bench.root / "flood.py").write_text(flood)
    assert "exit code 0" in bench.run(f"{sys.executable} -S flood.py")


def test_the_hosts_shell_setup(bench):
    setup = Shell("/bin/sh", "X=set", ("/first",))
    assert bench.output("echo $0 $X ${PATH%%:*} $PWD", setup=setup) == f"/bin/sh set /first {bench.root}"


def test_a_long_command(bench):
    assert bench.output(f"wc -c <<END\n{'é' * 100_000}\nEND").strip() == "200001"


def test_a_root_that_is_gone(bench):
    bench.root = bench.root / "gone"
    assert "The shell could not be started" in bench.run("true")


@needs_powershell
@pytest.mark.parametrize(
    ("command", "code", "output"),
    [
        ("'héllo 日本'; sh -c 'exit 7' # remark", 7, "héllo 日本"),
        ("using namespace System.IO\nsh -c 'exit 7'; [Path]::GetExtension('a.b')", 0, ".b"),
        ("Read-Host", 1, "NonInteractive"),
        ("[pscustomobject]@{a='row'}; sh -c 'exit 2'", 2, "row"),
        (f"# {'x' * 130_000}\n'é'; sh -c 'exit 5'", 5, "é"),
    ],
    ids=["native", "using", "prompt", "table", "long"],
)
def test_powershell(bench, monkeypatch, command, code, output):
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    heading, _, printed = bench.run(command, shell="powershell").split("\n", 2)
    assert (f"exit code {code})" in heading, output in printed) == (True, True)


def test_a_timeout_is_a_failure(bench):
    text = bench.run("trap 'exit 0' TERM; sleep 60 & echo $! >pid; wait", timeoutSecs=1)
    assert "failed (timed out after 1s)" in text


def test_a_timeout_holds_after_the_host_has_died(bench):
    host, job = bench.in_host("sleep 60 & echo $! >pid; wait", timeoutSecs=2)
    host.kill()
    child = bench.process("pid")
    assert (bench.ended(job).timed_out, is_alive(child)) == (True, False)


def test_a_job_outlives_its_host(bench):
    host, _ = bench.in_host(f"{WAIT}; echo late; exit 4")
    host.kill()
    host.wait()
    assert bench.board.live_jobs()
    bench.release()
    news = until(bench.board.take_news)
    assert ("exit code 4" in news, news.endswith("\nlate")) == (True, True)


def test_a_child_in_the_background_does_not_hold_the_result_up(bench):
    assert bench.output(f"({WAIT}; echo late) & echo early") == "early"
    job = bench.latest()
    supervisor = bench.supervisor(job)
    bench.release()
    until(lambda: not is_alive(supervisor))
    assert bench.call("it_status", id=1).endswith("early\nlate")


_ON_A_FULL_DISK = """
import json, sys
from tests.tracker.jobs.bench import WAIT, Bench, until
bench = Bench(sys.argv[1])
try:
    bench.start(WAIT)
    bench.start(f"{WAIT}; exit 6")
    texts = [bench.run("head -c 2000000 /dev/zero; exit 5"), bench.run("true"), bench.call("it_kill", id=1)]
    bench.release()
    texts.append(until(bench.board.take_news))
    print(json.dumps([*texts, bench.board.take_news(), len(bench.board.jobs())]))
finally:
    bench.close()
"""


def test_a_full_disk(bench, scratch_home, request):
    (state := scratch_home / ".local" / "state").mkdir(parents=True)
    mount = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=512k none "$0" && exec "$@"', state]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    command = [*mount, sys.executable, "-c", _ON_A_FULL_DISK, bench.root]
    filler, refused, killed, news, *rest = json.loads(
        subprocess.check_output(command, cwd=request.config.rootpath)
    )
    assert "exit code 5" in filler and "incomplete" in filler
    assert "could not be started" in refused and ") killed" in killed
    assert ("exit code 6" in news, rest) == (True, ["", 3])


def test_the_log_is_for_the_user_alone(bench):
    assert os.stat(store.path_of(bench.start("true"), store.LOG)).st_mode & 0o077 == 0
