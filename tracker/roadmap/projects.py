"""Which folder an epic's `project` means."""

from __future__ import annotations

import os
from pathlib import PurePath

from tracker.git.repositories import top_of
from tracker.roadmap.items import OURS, VERSION, Item, ours_in


def anchor(epic: Item, root: str) -> None:
    """Notes what a relative `project` means where it is written, so that it means the same from anywhere."""
    name = _name_in(epic)
    if name and not os.path.isabs(name):
        root = os.path.realpath(root)
        nearby = (os.path.join(start, name) for start in (root, os.path.dirname(root)))
        if folder := _named_above(name, root) or next(filter(os.path.isdir, nearby), None):
            epic[OURS] = {"version": VERSION, "project": epic["project"], "folder": os.path.realpath(folder)}


def remember(epic: Item, root: str) -> None:
    """For an epic of an older file, once it is worked on from the folder that it names."""
    name = _name_in(epic)
    if name and OURS not in epic and _named_above(name, os.path.realpath(root)):
        anchor(epic, root)


def folder_of(epic: Item, root: str) -> str | None:
    """It need not exist. None if it cannot be told from `root`."""
    name, ours = _name_in(epic), ours_in(epic)
    if not name:
        return None
    if os.path.isabs(name):
        return os.path.realpath(name)
    if ours.get("project") == epic["project"] and isinstance(ours.get("folder"), str):
        return str(ours["folder"])
    if not _own_parts(name):
        return None
    # Not the root's own folders: `docs` would then name every project that has one.
    in_home = os.path.realpath(os.path.join(os.path.expanduser("~"), name))
    return _named_above(name, os.path.realpath(root)) or (in_home if os.path.isdir(in_home) else None)


def concerns(epic: Item, root: str) -> bool:
    """Whether a session in `root` works in the epic's project, or in the repository around it."""
    folder = folder_of(epic, root)
    if folder is None:
        return False
    project, here = PurePath(folder), PurePath(os.path.realpath(root))
    outer = project if here.is_relative_to(project) else here
    if project == here:
        return True
    if PurePath(os.path.realpath(os.path.expanduser("~"))).is_relative_to(outer):
        return False
    return outer == project or (project.is_relative_to(here) and top_of(str(here)) == str(here))


def _name_in(epic: Item) -> str:
    name = epic.get("project")
    return os.path.expanduser(name.strip()) if isinstance(name, str) and "\0" not in name else ""


def _own_parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in PurePath(name).parts if part != "..")


def _named_above(name: str, root: str) -> str | None:
    """The root, or the nearest folder above it, whose path ends with the name."""
    parts = _own_parts(name)
    folders = (PurePath(root), *PurePath(root).parents) if parts else ()
    return next((str(folder) for folder in folders if folder.parts[-len(parts) :] == parts), None)
