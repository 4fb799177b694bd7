"""The log of several projects and worktrees, `--project`, and `restore --to`."""

import json
import os
import re
import shlex
import shutil
import time
from datetime import datetime, timedelta

import pytest
from click.shell_completion import ShellComplete

from tests.systems.shell import SYSTEM_PATH
from tests.systems.windows import needs_one_git, needs_posix
from tests.tracker.checkpoints.workspace import IDENTITY, Agent, Folder
from tracker.checkpoints import log, main_folder_of
from tracker.checkpoints.store.project import Project
from tracker.cli import main

INSIDE, BESIDE = ".claude/worktrees/fix", "../shop fix"


@pytest.fixture
def shop(ringfence, tmp_path, scratch_home, user_settings, monkeypatch):
    """A repository with one task. The user stands in it."""
    monkeypatch.setenv("PATH", SYSTEM_PATH)
    (scratch_home / ".gitconfig").write_text(IDENTITY)
    user_settings(todo=False, readme=False)
    shop = Folder(tmp_path.resolve() / "code" / "shop")
    shop.commit({"a.txt": "first\n", "src/b.txt": "b\n", ".gitignore": ".claude\n"})
    Agent(shop, "shop-session", tracking=False).task("echo shop > a.txt", prompt="in the shop")
    monkeypatch.chdir(shop.path)
    return shop


@pytest.fixture
def blog(shop):
    blog = Folder(shop.path.parent / "blog")
    blog.write({"post.md": "old\n"})
    Agent(blog, "blog-session", tracking=False).task("echo new > post.md", prompt="in the blog")
    return blog


def worktree(shop, name, *commands):
    needs_one_git()
    shop.git("worktree", "add", "--quiet", "-b", "fix", name)
    tree = Folder((shop / name).resolve())
    commands = commands or ["echo fixed > src/b.txt; echo made > src/new.txt"]
    Agent(tree, "tree-session", tracking=False).task(*commands, prompt="in the worktree")
    return tree


def remove(shop, tree):
    shop.git("worktree", "remove", "--force", str(tree.path))
    shop.git("worktree", "prune")


def listed(ringfence, *options):
    status, out, err = ringfence("log", "--json", *options)
    assert status == 0, err
    return json.loads(out)


def prompts(ringfence, *options):
    return [entry["prompt"] for entry in listed(ringfence, *options)]


def advised(ringfence, text, command, *more):
    """Runs the first such command that the text advises."""
    return ringfence(*shlex.split(re.search(rf"ringfence ({command} [^`\n]*)", text)[1]), *more)


def backdate(folder, number, moment):
    log.write_entry(folder.project, log.entry_of(folder.project, number)._replace(time=moment))


def test_all_projects_are_merged_by_time(ringfence, shop, blog):
    Agent(shop, tracking=False).task("touch later", prompt="later")
    assert prompts(ringfence) == ["later", "in the shop"]
    assert prompts(ringfence, "--all") == ["later", "in the blog", "in the shop"]
    # A long task has a lower number than those that ended before it.
    backdate(shop, 1, time.time() + 5)
    assert [(each["project"], each["id"]) for each in listed(ringfence, "--all", "-n", "2")] == [
        (str(shop.path), 1),
        (str(shop.path), 2),
    ]
    assert prompts(ringfence, "--all", "--session", "blog-s") == ["in the blog"]
    assert "No session whose id starts with x" in ringfence("log", "--session", "x")[1]


def test_the_folder_above_lists_the_projects_below_it(ringfence, shop, blog, monkeypatch):
    monkeypatch.chdir(shop.path.parent)
    out = ringfence("log")[1]
    assert re.findall(r"(?m)^\[(.*)\] 1 ", out) == ["project blog", "project shop"]
    assert "in the blog" in advised(ringfence, out, "show")[1]
    status, _, err = ringfence("undo", "--yes")
    assert (status, "add --project blog or --project shop" in err) == (2, True)


def test_a_task_that_is_still_open_is_listed_from_elsewhere(ringfence, shop):
    agent = Agent(Folder(shop.path.parent / "new"), tracking=False)
    agent.prompt("at work")
    agent.shell("touch file")
    assert prompts(ringfence, "--all") == ["at work", "in the shop"]


@needs_posix("Windows lets no process's current folder be removed")
def test_in_the_folder_of_a_worktree_that_was_just_removed(ringfence, shop, monkeypatch):
    monkeypatch.chdir((tree := worktree(shop, BESIDE)).path)
    remove(shop, tree)
    assert "in the worktree" in advised(ringfence, ringfence("log", "--all")[1], "show")[1]


