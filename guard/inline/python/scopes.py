"""Variables, functions and classes, and the journal that lets branches start from the same values."""

from __future__ import annotations

from guard.analysis.state import join_all
from guard.analysis.values import COMPUTED
from guard.inline.objects import Value, either, union

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast
    from collections.abc import Callable, Iterable

    from guard.analysis.call import ProgramCall

Names = dict[str, Value]


class Scope:
    """`outer` has the names that `global` or `nonlocal` has declared."""

    __slots__ = ("parent", "names", "outer")

    def __init__(self, parent: Scope | None = None, names: Names | None = None) -> None:
        self.parent = parent
        self.names = names or {}
        self.outer: set[str] = set()

    def find(self, name: str) -> Value | None:
        scope: Scope | None = self
        while scope is not None:
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        return None

    def home_of(self, name: str) -> Names:
        """Where an assignment to `name` goes."""
        scope = self
        if name in self.outer:
            while scope.parent is not None and (scope is self or name not in scope.names):
                scope = scope.parent
        return scope.names


class Routine:
    """One of the code's own functions. `bound` is `self`, for a method."""

    __slots__ = ("node", "scope", "defaults", "bound")

    def __init__(
        self,
        node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda,
        scope: Scope,
        defaults: Names,
        bound: Record | None = None,
    ) -> None:
        self.node = node
        self.scope = scope
        self.defaults = defaults
        self.bound = bound


class Record(Scope):
    """One of the code's own classes, or an instance, whose parent is its class."""

    __slots__ = ()


class ParsedArguments(Record):
    """What `argparse` has made of a script file's known arguments."""

    __slots__ = ()


class Journal:
    """Makes each assignment and keeps the old value: copying the variables at each `if` is quadratic."""

    __slots__ = ("call", "entries")

    def __init__(self, call: ProgramCall) -> None:
        self.call = call
        self.entries: list[tuple[Names, str, Value | None]] = []

    def assign(self, names: Names, name: str, value: Value) -> None:
        self.entries.append((names, name, names.get(name)))
        names[name] = value

    def branch(self, branches: Iterable[Callable[[], bool]]) -> bool:
        """Runs each from the present state, and joins the results. Returns whether one reaches its end."""
        call, mark = self.call, len(self.entries)
        start, states, goes_on = call.state, [], False
        left: dict[tuple[int, str], tuple[Names, list[Value]]] = {}
        for run in branches:
            call.state = start
            goes_on |= run()
            states.append(call.state)
            for key, (names, _) in self._history(mark).items():
                left.setdefault(key, (names, []))[1].append(names[key[1]])
            self._undo(mark)
        for (_, name), (names, values) in left.items():
            unchanged = names.get(name, ()) if len(values) < len(states) else ()
            self.assign(names, name, either([*values, unchanged]))
        call.state = join_all(states) or start
        return goes_on

    def blur(self, mark: int) -> list[tuple[Names, str]]:
        """Lets each variable have any value it has had since `mark`. Returns the older ones that gain."""
        gained = []
        for (_, name), (names, values) in self._history(mark).items():
            first = values[0]
            joined = either([*filter(None, values), names[name]])
            if first is not None and COMPUTED not in first and len(joined) != len(first):
                gained.append((names, name))
            self.assign(names, name, joined)
        return gained

    def give_up(self, mark: int, variables: list[tuple[Names, str]]) -> None:
        """Leaves each with what it had at `mark`, or anything that the code may compute."""
        history = self._history(mark) if variables else {}
        for names, name in variables:
            self.assign(names, name, union([*(history[id(names), name][1][0] or ()), COMPUTED]))

    def _history(self, mark: int) -> dict[tuple[int, str], tuple[Names, list[Value | None]]]:
        history: dict[tuple[int, str], tuple[Names, list[Value | None]]] = {}
        self.call.analysis.spend((len(self.entries) - mark) // 16)
        for names, name, old in self.entries[mark:]:
            history.setdefault((id(names), name), (names, []))[1].append(old)
        return history

    def _undo(self, mark: int) -> None:
        while len(self.entries) > mark:
            names, name, old = self.entries.pop()
            if old is None:
                del names[name]
            else:
                names[name] = old
