"""Runs the command line of Docker or Podman, once its engine is known to be on this machine."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from tracker.base import system
from tracker.checkpoints.store.databases import listeners
from tracker.checkpoints.store.databases.listeners import ListeningSocket, Program
from tracker.checkpoints.store.databases.programs import find_program
from tracker.checkpoints.store.databases.protocol import Unreachable

COMMANDS = ("docker", "podman")
_SECONDS = 5
_ROOTS_SOCKET = "/var/run/docker.sock"
# The programs that hold an engine's own socket, or the ports that its containers publish.
_ENGINE_PARTS = frozenset(
    "dockerd docker-proxy rootlesskit slirp4netns pasta pasta.avx2 podman conmon rootlessport gvproxy "
    "limactl com.docker.backend com.docker.vpnkit vpnkit orbstack wslrelay".split()
) | {"orbstack helper"}
# Colima and Rancher Desktop forward through the one ssh connection to their virtual machine.
_LIMA_SSH = re.compile(r"ssh: .*/[._]?lima/[^/]+/ssh\.sock \[mux\]")
_CHOICES_OF_ENGINE = ("DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", "CONTAINER_CONNECTION")


class ContainerEngine(NamedTuple):
    """An engine is a proven local Docker or Podman.

    These words and variables reach it, whatever the user's settings become.
    """

    words: tuple[str, ...]
    variables: dict[str, str]

    def environment(self) -> dict[str, str]:
        """Returns this process's environment, with the variables that choose an engine replaced by this
        one's.
        """
        kept = {name: value for name, value in os.environ.items() if name not in _CHOICES_OF_ENGINE}
        return kept | self.variables

    def ask(self, *arguments: str) -> str:
        """Runs the engine's command with those arguments, and returns its output."""
        return output_of([*self.words, *arguments], self.environment())

    def inspect(self, names: Sequence[str]) -> list[dict[str, Any]]:
        """Returns what `container inspect` says of each of the named containers."""
        return _objects_in(self.ask("container", "inspect", "--", *names)) if names else []

    def running(self) -> list[dict[str, Any]]:
        """Returns what `container inspect` says of each running container."""
        return self.inspect(self.ask("ps", "--quiet").split())


def local_engine(command: str, options: Sequence[str], root: str) -> ContainerEngine:
    """Returns the engine that `command` reaches with those global options, if it runs on this machine."""
    path = find_program(command, root, has_usual_places=False)
    if not path:
        raise Unreachable(f"{command} is not on the PATH")
    if command == "podman":
        return _local_podman(path, options)
    endpoint = _docker_endpoint(dict(zip(options[::2], options[1::2], strict=True)))
    if not _is_local(endpoint):
        raise Unreachable("Docker's engine is not proven to be on this machine")
    return ContainerEngine((path,), {"DOCKER_HOST": endpoint})


def may_be_engines(listener: ListeningSocket) -> bool:
    """Tells whether a listener is a container engine's, or is root's and hidden while an engine runs."""
    if listener.is_seen:
        return bool(listener.programs) and all(map(_is_engine_part, listener.programs))
    return listener.owner == 0 and any(map(_is_engine_part, listener.programs))


def output_of(words: Sequence[str], environment: dict[str, str], folder: str | None = None) -> str:
    """Runs a container engine's command, and returns its output.

    It raises Unreachable if that fails or takes too long.
    """
    name = os.path.basename(words[0])
    try:
        done = subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            cwd=folder,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Unreachable(f"{name} does not answer") from None
    except OSError as error:
        raise Unreachable(f"{name} cannot be run: {error.strerror}") from None
    if done.returncode:
        # Its own message may quote a line of an env file.
        raise Unreachable(f"{name} cannot show the container")
    return done.stdout.decode(errors="replace")


def _is_engine_part(program: Program) -> bool:
    """Tells whether a process is one through which a container engine holds its socket or its containers'
    ports.
    """
    if program.name == "ssh":
        return bool(_LIMA_SSH.match(" ".join(program.words)))
    return program.name in _ENGINE_PARTS


def _docker_endpoint(options: dict[str, str]) -> str:
    """Returns the address of the engine that Docker uses with those global options, as its variables and
    contexts have it.

    The files are read here, since some versions of `docker context inspect` contact the engine.
    """
    if host := options.get("--host") or options.get("-H"):
        return host
    folder = os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker")
    context = options.get("--context") or options.get("-c")
    if not context and (host := os.environ.get("DOCKER_HOST")):
        return host
    context = context or os.environ.get("DOCKER_CONTEXT")
    context = context or _text_at(os.path.join(folder, "config.json"), "currentContext")
    if context in ("", "default"):
        default = "npipe:////./pipe/docker_engine" if system.NAME == "win32" else f"unix://{_ROOTS_SOCKET}"
        return os.environ.get("DOCKER_HOST") or default
    digest = sha256(os.fsencode(context)).hexdigest()
    return _text_at(
        os.path.join(folder, "contexts", "meta", digest, "meta.json"), "Endpoints", "docker", "Host"
    )


def _text_at(path: str, *keys: str) -> str:
    """Returns the text under those nested keys in a JSON file, or empty text if there is none."""
    try:
        with open(path, "rb") as file:
            value = json.load(file)
        for key in keys:
            value = value[key]
    except (OSError, ValueError, KeyError, TypeError):
        return ""
    return value if isinstance(value, str) else ""


def _is_local(endpoint: str) -> bool:
    """Tells whether Docker's endpoint is a local pipe, or a Unix socket that an engine itself holds."""
    if endpoint.startswith("npipe:////./pipe/"):
        return True
    if not endpoint.startswith("unix://"):
        return False
    path = endpoint.removeprefix("unix://")
    found = listeners.on_socket(path)
    is_usual = os.path.realpath(path) == os.path.realpath(_ROOTS_SOCKET)
    # Any other hidden socket of root's may be a relay that runs beside the engine.
    if not is_usual and not all(listener.is_seen for listener in found):
        return False
    # systemd holds a socket too if it starts the engine on demand.
    return bool(found) and all(may_be_engines(_without_systemd(listener)) for listener in found)


def _without_systemd(listener: ListeningSocket) -> ListeningSocket:
    """Returns the listener without systemd among its processes."""
    return listener._replace(programs=tuple(each for each in listener.programs if each.name != "systemd"))


def _local_podman(path: str, options: Sequence[str]) -> ContainerEngine:
    """Returns the engine that the Podman at `path` reaches, or raises Unreachable unless it is proven to be
    on this machine.
    """
    if options or os.environ.get("CONTAINER_HOST") or os.environ.get("CONTAINER_CONNECTION"):
        raise Unreachable("Podman is set to use another engine")
    if system.NAME == "linux":
        return ContainerEngine((path, "--remote=false"), {})
    listed = output_of([path, "system", "connection", "list", "--format", "json"], dict(os.environ))
    for connection in _objects_in(listed):
        place = urlsplit(connection.get("URI", ""))
        if connection.get("Default") and place.hostname in ("127.0.0.1", "localhost") and place.port:
            found = listeners.reached_at("127.0.0.1", listeners.on_port(place.port))
            if found and all(map(may_be_engines, found)):
                return ContainerEngine((path, f"--connection={connection['Name']}"), {})
    raise Unreachable("Podman's engine is not proven to be on this machine")


def _objects_in(text: str) -> list[dict[str, Any]]:
    """Returns the objects in a JSON list, or none if the text is anything else."""
    try:
        found = json.loads(text)
    except ValueError:
        return []
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []
