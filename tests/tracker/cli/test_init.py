import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from guard.settings import load_settings
from guard.settings.trust import record_file

GIT = shutil.which("git")


def switches(root):
    settings = load_settings(root)
    return settings.todo, settings.readme, settings.auto_commit


def identities(*folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {path: (path.stat().st_ino, path.read_bytes()) for path in files}


@pytest.fixture
def git(ringfence, scratch_home, monkeypatch):
    """Puts git on PATH, with no identity, and gives a function that sets one of its options."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (scratch_home / "bin").mkdir()
    (scratch_home / "bin/git").symlink_to(GIT)

    def configure(key, value):
        subprocess.run([GIT, "config", "--global", key, value], check=True)

    configure("user.useConfigOnly", "true")
    return configure


def test_it_turns_all_three_on_and_a_second_run_writes_nothing(ringfence, tmp_path, scratch_home):
    status, out, _ = ringfence("init")
    assert (status, out.count("  On: "), switches(tmp_path)) == (0, 3, (True, True, True))
    assert load_settings(tmp_path).problems == []
    before = identities(tmp_path, scratch_home)
    assert "is up to date" in ringfence("init")[1]
    assert identities(tmp_path, scratch_home) == before


def test_the_rest_of_the_file_keeps_its_bytes(ringfence, project_settings):
    start = b'\xef\xbb\xbf{\r\n\t"taskTracker": {\r\n\t\t"externalWrite" : "block"'
    path = project_settings(start + b"\r\n\t}\r\n}")
    ringfence("init", "--no-readme")
    added = b',\r\n\t\t"todo": true,\r\n\t\t"readme": false,\r\n\t\t"autoCommit": true'
    assert path.read_bytes() == start + added + b"\r\n\t}\r\n}"


def test_a_false_stays_until_its_option_is_given(ringfence, tmp_path):
    ringfence("init")
    ringfence("init", "--no-todo", "--no-auto-commit")
    assert "To turn it on: ringfence init --auto-commit" in ringfence("init")[1]
    assert switches(tmp_path) == (False, True, False)
    ringfence("init", "--auto-commit")
    assert switches(tmp_path) == (False, True, True)


def test_a_false_in_the_users_settings_stays_too(ringfence, tmp_path, user_settings):
    path = user_settings(todo=False)
    assert f"Off: todo, by {path}" in ringfence("init")[1]
    assert "todo" not in json.loads((tmp_path / ".ringfence.json").read_text())["taskTracker"]
    ringfence("init", "--todo")
    assert switches(tmp_path) == (True, True, True)


def test_with_all_three_off_nothing_is_written(ringfence, tmp_path, user_settings):
    user_settings(todo=False, readme=False, autoCommit=False)
    assert (ringfence("init")[0], os.listdir(tmp_path)) == (0, [])


def test_a_clone_of_an_initialised_project_needs_only_the_trust(ringfence, tmp_path, project_settings):
    project_settings(todo=True, readme=True, autoCommit=True)
    before = identities(tmp_path)
    assert "Trusted" in ringfence("init")[1]
    assert (switches(tmp_path), identities(tmp_path)) == ((True, True, True), before)


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"guard": False}, "guard"),
        ({"allowWrite": ["/\x1b"]}, "allowWrite./\\x1b"),
        ({"rules": {"git-history": "off"}}, "rules.git-history"),
        ({"features": []}, "features"),
        ({"externalWrite": "ask"}, "externalWrite: lowers block"),
        ({"todo": True}, "todo"),
    ],
)
def test_what_came_with_a_clone_is_never_trusted_along_the_way(
    ringfence, tmp_path, scratch_home, put, user_settings, project_settings, keys, named
):
    user_settings(todo=False)
    put(scratch_home / ".pi/agent/settings.json", '{"taskTracker": {"externalWrite": "block"}}')
    project_settings(**keys)
    before = identities(tmp_path, scratch_home)
    status, _, err = ringfence("init")
    assert (status, named in err, "ringfence trust" in err) == (2, True, True)
    assert identities(tmp_path, scratch_home) == before


def test_the_users_trust_outlasts_the_edit(ringfence, tmp_path, project_settings):
    project_settings(allowWrite=["/data"])
    ringfence("trust")
    assert ringfence("init")[0] == 0
    assert (load_settings(tmp_path).policy.allow_write, switches(tmp_path)) == (("/data",), (True,) * 3)


def test_a_damaged_record_of_trust_is_replaced(ringfence, tmp_path, put):
    ringfence("init")
    put(Path(record_file(str(tmp_path))), "{")
    ringfence("init")
    assert switches(tmp_path) == (True, True, True)


def test_a_dry_run_shows_the_change_and_makes_none(ringfence, tmp_path, scratch_home):
    status, out, _ = ringfence("init", "--dry-run")
    assert (status, '+    "autoCommit": true' in out, identities(tmp_path, scratch_home)) == (0, True, {})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"taskTracker": {,}}', "line 1"),
        (b'{"taskTracker": []}', "expected an object"),
        (b'{"taskTracker": {"todo": "false"}}', "todo: expected true or false"),
        ("{}".encode("utf-16"), "UTF-8"),
    ],
)
def test_an_unusable_file_is_left_alone(ringfence, project_settings, content, cause):
    path = project_settings(content)
    status, _, err = ringfence("init")
    assert (status, cause in err, path.read_bytes()) == (2, True, content)


def test_a_link_is_not_written_through(ringfence, tmp_path, user_settings):
    target = user_settings(b"{}")
    (tmp_path / ".ringfence.json").symlink_to(target)
    assert ("symbolic link" in ringfence("init")[2], target.read_bytes()) == (True, b"{}")


@pytest.mark.parametrize("folder", ["~", "~/..", "link", "missing"])
def test_only_a_projects_folder_is_accepted(ringfence, tmp_path, scratch_home, folder):
    (tmp_path / "link").symlink_to(scratch_home)
    status, _, err = ringfence("init", folder)
    assert status == 2
    assert ("not a folder" if folder == "missing" else "home folder") in err
    assert identities(scratch_home) == {}


def test_it_warns_of_each_thing_that_is_missing_until_none_is(ringfence, tmp_path, git, user_settings):
    project = tmp_path / "my app"
    project.mkdir()
    err = ringfence("init", project)[2]
    assert ("not installed in any agent" in err, "no identity" in err) == (True, True)
    assert "no identity" not in ringfence("init", project, "--no-auto-commit", "--dry-run")[2]
    git("user.name", "Dev")
    git("user.email", "dev@example.com")
    ringfence("install", "claude", "--guard-only")
    assert "leaves out checkpoints" in ringfence("init", project)[2]
    user_settings()
    assert "Claude Code lacks hooks" in ringfence("init", project)[2]
    ringfence("install", "claude")
    assert (ringfence("init", project)[2], switches(project)) == ("", (True, True, True))


def test_it_holds_further_down_in_the_work_tree_but_not_in_a_nested_one(ringfence, tmp_path):
    for folder in (".git", "src/deep", "nested/.git"):
        (tmp_path / folder).mkdir(parents=True)
    ringfence("init")
    assert (switches(tmp_path / "src/deep"), switches(tmp_path / "nested")) == ((True,) * 3, (False,) * 3)
    os.remove(record_file(str(tmp_path)))
    assert switches(tmp_path / "src/deep") == (False,) * 3
