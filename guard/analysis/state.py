"""This module holds all that may differ from one point of a command to the next."""

from __future__ import annotations

from guard.analysis import tables
from guard.analysis.streams import Stream
from guard.analysis.values import UNKNOWN, Values, union, widen
from guard.analysis.variables import EXPORTED, FROM_ENVIRONMENT, UNSET, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypeVar

    from grammar.node import Node
    from guard.analysis.tables import Table

    Choice = TypeVar("Choice")

# What may be at a path that the command has touched: a kind, with a file's content or a link's target.
Entry = tuple[str, "Stream | str | None"]
FILE = "file"
LINK = "link"
FOLDER: Entry = ("folder", None)
EMPTY_FOLDER: Entry = ("empty folder", None)
GONE: Entry = ("gone", None)
AS_BEFORE: Entry = ("as before", None)

_MAX_FOLDERS = 12
_MAX_ENTRIES = 8
# The number of background jobs, where it depends on a branch or a loop.
UNCOUNTED = -1

# This is the option that `set -e` sets.
ERREXIT = "errexit"
# This is among the options of a shell that is zsh.
ZSH = "zsh"
# With each of these options of zsh a command means something else, and neither more nor less.
ZSH_MODES = frozenset(
    "shwordsplit ksharrays kshzerosubscript globsubst rcexpandparam extendedglob kshglob nobareglobqual "
    "noequals posixbuiltins localoptions nofunctionargzero".split()
)
# This is among the options where a mode is set on some paths only, and also stands before that mode's name.
UNSETTLED = "unsettled "


class ShellState:
    """A state is all that may hold in a shell at one point of a command. It is never changed once handed on.

    `cwds` are the possible working folders, and `files` has what may be at each path that the command has
    touched. `output` is what has been printed, or None where nobody reads it. In `functions`, None stands for
    a branch on which the function is not defined. `deferred` is code that runs when the shell ends. `jobs`
    counts this shell's background jobs that it has not waited for.
    """

    __slots__ = ("cwds", "variables", "functions", "files", "output", "options", "deferred", "jobs")

    def __init__(
        self,
        cwds: Values,
        variables: Table[Variable],
        functions: Table[tuple[Node | None, ...]] = (),
        files: Table[tuple[Entry, ...]] = (),
        output: Stream | None = None,
        options: frozenset[str] = frozenset(),
        deferred: tuple[object, ...] = (),
        jobs: int = 0,
    ) -> None:
        self.cwds = cwds
        self.variables = variables
        self.functions = functions
        self.files = files
        self.output = output
        self.options = options
        self.deferred = deferred
        self.jobs = jobs

    def copy(self) -> ShellState:
        return ShellState(
            self.cwds,
            self.variables,
            self.functions,
            self.files,
            self.output,
            self.options,
            self.deferred,
            self.jobs,
        )

    def variable(self, name: str) -> Variable:
        """Returns what is known of a variable.

        One that the command has not set may have any inherited value.
        """
        return tables.get(self.variables, name) or FROM_ENVIRONMENT

    def with_variable(self, name: str, variable: Variable) -> ShellState:
        state = self.copy()
        state.variables = tables.extend(self.variables, {name: variable})
        return state

    def with_function(self, name: str, definition: Node | None) -> ShellState:
        state = self.copy()
        state.functions = tables.extend(self.functions, {name: (definition,)})
        return state

    def by_folder(self) -> list[ShellState]:
        """Splits this state into one for each of its possible working folders."""
        return [self] if len(self.cwds) == 1 else [self.with_cwds((cwd,)) for cwd in self.cwds]

    def by_modes(self) -> list[ShellState]:
        """Splits this state so that in each part, every mode of zsh is either on or off."""
        settled = frozenset(option for option in self.options if not option.startswith(UNSETTLED))
        choices = [settled]
        for mode in sorted(ZSH_MODES):
            if UNSETTLED + mode in self.options:
                choices = [choice for options in choices for choice in (options | {mode}, options - {mode})]
        return [self.with_options(options) for options in choices]

    def with_options(self, options: frozenset[str]) -> ShellState:
        state = self.copy()
        state.options = options
        return state

    def with_cwds(self, cwds: Values) -> ShellState:
        state = self.copy()
        state.cwds = cwds
        return state

    def with_entries(self, path: str, entries: tuple[Entry, ...]) -> ShellState:
        state = self.copy()
        state.files = tables.extend(self.files, {path: entries})
        return state

    def with_output(self, output: Stream | None) -> ShellState:
        if output is self.output:
            return self
        state = self.copy()
        state.output = output
        return state

    def with_jobs(self, jobs: int) -> ShellState:
        state = self.copy()
        state.jobs = jobs
        return state

    def printing(self, text: Stream) -> ShellState:
        """Returns this state with `text` added to its output, if anything reads that."""
        return self if self.output is None else self.with_output(self.output.then(text))

    def with_files_of(self, child: ShellState) -> ShellState:
        """Returns this state once a process that it started has ended in `child`: only the files
        carry over.
        """
        if child.files is self.files:
            return self
        state = self.copy()
        state.files = child.files
        return state

    def inherited(self) -> ShellState:
        """Returns the state in which a child shell starts, with only the exported variables and functions."""
        variables = {
            name: item for name, item in tables.flatten(self.variables).items() if EXPORTED in item.flags
        }
        functions = {
            name: (*definitions, None)
            for name, definitions in tables.flatten(self.functions).items()
            if f"export {name}" in self.options
        }
        exports = frozenset(option for option in self.options if option.startswith("export "))
        return ShellState(self.cwds, (variables,), (functions,), self.files, self.output, exports)

    def join(self, other: ShellState, widening: int = 0, covered: ShellState | None = None) -> ShellState:
        """Returns a state that allows for all that either of the two does, as after an `if`.

        That is `self`, if `other` adds nothing. A `widening` above 0 makes values vaguer: see `widen`.
        `covered` is a state like `other` that `self` is known to allow for, which saves comparing.
        """
        if self is other:
            return self
        covered = covered or self

        def join_variables(name: str, ours: Variable | None, theirs: Variable | None) -> Variable:
            # By convention, a name with small letters is the script's own, and so unset until it is assigned.
            absent = FROM_ENVIRONMENT if name.upper() == name else UNSET
            return (ours or absent).join(theirs or absent, widening)

        def join_files(
            _: str, ours: tuple[Entry, ...] | None, theirs: tuple[Entry, ...] | None
        ) -> tuple[Entry, ...]:
            return join_entries(ours or (AS_BEFORE,), theirs or (AS_BEFORE,), widening)

        joined = ShellState(
            _join_folders(self.cwds, other.cwds, widening),
            tables.join(self.variables, other.variables, join_variables, covered.variables),
            tables.join(self.functions, other.functions, _join_functions, covered.functions),
            tables.join(self.files, other.files, join_files, covered.files),
            self.output and other.output and self.output.join(other.output, widening),
            join_options(self.options, other.options),
            _either(self.deferred, other.deferred),
            self.jobs if self.jobs == other.jobs else UNCOUNTED,
        )
        unchanged = all(getattr(joined, name) is getattr(self, name) for name in ShellState.__slots__)
        return self if unchanged else joined


