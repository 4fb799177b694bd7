"""pi's dialog, and the life of the Python child."""

import json
import re
import sys
import time

import psutil
import pytest

from tests.end_to_end.pi_rpc import PiRpc
from tests.end_to_end.stage import ORIGINAL, PATIENCE_SECONDS, REPOSITORY

ONCE, FOR_SESSION, DENY = range(3)
APPEND = ("bash", {"command": "echo more >> ../outside/precious.txt"})


@pytest.fixture
def pi(install):
    return install("pi")


def children_of(rpc):
    below = psutil.Process(rpc.process.pid).children()
    return [child for child in below if "tracker.hosts.pi" in child.cmdline()]


def loader(stage, python, *more):
    """Another copy of the extension, for `-e`."""
    path = stage.folder / "loader.js"
    source = json.dumps(str(REPOSITORY / "tracker/hosts/pi/extension/index.js"))
    arguments = json.dumps([str(python), *more])
    path.write_text(
        f"import {{ createExtension }} from {source};\nexport default createExtension(...{arguments});"
    )
    return path


def python_running(stage, code):
    path = stage.folder / "python"
    (stage.folder / "child.py").write_text(code)
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I "{stage.folder}/child.py"\n')
    path.chmod(0o755)
    return path


def test_the_dialog_answered_each_way(stage, pi):
    rpc = PiRpc(stage)
    stage.script(APPEND, APPEND, APPEND)
    first, *_ = rpc.prompt(DENY, {"cancelled": True}, {"value": "yes"})
    assert str(stage.precious) in first["title"]
    assert first["options"] == ["Allow once", f"Allow {stage.outside} for this session", "Deny"]
    assert stage.precious.read_text() == ORIGINAL
    assert "The user said no" in stage.requests()

    stage.script(APPEND, APPEND, pi.create("@../outside/created"))
    rpc.prompt(ONCE, FOR_SESSION)
    assert stage.precious.read_text() == ORIGINAL + "more\n" * 2
    assert (stage.outside / "created").exists()

    (old_child,) = children_of(rpc)
    rpc.send(type="new_session")
    rpc.until("response")
    stage.script(APPEND)
    rpc.prompt(DENY)
    assert stage.precious.read_text() == ORIGINAL + "more\n" * 2
    old_child.wait(PATIENCE_SECONDS)
    assert rpc.quit() == 0


def test_an_abort_closes_the_dialog_and_a_dead_child_is_replaced(stage, pi):
    rpc = PiRpc(stage)
    stage.script(APPEND)
    rpc.send(type="prompt", message="go")
    rpc.until("select")
    rpc.send(type="abort")
    assert rpc.until("agent_settled")["aborted"]
    assert stage.precious.read_text() == ORIGINAL

    (child,) = children_of(rpc)
    child.kill()
    child.wait(PATIENCE_SECONDS)
    stage.script(APPEND)
    rpc.prompt(ONCE)
    assert stage.precious.read_text() == ORIGINAL + "more\n"


def test_the_deadline_waits_for_the_user(stage, pi):
    rpc = PiRpc(stage, "--no-extensions", "-e", loader(stage, sys.executable, 10_000))
    stage.script(APPEND)
    rpc.send(type="prompt", message="go")
    dialog = rpc.until("select")
    time.sleep(11)
    rpc.send(type="extension_ui_response", id=dialog["id"], value=dialog["options"][ONCE])
    rpc.until("agent_settled")
    assert stage.precious.read_text() == ORIGINAL + "more\n"


def test_the_overlapping_calls_of_a_script_each_get_their_question(stage, pi):
    rpc = PiRpc(stage, "--tools", "+codemode")
    code = 'await Promise.allSettled(["a", "b"].map((n) => tools.bash({command: `touch ../outside/${n}`})))'
    stage.script(("codemode", {"code": code}))
    allowed, _ = rpc.prompt(ONCE, DENY)
    (created,) = set(stage.outside.iterdir()) - {stage.precious}
    assert str(created) in allowed["title"]


def test_the_model_is_sent_the_very_same_as_without_us(stage, pi):
    def sent():
        stage.script(pi.shell("touch inside"), pi.create("created"))
        stage.run(pi.headless)
        return re.sub(r"call_\d+", "call", stage.requests())

    guarded = sent()
    stage.ringfence("uninstall", "pi")
    assert guarded == sent()
    assert len(guarded.splitlines()) == 3


