"""What the user has marked to take back.

A mark is on one file of one step, and belongs to the change that was shown when it was made. A step is
marked when all of its files are, and a task when all of its steps are. So whatever a running agent adds
later is not marked.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from grammar.errors import RingfenceError
from guard.display import counted
from tracker.checkpoints import FileChange, Pick, Point, Project, list_open_tasks
from tracker.review.overview import Overview
from tracker.review.screen.contents import Level, TaskContent, TaskKey, key_of
from tracker.review.screen.diff_pane import MARKED, PARTLY_MARKED, Mark
from tracker.review.views import TaskView

UNMARKED = " "

_NOTHING: Mark = frozenset()
# It stands beside a step's paths, for what the step did to databases and to git.
_REST = ""


class Marks:
    """These are the marks of a whole review. A `sign` is MARKED, PARTLY_MARKED or UNMARKED."""

    def __init__(self) -> None:
        # Only the tasks that have a mark.
        self.tasks: dict[TaskKey, TaskMarks] = {}
        # The new path of each moved file that has been marked, by its task and its old path.
        self._new_paths: dict[tuple[TaskKey, str], str] = {}

    def sign(self, task: TaskView, level: Level, paths: tuple[str, ...]) -> str:
        """Returns the sign of the task, of its step at `level`, or with `paths` of a file in either."""
        marks = self.tasks.get(key_of(task))
        return marks.sign(level, paths) if marks else UNMARKED

    def has_any_in(self, project: Project) -> bool:
        return any(folder == project.folder for folder, _ in self.tasks)

    def in_diff(self, content: TaskContent, level: Level) -> dict[str, Mark]:
        """Returns each file's mark in the diff of that task or step."""
        marks = self.tasks.get(key_of(content.task))
        return marks.carried_to(content)[0].in_diff(level) if marks else {}

    def toggle(self, content: TaskContent, level: Level, paths: tuple[str, ...]) -> bool:
        """Marks or unmarks a task, a step or a file. It tells whether there was anything to mark."""
        marks = self._marks_in(content)
        if not marks.can_mark(level, paths):
            return False
        marks.toggle(level, paths)
        self._note_move(content, paths)
        self._store(marks)
        return True

    def set_in_diff(
        self, content: TaskContent, level: Level, shown: Mapping[str, FileChange], marked: Mapping[str, Mark]
    ) -> bool:
        """Stores which hunks of some files the user has marked in the diff to take back, and tells whether it
        did.

        It stores nothing if one of those files' diffs has changed since it was `shown`, since the marks would
        then name other lines.
        """
        changes = content.changes(level)
        if not all(path in shown and _is_same(shown[path], changes.get(path)) for path in marked):
            return False
        marks = self._marks_in(content)
        marks.set_in_diff(level, marked)
        self._note_move(content, tuple(marked))
        self._store(marks)
        return True

    def carry_to(self, content: TaskContent) -> list[str]:
        """Moves a task's marks to a newer state of it. Returns the paths that have lost theirs."""
        marks = self.tasks.get(key_of(content.task))
        if marks is None:
            return []
        carried, dropped = marks.carried_to(content)
        self._store(carried)
        return dropped

    def take_out(self, projects: Collection[Project]) -> Marks:
        """Removes the marks in those projects, and returns them."""
        folders = {project.folder for project in projects}
        removed = Marks()
        for folder, number in list(self.tasks):
            if folder in folders:
                removed.tasks[folder, number] = self.tasks.pop((folder, number))
        return removed

    def picks(self) -> dict[Project, list[Pick]]:
        """Returns what is marked in each project, in the form that `plan_picks` takes."""
        picks: dict[Project, list[Pick]] = {}
        for marks in self.tasks.values():
            picks.setdefault(marks.content.task.project, []).extend(marks.picks())
        return picks

    def check(self, overview: Overview) -> None:
        """Raises `RingfenceError` if the picks would now take other changes than were marked. It reads."""
        for project in {marks.content.task.project for marks in self.tasks.values()}:
            list_open_tasks(project)
        for marks in self.tasks.values():
            task = marks.content.task
            now, dropped = marks.carried_to(TaskContent(overview.detail(task)))
            if dropped or now.picks() != marks.picks():
                raise RingfenceError(f"Task {task.id} has gone on meanwhile. Look at your marks again.")

    def summary(self) -> str:
        """Returns how much is marked, in words such as "1 task, 2 files". A moved file counts once."""
        marked = set()
        for task, marks in self.tasks.items():
            for pick in marks.picks():
                subject = self._new_paths.get((task, pick.path), pick.path) if pick.path else pick.point
                marked.add((_kind_of(pick), task, subject))
        kinds = Counter(kind for kind, _, _ in marked)
        words = [counted(kinds[kind], kind) for kind in ("task", "step", "file") if kinds[kind]]
        if kinds["part"]:
            words.append(f"part of {counted(kinds['part'], 'file')}")
        return ", ".join(words)

    def _note_move(self, content: TaskContent, paths: tuple[str, ...]) -> None:
        """Remembers that the paths of one file's row are its new and its old one, if there are two."""
        for old_path in paths[1:]:
            self._new_paths[key_of(content.task), old_path] = paths[0]

    def _marks_in(self, content: TaskContent) -> TaskMarks:
        """Returns the task's marks, moved to that state of it. They are empty if it has none."""
        self.carry_to(content)
        return self.tasks.get(key_of(content.task)) or TaskMarks(content)

    def _store(self, marks: TaskMarks) -> None:
        """Keeps the task's marks, or forgets the task if none is left."""
        if marks.picks():
            self.tasks[key_of(marks.content.task)] = marks
        else:
            self.tasks.pop(key_of(marks.content.task), None)


