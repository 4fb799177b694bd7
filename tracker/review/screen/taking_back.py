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
from tracker.checkpoints import (
    Choices,
    LogEntry,
    Pick,
    Plan,
    Project,
    agreed_part,
    carry_out,
    entry_at,
    outcome,
    plan_picks,
    refusal_of,
)
from tracker.features import describe_plan
from tracker.review.screen.dialogs import ESCAPE, Dialog
from tracker.review.screen.labels import plain

# It makes the commands in a text work in the folder where the user stands. It is also given their project's.
Aim = Callable[[str, str], str]

_MAX_LISTED = 200


class Result(NamedTuple):
    """A result says what became of one project's plan. With no entry, `lines` say why."""

    project: Project
    entry: LogEntry | None
    lines: list[str]


class TakingBack:
    """`check` runs in a thread, and raises `RingfenceError` if the picks no longer mean what was marked."""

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

    async def agreed_plans(self) -> list[Plan]:
        """Returns what the user has said yes to, once every question about every project has its answer."""
        while True:
            plans = await asyncio.to_thread(self._plans)
            lines = await asyncio.to_thread(self._lines_of, plans)
            answer = await self._app.push_screen_wait(self._dialog(plans, lines))
            if answer == "b":
                self._choices = self._choices._replace(git=not self._choices.git)
            elif answer == "a":
                self._choices = self._choices._replace(unknown=not self._choices.unknown)
            elif answer in ("y", "p"):
                break
            else:
                return []
        self._is_partial = answer == "p"
        agreed = []
        for plan in plans:
            ask = partial(self._ask, asyncio.get_running_loop(), plan.project)
            try:
                agreed.append(await asyncio.to_thread(agreed_part, plan, lambda: True, ask))
            except _Withdrawn:
                return []
        # An answer makes a plan anew, from the log as it is by then.
        await asyncio.to_thread(self._check)
        return [plan for plan in agreed if plan and not plan.is_empty]

    def carry_out(self, plan: Plan) -> Result:
        """It writes files, so call it in a thread. One project's failure does not stop the others."""
        folder = plan.project.folder
        try:
            entry = carry_out(plan, self._is_partial)
        except (OSError, RingfenceError) as error:
            return Result(plan.project, None, [f"In {folder}:", self._aim(f"Error: {error}", folder)])
        text = outcome(plan, "Done", f"To take this back: {entry.undo_command}" if entry else "")
        lines = [self._aim(line, folder) for line in text.split("\n")]
        return Result(plan.project, entry, [f"{plan.title}, in {folder}", *lines])

    def _plans(self) -> list[Plan]:
        plans = [plan_picks(project, picks, self._choices) for project, picks in self._picks.items()]
        self._check()
        # --git goes with one whole entry or step.
        if all(len(picks) == 1 and picks[0].path is None for picks in self._picks.values()):
            entries = [entry_at(project, picks[0].point) for project, picks in self._picks.items()]
            self._has_git = any(entry.repositories for entry in entries)
        return plans

    def _lines_of(self, plans: list[Plan]) -> list[Text]:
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
    """The user has cancelled the whole confirmation at one of its questions."""