def test_two_copies_ask_once(stage, pi):
    rpc = PiRpc(stage, "-e", loader(stage, sys.executable))
    stage.script(APPEND)
    rpc.prompt(ONCE)
    assert stage.precious.read_text() == ORIGINAL + "more\n"
    assert len(children_of(rpc)) == 1


def test_an_existing_setting_warns_the_user_alone(stage, pi):
    stage.write("elsewhere/settings.json", {"taskTracker": {"todo": False, "externalWrite": "warn"}})
    stage.write("elsewhere/models.json", (stage.home / ".pi/agent/models.json").read_text())
    rpc = PiRpc(stage, "--agent-dir", stage.home / "elsewhere", "-e", loader(stage, sys.executable))
    stage.script(APPEND)
    rpc.prompt()
    assert stage.precious.read_text() == ORIGINAL + "more\n"
    assert [str(stage.precious) in notice for notice in rpc.notices] == [True]
    assert "ringfence" not in stage.requests().lower()


def test_a_project_loosens_the_guard_only_once_pi_trusts_it(stage, pi):
    (stage.project / ".pi").mkdir()
    (stage.project / ".pi/settings.json").write_text('{"taskTracker": {"guard": false}}')
    for options, expected in (((), ORIGINAL), (("-a",), ORIGINAL + "more\n")):
        stage.script(APPEND)
        stage.run([*pi.headless, *options])
        assert stage.precious.read_text() == expected


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (None, "ENOENT"),
        ("raise SystemExit('broken \\x1b[2J')", "status 1: broken \\\\u{1b}[2J"),
        ("import sys; sys.stdin.read()", "no answer after 1 seconds"),
    ],
    ids=["missing", "crashing", "silent"],
)
def test_without_a_working_child_tools_are_stopped_and_pi_goes_on(stage, pi, code, cause):
    python = python_running(stage, code) if code else stage.folder / "missing"
    deadline = [1000] if "no answer" in cause else []
    stage.script(pi.shell("touch inside"))
    result = stage.run([*pi.headless, "--no-extensions", "-e", loader(stage, python, *deadline)])
    assert not (stage.project / "inside").exists()
    assert cause in stage.requests()
    assert "Ringfence could not start" in result.stderr


def test_a_declared_tool_reaches_the_model_and_runs(stage, pi):
    code = """
from tracker import features
from tracker.base import tools
from tracker.hosts.pi.__main__ import main
schema = {"type": "object", "properties": {"word": {"type": "string"}}}
shout = lambda use: use.arguments["word"].upper()
tool = tools.Tool("shout", "Says it louder.", schema, shout)
features.tools_of = lambda feature: [tool] * (feature == "restate")
main()
"""
    stage.script(("shout", {"word": "quietly"}))
    stage.run([*pi.headless, "--no-extensions", "-e", loader(stage, python_running(stage, code))])
    first, second = stage.requests().splitlines()
    assert "Says it louder." in first
    assert "QUIETLY" in second


def test_another_extensions_run_and_its_veto_become_events(stage, pi):
    code = """
from tracker.hosts.pi import adapter
from tracker.hosts.pi.__main__ import main
from tracker.base.events import Answer
adapter.handle = lambda _, event: Answer(notices=[f"{event.kind} {event.call and event.call.id}"])
main()
"""
    other = stage.folder / "other.js"
    other.write_text("""export default (pi) => {
  pi.on("tool_call", ({ toolName }) => ({ block: toolName === "write" }));
  const message = { customType: "other", content: "wake up", display: false };
  pi.registerCommand("wake", { handler: () => void pi.sendMessage(message, { triggerTurn: true }) });
};""")
    rpc = PiRpc(stage, "--no-extensions", "-e", loader(stage, python_running(stage, code)), "-e", other)
    stage.script(pi.create("vetoed"), pi.shell("ls"))
    rpc.prompt(message="/wake")
    assert [notice.removeprefix("Ringfence: ").removesuffix(" None") for notice in rpc.notices] == [
        "session start",
        "prompt",
        "before tool call_1",
        "tool refused call_1",
        "before tool call_2",
        "after tool call_2",
        "settled",
    ]
