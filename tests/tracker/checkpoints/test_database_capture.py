"""A database is saved before a call and after it. The server here is a stand-in that holds one text."""

import io
import json
import time
from contextlib import nullcontext
from pathlib import Path

import pytest

from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.base import events
from tracker.base.events import Session, ToolCall
from tracker.base.locks import locked
from tracker.base.storage import state_folder
from tracker.checkpoints import finish_job, forget_project, list_open_tasks, log, remainders_of, verify
from tracker.checkpoints.capture import database_saves
from tracker.checkpoints.scans.survey import survey_lock
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.database_changes import LOST, DatabaseChange
from tracker.checkpoints.store.databases import servers
from tracker.checkpoints.store.databases.protocol import Table, TooLarge, Unreachable, Version
from tracker.checkpoints.upkeep import holders, removals
from tracker.checkpoints.upkeep.rounds import free_at_once
from tracker.gate import messages

URL = "postgresql://app@localhost:5544/shop"
INSERT = f"psql {URL} -c 'insert into orders values (1)'"
TRUNCATE = f"psql {URL} -c 'truncate orders'"


class Server:
    def __init__(self):
        self.content = "first"
        self.refusal = ""
        self.password = ""
        self.attempts = self.dumps = 0
        self.while_dumping = lambda deadline: None

    def open(self, address, passwords, root):
        if address.host == "db.example.invalid":
            raise Unreachable("it is on another machine")
        if self.password and self.password not in passwords:
            raise Unreachable("it refuses the password")
        return self

    def save(self, deadline, last=None):
        self.attempts += 1
        self.while_dumping(deadline)
        if self.refusal:
            raise Unreachable(self.refusal)
        if last and last.stamp == self.content:
            return last
        self.dumps += 1
        name = copies.put(io.BytesIO(self.content.encode())) if self.content else ""
        return Version(name, self.content, "the server", (Table("orders", ("id",), 1),))

    def is_still(self, version):
        return version.stamp == self.content

    def restore(self, version):
        self.content = text_of(version)


@pytest.fixture
def server(monkeypatch):
    server = Server()
    monkeypatch.setattr(servers, "open_database", server.open)
    return server


@pytest.fixture
def agent(repo):
    return Agent(repo, tracking=False)


def write(agent, server, content, command=INSERT, **reported):
    call, answer = agent.announce(command)
    server.content = content
    for name, value in reported.items():
        setattr(call, name, value)
    agent.finish(call)
    return answer


def text_of(version):
    if version is None or not version.copy:
        return version and ""
    with copies.open_copy(version.copy) as dump:
        return dump.read().decode()


def told(holder):
    return [(text_of(change.before), text_of(change.after)) for change in holder.databases]


def doubts(entry):
    [change] = entry.databases
    return {name for name in ("has_others_changes", "has_rival", "is_open_ended") if getattr(change, name)}


def left_by(repo):
    return [remainder.text for remainder in remainders_of(repo.entries()[0], str(repo.path))]


def test_the_entry_has_the_net_of_its_steps_and_no_commit(repo, committer, server):
    write(committer, server, "second")
    write(committer, server, "third", exit_status=1)
    committer.settle()
    [entry] = repo.entries()
    assert told(entry) == [("first", "third")]
    assert [told(step) for step in entry.steps] == [[("first", "second")], [("second", "third")]]
    assert entry.databases[0].after.tables == (Table("orders", ("id",), 1),)
    assert entry.has_changes
    assert not doubts(entry)
    assert (server.dumps, left_by(repo), repo.subjects()) == (3, [], ["first"])


@pytest.mark.parametrize("contents", [["first"], ["second", "first"]])
def test_a_database_that_ends_as_it_began_is_no_change(repo, agent, server, contents):
    for content in contents:
        write(agent, server, content)
    agent.settle()
    assert not repo.entries()[0].has_changes


def test_a_dropped_database_is_a_change(repo, agent, server):
    write(agent, server, "")
    agent.settle()
    assert told(repo.entries()[0]) == [("first", "")]


