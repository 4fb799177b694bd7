"""Works out what an assignment leaves in a zsh variable."""

from __future__ import annotations

from grammar.bash.nodes import Array, Assignment, Word
from guard.analysis import tables
from guard.analysis.call import ProgramCall
from guard.analysis.origins import Origin
from guard.analysis.state import join_all
from guard.analysis.values import UNKNOWN, Values, concatenate
from guard.analysis.variables import ARRAY, ASSOCIATIVE, MAY_BE_EMPTY, UNSET, Variable, scalar
from guard.bash.assignments import array_items
from guard.bash.expansion import Expander
from guard.bash.parameters import look_up
from guard.bash.zsh.arrays import array, is_array, positions, subscript_text
from guard.bash.zsh.options import switched

# An assignment to one of these changes what later commands run.
_HOLD_CODE = frozenset("functions commands aliases galiases chpwd_functions zshexit_functions".split())
_MAX_GAP = 64


def variable_of(name: str) -> str:
    """Returns the name under which the state has a variable. `argv` and `1` are the shell's arguments."""
    return "@" if name == "argv" or (name.isdigit() and name != "0") else name


def evaluate(expander: Expander, node: Assignment) -> Variable:
    """Returns what a zsh variable holds after an assignment, which may append or have a subscript."""
    new = (
        _array(expander, node.value) if isinstance(node.value, Array) else scalar(*expander.text(node.value))
    )
    subscripts = subscript_text(expander, node.index) if node.index else ()
    name = variable_of(node.name)
    if name == "@" and node.name != "argv":
        # `2=x` sets the second argument, whose subscript is 1 where arrays count from 0.
        number = int(node.name[:9])
        subscripts = (str(number - 1 if "ksharrays" in expander.state.options else number),)
    _affect_the_shell(expander, node, subscripts, new)
    old = tables.get(expander.state.variables, name) or UNSET
    if name == "@":
        arguments = expander.state.variable("@")
        old = array(arguments.items, arguments.ordered)
    if ASSOCIATIVE in old.flags and subscripts:
        added = concatenate(old.at(None), new.at(0)) if node.append else new.at(0)
        return old.extended(array((subscripts, added)))
    if not subscripts and "ksharrays" in expander.state.options and is_array(old) and not is_array(new):
        subscripts = ("0",)
    if subscripts:
        return _with_items_replaced(expander, old, subscripts, new, node.append)
    if not node.append:
        return new
    if is_array(old) or is_array(new):
        extended = old.extended(new)
        return Variable(extended.items, extended.ordered, old.flags.replace(MAY_BE_EMPTY, "") + ARRAY)
    return scalar(*concatenate(look_up(expander.state, name).at(0), new.at(0)))


def _array(expander: Expander, node: Array) -> Variable:
    """Returns the array that `(a b)` makes, or the associative one that `([key]=value)` makes."""
    pairs: list[Values] = []
    for element in node.elements:
        if not isinstance(element, Assignment) or not element.index or not isinstance(element.value, Word):
            items = array_items(expander, node)
            return Variable(items.items, items.ordered, ARRAY + items.flags)
        pairs += [expander.text(element.index), expander.text(element.value)]
    return Variable(tuple(pairs), bool(pairs), ASSOCIATIVE if pairs else ARRAY)


def _with_items_replaced(
    expander: Expander, old: Variable, subscripts: Values, new: Variable, append: bool
) -> Variable:
    """Returns the array after `old[subscript]=new`, or `+=` if `append`.

    Where the position is not known, the old and new items all stay, in no known order.
    """
    if old.items and not is_array(old):
        return scalar(UNKNOWN)
    is_placed = len(subscripts) == 1 and (old.ordered or not old.items) and (new.ordered or not new.items)
    picked = positions(expander.state, subscripts[0], len(old.items)) if is_placed else None
    if picked is None or picked.start > len(old.items) + _MAX_GAP:
        added = (concatenate(old.at(None), new.at(0)),) if append and not is_array(new) else new.items
        return array(dict.fromkeys((*old.items, *added)), False)
    items = [*old.items, *[("",)] * (picked.start + 1 - len(old.items))]
    if not append:
        items[picked.start : max(picked.stop, picked.start)] = new.items
    elif is_array(new):
        items[picked.stop : picked.stop] = new.items
    else:
        items[picked.start] = concatenate(items[picked.start], new.at(0))
    return array(items)


def _affect_the_shell(expander: Expander, node: Assignment, subscripts: Values, new: Variable) -> None:
    """Follows an assignment to one of zsh's variables that stand for its options, its commands, or files."""
    analysis = expander.shell.analysis
    if node.name in _HOLD_CODE and (subscripts or node.name.endswith("_functions")):
        analysis.opaque.setdefault(node.name, node.span)
    elif node.name == "options" and subscripts:
        states = [
            switched(expander.state, name, on=value == "on") for name in subscripts for value in new.at(0)
        ]
        expander.state = join_all(states) or expander.state
    elif node.name == "mapfile":
        for path in subscripts:
            for state in expander.state.by_folder():
                call = ProgramCall(analysis, Origin(node), state, "mapfile")
                call.write(path)
                expander.state = expander.state.with_files_of(call.state)
