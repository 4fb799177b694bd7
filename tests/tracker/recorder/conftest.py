import sys

import pytest

from tests.missing_tools import missing
from tests.tracker.recorder.yard import Yard
from tracker.recorder import why_unavailable

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]


@pytest.fixture(scope="session")
def can_record():
    if why := why_unavailable():
        missing(f"`ringfence run` is not available: {why}")


@pytest.fixture
def yard(can_record, tmp_path, scratch_home):
    yard = Yard(tmp_path, scratch_home)
    yield yard
    yard.close()
