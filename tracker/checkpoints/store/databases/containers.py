"""Finds the container that has a database, and proves that the server itself listens in it."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from guard.databases.uses import MYSQL, POSTGRESQL, Address, Premises
from tracker.base import system
from tracker.checkpoints.store.databases import listeners
from tracker.checkpoints.store.databases.container_engines import (
    COMMANDS,
    ContainerEngine,
    local_engine,
    output_of,
)
from tracker.checkpoints.store.databases.listeners import ListeningSocket, Program
from tracker.checkpoints.store.databases.programs import find_program
from tracker.checkpoints.store.databases.protocol import Unreachable
from tracker.checkpoints.store.databases.routes import TITLES, Container, Route, port_of, sockets_of

# It prints the container's ports, its processes, its clients, and the owners of the sockets in its arguments.
_SURVEY = """
cat /proc/net/tcp /proc/net/tcp6
grep -HE '^(Name|Uid):' /proc/[0-9]*/status
for name in psql pg_dump pg_restore mariadb mariadb-dump mysql mysqldump; do
    command -v "$name" >/dev/null && echo "client $name"
done
for path; do [ -S "$path" ] && ls -lnL "$path"; done
exit 0
"""
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ENGINE_OPTIONS = ("-H", "--host", "-c", "--context")
_COMPOSE_OPTIONS = ("-f", "--file", "-p", "--project-name", "--project-directory", "--env-file", "--profile")
_EXEC_OPTIONS = ("-u", "--user", "-w", "--workdir", "--index")
_EXEC_FLAGS = re.compile(r"-[itT]+|--(interactive|tty|no-tty|no-TTY)(=\w+)?")
# The variables from which a client takes the host and the port that its command leaves out.
_DEFAULTS = {POSTGRESQL: ("PGHOST", "PGPORT"), MYSQL: ("MYSQL_HOST", "MYSQL_TCP_PORT")}


class _ExecCommand(NamedTuple):
    """These are the parts of `docker exec` or `docker compose exec`.

    `name` is the container's, or the service's.
    """

    command: str
    engine_options: list[str]
    # This is None without Compose.
    compose_options: list[str] | None
    exec_options: dict[str, str]
    name: str


def route_by_port(address: Address, bound: Sequence[str], root: str) -> Route:
    """Returns the way into the container that publishes the address's port on each `bound` address."""
    failure = Unreachable("no container on this machine publishes its port")
    for command in COMMANDS:
        if not find_program(command, root, has_usual_places=False):
            continue
        try:
            engine = local_engine(command, (), root)
            running = engine.running()
        except Unreachable as error:
            failure = error
            continue
        found = [(each, port) for each in running for port in _inner_ports(each, port_of(address), bound)]
        if len(found) > 1:
            raise Unreachable("several containers publish its port")
        if found:
            inspected, port = found[0]
            return _route_in(engine, inspected, address._replace(host="127.0.0.1", port=port), "")
    raise failure


def route_by_exec(address: Address, root: str) -> Route:
    """Returns the way to the server that a client reaches from the container in which it runs."""
    call = _parse_exec(address.container)
    engine = local_engine(call.command, call.engine_options, root)
    names = [call.name] if call.compose_options is None else _service_containers(engine, call, address, root)
    found = [inspected for inspected in engine.inspect(names) if inspected.get("State", {}).get("Running")]
    if len(found) != 1:
        raise Unreachable(f"{call.name} is not one running container")
    inspected = found[0]
    address = _with_defaults(address, _variables_of(inspected))
    if address.host in ("", *_LOOPBACK) or address.host.startswith("/"):
        user = call.exec_options.get("-u") or call.exec_options.get("--user", "")
        return _route_in(engine, inspected, address, user)
    neighbour = _neighbour(engine, inspected, address.host)
    return _route_in(engine, neighbour, address._replace(host="127.0.0.1"), "")


