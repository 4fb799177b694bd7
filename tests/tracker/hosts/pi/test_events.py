"""The neutral events that pi's events become."""

import pytest

from tests.tracker.hosts.pi.fake_pi import FakePi
from tracker import features
from tracker.base import tools
from tracker.base.events import AFTER_TOOL, BEFORE_TOOL, PROMPT, SESSION_START, SETTLED, TOOL_REFUSED, Answer
from tracker.hosts.pi import adapter
from tracker.hosts.pi.channel import RequestCancelled

OUTSIDE = {"toolName": "bash", "toolCallId": "c", "input": {"command": "touch /srv/f"}}


@pytest.fixture
def pi(tmp_path, user_settings):
    user_settings(features=["restate"])
    return FakePi(tmp_path)


@pytest.fixture
def events(monkeypatch):
    """Every event that is handled. Each is also answered with a notice that names its kind."""
    seen, handle = [], adapter.handle

    def watched(session, event):
        seen.append(event)
        answer = handle(session, event)
        answer.notices.append(event.kind)
        return answer

    monkeypatch.setattr(adapter, "handle", watched)
    return seen


def outline(events):
    return [(event.kind, event.prompt, event.joins, event.mark) for event in events]


def test_a_run_is_one_task_with_a_mark_at_each_end(pi, events):
    pi.leaf = "before"
    pi.request("input", text="first")
    pi.busy = True
    pi.request("before_agent_start", text="first, expanded")
    pi.leaf = "middle"
    pi.request("input", text="steer", streamingBehavior="steer")
    pi.request("input", text="turned away by pi")
    pi.busy, pi.leaf = False, "after"
    pi.request("agent_settled", aborted=False, stopReason="stop")
    assert outline(events) == [
        (PROMPT, "first", False, "before"),
        (PROMPT, "steer", True, "middle"),
        (SETTLED, "", False, "after"),
    ]
    assert not events[-1].aborted


def test_a_run_that_no_input_announced_still_starts_a_task(pi, events):
    pi.request("input", text="taken by another extension")
    pi.busy, pi.leaf = True, "here"
    pi.request("before_agent_start")
    pi.request("before_agent_start", text="too late to join")
    assert outline(events[1:]) == [(PROMPT, "", False, "here"), (PROMPT, "too late to join", False, "here")]


@pytest.mark.parametrize("fields", [{"aborted": True}, {"aborted": False, "stopReason": "error"}])
def test_an_abort_or_a_provider_error_has_not_settled(pi, events, fields):
    pi.request("agent_settled", **fields)
    assert [event.aborted for event in events] == [True]


def test_an_unplaced_edit_is_opaque_and_the_tools_of_others_are_judged_by_their_names(
    pi, events, monkeypatch
):
    monkeypatch.setattr(features, "tools_of", lambda _: [tools.Tool("ours", "", {}, lambda _: "")])
    calls = {
        name: {"path": "f"} for name in ("write", "edit", "replace", "read", "grep", "find", "ls", "ours")
    }
    calls |= {"bash": {"command": "make"}, "codemode": {"code": ""}}
    calls |= {"subagent": {}, "mcp__files__save": {"path": "f"}, "insert": {"anchor": "zzzzz"}}
    for name, arguments in calls.items():
        pi.request("tool_call", toolName=name, input=arguments)
    seen = [event.call for event in events if event.kind == BEFORE_TOOL]
    assert [call.name for call in seen if call.opaque] == ["insert"]
    assert [call.title() for call in seen if call.served] == ["subagent", "files: save f"]


@pytest.mark.parametrize(
    ("ending", "kind"), [("tool_result", AFTER_TOOL), ("tool_execution_end", TOOL_REFUSED)]
)
def test_an_allowed_call_ends_under_the_id_that_it_began_with(pi, events, ending, kind):
    pi.replies = ["Allow once"]
    nested = OUTSIDE | {"toolCallId": "c/1", "parentToolCallId": "c"}
    assert pi.request("tool_call", **nested) is None
    pi.request(ending, **nested)
    assert [(event.kind, event.call.id, event.call.parent) for event in events] == [
        (BEFORE_TOOL, "c/1", "c"),
        # After the yes it begins again.
        (TOOL_REFUSED, "c/1", "c"),
        (BEFORE_TOOL, "c/1", "c"),
        (kind, "c/1", "c"),
    ]


@pytest.mark.parametrize(
    ("fields", "outcome"), [({"exitStatus": 3, "seconds": 1.5}, (3, 1.5)), ({"isError": True}, (None, None))]
)
def test_a_command_has_a_status_and_a_duration_unless_it_was_cut_short(pi, events, fields, outcome):
    pi.request("tool_result", **OUTSIDE | fields)
    [event] = events
    assert (event.kind, event.call.exit_status, event.call.seconds) == (AFTER_TOOL, *outcome)


@pytest.mark.parametrize("way", ["declined", "no UI", "blocked", "unknown anchor"])
def test_each_way_of_stopping_a_call_is_reported_and_keeps_its_notices(pi, events, user_settings, way):
    pi.replies = ["Deny"]
    pi.context["hasUI"] = way != "no UI"
    user_settings(features=[], externalWrite="block" if way == "blocked" else "ask")
    anchored = {"toolName": "insert", "input": {"anchor": "zzzzz"}} if way == "unknown anchor" else {}
    assert pi.request("tool_call", **OUTSIDE | anchored)["block"]
    assert [(event.kind, event.call.id) for event in events] == [(BEFORE_TOOL, "c"), (TOOL_REFUSED, "c")]
    assert pi.notices == [f"Ringfence: {BEFORE_TOOL}", f"Ringfence: {TOOL_REFUSED}"]


def test_an_abort_in_the_dialog_refuses_the_call_and_its_notice_comes_later(pi, events):
    pi.replies = [lambda request, _: request.cancel()]
    with pytest.raises(RequestCancelled):
        pi.request("tool_call", **OUTSIDE)
    pi.request("agent_settled", aborted=True)
    assert pi.notices[1:] == [f"Ringfence: {TOOL_REFUSED}\nRingfence: {SETTLED}"]


def test_context_waits_for_the_next_run_and_is_given_once(pi, monkeypatch):
    def with_context(_, event):
        answer = Answer()
        answer.context = {SESSION_START: "at the start", PROMPT: event.prompt}.get(event.kind, "")
        return answer

    monkeypatch.setattr(adapter, "handle", with_context)
    pi.request("session_start")
    assert pi.request("input", text="with the prompt") is None
    assert pi.request("before_agent_start", text="") == {"context": "at the start\n\nwith the prompt"}
    assert pi.request("before_agent_start") is None


def test_the_notices_of_every_event_reach_the_user(pi, events):
    for method in (
        "session_start",
        "input",
        "tool_call",
        "tool_result",
        "tool_execution_end",
        "agent_settled",
    ):
        pi.request(method, toolName="ls", input={})
    assert pi.notices == [f"Ringfence: {event.kind}" for event in events]
    assert len(events) == 6
