"""Databases in containers. The servers and the listeners are real, and `docker` is a stand-in."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path

import pytest

from guard import check
from tests.databases.relays import python_relay
from tests.databases.servers import free_port, program, running_postgres
from tests.databases.servers import mariadb_server as mariadb_server
from tracker.checkpoints.store.databases import listeners
from tracker.checkpoints.store.databases.container_engines import may_be_engines
from tracker.checkpoints.store.databases.listeners import ListeningSocket, Program
from tracker.checkpoints.store.databases.protocol import Unreachable
from tracker.checkpoints.store.databases.servers import clients_for, confirm, open_database

pytestmark = [pytest.mark.servers, pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")]
PASSWORD = "only-in-the-environment"
EXEC = ("docker", "exec", "-i", "shop-db-1")


class Docker:
    def __init__(self, folder):
        self.folder = folder
        self.endpoint = f"unix://{folder}/engine.sock"
        self._containers = []
        script = Path(__file__).with_name("docker_stand_in.py")
        words = shlex.join([sys.executable, "-IS", str(script), str(folder)])
        (folder / "docker").write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        (folder / "docker").chmod(0o755)
        (folder / "containers.json").write_text("[]")
        (folder / "calls").touch()

    def add(self, service, port, *, published=None, variables=(), network="shop_default", project=None):
        """Add a container that has whatever listens on `port`, and the folder `project` at /app."""
        identity = sha256(service.encode()).hexdigest()
        inside = self.folder / identity
        inside.mkdir()
        (inside / "net").symlink_to("/proc/net")
        for listener in listeners.on_port(port):
            for each in listener.programs:
                (inside / str(each.pid)).symlink_to(f"/proc/{each.pid}")
        bindings = [{"HostIp": "127.0.0.1", "HostPort": str(published)}] if published else None
        path = f"PATH={os.path.dirname(program('pg_dump'))}:/usr/bin:/bin"
        self._containers.append(
            {
                "Id": identity,
                "Name": f"/shop-{service}-1",
                "State": {"Running": True},
                "Config": {"Env": [path, *variables], "WorkingDir": "/app" if project else ""},
                "Mounts": [{"Type": "bind", "Source": str(project), "Destination": "/app"}]
                if project
                else [],
                "HostConfig": {"ExtraHosts": None},
                "NetworkSettings": {
                    "Ports": {f"{port}/tcp": bindings},
                    "Networks": {network: {"Aliases": [service]}},
                },
            }
        )
        (self.folder / "containers.json").write_text(json.dumps(self._containers))

    def calls(self):
        return (self.folder / "calls").read_text()


@pytest.fixture(scope="module")
def server():
    with running_postgres() as running:
        running.sql(f"create role guarded superuser login password '{PASSWORD}'; create database shop")
        yield running


@pytest.fixture
def docker(monkeypatch):
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        docker = Docker(Path(folder))
        # No real engine's command is on this PATH, but the tests' own client is.
        if client := shutil.which("mariadb"):
            Path(folder, "mariadb").symlink_to(client)
        monkeypatch.setenv("PATH", folder)
        monkeypatch.setenv("DOCKER_HOST", docker.endpoint)
        for name in ("DOCKER_CONTEXT", "DOCKER_CONFIG"):
            monkeypatch.delenv(name, raising=False)
        with python_relay(f"{folder}/engine.sock", 0, free_port(), name="dockerd"):
            yield docker


def answer(address, passwords=()):
    clients = clients_for(address, passwords)
    return clients.run("psql", ["-At"], deadline=time.monotonic() + 30, stdin=b"select current_user").strip()


def test_a_published_database_is_saved_and_restored_in_its_container(server, docker):
    port = int(free_port())
    docker.add("db", server.port, published=port, variables=["PGSERVICE=live", "PGPORT=1"])
    server.sql("create table t as select 1 as n", "shop")
    with python_relay("127.0.0.1", port, server.port, name="docker-proxy") as proxy:
        database = open_database(server.address("shop", "guarded")._replace(port=port), [PASSWORD])
        version = database.save(time.monotonic() + 60)
        server.sql("drop table t", "shop")
        database.restore(version)
        assert not proxy.was_reached()
    assert server.sql("table t", "shop") == "1"
    assert "pg_dump" in docker.calls()
    assert PASSWORD not in docker.calls()


@pytest.mark.parametrize(("name", "is_published"), [("ssh", True), ("docker-proxy", False)])
def test_both_the_listener_and_the_engine_have_to_agree(server, docker, name, is_published):
    port = int(free_port())
    docker.add("db", server.port, published=port if is_published else None)
    with python_relay("127.0.0.1", port, server.port, name=name) as relay:
        with pytest.raises(Unreachable, match=r"ssh listens there|no container on this machine"):
            answer(server.address("shop")._replace(port=port))
        assert not relay.was_reached()
    assert "exec" not in docker.calls()


def test_a_container_that_relays_gets_no_connection(server, docker):
    inner, outer = int(free_port()), int(free_port())
    with (
        python_relay("127.0.0.1", inner, server.port, name="pgbouncer") as relay,
        python_relay("127.0.0.1", outer, inner, name="docker-proxy"),
    ):
        docker.add("db", inner, published=outer)
        address = server.address("shop")
        for each in (address._replace(port=outer), address._replace(port=inner, container=EXEC)):
            with pytest.raises(Unreachable, match="in the container shop-db-1 is not proven"):
                answer(each)
        assert not relay.was_reached()


@pytest.mark.parametrize(
    "words",
    [
        "docker exec -i shop-db-1",
        "./docker container exec -it -u postgres shop-db-1",
        "docker compose -f dev.yml --project-name=shop exec -T db",
        "docker-compose exec -T db",
    ],
)
def test_a_client_that_runs_in_the_container(server, docker, words):
    docker.add("db", server.port, variables=[f"PGHOST={server.folder}", "PGUSER=postgres"])
    address = server.address("shop", "")._replace(host="", container=tuple(words.split()))
    assert answer(address) == b"postgres"


def test_mariadb_is_saved_and_restored_in_its_container(mariadb_server, docker):
    maria = mariadb_server
    maria.sql("create database shop; create table shop.t as select 1 as n")
    docker.add("db", maria.port, variables=["MYSQL_UNIX_PORT=/nowhere"])
    database = open_database(maria.address("shop")._replace(container=EXEC), [])
    version = database.save(time.monotonic() + 60)
    maria.sql("drop table shop.t")
    database.restore(version)
    assert maria.sql("select n from shop.t") == "1"
    assert "mariadb-dump" in docker.calls()


def test_the_containers_own_password_is_tried(server, docker):
    docker.add("db", server.port, variables=[f"POSTGRES_PASSWORD={PASSWORD}"])
    assert answer(server.address("shop", "guarded")._replace(container=EXEC), ["old"]) == b"guarded"


@pytest.mark.parametrize(("network", "is_local"), [("shop_default", True), ("other", False)])
def test_a_client_reaches_a_service_on_its_own_network(server, docker, network, is_local):
    docker.add("db", server.port)
    docker.add("web", int(free_port()), network=network)
    address = server.address("shop")._replace(host="db", container=("docker", "compose", "exec", "-T", "web"))
    if is_local:
        assert answer(address) == b"postgres"
    else:
        with pytest.raises(Unreachable, match="db is not a container on this machine"):
            answer(address)


def compose_project(folder, port):
    """Returns the URL that the Compose file gives to `web`."""
    url = f"postgres://guarded:{PASSWORD}@db:{port}/shop"
    web = {
        "image": "node",
        "working_dir": "/app",
        "volumes": [".:/app"],
        "environment": {"DATABASE_URL": url},
    }
    (folder / "prisma").mkdir(parents=True)
    (folder / "prisma/schema.prisma").write_text('datasource db {\n  url = env("DATABASE_URL")\n}')
    (folder / "package.json").write_text('{"scripts": {"reset": "prisma migrate reset"}}')
    (folder / "compose.yaml").write_text(json.dumps({"services": {"db": {"image": "postgres"}, "web": web}}))
    return url


@pytest.mark.parametrize("is_stale", [False, True])
def test_a_drop_is_spared_only_if_the_running_container_names_the_saved_database(
    server, docker, tmp_path, user_settings, is_stale
):
    root = tmp_path.resolve() / "project"
    url = compose_project(root, server.port)
    user_settings(undoable="allow")
    docker.add("db", server.port)
    own_url = url.replace("/shop", "/older") if is_stale else url
    docker.add("web", int(free_port()), variables=[f"DATABASE_URL={own_url}", "DEBUG=1"], project=root)
    event = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(root), "tool_name": "Bash"}
    event |= {
        "permission_mode": "default",
        "tool_input": {"command": "docker compose exec web npm run reset"},
    }
    hook = Path(sys.executable).parent / "ringfence-hook"
    done = subprocess.run(
        [hook, "claude"], input=json.dumps(event), capture_output=True, text=True, check=True
    )
    output = json.loads(done.stdout or "{}").get("hookSpecificOutput", {})
    assert (output.get("permissionDecision") == "ask") is is_stale
    assert ("shop-web-1 has another DATABASE_URL" in done.stdout) is is_stale
    assert ("pg_dump" in docker.calls()) is not is_stale
    assert PASSWORD not in done.stdout + done.stderr + docker.calls()


@pytest.mark.parametrize(
    ("differences", "reason"),
    [
        ({"variables": []}, "another DATABASE_URL"),
        ({"variables": ["DATABASE_URL={url}", "UNREAD=1"]}, ""),
        ({"project": "/host_mnt{root}"}, ""),
        ({"project": "{root}-worktree"}, "another mount at /app"),
        ({"project": ""}, "another working folder"),
        ({"network": "older"}, "db is not a container"),
    ],
)
def test_what_the_running_container_has_to_agree_on(docker, tmp_path, differences, reason):
    root = tmp_path.resolve() / "project"
    url = compose_project(root, 5432)
    web = {"variables": ["DATABASE_URL={url}"], "project": "{root}"} | differences
    web |= {"variables": [each.format(url=url) for each in web["variables"]]}
    docker.add("db", int(free_port()))
    docker.add("web", int(free_port()), **web | {"project": web["project"].format(root=root)})
    (use,) = check("docker compose exec web npx prisma migrate reset", root=root).databases
    (premises,) = use.premises
    assert PASSWORD not in repr(use)
    with pytest.raises(Unreachable, match=reason) if reason else nullcontext():
        confirm(premises, use.address, str(root))


@pytest.mark.parametrize("variable", ["PGHOST=far.test", "PGHOSTADDR=192.0.2.1", "PGSERVICE=live"])
def test_a_containers_variables_may_make_it_remote(server, docker, variable):
    docker.add("db", server.port, variables=[variable])
    with pytest.raises(Unreachable, match="machine"):
        clients_for(server.address("shop")._replace(host="", container=EXEC))


@pytest.mark.parametrize(
    "words",
    [
        "kubectl exec -i shop-db-1",
        "docker run -i shop-db-1",
        "docker --config . exec -i shop-db-1",
        "docker -H ssh://far.test exec -i shop-db-1",
        "docker --context=unknown exec -i shop-db-1",
        "docker exec --env-file live.env shop-db-1",
    ],
)
def test_other_words_are_never_run(server, docker, words):
    docker.add("db", server.port)
    with pytest.raises(Unreachable):
        clients_for(server.address("shop")._replace(container=tuple(words.split())))
    assert not docker.calls()


def test_an_engine_that_is_remote_or_relayed_is_never_asked(server, docker, monkeypatch):
    docker.add("db", server.port)
    with python_relay(docker.folder / "far.sock", 0, free_port(), name="ssh") as relay:
        for endpoint in (
            "ssh://far.test",
            f"tcp://127.0.0.1:{free_port()}",
            f"unix://{docker.folder}/far.sock",
        ):
            monkeypatch.setenv("DOCKER_HOST", endpoint)
            with pytest.raises(Unreachable, match="engine is not proven"):
                clients_for(server.address("shop")._replace(container=EXEC))
        assert not relay.was_reached()
    assert not docker.calls()


def test_the_context_chooses_the_engine(server, docker, scratch_home, monkeypatch):
    docker.add("db", server.port)
    for name, endpoint in {"desk": docker.endpoint, "live": "ssh://far.test"}.items():
        folder = scratch_home / ".docker/contexts/meta" / sha256(name.encode()).hexdigest()
        folder.mkdir(parents=True)
        (folder / "meta.json").write_text(json.dumps({"Endpoints": {"docker": {"Host": endpoint}}}))
    (scratch_home / ".docker/config.json").write_text('{"currentContext": "live"}')
    monkeypatch.delenv("DOCKER_HOST")
    address = server.address("shop")._replace(container=EXEC)
    with pytest.raises(Unreachable, match="engine is not proven"):
        clients_for(address)
    monkeypatch.setenv("DOCKER_CONTEXT", "desk")
    assert answer(address) == b"postgres"
    assert {json.loads(line)[0] for line in docker.calls().splitlines()} == {docker.endpoint}


def test_a_rootless_engine_has_a_network_of_its_own(server, docker, monkeypatch):
    docker.add("db", server.port)
    path = docker.folder / "rootless.sock"
    monkeypatch.setenv("DOCKER_HOST", f"unix://{path}")
    with python_relay(path, 0, free_port(), name="dockerd", has_own_network=True):
        assert answer(server.address("shop")._replace(container=EXEC)) == b"postgres"


@pytest.mark.parametrize(
    ("title", "is_engines"),
    [
        ("ssh: /Users/dev/.colima/_lima/colima/ssh.sock [mux]", True),
        ("ssh: /Users/dev/Library/Application Support/rancher-desktop/lima/0/ssh.sock [mux]", True),
        ("ssh: /Users/dev/.ssh/live/ssh.sock [mux]", False),
        ("ssh -L 5432:db:5432 live", False),
    ],
)
def test_only_the_ssh_of_a_virtual_machine_is_an_engines(title, is_engines):
    assert (
        may_be_engines(ListeningSocket("0.0.0.0", (Program(1, "ssh", words=tuple(title.split())),)))
        is is_engines
    )
