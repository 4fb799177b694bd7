"""The records that refer to contents. Each is read when it has changed, and entered in the index."""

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
from tracker.checkpoints.store.copies.references import Known, Reference
from tracker.checkpoints.store.database_changes import LAST_VERSION
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.upkeep.versions import Json, intermediate_steps, saved_states

# An entry of the log, the changes between two tasks, and any other JSON record of a project's:
ENTRY, BETWEEN, RECORD = "entry", "between", "record"
# A file of the baseline, the folder of a task that is not finished, and what is held for a git folder:
BASELINE, TASK, REPOSITORY = "baseline", "task", "repository"

# The index has the path of a file from this size on.
LARGE_BYTES = 64 * 1024
# What reading a damaged record may raise.
DAMAGE = ValueError, LookupError, TypeError, AttributeError
_ENTERED_AT_ONCE = 50_000


class Holder(NamedTuple):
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
        """The name of its project's, task's or repository's own folder."""
        return self.name.split("/")[1]

    @property
    def is_last_dump(self) -> bool:
        """Whether it is the record of a database's last version."""
        return self.kind == RECORD and os.path.basename(self.name).startswith(LAST_VERSION)

    @property
    def number(self) -> int:
        """An entry's number."""
        return int(os.path.basename(self.name).removesuffix(".json"))


class Version(NamedTuple):
    path: str
    copy: str
    size: int
    # When it came about, if it is intermediate. It is 0 for any other.
    step: int = 0


def refreshed() -> list[Holder]:
    """Brings the index up to date, and returns all holders. The caller holds the upkeep's lock."""
    known, present = references.holders(), list(_listing())
    found: list[tuple[str, Known, Iterable[Reference]]] = []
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
        known[holder.name] = Known(holder.stamp, facts)
        found.append((holder.name, known[holder.name], _references_in(versions)))
        count += len(versions)
        if count >= _ENTERED_AT_ONCE:
            references.enter(found)
            found, count = [], 0
    references.enter(found)
    references.drop(known.keys() - {holder.name for holder in present})
    return _with_projects([at._replace(facts=known[at.name].facts) for at in present if at.name in known])


def read(holder: Holder) -> tuple[list[Version], dict[str, Any]]:
    """Returns its versions and its facts. It raises an error if the holder is damaged."""
    if holder.kind == BASELINE:
        return _read_baseline(holder.path)
    if holder.kind == TASK:
        return _read_task(holder.path), {}
    if holder.kind == REPOSITORY:
        held = GitBackup(holder.key)
        folder = held.git_folder()
        return [Version(os.path.join(folder, name), copy, 0) for name, copy in held.objects().items()], {}
    record = json.loads(Path(holder.path).read_bytes())
    if holder.is_last_dump:
        # It only spares the next call a dump, so it is among the first to give way.
        return _versions_in(record, {id(record.get("last")): 1}), {}
    if holder.kind != ENTRY:
        return _versions_in(record, {}), {}
    steps = record.get("steps", ())
    if len(steps) == 1 and steps[0]["changes"] == record["changes"]:
        del record["changes"]
    changes = (at.get("repositories", {}).values() for at in (record, *steps))
    facts = {
        "is_task": record["kind"] == log.TASK,
        "is_open": record["state"] == log.OPEN,
        "time": record["time"],
        "held": sorted({change["held"] for each in changes for change in each}),
    }
    return _versions_in(record, intermediate_steps(steps)), facts


def _versions_in(record: Any, steps: dict[int, int]) -> list[Version]:
    return [
        Version(path, state["copy"], _size_of(state), steps.get(id(state), 0))
        for path, state in saved_states(record)
    ]


def _size_of(state: Json) -> int:
    if "database" in state:
        return LARGE_BYTES  # A dump gives way as a large file's version does.
    return int(state["stamp"][0]) if state.get("stamp") else 0


