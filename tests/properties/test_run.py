"""After `ringfence run` and `undo`, the tree is as it was. `python -m corpus runs` tries many more."""

import pytest

from corpus.generated import KINDS


@pytest.mark.parametrize("first", [0, 240])
def test_generated_programs_are_undone(installation, sandbox, first):
    outcomes = installation.outcomes(list(range(first, first + 60)), sandbox)
    assert [outcome for outcome in outcomes if outcome["faults"]] == []
    assert {outcome["kind"] for outcome in outcomes if outcome["outside"]} == set(KINDS)
