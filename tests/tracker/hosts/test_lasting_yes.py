"""A yes that holds for the session, and the session that `ringfence allow` answers."""

import sys

import pytest

from tests.tracker.hosts.test_hook import HOOK, Host, decision, git, say_yes
from tracker.gate import grants

# A host that sends one event, and exits.
SHORT_LIVED = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])", *HOOK]


@pytest.fixture
def root(tmp_path):
    for name in ("project", "other", "third"):
        (tmp_path / name).mkdir()
        git(tmp_path / name, "init")
    return tmp_path.resolve() / "project"


def agrees_to(host, command, call="first"):
    fields = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": call}
    answer = decision(host.send("PreToolUse", **fields))
    host.send("PostToolUse", **fields)
    return answer


def asks(host, command, **keys):
    return decision(host.shell(command, **keys))[0] is not None


def test_a_yes_holds_for_that_file_and_for_routine_git_there(root, user_settings):
    user_settings(undoable="allow")
    claude = Host("claude", root)
    question = agrees_to(claude, "echo x >> ../notes; mkdir ../made; git -C ../other add .")[1]
    assert "A yes holds for the rest of this session" in question
    (root.parent / "made").mkdir()
    assert not asks(claude, "echo y > ../notes; cd ../other; git commit -m x")
    others = "touch ../notes2", "rm -r ../made", "git -C ../other reset --hard", "git -C ../third add ."
    assert all(asks(claude, command) for command in (*others, "touch ../other/f"))
    assert asks(claude, "echo y > ../notes", session_id="two")
    assert say_yes(root, "--revoke", "../notes") == 0
    assert asks(claude, "echo y > ../notes")


def test_only_a_yes_in_the_dialog_holds_and_only_with_the_setting(root, user_settings):
    claude, codex = Host("claude", root), Host("codex", root)
    agrees_to(claude, "touch ../notes")
    user_settings(undoable="allow")
    assert asks(claude, "touch ../notes", tool_use_id="declined")
    assert agrees_to(codex, "touch ../notes")[0] == "deny"
    assert say_yes(root, "../notes", "--once") == 0
    assert agrees_to(codex, "touch ../notes")[0] is None
    assert grants.stored() == []


@pytest.mark.parametrize("option", ["--once", "--session"])
def test_after_the_refused_session_has_exited_the_yes_is_for_the_next(root, option, scratch_home):
    codex = Host("codex", root)
    refused = codex.payload("PreToolUse", tool_name="Bash", tool_input={"command": "touch /srv/f"})
    assert codex.raw(refused, SHORT_LIVED)
    assert say_yes(scratch_home, "/srv/f", option) == 0
    assert asks(Host("codex", root.parent / "other"), "touch /srv/f", session_id="elsewhere")
    assert not asks(codex, "touch /srv/f", session_id="rerun")
    assert asks(codex, "touch /srv/f", session_id="later")


def test_a_live_session_comes_before_a_newer_one_that_has_exited(root):
    claude, codex = Host("claude", root), Host("codex", root)
    assert asks(claude, "touch /srv/f")
    refused = codex.payload("PreToolUse", tool_name="Bash", tool_input={"command": "touch /srv/f"})
    assert codex.raw(refused, SHORT_LIVED)
    assert say_yes(root, "/srv/f", "--session") == 0
    assert [asks(codex, "touch /srv/f", session_id="rerun"), asks(claude, "touch /srv/f")] == [True, False]


def test_a_session_that_was_cleared_has_ended_though_its_process_lives(root):
    claude = Host("claude", root)
    assert asks(claude, "touch /srv/f")
    claude.send("SessionStart", session_id="two", source="clear")
    assert say_yes(root, "/srv/f", "--session") == 0
    assert not asks(claude, "touch /srv/f", session_id="two")
