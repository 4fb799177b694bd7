"""TODO.md and the README, as tasks keep them."""

import pytest


@pytest.fixture(autouse=True)
def notes_on(repo, user_settings):
    user_settings()


def entries(repo):
    return [line.partition(" <!--")[0] for line in (repo / "TODO.md").read_text().splitlines() if "[" in line]


def test_they_follow_the_tasks_and_are_committed_with_them(repo, agent):
    repo.write({"private-plan": "x"})
    agent.prompt("cut short")
    agent.shell("touch one")
    agent.settle(aborted=True)
    agent.task("touch two", prompt="second")
    assert entries(repo) == ["- [ ] cut short", "- [x] second"]
    agent.task("rm two", prompt="third")
    assert entries(repo) == ["- [ ] cut short", "- [x] third"]
    readme = (repo / "README.md").read_text()
    assert [name in readme for name in ("one", "two", "private-plan")] == [True, False, False]
    assert (repo.committed(), repo.status()) == (["README.md", "TODO.md", "two"], ["?? private-plan"])


@pytest.mark.parametrize(("key", "left"), [("todo", ["README.md", "made"]), ("readme", ["TODO.md", "made"])])
def test_each_has_its_switch(repo, agent, user_settings, key, left):
    user_settings(**{key: False})
    agent.task("touch made")
    assert (repo.committed(), repo.status()) == (left, [])


def test_without_commits_they_are_still_kept(repo, agent, user_settings):
    user_settings(autoCommit=False)
    agent.task("touch one")
    agent.task("touch two")
    assert (repo.subjects(), entries(repo)) == (["first"], ["- [x] the task"])
    assert "one" in (repo / "README.md").read_text()


def test_the_users_uncommitted_text_in_them_is_not_committed(repo, agent):
    repo.commit({"README.md": "# Mine\r\n"})
    repo.write({"README.md": "# Mine\r\ndraft\r\n", "TODO.md": "my list\n"})
    agent.task("touch made")
    assert repo.committed() == ["made"]
    assert (repo / "README.md").read_bytes().startswith(b"# Mine\r\ndraft\r\n")
    assert entries(repo) == ["- [x] the task"]


def test_an_ignored_todo_is_kept_but_not_committed(repo, agent):
    repo.write({".git/info/exclude": "TODO.md\n"})
    for name in ("one", "two"):
        agent.task(f"touch {name}", prompt=name)
        assert (repo.committed(), entries(repo), agent.notices) == (
            ["README.md", name],
            [f"- [x] {name}"],
            [],
        )


def test_a_change_that_git_ignores_makes_no_commit(repo, agent):
    repo.write({".env": "x"})
    agent.task("rm .env; touch x.log")
    assert (repo.subjects(), repo.status()) == (["first"], [])


def test_a_link_or_another_format_is_left_alone(repo, agent, tmp_path):
    (tmp_path / "elsewhere").write_text("x")
    (repo / "TODO.md").symlink_to(tmp_path / "elsewhere")
    repo.commit({"README.rst": "x"})
    agent.task("touch made")
    assert (repo.committed(), (tmp_path / "elsewhere").read_text()) == (["made"], "x")


def test_after_a_rollback_the_next_task_commits_only_its_own(repo, agent):
    agent.task("touch one")
    agent.task("touch two")
    repo.rollback("HEAD~")
    agent.task("touch three", prompt="third")
    assert (repo.committed(), repo.status()) == (["README.md", "TODO.md", "three"], [" D two"])
    assert "two" not in (repo / "README.md").read_text()


def test_what_a_refused_commit_left_of_ours_goes_into_the_next(repo, agent):
    agent.task("touch zero")
    repo.write({".git/index.lock": ""})
    agent.task("touch one", prompt="one")
    (repo / ".git/index.lock").unlink()
    agent.task("touch two", prompt="two")
    assert (repo.committed(), repo.status()) == (["README.md", "TODO.md", "two"], ["?? one"])


@pytest.mark.parametrize("commits", [True, False])
def test_they_never_make_the_agents_rebase_refuse(repo, agent, user_settings, commits):
    agent.task("touch zero")
    user_settings(autoCommit=commits)
    repo.git("branch", "base")
    repo.git("switch", "base")
    repo.commit({"b.txt": "upstream"}, "upstream")
    repo.git("switch", "main")
    agent.task("echo 1 > a.txt; git commit -qam own; git rebase base~", prompt="one")
    agent.task("git rebase base", prompt="two")
    assert "upstream" in repo.subjects()
    assert entries(repo) == ["- [x] one"]


def test_they_wait_while_a_rebase_is_under_way(repo, agent):
    agent.task("touch zero")
    repo.git("switch", "-c", "side")
    repo.commit({"a.txt": "side"})
    repo.git("switch", "main")
    repo.commit({"a.txt": "main"})
    agent.task("git rebase side || true", "echo both > a.txt; git add a.txt", prompt="resolve")
    assert "a rebase is under way" in agent.notices[0]
    agent.task("git -c core.editor=true rebase --continue")
    assert repo.status() == []
