"""`undo --git`: what a task did to the repository goes back with its files, and that can be undone too."""

import pytest

from grammar.errors import RingfenceError
from tests.systems.windows import needs_one_git
from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.checkpoints import Choices, carry_out, plan_undo, project_around
from tracker.checkpoints.history.points import Point
from tracker.git import refs, repositories
from tracker.git.commands import GitError
from tracker.git.folders import GitFolder

COLLECT = "git -c gc.reflogExpire=now -c gc.reflogExpireUnreachable=now gc -q --prune=now"
CONFLICT = "echo mine > a.txt && git commit -qam mine"
# What the user did before, and the task's commands.
TASKS = {
    "commit": ("", ["echo new > a.txt", "git commit -qam own"]),
    "task commit": ("echo staged > a.txt && git add a.txt && echo edited > a.txt", ["echo new >> a.txt"]),
    "commit and task commit": ("", ["echo 1 > a.txt && git commit -qam own", "echo 2 > new.txt"]),
    "amend": ("", ["echo new > a.txt && git commit -qa --amend -m other"]),
    "reset": ("echo s > s.txt && git add s.txt && echo e > b.txt", ["git reset -q --hard HEAD~"]),
    "rebase": ("git switch -q topic", ["git rebase -q main"]),
    "delete branch": ("git config branch.topic.remote there", ["git branch -D topic"]),
    "rename branch": ("", ["git branch -m main main2", "git branch -m topic main/topic"]),
    "tags": ("git tag -am old old", ["git tag -d old", "git tag new"]),
    "note": ("", ["git notes add -m remark"]),
    "stash push": ("echo e > a.txt && echo u > u.txt", ["git stash -qu"]),
    "stash pop": ("echo e > a.txt && git stash -q", ["git stash pop -q"]),
    "stash drop": (
        "for n in 1 2 3; do echo $n > a.txt; git stash -qm $n; done",
        ["git stash drop stash@{1}"],
    ),
    "add": ("echo 1 > a.txt && git add a.txt && echo 2 > a.txt && echo n > n.txt", ["git add -A"]),
    "marks": (
        "echo n > n.txt && git add -N n.txt && git update-index --skip-worktree a.txt",
        ["git add n.txt && git update-index --no-skip-worktree a.txt"],
    ),
    "switch": ("", ["git switch -q topic"]),
    "switch and edit": ("", ["git switch -qc fresh topic", "echo more >> a.txt"]),
    "detach": ("", ["git checkout -q --detach HEAD~", "echo new > b.txt"]),
    "orphan": ("", ["git switch -q --orphan bare"]),
    "merge conflict": (CONFLICT, ["! git merge topic"]),
    "merge abort": (f"{CONFLICT}; ! git merge topic", ["git merge --abort"]),
    "rebase conflict": (CONFLICT, ["! git rebase topic"]),
    "cherry-pick abort": (f"{CONFLICT}; ! git cherry-pick topic", ["git cherry-pick --abort"]),
    "worktree add": (
        "",
        ["git worktree add -qb side trees/side", "git -C trees/side commit --allow-empty -m x"],
    ),
    "worktree remove": (
        "git worktree add -q --detach trees/x && git -C trees/x commit --allow-empty -m x"
        " && echo 1 > trees/x/.env",
        ["git worktree remove trees/x"],
    ),
}


@pytest.fixture
def history(repo):
    repo.git("switch", "-qc", "topic")
    repo.commit({"a.txt": "topic\n", "t.txt": "t\n"}, "on topic")
    repo.git("switch", "-q", "main")
    repo.commit({"m.txt": "m\n"}, "on main")
    repo.write({".git/info/exclude": "trees/\n"})
    return repo


def state_of(repo):
    """All that a user can see of the repository, and the files."""
    repo.git("fsck", "--no-dangling", "--no-reflogs")
    questions = ["for-each-ref", "stash list --format=%H%gs", "ls-files -sv", "status", "worktree list"]
    answers = [repo.git(*question.split()) for question in questions]
    return answers, sorted(repo.git("config", "--local", "--list").split("\n")), repo.tree()


def undo_git(repo, number=None):
    return carry_out(plan_undo(repo.project, number and Point(number), choices=Choices(git=True)))


