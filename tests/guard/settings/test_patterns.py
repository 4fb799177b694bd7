"""The settings `keep` and `skip`."""

import json
from pathlib import Path

import pytest

from guard.settings import load_settings, trust
from guard.settings.files import project_file, user_file

pytestmark = pytest.mark.parametrize("key", ["keep", "skip"])


def write(path, record):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(record))
    return Path(path).read_bytes()


def test_there_are_none_by_default(key, tmp_path):
    assert getattr(load_settings(tmp_path), key) == ()


def test_a_trusted_projects_patterns_follow_the_users_in_order(key, tmp_path):
    write(user_file(), {"taskTracker": {key: ["*.iso", "!a.iso"]}})
    content = write(project_file(tmp_path), {"taskTracker": {key: ["*.iso", "data/"]}})
    write(trust.record_file(tmp_path), trust.record_for(tmp_path, content))
    settings = load_settings(tmp_path)
    assert (getattr(settings, key), settings.problems) == (("*.iso", "!a.iso", "*.iso", "data/"), [])


def test_an_untrusted_project_adds_none(key, tmp_path):
    write(user_file(), {"taskTracker": {key: ["*.iso"]}})
    write(project_file(tmp_path), {"taskTracker": {key: ["*"]}})
    settings = load_settings(tmp_path)
    assert getattr(settings, key) == ("*.iso",)
    (problem,) = settings.problems
    assert f"{key}: changes what checkpoints save, so it is ignored" in problem


@pytest.mark.parametrize("value", ["*.iso", {}, ["*", 1], ["*", ""], ["*", " "], ["a\nb"], ["a\r"], ["a\0"]])
def test_a_wrong_list_is_named_and_ignored_whole(key, value):
    write(user_file(), {"taskTracker": {key: value}})
    settings = load_settings(None)
    assert getattr(settings, key) == ()
    (problem,) = settings.problems
    assert f"settings.json: {key}: expected a " in problem