def _read_baseline(path: str) -> tuple[list[Version], dict[str, Any]]:
    def versions(states: Iterable[tuple[str, FileState]]) -> list[Version]:
        return [Version(file, state.copy, state.size) for file, state in states if state.copy]

    if ".states-" in os.path.basename(path):
        return [], {}  # It is read along with its index.
    if os.path.basename(path) == SURVEY:
        return versions(files_in_survey(path).items()), {}
    baseline = Baseline.from_file(path)
    return versions(baseline.files()), {"scope": baseline.scope}


def _read_task(folder: str) -> list[Version]:
    """A file that is damaged is of no use to the task either."""
    records, versions = [], list[Version]()
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        with suppress(ValueError):
            if name.endswith(".json"):
                records.append(json.loads(Path(path).read_bytes()))
            elif name.endswith(".journal"):
                for line in Path(path).read_bytes().splitlines():
                    versions += _versions_in(json.loads(line), {}) if b'"copy"' in line else ()
            elif ".baseline-" in name:
                versions += _read_baseline(path)[0]
    return versions + _versions_in(records, intermediate_steps(records))


def _references_in(versions: list[Version]) -> Iterable[Reference]:
    """A content is intermediate only if each version that has it is."""
    found: dict[str, Reference] = {}
    for path, copy, size, step in versions:
        if not layout.is_name(copy):
            continue
        earlier = found.get(copy, Reference(copy, step))
        latest_step = max(step, earlier.step) if step and earlier.step else 0
        found[copy] = Reference(copy, latest_step, earlier.path or (path if size >= LARGE_BYTES else ""))
    return found.values()


def _listing() -> Iterator[Holder]:
    """The tasks come first: an entry is written before its task goes, so one of the two is always seen."""
    for kind, top in ((TASK, "tasks"), (REPOSITORY, "repositories")):
        for key in layout.names_in(top):
            files = _files_below(top, key)
            telling = [status for name, status in files.items() if kind == TASK or name.count("/") == 2]
            if files:
                yield _holder(f"{top}/{key}", kind, telling, files.values())
    for name, status in _files_below("projects").items():
        if kind := _kind_of(name.split("/")[2:]):
            yield _holder(name, kind, [status], [status])


def _kind_of(names: list[str]) -> str:
    """`names` lead from a project's own folder to the file."""
    if not names or names[-1].endswith(".tmp"):
        return ""
    if len(names) == 1 and names[0].startswith("baseline"):
        return BASELINE
    if not names[-1].endswith(".json"):
        return ""
    if names[0] == "log" and names[-1].removesuffix(".json").isdecimal():
        return ENTRY
    return BETWEEN if names[0] == "between" else RECORD


def _holder(name: str, kind: str, telling: list[os.stat_result], files: Iterable[os.stat_result]) -> Holder:
    stamps = sorted((status.st_ino, status.st_size, status.st_mtime_ns) for status in telling)
    stamp = ascii(stamps) if len(stamps) < 2 else f"{len(stamps)} {crc32(ascii(stamps).encode())}"
    own = [status for status in files if status.st_nlink == 1]
    written = max((status.st_mtime for status in own), default=0)
    return Holder(name, kind, stamp, sum(map(layout.blocks_of, own)), written)


def _files_below(*names: str) -> dict[str, os.stat_result]:
    found, store = {}, layout.path_of()
    for folder, _, files in os.walk(layout.path_of(*names)):
        place = os.path.relpath(folder, store).replace(os.sep, "/")
        for file in files:
            with suppress(FileNotFoundError):
                found[f"{place}/{file}"] = os.stat(os.path.join(folder, file))
    return found


def _with_projects(holders: list[Holder]) -> list[Holder]:
    """A project that has no entry yet has not written down its folder, so its tasks or baseline tell."""
    tasks = {at.key: _text_in(at.path, "task.json", "project") for at in holders if at.kind == TASK}
    guesses = {*tasks.values(), *(at.facts.get("scope", "") for at in holders)}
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
    return str((read_record(os.path.join(folder, name)) or {}).get(key, ""))
