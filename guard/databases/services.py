"""Gives a program in a Compose service its files and variables, and finds the database that it reaches."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress
from copy import copy

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.machines import Machine
from guard.analysis.paths import POSIX
from guard.analysis.state import ShellState
from guard.analysis.values import UNKNOWN, is_exact, is_known
from guard.analysis.variables import EXPORTED, FROM_ENVIRONMENT, scalar
from guard.bash.parameters import UNREAD_SETTINGS
from guard.databases.compose_files import ComposeProject
from guard.databases.containers import OF_COMPOSE, ServiceStart
from guard.databases.found import DOUBTS, FoundDatabase, OnServer, UnclearError
from guard.databases.mounted_disk import MountedDisk
from guard.databases.surroundings import Surroundings, known
from guard.databases.uses import Premises
from guard.programs.options import Arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.site import Site
    from guard.databases.connections import Finder

_UNDERSTOOD = (
    *OF_COMPOSE,
    *"-e --env -w --workdir -u --user --index -i --interactive -t --tty -T --no-tty --no-TTY".split(),
    *"-d --detach --rm --no-deps --build --remove-orphans --service-ports --name --quiet-pull".split(),
)
# The engine or the image sets these, and no Compose file tells to what.
_ALWAYS_SET = dict.fromkeys(("PATH", "HOSTNAME", "LANG"), UNKNOWN)


class ComposeService:
    """A service is what the Compose files say of the container in which a command runs.

    A running container may have been made from older files. So the service notes each variable that is read,
    and hands those on as the `premises` of the database that is found.
    """

    def __init__(self, start: ServiceStart, project: ComposeProject) -> None:
        self.start = start
        self.project = project
        name, arguments = start.service, start.arguments
        image = project.image(name)
        self._given_folder = arguments.value("-w", "--workdir")
        folder = known(self._given_folder or project.setting(name, "working_dir") or image.folder)
        self.folder = posixpath.normpath(folder)
        disk, mounts = start.call.analysis.site.disk, project.mounts(name)
        if disk is None or not any(mounts.values()) or not folder.startswith("/"):
            raise UnclearError
        self.disk = MountedDisk(start.call, disk, mounts, self.folder)
        # An entrypoint or a foreign image may set any variable, and there is no container yet to ask.
        has_surprises = image.has_entrypoint or not image.is_plain or project.values(name, "entrypoint")
        self._variables: dict[str, str] | None = None
        if not (start.is_new and has_surprises):
            with suppress(*DOUBTS):
                self._variables = _ALWAYS_SET | image.variables | project.variables(name)
        self._given = {}
        for setting in arguments.values("-e", "--env"):
            variable, equals, value = setting.partition("=")
            self._given[known(variable)] = value if equals else project.host.login(variable) or UNKNOWN
        self._variables_read: dict[str, str | None] = {}

    def first_state(self, usual: ShellState) -> ShellState:
        """Returns the `usual` first state of a shell, in the service's working folder and with the variables
        of `-e`.
        """
        state = usual.with_cwds((self.folder,))
        for name, value in self._given.items():
            state = state.with_variable(name, scalar(value, flags=EXPORTED))
        return state

    def furnish(self, site: Site) -> None:
        """Turns a copy of this machine's site into the container's."""
        site.disk, site.root, site.cwd = self.disk, self.disk.root, self.folder
        site.environment = {name: value for name, value in (self._variables or {}).items() if is_known(value)}
        if site.inspector is not None:
            site.inspector = self.disk.inspector_from(site.inspector)

    def variable(self, name: str, *, is_premise: bool) -> str | None:
        """Returns the value that the service's files give a variable, or None.

        One that is not known raises `UnclearError`.

        With `is_premise`, it is remembered, so that the running container can be checked for the same value.
        """
        if self._variables is None:
            raise UnclearError
        value = known(self._variables[name]) if name in self._variables else None
        if is_premise:
            self._variables_read[name] = value
        return value

    def premises(self, host: str = "") -> tuple[Premises, ...]:
        """Returns what must hold of the running container. `run` makes a new one, from today's files."""
        if self.start.is_new:
            return ()
        mounts = tuple((target, source) for target, source in self.disk.mounts.items() if source)
        folder = "" if self._given_folder else self.folder
        return (Premises(self.start.service, tuple(self._variables_read.items()), mounts, folder, host),)

    def found_by(self, find: Finder, call: ProgramCall) -> list[FoundDatabase]:
        """Returns the databases of a call in the service, by addresses that hold on this machine."""
        return [self._from_outside(each) for each in find(InService(call, self))]

    def _from_outside(self, found: FoundDatabase) -> OnServer:
        """Returns a database that was found inside the service, with an address by which this machine reaches
        it through Compose.
        """
        if not isinstance(found, OnServer):
            raise UnclearError
        address, name = found.address, self.start.service
        if self.project.is_neighbour(name, address.host):
            premises, name = self.premises(address.host), address.host
            address = address._replace(host="127.0.0.1")
        elif address.has_domain:
            premises = self.premises()
        else:
            raise UnclearError
        container = (*self.start.compose_words(), "exec", "-T", name)
        address = address._replace(container=container, folder=self.start.call.cwd)
        return found._replace(address=address, premises=premises)


