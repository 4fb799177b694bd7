"""What is passed with no record."""

import os
import shutil
import sys
import tempfile

import pytest


def test_remade_folders_caches_devices_and_own_temp_files_leave_no_entry(yard):
    yard.project.write({"node_modules/x/index.js": "1"})
    yard.home.write({".npm/_cacache/old": "1"})
    done = yard.shell(
        """set -e; echo 2 > node_modules/x/index.js; rm ~/.npm/_cacache/old; echo > /dev/null
        mkdir -p ~/.cache/x __pycache__ env; touch ~/.cache/x/y __pycache__/a.pyc env/file env/CACHEDIR.TAG
        temp=$(mktemp -d); mkdir $temp/a; echo 1 > $temp/a/b; mv $temp/a $temp/c; echo $temp"""
    )
    shutil.rmtree(done.stdout.strip())
    assert (done.returncode, yard.entries()) == (0, [])


def test_a_temp_file_that_was_there_before_is_saved(yard):
    handle, path = tempfile.mkstemp()
    os.write(handle, b"download")
    yard.shell(f"rm {path}; mkdir {path}; echo other > {path}/x")
    yard.undo()
    with open(path) as file:
        assert file.read() == "download"
    os.close(handle)
    os.unlink(path)


def test_work_that_is_moved_into_or_out_of_an_own_temp_folder_is_recorded(yard):
    before = yard.whole.tree()
    yard.shell("t=$(mktemp -d); mv ../outside/sub $t; mkdir $t/new; echo 1 > $t/new/x; mv $t/new .; rm -r $t")
    assert yard.changed() == ["note.txt", "sub", "x"]
    yard.undo()
    assert yard.whole.tree() == before


def test_keep_reaches_into_a_remade_folder_and_its_removal_is_named(yard, user_settings):
    user_settings(keep=["node_modules/patched/"])
    yard.project.write({"node_modules/patched/x.js": "mine", ".venv/lib/y.py": "theirs"})
    yard.shell("rm node_modules/patched/x.js; rm -r .venv")
    assert (yard.changed(), yard.changed(yard.entries()[0].remade)) == (["x.js"], [".venv"])


@pytest.mark.parametrize(
    "name",
    [
        ".claude/projects/p/one.jsonl",
        ".claude/.credentials.json",
        ".claude.json",
        ".codex/auth.json",
        ".pi/agent/auth.json",
        ".local/share/opencode/auth.json",
        "moved/auth.json",
    ],
)
def test_an_undo_leaves_an_agents_transcript_and_login(yard, monkeypatch, name):
    monkeypatch.setenv("CODEX_HOME", str(yard.home / "moved"))
    yard.home.write({name: "old\n"})
    yard.shell(f"echo new > ~/{name}.tmp; mv ~/{name}.tmp ~/{name}; echo more >> ~/{name}; rm a.txt")
    assert yard.changed() == ["a.txt"]


def test_what_another_program_takes_from_an_agents_folder_comes_back(yard):
    names = ("CLAUDE.md", "commands/mine.md", "settings.json", "statusline.sh", "projects/p/one.jsonl")
    yard.home.write({f".claude/{name}": "mine" for name in names})
    yard.shell(
        "cd ~/.claude; echo | tee CLAUDE.md commands/mine.md settings.json statusline.sh; rm -r ~/.claude"
    )
    yard.undo()
    assert [(yard.home / ".claude" / name).read_text() for name in names] == ["mine"] * 5


def test_the_agent_itself_may_log_out_and_change_its_settings(yard):
    yard.home.write({".claude/settings.json": "{}", ".claude/.credentials.json": "token"})
    for program, name in (("rm", ".credentials.json"), ("tee", "settings.json")):
        yard.shell(f"exec -a claude {program} ~/.claude/{name}")
    assert (yard.entries(), (yard.home / ".claude/settings.json").read_text()) == ([], "")


@pytest.mark.parametrize("place", [".cache/work", ".codex/checkouts/one"])
def test_a_project_in_such_a_place_is_still_recorded(yard, place):
    yard.home.write({f"{place}/a.txt": "a"})
    yard.project.path = yard.home / place
    yard.shell("echo b > a.txt")
    assert yard.changed() == ["a.txt"]


def test_a_package_that_is_called_like_ours_is_recorded(yard):
    yard.project.write({"tracker/__init__.py": "", "tracker/cleanup.py": "import os; os.unlink('a.txt')"})
    yard.run(sys.executable, "-Bm", "tracker.cleanup")
    assert yard.changed() == ["a.txt"]


def test_what_an_extension_of_git_deletes_comes_back(yard):
    yard.project.commit({"a.txt": "a\n"})
    yard.project.write({".git/git-crypt/key": "secret", ".git/lfs/objects/aa/bb/x": "large"})
    yard.shell("exec -a git-crypt rm .git/git-crypt/key .git/lfs/objects/aa/bb/x")
    assert yard.changed() == ["key", "x"]
