"""Keeps the roadmaps in `~/.pi/roadmap`, and in its archive."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.base.locks import locked
from tracker.base.removals import rename
from tracker.base.storage import state_folder
from tracker.roadmap import files, validation
from tracker.roadmap.files import Damaged
from tracker.roadmap.items import ACTIVE, ARCHIVED, COMPLETED, Item

_SUFFIX = ".roadmap.json"
_ARCHIVE = "archive"
_SLUG = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_MAX_SLUG = 100
_MAX_NAMED = 20


class Roadmap(NamedTuple):
    """A roadmap is a plan's JSON `document`, with its file.

    `id` is from the file's name, whatever the file says.
    """

    id: str
    path: str
    document: Item

    @property
    def title(self) -> str:
        return str(self.document["meta"]["title"])

    @property
    def status(self) -> str:
        return str(self.document["meta"]["status"])

    @property
    def is_finished(self) -> bool:
        return self.status in (COMPLETED, ARCHIVED)


def folder(*names: str) -> str:
    """Returns the folder with the user's roadmaps, or with `names`, a path in it."""
    return os.path.join(os.path.expanduser("~"), ".pi", "roadmap", *names)


def path_for(roadmap_id: str, *, archived: bool = False) -> str:
    """Returns the path that a roadmap's file has, or would have, in the archive or outside it."""
    name = roadmap_id + _SUFFIX
    return folder(_ARCHIVE, name) if archived else folder(name)


def existing_path(roadmap_id: str) -> str | None:
    """Returns the path of the roadmap's file, in the archive or not, or None if there is no such file.

    A file that is already there opens under its name, even if that is no slug.
    """
    for archived in (False, True):
        if roadmap_id in _ids(archived=archived):
            return path_for(roadmap_id, archived=archived)
    return None


def require_slug(roadmap_id: str) -> None:
    """Raises an error unless the id is a slug: lower-case letters and digits, with single hyphens between
    them.
    """
    if len(roadmap_id) > _MAX_SLUG or not _SLUG.fullmatch(roadmap_id):
        raise RingfenceError(
            f"The roadmap id {roadmap_id[:_MAX_SLUG]!r} is not a slug. Use up to {_MAX_SLUG} lower-case"
            " letters, digits and single hyphens, as in my-project."
        )


def load(roadmap_id: str) -> Roadmap:
    """Reads the roadmap with that id. If there is none, it raises an error that names those there are."""
    if path := existing_path(roadmap_id):
        return _read(roadmap_id, path)
    require_slug(roadmap_id)
    known = [*_ids(archived=False), *_ids(archived=True)]
    more = ", ..." if len(known) > _MAX_NAMED else ""
    valid = f"There are: {', '.join(known[:_MAX_NAMED])}{more}." if known else "There are none yet."
    raise RingfenceError(f'There is no roadmap "{roadmap_id}". {valid}')


def every(warnings: list[str], *, archive: bool = True) -> Iterator[Roadmap]:
    """Yields each roadmap, and with `archive` the archived ones too. Each damaged file adds to `warnings`."""
    for archived in (False, True) if archive else (False,):
        for roadmap_id in _ids(archived=archived):
            path = path_for(roadmap_id, archived=archived)
            try:
                yield _read(roadmap_id, path)
            except Damaged as error:
                # It may have just moved to the archive.
                if os.path.lexists(path):
                    warnings.append(str(error))


def active(warnings: list[str]) -> Iterator[Roadmap]:
    """Yields each roadmap whose status is active. Each damaged file adds to `warnings`."""
    return (roadmap for roadmap in every(warnings, archive=False) if roadmap.status == ACTIVE)


@contextmanager
def changing() -> Iterator[None]:
    """Holds the lock for changing roadmaps, and turns a fault of the disk into an error for the user.

    There is one lock for all roadmaps, since they share `doing.json` and the projects' views.
    """

    try:
        with locked(folder(), 60):
            yield
    except OSError as error:
        raise RingfenceError(
            f"The roadmap could not be stored: {error}. That takes write access to {folder()} and"
            f" {state_folder('locks')}. In a sandbox, allow both, or use the roadmap tools."
        ) from error


def save(roadmap: Roadmap) -> Roadmap:
    """Writes a roadmap, and moves it into the archive or out of it as its status demands.

    Returns it with its path.

    A move is a rename, in the order that leaves one file, with a status that is true, at every moment.
    """
    content = files.encode(roadmap.document)
    target = path_for(roadmap.id, archived=roadmap.is_finished)
    if target == roadmap.path or not os.path.lexists(roadmap.path):
        files.write(target, content)
    elif os.path.lexists(target):
        raise RingfenceError(f"The roadmap cannot move to {target}: another file is there. Rename that one.")
    elif roadmap.is_finished:
        os.makedirs(folder(_ARCHIVE), exist_ok=True)
        files.write(roadmap.path, content)
        rename(roadmap.path, target)
    else:
        rename(roadmap.path, target)
        files.write(target, content)
    return roadmap._replace(path=target)


def _ids(*, archived: bool) -> list[str]:
    """Returns the sorted ids of the roadmap files in the archive, or of those outside it."""
    path = folder(_ARCHIVE) if archived else folder()
    try:
        names = os.listdir(path)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise Damaged(path, error.strerror or str(error)) from error
    return sorted(name.removesuffix(_SUFFIX) for name in names if name.endswith(_SUFFIX) and name[0] != ".")


def _read(roadmap_id: str, path: str) -> Roadmap:
    """Reads and checks a roadmap's file, or raises Damaged.

    One in the archive is finished, whatever it says.
    """
    try:
        roadmap = Roadmap(roadmap_id, path, validation.complete(files.read(path), roadmap_id))
    except validation.Misshapen as error:
        raise Damaged(path, str(error)) from error
    if not roadmap.is_finished and path == path_for(roadmap_id, archived=True):
        roadmap.document["meta"]["status"] = ARCHIVED
    return roadmap
