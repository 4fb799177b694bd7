"""How the log shows a database and an undo takes it back, with a database in memory for the server."""

import io
import json
import re
import subprocess

import pytest

from grammar.errors import RingfenceError
from guard.databases.uses import POSTGRESQL, Address
from tests.tracker.checkpoints.workspace import Agent
from tracker.base import events
from tracker.base.events import Session
from tracker.checkpoints import Pick, Point, carry_out, log, plan_picks
from tracker.checkpoints.restore import execution
from tracker.checkpoints.restore.databases import undos
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.database_changes import LOST, DatabaseChange, net_of
from tracker.checkpoints.store.databases.protocol import Table, Unreachable, Version
from tracker.cli.main import main
from tracker.hosts.chat.prompts import response_to

START = {"people": [["id", "phone"], [1, 2, 3]]}
NO_PHONE = {"people": [["id"], [1, 2, 3]], "tags": [["id"], []]}
EMPTY = {"people": [["id"], []], "tags": [["id"], []]}
LABEL = "shop at localhost:5432"


class FakeDatabase:
    """`tables` has each table's columns and rows, or is None if there is no such database."""

    def __init__(self, name, folder):
        self.address = Address(POSTGRESQL, "localhost", 5432, name)
        self.tables = START
        self.save_fault = self.restore_fault = ""
        self._dump = folder / f"{name}.json"

    def save(self, deadline=0, last=None):
        if self.save_fault:
            raise Unreachable(self.save_fault)
        if self.tables is None:
            return Version("", server="one")
        self._dump.write_text(json.dumps(self.tables))
        with open(self._dump, "rb") as dump:
            copy = copies.put(dump)
        tables = tuple(Table(name, tuple(names), len(rows)) for name, (names, rows) in self.tables.items())
        return Version(copy, server="one", tables=tables)

    def is_still(self, version):
        return self.save().copy == version.copy

    def restore(self, version):
        if self.restore_fault:
            raise Unreachable(self.restore_fault)
        self.tables = None
        if version.copy:
            with copies.open_copy(version.copy) as dump:
                self.tables = json.load(dump)

    def change_to(self, tables):
        before = self.save()
        self.tables = tables
        return DatabaseChange(self.address, before, self.save())


@pytest.fixture
def databases(tmp_path, monkeypatch):
    found = {name: FakeDatabase(name, tmp_path) for name in ("shop", "queue")}
    monkeypatch.setattr(undos, "open_for_undo", lambda address, *_: found[address.name])
    return found


@pytest.fixture
def shop(databases):
    return databases["shop"]


@pytest.fixture
def agent(repo):
    return Agent(repo, tracking=False)


@pytest.fixture
def task(repo, agent):
    """Logs a task with a step for each change. The first step also writes the `file`."""

    def run(*changes, file="a.txt"):
        agent.prompt("Migrate")
        for number in range(len(changes)):
            agent.shell(
                f"echo changed >> {file}" if file and not number else "true", hidden=number or not file
            )
        agent.settle()
        entry = repo.entries()[0]
        steps = tuple(
            step._replace(databases=(each,)) for step, each in zip(entry.steps, changes, strict=True)
        )
        log.write_entry(repo.project, entry._replace(steps=steps, databases=net_of(changes)))

    return run


@pytest.fixture
def ringfence(repo, capsys, monkeypatch):
    """Runs the command with those `answers` as its input, and returns the status and all that it printed."""
    monkeypatch.chdir(repo.path)

    def run(words, answers=""):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{each}\n" for each in answers)))
        with pytest.raises(SystemExit) as ended:
            main(words.split())
        return ended.value.code or 0, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("command", ["log", "show", "diff", "diff --stat", "diff 0..1"])
def test_the_log_has_the_tables_the_columns_and_the_row_counts(task, shop, ringfence, command):
    task(shop.change_to(NO_PHONE), shop.change_to(EMPTY))
    _, text = ringfence(command)
    assert f"Database {LABEL} was changed" in text
    assert "created  table tags: columns +id; 0 rows" in text
    assert "table people: columns -phone; 3 rows" in text
    assert "3 rows -> 0" in text


