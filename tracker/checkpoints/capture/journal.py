"""A journal is what `ringfence run` has seen since a call began: each path as it was when first touched.

It is a file of JSON Lines beside the call's watch. A line is written before the change goes on, so it is
there even if the recorder dies.
"""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Container
from functools import cache
from json.encoder import encode_basestring_ascii
from typing import Any, NamedTuple

from guard.spellings import Spellings
from tracker.base.files import ABSENT, FOLDER, SPECIAL, Blockers, FileState, is_untouched, look
from tracker.base.modes import names_in
from tracker.base.paths import parent_of
from tracker.base.storage import VERSION
from tracker.checkpoints.scans.coverage import Coverage
from tracker.checkpoints.scans.differences import is_change, is_companion, without_implied_folders
from tracker.checkpoints.scans.saving import save_files
from tracker.checkpoints.store.changes import FileChange, identity_of
from tracker.checkpoints.store.saver import Saver

# To copy each file of an archive would take longer than to unpack it.
_FEW_NEW_FILES = 500
HEADER = b'{"version": %d}\n' % VERSION


class Journal(NamedTuple):
    """A journal has the paths that were touched while one call ran, each with its state before that."""

    # The state of each path before its first touch, by this call or by one that ran beside it.
    states: dict[str, FileState]
    # The paths that this call's own processes have touched.
    own: set[str]
    # The folders of a build that it removed.
    remade: set[str]
    # A message for each change that the recorder made fail.
    refused: list[str]
    # The git folders in which it has written.
    git_folders: set[str]

    @classmethod
    def empty(cls) -> Journal:
        return cls({}, set(), set(), [], set())

    def take(self, path: str, state: FileState, is_own: bool) -> None:
        """Notes the state that a path had before a touch, and whether this call's own process touched it.

        The first state of a path holds. A later one replaces it only to supply the copy that it lacked.
        """
        first = self.states.setdefault(path, state)
        if not first.is_saved and state.copy:
            self.states[path] = state
        if is_own:
            self.own.add(path)

    def changes(self, coverage: Coverage, named: Container[str]) -> dict[str, FileChange]:
        """Returns how each path that the call has touched differs now from what it was at the first touch."""
        spellings = Spellings()
        return self._as_listed(spellings)._changes(coverage, named, spellings)

    def _as_listed(self, spellings: Spellings) -> Journal:
        """Returns the journal with each path spelled as its folder lists it.

        The recorder has each path as a program gave it, and a disk may take several spellings for one file. A
        file that was renamed by case gets two entries: its old name with its first state, and its new name as
        absent.
        """
        if all(spellings.of(path) == path for path in self.states):
            return self
        touches: dict[str, list[str]] = {}
        for path in self.states:
            touches.setdefault(spellings.of(path), []).append(path)
        states: dict[str, FileState] = {}
        own: set[str] = set()
        for listed, paths in touches.items():
            first, old_name = self.states[paths[0]], self._old_name(listed, paths)
            respelled = {old_name: first, listed: ABSENT} if old_name else {listed: first}
            states |= respelled
            if not self.own.isdisjoint(paths):
                own.update(respelled)
        return self._replace(states=states, own=own)

    def _old_name(self, listed: str, paths: list[str]) -> str:
        """Returns the path that a file had, if the touches at those `paths` have renamed it by case, or else
        "".

        `listed` is its path as the folder lists it now, and `paths` are the spellings under which it was
        touched.
        """
        first = self.states[paths[0]]
        folder, name = os.path.split(listed)
        as_listed = [self.states[path] for path in paths if os.path.basename(path) == name]
        other_names = [other for other in map(os.path.basename, paths) if other != name]
        if first == ABSENT or not (as_listed and other_names):
            return ""
        # A rename in one step finds the file under its new name already, and writes nothing to it.
        is_renamed = as_listed[0] == ABSENT or identity_of(first) == identity_of(look(listed))
        return os.path.join(folder, other_names[0]) if is_renamed else ""

    def _changes(
        self, coverage: Coverage, named: Container[str], spellings: Spellings
    ) -> dict[str, FileChange]:
        """Compares each path that the call touched with its first state, saves the new versions, and returns
        the changes.

        The journal must have the disk's spellings. The `named` paths count even where others would be noise.
        """
        blockers, nearest_folder = Blockers(), cache(self._nearest_folder)
        now = {path: blockers.look(path) if spellings.of(path) == path else ABSENT for path in self.own}
        now = {
            path: ABSENT if state.kind == SPECIAL else state
            for path, state in now.items()
            if not is_untouched(self.states[path], state)
            if not is_companion(path, self.states.get)
        }
        with Saver(in_bulk=True) as saver:
            copied = self._worth_a_copy(now)
            save_files(copied, coverage, saver)
        changes = {
            path: FileChange(self.states[path], after, nearest_folder(parent_of(path)))
            for path, after in sorted((now | copied).items())
            if is_change(path, self.states[path], after, coverage.root, is_named=path in named)
        }
        renamed = {spellings.of(path) for path in changes if spellings.of(path) != path}
        self._drop_needless(changes, coverage, renamed)
        return without_implied_folders(changes, named)

    def _worth_a_copy(self, now: dict[str, FileState]) -> dict[str, FileState]:
        """Returns those of the states from after the call that are to be saved: all, unless very many are
        new.

        In that case the new files are left out. Each is saved anyway before it is changed again.
        """
        old = {path: state for path, state in now.items() if self.states.get(path) is not ABSENT}
        return now if len(now) - len(old) <= _FEW_NEW_FILES else old

    def _nearest_folder(self, folder: str) -> str:
        """Returns the nearest folder, at or above that one, which was there before the call."""
        while folder in self.states and self.states[folder].kind != FOLDER:
            folder = parent_of(folder)
        return folder

    def _drop_needless(self, changes: dict[str, FileChange], coverage: Coverage, renamed: set[str]) -> None:
        """Deletes from `changes` the new paths that an undo should not remove.

        Those are what lies in a build's folder, new objects of an existing repository, and new folders that
        hold only what is not recorded. The paths that were `renamed` by case are not new.
        """
        new: dict[str, list[str]] = {}
        for path, change in changes.items():
            if change.before is ABSENT and path in self.own and path not in renamed:
                new.setdefault(parent_of(path), []).append(path)
        # Only now can it be seen that a new folder is a build's.
        for folder in sorted(new):
            is_new = self.states.get(folder) is ABSENT
            names = [path[len(folder) + 1 :] for path in new[folder]] if is_new else None
            if coverage.is_remade(folder, names) or self._holds_objects(folder):
                for path in new.pop(folder):
                    del changes[path]
        # A folder may have been made for what is not recorded, such as `~/.local` for a host's state.
        parents = Counter(map(parent_of, changes))
        for path in sorted((path for paths in new.values() for path in paths), key=len, reverse=True):
            is_bare = changes[path].after.kind == FOLDER and not parents[path] and not path.endswith("/.git")
            if is_bare and _has_entries(path):
                del changes[path]
                parents[parent_of(path)] -= 1

    def _holds_objects(self, folder: str) -> bool:
        """Tells whether the folder holds git objects of a repository that was there before the call.

        An undo must leave those, since a later commit may rely on them.
        """
        head = folder.partition("/objects/")[0] + "/HEAD"
        return "/objects/" in folder and self.states.get(head) is not ABSENT and os.path.isfile(head)


