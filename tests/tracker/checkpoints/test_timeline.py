"""Every difference between two scans is recorded, and goes to the calls that may have made it."""

import os
import time
from hashlib import sha256

import pytest

from tests.tracker.checkpoints.test_saving import stored
from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.base import events
from tracker.checkpoints import carry_out, list_open_tasks, open_calls, plan_restore, plan_version
from tracker.checkpoints.capture import timeline
from tracker.checkpoints.capture.tasks import open_tasks


@pytest.fixture
def agent(repo):
    agent = Agent(repo, tracking=False)
    agent.prompt()
    return agent


def restore(repo, name, content):
    carry_out(plan_version(repo.project, str(repo / name), sha256(content.encode()).hexdigest()[:10]))
    return repo.read(name)


def test_a_change_between_tasks_has_no_entry_and_both_its_versions_can_be_restored(repo, agent):
    repo.write({".env": "first"})
    agent.task("touch one")
    repo.write({".env": "second"})
    agent.task("touch two")
    repo.write({".env": "third"})
    agent.task("touch three")
    assert [(entry.id, len(entry.changes)) for entry in repo.entries()] == [(3, 1), (2, 1), (1, 1)]
    assert [restore(repo, ".env", text) for text in ("first", "second", "third")] == [
        "first",
        "second",
        "third",
    ]


def test_what_the_user_deleted_between_tasks_comes_back_by_its_name(repo, agent):
    repo.write({"data/rows": "1"})
    agent.task("touch one")
    agent.execute("rm -r data")
    carry_out(plan_restore(repo.project, [str(repo / "data")]))
    assert repo.read("data/rows") == "1"


@pytest.mark.parametrize("interruption", ["settle", "prompt"])
def test_a_call_belongs_to_the_task_that_began_it(repo, agent, interruption):
    call, _ = agent.announce("sleep 9; rm a.txt; ./gen")
    getattr(agent, interruption)()
    agent.shell("echo later > b.txt")
    agent.execute("rm a.txt; echo x > made")
    agent.finish(call)
    agent.settle()
    assert (repo.authors(1), repo.authors(2)) == ({"a.txt": "agent", "made": "likely"}, {"b.txt": "agent"})
    assert open_tasks() == []


@pytest.mark.parametrize("told_by", ["event", "transcript"])
def test_a_refused_call_owns_nothing_even_if_that_is_learnt_late(repo, agent, told_by):
    agent.shell("echo x > a.txt")
    call, _ = agent.announce("rm b.txt; make")
    agent.execute("rm b.txt; echo mine > notes")
    assert repo.authors() == {"a.txt": "agent", "b.txt": "unknown", "notes": "unknown"}
    agent.send(events.TOOL_REFUSED, call=call) if told_by == "event" else agent.hear_of(call, events.REFUSED)
    assert repo.authors() == {"a.txt": "agent"}
    assert [step.outcome for step in repo.entries()[0].steps] == ["ended", "refused"]
    assert restore(repo, "b.txt", "b\n") == "b\n"


def test_after_an_interruption_only_what_came_before_it_is_the_agents(repo, agent, monkeypatch):
    monkeypatch.setattr("tracker.checkpoints.capture.steps._DYING_NS", 0)
    call, _ = agent.announce("echo x > a.txt; make; echo x > b.txt")
    agent.execute("echo x > a.txt; echo x > built")
    agent.hear_of(call, events.INTERRUPTED)
    agent.execute("echo mine > b.txt; echo mine > notes")
    assert repo.authors() == {"a.txt": "agent", "built": "unknown", "b.txt": "unknown"}
    assert open_calls() == []


def test_what_changed_while_the_dialog_was_open_is_not_likely_the_agents(repo, agent, monkeypatch):
    monkeypatch.setattr("tracker.checkpoints.capture.calls._HOOK_DELAY_NS", 0)
    call, _ = agent.announce("make")
    repo.write({"notes": "mine"})
    time.sleep(0.1)
    began = time.monotonic()
    repo.write({"built": "x"})
    call.seconds = time.monotonic() - began + 0.05
    agent.finish(call)
    assert repo.authors() == {"built": "likely", "notes": "unknown"}


