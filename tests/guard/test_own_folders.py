"""Ringfence's store and settings, where the project holds them."""

import pytest

from guard import check

FILES = (
    ".local/state/ringfence/checkpoints/projects/ab/log/1.json",
    ".local/state/ringfence/checkpoints/copies/0f/12ab",
    ".local/state/ringfence/jobs/one/output.log",
    ".config/ringfence/settings.json",
    "notes/a.json",
    "backup/a.txt",
)


@pytest.fixture
def home(scratch_home):
    for name in FILES:
        (scratch_home / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch_home / name).touch()
    return scratch_home.resolve()


def rules(command, root, **arguments):
    return sorted({finding.rule for finding in check(command, root=root, **arguments).findings})


@pytest.mark.parametrize(
    "command",
    [
        "find . -type f -name '*.json' -delete",
        "find . -iname '*.JSON' -delete",
        "find . -name '*.log' -exec truncate -s 0 {} +",
        "find . -name settings.json -exec sed -i s/a/b/ {} +",
        r"find . \( -name '*.pyc' -o -name '*.log' \) -delete",
        r"find . ! \( -name '*.pyc' -o -name '*.o' \) -type f -delete",
        "find . -name '1*' -print0 | xargs -0 rm",
        "find . -type f -mtime +30 -delete",
        "find .local -size +1M -delete",
        "find . -type d -name log -exec rm -rf {} +",
        "find . -name state -exec mv {} old \\;",
        "find .local/state/ringfence -name '*.none' -delete",
        "grep -rl foo . | xargs sed -i s/foo/bar/",
        "rm .local/state/*/checkpoints/projects/*/log/*",
        "rm -r .local/*/*/check*",
        "rm .config/ringfence/*",
        'for f in .config/*/*.json; do echo > "$f"; done',
        "shopt -s globstar dotglob; rm **/*.json",
        "cp -r backup/. .",
        "rsync -a backup/ .config/",
        "tar xf a.tar -C .local",
        "python3 -c \"import pathlib\nfor p in pathlib.Path('.').rglob('*.json'): p.unlink()\"",
    ],
)
def test_what_reaches_them_asks(home, command):
    assert rules(command, home) == ["protected-path"]


@pytest.mark.parametrize(
    "command",
    [
        "find . -name '*.pyc' -delete",
        "find . -iname '*.jpg' -delete",
        r"find . -type f \( -name '*.pyc' -o -name '*.o' \) -delete",
        "find . -name __pycache__ -exec rm -rf {} +",
        "find . -name log -delete",
        "find . -name 'z*' | xargs rm",
        "find . -name package.json -delete",
        "find . -maxdepth 1 -name '*.json' -delete",
        "find notes -name '*.json' -delete",
        "find . -name '*.json' -exec cp {} notes \\;",
        "rm *.json */*.json */*/*.json",
        "rm -rf * .config/other .local/share/*",
        "cp -r backup notes; cp -r notes/a.json .",
        "tar xf a.tar; ruff format .",
    ],
)
def test_what_does_not_is_free(home, command):
    assert rules(command, home) == []


def test_powershell(home):
    command = "Get-ChildItem -Recurse -Force -Filter {} | Remove-Item"
    assert rules(command.format("*.json"), home, shell="powershell") == ["protected-path"]
    assert rules(command.format("*.pyc"), home, shell="powershell") == []


def test_the_records_of_this_very_call_count(scratch_home):
    assert rules("find . -name '*.json' -delete", scratch_home) == ["protected-path"]


def test_a_store_that_was_moved_into_the_project(tmp_path, monkeypatch):
    assert rules("find . -name '*.json' -delete", tmp_path) == []
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    assert rules("find . -name '*.json' -delete", tmp_path) == ["protected-path"]


@pytest.mark.parametrize("words", ["undo --git", "undo 3 --git --yes", "undo --yes --git"])
def test_undo_of_the_repository_is_protected(tmp_path, words):
    assert rules(f"ringfence {words}", tmp_path) == ["protected-path"]
    assert rules(f"ringfence {words} --dry-run", tmp_path) == []


@pytest.mark.parametrize("command", ["undo 3", "back", "restore a.txt", "rollback 3", "forget"])
@pytest.mark.parametrize("option", ["--project ../other", "--project=../other", "--project --dry-run"])
def test_taking_back_is_protected_in_another_project_too(tmp_path, command, option):
    assert rules(f"ringfence {command} {option} --yes", tmp_path) == ["protected-path"]
    assert rules(f"ringfence {command} {option} --dry-run", tmp_path) == []


@pytest.mark.parametrize("words", ["log --all --since 8h --session undo", "diff --project undo 3"])
def test_looking_at_another_project_is_free(tmp_path, words):
    assert rules(f"ringfence {words}", tmp_path) == []


def test_a_restore_into_a_folder_writes_there(tmp_path):
    assert sorted(rules("ringfence restore a --to /srv/out", tmp_path)) == [
        "external-write",
        "protected-path",
    ]
    assert rules("ringfence restore a --to out", tmp_path) == ["protected-path"]
    assert rules("ringfence restore a --to --dry-run", tmp_path) == ["protected-path"]
    assert rules("ringfence restore a --to /srv/out --dry-run", tmp_path) == []


def test_a_restore_of_a_version_is_no_question_for_the_programs_version(tmp_path):
    assert rules("ringfence restore a --version 1f2e --yes", tmp_path) == ["protected-path"]
