"""Keeps the notes, which are `TODO.md` and the README's file tree, up to date and out of git's way.

The project's `notes.json` says which of them differ from HEAD by our edits alone. Only those are committed,
and only from those are our edits taken out for a rebase. For each path it has the `original` state, the
`digests` of the file before and after our last edit, and under `aside` our version while that is taken out.
"""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable
from stat import S_IWUSR
from typing import Any

from grammar.errors import RingfenceError
from guard.settings import Settings
from guard.spellings import PathSet, Spellings
from tracker.base.files import ABSENT, FILE, FOLDER, FileState, look
from tracker.base.paths import is_covered, is_home_or_above, is_hosts, joined, relative
from tracker.checkpoints.capture.timeline import writing_ourselves
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.scans.places import AffectedPlace, list_place
from tracker.checkpoints.store import log
from tracker.checkpoints.store.blobs import with_copies
from tracker.checkpoints.store.copies import open_copy
from tracker.checkpoints.store.drafts import put, put_bytes
from tracker.checkpoints.store.likeness import is_copy_of_blob, is_still
from tracker.checkpoints.store.log import LogEntry
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.reading import digest_of
from tracker.checkpoints.store.saver import MIB, Saver
from tracker.git import commands as git
from tracker.git import repositories
from tracker.git.status import Dirty, Status, ignored_among, status_of

_RECORD = "notes.json"
_MAX_BYTES = 4 * MIB
_FEW_FILES = 500

# Outside git, the README's tree is drawn from a listing with these limits.
_LISTING_SECONDS = 2
_MAX_LISTED = 50_000

# An edit gets a file's content, or None if there is no file, and returns the new content.
Edit = Callable[[bytes | None], bytes]


class ProjectNotes:
    """These are the files in which Ringfence writes about a task, if the settings say so: `TODO.md` and the
    README.
    """

    def __init__(self, project: Project, settings: Settings) -> None:
        self.project = project
        self.notices: list[str] = []
        names = os.listdir(project.root)
        is_project = not is_home_or_above(project.root)
        self._todo = _file_for("TODO.md", project.root, names) if settings.todo and is_project else None
        self._readme = _file_for("README.md", project.root, names) if settings.readme and is_project else None
        self.paths = [path for path in (self._todo, self._readme) if path]
        self._commits = settings.auto_commit

    def update(self, entry: LogEntry, top: str | None, status: Status | None, touched: set[str]) -> set[str]:
        """Writes the task into `TODO.md` and redraws the README's tree, and returns those that may be
        committed.

        Those are the ones that hold no uncommitted work of the user's. `touched` are the task's own files. A
        file that this changes is added to `status`, and one that cannot be updated gets a notice.
        """
        ours = set()
        record = self.project.read(_RECORD)
        updates = []
        for path in self.paths:
            state = look(path)
            dirty = status.dirty_at(path) if status else None
            # Neither follow a link, nor bring back what the agent has just deleted.
            if state.kind not in (FILE, ABSENT.kind) or (state == ABSENT and path in touched):
                continue
            try:
                edit = self._edit_for(path, entry, top, status, touched)
                old = _content(path, state)
                new = edit(old)
            except (OSError, RingfenceError) as error:
                self.notices.append(f"{os.path.basename(path)} was not updated: {error}.")
                continue
            earlier = _pending(record, path, dirty) or _pending_unrecorded(path, dirty, edit, new)
            if earlier or dirty is None:
                ours.add(path)
            if new != old:
                updates.append((path, state, new))
                with Saver() as saver:
                    original = saver.save(path, state, at_stake=True)
                digests = [original.copy, hashlib.sha256(new).hexdigest()]
                record[path] = (earlier or {"original": original.to_record()}) | {"digests": digests}
                if path not in ours or path in touched:
                    del record[path]
        if updates:
            self.project.write(_RECORD, record)
        for path, state, new in updates:
            try:
                with writing_ourselves(self.project, path):
                    put_bytes(path, new, state)
            except OSError as error:
                self.notices.append(f"{os.path.basename(path)} was not updated: {error.strerror}.")
                continue
            if top and status and not status.dirty_at(path) and not _is_ignored(top, status, path, state):
                status.dirty[path] = Dirty(".M", is_untracked=state == ABSENT)
        return ours

    def _edit_for(
        self, path: str, entry: LogEntry, top: str | None, status: Status | None, touched: set[str]
    ) -> Edit:
        """Returns the function that updates this file's content: with the task's entry, or with the file
        tree.
        """
        # Every stop loads this module, and most projects keep no notes.
        from tracker.checkpoints.commits.readme import with_structure
        from tracker.checkpoints.commits.todo import with_entry

        if path == self._todo:
            return lambda content: with_entry(content, entry.prompt, done=entry.state == log.SETTLED)
        files = self._files(top, status, touched)
        return lambda content: with_structure(content, os.path.basename(entry.root), files)

    def _files(self, top: str | None, status: Status | None, touched: set[str]) -> list[str]:
        """Returns the sorted names of the files that the README's tree shows, relative to the root."""
        root = self.project.root
        if top is None or status is None:
            deadline = time.monotonic() + _LISTING_SECONDS
            listing = list_place(AffectedPlace(root, recursive=True), Coverage(root), deadline, _MAX_LISTED)
            names = {relative(path, root) for path, state in listing.states.items() if state.kind != FOLDER}
        else:
            names = self._files_in_git(status, touched)
        return sorted(names | {relative(path, root) for path in self.paths})

    def _files_in_git(self, status: Status, touched: set[str]) -> set[str]:
        """Returns the names of the files that git tracks, with the task's changes to the `touched` paths.

        The user's untracked files count only if tasks are not committed, so that no commit names them.
        """
        root = self.project.root
        others = () if self._commits else ("--others", "--exclude-standard")
        names = {name.rstrip("/") for name in git.names(root, "ls-files", "-z", "--cached", *others)}
        if others:
            coverage = Coverage(root)
            paths = {name: joined(root, name) for name in names}
            names = {
                name
                for name, path in paths.items()
                if not (is_hosts(path, root) or coverage.is_remade(os.path.dirname(path)))
            }
        names |= {relative(path, root) for path in touched if path in status.dirty}
        # A file may be gone, and git does not notice a rename by case. So these are looked up on the disk.
        doubted = names if len(names) <= _FEW_FILES else {relative(path, root) for path in touched}
        looked_at = PathSet(joined(root, name) for name in doubted)
        paths = {name: joined(root, name) for name in names}
        trusted = {name for name, path in paths.items() if path not in looked_at}
        present = (path for path in paths.values() if path in looked_at and os.path.lexists(path))
        spellings = Spellings()
        return trusted | {relative(spellings.of(path), root) for path in present}


