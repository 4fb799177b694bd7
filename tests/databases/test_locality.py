"""Only a server that itself listens on this machine is local, and nothing else gets a connection."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from guard.databases.uses import MYSQL, POSTGRESQL, Address
from tests.databases.relays import python_relay, socat_relay
from tests.databases.servers import free_port, program, running_postgres, serving
from tracker.base import system
from tracker.checkpoints.store.databases import listeners, locality, routes
from tracker.checkpoints.store.databases.protocol import Unreachable
from tracker.checkpoints.store.databases.servers import open_database

pytestmark = [pytest.mark.servers, pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")]
needs_root = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="only root can play several users"
)
# No account has these ids, so no other process does.
USER = 2_000_000 + os.getpid() * 2 % 1_000_000
SERVERS_USER = USER + 1
AS_USER = """
import json, os, sys, time
from guard.databases.uses import Address
from tracker.checkpoints.store.databases.protocol import Unreachable
from tracker.checkpoints.store.databases.servers import clients_for
os.setgid(int(sys.argv[1]))
os.setuid(int(sys.argv[1]))
address = Address(*json.loads(sys.argv[2]))
client = ("psql", ["-At"]) if address.engine == "postgresql" else ("mysql", ["-NB"])
try:
    clients = clients_for(address, [], "/nowhere")
    print(clients.run(*client, deadline=time.monotonic() + 30, stdin=b"select 7").decode())
except Unreachable as error:
    print(error)
"""
ENGINES_AS_USER = """
import os, sys
from tracker.checkpoints.store.databases import container_engines
container_engines._ROOTS_SOCKET = sys.argv[2]
os.setuid(int(sys.argv[1]))
for path in sys.argv[2:]:
    print(container_engines._is_local(f"unix://{path}"))
