"""Statements and control flow."""

from __future__ import annotations

from functools import partial

from grammar.powershell import nodes
from guard.analysis import tables
from guard.analysis.call import ProgramCall
from guard.analysis.fixpoint import MAX_REPEATS, repeat
from guard.analysis.origins import Origin
from guard.analysis.state import ShellState, join, join_all
from guard.analysis.values import UNKNOWN
from guard.analysis.variables import EMPTY_LIST, UNSET, Variable, scalar
from guard.powershell import variables
from guard.powershell.commands import redirect, run_command
from guard.powershell.expressions import assign, evaluate
from guard.powershell.objects import UNKNOWN_VALUE, heap_of, several, texts, unwrapped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from grammar.node import Node
    from guard.analysis.changes import Analysis

# What has been output so far is a variable, so that branches and loops join it like any other.
_OUTPUT = "$ output"
_MAX_SEPARATE_ITEMS = 8


class Jumps:
    """The states in which a loop is left, and in which its body is."""

    __slots__ = ("label", "breaks", "continues")

    def __init__(self, label: str = "") -> None:
        self.label = label.lower()
        self.breaks: list[ShellState | None] = []
        self.continues: list[ShellState | None] = []


class Unreachable(Exception):
    """Control has jumped away, and the state has been noted where it lands."""


