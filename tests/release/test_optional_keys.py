"""A record loads without any one of its optional keys. Each test stores a copy of one for each such key.

The other files' tests also run on records with unknown keys, and without the keys that have their default.
"""

import json
import re
import shutil

import pytest

from tests.release import records
from tests.release.records import STATE


@pytest.fixture
def user(upgraded):
    return upgraded()


def variants(user, path):
    record = json.loads(path.read_text())
    return [records.without(record, key) for key in records.optional_in(path, user.home)]


def test_every_kind_of_record_is_in_the_table(user):
    folders = STATE, ".config/ringfence/trusted", ".pi/roadmap"
    stored = {path for folder in folders for path in (user.home / folder).rglob("*.json*")}
    assert stored - {path for pattern in records.OPTIONAL for path in user.home.glob(pattern)} == set()


def test_entries(user):
    paths = user.home.glob(f"{STATE}/checkpoints/projects/*/log/3.json")
    [path] = [path for path in paths if json.loads(path.read_text())["root"] == str(user.project)]
    copies = dict(enumerate(variants(user, path), 100))
    for number, record in copies.items():
        path.with_stem(str(number)).write_text(json.dumps(record | {"id": number}))
    listed = {entry["id"]: entry["files"] for entry in user.json("log")}
    assert [listed.get(number) for number in copies] == [listed[3]] * len(copies)


def test_jobs(user):
    session = user.home / STATE / "jobs" / "claude-runner"
    folder = session / (session / "numbers" / "2").read_text()
    copies = [(path.name, each) for path in folder.glob("*.json") for each in variants(user, path)]
    for number, (name, record) in enumerate(copies):
        copy = shutil.copytree(folder, session / f"a{number:05}")
        (copy / name).write_text(json.dumps(record))
    listed = [job["exit_code"] for job in user.json("jobs") if job["command"] == "echo broken; exit 3"]
    assert listed == [3] * (len(copies) + 1)


def test_parks(user):
    [path] = user.project.glob(".pi/park/*invoices*")
    for key in records.OPTIONAL_IN_PARKS:
        text, count = re.subn(rf"(?m)^{key}:.*\n(  .*\n)*", "", path.read_text(encoding="utf-8"))
        assert count == 1
        path.with_stem(key).write_text(text, encoding="utf-8")
    assert len(user.json("park", "list")) == len(records.OPTIONAL_IN_PARKS) + 1


def test_roadmaps(user):
    path = user.home / ".pi/roadmap/shop.roadmap.json"
    copies = variants(user, path)
    for number, record in enumerate(copies):
        path.with_name(f"copy-{number}.roadmap.json").write_text(json.dumps(record))
    assert [roadmap["progress"]["total"] for roadmap in user.json("roadmap")] == [2] * (len(copies) + 1)
