"""Under a host with hooks, a change belongs to the task and the step that made it."""

import os

import pytest

from tests.tracker.recorder.yard import Host, until

pytestmark = pytest.mark.slow
REMOVAL = "./remove $(cat where)/thesis.txt"


@pytest.fixture
def host(yard):
    host = Host(yard)
    host.prompt()
    return host


def steps_of(yard, entry):
    return [(step.command, yard.changed(step.changes)) for step in entry.steps]


def test_each_task_and_step_has_its_own(yard, host):
    before = yard.whole.tree()
    host.call(REMOVAL)
    host.call("echo b > a.txt")
    host.hook("Stop")
    host.prompt("Second")
    host.call(copy := "./copy a.txt $(cat where)/thesis.txt")
    assert host.end() == ""
    first, second = yard.entries()
    assert (first.host, first.prompt, second.prompt) == ("claude", "Tidy up", "Second")
    assert steps_of(yard, first) == [(REMOVAL, ["thesis.txt"]), ("echo b > a.txt", ["a.txt"])]
    assert steps_of(yard, second) == [(copy, ["thesis.txt"])]
    for _ in range(2):
        yard.ringfence("back", "--yes")
    assert yard.whole.tree() == before


def test_what_the_user_edits_during_a_call_is_not_the_agents(yard, host):
    yard.project.write({"both.txt": "old\n"})
    call, _ = host.announce(command := "./copy where both.txt")
    yard.project.write({"a.txt": "by hand\n", "new.txt": "by hand\n", "both.txt": "by hand\n"})
    host.shell(command)
    host.finish(call)
    host.end()
    assert yard.changed() == ["both.txt"]
    yard.undo()
    assert {(yard.project / name).read_text() for name in ("a.txt", "new.txt", "both.txt")} == {"by hand\n"}


def test_what_a_daemon_does_in_the_project_is_still_the_calls(yard, host):
    call, _ = host.announce("docker compose run tests")
    (yard.project / "a.txt").unlink()
    host.finish(call)
    host.end()
    assert yard.changed() == ["a.txt"]


def test_calls_side_by_side_are_told_apart(yard, host):
    commands = [f"{REMOVAL}; true", "./copy where a.txt; true"]
    calls = [host.announce(command)[0] for command in commands]
    for command in commands:
        host.shell(command)
    for call in calls:
        host.finish(call)
    host.end()
    assert steps_of(yard, yard.entries()[0]) == [(commands[0], ["thesis.txt"]), (commands[1], ["a.txt"])]


def test_a_file_that_two_calls_change_in_turn_goes_back_to_the_start(yard, host):
    commands = ["./copy where $(cat where)/thesis.txt; true", "./copy a.txt $(cat where)/thesis.txt; true"]
    calls = [host.announce(command)[0] for command in commands]
    for command, call in reversed(list(zip(commands, calls, strict=True))):
        host.shell(command)
        host.finish(call)
    host.end()
    yard.undo()
    assert yard.thesis.read_text() == "Chapter one\n"


def test_a_tool_with_no_hook_gets_a_step_of_the_task(yard, host):
    host.start(["rm", str(yard.thesis)])
    host.call("echo b > a.txt")
    host.end()
    [entry] = yard.entries()
    assert steps_of(yard, entry) == [(f"rm {yard.thesis}", ["thesis.txt"]), ("echo b > a.txt", ["a.txt"])]


def test_what_happens_between_tasks_has_no_entry_and_can_be_restored(yard, host):
    host.call("echo b > a.txt")
    host.hook("Stop")
    host.shell(REMOVAL)
    host.prompt("Second")
    host.call("echo c > a.txt")
    host.end()
    found = [(entry.host, yard.changed(entry.changes)) for entry in yard.entries()]
    assert found == [("claude", ["a.txt"]), ("claude", ["a.txt"])]
    yard.ringfence("restore", str(yard.thesis), "--yes")
    assert yard.thesis.read_text() == "Chapter one\n"


