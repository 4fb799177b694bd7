"""The user edits a file while the host asks whether the agent may."""

import pytest

from tracker.dispatch import handle
from tracker.hosts import registry

HOSTS = {
    "claude": ("PreToolUse", "PostToolUse", "Write", lambda text: {"originalFile": text}),
    "gemini": (
        "BeforeTool",
        "AfterTool",
        "write_file",
        lambda text: {"returnDisplay": {"originalContent": text}},
    ),
}


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize(
    ("saved", "by_hand", "reported"),
    [
        (b"old\n", b"by hand\n", "by hand\n"),
        (None, b"by hand\n", "by hand\n"),
        (b"\xef\xbb\xbfold\r\n", b"\xef\xbb\xbfby hand\r\n", "by hand\n"),
        (b"mixed\r\nends\n", b"mixed\r\nends\n", "mixed\nends\n"),
        (b"caf\xe9\n", b"caf\xe9\n", "caf\ufffd\n"),
    ],
)
def test_undo_brings_back_what_the_tool_found(repo, monkeypatch, host, saved, by_hand, reported):
    before, after, tool, response = HOSTS[host]
    monkeypatch.setenv(f"{host.upper()}_PROJECT_DIR", str(repo.path))
    payload = {"session_id": "one", "cwd": str(repo.path), "tool_name": tool, "tool_use_id": "1"}
    payload["tool_input"] = {"file_path": str(repo / "notes")}
    adapter = registry.adapter(host)
    repo.write({"notes": saved} if saved else {})
    handle(*adapter.read(payload | {"hook_event_name": before}))
    repo.write({"notes": "the agent's"})
    handle(*adapter.read(payload | {"hook_event_name": after, "tool_response": response(reported)}))
    repo.undo()
    assert (repo / "notes").read_bytes() == by_hand
