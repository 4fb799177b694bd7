import gc
import os
import tracemalloc
from itertools import count

import pytest

from guard import settings
from tracker.audit import groups, replay
from tracker.hosts import transcript
from tracker.hosts.claude import adapter as claude


def test_a_bom_crlf_and_blank_lines_are_no_damage(audit, commands):
    path = commands("touch /opt/app/a", "touch /opt/app/b")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    found = audit(path)
    assert (found["by_folder"], found["skipped"]["damaged_lines"]) == ({"/opt/app": 2}, 0)


def test_damaged_lines_are_counted(audit, commands):
    path = commands("touch /opt/app/a")
    good = path.read_bytes()
    deep = b'{"tool_use":' + b"[" * 100_000 + b"}\n"
    path.write_bytes(b"\xff\0\n" + b'{"tool_use" oops}\n' + deep + good + good[:50])
    found = audit(path)
    assert (found["calls"], found["skipped"]["damaged_lines"]) == (1, 4)


def test_a_line_over_the_limit_is_skipped_whole(audit, commands, monkeypatch):
    monkeypatch.setattr(transcript, "MAX_LINE_BYTES", 500)
    found = audit(commands("echo " + "x" * 3000, "ls"))
    assert (found["calls"], found["skipped"]["long_lines"], found["skipped"]["damaged_lines"]) == (1, 1, 0)


def test_unreadable_files_are_counted(audit, commands, write, tmp_path):
    commands("ls")
    write({"some": "data"}, to="other.jsonl")
    write(to="empty.jsonl")
    (tmp_path / "gone.jsonl").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.jsonl")
    found = audit(tmp_path)
    names = [os.path.basename(file["path"]) for file in found["skipped"]["files"]]
    assert (found["calls"], names) == (1, ["gone.jsonl", "other.jsonl", "pipe.jsonl"])


def test_paths_that_overlap_are_read_once(audit, commands, tmp_path):
    assert audit(commands("ls"), tmp_path, ".")["transcripts"] == 1


def test_folders_past_the_limit_are_still_counted(audit, commands, monkeypatch):
    monkeypatch.setattr(groups, "MAX_GROUPS", 2)
    found = audit(commands(*(f"touch /opt/{name}/f" for name in "abcda")))
    assert (found["by_folder"], found["unlisted_folder_calls"]) == ({"/opt/a": 2, "/opt/b": 1}, 2)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_calls(write, claude_row, monkeypatch):
    monkeypatch.setattr(groups, "MAX_GROUPS", 10)
    monkeypatch.setattr(replay, "REMEMBERED_CALLS", 10)
    path = write(*(claude_row(f"t{n}", "Write", file_path=f"/opt/{n}/f") for n in range(2000)))
    lines, held = count(), []

    def measure(_):
        if next(lines) in (200, 1900):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])

    tracemalloc.start()
    try:
        assert replay.replay([str(path)], measure).outside == 2000
    finally:
        tracemalloc.stop()
    # One number kept for each call would be over 50,000 bytes.
    assert held[1] - held[0] < 20_000


def test_settings_and_host_files_are_read_once(audit, commands, monkeypatch):
    reads = []

    def counted(function):
        return lambda *args, **keys: reads.append(function.__name__) or function(*args, **keys)

    monkeypatch.setattr(settings, "load_settings", counted(settings.load_settings))
    monkeypatch.setattr(claude, "own_folders", counted(claude.own_folders))
    audit(commands("touch /opt/a", "touch /opt/b", "touch /opt/c"))
    assert reads == ["load_settings", "own_folders"]
