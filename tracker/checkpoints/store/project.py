"""Finds a project's own folder in the store, and reads and writes its records there.

A project is a work tree, or outside any, the folder that the agent was started in.
"""

from __future__ import annotations

import os
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from guard.spellings import real_path
from tracker.base.paths import ancestors, is_home_or_above, is_within
from tracker.base.storage import make_state_folder, read_record, state_folder, write_record
from tracker.checkpoints.store.witnesses import witnesses_of
from tracker.git.repositories import git_folder_of, is_linked, top_of


class Project(NamedTuple):
    """A project has its top `folder`. `root` is the subtree that a session, or a command, is about."""

    folder: str
    root: str

    @classmethod
    def for_root(cls, root: str) -> Project:
        """Returns the project of a session that was started in `root`: its work tree, or else that folder."""
        root = real_path(root)
        return cls(top_of(root) or root, root)

    @classmethod
    def candidates(cls, folder: str) -> list[Project]:
        """Returns the projects that `folder` may belong to: its own, and then each folder from it upwards."""
        here = cls.for_root(folder)
        above = (cls(top, here.root) for top in (here.root, *ancestors(here.root)))
        # That an agent was once started in the home folder says nothing of the projects below it.
        return [
            here,
            *(project for project in above if project != here and not is_home_or_above(project.folder)),
        ]

    @classmethod
    def around(cls, folder: str) -> Project:
        """Returns the project that a person means who runs a command in `folder`: the nearest one with a log.

        Its root is the nearest folder at or above `folder` in which a session was started, or else the only
        one below it, or else `folder` itself.
        """
        here, *near = cls.candidates(folder)
        found = next((project for project in (here, *near) if project.roots()), here)
        roots = found.roots()
        holding = [root for root in roots if is_within(here.root, root)]
        below = [root for root in roots if is_within(root, here.root)]
        if holding:
            return found._replace(root=max(holding, key=len))
        return found._replace(root=below[0] if len(below) == 1 else here.root)

    @property
    def scope(self) -> str:
        """Returns the folder that is scanned: the whole work tree, or only the root if that tree holds the
        home folder.
        """
        return self.root if is_home_or_above(self.folder) else self.folder

    def path(self, *names: str) -> str:
        """Returns the path that those names lead to from the project's own folder in the store."""
        return state_folder("checkpoints", "projects", self._key, *names)

    def read(self, name: str) -> dict[str, Any]:
        """Returns the project's JSON record of that name, or an empty one if it is missing or damaged."""
        return read_record(self.path(name)) or {}

    def write(self, name: str, record: dict[str, Any], *, durable: bool = False) -> None:
        self.make_folder()
        write_record(self.path(name), record, durable=durable)

    def make_folder(self) -> None:
        make_state_folder("checkpoints", "projects", self._key, "log")

    def roots(self) -> list[str]:
        """Returns the folders in which the sessions in the project's log were started.

        With no log, there are none.
        """
        return list(self.read("project.json").get("roots", ()))

    def note_witnesses(self) -> None:
        """Records the stamps of a few of the project's files, by which its log is found again after a move.

        The caller holds the project's lock.
        """
        record, witnesses = self.read("project.json"), witnesses_of(self.folder)
        if record and witnesses and witnesses != record.get("witnesses"):
            self.write("project.json", record | {"witnesses": witnesses})

    def note_if_linked(self) -> None:
        """Notes the repository of a linked worktree, since git forgets that when the worktree is removed."""
        if is_linked(self.folder):
            self.note_git_folder(git_folder_of(self.folder))

    def note_git_folder(self, git_folder: str) -> None:
        """Records the git folder that this linked worktree shares.

        An empty one says that it was no linked worktree.
        """
        if self.noted_git_folder() != git_folder:
            # A full disk must not cost a task its checkpoint, nor a reader the log.
            with suppress(OSError):
                self.write("worktree.json", {"git_folder": git_folder})

    def noted_git_folder(self) -> str | None:
        """Returns the git folder that was noted for this worktree: empty if it was not linked, None if
        nothing was noted.
        """
        record = read_record(self.path("worktree.json"), git_folder=str)
        return record["git_folder"] if record else None

    @property
    def _key(self) -> str:
        """Returns the name of the project's folder in the store, which is a hash of its path."""
        return sha256(os.fsencode(self.folder)).hexdigest()[:24]
