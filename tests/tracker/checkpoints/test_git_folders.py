"""A git folder that is deleted, replaced or damaged comes back with a plain undo."""

import errno
import os
import time
from pathlib import Path

import pytest

from tests.systems.windows import needs_one_git
from tests.tracker.checkpoints.store_layout import keep_up
from tests.tracker.checkpoints.test_undo_git import COLLECT, by_hand, state_of, undo_git
from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.checkpoints import carry_out, describe, plan_undo
from tracker.checkpoints.repository import backups, pruning, snapshots
from tracker.checkpoints.repository.backups import GitBackup
from tracker.checkpoints.repository.notes import note_repositories
from tracker.checkpoints.store import copies, log, saver
from tracker.checkpoints.store.copies import batches, room
from tracker.checkpoints.upkeep import schedule
from tracker.git import commands


@pytest.fixture
def unpushed(repo):
    by_hand(repo, "git gc -q && git branch idea && git commit --allow-empty -m unpushed")
    by_hand(repo, "echo work > a.txt && git stash && echo staged > b.txt && git add b.txt")
    return repo


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr(pruning, "GRACE_SECONDS", -1)


def with_reflogs(repo):
    return state_of(repo), repo.git("log", "--walk-reflogs", "--all", "--format=%H %gD %gs")


def held_files(repo, name):
    return sorted(
        path for path in Path(GitBackup.of(str(repo / ".git")).path(name)).rglob("*") if path.is_file()
    )


def bytes_held_alone(repo):
    objects = GitBackup.of(str(repo / ".git")).objects()
    return sum(copies.size_of(copy) for name, copy in objects.items() if not (repo / ".git" / name).exists())


def note_of(repo):
    return note_repositories(str(repo.path), [], time.monotonic() + 60)


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize(
    "commands",
    [
        ["rm -rf .git && echo new > new.txt"],
        ["rm -rf .git/*"],
        ["rm -rf .git && git init && git add . && git commit -m anew"],
        ["rm -rf .git", "git init -b other", "git add . && git commit -m anew"],
        ["rm -rf .git/objects/pack"],
        ["rm .git/HEAD && echo new > new.txt"],
    ],
)
def test_the_repository_comes_back_whole(repository_format, unpushed, agent, commands, hidden):
    before = with_reflogs(unpushed)
    agent.task(*commands, hidden=hidden)
    assert not any("Made a git repository" in notice or "Lost" in notice for notice in agent.notices)
    unpushed.undo()
    assert with_reflogs(unpushed) == before


@pytest.mark.parametrize("command", ["chmod -R u+w .git", "cp -a .git copy && rm -rf .git && mv copy .git"])
def test_a_repository_with_the_same_content_is_not_taken_for_a_new_one(unpushed, agent, command):
    agent.task(f"{command} && echo new > new.txt", hidden=True)
    assert unpushed.logged() == {"new.txt": "created"}


def test_no_repository_is_made_in_its_place_and_the_undo_can_be_undone(unpushed, agent):
    agent.task("rm -rf .git && echo new > new.txt", hidden=True)
    assert not (unpushed / ".git").exists()
    assert describe(plan_undo(unpushed.project))[2:5] == [
        "  recreate .git/",
        "  Changed while a command ran that did not name them:",
        "  remove   new.txt",
    ]
    unpushed.undo()
    unpushed.git("commit", "-m", "later")
    unpushed.undo()
    assert not (unpushed / ".git").exists()
    unpushed.undo()
    assert unpushed.subjects() == ["later", "unpushed", "first"]


def test_with_git_what_the_task_did_before_the_deletion_goes_too(unpushed, agent):
    before = state_of(unpushed)
    agent.task("git commit -m own && git branch -D idea", "rm -rf .git", hidden=True)
    undo_git(unpushed)
    assert state_of(unpushed) == before


