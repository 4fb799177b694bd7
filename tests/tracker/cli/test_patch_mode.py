"""`undo -p` and `restore -p` ask about each hunk, as `git restore -p` does."""

import io
import re
import subprocess
import sys

import pytest

from tests.systems.shell import SYSTEM_PATH
from tests.systems.windows import needs_posix
from tests.tracker.checkpoints.test_picks import numbers, task
from tests.tracker.checkpoints.workspace import IDENTITY, Agent, Folder

EDITED = numbers(at2="a", at5="b b", at20="c")


@pytest.fixture
def repo(ringfence, tmp_path, scratch_home, monkeypatch):
    monkeypatch.setenv("PATH", SYSTEM_PATH)
    (scratch_home / ".gitconfig").write_text(IDENTITY)
    repo = Folder(tmp_path.resolve() / "project")
    repo.commit({"f.txt": numbers(), "g.txt": "g\n", "g/h.txt": "h\n"})
    monkeypatch.chdir(repo.path)
    return repo


@pytest.fixture
def agent(repo):
    return Agent(repo, host="claude", tracking=False)


@pytest.fixture
def answering(ringfence, monkeypatch):
    def run(answers, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{each}\n" for each in answers)))
        return ringfence(*arguments)

    return run


def test_a_task_is_partly_undone_in_the_review_after_one_of_its_hunks(repo, agent, answering, ringfence):
    task(agent, EDITED)
    answering("yn", "undo", "-p")
    assert "claude task (partly undone)" in ringfence("review")[1]


def dialogue(out):
    """Returns the hunks and the prompts, without the letters that each offers."""
    out = re.sub(r" \[y,n.*?\]\? ?", "\n", out)
    return re.findall(r"^(?:@@ .*? @@|\(\d.*|[-+ ]\w+$|Split.*)", out, re.MULTILINE)


@pytest.mark.parametrize("answers", ["ynyn", "snydy", "ayq", "ny", ["", "x", "Yes", "d", "y", "y", "y", "y"]])
def test_it_asks_and_does_what_git_does(repo, agent, answering, answers):
    agent.prompt()
    agent.write("f.txt", EDITED)
    agent.write("g/h.txt", "changed")
    agent.shell("rm g.txt")
    agent.settle()
    as_left = repo.tree()
    status, out, _ = answering(answers, "undo", "-p")
    ours = repo.tree()

    (repo / "g.txt").unlink(missing_ok=True)
    repo.write({name: content for name, (content, _) in as_left.items()})
    typed = "".join(f"{each}\n" for each in answers).encode()
    git = subprocess.run(["git", "restore", "-p"], input=typed, capture_output=True, check=True)
    assert (status, ours) == (0, repo.tree())
    assert "Go ahead" not in out
    if isinstance(answers, str):
        # git shows the next file's first hunk even after the input has ended.
        assert dialogue(out) == dialogue(git.stdout.decode())[: len(dialogue(out))] != []


def test_the_result_is_one_entry_that_can_be_undone(repo, agent, answering):
    task(agent, EDITED)
    assert (
        "Done. To take this back: ringfence undo 2" in answering("yn", "undo", "--patch", "1.1", "f.txt")[1]
    )
    assert (repo.read("f.txt"), repo.entries()[0].reverts) == (numbers(at20="c"), ())
    repo.undo()
    assert repo.read("f.txt") == EDITED
    answering("yy", "undo", "-p", "1")
    assert (repo.read("f.txt"), repo.entries()[0].reverts) == (numbers(), (1,))


@pytest.mark.parametrize(("answers", "options"), [("", []), ("nn", []), ("q", []), ("yy", ["--dry-run"])])
def test_nothing_is_changed(repo, agent, answering, answers, options):
    task(agent, EDITED)
    status, out, _ = answering(answers, "undo", "-p", *options)
    assert (status, repo.read("f.txt"), len(repo.entries())) == (0, EDITED, 1)
    assert out.endswith("Nothing was changed.\n")


def test_the_users_lines_are_not_offered(repo, agent, answering):
    agent.prompt()
    agent.write("f.txt", numbers(at10="a"))
    repo.write({"f.txt": numbers(at1="during", at10="a")})
    agent.write("f.txt", numbers(at1="during", at10="a", at20="b"))
    agent.settle()
    repo.write({"f.txt": numbers(at1="during", at10="a after", at20="b")})
    answering("yn", "undo", "-p")
    assert repo.read("f.txt") == numbers(at1="during", at10="10 after", at20="b")


@pytest.mark.parametrize(
    ("answers", "left", "asks"),
    [
        ("ny", {"at2": "mine"}, False),
        ("yy", {"at2": "mine"}, True),
        ("yyn", {"at2": "mine"}, True),
        ("yny", {"at20": "b"}, True),
    ],
)
def test_later_work_needs_its_own_yes(repo, agent, answering, answers, left, asks):
    task(agent, numbers(at2="a", at20="b"))
    repo.write({"f.txt": numbers(at2="mine", at20="b")})
    _, out, _ = answering(answers, "undo", "-p")
    assert (repo.read("f.txt"), "Overwrite the later changes" in out) == (numbers(**left), asks)


@pytest.mark.parametrize("command", [["undo"], ["restore", "f.txt"]])
@pytest.mark.parametrize(("typed", "left"), [("at12", {"at12": "mine"}), ("at2", {"at2": "mine"})])
def test_what_is_typed_during_the_questions_stays(repo, agent, ringfence, monkeypatch, command, typed, left):
    task(agent, numbers(at2="a", at20="b"))

    class Keyboard(io.StringIO):
        def readline(self, *size):
            repo.write({"f.txt": numbers(**{"at2": "a", "at20": "b", typed: "mine"})})
            return super().readline(*size)

    monkeypatch.setattr(sys, "stdin", Keyboard("y\nn\n"))
    ringfence(*command, "-p")
    assert repo.read("f.txt") == numbers(at20="b", **left)


def test_restore_takes_hunks_of_any_version(repo, agent, answering):
    task(agent, numbers(at2="a", at20="b"), numbers(at2="c", at20="d"))
    answering("ny", "restore", "-p", "f.txt", "--from", "1.1")
    assert repo.read("f.txt") == numbers(at2="c", at20="b")
    first = agent.folder.entries()[-1].changes[str(repo / "f.txt")].before.copy
    answering("yn", "restore", "-p", "f.txt", "--version", first[:7])
    assert repo.read("f.txt") == numbers(at20="b")


@needs_posix("modes and links")
@pytest.mark.parametrize("answer", "yn")
def test_what_has_no_hunks_is_one_question(repo, agent, answering, answer):
    before = repo.tree()
    agent.task(
        "mkdir -p new/deep empty; seq 99 > new/deep/n.txt; rm -r g; printf '\\0' > f.txt",
        "ln -s f.txt link; chmod +x g.txt",
    )
    after = repo.tree()
    _, out, _ = answering([answer] * 9, "undo", "-p")
    subjects = ["addition", "this change", "mode change", "deletion", "addition", "addition"]
    assert re.findall(r"\(1/1\) Discard (.*) from", out) == subjects
    assert repo.tree() == (before if answer == "y" else after)
    assert (repo / "new").exists() == (repo / "empty").exists() == (answer == "n")


@needs_posix("modes and links")
@pytest.mark.parametrize(("answers", "content", "is_executable"), [("yn", "x\n", False), ("ny", "g\n", True)])
def test_a_mode_is_apart_from_the_lines(repo, agent, answering, answers, content, is_executable):
    agent.task("echo x > g.txt; chmod +x g.txt")
    answering(answers, "undo", "-p")
    assert (repo.read("g.txt"), bool((repo / "g.txt").stat().st_mode & 0o100)) == (content, is_executable)


@pytest.mark.parametrize(
    ("answers", "name", "left"),
    [("yyy", "f.txt", {}), ("yny", "f.txt", {"at2": "a"}), ("nyn", "new.txt", {"at20": "b"})],
)
def test_a_move_is_apart_from_the_lines(repo, agent, answering, answers, name, left):
    agent.prompt()
    agent.shell("mv f.txt new.txt")
    agent.write("new.txt", numbers(at2="a", at20="b"))
    agent.settle()
    answering(answers, "undo", "-p")
    assert {each: repo.read(each) for each in repo.tree().keys() & {"f.txt", "new.txt"}} == {
        name: numbers(**left)
    }


def test_content_cannot_steer_the_terminal_and_is_masked_for_an_agent(repo, agent, answering, monkeypatch):
    repo.write({".env": "KEY=first-secret-value\n"})
    agent.task("echo KEY=second-secret-value > .env; printf '\\033[2J\\n' > g.txt")
    monkeypatch.setenv("CLAUDECODE", "1")
    _, out, _ = answering("yn", "undo", "-p")
    assert "secret-value" not in out
    assert "\x1b" not in out
    assert "+\\x1b[2J" in out
    assert repo.read(".env") == "KEY=first-secret-value\n"


@pytest.mark.parametrize(
    "command", ["printf 'y\\n' | ringfence undo -p", "yes | ringfence restore --patch f.txt"]
)
def test_the_guard_asks_when_an_agent_runs_it(agent, command):
    assert [each.rule for each in agent.announce(command)[1].findings] == ["protected-path"]


def test_git_does_not_go_with_it(repo, answering):
    status, _, err = answering("", "undo", "-p", "--git")
    assert (status, "does not go with --patch" in err) == (2, True)
