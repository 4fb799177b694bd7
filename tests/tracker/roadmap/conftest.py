import pytest

from tests.tracker.roadmap.plans import Planner


@pytest.fixture
def planner(tmp_path):
    return Planner(tmp_path.resolve() / "project")
