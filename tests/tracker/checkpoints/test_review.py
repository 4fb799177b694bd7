"""What a review has to show: what is new since the last one, and what needs attention first."""

import os
import shutil
import time
from pathlib import Path

import pytest

from grammar.errors import RingfenceError
from tests.tracker.checkpoints.test_not_undone import announced
from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.base import events
from tracker.checkpoints import (
    Pick,
    Point,
    carry_out,
    forget_files,
    forget_project,
    log,
    plan_picks,
    plan_undo,
)
from tracker.review import overview as overview_module
from tracker.review import project_news, summary
from tracker.review.concerns import Kind
from tracker.review.overview import Overview
from tracker.review.scope import Scope
from tracker.review.summary import summary_lines
from tracker.review.views import tally_of
from tracker.secrets import known


@pytest.fixture
def agent(repo):
    return Agent(repo, tracking=False)


@pytest.fixture
def other(repo):
    """A second project, beside the first."""
    folder = Folder(repo.path.with_name("other"))
    folder.commit({"a.txt": "a\n"})
    return folder


def opened(folder, **options):
    overview = Overview(Scope(str(folder.path)), **options)
    overview.refresh()
    overview.load()
    return overview


def tasks_of(overview):
    return [task for view in overview.projects for task in view.tasks]


def ids_in(overview):
    return [task.id for task in tasks_of(overview)]


def concerns_in(folder):
    return [(each.kind, each.text) for task in tasks_of(opened(folder)) for each in task.concerns]


def edit(agent, name="a.txt", prompt="the task"):
    agent.prompt(prompt)
    agent.write(name, f"{time.time_ns()}\n")
    agent.settle()


def push(agent):
    announced(agent, "git push origin main", 0)
    agent.settle()


def age(folder):
    """Makes the log an hour old, so that the times of its files are trusted."""
    logs, then = Path(folder.project.path("log")), time.time() - 3600
    for path in (*logs.iterdir(), logs):
        os.utime(path, (then, then))


def test_the_tasks_come_in_the_order_of_attention(repo, agent):
    repo.write({"notes.txt": "only here\n", "secret.txt": "forgotten\n"})
    push(agent)
    agent.task("rm secret.txt")
    forget_files([str(repo / "secret.txt")])
    agent.task("rm notes.txt")
    agent.task("echo x > ../outside.txt")
    agent.send(events.TOOL_REFUSED, call=agent.announce("make deploy")[0])
    agent.settle()
    announced(agent, "make test", 2)
    agent.settle()
    edit(agent)
    edit(agent)

    overview = opened(repo)
    assert ids_in(overview) == [1, 2, 3, 4, 5, 6, 8, 7]
    concerns = overview.projects[0].concerns
    assert [(each.kind, each.point) for each in concerns] == [(kind, Point(kind + 1, 1)) for kind in Kind]
    assert "`git push origin main`" in concerns[0].text
    assert [str(each) for each in concerns[1:]] == [
        "Lost: secret.txt",
        "Deleted, and not in git: notes.txt",
        f"Outside the project: {repo.path.with_name('outside.txt')}",
        "Refused: `make deploy`",
        "Failed: `make test` exited with 2",
    ]


def test_a_call_that_the_guard_blocks_is_one_refusal_with_its_reason(repo, agent, user_settings):
    user_settings(externalWrite="block")
    agent.announce("touch ../outside")
    agent.settle()
    [(kind, text)] = concerns_in(repo)
    [question] = repo.entries()[0].questions
    assert (kind, text) == (Kind.REFUSED, f"`touch ../outside` {question.reasons[0][1]}")


