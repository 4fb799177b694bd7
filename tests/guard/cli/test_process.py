"""What only a real process shows: pipes, terminals, signals and encodings."""

import json
import os
import signal
import subprocess

import pytest

pty = pytest.importorskip("pty")

ROW = b'{"command": "touch /srv/f"}\n'


def answer(process):
    process.stdin.write(ROW)
    process.stdin.flush()
    return json.loads(process.stdout.readline())


@pytest.fixture
def terminal():
    ends = pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


def test_a_batch_answers_each_line_before_the_next_comes(start):
    with start("--batch", "-") as process:
        assert [answer(process)["verdict"] for _ in range(2)] == ["ask", "ask"]
    assert process.returncode == 0


def test_ctrl_c(start):
    # A test run in the background inherits an ignored SIGINT.
    with start("--batch", "-", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        answer(process)
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read().strip()) == (130, b"")


def test_a_reader_that_goes_away(start):
    with start("--batch", "-") as process:
        answer(process)
        process.stdout.close()
        process.stdin.write(ROW)
        process.stdin.close()
        assert (process.wait(), process.stderr.read()) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk(start):
    with open("/dev/full", "wb") as full, start("-c", "ls", stdout=full) as process:
        assert (process.wait(), process.stderr.read()) == (2, b"Error: No space left on device\n")


@pytest.mark.parametrize("encoding", ["ascii", "utf-8"])
def test_text_that_the_output_cannot_encode(encoding, start):
    process = start("-c", "touch /论/".encode() + b"\xff", env=os.environ | {"PYTHONIOENCODING": encoding})
    out, err = process.communicate()
    assert (process.returncode, err) == (1, b"")
    assert "/论/\\udcff".encode(encoding, "backslashreplace") in out


@pytest.mark.parametrize(
    ("script", "status", "error_lines"),
    [
        ('"$0" <&-', 2, 1),
        ('"$0" -c "touch /srv/f" >&-', 1, 0),
        ('"$0" gone.sh 2>&-', 2, 0),
        ('mkdir d; cd d; rmdir ../d; "$0" -c ls', 2, 1),
        ('mkdir d; cd d; rmdir ../d; "$0" -c ls --root /p', 0, 0),
    ],
)
def test_closed_streams_and_a_deleted_folder(script, status, error_lines, program, tmp_path):
    done = subprocess.run(["sh", "-c", script, program], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr.count(b"\n")) == (status, error_lines)


def test_a_terminal_and_no_argument_shows_the_usage(start, terminal):
    process = start(stdin=terminal[1])
    assert process.communicate()[1].startswith(b"Usage: guard-check")
    assert process.returncode == 2


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(no_color, coloured, start, terminal):
    start(
        "-c", "ls", stdout=terminal[1], env=os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    ).communicate()
    assert (b"\x1b[" in os.read(terminal[0], 4096)) == coloured
