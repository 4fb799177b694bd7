"""Expands parameters: `$name`, `${name[index]}`, defaults, and indirection."""

from __future__ import annotations

import re

from grammar.bash.nodes import Parameter, Word
from guard.analysis import changes, tables
from guard.analysis.changes import Analysis
from guard.analysis.origins import file_of
from guard.analysis.state import ShellState
from guard.analysis.values import ANYTHING, BREAK, KEEP, NAME, NEVER_SET, UNKNOWN, Values, concatenate, union
from guard.analysis.variables import FROM_ENVIRONMENT, REFERENCE, Variable, scalar
from guard.bash.expansion import ARGUMENT, IN_QUOTES, TEXT, Expander, is_list

_NAMES = frozenset(
    "? # $ ! - RANDOM SRANDOM BASHPID UID EUID SECONDS LINENO EPOCHSECONDS EPOCHREALTIME "
    "HOSTNAME OSTYPE MACHTYPE HOSTTYPE SHLVL BASH_VERSION PIPESTATUS OPTIND".split()
)
# Among a state's options once a file that could not be read has been sourced.
UNREAD_SETTINGS = "unread settings"
_CHECK = r'\$\{(\w+):?[-=?+]|(?:-[nzdefw]|\[|test) +"?x?\$\{?(\w+)\}?"? '
_ARRAY_CHECK = r'\$\{?#(\w+)|(?:-[nzdefw]|\[|test) +"?\$\{?(\w+)'
_NEVER_SET = Variable(((NEVER_SET,),), False)
_ANY_NAME = Variable(((NAME,),), False)


def look_up(state: ShellState, name: str) -> Variable:
    """Returns what `$name` reads, with references followed and the shell's own variables filled in."""
    variable = tables.get(state.variables, name)
    if variable is None and name == "PPID":
        from guard.processes.selections import HOST, as_value, step

        # The host starts the command's own shell. A child shell has the variable set.
        return scalar(as_value((step(HOST),)))
    if variable is None:
        if name == "PWD":
            return scalar(*state.cwds)
        return _ANY_NAME if name in _NAMES else FROM_ENVIRONMENT
    if REFERENCE in variable.flags:
        targets = variable.at(0)
        variable = tables.get(state.variables, targets[0]) if len(targets) == 1 else None
        return variable if variable and REFERENCE not in variable.flags else FROM_ENVIRONMENT
    return variable.join(scalar(*state.cwds)) if name == "PWD" else variable


def known_index(expander: Expander, index: Word) -> int | None:
    """Follows what a subscript or a count assigns, and returns its number, or None if that is not known."""
    texts = expander.text(index)
    expander.arithmetic(
        Word(index.span, [part for part in index.parts if not part.spelling.startswith(("$", "`"))])
    )
    if len(texts) == 1 and texts[0].isidentifier():
        texts = expander.state.variable(texts[0]).at(0)
    digits = texts[0].strip().removeprefix("-")
    return (
        int(texts[0])
        if len(texts) == 1 and digits.isascii() and digits.isdigit() and len(digits) < 9
        else None
    )


def expand_parameter(expander: Expander, node: Parameter, mode: int) -> Values:
    """Returns the possible values of bash's `$name` or `${...}` in the place that `mode` names."""
    variable, is_whole = _subject(expander, node)
    operator = node.operator
    if operator.lstrip(":") in ("-", "=", "?", "+"):
        return _conditional(expander, node, variable, is_whole, mode)
    if operator:
        from guard.bash.editing import edited

        variable = edited(expander, node, variable, is_whole)
    if node.prefix == "#":
        return (NAME,)
    return _as_values(expander, node, variable, is_whole, mode)


def _subject(expander: Expander, node: Parameter) -> tuple[Variable, bool]:
    """Returns what an expansion reads before its operator applies, and whether that is a whole list."""
    name, state = node.name, expander.state
    subscript = node.index.spelling if node.index else ""
    is_whole = name in ("@", "*") or subscript in ("@", "*")
    if node.nested is not None:
        variable = scalar(*expander.parts([node.nested], TEXT))
    else:
        variable = variable_named(expander, node)
    if node.index is not None and not is_whole:
        index = known_index(expander, node.index)
        variable = scalar(*variable.at(index))
    if node.prefix == "!":
        if is_whole or node.operator in ("*", "@"):
            # The keys of an array are numbers, unless it is associative.
            return Variable(((NAME if variable.ordered else UNKNOWN,),), False), True
        targets = (
            look_up(state, name).at(0) if name.isidentifier() else (UNKNOWN,) for name in variable.at(0)
        )
        variable = scalar(*union(value for values in targets for value in values))
    if node.flags:
        return _with_zsh_flags(expander, node, variable), True
    return variable, is_whole


def variable_named(expander: Expander, node: Parameter) -> Variable:
    """Returns the variable, or the shell's argument, that an expansion names."""
    name, state = node.name, expander.state
    if name in ("@", "*"):
        return state.variable("@")
    if name.isdigit() and name != "0":
        arguments = state.variable("@")
        is_certain = arguments.ordered or not arguments.items
        return scalar(*expander.or_missing(arguments.at(int(name[:9]) - 1), is_certain))
    variable = look_up(state, name)
    if expander.shell.analysis.in_file:
        return _as_seen_in_script(expander.shell.analysis, state, node, variable)
    return variable


