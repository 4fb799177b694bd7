"""Follows PowerShell's statements and control flow."""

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
    """Collects the states in which a loop is left (`breaks`), or its body is (`continues`)."""

    __slots__ = ("label", "breaks", "continues")

    def __init__(self, label: str = "") -> None:
        self.label = label.lower()
        self.breaks: list[ShellState | None] = []
        self.continues: list[ShellState | None] = []


class UnreachableCode(Exception):
    """Control has jumped away, and the state has been noted where it lands."""


class PowerShellInterpreter:
    """An interpreter follows one PowerShell process, without running anything. `state` moves on as it goes.

    `failure` is the state if the last command has failed, where that differs, and `operator` is the `&&` or
    `||` that will look at it. `frames` has, for each scope, the variables that its own hide. `throws` has the
    states in which each open `try` may be left. `where` is the node that is being followed.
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
        """Returns a path as PowerShell prints it, with backslashes on Windows."""
        return path.replace("/", "\\") if self.analysis.site.paths.windows else path

    def calls_at(self, origin: Origin | None, name: str) -> Iterator[ProgramCall]:
        """Yields a call to record effects on, for each folder that the shell may be in.

        What they do to files enters the shell's state once the caller has gone through them all.
        """
        state = self.state
        calls = [
            ProgramCall(self.analysis, origin or Origin(self.where), start, name)
            for start in state.by_folder()
        ]
        yield from calls
        self.state = self.state.with_files_of(join_all(call.state for call in calls) or state)

    def mark_opaque(self, name: str) -> None:
        """Records that the current statement runs `name`, which cannot be seen into."""
        self.analysis.opaque.setdefault(name, self.where.span)

    def attempt(self, state: ShellState | None, action: Callable[[], object]) -> ShellState | None:
        """Runs `action` from `state`. Returns the state after it, or None if its end is not reached."""
        if state is None:
            return None
        self.state = state
        depth = self.analysis.depth
        try:
            action()
        except UnreachableCode:
            return None
        finally:
            self.analysis.depth = depth
        return self.state

    def block(self, body: list[nodes.Statement], state: ShellState | None) -> ShellState | None:
        """Follows statements from `state`.

        Returns the state after them, or None if their end is not reached.
        """
        self.analysis.descend()
        ended = self.attempt(state, lambda: self.run_all(body))
        self.analysis.depth -= 1
        return ended

    def go_on(self, *states: ShellState | None) -> None:
        """Goes on in the join of the states.

        Raises UnreachableCode if all are None, since no path leads here.
        """
        state = join_all(states)
        if state is None:
            raise UnreachableCode
        self.state = state

    def run_all(self, body: list[nodes.Statement]) -> None:
        """Follows statements in turn. Inside a `try`, an error may come after any of them."""
        for statement in body:
            self.run(statement)
            if self.throws:
                self.throws[-1].append(self.state)

    def run(self, statement: nodes.Statement) -> None:
        """Follows one statement.

        Most kinds go to the method that is named after their node, such as `_if`.
        """
        self.where = statement
        self.analysis.spend(4)
        if isinstance(statement, nodes.Command | nodes.Pipeline | nodes.ExpressionStatement):
            self.emit(self._pipeline(statement, self.capturing))
        elif isinstance(statement, nodes.Assignment):
            self.value_of(statement)
        else:
            getattr(self, f"_{type(statement).__name__.lower()}")(statement)

    def value_of(self, statement: nodes.Statement) -> Variable:
        """Follows a statement, and returns its output as a value."""
        if isinstance(statement, nodes.Command | nodes.Pipeline | nodes.ExpressionStatement):
            return self._pipeline(statement, True)
        if isinstance(statement, nodes.Assignment):
            return assign(self, statement.target, statement.operator, self.value_of(statement.value))
        return self.captured(lambda: self.run(statement))

    def captured(self, action: Callable[[], object]) -> Variable:
        """Runs `action`, and returns all that it outputs, which the code around it then does not get."""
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
        """Adds a value to the output, if something collects that."""
        if self.capturing and value.items:
            self.state = self.state.with_variable(_OUTPUT, self.state.variable(_OUTPUT).extended(value))

    def for_each(self, value: Variable, run_with: Callable[[Variable], object]) -> None:
        """Follows a loop's body, `run_with`, for each item of a value.

        Few and known items are taken in turn. Otherwise the body is followed with any of them, until nothing
        new turns up.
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
        """Notes a state in which an error leaves for the innermost `try`, or else ends the script."""
        (self.throws[-1] if self.throws else self.exits).append(state)

    def _pipeline(
        self, node: nodes.Command | nodes.Pipeline | nodes.ExpressionStatement, is_read: bool
    ) -> Variable:
        """Follows each stage with the output of the one before, and returns the last one's output.

        `is_read` says that something uses that.
        """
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
        """Follows a chain of `&&` and `||`, in which each pipeline starts from the states that reach it."""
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
            next_operator = "||" if index <= last_or else "&&"
            self.operator = next_operator if is_plain else ""
            ended = self.attempt(start, partial(self.run, pipeline))
            self.operator = ""
            succeeded.append(ended)
            has_moved = is_plain and start is not None and ended is not None and start.cwds != ended.cwds
            failed.append(self.failure if self.failure or has_moved else ended)
        self.go_on(*succeeded, *failed)

    def _background(self, node: nodes.Background) -> None:
        """Follows `statement &`, a job of which only the changes to files last."""
        self.analysis.detaches = True
        start = self.state
        self.state = start.with_files_of(self.block([node.statement], start) or start)

    def _if(self, node: nodes.If) -> None:
        """Follows each branch of an `if`.

        In a script file, one that its parameters rule out is passed over.
        """
        ends = []
        for branch in node.branches:
            self.value_of(branch.condition)
            untaken = self.state
            truth = None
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
        """Follows a `while`, `do` or `for` loop until another round adds nothing new."""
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
        """Follows `foreach ($name in items) { ... }`."""
        items, jumps = self.value_of(node.items), Jumps(node.label)

        def run_with(item: Variable) -> None:
            variables.write(self, node.variable.name, item)
            self._loop_body(jumps, node.body)

        self.go_on(self.attempt(self.state, lambda: self.for_each(items, run_with)), *jumps.breaks)

    def _switch(self, node: nodes.Switch) -> None:
        """Follows a `switch`, which for each item of its subject runs every clause that may match."""
        subject, jumps = self.value_of(node.subject), Jumps(node.label)

        def run_with(item: Variable) -> None:
            """Follows each clause that may match, with one item of the subject as `$_`."""
            variables.write(self, "_", item)
            start = self.state
            ends: list[ShellState | None] = []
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

        if "file" in node.options:
            items = several([UNKNOWN])
        elif subject.items:
            items = subject
        else:
            items = scalar("")
        outer = variables.read(self, "_")
        self.go_on(self.attempt(self.state, lambda: self.for_each(items, run_with)), *jumps.breaks)
        variables.write(self, "_", outer)

    def _loop_body(self, jumps: Jumps, body: list[nodes.Statement]) -> None:
        """Follows a loop's body once, and goes on in the state in which the next round starts."""
        self.go_on(self._body_once(jumps, body))

    def _body_once(self, jumps: Jumps, body: list[nodes.Statement]) -> ShellState | None:
        """Follows a loop's body once. Returns the state at its end or at a `continue`, or None if neither."""
        self.loops.append(jumps)
        ended = self.block(body, self.state)
        self.loops.pop()
        continued, jumps.continues = jumps.continues, []
        return join_all([ended, *continued])

    def _try(self, node: nodes.Try) -> None:
        """Follows `try`, `catch` and `finally`. A `catch` may start from any point of the body."""
        start = self.state
        self.throws.append([start])
        ended = self.block(node.body, start)
        thrown = join_all(self.throws.pop())
        caught = thrown and thrown.with_variable("$_", UNKNOWN_VALUE)
        ends = join_all([ended, *(self.block(catch.body, caught) for catch in node.catches)])
        if node.final:
            # It also runs on the way out of an error or a jump. What was not yet set then is taken to be
            # null.
            left = self.block(node.final, join(ends, thrown and _without_unset_values(thrown, ends)))
            if left is not None:
                self.throw(left)
        self.go_on(self.block(node.final, ends))

    def _block(self, node: nodes.Block) -> None:
        """Follows a named block: `process` for each item of the input, `trap` perhaps, and any other once."""
        if node.keyword == "process":
            self.for_each(variables.read(self, "input"), lambda item: self._process(node, item))
        elif node.keyword == "trap":
            start = self.state
            self.go_on(start, self._body_once(Jumps(), node.body))
        else:
            self.run_all(node.body)

    def _process(self, node: nodes.Block, item: Variable) -> None:
        """Follows a function's `process` block for one item of its input."""
        variables.write(self, "_", item)
        self.run_all(node.body)

    def _function(self, node: nodes.Function) -> None:
        """Records a function's definition, under its name in small letters and without a scope."""
        self.state = self.state.with_function("$" + node.name.lower().rpartition(":")[2], node)

    def _jump(self, node: nodes.Jump) -> None:
        """Follows `return`, `throw`, `exit`, `break` or `continue`: notes the state where it lands, and
        raises.
        """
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
        raise UnreachableCode

    def _definition(self, node: nodes.Definition) -> None:
        """Marks the definition of a type as opaque if it has members, whose code is not followed."""
        if node.members:
            self.mark_opaque(node.name)

    def _using(self, node: nodes.Using) -> None:
        """Marks a `using` statement as opaque if it loads code, as all but `using namespace` do."""
        if node.kind != "namespace":
            self.mark_opaque(node.name)


def _without_unset_values(thrown: ShellState, ended: ShellState | None) -> ShellState:
    """Returns `thrown`, less the empty values of variables that the `try` had not got round to setting.

    A variable that had no value yet, or several items, takes what it has in `ended`, the state after the
    whole `try`.
    """
    if ended is None:
        return thrown

    def settled(_: str, early: Variable | None, late: Variable | None) -> Variable | None:
        kept = [text for text in texts(early) if text] if early else []
        return scalar(*kept) if early and kept and len(early.items) == 1 else late

    state = thrown.copy()
    state.variables = tables.join(thrown.variables, ended.variables, settled)
    return state