def test_a_background_call_owns_a_named_path_only_until_it_has_written_there(repo, agent):
    call, _ = agent.announce("echo x > a.txt; ./serve", background=True)
    agent.finish(call)
    agent.execute("echo x > a.txt")
    agent.settle()
    agent.execute("echo mine >> a.txt")
    repo.undo()
    assert repo.read("a.txt") == "a\nmine\n"


def test_a_call_is_given_up_an_hour_after_its_task(repo, agent, monkeypatch):
    agent.shell("touch made")
    agent.start("./serve")
    agent.settle()
    monkeypatch.setattr(timeline, "LASTING_NS", -(10**10))
    repo.write({"a.txt": "mine"})
    assert (repo.authors(), open_tasks()) == ({"made": "agent"}, [])


def test_overlapping_sessions_both_name_what_neither_can_claim(repo, agent):
    other = Agent(repo, "two", tracking=False)
    ours, theirs = agent.announce("make clean")[0], other.announce("make test; echo x > b.txt")[0]
    agent.execute("echo x > a.txt; echo x > b.txt")
    other.finish(theirs)
    other.settle()
    agent.finish(ours)
    agent.settle()
    by_session = {entry.session: repo.authors(entry.id) for entry in repo.entries()}
    assert by_session == {"one": {"a.txt": "unknown"}, "two": {"a.txt": "unknown", "b.txt": "agent"}}


def test_an_overlap_with_a_call_that_is_refused_afterwards_is_none(repo, agent):
    other = Agent(repo, "two", tracking=False)
    theirs, _ = other.announce("make test")
    agent.task("echo x > a.txt", hidden=True)
    assert repo.authors(1) == {"a.txt": "unknown"}
    other.send(events.TOOL_REFUSED, call=theirs)
    assert repo.authors(1) == {"a.txt": "likely"}


def test_a_session_in_a_worktree_below_keeps_its_own_work(repo, agent):
    repo.git("worktree", "add", "-q", ".claude/worktrees/side")
    side = Folder(repo / ".claude/worktrees/side")
    inner = Agent(side, "two", tracking=False)
    call, _ = agent.announce("make test")
    inner.write("a.txt", "edited")
    inner.shell("echo x > built", hidden=True)
    agent.finish(call)
    assert side.authors() == {"a.txt": "agent", "built": "likely"}
    assert repo.authors() == {".claude/worktrees/side/built": "unknown"}


def test_neither_an_undo_nor_our_notes_are_taken_for_an_open_calls_work(repo, user_settings):
    user_settings()
    server = Agent(repo, "server", tracking=False)
    server.start("./serve")
    Agent(repo).task("mkdir new; echo x > new/file; rm b.txt")
    repo.undo(repo.entries()[0].id)
    list_open_tasks(repo.project)
    assert (repo / "TODO.md").exists()
    assert [entry.changes for entry in repo.entries() if entry.session == "server"] == [{}]


def test_the_whole_work_tree_is_scanned_and_only_the_root_is_committed(repo):
    repo.write({"a.txt": "mine"})
    Agent(Folder(repo / "src")).task("echo x > ../a.txt; echo x > c.txt", hidden=True)
    assert repo.committed() == ["src/c.txt"]
    repo.undo()
    assert (repo.read("a.txt"), repo.read("src/c.txt")) == ("mine", "c\n")


def test_what_the_top_of_the_work_tree_skips_is_skipped_from_below_too(repo, user_settings):
    user_settings(skip=["/private/"])
    repo.write({"private/key": "not this", "src/private/key": "nor this", "other": "but this"})
    Agent(Folder(repo / "src"), tracking=False).task("true", hidden=True)
    assert stored() & {b"not this", b"nor this", b"but this"} == {b"but this"}