@pytest.mark.parametrize("is_late", [False, True])
def test_a_refused_call_owns_nothing(repo, agent, server, is_late):
    call, _ = agent.announce(TRUNCATE)
    server.content = "the user's"
    list_open_tasks(repo.project)
    if is_late:
        agent.hear_of(call, events.REFUSED)
    else:
        agent.send(events.TOOL_REFUSED, call=call)
    agent.settle()
    assert not repo.entries()[0].has_changes


def test_a_change_after_the_end_is_not_the_tasks(repo, agent, server):
    write(agent, server, "second")
    server.content = "the user's"
    agent.settle()
    assert told(repo.entries()[0]) == [("first", "second")]


def test_a_change_between_two_steps_is_noted(repo, agent, server):
    write(agent, server, "second")
    server.content = "the user's"
    write(agent, server, "third")
    agent.settle()
    assert doubts(repo.entries()[0]) == {"has_others_changes"}


@pytest.mark.parametrize("how", [events.INTERRUPTED, events.ENDED, None])
def test_an_end_that_is_reported_late_or_never(repo, agent, server, how):
    call, _ = agent.announce(INSERT)
    server.content = "second"
    if how:
        agent.hear_of(call, how)
    agent.settle()
    assert told(repo.entries()[0]) == [("first", "second")]
    assert doubts(repo.entries()[0]) == {"is_open_ended"}


def test_a_background_call_is_followed_past_its_turn_and_takes_no_later_calls_work(repo, agent, server):
    agent.start(INSERT)
    agent.settle()
    server.content = "second"
    agent.prompt()
    write(agent, server, "third")
    agent.settle()
    later, earlier = repo.entries()
    assert (told(earlier), doubts(earlier)) == ([("first", "second")], {"is_open_ended"})
    assert (told(later), doubts(later)) == ([("second", "third")], set())


def test_an_undo_is_not_the_work_of_an_open_call(repo, agent, server):
    write(agent, server, "second")
    agent.settle()
    agent.start(INSERT)
    agent.settle()
    [change] = repo.entries()[1].databases
    server.content = "first"
    undone = (DatabaseChange(change.address, change.after, change.before),)
    now = time.time()
    entry = log.LogEntry(3, log.UNDO, log.DONE, now, now, str(repo.path), "undo", {}, databases=undone)
    log.write_entry(repo.project, entry)
    list_open_tasks(repo.project)
    assert not log.entry_of(repo.project, 2).databases


def test_a_wait_at_the_hosts_prompt_is_noted(repo, agent, server, monkeypatch):
    monkeypatch.setattr("tracker.checkpoints.capture.calls._HOOK_DELAY_NS", 0)
    write(agent, server, "second", seconds=0)
    agent.settle()
    assert doubts(repo.entries()[0]) == {"is_open_ended"}


def test_another_projects_session_is_a_rival(repo, agent, server, tmp_path):
    elsewhere = Folder(tmp_path.resolve() / "elsewhere")
    other = Agent(elsewhere, "two", tracking=False)
    call, _ = agent.announce(INSERT)
    write(other, server, "second")
    agent.finish(call)
    agent.settle()
    other.settle()
    assert doubts(repo.entries()[0]) == doubts(elsewhere.entries()[0]) == {"has_rival"}


def test_two_spellings_are_one_database(repo, agent, server):
    by_number = INSERT.replace("localhost", "127.0.0.1")
    write(agent, server, "second", f"{INSERT}; {by_number}")
    write(agent, server, "third", by_number)
    agent.settle()
    assert (told(repo.entries()[0]), doubts(repo.entries()[0])) == ([("first", "third")], set())


def test_the_first_version_stays_if_no_second_can_be_saved(repo, agent, server):
    call, _ = agent.announce(INSERT)
    server.refusal = "its server does not answer"
    agent.finish(call)
    agent.settle()
    assert told(repo.entries()[0]) == [("first", None)]


def test_no_lock_of_the_project_is_held_during_a_dump(repo, agent, server):
    def take_locks(_):
        with locked(repo.project.path(), 0), survey_lock(repo.project, 0):
            taken.append(True)

    taken = []
    server.while_dumping = take_locks
    write(agent, server, "second")
    agent.start(INSERT)
    agent.settle()
    list_open_tasks(repo.project)
    assert len(taken) == server.attempts == 5


