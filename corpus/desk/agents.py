"""An agent at work. Its activities are generators, which yield wherever somebody else may act."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from corpus.desk.commands import Command, Planner, shell
from corpus.desk.host import Session
from corpus.desk.ledger import Call, Fate, Task
from corpus.desk.neighbours import Ingredient, Neighbours
from corpus.desk.pulls import WAYS_TO_PULL

Activity = Iterator[None]


class Agent:
    """An Agent does a session's tasks. It adds to `activities` whatever goes on beside them."""

    def __init__(self, neighbours: Neighbours, session: Session, activities: list[Activity]) -> None:
        self._neighbours = neighbours
        self._world = neighbours.world
        self._session = session
        self._activities = activities
        self._has_dropped_a_prompt = False

    def work(self, task_count: int) -> Activity:
        self._session.start()
        for _ in range(task_count):
            yield
            yield from self._task()

    def _task(self) -> Activity:
        world, session = self._world, self._session
        task = Task(f"task{len(world.ledger.tasks) + 1}", session.id, session.root)
        # With two unannounced tasks in a session, the log could not say which entry is which.
        if not self._has_dropped_a_prompt and self._mixes(Ingredient.MISSING_EVENTS, 0.2, "no prompt"):
            task.is_announced = False
            self._has_dropped_a_prompt = True
        world.ledger.tasks.append(task)
        session.prompt(task)
        for _ in range(world.dice.randint(1, 3)):
            yield
            yield from self._step(task)
        yield
        if self._mixes(Ingredient.REFUSALS, 0.5, "No in the dialog"):
            yield from self._call(task, Planner(world, task).any_command(), Fate.REFUSED)
            self._neighbours.edit_after_refusal(world.ledger.calls[-1])
        elif self._mixes(Ingredient.INTERRUPTS, 0.5, "Esc"):
            yield from self._call(task, Planner(world, task).shell_command(), Fate.INTERRUPTED)
        elif not self._mixes(Ingredient.MISSING_EVENTS, 0.25, "no Stop"):
            session.stop()
        task.is_over = True
        yield

    def _step(self, task: Task) -> Activity:
        planner = Planner(self._world, task)
        if self._world.chance(0.1):
            self._session.read_only_call()
        if not self._neighbours.has_server and self._mixes(Ingredient.SERVER, 0.4, "server, by the agent"):
            self._start_server(task)
        elif self._mixes(Ingredient.BACKGROUND, 0.3, "background call"):
            self._start_background_call(task, planner.shell_command())
        elif self._mixes(Ingredient.SUBAGENTS, 0.3, "subagent's call past the end of its task"):
            self._start_subagent_call(task, planner.shell_command())
        elif self._mixes(Ingredient.PARALLEL, 0.4, "parallel calls"):
            yield from self._parallel_calls(task, planner)
        elif self._mixes(Ingredient.PULLS, 0.25, "pull, by the agent"):
            yield from self._call(task, planner.file_tool())
            yield from self._pull(task)
        elif self._mixes(Ingredient.MISSING_EVENTS, 0.3, "no PostToolUse"):
            yield from self._call(task, planner.any_command(), Fate.UNREPORTED)
        else:
            yield from self._call(task, planner.any_command())

    def _call(self, task: Task, command: Command, fate: Fate = Fate.REPORTED) -> Activity:
        call = self._new_call(task, command, fate)
        self._session.before(call, command)
        if fate is Fate.REFUSED:
            self._session.after(call, command)
        else:
            yield from self._run(call, command)

    def _run(self, call: Call, command: Command, agent: str = "") -> Activity:
        saves_at = None
        if call.is_plain and command.slot and self._world.chance(0.25):
            saves_at = self._world.dice.choice(("start", "end"))
        yield
        if saves_at == "start":
            self._neighbours.save_beside(command)
        command.perform(call)
        if saves_at == "end":
            self._neighbours.save_beside(command)
        yield
        fails = command.kind == "opaque command" and self._world.chance(0.2)
        self._session.after(call, command, agent, fails=fails)

    def _parallel_calls(self, task: Task, planner: Planner) -> Activity:
        running = []
        for _ in range(self._world.dice.randint(2, 3)):
            command = planner.any_command()
            call = self._new_call(task, command)
            self._session.before(call, command)
            running.append(self._run(call, command))
        while running:
            advance(running, self._world.dice.choice(running))
            if self._world.chance(0.3):
                yield

    def _pull(self, task: Task) -> Activity:
        for text in self._world.dice.choice(WAYS_TO_PULL):
            yield from self._call(task, self._git_command(text))

    def _git_command(self, text: str) -> Command:
        return shell("git command", text, lambda call: self._neighbours.run_git(text))

    def _start_background_call(self, task: Task, command: Command) -> None:
        command.tool_input["run_in_background"] = True
        call = self._launch(task, command)

        def go_on() -> Activity:
            if self._world.chance(0.7):
                yield from self._outlast(task)
            command.perform(call)
            while not self._session.is_idle:
                yield
            self._session.notify_of_end(call)

        self._activities.append(go_on())

    def _start_subagent_call(self, task: Task, command: Command) -> None:
        agent = self._session.start_subagent()
        call = self._new_call(task, command)
        self._session.before(call, command, agent)

        def go_on() -> Activity:
            yield from self._outlast(task)
            yield from self._run(call, command, agent)
            self._session.stop_subagent(agent)

        self._activities.append(go_on())

    def _start_server(self, task: Task) -> None:
        log = posixpath.join(task.root, "server.log")
        text = self._world.dice.choice(
            ("npm run dev", "npm run dev > server.log 2>&1", "nohup npm run dev > server.log 2>&1 &")
        )
        names = [log] if "server.log" in text else []
        command = shell("server command", text, lambda call: self._neighbours.start_server(log, call), *names)
        if not text.endswith("&"):
            command.tool_input["run_in_background"] = True
        command.perform(self._launch(task, command))

    def _launch(self, task: Task, command: Command) -> Call:
        call = self._new_call(task, command)
        call.is_background = True
        self._session.before(call, command)
        self._session.launched(call, command)
        return call

    def _outlast(self, task: Task) -> Activity:
        """Waits until the task is over, and at times until the next one is well under way."""
        while not task.is_over:
            yield
        for _ in range(self._world.dice.choice((0, 0, 3, 6))):
            yield

    def _new_call(self, task: Task, command: Command, fate: Fate = Fate.REPORTED) -> Call:
        world = self._world
        call = Call(f"toolu_{world.number()}", task, command.names, fate)
        world.mix[f"call: {command.kind}"] += 1
        if fate is not Fate.REPORTED and world.chance(0.5):
            call.is_transcribed = False
            world.mix["end of a call in no event and no transcript"] += 1
        return call

    def _mixes(self, ingredient: Ingredient, probability: float, label: str) -> bool:
        return self._neighbours.mixes(ingredient, probability, label)


def advance(activities: list[Activity], activity: Activity) -> None:
    """Lets an activity take one step, and removes it once it has ended."""
    try:
        next(activity)
    except StopIteration:
        activities.remove(activity)
