"""A backup is what the store keeps of one git folder: its snapshots, its objects and its other files.

The objects stay alive there with no ref, whatever gc or anyone else does.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from tracker.base.cloud import check_on_disk, download
from tracker.base.locks import locked
from tracker.base.paths import joined, relative
from tracker.base.storage import (
    DraftFile,
    create_private,
    make_state_folder,
    read_record,
    state_folder,
    write_record,
)
from tracker.checkpoints.store import copies, saver
from tracker.checkpoints.store.copies import room
from tracker.checkpoints.store.reading import chunks_of, open_file

CURRENT = "current.json"
_OBJECTS = "objects.json"
_OBJECT_FOLDERS = "objects", "lfs", "annex"
# A slow disk's speed. A copy that has begun is not given up.
_BYTES_A_SECOND = 50 * saver.MIB


class GitBackup(NamedTuple):
    """A backup is the folder in the store that keeps one git folder's content.

    Each file of objects has an ordinary copy in the store. Each other file is in `files/`, by its digest.
    Until an object has its copy, a hard link under its own name stands in. Format 1 had only those.
    """

    # The name of the backup's folder. Records of changes to a repository store it as `held`.
    key: str

    @classmethod
    def of(cls, git_folder: str) -> GitBackup:
        """Returns the backup of the git folder at that path. It need not exist yet."""
        return cls(sha256(os.fsencode(git_folder)).hexdigest()[:24])

    def path(self, *names: str) -> str:
        return state_folder("checkpoints", "repositories", self.key, *names)

    def make(self, name: str) -> str:
        """Makes the folder of that name in the backup, and returns its path."""
        return make_state_folder("checkpoints", "repositories", self.key, *name.split("/"))

    def git_folder(self) -> str:
        """Returns the path of the git folder that this is a backup of, or "" if no snapshot has been
        taken.
        """
        return str((read_record(self.path(CURRENT), folder=str) or {}).get("folder", ""))

    def objects(self) -> Mapping[str, str]:
        """Returns the copy of each file of objects, by its name in the git folder."""
        try:
            status = os.stat(self.path(_OBJECTS))
        except FileNotFoundError:
            return {}
        return _read_objects(self.path(_OBJECTS), (status.st_ino, status.st_size, status.st_ctime_ns))

    def links(self) -> list[str]:
        """Returns the names of the objects that have only a hard link."""
        names = []
        for top in _OBJECT_FOLDERS:
            for folder, _, files in os.walk(self.path(top)):
                names += [relative(os.path.join(folder, file), self.path()) for file in files]
        return names

    def has_object(self, name: str) -> bool:
        """Tells whether the backup has a copy of that file of objects, or a hard link to it."""
        return name in self.objects() or os.path.isfile(joined(self.path(), name))

    def add_objects(self, new_copies: Mapping[str, str]) -> None:
        """Records the copies of more files of objects, given by their names in the git folder.

        An object never changes, so its first copy stays: a later one may be of a file that was spoilt.
        """
        if new_copies:
            with locked(self.path(_OBJECTS)):
                self._write_objects({**new_copies, **self.objects()})

    def drop_objects(self, is_unwanted: Callable[[str, str], bool]) -> None:
        """Takes files of objects off the backup's list, so that it no longer keeps their copies.

        `is_unwanted` chooses them. It gets an object's path in the git folder, and the name of its copy.
        """
        folder = self.git_folder()
        with locked(self.path(_OBJECTS)):
            objects = self.objects()
            kept = {
                name: copy for name, copy in objects.items() if not is_unwanted(joined(folder, name), copy)
            }
            if len(kept) == len(objects):
                return
            # With no stamps, the next call looks at the folder again and saves what it needs.
            if current := read_record(self.path(CURRENT)):
                write_record(self.path(CURRENT), current | {"stamps": {"": []}}, durable=False)
            self._write_objects(kept)

    def write_lost_objects(self, git_folder: str, into: str) -> None:
        """Writes the objects that `git_folder` no longer has into the git folder `into`, for git to read."""
        for name, copy in self.objects().items():
            if name.startswith("objects/") and not os.path.exists(joined(git_folder, name)):
                os.makedirs(os.path.dirname(target := joined(into, name)), exist_ok=True)
                with suppress(FileNotFoundError, FileExistsError, copies.DamagedCopy):
                    copies.write_out(copy, target)

    def _write_objects(self, objects: Mapping[str, str]) -> None:
        self.make("snapshots")
        write_record(self.path(_OBJECTS), {"objects": objects})


@lru_cache(maxsize=4)
def _read_objects(path: str, _stamp: tuple[int, ...]) -> Mapping[str, str]:
    """Reads a backup's list of objects.

    `_stamp` is only there to make the cache miss once the file changes.
    """
    record = read_record(path, objects=dict)
    return record["objects"] if record else {}


class BackupWriter:
    """Copies a git folder's files into its backup, within one call's limits of time and room.

    Its methods raise TimeoutError where time ran out.
    """

    def __init__(self, git_folder: str, deadline: float) -> None:
        self._git_folder = git_folder
        self._backup = GitBackup.of(git_folder)
        self._deadline = deadline
        self._batch = copies.Batch(in_bulk=True)
        self._room = copies.Room()
        self._copies: dict[str, str] = {}
        self._has_work_left = False

    def close(self) -> None:
        """Records the copied objects in the backup, and makes an upkeep due if time ran out for some."""
        self._batch.close()
        self._backup.add_objects(self._copies)
        if self._has_work_left:
            room.count_usage(0, room.WORTH_AN_UPKEEP)

    def keep_object(self, source: str, name: str) -> None:
        """Saves a file of objects in the backup, as a copy or, with no time or room for that, as a hard link.

        A link outlives a deletion, but no rewrite. If neither can be made, it raises an OSError.
        """
        # A hard link would download it too.
        check_on_disk(source)
        try:
            self.copy_object(source, name)
        except OSError as error:
            self._has_work_left |= isinstance(error, TimeoutError)
            try:
                # A link takes next to no time, but there may be a great many.
                if time.monotonic() > self._deadline + 1:
                    raise TimeoutError
                os.link(
                    source, os.path.join(self._backup.make(name.rpartition("/")[0]), os.path.basename(name))
                )
            except FileExistsError:
                pass
            except OSError:
                raise error from None

    def copy_object(self, source: str, name: str) -> None:
        """Copies a file of objects into the store, as a clone if the disk can.

        `name` is its name in the git folder.
        """
        with open_file(source) as file:
            copy = self._batch.put_clone(file, self._deadline)
            if copy is None:
                self._check_room(os.fstat(file.fileno()).st_size)
                copy = self._batch.put_file(file, self._deadline)
        self._copies[name] = copy

    def keep_file(self, source: str, size: int) -> str:
        """Copies one of the git folder's other files, such as a ref or the index, into the backup.

        It returns the digest, which is the copy's name, and raises an OSError if time or room is lacking.
        """
        if size > _BYTES_A_SECOND * saver.SAVING_SECONDS / 2:
            raise OSError("it is too large")
        # These few small files say where the refs are, so they come first, whatever time the objects took.
        if time.monotonic() + size / _BYTES_A_SECOND > self._deadline + 1:
            raise TimeoutError
        if size > saver.MIB and size > self._room.on_disk():
            raise copies.NoRoom(room.DISK_IS_FULL)
        # git cannot work without these, and would download them itself.
        download(source)
        digest = sha256()
        with DraftFile(os.path.join(self._backup.make("files"), f"draft-{os.urandom(8).hex()}")) as draft:
            with open_file(source) as file, create_private(draft.path) as target:
                for chunk in chunks_of(file):
                    digest.update(chunk)
                    target.write(chunk)
            draft.move_to(self._backup.path("files", digest.hexdigest()))
        return digest.hexdigest()

    def _check_room(self, size: int) -> None:
        """Raises NoRoom unless the store and the disk can take a file of objects of that size.

        Objects are compressed already. They take at most half of the room, and leave the rest for the user's
        files.
        """
        needed = size + self._batch.added
        if 2 * needed > self._room.in_store(self._git_folder, 2 * needed, is_urgent=False):
            raise copies.NoRoom
        if size > saver.MIB and size > self._room.on_disk():
            raise copies.NoRoom(room.DISK_IS_FULL)
