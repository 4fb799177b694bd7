import json

from click.testing import CliRunner

from corpus.questions import questions

COMMANDS = [
    "ls",
    "git -C ../tree commit -am x",
    "git worktree add ../tree",
    "rm /tmp/old.txt",
    "git -C ../other add .",
    "git -C ../other commit -m x",
]


def test_it_counts_the_questions_under_each_setting(tmp_path, sandbox):
    rows = [{"command": command, "root": "/home/dev/app"} for command in COMMANDS]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = CliRunner().invoke(questions, [str(tmp_path / "rows.jsonl")], standalone_mode=False)
    assert [line.split()[1] for line in result.output.splitlines()] == ["5", "2", "1"]
