"""Keeps what a shell that lives on remembers of earlier commands: its options, variables and functions.

A memory is stored between calls. So it is small, and holds variables only in outline (see `outlines`) and
functions only with their secrets masked. What is left out is as unknown to a later command as all that the
user has set up.
"""

from __future__ import annotations

from guard.analysis import tables
from guard.analysis.origins import file_of
from guard.analysis.state import ERREXIT, ZSH, join_options
from guard.analysis.values import INHERITED, NAME
from guard.analysis.variables import (
    EXPORTED,
    FROM_ENVIRONMENT,
    UNSET,
    Variable,
    scalar,
    variables_from_dict,
    variables_to_dict,
)
from guard.masking import MASK, masked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping
    from typing import Any, Protocol, TypeVar

    from grammar.node import Node
    from guard.analysis.site import Site
    from guard.analysis.state import ShellState

    Entry = TypeVar("Entry")
    # The text of each definition that a function may have. None stands for no definition.
    Definitions = tuple[str | None, ...]

    class Language(Protocol):
        """A Language turns one shell's functions into text, and back."""

        def text_of(self, function: Any) -> str: ...

        def function_from(self, name: str, text: str) -> Node | None: ...


# PowerShell's interpreter keeps an alias as a variable, whose value is the name of a command.
_ALIAS = "$alias "
# The room for options, for variables and for functions, each in characters.
_ROOM = 4000


class Memory:
    """A memory is what earlier commands have set in one kind of shell.

    `options` are the shell options that are on, and `variables` have their possible values. Those that are
    named in `doubtful` may never have been set. `functions` has the text of each definition that a function
    may have.
    """

    __slots__ = ("options", "variables", "doubtful", "functions")

    def __init__(
        self,
        options: frozenset[str] = frozenset(),
        variables: dict[str, Variable] | None = None,
        doubtful: frozenset[str] = frozenset(),
        functions: dict[str, Definitions] | None = None,
    ) -> None:
        self.options = options
        self.variables = variables or {}
        self.doubtful = doubtful
        self.functions = functions or {}

    def __bool__(self) -> bool:
        return bool(self.options or self.variables or self.functions)

    def applied_to(self, state: ShellState, language: Language) -> ShellState:
        """Returns `state` with the remembered options, variables and functions added to it."""
        variables = {
            name: _or_never_set(variable, tables.get(state.variables, name))
            if name in self.doubtful
            else variable
            for name, variable in self.variables.items()
        }
        state = state.with_options(state.options | self.options)
        state.variables = tables.extend(state.variables, variables)
        for name, texts in self.functions.items():
            definitions = tuple(language.function_from(name, text) if text else None for text in texts)
            state.functions = tables.extend(state.functions, {name: definitions})
        return state

    def after(
        self, start: ShellState, end: ShellState, site: Site, language: Language, ignored: Collection[str]
    ) -> Memory:
        """Returns this memory, updated with all that a command set between the states `start` and `end`.

        `start` had this memory. Names in `ignored` are left out, and so are the oldest entries if room runs
        out.
        """
        variables: dict[str, Variable | None] = dict(self.variables)
        doubtful = set(self.doubtful)
        for name, variable in tables.flatten(end.variables).items():
            if variable is not tables.get(start.variables, name) and name not in ignored:
                # What was set last comes last, and so is the last to give way.
                variables.pop(name, None)
                variables[name] = _storable_variable(name, variable, end, site)
                doubtful.discard(name)
        functions: dict[str, Definitions | None] = dict(self.functions)
        for name, definitions in tables.flatten(end.functions).items():
            if definitions is not tables.get(start.functions, name):
                functions.pop(name, None)
                stored = (text for node in definitions for text in _storable_texts(node, language))
                texts = tuple(dict.fromkeys(stored))
                functions[name] = texts if any(texts) else None
        kept = _fitting(variables, lambda variable: len(str(variable.items)))
        options = _fitting(dict.fromkeys(sorted(end.options - {ZSH, *ignored}), ""), len)
        return Memory(
            frozenset(options),
            kept,
            frozenset(doubtful & kept.keys()),
            _fitting(functions, lambda texts: len(str(texts))),
        )

    def join(self, other: Memory) -> Memory:
        """Returns a memory that allows for all that either of the two does."""
        options = join_options(self.options | {ZSH}, other.options | {ZSH}) - {ZSH}
        # With this option a failure ends the shell, which must not be missed.
        options |= (self.options | other.options) & {ERREXIT}
        variables = self.variables | other.variables
        for name in self.variables.keys() & other.variables.keys():
            variables[name] = self.variables[name].join(other.variables[name])
        doubtful = self.doubtful | other.doubtful | (self.variables.keys() ^ other.variables.keys())
        functions = {
            name: tuple(dict.fromkeys(self.functions.get(name, (None,)) + other.functions.get(name, (None,))))
            for name in self.functions | other.functions
        }
        return Memory(options, variables, frozenset(doubtful), functions)

    def in_doubt(self) -> Memory:
        """Returns a memory that also allows for the loss of every variable and function."""
        return self.join(Memory(self.options))

    def rebuilt(self, *, keeps_functions: bool) -> Memory:
        """Returns what a new shell remembers, if it is given the old one's environment, options and
        aliases.
        """
        variables = {
            # An assignment alone lasts only if the environment had that variable before.
            name: variable if EXPORTED in variable.flags or name.startswith(_ALIAS) else variable.join(UNSET)
            for name, variable in self.variables.items()
        }
        functions = self.functions if keeps_functions else {}
        return Memory(self.options - {ERREXIT}, variables, self.doubtful, functions)

    def to_dict(self) -> dict[str, Any]:
        return {
            "options": sorted(self.options),
            "variables": variables_to_dict(self.variables),
            "doubtful": sorted(self.doubtful),
            "functions": {name: list(texts) for name, texts in self.functions.items()},
        }

    @staticmethod
    def from_dict(given: Any) -> Memory:
        """Reads what `to_dict` has made. Anything else raises a LookupError, TypeError or AttributeError."""
        functions = {
            name: tuple(text if isinstance(text, str) else None for text in texts)
            for name, texts in given["functions"].items()
        }
        options, doubtful = frozenset(map(str, given["options"])), frozenset(map(str, given["doubtful"]))
        return Memory(options, variables_from_dict(given["variables"]), doubtful, functions)


