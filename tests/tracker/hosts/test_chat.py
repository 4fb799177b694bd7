"""Diff and undo as prompts, which the hook answers."""

import re

import pytest

from tests.tracker.checkpoints.workspace import IDENTITY, Agent, Folder
from tracker.hosts import registry
from tracker.hosts.chat.prompts import file_text
from tracker.hosts.exchange import reply_to


@pytest.fixture
def repo(tmp_path, scratch_home, monkeypatch):
    (scratch_home / ".gitconfig").write_text(IDENTITY)
    repo = Folder(tmp_path.resolve() / "project")
    repo.commit({"a.txt": "a\n", "my b.txt": "b\n"})
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repo.path))
    work(repo, "echo good > a.txt", "printf 'bad\\033[2J\\n' > a.txt; rm 'my b.txt'")
    return repo


def work(repo, *commands):
    Agent(repo, host="claude", tracking=False).task(*commands, prompt="Fix\x1b it")


def send(prompt, session="one"):
    adapter = registry.adapter("claude")
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": prompt}
    return reply_to(adapter, payload, *adapter.read(payload))


def typed(prompt, session="one"):
    reply = send(prompt, session)
    assert reply.keys() == {"decision", "reason"} and reply["decision"] == "block"
    assert "\x1b" not in reply["reason"]
    return reply["reason"]


def yes_to(prompt):
    return re.search(r"type: (.*)", typed(prompt))[1]


def test_the_diff_names_the_steps_and_takes_the_command_lines_arguments(repo):
    assert "  1.1  echo good > a.txt\n" in typed("/ringfence-diff")
    assert typed("/ringfence-diff 1.2 a.txt").endswith("-good\n+bad\\x1b[2J")
    assert typed("$ringfence-diff ..1.1").endswith("-a\n+good")
    assert typed(file_text('/ringfence-diff --stat @"my b.txt"')).endswith("1 file changed, +0 -1")
    assert "no change that an agent made to $(touch x)" in typed("/ringfence-diff '$(touch x)'")


def test_a_long_diff_is_cut_and_says_where_the_rest_is(repo):
    work(repo, "seq 100000 > long.txt")
    message = typed("/ringfence-diff")
    assert len(message) < 10_000 and message.endswith("ringfence diff 2]")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--yes", "no option --yes"),
        ("--help", "It takes [N | N.M]"),
        ("it's", "no closing quotation"),
        ("9", "9"),
        ("''", "empty"),
        ("a\0", "null"),
        ("--git a.txt", "no PATH"),
        ("yes 1234", "No undo is waiting"),
        ("--dry-run --diff", "+b\nNothing was changed."),
    ],
)
def test_these_change_nothing_and_offer_nothing(repo, words, said):
    message = typed(f"/ringfence-undo {words}")
    assert said in message and "To go ahead" not in message and len(repo.entries()) == 1


def test_only_this_sessions_yes_with_the_code_undoes_and_only_once(repo):
    yes = yes_to("/ringfence-undo 1.2 a.txt")
    assert yes_to("/ringfence-undo 1.2 a.txt") == yes
    assert "type the number" in typed("/ringfence-undo yes")
    assert "type the number" in typed("/ringfence-undo yes 1")
    assert "No undo is waiting" in typed(yes, session="two")
    assert len(repo.entries()) == 1
    assert typed(yes) == typed(yes) == "Done. To take this back: /ringfence-undo 2"
    assert ((repo / "a.txt").read_text(), len(repo.entries())) == ("good\n", 2)
    assert not (repo / "my b.txt").exists()
    typed("/ringfence-diff")
    assert "a.txt" in send("go on")["hookSpecificOutput"]["additionalContext"]
    assert send("and on") == {}


def test_the_yes_is_for_the_plan_that_was_shown(repo):
    repo.write({"a.txt": "by hand\n"})
    yes = re.search(r"answer (.*)", typed("/ringfence-undo"))[1]
    repo.write({"a.txt": "by hand, again\n"})
    assert "files have changed" in typed(yes)
    yes = re.search(r"answer (.*)", typed("/ringfence-undo"))[1]
    work(repo, "touch later.txt")
    typed(yes)
    assert (repo / "a.txt").read_text() == "a\n" and (repo / "later.txt").exists()


def test_a_merge_keeps_later_work(repo):
    repo.commit({"n.txt": "1\n2\n3\n4\n5\n"})
    work(repo, "sed -i s/1/one/ n.txt")
    repo.write({"n.txt": "one\n2\n3\n4\nfive\n"})
    typed(yes_to("/ringfence-undo"))
    assert (repo / "n.txt").read_text() == "1\n2\n3\n4\nfive\n"


@pytest.mark.parametrize("prompt", ["what does /ringfence-undo do?", "/ringfence-undone", " ringfence-diff"])
def test_other_prompts_go_to_the_model(repo, prompt):
    assert send(prompt) == {}


def test_with_checkpoints_off_it_says_so(repo, user_settings):
    user_settings(features=["parks"])
    assert "switched off" in typed("/ringfence-undo")


def test_with_no_number_it_means_this_sessions_task(repo):
    Agent(repo, "two", host="claude", tracking=False).task("touch theirs")
    assert typed("/ringfence-undo").startswith("Undo task 1")
    assert typed("/ringfence-diff").startswith("Task 1:")
    assert typed("/ringfence-undo 2").startswith("Task 2 is not this session's.")
    assert typed("/ringfence-diff", session="new").startswith("Task 2, of another session:")


@pytest.mark.parametrize(("word", "stays"), [("yes", True), ("also", False)])
def test_what_is_only_likely_the_agents_has_a_code_of_its_own(repo, word, stays):
    agent = Agent(repo, host="claude", tracking=False)
    agent.shell("touch sure")
    agent.shell("touch likely", hidden=True)
    agent.settle()
    codes = dict(re.findall(r"(yes|also) ([0-9]+)", typed("/ringfence-undo")))
    assert "Nothing was undone" in typed(f"/ringfence-undo also {codes['yes']}")
    result = typed(f"/ringfence-undo {word} {codes[word]}")
    assert ((repo / "sure").exists(), (repo / "likely").exists(), "Not undone" in result) == (
        False,
        stays,
        stays,
    )
