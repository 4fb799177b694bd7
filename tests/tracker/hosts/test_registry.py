import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from guard import check_write
from guard.host_files import HOST_FILES
from tracker.hosts import registry

# Each process of the test gets this line in the registry, and no other change.
REGISTRATION = f"""
import sys
from tracker.hosts import registry
sys.path.append({str(Path(__file__).parent)!r})
registry.HOMES["acme"] = registry.Home("made_up")
"""


@pytest.fixture
def run(tmp_path, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(REGISTRATION)
    kept = {key: value for key, value in os.environ.items() if key == "HOME" or key.startswith("XDG_")}
    environment = kept | {"PATH": os.defpath, "PYTHONPATH": str(site)}

    def run(program, *arguments, given=""):
        command = [Path(sys.executable).parent / program, *arguments]
        ended = subprocess.run(
            command, input=given, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert (ended.returncode, ended.stderr) == (0, ""), ended.stdout
        return ended.stdout

    return run


@pytest.mark.slow
def test_a_host_that_only_the_registry_knows_of_works_throughout(run, tmp_path, scratch_home):
    folder = scratch_home / ".acme"
    assert "Acme Agent: created" in run("ringfence", "install", "acme", "--with", "jobs")
    commands = {"park.txt", "resume-park.txt", "ringfence-diff.txt", "ringfence-undo.txt"}
    assert set(os.listdir(folder)) == {"hooks.json", "mcp.json", *commands}
    command = json.loads((folder / "hooks.json").read_text())["hooks"]["BeforeRun"][0]["hooks"][0]["command"]

    def hook(event, **keys):
        payload = {"hook_event_name": event, "session_id": "one", "cwd": str(tmp_path), "tool_name": "run"}
        return run("/bin/sh", "-c", command, given=json.dumps(payload | keys))

    assert "[external-write]" in hook("BeforeRun", tool_input={"command": "touch /srv/f"})
    assert "could not check this call" in hook("BeforeRun", tool_input=None)
    (tmp_path / "notes").write_text("kept")
    assert hook("BeforeRun", tool_input={"command": "rm notes"}) == ""
    (tmp_path / "notes").unlink()
    assert hook("AfterRun", tool_input={"command": "rm notes"}) == hook("End") == ""
    run("ringfence", "undo", "--yes")
    assert (tmp_path / "notes").read_text() == "kept"

    health = json.loads(run("ringfence", "doctor", "--json"))["hosts"][-1]
    assert (health["host"], health["problems"]) == ("acme", [])
    assert health["installs"][0]["samples"] == {"outside_write": "stopped", "read": "allowed"}
    assert "it_spawn" in health["servers"][0]["tools"]
    assert health["commands"] == ["/park", "/resume-park", "/ringfence-diff", "/ringfence-undo"]

    run("ringfence", "uninstall", "acme")
    assert not folder.exists()

    (folder / "logs").mkdir(parents=True)
    (folder / "logs/one.jsonl").write_text(json.dumps({"ran": "touch /srv/f", "in": str(tmp_path)}))
    audit = json.loads(run("ringfence", "audit", "--json"))
    assert (audit["hosts"]["acme"], audit["verdicts"]["ask"]) == ({"transcripts": 1, "calls": 1}, 1)


@pytest.mark.parametrize("name", registry.hook_names())
def test_a_hook_imports_its_own_adapter_and_no_more_of_any_host(name):
    code = f"import sys; from tracker.hosts import hook; hook.registry.adapter({name!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True).stdout.split()
    packages = (*(home.package for home in registry.HOMES.values()), "tracker.hosts.setup")
    own = registry.HOMES[name].package
    assert {module for module in loaded if module.startswith(packages)} == {own, f"{own}.adapter"}


def test_each_host_goes_by_its_name_in_the_registry():
    assert [host.name for host in registry.hosts().values()] == list(registry.HOMES)


def test_the_guard_has_protected_paths_for_just_these_hosts():
    assert set(HOST_FILES) == set(registry.HOMES)


class WatchedEnvironment(dict):
    def __init__(self, **values):
        super().__init__(values)
        self.asked = set()

    def get(self, name, default=None):
        self.asked.add(name)
        return super().get(name, default)


@pytest.mark.parametrize("name", registry.HOMES)
def test_the_files_that_hold_the_guard_are_protected_wherever_they_are(
    name, tmp_path, scratch_home, monkeypatch
):
    def unprotected():
        paths = [host.path("user"), host.path("project"), *host.settings_files()]
        rules = {
            path: {finding.rule for finding in check_write(path, root=tmp_path).findings} for path in paths
        }
        return [path for path in paths if "protected-path" not in rules[path]]

    host = registry.hosts()[name]
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", environment := WatchedEnvironment(HOME=str(scratch_home)))
        host.folder()
    assert environment.asked == set(HOST_FILES[name]) - {""}
    monkeypatch.chdir(tmp_path)
    for variable in environment.asked:
        monkeypatch.delenv(variable, raising=False)
    assert unprotected() == []
    for variable in environment.asked:
        monkeypatch.setenv(variable, str(tmp_path / variable))
        assert host.path("user").startswith(str(tmp_path / variable))
        assert unprotected() == []
