"""Follows the shell's control flow: lists, pipelines, conditions, loops and subshells."""

from __future__ import annotations

from grammar.bash import nodes
from grammar.parsing import parse_bash, parse_zsh
from guard.analysis.changes import FileWork
from guard.analysis.state import UNCOUNTED, UNSETTLED, ZSH, ShellState, join, join_all
from guard.analysis.streams import EMPTY, INHERITED_TEXT, UNKNOWN_TEXT, Stream
from guard.analysis.values import NAME
from guard.analysis.variables import EXPORTED, scalar
from guard.bash.expansion import Expander
from guard.bash.simple import ignores_input, run_simple
from guard.lookup import on_demand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeAlias

    from grammar.source import Source
    from guard.analysis.changes import Analysis
    from guard.analysis.origins import FileSource
    from guard.analysis.positions import Passage
    from guard.analysis.variables import Variable
    from guard.bash.loops import AnyLoop, LoopExits

    # The state if a command succeeds, and if it fails. None where that cannot happen.
    Flow: TypeAlias = tuple[ShellState | None, ShellState | None]


class BashInterpreter:
    """An interpreter follows the commands of one shell process, without running any.

    `inputs` is what each open descriptor reads. `frames` has, for each running function, the variables that
    its locals hide. `exits` and `returns` collect the states in which the shell, or the function, has ended.
    `conditions` counts the tests under way, in which `set -e` does not hold. `repeats` is how often the loops
    around the current command follow it.
    """

    __slots__ = ("analysis", "inputs", "loops", "frames", "returns", "exits", "conditions", "repeats")

    def __init__(self, analysis: Analysis, inputs: dict[str, Stream]) -> None:
        self.analysis = analysis
        self.inputs = inputs
        self.loops: list[LoopExits] = []
        self.frames: list[dict[str, Variable]] = []
        self.returns: list[Flow] | None = None
        self.exits: list[ShellState] = []
        self.conditions = 0
        self.repeats = 1

    def run(self, command: nodes.Command, state: ShellState, tested: bool = False) -> Flow:
        """Follows one command. Returns the states if it succeeds and if it fails, or None where it cannot.

        `tested` says that something handles the command's failure.
        """
        if UNSETTLED in state.options:
            return join_flows([self.run(command, settled, tested) for settled in state.by_modes()])
        return _RUNNERS[type(command)](self, command, state, tested)

    def run_list(self, commands: list[nodes.Command], state: ShellState | None, tested: bool = False) -> Flow:
        """Follows commands in turn, each after either outcome of the one before. Returns the last's flow."""
        flow: Flow = state, None
        for command in commands:
            state = join(*flow)
            if state is None:
                break
            runner = BashInterpreter.run if UNSETTLED in state.options else _RUNNERS[type(command)]
            flow = runner(self, command, state, tested and command is commands[-1])
        return flow

    def run_block(
        self, commands: list[nodes.Command], state: ShellState | None, tested: bool = False
    ) -> Flow:
        """Follows a list of commands that counts as one more level towards the limit on nesting."""
        self.analysis.descend()
        flow = self.run_list(commands, state, tested)
        self.analysis.depth -= 1
        return flow

    def run_file(
        self, file: FileSource | None, state: ShellState, run: Callable[..., Flow], *arguments: object
    ) -> Flow:
        """Calls `run(state, *arguments)` to follow code, which comes from `file` unless that is None.

        If the analysis gives up inside the file, the interpreter is put back as it was. The command that the
        user gave goes on after a file in any case, even if the file exits.
        """
        if file is None:
            return run(state, *arguments)
        outer = self.inputs, self.loops[:], len(self.frames), self.returns, self.conditions, self.repeats
        flow: Flow | None = None
        with FileWork(self.analysis, file):
            flow = run(state, *arguments)
        if flow is None:
            self.inputs, self.loops, frames, self.returns, self.conditions, self.repeats = outer
            del self.frames[frames:]
        return flow if flow and (any(flow) or self.analysis.in_file) else (state, state)

    def run_condition(self, commands: list[nodes.Command], state: ShellState | None) -> Flow:
        """Follows the condition of an `if` or a `while`, in which `set -e` does not hold."""
        self.conditions += 1
        flow = self.run_block(commands, state, True)
        self.conditions -= 1
        return flow

    def run_to_end(
        self, commands: list[nodes.Command], state: ShellState, passage: Passage | None = None
    ) -> ShellState:
        """Follows all of a shell's commands and then its traps, and returns the state in which it ends.

        A `passage` carries the state of a lasting terminal to the next call, and is told where the commands
        leave it.
        """
        succeeded, failed = self.run_list(commands, state)
        if passage is not None:
            passage.note_end(succeeded, failed, may_exit=bool(self.exits))
        self.end(succeeded)
        if failed is not succeeded:
            self.end(failed)
        ended = (self.exits[0] if len(self.exits) == 1 else join_all(self.exits)) or state
        if ended.jobs:
            self.analysis.detaches = True
        return ended

    def end(self, state: ShellState | None) -> None:
        """Runs the shell's traps, and records a state in which it exits. None means that it does not."""
        if state is not None and state.deferred:
            from guard.bash.shells import run_traps

            state = run_traps(self, state)
        if state is not None:
            self.exits.append(state)

    def run_subshell(
        self, commands: list[nodes.Command], state: ShellState, stdin: Stream | None = None
    ) -> ShellState:
        """Follows commands in a copy of this shell, and returns the state in which the copy ends."""
        copy = BashInterpreter(self.analysis, self.inputs if stdin is None else self.inputs | {"0": stdin})
        copy.conditions, copy.repeats = self.conditions, self.repeats
        if self.frames:
            copy.frames = [{}]
        if state.deferred or state.jobs:
            state = state.with_jobs(0)
            state.deferred = ()
        if self.returns is None and not self.loops:
            return copy.run_to_end(commands, state)
        # A subshell's `return`, or `break`, may end just the subshell.
        copy.returns = []
        ended = copy.run_to_end(commands, state)
        ended = join_all([ended, *(state for flow in copy.returns for state in flow)]) or state
        if ended.jobs:
            self.analysis.detaches = True
        return ended

    def _and_or(self, node: nodes.AndOr, state: ShellState, tested: bool) -> Flow:
        """Follows a chain of `&&` and `||`, in which each command starts from the states that reach it."""
        operators = node.operators
        last_or = len(operators) - 1 - operators[::-1].index("||") if "||" in operators else -1
        succeeded: list[ShellState | None] = [state]
        failed: list[ShellState | None] = []
        self.conditions += 1
        for index, command in enumerate(node.commands):
            if index == len(operators):
                # The last command is no condition, so `set -e` holds for it.
                self.conditions -= 1
            waiting = failed if index and operators[index - 1] == "||" else succeeded
            start = waiting[0] if len(waiting) == 1 else join_all(waiting)
            waiting.clear()
            if start is not None:
                good, bad = self.run(command, start, tested or index <= last_or)
                succeeded.append(good)
                if not failed or bad is not failed[-1]:
                    failed.append(bad)
        return join_all(succeeded), join_all(failed)

    def _pipeline(self, node: nodes.Pipeline, state: ShellState, tested: bool) -> Flow:
        """Follows a pipeline: each stage runs in a subshell, and reads what the one before it prints."""
        # What a stage prints is worked out only if a later one can turn it into a change.
        is_read = [state.output is not None]
        for stage in node.stages[:0:-1]:
            is_read.append(is_read[-1] or not ignores_input(self, stage, state))
        if ZSH in state.options:
            self._note_pipes(node)
        text = None
        for stage in node.stages[:-1]:
            ended = self.run_subshell([stage], state.with_output(EMPTY if is_read.pop() else None), text)
            state, text = state.with_files_of(ended), ended.output or UNKNOWN_TEXT
        if ZSH in state.options:
            # zsh runs the last stage itself.
            outer, self.inputs = self.inputs, self.inputs | {"0": text or UNKNOWN_TEXT}
            after = join(*self.run(node.stages[-1], state, tested))
            self.inputs = outer
            return after, after
        ended = self.run_subshell(node.stages[-1:], state, text)
        state = (state.join(ended) if "lastpipe" in state.options else state).with_files_of(ended)
        state = state.with_output(ended.output)
        return state, state

    def _note_pipes(self, node: nodes.Pipeline) -> None:
        """Notes which descriptors of a stage are pipes, since zsh adds a redirect to a pipe
        and keeps both.
        """
        for place, stage in enumerate(node.stages):
            if isinstance(stage, nodes.SimpleCommand | nodes.Redirected) and stage.redirects:
                piped = ["0"] if place else []
                piped += ["1"] if place < len(node.stages) - 1 else []
                self.analysis.memo[nodes.Pipeline, stage.redirects[0].span] = piped

    def _modified(self, node: nodes.Modified, state: ShellState, tested: bool) -> Flow:
        """Follows a command after `time` or `!`. The `!` makes it a condition, and swaps its outcomes."""
        if node.negated:
            self.conditions += 1
        succeeded, failed = self.run(node.command, state, tested) if node.command else (state, None)
        if node.negated:
            self.conditions -= 1
            return failed, succeeded
        return succeeded, failed

    def _subshell(self, node: nodes.Subshell, state: ShellState, tested: bool) -> Flow:
        """Follows `( ... )`, of which only the changes to files and the output last."""
        self.analysis.descend()
        ended = self.run_subshell(node.body, state)
        self.analysis.depth -= 1
        state = state.with_files_of(ended).with_output(ended.output)
        return state, state

    def _background(self, node: nodes.Background, state: ShellState, tested: bool) -> Flow:
        """Follows `command &` as if it ended at once, and counts one more job."""
        ended = self.run_subshell([node.command], state)
        # zsh's `&!` and `&|` disown the job at once.
        if not node.spelling.endswith("&"):
            self.analysis.detaches = True
        return _with_another_job(state).with_files_of(ended).with_output(ended.output), None

    def _coprocess(self, node: nodes.Coprocess, state: ShellState, tested: bool) -> Flow:
        """Follows `coproc`, a background job whose descriptors are put in an array."""
        ended = self.run_subshell([node.command], state.with_output(None), UNKNOWN_TEXT)
        descriptors = scalar(NAME)
        descriptors.ordered = False
        return _with_another_job(state).with_files_of(ended).with_variable(node.name, descriptors), None

    def _redirected(self, node: nodes.Redirected, state: ShellState, tested: bool) -> Flow:
        """Follows a compound command with its redirects in force."""
        from guard.bash.redirects import Redirection

        redirection = Redirection(self, node.redirects, state)
        return redirection.undo(self.run(node.command, redirection.state, tested), tested)

    def _if(self, node: nodes.If, state: ShellState, tested: bool) -> Flow:
        """Follows each branch of an `if` that can be reached, and joins their outcomes."""
        flows = []
        untaken: ShellState | None = state
        for branch in node.branches:
            taken, untaken = self.run_condition(branch.condition, untaken)
            flows.append(self.run_block(branch.body, taken, tested))
        return join_flows([*flows, self.run_block(node.otherwise, untaken, tested)])

    def _case(self, node: nodes.Case, state: ShellState, tested: bool) -> Flow:
        """Follows the items of a `case`, and joins their outcomes.

        In a script file, an item that cannot match is passed over. `;&` falls into the next item's body, and
        `;;&` goes on to test the next item.
        """
        expander = Expander(self, state)
        subjects = expander.text(node.subject)
        for word in (pattern for item in node.items for pattern in item.patterns):
            expander.text(word)
        flows: list[Flow] = []
        untaken: ShellState | None = expander.state
        falling = None
        for item in node.items:
            entering = untaken
            if self.analysis.in_file:
                from guard.bash.conditions import case_outcome

                may_match, subjects = case_outcome(expander, item, subjects)
                if not may_match:
                    entering = None
                if not subjects:
                    untaken = None
            flows.append(self.run_block(item.body, join(entering, falling), tested))
            falling = join(*flows[-1]) if item.terminator == ";&" else None
            if item.terminator == ";;&":
                untaken = join(untaken, join(*flows[-1]))
            elif any(pattern.spelling == "*" for pattern in item.patterns):
                untaken = None
        return join_flows([*flows, (untaken, None)])

    def _function(self, node: nodes.Function, state: ShellState, tested: bool) -> Flow:
        """Records a function's definition. One that zsh calls by itself also becomes a trap."""
        if ZSH in state.options and (node.name.startswith("TRAP") or node.name == "zshexit"):
            from guard.bash.zsh.control import with_exit_hook

            state = with_exit_hook(self, node, state)
        return state.with_function(node.name, node), None

    def _test(self, node: nodes.Test, state: ShellState, tested: bool) -> Flow:
        """Follows `[[ ]]`. Only in a script file is it decided: elsewhere its words are just expanded."""
        expander = Expander(self, state)
        if expander.is_zsh and "=~" in node.spelling:
            from guard.bash.zsh.control import note_matches

            note_matches(expander, node.expression)
        if self.analysis.in_file:
            from guard.bash.conditions import run_test

            return run_test(expander, node)
        pending = [node.expression]
        for item in pending:
            if isinstance(item, nodes.Word):
                expander.text(item)
            else:
                pending += item.operands
        return expander.state, expander.state

    def _arithmetic(self, node: nodes.ArithmeticCommand, state: ShellState, tested: bool) -> Flow:
        """Follows `(( ))`, which may assign numbers, and may succeed or fail."""
        expander = Expander(self, state)
        expander.arithmetic(node.expression)
        return expander.state, expander.state

    def _loop(self, node: AnyLoop, state: ShellState, tested: bool) -> Flow:
        from guard.bash.loops import run_loop

        ended = run_loop(self, node, state)
        return ended, ended


