"""Nested repositories, submodules, linked work trees, and a start in a subdirectory."""

import pytest

from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.checkpoints.store.project import Project

either_way = pytest.mark.parametrize("hidden", [False, True], ids=["seen", "opaque"])


@pytest.fixture
def inner(repo):
    inner = Folder(repo / "libs/in ner")
    inner.commit({"n.txt": "0\n"}, "inner first")
    return inner


def contents(*paths):
    return [path.read_text().strip() if path.exists() else None for path in paths]


@either_way
@pytest.mark.parametrize("is_ignored", [False, True])
def test_the_innermost_repository_wins_and_is_anchored(repo, inner, agent, hidden, is_ignored):
    repo.write({".git/info/exclude": "libs\n" * is_ignored})
    agent.task("echo 1 > libs/'in ner'/n.txt; echo 1 > a.txt", hidden=hidden)
    assert (inner.committed(), inner.subjects()[0], repo.committed()) == (["n.txt"], "the task", ["a.txt"])
    assert repo.git("log", "-1", "--format=%B") == f"the task\n\nNested: libs/in ner@{inner.head()}"


def test_rollback_takes_nested_repositories_to_their_anchors(repo, inner, agent):
    first, files = repo.head(), (repo / "a.txt", inner / "n.txt", inner / "more")
    agent.task("echo 1 > a.txt")
    agent.task("echo 2 > libs/*/n.txt")
    agent.task("echo 3 > a.txt; cd libs/in*; echo 3 > n.txt; echo 3 > more")
    heads = repo.head(), inner.head()
    for ref, wanted in [
        ("HEAD~", ["1", "2", None]),
        ("HEAD~2", ["1", "0", None]),
        ("HEAD", ["3", "3", "3"]),
        (first, ["a", "0", None]),
    ]:
        repo.rollback(ref)
        assert contents(*files) == wanted
    assert (repo.head(), inner.head()) == heads


def test_a_commit_by_hand_has_no_anchors_yet_goes_back_before_the_task(repo, inner, agent):
    first = repo.head()
    agent.task("echo 1 > libs/*/n.txt")
    repo.rollback(first)
    assert contents(inner / "n.txt") == ["0"]


@either_way
def test_a_file_that_both_track_belongs_to_the_inner_one(repo, agent, hidden):
    inner = Folder(repo / "src")
    inner.commit({"c.txt": "inner\n"})
    agent.task("echo 1 > src/c.txt", hidden=hidden)
    agent.task("echo 2 > src/c.txt; echo 2 > a.txt", hidden=hidden)
    assert (inner.committed(), repo.committed(), repo.git("show", "HEAD:src/c.txt")) == (
        ["c.txt"],
        ["a.txt"],
        "c",
    )
    repo.rollback("HEAD~")
    assert contents(repo / "src/c.txt", repo / "a.txt") == ["1", "a"]


@either_way
def test_an_empty_nested_repository(repo, agent, hidden):
    inner = Folder(repo / "empty")
    inner.git("init")
    agent.task("echo 1 > a.txt", hidden=hidden)
    assert (repo.git("log", "-1", "--format=%B"), agent.notices) == ("the task", [])
    agent.task("echo 1 > empty/made", hidden=hidden)
    assert inner.committed() == ["made"]
    repo.rollback("HEAD~")
    assert [path.name for path in inner.path.iterdir()] == [".git"]


def test_a_repository_that_a_script_makes(repo, agent):
    agent.task("git init -q new && echo x > new/made", hidden=True)
    assert (Folder(repo / "new").committed(), repo.committed()) == (["made"], [])


def test_a_deleted_repository_comes_back_whole(repo, inner, agent):
    inner.commit({f"many/{number}": str(number) for number in range(320)})
    before, head = repo.tree(), inner.head()
    agent.task("rm -rf libs")
    repo.undo()
    assert (repo.tree(), inner.head(), inner.git("fsck"), inner.status()) == (before, head, "", [])


@either_way
def test_a_submodule(repo, agent, tmp_path, hidden):
    Folder(tmp_path / "origin").commit({"m.txt": "0\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "../origin", "module")
    repo.git("commit", "-m", "add it")
    module = Folder(repo / "module")
    agent.task("echo 1 > module/m.txt", hidden=hidden)
    assert (module.committed(), repo.committed(), repo.status()) == (["m.txt"], ["module"], [])
    repo.rollback("HEAD~")
    assert (contents(module / "m.txt"), module.status()) == (["0"], [" M m.txt"])


@either_way
def test_a_linked_work_tree(repo, tmp_path, hidden):
    repo.git("worktree", "add", "-b", "side", "../linked")
    linked = Folder(tmp_path.resolve() / "linked")
    Agent(linked).task("echo 1 > a.txt", hidden=hidden)
    assert (linked.subjects(), repo.subjects()) == (["the task", "first"], ["first"])
    linked.rollback("HEAD~")
    assert (contents(linked / "a.txt"), repo.status()) == (["a"], [])


def test_another_agents_work_tree_below_the_root_is_not_rolled_back(repo, agent):
    repo.git("worktree", "add", "-b", "side", "trees/side")
    agent.task("echo 1 > a.txt")
    Folder(repo / "trees/side").commit({"a.txt": "theirs"})
    agent.task("echo 2 > a.txt")
    repo.rollback("HEAD~")
    assert contents(repo / "a.txt", repo / "trees/side/a.txt") == ["1", "theirs"]


@either_way
def test_a_start_in_a_subdirectory(repo, user_settings, hidden):
    user_settings()
    first, sub = repo.head(), Folder(repo / "src")
    Agent(sub).task("echo 1 > c.txt; echo 1 > ../b.txt", hidden=hidden)
    assert repo.committed() == ["src/README.md", "src/TODO.md", "src/c.txt"]
    repo.commit({"a.txt": "later"})
    sub.rollback(first)
    assert (list(sub.tree()), contents(sub / "c.txt", repo / "a.txt")) == (["c.txt"], ["c", "later"])
    assert Project.around(str(repo.path)) == Project.around(str(sub.path)) == sub.project


def test_a_person_further_down_gets_the_sessions_whole_subtree(repo, agent):
    agent.task("echo 1 > a.txt")
    assert Project.around(str(repo / "src")) == repo.project
