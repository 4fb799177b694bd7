import pytest

from corpus.resident import ResidentGuard
from corpus.sandbox import Sandbox

# Links that are there before the command: out of the project, to nothing, within it, and back into it.
LINKS = """
cd ~/project
ln -s /srv/data out
ln -s ../notes.txt note
ln -s ../../other src/up
ln -s /tmp/new dangling
ln -s src here
ln -s /home/dev/project/docs /srv/data/back
"""


@pytest.fixture(scope="session")
def resident(sandbox):
    with ResidentGuard(sandbox) as guard:
        yield guard


@pytest.fixture(scope="session")
def linked_sandbox(sandbox):
    return Sandbox(LINKS)


@pytest.fixture(scope="session")
def linked_resident(linked_sandbox):
    with ResidentGuard(linked_sandbox) as guard:
        yield guard
