import json
import re
import tomllib
from pathlib import Path

import pytest

from tracker.hosts.setup.commands import own_program

FILES = {
    "claude": ".claude/commands/park.md",
    "codex": ".codex/skills/park/SKILL.md",
    "gemini": ".gemini/commands/park.toml",
}
each_host = pytest.mark.parametrize("host", FILES)


def examined(ringfence, host):
    report = next(
        each for each in json.loads(ringfence("doctor", "--json")[1])["hosts"] if each["host"] == host
    )
    problems = [each for each in report["problems"] if "--with parks" in each["next_step"]]
    return [name[1:] for name in report["commands"] if "park" in name], [
        (each["fault"], each["message"]) for each in problems
    ]


@each_host
@pytest.mark.parametrize("removal", [["uninstall"], ["install", "--guard-only"]])
def test_the_commands_come_and_go(ringfence, scratch_home, host, removal):
    ringfence("install", host)
    text = (scratch_home / FILES[host]).read_text()
    assert f"{Path(own_program('ringfence')).as_posix()} park save" in re.sub(r"\\+", "/", text)
    assert examined(ringfence, host) == (["park", "resume-park"], [])
    assert ringfence(*removal, host)[0] == 0
    left = [path.name for path in (scratch_home / f".{host}").rglob("*")]
    assert left == (["hooks.json" if host == "codex" else "settings.json"] if "install" in removal else [])
    assert examined(ringfence, host) == ([], [])


@each_host
@pytest.mark.parametrize("content", ["mine", ""])
def test_a_users_own_command_stays(ringfence, put, scratch_home, host, content):
    own = put(scratch_home / FILES[host], content)
    status, _, err = ringfence("install", host)
    assert status == 0 and err.count(f"{own} is your own") == 1
    assert not (own.parent / "agents").exists()
    commands, [(is_fault, message)] = examined(ringfence, host)
    assert (commands, is_fault) == (["resume-park"], False) and str(own) in message
    ringfence("uninstall", host)
    assert own.read_text() == content


@each_host
def test_doctor_finds_a_lost_command_and_a_moved_install(ringfence, scratch_home, host):
    ringfence("install", host)
    path = scratch_home / FILES[host]
    path.write_text(path.read_text().replace(json.dumps(own_program("ringfence")), '"/old/ringfence"'))
    _, [(is_fault, message)] = examined(ringfence, host)
    assert is_fault and "/old/ringfence, which does not exist" in message
    ringfence("install", host)
    assert examined(ringfence, host)[1] == []
    path.unlink()
    commands, [(is_fault, message)] = examined(ringfence, host)
    assert (commands, is_fault) == (["resume-park"], True) and f"{path} is missing" in message


def test_an_awkward_path_is_quoted(ringfence, scratch_home, monkeypatch):
    monkeypatch.setattr("tracker.hosts.setup.commands.own_program", lambda name: f'/my """ \\tools/{name}')
    ringfence("install", "gemini")
    command = tomllib.loads((scratch_home / FILES["gemini"]).read_text())
    assert '\'/my """ \\tools/ringfence\' park save' in command["prompt"]


@each_host
def test_diff_and_undo_follow_checkpoints_and_an_install_without_them_is_a_fault(
    ringfence, scratch_home, user_settings, host
):
    def report():
        return next(
            each for each in json.loads(ringfence("doctor", "--json")[1])["hosts"] if each["host"] == host
        )

    def files():
        return [
            path
            for path in scratch_home.glob(f".{host}/**/*")
            if "ringfence-" in str(path) and path.is_file()
        ]

    user_settings(features=["checkpoints"])
    ringfence("install", host)
    before = report()
    assert [name[1:] for name in before["commands"]] == ["ringfence-diff", "ringfence-undo"]
    removed = files()
    for path in removed:
        path.unlink()
    added = [problem for problem in report()["problems"] if problem not in before["problems"]]
    assert all(problem["fault"] for problem in added)
    assert sorted(problem["message"].partition(" is missing, ")[0] for problem in added) == sorted(
        map(str, removed)
    )
    ringfence("install", host)
    assert files()
    user_settings(features=["parks"])
    ringfence("install", host)
    assert files() == []
