"""After an undo, a build remakes what is stale."""

import os
import shutil
import sys
import time

import pytest

from tests.missing_tools import missing
from tracker.checkpoints.restore import file_times
from tracker.checkpoints.restore.outputs import outputs_among

C_MAKEFILE = "prog: main.o\n\tcc -o prog main.o\n"
# Each build has a Makefile, and a command that prints what it has made from main.c.
BUILDS = {
    "compiled": (C_MAKEFILE, "./prog"),
    "a named target": ("a.out.txt: main.c\n\tgrep -o 'v[0-9]' $< > $@\n", "cat a.out.txt"),
    "a pattern": ("all: main.txt\n%.txt: %.c\n\tgrep -o 'v[0-9]' $< > $@\n", "cat main.txt"),
    "an ignored folder": (
        "O=build\n$(O)/x: main.c\n\tmkdir -p $(O); grep -o 'v[0-9]' $< > $@\n",
        "cat build/x",
    ),
    "a left-out folder": (
        "O=node_modules\n$(O)/x: main.c\n\tmkdir -p $(O); grep -o 'v[0-9]' $< > $@\n",
        "cat node_modules/x",
    ),
    "outside the project": ("../x: main.c\n\tgrep -o 'v[0-9]' $< > $@\n", "cat ../x"),
}
UNRECOGNISED = "OUT=z.txt\n$(OUT): main.c\n\tgrep -o 'v[0-9]' $< > $@\n", "cat z.txt"


class Build:
    def __init__(self, repo, agent, makefile, shows):
        if not shutil.which("make"):
            missing("make is not installed")
        self.repo, self.agent, self.shows = repo, agent, shows
        source = '#include <stdio.h>\nint main(){puts("v1");}\n'
        repo.commit({"main.c": source, "Makefile": makefile, ".gitignore": "build/\nnode_modules/\n"})
        assert self.result() == "v1"

    def result(self):
        done = self.agent.execute(f"make -s >/dev/null && {self.shows}")
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode().strip()

    def edit_by_hand(self, version):
        self.agent.execute(edit(version))


def edit(version):
    # The pause lets the disk's clock tick, as it does between a person's commands.
    return f"sleep 0.02; sed -i s/v[0-9]/{version}/ main.c"


@pytest.fixture
def no_commits(user_settings):
    """A task commit would make git track the outputs."""
    user_settings(todo=False, readme=False, autoCommit=False)


@pytest.fixture(params=BUILDS)
def build(request, repo, agent, no_commits):
    return Build(repo, agent, *BUILDS[request.param])


def test_the_undone_version_is_not_left_built_and_neither_after_a_redo(build, repo, agent):
    agent.task(edit("v2"), "make")
    for version in ("v1", "v2", "v1"):
        repo.undo()
        assert build.result() == version


def test_an_output_that_was_stale_before_the_task_is_stale_again(build, repo, agent):
    build.edit_by_hand("v2")
    agent.task(edit("v3"), "make")
    repo.undo()
    assert build.result() == "v2"


def test_an_output_is_older_than_a_source_that_the_undo_leaves_alone(build, repo, agent):
    build.edit_by_hand("v2")
    agent.task("make", "touch made")
    repo.undo()
    assert build.result() == "v2"


def test_what_the_user_built_after_the_task_is_remade(build, repo, agent):
    agent.task(edit("v2"))
    assert build.result() == "v2"
    repo.undo()
    assert build.result() == "v1"


def test_an_output_that_is_not_recognised_keeps_its_place_in_the_order(repo, agent):
    build = Build(repo, agent, *UNRECOGNISED)
    agent.task(edit("v2"), "make")
    repo.undo()
    assert agent.execute("make --question").returncode == 0
    build.edit_by_hand("v3")
    agent.task(edit("v4"), "make")
    repo.undo()
    assert build.result() == "v3"


def test_a_rollback_leaves_nothing_stale(repo, agent):
    build = Build(repo, agent, *BUILDS["a left-out folder"])
    agent.task(edit("v2"), "make")
    repo.rollback("HEAD~")
    assert build.result() == "v1"


def test_on_a_coarse_clock_a_source_gets_the_next_tick(repo, agent, monkeypatch):
    agent.task("echo x > a.txt; echo x > b.txt")
    tick = (int(time.time()) - 100) * 10**9
    readings = iter([tick, tick, tick, tick + 2 * 10**9])
    monkeypatch.setattr(file_times, "_disk_time", lambda path: next(readings))
    repo.undo()
    assert {(repo / name).stat().st_mtime_ns for name in ("a.txt", "b.txt")} == {tick + 2 * 10**9}


def test_python_does_not_run_the_undone_module_from_its_cache(repo, agent):
    repo.commit({"module.py": "print(1)\n"})
    agent.task("echo 'print(2)' > module.py")
    run = f"env -u PYTHONPYCACHEPREFIX {sys.executable} -c 'import module'"
    # From the start of a second, so that the undo falls within the same one.
    time.sleep(1.02 - time.time() % 1)
    os.utime(repo / "module.py")
    assert agent.execute(run).stdout == b"2\n"
    repo.undo()
    assert agent.execute(run).stdout == b"1\n"


def test_what_counts_as_an_output(repo):
    rules = "page.html \\\n  other.html: page.md\n\tx\n"
    rules += "%.c: %.y\n\tx\nplain.c: plain.h\nquick: ; x\nV := a:b\n\tx\n"
    repo.commit({"Makefile": rules, "vendored.a": "!<arch>\n", ".gitignore": "dist/\n.env\n", "parser.y": ""})
    outputs = {
        "page.html": "",
        "other.html": "",
        "parser.c": "",
        "quick": "",
        "dist/a.js": "",
        "p": b"\x7fELF",
    }
    sources = {"plain.c": "", "V": "", ".env": "", "build/script.sh": "", "vendored.a": "!<arch>\n"}
    repo.write(outputs | sources)
    found = outputs_among([str(repo / name) for name in outputs | sources], str(repo.path))
    assert found == {str(repo / name) for name in outputs}
