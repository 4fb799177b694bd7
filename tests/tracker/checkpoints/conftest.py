import os
from pathlib import Path

import pytest

from tests.missing_tools import missing
from tests.tracker.checkpoints.workspace import IDENTITY, Agent, Folder

NEWER_GIT = Path(__file__).parents[3] / ".ci" / "tools" / "git" / "bin" / "git"


@pytest.fixture
def identity(scratch_home, monkeypatch):
    (scratch_home / ".gitconfig").write_text(IDENTITY)
    monkeypatch.delenv("EMAIL", raising=False)
    return scratch_home / ".gitconfig"


# The two rarer formats would triple the time of each test that takes this fixture.
_RARER_FORMATS = [pytest.param(name, marks=pytest.mark.slow) for name in ("sha256", "reftable")]


@pytest.fixture(params=["files", *_RARER_FORMATS])
def repository_format(request, identity, scratch_home, monkeypatch):
    """The format of each repository that `git init` makes in the test, `repo` included."""
    name = request.param
    if name == "files":
        return name
    if NEWER_GIT.exists():
        # Only git, and not the many other programs that are installed beside it.
        (folder := scratch_home / "bin").mkdir()
        (folder / "git").symlink_to(NEWER_GIT)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    key, question = ("Object", "object") if name == "sha256" else ("Ref", "ref")
    identity.write_text(f"{identity.read_text()}[init]\ndefault{key}Format = {name}\n")
    probe = Folder(scratch_home / "probe")
    probe.git("init", "--quiet")
    if probe.git("rev-parse", f"--show-{question}-format") != name:
        missing(f"needs git 2.47 or later, which .ci/run installs as {NEWER_GIT}")
    return name


@pytest.fixture
def plain(tmp_path, identity, user_settings):
    """A project that is no repository. TODO.md and the README are off."""
    user_settings(todo=False, readme=False)
    return Folder(tmp_path.resolve() / "project")


@pytest.fixture
def repo(plain, request):
    if "repository_format" in request.fixturenames:
        request.getfixturevalue("repository_format")
    plain.commit({"a.txt": "a\n", "b.txt": "b\n", "src/c.txt": "c\n", ".gitignore": ".env\n*.log\n"}, "first")
    return plain


@pytest.fixture
def one_disk(tmp_path, scratch_home):
    """For a test in which a file is moved or linked into the store."""
    if tmp_path.stat().st_dev != scratch_home.stat().st_dev:
        pytest.skip("the project and the store are on different disks")


@pytest.fixture
def agent(plain):
    return Agent(plain)


@pytest.fixture
def committer(repo):
    """An agent with task commits, for the files whose own `agent` makes none."""
    return Agent(repo)
