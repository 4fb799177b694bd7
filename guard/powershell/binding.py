"""Binds a command's arguments to its parameters."""

from __future__ import annotations

from grammar.powershell import nodes
from guard.analysis.origins import Origin
from guard.analysis.variables import Variable, scalar
from guard.powershell.expressions import evaluate
from guard.powershell.models import parameters_by_spelling
from guard.powershell.objects import TRUE, UNKNOWN_VALUE, array, texts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.node import Node
    from guard.powershell.interpreter import PowerShellInterpreter
    from guard.programs.models import Model

_COMMON_VALUES = (
    "erroraction|ea warningaction|wa informationaction|infa progressaction|proga errorvariable|ev "
    "warningvariable|wv informationvariable|iv outvariable|ov outbuffer|ob pipelinevariable|pv"
)
_COMMON_SWITCHES = "verbose|vb debug|db whatif|wi confirm|cf"
# These are the parameters that every cmdlet has.
_COMMON = parameters_by_spelling(_COMMON_VALUES, _COMMON_SWITCHES)


class Argument:
    """An argument of a PowerShell command is `-name`, `-name:value`, or a value whose name is ""."""

    __slots__ = ("node", "name", "value")

    def __init__(self, node: Node, name: str, value: Variable | None) -> None:
        self.node = node
        self.name = name
        self.value = value


class Bound:
    """A bound command is a call of a cmdlet or function, with its arguments given to its parameters.

    `values` and `nodes` have each parameter's value and its place in the code, by its name in small letters.
    `rest` has the unnamed values that no parameter took, and `unknown_parameters` the names that the command
    does not have. `piped` is the pipeline's input, if any. `wanted` says that something reads the output.
    """

    __slots__ = ("shell", "node", "model", "values", "nodes", "rest", "unknown_parameters", "piped", "wanted")

    def __init__(
        self, shell: PowerShellInterpreter, node: Node, model: Model, piped: Variable | None, wanted: bool
    ) -> None:
        self.shell = shell
        self.node = node
        self.model = model
        self.values: dict[str, Variable] = {}
        self.nodes: dict[str, Node] = {}
        self.rest: list[Variable] = []
        self.unknown_parameters: list[str] = []
        self.piped = piped
        self.wanted = wanted

    def texts(self, name: str) -> tuple[str, ...]:
        """Returns every text that a parameter's value may be or hold, or none if it was not given."""
        return texts(self.values[name]) if name in self.values else ()

    def word(self, name: str) -> str:
        """Returns a parameter's value in small letters, or "" unless it has exactly one."""
        values = self.texts(name)
        return values[0].lower() if len(values) == 1 else ""

    def may_be_on(self, switch: str) -> bool:
        """Tells whether a switch was given, and is not known to be turned off, as by `-Force:$false`."""
        return switch in self.values and self.word(switch) not in ("false", "0")

    def origin(self, paths: dict[str, list[str]] | None = None) -> Origin:
        """Returns the command's place in the code, with the argument that each of its texts comes from.

        `paths` has what each parameter's texts have become, if they are not as given.
        """
        named = paths or {name: list(self.texts(name)) for name in self.nodes}
        places = {
            path: self.nodes[name] for name, group in named.items() if name in self.nodes for path in group
        }
        return Origin(self.node, ["", *places], [self.node, *places.values()])


def evaluate_arguments(shell: PowerShellInterpreter, node: nodes.Command) -> list[Argument]:
    """Evaluates a command's arguments in order, with splatted variables spread out.

    After `--`, what looks like a parameter is a value. Text after `--%` is split as by cmd.exe.
    """
    arguments = []
    only_values = False
    for item in node.arguments:
        if isinstance(item, nodes.Verbatim):
            from guard.cmd.interpreter import words_of

            arguments += [Argument(item, "", scalar(word)) for word in words_of(shell.state, item.text)]
        elif isinstance(item, nodes.CommandParameter):
            value = None if item.value is None else evaluate(shell, item.value)
            is_value = only_values and value is None
            arguments.append(
                Argument(item, "", scalar(item.spelling)) if is_value else Argument(item, item.name, value)
            )
            only_values = only_values or item.name == "-"
        elif isinstance(item, nodes.Variable) and item.splatted:
            arguments += _splatted(shell, item, evaluate(shell, item))
        else:
            arguments.append(Argument(item, "", evaluate(shell, item)))
    return arguments


def bind(bound: Bound, arguments: list[Argument]) -> Bound:
    """Fills `bound` with the arguments, and returns it: named ones first, then by position, then the input.

    A `-LiteralPath` is also entered as the path.
    """
    model, values = bound.model, bound.values
    unnamed = []
    pending = arguments[::-1]
    while pending:
        argument = pending.pop()
        if not argument.name:
            unnamed.append(argument)
        elif argument.name != "-":
            name, is_switch = _parameter(bound, argument.name.lower())
            if argument.value is None and not is_switch and pending and not pending[-1].name:
                argument = pending.pop()
            values[name], bound.nodes[name] = argument.value or TRUE, argument.node
    positions = model["positions"]
    if "literalpath" in values and "literalpath" not in positions:
        first = next((name for name in ("path", "filepath") if name in positions), "path")
        values[first], bound.nodes[first] = values["literalpath"], bound.nodes["literalpath"]
    free = [name for name in positions if name not in values]
    for name, argument in zip(free, unnamed, strict=False):
        values[name], bound.nodes[name] = argument.value or TRUE, argument.node
    bound.rest = [argument.value for argument in unnamed[len(free) :] if argument.value is not None]
    if bound.piped is not None and model["pipeline"]:
        # Files bind to the path by their properties, if there is no other.
        is_for_path = model.get("piped_files") and "path" not in values
        values.setdefault("path" if is_for_path else model["pipeline"], bound.piped)
    return bound


def _parameter(bound: Bound, typed: str) -> tuple[str, bool]:
    """Returns the name of the parameter that `typed` means, and whether it is a switch.

    `typed` may be a name, an alias, or the start of one. A command's own parameters come before the common
    ones. A name that fits several, or none, is noted as unknown.
    """
    own_parameters: dict[str, tuple[str, bool]] = bound.model["parameters"]
    exact = own_parameters.get(typed) or _COMMON.get(typed)
    if exact:
        return exact
    for known in (own_parameters, _COMMON):
        fitting = list(
            dict.fromkeys(candidate for spelling, candidate in known.items() if spelling.startswith(typed))
        )
        if len(fitting) > 1:
            # PowerShell would refuse, but another version may have fewer parameters. A path is the safe
            # reading.
            bound.unknown_parameters.append(typed)
            return next(
                (candidate for candidate in fitting if candidate[0] in bound.model["positions"]), fitting[-1]
            )
        if fitting:
            return fitting[0]
    bound.unknown_parameters.append(typed)
    return typed, True


def _splatted(shell: PowerShellInterpreter, node: Node, value: Variable) -> list[Argument]:
    """Returns the arguments that `@name` stands for: a hashtable's named ones, or an array's items."""
    records = shell.heap.records_in(value)
    if not records:
        if value.ordered or not value.items:
            return [Argument(node, "", scalar(*item)) for item in value.items]
        # The order is not known, so any item may come first, and any second.
        return [Argument(node, "", array([value]))] * 2
    merged: dict[str, Variable] = {}
    for fields in records:
        for name, item in fields.items():
            merged[name] = merged[name].join(item) if name in merged else item
    if len(records) > 1 and "whatif" in merged:
        # Another of the possible tables may lack it, and the command then acts.
        merged["whatif"] = UNKNOWN_VALUE
    return [Argument(node, name, item) for name, item in merged.items()]
