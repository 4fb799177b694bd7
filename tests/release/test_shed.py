"""What 0.2.0 had left half done. `sequel.py` tells how it came about."""

import json

import pytest

from tests.release import sequel

pytestmark = pytest.mark.since("0.2.0")


@pytest.fixture
def shed(user):
    return user.at("shed")


def test_an_undo_that_was_killed_can_be_taken_back(shed):
    entry = shed.json("show", "2")
    assert (entry["kind"], entry["state"]) == ("undo", "interrupted")
    assert [shed.read("hoe.txt"), shed.read("rake.txt")] == ["rusty\n", "straight\n"]
    shed.ringfence("undo", "2", "--yes")
    left = {path.name: path.read_text() for path in shed.project.iterdir()}
    assert left == sequel.SHED_FILES | {"hoe.txt": "sharp\n", "rake.txt": "straight\n"}


def test_a_file_that_a_call_in_the_background_deletes_after_the_upgrade_comes_back(shed):
    (shed.project / "seeds.txt").unlink()
    shed.task("gardener", "Look around")
    shed.ringfence("restore", "seeds.txt", "--from", "0", "--yes")
    assert shed.read("seeds.txt") == sequel.SHED_FILES["seeds.txt"]


def test_a_warning_about_a_job_is_shown_once(shed):
    first, second = (json.dumps(shed.hook("claude", "reader", "UserPromptSubmit", prompt="Hi")) for _ in "12")
    assert "[payload-path]" in first
    assert "[payload-path]" not in second
