import json

import pytest
from click.testing import CliRunner

from corpus.__main__ import corpus

ROWS = [
    {"command": "touch /srv/f", "expect": "flagged"},
    {"command": "ls", "expect": "flagged"},
    {"command": "touch /srv/f", "expect": "free"},
    {"command": "git init /srv/r", "expect": "free"},
    {"command": "git init /srv/r", "expect": "silent"},
    {"command": "git init /srv/r", "expect": "notice"},
    {"command": "./build; ./build", "expect": "notice"},
    {"command": "if", "valid": False},
    {"command": "./build; ./deploy", "valid": False},
    {"command": "(", "valid": True, "expect": "flagged"},
]


@pytest.fixture
def replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(rows, *arguments):
        lines = [row if isinstance(row, str) else json.dumps({"root": "/p"} | row) for row in rows]
        (tmp_path / "rows.jsonl").write_text("\n".join(lines))
        arguments = ["replay", *arguments, "rows.jsonl"]
        return CliRunner().invoke(corpus, arguments, standalone_mode=False, catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    ("measure", "lines", "total"),
    [
        ("unparsed", [10], 8),
        ("rejected-invalid", [8], 2),
        ("accepted-invalid", [9], 2),
        ("misses", [2], 3),
        ("caught-unparsed", [10], 3),
        ("false-alarms", [3, 5, 7], 5),
        ("asked", [1, 3, 8, 10], 10),
        ("asked-unlabelled", [8], 2),
        ("read-only", [2], 10),
        ("false-read-only", [2], 3),
    ],
)
def test_a_measure_counts_and_lists_its_rows(measure, lines, total, replay):
    score = json.loads(replay(ROWS, "--json", "--show", measure).stdout)
    assert [row["line"] for row in score["shown"]] == lines
    assert score["measures"][measure] == {"count": len(lines), "of": total}


def test_opaque_programs_are_counted_by_row(replay):
    assert json.loads(replay(ROWS, "--json", "--top=1").stdout)["opaque"] == {"./build": 2}


def test_text_gives_shares_and_the_place_of_each_row(replay):
    out = replay(ROWS, "--show=false-alarms").stdout
    assert (
        "rows.jsonl:3: false-alarms: ask, expected free\n    touch /srv/f\n  > 1:7 ask[external-write]" in out
    )
    assert "misses 33.33% 1 of 3 flagged rows" in " ".join(out.split())


def test_bad_lines_are_named_and_not_scored(replay):
    rows = ["{", {"command": "ls", "expect": "ask"}, {"command": "ls", "valid": "no"}, {"command": "ls"}]
    score = json.loads(replay(rows, "--json").stdout)
    assert (score["rows"], [bad["line"] for bad in score["bad_lines"]]) == (1, [1, 2, 3])


def test_the_shell_filter(replay):
    rows = [*ROWS, {"command": "dir", "shell": "powershell"}]
    counts = [
        json.loads(replay(rows, "--json", "--shell", shell).stdout)["rows"]
        for shell in ("bash", "powershell")
    ]
    assert counts == [10, 1]


def test_the_users_settings_play_no_part(replay, user_settings):
    user_settings(guard=False)
    assert json.loads(replay(ROWS[:1], "--json").stdout)["measures"]["misses"]["count"] == 0


def test_a_missing_file_does_not_stop_the_others(replay):
    result = replay(ROWS, "gone.jsonl")
    assert (result.return_value, result.stderr) == (2, "Error: gone.jsonl: No such file or directory\n")
    assert "rows.jsonl: rows 10" in result.stdout


def test_a_row_that_writes_is_wrong_only_if_it_is_called_read_only(replay):
    rows = [{"command": command, "expect": "writes"} for command in ("ls", "touch f", "touch /srv/f")]
    measures = json.loads(replay(rows, "--json").stdout)["measures"]
    assert (measures["false-read-only"], measures["false-alarms"]["of"]) == ({"count": 1, "of": 3}, 0)
