"""The hosts whose files have a shape of their own."""

import json
import tomllib

import pytest

HOSTS = ("copilot", "cursor", "droid", "grok", "kilo", "kimi", "opencode", "qwen")


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in found if path.parent.name not in ("ringfence", "installs")}


@pytest.mark.parametrize("host", HOSTS)
def test_it_installs_passes_the_doctor_and_leaves_nothing(ringfence, scratch_home, host):
    assert ringfence("install", host)[0] == 0
    [health] = [each for each in json.loads(ringfence("doctor", "--json")[1])["hosts"] if each["installs"]]
    assert (health["host"], [each for each in health["problems"] if each["fault"]]) == (host, [])
    assert health["installs"][0]["samples"] == {"outside_write": "stopped", "read": "allowed"}
    assert ringfence("install", host, "--with", "jobs")[0] == 0
    written = files_in(scratch_home)
    assert any(f'"--host", "{host}"' in " ".join(text.decode().split()) for text in written.values())
    ringfence("install", host)
    assert files_in(scratch_home) == written
    assert ringfence("uninstall", host)[0] == 0
    assert files_in(scratch_home) == {}


@pytest.mark.parametrize(
    ("host", "name", "content"),
    [
        ("cursor", ".cursor/hooks.json", '{"version": 1, "hooks": {"stop": [{"command": "./mine"}]}}\r\n'),
        ("cursor", ".cursor/hooks.json", '{\n  "hooks": {}\n}'),
        ("droid", ".factory/hooks.json", '{"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}'),
        ("kimi", ".kimi-code/config.toml", '\ufeffmodel = "m"\r\n\r\n[a]\r\nb = 1 # mine'),
        ("kimi", ".kimi-code/config.toml", '[[hooks]]\nevent = "Stop"\ncommand = "true"\n\n# last\n'),
        ("kimi", ".kimi-code/config.toml", "hooks = []\n[a]\n"),
        (
            "opencode",
            ".config/opencode/opencode.json",
            '{\n  // mine\n  "mcp": {"a": {"command": ["b"]},},\n}\n',
        ),
    ],
)
def test_the_users_file_gets_its_bytes_back(ringfence, scratch_home, put, host, name, content):
    path = put(scratch_home / name, content)
    assert ringfence("install", host, "--with", "roadmap")[0] == 0
    assert b"ringfence" in path.read_bytes()
    ringfence("uninstall", host)
    assert path.read_bytes() == content.encode()


def test_kimi_gets_only_the_keys_that_it_knows_and_nothing_for_one_project(ringfence, scratch_home, tmp_path):
    ringfence("install", "kimi")
    hooks = tomllib.loads((scratch_home / ".kimi-code/config.toml").read_text())["hooks"]
    assert {key for hook in hooks for key in hook} == {"event", "matcher", "command", "timeout"}
    written = files_in(scratch_home)
    status, _, err = ringfence("install", "kimi", "--project")
    assert (status, "has no hooks for one project" in err) == (1, True)
    ringfence("uninstall", "--project")
    assert (files_in(scratch_home), files_in(tmp_path)) == (written, {})


def test_install_says_what_has_never_been_run(ringfence):
    assert ringfence("install", "cursor", "copilot")[1].count("never been run") == 2
