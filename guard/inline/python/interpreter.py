"""Follows Python's statements, loops and functions."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial

from grammar.limits import may_nest
from guard.analysis.values import COMPUTED, is_known
from guard.inline.objects import (
    LIBRARY,
    LOST,
    TEMP_FOLDER,
    WAY_BACK,
    Items,
    Thing,
    Value,
    either,
    some,
    texts,
    texts_of_kind,
)
from guard.inline.process import InlineProcess
from guard.inline.python.conditions import may_match, truth_of
from guard.inline.python.containers import is_environment, listed
from guard.inline.python.expressions import PythonEvaluator
from guard.inline.python.harmless import is_harmless
from guard.inline.python.parsing import ParsedPython
from guard.inline.python.scopes import Names, OwnObject, PythonScope, Routine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# With this many steps spent on a command's Python, beyond those for its length, precision gives way to speed.
_LEISURELY_STEPS = 12_000
_STEPS_SPENT = "steps spent on Python"
_MAX_ROUNDS = 3
_EXITS = ("sys.exit(", "exit(", "parser.error(")


def run(process: InlineProcess) -> None:
    """Parses and follows the process's Python code.

    The code is opaque if it does not parse, has a shell value in it, or has a function that is never called.
    """
    analysis, source = process.call.analysis, process.source
    if (ParsedPython, source) not in analysis.memo:
        analysis.spend(len(source.text) // 16)
        # Python 3.14 and later take the margin off the code for -c.
        analysis.memo[ParsedPython, source] = ParsedPython(source.text, dedent=process.argv[0] == "-c")
    program: ParsedPython = analysis.memo[ParsedPython, source]
    # A shell value can close the string that it is in, and go on as code.
    if program.body is None or program.has_gaps:
        process.mark_opaque()
    interpreter, depth = PythonInterpreter(process, program), analysis.depth
    may_nest(10)
    try:
        interpreter.run_block(program.body or [])
    except RecursionError:
        analysis.depth = depth
        process.mark_opaque()
    if interpreter.uncalled:
        process.mark_opaque()


class PythonInterpreter(PythonEvaluator):
    """An interpreter follows Python's statements.

    Each statement's method returns False if control never reaches the next one.
    """

    def __init__(self, process: InlineProcess, program: ParsedPython) -> None:
        super().__init__(process, program)
        self.analysis = process.call.analysis
        self.allowance = _LEISURELY_STEPS + len(process.source.text) // 2
        if process.is_file:
            self.allowance += self.analysis.memo.get(_STEPS_SPENT, 0)
        self.uncalled: set[ast.AST] = set()
        self.running: list[ast.AST] = []
        self.results: dict[object, Value] = {}
        self.returned: list[Value] = []
        self.jumps = 0
        self.scope.names["__file__"] = (process.argv[0],) if process.argv[0] not in ("-c", "-", "") else LOST

    @property
    def hurried(self) -> bool:
        """Tells whether so many steps are spent that precision now gives way to speed."""
        spent: int = self.analysis.memo.get(_STEPS_SPENT, 0)
        return spent > self.allowance

    def charge(self) -> None:
        """Takes the work that was done since the last charge off the analysis's budget."""
        steps, self.work = 1 + self.work // 2, 0
        self.analysis.memo[_STEPS_SPENT] = self.analysis.memo.get(_STEPS_SPENT, 0) + steps
        self.analysis.spend(steps)

    def run_block(self, body: list[ast.stmt]) -> bool:
        """Follows statements in order, and tells whether control may reach the end of the block."""
        for statement in body:
            goes_on = _STATEMENTS.get(type(statement), PythonInterpreter._other_statement)(self, statement)
            self.charge()
            if goes_on is False:
                return False
        return True

    def run_text(self, code: str, node: ast.Call) -> Value:
        """Follows the text that the call `node` of `exec` or `eval` runs.

        Returns its value if it is an expression.
        """
        self.analysis.spend(10 + len(code) // 4)
        self.analysis.descend()
        outer, blame = self.program, self.blame
        self.blame = blame or outer.extent(node)
        self.program = ParsedPython(code, dedent=True)
        body = self.program.body or []
        value: Value = LOST
        if len(body) == 1 and isinstance(body[0], ast.Expr):
            value = self.evaluate(body[0].value)
        else:
            self.run_block(body)
        self.program, self.blame = outer, blame
        self.analysis.depth -= 1
        return value

    def assign(self, target: ast.expr, value: Value) -> None:
        """Assigns a value to a name, a tuple of targets, an item or an attribute.

        Setting an attribute of anything but the code's own objects is opaque, unless that is known to be
        harmless.
        """
        if isinstance(target, ast.Name):
            self._bind(target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target.elts, value)
        elif isinstance(target, ast.Subscript):
            self._set_item(self.evaluate(target.value), self.evaluate(target.slice), value)
        elif isinstance(target, ast.Attribute):
            for owner in self.refer(target.value):
                if isinstance(owner, OwnObject):
                    self.journal.assign(owner.names, target.attr, value)
                elif not (isinstance(owner, Thing) and is_harmless(f"{owner.text}.{target.attr}")):
                    self.process.mark_opaque()

    def loop(self, value: Value, body: Callable[[Value], object]) -> bool:
        """Calls `body` for each item of the value, and tells whether their number and order are known.

        If they are not, it goes round until the variables gain no more values.
        """
        items = listed(self.process, value)
        if items.ordered and items.values:
            return self._each(items.values, body)
        # A list that seems empty may have been filled in a way that is not followed.
        distinct = list(dict.fromkeys(items.values)) or [LOST]
        self._repeat(lambda: self._each(distinct, body))
        return False

    def define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Value:
        """Returns the function that a `def` or a `lambda` makes, with its defaults evaluated.

        Its body waits for a call.
        """
        parameters = node.args
        positional = [*parameters.posonlyargs, *parameters.args]
        pairs = [
            *zip(reversed(positional), reversed(parameters.defaults), strict=False),
            *zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True),
        ]
        self.uncalled.add(node)
        defaults = {parameter.arg: self.evaluate(default) for parameter, default in pairs if default}
        return (Routine(node, self.scope, defaults),)

    def call_routine(self, routine: Routine, arguments: Items) -> Value:
        """Follows a call of one of the code's own functions, and returns what it may return or yield.

        When the budget is short, the result of an earlier call with the same arguments is used again.
        """
        node = routine.node
        key = (node, *arguments.values, *arguments.named.items())
        if self.hurried and key in self.results:
            self.process.mark_opaque()
            return self.results[key]
        if node in self.running:
            # A recursive call is followed once, with arguments that stand for all of them.
            if self.running.count(node) > 1:
                return LOST
            arguments = Items([], ordered=False)
        self.analysis.descend()
        self.running.append(node)
        self.uncalled.discard(node)
        outer = self.scope, self.returned, self.yielded
        self.scope = PythonScope(routine.scope, _parameters(routine, arguments))
        self.returned = []
        self.yielded = []
        if isinstance(node, ast.Lambda):
            self.returned.append(self.evaluate(node.body))
            self.charge()
        else:
            self.run_block(node.body)
        result = self.results[key] = some(*self.yielded) if self.yielded else either(self.returned) or (None,)
        self.scope, self.returned, self.yielded = outer
        self.running.pop()
        self.analysis.depth -= 1
        return result

    def _each(self, values: list[Value], body: Callable[[Value], object]) -> bool:
        """Calls a loop's `body` with each value in turn, and tells whether each got a round of its own.

        When the budget is short, one round stands for all the rest, and the code is opaque.
        """
        for index, value in enumerate(values):
            mark, jumps = len(self.journal.entries), self.jumps
            takes_the_rest = self.hurried and index < len(values) - 1
            body(either(values[index:]) if takes_the_rest else value)
            self.charge()
            if self.jumps != jumps:
                # After a `break` or a `continue`, any assignment of this round may have been the last.
                self.journal.blur(mark)
            if takes_the_rest:
                self.process.mark_opaque()
                return False
        return True

    def _repeat(self, go_round: Callable[[], object]) -> None:
        """Follows a loop's body again and again, until no older variable gains a value.

        One that still gains in the second round counts as computed, like the folder in a search upwards. A
        loop that does not come to rest is opaque.
        """
        call, journal = self.process.call, self.journal
        entry = len(journal.entries)
        still_gaining: list[tuple[Names, str]] = []
        for rounds in range(_MAX_ROUNDS):
            mark, start = len(journal.entries), call.state
            go_round()
            gained = journal.blur(mark)
            still_gaining += gained if rounds else ()
            journal.give_up(entry, still_gaining)
            call.state = start.join(call.state)
            if not gained and call.state.cwds == start.cwds:
                return
            if self.hurried:
                break
        self.process.mark_opaque()

    def _bind(self, name: str, value: Value) -> None:
        """Sets a variable in the scope that it belongs to, in a way that a branch can take back."""
        self.journal.assign(self.scope.home_of(name), name, value)

    def _unpack(self, targets: list[ast.expr], value: Value) -> None:
        """Assigns the items of a list to several targets, one of which may be starred."""
        rows = [listed(self.process, (option,)) for option in value]
        star = next((i for i, target in enumerate(targets) if isinstance(target, ast.Starred)), len(targets))
        for index, target in enumerate(targets):
            if isinstance(target, ast.Starred):
                stop = index + 1 - len(targets) or None
                rests = (Items(row.values[index:stop]) if row.ordered else row for row in rows)
                self.assign(target.value, tuple(rests))
            else:
                position = index if index < star else index - len(targets)
                self.assign(target, either(row.at((position,)) for row in rows) or LOST)

    def _set_item(self, owners: Value, key: Value, value: Value) -> None:
        """Follows `owner[key] = value` for `os.environ`, a list or a dict.

        An unsure key keeps its old value too.
        """
        names = texts(key)
        for owner in owners:
            if is_environment(owner):
                self.process.export(names, texts(value))
            elif isinstance(owner, Items) and owner.values:
                index = key[0]
                if len(key) == 1 and isinstance(index, int) and owner.ordered and owner.get(index):
                    owner.values[index] = either([owner.values[index], value])
                else:
                    owner.values.append(value)
                    owner.ordered = False
            elif isinstance(owner, Items):
                for name in names:
                    is_certain = len(owners) == len(names) == 1 and is_known(name)
                    old = () if is_certain else owner.named.get(name, ())
                    self.journal.assign(owner.named, name, either([old, value]))

    def _expression(self, node: ast.Expr) -> bool:
        """Follows an expression statement.

        Returns False if it is a script file's call of `exit` or the like.
        """
        self.refer(node.value)
        is_call = self.process.is_file and isinstance(node.value, ast.Call)
        return not (is_call and self.process.source.text.startswith(_EXITS, self.program.extent(node)[0]))

    def _assignment(self, node: ast.Assign | ast.AnnAssign) -> None:
        """Follows an assignment, with or without an annotation."""
        if node.value is not None:
            value = self.evaluate(node.value)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self.assign(target, value)
        if isinstance(node, ast.AnnAssign):
            self._require_no_calls(node.annotation)

    def _augmented_assignment(self, node: ast.AugAssign) -> None:
        self.assign(node.target, self.operate(node.op, self.evaluate(node.target), self.evaluate(node.value)))

    def _import(self, node: ast.Import) -> None:
        """Follows `import`, which binds the top package, or with `as` the module itself."""
        for alias in node.names:
            module, top = self.imported(alias.name), alias.name.partition(".")[0]
            self._bind(alias.asname or top, module if alias.asname else self.library_name(top))

    def _import_from(self, node: ast.ImportFrom) -> None:
        """Follows `from ... import`. A `*` is opaque, and its module is kept for later names."""
        module = self.imported("." * node.level + (node.module or ""))
        for alias in node.names:
            if alias.name == "*":
                self.process.mark_opaque()
                self.star_imports += texts_of_kind(module, LIBRARY)
            else:
                self._bind(alias.asname or alias.name, self.attribute(module, alias.name))

    def _if(self, node: ast.If) -> bool:
        """Follows each branch of an `if` that may be taken, and tells whether one of them reaches its end."""
        # A long chain of `elif` is nested in the tree.
        chain = [node]
        while len(rest := chain[-1].orelse) == 1 and isinstance(rest[0], ast.If):
            chain.append(rest[0])
        bodies = []
        for link in chain:
            truth = truth_of(self, link.test)
            if truth is not False:
                bodies.append(link.body)
            if truth:
                break
        else:
            bodies.append(rest)
        return self.journal.branch(partial(self.run_block, body) for body in bodies)

    def _match(self, node: ast.Match) -> None:
        """Follows each case of a `match` that may apply, or none. The names that it binds are unknown."""

        def run_case(case: ast.match_case) -> bool:
            for pattern in ast.walk(case.pattern):
                if name := getattr(pattern, "name", None):
                    self._bind(name, LOST)
            if case.guard:
                self.evaluate(case.guard)
            return self.run_block(case.body)

        self.process.mark_opaque()
        subject = self.evaluate(node.subject)
        cases = [case for case in node.cases if may_match(case.pattern, subject)]
        self.journal.branch([*(partial(run_case, case) for case in cases), lambda: True])

    def _for(self, node: ast.For | ast.AsyncFor) -> None:
        """Follows a `for` loop over its items, and then its `else` part as one that may run."""

        def body(item: Value) -> None:
            self.assign(node.target, item)
            self.run_block(node.body)

        self.loop(self.evaluate(node.iter), body)
        self._maybe(node.orelse)

    def _while(self, node: ast.While) -> None:
        """Follows a `while` loop until it comes to rest, and then its `else` part as one that may run."""
        self._repeat(lambda: (self.evaluate(node.test), self.run_block(node.body)))
        self._maybe(node.orelse)

    def _maybe(self, body: list[ast.stmt]) -> None:
        """Follows statements that may run or may be skipped."""
        if body:
            self.journal.branch([partial(self.run_block, body), lambda: True])

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        """Follows a `with` block, and afterwards leaves any folder that `contextlib.chdir` has entered."""
        ways_back: list[tuple[str, ...]] = []
        for item in node.items:
            manager = self.evaluate(item.context_expr)
            ways_back.append(texts_of_kind(manager, WAY_BACK))
            if item.optional_vars:
                self.assign(item.optional_vars, tuple(map(_entered, manager)))
        self.run_block(node.body)
        for folders in reversed(ways_back):
            self.process.enter(folders)

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        """Follows a `try` statement, and tells whether control may reach the next one.

        A handler may start after any part of the body, so it sees every value that the body has assigned.
        """
        call, mark, start = self.process.call, len(self.journal.entries), self.process.call.state

        def handle(handler: ast.ExceptHandler) -> bool:
            self.journal.blur(mark)
            call.state = start.join(call.state)
            if handler.type:
                self.evaluate(handler.type)
            if handler.name:
                self._bind(handler.name, LOST)
            return self.run_block(handler.body)

        succeeds = self.run_block(node.body)
        handlers = [partial(handle, handler) for handler in node.handlers]
        goes_on = self.journal.branch([lambda: succeeds and self.run_block(node.orelse), *handlers])
        return self.run_block(node.finalbody) and goes_on

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        """Binds the function that a `def` makes. A decorator, or a call in an annotation, is opaque."""
        if node.decorator_list:
            self.process.mark_opaque()
        self._require_no_calls(
            node.returns, *(getattr(part, "annotation", None) for part in ast.walk(node.args))
        )
        self._bind(node.name, self.define(node))

    def _require_no_calls(self, *annotations: ast.expr | None) -> None:
        """Marks the code as opaque if one of these annotations has a call in it, since Python would
        run that.
        """
        if any(isinstance(part, ast.Call) for node in annotations if node for part in ast.walk(node)):
            self.process.mark_opaque()

    def _class(self, node: ast.ClassDef) -> None:
        """Follows the body of a class, and binds the class with those members.

        Any class makes the code opaque.
        """
        # Python calls some methods by itself.
        self.process.mark_opaque()
        bases = (option for base in node.bases for option in self.evaluate(base))
        parent = next((base for base in bases if isinstance(base, OwnObject)), None)
        outer, self.scope = self.scope, PythonScope(self.scope)
        self.run_block(node.body)
        members, self.scope.names = self.scope.names, {}
        self.scope = outer
        self._bind(node.name, (OwnObject(parent, members),))

    def _declaration(self, node: ast.Global | ast.Nonlocal) -> None:
        """Notes the names that `global` or `nonlocal` declares, whose assignments go to an outer scope."""
        self.scope.outer.update(node.names)

    def _return(self, node: ast.Return) -> bool:
        """Adds a `return` value to those of the running function. Control does not go on."""
        self.returned.append(self.evaluate(node.value) if node.value else (None,))
        return False

    def _jump(self, node: ast.Break | ast.Continue) -> bool:
        """Counts a `break` or a `continue` for the loop around it. Control does not go on."""
        self.jumps += 1
        return False

    def _other_statement(self, node: ast.stmt) -> bool:
        """Evaluates the expressions in any other statement, and returns False after a `raise`.

        All but `pass`, `assert`, `raise` and `del` are opaque.
        """
        if not isinstance(node, ast.Pass | ast.Assert | ast.Raise | ast.Delete):
            self.process.mark_opaque()
        for part in ast.iter_child_nodes(node):
            if isinstance(part, ast.expr):
                self.evaluate(part)
        return not isinstance(node, ast.Raise)


