"""An undo takes a database back only as far as its changes are known to be the agent's."""

import pytest

from tests.tracker.checkpoints import test_database_capture as capture
from tests.tracker.checkpoints import test_database_undos as undos
from tests.tracker.checkpoints.test_database_capture import INSERT, TRUNCATE, URL, doubts, write
from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.base import events
from tracker.checkpoints.capture import timeline
from tracker.checkpoints.capture.database_calls import CallDatabases

agent, server, ringfence = capture.agent, capture.server, undos.ringfence
STAYS = "the database shop at localhost:5544: a change of unknown author stays"


@pytest.mark.parametrize("command", ["undo", "back"])
def test_a_question_with_no_answer_owns_nothing(repo, agent, server, ringfence, command):
    agent.shell("touch README")
    agent.announce(TRUNCATE)
    agent.settle()
    server.content = "the user's"
    assert "Database" not in ringfence("log")[1] + ringfence("show")[1] + ringfence("diff 0..1")[1]
    assert "database" not in ringfence(f"{command} --yes --all")[1]
    assert server.content == "the user's"
    assert not (repo.path / "README").exists()


def test_the_version_from_before_such_a_question_can_be_reached(agent, server, ringfence):
    agent.announce(TRUNCATE)
    server.content = "emptied"
    agent.settle()
    ringfence("undo 1.1 --yes")
    assert server.content == "emptied"
    ringfence("undo 1.1 --yes --all")
    assert server.content == "first"


def test_such_a_question_is_no_rival(repo, agent, server):
    Agent(repo, "two", tracking=False).announce(TRUNCATE)
    write(agent, server, "second")
    agent.settle()
    assert not doubts(repo.entries()[0])


@pytest.mark.parametrize("command", ["undo", "back"])
@pytest.mark.parametrize("begin", [Agent.announce, Agent.start])
def test_what_changes_during_a_call_with_no_end_needs_all(agent, server, ringfence, begin, command):
    agent.shell("touch README")
    begin(agent, INSERT)
    agent.settle()
    server.content = "the user's"
    assert "was changed  (author unknown)" in ringfence("show")[1]
    assert f"Not undone:\n  {STAYS}" in ringfence(f"{command} --yes")[1]
    ringfence("back --yes")
    assert server.content == "the user's"
    ringfence("undo 1 --yes --all")
    assert server.content == "first"


def test_the_agents_later_work_goes_back_by_itself(agent, server, ringfence):
    agent.start(INSERT)
    server.content = "the user's"
    write(agent, server, "third")
    agent.settle()
    assert STAYS in ringfence("undo --yes")[1]
    assert server.content == "the user's"


@pytest.mark.parametrize(("command", "left"), [(INSERT, "first"), ("./script.sh", "second")])
def test_a_background_call_that_has_ended_owns_what_it_was_seen_to_write(
    agent, server, ringfence, user_settings, command, left
):
    user_settings(databases=[URL])
    call = agent.start(command)
    server.content = "second"
    agent.hear_of(call, events.ENDED)
    agent.settle()
    ringfence("undo --yes")
    assert server.content == left


@pytest.mark.parametrize(("in_time", "changes"), [("first", []), ("second", [("first", "second")])])
def test_a_call_that_is_given_up_collects_no_more(
    repo, agent, server, ringfence, monkeypatch, in_time, changes
):
    agent.start(INSERT)
    server.content = in_time
    agent.settle()
    monkeypatch.setattr(timeline, "LASTING_NS", -(10**10))
    server.content = "the user's"
    ringfence("log")
    assert capture.told(repo.entries()[0]) == changes
    ringfence("undo 1.1 --yes --all")
    assert server.content == "first"


@pytest.fixture
def elsewhere(tmp_path):
    """An agent of another session, in another project."""
    return Agent(Folder(tmp_path.resolve() / "elsewhere"), "two", tracking=False)


@pytest.mark.parametrize("is_same_project", [True, False])
@pytest.mark.parametrize("can_save_after", [True, False])
def test_what_changes_while_two_sessions_overlap_needs_all(
    repo, agent, elsewhere, server, ringfence, is_same_project, can_save_after
):
    other = Agent(repo, "two", tracking=False) if is_same_project else elsewhere
    call, _ = agent.announce(INSERT)
    others_call, _ = other.announce(INSERT)
    server.content = "of both"
    server.refusal = "" if can_save_after else "it is busy"
    for each, its_call in ((other, others_call), (agent, call)):
        each.finish(its_call)
        each.settle()
    server.refusal = ""
    assert [change.author for change in other.folder.entries()[0].databases] == ["unknown"]
    assert f"Not undone:\n  {STAYS}" in ringfence("undo 1 --yes")[1]
    ringfence("back --yes")
    assert server.content == "of both"
    assert "Another session wrote" in ringfence("undo 1 --yes --all")[1]
    assert server.content == "first"


def test_what_follows_an_overlap_goes_back_by_itself(agent, elsewhere, server, ringfence):
    call, _ = agent.announce(INSERT)
    write(elsewhere, server, "the other's")
    server.content = "third"
    agent.finish(call)
    agent.settle()
    said = ringfence("undo --yes")[1]
    assert STAYS in said and "Another session" not in said
    assert server.content == "the other's"


def test_a_call_that_ends_just_after_anothers_dump_is_its_rival(
    agent, elsewhere, server, ringfence, monkeypatch
):
    others_call, _ = elsewhere.announce(INSERT)
    save = CallDatabases.save

    def save_and_let_the_other_end(databases, project):
        save(databases, project)
        server.content = "the other's"
        elsewhere.finish(others_call)

    monkeypatch.setattr(CallDatabases, "save", save_and_let_the_other_end)
    write(agent, server, "of both")
    agent.settle()
    assert STAYS in ringfence("undo --yes")[1]
    assert server.content == "of both"


def test_the_log_and_the_plan_tell_the_agents_part_from_the_overlap(agent, elsewhere, server, ringfence):
    call, _ = agent.announce(INSERT)
    write(elsewhere, server, "the other's")
    server.content = "third"
    agent.finish(call)
    agent.settle()
    logged = ringfence("log")[1]
    assert logged.index("(author unknown)") < logged.index("(after that, by the agent)")
    assert "only the agent's writes after it go back" in ringfence("undo 1 --yes")[1]
    assert "go back" not in ringfence("undo 1 --yes")[1]
    ringfence("undo 1 --yes --all")
    assert server.content == "first"


def test_a_question_that_had_a_yes_is_a_rival_after_all(agent, elsewhere, server, ringfence):
    others_call, _ = elsewhere.announce(TRUNCATE)
    write(agent, server, "of both")
    elsewhere.finish(others_call)
    agent.settle()
    assert STAYS in ringfence("undo --yes")[1]
    assert server.content == "of both"
