"""Works out which folder an epic's `project` means."""

from __future__ import annotations

import os
from pathlib import PurePath

from tracker.git.repositories import top_of
from tracker.roadmap.items import OURS, VERSION, Item, ours_in


def anchor(epic: Item, root: str) -> None:
    """Stores in an epic which folder its relative `project` means from `root`, so that it means the same
    anywhere.
    """
    name = _name_in(epic)
    if name and not os.path.isabs(name):
        root = os.path.realpath(root)
        nearby = (os.path.join(start, name) for start in (root, os.path.dirname(root)))
        if folder := _named_above(name, root) or next(filter(os.path.isdir, nearby), None):
            epic[OURS] = {"version": VERSION, "project": epic["project"], "folder": os.path.realpath(folder)}


def remember(epic: Item, root: str) -> None:
    """Stores the folder of an older file's epic, once that is worked on from the folder that it names."""
    name = _name_in(epic)
    if name and OURS not in epic and _named_above(name, os.path.realpath(root)):
        anchor(epic, root)


def folder_of(epic: Item, root: str) -> str | None:
    """Returns the folder of an epic's project, which need not exist, or None if it cannot be told from
    `root`.
    """
    name, ours = _name_in(epic), ours_in(epic)
    if not name:
        return None
    if os.path.isabs(name):
        return os.path.realpath(name)
    if ours.get("project") == epic["project"] and isinstance(ours.get("folder"), str):
        return str(ours["folder"])
    if not _named_parts(name):
        return None
    # The folders within the root are not searched, since `docs` would then name every project that has one.
    in_home = os.path.realpath(os.path.join(os.path.expanduser("~"), name))
    return _named_above(name, os.path.realpath(root)) or (in_home if os.path.isdir(in_home) else None)


def concerns(epic: Item, root: str) -> bool:
    """Tells whether a session in `root` works in the epic's project, or in the repository around it."""
    folder = folder_of(epic, root)
    if folder is None:
        return False
    project, here = PurePath(folder), PurePath(os.path.realpath(root))
    if project == here:
        return True
    # A folder that holds the home folder would take in all of the user's work.
    home = PurePath(os.path.realpath(os.path.expanduser("~")))
    if here.is_relative_to(project):
        return not home.is_relative_to(project)
    return project.is_relative_to(here) and not home.is_relative_to(here) and top_of(str(here)) == str(here)


def _name_in(epic: Item) -> str:
    """Returns an epic's `project` with `~` expanded, or "" if that cannot be a path."""
    name = epic.get("project")
    return os.path.expanduser(name.strip()) if isinstance(name, str) and "\0" not in name else ""


def _named_parts(name: str) -> tuple[str, ...]:
    """Returns the parts of a path without any `..`."""
    return tuple(part for part in PurePath(name).parts if part != "..")


def _named_above(name: str, root: str) -> str | None:
    """Returns the root, or the nearest folder above it, whose path ends with the name, or None if
    none does.
    """
    parts = _named_parts(name)
    folders = (PurePath(root), *PurePath(root).parents) if parts else ()
    return next((str(folder) for folder in folders if folder.parts[-len(parts) :] == parts), None)
