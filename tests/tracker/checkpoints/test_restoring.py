"""What undo and rollback write, and what they refuse to."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from grammar.errors import RingfenceError
from tests.tracker.checkpoints.store_layout import file_of_copy, refuse_files_over
from tests.tracker.checkpoints.workspace import Folder
from tracker.base.files import ABSENT, UNKNOWN
from tracker.base.removals import remove_file
from tracker.checkpoints.restore import plans
from tracker.checkpoints.restore.execution import carry_out
from tracker.checkpoints.restore.rollback import plan_rollback
from tracker.checkpoints.restore.undo import plan_undo
from tracker.checkpoints.store import log


@pytest.mark.parametrize("harm", [Path.unlink, lambda copy: copy.write_text("SECRET")])
def test_a_missing_or_damaged_copy_is_an_error_and_deletes_nothing(repo, agent, harm):
    repo.write({".env": "secret"})
    agent.task("echo x > .env; echo x > made")
    harm(file_of_copy(repo.entries()[0].changes[str(repo / ".env")].before.copy))
    tree = repo.tree()
    with pytest.raises(RingfenceError, match=r"\.env: its copy is missing"):
        repo.undo()
    assert repo.tree() == tree
    carry_out(plan_undo(repo.project), partial=True)
    assert repo.tree() == {name: each for name, each in tree.items() if name != "made"}


def test_an_entry_does_not_depend_on_gits_objects(repo, agent):
    blob, before = repo.git("rev-parse", "HEAD:a.txt"), repo.tree()
    agent.task("echo x > a.txt; echo x > b.txt", hidden=True)
    remove_file(str(repo / f".git/objects/{blob[:2]}/{blob[2:]}"))
    repo.undo()
    assert repo.tree() == before


def test_a_link_in_a_files_place_is_replaced_and_not_followed(repo, agent, tmp_path):
    outside = Folder(tmp_path / "outside")
    outside.write({"file": "theirs"})
    agent.task("echo x > a.txt")
    agent.execute(f"ln -sf {outside / 'file'} a.txt")
    repo.undo()
    assert ((outside / "file").read_text(), repo.tree()["a.txt"][0]) == ("theirs", b"a\n")
    repo.undo()
    assert repo.tree()["a.txt"] == str(outside / "file")


@pytest.mark.parametrize("is_planned_first", [False, True])
@pytest.mark.parametrize("plan_for", [plan_undo, lambda project: plan_rollback(project, "HEAD~")])
def test_nothing_is_written_through_a_linked_parent(repo, agent, tmp_path, plan_for, is_planned_first):
    outside = Folder(tmp_path / "outside")
    outside.write({"c.txt": "theirs", "made": "x\n"})
    theirs = outside.tree()
    agent.task("echo x > src/c.txt; echo x > src/made")
    plan = plan_for(repo.project) if is_planned_first else None
    agent.execute(f"rm -r src; ln -s {outside.path} src")
    with pytest.raises(RingfenceError, match="link"):
        carry_out(plan or plan_for(repo.project))
    assert outside.tree() == theirs


def test_hand_edits_are_named_first_and_saved(repo, agent):
    original = repo.tree()
    agent.task("echo x > a.txt; echo x > b.txt")
    repo.write({"a.txt": "by hand"})
    plan = plan_undo(repo.project)
    assert plan.warnings == ["Changed again since: a.txt. Those changes go too, where they conflict."]
    repo.write({"b.txt": "while the question was open"})
    edited = repo.tree()
    carry_out(plan)
    assert repo.tree() == original
    repo.undo()
    assert repo.tree() == edited


def test_an_edit_between_two_of_the_agents_can_be_found(repo, agent):
    agent.write("a.txt", "first")
    repo.write({"a.txt": "by hand"})
    agent.write("a.txt", "second")
    agent.settle()
    [warning] = [each for each in plan_undo(repo.project).warnings if "edited during the task" in each]
    assert Path(warning.rpartition(" is ")[2]).read_text() == "by hand"


def test_an_edit_to_a_file_that_the_task_made_and_removed_comes_back(repo, agent):
    agent.write("draft", "the agent's")
    repo.write({"draft": "by hand"})
    agent.shell("rm draft")
    agent.settle()
    repo.undo()
    assert (repo / "draft").read_text() == "by hand"


def test_with_no_commits_and_no_repository(plain, agent, user_settings):
    user_settings(autoCommit=False, todo=False, readme=False)
    plain.write({"old": "mine"})
    trees = [plain.tree()]
    for command in ("echo 1 > one", "rm old; echo 2 >> one", "mkdir d; ln -s ../one d/link; chmod 700 one"):
        agent.task(command)
        trees.append(plain.tree())
    for number in (1, 3, 2, 1):
        plain.rollback(number)
        assert plain.tree() == trees[number]
    plain.undo(1)
    assert (plain.tree(), os.listdir(plain.path)) == (trees[0], ["old"])


def test_back_and_forward_and_the_next_task_commits_none_of_it(repo, agent):
    agent.task("echo x > a.txt; rm b.txt; echo x > made")
    latest = repo.tree()
    repo.rollback("HEAD~")
    repo.rollback("HEAD")
    assert (repo.tree(), repo.status()) == (latest, [])
    repo.rollback("HEAD~")
    agent.task("echo x > next", hidden=True)
    assert (repo.committed(), repo.status()) == (["next"], [" D made", " M a.txt", "?? b.txt"])


def test_line_ends_and_filters_are_those_of_a_checkout(repo, agent):
    for name, value in {"smudge": "tr a-z A-Z", "clean": "tr A-Z a-z"}.items():
        repo.git("config", f"filter.loud.{name}", value)
    repo.git("config", "core.autocrlf", "true")
    repo.commit({".gitattributes": "loud filter=loud -text\r\n", "loud": "LOUD\n", "dos": "1\r\n2\r\n"})
    original = repo.tree()
    agent.task("echo X > loud; echo x > dos", hidden=True)
    repo.undo()
    assert repo.tree() == original
    repo.undo()
    repo.rollback("HEAD~")
    assert repo.tree() == original


def test_a_moved_file_that_was_too_large_to_save_is_moved_back(repo, agent, monkeypatch):
    refuse_files_over(100, monkeypatch)
    repo.write({"big.log": "x" * 1000})
    original = repo.tree()
    agent.task("mv big.log moved.log")
    assert not repo.entries()[0].changes[str(repo / "big.log")].before.is_saved
    repo.undo()
    assert repo.tree() == original


def test_a_private_folder_comes_back_private(repo, agent):
    agent.task("mkdir keys; echo x > keys/one")
    (repo / "keys").chmod(0o700)
    repo.rollback("HEAD~")
    assert not (repo / "keys").exists()
    repo.undo()
    assert (repo / "keys").stat().st_mode & 0o777 == 0o700


def as_a_user(*command):
    """Root may write to any folder, but not from within a user namespace."""
    prefix = ["unshare", "--user"] if os.geteuid() == 0 else []
    if prefix and (not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode):
        pytest.skip("root cannot give up its rights here")
    return [*prefix, *command]


def undo_as_a_user(repo, request):
    command = as_a_user(sys.executable, "-c", "from tracker.cli.main import main; main(['undo', '--yes'])")
    environment = os.environ | {"PYTHONPATH": str(request.config.rootpath)}
    return subprocess.run(command, cwd=repo.path, env=environment, capture_output=True, text=True)


def test_a_read_only_folder_of_the_agents_goes_and_comes_back(repo, agent, request):
    original = repo.tree()
    agent.task("mkdir made; echo x > made/x; chmod 555 made")
    assert (undo_as_a_user(repo, request).stderr, repo.tree()) == ("", original)
    assert undo_as_a_user(repo, request).stderr == ""
    assert ((repo / "made").stat().st_mode & 0o777, (repo / "made/x").read_text()) == (0o555, "x\n")


def test_a_read_only_folder_of_the_users_is_named_before_anything_changes(repo, agent, request):
    agent.task("echo x > a.txt; echo x > src/c.txt")
    (repo / "src").chmod(0o555)
    probe = as_a_user(sys.executable, "-c", "open('src/probe', 'x')")
    if subprocess.run(probe, cwd=repo.path, capture_output=True).returncode == 0:
        pytest.skip("this disk does not enforce a folder's mode")
    tree, done = repo.tree(), undo_as_a_user(repo, request)
    assert "the folder src is read-only" in done.stdout
    assert (bool(done.returncode), repo.tree()) == (True, tree)


@pytest.mark.parametrize("old, new", [("{", "["), ('"before"', '"other"'), ('"id": 2', '"id": "2"')])
def test_a_damaged_entry_is_not_passed_over(repo, agent, old, new):
    agent.task("echo x > a.txt")
    agent.task("echo x > b.txt")
    path = Path(repo.project.path("log", "2.json"))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(RingfenceError, match="Entry 2 is damaged"):
        repo.undo()
    assert repo.status() == []
    repo.undo(1)
    assert repo.status() == [" M a.txt"]


def test_a_task_with_no_stop_is_undone_and_never_committed(repo, agent):
    repo.write({".env": "secret"})
    original = repo.tree()
    agent.shell("echo x > a.txt")
    agent.announce("rm .env")
    agent.execute("rm .env")
    assert "has not ended" in plan_undo(repo.project).warnings[-1]
    repo.undo()
    agent.prompt()
    assert (repo.tree(), repo.subjects()) == (original, ["first"])
    assert [entry.state for entry in repo.entries()] == [log.DONE, log.CLOSED]


def test_a_file_and_what_was_below_its_name_are_an_obstacle_before_anything_is_written(repo, agent):
    agent.shell("rm a.txt")
    repo.write({"a.txt/mine": "by hand"})
    agent.shell("rm a.txt/mine")
    agent.settle()
    plan = plan_undo(repo.project)
    assert plan.obstacles == ["a.txt/mine: a.txt is to be restored too, and is no folder"]
    carry_out(plan, partial=True)
    assert (repo / "a.txt").read_text() == "a\n"


def test_only_a_file_in_use_makes_a_plan_wait_for_a_program(tmp_path, monkeypatch):
    busy, lost = str(tmp_path / "busy"), str(tmp_path / "lost")
    (tmp_path / "busy").write_text("open elsewhere")
    monkeypatch.setattr(plans, "in_use_among", lambda wanted: [path for path in wanted if path == busy])

    def waits(wanted):
        steps, obstacles = plans.steps_to(wanted, {}, str(tmp_path))
        assert (steps, len(obstacles)) == ([], len(wanted))
        return plans.Plan(None, "undo", "", steps, obstacles, []).waits_for_a_program

    assert not waits({lost: UNKNOWN})
    assert waits({lost: UNKNOWN, busy: ABSENT})
