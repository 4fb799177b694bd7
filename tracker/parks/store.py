"""Keeps the parks of one project, in its `.pi/park` folder."""

from __future__ import annotations

import os
import re
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime

from grammar.errors import RingfenceError
from guard.display import printable
from tracker.base.locks import locked
from tracker.base.storage import write_atomically
from tracker.parks.frontmatter import Damaged
from tracker.parks.handoff import Handoff
from tracker.parks.park import ACTIVE, OBSOLETE, Park, content_for, made_obsolete, park_in
from tracker.parks.worktree import project_of
from tracker.secrets.remembered import remembered_secrets

MAX_BYTES = 256 * 1024
_MAX_SLUG_BYTES = 60


class Foreign(Damaged):
    """The park was made in another project."""


class Shelf:
    """A shelf has the parks of one project. It is made from any `folder` in that project."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.project = project_of(os.fspath(folder))
        self.folder = os.path.join(self.project, ".pi", "park")

    def active(self) -> tuple[list[Park], list[str]]:
        """Returns the active parks, newest first, and a printable line for each damaged file."""
        parks, faults, _ = self.survey()
        return [park for park in parks if park.status == ACTIVE], faults

    def survey(self) -> tuple[list[Park], list[str], list[str]]:
        """Returns all of the project's parks, newest first, a line for each damaged file, and one for each
        foreign park.

        A foreign park is one that was made in another project.
        """
        parks: list[Park] = []
        faults: list[str] = []
        foreign: list[str] = []
        for name in self.names():
            try:
                parks.append(self.load(name))
            except Foreign as error:
                foreign.append(str(error))
            except Damaged as error:
                faults.append(str(error))
        parks.sort(key=lambda park: (park.created, park.name), reverse=True)
        return list(_with_unique_labels(parks)), faults, foreign

    def names(self) -> list[str]:
        """Returns the names of the Markdown files in the folder of parks, sorted, and without hidden ones."""
        self._refuse_links()
        try:
            # macOS puts a hidden twin beside each file on some disks.
            return sorted(name for name in os.listdir(self.folder) if name.endswith(".md") and name[0] != ".")
        except FileNotFoundError:
            return []
        except OSError as error:
            raise RingfenceError(printable(f"{self.folder} cannot be read: {error.strerror}.")) from error

    def load(self, name: str) -> Park:
        return self._read(name)[0]

    def save(self, handoff: Handoff) -> str:
        """Saves a handoff as a new park, with the project's secrets masked, and returns the path of
        its file.
        """
        now = datetime.now(UTC)
        # The file lies in the project, where it may be committed, and the title becomes its name.
        secrets = remembered_secrets(self.project)
        handoff = Handoff(secrets.without_values(handoff.title), secrets.without_values_in(handoff.contents))
        content = content_for(handoff, self.project, now)
        # It has to fit with the longer status too.
        size = len(content) + len(OBSOLETE) - len(ACTIVE)
        if size > MAX_BYTES:
            raise RingfenceError(
                f"Nothing was saved: a park holds at most {MAX_BYTES // 1024} KiB. Shorten it by"
                f" {size - MAX_BYTES} bytes or more, and name files instead of quoting them."
            )
        stem = os.path.join(self.folder, f"{now:%Y%m%dT%H%M%SZ}-{_slug(handoff.title)}")
        with self._writing():
            while os.path.lexists(path := f"{stem}-{os.urandom(4).hex()}.md"):
                pass
            write_atomically(path, content)
        return path

    def mark_obsolete(self, park: Park) -> None:
        """Changes the status in a park's file to obsolete.

        It reads the file again, so an edit since the list was made is kept.
        """
        with self._writing():
            current, content = self._read(park.name)
            if current.status != OBSOLETE:
                with _naming_in_errors(current.path):
                    changed = made_obsolete(content)
                    if park_in(current.path, changed, 0).status != OBSOLETE:
                        raise Damaged("spells its status in a way that has to be changed by hand")
                write_atomically(current.path, changed)

    def _read(self, name: str) -> tuple[Park, bytes]:
        """Returns the park in the file `name`, and that file's bytes.

        It raises Damaged for a link, a large file or an invalid park, and Foreign for a park of another
        project.
        """
        path = os.path.join(self.folder, name)
        with _naming_in_errors(path):
            status = os.lstat(path)
            if not stat.S_ISREG(status.st_mode):
                raise Damaged("is a symbolic link" if stat.S_ISLNK(status.st_mode) else "is not a file")
            with open(path, "rb") as file:
                content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise Damaged(f"is larger than {MAX_BYTES // 1024} KiB")
            park = park_in(path, content, status.st_mtime)
            if not self._is_project(park.project):
                raise Foreign(f"belongs to another project, {park.project[:200]}")
        return park, content

    def _is_project(self, path: str) -> bool:
        """Tells whether a park's recorded path is that of this very project."""
        try:
            # A relative path would match wherever the file was copied to.
            return os.path.isabs(path) and os.path.samefile(path, self.project)
        except (OSError, ValueError):
            return False

    def _refuse_links(self) -> None:
        """Raises an error if `.pi` or `.pi/park` is a symbolic link, which could lead out of the project."""
        for folder in (os.path.dirname(self.folder), self.folder):
            if os.path.islink(folder):
                raise RingfenceError(printable(f"{folder} is a symbolic link. Parks need a real folder."))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Locks the folder of parks for a write, if it can, and turns a fault of the disk into an error for
        the user.
        """
        with ExitStack() as stack:
            # A host's sandbox shuts the state folder. Writers then still do no harm to each other: new
            # names are random, and two that mark one park write the same bytes.
            with suppress(OSError):
                stack.enter_context(locked(self.folder))
            self._refuse_links()
            try:
                yield
            except OSError as error:
                message = f"Nothing was saved: {self.folder} cannot be written: {error.strerror}."
                raise RingfenceError(printable(message)) from error


@contextmanager
def _naming_in_errors(path: str) -> Iterator[None]:
    """Puts the file's path before the text of a Damaged error from the block, and turns an OSError
    into one.
    """
    try:
        yield
    except Damaged as error:
        raise type(error)(printable(f"{path} {error}.")) from error
    except OSError as error:
        raise Damaged(printable(f"{path} cannot be read: {error.strerror}.")) from error


def _slug(title: str) -> str:
    """Returns the words of a title, in lower case and with hyphens, as a short part of a file's name."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", title).lower())
    return "-".join(words).encode()[:_MAX_SLUG_BYTES].decode(errors="ignore").strip("-") or "park"


def _with_unique_labels(parks: list[Park]) -> Iterator[Park]:
    """Yields the parks, with `#2`, `#3` and so on after a label that an earlier one has.

    That makes them unique, since no label ends in a number by itself.
    """
    counts: dict[str, int] = {}
    for park in parks:
        count = counts[park.label] = counts.get(park.label, 0) + 1
        yield park if count == 1 else park._replace(label=f"{park.label} #{count}")
