"""Small plans, and someone who calls the tools with them."""

import json
from pathlib import Path

from tracker.base.events import Session
from tracker.base.tools import Use
from tracker.features import tools_of
from tracker.roadmap import store
from tracker.roadmap.items import places_in


def task(title, status="todo", **keys):
    return {"title": title, "status": status, **keys}


def story(*tasks, title="Story", **keys):
    return {
        "title": title,
        "tasks": [task(each) if isinstance(each, str) else each for each in tasks],
        **keys,
    }


def epic(*stories, title="Epic", project=".", **keys):
    return {"title": title, "project": project, "stories": list(stories), **keys}


def plan(*epics, **meta):
    return {"meta": {"title": "Plan", **meta}, "epics": list(epics)}


def tasks_of(document):
    return document["epics"][0]["stories"][0]["tasks"]


class Planner:
    def __init__(self, root, session="one"):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.session = session

    def call(self, name, **arguments):
        tool = next(tool for tool in tools_of("roadmap") if tool.name == f"roadmap_{name}")
        return tool.run(Use(Session("pi", self.session, str(self.root)), arguments))

    def create(self, content, name="plan"):
        return self.call("plan", roadmapId=name, action="create", content=content)

    def update(self, content, name="plan"):
        return self.call("plan", roadmapId=name, action="update", content=content)

    def done(self, task_id, name="plan", **more):
        return self.call("done", roadmapId=name, taskId=task_id, **more)

    def path(self, name="plan"):
        return Path(store.existing_path(name) or store.path_for(name))

    def put(self, content, name="plan"):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())

    def stored(self, name="plan"):
        return json.loads(self.path(name).read_bytes())

    def items(self, key=None, name="plan"):
        return {item["id"]: item.get(key) if key else item for item, _ in places_in(self.stored(name))}

    def upcoming(self, **arguments):
        lines = self.call("next", **arguments).splitlines()
        return [line.split(": ")[1].split(" (")[0] for line in lines if line.startswith("- ")]

    def view(self, folder=None):
        return json.loads(((folder or self.root) / ".pi/roadmap/roadmap.json").read_bytes())
