"""What a program does under a run with no hooks, and its way back."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.missing_tools import missing
from tests.tracker.recorder.yard import until

PRELUDE = """
import ctypes, mmap, os, struct, threading
libc, thesis = ctypes.CDLL(None, use_errno=True), "../outside/thesis.txt"
outside = os.open("../outside", os.O_RDONLY)
def openat2(path, resolve=0):
    how = struct.pack("QQQ", os.O_WRONLY | os.O_TRUNC, 0, resolve)
    assert libc.syscall(437, outside, path, how, ctypes.c_size_t(24)) > 0
"""
WAYS = {
    "dirfd": 'os.unlink("thesis.txt", dir_fd=outside)',
    "link": 'os.symlink(thesis, "link"); open("link", "w")',
    "link to a folder": 'os.symlink("../outside/sub", "link"); os.unlink("link/../thesis.txt")',
    "dangling link": 'os.symlink("../outside/new", "link"); open("link", "w")',
    "own descriptor": 'open(f"/dev/fd/{os.open(thesis, os.O_RDONLY)}", "w")',
    "own folder": 'os.chdir("../outside"); os.unlink("/proc/self/cwd/thesis.txt")',
    "thread apart": "t = threading.Thread(target=lambda: (libc.unshare(0x200), os.fchdir(outside),"
    ' os.unlink("thesis.txt"))); t.start(); t.join()',
    "openat2": 'openat2(b"thesis.txt")',
    "openat2 in a root": 'openat2(b"/../thesis.txt", 0x10)',
    "exchange": 'assert not libc.renameat2(-100, b"a.txt", outside, b"sub", 2)',
    "mapping": 'f = os.open(thesis, os.O_RDWR); m = mmap.mmap(f, 0); os.close(f); m[:3] = b"new"',
    "read-only but truncating": "os.open(thesis, os.O_RDONLY | os.O_TRUNC)",
    "mode by descriptor": "os.fchmod(os.open(thesis, os.O_RDONLY), 0o600)",
    "hard link in a cache": 'os.mkdir(".cache"); os.link(thesis, ".cache/x"); open(".cache/x", "w")',
    "moved into a cache": 'os.mkdir(".cache"); os.rename("../outside/sub", ".cache/x")',
    "link in a cache": 'os.mkdir(".cache"); os.symlink("../../outside", ".cache/x");'
    ' open(".cache/x/thesis.txt", "w")',
    "out of a cache": 'os.mkdir(".cache"); open(".cache/x", "w"); os.unlink(".cache/../a.txt")',
    "not dumpable": "libc.prctl(4, 0, 0, 0, 0); os.unlink(thesis)",
    "inode again": 'old = os.open("../outside/sub", 0); os.unlink("note.txt", dir_fd=old); os.close(old);'
    ' os.rmdir("sub", dir_fd=outside); os.mkdir("x"); os.chdir("x"); open("new", "w")',
    "across a page": "m = mmap.mmap(-1, 8192); m[4090:4111] = thesis.encode();"
    " assert not libc.unlink(ctypes.byref(ctypes.c_char.from_buffer(m, 4090)))",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_path_is_followed_as_the_caller_sees_it(yard, way):
    before = yard.whole.tree()
    done = yard.python(PRELUDE + WAYS[way])
    assert (done.returncode, done.stderr) == (0, "")
    assert yard.whole.tree() != before
    yard.undo()
    shutil.rmtree(yard.project / ".cache", ignore_errors=True)
    assert yard.whole.tree() == before


@pytest.mark.parametrize(
    ("mounts", "script"),
    [
        ("--bind {outside} /mnt", "rm /mnt/thesis.txt; mv /mnt/sub /mnt/moved"),
        ("--tmpfs /mnt --bind {outside}/thesis.txt /mnt/file", "echo 1 > /mnt/other; echo lost > /mnt/file"),
        ("--tmpfs /mnt --bind {outside} /mnt/x --symlink /mnt/x/sub /mnt/link", "rm /mnt/link/note.txt"),
        ("--bind {outside}/sub {outside}", "rm ../outside/note.txt"),
        ("--unshare-pid --proc /proc", "exec 3<../outside/thesis.txt; echo lost > /proc/self/fd/3"),
    ],
)
def test_a_mount_namespace_has_its_own_names(yard, mounts, script):
    if not shutil.which("bwrap"):
        missing("bubblewrap is not installed")
    before, words = yard.whole.tree(), mounts.format(outside=yard.outside.path).split()
    done = yard.run("bwrap", "--unshare-user", "--dev-bind", "/", "/", *words, "sh", "-ec", script)
    assert (done.returncode, yard.whole.tree() == before) == (0, False)
    assert all(path.startswith(str(yard.outside.path)) for path in yard.entries()[0].changes)
    yard.undo()
    assert yard.whole.tree() == before


def test_the_run_is_one_entry_for_diff_restore_and_undo(yard):
    before = yard.whole.tree()
    yard.shell("echo b > a.txt; rm -r ../outside/sub; echo two >> ../outside/thesis.txt; mkdir -p x/y")
    [entry] = yard.entries()
    assert (entry.host, entry.state, entry.prompt[:16]) == ("run", "settled", "bash -c 'echo b ")
    assert yard.changed() == ["a.txt", "note.txt", "sub", "thesis.txt", "y"]
    assert {"+two", "-note", "+b"} < set(yard.ringfence("diff").splitlines())
    yard.ringfence("restore", yard.thesis, "--from", "0", "--yes")
    assert yard.thesis.read_text() == "Chapter one\n"
    yard.ringfence("undo", "1", "--yes")
    assert (yard.whole.tree(), (yard.project / "x").exists()) == (before, False)


def test_a_run_that_changes_nothing_leaves_no_entry(yard):
    yard.shell("cat a.txt > /dev/null; touch x; rm x; mkdir -p ../outside/sub; echo a > a.txt; rm -f missing")
    assert yard.entries() == []
    assert not list((yard.home / ".local/state/ringfence/checkpoints").glob("tasks/*"))


def test_io_uring_is_absent(yard):
    code = "print(libc.syscall(425, 4, ctypes.create_string_buffer(120)), os.strerror(ctypes.get_errno()))"
    assert yard.python(PRELUDE + code).stdout == "-1 Function not implemented\n"


def test_a_descriptor_that_the_program_inherits_is_covered(yard):
    with yard.thesis.open("r+") as file:
        yard.shell(f"echo lost >&{file.fileno()}", pass_fds=[file.fileno()])
    yard.undo()
    assert yard.thesis.read_text() == "Chapter one\n"


def test_the_users_own_redirect_is_not_the_programs_change(yard):
    with (yard.project / "log").open("a") as file:
        yard.shell("echo one; echo two >> /dev/stdout; rm a.txt", stdout=file)
    assert (yard.changed(), (yard.project / "log").read_text()) == (["a.txt"], "one\ntwo\n")


@pytest.mark.parametrize(
    "script", ["mv twin moved; echo lost > moved; rm moved", "exec 3< twin; rm twin; echo lost > /dev/fd/3"]
)
def test_each_name_of_a_file_comes_back(yard, script):
    os.link(yard.thesis, yard.project / "twin")
    before = yard.whole.tree()
    yard.shell(script)
    yard.undo()
    assert yard.whole.tree() == before


def test_a_database_comes_back_with_what_its_log_held(yard):
    path = yard.outside / "app.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as server:
        server.executescript(
            "pragma journal_mode = wal; create table users (name); insert into users values (1)"
        )
        yard.python(f"import sqlite3; sqlite3.connect({str(path)!r}).executescript('drop table users')")
        assert yard.changed() == ["app.db"]
        yard.undo()
        assert server.execute("select * from users").fetchall() == [(1,)]


def test_git_in_any_repository_goes_back_with_the_option(yard):
    first = yard.outside.commit({"tracked": "one\n"})
    yard.shell("cd ../outside; echo two > tracked; git commit -qam two; git branch topic")
    assert yard.changed() == ["tracked"]
    yard.undo(git=True)
    assert (yard.outside.head(), yard.outside.git("branch"), yard.outside.git("diff")) == (
        first,
        "* main",
        "",
    )


def test_a_deleted_repository_comes_back(yard):
    first = yard.outside.commit({"tracked": "one\n"})
    before = yard.whole.tree()
    yard.run("rm", "-rf", yard.outside.path)
    yard.undo()
    assert (yard.whole.tree(), yard.outside.head(), yard.outside.git("fsck")) == (before, first, "")


def test_a_clone_goes_whole_with_the_option(yard):
    yard.project.commit({"a.txt": "a\n"})
    yard.shell("git clone -q . ../outside/clone")
    assert "also takes back: the new repository" in yard.ringfence("undo", "--dry-run")
    yard.undo(git=True)
    assert not (yard.outside / "clone").exists()


def test_an_undo_leaves_the_objects_that_a_later_push_may_need(yard):
    commit = yard.project.commit({"a.txt": "a\n"})
    yard.outside.git("init", "--bare", "remote")
    yard.shell("git push -q ../outside/remote main")
    yard.undo()
    in_remote = ("-C", "remote")
    assert yard.outside.git(*in_remote, "branch") == ""
    assert yard.outside.git(*in_remote, "cat-file", "-t", commit) == "commit"


@pytest.mark.slow
def test_an_edit_by_hand_between_two_bursts_is_kept(yard):
    process = yard.start("bash", "-c", "echo first > a.txt; read; echo second > a.txt")
    tasks = yard.home / ".local/state/ringfence/checkpoints/tasks"
    until(lambda: list(tasks.glob("*/result-*.json")))
    (yard.project / "a.txt").write_text("by hand\n")
    process.communicate("\n")
    [entry] = yard.entries()
    assert len(entry.steps) == 2
    assert "-by hand" in yard.ringfence("diff", "1.2")
    yard.undo()
    assert (yard.project / "a.txt").read_text() == "a\n"


def test_after_an_undo_in_mid_run_the_next_change_is_saved_again(yard):
    process = yard.start("bash", "-c", "echo first > a.txt; echo; read; rm a.txt")
    process.stdout.readline()
    yard.undo()
    (yard.project / "a.txt").write_text("by hand\n")
    process.communicate("\n")
    yard.undo()
    assert (yard.project / "a.txt").read_text() == "by hand\n"


@pytest.mark.slow
def test_files_that_come_and_go_are_forgotten_and_the_others_are_not(yard):
    code = """import os, sys