@pytest.mark.parametrize("command", ["rm -rf inner", "rm -rf inner/.git", "rm -rf .git module"])
def test_nested_repositories_and_submodules_come_back(repo, agent, command):
    inner, origin = Folder(repo / "inner"), Folder(repo.path.parent / "origin")
    inner.commit({"x.txt": "x\n"})
    origin.commit({"y.txt": "y\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", origin.path, "module")
    (module := Folder(repo / "module")).commit({"y.txt": "unpushed\n"})
    before = [with_reflogs(each) for each in (repo, inner, module)]
    agent.task(command, hidden=True)
    repo.undo()
    assert [with_reflogs(each) for each in (repo, inner, module)] == before


def test_a_repository_that_the_task_made_and_removed_stays_away(repo, agent):
    agent.task("git init -q trial && echo x > trial/x", "rm -rf trial && echo new > a.txt", hidden=True)
    repo.undo()
    assert not (repo / "trial/.git").exists()


def test_a_clone_in_the_project_is_the_tasks_own(repo, agent):
    agent.task("git clone -q . copy && echo new > a.txt")
    assert set(repo.authors().values()) == {"agent"}
    undo_git(repo)
    assert not (repo / "copy").exists()


@pytest.mark.parametrize("lacking", ["room", "time"])
@pytest.mark.usefixtures("one_disk")
def test_a_large_pack_that_has_only_a_link_needs_no_question(unpushed, agent, monkeypatch, lacking):
    unpushed.commit({"large": os.urandom(2 * saver.MIB)})
    by_hand(unpushed, "git gc -q")
    before = with_reflogs(unpushed)
    if lacking == "room":
        monkeypatch.setattr(room, "DEFAULT_LIMIT", 4 * saver.MIB)
    else:
        monkeypatch.setattr(batches, "_BYTES_A_SECOND", saver.MIB / 4)
    monkeypatch.setattr(schedule, "is_due", lambda: False)
    call, answer = agent.announce("rm -rf .git")
    assert "unsaved-change" not in [finding.rule for finding in answer.findings]
    assert [name.endswith(".pack") for name in GitBackup.of(str(unpushed / ".git")).links()] == [True]
    agent.execute("rm -rf .git")
    agent.finish(call)
    agent.settle()
    unpushed.undo()
    assert with_reflogs(unpushed) == before


def test_upkeep_copies_the_objects_that_a_call_had_no_time_for(unpushed, agent, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    before = with_reflogs(unpushed)
    with monkeypatch.context() as patch:
        patch.setattr(batches, "_BYTES_A_SECOND", 1)
        patch.setattr(os, "link", refuse)
        snapshot = snapshots.Snapshot.load(*note_of(unpushed).snapshots.values())
    assert (snapshot.is_whole, schedule.is_due()) == (False, True)
    keep_up()
    assert snapshot.is_whole
    agent.task("rm -rf .git", hidden=True)
    unpushed.undo()
    assert with_reflogs(unpushed) == before


@pytest.mark.parametrize("files", ["-path '*/objects/*'", "-name '*.pack'", "-path '*/objects/??/*'"])
def test_objects_that_are_overwritten_in_place_come_back(unpushed, agent, files):
    by_hand(unpushed, "git gc -q && echo more > a.txt && git commit -qam loose")
    by_hand(unpushed, "find .git/objects -type f -exec chmod u+w {} +")
    time.sleep(0.05)
    before = with_reflogs(unpushed)
    agent.task(f"""find .git -type f {files} -exec sh -c 'echo spoilt > "$0"' {{}} ';'""", hidden=True)
    unpushed.undo()
    unpushed.git("fsck")
    assert with_reflogs(unpushed) == before


def test_an_object_whose_time_git_renews_is_no_change(unpushed, agent):
    by_hand(unpushed, "git gc -q")
    agent.task("touch .git/objects/pack/*; echo x > a.txt", hidden=True)
    assert unpushed.logged() == {"a.txt": "modified"}


@pytest.mark.parametrize("has_room", [True, False])
def test_on_another_file_system_objects_are_copied_or_named_as_lost(unpushed, agent, monkeypatch, has_room):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(room, "DEFAULT_LIMIT", 2**30 if has_room else 0)
    monkeypatch.setattr(schedule, "is_due", lambda: False)
    before = with_reflogs(unpushed)
    agent.task("rm -rf .git", hidden=True)
    if has_room:
        unpushed.undo()
        assert with_reflogs(unpushed) == before
    else:
        assert agent.notices[0].startswith(
            "Not saved, so an undo cannot bring it back: .git (the store has no"
        )
        assert any(notice.startswith("Lost: .git/objects/") for notice in agent.notices)


def test_with_no_time_for_a_snapshot_the_loss_is_told(repo):
    note = note_repositories(str(repo.path), [], 0)
    by_hand(repo, "rm -rf .git")
    _, files = note.changes(time.monotonic() + 60, lambda top: False)
    assert [change.before.is_saved for change in files.values()] == [False]


def test_an_unchanged_git_folder_is_neither_listed_nor_read(repository_format, unpushed, monkeypatch):
    monkeypatch.setattr(snapshots, "is_recent", lambda *_: False)
    first = note_of(unpushed)
    for module, name in ((commands, "run"), (backups, "open_file"), (snapshots, "ends_of")):
        monkeypatch.delattr(module, name)
    assert first.changes(0, lambda top: False) == ({}, {})
    for name in ("listdir", "scandir"):
        monkeypatch.delattr(os, name)
    assert note_of(unpushed) == first
    monkeypatch.undo()


def test_a_stamp_from_the_same_tick_is_not_trusted(repo, monkeypatch):
    monkeypatch.setattr(snapshots, "is_recent", lambda *_: True)
    assert note_of(repo) != note_of(repo)


def test_an_earlier_index_is_kept_only_for_a_call_that_is_open(repo, agent, no_grace):
    agent.task("touch first")
    call, _ = (slow := Agent(repo, "slow")).announce("./script.sh")
    counts = []
    for number in range(4):
        agent.task(f"echo {number} > a.txt")
        counts.append(len(held_files(repo, "files")))
    assert len(set(counts[1:])) == 1
    slow.execute("git tag late")
    slow.finish(call)
    slow.settle()
    assert list(repo.entries()[0].repositories[str(repo.path)].refs) == ["refs/tags/late"]


def test_of_old_packs_only_what_an_entry_needs_is_kept(repository_format, repo, agent, no_grace):
    repo.commit({"large": os.urandom(200_000)})
    by_hand(repo, "git switch -c topic && echo t > t.txt && git add . && git commit -m t && git switch main")
    by_hand(repo, f"echo staged > a.txt && git add a.txt && echo edited > a.txt && {COLLECT}")
    before = state_of(repo)
    agent.task("git branch -D topic && git add a.txt")
    by_hand(repo, COLLECT)
    note_of(repo)
    alone = [bytes_held_alone(repo)]
    for _ in range(2):
        keep_up()
        alone.append(bytes_held_alone(repo))
    assert alone[0] > 200_000 > 10_000 > alone[1] == alone[2] > 0
    undo_git(repo)
    assert state_of(repo) == before
    for entry in repo.entries():
        log.remove_entry(repo.project, entry.id)
    note_of(repo)
    keep_up()
    assert bytes_held_alone(repo) == 0


def test_nothing_is_held_for_a_repository_that_the_user_has_deleted(repo, agent, no_grace):
    agent.task("true", hidden=True)
    assert GitBackup.of(str(repo / ".git")).objects()
    by_hand(repo, "rm -rf .git")
    keep_up()
    assert held_files(repo, "") == []


def test_scratch_files_in_a_git_folder_need_no_question_and_a_plain_undo_takes_them_back(repo):
    repo.write({".git/info/exclude": "mine/\n"})
    agent, command = Agent(repo, tracking=False), "echo theirs/ > .git/info/exclude; echo note > .git/review"
    agent.prompt()
    call, answer = agent.announce(command)
    agent.execute(command)
    agent.finish(call)
    agent.settle()
    assert answer.verdict == "allow"
    # Once it is there, it may be some other program's.
    assert Agent(repo, tracking=False).announce("echo again > .git/review")[1].verdict == "ask"
    carry_out(plan_undo(repo.project))
    assert ((repo / ".git/info/exclude").read_text(), (repo / ".git/review").exists()) == ("mine/\n", False)


def test_a_linked_work_trees_scratch_is_free_and_saved_where_it_really_lies(repo):
    needs_one_git()
    repo.git("worktree", "add", "--quiet", "-b", "topic", "../linked")
    repo.write({".git/worktrees/linked/PR_BODY.md": "mine\n", ".git/info/exclude": "mine/\n"})
    linked = Folder(repo.path.parent / "linked")
    agent = Agent(linked, tracking=False)
    command = (
        'echo x > "$(git rev-parse --git-dir)/PR_BODY.md"\n'
        'echo x > "$(git rev-parse --git-path info/exclude)"'
    )
    agent.prompt()
    call, answer = agent.announce(command)
    agent.execute(command)
    agent.finish(call)
    agent.settle()
    assert answer.verdict == "allow"
    carry_out(plan_undo(linked.project))
    assert (repo / ".git/worktrees/linked/PR_BODY.md").read_text() == "mine\n"
    assert (repo / ".git/info/exclude").read_text() == "mine/\n"

    findings = agent.announce('touch "$(git rev-parse --git-common-dir)/hooks/pre-push"')[1].findings
    assert {finding.path for finding in findings} == {str(repo / ".git/hooks/pre-push")}
