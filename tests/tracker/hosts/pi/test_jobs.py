"""Wake-ups, silence and the gate, with a clock that the test moves."""

import functools
import re

import pytest

from tests.tracker.hosts.pi.fake_pi import FakePi
from tests.tracker.hosts.pi.staged_jobs import StagedJobs
from tracker.base.storage import key_of
from tracker.hosts.pi import job_watcher
from tracker.jobs import termination
from tracker.jobs.core import TICK_SECONDS, Job
from tracker.jobs.ticker import LOOK_SECONDS, MAX_SKIPPED_TICKS, Ticker


@pytest.fixture
def jobs(monkeypatch):
    def sleep(seconds):
        jobs.now += seconds

    jobs = StagedJobs(key_of("pi", "one"))
    monkeypatch.setattr(
        job_watcher, "JobWatcher", functools.partial(job_watcher.JobWatcher, clock=jobs.clock, sleep=sleep)
    )
    monkeypatch.setattr(termination, "kill", jobs.kill)
    return jobs


@pytest.fixture
def pi(tmp_path, user_settings, jobs):
    user_settings(features=["jobs", "restate"])
    pi = FakePi(tmp_path)
    pi.context["activeTools"] = ["bash", "it_spawn"]
    return pi


def watched(pi, jobs, count=1, **options):
    started = [jobs.start(**options) for _ in range(count)]
    pi.request("session_start")
    return started


def wait(pi, jobs, seconds=3 * TICK_SECONDS):
    for _ in range(int(seconds / LOOK_SECONDS)):
        jobs.now += LOOK_SECONDS
        if pi.is_ticking:
            pi.request("tick")


def outcomes(text):
    return re.findall(r"^#(\d+) \(\w+\) (\w+)", text, re.MULTILINE)


def test_ticks_keep_their_beat_and_survive_a_clock_that_is_set_back():
    ticker = Ticker(0)
    assert [now for now in (1.9, 2.4, 3.9, 4, 4.5, 9, 9.5, 10) if ticker.is_due([], now)] == [2.4, 4, 9, 10]
    assert ticker.is_due([], -50)


def test_a_tick_is_skipped_for_a_job_that_is_being_recorded_but_not_for_ever():
    ticker, job = Ticker(0, is_process=lambda _: False), Job("abcdef", 1, "", 0, 99, 99, pid=7)
    dues = [ticker.is_due([job], TICK_SECONDS * (tick + 1)) for tick in range(MAX_SKIPPED_TICKS + 1)]
    assert dues == [False] * MAX_SKIPPED_TICKS + [True]


def test_a_saved_park_holds_the_news_until_work_is_resumed(pi, jobs):
    (job,) = watched(pi, jobs)
    pi.request("tool_result", toolName="save_park", input={}, isError=True)
    assert "silent" not in pi.badge[0]
    pi.request("tool_result", toolName="save_park", input={}, isError=False)
    jobs.end(job)
    wait(pi, jobs)
    assert pi.wake_ups == []
    pi.request("before_agent_start", task="The park's title")
    wait(pi, jobs)
    assert len(pi.wake_ups) == 1


def test_jobs_that_end_around_a_tick_are_one_wake_up_and_then_the_ticks_stop(pi, jobs):
    pi.request("session_start")
    assert not pi.is_ticking
    first, second = watched(pi, jobs, 2, patience=1)
    assert pi.badge == ["2 tasks running"]
    jobs.now += TICK_SECONDS
    jobs.end(first)
    pi.request("tick")
    jobs.end(second, 1)
    wait(pi, jobs)
    assert list(map(outcomes, pi.wake_ups)) == [[("1", "completed"), ("2", "failed")]]
    assert (pi.badge, pi.is_ticking) == ([], False)


def test_news_waits_while_pi_is_busy(pi, jobs):
    jobs.end(*watched(pi, jobs))
    pi.busy = True
    wait(pi, jobs)
    assert pi.wake_ups == []
    pi.busy = False
    wait(pi, jobs)
    assert len(pi.wake_ups) == 1


@pytest.mark.parametrize("way", ["tick", "prompt"])
def test_news_that_pi_turned_away_comes_once_even_from_a_new_child(pi, jobs, way):
    jobs.end(*watched(pi, jobs))
    pi.busy, pi.do_canWake = True, lambda: True
    wait(pi, jobs)
    pi.busy = False
    pi.lose_child()
    heard = [pi.request("before_agent_start", text="go")["note"]["text"]] if way == "prompt" else []
    wait(pi, jobs)
    assert list(map(outcomes, heard + pi.wake_ups)) == [[("1", "completed")]]
    assert not pi.is_ticking


