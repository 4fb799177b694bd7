import json

import pytest
from rich.cells import cell_len

from guard import check
from tests.tracker.roadmap.plans import epic, plan, story, tasks_of

TITLE = "[red]:smile:[/] \x1b[2J"


@pytest.fixture
def planned(ringfence, put, tmp_path):
    content = plan(epic(story(TITLE, "设计数据模型并编写迁移脚本" * 3)), title=TITLE)
    path = put(tmp_path / "plan.json", json.dumps(content).encode("utf-8-sig"))
    assert ringfence("roadmap", "plan", "demo", path)[0] == 0


@pytest.mark.parametrize("arguments", [[], ["show", "demo"], ["list"], ["next"]])
def test_titles_stay_text(ringfence, planned, arguments):
    status, out, _ = ringfence("roadmap", *arguments)
    assert status == 0 and "[red]:smile:[/] \\x1b[2J" in out and "\x1b" not in out


def test_a_narrow_tree_wraps_and_loses_nothing(ringfence, planned, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    out = ringfence("roadmap")[1]
    assert max(map(cell_len, out.splitlines())) <= 30 and out.count("脚") == 3


def test_done_and_reopen(ringfence, planned):
    assert "marked as done" in ringfence("roadmap", "done", "demo", "E0.S0.T0", "--note", "ok")[1]
    assert json.loads(ringfence("roadmap", "--json")[1])[0]["progress"] == {
        "done": 1,
        "total": 2,
        "percent": 50,
    }
    assert ringfence("roadmap", "reopen", "demo", "E0.S0.T0")[0] == 0
    assert [each["id"] for each in json.loads(ringfence("roadmap", "next", "--json")[1])] == [
        "E0.S0.T0",
        "E0.S0.T1",
    ]
    assert ringfence("roadmap", "reopen", "demo", "E0.S0.T0")[::2] == (
        2,
        'Error: Task "E0.S0.T0" is not done: it is todo.\n',
    )


def test_each_fault_of_an_edited_plan_gets_a_line(ringfence, planned, put, tmp_path):
    before = ringfence("roadmap", "show", "demo", "--json")[1]
    content = json.loads(before)
    for task in tasks_of(content):
        task["status"] = "soon"
    status, _, err = ringfence("roadmap", "plan", "demo", put(tmp_path / "plan.json", json.dumps(content)))
    assert status == 2 and sum(line.startswith("Error: $.epics[0]") for line in err.splitlines()) == 2
    assert ringfence("roadmap", "show", "demo", "--json")[1] == before


def test_json_stays_json_beside_a_damaged_file(ringfence, planned, put, scratch_home):
    put(scratch_home / ".pi/roadmap/bad.roadmap.json", "{")
    _, out, err = ringfence("roadmap", "list", "--json")
    assert [each["id"] for each in json.loads(out)] == ["demo"] and "bad.roadmap.json" in err


@pytest.mark.parametrize(
    ("arguments", "verdict", "read_only"),
    [
        *((each, "allow", True) for each in ("", "--json", "list", "show a --json", "next --limit 3")),
        *((each, "allow", False) for each in ("done a E0.S0.T0", "plan a plan.json")),
        ("reopen a E0.S0.T0", "ask", False),
    ],
)
def test_what_an_agent_may_run(arguments, verdict, read_only):
    report = check(f"ringfence roadmap {arguments}", root="/home/dev/project")
    assert (report.verdict, report.read_only) == (verdict, read_only)
