"""Records what one run of a program does to the databases that it connects to."""

from __future__ import annotations

from contextlib import suppress
from copy import copy

from guard.analysis import changes
from guard.analysis.origins import way_to
from guard.analysis.values import UNKNOWN, is_known, shown
from guard.databases.found import DOUBTS, FoundDatabase, InFile, OnServer
from guard.databases.uses import DatabaseUse
from guard.lookup import function_in
from guard.programs.options import parse_arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from grammar.node import Span
    from guard.analysis.call import ProgramCall
    from guard.analysis.changes import Analysis
    from guard.databases.surroundings import Surroundings
    from guard.programs.models import Model
    from guard.programs.options import Arguments

    Finder = Callable[[Surroundings], list[FoundDatabase]]


class Connection:
    r"""A connection collects the writes and losses of one run of a program, and the databases that they lie
    in.

    The databases are looked up, by `find`, only once something is written. `current` is the database that
    `USE` or `\\c` has gone on to. The connection `is_confined` while all of its `losses` lie in the databases
    that it has `written`. It `changes_server` if it writes to a role. It `drops_database` if one of its
    losses is that of a database itself. With `asks_only_if_unsaved`, its losses are no reason to ask once its
    databases are saved.
    """

    __slots__ = (
        "call",
        "current",
        "written",
        "losses",
        "acts",
        "is_confined",
        "changes_server",
        "drops_database",
        "asks_only_if_unsaved",
        "_find",
        "_found",
    )

    def __init__(self, call: ProgramCall, find: Finder) -> None:
        self.call = call
        self.current = ""
        self.written: dict[OnServer, None] = {}
        self.losses: list[changes.Loss] = []
        self.acts: list[tuple[str, str, str]] = []
        self.is_confined = True
        self.changes_server = False
        self.drops_database = False
        self.asks_only_if_unsaved = False
        self._find = find
        self._found: list[FoundDatabase] | None = None
        call.analysis.connections.append(self)

    @property
    def found(self) -> list[FoundDatabase]:
        """Returns the databases that the program connects to, which are none if they are not known
        for sure.
        """
        return self.settle()

    def settle(self) -> list[FoundDatabase]:
        """Returns the program's databases.

        It looks them up as things stand now, unless that has been done.
        """
        if self._found is None:
            self._found = look_up(self.call, self._find)
        return self._found

    def changes_only_files(self, *, is_loss: bool = False) -> bool:
        """Tells whether its databases are all SQLite files in the project.

        If so, it records writes to those files.

        With `is_loss`, those writes destroy content.
        """
        site = self.call.analysis.site
        paths = [site.real(each.path) for each in self.found if isinstance(each, InFile)]
        inside = [path for path in paths if site.paths.is_within(path, site.root)]
        if not inside or len(inside) < len(self.found) or self.current:
            return False
        for path in inside:
            self.call.change(changes.WRITE, path, keeps_content=not is_loss)
        return True

    def note_write(self, name: str = "") -> None:
        """Records a write to the connection's databases.

        `name` is for a statement that names another database of the server.

        If the database is not known, or is no server's, the connection is no longer confined.
        """
        name = name or self.current
        for each in self.found:
            if isinstance(each, OnServer) and is_known(name) and (name or each.address.name):
                address = each.address._replace(name=name or each.address.name)
                self.written[each._replace(address=address)] = None
            else:
                self.is_confined = False

    def follow(self, statements: str) -> None:
        """Records which of the server's databases some SQL text writes to."""
        from guard.databases.statements import follow

        if self.found and isinstance(self.found[0], OnServer):
            follow(self, statements, self.found[0].address.engine)

    def reconnect(self, words: list[str]) -> None:
        """Follows psql's `\\c`. With a host or a connection string, it may lead to another server."""
        name = words[0].rstrip(";").strip("'\"")
        if len(words) > 2 or any(sign in name for sign in ":=`"):
            self.lose_track()
        elif name != "-":
            self.current = name

    def lose_track(self) -> None:
        """Records that from here on it is not known where statements go."""
        self._found, self.current, self.is_confined = [], UNKNOWN, False


def connect(call: ProgramCall, model: Model, arguments: Arguments) -> Connection:
    """Returns the connection of a program whose model names, under `connects`, the function that finds its
    databases.
    """

    def find(surroundings: Surroundings) -> list[FoundDatabase]:
        """Returns the databases that the model's finder names, once the environment's variables are filled
        into the words.
        """
        from guard.databases.words import filled_arguments

        # A finder gets all the words, with the subcommands among the operands.
        whole = parse_arguments(filled_arguments(surroundings), model["kinds"], model.get("syntax", "gnu"))
        whole.options[:0] = [option for option in arguments.options if not whole.has(option[0])]
        found: list[FoundDatabase] = function_in("guard.databases", model["connects"])(surroundings, whole)
        return found

    return Connection(call, find)


