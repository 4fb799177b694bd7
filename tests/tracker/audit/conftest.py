import json

import pytest

from tracker.cli.main import main

ROOT = "/srv/work/shop"


@pytest.fixture(autouse=True)
def no_real_hosts(monkeypatch, tmp_path):
    names = "CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME PI_CODING_AGENT_DIR PI_CODING_AGENT_SESSION_DIR"
    for name in names.split():
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_audit(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["audit", *map(str, arguments)])
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def audit(run_audit):
    """The JSON document, with the counts of its groups also under `by_folder` and `by_rule`."""

    def run(*paths):
        status, out, err = run_audit("--json", *paths)
        assert (status, err) == (0, "")
        found = json.loads(out)
        found["by_folder"] = {group["folder"]: group["calls"] for group in found["folders"]}
        found["by_rule"] = {group["rule"]: group["calls"] for group in found["rules"]}
        return found

    return run


@pytest.fixture
def write(tmp_path):
    def write(*rows, to="session.jsonl"):
        path = tmp_path / to
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


@pytest.fixture
def claude_row():
    def row(call_id, tool="Bash", cwd=ROOT, **arguments):
        block = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
        return {"type": "assistant", "sessionId": "s1", "cwd": cwd, "message": {"content": [block]}}

    return row


@pytest.fixture
def commands(write, claude_row):
    """Writes a transcript in which an agent runs these commands."""

    def commands(*texts, cwd=ROOT):
        return write(*(claude_row(f"t{number}", cwd=cwd, command=text) for number, text in enumerate(texts)))

    return commands
