"""/park, `save_park` and /get-parks, against the real store."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.tracker.hosts.pi.fake_pi import FakePi
from tracker.checkpoints.store import log
from tracker.checkpoints.store.project import Project
from tracker.parks.store import Shelf

HANDOFF = {"background": "Why.", "task": "What.", "progress": ["begun"], "leftToDo": ["the rest"]}
RESUME, OBSOLETE = "Resume this park", "Mark obsolete"


@pytest.fixture
def pi(tmp_path, user_settings):
    user_settings(autoCommit=False, todo=False, readme=False)
    return FakePi(tmp_path)


@pytest.fixture
def shelf(tmp_path):
    return Shelf(str(tmp_path))


def save(pi, title="Move the data"):
    result = pi.request("run_tool", toolName="save_park", input=HANDOFF | {"title": title})
    return "Error: " * result["isError"] + result["content"][0]["text"]


def parked(pi, title="Move the data"):
    pi.command("/park")
    assert not save(pi, title).startswith("Error")
    assert pi.settle() == ""


def first(_, dialog):
    return dialog["options"][0]


def titles(shelf):
    return [park.title for park in shelf.active()[0]]


def write(pi, path):
    call = {"toolName": "write", "toolCallId": "c", "input": {"path": str(path)}}
    pi.request("tool_call", **call)
    path.write_text("new")
    pi.request("tool_result", **call)


def test_a_session_that_never_parks_is_offered_no_tool_and_imports_none_of_it(tmp_path):
    code = f"""
import sys
from tests.tracker.hosts.pi.fake_pi import FakePi
pi = FakePi({str(tmp_path)!r})
declared = pi.request("session_start")
pi.request("tool_call", toolName="subagent", input={{}})
print(declared["tools"], [command["name"] for command in declared["commands"]][-2:])
print([name for name in sys.modules if name.startswith(("yaml", "tracker.parks"))])
"""
    repository = __file__.rpartition("tests")[0]
    output = subprocess.check_output([sys.executable, "-c", code], cwd=repository, text=True)
    assert output.splitlines() == ["[] ['park', 'get-parks']", "[]"]


def test_a_request_allows_one_save_and_a_rejected_one_does_not_count(pi, shelf):
    assert save(pi).startswith("Error: No request to park is pending")
    pi.command("/park finish the step")
    assert "finish the step" in pi.prompts[0]
    assert "already pending" in pi.command("/park")
    assert save(pi, " ").startswith("Error")
    pi.lose_child()
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda _: save(pi), range(8)))
    assert sum(not result.startswith("Error") for result in results) == 1
    assert (titles(shelf), pi.lent, len(pi.prompts), pi.settle()) == (["Move the data"], None, 1, "")


def test_a_request_that_ends_unsaved_is_reported_and_may_be_repeated(pi, shelf):
    pi.busy = True
    assert "once its current tool calls have finished" in pi.command("/park")
    assert "Run /park again" in pi.settle(aborted=True)
    assert save(pi).startswith("Error")
    parked(pi)
    assert titles(shelf) == ["Move the data"]


def test_a_save_that_an_abort_overtakes_is_not_reported_as_lost(pi, shelf, monkeypatch):
    pi.command("/park")
    call_back = pi.call_back

    def abort_at_the_end(request, method, params):
        return request.cancel() if method == "endLoan" else call_back(request, method, params)

    monkeypatch.setattr(pi, "call_back", abort_at_the_end)
    save(pi)
    assert "the park was saved" in pi.settle(aborted=True)
    assert titles(shelf) == ["Move the data"]


def test_without_the_tool_nothing_is_asked_of_the_agent(pi):
    pi.excluded_tools = ["save_park"]
    assert "--tools" in pi.command("/park")
    assert pi.prompts == []


def test_tasks_are_named_after_the_users_prompt_and_the_parks_title(pi, tmp_path):
    pi.request("input", text="Migrate the tables")
    pi.busy = True
    write(pi, tmp_path / "before")
    parked(pi)
    pi.command("/get-parks", first, RESUME)
    assert "the rest" in pi.prompts[-1]
    write(pi, tmp_path / "after")
    pi.settle()
    names = [entry.prompt for entry in log.entries(Project.for_root(str(tmp_path)))]
    assert names == ["Move the data", "Migrate the tables"]


def test_the_list_names_damaged_files_and_obsolete_needs_a_yes(pi, shelf, tmp_path):
    assert "no active parks" in pi.command("/get-parks")
    parked(pi, "Red \x1b[31m")
    (tmp_path / ".pi/park/broken.md").write_text("---\n[\n")
    assert "broken.md" in pi.command("/get-parks", None)
    pi.command("/get-parks", first, None)
    pi.command("/get-parks", first, OBSOLETE, False)
    assert len(titles(shelf)) == 1
    notices = pi.command("/get-parks", first, OBSOLETE, True)
    picking, choosing, confirming = pi.dialogs
    assert "\x1b" not in "".join([notices, *picking["options"], choosing["title"], confirming["message"]])
    assert (titles(shelf), len(list(tmp_path.glob(".pi/park/*.md")))) == ([], 2)


def test_resuming_needs_an_idle_agent_and_a_park_that_is_still_active(pi, shelf):
    def obsolete_meanwhile(*_):
        shelf.mark_obsolete(shelf.active()[0][0])
        return RESUME

    parked(pi)
    pi.busy = True
    assert "The agent is working" in pi.command("/get-parks", first, RESUME)
    pi.busy, pi.context["hasUI"] = False, False
    assert "Move the data" in pi.command("/get-parks")
    pi.context["hasUI"] = True
    assert "no longer active" in pi.command("/get-parks", first, obsolete_meanwhile)
    assert len(pi.prompts) == 1


def test_restate_gives_the_command_back_and_leaves_earlier_turns_and_context(pi):
    pi.message("user", "earlier")
    pi.command("/park wrong note")
    pi.append("custom_message", standing=True)
    pi.message("assistant")
    assert pi.command("/restate").endswith("Retracted 3 entries.\nThe prompt was:\n/park wrong note")
    assert (pi.prompts_in_context(), pi.lent) == (["earlier"], None)
