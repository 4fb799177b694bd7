"""Evaluates Python's expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable

from guard.analysis.values import ANYTHING, COMPUTED, NAME, Values, is_known
from guard.inline.objects import (
    FILE,
    LIBRARY,
    LOST,
    NUMBER,
    PARENTS,
    PATH,
    Items,
    Thing,
    Value,
    combine,
    concatenate,
    either,
    paths_in,
    texts,
    texts_of_kind,
    things,
)
from guard.inline.process import InlineProcess
from guard.inline.python import library, strings
from guard.inline.python.argument_parsers import ArgumentParser
from guard.inline.python.calls import PythonCall, call_function, is_modelled
from guard.inline.python.conditions import truth_of
from guard.inline.python.containers import is_environment, listed, update
from guard.inline.python.harmless import ATTRIBUTES, is_harmless, is_harmless_import
from guard.inline.python.methods import ancestor, attribute_of, call_method
from guard.inline.python.scopes import AssignmentLog, OwnObject, PythonScope, Routine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from guard.inline.python.parsing import ParsedPython

_MAX_JOINED_ITEMS = 10_000


class PythonEvaluator:
    """An evaluator works out what Python's expressions may give, and records what their calls do.

    `work` counts the nodes since the analysis's budget was last charged. `blame` is the call of `exec` whose
    text is being followed, if any. `PythonInterpreter` adds the statements, and the methods that are left
    open here.
    """

    def __init__(self, process: InlineProcess, program: ParsedPython) -> None:
        self.process = process
        self.program = program
        self.scope = PythonScope()
        self.journal = AssignmentLog(process.call)
        self.argv = process.arguments(process.argv)
        self.star_imports: list[str] = []
        self.yielded: list[Value] = []
        self.blame: tuple[int, int] | None = None
        self.work = 0

    def assign(self, target: ast.expr, value: Value) -> None:
        raise NotImplementedError

    def loop(self, value: Value, body: Callable[[Value], object]) -> bool:
        raise NotImplementedError

    def define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Value:
        raise NotImplementedError

    def call_routine(self, routine: Routine, arguments: Items) -> Value:
        raise NotImplementedError

    def run_text(self, code: str, node: ast.Call) -> Value:
        raise NotImplementedError

    def point_at(self, node: ast.expr | ast.stmt) -> None:
        """Blames what is recorded next on this node, or on the `exec` that runs it."""
        self.process.point_at(*(self.blame or self.program.extent(node)))

    def evaluate(self, node: ast.expr) -> Value:
        """Returns the value of an expression whose result may go anywhere, also to where it is not followed.

        So a library's name that is not harmless makes the code opaque.
        """
        value = self.refer(node)
        for option in value:
            if type(option) is Thing and option.kind == LIBRARY and not is_harmless(option.text):
                self.process.mark_opaque()
        return value

    def refer(self, node: ast.expr) -> Value:
        """Returns the value of an expression that is about to be called, or to have an attribute taken."""
        self.work += 1
        return _EVALUATORS.get(type(node), PythonEvaluator._other)(self, node)

    def imported(self, module: str) -> Value:
        """Returns the module that an import gives.

        It is opaque unless it is harmless and no local file hides it.
        """
        call, top = self.process.call, module.partition(".")[0]
        if not is_harmless_import(module) or any(kind == "file" for kind, _ in call.entries(f"{top}.py")):
            self.process.mark_opaque()
        return self.library_name(module) if is_known(module) else LOST

    def library_name(self, name: str) -> Value:
        """Returns the value of a dotted name that the code has not defined, such as `os.sep` or
        `sys.argv`.
        """
        name = library.ALIASES.get(name, name.removeprefix("builtins."))
        if name in library.CONSTANTS:
            return (library.CONSTANTS[name],)
        if name == "sys.argv":
            return self.argv
        return (Thing(FILE, "/dev/stdin") if name == "sys.stdin" else Thing(LIBRARY, name),)

    def attribute(self, owner: Value, name: str) -> Value:
        """Returns the value of `owner.name`. An attribute that is neither followed nor harmless is opaque."""
        possible: list[Value] = []
        for option in owner:
            value = None
            if isinstance(option, OwnObject):
                value = tuple(_bound(member, option) for member in option.find(name) or LOST)
            elif isinstance(option, Thing) and option.kind == LIBRARY:
                value = self.library_name(f"{option.text}.{name}")
            elif isinstance(option, Thing):
                value = attribute_of(self.process.places, option, name)
            if value is None and name not in ATTRIBUTES:
                self.process.mark_opaque()
            possible.append(value or LOST)
        return either(possible)

    def apply(self, function: Value, arguments: Items, node: ast.Call) -> Value:
        """Follows a call of each function or class that the value may be, and returns what they may give."""
        results: list[Value] = []
        for option in function:
            if isinstance(option, Routine):
                results.append(self.call_routine(option, arguments))
            elif isinstance(option, OwnObject):
                instance = OwnObject(option, dict(arguments.named))
                if option.find("__init__"):
                    self.apply(self.attribute((instance,), "__init__"), arguments, node)
                results.append((instance,))
            elif isinstance(option, Thing) and option.kind == LIBRARY:
                results.append(self._call_library(option.text, arguments, node))
            else:
                self.process.mark_opaque()
                PythonCall(self, node, arguments).call_back()
                results.append(LOST)
        return either(results) or LOST

    def operate(self, operator: ast.operator, left: Value, right: Value) -> Value:
        """Returns the value of a binary operation on numbers, paths, texts or lists."""
        if all(isinstance(option, int) or option == NAME for option in left + right):
            return NUMBER
        if isinstance(operator, ast.Div):
            if not texts_of_kind(left + right, PATH) and not any(map(_is_name, right)):
                return LOST
            places = self.process.places
            joined = combine(lambda *parts: places.tidy(places.join(*parts)), paths_in(left), paths_in(right))
            return things(PATH, joined) or LOST
        if isinstance(operator, ast.Mod):
            return self._charged(either(strings.with_percent(template, right) for template in texts(left)))
        lists = [option for option in left + right if isinstance(option, Items)]
        if lists and isinstance(operator, ast.Add | ast.BitOr):
            return self._joined_lists(lists, left, right)
        if isinstance(operator, ast.Add):
            return self._charged(concatenate([texts(left), texts(right)]))
        # Flags that are or-ed together stay visible as options.
        return either([left, right]) if isinstance(operator, ast.BitOr) else LOST

    def _call_library(self, name: str, arguments: Items, node: ast.Call) -> Value:
        """Follows a call of a library's function or class, and returns its value.

        `Path.unlink(path)` and its like are followed as methods of their first argument.
        """
        owner, _, method = name.rpartition(".")
        if name == "argparse.ArgumentParser" and self.process.is_file:
            self.process.mark_opaque()
            return (ArgumentParser(),)
        if owner == "pathlib.Path" and not is_modelled(name) and arguments.values:
            invocation = PythonCall(self, node, Items(arguments.values[1:], arguments.named))
            paths = things(PATH, paths_in(arguments.get(0)) or LOST)
            return either(call_method(invocation, path, method) for path in paths)
        return call_function(PythonCall(self, node, arguments), name)

    def _joined_lists(self, lists: list[Items], left: Value, right: Value) -> Value:
        """Returns the result of `+` or `|` on lists or dicts.

        `lists` has those among the options of both sides.
        """
        if any(items.named for items in lists):
            merged = Items([])
            for operand in (left, right):
                update(self.process, merged, Items([operand]))
            return (merged,)
        first, second = listed(self.process, left), listed(self.process, right)
        values = first.values + second.values
        if len(values) > _MAX_JOINED_ITEMS:
            return (Items([either(values)], ordered=False),)
        return (Items(values, ordered=first.ordered and second.ordered),)

    def _charged(self, value: Value) -> Value:
        """Counts the work of building a text by its size, and returns that value, or the unknown one if it is
        empty.
        """
        self.work += sum(1 + len(option) // 500 for option in value if isinstance(option, str)) // 2
        return value or LOST

    def _constant(self, node: ast.Constant) -> Value:
        """Returns the value of a literal. Bytes become text, and a float is any number."""
        value = node.value
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        if isinstance(value, str):
            return (self.program.restored(value),)
        return (value,) if value is None or isinstance(value, int) else NUMBER

    def _name(self, node: ast.Name) -> Value:
        """Returns the value of a name: a variable, a value that the shell has put in, or a name of a
        library.
        """
        name = node.id
        value = self.scope.find(name)
        if value is not None:
            return value
        if not is_known(gap := self.program.restored(name)):
            return (gap if gap.startswith(ANYTHING) else COMPUTED,)
        for module in self.star_imports:
            if is_modelled(f"{module}.{name}") or f"{module}.{name}" in ("os.path", "os.environ", "sys.argv"):
                return self.library_name(f"{module}.{name}")
        return self.library_name(name)

    def _attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.refer(node.value), node.attr)

    def _call(self, node: ast.Call) -> Value:
        """Evaluates the arguments of a call, follows the function or method, and returns its value."""
        function = node.func
        owner = self.refer(function.value if isinstance(function, ast.Attribute) else function)
        arguments = self._sequence(node.args)
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg is None:
                update(self.process, Items([], arguments.named), Items([value]))
            else:
                arguments.named[keyword.arg] = value
        self.work += 2 * len(owner)
        if not isinstance(function, ast.Attribute):
            return self.apply(owner, arguments, node)
        results = []
        for option in owner:
            if isinstance(option, ArgumentParser):
                results.append(option.call(self, function.attr, arguments))
            elif isinstance(option, OwnObject) or (isinstance(option, Thing) and option.kind == LIBRARY):
                results.append(self.apply(self.attribute((option,), function.attr), arguments, node))
            elif option is not None:
                results.append(call_method(PythonCall(self, node, arguments), option, function.attr))
        if not results:
            self.process.mark_opaque()
        return either(results) or LOST

    def _sequence(self, nodes: list[ast.expr]) -> Items:
        """Evaluates expressions into a list, with the items of each `*list` spread out."""
        items = Items([])
        for node in nodes:
            if isinstance(node, ast.Starred):
                spread = listed(self.process, self.evaluate(node.value))
                items.values += spread.values
                items.ordered &= spread.ordered
            else:
                items.values.append(self.evaluate(node))
        return items

    def _list(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        return (self._sequence(node.elts),)

    def _dict(self, node: ast.Dict) -> Value:
        """Returns the mapping that a dict display makes, with each `**mapping` merged in."""
        mapping = Items([])
        for key, item in zip(node.keys, node.values, strict=True):
            if key is None:
                update(self.process, mapping, Items([self.evaluate(item)]))
            else:
                _put(mapping, texts(self.evaluate(key)), self.evaluate(item))
        return (mapping,)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
        """Returns the list or mapping that a comprehension makes.

        Its conditions are taken to let every item pass.
        """
        made = Items([])

        def descend(level: int) -> None:
            if level == len(node.generators):
                if isinstance(node, ast.DictComp):
                    _put(made, texts(self.evaluate(node.key)), self.evaluate(node.value))
                else:
                    made.values.append(self.evaluate(node.elt))
                return
            generator = node.generators[level]

            def take_item(item: Value) -> None:
                self.assign(generator.target, item)
                for test in generator.ifs:
                    self.evaluate(test)
                descend(level + 1)

            is_exact = self.loop(self.evaluate(generator.iter), take_item)
            made.ordered &= is_exact and not generator.ifs

        outer, self.scope = self.scope, PythonScope(self.scope)
        descend(0)
        self.scope = outer
        return (made,)

    def _subscript(self, node: ast.Subscript) -> Value:
        """Returns the value of `owner[key]` for a list, a mapping, a path's parents or `os.environ`."""
        owner = self.evaluate(node.value)
        if isinstance(node.slice, ast.Slice):
            return self._slice(owner, node.slice)
        key = self.evaluate(node.slice)
        possible: list[Value] = []
        for option in owner:
            if isinstance(option, Items):
                self.work += option.cost_of(key) // 16
                possible.append(option.at(key))
            elif isinstance(option, Thing) and option.kind == PARENTS:
                possible += (ancestor(self.process.places, option.text, level) for level in key)
            elif is_environment(option):
                possible += map(self.process.places.environment, texts(key))
            else:
                possible.append(LOST)
        return either(possible) or LOST

    def _slice(self, owner: Value, node: ast.Slice) -> Value:
        """Returns a slice of a text or a list.

        If its bounds are not known, a list may keep any of its items.
        """
        given = [
            (None,) if part is None else self.evaluate(part) for part in (node.lower, node.upper, node.step)
        ]
        start, stop, step = (value[0] if len(value) == 1 else COMPUTED for value in given)
        possible: list[object] = []
        for option in owner:
            if isinstance(start, int | None) and isinstance(stop, int | None) and step is None:
                if isinstance(option, str):
                    possible.append(strings.sliced(option, start, stop))
                    continue
                if isinstance(option, Items) and option.ordered:
                    self.work += len(option.values) // 64
                    possible.append(type(option)(option.values[start:stop]))
                    continue
            possible.append(Items(option.values, ordered=False) if isinstance(option, Items) else COMPUTED)
        return either([tuple(possible)])

    def _binary(self, node: ast.BinOp) -> Value:
        """Returns the value of a chain of binary operations, worked out from the left."""
        # A long sum leans to the left, and would be too deep for recursion.
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        value = self.evaluate(chain[-1].left)
        for link in reversed(chain):
            value = self.operate(link.op, value, self.evaluate(link.right))
        return value

    def _unary(self, node: ast.UnaryOp) -> Value:
        """Returns the negative of a known number, and for any other unary operation an unknown number."""
        operand = self.evaluate(node.operand)
        if isinstance(node.op, ast.USub) and len(operand) == 1 and isinstance(operand[0], int):
            return (-operand[0],)
        return NUMBER

    def _boolean(self, node: ast.BoolOp) -> Value:
        """Returns the value of `and` or `or`. An `and` is taken to give its last operand.

        An `or` may give any operand that is true, up to the first that is surely known text.
        """
        possible: list[object] = []
        *tested, last = [self.evaluate(operand) for operand in node.values]
        for value in tested if isinstance(node.op, ast.Or) else ():
            possible += filter(None, value)
            if all(isinstance(option, str) and option and is_known(option) for option in value):
                return either([tuple(possible)])
        return either([tuple(possible), last])

    def _conditional(self, node: ast.IfExp) -> Value:
        """Returns the value of `a if test else b`, which may be either side unless the test is decided."""
        truth = truth_of(self, node.test)
        if truth is None:
            return either([self.evaluate(node.body), self.evaluate(node.orelse)])
        return either([self.evaluate(node.body if truth else node.orelse)])

    def _f_string(self, node: ast.JoinedStr) -> Value:
        """Returns the texts that an f-string may give."""
        parts: list[Values] = []
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                layout = part.format_spec and self.evaluate(part.format_spec)
                conversion = "r" if part.conversion == ord("r") else ""
                parts.append(strings.formatted(self.evaluate(part.value), conversion, bool(layout)))
            else:
                parts.append(texts(self.evaluate(part)))
        return self._charged(concatenate(parts))

    def _named(self, node: ast.NamedExpr) -> Value:
        """Follows `name := value`, and returns the value."""
        value = self.evaluate(node.value)
        self.assign(node.target, value)
        return value

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        """Adds what `yield` or `yield from` gives to the items of the running generator."""
        value = self.evaluate(node.value) if node.value else (None,)
        self.yielded += listed(self.process, value).values if isinstance(node, ast.YieldFrom) else [value]
        return LOST

    def _other(self, node: ast.expr) -> Value:
        """Evaluates the parts of any other expression, whose value is unknown.

        Only comparisons and slices are safe.
        """
        if not isinstance(node, ast.Compare | ast.Slice):
            self.process.mark_opaque()
        for part in ast.iter_child_nodes(node):
            if isinstance(part, ast.expr):
                self.evaluate(part)
        return LOST


