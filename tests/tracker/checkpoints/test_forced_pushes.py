"""With `undoable: allow`, a push with a lease may replace the user's own commits, which are then kept."""

import re
import subprocess
import time

import pytest

from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.checkpoints import Choices
from tracker.checkpoints.repository import pruning
from tracker.checkpoints.restore.execution import carry_out
from tracker.checkpoints.restore.undo import plan_undo
from tracker.checkpoints.upkeep.rounds import keep_up
from tracker.gate import messages
from tracker.git import commands as git
from tracker.git import leases

COLLEAGUE = "--author=Colleague <colleague@example.com>"


@pytest.fixture
def topic(repo, user_settings):
    """The project is on the branch `topic`, whose one commit is pushed, and has since been amended."""
    user_settings(undoable="allow")
    repo.git("branch", "-M", "main")
    repo.commit({"theirs.txt": "on main\n"})
    repo.git("commit", "--quiet", "--amend", "--no-edit", COLLEAGUE)
    repo.git("init", "--quiet", "--bare", "../remote.git")
    repo.git("remote", "add", "origin", "../remote.git")
    repo.git("push", "--quiet", "-u", "origin", "main")
    repo.git("switch", "--quiet", "-c", "topic")
    repo.commit({"a.txt": "first try\n"})
    repo.git("push", "--quiet", "-u", "origin", "topic")
    repo.write({"a.txt": "second try\n"})
    repo.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    return repo


def verdict_on(folder, command):
    return Agent(folder, tracking=False).announce(command)[1].verdict


def run_task(folder, *commands):
    agent = Agent(folder, tracking=False)
    agent.prompt()
    for command in commands:
        call, _ = agent.announce(command)
        assert agent.execute(command).returncode == 0
        agent.finish(call)
    agent.settle()


def way_back_in(plan):
    [command] = re.findall(r"run `git (push .*?)`", " ".join(each.text for each in plan.not_undone))
    return command.split()


@pytest.mark.parametrize(
    "command",
    [
        "git push --force-with-lease",
        "git push -u origin topic --force-with-lease --force-if-includes",
        "git push --force-with-lease origin HEAD",
        'git push --force-with-lease origin "$(git branch --show-current)"',
        "git push --force-with-lease origin HEAD:refs/heads/new",
        "git commit --amend -m other && git push --force-with-lease",
        "git rebase main && git push --force-with-lease 2>&1 | tail -1",
    ],
)
def test_it_goes_through(topic, command):
    assert verdict_on(topic, command) == "allow"


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("", "git push --force"),
        ("", "git push --force-with-lease --force"),
        ("", "git push --force-with-lease origin +topic"),
        ("", "git push --force-with-lease --all"),
        ("", "git push --force-with-lease origin main"),
        ("", "git push --force-with-lease origin topic:main"),
        ("", "git push --force-with-lease=topic:abc1234 origin topic"),
        ("", "git push --force-with-lease ../remote.git topic"),
        ("", "git push --force-with-lease origin $BRANCH"),
        ("", "git push --force-with-lease origin $(git branch --show-current) $(git symbolic-ref other)"),
        ("", "git fetch && git push --force-with-lease"),
        ("", "git switch main && git push --force-with-lease"),
        ("", "git rebase topic main && git push --force-with-lease"),
        ("", "for b in topic main; do git push --force-with-lease origin $b; done"),
        ("", "git -c push.default=matching push --force-with-lease"),
        ("config push.default matching", "git push --force-with-lease"),
        ("config remote.origin.push refs/heads/topic:refs/heads/main", "git push --force-with-lease"),
        ("remote set-head origin topic", "git push --force-with-lease"),
        ("config user.email other@example.com", "git push --force-with-lease"),
        ("tag v1", "git push --force-with-lease origin v1"),
    ],
)
def test_all_else_asks(topic, setup, command):
    if setup:
        topic.git(*setup.split())
    assert verdict_on(topic, command) == "ask"


def test_a_branch_that_pushes_to_the_default_one_asks(topic):
    topic.git("config", "push.default", "upstream")
    topic.git("branch", "--set-upstream-to=origin/main")
    assert verdict_on(topic, "git push --force-with-lease origin topic") == "ask"


def test_it_asks_by_default(topic, user_settings):
    user_settings(undoable="ask")
    assert verdict_on(topic, "git push --force-with-lease") == "ask"


def test_a_colleagues_commit_asks_unless_it_stays(topic):
    topic.git("commit", "--quiet", "--allow-empty", "-m", "theirs", COLLEAGUE)
    topic.git("push", "--quiet", "--force")
    topic.commit({"a.txt": "third try\n"})
    assert verdict_on(topic, "git push --force-with-lease") == "allow"
    assert verdict_on(topic, "git reset --hard HEAD~2 && git push --force-with-lease") == "ask"
    topic.git("reset", "--quiet", "--hard", "HEAD~2")
    answer = Agent(topic, tracking=False).announce("git push --force-with-lease")[1]
    assert "it may drop commits by colleague@example.com" in messages.question(answer)


def test_the_replaced_commits_outlast_gc_and_undo_says_how_to_put_them_back(topic, monkeypatch):
    remote = Folder(topic.path.parent / "remote.git")
    before = remote.git("rev-parse", "topic")
    run_task(topic, "git push --force-with-lease")
    for folder in (topic, remote):
        folder.git("reflog", "expire", "--expire=now", "--all")
        folder.git("gc", "--quiet", "--prune=now")
    monkeypatch.setattr(pruning, "GRACE_SECONDS", -1)
    pruning.take(str(topic.path / ".git"), time.monotonic() + 60)
    keep_up()

    plan = plan_undo(topic.project, choices=Choices(git=True))
    carry_out(plan)
    topic.git(*way_back_in(plan))
    assert remote.git("rev-parse", "topic") == before


def test_the_way_back_leads_before_the_first_push_and_spares_what_was_pushed_since(topic):
    before = topic.git("rev-parse", "origin/topic").strip()
    run_task(
        topic, "git push --force-with-lease", "git commit --amend -m again", "git push --force-with-lease"
    )
    way_back = way_back_in(plan_undo(topic.project, choices=Choices(git=True)))
    assert way_back[-1] == f"{before}:refs/heads/topic"
    topic.git("commit", "--quiet", "--allow-empty", "-m", "theirs", COLLEAGUE)
    topic.git("push", "--quiet")
    refused = subprocess.run(["git", *way_back], cwd=topic.path, capture_output=True, text=True)
    assert "stale info" in refused.stderr


def test_git_is_asked_once_what_a_push_replaces(topic, monkeypatch):
    asked, replacements_by = [], leases.replacements_by
    monkeypatch.setattr(
        leases, "replacements_by", lambda lease: asked.append(lease) or replacements_by(lease)
    )
    assert verdict_on(topic, "git push --force-with-lease") == "allow"
    assert len(asked) == 1


def test_a_fault_of_git_is_not_taken_for_a_missing_branch(topic, monkeypatch):
    run = git.run

    def fail_on_tracking_branch(top, *arguments, **options):
        if "refs/remotes/origin/topic^{commit}" in arguments:
            arguments = ("-C", "no such folder", *arguments)
        return run(top, *arguments, **options)

    monkeypatch.setattr(git, "run", fail_on_tracking_branch)
    assert verdict_on(topic, "git push --force-with-lease") == "ask"