def by_hand(repo, command):
    done = Agent(repo).execute(command)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", TASKS)
def test_a_task_goes_back_and_comes_again_whatever_gc_takes(repository_format, history, agent, name):
    if name.endswith("abort") or name == "worktree add":
        needs_one_git()
    setup, commands = TASKS[name]
    by_hand(history, setup)
    before = state_of(history)
    agent.task(*commands)
    by_hand(history, COLLECT)
    after = state_of(history)
    assert after != before
    undo_git(history)
    by_hand(history, COLLECT)
    assert state_of(history) == before
    undo_git(history)
    assert state_of(history) == after


@pytest.mark.parametrize("name", ["commit", "reset", "switch", "stash pop"])
def test_a_script_can_do_the_same(repository_format, history, agent, name):
    setup, commands = TASKS[name]
    by_hand(history, setup)
    before = state_of(history)
    agent.task(" && ".join([*commands, COLLECT]), hidden=True)
    undo_git(history)
    assert state_of(history) == before


def test_the_notes_go_back_with_the_task_commit(repo, agent, user_settings):
    user_settings(todo=True, readme=True)
    states = []
    for name in ("one", "two"):
        states.append(state_of(repo))
        agent.task(f"echo new > {name}.txt", prompt=name)
    for number in (2, 1):
        undo_git(repo, number)
        assert state_of(repo) == states.pop()


def test_the_first_commit_goes_back(repository_format, plain, agent):
    agent.task("echo new > a.txt")
    undo_git(plain)
    assert (plain.subjects(), plain.status(), plain.tree()) == ([], [], {})


def test_a_nested_repository_goes_back(repo, agent):
    inner = Folder(repo / "inner")
    inner.commit({"x.txt": "x\n"})
    before = state_of(inner), repo.head()
    agent.task("git -C inner switch -qc other", "echo new > inner/x.txt")
    undo_git(repo)
    assert (state_of(inner), repo.head()) == before


def test_a_renamed_project_goes_back(history, agent):
    before = history.git("for-each-ref")
    agent.task("git branch -D topic")
    by_hand(history, COLLECT)
    moved = Folder(history.path.rename(history.path.with_name("moved")))
    carry_out(plan_undo(project_around(str(moved.path)), choices=Choices(git=True)))
    assert moved.git("for-each-ref") == before


@pytest.mark.parametrize(
    ("command", "since", "reason"),
    [
        ("git commit --allow-empty -m own", "git commit --allow-empty -m later", "branch main has moved"),
        ("echo new > a.txt", "git commit --allow-empty -m later", "branch main has moved"),
        ("echo new > a.txt", "git switch -c other", "HEAD has moved"),
        ("git switch topic", "git commit --allow-empty -m later", "branch topic has moved"),
        ("git branch -D topic", "git branch topic", "branch topic has moved"),
        ("echo e > a.txt; git stash", "echo f > a.txt; git stash", "the stash has moved"),
        ("git branch fresh", "git worktree add ../other fresh", "branch fresh is checked out"),
        ("git rm --cached a.txt", "touch .git/index.lock", "the index is locked"),
    ],
)
def test_nothing_changes_if_a_ref_has_moved_since(repository_format, history, agent, command, since, reason):
    agent.task(command)
    plan = plan_undo(history.project, choices=Choices(git=True))
    by_hand(history, since)
    state = state_of(history)
    with pytest.raises(RingfenceError, match=reason):
        undo_git(history)
    if "checked out" not in reason:
        with pytest.raises(RingfenceError, match=reason):
            carry_out(plan)
    assert (state_of(history), len(history.entries())) == (state, 1)


def test_what_the_user_did_to_other_refs_and_paths_stays(history, agent):
    agent.task("git branch -D topic && git rm -q --cached a.txt")
    by_hand(history, "git tag mine && echo edit > b.txt && git add b.txt")
    undo_git(history)
    assert (history.git("tag"), history.status()) == ("mine", ["M  b.txt"])
    assert history.git("show", "topic:t.txt") == "t"