def test_since(ringfence, shop, blog):
    noon = datetime.now().replace(hour=12, minute=0, second=0) - timedelta(days=1)
    backdate(shop, 1, noon.timestamp())
    for since in ("yesterday", "2d", "1w", "1d13h", f"{noon:%Y-%m-%d}", f"{noon:%Y-%m-%d} 11:59"):
        assert prompts(ringfence, "--all", "--since", since) == ["in the blog", "in the shop"], since
    for since in ("today", "8h", "30m", f"{noon:%Y-%m-%d}T12:01"):
        assert prompts(ringfence, "--all", "--since", since) == ["in the blog"], since
    assert f"in {shop.path} since 20" in ringfence("log", "--since", "8h")[1]


@pytest.mark.parametrize("since", ["", "8", "-8h", "soon", "2026-13-01", "8hh", "0001-01-01"])
def test_what_is_no_time(ringfence, since):
    status, _, err = ringfence("log", "--since", since)
    assert (status, "is not a time such as" in err) == (2, True)


def test_only_the_entries_that_are_listed_are_read(ringfence, shop, blog, monkeypatch):
    first = log.entry_of(shop.project, 1)
    for number in range(2, 30):
        log.write_entry(shop.project, first._replace(id=number, time=1000.5 + number), durable=False)
    read, unmasked_entry = [], log.unmasked_entry
    monkeypatch.setattr(log, "unmasked_entry", lambda *place: read.append(place) or unmasked_entry(*place))
    assert prompts(ringfence, "--all", "-n", "1") == ["in the blog"]
    assert prompts(ringfence, "--since", "1d") == ["in the shop"]
    assert len(read) == 2


@pytest.mark.parametrize("name", [INSIDE, BESIDE])
def test_a_worktree_is_in_the_log_of_its_repository_also_once_it_is_removed(ringfence, shop, blog, name):
    tree = worktree(shop, name)
    remove(shop, tree)
    assert [(each["project"], each["worktree_of"], each["id"]) for each in listed(ringfence)] == [
        (str(tree.path), str(shop.path), 1),
        (str(shop.path), None, 1),
    ]
    assert prompts(ringfence, "src/b.txt") == ["in the worktree"]
    out = ringfence("log")[1]
    assert out.startswith(f"[worktree {name}, gone] 1 ")
    assert "in the worktree" in advised(ringfence, out, "show")[1]
    # Only git has the earlier version.
    assert "-b\n+fixed\n" in ringfence("diff", "--project", name, "1", "src/b.txt")[1]
    assert ringfence("restore", "--project", name, "src", "--to", "../old")[0] == 0
    assert ringfence("restore", "--project", name, "src", "--from", "1", "--to", "../new")[0] == 0
    old, new = Folder(shop.path.parent / "old"), Folder(shop.path.parent / "new")
    assert (list(old.tree()), old.read("src/b.txt")) == (["src/b.txt"], "b\n")
    assert (new.read("src/b.txt"), new.read("src/new.txt")) == ("fixed\n", "made\n")
    assert json.loads(ringfence("status", "--json", "--project", name)[1])["root"] == str(tree.path)
    assert ringfence("forget", "--project", name, "--yes")[0] == 0
    assert prompts(ringfence) == ["in the shop"]
    assert not tree.path.exists()


def test_a_restore_makes_a_removed_worktrees_folder_again(ringfence, shop):
    remove(shop, tree := worktree(shop, BESIDE))
    for point, content in (("1", "fixed\n"), ("0", "b\n")):
        status, _, err = ringfence("restore", "--project", BESIDE, "src/b.txt", "--from", point, "--yes")
        assert (status, tree.read("src/b.txt")) == (0, content), err


def test_a_restore_in_a_removed_worktree_can_be_undone_and_redone(ringfence, shop):
    remove(shop, tree := worktree(shop, BESIDE))
    for words, content in ((["restore", "src/b.txt"], "b\n"), (["undo"], None), (["undo"], "b\n")):
        assert ringfence(*words, "--project", BESIDE, "--yes")[0] == 0
        assert tree.read("src/b.txt") == content


def test_a_worktree_that_is_removed_in_the_middle_of_its_first_task(ringfence, shop):
    shop.git("worktree", "add", "--quiet", "-b", "fix", BESIDE)
    agent = Agent(tree := Folder((shop / BESIDE).resolve()), tracking=False)
    agent.prompt("cut short")
    agent.shell("echo x > made.txt")
    remove(shop, tree)
    assert prompts(ringfence) == ["cut short", "in the shop"]


