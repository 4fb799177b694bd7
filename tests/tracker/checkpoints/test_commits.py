"""Which files become a task's commit."""

import pytest

from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.base import events
from tracker.base.events import ToolCall
from tracker.checkpoints.capture.task_entries import list_open_tasks
from tracker.checkpoints.commits import partial_commit
from tracker.checkpoints.restore.undo import plan_undo

either_way = pytest.mark.parametrize("hidden", [False, True], ids=["seen", "opaque"])


@either_way
def test_only_the_touched_files_are_committed(repo, agent, hidden):
    repo.write({"b.txt": "staged\n", "notes": "mine\n"})
    repo.git("add", "b.txt")
    repo.write({"b.txt": "staged, and more\n"})
    before = repo.status()
    agent.task(
        "echo new > new.txt; echo more >> a.txt; rm src/c.txt", prompt="# Do it\n\nwell", hidden=hidden
    )
    assert repo.committed() == ["a.txt", "new.txt", "src/c.txt"]
    assert repo.git("log", "-1", "--format=%B") == "# Do it\n\nwell"
    assert (repo.status(), repo.git("show", ":b.txt"), agent.notices) == (before, "staged", [])
    assert repo.entries()[0].commit == repo.head()


@either_way
def test_a_second_change_to_a_dirty_file_counts(repo, agent, hidden):
    repo.write({"a.txt": "1\n", "b.txt": "1\n"})
    agent.task("echo 2 > a.txt", hidden=hidden)
    assert (repo.committed(), repo.status()) == (["a.txt"], [" M b.txt"])


@either_way
@pytest.mark.parametrize(
    "commands", [["ls"], ["touch a.txt"], ["echo x > n", "rm n"], ["echo x > a.txt", "echo a > a.txt"]]
)
def test_a_task_that_changed_nothing_leaves_only_its_steps(repo, agent, user_settings, commands, hidden):
    user_settings()
    agent.task(*commands, hidden=hidden)
    assert (repo.subjects(), repo.status()) == (["first"], [])
    is_read_only = commands == ["ls"] and not hidden
    assert [entry.has_changes for entry in repo.entries()] == ([] if is_read_only else [False])


@either_way
def test_ignored_files_and_a_hosts_folders_are_never_committed(repo, agent, hidden):
    made = (
        "mkdir -p .pi-subagents node_modules/x; touch .env .pi-subagents/s node_modules/x/y forced.log kept"
    )
    agent.task(made, "git add -f forced.log", hidden=hidden)
    assert repo.committed() == ["kept"]


def test_a_file_that_a_new_gitignore_lets_into_view_is_not_the_agents(repo, agent):
    repo.write({".env": "secret"})
    agent.shell("sleep 0.05")
    agent.task("echo '*.log' > .gitignore", hidden=True)
    assert (repo.committed(), repo.logged()) == ([".gitignore"], {".gitignore": "modified"})


def test_a_file_that_the_task_goes_on_to_ignore_is_not_committed(repo, agent):
    agent.task("echo x > local.ini", "echo local.ini >> .gitignore")
    assert repo.committed() == [".gitignore"]


def test_a_source_folder_named_like_a_builds_is_committed(repo, agent):
    repo.commit({"target/tracked": "1"})
    agent.prompt()
    agent.shell("mkdir src/target; echo x > src/target/arm.c; echo 2 > target/tracked")
    agent.write("target/named", "x")
    agent.settle()
    assert repo.committed() == ["src/target/arm.c", "target/named", "target/tracked"]


def test_the_users_edit_during_a_command_that_is_seen_through_stays_theirs(repo, agent):
    call, _ = agent.announce("sleep 9; echo x > a.txt")
    repo.write({"a.txt": "x\n", "b.txt": "the user's\n"})
    agent.finish(call)
    agent.settle()
    assert repo.committed() == ["a.txt"]


def test_parallel_calls(repo, agent):
    announced = [agent.announce(command)[0] for command in ("./one.sh", "./two.sh", "echo 3 > a.txt")]
    agent.execute("echo 1 > one; echo 2 > two; echo 3 > a.txt")
    for call in reversed(announced):
        agent.finish(call)
    agent.settle()
    assert repo.committed() == ["a.txt", "one", "two"]
    assert not any(change.mixed for change in repo.entries()[0].changes.values())