def _as_seen_in_script(
    analysis: Analysis, state: ShellState, node: Parameter, variable: Variable
) -> Variable:
    """Returns a variable as a script file reads it.

    There `$#` is counted, and a variable that nothing in view sets or tests is marked as never set.
    """
    if node.name == "#" and (arguments := state.variable("@")).ordered:
        return scalar(str(len(arguments.items)))
    if variable is not FROM_ENVIRONMENT or UNREAD_SETTINGS in state.options:
        return variable
    file = file_of(node.span)
    # A script that tests a variable, or gives it a default, knows that it comes from its caller.
    return variable if file is None or node.name in _checked_names(analysis, file.text) else _NEVER_SET


def is_checked(analysis: Analysis, array: Parameter) -> bool:
    """Tells whether the code that an array's expansion stands in tests that array or counts it anywhere."""
    return array.name in _checked_names(analysis, array.span[0].text, _ARRAY_CHECK)


def _checked_names(analysis: Analysis, text: str, check: str = _CHECK) -> set[str]:
    """Returns the names of the variables that the regular expression `check` finds in code, cached."""

    if (check, text) not in analysis.memo:
        analysis.memo[check, text] = {name for names in re.findall(check, text) for name in names}
    names: set[str] = analysis.memo[check, text]
    return names


def _with_zsh_flags(expander: Expander, node: Parameter, variable: Variable) -> Variable:
    """Returns a rough result for zsh's `${(flags)name}` in a command that is read as bash.

    The flags that only split or sort are followed, and the others give any text. `e` is recorded as hidden
    code.
    """
    flags = set(node.flags.strip("()"))
    if "e" in flags:
        change = changes.PredictedChange(
            changes.HIDDEN_CODE, None, "zsh", node.span, reason="runs what a variable holds"
        )
        expander.shell.analysis.record(change)
    if not flags <= set("@fou=~^"):
        return Variable(((UNKNOWN,),), False)
    separator: str | None = "\n" if "f" in flags else BREAK
    if "=" in flags:
        separator = None  # The value is split at any blanks.
    return Variable(tuple((item,) for value in variable.at(None) for item in value.split(separator)), False)


def _conditional(
    expander: Expander, node: Parameter, variable: Variable, is_whole: bool, mode: int
) -> Values:
    """Returns the values of `${name:-word}` and its kin with `=`, `?` and `+`, for both cases if need be."""
    values = variable.at(None if is_whole else 0)
    may_be_empty = any(not value.strip("".join(ANYTHING)) for value in values) or not variable.items
    # Empty and unset are not told apart, so without the colon an empty value may count as set.
    present = tuple(value for value in values if value or not node.operator.startswith(":"))
    kind = node.operator[-1]
    before = expander.state
    operand: Values = ()
    uses_operand = bool(present) if kind == "+" else may_be_empty
    if uses_operand:
        operand = expander.parts(node.operands[0].parts, TEXT if kind in "=?" else mode)
    if kind == "+":
        return union(operand + (("",) if may_be_empty else ()))
    if kind == "=" and operand:
        from guard.bash.assignments import assign

        expander.state = assign(expander.state, node.name, union(present + operand))
        operand = expander.finish(operand, mode)
    if present:
        expander.state = before.join(expander.state) if kind != "=" else expander.state
    kept: Values = ()
    if present:
        kept = _as_values(expander, node, variable if is_whole else scalar(*present), is_whole, mode)
    # With `?` and no value the command does not run, so what it would get does not matter.
    return union(kept + (() if kind == "?" else operand)) or (NAME,)


def _as_values(expander: Expander, node: Parameter, variable: Variable, is_whole: bool, mode: int) -> Values:
    """Returns the text that an expansion puts in its word: the first item, or all if it `is_whole`."""
    if not is_whole:
        return expander.finish(variable.at(0), mode)
    as_fields = mode == ARGUMENT or (mode == IN_QUOTES and (is_list(node) or bool(node.flags)))
    if as_fields:
        separator = BREAK
    elif is_list(node):
        separator = " "
    else:
        separator = expander.separators()[:1]
    items = items_to_expand(expander, variable, keeps_empty=mode == IN_QUOTES and as_fields)
    if all(len(item) == 1 for item in items):
        return expander.finish((separator.join(item[0] for item in items),), mode)
    return expander.finish(joined_items(items, separator), mode)


def items_to_expand(expander: Expander, variable: Variable, *, keeps_empty: bool) -> tuple[Values, ...]:
    """Returns the items that the expansion of a whole list gives, in bash as in zsh.

    If their order is not known, each possible value is an item, and may stand for several. With
    `keeps_empty`, as in double quotes, each is marked to stay a field even if it is empty.
    """
    items = variable.items
    if items and not variable.ordered:
        expander.plural = True
        items = tuple((value,) for value in variable.at(None))
    expander.shell.analysis.spend(len(items))
    if keeps_empty:
        return tuple(concatenate((KEEP,), item) for item in items)
    return items


def joined_items(items: tuple[Values, ...], separator: str) -> Values:
    """Returns the possible texts of one or more items in a row, with `separator` between them."""
    values = items[0]
    for item in items[1:]:
        values = concatenate(concatenate(values, (separator,)), item)
    return values