@pytest.mark.parametrize(
    ("name", "command", "is_pruned"),
    [(INSIDE, "touch new", True), (BESIDE, "touch new; git add new", True), (BESIDE, "touch new", False)],
)
def test_the_repository_of_an_earlier_releases_worktree_is_inferred(
    ringfence, shop, name, command, is_pruned
):
    tree = worktree(shop, name, command)
    os.remove(tree.project.path("worktree.json"))
    shutil.rmtree(tree.path)
    if is_pruned:
        shop.git("worktree", "prune")
    assert prompts(ringfence) == ["in the worktree", "in the shop"]


def test_a_repository_whose_git_folder_is_kept_elsewhere_has_its_worktrees(ringfence, shop):
    shop.git("init", "--quiet", "--separate-git-dir", str(shop.path.parent / "shop.git"))
    remove(shop, worktree(shop, BESIDE))
    assert prompts(ringfence) == ["in the worktree", "in the shop"]
    assert "-b\n+fixed\n" in ringfence("diff", "--project", BESIDE)[1]


def test_a_project_that_is_gone_is_no_worktree(ringfence, shop, blog):
    shutil.rmtree(blog.path)
    assert main_folder_of(Project(str(blog.path), str(blog.path))) is None
    assert "[project ../blog, gone] 1 " in ringfence("log", "--all")[1]


def test_a_repository_that_is_moved_keeps_its_removed_worktrees(ringfence, shop, monkeypatch):
    remove(shop, worktree(shop, BESIDE))
    monkeypatch.chdir(shop.path.parent)
    monkeypatch.chdir(shop.path.rename(shop.path.parent / "store"))
    assert prompts(ringfence) == ["in the worktree", "in the shop"]


def test_a_number_that_a_worktree_has_too_is_pointed_out(ringfence, shop):
    worktree(shop, INSIDE)
    for words in (["undo", "1"], ["undo"], ["back"], ["rollback", "1"], ["restore", "a.txt", "--from", "1"]):
        assert f"add --project {INSIDE}" in ringfence(*words, "--dry-run")[2], words
    assert ringfence("undo", "1", "--project", ".", "--dry-run")[2] == ""


@pytest.mark.parametrize("words", ["undo", "undo 1 post.md", "back", "restore post.md", "rollback 1"])
def test_taking_back_in_another_project_and_following_the_hint(ringfence, shop, blog, words):
    if words.startswith("rollback"):
        Agent(blog, tracking=False).task("echo newer > post.md")
    before, untouched = blog.tree(), shop.tree()
    status, out, err = ringfence(*words.split(), "--project", "../blog", "--yes")
    assert (status, blog.tree() != before) == (0, True), err
    assert advised(ringfence, out, "undo", "--yes")[0] == 0
    assert (blog.tree(), shop.tree()) == (before, untouched)


def test_errors_and_hints_name_the_project(ringfence, shop, blog):
    assert "`ringfence log --project ../blog`" in ringfence("show", "9", "--project", "../blog")[2]
    assert "`ringfence undo --project ../blog N.M`" in ringfence("show", "--project", "../blog")[1]
    for name, fault in (
        ("nowhere", "does not exist"),
        ("../blog/typo", "does not exist"),
        ("a.txt", "is not a folder"),
        ("", "is empty"),
    ):
        status, _, err = ringfence("undo", "--yes", "--project", name)
        assert (status, fault in err) == (2, True)
    assert shop.read("a.txt") == "shop\n"


def test_completion_follows_the_project(shop, blog):
    completer = ShellComplete(main.ringfence, {}, "ringfence", "")
    assert [item.value for item in completer.get_completions(["show", "--project"], "../b")] == ["../blog"]
    offered = completer.get_completions(["undo", "--project", "../blog"], "")
    assert [(item.value, item.help) for item in offered] == [("1", "in the blog")]


def test_a_restore_elsewhere_replaces_nothing(ringfence, shop):
    Agent(shop, tracking=False).task("echo two > src/b.txt; echo two > a.txt")
    out, before = Folder(shop.path.parent / "out"), shop.tree()
    out.write({"a.txt": "mine\n"})
    words = "restore", ".", "--from", "2", "--to", out.path
    status, text, _ = ringfence(*words, "--yes")
    assert (status, "Cannot write a.txt" in text, list(out.tree())) == (2, True, ["a.txt"])
    assert (ringfence(*words, "--partial", "--dry-run")[0], list(out.tree())) == (0, ["a.txt"])
    assert ringfence(*words, "--partial")[0] == 0
    assert (out.read("a.txt"), out.read("src/b.txt")) == ("mine\n", "two\n")
    assert "src/b.txt already" in ringfence("restore", "src", "--from", "2", "--to", out.path)[1]
    assert (shop.tree(), len(shop.entries())) == (before, 2)


