"""What a new user types in place of the right command leads to the right one."""

import pytest

from tests.tracker.cli.test_steps import agent, broken, repo  # noqa: F401


@pytest.mark.usefixtures("broken")
@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("diff src/b.txt 1.3", 2, "put it before any path"),
        ("diff 1.1.1", 2, "range such as 3.1..4"),
        ("undo 1.1..1.3", 2, "Name one entry such as 3, or one step"),
        ("undo 1.1 1.2", 2, "1.2 is no file here"),
        ("restore src/b.txt 1.1", 2, "ringfence restore PATH --from 1.1"),
        ("log 1", 2, "ringfence show 1"),
        ("show src/b.txt", 2, "`ringfence log PATH`"),
        ("rollback 1.1", 2, "ringfence restore . --from 1.1"),
        ("restore b.txt", 2, "It has one to src/b.txt."),
        ("restore src/b.txt --from 1.3", 0, "That version is there already"),
    ],
)
def test_the_message_says_what_to_type(ringfence, line, status, said):
    found, out, errors = ringfence(*line.split())
    assert (found, said in out + errors, "diff --git" in out) == (status, True, False)


def test_the_advice_for_a_rollback_to_a_step_works(ringfence, broken):  # noqa: F811
    assert ringfence("restore", ".", "--from", "1.1", "--yes")[0] == 0
    assert (broken / "src/b.txt").read_text() == "good\n"
    assert (broken / ".env").exists() and not (broken / "c.txt").exists()


def test_a_file_may_have_a_number_for_a_name(ringfence, agent):  # noqa: F811
    agent.task("echo x > 1.5")
    agent.task("rm 1.5")
    assert "step" in ringfence("log", "1.5")[1]
    assert ringfence("restore", "1.5", "--yes")[0] == 0
    assert (agent.folder / "1.5").read_text() == "x\n"