def test_a_deleted_file_is_a_concern_only_if_git_lacks_that_content(repo, agent):
    repo.git("config", "core.autocrlf", "true")
    repo.commit({"dos.txt": "one\r\ntwo\r\n"})
    repo.write({"b.txt": "an edit\n", "moved.txt": "moved\n"})
    agent.task("rm a.txt b.txt dos.txt", "mv moved.txt there.txt")
    assert concerns_in(repo) == [(Kind.DELETED, "b.txt")]


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="Git LFS is not installed")
@pytest.mark.parametrize("is_worktree", [False, True])
def test_a_deleted_file_that_git_lfs_has_is_no_concern(repo, is_worktree):
    repo.git("lfs", "install", "--local", "--skip-repo")
    repo.git("config", "filter.lfs.required", "true")
    repo.commit({".gitattributes": "*.bin filter=lfs -text\n", "kept.bin": "kept\n", "edited.bin": "old\n"})
    assert "git-lfs" in repo.git("show", "HEAD:kept.bin")
    folder = repo
    if is_worktree:
        repo.git("worktree", "add", "--quiet", "../tree")
        folder = Folder(repo.path.with_name("tree"))
    folder.write({"edited.bin": "never added\n"})
    Agent(folder, tracking=False).task("rm kept.bin edited.bin")
    assert concerns_in(folder) == [(Kind.DELETED, "edited.bin")]


def test_a_file_that_the_users_undo_removes_is_no_concern(repo, agent):
    agent.task("echo made > new.txt")
    repo.undo()
    assert concerns_in(repo) == []


def test_the_summary_counts_a_moved_file_once_and_no_folder_with_files(repo, agent):
    agent.task("mkdir new; mv a.txt new/moved.txt")
    assert any(line.endswith("task  1 file") for line in summary_lines(opened(repo)))


def test_the_summary_masks_only_the_prompts_that_it_shows(repo, agent, monkeypatch):
    edit(agent)
    first = repo.entries()[0]
    for number in range(2, 101):
        log.write_entry(repo.project, first._replace(id=number, prompt=f"job {number}"), durable=False)
    masked = []
    monkeypatch.setattr(known, "masked", lambda text: masked.append(text) or text)
    shown = [line for line in summary_lines(opened(repo)) if "job" in line]
    assert len([text for text in masked if "job" in text]) == len(shown) == 40


def test_many_files_are_counted_and_come_first_among_a_steps_files(plain):
    plain.write({f"old/{number}": f"{number}\n" for number in range(9)})
    Agent(plain, tracking=False).task("echo new > a.txt; rm old/*")
    overview = opened(plain)
    [task] = tasks_of(overview)
    assert [each.text for each in task.concerns[-2:]] == ["old/4", "4 more files"]
    assert tally_of(task.concerns) == {Kind.DELETED: 9}
    detail = overview.detail(task)
    assert detail.steps[0].concerns[:5] == task.concerns[:5]
    assert [(file.name, len(file.concerns)) for file in detail.files(1)[-2:]] == [("old/8", 1), ("a.txt", 0)]


def test_a_task_with_many_deletions_shows_before_git_is_asked(repo, agent, monkeypatch):
    monkeypatch.setattr(project_news, "_MANY_DELETIONS", 1)
    repo.write({"notes.txt": "only here\n"})
    agent.task("rm a.txt notes.txt")
    overview = Overview([repo.project])
    overview.load(0)
    assert ([task.concerns for task in tasks_of(overview)], overview.is_loaded) == ([()], False)
    overview.mark_reviewed()
    assert concerns_in(repo) == [(Kind.DELETED, "notes.txt")]


def test_a_change_that_may_be_the_users_is_marked(repo, agent):
    agent.write("a.txt", "named\n")
    agent.shell("echo unnamed > b.txt", hidden=True)
    agent.settle()
    edit(agent)
    overview = opened(repo)
    sure, doubtful = tasks_of(overview)
    assert (sure.may_be_users, doubtful.may_be_users) == (False, True)
    detail = overview.detail(doubtful)
    assert [step.may_be_users for step in detail.steps] == [False, True]
    assert [file.name for file in detail.files() if file.may_be_users] == ["b.txt"]


def test_the_scope_is_the_repository_or_else_everything(repo, agent, other):
    tree = repo.path.with_name("tree")
    repo.git("worktree", "add", "--quiet", str(tree))
    push(Agent(other, "other", tracking=False))
    edit(agent)
    edit(Agent(Folder(tree), "tree", tracking=False))

    def folders(place):
        return [Path(view.project.folder) for view in opened(Folder(place)).projects]

    assert folders(repo / "src") == folders(tree) == [tree, repo.path]
    assert folders(repo.path.parent) == [other.path, tree, repo.path]
    assert len(Scope(None)()) == 3
    repo.git("worktree", "remove", "--force", str(tree))
    assert f"{tree}  (worktree of {repo.path}, the folder is gone)" in summary_lines(opened(repo))


