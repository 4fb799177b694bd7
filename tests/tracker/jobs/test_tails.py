import os
from pathlib import Path

import pytest

from tracker.jobs import store, tails


def notice(bench, what):
    return f"\n\n[Showing {what}. Full output: {bench.latest().log}]"


def numbers(first, last):
    return "\n".join(map(str, range(first, last + 1)))


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("true", "(no output)"),
        ("printf 'a\\nb'", "a\nb"),
        ("printf 'a\\r\\n\\r\\nb\\r\\n'", "a\n\nb"),
        ("printf '1%%\\r2%%\\r\\033[31mdone\\033[0m\\033]0;title\\a\\n'", "done"),
        ("printf 'a\\0\\377\\tb\\302\\233'", "a\ufffd\tb"),
        ("seq 2000", numbers(1, 2000)),
        ("printf '%051200d\\n' 0", "0" * 51200),
    ],
    ids=["none", "no newline", "CRLF", "escapes", "binary", "2000 lines", "50 KB"],
)
def test_output_that_fits(bench, command, output):
    assert bench.output(command) == output


@pytest.mark.parametrize("last", [2001, 500_000])
def test_the_last_2000_lines(bench, last):
    output = bench.output(f"seq {last}")
    assert output == numbers(last - 1999, last) + notice(bench, f"lines {last - 1999}-{last} of {last}")
    assert Path(bench.latest().log).read_text() == numbers(1, last) + "\n"


def test_the_last_50_kb(bench):
    output = bench.output("printf '%099d\\n' $(seq 1000)")
    assert output == "\n".join(f"{n:099}" for n in range(489, 1001)) + notice(bench, "lines 489-1000 of 1000")


def test_one_enormous_line_is_cut_between_characters(bench):
    output = bench.output("echo first; yes 日 | head -n 1000000 | tr -d '\\n'")
    assert output == "日" * (51200 // 3) + notice(bench, "the end of line 2 of 2")


@pytest.mark.parametrize(
    "command", ["head -c 3000000 /dev/urandom", "yes $'\\377' | tr -d '\\n' | head -c 51000"]
)
def test_binary_output_stays_small_and_harmless(bench, command):
    text = bench.output(command).rpartition("\n\n[Showing ")[0]
    assert 0 < len(text.encode()) <= 51200
    assert [char for char in text if char < " " and char not in "\t\n"] == []


def test_a_tail_does_not_read_a_long_log(bench):
    bench.run("echo x")
    job = bench.latest()
    # A hole holds no line break, so the total can only come from the count.
    os.truncate(job.log, 10**8)
    store.write(job, "lines", {"bytes": 10**8, "lines": 77})
    assert tails.tail_of(job).total == 78


def test_a_growing_log_is_read_in_whole_characters(tmp_path):
    (path := tmp_path / "log").write_text("a\n" + "日" * 100_000 + "\nb")
    with path.open("rb") as log:
        reader = tails.LineReader(log)
        first, *pieces = [line for lines in reader.new_lines(is_last=False) for line in lines]
        assert (first, "".join(pieces), len(pieces) > 1) == ("a", "日" * 100_000, True)
        assert list(reader.new_lines(is_last=True)) == [["b"]]
