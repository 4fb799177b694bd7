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
