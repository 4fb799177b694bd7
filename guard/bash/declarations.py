"""Follows `declare` and its kin, `unset` and `let`."""

from __future__ import annotations

from grammar.bash.nodes import Assignment
from guard.analysis import tables
from guard.analysis.state import ZSH, ShellState
from guard.analysis.streams import UNKNOWN_TEXT
from guard.analysis.values import UNKNOWN, has_secret, is_known
from guard.analysis.variables import (
    ARRAY,
    ASSOCIATIVE,
    EMPTY_LIST,
    EXPORTED,
    INTEGER,
    READ_ONLY,
    REFERENCE,
    SHAPES,
    UNIQUE,
    UNSET,
    Variable,
    scalar,
)
from guard.bash.assignments import assign_numbers, evaluate, store
from guard.bash.builtins import ShellInvocation
from guard.bash.expansion import Expander

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.interpreter import Flow

_IMPLIED = {"export": EXPORTED, "readonly": READ_ONLY, "integer": INTEGER, "float": INTEGER}
# zsh's options for floating-point numbers, and for those that cut, fill or tie a value, as bash's nearest.
_ZSH_ATTRIBUTES = str.maketrans("EFLRZT", "iillll")


def declare(invocation: ShellInvocation) -> Flow:
    """Follows `declare`, `local`, `export` and their kin, which set variables and their attributes.

    In a function, a new local variable hides the caller's, which is noted in the function's frame.
    """
    builtin, *args = invocation.argv
    added = _IMPLIED.get(builtin, "") + "".join(arg[1:] for arg in args if arg.startswith("-"))
    removed = "".join(arg[1:] for arg in args if arg.startswith("+"))
    if builtin == "export" and "n" in added:
        added, removed = "", EXPORTED
    state, frames = invocation.state, invocation.shell.frames
    is_zsh = ZSH in state.options
    if is_zsh:
        if REFERENCE in added:
            # zsh 5.9 has no references, and refuses the option.
            return None, _names_and_values(invocation, args)[0]
        added = added.translate(_ZSH_ATTRIBUTES)
    if "f" in added.lower() or "p" in added:
        lists_all = "p" in added and all(arg.startswith("-") for arg in args)
        state = state.printing(invocation.calls()[0].environment_text() if lists_all else UNKNOWN_TEXT).copy()
        state.options |= {f"export {name}" for name in args if EXPORTED in added}
        return state, state
    if builtin == "local" and not frames and not is_zsh:
        return None, _names_and_values(invocation, args)[0]
    analysis = invocation.shell.analysis
    file = None
    if analysis.secrets_read and has_secret(args):
        # As in `export $(cat .env)`.
        file = analysis.site.paths.absolute(analysis.secrets_read[-1], analysis.site.root)
        analysis.loaded_files[file] = None
    if not all(is_known(arg.partition("=")[0]) for arg in args):
        analysis.unnamed_exports[file] = None
    state, values = _names_and_values(invocation, args)
    is_global = (EXPORTED in added and builtin != "local") if is_zsh else (builtin in _IMPLIED)
    is_local = bool(frames) and not is_global and "g" not in added
    for name, value in values:
        if is_local and name not in frames[-1]:
            frames[-1][name] = state.variable(name)
            inherited_flags = EXPORTED if EXPORTED in frames[-1][name].flags else ""
            state = state.with_variable(name, Variable((), True, inherited_flags))
        elif is_local and value is None:
            state = state.with_variable(name, state.variable(name).join(UNSET))
        state = _with_declaration(state, name, value, added, removed)
    return state, None


def _names_and_values(
    invocation: ShellInvocation, args: list[str]
) -> tuple[ShellState, list[tuple[str, Variable | None]]]:
    """Returns the state after a declaration's arguments are expanded, and each name with its new value.

    The value is None for a bare name. All the values are worked out before any is assigned.
    """
    expander = Expander(invocation.shell, invocation.state)
    words = invocation.origin.nodes[len(invocation.origin.nodes) - len(args) :]
    values: list[tuple[str, Variable | None]] = []
    for arg, word in zip(args, words, strict=True):
        name, equals, text = arg.partition("=")
        if isinstance(word, Assignment):
            values.append((word.name, evaluate(expander, word)))
        elif name.isidentifier():
            values.append((name, scalar(UNKNOWN if text.startswith("(") else text) if equals else None))
        elif equals and not arg.startswith(("-", "+")):
            values.append((name.partition("[")[0].rstrip("+"), Variable(((UNKNOWN,),), False)))
    return expander.state, values


def _with_declaration(
    state: ShellState, name: str, value: Variable | None, added: str, removed: str
) -> ShellState:
    """Returns the state with one variable declared. `added` and `removed` are the letters of attributes."""
    old = tables.get(state.variables, name)
    flags = "".join(
        flag
        for flag in (EXPORTED, READ_ONLY, REFERENCE, INTEGER, UNIQUE)
        if (flag in added or (old and flag in old.flags)) and flag not in removed
    )
    if REFERENCE in added and value is not None:
        return state.with_variable(name, Variable(value.items, True, flags))
    if value is not None:
        state = store(state, name, value)
    elif old is None and ("a" in added or "A" in added):
        state = state.with_variable(name, EMPTY_LIST)
    new = state.variable(name)
    # The letter-case attributes change a value, and the keys of an associative array are no positions.
    items = ((UNKNOWN,),) if new.items and ("l" in added or "u" in added) else new.items
    flags += "".join(shape for shape in SHAPES if shape in new.flags)
    if ZSH in state.options:
        flags += "".join(shape for shape in (ARRAY, ASSOCIATIVE) if shape in added and shape not in flags)
        keeps_order = new.ordered and (UNIQUE not in added or len(items) < 2)
        return state.with_variable(name, Variable(items, keeps_order, flags))
    return state.with_variable(name, Variable(items, new.ordered and "A" not in added, flags))


def unset(invocation: ShellInvocation) -> Flow:
    """Follows `unset`, which removes variables, items of arrays, or with `-f` functions."""
    state, args = invocation.state, invocation.argv[1:]
    for arg in args:
        name, bracket, _ = arg.partition("[")
        variable = state.variable(name)
        if "-f" in args:
            state = state.with_function(name, None) if tables.get(state.functions, name) else state
        elif bracket:
            state = state.with_variable(name, Variable((*variable.items, ("",)), False, variable.flags))
        elif name.isidentifier() and READ_ONLY not in variable.flags:
            state = state.with_variable(name, UNSET)
    return state, None


def let(invocation: ShellInvocation) -> Flow:
    """Follows `let`, whose arguments are arithmetic that may assign numbers to variables."""
    state = assign_numbers(invocation.state, " ".join(invocation.argv[1:]))
    return state, state