def analyse(analysis: Analysis, source: Source, script: str | None, *, is_zsh: bool = False) -> nodes.Script:
    """Follows a whole command, or the text of the file `script`, and returns its tree."""
    tree = analysis.tree = parse_zsh(source) if is_zsh else parse_bash(source, analysis.parser)
    state = analysis.site.first_state()
    if is_zsh:
        state = state.with_options(frozenset((ZSH,))).with_variable(
            "SHELL", scalar("/bin/zsh", flags=EXPORTED)
        )
    if script is not None:
        state = state.with_variable("0", scalar(script)).with_variable("BASH_SOURCE", scalar(script))
    if (passage := analysis.site.passage) is not None:
        name = "zsh" if is_zsh else "bash"
        language = on_demand("guard.bash", "terminals.ShellLanguage")
        state = passage.enter(state, analysis.site, name, lambda: language(source, name))
    BashInterpreter(analysis, {"0": INHERITED_TEXT}).run_to_end(tree.body, state, passage)
    return tree


def _with_another_job(state: ShellState) -> ShellState:
    """Returns the state with one more background job, if their number is known."""
    return state if state.jobs == UNCOUNTED else state.with_jobs(state.jobs + 1)


def join_flows(flows: list[Flow]) -> Flow:
    """Returns one state that covers all the successes of the flows, and one for all their failures."""
    return join_all(flow[0] for flow in flows), join_all(flow[1] for flow in flows)