def test_what_arrives_after_the_last_look_is_not_reviewed(repo, agent):
    edit(agent)
    overview = opened(repo)
    drawn = overview.projects
    edit(agent)
    assert overview.refresh()
    edit(agent)
    overview.mark_reviewed(drawn)
    assert ids_in(overview) == [2, 1]
    assert ids_in(opened(repo)) == [3, 2]


def test_loading_begins_with_each_projects_newest_and_only_that_is_reviewed(repo, agent, other):
    second = Agent(other, "other", tracking=False)
    push(agent)
    for each in (agent, second, second):
        edit(each)
    overview = Overview(Scope(None))
    assert [overview.load(0), overview.load(0)] == [True, True]
    assert (ids_in(overview), overview.waiting, overview.is_loaded) == ([2, 2], 2, False)
    overview.mark_reviewed()
    assert ids_in(opened(repo)) == [1]
    overview.load()
    assert overview.is_loaded
    assert tasks_of(overview)[0].concerns[0].kind == Kind.IRREVERSIBLE


def test_a_running_agent_is_followed_and_shows_again(repo, agent):
    overview = opened(repo)
    agent.write("a.txt", "one\n")
    assert overview.refresh()
    agent.write("b.txt", "two\n")
    assert overview.refresh()
    assert [(task.is_open, task.step_count) for task in tasks_of(overview)] == [(True, 2)]
    overview.mark_reviewed()
    agent.settle()
    assert [task.is_open for task in tasks_of(opened(repo))] == [False]


def test_a_call_that_runs_on_is_looked_into_now_and_then(repo, agent, monkeypatch):
    monkeypatch.setattr(overview_module, "_CALL_SECONDS", 0)
    asked = []
    agent.announce("echo x > late.txt")
    overview = opened(repo, catch_up=lambda: asked.append("hosts"))
    overview.refresh()
    repo.write({"late.txt": "x\n"})
    overview.refresh()
    assert [task.path_count for task in tasks_of(overview)] == [1]
    assert len(asked) == 3


def test_a_task_that_grows_after_its_review_shows_again(repo, agent):
    agent.write("a.txt", "one\n")
    call, _ = agent.announce("echo x > late.txt")
    agent.settle()
    overview = opened(repo)
    drawn = overview.projects
    overview.mark_reviewed()
    assert ids_in(opened(repo)) == []
    repo.write({"late.txt": "x\n"})
    agent.finish(call)
    overview.refresh()
    overview.mark_reviewed(drawn)
    assert [task.path_count for task in tasks_of(opened(repo))] == [2]


def test_nothing_is_read_or_scanned_while_nothing_happens(repo, agent, monkeypatch):
    edit(agent)
    age(repo)
    opened(repo).mark_reviewed()
    agent.write("b.txt", "open\n")
    read, unmasked_entry = [], log.unmasked_entry
    monkeypatch.setattr(log, "unmasked_entry", lambda *at: read.append(at[1]) or unmasked_entry(*at))
    overview = opened(repo)
    assert set(read) == {2}
    overview.refresh()
    age(repo)
    overview.refresh()
    read.clear()
    monkeypatch.setattr(overview_module, "list_open_tasks", read.append)
    assert (overview.refresh(), read) == (False, [])


def test_a_busy_project_is_named_and_tried_again(repo, agent, monkeypatch):
    def busy(project):
        raise RingfenceError("it is busy")

    edit(agent)
    agent.write("b.txt", "open\n")
    with monkeypatch.context() as patched:
        patched.setattr(overview_module, "list_open_tasks", busy)
        overview = opened(repo)
    assert overview.projects[0].fault.endswith("it is busy")
    overview.refresh()
    assert (ids_in(overview), overview.projects[0].fault) == ([2, 1], "")


