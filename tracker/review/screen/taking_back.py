"""The confirmation shows `undo`'s plans for what is marked, asks its questions, and carries them out."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, NamedTuple

from rich.text import Text
from textual.app import App

from grammar.errors import RingfenceError
from tracker.base.paths import shown
from tracker.checkpoints import (
    Choices,
    LogEntry,
    Pick,
    Plan,
    Project,
    agreed_part,
    carry_out,
    changed_since,
    entry_at,
    outcome,
    plan_picks,
    refusal_of,
)
from tracker.features import describe_plan
from tracker.gate.messages import first_few
from tracker.review.screen.dialogs import ESCAPE, Dialog
from tracker.review.screen.labels import plain

# It makes the commands in a text work in the folder where the user stands. It is also given their project's.
Aim = Callable[[str, str], str]

_MAX_LISTED = 200
_MAX_NAMED = 5


class UndoResult(NamedTuple):
    """An undo result says what became of one project's plan. With no entry, `lines` say why."""

    project: Project
    entry: LogEntry | None
    lines: list[str]
    # Whether all that was picked has gone back.
    is_whole: bool = False


class TakingBack:
    """A taking back is one confirmation on the screen, from the plans for some picks to their results.

    `check` runs in a thread, and raises `RingfenceError` if the picks no longer mean what was marked.
    """

    def __init__(
        self,
        app: App[Any],
        picks: Mapping[Project, list[Pick]],
        check: Callable[[], None],
        aim: Aim,
        choices: Choices,
    ) -> None:
        self._app = app
        self._picks = picks
        self._check = check
        self._aim = aim
        self._choices = choices
        self._is_partial = False
        self._has_git = False
        self._named_as_changed: set[str] = set()

    async def agreed_plans(self) -> list[Plan]:
        """Returns what the user has said yes to, once every question about every project has its answer.

        If a file has changed while its plan was open, the user gets the new plan, with that file's name.
        """
        changed: list[str] = []
        try:
            while True:
                plans = await self._confirmed_plans(changed)
                if changed := await asyncio.to_thread(self._outdating_files, plans):
                    continue
                agreed = await self._agreed_parts(plans)
                if changed := await asyncio.to_thread(self._outdating_files, plans):
                    continue
                # An answer makes a plan anew, from the log as it is by then.
                await asyncio.to_thread(self._check)
                return agreed
        except _Withdrawn:
            return []

    async def _confirmed_plans(self, changed: list[str]) -> list[Plan]:
        """Shows the plans until the user says yes, and returns them. A no raises `_Withdrawn`.

        `changed` names the files for whose sake the plans are shown once more.
        """
        notice = []
        if changed:
            names = first_few(changed, _MAX_NAMED)
            notice = [plain(f"Changed meanwhile: {names}. This is the new plan.", "bold red"), Text()]
        while True:
            plans = await asyncio.to_thread(self._plans)
            lines = await asyncio.to_thread(self._lines_of, plans)
            answer = await self._app.push_screen_wait(self._dialog(plans, notice + lines))
            if answer == "b":
                self._choices = self._choices._replace(git=not self._choices.git)
            elif answer == "a":
                self._choices = self._choices._replace(unknown=not self._choices.unknown)
            elif answer in ("y", "p"):
                self._is_partial = answer == "p"
                return plans
            else:
                raise _Withdrawn

    async def _agreed_parts(self, plans: list[Plan]) -> list[Plan]:
        """Asks `undo`'s own questions on each plan, and returns the plans that the answers leave."""
        agreed = []
        for plan in plans:
            ask = partial(self._ask, asyncio.get_running_loop(), plan.project)
            part = await asyncio.to_thread(agreed_part, plan, lambda: True, ask)
            if part and not part.is_empty:
                agreed.append(part)
        return agreed

    def _outdating_files(self, plans: list[Plan]) -> list[str]:
        """Returns the names of the files that have changed so that the user has to see the plans again.

        A file that keeps changing, such as a server's log, would hold up a plan for ever. So one that has
        been named before counts only if it brings a new conflict.
        """
        names = {path: shown(path, plan.project.root) for plan in plans for path in changed_since(plan)}
        if not names:
            return []
        if names.keys() <= self._named_as_changed:
            pairs = zip(plans, self._plans(), strict=True)
            if all(new.conflicts <= old.conflicts for old, new in pairs):
                return []
        self._named_as_changed.update(names)
        return sorted(names.values())

    def carry_out(self, plan: Plan) -> UndoResult:
        """Carries out one project's plan, and returns what became of it. Call it in a thread.

        A failure is a result too, so that it does not stop the other projects.
        """
        folder = plan.project.folder
        try:
            entry = carry_out(plan, self._is_partial)
        except (OSError, RingfenceError) as error:
            return UndoResult(plan.project, None, [f"In {folder}:", self._aim(f"Error: {error}", folder)])
        text = outcome(plan, "Done", f"To take this back: {entry.undo_command}" if entry else "")
        lines = [self._aim(line, folder) for line in text.split("\n")]
        is_whole = entry is not None and not (plan.obstacles or plan.not_undone)
        return UndoResult(plan.project, entry, [f"{plan.title}, in {folder}", *lines], is_whole)

    def _plans(self) -> list[Plan]:
        """Returns a new plan for each project's picks, and notes whether `--git` can be offered."""
        plans = [plan_picks(project, picks, self._choices) for project, picks in self._picks.items()]
        self._check()
        # --git goes with one whole entry or step.
        if all(len(picks) == 1 and picks[0].path is None for picks in self._picks.values()):
            entries = [entry_at(project, picks[0].point) for project, picks in self._picks.items()]
            self._has_git = any(entry.repositories for entry in entries)
        return plans

    def _lines_of(self, plans: list[Plan]) -> list[Text]:
        """Returns the plans in `undo`'s words, with warnings and obstacles in red."""
        lines = []
        for plan in plans:
            texts = [*describe_plan(plan, _MAX_LISTED), *(f"Hint: {hint}" for hint in plan.hints)]
            if plan.obstacles:
                texts.append(refusal_of(plan)[0])
            for text in texts:
                style = "bold red" if text.startswith(("Warning:", "Cannot restore", "Not ")) else ""
                lines.append(
                    plain(self._aim(text, plan.project.folder), "bold" if text == plan.title else style)
                )
            lines.append(Text())
        if any(plan.steps for plan in plans):
            lines.append(Text("How the files would change:", "bold"))
        return lines

    def _dialog(self, plans: list[Plan], lines: list[Text]) -> Dialog:
        """Returns the window that shows the lines and the plans' diff, with the answers that apply."""
        if all(plan.is_empty for plan in plans):
            title, answers = "Nothing to take back", {"n": "close"}
        elif any(plan.obstacles for plan in plans):
            title, answers = "Not all can be taken back", {"p": "take back the rest", "n": "cancel"}
        else:
            title, answers = "Take this back?", {"y": "take it back", "n": "cancel"}
        if self._has_git:
            answers["b"] = "without --git" if self._choices.git else "branches too (--git)"
        if self._choices.unknown:
            answers["a"] = "without --all"
        elif any("--all" in line.plain for line in lines):
            answers["a"] = "with --all"
        changes = {path: change for plan in plans for path, change in plan.changes.items()}
        folders = [plan.project.folder for plan in plans]
        try:
            root = os.path.commonpath(folders)
        except ValueError:
            # They are on different drives.
            root = folders[0]
        return Dialog(title, lines, answers, changes, root)

    def _ask(self, loop: asyncio.AbstractEventLoop, project: Project, question: str) -> bool:
        """Waits in a thread for the answer to one of `undo`'s own questions."""

        async def answer() -> str:
            lines = [plain(f"In {project.folder}:", "dim"), plain(question)]
            answers = {"y": "yes", "n": "no, only the rest", ESCAPE: "cancel all"}
            return await self._app.push_screen_wait(Dialog("One more question", lines, answers))

        try:
            key = asyncio.run_coroutine_threadsafe(answer(), loop).result()
        except CancelledError:
            key = ESCAPE
        if key == ESCAPE:
            raise _Withdrawn
        return key == "y"


class _Withdrawn(Exception):
    """The user has cancelled the whole confirmation, at the plan or at one of its questions."""