def note_loss_if_unsaved(connection: Connection, reason: str, advice: str) -> None:
    """Records a loss that is routine where it can be undone, as with a test's fixture or a migration."""
    servers = [each for each in connection.found if isinstance(each, OnServer)]
    if servers and not connection.losses:
        connection.note_write()
        connection.losses.append(connection.call.destroy(reason, servers[0].address.label, advice))
        connection.asks_only_if_unsaved = True


def look_up(call: ProgramCall, find: Finder) -> list[FoundDatabase]:
    """Returns the databases that `find` names for the call, which may run in a container.

    It returns none where they are not known for sure, or lie beyond another machine.
    """
    machine = call.analysis.machine
    with suppress(*DOUBTS):
        if machine is not None and machine.service is not None:
            return machine.service.found_by(find, call)
    with suppress(*DOUBTS):
        if machine is None or machine.entrance:
            return _found_by_command(call, find)
    return []


def _found_by_command(call: ProgramCall, find: Finder) -> list[FoundDatabase]:
    """Returns the databases that `find` names for a call on this machine, or in a container that the command
    enters.

    In a container, no file is read, and the only variables are those that the command sets.
    """
    from guard.databases.surroundings import Surroundings

    machine = call.analysis.machine
    if machine is None:
        return find(Surroundings(call))
    bare = copy(call)
    bare.analysis = copy(call.analysis)
    bare.analysis.site = copy(call.analysis.site)
    bare.analysis.site.disk = None
    found = find(Surroundings(bare))
    # A finder may hand on what was read from a service's tests or scripts.
    premises = machine.service.premises() if machine.service else ()
    return [
        OnServer(
            each.address._replace(container=machine.entrance, folder=machine.folder), each.password, premises
        )
        for each in found
        if isinstance(each, OnServer)
    ]


def uses_in(analysis: Analysis) -> tuple[DatabaseUse, ...]:
    """Returns a use for each database that the analysed command writes to, and each place in the command that
    does.

    A use lists the targets of the losses that lie wholly in known databases. A target that several uses have
    is a loss in all of them together.
    """
    confined = [each for each in analysis.connections if each.is_confined and each.written]
    tied = {id(loss) for connection in confined for loss in connection.losses}
    losses = [each for each in analysis.changes.values() if isinstance(each, changes.Loss)]
    losses += [loss for connection in analysis.connections for loss in connection.losses]
    # Findings are told apart by their targets, so one that any other loss has too is tied to nothing.
    untied_targets = {
        _target_of(loss) for loss in losses if loss.action == changes.DESTROY and id(loss) not in tied
    }
    partial = [each for each in analysis.connections if each.changes_server or each not in confined]
    untied_acts = {act for connection in partial for act in connection.acts}
    uses: dict[object, DatabaseUse] = {}
    for connection in analysis.connections:
        line, column = _place_of(connection.call.origin.command.span)
        places = [_place_of(loss.span) for loss in connection.losses]
        targets = [target for target in map(_target_of, connection.losses) if target not in untied_targets]
        acts = [act for act in connection.acts if act not in untied_acts]
        for address, password, premises in connection.written:
            use = DatabaseUse(address, password, shown(connection.call.name), line, column)
            use = uses.get((address, line, column), use)
            if targets:
                # One script may run the tests, and also destroy something in earnest.
                is_routine = connection.asks_only_if_unsaved and (use.asks_only_if_unsaved or not use.targets)
                use = use._replace(asks_only_if_unsaved=is_routine)
            uses[address, line, column] = use._replace(
                targets=tuple(dict.fromkeys([*use.targets, *targets])),
                acts=tuple(dict.fromkeys([*use.acts, *acts])),
                places=tuple(dict.fromkeys([*use.places, *places])),
                premises=tuple(dict.fromkeys([*use.premises, *premises])),
                drops_database=use.drops_database or connection.drops_database,
            )
    return tuple(uses.values())


def _place_of(span: Span) -> tuple[int, int]:
    """Returns the line and column in the typed command at which a span, or the code that leads to
    it, starts.
    """
    source, start, _ = way_to(span)[0]
    return source.locate(start)


def _target_of(loss: changes.Loss) -> str | None:
    """Returns a loss's target as its finding shows it, or None if nothing of it is known."""
    named = shown(loss.target)
    return named if named.strip("*/:") else None
