"""A project's log: a numbered file for each task, and for each undo, restore and rollback."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from grammar.errors import RingfenceError
from guard.display import shortened
from guard.spellings import PathSet
from tracker.base.files import FileState
from tracker.base.paths import is_covered, is_within
from tracker.base.removals import remove_file
from tracker.base.storage import known_keys, read_record
from tracker.checkpoints.store.changes import FileChange, changes_from_record, changes_to_record
from tracker.checkpoints.store.project import Project
from tracker.checkpoints.store.questions import Question
from tracker.checkpoints.store.repository_changes import Repositories, from_records, to_records
from tracker.checkpoints.store.results import Result, databases_from_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.checkpoints.store.database_changes import DatabaseChange
    from tracker.secrets.known import Secrets

TASK = "task"
ROLLBACK = "rollback"
UNDO = "undo"
RESTORE = "restore"

OPEN = "open"
SETTLED = "settled"
ABORTED = "aborted"
# Some of the task's work was taken back before it ended. What its agent did after that is another entry.
CLOSED = "closed"
INTERRUPTED = "interrupted"
DONE = "done"


class LogEntry(NamedTuple):
    """A task is OPEN, SETTLED, ABORTED or CLOSED, and any other entry INTERRUPTED or DONE.

    `prompt` is, for the others, what they did, and a rollback's `commit` is the one that it went to.
    `commits` has each work tree's new commit and its parent.
    `not_committed` says why there is none. The marks are the host's, for where the task began and ended.
    `overwritten` has the versions that someone else wrote between two of the task's changes to a file.
    `restored` has the files in which the work tree differed from the task's commit, by an earlier restore.
    `carried` has the files in which one of the task's git commands put another commit's version, and `steps`
    each call's own changes, oldest first. `repositories` has what the calls, or an undo, did in git folders.
    `questions` are the calls that the guard stopped. `reverts` has the entries that this one took back whole.
    `databases` has what the steps together, or an undo, did to each server's database.
    `reverts_in_part` has the entries of which this one took back some steps, files or lines.
    """

    id: int
    kind: str
    state: str
    started: float
    time: float
    root: str
    prompt: str
    changes: dict[str, FileChange]
    host: str = ""
    session: str = ""
    start_mark: str = ""
    end_mark: str = ""
    commit: str | None = None
    commits: tuple[tuple[str, str, str], ...] = ()
    not_committed: tuple[str, ...] = ()
    overwritten: tuple[tuple[str, FileState], ...] = ()
    restored: tuple[tuple[str, FileState], ...] = ()
    carried: dict[str, FileChange] = {}  # noqa: RUF012
    steps: tuple[Result, ...] = ()
    repositories: Repositories = {}  # noqa: RUF012
    questions: tuple[Question, ...] = ()
    reverts: tuple[int, ...] = ()
    databases: tuple[DatabaseChange, ...] = ()
    reverts_in_part: tuple[int, ...] = ()

    @property
    def remade(self) -> list[str]:
        return sorted({path for step in self.steps for path in step.remade})

    @property
    def has_changes(self) -> bool:
        """A task is kept for its steps, even if none of them changed a file, a repository or a database."""
        return bool(self.changes or self.carried or self.repositories or self.databases)

    @property
    def subject(self) -> str:
        return subject_of(self.prompt)

    @property
    def undo_command(self) -> str:
        return f"ringfence undo {'--git ' * bool(self.repositories)}{self.id}"

    def versions(self) -> Iterator[tuple[str, FileState]]:
        """Every state that the entry holds, each with its path."""
        in_git = (change.files for change in self.repositories.values())
        for changes in (self.changes, self.carried, *in_git, *(step.changes for step in self.steps)):
            for path, change in changes.items():
                for piece in change.pieces or (change,):
                    yield from ((path, piece.before), (path, piece.after))
        yield from (*self.overwritten, *self.restored)

    def masked(self, secrets: Secrets) -> LogEntry:
        """Returns the entry with no secret in its prompt, its commands or its messages."""
        return self._replace(
            prompt=secrets.masked(self.prompt),
            steps=tuple(step.masked(secrets) for step in self.steps),
            questions=tuple(question.masked(secrets) for question in self.questions),
            not_committed=tuple(map(secrets.masked, self.not_committed)),
        )

    def concerns(self, root: str) -> bool:
        if is_within(self.root, root) or is_within(root, self.root):
            return True
        # The folder that its session was started in may have been renamed by case since.
        return is_covered(self.root, PathSet([root])) or is_covered(root, PathSet([self.root]))


def subject_of(text: str) -> str:
    line = text.strip().partition("\n")[0].strip()
    return shortened(line, 72)


def entry_ids(project: Project) -> list[int]:
    """Newest first."""
    try:
        names = [name.removesuffix(".json") for name in os.listdir(project.path("log"))]
    except FileNotFoundError:
        return []
    return sorted(map(int, filter(str.isdecimal, names)), reverse=True)


def entries(project: Project) -> Iterator[LogEntry]:
    """Newest first, and without those that are damaged. Only their prompts are masked once more."""
    secrets = None
    for number in entry_ids(project):
        if entry := unmasked_entry(project, number):
            secrets = _secrets_of(project) if secrets is None else secrets
            yield entry._replace(prompt=secrets.masked(entry.prompt))


def entry_of(project: Project, number: int) -> LogEntry:
    entry = unmasked_entry(project, number)
    if entry is None and os.path.exists(path_of(project, number)):
        raise RingfenceError(
            f"Entry {number} is damaged, or from a later release: {path_of(project, number)}"
        )
    if entry is None:
        raise RingfenceError(f"The log has no entry {number}. See `ringfence log`.")
    # An earlier release masked less, and a value may have become a secret since the entry was written.
    return entry.masked(_secrets_of(project))


def damaged_files(project: Project) -> list[str]:
    return [
        path_of(project, number) for number in entry_ids(project) if unmasked_entry(project, number) is None
    ]


def written_since(project: Project, moment: float) -> Iterator[LogEntry]:
    """Costs one look at the disk, unless there are any."""
    try:
        if os.stat(project.path("log")).st_mtime < moment:
            return
        for number in entry_ids(project)[:50]:
            if os.stat(path_of(project, number)).st_mtime >= moment and (
                entry := unmasked_entry(project, number)
            ):
                yield entry
    except FileNotFoundError:
        return


def asides(project: Project) -> list[int]:
    """Returns the entries in which release 0.2.0 kept what `ringfence run` saw between an agent's tasks."""
    return list(project.read("project.json").get("asides", ()))