def test_what_changes_beside_a_background_command_is_logged_but_not_committed(repo, agent):
    call, _ = agent.announce("./server.sh", background=True)
    agent.finish(call)
    repo.write({"late": "x"})
    agent.settle()
    assert (repo.subjects(), repo.authors()) == (["first"], {"late": "unknown"})


@pytest.mark.parametrize("first_settles", [False, True])
def test_two_agents_commit_each_their_own(repo, agent, first_settles):
    other = Agent(repo, "two", host="claude")
    agent.prompt("mine")
    other.prompt("theirs")
    slow, _ = agent.announce("./slow.sh")
    other.send(events.SESSION_START, joins=True)
    other.write("theirs", "x")
    running, _ = other.announce("echo y > b.txt")
    agent.execute("echo y > b.txt; echo z > mine")
    if first_settles:
        other.finish(running)
        other.settle()
    agent.finish(slow)
    agent.settle()
    assert (repo.committed(), repo.subjects()[0]) == (["mine"], "mine")
    other.finish(running)
    other.settle()
    assert repo.committed("HEAD~" if first_settles else "HEAD") == ["b.txt", "theirs"]


@pytest.mark.parametrize("closer", ["prompt", "own start", "new session"])
def test_a_task_with_no_stop_is_closed_later(repo, agent, closer):
    agent.prompt("cut short")
    agent.shell("echo x > made", hidden=True)
    agent.announce("./script.sh")
    agent.execute("echo x > unsure")
    if closer == "prompt":
        agent.prompt("next")
    else:
        Agent(repo, "one" if closer == "own start" else "new").send(events.SESSION_START)
    assert (repo.subjects(), repo.committed()) == (["cut short", "first"], ["made"])
    assert repo.entries()[0].state == "aborted"


def test_another_hosts_start_leaves_a_living_agents_task_open(repo, agent):
    agent.write("made", "x")
    Agent(repo, "new", host="codex").send(events.SESSION_START)
    assert repo.subjects() == ["first"]


def test_a_prompt_that_joins_the_task_is_part_of_its_message(repo, agent):
    agent.prompt("one")
    agent.write("made", "x")
    agent.send(events.PROMPT, prompt="two", joins=True)
    agent.settle()
    assert repo.git("log", "-1", "--format=%B") == "one\n\ntwo"


def test_a_refused_call_takes_no_credit_for_the_users_edit(repo, agent):
    call, _ = agent.announce("./script.sh")
    agent.send(events.TOOL_REFUSED, call=call)
    repo.write({"a.txt": "by hand"})
    agent.prompt()
    assert (repo.subjects(), repo.logged()) == (["first"], {})


def test_an_edit_after_a_call_with_no_end_is_logged_but_not_committed(repo, agent):
    agent.announce(writes=[str(repo / "a.txt")])
    repo.write({"a.txt": "by hand"})
    agent.prompt()
    assert (repo.subjects(), repo.logged()) == (["first"], {"a.txt": "modified"})
    assert "a.txt may hold your own edits" in agent.notices[0]


@pytest.mark.parametrize("edits_again", [False, True])
@pytest.mark.parametrize("close", [Agent.prompt, Agent.settle])
def test_a_file_that_the_user_has_edited_since_is_left_out(repo, agent, close, edits_again):
    agent.shell("echo x > a.txt; echo x > b.txt")
    repo.write({"a.txt": "by hand"})
    if edits_again:
        agent.shell("echo x >> a.txt")
    close(agent)
    assert (repo.committed(), repo.status()) == (["b.txt"], [" M a.txt"])


@either_way
def test_odd_names(repo, agent, hidden):
    names = [
        "with space",
        "line\nbreak",
        "论文/第一章.md",
        "-rf",
        ":(top)x",
        "*",
        "[id].tsx",
        '"q"',
        "caf\udce9",
    ]
    repo.write({"d.tsx": "the user's"})
    before = repo.tree()
    agent.prompt()
    call, _ = (
        agent.announce("./x.sh") if hidden else agent.announce(writes=[str(repo / name) for name in names])
    )
    repo.write(dict.fromkeys(names, "x"))
    agent.finish(call)
    agent.settle()
    assert repo.committed() == sorted(names)
    repo.rollback("HEAD~")
    assert repo.tree() == before