def test_a_review_outlasts_a_move_and_a_forgotten_file_but_not_a_forgotten_project(repo, agent):
    edit(agent)
    opened(repo).mark_reviewed()
    edit(agent, "b.txt")
    forget_files([str(repo / "a.txt")])
    moved = Folder(Path(shutil.move(repo.path, repo.path.with_name("moved"))))
    overview = opened(moved)
    assert ids_in(overview) == [2]
    forget_project(moved.project)
    overview.mark_reviewed()
    assert not os.path.exists(moved.project.path("review.json"))
    assert overview.refresh()
    assert overview.projects == ()


def test_since_takes_the_place_of_the_last_review(repo, agent):
    edit(agent)
    edit(agent)
    opened(repo).mark_reviewed()
    assert ids_in(opened(repo, since=repo.entries()[0].time)) == [2]


def test_the_reviews_own_undo_is_no_news_and_its_task_shows_as_undone(repo, agent):
    repo.write({"notes.txt": "only here\n"})
    agent.shell("rm notes.txt")
    push(agent)
    overview = opened(repo)
    repo.undo(1)
    age(repo)
    overview.note_own_entry(repo.project, 2)
    overview.refresh()
    for each in (overview, opened(repo)):
        [task] = tasks_of(each)
        assert task.is_undone
        assert [concern.kind for concern in task.concerns] == [Kind.IRREVERSIBLE]
    repo.undo(2)
    overview.refresh()
    assert [(task.id, task.is_undone) for task in tasks_of(overview)] == [(1, False), (3, False)]


def test_a_task_of_which_a_part_went_back_is_partly_undone(repo, agent):
    for first, second in ("ab", "cd", "ef"):
        agent.task(f"echo 1 > {first}.txt; echo 2 > {second}.txt")
    carry_out(plan_undo(repo.project, Point(1), [str(repo / "a.txt")]))
    carry_out(plan_picks(repo.project, [Pick(Point(2), str(repo / "c.txt")), Pick(Point(3))]))
    tasks = [task for task in tasks_of(opened(repo)) if task.kind == log.TASK]
    assert list(map(summary.task_remarks, tasks)) == [["undone"], ["partly undone"], ["partly undone"]]


def test_damage_is_named_and_is_not_fatal(repo, agent):
    edit(agent)
    edit(agent)
    announced(agent, "make test", 1)
    agent.settle()
    odd = Path(log.path_of(repo.project, 3))
    odd.write_text(odd.read_text().replace('"make test"', "7"))
    Path(path := log.path_of(repo.project, 2)).write_text("{")
    Path(repo.project.path("review.json")).write_text('{"version": 1, "entries": {"1": 7}}')
    overview = opened(repo)
    assert ids_in(overview) == [1]
    assert overview.projects[0].damaged == (path, str(odd))
    assert f"  {path} is damaged, or from a later release, and is left out." in summary_lines(overview)


def test_a_value_that_has_since_become_a_secret_is_masked(repo, agent):
    value = "quiet-meadow-4417-lantern"
    agent.prompt(f"Log in with {value}")
    announced(agent, f"./login {value}", 1)
    agent.settle()
    assert value in repo.entries()[0].steps[0].command
    repo.write({"api/.env": f"API_TOKEN={value}\n"})
    overview = opened(repo)
    shown = f"{summary_lines(overview)} {overview.detail(tasks_of(overview)[0]).entry}"
    assert "./login" in shown
    assert value not in shown


def test_the_summary_is_bounded_stays_text_and_is_no_review(repo, agent, monkeypatch):
    monkeypatch.setattr(summary, "_MAX_TASKS", 3)
    assert summary_lines(opened(repo)) == ["Nothing has happened since the last review."]
    agent.prompt("Ship \x1b[2Jit")
    push(agent)
    for _ in range(4):
        announced(agent, "make test", 1)
        agent.settle()
    lines = summary_lines(Overview([repo.project]))
    assert lines[:3] == [
        "5 tasks in 1 project since the last review.",
        "  Cannot be undone: 1",
        "  Failed: 4",
    ]
    assert lines[6] == "     Ship \\x1b[2Jit"
    assert lines[7].startswith("     ! 1.1  Cannot be undone: the push")
    assert "  and 2 more tasks (Failed: 2)" in lines
    assert len(ids_in(opened(repo))) == 5