def take_out_own_edits(root: str, command: str) -> None:
    """Takes our uncommitted edits out of `TODO.md` and the README, since they would make a rebase refuse.

    `put_back` restores them when the task ends. A failure is ignored.
    """
    try:
        _take_out_own_edits(Project.for_root(root), command)
    except (OSError, RingfenceError):
        pass  # The rebase then refuses, and says why.


def _take_out_own_edits(project: Project, command: str) -> None:
    """Restores the committed version of each note that differs from HEAD only by our unstaged edits.

    Our version is saved and recorded first. A file whose name is in the command is left alone.
    """
    record = project.read(_RECORD)
    top = repositories.top_of(project.root)
    paths = [path for path in record if os.path.isabs(path) and os.path.basename(path) not in command]
    paths = [path for path in paths if digest_of(path) in record[path]["digests"]]
    if top is None or not paths:
        return
    status = status_of(top, paths)
    for path in paths:
        dirty = status.dirty.get(path)
        original = FileState.from_record(record[path]["original"])
        if dirty and dirty.code == ".M" and _pending(record, path, dirty) and original.copy:
            with Saver(at_any_cost=True) as saver:
                ours = saver.save(path)
            if ours.copy:
                record[path]["aside"] = ours.to_record()
                project.write(_RECORD, record)
                with writing_ourselves(project, path):
                    put(path, original)


def put_back(project: Project) -> None:
    """Restores our edits to `TODO.md` and the README that were taken out for a rebase, once that is over.

    A file of which git has brought another version stays as it is. The next task then writes its notes into
    that.
    """
    record = project.read(_RECORD)
    top = repositories.top_of(project.root)
    taken_out = [path for path in record if os.path.isabs(path) and "aside" in record[path]]
    if not taken_out or top is None or repositories.operation_in(top):
        return
    for path in taken_out:
        ours = FileState.from_record(record[path].pop("aside"))
        if is_still(path, FileState.from_record(record[path]["original"])):
            with writing_ourselves(project, path):
                put(path, ours)
    project.write(_RECORD, record)


def _pending(record: dict[str, Any], path: str, dirty: Dirty | None) -> dict[str, Any] | None:
    """Returns the record's entry for the file if all that git sees as changed in it is our edit, or else
    None.
    """
    note: dict[str, Any] | None = record.get(path)
    if note is None or dirty is None or digest_of(path) not in note["digests"]:
        return None
    original = FileState.from_record(note["original"])
    if original.copy and dirty.committed.blob:
        return note if is_copy_of_blob(original.copy, dirty.committed.blob, or_with_lf=True) else None
    return note if original == dirty.committed == ABSENT else None


def _pending_unrecorded(path: str, dirty: Dirty | None, edit: Edit, new: bytes) -> dict[str, Any] | None:
    """Returns a new entry for `notes.json` if the edit turns HEAD's version of the file into `new` too, or
    None.

    Then the file differs from HEAD only in the parts that the edit redraws anyway, as it may after a
    rollback.
    """
    if dirty is None or dirty.code[0] != "." or dirty.committed.kind != FILE:
        return None

    try:
        committed = with_copies({path: dirty.committed})[path]
        with open_copy(committed.copy) as file:
            return {"original": committed.to_record()} if edit(file.read()) == new else None
    except (OSError, RingfenceError):
        return None


def _is_ignored(top: str, status: Status, path: str, state: FileState) -> bool:
    """Tells whether git ignores the file. If it was absent, the status cannot tell, so git is asked."""
    return bool(ignored_among(top, [path])) if state == ABSENT else is_covered(path, status.ignored)


def _file_for(name: str, root: str, names: list[str]) -> str | None:
    """Returns the path of the document `name`, spelled as it is among the root's `names` if it is there.

    It returns None if the project has a README only in another format, such as `README.rst`.
    """
    stem = name.partition(".")[0].lower()
    alike = sorted(other for other in names if other.lower().partition(".")[0] == stem)
    if name in alike:
        return os.path.join(root, name)
    spelled = next((other for other in alike if other.lower() == name.lower()), None)
    if spelled is None and stem == "readme" and alike:
        return None
    return os.path.join(root, spelled or name)


def _content(path: str, state: FileState) -> bytes | None:
    """Returns the file's bytes, or None if it is absent. It raises if the file is too large or read-only."""
    if state == ABSENT:
        return None
    if state.size > _MAX_BYTES:
        raise RingfenceError(f"it is larger than {_MAX_BYTES // MIB} MiB")
    if not state.mode & S_IWUSR:
        raise RingfenceError("it is read-only")
    with open(path, "rb") as file:
        return file.read()