def test_a_file_becomes_a_folder_and_back(repo, agent):
    agent.task("rm a.txt; mkdir a.txt; echo x > a.txt/x; rm -r src; echo x > src")
    assert (repo.committed(), repo.status()) == (["a.txt", "a.txt/x", "src", "src/c.txt"], [])


def test_an_unborn_branch(plain, agent):
    plain.git("init")
    plain.write({"staged": "x"})
    plain.git("add", "staged")
    agent.task("echo x > made", hidden=True)
    assert (plain.committed(), plain.status()) == (["made"], ["A  staged"])


@either_way
def test_the_first_task_makes_a_repository(plain, agent, hidden):
    plain.write({"old": "x"})
    agent.task("echo x > made", hidden=hidden)
    assert (plain.committed(), plain.status()) == (["made"], ["?? old"])


def test_no_repository_is_made_in_the_home_folder_or_above(identity, scratch_home):
    for folder in (scratch_home, scratch_home.parent):
        agent = Agent(Folder(folder))
        agent.task(f"echo x >> {scratch_home}/made")
        assert not {".git", "TODO.md", "README.md"} & {path.name for path in folder.iterdir()}
        assert "home folder" in agent.notices[0]


def test_without_tracking_only_the_store_is_written(repo, user_settings):
    user_settings()
    Agent(repo, host="claude", tracking=False).task("echo x > made")
    assert (repo.status(), repo.logged()) == (["?? made"], {"made": "created"})


def test_inherited_variables_do_not_turn_git_elsewhere(repo, agent, tmp_path, monkeypatch):
    other = Folder(tmp_path / "other")
    head = other.commit({"x": "x"})
    inherited = {"DIR": other / ".git", "WORK_TREE": other.path, "INDEX_FILE": other / ".git/index"}
    for name, value in (
        inherited | {"LITERAL_PATHSPECS": 1, "OBJECT_DIRECTORY": other / ".git/objects"}
    ).items():
        monkeypatch.setenv(f"GIT_{name}", str(value))
    agent.task("echo x > made", hidden=True)
    assert repo.committed() == ["made"]
    repo.rollback("HEAD~")
    assert (repo.status(), other.head(), other.status()) == ([" D made"], head, [])


def hook(repo, name, text):
    repo.write({f".git/hooks/{name}": f"#!/bin/sh\n{text}\n"})
    (repo / f".git/hooks/{name}").chmod(0o755)


def merging(repo):
    repo.git("switch", "-c", "side")
    repo.commit({"side": "x"})
    repo.git("switch", "main")
    repo.git("merge", "--no-commit", "--no-ff", "side")


OBSTACLES = {
    "lint says no": lambda repo, _: hook(repo, "pre-commit", "echo lint says no >&2; exit 1"),
    "a commit hook refused": lambda repo, _: hook(repo, "commit-msg", "exit 1"),
    "index is locked": lambda repo, _: repo.write({".git/index.lock": ""}),
    "no identity": lambda _, identity: identity.write_text(""),
    "a merge is under way": lambda repo, _: merging(repo),
    "failed to write commit": lambda repo, _: repo.write(
        {".git/config": "[commit]\ngpgSign\n[gpg]\nprogram=false\n"}
    ),
    "more than 1 seconds": lambda repo, _: hook(repo, "pre-commit", "sleep 100"),
}


@pytest.mark.parametrize("reason", OBSTACLES)
def test_a_commit_that_cannot_be_made_leaves_a_checkpoint_and_the_index(
    repo, agent, identity, monkeypatch, reason
):
    monkeypatch.setattr(partial_commit, "COMMIT_SECONDS", 0 if "seconds" in reason else 90)
    OBSTACLES[reason](repo, identity)
    status, tree = repo.status(), repo.tree()
    agent.task("echo x > made; echo x > a.txt")
    assert reason in agent.notices[0]
    assert (repo.subjects(), repo.status()) == (["first"], sorted([*status, " M a.txt", "?? made"]))
    assert (repo / ".git/index.lock").exists() == ("locked" in reason)
    repo.undo()
    assert repo.tree() == tree


def test_what_a_hook_formats_is_part_of_the_task(repo, agent):
    hook(repo, "pre-commit", "echo formatted > a.txt; git add a.txt")
    agent.task("echo x > a.txt")
    assert repo.git("show", "HEAD:a.txt") == "formatted"
    assert plan_undo(repo.project).warnings == []


