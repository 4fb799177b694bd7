"""Tracks where a shell stands between two commands, if it lives on between them as a terminal's does."""

from __future__ import annotations

import re

from guard.analysis import tables
from guard.analysis.memories import Memory
from guard.analysis.state import ERREXIT
from guard.analysis.values import UNKNOWN, union
from guard.analysis.variables import UNSET, Variable, texts_from, variables_from_dict, variables_to_dict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from guard.analysis.memories import Language
    from guard.analysis.site import Site
    from guard.analysis.state import ShellState
    from guard.analysis.values import Values

# The variables in which the interpreters keep the way back, for `cd -`, `popd` and PowerShell's twins.
_PREVIOUS_FOLDERS = ("OLDPWD", "$ previous")
_FOLDER_STACKS = ("folder stack", "$ locations")
# A memory leaves those out, and the variables and options that the interpreters keep for one command only.
_NOT_REMEMBERED = frozenset(
    (*_PREVIOUS_FOLDERS, *_FOLDER_STACKS, "0", "BASH_SOURCE", "$_", "$ output", "unread settings")
)
# Each folder is followed through the whole of every later command.
_MAX_FOLDERS = 12


class Position:
    """A position is what is known of a shell between two commands.

    `folders` are those that it may be in, and `variables` are those that lead back to earlier folders, as for
    `cd -`. It is not always known which shell a terminal runs, so `memories` has one for each language by its
    name.
    """

    __slots__ = ("folders", "variables", "memories")

    def __init__(
        self,
        folders: Iterable[str],
        variables: dict[str, Variable] | None = None,
        memories: dict[str, Memory] | None = None,
    ) -> None:
        self.folders: Values = union(list(folders), _MAX_FOLDERS)
        self.variables = variables or {}
        self.memories = {name: memory for name, memory in (memories or {}).items() if memory}

    @staticmethod
    def of(state: ShellState) -> Position:
        """Returns a state's working folders and its ways back to earlier ones, as a position with
        no memories.
        """
        ways_back = {
            name: tables.get(state.variables, name) for name in (*_PREVIOUS_FOLDERS, *_FOLDER_STACKS)
        }
        return Position(state.cwds, {name: variable for name, variable in ways_back.items() if variable})

    def applied_to(self, state: ShellState) -> ShellState:
        """Returns `state` with this position's working folders, and its variables for the way back."""
        for name, variable in self.variables.items():
            state = state.with_variable(name, variable)
        return state.with_cwds(self.folders)

    def memory_in(self, language: str) -> Memory:
        """Returns what the shell of this language remembers, which may be an empty memory."""
        # Most terminals have nothing to remember, and then do without this module.
        from guard.analysis.memories import Memory

        return self.memories.get(language) or Memory()

    def moved_to(self, folder: str) -> Position:
        return Position([folder], self.variables, self.memories)

    def in_doubt(self) -> Position:
        """Returns this position, allowing that the user may have changed or closed the shell unseen."""
        memories = {name: memory.in_doubt() for name, memory in self.memories.items()}
        return Position(self.folders, self.variables, memories)

    def rebuilt(self) -> Position:
        """Returns the position of a new shell that a host sets up to be like the last one.

        It has no stack of folders, and in PowerShell no functions.
        """
        variables = {
            name: variable for name, variable in self.variables.items() if name not in _FOLDER_STACKS
        }
        memories = {
            name: memory.rebuilt(keeps_functions=name != "powershell")
            for name, memory in self.memories.items()
        }
        return Position(self.folders, variables, memories)

    def join(self, other: Position | None) -> Position:
        """Returns a position that allows for all that either of the two does."""
        if other is None:
            return self
        variables = other.variables | self.variables
        for name in variables:
            ours, theirs = self.variables.get(name), other.variables.get(name)
            if name in _FOLDER_STACKS:
                variables[name] = (ours or UNSET).join(theirs or UNSET)
            else:
                # A shell with no previous folder stays where it is.
                our_previous = ours or Variable((self.folders,))
                their_previous = theirs or Variable((other.folders,))
                variables[name] = our_previous.join(their_previous)
        memories = {
            name: self.memory_in(name).join(other.memory_in(name)) for name in self.memories | other.memories
        }
        return Position((*self.folders, *other.folders), variables, memories)

    def to_dict(self) -> dict[str, Any]:
        return {
            "folders": list(self.folders),
            "variables": variables_to_dict(self.variables),
            "memories": {name: memory.to_dict() for name, memory in self.memories.items()},
        }

    @staticmethod
    def from_dict(given: Any) -> Position:
        """Reads what `to_dict` has made. For anything else it returns a position in an unknown folder."""
        try:
            memories = {}
            for name, stored in given.get("memories", {}).items():
                memories[name] = Memory.from_dict(stored)
            return Position(texts_from(given["folders"]), variables_from_dict(given["variables"]), memories)
        except (LookupError, TypeError, AttributeError):
            return Position((UNKNOWN,))


