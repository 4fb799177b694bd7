"""A holder is a record that refers to contents of the store, and so keeps them from being removed.

Each is read when it has changed, and what it refers to is entered in the index.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from tracker.base.files import FileState
from tracker.base.paths import is_within
from tracker.base.storage import read_record, state_folder
from tracker.checkpoints.repository.backups import GitBackup
from tracker.checkpoints.scans.baseline import Baseline
from tracker.checkpoints.scans.survey import SURVEY, files_in_survey
from tracker.checkpoints.store import log
from tracker.checkpoints.store.copies import layout, references
from tracker.checkpoints.store.copies.references import IndexedHolder, Reference
from tracker.checkpoints.store.database_changes import LAST_VERSION
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.upkeep.versions import Json, intermediate_steps, saved_states

# These are the kinds of holders. An entry of the log, the changes between two tasks, and any other record:
ENTRY, BETWEEN, RECORD = "entry", "between", "record"
# A file of the baseline, the folder of a task that is not finished, and what is held for a git folder:
BASELINE, TASK, REPOSITORY = "baseline", "task", "repository"

# The index has the path of a file from this size on.
LARGE_BYTES = 64 * 1024
# What reading a damaged record may raise.
DAMAGE = ValueError, LookupError, TypeError, AttributeError
_ENTERED_AT_ONCE = 50_000


class Holder(NamedTuple):
    """A holder is a file or folder of the store that refers to saved contents, such as a log entry."""

    # Its place in the store, with slashes.
    name: str
    kind: str
    # It changes when the holder does.
    stamp: str
    # The room that its own files take, and when they were last written, in seconds since the epoch.
    blocks: int
    written: float
    # The folder of the project that it counts towards.
    project: str = ""
    # An entry's `is_task`, `is_open`, `time` and `held`, or a baseline's `scope`.
    facts: dict[str, Any] = {}  # noqa: RUF012

    @property
    def path(self) -> str:
        return state_folder("checkpoints", *self.name.split("/"))

    @property
    def key(self) -> str:
        """Returns the name of the store's folder for the project, task or repository that it belongs to."""
        return self.name.split("/")[1]

    @property
    def is_last_dump(self) -> bool:
        """Tells whether it is the record of a database's last version."""
        return self.kind == RECORD and os.path.basename(self.name).startswith(LAST_VERSION)

    @property
    def number(self) -> int:
        """Returns the number of the log's entry, for a holder that is one."""
        return int(os.path.basename(self.name).removesuffix(".json"))


class SavedVersion(NamedTuple):
    """This is one version of the file at `path`, which a record refers to by the name of its `copy`."""

    path: str
    copy: str
    size: int
    # When it came about, if it is intermediate. It is 0 for any other.
    step: int = 0


def refreshed() -> list[Holder]:
    """Returns all records that refer to saved contents, after entering the changed ones in the index.

    The caller holds the upkeep's lock.
    """
    known = references.holders()
    present = list(_listing())
    found: list[tuple[str, IndexedHolder, Iterable[Reference]]] = []
    count = 0
    for holder in present:
        if holder.name in known and known[holder.name].stamp == holder.stamp:
            continue
        try:
            versions, facts = read(holder)
        except FileNotFoundError:
            # What it referred to may now be in a record that is newer than the listing.
            references.enter(found)
            return refreshed()
        except DAMAGE:
            continue  # A damaged record keeps the references that it had.
        known[holder.name] = IndexedHolder(holder.stamp, facts)
        found.append((holder.name, known[holder.name], _references_in(versions)))
        count += len(versions)
        if count >= _ENTERED_AT_ONCE:
            references.enter(found)
            found, count = [], 0
    references.enter(found)
    references.drop(known.keys() - {holder.name for holder in present})
    return _with_projects(
        [holder._replace(facts=known[holder.name].facts) for holder in present if holder.name in known]
    )