@pytest.mark.parametrize(
    "command", ["echo x > .env", "echo x > shared/new; rm shared/old", "echo x > .env; rm .env"]
)
def test_what_a_link_points_to_is_saved(repo, agent, tmp_path, command):
    outside = Folder(tmp_path.resolve() / "outside")
    outside.write({"env": "mine", "folder/old": "old"})
    (repo / ".env").symlink_to(outside / "env")
    (repo / "shared").symlink_to(outside / "folder")
    before = outside.tree()
    agent.task(command, hidden=True)
    assert outside.tree() != before
    repo.undo()
    assert outside.tree() == before


def test_the_home_folders_settings_are_saved_but_no_key(repo, agent, scratch_home):
    home = Folder(scratch_home)
    home.write(
        {".bashrc": "mine", "dotfiles/zshrc": "linked", ".netrc": "password", ".ssh/id_ed25519": "key"}
    )
    (home / ".zshrc").symlink_to("dotfiles/zshrc")
    agent.task("echo x > ~/.bashrc; echo x >> ~/.zshrc; echo x > ~/.profile", hidden=True)
    repo.undo()
    assert [home.read(name) for name in (".bashrc", ".zshrc", ".profile")] == ["mine", "linked", None]
    assert not stored() & {b"password", b"key"}


def test_a_new_repository_is_in_the_entry_with_its_files(repo, agent):
    agent.task("git init -q lib; echo x > lib/x; git -C lib add x; git -C lib commit -qm x", hidden=True)
    assert repo.logged() == {"lib/.git": "created", "lib/x": "created"}
    assert [each.text.partition(":")[0] for each in repo.plan().not_undone] == ["lib/.git"]
    repo.undo(git=True)
    assert not os.path.exists(repo / "lib")


def test_a_file_tools_new_folder_is_its_own_and_no_other_calls(repo, agent):
    agent.start("./serve")
    agent.write("new/deep/file", "x")
    agent.settle()
    assert repo.authors() == {"new/deep/file": "agent"}
    repo.undo()
    assert not (repo / "new").exists()


def test_file_tools_whose_ends_are_learnt_late_all_keep_their_changes(repo, agent):
    calls = [agent.announce(writes=[str(repo / name)])[0] for name in ("a.txt", "b.txt")]
    repo.write({"a.txt": "x", "b.txt": "x"})
    for call in calls:
        agent.hear_of(call, events.ENDED)
    assert repo.authors() == {"a.txt": "agent", "b.txt": "agent"}


@pytest.mark.parametrize(
    ("command", "made", "author"),
    [
        ("python manage.py makemigrations", "shop/migrations/0002_phone.py", "agent"),
        ("docker compose exec web python manage.py makemigrations", "shop/migrations/0002_a.py", "agent"),
        ("alembic revision -m phone", "alembic/versions/1975ea83b712_phone.py", "agent"),
        ("npx knex migrate:make phone", "migrations/20270101120000_phone.js", "agent"),
        ("bin/rails g migration Phone", "db/migrate/20270101120000_phone.rb", "agent"),
        ("npx prisma migrate dev", "prisma/migrations/20270101120000_phone/migration.sql", "agent"),
        ("npx drizzle-kit generate", "drizzle/0001_phone.sql", "agent"),
        ("php artisan make:migration phone", "database/migrations/2027_01_01_120000_phone.php", "agent"),
        ("python manage.py makemigrations --check", "shop/migrations/0002_phone.py", "likely"),
        ("python manage.py makemigrations", "shop/migrations/notes.py", "likely"),
    ],
)
def test_a_generator_names_only_new_migrations(repo, agent, command, made, author):
    old = "shop/migrations/0001_initial.py"
    repo.write({old: "first"})
    call, _ = agent.announce(command)
    repo.write({made: "new", old: "mine"})
    agent.finish(call)
    found = repo.authors()
    assert (found[made], found[old]) == (author, "likely")