def test_a_file_that_a_server_keeps_open_is_saved_for_each_task(yard, host):
    os.mkfifo(gate := yard.home / "gate")
    host.shell(f"(exec 3>> {yard.thesis}; while read line; do echo $line >&3; done < {gate}) >&- 2>&- &")
    with gate.open("w", buffering=1) as lines:
        for line in ("first", "second"):
            host.prompt(line)
            call, _ = host.announce("./remove -f nothing")
            print(line, file=lines)
            until(lambda line=line: line in yard.thesis.read_text())
            host.finish(call)
            host.hook("Stop")
    host.end()
    yard.undo()
    assert yard.thesis.read_text() == "Chapter one\nfirst\n"


def test_a_command_in_the_background_is_followed_past_its_call(yard, host):
    call, _ = host.announce(REMOVAL, run_in_background=True)
    host.finish(call)
    host.shell(REMOVAL)
    (yard.project / "a.txt").write_text("by hand\n")
    host.end()
    assert steps_of(yard, yard.entries()[0]) == [(REMOVAL, ["thesis.txt"])]


def test_a_refusal_reaches_the_user_and_the_model(yard, host):
    yard.large(yard.thesis)
    answer = host.call(REMOVAL)
    told = answer["systemMessage"], answer["hookSpecificOutput"]["additionalContext"]
    assert all("ringfence allow unsaved-change" in text for text in told)
    yard.ringfence("allow", "unsaved-change")
    assert "Lost" in host.call(REMOVAL)["systemMessage"]
    assert not yard.thesis.exists()


@pytest.mark.parametrize("name", ["big", ".ringfence.json"])
def test_a_yes_to_the_guards_question_holds_for_that_call_and_place(yard, host, name):
    yard.project.write({".ringfence.json": "{}"})
    yard.large(yard.project / "big")
    yard.large(yard.thesis)
    call, decision = host.announce(command := f"rm {name}; {REMOVAL}")
    host.shell(command)
    host.finish(call)
    assert (decision, (yard.project / name).exists(), yard.thesis.exists()) == ("ask", False, True)


def test_a_task_commit_is_made_and_is_not_recorded(yard, host, user_settings):
    user_settings(autoCommit=True)
    yard.project.commit({"a.txt": "a\n"})
    host.call("./copy where a.txt")
    host.end()
    assert (yard.changed(), yard.project.subjects()[0]) == (["a.txt"], "Tidy up")


def test_a_question_with_no_yes_lets_no_other_process_through(yard, host):
    big = yard.large(yard.project / "big")
    os.mkfifo(gate := yard.home / "gate")
    (yard.project / "server").write_text(f"read name < {gate}; ./remove $name; echo > {gate}")
    host.shell("sh server >&- 2>&- &")
    assert host.announce("rm ./big")[1] == "ask"
    gate.write_text(f"{big}\n")
    gate.read_text()
    assert big.exists()


def test_a_bare_undo_is_of_the_task_and_not_of_what_a_server_wrote_after_it(yard, host):
    host.call(REMOVAL)
    host.hook("Stop")
    host.shell("echo line >> server.log")
    yard.ringfence("undo", "--yes")
    assert (yard.thesis.exists(), (yard.project / "server.log").exists()) == (True, True)


def test_the_users_commit_during_a_call_is_not_the_agents(yard, host):
    yard.project.commit({"a.txt": "a\n"})
    call, _ = host.announce(REMOVAL)
    host.shell(REMOVAL)
    yard.project.commit({"mine.txt": "by hand"})
    host.finish(call)
    host.call("git branch topic")
    host.end()
    assert [bool(step.repositories) for step in yard.entries()[0].steps] == [False, True]


def test_a_task_goes_on_after_that_of_an_agent_which_it_started(yard, host):
    for event in ("UserPromptSubmit", "Stop"):
        host.hook(event, session_id="inner", prompt="Help")
    host.start(["rm", str(yard.thesis)])
    host.end()
    assert [entry.prompt for entry in yard.entries()] == ["Tidy up"]