def read(holder: Holder) -> tuple[list[SavedVersion], dict[str, Any]]:
    """Returns the saved versions that a record refers to, and the facts about it that the index keeps.

    It raises one of the errors in DAMAGE if the record is damaged.
    """
    if holder.kind == BASELINE:
        return _read_baseline(holder.path)
    if holder.kind == TASK:
        return _read_task(holder.path), {}
    if holder.kind == REPOSITORY:
        held = GitBackup(holder.key)
        folder = held.git_folder()
        return [
            SavedVersion(os.path.join(folder, name), copy, 0) for name, copy in held.objects().items()
        ], {}
    record = json.loads(Path(holder.path).read_bytes())
    if holder.is_last_dump:
        # It only spares the next call a dump, so it is among the first to give way.
        return _versions_in(record, {id(record.get("last")): 1}), {}
    if holder.kind != ENTRY:
        return _versions_in(record, {}), {}
    steps = record.get("steps", ())
    if len(steps) == 1 and steps[0]["changes"] == record["changes"]:
        del record["changes"]
    git_changes = [change for part in (record, *steps) for change in part.get("repositories", {}).values()]
    facts = {
        "is_task": record["kind"] == log.TASK,
        "is_open": record["state"] == log.OPEN,
        "time": record["time"],
        "held": sorted({change["held"] for change in git_changes}),
    }
    return _versions_in(record, intermediate_steps(steps)), facts


def _versions_in(record: Any, steps: dict[int, int]) -> list[SavedVersion]:
    """Returns each saved version in a JSON record.

    `steps` has the time of each intermediate one, by its `id`.
    """
    return [
        SavedVersion(path, state["copy"], _size_of(state), steps.get(id(state), 0))
        for path, state in saved_states(record)
    ]


def _size_of(state: Json) -> int:
    """Returns the file size that a state in a JSON record gives, or 0 if it has no stamp."""
    if "database" in state:
        return LARGE_BYTES  # A dump gives way as a large file's version does.
    return int(state["stamp"][0]) if state.get("stamp") else 0


def _read_baseline(path: str) -> tuple[list[SavedVersion], dict[str, Any]]:
    """Returns the saved versions and the facts of one file of a project's baseline or survey."""

    def versions(states: Iterable[tuple[str, FileState]]) -> list[SavedVersion]:
        return [SavedVersion(file, state.copy, state.size) for file, state in states if state.copy]

    if ".states-" in os.path.basename(path):
        return [], {}  # It is read along with its index.
    if os.path.basename(path) == SURVEY:
        return versions(files_in_survey(path).items()), {}
    baseline = Baseline.from_file(path)
    return versions(baseline.files()), {"scope": baseline.scope}


def _read_task(folder: str) -> list[SavedVersion]:
    """Returns the saved versions that the files of an unfinished task refer to.

    A damaged file is passed over, since it is of no use to the task either.
    """
    records, versions = [], list[SavedVersion]()
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        with suppress(ValueError):
            if name.endswith(".json"):
                records.append(json.loads(Path(path).read_bytes()))
            elif name.endswith(".journal"):
                for line in Path(path).read_bytes().splitlines():
                    if b'"copy"' in line:
                        versions += _versions_in(json.loads(line), {})
            elif ".baseline-" in name:
                versions += _read_baseline(path)[0]
    return versions + _versions_in(records, intermediate_steps(records))


def _references_in(versions: list[SavedVersion]) -> Iterable[Reference]:
    """Returns one reference for each distinct copy among the versions, with its path if the file is large.

    A copy counts as intermediate only if each version that has it is.
    """
    found: dict[str, Reference] = {}
    for path, copy, size, step in versions:
        if not layout.is_name(copy):
            continue
        earlier = found.get(copy, Reference(copy, step))
        latest_step = max(step, earlier.step) if step and earlier.step else 0
        path_if_large = path if size >= LARGE_BYTES else ""
        found[copy] = Reference(copy, latest_step, earlier.path or path_if_large)
    return found.values()


