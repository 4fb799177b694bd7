"""With `undoable: allow`, what has been saved goes through, and all else asks."""

import os
import socket

import pytest

from tests.systems.windows import needs_one_git, needs_posix
from tests.tracker.checkpoints.store_layout import refuse_files_over
from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.checkpoints import Choices
from tracker.checkpoints.repository.backups import BackupWriter
from tracker.checkpoints.restore.execution import carry_out
from tracker.checkpoints.restore.undo import plan_undo
from tracker.gate import messages

VIEWS = ("for-each-ref", "stash list --format=%H", "ls-files --stage", "worktree list --porcelain")
LARGE = "x" * 3000


@pytest.fixture
def world(repo, user_settings, monkeypatch):
    """Beside the project: its linked work tree, another project, and the temp folder with a repository."""
    user_settings(undoable="allow")
    world = Folder(repo.path.parent)
    monkeypatch.setenv("TMPDIR", str(world / "temp"))
    monkeypatch.setenv("TEMP", str(world / "temp"))
    repo.commit({"a.txt": "second\n"})
    repo.git("worktree", "add", "--quiet", "-b", "topic", "../linked")
    repo.git("branch", "idea", "HEAD~1")
    repo.write({"b.txt": "stashed\n"})
    repo.git("stash", "--quiet")
    for name in ("other", "temp/scratch"):
        Folder(world / name).commit({"f.txt": "one\n"})
    edited = "project/a.txt project/.env project/new.txt linked/a.txt linked/.env temp/scratch/f.txt"
    world.write(dict.fromkeys([*edited.split(), "temp/old/out.log", "temp/note"], "by hand\n"))
    return world


def state_of(world):
    trees = [Folder(world / name) for name in ("project", "linked", "temp/scratch")]
    modes = {path: path.lstat().st_mode for path in world.path.rglob("*") if ".git" not in path.parent.parts}
    return world.tree(), modes, [tree.git(*view.split()) for tree in trees for view in VIEWS]


def agent_in(world, folder="project"):
    return Agent(Folder(world / folder), tracking=False)


def question_about(world, command, folder="project"):
    answer = agent_in(world, folder).announce(command)[1]
    return messages.question(answer) if answer.verdict == "ask" else ""


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("project", "mkdir -p $TMPDIR/a/b && echo x > $TMPDIR/a/b/c"),
        ("project", "rm -rf $TMPDIR/old; chmod 600 $TMPDIR/note"),
        ("project", "rm $TMPDIR/old/*.log; mv $TMPDIR/note $TMPDIR/old"),
        ("project", "rm -rf $TMPDIR/scratch"),
        ("project", "find $TMPDIR/scratch -type f -delete"),
        ("project", "cd $TMPDIR/scratch && git commit -qam two && git reset -q --hard HEAD~1 && touch g"),
        ("project", "cd $TMPDIR/old && git init -q && git add . && git commit -qm x && git rm -q out.log"),
        ("project", "git clone -q . $TMPDIR/clone && git -C $TMPDIR/clone reset -q --hard HEAD~1"),
        ("project", "cp -r $TMPDIR/scratch $TMPDIR/copy; mv $TMPDIR/scratch $TMPDIR/moved"),
        ("project", "GIT_INDEX_FILE=$TMPDIR/index git add -A"),
        ("project", "git reset --hard HEAD~1"),
        ("project", "git checkout a.txt; git clean -fdx"),
        ("project", "git restore .; git commit --amend -m other"),
        ("project", "git branch -D idea; git stash drop"),
        ("project", "git restore .; git rebase --onto idea main"),
        ("project", "cd ../linked && git commit --amend -m other"),
        ("project", "cd ../linked && git clean -fdx && git commit -qam more"),
        ("project", "cd ../linked && touch new && $(echo rm | tr r r) .env"),
        ("project", "git worktree remove --force ../linked && git branch -D topic"),
        ("project", "mkdir ../trees && git worktree add ../trees/new && cd ../trees/new && git rm -q a.txt"),
        ("project/src", "rm ../.env; echo x >> ../a.txt"),
        ("linked", "git -C ../project reset --hard; rm ../project/.env"),
    ],
)
def test_it_goes_through_and_comes_back(world, folder, command):
    if "linked" in command or "worktree" in command:
        needs_one_git()
    agent, before = agent_in(world, folder), state_of(world)
    agent.prompt()
    call, answer = agent.announce(command)
    assert answer.verdict in ("allow", "warn")
    assert agent.execute(command).returncode == 0
    agent.finish(call)
    agent.settle()
    carry_out(plan_undo(agent.folder.project, choices=Choices(git=True)))
    assert state_of(world) == before


