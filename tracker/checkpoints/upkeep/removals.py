"""Takes references out of the records, under the locks of those who write them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tracker.base.locks import locked
from tracker.base.storage import write_atomically
from tracker.checkpoints.repository.backups import GitBackup
from tracker.checkpoints.scans.baseline import Baseline
from tracker.checkpoints.scans.survey import SURVEY, drop_copies_from_survey
from tracker.checkpoints.store.copies import layout
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.upkeep.holders import BASELINE, ENTRY, REPOSITORY, TASK, Holder
from tracker.checkpoints.upkeep.versions import saved_states

# Tells from a file's path and the name of a copy whether that version is to go.
IsUnwanted = Callable[[str, str], bool]
_LOCK_SECONDS = 30
_FORGOTTEN_COMMAND = "(a command that named a forgotten file)"


def remove(holder: Holder) -> None:
    """Removes a record or a baseline. Of a repository's objects, those go that it still has itself."""
    if holder.kind == REPOSITORY:
        GitBackup(holder.key).drop_objects(lambda path, _: os.path.exists(path))
        return
    with _locks_for(holder):
        # A call may have begun since the project was found idle.
        if holder.kind != BASELINE or os.stat(holder.path).st_mtime == holder.written:
            layout.remove(holder.path)


def drop_copies(holder: Holder, is_unwanted: IsUnwanted) -> None:
    """Takes the unwanted copies out of a record, as if they had never been saved.

    An undo then names them as lost.
    """
    if holder.kind == REPOSITORY:
        GitBackup(holder.key).drop_objects(is_unwanted)
        return
    with _locks_for(holder):
        if holder.kind == TASK:
            for path in Path(holder.path).glob("*.json"):
                _drop_from_record(str(path), is_unwanted)
        elif holder.kind != BASELINE:
            _drop_from_record(holder.path, is_unwanted)
        elif os.path.basename(holder.path) == SURVEY:
            drop_copies_from_survey(holder.path, is_unwanted)
        elif "scope" in holder.facts:
            baseline = Baseline.from_file(holder.path)
            baseline.drop_copies(is_unwanted)
            baseline.write_to(holder.path)


def drop_commands(holder: Holder, names: Collection[str]) -> None:
    """Takes the text of each command that has one of those file names out of an entry or an open task."""

    def without_command(record: dict[str, Any]) -> dict[str, Any]:
        command = record.get("command")
        has_name = isinstance(command, str) and any(name in command for name in names)
        return record | {"command": _FORGOTTEN_COMMAND} if has_name else record

    if holder.kind in (ENTRY, TASK):
        with _locks_for(holder):
            paths = Path(holder.path).glob("*.json") if holder.kind == TASK else [Path(holder.path)]
            for path in paths:
                record = json.loads(path.read_bytes(), object_hook=without_command)
                write_atomically(path, json.dumps(record).encode() + b"\n")


def _drop_from_record(path: str, is_unwanted: IsUnwanted) -> None:
    """Rewrites the JSON file at `path` without the names of unwanted copies, if it has any."""
    record = json.loads(Path(path).read_bytes())
    states = [state for file, state in saved_states(record) if is_unwanted(file, state["copy"])]
    for state in states:
        del state["copy"]
    if states:
        write_atomically(path, json.dumps(record).encode() + b"\n")


@contextmanager
def _locks_for(holder: Holder) -> Iterator[None]:
    """Holds the locks of the record's project and of its survey, while the block changes the record.

    It swallows the error if the record has gone or been damaged meanwhile, since nothing is then left to take
    out.
    """
    is_task = holder.kind == TASK
    folder = (
        Project(holder.project, holder.project).path() if is_task else layout.path_of("projects", holder.key)
    )
    with (
        locked(folder, _LOCK_SECONDS),
        locked(os.path.join(folder, SURVEY), _LOCK_SECONDS),
        suppress(FileNotFoundError, ValueError),
    ):
        yield