def join(first: ShellState | None, second: ShellState | None) -> ShellState | None:
    """Returns a state that allows for both of two. None is the state of code that is never reached."""
    if first is second or second is None:
        return first
    return second if first is None else first.join(second)


def join_all(states: Iterable[ShellState | None]) -> ShellState | None:
    """Returns a state that allows for all of these, or None if none of them is ever reached."""
    # Neighbours differ little, and comparing each with the total would be quadratic in a long chain.
    total = previous = None
    for state in states:
        if state is not None and state is not previous:
            total = state if total is None else total.join(state, covered=previous)
            previous = state
    return total


def join_entries(ours: tuple[Entry, ...], theirs: tuple[Entry, ...], widening: int = 0) -> tuple[Entry, ...]:
    """Returns all that may be at a path after either of two branches. That is `ours`, if nothing is added.

    Two files become one with either content. Past a few entries, a further link gets an unknown target.
    """
    entries = list(ours)
    for new in theirs:
        kind, content = new
        index = next((index for index, entry in enumerate(entries) if entry[0] == kind == FILE), None)
        known = None if index is None else entries[index][1]
        if index is not None and isinstance(known, Stream) and isinstance(content, Stream):
            entries[index] = kind, known.join(content, widening)
        elif new not in entries:
            # The entry itself is added, and no copy, since GONE and its like are told by identity.
            entries.append((LINK, UNKNOWN) if kind == LINK and len(entries) > _MAX_ENTRIES else new)
    joined = tuple(dict.fromkeys(entries))
    return ours if joined == ours else joined


def _join_folders(ours: Values, theirs: Values, widening: int) -> Values:
    """Returns the working folders that are possible after either of two branches: `ours`, if nothing is
    added.
    """
    if ours is theirs or set(theirs) <= set(ours):
        return ours
    folders = widen(ours + theirs, widening) if widening else union(ours + theirs, _MAX_FOLDERS)
    return ours if set(folders) <= set(ours) else folders


def join_options(ours: frozenset[str], theirs: frozenset[str]) -> frozenset[str]:
    """Returns the shell options to assume after either of two branches.

    A mode of zsh that is on in only one of them is marked as unsettled.
    """
    if ours == theirs:
        return ours
    # Most options add to what can happen. These take away from it, so they count only if they are certain.
    joined = (ours | theirs) - ((ours ^ theirs) & {ERREXIT, "noglob"})
    if ZSH in joined and (modes := (ours ^ theirs) & ZSH_MODES):
        joined |= {UNSETTLED, *(UNSETTLED + mode for mode in modes)}
    return ours if joined == ours else joined


def _join_functions(
    _: str, ours: tuple[Node | None, ...] | None, theirs: tuple[Node | None, ...] | None
) -> tuple[Node | None, ...]:
    """Returns the definitions that a function may have after either of two branches.

    None is "not defined".
    """
    return _either(ours or (None,), theirs or (None,))


def _either(ours: tuple[Choice, ...], theirs: tuple[Choice, ...]) -> tuple[Choice, ...]:
    """Returns `ours`, followed by those of `theirs` that it lacks. Items are compared by identity."""
    new = tuple(choice for choice in theirs if not any(choice is known for known in ours))
    return ours + new if new else ours
