"""A change is what happened to one path: its state before and after, and the evidence of who did it."""

from __future__ import annotations

from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple

from tracker.base.files import ABSENT, FILE, FileState, Stamp
from tracker.base.paths import ancestors
from tracker.checkpoints.store import authors
from tracker.checkpoints.store.authors import Evidence, Suspect

# What git had to do with a change. Nothing:
EDIT = "agent"
# A git command put uncommitted work aside, or threw it away:
GIT = "git"
# A git command, such as a pull or a checkout, carried another commit's version in. A plain undo leaves that:
CARRIED = "carried"
# Releases that recorded no evidence marked a doubtful edit so:
_UNSURE = "unsure"


class FileChange(NamedTuple):
    """A file change is one difference at a path, or the sum of several."""

    before: FileState
    after: FileState
    # The nearest folder above the path that was there before.
    within: str
    # EDIT, GIT or CARRIED.
    by: str = EDIT
    # In a sum: the file also holds a change that may be someone else's.
    mixed: bool = False
    # No command had named the path.
    unforeseen: bool = False
    # The calls that may have made it.
    evidence: Evidence = ()
    # When a scan found it, in nanoseconds since the epoch.
    seen: int = 0
    # The versions between which git moved the file meanwhile, as in a pull. A plain undo keeps that work.
    brought: tuple[tuple[FileState, FileState], ...] = ()
    # Where a folder went whose content no scan reads, such as `node_modules`.
    moved_to: str = ""
    # In a step's sum: the differences that it is made of, oldest first.
    pieces: tuple[FileChange, ...] = ()

    @property
    def action(self) -> str:
        if self.after == ABSENT:
            return "deleted"
        return "created" if self.before == ABSENT else "modified"

    @property
    def author(self) -> str:
        """Returns who made the change: AGENT, LIKELY, UNKNOWN_AUTHOR or SOMEONE_ELSE.

        An undo's own changes have no evidence, and neither have those of an earlier release. They are the
        agent's, or likely so if they were marked as doubtful.
        """
        if self.evidence:
            return authors.author_of(self.evidence)
        is_doubtful = self.by == _UNSURE or (self.unforeseen and self.by == EDIT)
        return authors.LIKELY if is_doubtful else authors.AGENT

    @property
    def is_edit(self) -> bool:
        """Tells whether the change was made by something other than a git command."""
        return self.by not in (GIT, CARRIED)

    @property
    def may_be_committed(self) -> bool:
        """Tells whether the change is surely enough the agent's to go into the task's commit.

        One that is only likely the agent's is committed if its call ran a program that may write anywhere.
        """
        own = authors.own_suspect(self.evidence)
        if own is None:
            return self.by != _UNSURE
        return self.author == authors.AGENT or (self.author == authors.LIKELY and own.tie == authors.OPAQUE)

    def to_record(self) -> dict[str, Any]:
        """Returns the change as JSON values. A task may change 250,000 files, so it omits empty fields."""
        record: dict[str, Any] = {"before": self.before.to_record(), "after": self.after.to_record()}
        record |= {name: value for name in _PLAIN_FIELDS if (value := getattr(self, name))}
        if self.brought:
            record["brought"] = [(old.to_record(), new.to_record()) for old, new in self.brought]
        if self.pieces:
            record["pieces"] = [piece.to_record() for piece in self.pieces]
        return record

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> FileChange:
        """Returns the change that `to_record` has stored."""
        state, get = FileState.from_record, record.get
        return cls(
            state(record["before"]),
            state(record["after"]),
            record["within"],
            get("by", EDIT),
            get("mixed", False),
            get("unforeseen", False),
            _shared_evidence(tuple(map(tuple, get("evidence", ())))),
            get("seen", 0),
            tuple((state(old), state(new)) for old, new in get("brought", ())),
            get("moved_to", ""),
            tuple(map(cls.from_record, get("pieces", ()))),
        )


_PLAIN_FIELDS = "within", "by", "mixed", "unforeseen", "evidence", "seen", "moved_to"


@cache
def _shared_evidence(suspects: tuple[tuple[str, ...], ...]) -> Evidence:
    """Returns stored suspects as evidence. It is cached, so that thousands of changes share one tuple."""
    return tuple(Suspect(*suspect[: len(Suspect._fields)]) for suspect in suspects)


def changes_to_record(changes: dict[str, FileChange]) -> dict[str, Any]:
    return {path: change.to_record() for path, change in changes.items()}


def changes_from_record(record: dict[str, Any]) -> dict[str, FileChange]:
    return {path: FileChange.from_record(change) for path, change in record.items()}


def lost_among(changes: dict[str, FileChange]) -> list[str]:
    """Returns the paths whose earlier content has no copy, and was not just moved or given another mode."""
    unsaved = [path for path, change in changes.items() if not (change.before.is_saved or change.moved_to)]
    if not unsaved:
        return []
    present = {identity_of(change.after) for change in changes.values() if change.after.kind == FILE}
    return [path for path in unsaved if identity_of(changes[path].before) not in present]


def made_by(path: str, change: FileChange) -> list[str]:
    """Returns the path that the change created or moved a folder to, and the new folders above it.

    A new folder seldom has a change of its own. For any other change, the list is empty.
    """
    if change.before != ABSENT and not change.moved_to:
        return []
    new = change.moved_to or path
    return [new, *takewhile(lambda folder: len(folder) > len(change.within), ancestors(new))]


def identity_of(state: FileState) -> Stamp:
    """Returns the file's stamp without its change time, which is the part that a move keeps."""
    return state.stamp._replace(changed=0)
