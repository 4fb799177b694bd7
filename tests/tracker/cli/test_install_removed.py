"""What an install's entries do once the package has been removed without `ringfence uninstall`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.systems.windows import needs_posix
from tracker.base import events
from tracker.hosts import registry
from tracker.hosts.setup import commands, hook_file

pytestmark = needs_posix("Windows has no /bin/sh")

CALL_THROUGH_PLUGIN = """
const { default: plugin } = await import(process.argv[1]);
const showToast = async ({ body }) => console.log(body.message);
const hooks = await plugin.server({ directory: process.cwd(), client: { tui: { showToast } } });
for (const callID of ["first", "second"]) {
  await hooks["tool.execute.before"]({ sessionID: "s", tool: "bash", callID }, { args: { command: "ls" } });
}
"""
START_OF_PI = """
const { default: extension } = await import(process.argv[1]);
const context = { hasUI: true, ui: { notify: (text) => console.log(text) } };
await extension({ on: (event, handler) => handler({}, context) });
"""


@pytest.fixture
def program(tmp_path, monkeypatch):
    """The hook of an install that is gone."""
    path = tmp_path / "old venv" / "ringfence-hook"
    for module in (commands, hook_file):
        monkeypatch.setattr(module, "own_program", lambda name: str(path.with_name(name)))
    return path


def run_module(script, file):
    if shutil.which("node") is None:
        pytest.skip("node is not installed")
    module = shutil.copy(file, file.with_suffix(".mjs"))
    return subprocess.run(
        ["node", "--input-type=module", "-e", script, module], capture_output=True, text=True
    )


@pytest.mark.parametrize(
    "name", ["claude", "codex", "copilot", "cursor", "droid", "gemini", "grok", "kimi", "qwen"]
)
def test_each_entry_lets_the_agent_work_and_the_guards_name_their_file(ringfence, program, name):
    ringfence("install", name)
    host = registry.host(name)
    kinds_that_tell = set()
    for entry in host.installed_hooks("user"):
        done = subprocess.run(entry.command, shell=True, input="{}", capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        if done.stdout:
            kind = host.hooks.events[entry.event]
            kinds_that_tell.add(kind)
            answer = json.loads(done.stdout)
            [line] = answer.pop(host.hooks.notice_key).splitlines()
            assert "runs unguarded" in line and host.path("user") in line
            assert answer == (host.hooks.consent if kind == events.BEFORE_TOOL else {})
    assert kinds_that_tell == {events.SESSION_START, events.BEFORE_TOOL}


def test_the_plugin_says_so_once_but_a_broken_hook_stops_the_call(ringfence, program):
    ringfence("install", "opencode")
    file = Path(registry.host("opencode").path("user"))
    done = run_module(CALL_THROUGH_PLUGIN, file)
    [line] = done.stdout.splitlines()
    assert (done.returncode, str(file) in line) == (0, True)

    program.parent.mkdir()
    program.write_text("#!/a/python/that/is/gone\n")
    program.chmod(0o755)
    assert "Ringfence could not check this call" in run_module(CALL_THROUGH_PLUGIN, file).stderr


def test_the_loader_lets_pi_start(ringfence):
    ringfence("install", "pi")
    file = Path(registry.host("pi").path("user"))
    file.write_text(file.read_text().replace("/pi/extension/index.js", "/gone/index.js"))
    done = run_module(START_OF_PI, file)
    [line] = done.stdout.splitlines()
    assert (done.returncode, str(file) in line) == (0, True)
