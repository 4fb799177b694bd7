"""`roadmap_next` over 100 roadmaps of 1,000 tasks, against reading their JSON."""

from __future__ import annotations

import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

from tracker.base.events import Session
from tracker.base.tools import Use
from tracker.features import tools_of
from tracker.roadmap import store
from tracker.roadmap.items import PRIORITIES, Item

_ROADMAPS = 100
_WIDTH = 10
_ROUNDS = 15
_AIM = 3
# Fewer keys make the reading cheaper, and so the aim harder.
_BARE, _USUAL, _WAITING = "only id, title and status", "with eids, dates and notes", "every task waiting"


def _document(name: str, shape: str, chance: random.Random) -> Item:
    eids = count(1)

    def item(item_id: str, status: str) -> Item:
        made: Item = {"id": item_id, "title": f"Work on {item_id}", "status": status}
        if shape != _BARE:
            made["eid"] = next(eids)
        if shape == _USUAL:
            made |= {"createdDate": "2025-01-15", "priority": chance.choice(PRIORITIES)}
            made |= {"doneDate": "2025-02-01", "note": "Checked by its tests."} if status == "done" else {}
        return made

    def task(task_id: str) -> Item:
        made = item(task_id, "todo" if shape == _WAITING else chance.choice(("todo", "todo", "done")))
        is_waiting = shape == _WAITING or (shape == _USUAL and chance.random() < 0.2)
        return made | ({"dependsOn": [made["eid"] - 1]} if is_waiting else {})

    def story(story_id: str) -> Item:
        return item(story_id, "doing") | {"tasks": [task(f"{story_id}.T{n}") for n in range(_WIDTH)]}

    def epic(epic_id: str) -> Item:
        return item(epic_id, "doing") | {"stories": [story(f"{epic_id}.S{n}") for n in range(_WIDTH)]}

    meta = {"id": name, "title": name, "status": "active"}
    return {"meta": meta, "epics": [epic(f"E{n}") for n in range(_WIDTH)]}


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _ratio(shape: str, home: str) -> float:
    chance = random.Random(1)
    paths = [Path(store.path_for(f"plan-{number}")) for number in range(_ROADMAPS)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(_document(f"plan-{number}", shape, chance), indent=2))
    tool = next(tool for tool in tools_of("roadmap") if tool.name == "roadmap_next")
    use = Use(Session("cli", "", home), {})
    text = tool.run(use)
    if "Warning" in text or text.count("- [todo]") != (0 if shape == _WAITING else 5):
        sys.exit(f"roadmap_next gave a wrong answer:\n{text}")

    def read() -> None:
        for path in paths:
            json.loads(path.read_bytes())

    rounds = [(_seconds(read), _seconds(lambda: tool.run(use))) for _ in range(_ROUNDS)]
    reading, choosing = map(statistics.median, zip(*rounds, strict=True))
    ratio: float = choosing / reading
    print(f"{shape:<27} reading {reading * 1e3:4.0f} ms  next {choosing * 1e3:4.0f} ms  {ratio:.2f} times")
    return ratio


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = os.environ["USERPROFILE"] = home
        worst = max(_ratio(shape, home) for shape in (_USUAL, _BARE, _WAITING))
    print(f"The aim is at most {_AIM} times.")
    sys.exit(worst > _AIM)


if __name__ == "__main__":
    main()