def test_a_database_that_was_too_large_is_not_waited_for_again(agent, server, monkeypatch):
    monkeypatch.setattr(database_saves, "DUMPING_SECONDS", 0.3)
    server.while_dumping = lambda deadline: time.sleep(max(deadline - time.monotonic(), 0))
    server.refusal = "the time ran out"
    for _ in range(2):
        assert "since it is too large" in messages.question(write(agent, server, "second", TRUNCATE))
    assert server.attempts == 1


@pytest.mark.parametrize("error", [TooLarge("its 900 MB are too much"), copies.NoRoom("the store is full")])
def test_a_dump_that_was_given_up_early_is_not_begun_again(agent, server, error):
    def give_up(_):
        raise error

    server.while_dumping = give_up
    for _ in range(2):
        assert f"since {error.args[-1]}" in messages.question(write(agent, server, "second", TRUNCATE))
    assert server.attempts == 1


@pytest.mark.parametrize(
    "command",
    [
        "PGPASSWORD=tulip psql -h localhost -p 5544 -U app shop -c 'truncate orders'",
        "psql postgresql://app:tulip@localhost:5544/shop -c 'truncate orders'",
        "psql 'host=localhost port=5544 dbname=shop password=tulip' -c 'truncate orders'",
        "mysql -h 127.0.0.1 -P 5544 -u app -ptulip shop -e 'truncate orders'",
    ],
)
def test_a_commands_password_serves_both_saves_and_is_in_no_record(repo, agent, server, command):
    def records():
        return "".join(path.read_text() for path in Path(state_folder()).rglob("*.json"))

    server.password = "tulip"
    write(agent, server, "second", command)
    assert "tulip" not in records()
    agent.settle()
    assert "tulip" not in records()
    assert told(repo.entries()[0]) == [("first", "second")]


@pytest.mark.parametrize("entry", [URL, "$SHOP_URL", "$IN_A_FILE"])
def test_the_settings_databases_are_saved_around_opaque_calls(
    repo, agent, server, user_settings, monkeypatch, entry
):
    monkeypatch.setenv("SHOP_URL", URL)
    repo.write({".env": f"IN_A_FILE={URL}\n"})
    user_settings(databases=[entry])
    agent.shell("touch new.txt")
    assert server.attempts == 0
    write(agent, server, "second", "./script.sh")
    agent.settle()
    assert told(repo.entries()[0]) == [("first", "second")]


def test_the_user_hears_once_that_a_listed_database_is_not_saved(agent, server, user_settings):
    user_settings(databases=[URL])
    server.refusal = "pg_dump is not installed"
    for _ in range(2):
        write(agent, server, "first", "./script.sh")
    assert sum("pg_dump is not installed" in notice for notice in agent.notices) == 1


def test_by_default_the_question_says_that_it_can_be_undone(agent, server):
    _, answer = agent.announce(TRUNCATE)
    assert answer.verdict == "ask"
    assert "It can be undone, with `ringfence undo`." in messages.question(answer)


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        (TRUNCATE, "allow"),
        (f"psql {URL} <<EOF\ndrop table orders;\nEOF", "allow"),
        (f"echo 'truncate orders' | psql {URL}", "allow"),
        (f"{TRUNCATE}; {TRUNCATE.replace('localhost', 'db.example.invalid')}", "ask"),
        (f"{TRUNCATE}; psql -h \"$(cat host)\" shop -c 'truncate orders'", "ask"),
        (f"{TRUNCATE}; redis-cli flushall", "ask"),
    ],
)
def test_undoable_spares_only_what_is_saved(agent, server, user_settings, command, verdict):
    user_settings(undoable="allow")
    assert agent.announce(command)[1].verdict == verdict


