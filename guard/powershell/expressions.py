"""Evaluates expressions, and assigns to them."""

from __future__ import annotations

from grammar.powershell import nodes
from guard.analysis.values import LISTED, NAME, UNKNOWN, Values, concatenate, is_known
from guard.analysis.variables import UNSET, Variable, scalar
from guard.powershell import variables
from guard.powershell.objects import (
    SOME_NAME,
    SOME_OBJECT,
    UNKNOWN_VALUE,
    array,
    as_string,
    either,
    is_array,
    texts,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.powershell.interpreter import PowerShellInterpreter

_NUMBERS = frozenset("int int32 int64 long double decimal byte bool datetime guid version timespan".split())
# The field that holds the values whose keys are not known.
ANY_KEY = UNKNOWN


def evaluate(shell: PowerShellInterpreter, node: nodes.Expression) -> Variable:
    """Follows what a PowerShell expression does, and returns its possible value."""
    if isinstance(node, nodes.String | nodes.Number):
        return scalar(node.text)
    if isinstance(node, nodes.Variable):
        return variables.read(shell, node.name)
    shell.analysis.spend(2)
    if isinstance(node, nodes.ExpandableString):
        return scalar(*_interpolated(shell, node))
    if isinstance(node, nodes.Parenthesis):
        shell.analysis.descend()
        value = shell.value_of(node.statement)
        shell.analysis.depth -= 1
        return value
    if isinstance(node, nodes.SubExpression):
        value = shell.captured(lambda: shell.go_on(shell.block(node.body, shell.state)))
        return array([value]) if node.is_array else value
    if isinstance(node, nodes.ArrayLiteral):
        return array([_as_item(shell, evaluate(shell, item)) for item in node.items])
    if isinstance(node, nodes.Hashtable):
        pairs = [(_field_name(evaluate(shell, pair.key)), shell.value_of(pair.value)) for pair in node.pairs]
        return scalar(shell.heap.record(dict(pairs)))
    if isinstance(node, nodes.ScriptBlock):
        return scalar(shell.heap.block(node))
    if isinstance(node, nodes.Cast):
        return _cast(shell, node)
    if isinstance(node, nodes.Ternary):
        evaluate(shell, node.condition)
        return either([evaluate(shell, node.chosen), evaluate(shell, node.otherwise)])
    if isinstance(node, nodes.Index):
        return _indexed(shell, evaluate(shell, node.target), evaluate(shell, node.index))
    if isinstance(node, nodes.Member):
        from guard.powershell.members import member

        return member(shell, node)
    if isinstance(node, nodes.Binary | nodes.Unary):
        from guard.powershell.operators import operation

        return operation(shell, node)
    return SOME_OBJECT


def assign(
    shell: PowerShellInterpreter, target: nodes.Expression, operator: str, value: Variable
) -> Variable:
    """Follows `target = value`, or an operator such as `+=`, and returns the value that is assigned.

    The target may be a variable, a list of them, a member or an index.
    """
    if operator != "=":
        from guard.powershell.operators import applied

        value = applied(shell, operator[:-1], evaluate(shell, target), value)
    while isinstance(target, nodes.Cast):
        if target.attribute_arguments:
            from guard.powershell.blocks import run_attributes

            run_attributes(shell, target.attribute_arguments, value)
        target = target.operand
    if isinstance(target, nodes.Variable):
        variables.write(shell, target.name, value)
    elif isinstance(target, nodes.ArrayLiteral):
        for index, item in enumerate(target.items):
            is_last = index == len(target.items) - 1 and value.ordered
            assign(shell, item, "=", Variable(value.items[index:]) if is_last else scalar(*value.at(index)))
    elif isinstance(target, nodes.Member | nodes.Index):
        key = evaluate(shell, target.name if isinstance(target, nodes.Member) else target.index)
        if isinstance(target, nodes.Member):
            from guard.powershell.dotnet import set_property

            set_property(shell, target, _field_name(key), value)
        store_in(shell, target.target, key, value)
    return value


def store_in(shell: PowerShellInterpreter, holder: nodes.Expression, key: Variable, value: Variable) -> None:
    """Follows `holder[key] = value`, or `holder.key = value`, for an array or a hashtable.

    Objects do not change, so the variable that holds one gets a new one.
    """
    if not isinstance(holder, nodes.Variable | nodes.Member | nodes.Index):
        return
    old = evaluate(shell, holder)
    records = shell.heap.records_in(old)
    name = _field_name(key)
    if is_array(old):
        new = Variable(array([old, value]).items, False, old.flags)
    elif records:
        new = scalar(
            *(shell.heap.record(fields | {name: _new_field_value(fields, name, value)}) for fields in records)
        )
    else:
        return
    if isinstance(holder, nodes.Variable):
        variables.write(shell, holder.name, new, local=False)
    else:
        assign(shell, holder, "=", new)


def field(fields: dict[str, Variable], name: str) -> Variable:
    """Returns what a record may hold under a name, which includes anything stored under an unknown key."""
    if not is_known(name):
        return either(fields.values())
    return either([fields[key] for key in (name, ANY_KEY) if key in fields] or [UNSET])


def _new_field_value(fields: dict[str, Variable], name: str, value: Variable) -> Variable:
    """Returns what a field holds once `value` is stored.

    The one for unknown keys keeps its old values too.
    """
    return fields[name].join(value) if name == ANY_KEY and name in fields else value


def _field_name(value: Variable) -> str:
    """Returns the field that a key names: its one known text in small letters, or else ANY_KEY."""
    keys = texts(value)
    return keys[0].lower() if len(keys) == 1 and is_known(keys[0]) else ANY_KEY


def _as_item(shell: PowerShellInterpreter, value: Variable) -> Variable:
    """Returns a value as one item of an array.

    An inner array becomes an object whose fields are positions.
    """
    if len(value.items) > 1 and value.ordered:
        return scalar(
            shell.heap.record({str(index): scalar(*item) for index, item in enumerate(value.items)})
        )
    return value if value.items else scalar("")


def _interpolated(shell: PowerShellInterpreter, node: nodes.ExpandableString) -> Values:
    """Returns the possible texts of a string in double quotes, with its variables and `$(...)` filled in."""
    values: Values = ("",)
    run: list[str] = []
    for part in node.parts:
        part_values = as_string(evaluate(shell, part))
        shell.analysis.spend(1 + len(part_values[0]) // 1000)
        if len(part_values) == 1:
            run.append(part_values[0])
        else:
            values, run = concatenate(concatenate(values, ("".join(run),)), part_values), []
    return concatenate(values, ("".join(run),))


def _cast(shell: PowerShellInterpreter, node: nodes.Cast) -> Variable:
    """Returns the value of `[type]operand`. Most types leave the value as it is."""
    value = evaluate(shell, node.operand)
    name = node.name.lower().removeprefix("system.")
    if name == "void":
        return UNSET
    if name in _NUMBERS:
        # A process's id stays one.
        listed = [NAME + text[1:] for text in texts(value) if LISTED in text]
        return scalar(*listed) if listed else SOME_NAME
    if name == "char" and isinstance(node.operand, nodes.Number) and len(node.operand.text) > 4:
        return SOME_NAME
    if name == "xml" or name.startswith("char"):
        return UNKNOWN_VALUE
    if name.endswith("streamwriter"):
        from guard.powershell.dotnet import call_static

        return call_static(shell, name, "new", [value], [node.operand])
    return array([value]) if name.endswith(("[]", "array", "list")) else value


def _indexed(shell: PowerShellInterpreter, value: Variable, index: Variable) -> Variable:
    """Returns what `value[index]` may be: a record's field, an array's item, or several items."""
    key = _field_name(index)
    records = shell.heap.records_in(value)
    if records and not is_array(value):
        return either(field(fields, key) for fields in records)
    if is_array(index):
        return Variable(value.items, False)
    is_number = key.isascii() and key.removeprefix("-").isdigit() and len(key) < 9
    # One line of output, or one file, is also the first of its list.
    return scalar(*value.at(int(key) if is_number and len(value.items) > 1 else None))