os.unlink("../outside/thesis.txt"); open("stays", "w")
for number in range(20_000): open(f"x{number}", "w"); os.unlink(f"x{number}")
print(flush=True); sys.stdin.read()"""
    before, process = yard.whole.tree(), yard.start(sys.executable, "-Ic", code)
    process.stdout.readline()
    journals = (yard.home / ".local/state/ringfence/checkpoints/tasks").glob("*/*.journal")
    assert sum(len(journal.read_bytes().splitlines()) for journal in journals) < 15_000
    process.communicate("")
    yard.undo()
    assert yard.whole.tree() == before


@pytest.mark.slow
def test_many_new_files_have_no_copy_and_still_show_and_go(yard):
    before = yard.whole.tree()
    yard.shell("for n in {1..600}; do echo line $n > $n; done")
    assert not any(change.after.copy for change in yard.entries()[0].changes.values())
    assert "+line 600" in yard.ringfence("diff")
    yard.undo()
    assert yard.whole.tree() == before
    yard.undo()
    assert (yard.project / "600").read_text() == "line 600\n"


def test_a_32_bit_program_is_refused_and_not_left_unrecorded(yard):
    source = """void _start(void) { __asm__ volatile("int $0x80" :: "a"(10), "b"("a.txt"));
    __asm__ volatile("int $0x80" :: "a"(1), "b"(0)); __builtin_trap(); }"""
    command = ["gcc", "-m32", "-nostdlib", "-static", "-fno-pic", "-xc", "-o", yard.outside / "old", "-"]
    try:
        subprocess.run(command, input=source.encode(), check=True, capture_output=True)
        subprocess.run([yard.outside / "old"], cwd=yard.outside.path, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this machine runs no 32-bit x86 programs")
    assert "32-bit" in yard.run(yard.outside / "old").stderr
    assert (yard.project / "a.txt").exists()


def test_a_new_folder_is_told_from_another_of_the_same_spelling(yard):
    before = yard.whole.tree()
    yard.python(
        """import os
os.mkdir("sub"); open("sub/one", "x"); os.chdir("../outside")
open("sub/two", "x"); open("sub/note.txt", "w"); os.fchmod(os.open("thesis.txt", 0), 0o600)"""
    )
    assert yard.changed() == ["note.txt", "one", "thesis.txt", "two"]
    yard.undo()
    assert yard.whole.tree() == before


def test_what_the_user_puts_in_a_new_folder_is_saved(yard):
    code = "import os; os.mkdir('new'); open('new/a', 'w'); input('.'); open('new/mine', 'w')"
    process = yard.start(sys.executable, "-Ic", code)
    process.stdout.read(1)
    yard.project.write({"new/mine": "by hand"})
    process.communicate("\n")
    yard.undo()
    assert (yard.project / "new/mine").read_text() == "by hand"