def confirm(premises: Premises, address: Address, root: str) -> None:
    """Raises Unreachable unless the service runs as the Compose files said when the address was read."""
    call = _parse_exec(address.container)
    engine = local_engine(call.command, call.engine_options, root)

    def running(service: str) -> list[dict[str, Any]]:
        found = engine.inspect(_service_containers(engine, call._replace(name=service), address, root))
        if not found:
            raise Unreachable(f"the service {service} is not running")
        return found

    for inspected in running(premises.service):
        if difference := _difference(premises, inspected):
            raise Unreachable(
                f"the running container {_name_of(inspected)} has another {difference} "
                "than the Compose files give it, and may use another database"
            )
        if premises.host:
            reached = _neighbour(engine, inspected, premises.host)
            if [reached["Id"]] != [other["Id"] for other in running(call.name)]:
                raise Unreachable(f"{premises.host} leads to another container from {_name_of(inspected)}")


def _difference(premises: Premises, inspected: dict[str, Any]) -> str:
    """Returns the name of the first thing in which an inspected container differs from the premises, or empty
    text.

    It never returns a value, which may be a password.
    """
    variables = _variables_of(inspected)
    for name, value in premises.variables:
        if variables.get(name) != value:
            return name
    folder = posixpath.normpath(inspected.get("Config", {}).get("WorkingDir") or "/")
    if premises.folder not in ("", folder):
        return "working folder"
    sources = {each.get("Destination"): each.get("Source", "") for each in inspected.get("Mounts") or ()}
    for target, source in premises.mounts:
        if target not in sources or not _is_same_source(sources[target], source):
            return f"mount at {target}"
    return ""


def _is_same_source(reported: str, source: str) -> bool:
    """Tells whether the source that an engine reports for a mount is that path here.

    Docker Desktop may report it as its virtual machine has it.
    """
    on_host = re.sub(r"^(?:/host_mnt|/run/desktop/mnt/host)(?=/)", "", reported)
    if system.NAME == "win32":
        on_host = re.sub(r"^/([A-Za-z])/", r"\1:/", on_host)
    try:
        return os.path.samefile(on_host, source)
    except (OSError, ValueError):
        return on_host == source


def _parse_exec(words: Sequence[str]) -> _ExecCommand:
    """Splits the words of `docker exec` or `docker compose exec` into their parts, or raises Unreachable.

    The words come from an agent's command, so only those that are known to run nothing else are taken.
    """
    program = os.path.basename(words[0]).removesuffix(".exe")
    command = program.removesuffix("-compose")
    rest = list(words[1:])
    engine_options = _take_options(rest, _ENGINE_OPTIONS)
    is_compose = program != command or rest[:1] == ["compose"]
    if rest[:1] in (["compose"], ["container"]):
        del rest[0]
    compose_options = _take_options(rest, _COMPOSE_OPTIONS) if is_compose else None
    is_exec = rest[:1] == ["exec"]
    rest = [word for word in rest[1:] if not _EXEC_FLAGS.fullmatch(word)]
    exec_options = _take_options(rest, _EXEC_OPTIONS)
    if command not in COMMANDS or not is_exec or len(rest) != 1 or rest[0].startswith("-"):
        raise Unreachable(f"{program} may run its client on another machine")
    by_name = dict(zip(exec_options[::2], exec_options[1::2], strict=True))
    return _ExecCommand(command, engine_options, compose_options, by_name, rest[0])


def _take_options(words: list[str], known: Sequence[str]) -> list[str]:
    """Removes the known options from the start of `words`, and returns their names and values in turn."""
    taken = []
    while len(words) > 1 and words[0].partition("=")[0] in known:
        name, equals, value = words.pop(0).partition("=")
        taken += [name, value if equals else words.pop(0)]
    return taken


def _service_containers(
    engine: ContainerEngine, call: _ExecCommand, address: Address, root: str
) -> list[str]:
    """Returns the ids of the running containers of the call's Compose service."""
    compose = [*engine.words, "compose"]
    if os.path.basename(address.container[0]).startswith("docker-compose"):
        alone = find_program("docker-compose", root, has_usual_places=False)
        compose = [alone] if alone else compose
    words = [*compose, *(call.compose_options or ()), "ps", "--quiet", call.name]
    return output_of(words, engine.environment(), address.folder or root).split()


def _with_defaults(address: Address, variables: dict[str, str]) -> Address:
    """Returns the address with a missing host or port taken from a container's variables, as its client
    would.
    """
    if address.engine == POSTGRESQL and (variables.get("PGHOSTADDR") or variables.get("PGSERVICE")):
        raise Unreachable("the container's variables may send its client to another machine")
    host, port = (variables.get(name, "") for name in _DEFAULTS[address.engine])
    return address._replace(
        host=address.host or host, port=address.port or int(port if port.isdecimal() else 0)
    )