def test_a_step_a_range_and_a_path_have_only_their_own(task, shop, ringfence):
    task(shop.change_to(NO_PHONE), shop.change_to(EMPTY))
    task(shop.change_to(None), file="")
    assert ringfence("diff 1.2")[1] == f"Database {LABEL} was changed\n  changed  table people: 3 rows -> 0\n"
    assert ringfence("diff 1.1..1")[1] == ringfence("diff 1.2")[1]
    assert "0 rows -> 3" in ringfence("diff 1..1.1")[1]
    assert f"Database {LABEL} was dropped" in ringfence("diff")[1]
    assert "Database" not in ringfence("diff 1 a.txt")[1] + ringfence("log a.txt")[1]


def test_json(task, shop, ringfence):
    task(shop.change_to(NO_PHONE))
    shown = json.loads(ringfence("show --json")[1])
    [database] = shown["databases"]
    assert database["tables"][0] == {
        "name": "people",
        "action": "changed",
        "columns_added": [],
        "columns_removed": ["phone"],
        "rows_before": 3,
        "rows_after": 3,
    }
    assert (
        shown["steps"][0]["databases"] == json.loads(ringfence("log --json")[1])[0]["databases"] == [database]
    )
    assert json.loads(ringfence("diff --json")[1])[1] == {"path": None} | database


def test_no_name_steers_the_terminal_or_git_apply(repo, task, shop, ringfence):
    name = "\x1b[2J\n--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-x\n+y\n"
    task(shop.change_to({name: [[name], []]}))
    patch = ringfence("diff")[1]
    assert "\x1b" not in patch + ringfence("show")[1] + ringfence("undo --dry-run")[1]
    subprocess.run(["git", "apply", "--reverse"], input=patch.encode(), cwd=repo.path, check=True)
    assert not repo.status()


def test_undo_asks_apart_and_a_second_one_redoes(repo, agent, task, shop, ringfence):
    task(shop.change_to(NO_PHONE))
    assert "restore  table people: columns +phone" in ringfence("undo --dry-run")[1]
    assert shop.tables == NO_PHONE
    _, text = ringfence("undo", "yy")
    assert f"Put the database back ({LABEL})?" in text
    assert "Done." in text and "Warning" not in text
    assert (shop.tables, repo.read("a.txt")) == (START, "a\n")
    assert f"the database {LABEL}" in str(agent.send(events.PROMPT, prompt="next").context)
    assert "Warning" not in ringfence("undo --yes")[1]
    assert (shop.tables, repo.read("a.txt")) == (NO_PHONE, "a\nchanged\n")


@pytest.mark.parametrize(
    ("answers", "tables", "text"),
    [
        ("y", NO_PHONE, "a\n"),
        ("yy", START, "a\n"),
        ("ny", START, "a\nchanged\n"),
        ("qy", NO_PHONE, "a\nchanged\n"),
    ],
)
def test_a_yes_to_a_hunk_is_none_to_the_database(repo, task, shop, ringfence, answers, tables, text):
    task(shop.change_to(NO_PHONE))
    ringfence("undo -p", answers)
    assert (shop.tables, repo.read("a.txt")) == (tables, text)


def test_picks_of_several_tasks_take_their_databases_back(repo, task, shop):
    task(shop.change_to(NO_PHONE))
    task(shop.change_to({}), file="b.txt")
    plan = plan_picks(repo.project, [Pick(Point(1)), Pick(Point(2, 1))])
    assert not plan.replan(databases=False).databases
    carry_out(plan)
    assert (shop.tables, repo.read("a.txt"), repo.read("b.txt")) == (START, "a\n", "b\n")


@pytest.mark.parametrize("later", ["undo 1", "back"])
def test_a_no_leaves_the_database_for_later(repo, task, shop, ringfence, later):
    task(shop.change_to(NO_PHONE))
    _, text = ringfence("undo", "yn")
    assert "Done" not in text
    assert f"Not undone:\n  the database {LABEL} stays as it is. `ringfence undo 1`" in text
    assert (shop.tables, repo.read("a.txt")) == (NO_PHONE, "a\n")
    assert "Done." in ringfence(later, "y")[1]
    assert shop.tables == START
    assert "no task left" in ringfence("back")[1]


def test_back_goes_to_the_earliest_version(task, shop, ringfence):
    task(shop.change_to(NO_PHONE))
    task(shop.change_to(EMPTY), file="b.txt")
    ringfence("back", "yn")
    _, text = ringfence("back --yes")
    assert "Undo task 1" in text and "Warning" not in text
    assert shop.tables == START


