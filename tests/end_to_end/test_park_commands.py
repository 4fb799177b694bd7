"""The park commands that an install adds, as each real host finds and runs them."""

import json
import re
import shlex
import sys

import pytest

from tests.end_to_end.stage import REPOSITORY
from tests.tracker.jobs.bench import WAIT
from tracker.hosts.setup.commands import own_program

PROGRAM = own_program("ringfence")
PARK = shlex.join([PROGRAM, "park"])
HANDOFF = {
    "title": "Move the invoices",
    "background": "The old table is full.",
    "task": "Copy every row.",
    "progress": ["Half of the rows are copied"],
    "leftToDo": ["Copy the quince rows"],
}
SAVE = f"{PARK} save <<'EOF'\n{json.dumps(HANDOFF)}\nEOF"
START_JOB = """
import json, os, sys
from tracker.base.events import Session
from tracker.base.tools import Use
from tracker.dispatch import handle
from tracker.jobs.tools import TOOLS
TOOLS[0].run(Use(Session("pi", "earlier", os.getcwd()), json.loads(sys.argv[1]), dispatch=handle))
"""
each_host = pytest.mark.parametrize("host", ["claude", "codex", "gemini"])


def invoking(agent, words):
    """Codex runs in its sandbox, where neither the state folder nor .git can be written."""
    changed = {
        "go": f"{'$' if agent.name == 'codex' else '/'}{words}",
        "danger-full-access": "workspace-write",
    }
    # The scratch home may lie in /tmp, which the sandbox would leave open.
    closed = ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"] * (agent.name == "codex")
    return [changed.get(argument, argument) for argument in agent.headless] + closed


def as_sent(text):
    return text.replace(str(REPOSITORY), "")


@each_host
def test_park_reaches_the_model_which_saves_without_a_question(stage, install, host):
    agent = install(host)
    (stage.project / "draft.sql").write_text("select 1;\n")
    stage.script(agent.shell(SAVE))
    stage.run(invoking(agent, "park mind the walnut"))
    first = stage.requests().splitlines()[0]
    assert "Take on nothing new" in first and "mind the walnut" in first and as_sent(f"{PARK} save") in first
    assert "resume-park" not in first
    (saved,) = json.loads(stage.ringfence("park", "list", "--json"))
    assert (saved["title"], saved["changedFiles"]) == (HANDOFF["title"], ["draft.sql"])
    assert saved["name"] in stage.requests()


@each_host
def test_work_parked_elsewhere_is_resumed_and_made_obsolete(stage, install, host):
    agent = install(host)
    stage.run(["bash", "-c", SAVE])
    (stage.project / "later.txt").write_text("new\n")
    stage.script(agent.shell(f"{PARK} resume move"), agent.shell(f"{PARK} obsolete move"))
    stage.run(invoking(agent, "resume-park the walnut one"))
    first = stage.requests().splitlines()[0]
    assert as_sent(f"{PARK} resume NAME") in first and "the walnut one" in first
    assert "Copy the quince rows" in stage.requests() and "- later.txt" in stage.requests()
    assert json.loads(stage.ringfence("park", "list", "--all", "--json"))[0]["status"] == "obsolete"


@each_host
def test_a_projects_commands_cost_nothing_until_they_are_invoked(stage, install, host):
    agent = install(host)
    stage.ringfence("uninstall", host)
    stage.ringfence("install", host, "--project")
    stage.run(agent.headless)
    assert stage.requests()
    assert re.findall(r".{0,60}(?:save a handoff|parked work|Take on nothing).{0,60}", stage.requests()) == []
    stage.run(invoking(agent, "park"))
    assert "Take on nothing new" in stage.requests()


def test_inside_codexs_sandbox_a_running_job_is_not_lost(stage, install):
    agent = install("codex")
    stage.write(".config/ringfence/settings.json", {"taskTracker": {"features": ["parks", "jobs"]}})
    order = {"command": WAIT, "patience": 1, "name": "copy rows"}
    stage.run([sys.executable, "-I", "-c", START_JOB, json.dumps(order)])
    try:
        stage.script(
            agent.shell("[ -w .git ] || [ -w ~/.local/state/ringfence ] || touch both-are-shut"),
            agent.shell(SAVE),
            agent.shell(f"{PARK} resume"),
        )
        stage.run(invoking(agent, "park"))
    finally:
        (stage.project / "go").touch()
    assert (stage.project / "both-are-shut").exists()
    assert re.search(r"\(copy rows\): (no result yet|still running)", stage.requests())
