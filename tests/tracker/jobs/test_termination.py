import json
import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from tests.tracker.jobs.bench import WAIT, Bench, is_alive, until
from tracker.base import processes
from tracker.jobs import store, termination

pytestmark = pytest.mark.skipif(not shutil.which("setsid"), reason="needs setsid")
SLEEPER = "sh -c 'echo $$ >pid; exec sleep 60'"
STUBBORN = "sh -c 'trap \"\" TERM; echo $$ >pid; exec sleep 60'"


@pytest.fixture
def short_grace(monkeypatch):
    monkeypatch.setattr(termination, "GRACE_SECONDS", 0.1)


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as process:
        yield process
        process.kill()


def rewrite(job, name, **changes):
    path = Path(store.path_of(job, f"{name}.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    "command",
    [
        f"{STUBBORN} & wait",
        f"setsid {SLEEPER} & wait",
        f"({SLEEPER} &); sleep 60",
        f"env -i {SLEEPER}",
        f"set -m; {STUBBORN} & wait",
        f"(setsid env -i {STUBBORN} >/dev/null 2>&1 &); sleep 60",
    ],
)
def test_a_kill_ends_the_whole_tree_and_nothing_else(bench, bystander, short_grace, command):
    neighbour = bench.start(WAIT)
    job = bench.start(command)
    child = bench.process("pid")
    assert ") killed" in bench.call("it_kill", id=job.id)
    assert (is_alive(child), bystander.poll()) == (False, None)
    assert ([each.id for each in bench.board.live_jobs()], bench.board.take_news()) == ([neighbour.id], "")


def test_a_stopped_job_is_asked_politely(bench):
    job = bench.start("trap 'echo tidied; exit' TERM; echo $$ >pid; kill -STOP $$; sleep 60")
    until(lambda: bench.process("pid").status() == psutil.STATUS_STOPPED)
    bench.board.kill([job])
    assert Path(job.log).read_text() == "tidied\n"


def test_a_shell_does_not_go_on_to_its_next_command(bench):
    jobs = [bench.start(f"sh -c 'echo $$ >pid{n}; exec sleep 60'; : >next") for n in range(8)]
    bench.process("pid7")
    bench.board.kill(jobs)
    assert not (bench.root / "next").exists()


def test_a_job_that_is_still_forking(bench, short_grace):
    job = bench.start(
        "trap '' TERM; for _ in $(seq 150); do setsid sleep 60 & echo $! >pid; sleep 0.01; done; wait"
    )
    until((bench.root / "pid").exists)
    bench.board.kill([job])
    left = [each for each in psutil.process_iter(["cwd", "name"]) if each.info["cwd"] == str(bench.root)]
    assert [each for each in left if each.info["name"] in ("sleep", "bash") and is_alive(each)] == []


def test_a_kill_right_after_the_start(bench):
    bench.run("sleep 60", seconds=0)
    bench.call("it_kill", id=1)
    assert (bench.latest().ended is not None, bench.board.needs_watching()) == (True, False)


def test_what_an_ended_job_left_behind_can_be_killed(bench):
    bench.run(f"setsid {SLEEPER} >/dev/null 2>&1 &")
    child = bench.process("pid")
    assert bench.call("it_kill", id=1).startswith("It had ended.")
    assert (is_alive(child), bench.latest().state(time.time())) == (False, "completed")


def test_a_late_kill_does_not_swallow_the_result(bench):
    job = bench.start(WAIT)
    bench.release()
    bench.ended(job)
    bench.board.kill([job])
    assert ") completed" in bench.board.take_news()


def test_a_kill_that_is_cut_short_is_finished_by_the_supervisor(bench):
    job = bench.start(SLEEPER)
    child = bench.process("pid")
    store.mark(job, store.KILLED)
    assert (bench.ended(job).was_killed, is_alive(child)) == (True, False)


def test_the_host_ends_a_job_whose_supervisor_is_killed(bench):
    job = bench.start(f"exec env -i {SLEEPER}")
    child = bench.process("pid")
    bench.supervisor(job).kill()
    assert "its supervisor died" in until(bench.board.take_news)
    assert not is_alive(child)


def test_a_job_with_no_host_and_no_supervisor_stays_in_sight(bench):
    host, job = bench.in_host(f"exec env -i {SLEEPER}")
    child, supervisor = bench.process("pid"), bench.supervisor(job)
    host.kill()
    host.wait()
    supervisor.kill()
    until(lambda: not is_alive(supervisor))
    assert ") running" in bench.call("it_status")
    assert (") killed" in bench.call("it_kill", id=1), is_alive(child)) == (True, False)


def test_a_reused_process_id_is_not_taken_for_the_job(bench, bystander):
    job = bench.start("true")
    supervisor = bench.supervisor(job)
    until(lambda: not (supervisor and is_alive(supervisor)))
    Path(store.path_of(job, "exit.json")).unlink()
    pid, started, boot = processes.identity_of(psutil.Process(bystander.pid))
    rewrite(job, "process", pid=pid, started=time.time() - 600)
    for identity in ([pid, started - 600, boot], [pid, started, boot + 1]):
        rewrite(job, "job", supervisor=identity)
        assert bench.board.live_jobs() == []
        bench.board.kill([job])
        assert bystander.poll() is None


def test_a_kill_spares_another_sessions_job(bench):
    other = Bench(bench.root, "two")
    theirs = other.start(WAIT)
    try:
        bench.board.kill([bench.start(WAIT)])
        assert [job.id for job in other.board.live_jobs()] == [theirs.id]
    finally:
        other.close()