def _listing() -> Iterator[Holder]:
    """Yields each record in the store that may refer to saved contents, without reading it.

    The tasks come first: an entry is written before its task goes, so one of the two is always seen.
    """
    for kind, top in ((TASK, "tasks"), (REPOSITORY, "repositories")):
        for key in layout.names_in(top):
            files = _files_below(top, key)
            # Of a repository's folder, only the files directly in it count.
            deciding = [status for name, status in files.items() if kind == TASK or name.count("/") == 2]
            if files:
                yield _holder(f"{top}/{key}", kind, deciding, files.values())
    for name, status in _files_below("projects").items():
        if kind := _kind_of(name.split("/")[2:]):
            yield _holder(name, kind, [status], [status])


def _kind_of(names: list[str]) -> str:
    """Returns which kind of record a project's file is, or empty text if it is none.

    `names` lead from the project's own folder in the store to the file.
    """
    if not names or names[-1].endswith(".tmp"):
        return ""
    if len(names) == 1 and names[0].startswith("baseline"):
        return BASELINE
    if not names[-1].endswith(".json"):
        return ""
    if names[0] == "log" and names[-1].removesuffix(".json").isdecimal():
        return ENTRY
    return BETWEEN if names[0] == "between" else RECORD


def _holder(name: str, kind: str, deciding: list[os.stat_result], files: Iterable[os.stat_result]) -> Holder:
    """Describes a record that consists of `files`. Its stamp changes when one of the `deciding` files does.

    Hard links are not counted in its size and its time.
    """
    stamps = sorted((status.st_ino, status.st_size, status.st_mtime_ns) for status in deciding)
    stamp = ascii(stamps) if len(stamps) < 2 else f"{len(stamps)} {crc32(ascii(stamps).encode())}"
    unshared = [status for status in files if status.st_nlink == 1]
    written = max((status.st_mtime for status in unshared), default=0)
    return Holder(name, kind, stamp, sum(map(layout.blocks_of, unshared)), written)


def _files_below(*names: str) -> dict[str, os.stat_result]:
    """Returns the status of each file below that folder of the store, by its path from the store's top."""
    found, store = {}, layout.path_of()
    for folder, _, files in os.walk(layout.path_of(*names)):
        place = os.path.relpath(folder, store).replace(os.sep, "/")
        for file in files:
            with suppress(FileNotFoundError):
                found[f"{place}/{file}"] = os.stat(os.path.join(folder, file))
    return found


def _with_projects(holders: list[Holder]) -> list[Holder]:
    """Returns the holders, each with the folder of the project that it counts towards.

    A project that has no entry yet has not written down its folder, so its tasks or its baseline tell.
    """
    tasks = {
        holder.key: _text_in(holder.path, "task.json", "project") for holder in holders if holder.kind == TASK
    }
    guesses = {*tasks.values(), *(holder.facts.get("scope", "") for holder in holders)}
    folders = {os.path.basename(Project(folder, folder).path()): folder for folder in guesses if folder}
    for key in layout.names_in("projects"):
        place = layout.path_of("projects", key)
        folders[key] = _text_in(place, "project.json", "folder") or folders.get(key, place)

    def project_of(holder: Holder) -> str:
        if holder.kind == TASK:
            return tasks[holder.key] or holder.path
        if holder.kind != REPOSITORY:
            return folders.get(holder.key, holder.path)
        git_folder = GitBackup(holder.key).git_folder() or holder.path
        around = [folder for folder in folders.values() if is_within(git_folder, folder)]
        return max(around, key=len, default=git_folder.removesuffix(f"{os.sep}.git"))

    return [holder._replace(project=project_of(holder)) for holder in holders]


def _text_in(folder: str, name: str, key: str) -> str:
    """Returns the value of `key` in the JSON file `name` of the folder, or empty text if there is none."""
    return str((read_record(os.path.join(folder, name)) or {}).get(key, ""))
