"""Tells how to get into the container in which `docker exec` or `docker compose exec` runs a client."""

from __future__ import annotations

from copy import copy
from typing import NamedTuple

from guard.analysis import tables
from guard.analysis.values import UNKNOWN, is_known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.analysis.machines import Machine
    from guard.programs.options import Arguments

_PROGRAMS = ("docker", "podman", "nerdctl", "docker-compose", "podman-compose")
OF_COMPOSE = ("-f", "--file", "-p", "--project-name", "--project-directory", "--profile", "--env-file")
_OF_EXEC = ("-u", "--user", "--index")
_HARMLESS = (
    "-e --env -i --interactive -t --tty -T --no-tty --no-TTY -d --detach -w --workdir --privileged".split()
)
_CHOOSING_VARIABLES = ("DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_", "COMPOSE_")


class ServiceStart(NamedTuple):
    """A service start is a `docker compose exec` or `run` on this machine, with the service in which it
    starts a program.
    """

    call: ProgramCall
    arguments: Arguments
    service: str

    @property
    def is_new(self) -> bool:
        """Tells whether the program gets a container of its own, and not the one that is running."""
        return self.call.name.endswith(" run")

    def compose_words(self) -> tuple[str, ...]:
        """Returns the words before the verb, such as `docker compose -f dev.yml`, or none if they cannot be
        used again.
        """
        return _program_of(self.call, self.arguments)


def enter(machine: Machine, call: ProgramCall, arguments: Arguments, container: str) -> None:
    """Records on `machine`, which stands for a container, how to start a program there later, and the
    database clients' variables that `-e` sets.
    """
    machine.entrance = _entrance_of(call, arguments, container)
    note_service(machine, call, arguments, container)
    if any(word.endswith("compose") for word in machine.entrance[:2]):
        machine.folder = call.cwd
    for setting in arguments.values("-e", "--env"):
        name, equals, value = setting.partition("=")
        if name.startswith(("PG", "MYSQL_")):
            values = [value] if equals else call.environment(name)
            machine.variables[name] = values[0] if len(values) == 1 else UNKNOWN


def note_service(machine: Machine, call: ProgramCall, arguments: Arguments, service: str) -> None:
    """Gives the machine what the Compose files say of its service, if they can be read."""
    if call.name.rpartition(" ")[0].endswith("compose") and call.analysis.site.disk is not None:
        from guard.databases.services import service_of

        # The files are read on while the analysis has turned to the container.
        outside = copy(call)
        outside.analysis = copy(call.analysis)
        machine.service = service_of(ServiceStart(outside, arguments, service))


def _entrance_of(call: ProgramCall, arguments: Arguments, container: str) -> tuple[str, ...]:
    """Returns the words that start a program in the container, such as `docker exec -i db`.

    It returns none if running them again might not lead to the same container.
    """
    program = _program_of(call, arguments)
    if not program or not call.name.endswith(" exec"):
        return ()
    is_compose = call.name.endswith("compose exec")
    own = ["-T" if is_compose else "-i"]
    for name, value in arguments.options:
        if name in _OF_EXEC and value:
            own += [name, value]
        elif name not in _HARMLESS and not (is_compose and name in OF_COMPOSE and value):
            return ()
    words = (*program, "exec", *own, container)
    return words if all(map(is_known, words)) else ()


def _program_of(call: ProgramCall, arguments: Arguments) -> tuple[str, ...]:
    """Returns the words of a Docker or Compose call before its verb, with the options that choose the
    project.

    It returns none if running them again might not lead to the same containers.
    """
    program = call.name.split()[:-1]
    if not program or program[0] not in _PROGRAMS or call.analysis.machine is not None:
        return ()
    if any(name.startswith(_CHOOSING_VARIABLES) for name in tables.flatten(call.state.variables)):
        return ()
    if program[-1].endswith("compose"):
        for name, value in arguments.options:
            if name in OF_COMPOSE and value:
                program += [name, value]
    return tuple(program) if all(map(is_known, (*program, call.cwd))) else ()
