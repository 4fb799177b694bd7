"""The task panel: its keys, and what it draws."""

import re

import pytest

from tests.tracker.hosts.pi.staged_jobs import StagedJobs
from tracker.jobs import display, termination
from tracker.jobs.board import Board
from tracker.jobs.cells import clipped, width_of, wrapped
from tracker.jobs.panel import Panel

HOSTILE = "漢字🎉👩‍💻❤️e\u0301\t\x1b[2J\x07\x9b\u202e\u2028"


@pytest.fixture
def jobs(monkeypatch):
    jobs = StagedJobs("panel")
    monkeypatch.setattr(termination, "kill", jobs.kill)
    return jobs


def opened(jobs):
    return Panel(Board(jobs.key, jobs.clock))


def after(panel, *keys, width=80, height=20):
    for key in keys:
        panel.press(key)
    panel.refresh()
    lines = display.panel_lines(panel, width, height)
    return "\n".join(re.sub(r"\x1b\[[0-9;]+m", "", line) for line in lines)


def listed(screen):
    return re.findall(r"^[ →] #(\d+) +(\w+)", screen, re.MULTILINE)


def test_running_tasks_come_first_until_s_sorts_by_id(jobs):
    jobs.end(jobs.start())
    jobs.start(patience=5)
    jobs.start()
    jobs.end(jobs.start(), 1)
    jobs.now += 12
    panel = opened(jobs)
    by_status = [("3", "running"), ("2", "overdue"), ("4", "failed"), ("1", "completed")]
    assert listed(after(panel)) == by_status
    assert "12s / 5s" in after(panel)
    assert listed(after(panel, "s")) == sorted(by_status)
    assert listed(after(panel, "s")) == by_status


def test_the_list_scrolls_and_the_selection_stays_with_its_job(jobs):
    started = [jobs.start() for _ in range(30)]
    panel = opened(jobs)
    assert "→ #30" in after(panel, "up", height=10)
    assert "→ #19" in after(panel, "pageDown", "down", height=10)
    jobs.end(started[18])
    assert "→ #19 completed" in after(panel, height=10)
    assert "#19 has ended." in after(panel, "k")


@pytest.mark.parametrize("way_in", [(), ("enter",)], ids=["list", "details"])
def test_o_t_and_k_work_in_both_views(jobs, way_in):
    jobs.start()
    panel = opened(jobs)
    after(panel, *way_in, "o")
    assert panel.selected.state(jobs.now) == "overdue"
    assert "Due in seconds: 45_" in after(panel, "t", "4", "k", "²", "9", "backspace", "5")
    after(panel, "enter")
    assert panel.selected.due == jobs.now + 45
    after(panel, "t", "7", "escape")
    assert (panel.selected.patience, panel.is_open, panel.in_details) == (45, True, bool(way_in))
    for digits in ("", "0", "86401"):
        assert "from 1 to 86400" in after(panel, "t", *digits, "enter")
        panel.press("escape")
    after(panel, "k")
    assert panel.selected.state(jobs.now) == "killed"
    for key in "ot":
        assert "#1 has ended." in after(panel, key)


def test_the_details_follow_the_output_and_escape_leads_out(jobs):
    job = jobs.start(output="".join(f"line {number}\n" for number in range(100)))
    panel = opened(jobs)
    assert "line 99" in after(panel, "enter")
    jobs.write(job, "later\n")
    assert "line 99\nlater\n" in after(panel)
    assert listed(after(panel, "escape")) == [("1", "running")]
    panel.press("escape")
    assert not panel.is_open


def test_with_no_task_the_keys_do_nothing(jobs):
    assert display.NO_JOBS in after(opened(jobs), "down", "enter", "k", "o", "t", "s")


@pytest.mark.parametrize("width", [1, 2, 3, 11, 30, 200])
@pytest.mark.parametrize("height", [1, 6, 28])
def test_every_view_fits_and_is_printable(jobs, width, height):
    jobs.start(name=HOSTILE * 9, output=f"{HOSTILE * 99}\n" * 3)
    panel = opened(jobs)
    for key in ("down", "enter", "t", "enter"):
        lines = after(panel, key, width=width, height=height).split("\n")
        assert len(lines) <= height
        assert all(line.isprintable() and width_of(line) <= width for line in lines)


def test_wide_characters_take_two_cells():
    assert [width_of(text) for text in ("漢", "🎉", "❤️", "e\u0301")] == [2, 2, 2, 1]
    assert wrapped("a漢字b", 4) == ["a漢", "字b"]
    assert clipped("漢字漢字", 6) == "漢字…"
