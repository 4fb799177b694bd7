"""A project's log has a numbered file for each task, and for each undo, restore and rollback."""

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

# Only this many entries are searched for those that were written lately.
_LATEST_ENTRIES = 50


class LogEntry(NamedTuple):
    """An entry is the log's record of one task, undo, restore or rollback."""

    id: int
    # TASK, UNDO, RESTORE or ROLLBACK.
    kind: str
    # A task is OPEN, SETTLED, ABORTED or CLOSED, and any other entry INTERRUPTED or DONE.
    state: str
    # Both times are in seconds since the epoch.
    started: float
    time: float
    # The folder that the session, or the command, was about.
    root: str
    # A task's prompt. For any other entry, it says what that did.
    prompt: str
    changes: dict[str, FileChange]
    host: str = ""
    session: str = ""
    # The host's marks for where in its conversation the task began and ended.
    start_mark: str = ""
    end_mark: str = ""
    # A task's commit, or the one that a rollback went to.
    commit: str | None = None
    # Each work tree, with its new commit and that commit's parent.
    commits: tuple[tuple[str, str, str], ...] = ()
    # Why there is no commit.
    not_committed: tuple[str, ...] = ()
    # The versions that someone else wrote between two of the task's changes to a file.
    overwritten: tuple[tuple[str, FileState], ...] = ()
    # The files in which the work tree differed from the task's commit, by an earlier restore.
    restored: tuple[tuple[str, FileState], ...] = ()
    # The files in which one of the task's git commands put another commit's version.
    carried: dict[str, FileChange] = {}  # noqa: RUF012
    # Each call's own changes, oldest first.
    steps: tuple[Result, ...] = ()
    # What the calls, or an undo, did in git folders.
    repositories: Repositories = {}  # noqa: RUF012
    # The calls that the guard stopped.
    questions: tuple[Question, ...] = ()
    # The entries that this one took back whole.
    reverts: tuple[int, ...] = ()
    # What the steps together, or an undo, did to each server's database.
    databases: tuple[DatabaseChange, ...] = ()
    # The entries of which this one took back some steps, files or lines.
    reverts_in_part: tuple[int, ...] = ()

    @property
    def remade(self) -> list[str]:
        """Returns the files and folders of a build that the entry's steps removed or replaced, which have no
        copy.
        """
        return sorted({path for step in self.steps for path in step.remade})

    @property
    def has_changes(self) -> bool:
        """Tells whether the entry changed a file, a repository or a database.

        A task with steps is kept even if not.
        """
        return bool(self.changes or self.carried or self.repositories or self.databases)

    @property
    def subject(self) -> str:
        return subject_of(self.prompt)

    @property
    def undo_command(self) -> str:
        """Returns the command that takes the whole entry back."""
        if self.repositories:
            return f"ringfence undo --git {self.id}"
        return f"ringfence undo {self.id}"

    def versions(self) -> Iterator[tuple[str, FileState]]:
        """Yields every state of a file that the entry holds, before and after each change, with its path."""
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
        """Tells whether the entry's own root is the folder `root`, or lies above or below it."""
        if is_within(self.root, root) or is_within(root, self.root):
            return True
        # The folder that its session was started in may have been renamed by case since.
        return is_covered(self.root, PathSet([root])) or is_covered(root, PathSet([self.root]))


def subject_of(text: str) -> str:
    """Returns the first line of the text, shortened to the length of a commit's subject."""
    line = text.strip().partition("\n")[0].strip()
    return shortened(line, 72)


def entry_ids(project: Project) -> list[int]:
    """Returns the numbers of the entries in the project's log, newest first."""
    try:
        names = [name.removesuffix(".json") for name in os.listdir(project.path("log"))]
    except FileNotFoundError:
        return []
    return sorted(map(int, filter(str.isdecimal, names)), reverse=True)


def entries(project: Project) -> Iterator[LogEntry]:
    """Yields the log's entries, newest first, without those that are damaged.

    Secrets are masked once more in their prompts, but in no other text.
    """
    secrets = None
    for number in entry_ids(project):
        if entry := unmasked_entry(project, number):
            secrets = _secrets_of(project) if secrets is None else secrets
            yield entry._replace(prompt=secrets.masked(entry.prompt))


def entry_of(project: Project, number: int) -> LogEntry:
    """Returns the entry of that number with its secrets masked.

    It raises RingfenceError if it is missing or damaged.
    """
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
    """Returns the paths of the log's entries that cannot be read."""
    return [
        path_of(project, number) for number in entry_ids(project) if unmasked_entry(project, number) is None
    ]


def written_since(project: Project, moment: float) -> Iterator[LogEntry]:
    """Yields, unmasked, those of the latest entries whose files were written at or after that moment.

    It costs one look at the disk, unless there are any.
    """
    try:
        if os.stat(project.path("log")).st_mtime < moment:
            return
        for number in entry_ids(project)[:_LATEST_ENTRIES]:
            if os.stat(path_of(project, number)).st_mtime < moment:
                continue
            if entry := unmasked_entry(project, number):
                yield entry
    except FileNotFoundError:
        return


def asides(project: Project) -> list[int]:
    """Returns the numbers of the entries that are no task's, which only release 0.2.0 made.

    It kept in them what `ringfence run` saw between an agent's tasks, and called them asides.
    """
    return list(project.read("project.json").get("asides", ()))


def new_id(project: Project) -> int:
    """Reserves and returns the number for the log's next entry. The caller holds the project's lock.

    It also notes the project's root, and first takes over the old log of a project that has moved.
    """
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
    """Writes the entry to the log, and notes the stamps by which the project is found after a move."""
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
    """Removes an entry's file, if it has one.

    This is for a task that was listed while open, and changed nothing.
    """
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
    """Reads the entry at `path`, or returns None if it is damaged.

    It is cached by the file's stamp, since one command reads an entry several times, and an entry may have
    250,000 files.
    """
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
                (path, FileState.from_record(state)) for path, state in record.get("overwritten", ())
            ),
            restored=tuple(
                (path, FileState.from_record(state)) for path, state in record.get("restored", ())
            ),
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        return None


def path_of(project: Project, number: int) -> str:
    return project.path("log", f"{number}.json")