def test_a_move_by_the_user_within_the_task_is_named(repo, agent):
    agent.prompt()
    agent.shell("git commit --allow-empty -m one")
    by_hand(repo, "git commit --allow-empty -m mine")
    agent.shell("git commit --allow-empty -m two")
    agent.settle()
    assert (
        "Someone else also moved branch main"
        in plan_undo(repo.project, choices=Choices(git=True)).warnings[0]
    )


@pytest.mark.parametrize(
    "command",
    [
        "touch a.txt && git status",
        "git gc -q",
        "git switch topic && git switch main",
        "git update-ref refs/remotes/origin/main HEAD",
        "git update-index --split-index",
    ],
)
def test_housekeeping_is_no_change(repository_format, history, agent, command):
    agent.task(command, hidden=True)
    assert not history.entries()[0].has_changes


def test_a_remote_is_left_alone(repo, agent):
    by_hand(repo, "git init -q --bare ../remote && git remote add origin ../remote && git push origin main")
    agent.task("git commit --allow-empty -m own && git push origin main")
    pushed = repo.head()
    undo_git(repo)
    assert repo.subjects() == ["first"]
    assert repo.git("rev-parse", "origin/main") == repo.git("-C", "../remote", "rev-parse", "main") == pushed


@pytest.mark.parametrize("other", ["task commit", "git command", "worktree"])
def test_what_others_did_meanwhile_is_left_out(history, agent, other):
    history.git("worktree", "add", "-q", "../elsewhere", "topic")
    agent.prompt()
    call, _ = agent.announce("./script.sh")
    if other == "worktree":
        needs_one_git()
        by_hand(history, "git -C ../elsewhere commit --allow-empty -m theirs")
    else:
        Agent(history, "two").task("echo new > b.txt" + " && git commit -am own" * (other == "git command"))
    by_hand(history, "git tag ours")
    agent.finish(call)
    agent.settle()
    [change] = history.entries()[0].repositories.values()
    assert (list(change.refs), change.staged) == (["refs/tags/ours"], {})


def test_an_undo_that_stops_part_way_can_be_undone(history, agent, monkeypatch):
    agent.task("git switch -q topic && git branch -D main")
    after, move = state_of(history), refs.move

    def stop(folder, moves):
        move(folder, {name: each for name, each in moves.items() if name != "HEAD"})
        raise GitError("the disk is full")

    with monkeypatch.context() as patch, pytest.raises(RingfenceError, match="undo --git 2"):
        patch.setattr(refs, "move", stop)
        undo_git(history)
    undo_git(history)
    assert state_of(history) == after


def test_the_moves_of_head_and_the_stash_are_read(repository_format, history):
    top, start = str(history.path), history.head()
    size = repositories.reflog_size(top)
    commit = history.commit({"a.txt": "new\n"})
    history.git("switch", "-q", "topic")
    assert repositories.moves_since(top, size) == [
        (start, commit, "commit"),
        (commit, history.head(), "checkout"),
    ]
    assert repositories.stashes_of(top) == []
    by_hand(history, "for n in 1 2; do echo $n > a.txt; git stash; done")
    assert repositories.stashes_of(top) == history.git("rev-parse", "stash@{1}", "stash@{0}").split()


def change_format_of_index_listing(monkeypatch):
    run = GitFolder.run

    def run_later_git(folder, *arguments, **options):
        printed = run(folder, *arguments, **options)
        return printed.replace(b"flags:", b"bits:") if "--debug" in arguments else printed

    monkeypatch.setattr(GitFolder, "run", run_later_git)


@pytest.mark.parametrize("changes", ["before the task", "before the undo"])
def test_an_index_listing_of_another_format_stops_undo_git_and_says_so(repo, agent, monkeypatch, changes):
    repo.commit({"a.txt": "old\n"})
    before = repo.tree()
    if changes == "before the task":
        change_format_of_index_listing(monkeypatch)
    agent.task("echo new > a.txt && git commit -qam own")
    if changes == "before the undo":
        change_format_of_index_listing(monkeypatch)
    after = state_of(repo)
    with pytest.raises(RingfenceError, match="`ls-files --debug` in a format"):
        undo_git(repo)
    assert state_of(repo) == after
    carry_out(plan_undo(repo.project, None))
    assert repo.tree() == before
