import pytest

from tests.tracker.jobs.bench import Bench


@pytest.fixture
def bench(tmp_path, user_settings):
    user_settings(features=["jobs"])
    bench = Bench(tmp_path)
    yield bench
    bench.close()