class TakenBack:
    """This remembers the marks that have been carried out in this review, so that the diffs can show them."""

    def __init__(self) -> None:
        self._earlier: list[Marks] = []
        self._last = Marks()
        self._is_last_undone = False

    def add(self, marks: Marks) -> None:
        """Notes that those marks have just been taken back."""
        if not self._is_last_undone:
            self._earlier.append(self._last)
        self._last, self._is_last_undone = marks, False

    def reverse_last(self) -> None:
        """Notes that the last taking back has been undone or, if it was undone, done again."""
        self._is_last_undone = not self._is_last_undone

    def in_diff(self, content: TaskContent, level: Level) -> dict[str, Mark]:
        """Returns what has been taken back of each file in the diff of that task or step."""
        rounds = self._earlier if self._is_last_undone else [*self._earlier, self._last]
        taken: dict[str, Mark] = {}
        for marks in rounds:
            for path, blocks in marks.in_diff(content, level).items():
                known = taken.get(path, _NOTHING)
                taken[path] = None if blocks is None or known is None else known | blocks
        return taken


class TaskMarks:
    """These are the marks in one state of one task."""

    def __init__(self, content: TaskContent) -> None:
        self.content = content
        self._parts = {level: _parts_of(content, level) for level in content.levels}
        self._marks: dict[Level, dict[str, Mark]] = {level: {} for level in content.levels}
        self._signs: dict[Level, str] = {}

    def can_mark(self, level: Level, paths: tuple[str, ...]) -> bool:
        """Tells whether that task, step or file has anything that could be taken back."""
        if level not in self._parts or not all(path in self.content.changes(level) for path in paths):
            return False
        return bool(self._slots(level, paths))

    def sign(self, level: Level = None, paths: tuple[str, ...] = ()) -> str:
        """Returns the sign of the task, of one step, or of a file in either."""
        if level not in self._marks:
            return UNMARKED
        if paths:
            return self._sign_of(self._slots(level, paths))
        if level not in self._signs:
            self._signs[level] = self._sign_of(self._slots(level, ()))
        return self._signs[level]

    def toggle(self, level: Level, paths: tuple[str, ...] = ()) -> None:
        """Marks all of it, or unmarks it if all of it is marked."""
        mark = _NOTHING if self.sign(level, paths) == MARKED else None
        self._put(self._slots(level, paths), mark)

    def set_in_diff(self, level: Level, marks: Mapping[str, Mark]) -> None:
        """Takes the new state of one file in the diff of that level. A moved file has two paths."""
        paths, mark = tuple(marks), next(iter(marks.values()))
        slots = self._slots(level, paths)
        if mark and level is None:
            if self.sign(level, paths) == MARKED:
                self._put(slots, _NOTHING)
            step = self._only_step_of(paths)
            slots = [(step, path) for path in paths]
        self._put(slots, mark)

    def in_diff(self, level: Level) -> dict[str, Mark]:
        """Returns the marks as the diff of that level shows them."""
        found = dict(self._marks.get(level, {}))
        if level is None:
            for path in {path for marks in self._marks.values() for path in marks}:
                if path not in self.content.changes(None):
                    continue
                if self.sign(None, (path,)) == MARKED:
                    found[path] = None
                elif step := self._only_step_of((path,)):
                    found.setdefault(path, self._marks[step].get(path, _NOTHING))
        found.pop(_REST, None)
        return found

    def picks(self) -> list[Pick]:
        """Returns the fewest picks that say the same, so that a whole task has the plan of `undo N`."""
        number = self.content.entry.id
        if self.sign() == MARKED:
            return [Pick(Point(number))]
        picks = []
        for level, marks in self._marks.items():
            point, changes = Point(number, level), self.content.changes(level)
            if level is not None and self.sign(level) == MARKED:
                picks.append(Pick(point))
                continue
            for path, blocks in marks.items():
                # The blocks of a moved file are picked under its new name alone.
                if path != _REST and not (blocks and changes[path].action == "deleted"):
                    picks.append(Pick(point, path, blocks))
        return picks

    def carried_to(self, content: TaskContent) -> tuple[TaskMarks, list[str]]:
        """Returns the marks that hold in a newer state of the task, and the paths whose diff has changed."""
        if content is self.content:
            return self, []
        carried, dropped = TaskMarks(content), []
        by_call = {step.call.call: step.point.step for step in content.steps if step.call.call}
        for level, marks in self._marks.items():
            call = self.content.steps[level - 1].call.call if level else ""
            new_level = by_call.get(call, level)
            changes = content.changes(new_level) if new_level in carried._marks else {}
            for path, mark in marks.items():
                if path == _REST:
                    if _REST in carried._parts.get(new_level, ()):
                        carried._marks[new_level][path] = mark
                elif _is_same(self.content.changes(level)[path], changes.get(path)):
                    carried._marks[new_level][path] = mark
                else:
                    dropped.append(path)
        return carried, dropped

    def _slots(self, level: Level, paths: tuple[str, ...]) -> list[tuple[Level, str]]:
        """Returns the level and path of each mark that makes up a task, a step, or with `paths` a file."""
        if level is not None:
            return [(level, path) for path in paths or self._parts[level]]
        if paths:
            slots = [(step, path) for path in paths for step in self.content.levels_of(path)]
            return slots + [(None, path) for path in paths if path in self._marks[None]]
        slots = [(each, path) for each, parts in self._parts.items() for path in parts]
        return slots + [(None, path) for path in self._marks[None]]

    def _sign_of(self, slots: list[tuple[Level, str]]) -> str:
        """Returns MARKED if all those slots are marked whole, UNMARKED if none has a mark, and else
        PARTLY_MARKED.
        """
        marks = {self._marks[level].get(path, _NOTHING) for level, path in slots}
        if marks <= {_NOTHING}:
            return UNMARKED
        return MARKED if marks == {None} else PARTLY_MARKED

    def _put(self, slots: Iterable[tuple[Level, str]], mark: Mark) -> None:
        """Gives each of the slots that mark: some blocks, None for the whole file, or an empty set for no
        mark.
        """
        self._signs.clear()
        for level, path in slots:
            # Blocks in the sum of several steps give way to a mark on all of those steps.
            is_in_sum = level is None and path != _REST and self.content.levels_of(path) != [None]
            if mark == _NOTHING or (mark is None and is_in_sum):
                self._marks[level].pop(path, None)
            else:
                self._marks[level][path] = mark

    def _only_step_of(self, paths: tuple[str, ...]) -> Level:
        """Returns the step whose diff of the file is the task's too, so that both have the same blocks."""
        step, *others = {level for path in paths for level in self.content.levels_of(path)}
        whole, own = self.content.changes(None), self.content.changes(step)
        return step if not others and all(_is_same(whole[path], own[path]) for path in paths) else None


def _parts_of(content: TaskContent, level: Level) -> list[str]:
    """Returns what can be marked at that level and at no lower one."""
    entry = content.entry_at(level)
    parts = [path for path in entry.changes if level or content.levels_of(path) == [None]]
    if (level or not content.steps) and (entry.databases or entry.repositories or entry.carried):
        parts.append(_REST)
    return parts


def _is_same(change: FileChange, other: FileChange | None) -> bool:
    """Tells whether the two changes lead from the same version to the same version."""
    return other is not None and (change.before, change.after) == (other.before, other.after)


def _kind_of(pick: Pick) -> str:
    """Returns what the pick takes: a "task", a "step", a "file", or a "part" of a file."""
    if pick.path:
        return "file" if pick.blocks is None else "part"
    return "step" if pick.point.step else "task"