@pytest.mark.parametrize(("method", "fields"), [("escape", {}), ("agent_settled", {"aborted": True})])
def test_silence_lasts_until_the_user_prompts(pi, jobs, method, fields):
    (job,) = watched(pi, jobs, patience=1)
    pi.request(method, **fields)
    wait(pi, jobs)
    assert pi.badge == ["1 task running · silent"]
    jobs.end(job)
    pi.request("input", text="not the user's", source="extension")
    assert pi.request("before_agent_start", text="not the user's") is None
    wait(pi, jobs)
    assert (pi.wake_ups, pi.is_ticking) == ([], False)
    pi.request("input", text="go", source="interactive")
    assert outcomes(pi.request("before_agent_start", text="go")["note"]["text"]) == [("1", "completed")]


def test_switching_silence_off_delivers(pi, jobs):
    assert "Silence is on" in pi.command("/silence")
    jobs.end(*watched(pi, jobs))
    wait(pi, jobs)
    assert pi.wake_ups == []
    pi.command("/silence")
    wait(pi, jobs)
    assert len(pi.wake_ups) == 1


def test_restate_is_not_woken_and_its_abort_is_no_escape(pi, jobs):
    def take_long(*_):
        jobs.end(job)
        wait(pi, jobs)
        return False

    (job,) = watched(pi, jobs)
    pi.message("user", "flawed")
    pi.call("it_spawn", {"command": "make", "patience": 1})
    pi.busy = True
    pi.command("/restate", take_long)
    assert "it_spawn ×1" in pi.dialogs[0]["message"]
    assert pi.wake_ups == []
    wait(pi, jobs)
    assert len(pi.wake_ups) == 1


def test_restate_does_not_ask_about_jobs_that_only_looked(pi):
    pi.message("user", "flawed")
    pi.call("it_spawn", {"command": "git log | head"})
    pi.call("it_spawn", {"command": "Get-ChildItem", "shell": "powershell"})
    pi.call("it_status", {})
    assert pi.command("/restate").startswith("Retracted 7 entries")


def test_the_gate_does_not_hold_a_run_that_failed(pi, jobs):
    watched(pi, jobs, patience=1)
    jobs.now += 1
    assert pi.request("agent_before_settle", outcome="error") is None
    assert "reminder 1 of 5" in pi.request("agent_before_settle", outcome="completed")["note"]["text"]


def test_print_mode_waits_for_a_server_only_so_long(pi, jobs):
    pi.context |= {"hasUI": False, "mode": "print"}
    (job,) = watched(pi, jobs, patience=86400)
    assert pi.request("agent_before_settle", outcome="completed") is None
    assert jobs.now == job.started + job_watcher.HEADLESS_WAIT_SECONDS
    pi.request("agent_settled")
    assert "still running: #1" in pi.notices[-1]
    assert not pi.is_ticking


def test_the_shell_tools_are_blocked_unasked_while_it_spawn_can_stand_in(pi, user_settings):
    def call(name, command):
        return pi.request("tool_call", toolName=name, input={"command": command})

    assert "Call it_spawn" in call("bash", "touch /srv/f")["reason"]
    assert '"powershell"' in call("powershell", "ls")["reason"]
    assert call("it_spawn", "touch /srv/f") is None
    assert pi.dialogs == []
    pi.context["activeTools"] = ["bash"]
    assert call("bash", "ls") is None


def test_switching_the_feature_off_ends_the_ticks(pi, jobs, user_settings):
    watched(pi, jobs)
    user_settings(features=[])
    wait(pi, jobs)
    assert (pi.badge, pi.is_ticking) == ([], False)


def test_the_panel_lets_wake_ups_through_and_tells_of_a_question_behind_it(pi, jobs):
    def show(lines):
        drawn.append("".join(lines))
        jobs.end(job)
        wait(pi, jobs)
        return {"keys": keys.pop(0), "columns": 80, "rows": 24, "hides_question": len(drawn) == 2}

    (job,) = watched(pi, jobs)
    drawn, keys = [], [[], [], ["escape"]]
    pi.context["mode"], pi.do_panel = "tui", show
    pi.command("/tasks")
    assert ["A question waits" in lines for lines in drawn] == [False, False, True]
    assert len(pi.wake_ups) == 1


def test_kill_takes_a_short_id_or_none(pi, jobs):
    first, *_ = watched(pi, jobs, 3)
    for ref in (first.id, "9", "1 2"):
        assert "Running: #1, #2, #3." in pi.command(f"/kill {ref}")
    assert pi.command("/kill #2") == "Killed #2."
    assert outcomes(pi.command("/tasks"))[-1] == ("2", "killed")
    assert pi.command("/kill") == "Killed #1, #3."
    assert pi.command("/kill") == "No task is running."
    wait(pi, jobs)
    assert (pi.wake_ups, pi.is_ticking) == ([], False)