def test_a_block_stays_a_block(agent, server, user_settings):
    user_settings(undoable="allow", rules={"data-loss": "block"})
    assert agent.announce(TRUNCATE)[1].verdict == "block"
    assert server.attempts == 0


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({}, "pg_dump is not installed"), ({"databases": False}, "the setting `databases`")],
)
def test_an_unsaved_database_asks_and_is_not_undone(repo, agent, server, user_settings, settings, reason):
    user_settings(undoable="allow", **settings)
    server.refusal = "pg_dump is not installed"
    answer = write(agent, server, "second", TRUNCATE)
    agent.settle()
    assert f"shop at localhost:5544 could not be saved, since {reason}" in messages.question(answer)
    [left] = left_by(repo)
    assert f"It was not saved, since {reason}" in left
    assert server.attempts == (0 if settings else 1)


def test_a_write_to_an_unknown_database_stays_listed_beside_a_saved_one(repo, agent, server):
    write(agent, server, "second", f"{INSERT}; psql -h \"$(cat host)\" other -c 'insert into t values (1)'")
    agent.settle()
    assert len(left_by(repo)) == 1


def test_upkeep_keeps_the_dumps_of_an_open_task_and_of_an_entry(repo, agent, server):
    call, _ = agent.announce(INSERT)
    server.content = "second"
    list_open_tasks(repo.project)
    server.content = "third"
    agent.finish(call)
    write(agent, server, "fourth")
    free_at_once(set())
    agent.settle()
    free_at_once(set())
    [entry] = repo.entries()
    assert [told(step) for step in entry.steps] == [[("first", "third")], [("third", "fourth")]]
    [holder] = [holder for holder in holders.refreshed() if holder.kind == holders.ENTRY]
    lasting = {version.copy for version in holders.read(holder)[0] if not version.step}
    assert lasting == {entry.databases[0].before.copy, entry.databases[0].after.copy}


def test_a_dump_that_has_given_way_is_not_taken_for_no_database(repo, agent, server):
    write(agent, server, "second")
    agent.settle()
    for holder in holders.refreshed():
        removals.drop_copies(holder, lambda path, _: path == "shop at localhost:5544")
    assert repo.entries()[0].databases[0].before.copy == LOST
    agent.announce(INSERT)
    assert server.dumps == 3


def test_a_damaged_dump_is_reported_and_is_not_used_again(repo, agent, server):
    write(agent, server, "second")
    agent.settle()
    name = repo.entries()[0].databases[0].after.copy
    dump = Path(state_folder("checkpoints", "copies", name[:2], name[2:]))
    dump.chmod(0o600)
    dump.write_text("garbled")
    damage = verify(lambda _: nullcontext(lambda _: None))
    assert [(each.entry, each.paths) for each in damage if not each.is_mended] == [
        (1, ["shop at localhost:5544"])
    ]
    agent.announce(INSERT)
    assert server.dumps == 3


def test_forget_removes_the_dumps(repo, agent, server):
    write(agent, server, "second")
    agent.settle()
    [change] = repo.entries()[0].databases
    forget_project(repo.project)
    assert not copies.has(change.before.copy)
    assert not copies.has(change.after.copy)


def test_an_entry_from_before_databases_opens(repo, agent):
    agent.task("touch new.txt")
    path = Path(repo.project.path("log", "1.json"))
    record = json.loads(path.read_text())
    del record["databases"], record["steps"][0]["databases"]
    path.write_text(json.dumps(record))
    assert repo.entries()[0].databases == ()


@pytest.mark.parametrize("was_stopped", [False, True])
def test_a_jobs_database_is_saved_at_its_end(repo, agent, server, was_stopped):
    call = ToolCall("tool", str(repo.path), command=INSERT, background=True)
    call.job = "7"
    agent.send(events.BEFORE_TOOL, call=call)
    server.content = "second"
    finish_job(Session(agent.host, agent.name, str(repo.path)), "7", was_stopped=was_stopped)
    server.content = "the user's"
    agent.settle()
    assert told(repo.entries()[0]) == [("first", "second")]
    assert doubts(repo.entries()[0]) == ({"is_open_ended"} if was_stopped else set())