def test_back_leaves_a_database_that_the_user_has_kept_and_worked_in(agent, task, shop, ringfence):
    agent.task("echo more >> b.txt")
    task(shop.change_to(NO_PHONE))
    ringfence("back", "yn")
    shop.tables = EMPTY
    assert "Done." in ringfence("back --yes")[1]
    assert shop.tables == EMPTY


@pytest.mark.parametrize("command", ["undo", "back"])
@pytest.mark.parametrize(("before", "after"), [(START, None), (None, START)])
def test_a_task_that_only_dropped_or_made_a_database_is_not_passed_over(
    agent, task, shop, ringfence, command, before, after
):
    agent.task("echo more >> b.txt")
    shop.tables = before
    task(shop.change_to(after), file="")
    assert ringfence(command, "n")[0] == 1
    assert "Undo task 2" in ringfence(command, "y")[1]
    assert shop.tables == before


def test_a_server_that_the_task_made_anew_gets_the_old_ones_data(repo, task, shop):
    first = shop.change_to(None)
    on_old = first._replace(before=first.before._replace(server="old"), after=Version("", server="old"))
    task(on_old, shop.change_to(EMPTY))
    [undo] = repo.plan().databases
    assert undo.wanted == first.before
    assert not undo.warnings()


def test_later_work_is_named_and_saved(task, shop, ringfence):
    task(shop.change_to(NO_PHONE))
    shop.tables = EMPTY
    warning = f"Warning: The database {LABEL} has changed since. That goes too: people changed (3 rows -> 0)."
    assert warning in ringfence("undo --yes")[1]
    ringfence("undo --yes")
    assert shop.tables == EMPTY


def test_others_work_between_the_steps_is_warned_of(task, shop, ringfence):
    first = shop.change_to(NO_PHONE)
    shop.tables = EMPTY
    task(first, shop.change_to(None))
    assert "Warning: Someone else changed" in ringfence("undo --dry-run")[1]
    assert "Warning" not in ringfence("undo 1.2 --yes")[1]
    assert shop.tables == EMPTY


def test_work_done_while_the_question_was_open_does_not_go_unannounced(repo, task, shop):
    task(shop.change_to(NO_PHONE))
    plan = repo.plan()
    shop.tables = EMPTY
    with pytest.raises(RingfenceError, match="has changed after the plan was shown"):
        carry_out(plan)
    assert (shop.tables, repo.read("a.txt")) == (EMPTY, "a\nchanged\n")


@pytest.mark.parametrize("fault", ["save_fault", "restore_fault", "dump"])
def test_a_database_that_cannot_go_back_keeps_the_files_with_it(repo, task, shop, ringfence, fault):
    change = shop.change_to(NO_PHONE)
    task(change._replace(before=change.before._replace(copy=LOST)) if fault == "dump" else change)
    setattr(shop, fault, "the server is down")
    status, text = ringfence("undo --yes")
    assert status == 2 and f"Cannot restore the database {LABEL}" in text
    assert (len(repo.entries()), repo.read("a.txt")) == (1, "a\nchanged\n")
    _, text = ringfence("undo --yes --partial")
    assert "Taken back in part" in text and f"Not undone:\n  the database {LABEL}" in text
    assert (shop.tables, repo.read("a.txt"), repo.entries()[0].databases) == (NO_PHONE, "a\n", ())


def test_a_dump_that_is_gone_is_named_by_show_and_by_a_back_that_passes_over_it(agent, task, shop, ringfence):
    agent.task("echo more >> b.txt")
    change = shop.change_to(NO_PHONE)
    task(change._replace(before=change.before._replace(copy=LOST)), file="")
    assert f"Not undone:\n  the database {LABEL}" in ringfence("show")[1]
    assert f"Passed over task 2. Cannot restore the database {LABEL}" in ringfence("back --yes --partial")[1]


def test_if_the_second_database_fails_the_first_can_be_taken_back(repo, task, databases, ringfence):
    shop, queue = databases.values()
    task(shop.change_to(NO_PHONE), queue.change_to(EMPTY))
    queue.restore_fault = "the server is down"
    assert "`ringfence undo 2` takes that back" in ringfence("undo --yes")[1]
    assert (shop.tables, repo.read("a.txt")) == (START, "a\nchanged\n")
    ringfence("undo 2 --yes")
    assert (shop.tables, queue.tables) == (NO_PHONE, EMPTY)