def test_a_staged_version_that_gives_way_is_named(repo, agent):
    repo.write({"a.txt": "staged\n"})
    repo.git("add", "a.txt")
    repo.write({"a.txt": "unstaged\n"})
    agent.task("echo x >> a.txt")
    assert repo.git(*agent.notices[0].split("`")[1].split()[1:]) == "staged"


def test_a_prompt_stays_text(repo, agent):
    agent.task("touch made", prompt="--amend $(id) \x1b[2J\0\r\nNested: src@1234567")
    assert repo.git("log", "-1", "--format=%B") == "--amend $(id) \ufffd[2J\ufffd\n Nested: src@1234567"


def test_looking_at_an_open_task_changes_nothing(repo, agent):
    call, _ = agent.announce("rm -r src; make")
    agent.execute("rm -r src; echo x > a.txt")
    for _ in range(2):
        list_open_tasks(repo.project)
    agent.finish(call)
    agent.settle()
    assert (repo.committed(), len(repo.entries())) == (["a.txt", "src/c.txt"], 1)


@pytest.mark.parametrize("how", ["background", "ampersand", "lingering"])
def test_what_a_command_does_after_the_stop_is_still_its_tasks(repo, agent, how):
    repo.write({".env": "secret"})
    agent.prompt("slow")
    command = "(sleep 9; rm .env; echo x >> a.txt)" + " &" * (how == "ampersand")
    call = ToolCall("tool", str(repo.path), id="1", command=command, background=how == "background")
    agent.send(events.BEFORE_TOOL, call=call)
    if how != "lingering":
        agent.finish(call)
    agent.settle()
    agent.execute("rm .env; echo x >> a.txt")
    if how == "lingering":
        agent.finish(call)
    agent.execute("echo mine > b.txt")
    agent.prompt("next")
    assert (repo.subjects()[0], repo.committed(), repo.entries()[0].state) == ("slow", ["a.txt"], "settled")
    repo.undo()
    assert (repo / ".env").read_text() == "secret"


def test_a_call_that_the_user_declined_at_the_hosts_prompt_takes_nothing(repo, agent):
    agent.announce("make test")
    repo.write({"a.txt": "by hand"})
    agent.write("made", "x")
    agent.settle()
    assert (repo.committed(), repo.authors()) == (["made"], {"a.txt": "unknown", "made": "agent"})


def test_nor_does_it_take_another_agents_work(repo, agent):
    agent.announce("rm -r src")
    Agent(repo, "two").task("echo x > src/c.txt", prompt="theirs", hidden=True)
    agent.prompt()
    assert (repo.subjects(), repo.authors()) == (["theirs", "first"], {"src/c.txt": "unknown"})


@pytest.mark.parametrize("command", ["mv .env settings", "cp .env .env.bak"])
def test_an_ignored_file_is_not_committed_under_another_name(repo, agent, command):
    repo.write({".env": "secret"})
    agent.task(f"{command}; cp a.txt a.txt.bak")
    assert (repo.committed(), "which git ignores" in agent.notices[0]) == (["a.txt.bak"], True)


@either_way
def test_parks_and_roadmaps_are_not_the_agents_work(plain, agent, hidden):
    plain.write({".pi/roadmap/roadmap.json": "1"})
    for name in ("without-a-repository", "with-one"):
        call, _ = agent.announce("./script.sh" if hidden else f"touch {name} .pi/park/{name}.md")
        plain.write({name: "", f".pi/park/{name}.md": "x", ".pi/roadmap/roadmap.json": name})
        agent.finish(call)
        agent.settle()
        assert plain.committed() == [name]
    agent.task("rm -r .pi")
    plain.undo()
    assert (plain / ".pi/park/with-one.md").exists()


def test_a_quoted_ampersand_leaves_a_later_hand_edit_to_the_user(repo, agent):
    repo.write({"a.txt": "a\n", "b.txt": "b\n"})
    repo.git("commit", "-qam", "plain", "--allow-empty")
    agent.prompt("edit")
    agent.shell("sed -i 's/b/& x/' a.txt b.txt")
    repo.write({"a.txt": "by hand\n"})
    agent.settle()
    assert (repo.committed(), repo.status()) == (["b.txt"], [" M a.txt"])