def _has_entries(folder: str) -> bool:
    """Tells whether the folder can be read and is not empty."""
    try:
        return bool(names_in(folder))
    except OSError:
        return False


def state_line(path: str, state: FileState, is_own: bool) -> bytes:
    """Returns the journal's line for a touched path: a JSON list of the path, its state, and 1 if `is_own`,
    else 0.
    """
    record = "{}" if state is ABSENT else json.dumps(state.to_record())
    return f"[{encode_basestring_ascii(path)}, {record}, {is_own:d}]\n".encode()


def remark_line(key: str, text: str) -> bytes:
    """Returns the journal's line for anything but a touch. `key` is "remade", "refused" or "git"."""
    return json.dumps({key: text}).encode() + b"\n"


def read_journal(path: str) -> Journal | None:
    """Reads the journal at that path. Returns None if it is missing, damaged, or of another version."""
    journal = Journal.empty()
    try:
        with open(path, "rb") as file:
            if file.readline() != HEADER:
                return None
            # A line that was cut short has no bracket at its end, and its change never went on.
            lines = [line for line in file if line.endswith((b"0]\n", b"1]\n", b'"}\n'))]
        records = json.loads(b"[%s]" % b",".join(lines))
    except (OSError, ValueError):
        return None
    for record in records:
        _take_line(journal, record)
    return journal


def _take_line(journal: Journal, record: Any) -> None:
    """Adds one parsed line to the journal. A list is a touched path, and an object is a remark."""
    if isinstance(record, list):
        path, state, is_own = record[0], record[1], record[2]
        journal.take(path, FileState.from_record(state) if state else ABSENT, is_own)
    elif "remade" in record:
        journal.remade.add(record["remade"])
    elif "refused" in record:
        journal.refused.append(record["refused"])
    elif "git" in record:
        journal.git_folders.add(record["git"])