@pytest.mark.parametrize("killed_in", ["restore_databases", "_apply_steps"])
def test_an_undo_that_was_killed_can_be_taken_back(repo, task, shop, monkeypatch, killed_in):
    def kill(*_, **__):
        raise KeyboardInterrupt

    task(shop.change_to(NO_PHONE))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(execution, killed_in, kill)
        repo.undo()
    assert repo.entries()[0].state == log.INTERRUPTED
    repo.undo(2)
    assert (shop.tables, repo.read("a.txt")) == (NO_PHONE, "a\nchanged\n")


@pytest.mark.parametrize("command", ["undo 2 a.txt", "restore a.txt", "rollback 1"])
def test_what_takes_back_only_files_says_that_the_database_stays(agent, task, shop, ringfence, command):
    agent.task("echo more >> b.txt")
    task(shop.change_to(NO_PHONE))
    assert f"the database {LABEL} stays as it is. `ringfence undo 2`" in ringfence(f"{command} --yes")[1]
    assert shop.tables == NO_PHONE
    assert "database" not in ringfence("restore b.txt --dry-run")[1]
    ringfence("undo 2 --yes")
    assert "database" not in ringfence("rollback 1 --dry-run")[1]


@pytest.mark.parametrize(("word", "tables"), [("yes", NO_PHONE), ("also", START)])
def test_inside_an_agent_the_database_has_a_code_of_its_own(repo, task, shop, word, tables):
    task(shop.change_to(NO_PHONE))
    session = Session("pi", "one", str(repo.path))
    assert "columns -phone" in response_to(session, "/ringfence-diff")
    offer = response_to(session, "/ringfence-undo")
    assert "Put the database back" in offer
    outcome = response_to(session, re.search(rf"/ringfence-undo {word} \d+", offer)[0])
    assert ("Done." in outcome) == (word == "also")
    assert (shop.tables, repo.read("a.txt")) == (tables, "a\n")


@pytest.mark.parametrize(
    ("answer", "tables", "text"), [(0, NO_PHONE, "a\n"), (1, START, "a\nx\n"), (2, START, "a\n")]
)
def test_inside_an_agent_the_database_is_apart_from_the_files_in_doubt(
    repo, agent, shop, answer, tables, text
):
    agent.task("echo x >> a.txt", hidden=True)
    log.write_entry(repo.project, repo.entries()[0]._replace(databases=(shop.change_to(NO_PHONE),)))
    session = Session("pi", "one", str(repo.path))
    answers = re.findall(r"/ringfence-undo (?:also|yes)[ 0-9]+", response_to(session, "/ringfence-undo"))
    assert len(answers) == 3
    assert ("Done." in response_to(session, answers[answer])) == (answer == 2)
    assert (shop.tables, repo.read("a.txt")) == (tables, text)


ONE_MORE = {"people": [["id"], [1, 2, 3, 4]], "tags": [["id"], []]}


@pytest.mark.parametrize("command", ["back --yes", "undo 2 --yes", "undo 2.1 --yes --all"])
@pytest.mark.parametrize("file", ["", "new.txt"])
def test_what_went_with_an_earlier_tasks_undo_is_not_undone_again(repo, task, shop, ringfence, command, file):
    task(shop.change_to(NO_PHONE))
    task(shop.change_to(ONE_MORE), file=file)
    ringfence("undo 1 --yes")
    _, said = ringfence(command)
    assert shop.tables == START
    assert "already taken back" in said or "no task left" in said
    assert not (repo.path / "new.txt").exists()
    ringfence("back --yes")
    assert shop.tables == START


def test_what_a_redo_has_brought_back_can_be_undone(task, shop, ringfence):
    task(shop.change_to(NO_PHONE))
    task(shop.change_to(ONE_MORE), file="")
    ringfence("undo 1 --yes")
    ringfence("undo 3 --yes")
    assert shop.tables == ONE_MORE
    ringfence("undo 2 --yes")
    assert shop.tables == NO_PHONE


def test_the_undo_of_a_step_takes_the_later_steps_and_leaves_the_earlier(repo, task, shop, ringfence):
    task(shop.change_to(NO_PHONE), shop.change_to(ONE_MORE), shop.change_to(EMPTY))
    ringfence("undo 1.2 --yes")
    ringfence("undo 1.3 --yes")
    assert shop.tables == NO_PHONE
    assert not plan_picks(repo.project, [Pick(Point(1, 3))]).databases
    ringfence("undo 1 --yes")
    assert shop.tables == START