@pytest.mark.parametrize("verdict", ["warn", "ask", "block"])
@pytest.mark.parametrize("refusal", ["", "pg_dump is not installed"])
def test_a_test_run_is_a_finding_only_if_its_database_is_unsaved(
    repo, agent, server, user_settings, verdict, refusal
):
    user_settings(rules={"data-loss": verdict})
    fixture = "import os\nfrom sqlalchemy import MetaData, create_engine\n"
    fixture += "from dotenv import load_dotenv\n\nload_dotenv()\n"
    fixture += "engine = create_engine(os.environ['DATABASE_URL'])\n\n"
    fixture += "def setup_function():\n    MetaData().drop_all(engine)\n"
    repo.write({"tests/test_orders.py": fixture, ".env": f"DATABASE_URL={URL}\n"})
    server.refusal = refusal
    _, answer = agent.announce("pytest tests/test_orders.py")
    assert server.attempts == 1
    assert answer.verdict == (verdict if refusal else "allow")


@pytest.mark.parametrize("refusal", ["", "it is too large"])
@pytest.mark.parametrize("wording", [messages.question, messages.refusal, messages.brief_refusal])
def test_a_backup_is_advised_only_for_an_unsaved_database(agent, server, wording, refusal):
    server.refusal = refusal
    text = wording(agent.announce(TRUNCATE)[1])
    assert ("pg_dump" in text or "Take a backup" in text) == bool(refusal)


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("python manage.py shell -c 'Order.objects.all().delete()'", "allow"),
        ("python manage.py shell <<EOF\nimport os\nOrder.objects.all().delete()\nEOF", "allow"),
        ("echo 'Order.objects.all().delete()' | python manage.py shell", "allow"),
        ("rails runner 'Order.delete_all'", "allow"),
        ("php artisan tinker --execute 'Order::truncate();'", "allow"),
        (f"""python -c 'import psycopg; psycopg.connect("{URL}").execute("truncate orders")' """, "allow"),
        ("""python manage.py shell -c 'Order.objects.using("live").all().delete()' """, "ask"),
        ("rails runner 'Order.delete_all'; DATABASE_URL=$(cat url) rails runner 'Order.delete_all'", "ask"),
        (
            "rails runner 'Order.delete_all';"
            " DATABASE_URL=postgresql://db.example.invalid/shop rails runner 'Order.delete_all'",
            "ask",
        ),
    ],
)
def test_a_loss_in_inline_code_is_tied_to_its_database(repo, agent, server, user_settings, command, verdict):
    django = "{'ENGINE': 'django.db.backends.postgresql', 'NAME': 'shop', 'HOST': 'localhost'}"
    laravel = (
        "'default' => 'pgsql', 'connections' => ['pgsql' => ['driver' => 'pgsql', 'url' => env('DB_URL')]]"
    )
    repo.write(
        {
            "manage.py": "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')\n",
            "settings.py": f"DATABASES = {{'default': {django}}}\n",
            "config/database.yml": "development:\n  adapter: postgresql\n  database: shop\n",
            "artisan": "",
            "config/database.php": f"<?php\nreturn [{laravel}];\n",
            ".env": f"DB_URL={URL}\n",
        }
    )
    assert agent.announce(command)[1].verdict == "ask"
    user_settings(undoable="allow")
    assert agent.announce(command)[1].verdict == verdict


@pytest.mark.parametrize("refusal", ["", "it is too large"])
def test_a_warning_advises_a_backup_only_for_an_unsaved_database(agent, server, refusal):
    server.refusal = refusal
    text = messages.notice(agent.announce(f"psql {URL} -c 'delete from orders where id = 1'")[1])
    assert "deletes some rows" in text
    assert ("pg_dump" in text) == bool(refusal)


def test_a_saved_warning_does_not_make_another_question_undoable(agent, server):
    command = f"psql {URL} -c 'delete from orders where id = 1'; redis-cli flushall"
    assert "cannot be undone" in messages.question(agent.announce(command)[1])


def test_a_question_says_why_a_saved_database_is_not_enough(agent, server):
    answer = agent.announce(f"psql {URL} -c 'truncate orders; drop role app'")[1]
    assert "is saved, but the loss may lie elsewhere" in messages.question(answer)
