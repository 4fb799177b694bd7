import pytest

from tracker.cli.main import main

HOST_VARIABLES = """CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME PI_CODING_AGENT_DIR CLAUDE_PROJECT_DIR
GEMINI_PROJECT_DIR GEMINI_CLI_TRUST_WORKSPACE GEMINI_CLI_TRUSTED_FOLDERS_PATH""".split()


@pytest.fixture
def ringfence(capsys, monkeypatch, tmp_path, scratch_home):
    """Runs the command in the project at `tmp_path`, on a machine with no host. Gives status, out and err."""
    for variable in HOST_VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("PATH", str(scratch_home / "bin"))
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def put():
    """Writes a file, with the folders above it, and returns its path."""

    def write(path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
