"""Writes each project's view, `.pi/roadmap/roadmap.json`, which has the stories of the epics that name it.

The format has room for one roadmap, which is the one that changed last. Any others stand under our key.
"""

from __future__ import annotations

import os
from typing import Any

from tracker.roadmap import files, projects, store
from tracker.roadmap.files import Damaged
from tracker.roadmap.items import OURS, VERSION, Item, ours_in, today
from tracker.roadmap.store import Roadmap

_PARTS = (".pi", "roadmap", "roadmap.json")


def sync(roadmap: Roadmap, before: Item, root: str, warnings: list[str]) -> list[str]:
    """Writes a roadmap's stories into the view file of each project that it names, and returns those
    projects' names.

    It also clears the views of the projects that only the earlier document `before` named. A fault adds to
    `warnings`.
    """
    stories: dict[str, list[Item]] = {}
    for epic in before["epics"]:
        if folder := projects.folder_of(epic, root):
            stories[folder] = []
    for epic in () if roadmap.is_finished else roadmap.document["epics"]:
        folder = projects.folder_of(epic, root)
        if folder and os.path.isdir(folder):
            stories.setdefault(folder, []).extend(epic["stories"])
        elif epic.get("project"):
            warnings.append(f"{epic['id']} has no view, as its project is no folder here: {epic['project']}")
    synced = []
    for folder, project_stories in stories.items():
        try:
            _write(folder, roadmap.id, project_stories)
            if project_stories:
                synced.append(os.path.basename(folder))
        except Damaged as error:
            warnings.append(str(error))
        except OSError as error:
            warnings.append(f"The view in {folder} could not be written: {error.strerror or error}")
    return synced


def _write(folder: str, roadmap_id: str, stories: list[Item]) -> None:
    """Puts a roadmap's stories first in the view file of the project at `folder`, and keeps those of other
    roadmaps.

    It raises Damaged if a link is in the way, or if the file there is not a view that this release knows.
    """
    path = os.path.join(folder, *_PARTS)
    if not stories and not os.path.lexists(path):
        return
    # A cloned project could point any of these at a file of the user's.
    for depth in range(len(_PARTS)):
        if os.path.islink(link := os.path.join(folder, *_PARTS[: depth + 1])):
            raise Damaged(link, "it is a symbolic link")
    view = files.read(path) if os.path.exists(path) else {"source": roadmap_id, "syncedAt": "", "stories": []}
    others = ours_in(view).get("others", []) if _is_part(view) else None
    if not isinstance(others, list) or not all(map(_is_part, others)):
        raise Damaged(path, "it is not a project's view of a roadmap")
    if ours_in(view).get("version", VERSION) != VERSION:
        raise Damaged(path, "it is from a later release")
    own: Item = {"source": roadmap_id, "stories": stories}
    parts: list[Item] = [{key: view[key] for key in own}, *others]
    parts = [own, *(part for part in parts if part["source"] != roadmap_id)]
    worth_keeping = [part for part in parts if part["stories"] and store.existing_path(part["source"])]
    first, *others = worth_keeping or [own]
    view |= first | {"syncedAt": today()}
    if others or OURS in view:
        view[OURS] = ours_in(view) | {"version": VERSION, "others": others}
    files.write(path, files.encode(view))


def _is_part(value: Any) -> bool:
    """Tells whether a JSON value is one roadmap's part of a view: an object with a `source` and its
    `stories`.
    """
    return (
        isinstance(value, dict)
        and isinstance(value.get("source"), str)
        and isinstance(value.get("stories"), list)
    )