class Interpreter:
    """One PowerShell process. `state` moves on as it runs.

    `failure` is the state if the last command has failed, where that differs, and `operator` is the `&&` or
    `||` that will look at it. `frames` has, for each scope, the variables that its own hide. `throws` has the
    states in which each open `try` may be left.
    """

    __slots__ = (
        "analysis",
        "heap",
        "state",
        "home",
        "process_folder",
        "where",
        "capturing",
        "operator",
        "failure",
        "frames",
        "loops",
        "returns",
        "throws",
        "exits",
        "repeats",
    )

    def __init__(self, analysis: Analysis, state: ShellState, where: Node) -> None:
        self.analysis = analysis
        self.heap = heap_of(analysis)
        self.state = state
        homes = state.variable("USERPROFILE" if analysis.site.paths.windows else "HOME").at(0)
        self.home = analysis.site.paths.slashed(homes[0]) if len(homes) == 1 else UNKNOWN
        self.process_folder = state.cwds[0]
        self.where = where
        self.capturing = False
        self.operator = ""
        self.failure: ShellState | None = None
        self.frames: list[dict[str, Variable]] = []
        self.loops: list[Jumps] = []
        self.returns: list[ShellState | None] = []
        self.throws: list[list[ShellState | None]] = []
        self.exits: list[ShellState | None] = []
        self.repeats = 1

    def spelled(self, path: str) -> str:
        """A path as PowerShell prints it."""
        return path.replace("/", "\\") if self.analysis.site.paths.windows else path

    def calls_at(self, origin: Origin | None, name: str) -> Iterator[ProgramCall]:
        """A call for each working folder. The files that they change are kept once all have been played."""
        state = self.state
        calls = [
            ProgramCall(self.analysis, origin or Origin(self.where), start, name)
            for start in state.by_folder()
        ]
        yield from calls
        self.state = self.state.with_files_of(join_all(call.state for call in calls) or state)

    def mark_opaque(self, name: str) -> None:
        self.analysis.opaque.setdefault(name, self.where.span)

    def attempt(self, state: ShellState | None, action: Callable[[], object]) -> ShellState | None:
        """The state after `action` has run from `state`, or None if its end is not reached."""
        if state is None:
            return None
        self.state = state
        depth = self.analysis.depth
        try:
            action()
        except Unreachable:
            return None
        finally:
            self.analysis.depth = depth
        return self.state

    def block(self, body: list[nodes.Statement], state: ShellState | None) -> ShellState | None:
        self.analysis.descend()
        ended = self.attempt(state, lambda: self.run_all(body))
        self.analysis.depth -= 1
        return ended

    def go_on(self, *states: ShellState | None) -> None:
        state = join_all(states)
        if state is None:
            raise Unreachable
        self.state = state

    def run_all(self, body: list[nodes.Statement]) -> None:
        for statement in body:
            self.run(statement)
            if self.throws:
                self.throws[-1].append(self.state)

    def run(self, statement: nodes.Statement) -> None:
        self.where = statement
        self.analysis.spend(4)
        if isinstance(statement, nodes.Command | nodes.Pipeline | nodes.ExpressionStatement):
            self.emit(self._pipeline(statement, self.capturing))
        elif isinstance(statement, nodes.Assignment):
            self.value_of(statement)
        else:
            getattr(self, f"_{type(statement).__name__.lower()}")(statement)

    def value_of(self, statement: nodes.Statement) -> Variable:
        if isinstance(statement, nodes.Command | nodes.Pipeline | nodes.ExpressionStatement):
            return self._pipeline(statement, True)
        if isinstance(statement, nodes.Assignment):
            return assign(self, statement.target, statement.operator, self.value_of(statement.value))
        return self.captured(lambda: self.run(statement))

    def captured(self, action: Callable[[], object]) -> Variable:
        outer, was_capturing = tables.get(self.state.variables, _OUTPUT) or UNSET, self.capturing
        self.state, self.capturing = self.state.with_variable(_OUTPUT, EMPTY_LIST), True
        try:
            self.go_on(self.attempt(self.state, action))
        finally:
            self.capturing = was_capturing
        output = self.state.variable(_OUTPUT)
        self.state = self.state.with_variable(_OUTPUT, outer)
        return unwrapped(output)

    def emit(self, value: Variable) -> None:
        if self.capturing and value.items:
            self.state = self.state.with_variable(_OUTPUT, self.state.variable(_OUTPUT).extended(value))

    def for_each(self, value: Variable, run_with: Callable[[Variable], object]) -> None:
        """Runs a loop's body for each item: in turn if they are few and known, and else until it comes to
        rest.
        """
        repeats, items = self.repeats, value.items

        def go_round(item: tuple[str, ...], state: ShellState | None) -> ShellState | None:
            return self.attempt(state, lambda: run_with(scalar(*item)))

        state: ShellState | None = self.state
        if value.ordered and len(items) * repeats <= MAX_REPEATS:
            self.repeats *= max(len(items), 1)
            for item in items:
                state = go_round(item, state)
        elif items:
            items = items if len(items) * repeats <= _MAX_SEPARATE_ITEMS else (texts(value),)
            self.repeats *= len(items) * 2
            state = repeat(self.state, lambda top: join_all([go_round(item, top) for item in items]))
        self.repeats = repeats
        self.go_on(state)

    def throw(self, state: ShellState) -> None:
        (self.throws[-1] if self.throws else self.exits).append(state)

    def _pipeline(
        self, node: nodes.Command | nodes.Pipeline | nodes.ExpressionStatement, is_read: bool
    ) -> Variable:
        stages = node.stages if isinstance(node, nodes.Pipeline) else [node]
        value = None
        for stage in stages:
            self.where, self.failure = stage, None
            if isinstance(stage, nodes.Command):
                wanted = is_read or stage is not stages[-1] or bool(stage.redirects)
                value = unwrapped(run_command(self, stage, value, wanted))
            else:
                value = evaluate(self, stage.expression)
            if stage.redirects:
                value = redirect(self, stage.redirects, value)
        if self.failure is not None and not self.operator:
            self.state = self.state.join(self.failure)
        return value or UNSET

    def _chain(self, node: nodes.Chain) -> None:
        succeeded: list[ShellState | None] = [self.state]
        failed: list[ShellState | None] = []
        last_or = max(
            (index for index, operator in enumerate(node.operators) if operator == "||"), default=-1
        )
        for index, pipeline in enumerate(node.pipelines):
            waiting = failed if index and node.operators[index - 1] == "||" else succeeded
            start = join_all(waiting)
            waiting.clear()
            # Only a lone command is told that its failure is handled: a block in it may hold other commands.
            is_plain = isinstance(pipeline, nodes.Command) and not pipeline.invoker
            self.operator = ("||" if index <= last_or else "&&") if is_plain else ""
            ended = self.attempt(start, partial(self.run, pipeline))
            self.operator = ""
            succeeded.append(ended)
            has_moved = is_plain and start is not None and ended is not None and start.cwds != ended.cwds
            failed.append(self.failure if self.failure or has_moved else ended)
        self.go_on(*succeeded, *failed)

    def _background(self, node: nodes.Background) -> None:
        self.analysis.detaches = True
        start = self.state
        self.state = start.with_files_of(self.block([node.statement], start) or start)

    def _if(self, node: nodes.If) -> None:
        ends = []
        for branch in node.branches:
            self.value_of(branch.condition)
            untaken, truth = self.state, None
            if self.analysis.in_file:
                from guard.powershell.conditions import truth_of

                truth = truth_of(self, branch.condition)
            if truth is not False:
                ends.append(self.block(branch.body, untaken))
            if truth:
                self.go_on(*ends)
                return
            self.state = untaken
        self.go_on(*ends, self.block(node.otherwise, self.state))

    def _loop(self, node: nodes.Loop) -> None:
        if node.first is not None:
            self.value_of(node.first)
        jumps = Jumps(node.label)

        def test() -> None:
            if node.condition is not None:
                self.value_of(node.condition)
                if node.condition.spelling.lower() != "$true" or node.kind == "do-until":
                    jumps.breaks.append(self.state)

        def go_round() -> None:
            if not node.kind.startswith("do"):
                test()
            self._loop_body(jumps, node.body)
            if node.kind.startswith("do"):
                test()
            elif node.step is not None:
                self.value_of(node.step)

        repeat(self.state, lambda top: self.attempt(top, go_round))
        self.go_on(*jumps.breaks)

    def _foreach(self, node: nodes.ForEach) -> None:
        items, jumps = self.value_of(node.items), Jumps(node.label)

        def run_with(item: Variable) -> None:
            variables.write(self, node.variable.name, item)
            self._loop_body(jumps, node.body)

        self.go_on(self.attempt(self.state, lambda: self.for_each(items, run_with)), *jumps.breaks)

    def _switch(self, node: nodes.Switch) -> None:
        subject, jumps = self.value_of(node.subject), Jumps(node.label)

        def run_with(item: Variable) -> None:
            variables.write(self, "_", item)
            start, ends = self.state, list[ShellState | None]()
            for clause in node.clauses:
                self.state = join_all([start, *ends]) or start
                pattern = clause.pattern
                if self.analysis.in_file:
                    from guard.powershell.conditions import may_match

                    if not may_match(self, node, pattern):
                        continue
                self.run_all(pattern.body if isinstance(pattern, nodes.ScriptBlock) else [])
                evaluate(self, pattern)
                ends.append(self._body_once(jumps, clause.body))
            has_default = any(clause.pattern.spelling.lower() == "default" for clause in node.clauses)
            self.go_on(*ends, None if has_default else start)

        items = several([UNKNOWN]) if "file" in node.options else subject if subject.items else scalar("")
        outer = variables.read(self, "_")
        self.go_on(self.attempt(self.state, lambda: self.for_each(items, run_with)), *jumps.breaks)
        variables.write(self, "_", outer)

    def _loop_body(self, jumps: Jumps, body: list[nodes.Statement]) -> None:
        self.go_on(self._body_once(jumps, body))

    def _body_once(self, jumps: Jumps, body: list[nodes.Statement]) -> ShellState | None:
        self.loops.append(jumps)
        ended = self.block(body, self.state)
        self.loops.pop()
        continued, jumps.continues = jumps.continues, []
        return join_all([ended, *continued])

    def _try(self, node: nodes.Try) -> None:
        start = self.state
        self.throws.append([start])
        ended = self.block(node.body, start)
        thrown = join_all(self.throws.pop())
        caught = thrown and thrown.with_variable("$_", UNKNOWN_VALUE)
        ends = join_all([ended, *(self.block(catch.body, caught) for catch in node.catches)])
        if node.final:
            # It also runs on the way out of an error or a jump. What was not yet set then is taken to be
            # null.
            left = self.block(node.final, join(ends, thrown and _with_values_of(thrown, ends)))
            if left is not None:
                self.throw(left)
        self.go_on(self.block(node.final, ends))

    def _block(self, node: nodes.Block) -> None:
        if node.keyword == "process":
            self.for_each(variables.read(self, "input"), lambda item: self._process(node, item))
        elif node.keyword == "trap":
            start = self.state
            self.go_on(start, self._body_once(Jumps(), node.body))
        else:
            self.run_all(node.body)

    def _process(self, node: nodes.Block, item: Variable) -> None:
        variables.write(self, "_", item)
        self.run_all(node.body)

    def _function(self, node: nodes.Function) -> None:
        self.state = self.state.with_function("$" + node.name.lower().rpartition(":")[2], node)

    def _jump(self, node: nodes.Jump) -> None:
        value = self.value_of(node.value) if node.value else UNSET
        if node.keyword == "return":
            self.emit(value)
            self.returns.append(self.state)
        elif node.keyword == "throw":
            self.throw(self.state)
        elif node.keyword == "exit" or not self.loops:
            self.exits.append(self.state)
        else:
            labels = [text.lower() for text in texts(value)]
            named = [jumps for jumps in self.loops if jumps.label in labels]
            for jumps in (named or self.loops) if labels else self.loops[-1:]:
                (jumps.breaks if node.keyword == "break" else jumps.continues).append(self.state)
        raise Unreachable

    def _definition(self, node: nodes.Definition) -> None:
        if node.members:
            self.mark_opaque(node.name)

    def _using(self, node: nodes.Using) -> None:
        if node.kind != "namespace":
            self.mark_opaque(node.name)


def _with_values_of(thrown: ShellState, ended: ShellState | None) -> ShellState:
    """`thrown`, less the empty values of variables that the `try` had not got round to setting."""
    if ended is None:
        return thrown

    def settled(_: str, early: Variable | None, late: Variable | None) -> Variable | None:
        kept = [text for text in texts(early) if text] if early else []
        return scalar(*kept) if early and kept and len(early.items) == 1 else late

    state = thrown.copy()
    state.variables = tables.join(thrown.variables, ended.variables, settled)
    return state