"""


def as_user(address):
    """Return what a user who is not root gets from the database, or the reason why nothing."""
    argv = [sys.executable, "-c", AS_USER, str(USER), json.dumps(address[:5])]
    return subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def why_remote(address):
    with pytest.raises(Unreachable) as raised:
        open_database(address, ["secret"]).save(time.monotonic() + 30)
    return str(raised.value)


@pytest.fixture(scope="module")
def server():
    with running_postgres() as running:
        yield running


@pytest.fixture(scope="module")
def maria():
    """The address of a MariaDB that runs under an account of its own, if the tests may give it one."""
    port = free_port()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        owner = {"user": SERVERS_USER} if os.geteuid() == 0 else {}
        os.chown(folder, owner.get("user", -1), -1)
        os.chmod(folder, 0o755)
        argv = [program("mariadbd"), "--no-defaults", f"--datadir={folder}", f"--socket={folder}/socket"]
        argv += [f"--port={port}", "--bind-address=127.0.0.1", "--skip-grant-tables", "--skip-innodb"]
        argv += ["--default-storage-engine=MyISAM"]
        probe = [program("mariadb"), "--no-defaults", "-S", f"{folder}/socket", "-e", "select 1"]
        with serving(argv, probe, cwd=folder, **owner):
            yield Address(MYSQL, "127.0.0.1", int(port), "shop", "root", folder=folder)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "LocalHost.", "0.0.0.0", "::ffff:127.0.0.1"])
def test_the_server_itself_is_local_and_its_address_is_pinned(server, host):
    route = locality.prove(server.address("shop")._replace(host=host), "/nowhere")
    assert (route.place, route.port) == ("127.0.0.1", server.port)
    assert route.server_path == os.path.realpath(program("postgres"))


def test_a_socket_is_found_by_its_folder_a_link_or_the_default(server, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(server.folder)
    monkeypatch.setitem(routes.DEFAULT_SOCKETS, POSTGRESQL, (str(tmp_path), server.folder))
    for host in (server.folder, str(tmp_path / "link"), ""):
        route = locality.prove(server.address("shop")._replace(host=host), "/nowhere")
        assert os.path.samefile(route.place, f"{server.folder}/.s.PGSQL.{server.port}")


def test_socat_gets_no_connection(server):
    port = int(free_port())
    with socat_relay(f"TCP-LISTEN:{port},bind=127.0.0.1", server.port) as relay:
        assert "socat listens there" in why_remote(server.address("postgres")._replace(port=port))
        assert not relay.was_reached()
        # The relay works, and would have told.
        subprocess.run([*server.psql(), "-p", str(port), "-c", "select"], check=True)
        assert relay.was_reached()


@pytest.mark.parametrize("name", ["", "ssh", "cloud-sql-proxy", "kubectl", "pgbouncer", "postgres"])
def test_no_other_program_gets_a_connection_whatever_its_name(server, name):
    port = int(free_port())
    with python_relay("127.0.0.1", port, server.port, name=name) as relay:
        assert "may lead to another machine" in why_remote(server.address("postgres")._replace(port=port))
        assert not relay.was_reached()


def test_a_relayed_socket_gets_no_connection(server):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        address = server.address("postgres")._replace(host=folder)
        with socat_relay(f"UNIX-LISTEN:{folder}/.s.PGSQL.{server.port}", server.port) as relay:
            assert "socat listens there" in why_remote(address)
            assert not relay.was_reached()


def test_a_relay_that_has_replaced_the_servers_socket_is_seen(server):
    path = Path(server.folder, f".s.PGSQL.{server.port}")
    aside = path.rename(path.with_name("aside"))
    try:
        with python_relay(path.name, 0, server.port, folder=server.folder) as relay:
            assert "listens there" in why_remote(server.address("postgres")._replace(host=server.folder))
            assert not relay.was_reached()
    finally:
        aside.replace(path)


def test_localhost_is_remote_if_a_relay_has_one_of_its_addresses(server):
    address = server.address("postgres")
    with python_relay("::1", server.port, server.port) as relay:
        for host in ("localhost", "::1"):
            assert "listens there" in why_remote(address._replace(host=host))
        assert open_database(address, []).save(time.monotonic() + 60).copy
        assert not relay.was_reached()


def test_two_servers_behind_one_name_are_not_told_apart(server, maria, monkeypatch):
    monkeypatch.setitem(routes.DEFAULT_SOCKETS, MYSQL, (f"{maria.folder}/socket",))
    monkeypatch.setitem(routes.DEFAULT_PORTS, MYSQL, maria.port)
    assert locality.prove(maria._replace(host="localhost"), "/nowhere").is_socket
    other = listeners.ListeningSocket("127.0.0.1", (listeners.Program(1, "mysqld"),))
    monkeypatch.setattr(listeners, "on_port", lambda port: [other])
    assert "several servers" in why_remote(maria._replace(host="localhost"))


def test_a_server_of_another_kind_is_not_the_server(server):
    assert "postgres listens there" in why_remote(server.address("shop")._replace(engine=MYSQL))


def test_the_proof_is_made_again_before_a_restore():
    with running_postgres() as server:
        database = open_database(server.address("postgres"), [])
        version = database.save(time.monotonic() + 60)
        server.stop()
        with python_relay("127.0.0.1", server.port, free_port()) as relay:
            for use in (database.restore, database.is_still):
                with pytest.raises(Unreachable, match="listens there"):
                    use(version)
            assert not relay.was_reached()


def test_a_name_is_looked_up_only_in_the_hosts_file(server, tmp_path, monkeypatch):
    hosts = tmp_path / "hosts"
    hosts.write_text("127.0.0.1 db.test both.test # old.test\n192.0.2.1 far.test both.test localhost\n")
    monkeypatch.setattr(locality, "_hosts_file", lambda: str(hosts))
    monkeypatch.delattr(socket, "getaddrinfo")
    address = server.address("postgres")
    assert locality.prove(address._replace(host="db.test"), "/nowhere").place == "127.0.0.1"
    for host in ("far.test", "both.test", "old.test", "localhost", "192.0.2.1", "127.0.0.1,far.test"):
        with pytest.raises(Unreachable, match="is not this machine"):
            locality.prove(address._replace(host=host), "/nowhere")


@needs_root
def test_a_user_reaches_a_server_that_runs_under_its_own_account(maria):
    assert as_user(maria) == "7"
    assert as_user(maria._replace(host=f"{maria.folder}/socket")) == "7"


@needs_root
@pytest.mark.parametrize("owner", [0, USER, SERVERS_USER], ids=["root", "user", "server"])
def test_a_user_is_not_misled_by_a_relay_of_any_account(maria, owner):
    port = int(free_port())
    with socat_relay(f"TCP-LISTEN:{port},bind=127.0.0.1", maria.port, user=owner) as relay:
        assert "listens there" in as_user(maria._replace(port=port))
        assert not relay.was_reached()


@needs_root
def test_a_user_takes_only_the_usual_socket_of_roots_for_the_engine():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        usual, other = f"{folder}/docker.sock", f"{folder}/other.sock"
        with (
            python_relay(usual, 0, free_port(), name="dockerd"),
            python_relay(other, 0, free_port(), name="ssh"),
        ):
            argv = [sys.executable, "-c", ENGINES_AS_USER, str(USER), usual, other]
            assert subprocess.check_output(argv, text=True).split() == ["True", "False"]


@needs_root
def test_a_container_with_the_servers_user_id_is_no_suspect(maria):
    with python_relay("0.0.0.0", maria.port, maria.port, owner=SERVERS_USER, has_own_network=True):
        assert as_user(maria) == "7"


@pytest.mark.parametrize(
    ("titles", "process"),
    [
        ("rhiwat shiwat    pid   epid  state    options", "131072 131072    {}      0 0x0100 0x00000006"),
        ("rxbytes txbytes rhiwat shiwat pid epid state options", "0 0 131072 131072 {} 0 00100 00000006"),
        (
            "rxbytes txbytes rhiwat shiwat process:pid state options",
            "0 0 131072 131072 My App:{} 00100 00000006",
        ),
    ],
)
def test_on_macos_netstat_names_the_listener(server, monkeypatch, titles, process):
    (listener,) = listeners.on_port(server.port)
    servers, own = process.format(listener.programs[0].pid), process.format(os.getpid())
    table = [
        f"Proto Recv-Q Send-Q  Local Address   Foreign Address   (state)  {titles}",
        f"tcp46  0  0  *.{server.port}  *.*  LISTEN  {servers}",
        f"tcp4   0  0  127.0.0.1.{server.port}  127.0.0.1.50000  ESTABLISHED  {own}",
    ]
    monkeypatch.setattr(system, "NAME", "darwin")
    monkeypatch.setattr(listeners, "_netstat", lambda: "\n".join(table))
    address = server.address("postgres")
    assert locality.prove(address._replace(host="localhost"), "/nowhere").place == "::1"
    assert locality.prove(address._replace(host=server.folder), "/nowhere").is_socket
    # There a tunnel can take 127.0.0.1 from a server that listens on every address.
    table.append(f"tcp4  0  0  127.0.0.1.{server.port}  *.*  LISTEN  {own}")
    assert "listens there" in why_remote(address)


def test_on_windows_psutil_names_the_listener(server, monkeypatch):
    monkeypatch.setattr(system, "NAME", "win32")
    assert locality.prove(server.address("postgres"), "/nowhere").place == "127.0.0.1"
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert "listens there" in why_remote(server.address("shop")._replace(port=other.getsockname()[1]))