def _or_never_set(variable: Variable, usual: Variable | None) -> Variable:
    """Returns a remembered variable, widened to allow for the case that it was never set.

    `usual` is what a new shell has under that name, where that is known.
    """
    if usual is not None:
        return variable.join(usual)
    leads_elsewhere = any(value.startswith(("/", "..")) or value[1:2] == ":" for value in variable.at(None))
    if EXPORTED in variable.flags and leads_elsewhere:
        # Programs still have to see it. To them an unknown value would be a write to an unknown place.
        return variable.join(scalar("", flags=EXPORTED))
    return variable.join(FROM_ENVIRONMENT)


def _storable_variable(name: str, variable: Variable, state: ShellState, site: Site) -> Variable | None:
    """Returns a form of the variable that holds no secret, or None if it is not worth storing."""

    # Most commands only read the memory, and then do without this module.
    from guard.analysis.outlines import outlined

    if variable.items == ((INHERITED,),) and not variable.flags:
        return None
    if name.startswith(_ALIAS):
        return scalar(*map(_masked, variable.at(None)))
    return outlined(variable, state, site)


def _storable_texts(function: Node | None, language: Language) -> Definitions:
    """Returns the texts to store for one definition of a function, with its secrets masked.

    A None among them says that the function may be undefined. A long function is left out. So is one from a
    file, since it would come back as if it had been typed.
    """
    if function is None or file_of(function.span) is not None:
        return (None,)
    text = language.text_of(function)
    if len(text) > _ROOM:
        return (None,)
    if _masked(text) == text:
        return (text,)
    # A mask runs to the next space, and may take code with it. So what is left proves nothing.
    return _masked(text.replace("; ", " ; ").replace("; ; ", ";; ")), None


def _masked(text: str) -> str:
    """Returns the text with each secret replaced by the mark for an unknown name."""

    return masked(text).replace(MASK, NAME)


def _fitting(entries: Mapping[str, Entry | None], size_of: Callable[[Entry], int]) -> dict[str, Entry]:
    """Returns the last entries that there is room for, in their order, without those that are None."""
    kept = []
    room = _ROOM
    for name, entry in reversed(list(entries.items())):
        if entry is not None and (size := len(name) + size_of(entry)) <= room:
            kept.append((name, entry))
            room -= size
    return dict(reversed(kept))
