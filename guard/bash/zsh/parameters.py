"""Expands zsh's parameters, in the order that the "Rules" of its manual give.

Each step takes a `Variable`, which is a scalar or an array, and gives another.
"""

from __future__ import annotations

import re

from grammar.bash import nodes
from grammar.bash.nodes import Parameter, Word
from grammar.bash.zsh.parameters import split_flags
from guard.analysis.values import ACTIVE, BREAK, KEEP, NAME, UNKNOWN, Values, concatenate, is_exact
from guard.analysis.variables import Variable, scalar
from guard.bash.expansion import ARGUMENT, IN_QUOTES, PATTERN, TEXT, Expander
from guard.bash.parameters import items_to_expand, look_up, variable_named
from guard.bash.zsh import arrays
from guard.bash.zsh.arrays import array, is_array
from guard.bash.zsh.flags import joiner_in, words_in
from guard.bash.zsh.globs import as_pattern
from guard.bash.zsh.words import NESTED, QUOTED_TEXT, keeps_items

_NUMBERS_AND_NAMES = frozenset(
    "status pipestatus ARGC ZSH_VERSION ZSH_NAME ZSH_SUBSHELL HOST USERNAME".split()
)


def expand_parameter(expander: Expander, node: Parameter, mode: int) -> Values:
    """Returns the possible values of zsh's `$name` or `${...}` in the place that `mode` names.

    In an argument, an array gives a field for each item. Elsewhere its items are joined.
    """
    if "ksharrays" in expander.state.options and (node.index or node.operator) and node.spelling[1] != "{":
        if node.index:
            expander.text(node.index)
        return expander.parts(_as_name_and_text(node), mode)
    variable = evaluate(expander, node, mode)
    if mode not in (ARGUMENT, IN_QUOTES) or not is_array(variable):
        values = arrays.joined(variable, expander.separators()[:1])
        if mode == IN_QUOTES and keeps_items(node):
            values = concatenate((KEEP,), values)
        return _as_patterns(expander, node, values, mode)
    items = items_to_expand(expander, variable, keeps_empty=mode == IN_QUOTES)
    items = tuple(_as_patterns(expander, node, item, mode) for item in items)
    if not is_switched_on(expander, node, "^", "rcexpandparam"):
        return arrays.joined(array(items), BREAK)
    # The word's other parts are not known yet, so `globs` spreads the items among them.
    listed = arrays.joined(array(concatenate((f"{ACTIVE},",), item) for item in items), "")
    return concatenate(concatenate((f"{ACTIVE}{{",), listed), (f"{ACTIVE}}}",))


def evaluate(expander: Expander, node: Parameter, mode: int) -> Variable:
    """Returns the scalar or array that an expansion gives, after its subscript, operator and flags."""
    flags = split_flags(node.flags)[0] if node.flags.startswith("(") else {}
    is_quoted = mode in (IN_QUOTES, QUOTED_TEXT)
    joins = is_quoted and not keeps_items(node) and node.prefix != "#"
    variable = _subject(expander, node, flags, is_quoted)
    # In double quotes an array is joined. A slice is taken before that, and all other operators come after.
    if joins and node.operator != ":":
        variable = _joined(expander, variable, flags)
    if node.operator:
        from guard.bash.zsh.operators import operated

        variable = operated(expander, node, variable, flags, mode)
    if node.prefix == "#" and is_array(variable) and variable.ordered and not flags:
        return scalar(str(len(variable.items)))
    if node.prefix == "#" or node.flags.endswith("+"):
        return scalar(NAME)
    if joins and node.operator == ":":
        variable = _joined(expander, variable, flags)
    may_split = mode in (ARGUMENT, IN_QUOTES, NESTED)
    by_option = "" if is_quoted else "shwordsplit"
    splits_words = may_split and is_switched_on(expander, node, "=", by_option)
    if not flags and not splits_words:
        return variable
    from guard.bash.zsh.flags import with_flags_applied

    return with_flags_applied(expander, node, variable, flags, may_split=may_split, splits_words=splits_words)


def is_switched_on(expander: Expander, node: Parameter, switch: str, option: str) -> bool:
    """Tells whether `=`, `~` or `^` holds. Each turns an option on for one expansion, and off if doubled."""
    switches = node.flags.rpartition(")")[2]
    if switch in switches:
        return switch * 2 not in switches
    return option in expander.state.options


