"""Those who write beside the agents: the user, a colleague whose work is pulled, and a dev server."""

from __future__ import annotations

import math
from enum import Enum, auto

from corpus.desk.commands import Command, unnamed_write
from corpus.desk.contents import EDITABLE_SLOTS, END
from corpus.desk.editor import Editor
from corpus.desk.ledger import SERVER, USER, Call
from corpus.desk.pulls import WAYS_TO_PULL, Colleague
from corpus.desk.world import World


class Ingredient(Enum):
    """An Ingredient is a kind of trouble. Each run has only some, so that one does not mask another."""

    HAND_EDITS = auto()
    EDITOR = auto()
    REFUSALS = auto()
    INTERRUPTS = auto()
    PARALLEL = auto()
    BACKGROUND = auto()
    SUBAGENTS = auto()
    SECOND_SESSION = auto()
    SERVER = auto()
    PULLS = auto()
    MISSING_EVENTS = auto()
    SUBFOLDER = auto()


class Neighbours:
    """Neighbours act between any two steps of the agents, as far as the run's ingredients let them."""

    def __init__(self, world: World, ingredients: set[Ingredient]) -> None:
        self.world = world
        self._ingredients = ingredients
        self._editor = Editor(world, lists_at_once=world.chance(0.5))
        self._colleague = Colleague(world) if Ingredient.PULLS in ingredients else None
        self._server_log = ""
        self._server_call: Call | None = None

    @property
    def has_server(self) -> bool:
        return bool(self._server_log)

    def mixes(self, ingredient: Ingredient, probability: float, label: str) -> bool:
        """Decides whether something happens now, and counts it if so."""
        happens = ingredient in self._ingredients and self.world.chance(probability)
        if happens:
            self.world.mix[label] += 1
        return happens

    def act(self) -> None:
        world = self.world
        if self.mixes(Ingredient.HAND_EDITS, 0.12, f"hand edit {self._moment()}"):
            unnamed_write(world, USER)
        if self.mixes(Ingredient.EDITOR, 0.08, f"save in VS Code {self._moment()}"):
            self._save_some_file()
        if self.mixes(Ingredient.PULLS, 0.025, "pull, by the user"):
            for text in world.dice.choice(WAYS_TO_PULL):
                world.tell(f"user: {text}")
                self.run_git(text)
        if not self.has_server and self.mixes(Ingredient.SERVER, 0.04, "server, by the user"):
            self.start_server("server.log", None)
        if self.has_server and world.chance(0.2):
            self._write_log()

    def edit_after_refusal(self, call: Call) -> None:
        """A user who has said No often makes the change by hand, in the very file that the call named."""
        world = self.world
        if not world.chance(0.7):
            return
        world.mix["hand edit after a refusal"] += 1
        named = [
            path for path in world.free_files() if call.covers(path) and not world.ledger.unscanned(path)
        ]
        if named and world.chance(0.6):
            world.write_line(named[0], world.new_line(world.dice.choice(EDITABLE_SLOTS), USER), USER)
        else:
            unnamed_write(world, USER)

    def save_beside(self, command: Command) -> None:
        """Saves another line of the file that a running command names. Only the history can show that."""
        if self.mixes(Ingredient.EDITOR, 1, "save in VS Code of a file that a running call names"):
            slots = [slot for slot in EDITABLE_SLOTS if slot != command.slot]
            self._save_line(command.names[0], self.world.dice.choice(slots))

    def run_git(self, text: str) -> None:
        assert self._colleague is not None
        self._colleague.run_in_project(text)

    def start_server(self, log: str, call: Call | None) -> None:
        self._server_log = log
        self._server_call = call
        self._write_log()

    def _write_log(self) -> None:
        line = self.world.new_line(END, SERVER)
        self.world.write_line(self._server_log, line, SERVER, self._server_call)

    def _save_some_file(self) -> None:
        world = self.world
        paths = [path for path in world.free_files() if not world.ledger.unscanned(path)]
        if paths and world.chance(0.8):
            self._save_line(world.pick_file(paths), world.dice.choice((*EDITABLE_SLOTS, END)))
        else:
            path = world.new_path()
            world.write(path, world.new_content(USER), USER, in_editor=True)
            self._editor.note_save(path)

    def _save_line(self, path: str, slot: str) -> None:
        self.world.write_line(path, self.world.new_line(slot, USER), USER, in_editor=True)
        self._editor.note_save(path)

    def _moment(self) -> str:
        ledger = self.world.ledger
        if any(call.ended == math.inf and not call.is_background for call in ledger.calls):
            return "during a call"
        return "between tasks" if all(task.is_over for task in ledger.tasks) else "between calls"
