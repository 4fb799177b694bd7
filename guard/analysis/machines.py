"""Follows a command on another machine or in a container, apart from what happens on this one."""

from __future__ import annotations

from copy import copy

from guard.analysis import changes
from guard.analysis.paths import POSIX
from guard.analysis.remote_files import loss_in_a_container, loss_on_a_server
from guard.analysis.state import ShellState
from guard.analysis.values import ANYTHING
from guard.analysis.variables import EXPORTED, scalar
from guard.traits import WRITES_MIGRATIONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.changes import Analysis, PredictedChange
    from guard.databases.services import ComposeService

# This stands for the home folder there, and is shown without its slash.
_HOME = "/~"
_KEPT_APART = ("site", "links", "vague_links", "detaches", "machine")
# A loss has its own outward act.
_NO_CHANGES = (changes.READ, changes.PASS, *changes.LOSSES)


class Machine:
    """A machine is a server or a container, as a context for a `with` around the command that runs there.

    Of all that the command does there, only losses and outward acts reach the report. Afterwards `found` has
    its changes, by the machine's own paths, and `is_whole` says whether that is all. The machine `is_changed`
    if there is any change, or if a script runs that cannot be read. A server's own files and loopback
    services count as data. A container's are remade, but for its data folders if it `has_data`.
    """

    __slots__ = (
        "analysis",
        "name",
        "place",
        "is_server",
        "found",
        "is_whole",
        "is_changed",
        "entrance",
        "folder",
        "service",
        "variables",
        "_outer",
        "_paths",
        "_has_data",
    )

    def __init__(
        self,
        analysis: Analysis,
        name: str,
        *,
        is_server: bool,
        keeps_paths: bool = False,
        has_data: bool = True,
        place: str = "",
    ) -> None:
        self.analysis = analysis
        self.name: str = name if analysis.machine is None else f"{analysis.machine.name}:{name}"
        # The words that tell this machine from others of its name, such as the profile that leads to it.
        self.place: str = place if analysis.machine is None else analysis.machine.place + place
        self.is_server = is_server
        self.found: list[PredictedChange] = []
        self.is_whole = False
        self.is_changed = False
        # The words that start a program in this container, if they are known, and where they are run.
        self.entrance: tuple[str, ...] = ()
        self.folder = ""
        # What the Compose files say of this container.
        self.service: ComposeService | None = None
        # What `-e` sets for a database's client there.
        self.variables: dict[str, str] = {}
        self._paths = analysis.site.paths if keeps_paths else POSIX
        self._has_data = has_data

    def first_state(self) -> ShellState:
        """Returns the state in which a shell starts on this machine."""
        known = {"HOME": scalar(_HOME, flags=EXPORTED), "TMPDIR": scalar("/tmp", flags=EXPORTED)}
        if not self.is_server:
            # PostgreSQL's image sets this, and commands for it name the data folder so.
            known["PGDATA"] = scalar("/var/lib/postgresql/data", flags=EXPORTED)
        state = ShellState((_HOME,), (known,))
        return state if self.service is None else self.service.first_state(state)

    def __enter__(self) -> Machine:
        """Puts this computer's findings and disk aside, so that the analysis goes on as if on the other
        machine.
        """
        analysis = self.analysis
        self._outer = analysis.set_aside(*_KEPT_APART)
        site = analysis.site = copy(analysis.site)
        site.disk, site.paths, site.home, site.temp = None, self._paths, _HOME, "/tmp"
        if self.service is not None:
            self.service.furnish(site)
        analysis.links, analysis.vague_links, analysis.machine = {}, {}, self
        return self

    def __exit__(self, *_: object) -> None:
        """Sums up the changes on the other machine, and brings this computer's findings back, with the losses
        added.
        """
        analysis = self.analysis
        if WRITES_MIGRATIONS in analysis.traits and not self.is_server:
            # A container writes them into the project that is mounted there.
            self._outer["traits"].add(WRITES_MIGRATIONS)
        self.found = list(analysis.changes.values())
        self.is_whole = not analysis.opaque and not any(map(_is_vague, self.found))
        has_change = any(
            change.action not in _NO_CHANGES and not self._is_mounted(change.path or "")
            for change in self.found
        )
        scripts = [name for name in analysis.opaque if "/" in name or name.endswith(".sh")]
        self.is_changed = has_change or bool(scripts)
        for change in self.found:
            self._record_if_lost(change)
        losses = {key: change for key, change in analysis.changes.items() if change.action in changes.LOSSES}
        analysis.put_back(self._outer)
        analysis.changes.update(losses)

    def _is_mounted(self, path: str) -> bool:
        """Tells whether a path in the container is one of the project's, whose changes a scan finds."""
        source = self.service.disk.source_of(path) if self.service else None
        site = self._outer["site"]
        return source is not None and site.paths.is_within(source, site.root)

    def _record_if_lost(self, change: PredictedChange) -> None:
        """Records a loss if this change to a file of the server or container destroys something worth
        keeping.
        """
        if change.path is None:
            return
        path = self._paths.fold(change.path)
        if self._is_mounted(path) and POSIX.is_within(path, root := self.analysis.site.root):
            # The project is no data folder, even where it is mounted at `/data`.
            path = _HOME + path.removeprefix(root)
        if self.is_server:
            loss = loss_on_a_server(change, path, self.analysis.opaque)
        else:
            loss = loss_in_a_container(change, path) if self._has_data else None
        if loss is not None:
            action, reason, advice = loss
            target = change.path.removeprefix("/") if change.path.startswith(_HOME) else change.path
            program = change.program or "a redirect"
            self.analysis.record_loss(
                changes.Loss(program, change.span, reason, target, advice, action=action)
            )


def _is_vague(change: PredictedChange) -> bool:
    """Tells whether a change could be anything: it is hidden or unreadable code, or its path is unknown."""
    return change.action in (changes.HIDDEN_CODE, changes.UNREADABLE) or (
        not change.reason and (change.path or "").startswith(ANYTHING)
    )