def _entered(manager: object) -> object:
    """Returns what `with manager as name` binds: a temporary folder's path, or else the manager itself."""
    return manager.text if isinstance(manager, Thing) and manager.kind == TEMP_FOLDER else manager


def _parameters(routine: Routine, arguments: Items) -> Names:
    """Returns the value of each parameter of one of the code's functions, for a call with these arguments.

    If the arguments are not all known, one that seems missing may have its default or any other value.
    """
    declared = routine.node.args
    values = [(routine.bound,), *arguments.values] if routine.bound else arguments.values
    positional = [parameter.arg for parameter in (*declared.posonlyargs, *declared.args)]
    is_complete = arguments.ordered and COMPUTED not in arguments.named
    names: Names = dict(zip(positional, values, strict=False))
    others = dict(arguments.named)
    for name in (*positional, *(parameter.arg for parameter in declared.kwonlyargs)):
        default = routine.defaults.get(name, LOST)
        names.setdefault(name, others.pop(name, ()) or (default if is_complete else either([default, LOST])))
    if declared.vararg:
        names[declared.vararg.arg] = (Items(values[len(positional) :], ordered=arguments.ordered),)
    if declared.kwarg:
        names[declared.kwarg.arg] = (Items([], others),)
    return names


_STATEMENTS: dict[type, Callable[[PythonInterpreter, Any], bool | None]] = {
    ast.Expr: PythonInterpreter._expression,
    ast.AugAssign: PythonInterpreter._augmented_assignment,
    ast.Import: PythonInterpreter._import,
    ast.ImportFrom: PythonInterpreter._import_from,
    ast.If: PythonInterpreter._if,
    ast.Match: PythonInterpreter._match,
    ast.While: PythonInterpreter._while,
    ast.ClassDef: PythonInterpreter._class,
    ast.Return: PythonInterpreter._return,
    **dict.fromkeys((ast.Assign, ast.AnnAssign), PythonInterpreter._assignment),
    **dict.fromkeys((ast.For, ast.AsyncFor), PythonInterpreter._for),
    **dict.fromkeys((ast.With, ast.AsyncWith), PythonInterpreter._with),
    **dict.fromkeys((ast.Try, ast.TryStar), PythonInterpreter._try),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), PythonInterpreter._function),
    **dict.fromkeys((ast.Global, ast.Nonlocal), PythonInterpreter._declaration),
    **dict.fromkeys((ast.Break, ast.Continue), PythonInterpreter._jump),
}
