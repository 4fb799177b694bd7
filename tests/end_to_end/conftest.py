import shutil

import pytest

from tests.end_to_end.agents import AGENTS
from tests.end_to_end.stage import HOST_PROGRAMS, Stage
from tests.end_to_end.terminal import Terminal
from tests.missing_tools import missing


@pytest.fixture
def stage(tmp_path_factory):
    if not (HOST_PROGRAMS.parent / "installed").exists():
        missing("the hosts are not installed: run .ci/hosts")
    stage = Stage(tmp_path_factory.mktemp("stage"))
    yield stage
    stage.close()


@pytest.fixture
def install(stage):
    """Sets a host up as its user would, and returns its description."""

    def install(name):
        AGENTS[name].prepare(stage)
        stage.ringfence("install", name)
        return AGENTS[name]

    return install


@pytest.fixture
def terminal(stage):
    if not shutil.which("tmux"):
        missing("tmux is not installed")
    terminal = Terminal(stage)
    yield terminal
    terminal.close()
