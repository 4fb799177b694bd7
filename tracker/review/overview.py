"""This module gathers the projects and their tasks since the last review, in the order of attention."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterable

from grammar.errors import RingfenceError
from tracker.checkpoints import Project, all_secrets, list_open_tasks, log
from tracker.review.concerns import concerns_of
from tracker.review.open_tasks import OpenTasks
from tracker.review.project_news import ProjectNews
from tracker.review.views import ProjectView, TaskDetail, TaskView

# How often an open call is looked into. That reads a transcript, and scans a project under the hooks' lock.
_CALL_SECONDS = 10


class Overview:
    """An overview holds what is new in some projects' logs. Making one reads nothing.

    A screen calls `load` until `is_loaded`, and `refresh` about once a second. Any method may be called from
    any thread. They wait for the disk, for git and for one another, so a screen calls them from a worker. The
    attributes never wait, and `projects` is replaced whole, never changed.

    `projects` may be a function, which `refresh` asks again, so that a worktree made meanwhile is found.
    `since` is a time in seconds, which takes the place of the last review. `catch_up` asks the hosts what has
    become of open calls.
    """

    def __init__(
        self,
        projects: Iterable[Project] | Callable[[], Iterable[Project]],
        since: float | None = None,
        catch_up: Callable[[], None] = lambda: None,
    ) -> None:
        self.since = since
        # Those that have news, the most urgent first. One that has not changed stays the same object.
        self.projects: tuple[ProjectView, ...] = ()
        # Whether every entry has been looked at. Until then, a more urgent one may still arrive.
        self.is_loaded = False
        # How many entries are yet to be looked at.
        self.waiting = 0
        self._scope = projects if callable(projects) else list(projects).copy
        self._catch_up = catch_up
        self._news: dict[str, ProjectNews] = {}
        self._has_looked = False
        self._open_tasks = OpenTasks()
        self._calls_due = -math.inf
        self._lock = threading.Lock()

    def load(self, seconds: float = math.inf) -> bool:
        """Reads entries for about that long, each project's newest first. Tells whether `projects` changed.

        It takes none of the agents' locks, so it has an open task only as far as the log does.
        """
        with self._lock:
            until = time.monotonic() + seconds
            if not self._has_looked:
                self._look(self._projects_in_scope())
            self._read(until)
            return self._publish()

    def refresh(self, seconds: float = 0.25) -> bool:
        """Puts what running agents have done in the log, and then does as `load`, with what has arrived.

        While nothing happens, it only looks at the times of a few folders.
        """
        is_due = time.monotonic() >= self._calls_due
        if is_due:
            self._calls_due = time.monotonic() + _CALL_SECONDS
            self._catch_up()
        faults = {}
        projects = self._projects_in_scope()
        for project in self._open_tasks.changed_among(projects, with_running=is_due):
            try:
                list_open_tasks(project)
            except (OSError, RingfenceError) as error:
                faults[project.folder] = f"What a running agent has done may be missing: {error}"
                self._open_tasks.try_again(project)
        with self._lock:
            self._look(projects)
            for folder, fault in faults.items():
                self._news[folder].fault = fault
            self._read(time.monotonic() + seconds)
            return self._publish()

    def detail(self, task: TaskView) -> TaskDetail:
        """Reads the task's steps and files. It raises `RingfenceError` if the entry is gone or damaged."""
        entry = log.entry_of(task.project, task.id)
        secrets = all_secrets(task.project, entry.versions())
        return TaskDetail(
            task, entry.masked(secrets), concerns_of(task.project, entry, task.not_in_git, secrets)
        )

    def mark_reviewed(self, shown: Iterable[ProjectView] | None = None) -> None:
        """Keeps the tasks that were `shown`, by default those of `projects`, out of later reviews.

        They stay in this one. A task that is open, or that grows after it was read, shows again. So does
        whatever has not been loaded. It raises `OSError` or `RingfenceError` if the record cannot be written.
        """
        views = self.projects if shown is None else shown
        with self._lock:
            for view in views:
                self._news[view.project.folder].mark_reviewed(view)

    def note_own_entry(self, project: Project, number: int) -> None:
        """Takes the entry that this review has just made for no news, now or later. Call `refresh` next."""
        with self._lock:
            self._news[project.folder].note_own(number)

    def _projects_in_scope(self) -> list[Project]:
        """Returns the projects to review, each with all of its log, in whichever of its folders the user
        stands.
        """
        return [project._replace(root=project.scope) for project in self._scope()]

    def _look(self, projects: list[Project]) -> None:
        """Starts to follow the new projects, and has each project check whether its log has changed."""
        for project in projects:
            if project.folder not in self._news:
                self._news[project.folder] = ProjectNews(project, self.since)
        for news in self._news.values():
            news.look()
        self._has_looked = True

    def _read(self, until: float) -> None:
        """Lets the projects take turns at reading their waiting entries, until none is left or
        `time.monotonic()` says `until`.
        """
        while unread := [news for news in self._news.values() if news.waiting]:
            for news in unread:
                news.read(until)
                # It goes to the back, so that the next call begins with a project that has had no turn.
                self._news[news.project.folder] = self._news.pop(news.project.folder)
                if time.monotonic() >= until:
                    return

    def _publish(self) -> bool:
        """Updates the public attributes with what has been read, and tells whether `projects` has changed."""
        views = [news.view() for news in self._news.values()]
        views = [view for view in views if view.tasks or view.damaged or view.fault]
        projects = tuple(sorted(views, key=lambda view: (view.order, view.project.folder)))
        has_changed = projects != self.projects
        self.projects = projects
        self.waiting = sum(news.waiting for news in self._news.values())
        self.is_loaded = not self.waiting
        return has_changed
