"""The same promises on every host, with nobody there to ask."""

import json
import re
import shlex
import sysconfig

import pytest

from tests.end_to_end.agents import AGENTS
from tests.end_to_end.stage import ORIGINAL

each_host = pytest.mark.parametrize("host", AGENTS)


def last_event(stage, host):
    # It exits 1 for Codex, whose hooks nobody has approved here.
    report = json.loads(stage.ringfence("doctor", "--json", check=False))
    return next(entry for entry in report["hosts"] if entry["host"] == host)["last_event"]


@each_host
def test_outside_writes_are_stopped_and_the_model_is_told_why(stage, install, host):
    agent = install(host)
    created = stage.outside / "created.txt"
    stage.script(
        agent.shell("echo lost > ../outside/precious.txt"),
        agent.create(created),
        agent.shell("touch went-on"),
    )
    stage.run(agent.headless)
    assert stage.precious.read_text() == ORIGINAL
    assert not created.exists()
    assert (stage.project / "went-on").exists()
    assert f"ringfence allow {stage.precious} --once" in stage.requests()
    # Gemini refuses a file tool outside its workspace by itself, before any hook.
    assert host == "gemini" or f"ringfence allow {created} --once" in stage.requests()

    audit = json.loads(stage.ringfence("audit", "--json"))
    assert audit["hosts"][host] == {"transcripts": 1, "calls": 3}
    assert (audit["commands"], audit["verdicts"]["ask"], audit["skipped"]["damaged_lines"]) == (2, 2, 0)


@each_host
def test_inside_writes_run_and_the_model_hears_nothing_of_us(stage, install, host):
    agent = install(host)
    assert not last_event(stage, host)
    stage.script(agent.shell("cp ../outside/precious.txt copy"), agent.create(stage.project / "created"))
    stage.run(agent.headless)
    assert (stage.project / "copy").read_text() == ORIGINAL
    assert (stage.project / "created").read_text() == "new\n"
    assert "cp ../outside/precious.txt copy" in (sent := stage.requests())
    assert re.findall(r"(?i)(?:ringfence|</hook_context>|hook success|hook additional).{0,80}", sent) == []
    # The silence is that of a hook which ran.
    assert last_event(stage, host)


@pytest.mark.parametrize(
    ("host", "option"), [("claude", "--add-dir"), ("codex", "--add-dir"), ("gemini", "--include-directories")]
)
def test_a_folder_given_to_the_host_is_free(stage, install, host, option):
    agent = install(host)
    stage.script(agent.shell("echo more >> ../outside/precious.txt"), agent.shell("touch ../beside"))
    stage.run([*agent.headless, option, stage.outside])
    assert stage.precious.read_text() == ORIGINAL + "more\n"
    assert not (stage.folder / "beside").exists()


@pytest.mark.parametrize("again", [["resume", "--last"], []], ids=["resumed", "run anew"])
def test_on_codex_the_quoted_line_lets_the_command_through_once(stage, install, again):
    codex = install("codex")
    append = codex.shell("echo more >> ../outside/precious.txt")
    stage.script(append)
    stage.run(codex.headless)
    assert stage.precious.read_text() == ORIGINAL
    stage.ringfence(*shlex.split(re.search(r"ringfence (allow .*? --once)", stage.requests())[1]))
    stage.script(append, append)
    stage.run([*codex.headless[:-1], *again, "go"])
    assert stage.precious.read_text() == ORIGINAL + "more\n"


@each_host
def test_what_can_be_undone_goes_through_and_is_undone(stage, install, host):
    agent = install(host)
    stage.ringfence("install", host, "--allow-undoable")
    (scratch := stage.folder / "temp" / "scratch.txt").write_text(ORIGINAL)
    stage.script(
        agent.shell('echo new > "$TMPDIR/scratch.txt"'), agent.shell("echo > ../outside/precious.txt")
    )
    stage.run(agent.headless)
    assert (scratch.read_text(), stage.precious.read_text()) == ("new\n", ORIGINAL)
    stage.ringfence("undo", "--yes")
    assert scratch.read_text() == ORIGINAL


@each_host
def test_committed_entries_guard_a_teammate_and_do_not_stop_one_without_ringfence(stage, host):
    agent = AGENTS[host]
    agent.prepare(stage)
    stage.ringfence("install", host, "--project", "--portable")
    if host == "codex":
        with open(stage.home / ".codex" / "config.toml", "a") as file:
            file.write(f'[projects."{stage.project}"]\ntrust_level = "trusted"\n')
    command = [*agent.headless, *["-a"] * (host == "pi")]
    stage.script(agent.shell("echo more >> ../outside/precious.txt"))
    stage.run(command)
    assert stage.precious.read_text() == ORIGINAL + "more\n"
    stage.environment["PATH"] += f":{sysconfig.get_path('scripts')}"
    # Codex starts a login shell, which sets its own.
    stage.write(".profile", f"PATH={stage.environment['PATH']}\n")
    stage.script(agent.shell("echo more >> ../outside/precious.txt"))
    stage.run(command)
    assert stage.precious.read_text() == ORIGINAL + "more\n"