class Passage:
    """A Passage is one command's way through a shell that lives on. `check` is given one, and fills it in.

    The text is read several times if its shell is not certain. Each reading calls `enter` and `note_end`.
    """

    __slots__ = ("start", "may_exit", "exits_on_failure", "_reading", "_succeeded", "_failed")

    _reading: tuple[ShellState, Site, str, Callable[[], Language]]

    def __init__(self, start: Position) -> None:
        self.start = start
        # Whether the command may end the shell itself, and whether its failure may, as under `set -e`.
        self.may_exit = False
        self.exits_on_failure = False
        self._succeeded = _Outcome(start.memories)
        self._failed = _Outcome(start.memories)

    @property
    def succeeded(self) -> Position | None:
        """Returns where the command leaves the shell if it succeeds, or None if it cannot end that way."""
        return self._succeeded.position()

    @property
    def failed(self) -> Position | None:
        """Returns where the command leaves the shell if it fails, or None if it cannot end that way."""
        return self._failed.position()

    def enter(self, state: ShellState, site: Site, name: str, language: Callable[[], Language]) -> ShellState:
        """Starts a reading of the command as the shell `name`, and returns `state` with all that this one
        remembers.
        """
        if memory := self.start.memories.get(name):
            state = memory.applied_to(state, language())
        self._reading = state, site, name, language
        return state

    def note_end(self, succeeded: ShellState | None, failed: ShellState | None, *, may_exit: bool) -> None:
        """Records the states in which the current reading succeeds and fails.

        None is an end that it cannot have.
        """
        if succeeded is not None:
            self._succeeded.add(*self._end_in(succeeded))
        if failed is not None:
            self._failed.add(*self._end_in(failed))
        self.may_exit |= may_exit
        self.exits_on_failure |= any(state and ERREXIT in state.options for state in (succeeded, failed))

    def note_unread(self, command: str) -> None:
        """Records the outcome of a command that could not be followed.

        It may have changed any variable or function, and may lead to any folder if it has a word such as
        `cd`.
        """

        may_move = re.search(r"\b(cd|chdir|pushd|popd|sl|\w+-location)\b", command, re.IGNORECASE)
        end = self.start.in_doubt().join(Position((UNKNOWN,)) if may_move else None)
        self._succeeded, self._failed = _Outcome({}), _Outcome({})
        for outcome in (self._succeeded, self._failed):
            outcome.add("any shell", end)

    def _end_in(self, end: ShellState) -> tuple[str, Position]:
        """Returns the name of the current reading's shell, and its position in the state `end`.

        That position has this shell's memory alone.
        """
        start, site, name, language = self._reading
        memory = self.start.memories.get(name)
        if _has_set_anything(start, end):
            memory = self.start.memory_in(name).after(start, end, site, language(), _NOT_REMEMBERED)
        place = Position.of(end)
        return name, Position(place.folders, place.variables, {name: memory} if memory else None)


class _Outcome:
    """An _Outcome collects where the readings of a command leave the shell, for one exit status."""

    __slots__ = ("_earlier", "_by_shell")

    def __init__(self, earlier: dict[str, Memory]) -> None:
        self._earlier = earlier
        self._by_shell: dict[str, Position] = {}

    def add(self, shell: str, position: Position) -> None:
        self._by_shell[shell] = position.join(self._by_shell.get(shell))

    def position(self) -> Position | None:
        """Returns one position that covers all readings, or None if none of them ends with this
        exit status.
        """
        # A shell that cannot parse the text runs none of it, and keeps its earlier memory.
        memories = {shell: memory for shell, memory in self._earlier.items() if shell not in self._by_shell}
        place = None
        for position in self._by_shell.values():
            memories |= position.memories
            place = Position(position.folders, position.variables).join(place)
        return place and Position(place.folders, place.variables, memories)


def _has_set_anything(start: ShellState, end: ShellState) -> bool:
    """Tells whether a function, an option or a variable worth remembering differs between two states."""
    if end.functions is not start.functions or end.options != start.options:
        return True
    variables = tables.flatten(end.variables)
    names = variables.keys() - _NOT_REMEMBERED
    return any(variables[name] is not tables.get(start.variables, name) for name in names)
