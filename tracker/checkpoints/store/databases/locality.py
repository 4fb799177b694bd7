"""Proves, without connecting, that an address leads to a server on this machine or in a container on it."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from ipaddress import ip_address

from guard.databases.uses import MYSQL, Address
from tracker.base import system
from tracker.checkpoints.store.databases import containers, listeners
from tracker.checkpoints.store.databases.container_engines import may_be_engines
from tracker.checkpoints.store.databases.listeners import ListeningSocket, Program
from tracker.checkpoints.store.databases.protocol import Unreachable
from tracker.checkpoints.store.databases.routes import DEFAULT_PORTS, TITLES, Route, port_of, sockets_of


def prove(address: Address, root: str) -> Route:
    """Returns the way to the server, or raises Unreachable.

    An address may stand for several places, as `localhost` does for 127.0.0.1 and ::1. Nothing tells which
    of them the agent's program takes, so all that listen have to be the same server.
    """
    if address.container:
        return containers.route_by_exec(address, root)
    found = _listeners_for(address)
    if not found:
        raise Unreachable("no server on this machine listens there")
    if all(may_be_engines(listener) and not place.startswith("/") for place, listener in found):
        return containers.route_by_port(address, [listener.bound for _, listener in found], root)
    for _, listener in found:
        if not listener.servers(address.engine):
            raise Unreachable(_why_unproven(listener, address.engine))
    servers = set.intersection(*(set(listener.servers(address.engine)) for _, listener in found))
    if not servers:
        raise Unreachable("several servers listen there, and a program may reach any of them")
    # Where the listener is hidden, these may be several servers of several versions.
    likeliest = max(servers, key=lambda server: (_names_port(server, port_of(address)), server.path))
    return Route(found[0][0], port_of(address), likeliest.path)


def _listeners_for(address: Address) -> list[tuple[str, ListeningSocket]]:
    """Returns each listener that a client may reach, after the socket or the IP address that leads to it."""
    if address.host.startswith("/"):
        return _on_sockets(address)
    if address.engine == MYSQL:
        # To MySQL's own clients `localhost` means the socket, and to most drivers it means the port.
        may_be_socket = address.host in ("", "localhost") and port_of(address) == DEFAULT_PORTS[MYSQL]
    else:
        may_be_socket = not address.host
    on_sockets = _on_sockets(address) if may_be_socket else []
    if on_sockets and not address.host:
        return on_sockets
    ips = _loopback_ips(address.host or "localhost")
    on_port = listeners.on_port(port_of(address))
    reached = [(ip, listener) for ip in ips for listener in listeners.reached_at(ip, on_port)]
    # A socket on `::` may refuse IPv4, so an address of the listener's own family comes first.
    reached.sort(key=lambda pair: (":" in pair[0]) != (":" in pair[1].bound))
    return on_sockets + reached


def _on_sockets(address: Address) -> list[tuple[str, ListeningSocket]]:
    """Returns each Unix socket that a client may take for the address, with each listener on it."""
    return [(path, listener) for path in sockets_of(address) for listener in listeners.on_socket(path)]


def _loopback_ips(host: str) -> list[str]:
    """Returns the IP addresses that a host stands for, and raises Unreachable unless there are some and all
    are loopback.
    """
    try:
        ips = [listeners.plain_ip(host.strip("[]"))]
    except ValueError:
        name = host.lower().removesuffix(".")
        ips = ["127.0.0.1", "::1"] if name == "localhost" else []
        ips += _in_hosts_file(name)
    # A connection to the wildcard goes to loopback.
    ips = [{"0.0.0.0": "127.0.0.1", "::": "::1"}.get(ip, ip) for ip in ips]
    if not ips or not all(ip_address(ip).is_loopback for ip in ips):
        raise Unreachable(f"{host} is not this machine")
    return list(dict.fromkeys(ips))


def _hosts_file() -> str:
    if system.NAME == "win32":
        return os.path.join(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32/drivers/etc/hosts")
    return "/etc/hosts"


def _in_hosts_file(name: str) -> list[str]:
    """Returns the IP addresses that the hosts file has for a name.

    No resolver is used, since that would ask the network.
    """
    ips = []
    with suppress(OSError), open(_hosts_file(), encoding="utf-8", errors="replace") as file:
        for line in file:
            fields = line.partition("#")[0].lower().split()
            # Older versions of macOS also give `localhost` the link's own address, `fe80::1%lo0`.
            if name in fields[1:] and not fields[0].endswith("%lo0"):
                with suppress(ValueError):
                    ips.append(listeners.plain_ip(fields[0]))
    return ips


def _why_unproven(listener: ListeningSocket, engine: str) -> str:
    """Returns why a listener is not taken for the engine's server, in words that follow "since"."""
    strangers = listener.strangers(engine)
    if strangers and listener.is_seen:
        return f"{strangers[0].name} listens there, and may lead to another machine"
    if strangers and listener.owner != 0:
        return f"what listens there may be {strangers[0].name}, which may lead to another machine"
    return f"what listens there is not proven to be {TITLES[engine]} itself"


def _names_port(server: Program, port: int) -> bool:
    """Tells whether the server's arguments have the port, or the file that they name, as Debian's do."""
    for word in server.words:
        if word in (str(port), f"-p{port}") or word.endswith(f"port={port}"):
            return True
        if word.startswith("config_file=") and os.path.isfile(path := word.partition("=")[2]):
            with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
                return bool(re.search(rf"^\s*port\s*=\s*{port}\b", file.read(), re.MULTILINE))
    return False
