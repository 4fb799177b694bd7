"""Each test runs once for each frozen release, or from the one that its mark `since` names."""

import os
from contextlib import contextmanager

import pytest

from tests.in_process import hook_answer, run_ringfence
from tests.release import archive, records
from tests.release.user import User


class InProcessUser(User):
    """A user of this version, whose `ringfence` and `ringfence-hook` run in the test's process."""

    def run_ringfence(self, *arguments, text="", status=0, cwd=None):
        if arguments[0] == "run":
            # This command forks, and ends the process that it runs in.
            return super().run_ringfence(*arguments, text=text, status=status, cwd=cwd)
        with _usual_umask():
            done = run_ringfence(arguments, cwd or self.project, self.environment, text)
        assert status in (None, done.returncode), (arguments, done.stdout, done.stderr)
        return done

    def run_hook(self, host, event, cwd):
        with _usual_umask():
            return hook_answer(host, event, cwd, self.environment) or {}


@contextmanager
def _usual_umask():
    earlier = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(earlier)


def pytest_configure(config):
    config.addinivalue_line("markers", "since(release): needs what that release was the first to store")


def pytest_generate_tests(metafunc):
    if "frozen" in metafunc.fixturenames:
        names = list(archive.RELEASES)
        if mark := metafunc.definition.get_closest_marker("since"):
            names = names[names.index(mark.args[0]) :]
        metafunc.parametrize("frozen", [archive.RELEASES[name] for name in names], ids=names)


@pytest.fixture
def upgraded(frozen, tmp_path_factory):
    """Makes a user who has all that the release stored, and now has this version."""
    if os.name == "nt":
        pytest.skip("the frozen home folders were written on Linux, with its paths, modes and links")
    items = archive.read(frozen / "stored.txt")

    def make():
        user = InProcessUser(tmp_path_factory.mktemp("upgraded"))
        archive.unpack(items, user)
        return user

    return make


_SLOW_WAYS = [pytest.param(way, marks=pytest.mark.slow) for way in ("with other keys", "packed")]
_PACK = "from tests.tracker.checkpoints.store_layout import keep_up; keep_up()"


@pytest.fixture(params=["as released", *_SLOW_WAYS])
def user(upgraded, request):
    user = upgraded()
    if request.param == "with other keys":
        records.alter(user.home)
    if request.param == "packed":
        user.run(user.python, "-c", _PACK, cwd=request.config.rootpath)
        assert list(user.home.glob(f"{records.STATE}/checkpoints/copies/??/*")) == []
    return user