def test_a_restore_elsewhere_follows_no_link(ringfence, shop, blog):
    Agent(shop, tracking=False).task("echo two > src/b.txt")
    out = Folder(shop.path.parent / "out")
    (out / "src").symlink_to(blog.path)
    (out / "a.txt").symlink_to(blog / "missing")
    assert ringfence("restore", ".", "--from", "0", "--to", out.path, "--partial")[1].count("Cannot") == 2
    assert list(blog.tree()) == ["post.md"]


def test_a_version_goes_elsewhere_and_a_file_that_was_not_there_is_an_error(ringfence, shop):
    version = re.search(r"newest first:\n +(\w+)", ringfence("log", "a.txt")[1])[1]
    assert ringfence("restore", "a.txt", "--version", version, "--to", "kept")[0] == 0
    assert shop.read("kept/a.txt") == "shop\n"
    Agent(shop, tracking=False).task("touch made")
    status, _, err = ringfence("restore", "made", "--from", "1", "--to", "nothing")
    assert (status, "made as after 1:" in err, (shop / "nothing").exists()) == (2, True, False)


def test_a_file_that_the_agent_created_goes_elsewhere_as_it_was_made(ringfence, shop):
    remove(shop, worktree(shop, INSIDE))
    status, out, _ = ringfence("restore", "--project", INSIDE, "src/new.txt", "--to", "rescued")
    assert (status, "as after 1.1" in out, shop.read("rescued/src/new.txt")) == (0, True, "made\n")


@pytest.mark.parametrize("words", ["undo", "undo 1.1 src/b.txt", "back"])
def test_an_undo_makes_no_stub_of_a_removed_worktree(ringfence, shop, words):
    remove(shop, tree := worktree(shop, INSIDE))
    status, out, _ = ringfence(*words.split(), "--project", INSIDE, "--yes")
    assert (status, tree.path.exists()) == (2, False)
    assert f"`ringfence restore --project {INSIDE} PATH --to DIR`" in out


@needs_posix("Windows lets no process's current folder be removed")
@pytest.mark.parametrize("command", ["rm -r ../blog", "mv ../blog ../moved"])
def test_an_undo_brings_back_a_project_that_the_task_removed(ringfence, shop, blog, command):
    Agent(blog, tracking=False).task(command)
    assert ringfence("undo", "--project", "../blog", "--yes")[0] == 0
    assert blog.read("post.md") == "new\n"


@needs_posix("Windows lets no process's current folder be removed")
@pytest.mark.parametrize(
    ("command", "content"),
    [("git worktree remove --force .", "b\n"), ("rm -r ../fix", "b\n"), ("rm src/b.txt", None)],
)
def test_a_worktree_comes_back_only_if_its_own_task_removed_it(ringfence, shop, command, content):
    tree = worktree(shop, INSIDE, command)
    shutil.rmtree(tree.path, ignore_errors=True)
    out = ringfence("undo", "--project", INSIDE, "--yes")[1]
    assert tree.read("src/b.txt") == content, out


def test_a_file_that_changes_while_the_question_is_open_is_named(ringfence, shop, monkeypatch):
    monkeypatch.setattr("click.confirm", lambda _question: shop.write({"a.txt": "my own\n"}) or True)
    status, out, _ = ringfence("undo")
    assert (status, "question was open: a.txt" in out, shop.read("a.txt")) == (1, True, "my own\n")


def test_a_move_is_one_line_and_both_its_paths_are_in_json(ringfence, shop):
    Agent(shop, tracking=False).task("mv src/b.txt c.txt; rmdir src")
    for words in (["log", "-n", "1"], ["show"]):
        out = ringfence(*words)[1]
        assert ("renamed  src/b.txt -> c.txt  +0 -0" in out, "deleted" in out) == (True, False)
    assert ringfence("diff", "--stat")[1] == " src/b.txt => c.txt | +0 -0\n 1 file changed, +0 -0\n"
    files = json.loads(ringfence("diff", "--json")[1])
    assert {(each["path"], each["action"], each["renamed_from"], each["renamed_to"]) for each in files} == {
        ("src", "deleted", None, None),
        ("c.txt", "created", "src/b.txt", None),
        ("src/b.txt", "deleted", None, "c.txt"),
    }