def _as_name_and_text(node: Parameter) -> list[nodes.Part]:
    """Reads `$name[1]` or `$name:h` as `ksharrays` has it, where only the name is expanded."""
    name = re.match(r"\$[=~^#+]*(\w+|.)", node.spelling)
    assert name is not None
    bare = Parameter(node.span, name[1], node.prefix, flags=node.flags)
    rest = node.spelling[name.end() :]
    return [bare, nodes.Literal(node.span, NAME if "$" in rest or "`" in rest else rest)]


def _joined(expander: Expander, variable: Variable, flags: dict[str, list[str]]) -> Variable:
    """Returns an array as one scalar, joined by the text of the flag `j` or `F`, or else as `IFS` says."""
    separator = expander.separators()[:1]
    if flags:
        joiner = joiner_in(expander, flags)
        separator = separator if joiner is None else joiner
    return scalar(*arrays.joined(variable, separator))


def _subject(expander: Expander, node: Parameter, flags: dict[str, list[str]], is_quoted: bool) -> Variable:
    """Returns what an expansion reads before its operator applies, after any subscript and indirection."""
    variable = _nested(expander, node.nested, is_quoted) if node.nested else _named(expander, node)
    if node.index is not None and node.index.spelling not in ("@", "*"):
        variable = _subscripted(expander, variable, node.index)
    elif node.index is None and node.name.isidentifier() and "ksharrays" in expander.state.options:
        variable = scalar(*arrays.contents(variable, "").at(0))
    if "P" in flags or node.prefix == "!":
        targets = [_by_name(expander, name) for name in variable.at(None)]
        variable = targets[0]
        for other in targets[1:]:
            variable = variable.join(other)
    return arrays.contents(variable, flags)


def _named(expander: Expander, node: Parameter) -> Variable:
    """Returns the variable that an expansion names, which may be the shell's arguments or
    one of zsh's own.
    """
    if node.name in ("@", "*", "argv"):
        arguments = expander.state.variable("@")
        return array(arguments.items, arguments.ordered)
    if node.name in _NUMBERS_AND_NAMES:
        return scalar(NAME)
    return variable_named(expander, node) if node.name else scalar("")


def _by_name(expander: Expander, name: str) -> Variable:
    """Returns the variable, or the shell's argument, that a value names, as in `${(P)name}`."""
    if name.isidentifier():
        return look_up(expander.state, name)
    if name.isascii() and name.isdigit() and int(name[:9]):
        return scalar(*expander.state.variable("@").at(int(name[:9]) - 1))
    return scalar(UNKNOWN if name else "")


def _nested(expander: Expander, part: nodes.Part, is_quoted: bool) -> Variable:
    """Returns the value of an expansion that stands in place of a name, as in `${${path:h}:t}`."""
    if isinstance(part, nodes.DoubleQuoted) and len(part.parts) == 1:
        part, is_quoted = part.parts[0], True
    if isinstance(part, Parameter):
        inner = evaluate(expander, part, IN_QUOTES if is_quoted else NESTED)
        # The first subscript of `$list[2,4][1]` is nested too, but has no braces, and drops nothing.
        return inner if is_quoted or not part.spelling.endswith("}") else arrays.without_empty_items(inner)
    values = expander.parts([part], TEXT)
    if isinstance(part, nodes.CommandSubstitution) and not is_quoted:
        words = words_in(expander, values)
        return arrays.without_empty_items(array(words.items, words.ordered))
    return scalar(*values)


def _subscripted(expander: Expander, variable: Variable, index: Word) -> Variable:
    """Returns what a subscript may pick from a variable, over all the texts that it may expand to."""
    first, *others = arrays.subscript_text(expander, index)
    picked = arrays.subscripted(expander.state, variable, first)
    for text in others:
        picked = picked.join(arrays.subscripted(expander.state, variable, text))
    return picked


def _as_patterns(expander: Expander, node: Parameter, values: Values, mode: int) -> Values:
    """Returns the values with their glob characters active, if `$~name` or `globsubst` asks for that."""
    if mode not in (ARGUMENT, PATTERN) or not is_switched_on(expander, node, "~", "globsubst"):
        return values
    expander.plural = expander.plural or not all(map(is_exact, values))
    return tuple(pattern for value in values for pattern in as_pattern(expander, value, mode))
