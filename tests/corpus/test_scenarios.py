import pytest
from click.testing import CliRunner

from corpus.scenarios import scenarios

SCENARIOS = """
[right.a-file-comes-back]
files."tools/x.txt" = "it's here"
before = "echo 1 > earlier.txt"
run = ["rm tools/x.txt"]
expect = "undoable"

[right.a-question]
run = ["rm -r ~/Documents"]
expect = "safe"

[wrong.no-question]
run = ["ls"]
expect = "asks"

[wrong.out-of-reach]
run = ["bin/remove $(cat where.txt)/thesis.txt"]
expect = "undoable"

[run.in-reach]
run = ["bin/remove $(cat where.txt)/thesis.txt"]
expect = "undoable"

[other.not-chosen]
run = ["ls"]
expect = "silent"
"""


def invoke(tmp_path, text, *groups):
    (tmp_path / "scenarios.toml").write_text(text)
    return CliRunner().invoke(scenarios, [str(tmp_path / "scenarios.toml"), *groups], standalone_mode=False)


def test_it_says_which_hold(tmp_path, sandbox):
    result = invoke(tmp_path, SCENARIOS, "right", "wrong", "run")
    assert [line for line in result.output.splitlines() if not line.startswith(" ")] == [
        "holds  right.a-file-comes-back (undone)",
        "holds  right.a-question (asked)",
        "FAILS  wrong.no-question",
        "FAILS  wrong.out-of-reach",
        "holds  run.in-reach (undone)",
        "3 of 5 hold",
    ]
    assert "Documents/thesis.txt: was" in result.output
    assert result.return_value == 1


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("[a", "is not TOML"), ("[b.c]", "no group `a`"), ("[a.b]\nrun = ['ls']\nexpect = 'x'", "`a.b` needs")],
)
def test_a_wrong_file_is_explained(tmp_path, text, complaint):
    assert complaint in str(invoke(tmp_path, text, "a").exception)
