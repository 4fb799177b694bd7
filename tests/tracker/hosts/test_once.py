"""A one-time grant is shared only by the deliveries of one and the same call."""

import time

import pytest

from tests.tracker.hosts.test_hook import BEFORE_TOOL, SHELL_TOOL, ProcessHost
from tracker.base.events import BEFORE_TOOL as BEFORE
from tracker.base.events import Event, Session, ToolCall
from tracker.base.storage import key_of
from tracker.dispatch import handle
from tracker.gate import grants


def grant_once(host):
    grants.add("/srv/f", once=True, session=key_of(host, "one"), folder="/")


def allowed_by_waiting_hooks(host, *calls):
    """All the hooks are started at once, and each hears its event only after the one before has answered."""
    grant_once(host.name)
    hooks = [host.start() for _ in calls]
    time.sleep(0.05)
    tool = {"tool_name": SHELL_TOOL[host.name], "tool_input": {"command": "touch /srv/f"}}
    answers = []
    for hook, keys in zip(hooks, calls, strict=True):
        answers.append(hook.communicate(host.payload(BEFORE_TOOL[host.name], **tool, **keys))[0])
        time.sleep(0.3)
    return [not answer for answer in answers]


@pytest.mark.parametrize("call_id", ["", "call_0"])
def test_a_process_that_lives_on_spends_it_once(tmp_path, call_id):
    grant_once("pi")
    calls = [ToolCall("bash", str(tmp_path), id=call_id, command="touch /srv/f") for _ in range(2)]
    verdicts = [
        handle(Session("pi", "one", str(tmp_path)), Event(BEFORE, call=call)).verdict for call in calls
    ]
    assert verdicts == ["allow", "ask"]


@pytest.mark.parametrize(("name", "key"), [("codex", "tool_use_id"), ("gemini", "timestamp")])
def test_a_slow_duplicate_shares_it_and_a_call_beside_it_does_not(tmp_path, name, key):
    calls = {key: "1"}, {key: "1"}, {key: "2"}
    assert allowed_by_waiting_hooks(ProcessHost(name, tmp_path), *calls) == [True, True, False]


def test_a_repeat_with_no_id_does_not_share_it(tmp_path):
    grant_once("gemini")
    assert [ProcessHost("gemini", tmp_path).shell("touch /srv/f") is None for _ in range(2)] == [True, False]
