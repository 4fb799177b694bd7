"""Whatever `undoable: allow` lets a generated program do, `ringfence undo --git` takes back."""

from pathlib import Path

import pytest
from hypothesis import given, note
from hypothesis import strategies as st

from corpus.player import Story
from corpus.sandbox import HOME, Sandbox
from tests.properties.budget import examples
from tests.properties.templates import AROUND

TREES = (".", "lib", "../linked", "../other", "/tmp/scratch")
# So that nothing comes back only because git still happens to have it.
COLLECTED = "git reflog expire --expire=now --expire-unreachable=now HEAD; git gc -q --prune=now"


@pytest.fixture(scope="module")
def play(installation, tally):
    scripts = (Path(__file__).with_name(name) for name in ("work.sh", "around.sh"))
    around = Sandbox("\n".join(script.read_text(encoding="utf-8") for script in scripts))

    def run(commands, after=""):
        story = Story(commands, HOME, after=after, git=True, also_watched=("/tmp", "/srv"), trees=TREES)
        ending = installation.play(story, around)
        tally(f"generated tasks around the project that {'asked' if ending.question else 'ran'}", repr(story))
        return ending

    return run


@examples(0.5)
@given(commands=st.lists(AROUND, min_size=1, max_size=2), after=st.sampled_from(["", COLLECTED]))
def test_undo_restores_whatever_went_through(commands, after, play):
    ending = play(commands, after)
    note(ending.undo_said)
    assert ending.differences == []


def test_the_property_can_fail_and_does_not_hold_by_asking(play):
    done = play(["rm -rf /tmp/work; git -C ../linked reset -q --hard; git stash drop"])
    assert (done.question, done.changed, done.differences) == ("", True, [])
    assert play(["tools/remove /tmp/old.txt; touch new"]).differences
