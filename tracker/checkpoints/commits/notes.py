"""Keeps `TODO.md` and the README up to date, and out of git's way.

The project's `notes.json` says which of them differ from HEAD by our edits alone. Only those are committed,
and only those are set aside for a rebase.
"""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable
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

Edit = Callable[[bytes | None], bytes]


class Notes:
    def __init__(self, project: Project, settings: Settings) -> None:
        self.project = project
        self.notices: list[str] = []
        names, is_project = os.listdir(project.root), not is_home_or_above(project.root)
        self._todo = _file_for("TODO.md", project.root, names) if settings.todo and is_project else None
        self._readme = _file_for("README.md", project.root, names) if settings.readme and is_project else None
        self.paths = [path for path in (self._todo, self._readme) if path]
        self._commits = settings.auto_commit

    def update(self, entry: LogEntry, top: str | None, status: Status | None, touched: set[str]) -> set[str]:
        """Returns those that hold no work of the user's, and adds what it changes to `status`."""
        ours, record = set(), self.project.read(_RECORD)
        updates = []
        for path in self.paths:
            state, dirty = look(path), status.dirty_at(path) if status else None
            # Neither follow a link, nor bring back what the agent has just deleted.
            if state.kind not in (FILE, ABSENT.kind) or (state == ABSENT and path in touched):
                continue
            try:
                edit = self._edit_for(path, entry, top, status, touched)
                new = edit(old := _content(path, state))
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
        from tracker.checkpoints.commits.readme import with_structure
        from tracker.checkpoints.commits.todo import with_entry

        if path == self._todo:
            return lambda content: with_entry(content, entry.prompt, done=entry.state == log.SETTLED)
        files = self._files(top, status, touched)
        return lambda content: with_structure(content, os.path.basename(entry.root), files)

    def _files(self, top: str | None, status: Status | None, touched: set[str]) -> list[str]:
        """What git tracks, with the task's changes. The user's untracked files stay out of a commit."""
        root, coverage = self.project.root, Coverage(self.project.root)
        if top is None or status is None:
            listed = list_place(
                AffectedPlace(root, recursive=True), coverage, time.monotonic() + 2, 50_000
            ).states
            names = {relative(path, root) for path, state in listed.items() if state.kind != FOLDER}
        else:
            others = () if self._commits else ("--others", "--exclude-standard")
            names = {name.rstrip("/") for name in git.names(root, "ls-files", "-z", "--cached", *others)}
            if others:
                paths = {name: joined(root, name) for name in names}
                names = {
                    name
                    for name, path in paths.items()
                    if not (is_hosts(path, root) or coverage.is_remade(os.path.dirname(path)))
                }
            names |= {relative(path, root) for path in touched if path in status.dirty}
            doubted = names if len(names) <= _FEW_FILES else {relative(path, root) for path in touched}
            paths = {name: joined(root, name) for name in names}
            # git does not notice a rename by case.
            looked_at, spellings = PathSet(joined(root, name) for name in doubted), Spellings()
            names = {name for name, path in paths.items() if path not in looked_at}
            present = (path for path in paths.values() if path in looked_at and os.path.lexists(path))
            names |= {relative(spellings.of(path), root) for path in present}
        return sorted(names | {relative(path, root) for path in self.paths})


def set_aside(root: str, command: str) -> None:
    """Takes our uncommitted edits out, which would make a rebase refuse."""
    try:
        _set_aside(Project.for_root(root), command)
    except (OSError, RingfenceError):
        pass  # The rebase then refuses, and says why.


def _set_aside(project: Project, command: str) -> None:
    record, top = project.read(_RECORD), repositories.top_of(project.root)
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
    """Unless git has brought another version. The next task then writes its notes into that."""
    record, top = project.read(_RECORD), repositories.top_of(project.root)
    aside = [path for path in record if os.path.isabs(path) and "aside" in record[path]]
    if not aside or top is None or repositories.operation_in(top):
        return
    for path in aside:
        ours = FileState.from_record(record[path].pop("aside"))
        if is_still(path, FileState.from_record(record[path]["original"])):
            with writing_ourselves(project, path):
                put(path, ours)
    project.write(_RECORD, record)


def _pending(record: dict[str, Any], path: str, dirty: Dirty | None) -> dict[str, Any] | None:
    """Our note of the file, if what git sees as changed in it is all ours."""
    note: dict[str, Any] | None = record.get(path)
    if note is None or dirty is None or digest_of(path) not in note["digests"]:
        return None
    original = FileState.from_record(note["original"])
    if original.copy and dirty.committed.blob:
        return note if is_copy_of_blob(original.copy, dirty.committed.blob, or_with_lf=True) else None
    return note if original == dirty.committed == ABSENT else None


def _pending_unrecorded(path: str, dirty: Dirty | None, edit: Edit, new: bytes) -> dict[str, Any] | None:
    """After a rollback, the file may differ from HEAD only in the parts that the edit redraws anyway."""
    if dirty is None or dirty.code[0] != "." or dirty.committed.kind != FILE:
        return None
    from tracker.checkpoints.store.blobs import with_copies

    try:
        committed = with_copies({path: dirty.committed})[path]
        with open_copy(committed.copy) as file:
            return {"original": committed.to_record()} if edit(file.read()) == new else None
    except (OSError, RingfenceError):
        return None


def _is_ignored(top: str, status: Status, path: str, state: FileState) -> bool:
    return bool(ignored_among(top, [path])) if state == ABSENT else is_covered(path, status.ignored)


def _file_for(name: str, root: str, names: list[str]) -> str | None:
    """The user's own spelling. None if the project has that document in another format."""
    stem = name.partition(".")[0].lower()
    alike = sorted(each for each in names if each.lower().partition(".")[0] == stem)
    spelled = name if name in alike else next((each for each in alike if each.lower() == name.lower()), None)
    if spelled is None and stem == "readme" and alike:
        return None
    return os.path.join(root, spelled or name)


def _content(path: str, state: FileState) -> bytes | None:
    if state == ABSENT:
        return None
    if state.size > _MAX_BYTES:
        raise RingfenceError(f"it is larger than {_MAX_BYTES // MIB} MiB")
    if not state.mode & 0o200:
        raise RingfenceError("it is read-only")
    with open(path, "rb") as file:
        return file.read()