class InService(Surroundings):
    """These are the surroundings of a program in a Compose service.

    Paths are the container's. Only the files that are mounted from this machine can be read.
    """

    __slots__ = ("_service", "_is_for_login")

    is_in_service = True

    def __init__(self, call: ProgramCall, service: ComposeService) -> None:
        super().__init__(call)
        if UNREAD_SETTINGS in call.state.options or call.analysis.unnamed_exports:
            raise UnclearError
        self._service = service
        self._is_for_login = False
        self._load_for_wrappers()

    def text(self, path: str, folder: str = "") -> str | None:
        """Returns the text of a container's file, or None if it is missing.

        One that is not mounted, or may have changed, raises `UnclearError`.
        """
        place = self.path(path, folder)
        source = self._service.disk.source_of(place)
        # The image's own copy of a file may be of any age.
        if source is None or self._may_have_changed(place):
            raise UnclearError
        return self._service.project.host.text(source)

    def _may_have_changed(self, place: str) -> bool:
        """Tells whether the command has changed the file from within the container."""
        paths = [
            change.path
            for change in self.call.analysis.changes.values()
            if change.path is not None and change.action not in (changes.READ, changes.PASS)
        ]
        return any(not is_exact(path) or POSIX.is_within(place, path) for path in paths)

    def folders_upward(self, start: str = "") -> list[str]:
        """Returns a container's folder and those above it, up to the one at which it is mounted."""
        folders = [start or self.folder]
        while folders[-1] != "/" and folders[-1] not in self._service.disk.mounts:
            folders.append(posixpath.dirname(folders[-1]))
        return folders

    def login(self, name: str) -> str:
        """Returns a variable for the login, such as a password, which the running container need not agree
        on.
        """
        self._is_for_login = True
        value = super().login(name)
        self._is_for_login = False
        return value

    def inherited(self, name: str) -> str | None:
        """Returns the value that the service itself has for a variable, or None if it has none or the command
        exports its own.
        """
        variable = self.call.state.variable(name)
        if variable is not FROM_ENVIRONMENT and EXPORTED in variable.flags:
            return None
        return self._service.variable(name, is_premise=not self._is_for_login)

    def _set_by_command(self, name: str, values: tuple[str, ...]) -> str | None:
        """Returns the value that the command gives a variable, and raises `UnclearError` unless it is plain
        text.

        A variable in the value may be this machine's or the container's, so it is not filled in.
        """
        return known(values[0] if len(values) == 1 else UNKNOWN)


def service_of(start: ServiceStart) -> ComposeService | None:
    """Returns the Compose service that a command enters, or None unless its files tell the working folder and
    mount something of this machine.
    """
    if not start.compose_words() or any(name not in _UNDERSTOOD for name, _ in start.arguments.options):
        return None
    if any(re.fullmatch(r"[\d.:]+(?:/\w+)?", name) for name in start.arguments.values("-p")):
        # After `run`, this option publishes a port.
        return None
    with suppress(*DOUBTS):
        return ComposeService(start, ComposeProject(start.call, start.arguments, is_running=not start.is_new))
    return None


def call_inside(call: ProgramCall, service: ComposeService) -> ProgramCall:
    """Returns the same call as it would start in the service, with none of this shell's state."""
    analysis = copy(call.analysis)
    machine = Machine(analysis, service.start.service, is_server=False)
    machine.service = service
    # Nothing is recorded there, so this copy of the analysis need not come back.
    machine.__enter__()
    return ProgramCall(analysis, call.origin, machine.first_state(), call.name, call.args)


def found_in_any_service(finders: list[Finder], host: Surroundings) -> list[FoundDatabase]:
    """Returns what the finders find in each service of the working folder's Compose file."""
    call, found = host.call, []
    compose = ProgramCall(call.analysis, call.origin, call.state, "docker compose exec")
    project = ComposeProject(call, Arguments(), is_running=True)
    for name in project.services:
        for find in finders:
            with suppress(*DOUBTS):
                service = ComposeService(ServiceStart(compose, Arguments(), name), project)
                found += service.found_by(find, call_inside(call, service))
    return found