@pytest.mark.parametrize(
    "commands",
    [
        ["cp -r ../other ../linked/new"],
        ["cp -r src ../linked/new", "git worktree remove --force ../linked"],
        ["chmod -R g+w ../linked", "git worktree remove --force ../linked"],
        ["git init -q $TMPDIR/new", "cd $TMPDIR/new && touch f && git add f && git commit -qm first"],
        ["git worktree add -b new ../new", "cd ../new && echo x >> a.txt && git commit -qam more"],
    ],
)
def test_several_calls_come_back_together(world, commands):
    if "worktree" in str(commands):
        needs_one_git()
    agent, before = agent_in(world), state_of(world)
    agent.task(*commands)
    assert [entry.questions for entry in agent.folder.entries()] == [()]
    plan = plan_undo(agent.folder.project, choices=Choices(git=True))
    carry_out(plan)
    assert (state_of(world), plan.warnings) == (before, [])


def test_a_file_tool_goes_through_too(world):
    for name in ("temp/note", "linked/a.txt"):
        assert agent_in(world).announce(writes=[str(world / name)])[1].verdict == "allow"
    assert agent_in(world).announce(writes=[str(world / "other/f.txt")])[1].verdict == "ask"


@pytest.mark.parametrize(
    "command", ["git -C ../other fetch", 'cd "$X" && git fetch origin', "git -C ../linked push origin topic"]
)
def test_fetching_is_free_anywhere_and_a_routine_push_in_a_linked_tree(world, command):
    assert question_about(world, command) == ""


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf $TMPDIR",
        "rm -rf $TMPDIR/*",
        "rm $TMPDIR/no*",
        "chmod -R 700 $TMPDIR",
        "chmod -R 700 $TMPDIR/scratch",
        "chown nobody $TMPDIR/note",
        "touch $TMPDIR/../beside",
        "echo x >> ~/.bashrc",
        "echo x > ../other/f.txt",
        "git -C ../other commit -am x",
        "git -C ../other reset --hard",
        "git --work-tree=../other reset --hard",
        "git -C ../other worktree add ../new",
        "git -C ../other fetch -f origin main:main",
        "git worktree add ../other; rm ../other/f.txt",
        'cd "$X" && git reset --hard',
        'for c in "reset --hard" "push -f"; do git $c; done',
        "for c in fetch commit; do git -C ../other $c; done",
        "git push --force origin main",
        "git -C $TMPDIR/scratch push",
        "git reflog expire --all",
        "git gc --prune=now",
        "git filter-branch HEAD",
        "rm ../linked/.git",
        "echo {} > ../linked/.ringfence.json",
        "echo {} > ../linked/.claude/settings.json",
        "npm install -g left-pad",
        "dropdb shop",
    ],
)
def test_all_else_asks(world, command):
    assert question_about(world, command)


def test_a_script_that_runs_git_in_an_unknown_place_asks(world):
    world.write({"project/tidy.sh": 'git add .\ncd "$1"\ngit reset --hard\n'})
    assert "git reset discards" in question_about(world, 'bash tidy.sh "$X"')


@needs_posix("Python has no sockets in the file system on Windows")
def test_a_socket_and_links_that_lead_out_ask(world, monkeypatch):
    monkeypatch.chdir(world / "temp/old")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
    (world / "temp/out").symlink_to(world / "other/f.txt")
    os.link(world / "other/f.txt", world / "temp/twin")
    world.write({"temp/folder/a": "a"})
    (world / "temp/folder/link").symlink_to(world / "other")
    commands = [
        "rm old/socket",
        "rm -rf old",
        "rm out",
        "echo > out",
        "echo > twin",
        "cp -r note folder/link/",
    ]
    assert all(question_about(world, f"cd $TMPDIR && {command}") for command in commands)
    assert question_about(world, "rm -rf $TMPDIR/folder $TMPDIR/twin") == ""


@needs_posix("Windows has no os.getuid")
def test_another_users_file_asks(world, monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: os.geteuid() + 1)
    for command in ("rm $TMPDIR/note", "touch $TMPDIR/old/new"):
        assert "another user's" in question_about(world, command)
    assert question_about(world, "touch $TMPDIR/new") == ""


def test_another_projects_work_tree_in_the_temp_folder_asks(world):
    Folder(world / "other").git("worktree", "add", "--quiet", "../temp/theirs")
    assert question_about(world, "git -C $TMPDIR/theirs branch -D main")


def test_a_repository_whose_top_is_the_home_folder_asks(world, scratch_home):
    Folder(scratch_home).commit({".bashrc": "one\n", "work/a": "a\n"})
    agent = Agent(Folder(scratch_home / "work"))
    assert [agent.announce(each)[1].verdict for each in ("rm ../.bashrc", "git reset --hard")] == ["ask"] * 2


