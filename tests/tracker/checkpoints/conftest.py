import pytest

from tests.tracker.checkpoints.workspace import IDENTITY, Agent, Folder


@pytest.fixture
def identity(scratch_home, monkeypatch):
    (scratch_home / ".gitconfig").write_text(IDENTITY)
    monkeypatch.delenv("EMAIL", raising=False)
    return scratch_home / ".gitconfig"


@pytest.fixture
def plain(tmp_path, identity, user_settings):
    """A project that is no repository. TODO.md and the README are off."""
    user_settings(todo=False, readme=False)
    return Folder(tmp_path.resolve() / "project")


@pytest.fixture
def repo(plain):
    plain.commit({"a.txt": "a\n", "b.txt": "b\n", "src/c.txt": "c\n", ".gitignore": ".env\n*.log\n"}, "first")
    return plain


@pytest.fixture
def agent(plain):
    return Agent(plain)
