"""The review screen, driven by Textual's pilot over logs that agents' events have written."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import time
import traceback
from functools import wraps
from pathlib import Path

import pytest
from textual import events

from grammar.errors import RingfenceError
from tests.tracker.checkpoints.test_database_undos import NO_PHONE, START, FakeDatabase
from tests.tracker.checkpoints.workspace import IDENTITY, Agent, Folder
from tracker.checkpoints import Point, all_projects, has, log, plan_undo
from tracker.checkpoints.restore.databases import undos
from tracker.cli.checkpoints.log_arguments import aimed
from tracker.cli.main import main
from tracker.features import describe_plan
from tracker.review.overview import Overview
from tracker.review.screen import taking_back
from tracker.review.screen.app import ReviewApp
from tracker.review.screen.contents import content_of
from tracker.review.screen.periods import close_review, periods_from

_PATIENCE_SECONDS = 30


def numbered(*changed):
    return "".join(f"line {n}{' changed' if n in changed else ''}\n" for n in range(1, 31))


@pytest.fixture
def project(tmp_path, scratch_home, user_settings):
    """Makes a project, and returns an agent that works in it."""
    (scratch_home / ".gitconfig").write_text(IDENTITY)
    user_settings(todo=False, readme=False)

    def make(name):
        folder = Folder(tmp_path.resolve() / name)
        folder.write({"a.txt": numbered(), "b.txt": "b\n"})
        return Agent(folder, name, tracking=False)

    return make


def work(agent, prompt, *writes, settle=True):
    agent.prompt(prompt)
    for name, content in writes:
        agent.write(name, content)
    if settle:
        agent.settle()
    return agent.folder


@pytest.fixture
def shop(project):
    """Its task has a step with two hunks in a.txt, of which the first has two blocks, and one for b.txt."""
    return work(project("shop"), "Tidy up", ("a.txt", numbered(3, 6, 25)), ("b.txt", "new b\n"))


class User:
    """A user has the screen open while in `async with`, and knows only what it shows."""

    def __init__(self, size=(120, 30)):
        self.periods = periods_from(lambda since: Overview(all_projects, since), None)
        self.app = ReviewApp(self.periods, aimed, follow_seconds=0.05)
        self._running = self.app.run_test(size=size)

    async def __aenter__(self):
        self.pilot = await self._running.__aenter__()
        await self.sees("since the last review")
        return self

    async def __aexit__(self, *error):
        await self._running.__aexit__(*error)
        if self.app.failure:
            raise self.app.failure

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def cursor(self):
        return next((line[2 : self.app.rows.size.width] for line in self.lines if line[1] == ">"), "")

    def sign(self, name):
        return self.lines[self.row_of(name)][2]

    def row_of(self, name):
        return next(y for y, line in enumerate(self.lines) if name in line[: self.app.rows.size.width])

    async def until(self, condition):
        end = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            assert not self.app.failure and time.monotonic() < end, self.app.failure or self.text
            await asyncio.sleep(0.01)

    async def sees(self, text):
        await self.until(lambda: text in self.text)

    async def is_at(self, text):
        await self.until(lambda: text in self.cursor)

    async def press(self, keys):
        """All keys arrive at once, as they may over a slow link."""
        for key in keys.split():
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await self.pilot.pause(0)
        await self.app.waiting_keys.join()
        await self.pilot.pause(0.02)

    async def answer(self, question, key):
        await self.sees(question)
        await self.press(key)

    async def take_back(self):
        await self.press("t")
        await self.answer("Take this back?", "y")
        await self.answer("To take this back", "enter")

    async def leave(self, key):
        self.app.post_message(events.Key(key, None))
        await self.until(lambda: self.app.return_value)
        return close_review(self.periods, self.app.period, self.app.return_value)


def piloted(test):
    @wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run


@pytest.mark.parametrize(
    ("keys", "left", "other"),
    [
        ("enter j space", (3, 6), "new b\n"),
        ("enter s space", (6, 25), "new b\n"),
        ("l j l j space", (), "new b\n"),
        ("right down down space", (3, 6, 25), "b\n"),
        ("space", (), "b\n"),
        ("space l j l j l space", (3, 6), "b\n"),
        ("space l j space", (3, 6, 25), "b\n"),
    ],
)
@piloted
async def test_only_what_is_marked_goes_back_and_as_one_entry(shop, keys, left, other):
    async with User((80, 24)) as user:
        await user.press(keys)
        await user.take_back()
        assert "Marked" not in user.text
    assert (shop.read("a.txt"), shop.read("b.txt")) == (numbered(*left), other)
    assert [entry.kind for entry in shop.entries()] == [log.UNDO, log.TASK]
    assert any("ringfence undo --project" in line and line.endswith(" 2") for line in user.app.report)


@piloted
async def test_a_hunk_marked_in_the_task_shows_on_its_file_step_task_and_project(shop):
    async with User() as user:
        await user.press("l j l k enter j space")
        await user.sees("Marked: part of 1 file")
        assert [user.sign(name) for name in ("shop", "Tidy up", "1.1", "M a.txt", "1.2")] == [*"~~~~ "]
        await user.press("k space escape j j j space")
        await user.sees("Marked: 1 task")
        assert [user.sign(name) for name in ("Tidy up", "1.1", "M a.txt", "1.2")] == [*"xxxx"]
        await user.press("c t")
        await user.sees("Nothing is marked")


@piloted
async def test_a_hunk_of_a_file_that_two_steps_changed(project):
    folder = work(project("shop"), "Twice", ("a.txt", numbered(3)), ("a.txt", numbered(3, 25)))
    async with User() as user:
        await user.press("enter space")
        await user.take_back()
    assert folder.read("a.txt") == numbered(25)


@pytest.mark.parametrize(
    ("keys", "old", "new"), [("space", numbered(), None), ("enter space", None, numbered(25))]
)
@piloted
async def test_a_moved_file_is_one_row_and_goes_back_whole_or_by_hunk(project, keys, old, new):
    agent = project("shop")
    agent.prompt("Move")
    call, _ = agent.announce("mv a.txt moved.txt && touch b.txt")
    (agent.folder / "a.txt").unlink()
    agent.folder.write({"moved.txt": numbered(3, 25), "b.txt": "stays\n"})
    agent.finish(call)
    agent.settle()
    async with User() as user:
        await user.press("G l j l G")
        await user.is_at("R a.txt → moved.txt")
        await user.press(keys)
        await user.sees("Marked: 1 file." if old else "Marked: part of 1 file.")
        await user.take_back()
    assert [agent.folder.read(name) for name in ("a.txt", "moved.txt", "b.txt")] == [old, new, "stays\n"]


@piloted
async def test_one_confirmation_has_undos_plan_for_each_project_and_can_be_undone(project, shop):
    blog = work(project("blog"), "Fix typos", ("b.txt", "typo\n"))
    plans = [describe_plan(plan_undo(each.project, Point(1))) for each in (shop, blog)]
    async with User((120, 50)) as user:
        await user.press("space G space t")
        await user.sees("Take this back?")
        for line in plans[0] + plans[1]:
            await user.sees(line[:60])
        await user.press("enter space n")
        await user.sees("Nothing was changed")
        assert blog.read("b.txt") == "typo\n"
        await user.take_back()
        assert (shop.read("b.txt"), blog.read("b.txt")) == ("b\n", "b\n")
        await user.until(lambda: "undone" in user.cursor)
        await user.press("z")
        await user.answer("Take this back?", "y")
        await user.sees("To take this back")
    assert (shop.read("b.txt"), blog.read("b.txt")) == ("new b\n", "typo\n")
    assert (len(shop.entries()), len(blog.entries())) == (3, 3)


@pytest.mark.parametrize(
    ("key", "first", "second"), [("y", (), "b\n"), ("n", (), "mine\n"), ("escape", (3, 6, 25), "mine\n")]
)
@piloted
async def test_a_conflict_has_a_question_of_its_own(shop, key, first, second):
    shop.write({"b.txt": "mine\n"})
    async with User() as user:
        await user.press("space t")
        await user.answer("Take this back?", "y")
        await user.answer("Overwrite the later changes that conflict (b.txt)?", key)
        await user.sees("Nothing was changed" if key == "escape" else "To take this back")
    assert (shop.read("a.txt"), shop.read("b.txt")) == (numbered(*first), second)


@piloted
async def test_what_may_be_the_users_is_flagged_and_asked_about(project):
    agent = project("shop")
    agent.prompt("Build")
    call, _ = agent.announce("./script.sh")
    agent.folder.write({"b.txt": "whose?\n"})
    agent.finish(call)
    agent.settle()
    async with User() as user:
        await user.is_at("yours?")
        await user.press("space t")
        await user.answer("Take this back?", "y")
        await user.answer("only likely the agent's (b.txt)?", "n")
        await user.sees("Nothing was changed")
    assert agent.folder.read("b.txt") == "whose?\n"


@pytest.fixture
def shared(project):
    """The user has changed the lines 7 and 12 between the two steps of its task."""
    agent = project("shop")
    folder = work(agent, "Edit", ("a.txt", numbered(5)), settle=False)
    folder.write({"a.txt": numbered(5, 7, 12)})
    agent.write("a.txt", numbered(5, 7, 12, 25))
    agent.settle()
    return folder


@piloted
async def test_a_tasks_diff_leaves_out_the_users_lines(shared):
    async with User((120, 40)) as user:
        await user.sees("+ line 25 changed")
        assert re.findall(r"\+ line (\d+)", user.text) == ["5", "25"]
        assert "left out: a.txt" in user.text and "copies" not in user.text
        await user.press("enter s j space")
        await user.take_back()
    assert shared.read("a.txt") == numbered(5, 7, 12)


def test_a_merged_version_that_the_store_has_given_up_is_made_again(shared):
    overview = Overview(all_projects)
    overview.load()
    task = overview.projects[0].tasks[0]
    copy = content_of(overview, task).changes(None)[str(shared / "a.txt")].before.copy
    next(Path(os.environ["XDG_STATE_HOME"]).rglob(f"*{copy[2:]}")).unlink()
    assert not has(copy)
    content_of(overview, task)
    assert has(copy)


@piloted
async def test_a_file_that_changes_while_the_plan_is_open_is_named_in_a_new_plan(shop):
    async with User() as user:
        await user.press("space t")
        await user.sees("Take this back?")
        shop.write({"a.txt": numbered(3, 6, 15, 25)})
        await user.press("y")
        await user.sees("Changed meanwhile: a.txt")
        # More of the same does not hold up the plan again, but a conflict does.
        shop.write({"a.txt": numbered(3, 6, 15, 25).replace("25 changed", "25 mine")})
        await user.press("y")
        await user.sees("Those changes go too")
        shop.write({"a.txt": numbered(3, 6, 15, 16, 25).replace("25 changed", "25 mine")})
        await user.press("y")
        await user.answer("Overwrite the later changes", "y")
        await user.sees("To take this back")
    assert (shop.read("a.txt"), shop.read("b.txt")) == (numbered(15, 16), "b\n")


@piloted
async def test_a_removed_project_is_not_made_again(shop):
    shutil.rmtree(shop.path)
    async with User((200, 30)) as user:
        await user.press("space t")
        await user.answer("PATH --to DIR", "y")
        assert "Nothing to take back" in user.text
    assert not shop.path.exists()


@piloted
async def test_what_has_been_taken_back_has_a_sign_until_that_is_undone(shop):
    async with User((120, 50)) as user:

        def signed():
            return re.findall(r"u +\d+ \+ line (\d+)", user.text)

        await user.press("enter j space")
        await user.take_back()
        await user.until(lambda: signed() == ["25"])
        await user.press("k space")
        await user.take_back()
        await user.until(lambda: signed() == ["3", "6", "25"])
        await user.press("z")
        await user.answer("Take this back?", "y")
        await user.answer("enter go on with the review  q quit", "enter")
        await user.until(lambda: signed() == ["25"])


@piloted
async def test_q_on_the_result_quits(shop):
    async with User() as user:
        await user.press("space t")
        await user.answer("Take this back?", "y")
        await user.sees("To take this back")
        assert "Reviewed 1 task" in await user.leave("q")


@pytest.mark.parametrize(("key", "tables"), [("y", START), ("n", NO_PHONE)])
@piloted
async def test_a_database_has_a_question_of_its_own(shop, tmp_path, monkeypatch, key, tables):
    database = FakeDatabase("shop", tmp_path)
    monkeypatch.setattr(undos, "open_for_undo", lambda *_: database)
    changes, entry = (database.change_to(NO_PHONE),), shop.entries()[0]
    steps = entry.steps[0], entry.steps[1]._replace(databases=changes)
    log.write_entry(shop.project, entry._replace(steps=steps, databases=changes))
    async with User() as user:
        await user.press("space t")
        await user.answer("Take this back?", "y")
        await user.answer("Put the database back (shop at localhost:5432)?", key)
        await user.sees("To take this back")
    assert (database.tables, shop.read("b.txt")) == (tables, "b\n")


@piloted
async def test_a_change_of_unknown_author_goes_back_only_with_the_key_a(project):
    agent = project("shop")
    agent.prompt("Serve")
    agent.start("./serve")
    agent.folder.write({"b.txt": "whose?\n"})
    agent.settle()
    async with User() as user:
        await user.is_at("Serve")
        await user.press("space t")
        await user.sees("Nothing to take back")
        await user.answer("a with --all", "a")
        await user.answer("a without --all", "y")
        await user.sees("To take this back")
    assert agent.folder.read("b.txt") == "b\n"


@piloted
async def test_the_wheel_scrolls_the_side_that_it_is_over(project):
    agent = project("shop")
    work(agent, "Many", *(("a.txt", numbered(*range(1, last))) for last in range(21, 31)))
    async with User((80, 10)) as user:

        async def turn(kind, x):
            user.app.post_message(kind(None, x, 3, 0, 0, 0, False, False, False))
            await user.pilot.pause(0.02)

        await user.press("l")
        await user.sees("- line 1 ")
        assert "1.6" not in user.text
        await turn(events.MouseScrollDown, 10)
        await user.sees("1.6")
        await turn(events.MouseScrollDown, 60)
        await user.sees("- line 5 ")
        await turn(events.MouseScrollUp, 60)
        await user.until(lambda: "- line 5 " not in user.text)
        await turn(events.MouseScrollUp, 10)
        await user.until(lambda: "1.6" not in user.text)


@pytest.mark.parametrize("place", ["_show_diff", "_line_of"], ids=["in a worker", "while drawing"])
def test_a_crash_prints_no_content(shop, capfd, monkeypatch, place):
    def crash(*_):
        content = shop.read("b.txt")
        raise ZeroDivisionError(len(content))

    monkeypatch.setattr(ReviewApp, place, crash)
    app = User().app
    app.run(headless=True)
    assert isinstance(app.failure, ZeroDivisionError)
    assert "new b" not in "".join([*capfd.readouterr(), *traceback.format_exception(app.failure)])


@piloted
async def test_an_obstacle_needs_another_key_than_yes(shop):
    (shop / "b.txt").unlink()
    shop.write({"b.txt/inner": "mine\n"})
    async with User() as user:
        await user.press("space t")
        await user.answer("Cannot restore b.txt", "y")
        assert "Not all can be taken back" in user.text
        await user.press("p")
        await user.until(lambda: "Result" in user.text or "One more question" in user.text)
        await user.press("y")
        await user.sees("Taken back in part")
    assert (shop.read("a.txt"), shop.read("b.txt/inner")) == (numbered(), "mine\n")


@piloted
async def test_a_commit_goes_back_only_when_asked_for(project):
    agent = project("shop")
    first = agent.folder.commit({"b.txt": "b\n"})
    agent.task("git commit -q --allow-empty -m more", prompt="Commit")
    async with User() as user:
        await user.press("space t")
        await user.answer("branches too", "b")
        await user.answer("Take this back?", "y")
        await user.sees("To take this back")
    assert agent.folder.head() == first


@piloted
async def test_a_failure_is_shown_as_text_and_keeps_the_marks(shop, monkeypatch):
    def fail(*_):
        raise RingfenceError("The [bold]disk\x1b[2J is full")

    monkeypatch.setattr(taking_back, "carry_out", fail)
    async with User() as user:
        await user.press("space t")
        await user.answer("Take this back?", "y")
        await user.answer("Error: The [bold]disk\\x1b[2J is full", "enter")
        await user.sees("Marked: 1 task")


@piloted
async def test_a_push_comes_first_and_leads_to_its_step(project):
    pusher = project("api")
    pusher.prompt("Release")
    pusher.finish(pusher.announce("git push origin main")[0])
    pusher.settle()
    work(project("shop"), "Later work", ("b.txt", "new\n"))
    async with User((80, 24)) as user:
        await user.is_at("No undo: the push")
        await user.sees("Step 1.1 in api")
        await user.press("space")
        await user.sees("nothing that can be taken back")
        await user.press("l")
        await user.is_at("1.1 git push origin main")
        await user.press("right_square_bracket")
        await user.is_at("shop")
        await user.press("left_square_bracket")
        await user.is_at("api")


@piloted
async def test_the_keys_that_move_and_fold(shop):
    moves = [
        ("l l", "1.1"),
        ("right right", "M a.txt"),
        ("end", "1.2"),
        ("up", "M a.txt"),
        ("h", "▾ 1.1"),
        ("left", "▸ 1.1"),
        ("g", "shop"),
        ("pagedown", "1.2"),
        ("ctrl+u", "shop"),
        ("ctrl+d", "1.2"),
        ("pageup", "shop"),
        ("ctrl+f k", "1.1"),
        ("ctrl+b enter", "▸ shop"),
        ("enter G", "1.2"),
        ("home", "▾ shop"),
    ]
    async with User() as user:
        for keys, place in moves:
            await user.press(keys)
            await user.is_at(place)
        await user.press("j tab")
        await user.sees("s split")
        await user.press("plus")
        await user.until(lambda: "Tasks" not in user.text)
        await user.press("shift+tab")
        await user.until(lambda: "Tasks" in user.text and "line 3" not in user.text)
        await user.press("plus question_mark")
        await user.answer("To take something back", "G")
        await user.answer("wheel", "question_mark")
        await user.sees("line 3")


@piloted
async def test_the_mouse(shop):
    async with User() as user:
        await user.pilot.click(offset=(4, user.row_of("Tidy up")))
        await user.sees("1.2")
        await user.pilot.click(offset=(12, user.row_of("1.2")), times=2)
        await user.sees("M b.txt")
        await user.pilot.click(offset=(2, user.row_of("M b.txt")))
        await user.sees("Marked: 1 step")
        await user.pilot.click(offset=(user.lines[-1].index("take back"), len(user.lines) - 1))
        await user.sees("y take it back")
        row = next(y for y, line in enumerate(user.lines) if "y take it back" in line)
        await user.pilot.click(offset=(user.lines[row].index("take it"), row))
        await user.sees("To take this back")
    assert (shop.read("a.txt"), shop.read("b.txt")) == (numbered(3, 6, 25), "b\n")


@piloted
async def test_search_finds_what_is_folded(project, shop):
    project("blog").task("echo quick > b.txt", prompt="First line\nand the quota")
    async with User() as user:
        for keys, place in [
            ("slash a . t x t enter", "M a.txt"),
            ("slash q u o t a enter", "First line"),
            ("slash b . t x enter", "echo quick"),
            ("n", "M b.txt"),
            ("N", "echo quick"),
            ("slash 2 5 enter", "M a.txt"),
        ]:
            await user.press(keys)
            await user.is_at(place)
            await user.sees("Found")
        await user.press("slash z z z enter")
        await user.sees("Not found: zzz")
        await user.press("slash q escape enter slash q u o t a enter")
        await user.sees("Not in this diff: quota")


@piloted
async def test_a_running_agent_is_followed_and_its_new_work_is_not_marked(project):
    agent = project("shop")
    folder = work(agent, "Go on", ("a.txt", numbered(3)), settle=False)
    async with User() as user:
        await user.is_at("running")
        await user.press("space l j")
        agent.write("b.txt", "later\n")
        work(project("blog"), "Newer", ("b.txt", "new\n"))
        await user.sees("1.2")
        await user.sees("Newer")
        agent.settle()
        await user.until(lambda: "running" not in user.text)
        assert "1.1" in user.cursor
        assert [user.sign(name) for name in ("Go on", "1.1", "1.2")] == [*"~x "]
        await user.take_back()
    assert (folder.read("a.txt"), folder.read("b.txt")) == (numbered(), "later\n")


@pytest.mark.parametrize("is_plan_open", [False, True])
@piloted
async def test_a_mark_on_a_diff_that_has_changed_takes_no_other_lines(project, is_plan_open):
    agent = project("shop")
    folder = work(agent, "Go on", ("a.txt", numbered(14)), ("a.txt", numbered(14, 25)), settle=False)
    async with User() as user:
        await user.is_at("running")
        await user.press("enter space")
        await user.sees("Marked: part of 1 file")
        if is_plan_open:
            await user.press("t")
            await user.sees("Take this back?")
            # The yes comes before the screen has next looked at the running agent.
            user.app.overview.refresh = user.app.overview.load
        agent.write("a.txt", numbered(2, 14, 25))
        if is_plan_open:
            await user.press("y")
            await user.answer("has gone on meanwhile", "enter")
            del user.app.overview.refresh
        await user.sees("a.txt again, so that is no longer marked")
        assert user.sign("Go on") == " "
    assert folder.read("a.txt") == numbered(2, 14, 25)


@piloted
async def test_quitting_asks_about_marks(shop):
    async with User() as user:
        await user.press("space q")
        await user.answer("You have marked 1 task", "escape")
        await user.press("ctrl+q")
        await user.answer("You have marked 1 task", "t")
        await user.answer("Take this back?", "n")
        await user.answer("Nothing was changed", "q")
        await user.sees("You have marked 1 task")
        await user.leave("d")
    assert shop.read("b.txt") == "new b\n"


@pytest.mark.parametrize(("key", "left"), [("q", 3), ("R", 0), ("Q", 8), ("ctrl+c", 8)])
@piloted
async def test_only_what_was_on_the_screen_counts_as_reviewed(project, key, left):
    agent = project("shop")
    for number in range(8):
        work(agent, f"Job {number}", ("b.txt", f"{number}\n"))
    async with User((80, 10)) as user:
        await user.sees("Job 3")
        remark = await user.leave(key)
    assert (f"Reviewed {8 - left} tasks" in remark) == (left < 8)
    async with User() as user:
        await user.sees(f"{left} tasks in" if left else "Press e for earlier work")
        await user.press("e")
        await user.sees("8 tasks in 1 project in the last day")
        await user.sees("Job 7")


@piloted
async def test_many_tasks_and_files_get_rows_only_when_asked_for(project):
    agent = project("shop")
    agent.prompt("Generate")
    call, _ = agent.announce("./script.sh")
    agent.folder.write({f"out/{number:03}": f"{number}\n" for number in range(200)})
    agent.finish(call)
    agent.settle()
    entry = agent.folder.entries()[0]
    for number in range(2, 61):
        log.write_entry(agent.folder.project, entry._replace(id=number, changes={}, steps=()), durable=False)
    async with User() as user:
        await user.sees("60 tasks in")
        await user.press("G")
        await user.is_at("and 20 more")
        await user.press("l G l j l G")
        await user.is_at("A out/199")


@piloted
async def test_other_peoples_text_stays_text(project):
    work(project("[red]shop"), "[bold]x[/] \x1b]0;title\x07 [/nope]", ("[b]name[i].txt", "x\n"))
    async with User((160, 30)) as user:
        await user.press("l j l")
        for text in ("in [red]shop", "[bold]x[/] \\x1b]0;title\\x07", "A [b]name[i].txt"):
            await user.sees(text)
        await user.press("slash [ / ] z enter")
        await user.answer("Not found: [/]z", "space t")
        await user.sees("Undo task 1: [bold]x[/] \\x1b]0;title\\x07 [/nope]")
        assert "\x1b" not in user.text


@piloted
async def test_cursor_marks_and_focus_show_without_colour(shop, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with User((80, 24)) as user:
        await user.press("space")
        await user.is_at("x ▸ 1 Tidy up")
        assert (user.lines[1][0], user.lines[1][-1]) == ("┃", "│")
        await user.press("tab")
        await user.until(lambda: (user.lines[1][0], user.lines[1][-1]) == ("│", "┃"))
        styles = [segment.style for strip in user.app.screen._compositor.render_strips() for segment in strip]
        colours = {colour for style in styles if style for colour in (style.color, style.bgcolor) if colour}
        assert all(colour.is_default for colour in colours)


def run_review(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["review", *map(str, arguments)])
    return ended.value.code, "".join(capsys.readouterr())


def test_with_no_terminal_it_prints_the_summary_of_what_was_asked_for(project, shop, capsys, monkeypatch):
    blog = work(project("blog"), "Fix typos", ("b.txt", "typo\n"))
    monkeypatch.chdir(shop.path)

    def prompts(*arguments):
        status, text = run_review(capsys, *arguments)
        assert status == 0
        return [prompt for prompt in ("Tidy up", "Fix typos") if prompt in text]

    assert prompts() == ["Tidy up"]
    assert prompts("--all") == ["Tidy up", "Fix typos"]
    assert prompts("--project", blog.path) == ["Fix typos"]
    assert prompts("--since", "2999-01-01") == []
    assert run_review(capsys, "--all", "--project", blog.path)[0] == 2
    monkeypatch.chdir(shop.path.parent)
    assert prompts() == ["Tidy up", "Fix typos"]


def test_the_command_loads_textual_only_for_the_screen():
    code = "import sys, tracker.cli.review; sys.exit('textual' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