_RUNNERS: dict[type, Callable[[BashInterpreter, Any, ShellState, bool], Flow]] = {
    nodes.SimpleCommand: run_simple,
    nodes.AndOr: BashInterpreter._and_or,
    nodes.Pipeline: BashInterpreter._pipeline,
    nodes.Modified: BashInterpreter._modified,
    nodes.Subshell: BashInterpreter._subshell,
    nodes.Group: lambda shell, node, state, tested: shell.run_block(node.body, state, tested),
    nodes.Background: BashInterpreter._background,
    nodes.Coprocess: BashInterpreter._coprocess,
    nodes.Redirected: BashInterpreter._redirected,
    nodes.If: BashInterpreter._if,
    nodes.Case: BashInterpreter._case,
    nodes.Function: BashInterpreter._function,
    nodes.Test: BashInterpreter._test,
    nodes.ArithmeticCommand: BashInterpreter._arithmetic,
    nodes.While: BashInterpreter._loop,
    nodes.For: BashInterpreter._loop,
    nodes.ArithmeticFor: BashInterpreter._loop,
    nodes.Repeat: BashInterpreter._loop,
    nodes.Always: on_demand("guard.bash.zsh", "control.run_always"),
    nodes.AnonymousFunction: on_demand("guard.bash.zsh", "control.run_anonymous"),
}
