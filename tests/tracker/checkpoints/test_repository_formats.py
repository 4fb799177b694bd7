"""Task commits and rollbacks, whichever way a repository names its objects and keeps its refs."""

import pytest

from grammar.errors import RingfenceError
from tests.tracker.checkpoints.workspace import Folder
from tracker.checkpoints import targets
from tracker.git import history

pytestmark = pytest.mark.usefixtures("repository_format")


def test_the_repository_has_the_format(repo, repository_format):
    assert len(repo.head()) == (64 if repository_format == "sha256" else 40)
    assert (repo / ".git/reftable").is_dir() == (repository_format == "reftable")


@pytest.mark.parametrize("hidden", [False, True])
def test_a_task_is_committed_and_undone(repo, agent, hidden):
    before = repo.tree()
    agent.task("echo new > a.txt; rm b.txt; ln -s a.txt link", hidden=hidden)
    assert (repo.committed(), repo.status(), agent.notices) == (["a.txt", "b.txt", "link"], [], [])
    assert repo.entries()[0].commit == repo.head()
    repo.undo()
    assert repo.tree() == before


def test_the_first_commit_makes_the_repository(plain, agent):
    agent.task("echo new > a.txt")
    assert (plain.subjects(), plain.entries()[0].commit) == (["the task"], plain.head())


@pytest.mark.parametrize("ref", ["HEAD~1", "main^", "v1", "1", "short", "picked"])
def test_rollback(repo, agent, ref):
    agent.task("echo one > a.txt; ln -s a.txt link")
    one, commit = repo.tree(), repo.head()
    repo.git("tag", "-am", "tag", "v1")
    agent.task("echo two > a.txt; rm -r src link; echo new > new.txt")
    repo.rollback({"short": commit[:12], "picked": targets(repo.project)[1].ref}.get(ref, ref))
    assert repo.tree() == one


def test_a_nested_repository_goes_to_its_anchor(repo, agent):
    Folder(repo / "inner").commit({"x.txt": "x\n"})
    agent.task("echo one > a.txt")
    one = repo.tree()
    agent.task("echo two > inner/x.txt")
    repo.rollback("HEAD~1")
    assert repo.tree() == one


@pytest.mark.parametrize("operation", ["revert", "cherry-pick"])
def test_no_commit_is_made_in_the_middle_of_an_operation(repo, agent, operation):
    earlier = repo.commit({"a.txt": "1\n"})
    head = repo.commit({"a.txt": "2\n"})
    repo.git(operation, earlier, check=False)
    agent.task("echo new > b.txt")
    assert (repo.head(), repo.entries()[0].not_committed) == (head, (f"a {operation} is under way",))


def test_history_gives_messages_as_they_are(repo):
    message = "Größe\n\ncommit 123\n456\nmore"
    head = repo.commit({"src/c.txt": "new\n"}, message)
    repo.commit({"a.txt": "new\n"})
    latest, first = history.commits(str(repo.path), "HEAD", folder=str(repo / "src"))
    assert latest == (head, int(repo.git("show", "-s", "--format=%ct", head)), f"{message}\n")
    assert first.message == "first\n"


@pytest.mark.parametrize("ref", ["nowhere", "HEAD~9", "a.txt", "--all", "HEAD:a.txt"])
def test_what_is_no_commit_is_refused(repo, ref):
    with pytest.raises(RingfenceError, match="neither a commit"):
        repo.rollback(ref)