def _put(mapping: Items, keys: Values, value: Value) -> None:
    """Adds a value to those that a mapping may have under each of the keys."""
    for key in keys:
        mapping.named[key] = either([mapping.named.get(key, ()), value])


def _bound(member: object, instance: OwnObject) -> object:
    """Returns a member of a class as an instance has it: a method that is not static gets its `self`."""
    if not isinstance(member, Routine):
        return member
    decorators = getattr(member.node, "decorator_list", ())
    is_static = any(isinstance(name, ast.Name) and name.id == "staticmethod" for name in decorators)
    return member if is_static else Routine(member.node, member.scope, member.defaults, instance)


def _is_name(option: object) -> bool:
    """Tells whether the right side of `/` is text, which shows that the division joins paths."""
    return isinstance(option, str) and option not in (COMPUTED, NAME)


_EVALUATORS: dict[type, Callable[[PythonEvaluator, Any], Value]] = {
    ast.Constant: PythonEvaluator._constant,
    ast.Name: PythonEvaluator._name,
    ast.Attribute: PythonEvaluator._attribute,
    ast.Call: PythonEvaluator._call,
    ast.Dict: PythonEvaluator._dict,
    ast.Subscript: PythonEvaluator._subscript,
    ast.BinOp: PythonEvaluator._binary,
    ast.UnaryOp: PythonEvaluator._unary,
    ast.BoolOp: PythonEvaluator._boolean,
    ast.IfExp: PythonEvaluator._conditional,
    ast.JoinedStr: PythonEvaluator._f_string,
    ast.NamedExpr: PythonEvaluator._named,
    ast.Lambda: lambda evaluator, node: evaluator.define(node),
    ast.Await: lambda evaluator, node: evaluator.evaluate(node.value),
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), PythonEvaluator._list),
    **dict.fromkeys(
        (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), PythonEvaluator._comprehension
    ),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), PythonEvaluator._yield),
}
