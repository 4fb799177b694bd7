import json
import shutil
from pathlib import Path

import pytest

from tests.tracker.checkpoints.workspace import IDENTITY, Agent, Folder
from tests.tracker.roadmap.plans import Planner, epic, plan, story, task
from tracker.base import events
from tracker.base.events import Answer, Event, Session
from tracker.base.storage import state_folder
from tracker.checkpoints.history.points import Point
from tracker.checkpoints.restore.rollback import plan_rollback
from tracker.checkpoints.restore.undo import plan_undo
from tracker.features import describe_plan
from tracker.roadmap import started_tasks
from tracker.roadmap.briefings import follow


@pytest.fixture
def agent(planner, scratch_home, user_settings):
    (scratch_home / ".gitconfig").write_text(IDENTITY)
    user_settings(todo=False, readme=False, features=["checkpoints", "roadmap"])
    Folder(planner.root).commit({"a.txt": "a"})
    planner.create(plan(epic(story("first", "second"), project="project")))
    return Agent(Folder(planner.root))


def reopened_by(plan):
    return [
        line.rpartition(" ")[2] for line in describe_plan(plan) if "ringfence roadmap reopen plan" in line
    ]


def undoing(agent, number):
    return reopened_by(plan_undo(agent.folder.project, number and Point(number)))


def test_the_briefing_comes_once_and_again_after_a_compaction(agent):
    assert 'Next: E0.S0.T0 "first"' in agent.send(events.PROMPT).context
    assert agent.send(events.PROMPT).context == ""
    agent.send(events.SESSION_START, joins=True)
    assert len(agent.send(events.PROMPT).context.splitlines()) == 3


def test_no_briefing_elsewhere_or_when_paused_or_off(agent, planner, user_settings):
    assert Agent(Folder(planner.root / "src"), "inside").send(events.PROMPT).context
    for number, folder in enumerate((planner.root.parent / "project-2", planner.root.parent)):
        assert Agent(Folder(folder), f"outside-{number}").send(events.PROMPT).context == ""
    planner.update({"meta": {"status": "paused"}})
    assert agent.send(events.PROMPT).context == ""
    planner.update({"meta": {"status": "active"}})
    user_settings(features=[])
    assert Agent(agent.folder, "new").send(events.PROMPT).context == ""


def test_the_briefing_keeps_other_context(agent, planner):
    answer = Answer()
    answer.context = "news"
    follow(Session("pi", "one", str(planner.root)), Event(events.PROMPT), answer)
    assert answer.context.startswith("news\n\nActive roadmaps")


def test_the_reminder_is_not_repeated(agent, planner, tmp_path):
    planner.update(plan(epic(story(task("first\x1b", "doing"), "second"))))
    assert Agent(Folder(tmp_path / "other"), "two").send(events.SETTLED).notices == []
    assert agent.send(events.SETTLED).notices == [
        'Roadmap tasks still in progress: plan E0.S0.T0 "first\\x1b".'
    ]
    assert agent.send(events.SETTLED).notices == []
    planner.update(plan(epic(story("first\x1b", task("second", "doing")))))
    assert "second" in agent.send(events.SETTLED).notices[0]


def test_a_rollback_names_the_done_tasks_that_it_takes_back(agent, planner):
    for number in range(2):
        agent.prompt()
        agent.write(f"{number}.txt", "x")
        planner.done(f"E0.S0.T{number}")
        agent.settle()
        assert agent.folder.committed() == [f"{number}.txt"]
    project = agent.folder.project
    assert reopened_by(plan_rollback(project, "HEAD~2")) == ["E0.S0.T0", "E0.S0.T1"]
    assert reopened_by(plan_rollback(project, "1")) == ["E0.S0.T1"]
    assert undoing(agent, 1) == ["E0.S0.T0"]
    shutil.rmtree(state_folder("checkpoints"))
    agent.task("echo y > new.txt")
    assert undoing(agent, 1) == []


def test_a_task_done_before_its_turn_changes_a_file(agent, planner):
    agent.prompt()
    agent.write("0.txt", "x")
    planner.done("E0.S0.T0")
    agent.settle()
    agent.prompt()
    planner.done("E0.S0.T1")
    agent.write("1.txt", "x")
    agent.settle()
    agent.task("echo y > later.txt")
    assert [undoing(agent, number) for number in (1, 2, 3)] == [["E0.S0.T0"], ["E0.S0.T1"], []]


def test_a_task_has_every_turn_since_it_was_started(agent, planner):
    agent.task("echo x > before.txt")
    planner.update(plan(epic(story(task("first", "doing"), "second"))))
    agent.task("echo x > one.txt")
    agent.task("echo x > two.txt")
    planner.done("E0.S0.T0")
    assert [undoing(agent, number) for number in (1, 2, 3)] == [[], ["E0.S0.T0"], ["E0.S0.T0"]]


def test_with_no_session_it_is_the_latest_entry_of_the_epic_s_project(agent, tmp_path):
    agent.task("echo x > one.txt")
    agent.task("echo x > two.txt")
    Planner(tmp_path / "elsewhere", session="").done("E0.S0.T0")
    assert [undoing(agent, number) for number in (1, 2)] == [[], ["E0.S0.T0"]]


def test_the_end_of_a_session_reminds_once_more(agent, planner):
    assert agent.send(events.SESSION_END).notices == []
    planner.update(plan(epic(story(task("first", "doing"), "second"))))
    told = agent.send(events.SETTLED).notices
    assert told and agent.send(events.SESSION_END).notices == told


def test_a_listed_task_that_is_still_todo_counts_and_a_done_one_does_not(agent, planner):
    Path(started_tasks.path()).write_text(json.dumps([{"roadmapId": "plan", "taskId": "E0.S0.T1"}]))
    reminder = ['Roadmap tasks still in progress: plan E0.S0.T1 "second".']
    assert agent.send(events.SETTLED).notices == reminder
    assert agent.send(events.SESSION_END).notices == reminder
    planner.update(plan(epic(story("first", task("second", "done")))))
    Path(started_tasks.path()).write_text(json.dumps([{"roadmapId": "plan", "taskId": "E0.S0.T1"}]))
    assert agent.send(events.SESSION_END).notices == []
