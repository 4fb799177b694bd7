"""A hook that a test starts finds no server in a developer's usual places. Here, ours plays such a server."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.databases.servers import PostgresServer, program, serving
from tracker.checkpoints.store.databases import programs

pytestmark = [pytest.mark.servers, pytest.mark.skipif(sys.platform == "win32", reason="needs a server")]

HOOK = [sys.executable, "-I", "-c", "from tracker.hosts.hook import main; main()", "claude"]


def free_low_port():
    for port in range(9100, 10_000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    pytest.fail("no low port is free")


@pytest.fixture(scope="module")
def server():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        server = PostgresServer(folder)
        server.port = free_low_port()
        server.make()
        argv = [program("postgres"), "-F", "-D", "data", "-h", "127.0.0.1", "-p", str(server.port)]
        probe = [*server.psql(), "-c", "select"]
        with serving([*argv, "-k", f"{folder},/tmp"], probe, cwd=folder, **server.owner):
            yield server


@pytest.mark.parametrize(("host", "is_saved"), [("127.0.0.1", False), ("/tmp", False), ("{folder}", True)])
def test_a_hook_saves_only_through_a_place_of_the_tests(server, tmp_path, user_settings, host, is_saved):
    user_settings(undoable="allow")
    place = f"-h {host.format(folder=server.folder)} -p {server.port} -U postgres"
    call = {"tool_name": "Bash", "tool_input": {"command": f"psql {place} -d postgres -c 'truncate people'"}}
    event = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(tmp_path), **call}
    environment = {name: os.environ[name] for name in ("HOME", "PATH", "XDG_CACHE_HOME")}
    done = subprocess.run(HOOK, input=json.dumps(event), env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert ("no server on this machine listens there" in done.stdout) != is_saved
    assert ('"ask"' in done.stdout) != is_saved


def test_an_engine_outside_the_tests_folders_is_not_found(tmp_path, monkeypatch):
    (tmp_path / "podman").touch(0o755)
    (tmp_path / "docker").symlink_to(Path(program("true")))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert programs.find_program("podman", "/nowhere", has_usual_places=False)
    assert not programs.find_program("docker", "/nowhere", has_usual_places=False)