def _neighbour(engine: ContainerEngine, inspected: dict[str, Any], host: str) -> dict[str, Any]:
    """Returns the container that has this name on a network that it shares with the given one."""
    overrides = inspected.get("HostConfig", {}).get("ExtraHosts") or ()
    is_overridden = any(re.split("[:=]", entry)[0] == host for entry in overrides)
    shared = _networks_of(inspected).keys()
    found = [
        other
        for other in engine.running()
        if any(
            host in (_name_of(other), *(network.get("Aliases") or ()))
            for name, network in _networks_of(other).items()
            if name in shared
        )
    ]
    if is_overridden or len(found) != 1:
        raise Unreachable(f"{host} is not a container on this machine")
    return found[0]


def _inner_ports(inspected: dict[str, Any], port: int, bound: Sequence[str]) -> set[int]:
    """Returns the TCP ports in an inspected container that it publishes as this machine's `port`, on every
    `bound` address.
    """
    found = set()
    for inner, bindings in (inspected.get("NetworkSettings", {}).get("Ports") or {}).items():
        number, _, protocol = inner.partition("/")
        places = {
            each.get("HostIp") or "0.0.0.0" for each in bindings or () if each.get("HostPort") == str(port)
        }
        # Some engines serve both families from one socket.
        if places & {"0.0.0.0", "::"}:
            places |= {"0.0.0.0", "::"}
        if protocol == "tcp" and places.issuperset(bound):
            found.add(int(number))
    return found


def _route_in(engine: ContainerEngine, inspected: dict[str, Any], address: Address, user: str) -> Route:
    """Returns the way to the server inside an inspected container, or raises Unreachable unless the server
    itself listens at the address there.

    `user` is the account that is to run the clients.
    """
    is_default = not address.host or (address.engine == MYSQL and address.host == "localhost")
    sockets = sockets_of(address) if is_default or address.host.startswith("/") else []
    survey = engine.ask("exec", inspected["Id"], "sh", "-c", _SURVEY, "sh", *sockets)
    if sockets:
        listed = re.findall(r"^s\S+ +\d+ +(\d+) [^/]*(/.*)$", survey, re.MULTILINE)
        owners = [(path, int(owner)) for owner, path in listed]
    else:
        owners = [(row.bound, row.owner) for row in listeners.rows_in(survey, port_of(address))]
    found = [ListeningSocket(bound, _programs_of(owner, survey), False, owner) for bound, owner in owners]
    if not found or not all(listener.servers(address.engine) for listener in found):
        title = TITLES[address.engine]
        raise Unreachable(
            f"what listens in the container {_name_of(inspected)} is not proven to be {title} itself"
        )
    clients = frozenset(re.findall(r"^client (\S+)$", survey, re.MULTILINE))
    container = Container(engine, inspected["Id"], user, _variables_of(inspected), clients)
    if sockets:
        return Route(found[0].bound, port_of(address), container=container)
    return Route("::1" if address.host == "::1" else "127.0.0.1", port_of(address), container=container)


def _programs_of(owner: int, survey: str) -> tuple[Program, ...]:
    """Returns the processes of one user id, from the output of the script `_SURVEY` in a container."""
    names = dict(re.findall(r"/(\d+)/status:Name:\t(.*)", survey))
    users = re.findall(r"/(\d+)/status:Uid:\t(.*)", survey)
    return tuple(Program(int(pid), names.get(pid, "")) for pid, ids in users if str(owner) in ids.split())


def _variables_of(inspected: dict[str, Any]) -> dict[str, str]:
    """Returns the variables of the environment of an inspected container."""
    entries = (entry.partition("=") for entry in inspected.get("Config", {}).get("Env") or ())
    # Compose passes a name alone for a variable that is not set.
    return {name: value for name, equals, value in entries if equals}


def _networks_of(inspected: dict[str, Any]) -> dict[str, Any]:
    """Returns the networks of an inspected container, by their names."""
    return inspected.get("NetworkSettings", {}).get("Networks") or {}


def _name_of(inspected: dict[str, Any]) -> str:
    return str(inspected.get("Name", "")).removeprefix("/")
