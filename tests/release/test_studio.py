"""What the recorder of 0.2.0 stored. `sequel.py` tells how it came about."""

import pytest

from tests.release import sequel
from tests.release.test_checkpoints import files_of

pytestmark = pytest.mark.since("0.2.0")


@pytest.fixture
def studio(user):
    return user.at("studio")


def test_a_run_a_task_and_the_time_between_tasks_keep_their_entries(studio):
    entries = [studio.json("show", number) for number in "123"]
    assert [(entry["host"], files_of(entry)) for entry in entries] == [
        ("run", {f"{studio.home}/thesis.txt": "deleted", "sketch.txt": "modified"}),
        ("claude", {"canvas.txt": "modified"}),
        ("run", {"paint.txt": "deleted"}),
    ]
    for number in "321":
        studio.ringfence("undo", number, "--yes")
    assert studio.read("../thesis.txt") == sequel.THESIS
    for name in ("sketch.txt", "canvas.txt", "paint.txt"):
        assert studio.read(name) == sequel.STUDIO_FILES[name]


def test_what_a_recorder_had_seen_when_it_died_can_be_taken_back(studio):
    studio.announce("claude", "painter", sequel.OPAQUE, "PostToolUse")
    studio.hook("claude", "painter", "Stop")
    # Only the journal knows of the bill, which is outside the project.
    assert files_of(studio.json("show")) == {"frame.txt": "modified", f"{studio.home}/bill.txt": "created"}
    studio.ringfence("undo", "--yes")
    assert not (studio.home / "bill.txt").exists()
    studio.ringfence("restore", "brush.txt", "--from", "0", "--yes")
    for name in ("frame.txt", "brush.txt"):
        assert studio.read(name) == sequel.STUDIO_FILES[name]