def new_id(project: Project) -> int:
    """The caller holds the project's lock."""
    if not project.roots():
        from tracker.checkpoints.store.adoption import adopt

        adopt(project)
    record = project.read("project.json")
    number: int = (record.get("last") or max(entry_ids(project), default=0)) + 1
    while os.path.exists(path_of(project, number)):
        number += 1
    roots = sorted({*record.get("roots", ()), project.root})
    project.write("project.json", record | {"folder": project.folder, "roots": roots, "last": number})
    return number


def write_entry(project: Project, entry: LogEntry, *, durable: bool = True) -> None:
    steps = [step.to_record() for step in entry.steps]
    is_one_step = len(steps) == 1 and entry.steps[0].changes == entry.changes
    record = entry._asdict() | {
        "changes": steps[0]["changes"] if is_one_step else changes_to_record(entry.changes),
        "carried": changes_to_record(entry.carried),
        "repositories": to_records(entry.repositories),
        "databases": [change.to_record() for change in entry.databases],
        "steps": steps,
        "questions": [question._asdict() for question in entry.questions],
        "overwritten": [(path, state.to_record()) for path, state in entry.overwritten],
        "restored": [(path, state.to_record()) for path, state in entry.restored],
    }
    project.write(os.path.join("log", f"{entry.id}.json"), record, durable=durable)
    project.note_witnesses()


def remove_entry(project: Project, number: int) -> None:
    """For a task that was listed while open, and in the end changed nothing."""
    if os.path.exists(path_of(project, number)):
        remove_file(path_of(project, number))


def _secrets_of(project: Project) -> Secrets:
    from tracker.secrets.remembered import remembered_secrets

    return remembered_secrets(project.root)


def unmasked_entry(project: Project, number: int) -> LogEntry | None:
    """Returns the entry as it is stored, or None if it is missing or damaged. The caller masks its texts."""
    try:
        status = os.stat(path := path_of(project, number))
    except OSError:
        return None
    return _parsed(path, number, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=2)
def _parsed(path: str, number: int, _stamp: tuple[int, ...]) -> LogEntry | None:
    """One command reads an entry several times, and an entry may have 250,000 files."""
    record = read_record(path, id=int, root=str, changes=dict, prompt=str, time=float)
    if record is None or record["id"] != number or not all(map(os.path.isabs, record["changes"])):
        return None
    try:
        steps = tuple(map(Result.from_record, record.get("steps", ())))
        is_one_step = len(steps) == 1 and record["steps"][0]["changes"] == record["changes"]
        return LogEntry(**known_keys(LogEntry, record))._replace(
            changes=steps[0].changes if is_one_step else changes_from_record(record["changes"]),
            carried=changes_from_record(record.get("carried", {})),
            repositories=from_records(record.get("repositories", {})),
            databases=databases_from_record(record.get("databases", ())),
            steps=steps,
            questions=tuple(map(Question.from_record, record.get("questions", ()))),
            reverts=tuple(record.get("reverts", ())),
            reverts_in_part=tuple(record.get("reverts_in_part", ())),
            commits=tuple(map(tuple, record.get("commits", ()))),
            not_committed=tuple(record.get("not_committed", ())),
            overwritten=tuple(
                (path, FileState.from_record(each)) for path, each in record.get("overwritten", ())
            ),
            restored=tuple((path, FileState.from_record(each)) for path, each in record.get("restored", ())),
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        return None


def path_of(project: Project, number: int) -> str:
    return project.path("log", f"{number}.json")
