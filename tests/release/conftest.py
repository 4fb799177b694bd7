from pathlib import Path

import pytest

from tests.release import archive, records
from tests.release.user import User


@pytest.fixture(scope="session")
def frozen():
    return Path(__file__).with_name("0.1.0")


@pytest.fixture(scope="session")
def upgraded(frozen, tmp_path_factory):
    """Makes a user who has all that the release stored, and now has this version."""
    items = archive.read(frozen / "stored.txt")

    def make():
        user = User(tmp_path_factory.mktemp("upgraded"))
        archive.unpack(items, user)
        return user

    return make


@pytest.fixture(params=["as released", pytest.param("with other keys", marks=pytest.mark.slow)])
def user(upgraded, request):
    user = upgraded()
    if request.param == "with other keys":
        records.alter(user.home)
    return user
