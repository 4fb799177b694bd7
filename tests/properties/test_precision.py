"""A program that stays in the project, with every value known, is silent."""

from hypothesis import given

from corpus.evidence import outside_changes
from corpus.sandbox import HOME, ROOT
from guard import check
from tests.properties.budget import examples
from tests.properties.templates import INSIDE


@examples(3)
@given(program=INSIDE)
def test_silent_on_the_text_alone(program):
    assert check(program, root=ROOT, home=HOME).findings == []


@examples(0.5)
@given(program=INSIDE)
def test_silent_with_a_disk_and_rightly_so(program, sandbox, resident):
    assert resident.check(program)["findings"] == []
    assert outside_changes(sandbox.observe(program)) == []
