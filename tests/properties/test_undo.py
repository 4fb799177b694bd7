"""Whatever the hook lets a generated program do in the project, `ringfence undo` takes back."""

import json
from pathlib import Path

import pytest
from hypothesis import Phase, find, given, note, settings
from hypothesis import strategies as st

from corpus.player import Story
from corpus.sandbox import ROOT, Sandbox
from tests.properties.budget import examples
from tests.properties.templates import AT_WORK

# The store is empty, or knows the project as it was before the user's latest edits.
PASTS = (
    {},
    {
        "before": "tools/copy a.txt earlier.txt",
        "between": "echo later | tee .env a.txt > data/by-hand; chmod 640 notes.txt; ln -sfn docs current",
    },
)
STORIES = st.builds(
    lambda run, past: Story(run, ROOT, **past),
    st.lists(AT_WORK, min_size=1, max_size=2),
    st.sampled_from(PASTS),
)


@pytest.fixture(scope="module")
def play(installation, tally):
    project = Sandbox(Path(__file__).with_name("work.sh").read_text(encoding="utf-8"))

    def run(story):
        ending = installation.play(story, project)
        tally("generated tasks run through the hook", repr(story))
        if ending.changed:
            tally("generated tasks that changed something, and were undone", repr(story))
        return ending

    return run


@pytest.mark.parametrize("told", ["", "touch stamp", "./build"], ids=["the truth", "another write", "opaque"])
@examples(0.2)
@given(story=STORIES)
def test_undo_restores_the_whole_tree_whatever_the_hook_was_told(told, story, play):
    ending = play(story._replace(told=told))
    note(ending.undo_said)
    assert ending.differences == []
    # A hook that asked about everything would lose nothing.
    assert not (told and ending.question)


def test_a_checkpoint_without_the_ignored_files_is_caught(play):
    skipping = json.dumps({"taskTracker": {"skip": [".env", "data/", "*.key"]}})
    setup = f"mkdir -p ~/.config/ringfence; echo '{skipping}' > ~/.config/ringfence/settings.json"

    def is_caught(program):
        return ".env" in program and play(Story([program], ROOT, "./build", setup)).differences

    program = find(AT_WORK, is_caught, settings=settings(max_examples=5000, phases=[Phase.generate]))
    assert play(Story([program], ROOT, "./build")).differences == []
