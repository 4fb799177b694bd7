"""One short test for each further host, on the maker's own program."""

import json
import re

import pytest

from tests.end_to_end.agents import AGENTS
from tests.end_to_end.more_agents import MORE_AGENTS
from tests.end_to_end.stage import ORIGINAL


def stops_and_undoes(stage, agent):
    (notes := stage.project / "notes").write_text(ORIGINAL)
    created = stage.project / "created"
    outside = "echo lost > ../outside/precious.txt"
    stage.script(
        agent.shell(outside),
        agent.create(stage.outside / "new"),
        agent.shell("rm notes; exit 37"),
        agent.create(created),
    )
    stage.run(agent.headless)
    assert [path.read_text() for path in stage.outside.iterdir()] == [ORIGINAL]
    assert f"ringfence allow {stage.precious} --once" in stage.requests()
    assert (notes.exists(), created.exists()) == (False, True)
    [entry] = json.loads(stage.ringfence("log", "--json"))
    # The two refusals are steps too.
    assert (entry["host"], entry["state"], len(entry["step_ids"])) == (agent.name, "settled", 4)
    assert re.search(r"(?m)^\d+\.\d+ .*(exit|status)\D*37", stage.ringfence("show"))
    stage.ringfence("undo", "--yes")
    assert (notes.read_text(), created.exists()) == (ORIGINAL, False)


@pytest.mark.parametrize("name", MORE_AGENTS)
def test_an_outside_write_is_stopped_and_an_inside_delete_is_undone(stage, name):
    agent = MORE_AGENTS[name]
    agent.prepare(stage)
    stage.ringfence("install", agent.name, "--with", "roadmap")
    stops_and_undoes(stage, agent)
    audit = json.loads(stage.ringfence("audit", "--json"))
    assert (audit["hosts"][agent.name]["calls"], audit["verdicts"]["ask"]) == (4, 2)
    assert audit["skipped"]["unreadable_files"] == 0
    assert "No faults found" in stage.ringfence("doctor")


@pytest.mark.parametrize(("name", "scope"), [("Grok", []), ("Copilot", ["--project"])])
@pytest.mark.parametrize("has_its_own", [False, True])
def test_a_host_that_runs_claudes_hook_is_guarded_by_it(stage, name, scope, has_its_own):
    agent = MORE_AGENTS[name]
    agent.prepare(stage)
    AGENTS["claude"].prepare(stage)
    stage.ringfence("install", "claude", *scope)
    if has_its_own:
        stage.ringfence("install", agent.name)
    stops_and_undoes(stage, agent)
    hosts = json.loads(stage.ringfence("doctor", "--json", check=False))["hosts"]
    assert [host["host"] for host in hosts if host["last_event"]] == [agent.name]


def test_droid_is_guarded_where_its_hooks_have_a_file_of_their_own(stage):
    droid = MORE_AGENTS["Droid"]
    droid.prepare(stage)
    stage.write(".factory/hooks.json", {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]})
    stage.ringfence("install", "droid")
    stops_and_undoes(stage, droid)


def test_geminis_replace_is_logged_where_it_found_the_file(stage, install):
    gemini = install("gemini")
    (stage.project / "src").mkdir()
    (util := stage.project / "src" / "util.rs").write_text(ORIGINAL)
    edit = {"file_path": "util.rs", "instruction": "edit", "old_string": "original", "new_string": "new"}
    stage.script(("replace", edit), gemini.create("@src/new.rs"))
    stage.run(gemini.headless)
    assert sorted(path.read_text() for path in util.parent.iterdir()) == ["new\n"] * 2
    stage.ringfence("undo", "--yes")
    assert [path.read_text() for path in util.parent.iterdir()] == [ORIGINAL]
