"""/rollback over real checkpoints."""

import subprocess

import pytest

from tests.tracker.hosts.pi.fake_pi import FakePi


@pytest.fixture
def notes(tmp_path, scratch_home, user_settings):
    user_settings(todo=False, readme=False)
    (scratch_home / ".gitconfig").write_text("[user]\nname = Some One\nemail = one@example.com\n")
    (tmp_path / "notes").write_text("start")
    for arguments in (["init"], ["add", "notes"], ["commit", "-m", "Begin"]):
        subprocess.run(["git", *arguments], cwd=tmp_path, check=True, capture_output=True)
    return tmp_path / "notes"


@pytest.fixture
def pi(notes):
    pi = FakePi(notes.parent)
    for word in ("first", "second"):
        pi.task(word, notes, word)
    return pi


def pick(word):
    return lambda _, dialog: next(option for option in dialog["options"] if word in option)


def test_back_to_the_start_and_forward_onto_the_abandoned_branch(pi, notes):
    pi.command("/rollback", pick("Begin"), True)
    assert (notes.read_text(), pi.prompts_in_context()) == ("start", [])
    pi.command("/rollback HEAD~1", True)
    assert (notes.read_text(), pi.prompts_in_context()) == ("first", ["first"])
    assert pi.markers == [
        '[rollback] Went to just before the turn "first"',
        '[rollback] Went to the end of the turn "first"',
    ]


def test_another_sessions_tasks_move_only_the_files(pi, notes):
    other = FakePi(notes.parent, session="two")
    other.message("user", "chat")
    assert "The conversation stays" in other.command("/rollback HEAD~1", True)
    assert (notes.read_text(), other.markers) == ("first", [])

    other.task("third", notes, "third")
    other.command("/rollback", pick("second"), True)
    assert (notes.read_text(), other.prompts_in_context()) == ("second", ["chat"])


def test_without_task_commits_an_entry_of_the_log_is_picked(notes, user_settings):
    user_settings(autoCommit=False, todo=False, readme=False)
    pi = FakePi(notes.parent)
    for word in ("first", "second"):
        pi.task(word, notes, word)
    pi.command("/rollback", pick("first"), True)
    assert (notes.read_text(), pi.prompts_in_context()) == ("first", ["first"])


def test_each_refusal_leaves_files_and_conversation_alone(pi, notes):
    def agree_once_busy(*_):
        pi.busy = True
        return True

    assert pi.command("/rollback", None) == "Rollback cancelled."
    assert pi.command("/rollback", "not an option") == "Rollback cancelled."
    assert pi.command("/rollback HEAD~1", False) == "Rollback cancelled."
    assert "nowhere" in pi.command("/rollback nowhere")
    assert "takes one" in pi.command("/rollback HEAD~1 --yes")
    assert "conversation went on" in pi.command("/rollback HEAD~1", agree_once_busy)
    assert "is working" in pi.command("/rollback HEAD~1")
    pi.context["hasUI"] = False
    assert "`ringfence rollback`" in pi.command("/rollback HEAD~1")
    assert (notes.read_text(), pi.markers) == ("second", [])


def test_an_edit_during_the_question_was_not_agreed_to(pi, notes):
    def agree_after_editing(*_):
        notes.write_text("by hand")
        return True

    assert "files changed during the question" in pi.command("/rollback HEAD~1", agree_after_editing)
    assert notes.read_text() == "by hand"


def test_a_rewind_that_fails_is_told_apart_from_the_files(pi, notes):
    pi.do_navigate = lambda **_: False
    notice = pi.command("/rollback HEAD~1", True)
    assert ("Rolled back." in notice, "was not rewound" in notice, notes.read_text()) == (True, True, "first")


def test_the_picker_leads_on_to_older_checkpoints(pi, notes, monkeypatch):
    monkeypatch.setattr("tracker.hosts.pi.commands.rollback._PAGE", 2)
    pi.command("/rollback", pick("Older"), pick("Begin"), True)
    assert [len(dialog["options"]) for dialog in pi.dialogs[:2]] == [3, 1]
    assert notes.read_text() == "start"


def test_an_undo_needs_a_yes_from_the_user_of_an_idle_agent(pi, notes):
    def agree_once_busy(*_):
        pi.busy = True
        return True

    assert pi.command("/ringfence-undo", False) == "Undo cancelled."
    assert "conversation went on" in pi.command("/ringfence-undo", agree_once_busy)
    assert "is working" in pi.command("/ringfence-undo")
    assert "+second" in pi.command("/ringfence-diff")
    pi.busy, pi.context["hasUI"] = False, False
    assert "`ringfence undo`" in pi.command("/ringfence-undo")
    assert notes.read_text() == "second"
    pi.context["hasUI"] = True
    assert pi.command("/ringfence-undo 2.1 notes", True).endswith("/ringfence-undo 3")
    assert (notes.read_text(), pi.prompts_in_context()) == ("first", ["first", "second"])


def test_restate_leaves_no_news_for_its_own_session_only(pi, notes):
    def news(session):
        return (session.request("before_agent_start", text="next") or {}).get("context", "")

    other = FakePi(notes.parent, session="two")
    assert news(other) == ""
    pi.command("/restate", True, "Undo the changes")
    assert notes.read_text() == "first"
    assert news(pi) == "" and "notes" in news(other)
