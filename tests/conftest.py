"""Keeps every test away from the real user's home folder, settings and caches."""

import json
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """One cache for the whole run, so that the parser's tables are built once."""
    cache = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache))
        yield cache


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory):
    """An empty home folder for each test. It lies outside `tmp_path`, which tests use as a project."""
    # Not tmp_path_factory.mktemp, which lists all earlier folders and so slows thousands of tests down.
    home = Path(tempfile.mkdtemp(prefix="home", dir=tmp_path_factory.getbasetemp()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("USERPROFILE", str(home))
        patch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
        patch.setenv("XDG_STATE_HOME", str(home / ".local" / "state"))
        yield home


@pytest.fixture
def user_settings(scratch_home):
    """Writes the user's settings file, from keys or from raw bytes, and returns its path."""
    return _settings_writer(scratch_home / ".config" / "ringfence" / "settings.json")


@pytest.fixture
def project_settings(tmp_path):
    """The same for the project at `tmp_path`."""
    return _settings_writer(tmp_path / ".ringfence.json")


def _settings_writer(path):
    def write(raw=None, /, **keys):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(json.dumps({"taskTracker": keys}).encode() if raw is None else raw)
        return path

    return write
