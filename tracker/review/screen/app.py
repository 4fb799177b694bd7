"""This module is the screen of `ringfence review`: the tree on one side, and the diff on the other."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from grammar.errors import RingfenceError
from guard.display import counted, printable
from tracker.checkpoints import Choices, Pick, Point, Project
from tracker.review.concerns import Concern
from tracker.review.overview import Overview
from tracker.review.screen import headings
from tracker.review.screen.contents import Level, TaskContent, content_of, key_of
from tracker.review.screen.dialogs import ESCAPE, Dialog, KeyBar
from tracker.review.screen.diff_pane import PARTLY_MARKED, DiffPane
from tracker.review.screen.diff_search import pattern_for
from tracker.review.screen.finding import ReviewSearch
from tracker.review.screen.help import help_lines
from tracker.review.screen.labels import line_of, plain
from tracker.review.screen.marks import UNMARKED, Marks, TakenBack
from tracker.review.screen.outline import Key, More, Outline, TreeRow, key_at
from tracker.review.screen.periods import ALL, NONE, SEEN, Period
from tracker.review.screen.steady_app import SteadyApp
from tracker.review.screen.tree import ReviewTree
from tracker.review.views import ProjectView, TaskView

if TYPE_CHECKING:
    from tracker.review.screen.taking_back import Aim, UndoResult

_FIRST_LOAD_SECONDS = 0.1
_LOAD_SECONDS = 0.5
_TYPE_AHEAD_SECONDS = 0.5
_NARROW = 110
_LAST_KEYS = {"t": "take back", "slash": "search", "question_mark": "help", "q": "quit"}
_TREE_KEYS = {"l": "unfold", "enter": "diff", "space": "mark", **_LAST_KEYS}
_DIFF_KEYS = {"j": "next", "space": "mark", "s": "split", ESCAPE: "tree", **_LAST_KEYS}
_RESULT_KEYS = {"enter": "go on with the review", "q": "quit"}
_SEARCH_KEYS = {"enter": "search", ESCAPE: "cancel"}

# No colour is named but the terminal's own, and the side that has the keys also has a heavier frame.
_CSS = """
#sides { height: 1fr; }
ReviewTree, #sides DiffPane { border: round ansi_default; border-title-color: ansi_default; }
ReviewTree:focus, #sides DiffPane:focus { border: heavy ansi_green; border-title-style: bold; }
ReviewTree {
    width: 45%; max-width: 64; height: 1fr; overflow-x: hidden; background: ansi_default;
    scrollbar-size-vertical: 1; scrollbar-background: ansi_default; scrollbar-color: ansi_bright_black;
}
.narrow.in-diff ReviewTree { width: 25%; }
.zoomed ReviewTree { width: 100%; max-width: 100%; }
.zoomed #sides DiffPane, .zoomed.in-diff ReviewTree { display: none; }
.zoomed.in-diff #sides DiffPane { display: block; }
#status { height: auto; max-height: 3; padding: 0 1; }
Input { display: none; padding: 0 1; }
Input > .input--cursor { color: ansi_default; background: ansi_default; text-style: reverse; }
.searching Input { display: block; }
.searching #status { display: none; }
"""


class ReviewApp(SteadyApp):
    """This is the review's screen. It ends with NONE, SEEN or ALL, which says what counts as reviewed.

    All that waits for the disk runs in a thread.
    """

    TITLE = "ringfence review"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "ReviewTree, DiffPane"
    CSS = _CSS
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,shift+tab", "switch_side", priority=True),
        Binding("left,h", "to_tree"),
        Binding("escape", "escape"),
        Binding("plus", "zoom"),
        Binding("slash", "search"),
        Binding("t", "take_back"),
        Binding("z", "undo_taking_back"),
        Binding("c", "clear_marks"),
        Binding("e", "earlier"),
        Binding("question_mark", "help"),
        Binding("q", f"leave('{SEEN}')"),
        Binding("R", f"leave('{ALL}')"),
        Binding("Q", f"leave('{NONE}')"),
        Binding("ctrl+c", f"leave('{NONE}')", priority=True),
    ]

    def __init__(self, periods: list[Period], aim: Aim, follow_seconds: float = 1) -> None:
        super().__init__()
        self.theme = "ansi-dark"
        self.periods = periods
        self.period = periods[0]
        self.marks = Marks()
        self._taken_back = TakenBack()
        # What each taking back has done, for the terminal once the screen has closed.
        self.report: list[str] = []
        self.rows = ReviewTree(self._line_of, self._on_cursor_moved)
        self.pane = DiffPane()
        self._aim = aim
        self._follow_seconds = follow_seconds
        self._outline = Outline()
        self._status = Static(id="status", markup=False)
        self._input = Input(compact=True, select_on_focus=True, placeholder="Search")
        self._key_bar = KeyBar(_TREE_KEYS)
        # The row that the pane shows, and the task and level of its diff.
        self._shown_key: Key | None = None
        self._shown_diff: tuple[TaskContent, Level] | None = None
        # Until the user steers, the cursor stays on the most urgent row.
        self._has_steered = False
        self._search_text = ""
        self._is_search_in_diff = False
        self._search_cancelled = Event()
        self._is_taking_back = False
        self._last_results: list[UndoResult] = []
        self._notice = ""

    @property
    def overview(self) -> Overview:
        return self.period.overview

    def compose(self) -> ComposeResult:
        with Horizontal(id="sides"):
            yield self.rows
            yield self.pane
        yield self._status
        yield self._input
        yield self._key_bar

    def on_mount(self) -> None:
        self.rows.border_title = "Tasks"
        self._follow_period()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Tells Textual whether a key's action may run now.

        While a plan is made or carried out, the marks must stay and the program must not end.
        """
        if action == "switch_side":
            return len(self.screen_stack) == 1 and not self._input.has_focus
        if action in ("leave", "quit") and self.screen.is_modal:
            return False
        is_harmless = action in ("fold", "unfold", "enter", "to_tree", "zoom")
        return is_harmless or not self._is_taking_back

    # Following the log

    def _follow_period(self) -> None:
        """Starts to load and follow the chosen period, in the place of any other."""
        self._has_steered = False
        self.run_worker(self._follow(self.overview), group="follow", exclusive=True)
        self._show_status()

    async def _follow(self, overview: Overview) -> None:
        """Loads the overview piece by piece, and then keeps the screen up to date with it until it is
        cancelled.
        """
        read: Callable[[], object] = partial(overview.load, _FIRST_LOAD_SECONDS)
        is_first = True
        while True:
            was_loaded = overview.is_loaded and not is_first
            try:
                await asyncio.to_thread(read)
            except (OSError, RingfenceError) as error:
                self._say(f"Error: {error}")
                was_loaded = True
            if is_first or overview.projects != self._outline.projects or not self.rows.rows:
                await self._take_news()
            self._show_status()
            if is_first:
                # A busy thread slows the drawing, so the first rows are drawn before more is read.
                await self.rows.wait_for_refresh()
            if was_loaded and overview.is_loaded:
                await asyncio.sleep(self._follow_seconds)
            read = overview.refresh if overview.is_loaded else partial(overview.load, _LOAD_SECONDS)
            is_first = False

    async def _take_news(self) -> None:
        """Brings the rows, the marks and the pane up to date with the overview."""
        projects = self.overview.projects
        wanted = {*self._outline.contents, *self.marks.tasks}
        for task in [task for view in projects for task in view.tasks if key_of(task) in wanted]:
            if (content := await self._read_task(task)) and key_of(task) in self._outline.contents:
                self._outline.contents[key_of(task)] = content
        self._outline.projects = projects
        rows = self._outline.rows()
        first = next((row.key for row in rows if row.task), None)
        self.rows.set_rows(rows, None if self._has_steered else first)
        self._show_row()

    async def _read_task(self, task: TaskView, *levels: Level) -> TaskContent | None:
        """Reads the task in a thread, with the files of its unfolded steps and of `levels`, and moves its
        marks to it.

        If the task cannot be read, it shows the error and returns None.
        """
        overview = self.overview

        def read() -> TaskContent:
            content = content_of(overview, task)
            for level in {*self._outline.listed_levels(content), *levels} & set(content.levels):
                content.files(level)
            return content

        try:
            content = await asyncio.to_thread(read)
        except (OSError, RingfenceError) as error:
            self._say(f"Error: {error}")
            return None
        if not self._is_taking_back:
            self._report_dropped(self.marks.carry_to(content))
        return content

    def _report_dropped(self, paths: list[str]) -> None:
        """Tells the user which files have lost their marks, since the agent has changed them again."""
        if paths:
            names = ", ".join(sorted({os.path.basename(path) for path in paths})[:5])
            self._say(f"The agent has changed {names} again, so that is no longer marked.")

    # Drawing

    def _line_of(self, row: TreeRow, width: int) -> Text:
        """Returns the tree's line for the row, with its mark. A task that is drawn counts as seen."""
        sign = UNMARKED
        if row.task:
            sign = self.marks.sign(row.task, row.level, row.paths)
        elif isinstance(row.item, ProjectView) and self.marks.has_any_in(row.item.project):
            sign = PARTLY_MARKED
        if isinstance(row.item, TaskView):
            self.period.see(row.item)
        return line_of(row, sign, width)

    def _say(self, notice: str) -> None:
        """Shows the notice in the status line, until the user next moves or marks. An empty one clears it."""
        self._notice = notice
        self._show_status()

    def _show_status(self) -> None:
        """Shows in the status line the notice, or else what is marked, or else the count of tasks."""
        projects = self._outline.projects
        tasks = counted(sum(len(view.tasks) for view in projects), "task")
        text = Text(f"{tasks} in {counted(len(projects), 'project')} {self.period.name}.", "dim")
        if not self.overview.is_loaded:
            text = Text(
                f"{tasks} so far. Reading {self.overview.waiting:,} more, which may be more urgent.", "dim"
            )
        if self.marks.tasks:
            text = Text(f"Marked: {self.marks.summary()}. Press t to see the plan.", "bold")
        text = plain(self._notice, "bold") if self._notice else text
        if text != self._status.content:
            self._status.update(text)

    def _on_cursor_moved(self) -> None:
        self._has_steered = True
        self._search_cancelled.set()
        self._say("")
        self._show_row()

    def _show_row(self) -> None:
        """Starts to fill the pane for the row under the cursor, and cancels that for any earlier row."""
        # A coroutine would warn if the next move cancelled it before it began.
        self.run_worker(self._fill_pane, group="pane", exclusive=True)  # type: ignore[arg-type]

    async def _fill_pane(self) -> None:
        """Shows the diff of the row under the cursor in the pane, or a text if the row has none."""
        row = self.rows.row
        keep_place = row is not None and row.key == self._shown_key
        if row and row.task:
            self._outline.keep(row.task)
            content = await self._read_task(row.task)
            if self.rows.row is None or self.rows.row.key != row.key:
                return
            if content and row.level in content.levels:
                self._show_diff(row, content, keep_place)
                return
        self._shown_key, self._shown_diff = row.key if row else None, None
        self.pane.border_title = ""
        self.pane.show_text(self._text_on(row), keep_place)

    def _text_on(self, row: TreeRow | None) -> list[Text]:
        """Returns what the pane says of a row that has no diff, or with None of an empty review."""
        if row is None:
            if not self.overview.is_loaded:
                return []
            lines = [Text(f"Nothing has happened {self.period.name}.", "bold"), Text()]
            return [*lines, Text("Press e for earlier work."), Text("What an agent does now will show here.")]
        if row.task:
            return [Text("It cannot be read any more.")]
        view = next((view for view in self._outline.projects if view.project.folder == row.key[0]), None)
        return headings.project_lines(view) if view else headings.attention_lines(self._outline.projects)

    def _show_diff(self, row: TreeRow, content: TaskContent, keep_place: bool) -> None:
        """Shows the row's task, step or file in the pane, with its heading and its marks."""
        changes = content.changes(row.level)
        paths = tuple(path for path in row.paths if path in changes)
        if paths:
            changes = {path: changes[path] for path in paths}
        folder = content.task.project.folder
        point = Point(content.task.id, row.level)
        self._shown_key, self._shown_diff = row.key, (content, row.level)
        what = "Step" if row.level else content.task.kind.capitalize()
        self.pane.border_title = plain(f"{what} {point} in {os.path.basename(folder)}")
        heading = headings.heading_of(content, row.level, paths)
        self.pane.set_taken_back(self._taken_back.in_diff(content, row.level))
        self.pane.show_changes(changes, folder, self.marks.in_diff(content, row.level), heading, keep_place)

    # Moving

    def on_descendant_focus(self) -> None:
        if self._input.has_focus:
            self._key_bar.set_keys(_SEARCH_KEYS)
        elif len(self.screen_stack) == 1:
            self.screen.remove_class("searching")
            self._key_bar.set_keys(_DIFF_KEYS if self.pane.has_focus else _TREE_KEYS)

    async def _to_diff(self) -> None:
        """Gives the keys to the diff pane, and waits a moment for its lines to be read."""
        self._has_steered = True
        self.screen.set_class(self.size.width < _NARROW, "narrow")
        self.screen.add_class("in-diff")
        self.screen.set_focus(self.pane)
        # A key that was typed ahead must find the diff of the row that the cursor is on.
        await self._fill_pane()
        until = time.monotonic() + _TYPE_AHEAD_SECONDS
        while self.pane.is_reading and time.monotonic() < until:
            await asyncio.sleep(0.01)

    def action_to_tree(self) -> None:
        self.screen.remove_class("in-diff")
        self.screen.set_focus(self.rows)

    async def action_switch_side(self) -> None:
        if self.pane.has_focus:
            self.action_to_tree()
        else:
            await self._to_diff()

    def action_zoom(self) -> None:
        self.screen.set_class(self.pane.has_focus, "in-diff")
        self.screen.toggle_class("zoomed")

    def action_escape(self) -> None:
        """Leaves the search field or the diff. In the tree, it ends the search."""
        if self._input.has_focus:
            self.screen.set_focus(self.pane if self._is_search_in_diff else self.rows)
        elif self.pane.has_focus:
            self.action_to_tree()
        else:
            self._search_cancelled.set()
            self._search_text = ""
            self.pane.search("")
            self._say("")

    async def action_enter(self) -> None:
        """Goes into the diff of the row's task. A row with no task is folded or unfolded."""
        row = self.rows.row
        if row and row.task:
            await self._to_diff()
        elif row and row.is_open:
            self.action_fold()
        else:
            await self.action_unfold()

    async def action_unfold(self) -> None:
        """Goes one level deeper: from a concern to its step, and from a file to its diff."""
        row = self.rows.row
        if row is None:
            return
        if row.is_open:
            self.rows.action_move(1)
        elif isinstance(row.item, More):
            self._outline.add_rows(row.key[:-1])
            self._redraw(self.rows.rows[self.rows.cursor - 1].key)
        elif row.task is None:
            self._outline.unfold(row.key)
            self._redraw(row.key)
        elif isinstance(row.item, Concern):
            await self._reveal(row.task, row.level, row.item.path)
        elif row.is_open is None:
            await self._to_diff()
        elif content := await self._read_task(row.task, *([row.level] if row.level else [])):
            self._outline.unfold_task(content, row.level)
            self._redraw(row.key)

    def action_fold(self) -> None:
        """Folds the row, or goes to its parent if it is not unfolded."""
        row = self.rows.row
        if row and row.is_open:
            self._outline.fold(row)
            self._redraw(row.key)
        elif row and len(row.key) > 1:
            self._redraw(row.key[:-1])

    async def _reveal(self, task: TaskView, level: Level, path: str | None) -> None:
        """Unfolds the tree down to that task, step or file, and puts the cursor on it."""
        if content := await self._read_task(task, *([level] if path else [])):
            self._outline.keep(task)
            self._outline.unfold((task.project.folder,))
            if level or path:
                self._outline.unfold_task(content, level if path else None)
            self._redraw(key_at(task, level, path))

    def _redraw(self, key: Key) -> None:
        """Makes the tree's rows anew, with the cursor on the row that has that key."""
        self._has_steered = True
        self.rows.set_rows(self._outline.rows(), key)
        self._show_row()

    def action_earlier(self) -> None:
        """Switches to the next longer period, and from the longest back to the first."""
        self.period = self.periods[(self.periods.index(self.period) + 1) % len(self.periods)]
        self._notice = ""
        self._outline = Outline()
        self.rows.set_rows([])
        self._follow_period()

    def action_help(self) -> None:
        self.push_screen(Dialog("Help", help_lines(), {"question_mark": "close"}))

    # Searching

    def action_search(self) -> None:
        self._is_search_in_diff = self.pane.has_focus
        self.screen.add_class("searching")
        self._input.value = ""
        self.screen.set_focus(self._input)

    def on_input_submitted(self, message: Input.Submitted) -> None:
        self._search_text = message.value
        self._say("")
        self.screen.set_focus(self.pane if self._is_search_in_diff else self.rows)
        if self._is_search_in_diff or not message.value:
            self.pane.search(message.value)
        else:
            self.action_find(is_forward=True)

    def on_diff_pane_not_found(self, message: DiffPane.NotFound) -> None:
        if self.pane.has_focus:
            self._say(f"Not in this diff: {message.text}")

    def action_find(self, is_forward: bool) -> None:
        """Starts to look for the next or the previous match in the whole review."""
        if self._search_text:
            self._search_cancelled.set()
            self._search_cancelled = Event()
            self.run_worker(self._find(self._search_cancelled, is_forward), group="search")

    async def _find(self, cancelled: Event, is_forward: bool) -> None:
        """Searches the review from the cursor's row in a thread, and goes to the match unless it is
        `cancelled` by then.
        """
        text, row = self._search_text, self.rows.row
        self._say(f"Searching for {text}. Press esc to stop.")
        search = ReviewSearch(self.overview, pattern_for(text), cancelled)
        hit = await asyncio.to_thread(search.next_hit, row.key if row else (), is_forward=is_forward)
        if cancelled.is_set():
            return
        if hit is None:
            self._say(f"Not found: {text}")
            return
        await self._reveal(hit.content.task, hit.level, hit.file.paths[0] if hit.file else None)
        await self._fill_pane()
        self.pane.search(text)
        self._say(f"Found {text}. Press n for the next match.")

    def on_unmount(self) -> None:
        self._search_cancelled.set()

    # Marking

    async def action_mark(self) -> None:
        """Marks or unmarks the task, step or file under the cursor, or says why it cannot be marked."""
        row = self.rows.row
        self._has_steered = True
        if row is None or row.task is None:
            self._say("Only a task, a step, a file or a hunk can be marked.")
        elif isinstance(row.item, Concern) and not (row.level or row.paths):
            self._say("This is about no single step or file. Press l to go to its task.")
        elif content := await self._read_task(row.task):
            is_done = self.marks.toggle(content, row.level, row.paths)
            self._show_marks("" if is_done else "It changed nothing that can be taken back.")

    def on_diff_pane_marked(self, message: DiffPane.Marked) -> None:
        """Stores a mark that the user has made in the pane, unless that diff has changed meanwhile."""
        self._has_steered = True
        notice = ""
        if self._shown_diff and not self._is_taking_back:
            content, level = self._shown_diff
            if not self.marks.set_in_diff(content, level, message.changes, message.marks):
                notice = "That diff has just changed. Look at it again."
        self._show_marks(notice)

    def action_clear_marks(self) -> None:
        self.marks.tasks.clear()
        self._show_marks("")

    def _show_marks(self, notice: str) -> None:
        """Draws the marks anew on both sides, and shows the notice."""
        if self._shown_diff:
            self.pane.set_marks(self.marks.in_diff(*self._shown_diff))
        self.rows.refresh()
        self._say(notice)

    # Taking back, and leaving

    def action_take_back(self) -> None:
        if self.marks.tasks:
            self._start_taking_back(self.marks.picks(), Choices(), is_marked=True)
        else:
            self._say("Nothing is marked. Press space on a task, a step, a file or a hunk.")

    def action_undo_taking_back(self) -> None:
        """Starts to undo the entries that the last taking back has made."""
        entries = {result.project: result.entry for result in self._last_results if result.entry}
        if not entries:
            self._say("Nothing has been taken back in this review.")
            return
        picks = {project: [Pick(Point(entry.id))] for project, entry in entries.items()}
        has_git = any(entry.repositories for entry in entries.values())
        self._start_taking_back(picks, Choices(git=has_git), is_marked=False)

    def _start_taking_back(self, picks: dict[Project, list[Pick]], choices: Choices, is_marked: bool) -> None:
        self._is_taking_back = True
        self._say("Making the plan...")
        self.run_worker(self._take_back(picks, choices, is_marked), group="taking back")

    async def _take_back(self, picks: dict[Project, list[Pick]], choices: Choices, is_marked: bool) -> None:
        """Has the user confirm the plans for the picks, carries them out, and shows the result.

        `is_marked` says that the picks are the user's marks, and not the undo of an earlier taking back.
        """
        # This brings in all of undo's code, which the first screen need not wait for.
        from tracker.review.screen.taking_back import TakingBack

        overview = self.overview
        check = partial(self.marks.check, overview) if is_marked else lambda: None
        taking_back = TakingBack(self, picks, check, self._aim, choices)
        results = []
        try:
            await asyncio.to_thread(overview.refresh)
            for plan in await taking_back.agreed_plans():
                self._say("Taking it back...")
                results.append(await asyncio.to_thread(taking_back.carry_out, plan))
                self.report += results[-1].lines
            lines = [line for result in results for line in ("", *result.lines)][1:]
        except (OSError, RingfenceError) as error:
            lines = [f"Error: {error}", "Nothing was changed."]
        await self._note_results(results, is_marked)
        self._is_taking_back = False
        self._show_marks("" if results else "Nothing was changed.")
        await self._take_news()
        if lines:
            self.push_screen(Dialog("Result", list(map(printable, lines)), _RESULT_KEYS), self._after_result)

    def _after_result(self, key: str | None) -> None:
        """Ends the review if the result's window was closed with `q`."""
        if key == "q":
            self.action_leave(SEEN)

    async def _note_results(self, results: list[UndoResult], is_marked: bool) -> None:
        """Moves the marks of the projects that are done to what has been taken back, and keeps their new
        entries out of the news.
        """
        done = {result.project: result.entry for result in results if result.entry}
        if not done:
            return
        self._last_results = results
        if is_marked:
            # Where something has stayed, it is not known here which of the marked lines those are.
            self._taken_back.add(self.marks.take_out([each.project for each in results if each.is_whole]))
            self.marks.take_out(done)
        else:
            self._taken_back.reverse_last()
        with suppress(OSError, RingfenceError):
            for project, entry in done.items():
                await asyncio.to_thread(self.overview.note_own_entry, project, entry.id)
            await asyncio.to_thread(self.overview.refresh)

    def action_leave(self, reviewed: str) -> None:
        """Closes the screen, but asks first if marks are left. `reviewed` is NONE, SEEN or ALL."""

        def answered(key: str | None) -> None:
            if key == "t":
                self.action_take_back()
            elif key == "d":
                self.exit(reviewed)

        if not self.marks.tasks:
            self.exit(reviewed)
            return
        lines = [f"You have marked {self.marks.summary()}, and not taken that back yet."]
        answers = {"t": "see the plan", "d": "drop the marks and quit", ESCAPE: "stay"}
        self.push_screen(Dialog("Quit?", lines, answers), answered)

    async def action_quit(self) -> None:
        """Leaves as `Q` does, since Textual's own key for quitting must not skip the question on marks."""
        self.action_leave(NONE)
