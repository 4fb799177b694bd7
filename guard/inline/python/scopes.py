"""Keeps Python's variables, functions and classes, and lets branches start from the same values."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from guard.analysis.call import ProgramCall
from guard.analysis.state import join_all
from guard.analysis.values import COMPUTED
from guard.inline.objects import Value, either, union

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast

Names = dict[str, Value]


class PythonScope:
    """A scope has the variables of a module or a function.

    `outer` has the names that `global` or `nonlocal` has declared.
    """

    __slots__ = ("parent", "names", "outer")

    def __init__(self, parent: PythonScope | None = None, names: Names | None = None) -> None:
        self.parent = parent
        self.names = names or {}
        self.outer: set[str] = set()

    def find(self, name: str) -> Value | None:
        """Returns the value of a name in this scope or in one around it, or None if there is none."""
        scope: PythonScope | None = self
        while scope is not None:
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        return None

    def home_of(self, name: str) -> Names:
        """Returns the variables that an assignment to `name` goes to.

        After `global`, they are an outer scope's.
        """
        scope = self
        if name in self.outer:
            while scope.parent is not None and (scope is self or name not in scope.names):
                scope = scope.parent
        return scope.names


class Routine:
    """A routine is one of the code's own functions. For a method, `bound` is its `self`."""

    __slots__ = ("node", "scope", "defaults", "bound")

    def __init__(
        self,
        node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda,
        scope: PythonScope,
        defaults: Names,
        bound: OwnObject | None = None,
    ) -> None:
        self.node = node
        self.scope = scope
        self.defaults = defaults
        self.bound = bound


class OwnObject(PythonScope):
    """This is one of the code's own classes, or an instance, whose parent is its class."""

    __slots__ = ()


class ParsedArguments(OwnObject):
    """This is what `argparse` has made of a script file's known arguments."""

    __slots__ = ()


class AssignmentLog:
    """This makes each assignment and logs the old value, so that a branch can be taken back.

    Copying all variables at each `if` would take quadratic time. A *mark* is a length that the log once had.
    """

    __slots__ = ("call", "entries")

    def __init__(self, call: ProgramCall) -> None:
        self.call = call
        self.entries: list[tuple[Names, str, Value | None]] = []

    def assign(self, names: Names, name: str, value: Value) -> None:
        """Sets a variable, and logs its old value, or None if it had none."""
        self.entries.append((names, name, names.get(name)))
        names[name] = value

    def branch(self, branches: Iterable[Callable[[], bool]]) -> bool:
        """Follows each branch from the present state, and tells whether one of them reaches its end.

        Afterwards each variable, and the files, may be as any of the branches has left them.
        """
        call = self.call
        mark = len(self.entries)
        start = call.state
        states = []
        goes_on = False
        outcomes: dict[tuple[int, str], tuple[Names, list[Value]]] = {}
        for run in branches:
            call.state = start
            goes_on |= run()
            states.append(call.state)
            for (scope_id, name), (names, _) in self._history(mark).items():
                _, values = outcomes.setdefault((scope_id, name), (names, []))
                values.append(names[name])
            self._undo(mark)
        for (_, name), (names, values) in outcomes.items():
            unchanged = names.get(name, ()) if len(values) < len(states) else ()
            self.assign(names, name, either([*values, unchanged]))
        call.state = join_all(states) or start
        return goes_on

    def blur(self, mark: int) -> list[tuple[Names, str]]:
        """Lets each variable have any value that it has had since entry `mark` of the log.

        It returns those that existed before and have gained a value, each as its scope's names and its name.
        """
        gained = []
        for (_, name), (names, values) in self._history(mark).items():
            first = values[0]
            joined = either([*filter(None, values), names[name]])
            if first is not None and COMPUTED not in first and len(joined) != len(first):
                gained.append((names, name))
            self.assign(names, name, joined)
        return gained

    def give_up(self, mark: int, variables: list[tuple[Names, str]]) -> None:
        """Sets each variable to what it had at entry `mark` of the log, or anything that the code may
        compute.
        """
        history = self._history(mark) if variables else {}
        for names, name in variables:
            self.assign(names, name, union([*(history[id(names), name][1][0] or ()), COMPUTED]))

    def _history(self, mark: int) -> dict[tuple[int, str], tuple[Names, list[Value | None]]]:
        """Returns each variable that was assigned since entry `mark`, with its scope's names and its old
        values.

        The key is the id of those names, and the variable's name.
        """
        history: dict[tuple[int, str], tuple[Names, list[Value | None]]] = {}
        self.call.analysis.spend((len(self.entries) - mark) // 16)
        for names, name, old in self.entries[mark:]:
            history.setdefault((id(names), name), (names, []))[1].append(old)
        return history

    def _undo(self, mark: int) -> None:
        """Takes back every assignment since entry `mark` of the log."""
        while len(self.entries) > mark:
            names, name, old = self.entries.pop()
            if old is None:
                del names[name]
            else:
                names[name] = old