def test_a_work_tree_in_a_folder_that_is_not_saved_asks(world):
    Folder(world / "project").git("worktree", "add", "--quiet", "../.cache/tree")
    assert question_about(world, "rm ../.cache/tree/a.txt")
    assert question_about(world, "git -C ../.cache/tree clean -fd")
    Folder(world / "project").git("worktree", "add", "--quiet", ".cache/inner")
    assert question_about(world, "git worktree remove --force .cache/inner")


def test_a_work_tree_in_a_freed_temp_folder_is_saved_before_it_is_forced_away(world, user_settings):
    needs_one_git()
    user_settings(undoable="allow", allowWrite=[str(world / "temp")])
    Folder(world / "project").git("worktree", "add", "--quiet", "../temp/tree")
    world.write({"temp/tree/draft": "work\n"})
    agent, before = agent_in(world), state_of(world)
    agent.task("git worktree remove --force ../temp/tree")
    carry_out(plan_undo(agent.folder.project, choices=Choices(git=True)))
    assert state_of(world) == before


def test_a_task_commit_has_only_what_is_in_the_root(world):
    agent = Agent(Folder(world / "project/src"))
    agent.task("echo x | tee c.txt ../b.txt ../../linked/b.txt $TMPDIR/note")
    assert "b.txt" not in agent.folder.committed()
    assert "src/c.txt" in agent.folder.committed()
    assert " M b.txt" in Folder(world / "linked").status()


@pytest.mark.parametrize(
    ("large", "quiet", "asking"),
    [
        ("temp/note", "touch $TMPDIR/new", "echo x >> $TMPDIR/note"),
        ("linked/.env", "echo x > ../linked/a.txt", "git -C ../linked clean -fdx"),
        ("project/.env", "git reset --hard HEAD~1", "git clean -fdx"),
        ("project/a.txt", "git branch -D idea", "git checkout ."),
        ("project/gone/file", "git stash drop", "git reset --hard HEAD~1"),
    ],
)
def test_what_could_not_be_saved_asks_only_where_it_is_at_stake(world, monkeypatch, large, quiet, asking):
    project = Folder(world / "project")
    project.commit({"gone": "once a file\n"})
    project.git("rm", "--quiet", "gone")
    project.git("commit", "--quiet", "-m", "gone")
    refuse_files_over(len(LARGE) - 1, monkeypatch)
    world.write({large: LARGE})
    assert question_about(world, quiet) == ""
    assert f"{os.path.basename(large)}: the store has no room" in question_about(world, asking)


def test_git_asks_if_its_objects_could_not_be_kept(world, monkeypatch):
    def refuse(*_):
        raise OSError("no room")

    monkeypatch.setattr(BackupWriter, "keep_object", refuse)
    assert "its repository is not saved" in question_about(world, "git stash drop")


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({"externalWrite": "block", "rules": {"git-history": "block"}}, "block"),
        ({"features": []}, "ask"),
        ({"skip": ["a.txt"], "externalWrite": "block"}, "block"),
    ],
)
def test_a_block_stays_and_nothing_is_spared_without_checkpoints(world, user_settings, settings, verdict):
    user_settings(undoable="allow", **settings)
    assert agent_in(world).announce("touch $TMPDIR/new")[1].verdict == verdict
    assert agent_in(world).announce("git reset --hard")[1].verdict in ("ask", verdict)


@pytest.mark.parametrize(
    ("command", "words", "could_be_spared"),
    [
        ("rm $TMPDIR/note", "It can be undone, with `ringfence undo`.", True),
        ("git -C ../linked reset --hard", "It can be undone, with `ringfence undo --git`.", True),
        ("echo x > ../other/f.txt", "It can be undone, with `ringfence undo`.", False),
        ("git -C ../other commit -am x", "It cannot be undone", False),
        ("rm -rf ~/.cache/x/y", "It cannot be undone", False),
        ("rm $TMPDIR/note; git push -f", "It cannot be undone", False),
        ("git reflog expire --expire=now --all", "It cannot be undone", False),
        ("git gc --prune=now", "It cannot be undone", False),
        ('rm -rf "$X"/build', "cannot tell what it changes", False),
    ],
)
def test_a_question_says_whether_it_can_be_undone(world, user_settings, command, words, could_be_spared):
    user_settings()
    answer = agent_in(world).announce(command)[1]
    for text in (messages.question(answer), messages.refusal(answer)):
        assert words in text
        assert "  ringfence allow " in text
        assert ("--allow-undoable" in text) == could_be_spared
