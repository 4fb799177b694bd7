"""A roadmap and a park that pass from one pi to the next, and on to Claude Code."""

import json
import re

from tests.end_to_end.pi_rpc import PiRpc
from tests.end_to_end.test_pi_parks import offers, parks, save

ROADMAP_TOOLS = {f"roadmap_{verb}" for verb in ("list", "show", "plan", "next", "done")}


def planning(project):
    tasks = [{"title": "Set the posts", "status": "todo"}, {"title": "Hang the gate", "status": "doing"}]
    story = {"title": "Build", "description": "All of it.", "status": "todo", "tasks": tasks}
    epic = {"title": "Fence", "description": "For the goats.", "status": "todo", "priority": "high"}
    content = {
        "meta": {"id": "garden", "title": "Garden works", "status": "active", "tags": []},
        "epics": [epic | {"project": str(project), "stories": [story]}],
    }
    return "roadmap_plan", {"roadmapId": "garden", "action": "create", "content": content}


def finishing(task, prefix=""):
    return f"{prefix}roadmap_done", {"roadmapId": "garden", "taskId": f"E0.S0.{task}"}


def statuses(stage):
    (epic,) = json.loads((stage.home / ".pi/roadmap/garden.roadmap.json").read_text())["epics"]
    return [epic["status"], *(task["status"] for task in epic["stories"][0]["tasks"])]


def first_request(stage):
    return json.loads(stage.requests().splitlines()[0])


def test_work_outlives_the_conversation_and_the_host(stage, install):
    stage.give_git_an_identity()
    stage.git("commit", "--quiet", "--allow-empty", "-m", "Begin")
    pi, claude = install("pi"), install("claude")
    stage.ringfence("install", "pi", "claude", "--with", "roadmap")
    stage.write(".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})

    rpc = PiRpc(stage)
    stage.script(planning(stage.project))
    rpc.prompt(message="Plan the garden")
    unplanned = first_request(stage)
    assert {tool["function"]["name"] for tool in unplanned["tools"]} > ROADMAP_TOOLS
    assert [message["role"] for message in unplanned["messages"]] == ["system", "user"]
    assert "Hang the gate" in "".join(rpc.notices)

    stage.script(pi.create("posts"), finishing("T0"))
    rpc.prompt(message="Do the first task")
    assert (statuses(stage)[1:], any(offers(stage))) == (["done", "doing"], False)
    view = json.loads((stage.project / ".pi/roadmap/roadmap.json").read_text())
    assert re.search(r'"checkpoint": \{[^}]*"entries": \[\d+\]', json.dumps(view))
    question = rpc.command("/rollback", "Begin", False)[1]
    assert "Set the posts" in question["message"]

    stage.script(save("Finish the fence"))
    rpc.prompt(message="/park")
    assert offers(stage) == [True, False]
    assert rpc.quit() == 0
    (park,) = parks(stage)

    (stage.project / "by-hand").write_text("since\n")
    rpc = PiRpc(stage)
    stage.script(pi.create("paint"))
    rpc.prompt("Finish the fence", "Resume", message="/get-parks")
    system, resumption, context = first_request(stage)["messages"]
    assert system == unplanned["messages"][0]
    assert re.search(r"by-hand.*paint the fence", str(resumption), re.DOTALL)
    assert "Garden works" in str(context)
    assert not any(offers(stage))
    unshown = [message for message in rpc.ask("get_messages")["messages"] if message.get("display") is False]
    assert ["Garden works" in message["content"] for message in unshown] == [True]
    rpc.ask("compact")
    stage.script()
    rpc.prompt()
    assert "Garden works" in str(first_request(stage)["messages"][-1])
    assert rpc.quit() == 0
    assert stage.git("log", "--format=%s").splitlines() == ["Finish the fence", "Do the first task", "Begin"]
    assert "parked" not in (stage.project / "TODO.md").read_text()

    ours = "mcp__ringfence__"
    command = (stage.home / ".claude/commands/resume-park.md").read_text()
    resume = re.search(r"^ +(.+ resume) NAME$", command, re.MULTILINE)[1]
    stage.script(claude.shell(f"{resume} {park.name}"), (f"{ours}roadmap_next", {}), finishing("T1", ours))
    stage.run([*("/resume-park" if word == "go" else word for word in claude.headless), "mcp__ringfence"])
    asked, resumed, listed, _ = (line for line in stage.requests().splitlines() if f"{ours}save_park" in line)
    assert "resume NAME" in asked and "Garden works" in asked and "paint the fence" not in asked
    assert "paint the fence" in resumed
    assert listed.count("Hang the gate") > resumed.count("Hang the gate")
    assert statuses(stage) == ["done"] * 3
    assert ".pi/" not in stage.git("log", "--format=", "--name-only")
