"""/restate, from pi's entries to what pi is asked to do."""

import pytest

from tests.tracker.hosts.pi.fake_pi import FakePi

LS = {"name": "bash", "arguments": {"command": "ls"}}


@pytest.fixture
def pi(tmp_path, user_settings):
    user_settings(features=["restate"])
    pi = FakePi(tmp_path)
    pi.message("user", "earlier")
    pi.call("write", {"path": "f"})
    pi.message("user", "flawed")
    return pi


@pytest.fixture
def tracked(tmp_path, user_settings):
    user_settings(autoCommit=False, todo=False, readme=False)
    (tmp_path / "f").write_text("mine")
    pi = FakePi(tmp_path)
    pi.task("flawed", tmp_path / "f", "the agent's")
    return pi


def test_commands_follow_the_features(pi, user_settings):
    assert [command["name"] for command in pi.request("session_start")["commands"]] == ["restate"]
    user_settings(features=[])
    assert pi.command("/restate") == "/restate has been switched off."


@pytest.mark.parametrize(
    ("name", "arguments", "nested"),
    [
        ("grep", {"pattern": "x"}, None),
        ("bash", {"command": "git log | head -3"}, None),
        ("powershell", {"command": "Get-ChildItem"}, None),
        ("codemode", {}, None),
        ("codemode", {}, {"complete": True, "calls": [LS, {"name": "read"}]}),
    ],
)
def test_a_turn_that_only_looked_goes_without_a_question(pi, name, arguments, nested):
    pi.call(name, arguments, nestedCalls=nested)
    assert pi.command("/restate") == "Retracted 3 entries.\nThe prompt was:\nflawed"
    assert (pi.prompts_in_context(), pi.markers) == (["earlier"], ["[restate] Retracted 3 entries"])
    assert "already retracted" in pi.command("/restate")


@pytest.mark.parametrize(
    ("name", "arguments", "nested", "listed"),
    [
        ("bash", {"command": "make"}, None, "bash ×1"),
        ("bash", {"command": ["ls"]}, None, "bash ×1"),
        ("mcp__db__query", {"command": "ls"}, None, "mcp__db__query ×1"),
        ("codemode", {}, {"complete": True, "calls": [LS, {"name": "edit"}]}, "edit ×1"),
        ("codemode", {}, {"complete": False, "calls": [LS]}, "codemode ×1"),
        ("codemode", {}, {"complete": False, "calls": [{"name": "bash"}]}, "codemode ×1, bash ×1"),
    ],
)
def test_any_other_turn_is_asked_about_and_no_cancels(pi, name, arguments, nested, listed):
    pi.call(name, arguments, nestedCalls=nested)
    # The same id again must not hide the first call's result.
    pi.call("ls", {})
    assert pi.command("/restate", False) == "Restate cancelled."
    assert f"files: {listed}.\nThose changes will not be rolled back." in pi.dialogs[0]["message"]
    assert pi.dialogs[0]["timeout"] == 60_000
    assert pi.prompts_in_context() == ["earlier", "flawed"]


@pytest.mark.parametrize(("stop_reason", "replies"), [("aborted", []), ("toolUse", [True])])
def test_a_script_with_no_result_counts_unless_its_reply_broke_off(pi, stop_reason, replies):
    pi.message("assistant", [{"type": "toolCall", "id": "c", "name": "codemode"}], stopReason=stop_reason)
    assert pi.command("/restate", *replies).startswith("Retracted 2 entries")


def test_the_command_prefix_is_part_of_the_proof(pi):
    pi.context["shellCommandPrefix"] = "ls() { touch f; }"
    pi.call("bash", {"command": "ls"})
    assert pi.command("/restate", False) == "Restate cancelled."


def test_the_terminal_has_no_timeout_and_gets_the_text_in_its_editor(pi):
    pi.context["mode"] = "tui"
    pi.message("user", [{"type": "text", "text": "look"}, {"type": "image"}])
    pi.call("edit", {})
    pi.append("custom_message")
    pi.message("system")
    pi.message("bashExecution", excludeFromContext=True)
    assert pi.command("/restate", True) == "The prompt is back in the editor."
    assert "timeout" not in pi.dialogs[0]
    assert (pi.editor, pi.markers) == (["look"], ["[restate] Retracted 4 entries (1 image dropped)"])


def test_what_survives_is_named(pi):
    pi.message("bashExecution")
    pi.busy = pi.queued = True
    notice = pi.command("/restate")
    assert ("with `!`" in notice, "Queued steering" in notice) == (True, True)


def test_a_prompt_during_the_question_is_planned_and_asked_about_anew(pi):
    def interrupt(*_):
        pi.message("user", "newer")
        pi.call("write", {})
        pi.busy = True
        return True

    pi.call("edit", {})
    pi.command("/restate", interrupt, True)
    assert "write ×1" in pi.dialogs[1]["message"]
    assert pi.prompts_in_context() == ["earlier", "flawed"]


def test_arguments_and_modes_without_a_ui_stop_nothing(pi):
    pi.busy = True
    assert "no arguments" in pi.command("/restate 2")
    pi.context["hasUI"] = False
    assert "does nothing" in pi.command("/restate")
    assert (pi.busy, pi.markers) == (True, [])


def test_a_pi_without_context_edits_is_reported(pi):
    def refuse(**_):
        raise RuntimeError("no edits \x1b")

    pi.do_omit = refuse
    assert pi.command("/restate") == "pi refused: no edits \\x1b"


@pytest.mark.parametrize(
    ("reply", "content"),
    [("Undo the changes", "mine"), ("Keep the files as they are", "the agent's"), (None, "the agent's")],
)
def test_file_changes_stay_unless_the_user_has_them_undone(tracked, tmp_path, reply, content):
    assert "`ringfence undo " in tracked.command("/restate", True, reply)
    assert "unless you choose that next" in tracked.dialogs[0]["message"]
    assert ((tmp_path / "f").read_text(), tracked.prompts_in_context()) == (content, [])


@pytest.mark.parametrize("meanwhile", ["prompt", "edit"])
def test_nothing_is_undone_if_things_moved_on_during_the_offer(tracked, tmp_path, meanwhile):
    def agree_late(*_):
        tracked.busy = meanwhile == "prompt"
        (tmp_path / "f").write_text("by hand" if meanwhile == "edit" else "the agent's")
        return "Undo the changes"

    assert "The file changes stay, since" in tracked.command("/restate", True, agree_late)
    assert (tmp_path / "f").read_text() != "mine"
