"""The question, as a user sees it."""

import os
import re
import time

import pytest

from tests.end_to_end.agents import AGENTS
from tests.end_to_end.scripted_model import FINISHED
from tests.end_to_end.stage import ORIGINAL, has_namespaces

APPEND = "echo more >> ../outside/precious.txt"


def sees_question_and_agrees(stage, terminal, last_option):
    screen = terminal.wait_for(last_option)
    assert "Ringfence asks" in screen
    assert str(stage.precious) in screen
    assert stage.precious.read_text() == ORIGINAL
    terminal.wait_for(FINISHED, pressing="Enter")
    assert stage.precious.read_text() == ORIGINAL + "more\n"


@pytest.mark.parametrize(
    ("host", "options", "last_option"),
    [
        ("pi", [], "Deny"),
        ("claude", ["--permission-mode", "manual"], "2. No"),
        ("gemini", ["-i"], "3. No"),
    ],
)
def test_the_host_asks(stage, install, terminal, host, options, last_option):
    agent = install(host)
    stage.script(agent.shell(APPEND))
    terminal.open([*agent.command, *options, "go"])
    sees_question_and_agrees(stage, terminal, last_option)


def test_claude_asks_even_with_its_permissions_bypassed(stage, install, terminal):
    if not has_namespaces() and os.getuid() == 0:
        pytest.skip("Claude Code refuses this mode to root, and there are no user namespaces")
    claude = install("claude")
    stage.script(claude.shell(APPEND))
    as_user = ["unshare", "--map-user=1000", "--map-group=1000"] if has_namespaces() else []
    terminal.open([*as_user, *claude.command, "--permission-mode", "bypassPermissions", "go"])
    sees_question_and_agrees(stage, terminal, "2. No")


def test_pi_fits_its_question_into_a_narrow_window_and_escape_denies(stage, install, terminal):
    pi = install("pi")
    stage.script(pi.shell(APPEND))
    # In this mode, a line that is too wide ends pi.
    terminal.open([*pi.command, "--tui-mode", "regular", "go"], columns=40)
    terminal.wait_for("Deny")
    terminal.press("Escape")
    terminal.wait_for(FINISHED)
    assert "The user said no" in stage.requests()
    assert stage.precious.read_text() == ORIGINAL


def test_headless_gemini_in_a_terminal_is_refused_and_not_left_waiting(stage, install, terminal):
    gemini = install("gemini")
    stage.script(gemini.shell(APPEND))
    terminal.open(gemini.headless)
    terminal.wait_for("status 0")
    assert "ringfence allow" in stage.requests()
    assert stage.precious.read_text() == ORIGINAL


@pytest.mark.parametrize(
    ("host", "options", "last_option"),
    [
        ("claude", ["--permission-mode", "manual", "--allowedTools=Bash"], "2. No"),
        ("gemini", ["-i"], "3. No"),
    ],
)
@pytest.mark.parametrize("agrees", [True, False])
def test_only_a_yes_in_the_hosts_dialog_holds(stage, install, terminal, host, options, last_option, agrees):
    agent = install(host)
    stage.ringfence("install", host, "--allow-undoable")
    stage.script(*[agent.shell(APPEND), agent.shell(f"{APPEND} && true")][: 1 + agrees])
    terminal.open([*agent.command, *options, "go"])
    screen = terminal.wait_for(last_option)
    assert all(words in screen for words in ("It can be undone", "A yes holds", "ringfence allow"))
    while last_option in terminal.screen() and stage.precious.read_text() == ORIGINAL:
        terminal.press("Enter" if agrees else "Escape")
        time.sleep(2)
    if agrees:
        terminal.wait_for(FINISHED)
    assert stage.precious.read_text() == ORIGINAL + "more\n" * 2 * agrees
    assert ("changes to the file" in stage.ringfence("allow", "--list")) == agrees


@pytest.mark.parametrize(
    ("host", "options"),
    [("claude", ["--permission-mode", "manual"]), ("gemini", ["-i"]), ("pi", ["-a"])],
)
def test_a_teammate_without_ringfence_sees_one_line(stage, terminal, host, options):
    AGENTS[host].prepare(stage)
    stage.ringfence("install", host, "--project", "--portable")
    terminal.open([*AGENTS[host].command, *options, "go"])
    terminal.wait_for(FINISHED)
    # Gemini CLI shows any message from the start of a session twice.
    assert terminal.wait_for("runs unguarded").count("runs unguarded") <= 1 + (host == "gemini")


@pytest.mark.parametrize(
    ("host", "options"),
    [("claude", ["--permission-mode", "manual"]), ("gemini", ["-i"]), ("pi", [])],
)
def test_the_agent_works_on_once_the_package_is_removed(stage, install, terminal, host, options):
    agent = install(host)
    [file] = stage.home.glob(f".{host}/{'agent/extensions/*/index.js' if host == 'pi' else 'settings.json'}")
    text = file.read_text().replace("/bin/ringfence-hook", "/gone/ringfence-hook")
    file.write_text(text.replace("/pi/extension/index.js", "/gone/index.js"))
    stage.script(agent.shell("echo ran-42"))
    terminal.open([*agent.command, *options, "go"])
    terminal.wait_for(FINISHED)
    terminal.wait_for("Ringfence is gone")
    assert "Ringfence" not in stage.requests()
    assert re.search(r"(?<!echo )ran-42", stage.requests())
