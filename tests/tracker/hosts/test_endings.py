"""When the hooks catch up on ends that no event has reported."""

import pytest

from tests.tracker.hosts.test_hook import Host
from tests.tracker.hosts.test_transcript_ends import FAILED, LAUNCH, result, write
from tracker import checkpoints
from tracker.hosts.endings import catch_up

REFUSAL = result(2, toolDenialBeforeRun=True)


@pytest.fixture
def transcript(tmp_path_factory):
    return tmp_path_factory.mktemp("transcripts") / "one.jsonl"


@pytest.fixture
def claude(tmp_path, transcript):
    """A session of Claude Code that has announced the call c1."""
    host = Host("claude", tmp_path.resolve())
    host.send("UserPromptSubmit", prompt="go")
    assert host.shell("npm test", tool_use_id="c1", transcript_path=str(transcript)) is None
    return host


def open_ids():
    return [call.id for call in checkpoints.open_calls()]


@pytest.mark.parametrize(
    ("event", "keys"),
    [
        ("UserPromptSubmit", {"prompt": "next"}),
        ("PreToolUse", {"tool_name": "Bash", "tool_input": {"command": "touch a"}, "tool_use_id": "c2"}),
    ],
)
def test_the_sessions_next_event_learns_of_a_refusal(claude, transcript, event, keys):
    write(transcript, REFUSAL)
    claude.send(event, session_id="two", **keys)
    assert "c1" in open_ids()
    claude.send(event, **keys)
    assert "c1" not in open_ids()


@pytest.mark.parametrize("session", ["one", "two"])
def test_any_sessions_stop_learns_of_a_refusal(claude, transcript, session):
    write(transcript, REFUSAL)
    claude.send("Stop", session_id=session)
    assert open_ids() == []


def test_a_command_that_only_reads_leaves_the_transcript_alone(claude, transcript):
    write(transcript, REFUSAL)
    claude.shell("ls", tool_use_id="c2")
    assert open_ids() == ["c1"]


def test_a_transcript_that_comes_late_is_read_next_time(claude, transcript):
    catch_up()
    assert open_ids() == ["c1"]
    write(transcript, REFUSAL)
    catch_up()
    assert open_ids() == []


def test_a_notification_ends_a_background_command_of_the_session_before(claude, transcript):
    write(transcript, LAUNCH)
    call = {"tool_name": "Bash", "tool_input": {"command": "npm test"}, "tool_use_id": "c1"}
    claude.send("PostToolUse", tool_response=LAUNCH["toolUseResult"], **call)
    claude.send("Stop")
    assert open_ids() == ["c1"]
    assert claude.send("UserPromptSubmit", session_id="two", prompt=FAILED) is None
    # The next scan closes it.
    claude.send("UserPromptSubmit", prompt="next")
    assert open_ids() == []
