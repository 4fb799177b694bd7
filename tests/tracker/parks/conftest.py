import subprocess
from pathlib import Path

import pytest

from tracker.parks.handoff import handoff_in
from tracker.parks.store import Shelf


@pytest.fixture
def fields():
    return {
        "title": "Move rows",
        "background": "Full.",
        "task": "Copy.",
        "progress": ["a"],
        "leftToDo": ["b"],
    }


@pytest.fixture
def shelf(tmp_path):
    return Shelf(tmp_path)


@pytest.fixture
def save(shelf, fields):
    return lambda **changed: Path(shelf.save(handoff_in(fields | changed)))


@pytest.fixture
def git(tmp_path):
    def run(*arguments):
        command = ["git", "-c", "user.name=One", "-c", "user.email=one@example.com", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout.strip()

    run("init", "--quiet", "--initial-branch=main")
    return run
